# fails: nothing
# Keeps the cells in a dict, has its own kind of AssertionError, and prints an example.

class SquareError(AssertionError):
    pass


class WordSquare:
    def __init__(self, order, letters):
        places = [(r, c) for r in range(order) for c in range(r + 1)]
        if len(places) != len(letters):
            raise SquareError("invalid square")
        self.cells = dict(zip(places, letters))
        self.span = range(order)

    def letter(self, r, c):
        found = self.cells.get((r, c)) or self.cells.get((c, r))
        if found is None:
            raise SquareError("invalid index")
        return found.upper()

    def word(self, c):
        return "".join([self.letter(r, c) for r in self.span])

    def valid(self, location):
        wanted = {self.word(c).lower() for c in self.span}
        for line in open(location):
            wanted.discard(line.strip().lower())
            if not wanted:
                return True
        return False

    def __str__(self):
        return "\n".join(map(self.word, self.span))


print(WordSquare(3, "bicten").valid("words.txt"))
