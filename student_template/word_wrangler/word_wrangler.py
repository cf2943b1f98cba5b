"""Word Wrangler: find every word that can be made from the letters of another.

Do not use set, sorted or sort. Leave each argument as it is, and return a new list.
"""

import poc_wrangler_provided as provided


def remove_duplicates(list1):
    """Return a new list with one copy of each item of the sorted list `list1`."""
    return []


def intersect(list1, list2):
    """Return a new sorted list of the items that are in both sorted lists."""
    return []


def merge(list1, list2):
    """Return a new sorted list of all the items of two sorted lists. Use a loop."""
    return []


def merge_sort(list1):
    """Return a new list with the items of `list1` in ascending order. Use recursion and merge."""
    return []


def gen_all_strings(word):
    """Return every string that can be made from some of the letters of `word`. Use recursion."""
    return []


def load_words(filename):
    """Return the words in a file that has one on each line. Only the game needs this."""
    return []


def run():
    """Play the game."""
    words = load_words(provided.find_dictionary())
    wrangler = provided.WordWrangler(
        words, remove_duplicates, intersect, merge_sort, gen_all_strings
    )
    provided.run_game(wrangler)


if __name__ == "__main__":
    run()
