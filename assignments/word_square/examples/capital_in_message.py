# fails: letter/correct, word/correct
# hint: wrong-message
# score range: 94 to 98
# The message is not quite the handout's.

class WordSquare:
    def __init__(self, order, letters):
        assert len(letters) == order * (order + 1) // 2, "invalid square"
        self.n = order
        self.grid = [[""] * order for _ in range(order)]
        position = 0
        for row in range(order):
            for col in range(row + 1):
                self.grid[row][col] = self.grid[col][row] = letters[position].upper()
                position += 1

    def letter(self, row, col):
        assert 0 <= row < self.n and 0 <= col < self.n, "Invalid index"
        return self.grid[row][col]

    def word(self, index):
        assert 0 <= index < self.n, "Invalid index"
        return "".join(self.grid[index])

    def valid(self, filename):
        words = open(filename).read().upper().split()
        return all("".join(row) in words for row in self.grid)

    def __str__(self):
        return "\n".join("".join(row) for row in self.grid)
