"""The Word Wrangler tests that students see once grades are published.

They use longer lists, and no kind of item that the visible tests lack.
"""

import random

from gradescope_utils.autograder_utils.decorators import tags, visibility, weight
from list_cases import ignoring_copies, varied, without_empty
from list_hints import DUPLICATE_HINTS, INTERSECT_HINTS, MERGE_HINTS, STRING_HINTS

from grader import check, hints

NUMBERS = (
    range(1, 14),
    # Equal but not identical, in a different order as text, and beyond any likely sentinel.
    (-(10**20), -1000, -20, -3, 2, 10, 300, 1000, 99999, 10**20),
    (-2.5, -0.5, 0.25, 0.75, 1.5, 1.75, 1e30),
)
WORDS = (("a", "an", "and", "ant", "b", "be", "bee", "been", "do", "dog", "zoo"),)


def random_lists(seed, pools, count):
    """Pairs of unsorted lists with items of one kind, growing to 24 items each."""
    chance = random.Random(seed)
    for number in range(count):
        pool, longest = pools[number % len(pools)], 2 + 23 * number // count
        sizes = chance.sample([longest, chance.randint(1, longest)], 2)
        yield [chance.choices(pool, k=size) for size in sizes]


def sorted_pairs(*which):
    return [(sorted(left), sorted(right)) for left, right in random_lists(*which)]


def pairs_without_repeats(*which):
    return [(sorted({*left}), sorted({*right})) for left, right in random_lists(*which)]


def sorted_lists(*which):
    return varied(items for pair in sorted_pairs(*which) for items in pair)


@weight(2)
@visibility("after_published")
@tags("remove_duplicates", "correct")
@hints(*DUPLICATE_HINTS)
def test_remove_duplicates_longer(student, reference):
    """remove_duplicates works on longer lists of all kinds of number"""
    check(student.remove_duplicates, sorted_lists(1, NUMBERS, 24), like=reference.remove_duplicates)


@weight(3)
@visibility("after_published")
@tags("remove_duplicates", "correct")
@hints(*DUPLICATE_HINTS)
def test_remove_duplicates_more_words(student, reference):
    """remove_duplicates works on longer lists of words"""
    check(student.remove_duplicates, sorted_lists(6, WORDS, 12), like=reference.remove_duplicates)


@weight(1)
@visibility("after_published")
@tags("intersect", "correct")
@hints(*INTERSECT_HINTS)
def test_intersect_longer(student, reference):
    """intersect works on longer lists of all kinds of number"""
    check(student.intersect, pairs_without_repeats(2, NUMBERS, 30), like=reference.intersect)
    check(
        student.intersect,
        sorted_pairs(3, NUMBERS, 30),
        like=reference.intersect,
        key=ignoring_copies,
    )


@weight(4)
@visibility("after_published")
@tags("intersect", "correct")
@hints(*INTERSECT_HINTS)
def test_intersect_more_words(student, reference):
    """intersect works on longer lists of words"""
    check(student.intersect, pairs_without_repeats(7, WORDS, 20), like=reference.intersect)


@weight(2)
@visibility("after_published")
@tags("merge", "correct")
@hints(*MERGE_HINTS)
def test_merge_longer(student, reference):
    """merge works on longer lists of all kinds of number"""
    check(student.merge, sorted_pairs(4, NUMBERS, 48), like=reference.merge)


@weight(2)
@visibility("after_published")
@tags("merge", "correct")
@hints(*MERGE_HINTS)
def test_merge_more_words(student, reference):
    """merge works on longer lists of words"""
    check(student.merge, sorted_pairs(8, WORDS, 16), like=reference.merge)


@weight(2)
@visibility("after_published")
@tags("merge_sort", "correct")
@hints(*MERGE_HINTS)
def test_merge_sort_longer(student, reference):
    """merge_sort works on longer lists of all kinds"""
    cases = [left + right for left, right in random_lists(5, NUMBERS + WORDS, 48)]
    check(student.merge_sort, [*cases, list(range(1, 18))], like=reference.merge_sort)


@weight(2)
@visibility("after_published")
@tags("gen_all_strings", "correct")
@hints(*STRING_HINTS)
def test_gen_all_strings_longer(student, reference):
    """gen_all_strings works on other words"""
    # No longer: a right answer that recurses again for each string would run out of time.
    check(
        student.gen_all_strings,
        ["z", "Ox", "fig", "team", "fig", "lemon"],
        like=reference.gen_all_strings,
        key=without_empty,
    )


@weight(2)
@visibility("after_published")
@tags("gen_all_strings", "correct")
@hints(*STRING_HINTS)
def test_gen_all_strings_more_repeats(student, reference):
    """gen_all_strings works on other words with repeated letters"""
    check(
        student.gen_all_strings,
        ["zz", "eel", "abba", "zzzz", "eel", "sense"],
        like=reference.gen_all_strings,
        key=without_empty,
    )
