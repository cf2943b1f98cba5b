"""Steps that the Word Square tests share. Each needs the constructor and one method only.

A square is given as (order, letters). The form of an answer, such as an error's message, has a row
of its own. Other rows forgive a slip in it, provided that that row fails.
"""

import zlib
from contextlib import contextmanager
from itertools import product

from grader import Case, check, note

CAPITALS = ((1, "A"), (2, "ABC"), (3, "ABCDEF"), (4, "ABCDEFGHIJ"), (5, "ABCDEFGHIJKLMNO"))
OTHER_CASES = ((1, "a"), (2, "aBc"), (3, "bicten"), (4, "CarReaDArt"))
_ONLY_THE_FORM = (
    "The idea is right here, but the answer or the error is not exactly as the handout asks. That "
    "is not counted against this test."
)


def cells(order):
    return list(product(range(order), repeat=2))


def indexes(order):
    return list(range(order))


def invalid_index(*arguments):
    return Case(*arguments, raises=AssertionError("invalid index"))


def _fails(check_form, *arguments):
    try:
        check_form(*arguments)
    except AssertionError:
        return True
    return False


@contextmanager
def _forgiving(is_slip, check_form, *arguments):
    try:
        yield
    except AssertionError as failure:
        only_slips = all(call.passed or is_slip(call) for call in failure.call.table)
        if not (only_slips and _fails(check_form, *arguments)):
            raise
        note(_ONLY_THE_FORM)


def _is_another_error(call):
    """On purpose, unlike an IndexError: either its kind or its message is right."""
    on_purpose = isinstance(call.raised, AssertionError) or str(call.raised) == str(call.expected)
    return isinstance(call.expected, AssertionError) and call.raised is not None and on_purpose


def _is_as_good_as_a_bool(call):
    return call.raised is None and bool(call.returned) is call.expected


def check_square_error(student):
    student.WordSquare(2, "ABC")
    check(student.WordSquare, [Case(3, "ABCDE", raises=AssertionError("invalid square"))])


def check_index_error(student, name):
    inside, answer, outside = {"letter": ((0, 0), "A", (9, 9)), "word": ((0,), "AB", (9,))}[name]
    cases = [Case(*inside, returns=answer), invalid_index(*outside)]
    check(getattr(student.WordSquare(2, "ABC"), name), cases)


def check_bools(student):
    cases = word_files((["bit", "ice", "ten"], True), (["other"], False))
    check(student.WordSquare(3, "bicten").valid, cases)


def check_layout(student):
    assert str(student.WordSquare(2, "ABC")) == "AB\nBC"
    assert str(student.WordSquare(1, "A")) == "A"


def check_method(student, reference, name, squares, cases_for):
    """Call the method of each square on `cases_for(order)`."""
    for order, letters in squares:
        model = getattr(reference.WordSquare(order, letters), name)
        method = getattr(student.WordSquare(order, letters), name)
        with _forgiving(_is_another_error, check_index_error, student, name):
            check(method, cases_for(order), like=model)


def check_valid(student, square, cases):
    with _forgiving(_is_as_good_as_a_bool, check_bools, student):
        check(square.valid, cases)


def check_text(student, square, expected):
    shown = str(square)
    if shown != expected and _rows(shown) == _rows(expected) and _fails(check_layout, student):
        note(_ONLY_THE_FORM)
    else:
        assert shown == expected


def _rows(text):
    return text.replace(" ", "").split()


def check_printing(student, reference, squares):
    for order, letters in squares:
        expected = str(reference.WordSquare(order, letters))
        check_text(student, student.WordSquare(order, letters), expected)


def check_lengths(student, sizes, wrong_sizes):
    """Both are lists of (order, number of letters)."""
    alphabet = "abcdefghijklmnopqrstuvwxyz" * 8
    for order, size in sizes:
        student.WordSquare(order, alphabet[:size])
    error = AssertionError("invalid square")
    cases = [Case(n, alphabet[:size], raises=error) for n, size in wrong_sizes]
    with _forgiving(_is_another_error, check_square_error, student):
        check(student.WordSquare, cases)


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
