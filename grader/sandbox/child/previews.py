"""Short descriptions of values, made without running any of the student's code."""

from __future__ import annotations

import reprlib
from collections import deque
from itertools import islice

from ..wire.values import is_numpy_number

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

ITEMS_SHOWN = 12
_LONGEST_PATH = 500
ATOMS = frozenset({int, float, str, bool, type(None), bytes, complex, range})
SIZED = frozenset({list, tuple, dict, set, frozenset, deque, str})
_NAME = r"[^/\s'\"]+"
_SCRATCH = (
    rf"(?:/{_NAME})*/grader-\w{{8,12}}/(?:\d+|scratch)"
    rf"(?:/tmp/pytest/{_NAME}|/tmp/tmp\w{{8}}(?=/)|/tmp\b|/source\b)?(/?)"
)


def without_scratch(text: str) -> str:
    """Paths as they are within the sandbox's folder, whose own name changes from run to run."""
    if "/grader-" not in text:
        return text
    import re

    return re.sub(_SCRATCH, lambda found: "" if found[1] else ".", text)


def _as_sent(value: Any) -> Any:
    """The judge compares one of numpy's numbers as Python's own."""
    return value.item() if is_numpy_number(type(value)) else value


class _Previewer(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlist = self.maxtuple = self.maxset = self.maxdict = self.maxdeque = ITEMS_SHOWN
        self.maxlevel, self.maxstring = 3, 60

    def repr1(self, value: Any, level: int) -> str:
        kind = type(value := _as_sent(value))
        if kind is not bool and issubclass(kind, int):
            return int.__repr__(value) if value.bit_length() < 200 else "<a huge number>"
        if kind in SIZED:
            is_short_text = kind is str and len(value) < _LONGEST_PATH
            return super().repr1(without_scratch(value) if is_short_text else value, level)
        return repr(value)[:60] if kind in ATOMS else f"<{kind.__name__} object>"


preview = _Previewer().repr


def freeze(value: Any) -> tuple[Any, int | None]:
    """As much of a value as a preview shows, safe from later changes, and its length."""
    kind = type(value := _as_sent(value))
    if kind is list:
        return value[: ITEMS_SHOWN + 1], len(value)
    if kind is dict:
        return dict(islice(value.items(), ITEMS_SHOWN + 1)), len(value)
    if kind is set or kind is deque:
        return kind(islice(value, ITEMS_SHOWN + 1)), len(value)
    return value, len(value) if kind in SIZED else None


def kind_of(value: Any) -> str:
    """Integers that count their comparisons pass for plain ones."""
    name = type(value).__name__
    return "int" if name == "Counted" else name


def described(frozen: tuple[Any, int | None]) -> list[Any]:
    value, size = frozen
    return [kind_of(value), preview(value), size]
