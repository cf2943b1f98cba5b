"""Word Wrangler: find every word that can be made from the letters of another."""

import poc_wrangler_provided as provided


def remove_duplicates(list1):
    """Return a new list with one copy of each item of the sorted list `list1`."""
    unique = []
    for item in list1:
        # Equal items are neighbours, so only the last one kept can match.
        if not unique or item != unique[-1]:
            unique.append(item)
    return unique


def intersect(list1, list2):
    """Return a new sorted list of the items that are in both sorted lists."""
    common = []
    index1 = index2 = 0
    while index1 < len(list1) and index2 < len(list2):
        if list1[index1] < list2[index2]:
            index1 += 1
        elif list2[index2] < list1[index1]:
            index2 += 1
        else:
            common.append(list1[index1])
            index1 += 1
            index2 += 1
    return common


def merge(list1, list2):
    """Return a new sorted list of all the items of two sorted lists."""
    merged = []
    index1 = index2 = 0
    while index1 < len(list1) and index2 < len(list2):
        if list1[index1] <= list2[index2]:
            merged.append(list1[index1])
            index1 += 1
        else:
            merged.append(list2[index2])
            index2 += 1
    # One list is used up, and what is left of the other is already in order.
    return merged + list1[index1:] + list2[index2:]


def merge_sort(list1):
    """Return a new list with the items of `list1` in ascending order."""
    if len(list1) <= 1:
        return list(list1)
    middle = len(list1) // 2
    return merge(merge_sort(list1[:middle]), merge_sort(list1[middle:]))


def gen_all_strings(word):
    """Return every string that can be made from some of the letters of `word`, in any order."""
    if not word:
        return [""]
    first, rest = word[0], word[1:]
    without_first = gen_all_strings(rest)
    with_first = []
    for string in without_first:
        for position in range(len(string) + 1):
            with_first.append(string[:position] + first + string[position:])
    return without_first + with_first


def load_words(filename):
    """Return the words in a file that has one on each line."""
    with open(filename, encoding="utf-8", errors="replace") as file:
        return file.read().split()


def run():
    """Play the game."""
    words = load_words(provided.find_dictionary())
    wrangler = provided.WordWrangler(
        words, remove_duplicates, intersect, merge_sort, gen_all_strings
    )
    provided.run_game(wrangler)


if __name__ == "__main__":
    run()
