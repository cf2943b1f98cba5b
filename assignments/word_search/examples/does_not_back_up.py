# fails: find_word/correct, test_false_starts
# hint: gives-up-after-false-start
# After a partial match it carries on from where it was, so it misses AAB in AAAB.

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


def read_input():
    """Return the grid and the words."""
    lines = sys.stdin.readlines()
    n = int(lines[0])
    grid = [line.split() for line in lines[2 : n + 2]]
    k = int(lines[n + 3])
    return grid, [line.strip() for line in lines[n + 4 : n + 4 + k]]


# Every row, column and diagonal, both ways round, as lists of cells.
def all_lines(n):
    lines = {}
    for r in range(n):
        for c in range(n):
            for name in ("row", r), ("column", c), ("falling", r - c), ("rising", r + c):
                lines.setdefault(name, []).append((r, c))
    return list(lines.values()) + [line[::-1] for line in lines.values()]


def find_word(grid, word):
    """Count matching letters along each line."""
    for line in all_lines(len(grid)):
        count = 0
        for position, (r, c) in enumerate(line):
            if grid[r][c] == word[count]:
                count += 1
            else:
                count = 1 if grid[r][c] == word[0] else 0
            if count == len(word):
                r, c = line[position - count + 1]
                return (r + 1, c + 1)
    return (0, 0)


def main():
    grid, words = read_input()
    for word in words:
        print(word + ": " + str(find_word(grid, word)))


if __name__ == "__main__":
    main()
