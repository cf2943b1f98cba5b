"""What diagnosis needs to know of a test that has run, whether inside the sandbox or outside."""

from __future__ import annotations

import builtins
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from grader.diagnosis import labels
from grader.diagnosis.child.previews import ATOMS
from grader.feedback.answers import REQUIREMENT_LABELS
from grader.model.report import Row, Verdict
from grader.suites.common.calls import UNSET, Call
from grader.suites.common.exceptions import is_exception
from grader.suites.common.result import (
    Ending,
    FailedAssertion,
    FailedCheck,
    TestCodeError,
    TestResult,
)

STOPPED = frozenset({Verdict.OUT_OF_TIME, Verdict.OUT_OF_MEMORY, Verdict.TOO_MUCH_OUTPUT})
_MOST_BITS = 14_000  # `repr` refuses a whole number that is much longer.
_TOKENS = {"words": r"\d+|[^\W\d]+|\S", "numbers": r"(-?\d+(?:\.\d*[1-9])?)(?:\.?0*)"}
_MOST_OTHER_CALLS = 10
_NEVER_TOO_LONG = ATOMS - {int}


def is_plain(value: Any) -> bool:
    """Return whether it is made of built-in values alone, with no proxy and no huge number."""
    if type(value) is dict:
        return all(map(is_plain, value.items()))
    if type(value) in (list, tuple, set, frozenset):
        types = set(map(type, value))
        if types == {int}:
            return is_plain(min(value)) and is_plain(max(value))
        return types <= _NEVER_TOO_LONG or all(map(is_plain, value))
    return value.bit_length() < _MOST_BITS if type(value) is int else type(value) in ATOMS


@dataclass(frozen=True)
class TestCall:
    """A call from a test to the student's code, and what the test wanted of it."""

    name: str  # of the function, method or class alone; empty for a run of the whole program
    is_method: bool = False
    args: tuple[Any, ...] = ()
    kwargs: Mapping[str, Any] = field(default_factory=dict)
    stdin: str | None = None
    files: Mapping[str, str | bytes] = field(default_factory=dict)
    returned: Any = None
    error: str = ""  # the name of what it raised
    message: str = ""  # of that error
    was_stopped: bool = False
    passed: bool = False
    answers: Sequence[Any] = ()  # plain values, any of which the test would have accepted
    exact: bool = False  # The answers are for the result, and not for something else, like a file.
    instead: Sequence[Any] = ()  # what an assertion saw in their place, if that is plain
    any_order: bool = False  # The result was tidied up before it was compared.
    is_strict: bool = False  # As in `check`, 1 is not True and 2.0 is not 2.
    tokens: str = ""  # a pattern for the parts of the output that count, if not all of it does
    should_raise: str = ""  # the name of the error that was wanted
    should_say: str = ""  # `repr` of the arguments of that error, if it is built in and they count
    error_was_wanted: bool = False  # The test caught the error, and failed over something else.

    @cached_property
    def has_plain_arguments(self) -> bool:
        return is_plain([self.args, dict(self.kwargs)])


@dataclass(frozen=True, eq=False)
class TestRecord:
    """One run of one test."""

    row: Row
    touched: frozenset[str] = frozenset()  # the student's names that the test used
    call: TestCall | None = None  # the one that it failed over
    table: Sequence[TestCall] = ()  # all the calls of a `check` that failed, or of a passing test
    others: Sequence[TestCall] = ()  # more of its calls, of which only the input is known
    has_hint: bool = False  # The row's cause is the author's.
    requirement: str = ""  # the label of one that it broke, though its answers were right
    call_count: int = 0  # if it passed
    complaint: str = ""  # the message of the assertion that failed, or of the test's own error

    @property
    def label(self) -> str:
        """The label of the cause that the row had before diagnosis, if any."""
        failure = self.row.failure
        return self.requirement or (failure.cause.label if failure and failure.cause else "")

    @property
    def broke_requirement(self) -> bool:
        return labels.has(self.label, labels.Trait.REQUIREMENT)

    @property
    def no_edit_helps(self) -> bool:
        return labels.has(self.label, labels.Trait.NO_EDIT_HELPS)

    @property
    def was_stopped(self) -> bool:
        return self.row.verdict in STOPPED

    @property
    def known_calls(self) -> Sequence[TestCall]:
        """The table or, if there is none, the one call that it failed over."""
        return self.table or ([self.call] if self.call else [])

    def is_spoilt_in(self, later: TestRecord) -> bool:
        """Return whether something that was right in this run is wrong in a later one."""
        if later.row.passed or self.row.passed:
            return not later.row.passed
        return any(then.passed and not now.passed for then, now in self._paired_with(later))

    def is_helped_in(self, later: TestRecord) -> bool:
        """Return whether the call that this run failed over is right in a later one."""
        if later.row.passed:
            return True
        if not (self.call and self.call.has_plain_arguments):
            return False
        pairs = self._paired_with(later)
        return any(now.passed and not then.passed and then == self.call for then, now in pairs)

    def _paired_with(self, later: TestRecord) -> list[tuple[TestCall, TestCall]]:
        """Return each call as it went in both runs, if they failed over the same table."""
        if len(self.table) != len(later.table):
            return []
        pairs = list(zip(self.table, later.table, strict=True))
        for then, now in pairs:
            are_plain = then.has_plain_arguments and now.has_plain_arguments
            if not (are_plain and (then.name, then.args) == (now.name, now.args)):
                return []
        return pairs


def record_of(row: Row, result: TestResult) -> TestRecord:
    """Describe a test whose `result` has been judged, which fills in the expected answers."""
    made = [
        call for call in dict.fromkeys(result.samples or result.history) if not call.by_reference
    ]
    others = [_test_call(call) for call in made[-_MOST_OTHER_CALLS:] if call.stdin or call.args]
    if row.passed:
        accepted = _accepted_calls(result.history) + _right_calls(made if result.samples else ())
        return TestRecord(row, result.touched, None, accepted, others, call_count=result.call_count)
    ending = result.ending
    cause = row.failure.cause if row.failure else None
    has_hint = cause is not None and any(hint.label == cause.label for hint in result.hints)
    complaint = _complaint(ending)
    record = TestRecord(row, result.touched, others=others, has_hint=has_hint, complaint=complaint)
    call: Call | None = getattr(ending, "call", None)
    if call is None:
        return replace(record, call=_unseen_call(ending))
    any_order, requirement = False, ""
    if isinstance(ending, FailedCheck):
        any_order = ending.fault == "answer" and bool(ending.detail)
        requirement = REQUIREMENT_LABELS.get(ending.fault, "")
    failing = replace(_test_call(call, any_order), passed=False)
    if isinstance(ending, FailedAssertion):
        failing = _as_asserted(failing, call, ending)
    table = [_test_call(other, any_order) for other in call.table]
    return replace(record, call=failing, table=table, requirement=requirement)


def _as_asserted(failing: TestCall, call: Call, ending: FailedAssertion) -> TestCall:
    mismatch = ending.mismatch
    if mismatch and mismatch.counts_only in _TOKENS and mismatch.wanted:
        text = mismatch.wanted.printed
        wanted = " ".join(text[start:end] for (start, end), _ in mismatch.wanted.without_prompts())
        failing = replace(failing, answers=[wanted], tokens=_TOKENS[mismatch.counts_only])
    return replace(
        failing,
        exact=failing.exact and ending.is_about_result and not failing.error,
        instead=[ending.got] if is_plain(ending.got) else [],
        should_raise=ending.unraised or failing.error,
        error_was_wanted=bool(failing.error),
    )


def _accepted_calls(calls: Sequence[Call]) -> list[TestCall]:
    """Return the calls of a passing test. What it accepted once, it would accept again."""
    return [
        replace(_test_call(call), answers=[call.returned], exact=True, passed=True)
        for call in calls
        if call.reply.outcome == "returned" and call.raised is None and is_plain(call.returned)
    ]


def _right_calls(samples: Sequence[Call]) -> list[TestCall]:
    """Return those that gave a known right answer. A test of something else lets any through."""
    calls = [_test_call(call, any_order=True) for call in samples if is_plain(call.returned)]
    return [call for call in calls if call.returned in call.answers]


def _complaint(ending: Ending | None) -> str:
    if isinstance(ending, FailedAssertion):
        return ending.message
    return str(ending.error) if isinstance(ending, TestCodeError) else ""


def _unseen_call(ending: Ending | None) -> TestCall | None:
    """Return a stand-in for the call of a test that failed over none, with what it compared."""
    if isinstance(ending, FailedAssertion) and is_plain([ending.expected, ending.got]):
        return TestCall("<no call>", answers=[ending.expected], instead=[ending.got])
    return TestCall("<no call>") if ending else None


def _test_call(call: Call, any_order: bool = False) -> TestCall:
    owner, _, name = call.name.rpartition(".")
    if call.operation == "program":
        name = ""
    elif call.operation != "call":  # It is one such as `str`, which reaches `__str__`.
        name = f"__{call.operation}__"
    answers = _plain_answers(call)
    should_raise, should_say = _error_wanted(call.expected)
    return TestCall(
        name,
        is_method=bool(owner and name),  # A program's name has a dot too.
        args=tuple(call.args),
        kwargs=call.kwargs,
        stdin=call.stdin,
        files=call.files,
        returned=call.returned,
        error="" if call.raised is None else type(call.raised).__name__,
        message=getattr(call.reply.value, "message", "") if call.reply.outcome == "raised" else "",
        was_stopped=call.reply.outcome == "stopped",
        passed=call.passed,
        answers=answers,
        exact=bool(answers),
        any_order=any_order,
        is_strict=bool(call.table) and not any_order,
        should_raise=should_raise,
        should_say=should_say,
    )


def _plain_answers(call: Call) -> list[Any]:
    if call.expected is UNSET or is_exception(call.expected):
        return []
    answers = list(call.acceptable) or [call.expected]
    return answers if is_plain(answers) else []


def _error_wanted(expected: Any) -> tuple[str, str]:
    """Return the name of the error that is expected, if one is, and the `repr` of its arguments."""
    if not is_exception(expected):
        return "", ""
    if isinstance(expected, type):
        return expected.__name__, ""
    name = type(expected).__name__
    is_built_in = vars(builtins).get(name) is type(expected)
    return name, repr(expected.args) if is_built_in else ""
