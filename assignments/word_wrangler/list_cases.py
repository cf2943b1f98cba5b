"""Inputs for the Word Wrangler tests, smallest first."""

from itertools import combinations, combinations_with_replacement, product

WORDS = ["", "a", "ab", "b"]


def without_repeats(values):
    """Every sorted list of some of these values."""
    return [list(some) for size in range(len(values) + 1) for some in combinations(values, size)]


def with_repeats(values, longest):
    """Every sorted list of these values, each used any number of times."""
    sizes = range(longest + 1)
    return [list(some) for size in sizes for some in combinations_with_replacement(values, size)]


def in_any_order(values, longest):
    return [list(some) for size in range(longest + 1) for some in product(values, repeat=size)]


def pairs(lists):
    return sorted(product(lists, repeat=2), key=lambda pair: len(pair[0]) + len(pair[1]))


def pairs_that_share_nothing(values):
    both = pairs(without_repeats(values))
    return [(left, right) for left, right in both if set(left).isdisjoint(right)]


def jumbled(size):
    """The numbers from 1 to `size`, always in the same disorder."""
    return sorted(range(1, size + 1), key=lambda number: number**3 * 7919 % 1009)


def ignoring_copies(items):
    """Any number of copies of an item is fine, so each is shown once."""
    return sorted(set(items)) if items == sorted(items) else items
