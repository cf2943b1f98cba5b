"""What the patterns share."""

from __future__ import annotations

from typing import Any

from grader.diagnosis.clues import Clue, Weight

CONTAINERS = frozenset({"list", "dict", "set", "deque"})
CHANGERS = frozenset(
    {"append", "extend", "insert", "remove", "sort", "reverse", "clear", "add", "update"}
)
SEQUENCES = frozenset({"list", "tuple", "str"})


def mistake(label: str, node: Any, text: str, seen: str = "") -> Clue:
    return Clue(Weight.MISTAKE, label, node, text, seen)


def sign(label: str, node: Any, text: str, seen: str = "") -> Clue:
    return Clue(Weight.SIGN, label, node, text, seen)
