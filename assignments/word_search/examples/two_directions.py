# fails: find_word/correct, program/correct
# hint: missing-direction
# score range: 54 to 60
# Knows two directions of the eight.

#  File: WordSearch.py
#  Description: Finds words in a square grid of letters.
#  Student Name: Test Student
#  Student UT EID: ts0000
#  Partner Name:
#  Partner UT EID:
#  Course Name: CS 313E
#  Unique Number: 00000
#  Date Created: 01/24/2022
#  Date Last Modified: 01/27/2022

import sys

STEPS = [(0, 1), (1, 0)]


def read_input():
    """Return the grid and the words."""
    lines = sys.stdin.readlines()
    n = int(lines[0])
    grid = [line.split() for line in lines[2 : n + 2]]
    k = int(lines[n + 3])
    return grid, [line.strip() for line in lines[n + 4 : n + 4 + k]]


def matches(grid, word, row, col, step):
    """Say whether the word starts at this cell and follows this step."""
    for i in range(len(word)):
        r, c = row + i * step[0], col + i * step[1]
        if r < 0 or c < 0 or r >= len(grid) or c >= len(grid):
            return False
        if grid[r][c] != word[i]:
            return False
    return True


def find_word(grid, word):
    """Return where the word starts, or (0, 0)."""
    for row in range(len(grid)):
        for col in range(len(grid)):
            for step in STEPS:
                if matches(grid, word, row, col, step):
                    return (row + 1, col + 1)
    return (0, 0)


def main():
    grid, words = read_input()
    for word in words:
        print(word + ": " + str(find_word(grid, word)))


if __name__ == "__main__":
    main()
