"""The Word Search tests that students see once grades are published."""

import random
from itertools import product
from string import ascii_uppercase

from answer_checks import check_known_directions, check_search
from gradescope_utils.autograder_utils.decorators import tags, visibility, weight
from grid_cases import NOWHERE, STEPS, cells_from, fits, framed, letters_at, lines
from grid_hints import POSITION_HINTS, WRAPS
from puzzles import OUTPUT_HINTS, READING_HINTS, check_output, check_reading, grid_and_words

from grader import Case, Hint, hints


def random_grid(chance, size, letters=ascii_uppercase):
    return [chance.choices(letters, k=size) for _ in range(size)]


def cells_in(chance, size, direction):
    length = chance.randint(3, size)
    room = {1: range(size - length + 1), 0: range(size), -1: range(length - 1, size)}
    start = [chance.choice(room[step]) for step in STEPS[direction]]
    return cells_from(start, direction, length)


def puzzle(chance, size, directions=STEPS, each=1):
    """Words in these directions, away from the edges."""
    grid = random_grid(chance, size - 2, ascii_uppercase[:-1])
    words = [letters_at(grid, cells_in(chance, size - 2, way)) for way in [*directions] * each]
    chance.shuffle(words)
    return framed(grid, "Z"), words


def check_large_grids(student, oracle, *directions):
    """Each word begins with the only Y, since false starts have rows of their own."""
    chance, cases = random.Random(4), []
    for size, direction in product((5, 7, 10, 12), directions):
        grid, cells = (
            random_grid(chance, size, ascii_uppercase[:-2]),
            cells_in(chance, size, direction),
        )
        grid[cells[0][0]][cells[0][1]] = "Y"
        cases.append(Case(framed(grid, "Z"), letters_at(grid, cells)))
    check_search(student, cases, oracle.starts)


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
    puzzles = [puzzle(chance, size, each=2) for size in (5, 10, 11, 21)]
    check_reading(student, oracle, puzzles, grid_and_words)


@weight(3)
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
    check_search(student, cases, oracle.starts)


@weight(2)
@visibility("after_published")
@tags("find_word", "correct")
@hints(*POSITION_HINTS, WRAPS_BY_CHANCE)
def test_edge_to_edge(student, oracle):
    """find_word finds words that reach from one edge to another"""
    grid = random_grid(random.Random(3), 6)

    def cases_for(directions):
        cases = []
        for direction in directions:
            down, across = STEPS[direction]
            for (start,) in lines(6, 1, [direction]):
                cells = [cell for cell in cells_from(start, direction, 6) if fits([cell], 6)]
                if len(cells) > 2 and not fits([(start[0] - down, start[1] - across)], 6):
                    cases.append(Case(grid, letters_at(grid, cells), about=direction))
        return sorted(cases, key=lambda case: len(case.args[1]))

    check_known_directions(student, cases_for, oracle.starts)


@weight(2)
@visibility("after_published")
@tags("find_word", "correct")
@hints(*POSITION_HINTS, WRAPS_BY_CHANCE)
def test_large_rows(student, oracle):
    """find_word works along the rows of large grids"""
    check_large_grids(student, oracle, "to the right", "to the left")


@weight(2)
@visibility("after_published")
@tags("find_word", "correct")
@hints(*POSITION_HINTS, WRAPS_BY_CHANCE)
def test_large_columns(student, oracle):
    """find_word works along the columns of large grids"""
    check_large_grids(student, oracle, "down", "up")


@weight(2)
@visibility("after_published")
@tags("find_word", "correct")
@hints(*POSITION_HINTS, WRAPS_BY_CHANCE)
def test_large_falling_diagonals(student, oracle):
    """find_word works along the falling diagonals of large grids"""
    check_large_grids(student, oracle, "down and to the right", "up and to the left")


@weight(2)
@visibility("after_published")
@tags("find_word", "correct")
@hints(*POSITION_HINTS, WRAPS_BY_CHANCE)
def test_large_rising_diagonals(student, oracle):
    """find_word works along the rising diagonals of large grids"""
    check_large_grids(student, oracle, "up and to the right", "down and to the left")


@weight(2)
@visibility("after_published")
@tags("program", "correct")
@hints(*OUTPUT_HINTS)
def test_program_large(student, oracle):
    """The program solves a large puzzle along its rows and columns"""
    straight = [way for way, step in STEPS.items() if 0 in step]
    check_output(student, oracle, *puzzle(random.Random(5), 15, straight))


@weight(2)
@visibility("after_published")
@tags("program", "correct")
@hints(*OUTPUT_HINTS)
def test_program_large_diagonals(student, oracle):
    """The program solves a large puzzle along its diagonals"""
    diagonal = [way for way, step in STEPS.items() if 0 not in step]
    check_output(student, oracle, *puzzle(random.Random(6), 15, diagonal))
