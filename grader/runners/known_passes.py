"""Passing a test without running its code, when the student's replies have passed it before.

A pure test's next request, and its result, follow from the replies so far. So those requests are
sent, and the replies compared as bytes. At the first that is new, the test's own code runs after
all, and the sandbox gives it the replies that it already has: no call is made twice.
"""

from __future__ import annotations

from collections.abc import Sequence
from hashlib import sha256
from typing import Any

from grader.checks.connection import Description
from grader.checks.result import TestResult
from grader.sandbox.lookahead import Heard
from grader.sandbox.sandbox import Sandbox

_MOST_STEPS = 5_000
_MOST_BYTES = 16 << 20
_PLAIN = (int, float, str, type(None))
_KEPT = ("score", "leaderboard_value", "notes", "touched", "call_count", "sent")


class KnownPasses:
    def __init__(self) -> None:
        # By a hash of the replies so far: the next request and its count of cases, or the result.
        # By a hash of a test's id: the names that it has been seen to look up.
        self.steps: dict[bytes, tuple[bytes, int] | dict[str, Any] | frozenset[str]] = {}
        self._requests: dict[bytes, bytes] = {}  # so that each is held once
        self._size = 0

    def _looked_up(self, test: str) -> frozenset[str]:
        known = self.steps.get(_hash_of(test))
        return known if isinstance(known, frozenset) else frozenset()

    def _start(self, test: str, names: Description) -> bytes:
        """Without a call, a test learns what kind of thing each name that it looks up is."""
        return _hash_of([test, *((n, names.get(n)) for n in sorted(self._looked_up(test)))])

    def follow(self, test: str, names: Description, sandbox: Sandbox) -> TestResult | None:
        place = self._start(test, names)
        while isinstance(step := self.steps.get(place), tuple):
            if (replies := sandbox.ask_ahead(*step)) is None:
                return None
            place = _after(place, replies)
        if not isinstance(step, dict):
            return None
        return TestResult(None, **step, seconds=sandbox.budget.used)

    def learn(
        self, test: str, names: Description, heard: Sequence[Heard], result: TestResult
    ) -> None:
        values = (result.score, result.leaderboard_value, *result.notes, *result.touched)
        is_plain = all(type(value) in _PLAIN for value in values)  # so that they can be stored
        if result.ending or result.violations or result.misbehaved or not is_plain:
            return
        if len(self.steps) > _MOST_STEPS or self._size > _MOST_BYTES:
            return
        self.steps[_hash_of(test)] = self._looked_up(test) | result.touched
        place = self._start(test, names)
        for request, count, replies in heard:
            self._size += len(request) * (request not in self._requests)
            self.steps.setdefault(place, (self._requests.setdefault(request, request), count))
            if self.steps[place] != (request, count):  # as when it goes through a set of strings
                return
            place = _after(place, replies)
        self.steps.setdefault(place, {name: getattr(result, name) for name in _KEPT})


def _hash_of(value: object) -> bytes:
    return sha256(ascii(value).encode()).digest()


def _after(place: bytes, replies: bytes) -> bytes:
    return sha256(place + replies).digest()
