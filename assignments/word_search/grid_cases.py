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


def grid_with(size, filler, *texts):
    """A grid of `filler`, with each (text, cells) written into it."""
    grid = [[filler] * size for _ in range(size)]
    for text, cells in texts:
        for letter, (row, column) in zip(text, cells, strict=True):
            grid[row][column] = letter
    return grid


def framed(grid, letter):
    """With a border, which keeps every word of `grid` away from the edges."""
    border = [letter] * (len(grid) + 2)
    return [border, *([letter, *row, letter] for row in grid), border[:]]


def placed(grid, cells, about):
    start = cells[0][0] + 1, cells[0][1] + 1
    return Case(grid, letters_at(grid, cells), returns=start, about=about)


def found_anywhere():
    """A word that any search finds, whichever directions it knows, and at whichever end."""
    return Case(framed(grid_of("AAA/AAA/AAA"), "X"), "AA")


def stars():
    """Words that run in every direction from one cell, away from the edges."""
    cases = []
    for word, size, start in ("AB", 6, (2, 3)), ("ABC", 8, (4, 3)):
        arms = [(word, cells_from(start, direction, len(word))) for direction in STEPS]
        cases.append(placed(grid_with(size, "X", *arms), arms[0][1], "star"))
    return cases


def plainly_absent():
    return [
        *(Case(alphabet_grid(3), word, returns=NOWHERE) for word in ("ZZ", "XYZ")),
        found_anywhere(),
    ]


def running(direction):
    """Every placement that keeps away from the edges, in grids of up to 6 by 6."""
    cases = []
    for size in 2, 3, 4:
        grid = framed(alphabet_grid(size), "X")
        for length in range(2, size + 1):
            inside = [cells for cells in lines(size, length, [direction]) if fits(cells, size)]
            cases += [
                placed(grid, [(r + 1, c + 1) for r, c in cells], direction) for cells in inside
            ]
    return [*cases, found_anywhere()]


def along_the_edges(directions):
    """Every placement in grids of up to 4 by 4, and the longest in one of 5 by 5."""
    return [
        placed(alphabet_grid(size), cells, direction)
        for size, lengths in ((2, [2]), (3, [2, 3]), (4, [2, 3, 4]), (5, [5]))
        for length in lengths
        for direction in directions
        for cells in lines(size, length, [direction])
        if fits(cells, size)
    ]


def near_misses():
    whole = [letters_at(alphabet_grid(3), cells) for cells in lines(3, 3) if fits(cells, 3)]
    small, large = framed(alphabet_grid(3), "Q"), alphabet_grid(5)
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
    found_in_another_grid = Case(framed(grid_of("AX/XX"), "X"), "AA", returns=NOWHERE)
    return [*cases, found_anywhere(), found_in_another_grid]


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
    return [*wrapped, *cut_off, found_anywhere()]


def false_starts(directions):
    """Words beside something that begins as they do, and each direction without one."""
    cases = []
    for text, word in ("AAAB", "AAB"), ("AABC", "ABC"), ("ABABC", "ABC"), ("ABABAC", "ABAC"):
        size = len(text)
        for direction in directions:
            line = next(line for line in lines(size, size, [direction]) if fits(line, size))
            grid = framed(grid_with(size, "X", (text, line)), "X")
            cells = [(row + 1, column + 1) for row, column in line[-len(word) :]]
            cases.append(placed(grid, cells, "false start"))
    for direction in directions:
        cells = cells_from((3, 3), direction, 3)
        for filler, about in ("X", direction), ("A", "false start"), ("B", "false start"):
            cases.append(placed(grid_with(7, filler, ("ABC", cells)), cells, about))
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
