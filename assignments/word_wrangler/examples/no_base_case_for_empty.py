# fails: merge_sort/correct
# hint: runaway-recursion
# score range: 96 to 99
# merge_sort stops at one item, and never at none.

def remove_duplicates(list1):
    result = []
    for i in range(len(list1)):
        if i == 0 or list1[i] != list1[i - 1]:
            result.append(list1[i])
    return result


def intersect(list1, list2):
    result = []
    j = 0
    for item in list1:
        while j < len(list2) and list2[j] < item:
            j += 1
        if j < len(list2) and list2[j] == item:
            result.append(item)
    return result


def merge(list1, list2):
    left, right = list1[:], list2[:]
    result = []
    while left and right:
        if left[0] < right[0]:
            result.append(left.pop(0))
        else:
            result.append(right.pop(0))
    return result + left + right


def merge_sort(list1):
    if len(list1) == 1:
        return list1[:]
    half = len(list1) // 2
    return merge(merge_sort(list1[:half]), merge_sort(list1[half:]))


def gen_all_strings(word):
    if word == "":
        return [""]
    rest = gen_all_strings(word[1:])
    return rest + [s[:i] + word[0] + s[i:] for s in rest for i in range(len(s) + 1)]
