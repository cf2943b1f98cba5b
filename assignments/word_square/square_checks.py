"""Steps that the Word Square tests share. Each needs the constructor and one method only.

A square is given as (order, letters).
"""

import zlib
from itertools import product

from grader import Case, check

CAPITALS = ((1, "A"), (2, "ABC"), (3, "ABCDEF"), (4, "ABCDEFGHIJ"), (5, "ABCDEFGHIJKLMNO"))
OTHER_CASES = ((1, "a"), (2, "aBc"), (3, "bicten"), (4, "CarReaDArt"))


def cells(order):
    return list(product(range(order), repeat=2))


def indexes(order):
    return list(range(order))


def invalid_index(*arguments):
    return Case(*arguments, raises=AssertionError("invalid index"))


def check_method(student, reference, name, squares, cases_for):
    """Call the method of each square on `cases_for(order)`."""
    for order, letters in squares:
        model = getattr(reference.WordSquare(order, letters), name)
        check(getattr(student.WordSquare(order, letters), name), cases_for(order), like=model)


def check_text(square, reference, order, letters):
    expected = str(reference.WordSquare(order, letters))
    assert str(square) == expected


def check_lengths(student, sizes, wrong_sizes):
    """Both are lists of (order, number of letters)."""
    alphabet = "abcdefghijklmnopqrstuvwxyz" * 8
    for order, size in sizes:
        student.WordSquare(order, alphabet[:size])
    error = AssertionError("invalid square")
    check(student.WordSquare, [Case(n, alphabet[:size], raises=error) for n, size in wrong_sizes])


def word_files(*lists, about=None, ending="\n"):
    """For each (words, answer), a call of valid on a file of those words."""
    cases = []
    for words, answer in lists:
        # Named after its content, so a solution may remember the files that it has read.
        text = "\n".join(words) + (ending if words else "")
        name = f"list_{zlib.crc32(text.encode()):08x}.txt"
        cases.append(Case(name, files={name: text}, returns=answer, about=about))
    return cases


def each_left_out(words):
    return [([*words[:n], "other", *words[n + 1 :]], False) for n in range(len(words))]
