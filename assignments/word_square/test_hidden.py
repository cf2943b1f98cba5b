"""The Word Square tests that students see once grades are published."""

import random
from string import ascii_uppercase

from gradescope_utils.autograder_utils.decorators import tags, visibility, weight
from square_checks import (
    cells,
    check_lengths,
    check_method,
    check_printing,
    check_valid,
    each_left_out,
    invalid_index,
    word_files,
)
from square_hints import ERROR_HINTS, FILE_HINTS, TEXT_HINTS

from grader import hints


def size_of(order):
    return sum(range(order + 1))


def large_squares(seed):
    chance = random.Random(seed)
    return [(n, "".join(chance.choices(ascii_uppercase, k=size_of(n)))) for n in (6, 9, 12)]


@weight(3)
@visibility("after_published")
@tags("init", "correct")
@hints(*ERROR_HINTS)
def test_large_orders(student):
    """WordSquare checks the number of letters for large orders"""
    sizes = [(order, size_of(order)) for order in range(6, 14)]
    wrong = [(n, other) for n, size in sizes for other in (size - 1, size + 1, size - n, n * n)]
    check_lengths(student, sizes, wrong)


@weight(3)
@visibility("after_published")
@tags("letter", "correct")
def test_letter_large_squares(student, reference):
    """letter works on large squares"""
    check_method(student, reference, "letter", large_squares(1), cells)


@weight(1)
@visibility("after_published")
@tags("letter", "correct")
@hints(*ERROR_HINTS)
def test_letter_outside_large_squares(student, reference):
    """letter refuses cells outside large squares"""

    def cases(order):
        outside = [(order, 0), (0, order), (-order - 1, 0), (0, -order - 1), (-1, order)]
        return [(0, 0), (order - 1, 0), *(invalid_index(*cell) for cell in outside)]

    check_method(student, reference, "letter", large_squares(1), cases)


@weight(3)
@visibility("after_published")
@tags("word", "correct")
def test_word_large_squares(student, reference):
    """word works on large squares"""
    check_method(student, reference, "word", large_squares(2), lambda n: [*reversed(range(n)), 1])


@weight(1)
@visibility("after_published")
@tags("word", "correct")
@hints(*ERROR_HINTS)
def test_word_outside_large_squares(student, reference):
    """word refuses rows outside large squares"""

    def cases(order):
        return [0, *map(invalid_index, (order, -1, -order - 1)), order - 1]

    check_method(student, reference, "word", large_squares(2), cases)


@weight(3)
@visibility("after_published")
@tags("valid", "correct")
@hints(*FILE_HINTS)
def test_valid_large_square(student):
    """valid works on a larger square"""
    words = ["heart", "ember", "abuse", "resin", "trend"]
    cases = word_files((words[::-1], True), *each_left_out(words), (words, True))
    check_valid(student, student.WordSquare(5, "hemaburesitrend"), cases)


@weight(2)
@visibility("after_published")
@tags("valid", "correct")
@hints(*FILE_HINTS)
def test_valid_repeats(student):
    """valid works on other squares when a word is there twice"""
    cases = word_files((["aa"], True), (["aa"] * 3, True), (["a", "ab"], False))
    check_valid(student, student.WordSquare(2, "aaa"), cases)
    words = ["heart", "ember", "abuse", "resin", "trend"]
    cases = word_files((words[::-1] * 2, True), (words[:4] + words[:1], False))
    check_valid(student, student.WordSquare(5, "hemaburesitrend"), cases)


@weight(4)
@visibility("after_published")
@tags("str", "correct")
@hints(*TEXT_HINTS)
def test_print_large_squares(student, reference):
    """print shows large squares"""
    check_printing(student, reference, large_squares(3))
