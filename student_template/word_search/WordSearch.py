#  File:
#  Description:
#  Student Name:
#  Student UT EID:
#  Partner Name:
#  Partner UT EID:
#  Course Name:
#  Unique Number:
#  Date Created:
#  Date Last Modified:


def read_input():
    """Read a puzzle from standard input, and return its grid and its list of words.

    The grid is a list of rows, and each row is a list of letters.
    """
    return [], []


def find_word(grid, word):
    """Return the (row, column) of the word's first letter, counted from 1.

    Return (0, 0) if the word is not in the grid.
    """
    return 0, 0


def main():
    """Solve the puzzle on standard input."""
    grid, words = read_input()
    for word in words:
        print(f"{word}: {find_word(grid, word)}")


if __name__ == "__main__":
    main()
