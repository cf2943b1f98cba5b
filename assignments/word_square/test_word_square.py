"""The Word Square tests that students see at once."""

from gradescope_utils.autograder_utils.decorators import tags, weight
from square_checks import (
    CAPITALS,
    OTHER_CASES,
    cells,
    check_lengths,
    check_method,
    check_text,
    each_left_out,
    indexes,
    invalid_index,
    word_files,
)
from square_hints import ERROR_HINTS, FILE_HINTS, NOT_UPPER, SHARED, TEXT_HINTS

from grader import Case, check, hints

SIZES = ((1, 1), (2, 3), (3, 6), (4, 10), (5, 15))


@weight(5)
@tags("init", "correct")
@hints(*ERROR_HINTS)
def test_too_few_letters(student):
    """WordSquare accepts the right number of letters, and refuses too few"""
    check_lengths(student, SIZES, [(n, fewer) for n, size in SIZES for fewer in range(size)])


@weight(5)
@tags("init", "correct")
@hints(*ERROR_HINTS)
def test_too_many_letters(student):
    """WordSquare accepts the right number of letters, and refuses too many"""
    too_many = [(n, more) for n, size in SIZES for more in range(size + 1, n * n + 3)]
    check_lengths(student, SIZES, too_many)


@weight(6)
@tags("letter", "correct")
def test_letter_below_diagonal(student, reference):
    """letter gives the letters on and below the diagonal"""

    def cases(order):
        return [(row, column) for row, column in cells(order) if row >= column]

    check_method(student, reference, "letter", CAPITALS, cases)


@weight(5)
@tags("letter", "correct")
def test_letter_above_diagonal(student, reference):
    """letter gives the letters above the diagonal"""

    def cases(order):
        return [(row, column) for row, column in cells(order) if row < column]

    check_method(student, reference, "letter", CAPITALS[1:], cases)


@weight(3)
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


@weight(8)
@tags("word", "correct")
def test_word(student, reference):
    """word gives the word in each row"""
    check_method(student, reference, "word", CAPITALS, indexes)


@weight(3)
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


@weight(3)
@tags("word", "correct")
@hints(*ERROR_HINTS)
def test_word_negative_index(student, reference):
    """word refuses a negative index"""

    def cases(order):
        return [0, *map(invalid_index, range(-1, -order - 1, -1))]

    check_method(student, reference, "word", CAPITALS[:4], cases)


@weight(8)
@tags("valid", "correct")
def test_valid(student):
    """valid says whether every word is in the file"""
    square, words = student.WordSquare(3, "bicten"), ["bit", "ice", "ten"]
    shuffled = ["ten", "zoo", "bit", "an", "ice", "apple"]
    check(square.valid, word_files((words, True), *each_left_out(words), (shuffled, True)))
    check(square.valid, [Case("words.txt", returns=True)])
    check(student.WordSquare(4, "abcdefghij").valid, [Case("words.txt", returns=False)])


@weight(5)
@tags("valid", "correct")
@hints(*FILE_HINTS)
def test_valid_ignores_case(student):
    """valid ignores case, in the square and in the file"""
    spellings = ["bit ice ten", "BIT ICE TEN", "Bit Ice Ten", "biT ICE tEn"]
    lists = [*((words.split(), True) for words in spellings), (["BIT", "ice", "Tan"], False)]
    check(student.WordSquare(3, "bicten").valid, word_files(*lists, about="case of file"))
    for letters in "BICTEN", "BicTeN":
        check(student.WordSquare(3, letters).valid, word_files(*lists, about="case of square"))


@weight(4)
@tags("valid", "correct")
@hints(*FILE_HINTS)
def test_valid_whole_lines(student):
    """valid compares whole lines, the last one included"""
    inside = ["bite ice ten", "bit mice ten", "bit ice attend", "biticeten"]
    cases = word_files(*((words.split(), False) for words in inside), about="part")
    cases += word_files((["bit", "ic", "ten"], False), ([], False), (["bit", "ice", "ten"], True))
    cases += word_files((["bit", "ice", "ten"], True), ending="")
    cases += word_files((["bit", "ice", "tens"], False), ending="", about="part")
    cases += word_files(*each_left_out(["bit", "ice", "ten"]))  # a word that is never looked for
    check(student.WordSquare(3, "bicten").valid, cases)


@weight(8)
@tags("str", "correct")
@hints(*TEXT_HINTS)
def test_print(student, reference):
    """print shows the square row by row"""
    for order, letters in (*CAPITALS[1:], CAPITALS[0]):
        check_text(student.WordSquare(order, letters), reference, order, letters)


@weight(3)
@tags("str", "correct")
@hints(*TEXT_HINTS)
def test_print_upper_case(student, reference):
    """print shows the square in upper case"""
    for order, letters in OTHER_CASES[1:]:
        check_text(student.WordSquare(order, letters), reference, order, letters)
