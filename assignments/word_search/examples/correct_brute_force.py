# fails: nothing
# Lists every string in the grid for each word: slow, but right. Written by a pair.

#  File: WordSearch.py
#  Description: Finds words in a square grid of letters.
#  Student Name: Test Student
#  Student UT EID: ts0000
#  Partner Name: Test Partner
#  Partner UT EID: tp0000
#  Course Name: CS 313E
#  Unique Number: 00000
#  Date Created: 01/24/2022
#  Date Last Modified: 01/27/2022

from itertools import product
from sys import stdin


def read_input():
    """Split the whole input into tokens."""
    tokens = stdin.read().split()
    n = int(tokens.pop(0))
    grid = [[tokens.pop(0) for _ in range(n)] for _ in range(n)]
    return grid, tokens[1:]


def find_word(grid, word):
    """Look the word up among all the strings that the grid holds."""
    span = range(len(grid))
    starts = {}
    for row, col, down, across in product(span, span, (-1, 0, 1), (-1, 0, 1)):
        text, r, c = "", row, col
        while (down or across) and r in span and c in span:
            text += grid[r][c]
            starts[text] = (row + 1, col + 1)
            r, c = r + down, c + across
    return starts.get(word, (0, 0))


def main():
    grid, words = read_input()
    for word in words:
        print(word + ": " + str(find_word(grid, word)))


if __name__ == "__main__":
    main()
