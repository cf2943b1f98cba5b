"""True statements about a table of calls: which go wrong, and how.

Each says what was tried ("in all 12 calls where..."), and claims nothing of other inputs.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from grader.diagnosis.clues import counted
from grader.model.frozen import frozen

# A split of fewer calls than this is too often chance.
_LARGE_TABLE = 20
_ENOUGH_ON_EACH_SIDE = 3
# What fits only a call or two by chance, and would read as the cause.
_OFTEN_CHANCE = re.compile(r"too (large|small)|sign|decimal|backwards|first|last")
_PLURALS = {
    **{int: "numbers", float: "numbers", str: "strings", list: "lists", tuple: "tuples"},
    type(None): "None",
}


@frozen
class Answer:
    """One row of the table. Its values are plain."""

    arguments: tuple[Any, ...]
    expected: Any
    got: Any
    passed: bool
    is_comparable: bool = True  # it returned, and `expected` is the one right answer


@frozen
class Behaviour:
    label: str
    text: str
    is_of_one_call: bool = False


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _items(value: Any) -> Sequence[Any]:
    return value if isinstance(value, (list, tuple)) else ()


def _has_repeats(value: Any) -> bool:
    return isinstance(value, (list, tuple, str)) and len({*map(repr, value)}) < len(value)


def _size(value: Any) -> int | None:
    return len(value) if isinstance(value, (list, tuple, str, dict, set)) else None


_TRAITS: dict[str, Callable[[Any], bool]] = {
    "is empty": lambda value: _size(value) == 0,
    "has exactly one item": lambda value: _size(value) == 1,
    "has more than one item": lambda value: (_size(value) or 0) > 1,
    "is not empty": lambda value: bool(_size(value)),
    "is 0": lambda value: _is_number(value) and value == 0,
    "is negative": lambda value: _is_number(value) and value < 0,
    "is a float": lambda value: type(value) is float,
    "is a string": lambda value: type(value) is str,
    "is a tuple": lambda value: type(value) is tuple,
    "is a list": lambda value: type(value) is list,
    "holds strings": lambda value: any(type(item) is str for item in _items(value)),
    "holds a negative number": lambda value: any(_is_number(i) and i < 0 for i in _items(value)),
    "holds 0 or an empty string": lambda value: any(item in (0, "") for item in _items(value)),
    "has a repeated item": _has_repeats,
    "has a capital letter": lambda value: type(value) is str and value != value.lower(),
    "has a space": lambda value: type(value) is str and " " in value,
    "has an odd length": lambda value: (_size(value) or 0) % 2 == 1,
    "has an even length": lambda value: (_size(value) or 1) % 2 == 0,
    "is odd": lambda value: type(value) is int and value % 2 == 1,
    "is even": lambda value: type(value) is int and value % 2 == 0,
}


def _conditions(table: Sequence[Answer], names: Sequence[str]) -> Iterator[tuple[str, list[bool]]]:
    """Each way of describing a call, and which calls it is true of."""
    count = min(len(names), *(len(row.arguments) for row in table))
    for trait, holds in _TRAITS.items():
        columns = [[holds(row.arguments[n]) for row in table] for n in range(count)]
        yield from (
            (f"`{name}` {trait}", column) for name, column in zip(names, columns, strict=False)
        )
        if count == 2:
            yield f"`{names[0]}` or `{names[1]}` {trait}", [*map(max, *columns)]
    if count == 2:
        pairs = [row.arguments[:2] for row in table]
        one, other = (f"`{name}`" for name in names[:2])
        yield f"{one} equals {other}", [a == b for a, b in pairs]
        yield f"{one} is in {other}", [a in _items(b) for a, b in pairs]
        yield f"{other} is in {one}", [b in _items(a) for a, b in pairs]
        yield (
            f"{one} and {other} share an item",
            [any(i in _items(b) for i in _items(a)) for a, b in pairs],
        )
        for word, sign in ("longer", 1), ("shorter", -1):
            differences = [(_size(a) or 0) - (_size(b) or 0) for a, b in pairs]
            if all(_size(each) is not None for pair in pairs for each in pair):
                yield f"{one} is {word} than {other}", [sign * each > 0 for each in differences]


def _which_go_wrong(table: Sequence[Answer], names: Sequence[str]) -> Behaviour | None:
    wrong = [not row.passed for row in table]
    failures, successes = sum(wrong), len(table) - sum(wrong)
    if len(table) < _LARGE_TABLE or min(failures, successes) < _ENOUGH_ON_EACH_SIDE:
        return None
    for condition, holds in _conditions(table, names):
        if holds == wrong:
            text = f"It is wrong in all {failures:,} calls tried where {condition}, "
            text += f"and right in the other {successes:,}."
            return Behaviour("wrong-for-some-inputs", text)
    return None


def _is_part_of(part: Sequence[Any], whole: Sequence[Any]) -> bool:
    rest = iter(whole)
    return len(part) < len(whole) and all(item in rest for item in part)


def _differences(expected: Any, got: Any, given: Sequence[Any]) -> Iterator[tuple[str, str]]:
    """Every label and description that fits one wrong answer, the most telling first."""
    if _is_number(expected) and _is_number(got):
        if type(expected) is type(got) is int and 0 < abs(got - expected) <= 2:
            size = "large" if got > expected else "small"
            yield "off-by-a-little", f"is {abs(got - expected)} too {size}"
        if got == -expected != 0:
            yield "wrong-sign", "has the wrong sign"
        if type(got) is int and got != expected and got == expected // 1:
            yield "fraction-lost", "has lost what comes after the decimal point"
    if type(expected) is not type(got) or expected == got:
        return
    if type(got) in (list, tuple) and got and expected:
        ours, theirs = ({_PLURALS.get(type(item)) for item in each} for each in (got, expected))
        if len(ours) == len(theirs) == 1 and ours != theirs and None not in ours | theirs:
            yield "wrong-kind-of-items", f"holds {ours.pop()}, where {theirs.pop()} are needed"
    if _size(got) and any(type(each) is type(got) and each == got for each in given):
        yield "unchanged", "is just what the call was given"
    if type(got) is str:
        if got.lower() == expected.lower():
            yield "wrong-case", "differs only in which letters are capitals"
        if "".join(got.split()) == "".join(expected.split()):
            yield "wrong-spacing", "differs only in spaces or line ends"
    if isinstance(got, (list, tuple, str)):
        item = "character" if type(got) is str else "item"
        if got == expected[::-1]:
            yield "wrong-order", "is the right one backwards"
        if type(got) is not str and Counter(map(repr, got)) == Counter(map(repr, expected)):
            yield "wrong-order", "has the right items in the wrong order"
        for end, part in ("last", slice(-1)), ("first", slice(1, None)):
            if got == expected[part]:
                yield "items-missing", f"lacks only its {end} {item}"
            if got[part] == expected:
                yield "extra-items", f"has one {item} too many, the {end}"
        if type(got) is not str and {*map(repr, got)} == {*map(repr, expected)}:
            if len(got) < len(expected):
                yield "items-missing", "lacks copies of a repeated item"
            if len(got) > len(expected):
                yield "extra-items", "has too many copies of an item"
        if _is_part_of(got, expected):
            yield "items-missing", f"is the right one with some {item}s left out"
        if _is_part_of(expected, got):
            yield "extra-items", f"is the right one with some {item}s added"
    if type(got) is dict and got.keys() == expected.keys():
        yield "wrong-values", "has the right keys, and a wrong value for at least one"


def _how_they_go_wrong(table: Sequence[Answer]) -> Behaviour | None:
    wrong = [row for row in table if not row.passed]
    if not wrong or not all(row.is_comparable for row in wrong):
        return None
    results = {repr(row.got) for row in table}
    is_fixed = len(results) == 1 < len({repr(row.expected) for row in table})
    is_enough = len(table) >= 4 and all(row.is_comparable for row in table)
    if is_fixed and is_enough and _is_short(result := min(results)):
        return Behaviour(
            "always-the-same", f"It returned {result} in each of {len(table):,} calls."
        )
    if all(0 in (_size(row.got), _size(row.expected)) for row in wrong):
        return None  # anything is an empty answer with something added
    first, *others = ([*_differences(row.expected, row.got, row.arguments)] for row in wrong)
    for label, description in first:
        is_chance = len(wrong) < _ENOUGH_ON_EACH_SIDE and _OFTEN_CHANCE.search(description)
        if not is_chance and all((label, description) in each for each in others):
            calls = f"each of {counted(len(wrong), 'wrong call')}" if others else "this call"
            return Behaviour(label, f"In {calls}, the answer {description}.", not others)
    return None


def _is_short(text: str) -> bool:
    return len(text) <= 30 and text != "None"


def describe(table: Sequence[Answer], names: Sequence[str]) -> list[Behaviour]:
    """`names` are the function's parameters."""
    found = _which_go_wrong(table, names), _how_they_go_wrong(table)
    return [each for each in found if each]
