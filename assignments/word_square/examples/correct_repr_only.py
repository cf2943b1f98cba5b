# fails: nothing
# Keeps the words, has __repr__ in place of __str__, and remembers the files it has read.

from functools import lru_cache


@lru_cache(maxsize=None)
def words_in(path):
    with open(path) as lines:
        return frozenset(line.rstrip("\n").casefold() for line in lines)


class WordSquare(object):
    def __init__(self, n, text):
        if 2 * len(text) != n * n + n:
            raise AssertionError("invalid square")
        self._words = []
        for length in range(1, n + 1):
            row, text = text[:length].upper(), text[length:]
            self._words = [word + letter for word, letter in zip(self._words, row)] + [row]

    def word(self, i):
        if i not in range(len(self._words)):
            raise AssertionError("invalid index")
        return self._words[i]

    def letter(self, i, j):
        self.word(j)
        return self.word(i)[j]

    def valid(self, path):
        return {word.casefold() for word in self._words} <= words_in(path)

    def __repr__(self):
        return "\n".join(self._words)
