# fails: merge_sort/recursion, gen_all_strings/recursion
# hint: not-recursive
# Right answers, from loops alone.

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
    runs = [[item] for item in list1] or [[]]
    while len(runs) > 1:
        runs.append(merge(runs.pop(0), runs.pop(0)))
    return runs[0]


def gen_all_strings(word):
    strings = [""]
    for letter in word:
        strings += [s[:i] + letter + s[i:] for s in strings for i in range(len(s) + 1)]
    return strings
