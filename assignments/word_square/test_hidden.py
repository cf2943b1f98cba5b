"""The Word Square tests that students see once grades are published.

Most make all their squares first, so that data shared between squares shows.
"""

import random
from string import ascii_letters

from gradescope_utils.autograder_utils.decorators import tags, visibility, weight
from square_checks import (
    cells,
    check_lengths,
    check_text,
    each_left_out,
    invalid_index,
    word_files,
)
from square_hints import ERROR_HINTS, FILE_HINTS, NOT_UPPER, TEXT_HINTS

from grader import check, hints


def size_of(order):
    return sum(range(order + 1))


def large_squares(student, seed):
    """(square, order, letters), for a few orders."""
    chance = random.Random(seed)
    given = [(n, "".join(chance.choices(ascii_letters, k=size_of(n)))) for n in (6, 6, 9, 12)]
    return [(student.WordSquare(order, letters), order, letters) for order, letters in given]


@weight(3)
@visibility("after_published")
@tags("init", "correct")
@hints(*ERROR_HINTS)
def test_large_orders(student):
    """WordSquare checks the number of letters for large orders"""
    sizes = [(order, size_of(order)) for order in range(6, 14)]
    wrong = [(n, other) for n, size in sizes for other in (size - 1, size + 1, size - n, n * n)]
    check_lengths(student, sizes, wrong)


@weight(4)
@visibility("after_published")
@tags("letter", "correct")
@hints(NOT_UPPER, *ERROR_HINTS)
def test_letter_large_squares(student, reference):
    """letter works on several large squares at once"""
    for square, order, letters in large_squares(student, 1):
        outside = [(order, 0), (0, order), (-order - 1, 0), (0, -order - 1), (-1, order)]
        cases = [*cells(order), *(invalid_index(*cell) for cell in outside)]
        check(square.letter, cases, like=reference.WordSquare(order, letters).letter)


@weight(4)
@visibility("after_published")
@tags("word", "correct")
@hints(NOT_UPPER, *ERROR_HINTS)
def test_word_large_squares(student, reference):
    """word works on several large squares at once"""
    for square, order, letters in large_squares(student, 2):
        cases = [*reversed(range(order)), invalid_index(order), invalid_index(-order - 1), 1]
        check(square.word, cases, like=reference.WordSquare(order, letters).word)


@weight(5)
@visibility("after_published")
@tags("valid", "correct")
@hints(*FILE_HINTS)
def test_valid_repeats(student):
    """valid works on several squares, and when a word is there twice"""
    twins, single = student.WordSquare(2, "aaa"), student.WordSquare(1, "i")
    large = student.WordSquare(5, "hemaburesitrend")
    words = ["heart", "ember", "abuse", "resin", "trend"]
    check(twins.valid, word_files((["aa"], True), (["aa"] * 3, True), (["a", "ab"], False)))
    check(single.valid, word_files((["a", "i"], True), (["a"], False)))
    lists = [(words[::-1] * 2, True), (words[:4] + words[:1], False), *each_left_out(words)]
    check(large.valid, word_files(*lists, (words, True)))


@weight(4)
@visibility("after_published")
@tags("str", "correct")
@hints(*TEXT_HINTS)
def test_print_large_squares(student, reference):
    """print shows several large squares, as often as it is asked"""
    for square, order, letters in large_squares(student, 3) * 2:
        check_text(square, reference, order, letters)
