# fails: init/correct
# hint: wrong-error
# score range: 95 to 99
# The right message in the wrong exception.

class WordSquare:
    def __init__(self, order, letters):
        if len(letters) != order * (order + 1) // 2:
            raise ValueError("invalid square")
        self.n = order
        self.grid = [[""] * order for _ in range(order)]
        position = 0
        for row in range(order):
            for col in range(row + 1):
                self.grid[row][col] = self.grid[col][row] = letters[position].upper()
                position += 1

    def letter(self, row, col):
        assert 0 <= row < self.n and 0 <= col < self.n, "invalid index"
        return self.grid[row][col]

    def word(self, index):
        assert 0 <= index < self.n, "invalid index"
        return "".join(self.grid[index])

    def valid(self, filename):
        words = open(filename).read().upper().split()
        return all("".join(row) in words for row in self.grid)

    def __str__(self):
        return "\n".join("".join(row) for row in self.grid)
