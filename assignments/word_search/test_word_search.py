"""The Word Search tests that students see at once."""

from gradescope_utils.autograder_utils.decorators import tags, weight
from grid_cases import (
    alphabet_grid,
    false_starts,
    found_twice,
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
    grid_and_words,
    the_grid,
    the_words,
)

from grader import check, hints


def small_puzzles():
    return [
        (grid_of("AB/CD"), ["AB"]),
        (grid_of("CAT/XOX/XXW"), ["COW", "DOG"]),
        (grid_of("Q"), ["Q", "UP"]),
        (alphabet_grid(4), ["PONM", "AB", "ZEBRA", "AB", "FK"]),
    ]


@weight(6)
@tags("read_input", "correct")
@hints(*READING_HINTS)
def test_reads_grid(student, oracle):
    """read_input returns the grid"""
    check_reading(student, oracle, small_puzzles(), the_grid)


@weight(5)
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
    check_reading(student, oracle, small_puzzles()[:2], grid_and_words, like_the_sample=True)


@weight(3)
@tags("find_word", "correct")
@hints(*POSITION_HINTS, MISSING_DIRECTION, MISSED_EDGE)
def test_right(student):
    """find_word finds words that run to the right"""
    check(student.find_word, running("to the right"))


@weight(3)
@tags("find_word", "correct")
@hints(*POSITION_HINTS, MISSING_DIRECTION, MISSED_EDGE)
def test_left(student):
    """find_word finds words that run to the left"""
    check(student.find_word, running("to the left"))


@weight(3)
@tags("find_word", "correct")
@hints(*POSITION_HINTS, MISSING_DIRECTION, MISSED_EDGE)
def test_down(student):
    """find_word finds words that run down"""
    check(student.find_word, running("down"))


@weight(3)
@tags("find_word", "correct")
@hints(*POSITION_HINTS, MISSING_DIRECTION, MISSED_EDGE)
def test_up(student):
    """find_word finds words that run up"""
    check(student.find_word, running("up"))


@weight(3)
@tags("find_word", "correct")
@hints(*POSITION_HINTS, MISSING_DIRECTION, MISSED_EDGE)
def test_down_right(student):
    """find_word finds words that run down and to the right"""
    check(student.find_word, running("down and to the right"))


@weight(3)
@tags("find_word", "correct")
@hints(*POSITION_HINTS, MISSING_DIRECTION, MISSED_EDGE)
def test_down_left(student):
    """find_word finds words that run down and to the left"""
    check(student.find_word, running("down and to the left"))


@weight(3)
@tags("find_word", "correct")
@hints(*POSITION_HINTS, MISSING_DIRECTION, MISSED_EDGE)
def test_up_right(student):
    """find_word finds words that run up and to the right"""
    check(student.find_word, running("up and to the right"))


@weight(3)
@tags("find_word", "correct")
@hints(*POSITION_HINTS, MISSING_DIRECTION, MISSED_EDGE)
def test_up_left(student):
    """find_word finds words that run up and to the left"""
    check(student.find_word, running("up and to the left"))


@weight(5)
@tags("find_word", "correct")
@hints(*POSITION_HINTS, *IMAGINED_WORD_HINTS)
def test_absent(student):
    """find_word returns (0, 0) for a word that is not quite there"""
    check(student.find_word, near_misses())


@weight(5)
@tags("find_word", "correct")
@hints(*POSITION_HINTS, *IMAGINED_WORD_HINTS)
def test_edges(student):
    """find_word stays inside the grid"""
    check(student.find_word, over_the_edge())


@weight(4)
@tags("find_word", "correct")
@hints(*POSITION_HINTS, MISSING_DIRECTION, FALSE_START)
def test_false_starts(student, oracle):
    """find_word keeps looking after a false start"""
    check(student.find_word, false_starts(), any_of=oracle.starts)


@weight(3)
@tags("find_word", "correct")
@hints(*POSITION_HINTS)
def test_found_twice(student, oracle):
    """find_word gives one start for a word that is there more than once"""
    check(student.find_word, found_twice(), any_of=oracle.starts)


@weight(2)
@tags("find_word", "correct")
@hints(*POSITION_HINTS)
def test_single_letters(student, oracle):
    """find_word copes with a word of one letter, and a grid of one letter"""
    check(student.find_word, single_letters(), any_of=oracle.starts)


@weight(5)
@tags("program", "correct")
@hints(*OUTPUT_HINTS)
def test_program(student, oracle):
    """The program prints a line for each word"""
    check_output(student, oracle, grid_of("CAT/XOX/HEN"), ["HEN", "DOG", "AT"])
    check_output(student, oracle, grid_of("XX/GO"), ["UP", "GO"])


@weight(5)
@tags("program", "correct")
@hints(*OUTPUT_HINTS)
def test_program_directions(student, oracle):
    """The program solves a puzzle with words in every direction"""
    words = ["FGH", "PON", "BFJN", "OKG", "AFKP", "DGJ", "ZOO", "NKH", "LGB", "PON"]
    check_output(student, oracle, alphabet_grid(4), words)


@weight(2)
@tags("program", "correct")
@hints(*OUTPUT_HINTS)
def test_program_prints_nothing_else(student, oracle):
    """The program prints nothing but the answers"""
    grid = grid_of("XXX/EYE/XOX")
    check_output(student, oracle, grid, ["OX", "EYE", "PIG"], nothing_else=True)


@weight(2)
@tags("program", "correct")
@hints(*OUTPUT_HINTS)
def test_program_sample_ending(student, oracle):
    """The program copes with a space after n and a blank last line, as in word_grid.in"""
    check_output(student, oracle, grid_of("XXX/XUP/BEE"), ["BEE", "UP"], like_the_sample=True)
