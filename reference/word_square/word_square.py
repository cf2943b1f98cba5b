"""Word squares: grids that read the same across as down."""


def triangle(rows):
    """Return how many cells of the first `rows` rows are on or below the diagonal."""
    return rows * (rows + 1) // 2


class WordSquare:
    """A word square, kept as the letters on or below its main diagonal."""

    def __init__(self, order, letters):
        if len(letters) != triangle(order):
            raise AssertionError("invalid square")
        self.order = order
        self.letters = letters.upper()

    def letter(self, row, column):
        """Return the letter in this cell, in upper case."""
        if not (0 <= row < self.order and 0 <= column < self.order):
            raise AssertionError("invalid index")
        # A cell above the diagonal holds the same letter as its mirror image below it.
        return self.letters[triangle(max(row, column)) + min(row, column)]

    def word(self, index):
        """Return the word in this row, which is also the word in this column."""
        return "".join(self.letter(index, column) for column in range(self.order))

    def words(self):
        """Return all the words, from top to bottom."""
        return [self.word(index) for index in range(self.order)]

    def valid(self, filename):
        """Say whether every word is a line of the file, in upper or lower case."""
        with open(filename, encoding="utf-8") as file:
            known = {line.strip().upper() for line in file}
        return all(word in known for word in self.words())

    def __str__(self):
        return "\n".join(self.words())
