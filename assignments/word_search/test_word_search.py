"""The Word Search tests that students see at once.

The directions, the edges and the form of an answer each have rows of their own.
"""

from answer_checks import check_form, check_known_directions, check_nowhere, check_search
from gradescope_utils.autograder_utils.decorators import tags, weight
from grid_cases import (
    along_the_edges,
    alphabet_grid,
    false_starts,
    found_twice,
    framed,
    grid_of,
    near_misses,
    over_the_edge,
    running,
    single_letters,
)
from grid_hints import (
    FALSE_START,
    IMAGINED_WORD_HINTS,
    MISSED_EDGE,
    MISSING_DIRECTION,
    POSITION_HINTS,
)
from puzzles import (
    OUTPUT_HINTS,
    READING_HINTS,
    check_output,
    check_reading,
    the_grid,
    the_words,
    without_line_ends,
)

from grader import hints


def small_puzzles():
    return [
        (grid_of("AB/CD"), ["AB"]),
        (grid_of("CAT/XOX/XXW"), ["COW", "DOG"]),
        (grid_of("Q"), ["Q", "UP"]),
        (alphabet_grid(4), ["PONM", "AB", "ZEBRA", "AB", "FK"]),
    ]


@weight(5)
@tags("read_input", "correct")
@hints(*READING_HINTS)
def test_reads_grid(student, oracle):
    """read_input returns the grid"""
    check_reading(student, oracle, small_puzzles(), the_grid)


@weight(4)
@tags("read_input", "correct")
@hints(*READING_HINTS)
def test_reads_words(student, oracle):
    """read_input returns the words, in order"""
    check_reading(student, oracle, small_puzzles(), the_words)


@weight(2)
@tags("read_input", "correct")
@hints(*READING_HINTS)
def test_reads_sample_ending(student, oracle):
    """read_input copes with a space after n and a blank last line, as in word_grid.in"""
    check_reading(student, oracle, small_puzzles()[:2], without_line_ends, like_the_sample=True)


@weight(2)
@tags("read_input", "correct")
@hints(*READING_HINTS)
def test_reads_two_digits(student, oracle):
    """read_input copes with ten or more rows, and ten or more words"""
    puzzles = [
        (grid_of("AB/CD"), [*"ABCDEFGHIJKL"]),
        (grid_of("/".join(["ABCDEFGHIJ"] * 10)), ["HI"]),
    ]
    check_reading(student, oracle, puzzles, without_line_ends)


@weight(3)
@tags("find_word", "correct")
@hints(*POSITION_HINTS)
def test_form(student):
    """find_word gives the first letter's (row, column) as a tuple, counted from 1"""
    check_form(student)


@weight(3.5)
@tags("find_word", "correct")
@hints(*POSITION_HINTS, MISSING_DIRECTION)
def test_right(student):
    """find_word finds words that run to the right"""
    check_search(student, running("to the right"))


@weight(3.5)
@tags("find_word", "correct")
@hints(*POSITION_HINTS, MISSING_DIRECTION)
def test_left(student):
    """find_word finds words that run to the left"""
    check_search(student, running("to the left"))


@weight(3.5)
@tags("find_word", "correct")
@hints(*POSITION_HINTS, MISSING_DIRECTION)
def test_down(student):
    """find_word finds words that run down"""
    check_search(student, running("down"))


@weight(3.5)
@tags("find_word", "correct")
@hints(*POSITION_HINTS, MISSING_DIRECTION)
def test_up(student):
    """find_word finds words that run up"""
    check_search(student, running("up"))


@weight(3.5)
@tags("find_word", "correct")
@hints(*POSITION_HINTS, MISSING_DIRECTION)
def test_down_right(student):
    """find_word finds words that run down and to the right"""
    check_search(student, running("down and to the right"))


@weight(3.5)
@tags("find_word", "correct")
@hints(*POSITION_HINTS, MISSING_DIRECTION)
def test_down_left(student):
    """find_word finds words that run down and to the left"""
    check_search(student, running("down and to the left"))


@weight(3.5)
@tags("find_word", "correct")
@hints(*POSITION_HINTS, MISSING_DIRECTION)
def test_up_right(student):
    """find_word finds words that run up and to the right"""
    check_search(student, running("up and to the right"))


@weight(3.5)
@tags("find_word", "correct")
@hints(*POSITION_HINTS, MISSING_DIRECTION)
def test_up_left(student):
    """find_word finds words that run up and to the left"""
    check_search(student, running("up and to the left"))


@weight(1)
@tags("find_word", "correct")
@hints(*POSITION_HINTS)
def test_nowhere(student):
    """find_word returns (0, 0) for a word that is not there"""
    check_nowhere(student)


@weight(2)
@tags("find_word", "correct")
@hints(*POSITION_HINTS, *IMAGINED_WORD_HINTS)
def test_absent(student):
    """find_word is not fooled by a word that is not quite there"""
    check_search(student, near_misses())


@weight(2)
@tags("find_word", "correct")
@hints(*POSITION_HINTS, MISSED_EDGE)
def test_along_edges(student):
    """find_word finds words at the edges and in the corners"""
    check_known_directions(student, along_the_edges)


@weight(3)
@tags("find_word", "correct")
@hints(*POSITION_HINTS, *IMAGINED_WORD_HINTS)
def test_edges(student):
    """find_word stays inside the grid"""
    check_search(student, over_the_edge())


@weight(2)
@tags("find_word", "correct")
@hints(*POSITION_HINTS, FALSE_START)
def test_false_starts(student):
    """find_word keeps looking after a false start"""
    check_known_directions(student, false_starts)


@weight(1)
@tags("find_word", "correct")
@hints(*POSITION_HINTS)
def test_found_twice(student, oracle):
    """find_word gives one start for a word that is there more than once"""
    check_search(student, found_twice(), oracle.starts)


@weight(1)
@tags("find_word", "correct")
@hints(*POSITION_HINTS)
def test_single_letters(student, oracle):
    """find_word copes with a word of one letter, and a grid of one letter"""
    check_search(student, single_letters(), oracle.starts)


@weight(2)
@tags("program", "correct")
@hints(*OUTPUT_HINTS)
def test_program(student, oracle):
    """The program prints an answer for each word"""
    check_output(student, oracle, grid_of("XXXXX/XHATX/XXOXX/XHENX/XXXXX"), ["HEN", "AT"])
    check_output(student, oracle, grid_of("XXXX/XXXX/XGOX/XXXX"), ["GO"])


@weight(3)
@tags("program", "correct")
@hints(*OUTPUT_HINTS)
def test_program_directions(student, oracle):
    """The program solves a puzzle with words along its rows and columns"""
    check_output(
        student, oracle, framed(alphabet_grid(4), "X"), ["FGH", "PON", "BFJN", "OKG", "PON"]
    )


@weight(3)
@tags("program", "correct")
@hints(*OUTPUT_HINTS)
def test_program_diagonals(student, oracle):
    """The program solves a puzzle with words along its diagonals"""
    check_output(student, oracle, framed(alphabet_grid(4), "X"), ["AFKP", "DGJ", "NKH", "LGB"])


@weight(2)
@tags("program", "correct")
@hints(*OUTPUT_HINTS)
def test_program_format(student, oracle):
    """The program writes its lines as the handout does, with (0, 0) for a missing word"""
    check_output(student, oracle, grid_of("CAT/XOX/HEN"), ["HEN", "DOG", "AT"], exact=True)


@weight(2)
@tags("program", "correct")
@hints(*OUTPUT_HINTS)
def test_program_prints_nothing_else(student, oracle):
    """The program prints nothing but the answers"""
    grid = framed(grid_of("XXX/PIG/XOX"), "Q")
    check_output(student, oracle, grid, ["OX", "PIG"], nothing_else=True)


@weight(2)
@tags("program", "correct")
@hints(*OUTPUT_HINTS)
def test_program_sample_ending(student, oracle):
    """The program copes with a space after n and a blank last line, as in word_grid.in"""
    grid = framed(grid_of("XXX/XUP/BEE"), "X")
    check_output(student, oracle, grid, ["BEE", "UP"], like_the_sample=True)
