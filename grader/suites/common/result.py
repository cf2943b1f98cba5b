"""What came of one test, inside the sandbox or outside. Feedback is made from this alone."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from grader.sandbox.wire.replies import Stopped

if TYPE_CHECKING:
    from grader.drawing.comparing import WrongDrawing
    from grader.model.report import Location
    from grader.sandbox.wire.replies import Pixels, Violation
    from grader.suites.common.calls import Call, Hint
    from grader.suites.common.grids import Leeway
    from grader.suites.common.transcripts import Mismatch


@dataclass(frozen=True)
class Accident:
    """The student's code raised, had to be stopped, or lacks a name. `call.reply` says which."""

    call: Call


@dataclass(frozen=True)
class FailedCheck:
    call: Call
    fault: str  # "answer", or the name of the option of `check` that was not met
    detail: Any = None  # the key, the function to call, or the comparisons allowed
    right_alone: bool = False  # the same call gives the right answer in a fresh process


@dataclass(frozen=True)
class FailedAssertion:
    message: str  # the author's own words or, when there is no pair of values, the framework's
    call: Call | None  # the one that it is about, or else the last
    got: Any  # UNSET unless two values should have been equal
    expected: Any
    place: Location | None = None  # in the suite, where the rest does not tell enough
    values: tuple[tuple[str, Any], ...] = ()  # parts of the assertion, by their text
    mismatch: Mismatch | None = None  # where a program's output first goes wrong
    unraised: str = ""  # the name of an error that should have been raised, and was not
    drawing: WrongDrawing | None = None
    leeway: Leeway | None = None  # if the two values were compared as tables
    complaint: str = ""  # then, the framework's own words
    is_coincidence: bool = False  # `got` is also what the call returned, and came from elsewhere

    @property
    def is_about_result(self) -> bool:
        return bool(self.call and self.got is self.call.returned and not self.is_coincidence)


@dataclass(frozen=True)
class TestCodeError:
    """The test's own code raised, perhaps over what the student's returned."""

    error: BaseException
    traceback: str
    call: Call | None
    place: Location | None
    blame: str  # for want of a reference to try: "student", "suite", or "unknown"


@dataclass(frozen=True)
class AuthorMistake:
    """The test asked for something that cannot be done where it runs."""

    advice: str
    place: Location | None = None


@dataclass(frozen=True)
class Cheat:
    kind: str  # "impostor": an object equal to everything; "tampering": a patched framework
    name: str  # of its class, or of what was patched
    call: Call | None


@dataclass(frozen=True)
class Skipped:
    reason: str


@dataclass(frozen=True)
class MissingTest:
    """The suite makes this test from something in the student's file, and could not."""


@dataclass(frozen=True)
class NotRun:
    out_of_time: bool  # or else an earlier row had already settled what was asked


Ending = (
    Accident
    | FailedCheck
    | FailedAssertion
    | TestCodeError
    | AuthorMistake
    | Cheat
    | Skipped
    | MissingTest
    | NotRun
)


@dataclass(frozen=True)
class TestResult:
    ending: Ending | None  # None when it passed
    history: tuple[Call, ...] = ()  # if it failed: the calls made in its process, to retell
    samples: tuple[Call, ...] = ()  # outside: some of its calls, for diagnosis to try edits on
    hints: tuple[Hint, ...] = ()
    printed: str = ""  # by the whole test, where that is not known call by call
    score: Any = None  # as given to `set_score`
    leaderboard_value: Any = None
    notes: tuple[str, ...] = ()
    subtest: str = ""  # the first that failed, as unittest describes it
    violations: tuple[Violation, ...] = ()
    touched: frozenset[str] = frozenset()  # the student's names that it used
    words: frozenset[int] = frozenset()  # that it passed or compared, if a kit asks
    read: tuple[str, ...] = ()  # absolute paths that it opened inside, if that was asked
    refused: str = ""  # what the sandbox refused a test inside, such as "a socket"
    call_count: int = 0
    sent: int = 0  # a checksum of those calls, which tells whether two runs made the same
    seconds: float = 0  # charged against the time limit
    doubt: str = ""  # advice for the author, should the reference fail the test as well
    differs_from_copies: bool = False  # see `suites/outside/sharing.py`
    code_changed_values: bool = False  # It differs because of the student's code, not the test's.
    may_have_impostor: bool = False  # see `is_impostor` in `suites/outside/handles.py`
    met_impostor: bool = False
    left_thread: bool = False
    stdout_abuse: str = ""
    pictures: tuple[Pixels, ...] = ()  # that it drew, if it failed and they were asked for

    @property
    def stop(self) -> Stopped | None:
        """Return why the student's process had to be stopped, if that is what ended the test."""
        value = self.ending.call.reply.value if isinstance(self.ending, Accident) else None
        return value if isinstance(value, Stopped) else None

    @property
    def misbehaved(self) -> bool:
        return self.left_thread or bool(self.stdout_abuse)
