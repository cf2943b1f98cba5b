"""Grids and words for the Word Search tests, smallest first.

A case's `about` names the direction of its word, or the trap that it sets.
"""

from itertools import product
from string import ascii_uppercase

from grader import Case

NOWHERE = (0, 0)
STEPS = {
    "to the right": (0, 1),
    "down and to the left": (1, -1),
    "to the left": (0, -1),
    "down": (1, 0),
    "up": (-1, 0),
    "down and to the right": (1, 1),
    "up and to the left": (-1, -1),
    "up and to the right": (-1, 1),
}


def grid_of(text):
    """A grid from "ABC/DEF/GHI"."""
    return [list(row) for row in text.split("/")]


def alphabet_grid(size):
    """No letter is there twice, and Z is never there."""
    return [list(ascii_uppercase[row * size : (row + 1) * size]) for row in range(size)]


def cells_from(start, direction, length):
    (row, column), (down, across) = start, STEPS[direction]
    return [(row + down * n, column + across * n) for n in range(length)]


def fits(cells, size):
    return min(cells[-1]) >= 0 and max(cells[-1]) < size


def lines(size, length, directions=STEPS):
    """The cells of every straight line that starts in the grid, even if it then leaves."""
    starts = product(range(size), repeat=2)
    return [cells_from(start, way, length) for start in starts for way in directions]


def letters_at(grid, cells):
    return "".join([grid[row % len(grid)][column % len(grid)] for row, column in cells])


def grid_with(size, filler, *placed):
    """A grid of `filler`, with each (text, cells) written into it."""
    grid = [[filler] * size for _ in range(size)]
    for text, cells in placed:
        for letter, (row, column) in zip(text, cells, strict=True):
            grid[row][column] = letter
    return grid


def in_every_direction():
    """Words that any search finds, whichever directions it knows."""
    return [
        Case(grid_of("BBB/BAB/BBB"), "AB", returns=(2, 2), about="star"),
        Case(grid_of("CXCXC/XBBBX/CBABC/XBBBX/CXCXC"), "ABC", returns=(3, 3), about="star"),
    ]


def running(direction):
    """Every placement in grids of up to 4 by 4, and some in one of 5 by 5."""
    cases = []
    for size, lengths in (2, [2]), (3, [2, 3]), (4, [2, 3, 4]), (5, [2, 3, 5]):
        grid = alphabet_grid(size)
        for cells in (line for length in lengths for line in lines(size, length, [direction])):
            if fits(cells, size):
                start = cells[0][0] + 1, cells[0][1] + 1
                cases.append(Case(grid, letters_at(grid, cells), returns=start, about=direction))
    return [*cases, *in_every_direction()]


def near_misses():
    small, large = alphabet_grid(3), alphabet_grid(5)
    whole = [letters_at(small, cells) for cells in lines(3, 3) if fits(cells, 3)]
    traps = [
        (small, "absent", ["ZZ", "XYZ", "WXYZ"]),
        (small, "wrong end", [word[:2] + "Z" for word in whole]),
        (small, "wrong letter", [word[0] + "Z" + word[2] for word in whole]),
        (small, "wrong letter", ["Z" + word[1:] for word in whole]),
        (small, "bends", ["ABE", "ADE", "AEF", "EBC", "IHE", "CEB", "ABA", "EFE"]),
        (large, "scattered", ["AA", "ACE", "AKU", "AMY", "AL", "ACB", "MMM"]),
    ]
    cases = [
        Case(grid, word, returns=NOWHERE, about=trap)
        for grid, trap, words in traps
        for word in words
    ]
    found_in_another_grid = Case(grid_of("AX/XX"), "AB", returns=NOWHERE)
    return [*cases, *in_every_direction(), found_in_another_grid]


def over_the_edge():
    """Words that are there only if the search goes past an edge, or stops checking at one."""
    wrapped, cut_off = [], []
    for size, length in (3, 2), (3, 3), (3, 4), (4, 2):
        grid = alphabet_grid(size)
        for cells in lines(size, length):
            if not fits(cells, size) and (length < 4 or fits(cells[:-1], size)):
                word = letters_at(grid, cells)
                wrapped.append(Case(grid, word, returns=NOWHERE, about="wraps"))
                if length > 2 and fits(cells[:-1], size):
                    cut_off.append(Case(grid, word[:-1] + "Z", returns=NOWHERE, about="wrong end"))
    run_on = ["CDEF", "FEDC", "IMBF", "FBMI"]
    cut_off += [Case(alphabet_grid(4), word, returns=NOWHERE, about="runs on") for word in run_on]
    return [*wrapped, *cut_off, *in_every_direction()]


def false_starts():
    """Words beside something that begins as they do, and each direction without one."""
    cases = []
    for text, word in ("AAAB", "AAB"), ("AABC", "ABC"), ("ABABC", "ABC"), ("ABABAC", "ABAC"):
        size = len(text)
        for direction in STEPS:
            cells = next(line for line in lines(size, size, [direction]) if fits(line, size))
            cases.append(Case(grid_with(size, "X", (text, cells)), word, about="false start"))
    for direction in STEPS:
        inner = "AB", cells_from((2, 2), direction, 2)  # tells a missed edge from a direction
        cases.append(Case(grid_with(5, "X", inner), "AB", about=direction))
        placed = "ABC", cells_from((2, 2), direction, 3)
        cases.append(Case(grid_with(5, "X", placed), "ABC", about=direction))
        cases += [Case(grid_with(5, decoy, placed), "ABC", about="false start") for decoy in "AB"]
    return cases


def found_twice():
    cases = [Case(grid_of("AA/AA"), "AA"), Case(grid_of("XXX/EYE/XXX"), "EYE")]
    cases.append(Case(grid_of("XXXX/XXXX/NOON/XXXX"), "NOON"))
    for direction in STEPS:
        first, second = cells_from((0, 1), "to the right", 3), cells_from((4, 3), direction, 3)
        cases.append(Case(grid_with(7, "X", ("CAT", first), ("CAT", second)), "CAT"))
    return cases


def single_letters():
    grids = [alphabet_grid(size) for size in (1, 2, 3)]
    return [Case(grid, word) for grid in grids for word in [*"ABCDEFGHIZ", "AZ"]]
