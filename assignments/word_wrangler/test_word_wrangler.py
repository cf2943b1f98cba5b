"""The Word Wrangler tests that students see at once.

Empty lists, odd items and repeats have rows of their own, and stay out of the others.
"""

from gradescope_utils.autograder_utils.decorators import tags, weight
from list_cases import (
    MANY_WORDS,
    ODD_ITEMS,
    WORDS,
    choices_of_letters,
    first_three,
    ignoring_copies,
    in_any_order,
    in_every_order,
    jumbled,
    longest_only,
    only_empty,
    pairs,
    pairs_that_share_nothing,
    pairs_with_an_empty_list,
    varied,
    with_repeats,
    without_empty,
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
SHORT_LISTS = [[], [1], [1, 1], [2, 2, 2]]
DIFFERENT_LETTERS = ["a", "ab", "ba", "cat", "tea", "word"]
REPEATED_LETTERS = ["aa", "aab", "aba", "baa", "aaa", "noon", "aab"]


def check_if_right(function, edge_cases, **how):
    """For a row about how a function works. A wrong answer to these costs another row."""
    for case in edge_cases:
        try:
            check(function, [case], **how)
        except AssertionError as failure:
            if failure.call.returned == failure.call.expected:
                raise


def merge_is_quadratic(student):
    cases = [(list(range(1, 201, 2)), list(range(2, 202, 2)))]
    try:
        check(student.merge, cases, like=lambda a, b: sorted(a + b), max_comparisons=4_000)
    except AssertionError as failure:
        return failure.call.returned == failure.call.expected
    return False


@weight(2)
@tags("remove_duplicates", "correct")
@hints(*DUPLICATE_HINTS)
def test_remove_duplicates_numbers(student, reference):
    """remove_duplicates keeps one copy of each number"""
    cases = [*varied(with_repeats([1, 2, 3], 5)), sorted(jumbled(14) + jumbled(10))]
    check(student.remove_duplicates, cases, like=reference.remove_duplicates)


@weight(4)
@tags("remove_duplicates", "correct")
@hints(*DUPLICATE_HINTS)
def test_remove_duplicates_words(student, reference):
    """remove_duplicates works on words, as the game needs"""
    cases = [*varied(with_repeats(WORDS, 3)), sorted(MANY_WORDS + MANY_WORDS[::2])]
    check(student.remove_duplicates, cases, like=reference.remove_duplicates)


@weight(1)
@tags("remove_duplicates", "correct")
@hints(*DUPLICATE_HINTS)
def test_remove_duplicates_short(student, reference):
    """remove_duplicates copes with an empty list, and with a single value"""
    check(student.remove_duplicates, [*SHORT_LISTS, [1, 2, 2]], like=reference.remove_duplicates)


@weight(1)
@tags("remove_duplicates", "correct")
@hints(*DUPLICATE_HINTS)
def test_remove_duplicates_any_items(student, reference):
    """remove_duplicates works on 0, '', fractions and any other item"""
    cases = [items for values in ODD_ITEMS for items in varied(with_repeats(values, 3))]
    check(student.remove_duplicates, sorted(cases, key=len), like=reference.remove_duplicates)


@weight(2)
@tags("remove_duplicates", "no-mutation")
@hints(*DUPLICATE_HINTS)
def test_remove_duplicates_unchanged(student, reference):
    """remove_duplicates leaves its argument as it was"""
    check(
        student.remove_duplicates,
        varied(with_repeats([1, 2, 3], 3)),
        like=reference.remove_duplicates,
        unchanged=True,
    )
    check_if_right(
        student.remove_duplicates,
        [*SHORT_LISTS, [1, 2, 2, 2]],
        like=reference.remove_duplicates,
        unchanged=True,
    )


@weight(1)
@tags("remove_duplicates", "new-list")
@hints(*DUPLICATE_HINTS)
def test_remove_duplicates_new_list(student, reference):
    """remove_duplicates always returns a new list"""
    check(
        student.remove_duplicates,
        [[1, 2], [1, 2, 3], [1, 2, 2, 3]],
        like=reference.remove_duplicates,
        new_list=True,
    )
    check_if_right(
        student.remove_duplicates, SHORT_LISTS, like=reference.remove_duplicates, new_list=True
    )


@weight(2)
@tags("remove_duplicates", "efficiency")
@hints(IGNORES_ORDER, *DUPLICATE_HINTS)
def test_remove_duplicates_comparisons(student, reference):
    """remove_duplicates makes use of the list being sorted"""
    cases = [[1, 1, 2], list(range(1, 301)), [number // 2 for number in range(2, 302)]]
    check(
        student.remove_duplicates,
        cases,
        like=reference.remove_duplicates,
        max_comparisons=FEW_COMPARISONS,
    )


@weight(2)
@tags("intersect", "correct")
@hints(*INTERSECT_HINTS)
def test_intersect_numbers(student, reference):
    """intersect finds the numbers that are in both lists"""
    cases = [*pairs(without_repeats([1, 2, 3, 4])), ([1, 3, 4, 7, 9], [2, 3, 5, 6, 7, 8, 9, 10])]
    check(
        student.intersect,
        [*cases, (list(range(1, 25)), list(range(3, 40, 3)))],
        like=reference.intersect,
    )


@weight(5)
@tags("intersect", "correct")
@hints(*INTERSECT_HINTS)
def test_intersect_words(student, reference):
    """intersect works on words, as the game needs"""
    cases = [*pairs(without_repeats(WORDS[:3])), (MANY_WORDS[::3], MANY_WORDS[1:])]
    check(student.intersect, cases, like=reference.intersect)


@weight(1)
@tags("intersect", "correct")
@hints(*INTERSECT_HINTS)
def test_intersect_empty(student, reference):
    """intersect copes with an empty list"""
    check(
        student.intersect, [*pairs_with_an_empty_list(), ([1, 2], [2, 3])], like=reference.intersect
    )


@weight(1)
@tags("intersect", "correct")
@hints(*INTERSECT_HINTS)
def test_intersect_any_items(student, reference):
    """intersect works on repeats, 0, '', fractions and any other item"""
    cases = pairs(with_repeats([1, 2], 3))
    for values in ODD_ITEMS:
        cases += pairs([*([value] for value in values), values])
    check(student.intersect, cases, like=reference.intersect, key=ignoring_copies)


@weight(2)
@tags("intersect", "no-mutation")
@hints(*INTERSECT_HINTS)
def test_intersect_unchanged(student, reference):
    """intersect leaves its arguments as they were"""
    check(
        student.intersect,
        pairs([[1], [2], [1, 2, 3], [2, 4]]),
        like=reference.intersect,
        unchanged=True,
    )
    edge_cases = [*pairs_with_an_empty_list(), ([1, 1, 2], [2, 3, 3])]
    check_if_right(student.intersect, edge_cases, like=reference.intersect, unchanged=True)


@weight(1)
@tags("intersect", "new-list")
@hints(*INTERSECT_HINTS)
def test_intersect_new_list(student, reference):
    """intersect always returns a new list"""
    check(
        student.intersect, pairs(without_repeats([1, 2])), like=reference.intersect, new_list=True
    )
    check_if_right(
        student.intersect, pairs_with_an_empty_list(), like=reference.intersect, new_list=True
    )


@weight(3)
@tags("intersect", "efficiency")
@hints(IGNORES_ORDER, *INTERSECT_HINTS)
def test_intersect_comparisons(student, reference):
    """intersect makes use of the lists being sorted"""
    cases = [([1, 2], [2, 3]), (list(range(2, 602, 2)), list(range(3, 903, 3)))]
    check(student.intersect, cases, like=reference.intersect, max_comparisons=FEW_COMPARISONS)


@weight(2)
@tags("merge", "correct")
@hints(*MERGE_HINTS)
def test_merge_start(student, reference):
    """merge begins with the smallest items of both lists"""
    cases = [pair for pair in pairs_that_share_nothing(range(1, 7)) if min(map(len, pair)) == 3]
    check(student.merge, cases, like=reference.merge, key=first_three)


@weight(2)
@tags("merge", "correct")
@hints(*MERGE_HINTS)
def test_merge_numbers(student, reference):
    """merge puts all the numbers of both lists in order"""
    cases = pairs_that_share_nothing([1, 2, 3, 4])
    check(
        student.merge,
        [*cases, (list(range(1, 48, 2)), list(range(4, 40, 4)))],
        like=reference.merge,
    )


@weight(2)
@tags("merge", "correct")
@hints(*MERGE_HINTS)
def test_merge_words(student, reference):
    """merge works on words, as the game needs"""
    check(
        student.merge,
        [*pairs_that_share_nothing(WORDS), (MANY_WORDS[1::2], MANY_WORDS[::2])],
        like=reference.merge,
    )


@weight(2)
@tags("merge", "correct")
@hints(*MERGE_HINTS)
def test_merge_copies(student, reference):
    """merge keeps every copy of an item"""
    cases = pairs(with_repeats([1, 2], 3)) + pairs(with_repeats(WORDS[:2], 2))
    check(student.merge, cases, like=reference.merge)


@weight(1)
@tags("merge", "correct")
@hints(*MERGE_HINTS)
def test_merge_empty(student, reference):
    """merge copes with an empty list"""
    check(student.merge, [*pairs_with_an_empty_list(), ([2], [1])], like=reference.merge)


@weight(1)
@tags("merge", "correct")
@hints(*MERGE_HINTS)
def test_merge_any_items(student, reference):
    """merge works on 0, '', fractions and any other item"""
    cases = [pair for values in ODD_ITEMS for pair in pairs_that_share_nothing(values)]
    check(student.merge, cases, like=reference.merge)


@weight(2)
@tags("merge", "no-mutation")
@hints(*MERGE_HINTS)
def test_merge_unchanged(student, reference):
    """merge leaves its arguments as they were"""
    check(
        student.merge, pairs_that_share_nothing([1, 2, 3, 4]), like=reference.merge, unchanged=True
    )
    check_if_right(student.merge, pairs_with_an_empty_list(), like=reference.merge, unchanged=True)


@weight(1)
@tags("merge", "new-list")
@hints(*MERGE_HINTS)
def test_merge_new_list(student, reference):
    """merge always returns a new list"""
    check(student.merge, pairs_that_share_nothing([1, 2]), like=reference.merge, new_list=True)
    check_if_right(student.merge, pairs_with_an_empty_list(), like=reference.merge, new_list=True)


@weight(3)
@tags("merge", "efficiency")
@hints(IGNORES_ORDER, TOO_DEEP, *MERGE_HINTS)
def test_merge_long_lists(student, reference):
    """merge makes use of the lists being sorted, and copes with 3,000 items"""
    cases = [([1, 3], [2]), (list(range(1, 601, 2)), list(range(2, 602, 2)))]
    check(student.merge, cases, like=reference.merge, max_comparisons=FEW_COMPARISONS)
    long_lists = list(range(1, 3001, 2)), list(range(2, 3002, 2))
    check(student.merge, [long_lists], like=reference.merge)


@weight(2)
@tags("merge_sort", "correct")
@hints(*MERGE_HINTS)
def test_merge_sort(student, reference):
    """merge_sort puts numbers or words in order"""
    cases = in_every_order([1, 2, 3, 4]) + in_every_order(WORDS[:3])
    cases += [*map(jumbled, [*range(5, 12), 48]), MANY_WORDS[::-1]]
    check(student.merge_sort, sorted(cases, key=len), like=reference.merge_sort)


@weight(1)
@tags("merge_sort", "correct")
@hints(*MERGE_HINTS)
def test_merge_sort_copies(student, reference):
    """merge_sort keeps every copy of an item"""
    check(
        student.merge_sort,
        [*in_any_order([1, 2, 3], 4), *in_any_order(WORDS[:2], 3), [7] * 9],
        like=reference.merge_sort,
    )


@weight(1)
@tags("merge_sort", "correct")
@hints(*MERGE_HINTS)
def test_merge_sort_short(student, reference):
    """merge_sort copes with an empty list, and with a single item"""
    check(student.merge_sort, [[], [1], ["a"], [2, 1]], like=reference.merge_sort)


@weight(1)
@tags("merge_sort", "correct")
@hints(*MERGE_HINTS)
def test_merge_sort_any_items(student, reference):
    """merge_sort works on 0, '', fractions and any other item"""
    cases = [items for values in ODD_ITEMS for items in (values[1::-1], values, values[::-1])]
    check(student.merge_sort, sorted(cases, key=len), like=reference.merge_sort)


@weight(2)
@tags("merge_sort", "no-mutation")
@hints(*MERGE_HINTS)
def test_merge_sort_unchanged(student, reference):
    """merge_sort leaves its argument as it was"""
    cases = [[1, 2], [2, 1], [2, 3, 1], [4, 3, 2, 1], jumbled(20)]
    check(student.merge_sort, cases, like=reference.merge_sort, unchanged=True)
    check_if_right(student.merge_sort, [[], [1]], like=reference.merge_sort, unchanged=True)


@weight(1)
@tags("merge_sort", "new-list")
@hints(*MERGE_HINTS)
def test_merge_sort_new_list(student, reference):
    """merge_sort always returns a new list"""
    check(
        student.merge_sort,
        [[1, 2], [2, 1], [1, 2, 3], [3, 1, 2]],
        like=reference.merge_sort,
        new_list=True,
    )
    check_if_right(student.merge_sort, [[], [1]], like=reference.merge_sort, new_list=True)


@weight(5)
@tags("merge_sort", "recursion")
@hints(*MERGE_HINTS)
def test_merge_sort_recurses(student, reference):
    """merge_sort is recursive, and uses merge"""
    # The last is long enough for a solution that sorts short lists in some other way.
    cases = [[2, 1], [3, 1, 4, 2], list(range(70, 0, -1))]
    check(student.merge_sort, cases, like=reference.merge_sort, recurses=True, calls="merge")


@weight(5)
@tags("merge_sort", "efficiency")
@hints(*MERGE_HINTS)
def test_merge_sort_comparisons(student, reference):
    """merge_sort makes few comparisons, by splitting the list in half"""
    # Taking one item at a time off either end makes 45,000 comparisons on one of the long lists.
    cases = [[3, 1, 2], list(range(300, 0, -1)), list(range(1, 301))]
    # A quadratic merge loses its own row. Over one, halving makes 100,000 and peeling millions.
    most = 400_000 if hasattr(student, "merge") and merge_is_quadratic(student) else 25_000
    check(student.merge_sort, cases, like=reference.merge_sort, max_comparisons=most)


@weight(2)
@tags("gen_all_strings", "correct")
@hints(*STRING_HINTS)
def test_gen_all_strings_orders(student, reference):
    """gen_all_strings puts the letters in every order"""
    check(
        student.gen_all_strings, DIFFERENT_LETTERS, like=reference.gen_all_strings, key=longest_only
    )


@weight(2)
@tags("gen_all_strings", "correct")
@hints(*STRING_HINTS)
def test_gen_all_strings_lengths(student, reference):
    """gen_all_strings makes strings from every choice of the letters"""
    check(
        student.gen_all_strings,
        DIFFERENT_LETTERS,
        like=reference.gen_all_strings,
        key=choices_of_letters,
    )


@weight(2)
@tags("gen_all_strings", "correct")
@hints(*STRING_HINTS)
def test_gen_all_strings(student, reference):
    """gen_all_strings makes every string, once"""
    check(
        student.gen_all_strings,
        [*DIFFERENT_LETTERS, "Oxide"],
        like=reference.gen_all_strings,
        key=without_empty,
    )


@weight(3)
@tags("gen_all_strings", "correct")
@hints(*STRING_HINTS)
def test_gen_all_strings_repeats(student, reference):
    """gen_all_strings treats a repeated letter as a different one"""
    check(
        student.gen_all_strings, REPEATED_LETTERS, like=reference.gen_all_strings, key=without_empty
    )


@weight(1)
@tags("gen_all_strings", "correct")
@hints(*STRING_HINTS)
def test_gen_all_strings_empty(student, reference):
    """gen_all_strings makes the empty string too"""
    check(student.gen_all_strings, ["", "a", "b"], like=reference.gen_all_strings, key=sorted)
    check(
        student.gen_all_strings,
        DIFFERENT_LETTERS + REPEATED_LETTERS,
        like=reference.gen_all_strings,
        key=only_empty,
    )


@weight(3)
@tags("gen_all_strings", "recursion")
@hints(*STRING_HINTS)
def test_gen_all_strings_recurses(student, reference):
    """gen_all_strings is recursive"""
    cases = ["a", "ab", "abc", "abcd"]
    check(
        student.gen_all_strings,
        cases,
        like=reference.gen_all_strings,
        key=without_empty,
        recurses=True,
    )
