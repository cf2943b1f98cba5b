# fails: nothing
# Recursion wherever it is allowed, a binary search, and innocent uses of the banned words.

import urllib.request

from SimpleGUICS2Pygame import codeskulptor


def remove_duplicates(list1):
    if len(list1) < 2:
        return list(list1)
    rest = remove_duplicates(list1[1:])
    return rest if list1[0] == rest[0] else [list1[0], *rest]


def contains(sorted, item):
    low, high = 0, len(sorted) - 1
    while low <= high:
        middle = (low + high) // 2
        if sorted[middle] == item:
            return True
        if sorted[middle] < item:
            low = middle + 1
        elif sorted[middle] > item:
            high = middle - 1
    return False


def intersect(list1, list2):
    return [item for item in list2 if contains(list1, item)]


def merge(list1, list2):
    stacks = [list(list1), list(list2)]
    backwards = []
    while all(stacks):
        backwards.append(stacks[stacks[0][-1] < stacks[1][-1]].pop())
    return stacks[0] + stacks[1] + backwards[::-1]


def merge_sort(list1):
    def sort(start, end):
        if end - start < 2:
            return list1[start:end]
        return merge(sort(start, (start + end) // 2), sort((start + end) // 2, end))

    return sort(0, len(list1))


def extend(prefix, unused):
    yield prefix
    for index, letter in enumerate(unused):
        yield from extend(prefix + letter, unused[:index] + unused[index + 1 :])


def gen_all_strings(word):
    return list(extend("", word))


WORDS = urllib.request.urlopen(codeskulptor.file2url("words.txt")).read().decode().split()
