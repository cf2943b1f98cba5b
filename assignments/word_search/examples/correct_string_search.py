# fails: nothing
# Searches whole lines as strings, and keeps the rows as strings, which only gets a note.

import sys

#  File: WordSearch.py
#  Description: Finds words in a square grid of letters.
#  Student Name: Test Student
#  Student UT EID: ts0000
#  Partner Name: N/A
#  Partner UT EID: N/A
#  Course Name: CS 313E
#  Unique Number: 00000
#  Date Created: 01/24/2022
#  Date Last Modified: 01/27/2022


# Reads the puzzle a line at a time.
def read_input():
    n = int(next(sys.stdin))
    next(sys.stdin)
    grid = ["".join(next(sys.stdin).split()) for _ in range(n)]
    next(sys.stdin)
    return grid, [next(sys.stdin).rstrip() for _ in range(int(next(sys.stdin)))]


# Every row, column and diagonal, both ways round, as lists of cells.
def all_lines(n):
    lines = {}
    for r in range(n):
        for c in range(n):
            for name in ("row", r), ("column", c), ("falling", r - c), ("rising", r + c):
                lines.setdefault(name, []).append((r, c))
    return list(lines.values()) + [line[::-1] for line in lines.values()]


# Looks for the word in each line.
def find_word(grid, word):
    for line in all_lines(len(grid)):
        position = "".join(grid[r][c] for r, c in line).find(word)
        if position >= 0:
            return line[position][0] + 1, line[position][1] + 1
    return 0, 0


def main():
    grid, words = read_input()
    for word in words:
        print(word + ": " + str(find_word(grid, word)))


if __name__ == "__main__":
    main()
