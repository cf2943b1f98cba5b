"""The state of the test that is running, which proxies and checks find without being passed it."""

from __future__ import annotations

import contextlib
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NoReturn

from _pytest.outcomes import OutcomeException

from grader.checks.calls import Call
from grader.sandbox.wire.replies import Violation

if TYPE_CHECKING:
    from grader.checks.connection import Remote


class Halt(OutcomeException):
    """Ends the test. It is latched on the trial too, so catching it changes nothing.

    The base is not an Exception, and is the only other kind that pytest's fixtures survive.
    """


class StudentHalt(Halt):
    """The student's process was stopped, or the name that was needed is not there."""

    def __init__(self, call: Call) -> None:
        super().__init__(f"{call.name}: {call._reply.outcome}: {call._reply.value}")
        self.call = call


class AuthorError(Halt):
    """The suite asked for something that cannot be done. The message is for its author."""


@dataclass
class Trial:
    student: Remote
    reference: Remote
    collecting: bool = False  # the suite is being imported, and no row can fail yet
    latched: Halt | None = None
    stdin: str | None = None
    files: dict[str, str | bytes] = field(default_factory=dict)
    recent: deque[Call] = field(default_factory=lambda: deque(maxlen=30))
    last_reference_answer: Any = None
    comparison: tuple[str, Any, Any] | None = None  # of the latest failed assert
    captured_stdout: object = None
    foreign_patch: str = ""
    # Attribute values that the test holds: (where from, the test's copy, how it arrived).
    links: list[tuple[Any, Any, Any]] = field(default_factory=list)
    call_count: int = 0
    sent: int = 0  # a checksum of every request to student code
    touched: set[str] = field(default_factory=set)  # the student's names that were used
    notes: dict[str, None] = field(default_factory=dict)
    violations: list[Violation] = field(default_factory=list)
    left_thread: bool = False
    stdout_abuse: str = ""

    def halt(self, error: Halt) -> NoReturn:
        self.latched = self.latched or error
        raise error


_running: list[Trial] = []


@contextlib.contextmanager
def running(trial: Trial) -> Iterator[Trial]:
    _running.append(trial)
    try:
        yield trial
    finally:
        _running.pop()


def is_running() -> bool:
    return bool(_running)


def current() -> Trial:
    if not _running:
        raise RuntimeError("This works only inside a suite, in a folder with an assignment.toml.")
    return _running[-1]


def refuse(message: str) -> NoReturn:
    current().halt(AuthorError(message))
