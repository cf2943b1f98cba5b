"""The suites trust the references, so these compare them with answers found another way."""

import importlib.util
import random
import sys
from itertools import permutations

import pytest
from support import ROOT


@pytest.fixture
def load(monkeypatch):
    def load(path):
        spec = importlib.util.spec_from_file_location((ROOT / path).stem, ROOT / path)
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, spec.name, module)
        spec.loader.exec_module(module)
        return module

    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    return load


def test_word_wrangler_agrees_with_the_built_ins(load):
    load("assignments/word_wrangler/stand_ins/poc_wrangler_provided.py")
    wrangler, chance = load("reference/word_wrangler/word_wrangler.py"), random.Random(1)
    for _ in range(500):
        left, right = (chance.choices(range(-4, 5), k=chance.randrange(10)) for _ in range(2))
        assert wrangler.merge_sort(left) == sorted(left)
        left, right = sorted(left), sorted(right)
        assert wrangler.remove_duplicates(left) == sorted(set(left))
        assert wrangler.merge(left, right) == sorted(left + right)
        common = wrangler.intersect(left, right)
        assert (common, set(common)) == (sorted(common), set(left) & set(right))
    for word in "", "a", "aab", "banana":
        strings = ["".join(p) for size in range(len(word) + 1) for p in permutations(word, size)]
        assert sorted(wrangler.gen_all_strings(word)) == sorted(strings)


def starts_by_slicing(grid, word):
    """In the grid as one string, with a border, each direction is a stride."""
    width = len(grid) + 1
    text = "#" * (width + 1) + "".join("".join(row) + "#" for row in grid)
    strides = [sign * stride for stride in (1, width - 1, width, width + 1) for sign in (1, -1)]
    return [
        divmod(position, width)
        for position in range(len(text))
        if any(text[position::stride].startswith(word) for stride in strides)
    ]


def test_word_search_and_its_oracle_agree_with_slicing(load):
    search, chance = load("reference/word_search/WordSearch.py"), random.Random(2)
    oracle = load("reference/word_search/oracle.py")
    for _ in range(1500):
        size = chance.randint(1, 5)
        grid = [chance.choices("AB", k=size) for _ in range(size)]
        word = "".join(chance.choices("AB", k=chance.randint(1, size + 1)))
        starts = starts_by_slicing(grid, word) or [(0, 0)]
        assert oracle.starts(grid, word) == starts
        assert search.find_word(grid, word) in starts


def test_word_square_gives_back_any_symmetric_grid(load):
    module, chance = load("reference/word_square/word_square.py"), random.Random(3)
    for order in range(1, 14):
        keys = chance.choices(range(26), k=order)
        rows = ["".join(chr(65 + (a * b + a + b) % 26) for b in keys) for a in keys]
        letters = "".join(row[: index + 1] for index, row in enumerate(rows))
        assert str(module.WordSquare(order, letters.lower())) == "\n".join(rows)
