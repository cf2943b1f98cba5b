"""The Word Wrangler tests that students see once grades are published."""

import random

from gradescope_utils.autograder_utils.decorators import tags, visibility, weight
from list_cases import ignoring_copies
from list_hints import DUPLICATE_HINTS, INTERSECT_HINTS, MERGE_HINTS, STRING_HINTS

from grader import check, hints

POOLS = (
    range(-6, 7),
    # Equal but not identical, in a different order as text, and beyond any likely sentinel.
    (-(10**20), -1000, -20, -3, 2, 10, 300, 1000, 99999, 10**20),
    (-2.5, -0.5, 0.25, 0.75, 1.5, 1.75, 1e30),
    ("", "Zoo", "a", "an", "and", "ant", "b", "be", "bee", "zoo", "zzzzz"),
)


def random_lists(seed, count):
    """Pairs of unsorted lists with items of one kind, growing to 24 items each."""
    chance = random.Random(seed)
    for number in range(count):
        pool, longest = POOLS[number % len(POOLS)], 2 + 23 * number // count
        sizes = chance.sample([longest, chance.randint(0, longest)], 2)
        yield [chance.choices(pool, k=size) for size in sizes]


def sorted_pairs(seed, count):
    return [(sorted(left), sorted(right)) for left, right in random_lists(seed, count)]


@weight(4)
@visibility("after_published")
@tags("remove_duplicates", "correct")
@hints(*DUPLICATE_HINTS)
def test_remove_duplicates_longer(student, reference):
    """remove_duplicates works on longer lists of all kinds"""
    cases = [items for pair in sorted_pairs(1, 32) for items in pair]
    check(student.remove_duplicates, cases, like=reference.remove_duplicates)


@weight(4)
@visibility("after_published")
@tags("intersect", "correct")
@hints(*INTERSECT_HINTS)
def test_intersect_longer(student, reference):
    """intersect works on longer lists of all kinds"""
    distinct = [(sorted({*left}), sorted({*right})) for left, right in random_lists(2, 40)]
    check(student.intersect, distinct, like=reference.intersect)
    check(student.intersect, sorted_pairs(3, 40), like=reference.intersect, key=ignoring_copies)


@weight(4)
@visibility("after_published")
@tags("merge", "correct")
@hints(*MERGE_HINTS)
def test_merge_longer(student, reference):
    """merge works on longer lists of all kinds"""
    check(student.merge, sorted_pairs(4, 64), like=reference.merge)


@weight(4)
@visibility("after_published")
@tags("merge_sort", "correct")
@hints(*MERGE_HINTS)
def test_merge_sort_longer(student, reference):
    """merge_sort works on longer lists of all kinds"""
    cases = [left + right for left, right in random_lists(5, 48)]
    check(student.merge_sort, [*cases, [7] * 9, list(range(17))], like=reference.merge_sort)


@weight(4)
@visibility("after_published")
@tags("gen_all_strings", "correct")
@hints(*STRING_HINTS)
def test_gen_all_strings_longer(student, reference):
    """gen_all_strings works on longer words"""
    # No longer: a right answer that recurses again for each string would run out of time.
    cases = ["z", "zz", "Ox", "eel", "abba", "zzzz", "team", "eel", "sense"]
    check(student.gen_all_strings, cases, like=reference.gen_all_strings, key=sorted)
