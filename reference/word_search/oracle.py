"""Every acceptable answer, where the handout allows more than one."""

from WordSearch import DIRECTIONS, is_spelled_from, read_input


def starts(grid, word):
    """Each place where the word starts, or (0, 0) alone."""
    found = [
        (row + 1, column + 1)
        for row, letters in enumerate(grid)
        for column, letter in enumerate(letters)
        if letter == word[0]
        and any(is_spelled_from(grid, word, row, column, way) for way in DIRECTIONS)
    ]
    return found or [(0, 0)]


def output_lines(grid, words):
    """For each word, the lines that may report it."""
    return [[f"{word}: {start}" for start in starts(grid, word)] for word in words]


def readings():
    """The grid and the words on standard input, as either kind of pair."""
    grid, words = read_input()
    return [(grid, words), [grid, words]]
