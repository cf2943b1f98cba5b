# fails: remove_duplicates/efficiency, intersect/efficiency
# hint: ignores-order
# Right answers that make no use of the lists being sorted.

def remove_duplicates(list1):
    result = []
    for item in list1:
        if item not in result:
            result.append(item)
    return result


def intersect(list1, list2):
    return [item for item in list1 if item in list2]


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
    half = len(list1) // 2
    return merge(merge_sort(list1[:half]), merge_sort(list1[half:]))


def gen_all_strings(word):
    if word == "":
        return [""]
    rest = gen_all_strings(word[1:])
    return rest + [s[:i] + word[0] + s[i:] for s in rest for i in range(len(s) + 1)]
