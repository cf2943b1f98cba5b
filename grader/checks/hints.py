"""Likely causes that a suite declares for its own tests."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from grader.checks.calls import Call
from grader.model.report import Cause

_Test = TypeVar("_Test")


@dataclass(frozen=True)
class Hint:
    """`text` is shown when `when(call)` is true of every wrong call of the failing check.

    A `when` that raises counts as false, since students return all sorts of things.
    """

    label: str
    text: str | Callable[[Call], str]
    when: Callable[[Call], object]


def hints(*candidates: Hint) -> Callable[[_Test], _Test]:
    """Offer these hints when the test fails. The first that fits is shown."""

    def attach(test: _Test) -> _Test:
        test.__hints__ = (*candidates, *getattr(test, "__hints__", ()))  # type: ignore[attr-defined]
        return test

    return attach


def first_that_fits(candidates: Sequence[Hint], shown: Call) -> Cause | None:
    wrong = [call for call in shown.table if not call.passed] or [shown]
    for hint in candidates:
        try:
            fits = all(hint.when(call) for call in wrong)
            if fits:
                return Cause(hint.label, hint.text(shown) if callable(hint.text) else hint.text)
        except Exception:
            continue
    return None
