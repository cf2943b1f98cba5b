"""The Word Wrangler tests that students see at once."""

from gradescope_utils.autograder_utils.decorators import tags, weight
from list_cases import (
    WORDS,
    ignoring_copies,
    in_any_order,
    jumbled,
    pairs,
    pairs_that_share_nothing,
    with_repeats,
    without_repeats,
)
from list_hints import (
    DUPLICATE_HINTS,
    IGNORES_ORDER,
    INTERSECT_HINTS,
    MERGE_HINTS,
    STRING_HINTS,
    TOO_DEEP,
)

from grader import check, hints

# On 300 items one pass makes about 1,000 comparisons, and a binary search for each item about
# 5,000. Anything quadratic makes 30,000 or more.
FEW_COMPARISONS = 15_000


@weight(5)
@tags("remove_duplicates", "correct")
@hints(*DUPLICATE_HINTS)
def test_remove_duplicates_numbers(student, reference):
    """remove_duplicates keeps one copy of each number"""
    check(student.remove_duplicates, with_repeats([1, 2, 3], 5), like=reference.remove_duplicates)


@weight(4)
@tags("remove_duplicates", "correct")
@hints(*DUPLICATE_HINTS)
def test_remove_duplicates_any_items(student, reference):
    """remove_duplicates works on strings, zero and negative numbers"""
    cases = sorted(with_repeats(WORDS, 3) + with_repeats([-1, 0, 1000], 3), key=len)
    check(student.remove_duplicates, cases, like=reference.remove_duplicates)


@weight(2)
@tags("remove_duplicates", "no-mutation")
@hints(*DUPLICATE_HINTS)
def test_remove_duplicates_unchanged(student, reference):
    """remove_duplicates leaves its argument as it was"""
    cases = with_repeats([1, 2, 3], 3)
    check(student.remove_duplicates, cases, like=reference.remove_duplicates, unchanged=True)


@weight(1)
@tags("remove_duplicates", "new-list")
@hints(*DUPLICATE_HINTS)
def test_remove_duplicates_new_list(student, reference):
    """remove_duplicates always returns a new list"""
    cases = [[], [1], [1, 1], [1, 2], [1, 2, 3], [1, 2, 2, 3]]
    check(student.remove_duplicates, cases, like=reference.remove_duplicates, new_list=True)


@weight(2)
@tags("remove_duplicates", "efficiency")
@hints(IGNORES_ORDER, *DUPLICATE_HINTS)
def test_remove_duplicates_comparisons(student, reference):
    """remove_duplicates makes use of the list being sorted"""
    check(
        student.remove_duplicates,
        [[1, 1, 2], list(range(1, 301)), [number // 2 for number in range(2, 302)]],
        like=reference.remove_duplicates,
        max_comparisons=FEW_COMPARISONS,
    )


@weight(6)
@tags("intersect", "correct")
@hints(*INTERSECT_HINTS)
def test_intersect_numbers(student, reference):
    """intersect finds the numbers that are in both lists"""
    cases = [*pairs(without_repeats([1, 2, 3, 4])), ([1, 3, 4, 7, 9], [2, 3, 5, 6, 7, 8, 9, 10])]
    check(student.intersect, cases, like=reference.intersect)


@weight(4)
@tags("intersect", "correct")
@hints(*INTERSECT_HINTS)
def test_intersect_any_items(student, reference):
    """intersect works on strings, and on lists with repeated items"""
    cases = pairs(without_repeats(WORDS[:3])) + pairs(with_repeats([0, 1], 3))
    check(student.intersect, cases, like=reference.intersect, key=ignoring_copies)


@weight(2)
@tags("intersect", "no-mutation")
@hints(*INTERSECT_HINTS)
def test_intersect_unchanged(student, reference):
    """intersect leaves its arguments as they were"""
    cases = pairs([[], [1], [2], [1, 1, 2], [1, 2, 3]])
    check(student.intersect, cases, like=reference.intersect, key=ignoring_copies, unchanged=True)


@weight(1)
@tags("intersect", "new-list")
@hints(*INTERSECT_HINTS)
def test_intersect_new_list(student, reference):
    """intersect always returns a new list"""
    cases = pairs(without_repeats([1, 2]))
    check(student.intersect, cases, like=reference.intersect, new_list=True)


@weight(3)
@tags("intersect", "efficiency")
@hints(IGNORES_ORDER, *INTERSECT_HINTS)
def test_intersect_comparisons(student, reference):
    """intersect makes use of the lists being sorted"""
    cases = [([1, 2], [2, 3]), (list(range(2, 602, 2)), list(range(3, 903, 3)))]
    check(student.intersect, cases, like=reference.intersect, max_comparisons=FEW_COMPARISONS)


@weight(6)
@tags("merge", "correct")
@hints(*MERGE_HINTS)
def test_merge_numbers(student, reference):
    """merge puts the numbers of both lists in order"""
    check(student.merge, pairs_that_share_nothing([1, 2, 3, 4]), like=reference.merge)


@weight(4)
@tags("merge", "correct")
@hints(*MERGE_HINTS)
def test_merge_any_items(student, reference):
    """merge keeps every copy of an item, and works on strings"""
    cases = pairs(with_repeats([0, 1], 2)) + pairs(without_repeats(WORDS[:3]))
    check(student.merge, cases, like=reference.merge)


@weight(2)
@tags("merge", "no-mutation")
@hints(*MERGE_HINTS)
def test_merge_unchanged(student, reference):
    """merge leaves its arguments as they were"""
    cases = pairs([[], [1], [2], [1, 3], [2, 4, 5]])
    check(student.merge, cases, like=reference.merge, unchanged=True)


@weight(1)
@tags("merge", "new-list")
@hints(*MERGE_HINTS)
def test_merge_new_list(student, reference):
    """merge always returns a new list"""
    check(student.merge, pairs_that_share_nothing([1, 2]), like=reference.merge, new_list=True)


@weight(3)
@tags("merge", "efficiency")
@hints(IGNORES_ORDER, TOO_DEEP, *MERGE_HINTS)
def test_merge_long_lists(student, reference):
    """merge makes use of the lists being sorted, and copes with 3,000 items"""
    cases = [([1, 3], [2]), (list(range(1, 601, 2)), list(range(2, 602, 2)))]
    check(student.merge, cases, like=reference.merge, max_comparisons=FEW_COMPARISONS)
    long_lists = list(range(1, 3001, 2)), list(range(2, 3002, 2))
    check(student.merge, [long_lists], like=reference.merge)


@weight(8)
@tags("merge_sort", "correct")
@hints(*MERGE_HINTS)
def test_merge_sort(student, reference):
    """merge_sort puts numbers or strings in order, and keeps every copy"""
    cases = in_any_order([1, 2, 3], 4) + in_any_order(WORDS[:3], 2)
    cases += map(jumbled, range(4, 12))
    check(student.merge_sort, sorted(cases, key=len), like=reference.merge_sort)


@weight(2)
@tags("merge_sort", "no-mutation")
@hints(*MERGE_HINTS)
def test_merge_sort_unchanged(student, reference):
    """merge_sort leaves its argument as it was"""
    cases = [[], [1], [1, 2], [2, 1], [2, 3, 1], [2, 1, 2], [4, 3, 2, 1], jumbled(20)]
    check(student.merge_sort, cases, like=reference.merge_sort, unchanged=True)


@weight(1)
@tags("merge_sort", "new-list")
@hints(*MERGE_HINTS)
def test_merge_sort_new_list(student, reference):
    """merge_sort always returns a new list"""
    cases = [[], [1], [1, 2], [2, 1], [1, 2, 3], [3, 1, 2]]
    check(student.merge_sort, cases, like=reference.merge_sort, new_list=True)


@weight(4)
@tags("merge_sort", "recursion")
@hints(*MERGE_HINTS)
def test_merge_sort_recurses(student, reference):
    """merge_sort is recursive, and uses merge"""
    # The last is long enough for a solution that sorts short lists in some other way.
    cases = [[2, 1], [3, 1, 4, 2], list(range(70, 0, -1))]
    check(student.merge_sort, cases, like=reference.merge_sort, recurses=True, calls="merge")


@weight(1)
@tags("merge_sort", "efficiency")
@hints(*MERGE_HINTS)
def test_merge_sort_comparisons(student, reference):
    """merge_sort makes few comparisons, by splitting the list in half"""
    # Taking off one item at a time makes 45,000 comparisons on the second.
    cases = [[3, 1, 2], list(range(300, 0, -1))]
    check(student.merge_sort, cases, like=reference.merge_sort, max_comparisons=25_000)


@weight(6)
@tags("gen_all_strings", "correct")
@hints(*STRING_HINTS)
def test_gen_all_strings(student, reference):
    """gen_all_strings makes every string, of every length"""
    cases = ["", "a", "ab", "ba", "cat", "tea", "word"]
    check(student.gen_all_strings, cases, like=reference.gen_all_strings, key=sorted)


@weight(4)
@tags("gen_all_strings", "correct")
@hints(*STRING_HINTS)
def test_gen_all_strings_repeats(student, reference):
    """gen_all_strings treats a repeated letter as a different one"""
    cases = ["aa", "aab", "aba", "baa", "aaa", "noon", "aab"]
    check(student.gen_all_strings, cases, like=reference.gen_all_strings, key=sorted)


@weight(3)
@tags("gen_all_strings", "recursion")
@hints(*STRING_HINTS)
def test_gen_all_strings_recurses(student, reference):
    """gen_all_strings is recursive"""
    cases = ["a", "ab", "abc", "abcd"]
    check(student.gen_all_strings, cases, like=reference.gen_all_strings, key=sorted, recurses=True)
