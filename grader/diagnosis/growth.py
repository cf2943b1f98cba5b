"""How a value that is built up step by step compares with the right answer."""

from __future__ import annotations

from collections.abc import Sequence

from grader.diagnosis.clues import literal
from grader.diagnosis.trace import Value, Write


def _starts(whole: Value, part: Value) -> bool:
    """Whether a list, tuple or string is the beginning of another, as far as their texts show."""
    stem = part.text[:-1].removesuffix("," * (part.kind == "tuple"))
    is_cut_short = whole.kind != "str" and whole.text[len(stem) :][:1] not in ",])"
    return not part.size or (whole.text.startswith(stem) and not is_cut_short)


def _only_grows(writes: Sequence[Write], expected: Value) -> bool:
    values = [each.value for each in writes]
    if not (
        values[1:] and all(e.kind == expected.kind and e.is_whole for e in (expected, *values))
    ):
        return False
    return expected.kind in ("list", "tuple", "str") and all(map(_starts, values[1:], values))


def stops_short(expected: Value, writes: Sequence[Write]) -> bool:
    last = writes[-1].value
    return _only_grows(writes, expected) and 0 < (last.size or 0) < (expected.size or 0)


def has_other_items(built: Value, expected: Value) -> bool:
    """As many as are needed and none of them right, so it is not their choice that is wrong."""
    ours, theirs = literal(built), literal(expected)
    is_alike = type(ours) is type(theirs) is list and len(ours) == len(theirs)
    return is_alike and not any(each in theirs for each in ours)


def first_astray(writes: Sequence[Write], expected: Value) -> Write | None:
    """Where a sequence stops being the start of `expected`, or a dict gains a key that is extra."""
    if _only_grows(writes, expected):
        return next((each for each in writes if not _starts(expected, each.value)), None)
    right, last = literal(expected), literal(writes[-1].value)
    if type(right) is type(last) is dict and (extra := last.keys() - right.keys()):
        dicts = (each for each in writes if type(literal(each.value)) is dict)
        return next(each for each in dicts if not extra.isdisjoint(literal(each.value)))
    return None
