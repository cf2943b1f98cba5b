"""A test as its decorators describe it, and the outcome of running it."""

from __future__ import annotations

import inspect
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from grader.model.errors import UsageError
from grader.model.report import VISIBILITIES, VISIBLE, LeaderboardEntry, Row
from grader.sandbox.wire.replies import Violation


@dataclass(frozen=True)
class Spec:
    id: str  # "test_merge.py::TestMerge::test_empty"
    row: Row
    has_row: bool  # a test that only feeds the leaderboard has none

    @property
    def file(self) -> str:
        return self.id.partition("::")[0]

    @property
    def group(self) -> str:
        return self.id.partition("[")[0].rpartition("::")[0]


@dataclass(frozen=True)
class Outcome:
    row: Row
    leaderboard: LeaderboardEntry | None = None
    violations: tuple[Violation, ...] = ()
    touched: frozenset[str] = field(default_factory=frozenset)  # the student's names it used
    calls: int = 0
    sent: int = 0  # a checksum of those calls, which tells whether two runs made the same
    seconds: float = 0  # charged against the time limit
    doubtful: bool = False
    float_index: bool = False


def layers(function: Any) -> Iterator[Any]:
    """The function and each one that it wraps, since a decorator marks the layer it sits on."""
    function = getattr(function, "__func__", function)
    while function is not None:
        yield function
        function = getattr(function, "__wrapped__", None)


def marked(function: Any, mark: str, default: Any = None) -> Any:
    return next((vars(f)[mark] for f in layers(function) if mark in vars(f)), default)


def is_number(value: Any) -> bool:
    try:
        return isinstance(value, (int, float)) and math.isfinite(value)
    except OverflowError:  # an integer too large for a float
        return False


def describe_test(
    id: str, function: Any, unnamed: str, owner: Any = None, suffix: str = ""
) -> Spec:
    """`owner` is the test's class, whose visibility and tags its tests inherit."""
    weight = marked(function, "__weight__")
    visibility = marked(function, "__visibility__", getattr(owner, "__visibility__", VISIBLE))
    if weight is not None and not (is_number(weight) and weight >= 0):
        raise UsageError(f"{id}: @weight needs a number, 0 or more, not {weight!r}")
    if visibility not in VISIBILITIES:
        raise UsageError(f"{id}: @visibility({visibility!r}) is not one of {VISIBILITIES}")
    title = inspect.cleandoc(function.__doc__ or "").partition("\n")[0].strip()
    row = Row(
        number=str(marked(function, "__number__", "")),
        name=f"{title} {suffix}".rstrip() if title else unnamed + suffix,
        tags=tuple(map(str, marked(function, "__tags__", getattr(owner, "__tags__", ())))),
        max_score=weight or 0,
        visibility=visibility,
    )
    return Spec(id, row, weight is not None or not marked(function, "__leaderboard_column__"))
