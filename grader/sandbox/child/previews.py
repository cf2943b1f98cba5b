"""Short descriptions of values, made without running any of the student's code."""

from __future__ import annotations

import reprlib
from collections import deque
from itertools import islice

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

ITEMS_SHOWN = 12
ATOMS = frozenset({int, float, str, bool, type(None), bytes, complex, range})
SIZED = frozenset({list, tuple, dict, set, frozenset, deque, str})


class _Previewer(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlist = self.maxtuple = self.maxset = self.maxdict = self.maxdeque = ITEMS_SHOWN
        self.maxlevel, self.maxstring = 3, 60

    def repr1(self, value: Any, level: int) -> str:
        kind = type(value)
        if kind is not bool and issubclass(kind, int):
            return int.__repr__(value) if value.bit_length() < 200 else "<a huge number>"
        if kind in SIZED:
            return super().repr1(value, level)
        return repr(value)[:60] if kind in ATOMS else f"<{kind.__name__} object>"


preview = _Previewer().repr


def freeze(value: Any) -> tuple[Any, int | None]:
    """As much of a value as a preview shows, safe from later changes, and its length."""
    kind = type(value)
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
