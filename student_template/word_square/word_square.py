"""Word squares: grids that read the same across as down."""


class WordSquare:
    """A word square, given by the letters on or below its main diagonal."""

    def __init__(self, order, letters):
        """Raise AssertionError("invalid square") if the number of letters does not fit."""
        pass

    def letter(self, row, column):
        """Return the letter in this cell in upper case, or raise "invalid index"."""
        pass

    def word(self, index):
        """Return the word in this row in upper case, or raise "invalid index"."""
        pass

    def valid(self, filename):
        """Return whether every word is a line of the file, in upper or lower case."""
        pass

    def __str__(self):
        """Return the rows in upper case, one on each line."""
        return ""
