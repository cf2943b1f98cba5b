# fails: nothing
# intersect recurses once for each item, and merge_sort deals the items into two piles.

def remove_duplicates(list1):
    result = []
    for i in range(len(list1)):
        if i == 0 or list1[i] != list1[i - 1]:
            result.append(list1[i])
    return result


def intersect(list1, list2):
    if not list1 or not list2:
        return []
    if list1[0] == list2[0]:
        return [list1[0]] + intersect(list1[1:], list2[1:])
    if list1[0] < list2[0]:
        return intersect(list1[1:], list2)
    return intersect(list1, list2[1:])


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
    if len(list1) < 2:
        return list1[:]
    return merge(merge_sort(list1[::2]), merge_sort(list1[1::2]))


def gen_all_strings(word):
    if word == "":
        return [""]
    rest = gen_all_strings(word[1:])
    return rest + [s[:i] + word[0] + s[i:] for s in rest for i in range(len(s) + 1)]
