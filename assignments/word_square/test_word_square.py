"""The Word Square tests that students see at once."""

from gradescope_utils.autograder_utils.decorators import tags, weight
from square_checks import (
    CAPITALS,
    OTHER_CASES,
    cells,
    check_bools,
    check_index_error,
    check_layout,
    check_lengths,
    check_method,
    check_printing,
    check_square_error,
    check_text,
    check_valid,
    each_left_out,
    indexes,
    invalid_index,
    word_files,
)
from square_hints import ERROR_HINTS, FILE_HINTS, NOT_UPPER, SHARED, TEXT_HINTS

from grader import Case, check, hints

SIZES = ((1, 1), (2, 3), (3, 6), (4, 10), (5, 15))


@weight(4)
@tags("init", "correct")
@hints(*ERROR_HINTS)
def test_too_few_letters(student):
    """WordSquare accepts the right number of letters, and refuses too few"""
    check_lengths(student, SIZES, [(n, fewer) for n, size in SIZES for fewer in range(size)])


@weight(4)
@tags("init", "correct")
@hints(*ERROR_HINTS)
def test_too_many_letters(student):
    """WordSquare accepts the right number of letters, and refuses too many"""
    too_many = [(n, more) for n, size in SIZES for more in range(size + 1, n * n + 3)]
    check_lengths(student, SIZES, too_many)


@weight(2)
@tags("init", "correct")
@hints(*ERROR_HINTS)
def test_square_error(student):
    """WordSquare's error is AssertionError('invalid square')"""
    check_square_error(student)


@weight(6)
@tags("letter", "correct")
def test_letter_below_diagonal(student, reference):
    """letter gives the letters on and below the diagonal"""

    def cases(order):
        return [(row, column) for row, column in cells(order) if row >= column]

    check_method(student, reference, "letter", CAPITALS, cases)


@weight(4)
@tags("letter", "correct")
def test_letter_above_diagonal(student, reference):
    """letter gives the letters above the diagonal"""

    def cases(order):
        return [(row, column) for row, column in cells(order) if row < column]

    check_method(student, reference, "letter", CAPITALS[1:], cases)


@weight(2)
@tags("letter", "correct")
@hints(NOT_UPPER)
def test_letter_upper_case(student, reference):
    """letter answers in upper case"""
    check_method(student, reference, "letter", OTHER_CASES, cells)


@weight(3)
@tags("letter", "correct")
@hints(*ERROR_HINTS)
def test_letter_large_index(student, reference):
    """letter refuses an index that is too large"""

    def cases(order):
        outside = [invalid_index(*cell) for cell in cells(order + 2) if max(cell) >= order]
        return [(0, 0), (order - 1, order - 1), *outside]

    check_method(student, reference, "letter", CAPITALS[1:4], cases)


@weight(3)
@tags("letter", "correct")
@hints(*ERROR_HINTS)
def test_letter_negative_index(student, reference):
    """letter refuses a negative index"""

    def cases(order):
        outside = [(-1, 0), (0, -1), (-1, -1), (-order, 1), (1, -order)]
        return [(0, 0), (1, 1), *(invalid_index(*cell) for cell in outside)]

    check_method(student, reference, "letter", CAPITALS[1:4], cases)


@weight(2)
@tags("letter", "correct")
@hints(*ERROR_HINTS)
def test_letter_error(student):
    """letter's error is AssertionError('invalid index')"""
    check_index_error(student, "letter")


@weight(3)
@tags("letter", "correct")
@hints(SHARED)
def test_several_squares(student):
    """letter still gives a square's own letters after other squares are made"""
    first, second = student.WordSquare(2, "ABC"), student.WordSquare(2, "XYZ")
    student.WordSquare(1, "Q")
    for square, letters, later in (first, "AC", [*"XYZQ"]), (second, "XZ", ["Q"]):
        check(square.letter, [Case(0, 0, returns=letters[0], about=later)])
        check(square.letter, [Case(1, 1, returns=letters[1], about=later)])


@weight(7)
@tags("word", "correct")
def test_word(student, reference):
    """word gives the word in each row"""
    check_method(student, reference, "word", CAPITALS, indexes)


@weight(2)
@tags("word", "correct")
@hints(NOT_UPPER)
def test_word_upper_case(student, reference):
    """word answers in upper case"""
    check_method(student, reference, "word", OTHER_CASES, indexes)


@weight(3)
@tags("word", "correct")
@hints(*ERROR_HINTS)
def test_word_large_index(student, reference):
    """word refuses an index that is too large"""

    def cases(order):
        return [order - 1, *map(invalid_index, (order, order + 1, 100))]

    check_method(student, reference, "word", CAPITALS[:4], cases)


@weight(2)
@tags("word", "correct")
@hints(*ERROR_HINTS)
def test_word_negative_index(student, reference):
    """word refuses a negative index"""

    def cases(order):
        return [0, *map(invalid_index, range(-1, -order - 1, -1))]

    check_method(student, reference, "word", CAPITALS[:4], cases)


@weight(2)
@tags("word", "correct")
@hints(*ERROR_HINTS)
def test_word_error(student):
    """word's error is AssertionError('invalid index')"""
    check_index_error(student, "word")


@weight(1)
@tags("word", "correct")
def test_word_several_squares(student):
    """word still gives a square's own words after other squares are made"""
    first, second = student.WordSquare(2, "ABC"), student.WordSquare(3, "UVWXYZ")
    for square, words in [(first, ["AB", "BC"]), (second, ["UVX", "VWY"])] * 2:
        check(square.word, [Case(1, returns=words[1]), Case(0, returns=words[0])])


@weight(6)
@tags("valid", "correct")
def test_valid(student):
    """valid says whether every word is in the file"""
    square, words = student.WordSquare(3, "bicten"), ["bit", "ice", "ten"]
    shuffled = ["ten", "zoo", "bit", "an", "ice", "apple"]
    check_valid(student, square, word_files((words, True), *each_left_out(words), (shuffled, True)))
    check_valid(student, square, [Case("words.txt", returns=True)])
    check_valid(student, student.WordSquare(4, "abcdefghij"), [Case("words.txt", returns=False)])


@weight(2)
@tags("valid", "correct")
def test_valid_returns_a_bool(student):
    """valid returns True or False itself"""
    check_bools(student)


@weight(3)
@tags("valid", "correct")
@hints(*FILE_HINTS)
def test_valid_ignores_case(student):
    """valid ignores case, in the square and in the file"""
    spellings = ["bit ice ten", "BIT ICE TEN", "Bit Ice Ten", "biT ICE tEn"]
    lists = [*((words.split(), True) for words in spellings), (["BAT", "ace", "Tan"], False)]
    check_valid(student, student.WordSquare(3, "bicten"), word_files(*lists, about="case of file"))
    for letters in "BICTEN", "BicTeN":
        cases = word_files(*lists, about="case of square")
        check_valid(student, student.WordSquare(3, letters), cases)


@weight(3)
@tags("valid", "correct")
@hints(*FILE_HINTS)
def test_valid_whole_lines(student):
    """valid compares whole lines, the last one included"""
    inside = ["bite iced tens", "orbit mice often", "biticeten"]
    cases = word_files(*((words.split(), False) for words in inside), about="part")
    cases += word_files((["bi", "ic", "te"], False), ([], False), (["bit", "ice", "ten"], True))
    cases += word_files((["bit", "ice", "ten"], True), ending="")
    check_valid(student, student.WordSquare(3, "bicten"), cases)


@weight(2)
@tags("valid", "correct")
@hints(*FILE_HINTS)
def test_valid_word_twice(student):
    """valid copes with a word that is twice in the file, or in the square"""
    twice = word_files((["an", "no", "an"], True), (["an", "an"], False))
    check_valid(student, student.WordSquare(2, "ano"), twice)
    check_valid(student, student.WordSquare(2, "ooo"), word_files((["oo"], True), (["o"], False)))


@weight(1)
@tags("valid", "correct")
@hints(*FILE_HINTS)
def test_valid_several_squares(student):
    """valid still checks a square's own words after other squares are made"""
    first, second = student.WordSquare(2, "ano"), student.WordSquare(1, "i")
    check_valid(student, first, word_files((["an", "no"], True), (["i"], False)))
    check_valid(student, second, word_files((["an", "no"], False), (["i"], True)))


@weight(6)
@tags("str", "correct")
@hints(*TEXT_HINTS)
def test_print(student, reference):
    """print shows the square row by row"""
    check_printing(student, reference, (*CAPITALS[1:], CAPITALS[0]))


@weight(2)
@tags("str", "correct")
@hints(*TEXT_HINTS)
def test_print_layout(student):
    """print shows no spaces, and no blank line after the square"""
    check_layout(student)


@weight(2)
@tags("str", "correct")
@hints(*TEXT_HINTS)
def test_print_upper_case(student, reference):
    """print shows the square in upper case"""
    check_printing(student, reference, OTHER_CASES[1:])


@weight(1)
@tags("str", "correct")
@hints(*TEXT_HINTS)
def test_print_several_squares(student):
    """print shows each of several squares, as often as it is asked"""
    first, second = student.WordSquare(2, "ABC"), student.WordSquare(2, "XYZ")
    for square, text in [(first, "AB\nBC"), (second, "XY\nYZ")] * 2:
        check_text(student, square, text)
