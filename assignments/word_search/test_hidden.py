"""The Word Search tests that students see once grades are published."""

import random
from string import ascii_uppercase

from gradescope_utils.autograder_utils.decorators import tags, visibility, weight
from grid_cases import NOWHERE, STEPS, cells_from, fits, letters_at, lines
from grid_hints import POSITION_HINTS, WRAPS
from puzzles import OUTPUT_HINTS, READING_HINTS, check_output, check_reading, grid_and_words

from grader import Case, Hint, check, hints


def random_grid(chance, size, letters=ascii_uppercase):
    return [chance.choices(letters, k=size) for _ in range(size)]


def word_in(chance, grid, direction):
    size = len(grid)
    length = chance.randint(3, size)
    room = {1: range(size - length + 1), 0: range(size), -1: range(length - 1, size)}
    start = [chance.choice(room[step]) for step in STEPS[direction]]
    return letters_at(grid, cells_from(start, direction, length))


def puzzle(chance, size):
    """A word in each direction, and three that go wrong at their last letter."""
    grid = random_grid(chance, size, ascii_uppercase[:-1])
    words = [word_in(chance, grid, direction) for direction in STEPS]
    words += [word[:-1] + "Z" for word in words[:3]]
    chance.shuffle(words)
    return grid, words


def is_there_only_by_wrapping(call):
    (grid, word), (row, column) = call.args, call.returned
    ways = [cells_from((row - 1, column - 1), direction, len(word)) for direction in STEPS]
    wrapped = [letters_at(grid, cells) for cells in ways if not fits(cells, len(grid))]
    return type(call.returned) is tuple and call.returned != NOWHERE and word in wrapped


WRAPS_BY_CHANCE = Hint(
    WRAPS.label,
    "The word only starts there if the search wraps round an edge. In Python, index -1 is the "
    "last row or column, not an error.",
    is_there_only_by_wrapping,
)


@weight(3)
@visibility("after_published")
@tags("read_input", "correct")
@hints(*READING_HINTS)
def test_reads_large_puzzles(student, oracle):
    """read_input reads large grids and long lists of words"""
    chance = random.Random(1)
    puzzles = [puzzle(chance, size) for size in (3, 10, 11, 21)]
    check_reading(student, oracle, puzzles, grid_and_words)


@weight(5)
@visibility("after_published")
@tags("find_word", "correct")
@hints(*POSITION_HINTS, WRAPS_BY_CHANCE)
def test_two_letters(student, oracle):
    """find_word works in grids of only two different letters"""
    chance = random.Random(2)
    cases = []
    for size in [2] * 4 + [3] * 20 + [4] * 20 + [5] * 8:
        grid = random_grid(chance, size, "AB")
        lengths = max(2, size - 1), size, size, size, size + 1
        cases += [Case(grid, "".join(chance.choices("AB", k=length))) for length in lengths]
    check(student.find_word, cases, any_of=oracle.starts)


@weight(4)
@visibility("after_published")
@tags("find_word", "correct")
@hints(*POSITION_HINTS, WRAPS_BY_CHANCE)
def test_edge_to_edge(student, oracle):
    """find_word finds words that reach from one edge to another"""
    grid, cases = random_grid(random.Random(3), 6), []
    for direction, (down, across) in STEPS.items():
        for (start,) in lines(6, 1, [direction]):
            cells = [cell for cell in cells_from(start, direction, 6) if fits([cell], 6)]
            if len(cells) > 2 and not fits([(start[0] - down, start[1] - across)], 6):
                cases.append(Case(grid, letters_at(grid, cells), about=direction))
    check(student.find_word, sorted(cases, key=lambda c: len(c.args[1])), any_of=oracle.starts)


@weight(4)
@visibility("after_published")
@tags("find_word", "correct")
@hints(*POSITION_HINTS, WRAPS_BY_CHANCE)
def test_large_grids(student, oracle):
    """find_word works in large grids"""
    chance = random.Random(4)
    puzzles = [puzzle(chance, size) for size in (7, 12)]
    cases = [Case(grid, word) for grid, words in puzzles for word in words]
    check(student.find_word, cases, any_of=oracle.starts)


@weight(4)
@visibility("after_published")
@tags("program", "correct")
@hints(*OUTPUT_HINTS)
def test_program_large(student, oracle):
    """The program solves a large puzzle"""
    grid, words = puzzle(random.Random(5), 15)
    corner = letters_at(grid, cells_from((14, 11), "to the right", 4))
    check_output(student, oracle, grid, [*words[:6], corner])
