#  File: WordSearch.py
#  Description: Finds where each word of a list starts in a square grid of letters.
#  Student Name: Reference Solution
#  Student UT EID: ref0000
#  Partner Name:
#  Partner UT EID:
#  Course Name: CS 313E
#  Unique Number: 00000
#  Date Created: 21 January 2022
#  Date Last Modified: 28 January 2022

# Each direction is the change of row and of column from one letter to the next.
DIRECTIONS = [(0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)]


def read_input():
    """Read a puzzle from standard input, and return its grid and its list of words."""
    size = int(input())
    input()  # a blank line
    grid = [input().split() for _ in range(size)]
    input()  # a blank line
    word_count = int(input())
    words = [input().strip() for _ in range(word_count)]
    return grid, words


def is_spelled_from(grid, word, row, column, direction):
    """Say whether `word` starts at this cell, counted from 0, and runs in this direction."""
    row_step, column_step = direction
    for letter in word:
        # A negative index would not fail: it would count from the far edge.
        inside = 0 <= row < len(grid) and 0 <= column < len(grid)
        if not inside or grid[row][column] != letter:
            return False
        row += row_step
        column += column_step
    return True


def find_word(grid, word):
    """Return the (row, column) of the word's first letter, counted from 1, or (0, 0)."""
    for row in range(len(grid)):
        for column in range(len(grid)):
            for direction in DIRECTIONS:
                if is_spelled_from(grid, word, row, column, direction):
                    return row + 1, column + 1
    return 0, 0


def main():
    """Solve the puzzle on standard input."""
    grid, words = read_input()
    for word in words:
        print(f"{word}: {find_word(grid, word)}")


if __name__ == "__main__":
    main()
