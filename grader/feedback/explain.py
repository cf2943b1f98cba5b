"""Turning whatever ended a test into a verdict, and a failure that teaches."""

from __future__ import annotations

import re
import traceback
import unittest
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from grader.checks.calls import UNSET, Call, ProgramRun
from grader.checks.context import AuthorError, StudentHalt, Trial
from grader.checks.exceptions import StudentError
from grader.checks.hints import Hint, first_that_fits
from grader.checks.misplaced import advice_on_files
from grader.checks.modules import STAR
from grader.checks.tables import CheckFailed, is_same_kind
from grader.feedback import errors
from grader.feedback.requirements import method_fields
from grader.feedback.show import contrast, exact, is_exception, retell, shorten, shorten_lines, show
from grader.feedback.wrong_values import cause_of_absence, cause_of_wrong_value
from grader.model.report import Cause, Excerpt, Failure, Verdict
from grader.runners.assertions import read_assertion, right_is_literal, variable_behind
from grader.sandbox.sandbox import Sandbox

NOT_YOUR_FAULT = Failure(
    "The grader could not run this test. This is not your fault: please tell the course staff."
)
# What a test's own code raises when it is handed an answer of the wrong shape.
_FROM_ODD_ANSWERS = (TypeError, AttributeError, LookupError, ValueError, RecursionError)
_PLUMBING = re.compile(
    r'\s*File ".*(pluggy|_pytest|unittest|_runner\.py|bench\.py|pytest_timeout\.py)'
)
_LEAKS_STATE = Cause(
    "keeps-state",
    "This call is right on its own, and wrong after other calls. Something is kept from one call "
    "to the next, such as a global variable or a list used as a default value.",
)


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    failure: Failure
    staff_detail: str = ""
    doubtful: bool = False  # the test's own code failed: running the reference tells whose fault
    float_index: bool = False


def grader_fault(error: BaseException) -> Judgement:
    parts = traceback.format_exception(error)
    detail = "".join([part for part in parts if not _PLUMBING.match(part)][-12:])
    if isinstance(error, AuthorError):
        detail = f"{error}\n\n{detail}"
    return Judgement(Verdict.GRADER_FAULT, NOT_YOUR_FAULT, detail)


class Explainer:
    def __init__(self, trial: Trial, hints: Sequence[Hint] = ()) -> None:
        assert isinstance(trial.student.channel, Sandbox)
        self._trial = trial
        self._hints = hints
        self._submission = trial.student.channel.submission
        self._limits = trial.student.assignment.limits

    def judge(self, error: BaseException) -> Judgement:
        error = self._trial.latched or error
        call = error._call if isinstance(error, StudentError) else getattr(error, "call", None)
        if isinstance(error, AuthorError) or (call and call._by_reference):
            return grader_fault(error)
        if advice := advice_on_files(self._trial, error):
            return grader_fault(AuthorError(advice).with_traceback(error.__traceback__))
        if isinstance(error, CheckFailed):
            return self._check(error)
        if call and isinstance(error, (StudentError, StudentHalt)):
            return self._accident(call)
        name = type(error).__name__
        if isinstance(error, unittest.SkipTest) or name in ("Skipped", "XFailed"):
            return Judgement(Verdict.NOT_RUN, Failure(f"Skipped: {error}".rstrip(": ")))
        if isinstance(error, AssertionError) or name == "Failed":
            return self._assertion(error)
        if isinstance(error, NameError) and STAR in self._trial.touched:
            text = f"{self._submission.main.name} has nothing called {error.name}."
            return Judgement(Verdict.MISSING, Failure(cause=Cause("missing", text)), doubtful=True)
        return self.doubt(error)

    def doubt(self, error: BaseException) -> Judgement:
        """The test's own code failed, perhaps over what the student returned."""
        fault = grader_fault(error)
        variable = variable_behind(error, self._trial)
        if variable and f"'{type(variable.returned).__name__}' object is not call" in str(error):
            return self._check(CheckFailed(variable, "callable"))
        call = self._trial.recent[-1] if self._trial.recent else variable
        if call is None or _is_slip_in_suite(error):
            return fault
        if cause := cause_of_absence(error):
            failure = self._about(call, cause=cause, **self._outcome_of(call))
            return Judgement(Verdict.WRONG, failure, doubtful=True)
        failure = self._about(
            call,
            summary="The test could not use what your code gave it "
            f"({type(error).__name__}: {shorten(str(error))}).",
            **self._outcome_of(call),
        )
        if call.returned is None and call._operation == "call" and "None" in str(error):
            call.expected = object()
            failure = replace(failure, cause=cause_of_wrong_value(call, None))
        likely = isinstance(error, (*_FROM_ODD_ANSWERS, ArithmeticError, StopIteration))
        verdict = Verdict.WRONG if likely else Verdict.GRADER_FAULT
        return Judgement(verdict, failure, fault.staff_detail, doubtful=True)

    def _about(self, call: Call, **fields: Any) -> Failure:
        files = [(name, data) for name, data in call.files.items() if isinstance(data, str)]
        inputs = [(_input_label(call.stdin), call.stdin)] if call.stdin else []
        fields.setdefault("printed", shorten_lines(call.printed))
        return Failure(
            call=retell(call, self._trial.student.history),
            inputs=tuple((name, shorten_lines(text, 60)) for name, text in inputs + files),
            **fields,
        )

    def _outcome_of(self, call: Call) -> dict[str, Any]:
        if call.raised is not None:
            return {"got": Excerpt(shorten(show(call.raised))), "got_label": "raised"}
        if isinstance(call.returned, ProgramRun) or call._operation == "setattr":
            return {}
        return {"got": Excerpt(shorten(show(call.returned)))}

    def _cause(self, call: Call, general: Cause | None) -> Cause | None:
        return first_that_fits(self._hints, call) or general

    def _accident(self, call: Call) -> Judgement:
        outcome, value, _, seen = call._reply
        if outcome == "missing":
            name, known = value
            file = self._submission.main.name
            return Judgement(Verdict.MISSING, _missing(call, name, known, file))
        expected = None if call.expected is UNSET else Excerpt(shorten(show(call.expected)))
        if outcome == "unsendable":
            cause = Cause("unusable-value", f"{call.name} returned {value}.")
            return Judgement(Verdict.WRONG, self._about(call, expected=expected, cause=cause))
        frames = errors.locations(value.frames, self._submission)
        if outcome == "stopped":
            summary, likely = errors.explain_stop(value, self._limits, self._limits.cpu_seconds)
            if value.verdict is Verdict.NOT_RUN:
                return Judgement(value.verdict, Failure(summary))
            likely = errors.LEFT_THREAD if self._trial.left_thread else likely
            failure = self._about(call, summary=summary, frames=frames, cause=likely)
            return Judgement(value.verdict, failure)
        likely = errors.cause_of_error(value, self._submission, "waited_for_input" in seen)
        verdict, got = Verdict.RAISED, Excerpt(shorten(str(value)))
        if is_exception(call.expected):
            verdict, (expected, got) = Verdict.WRONG, contrast(show(call.expected), str(value))
        fields = {"expected": expected, "got": got, "got_label": "raised", "frames": frames}
        failure = self._about(call, cause=self._cause(call, likely), **fields)
        return Judgement(verdict, failure, float_index=errors.is_float_index(value))

    def _check(self, failed: CheckFailed) -> Judgement:
        call = failed.call
        if failed.fault != "answer":
            fields = method_fields(failed)
            fields["cause"] = self._cause(call, fields.get("cause"))
            return Judgement(Verdict.WRONG, self._about(call, **fields))
        if call.raised is not None:
            judgement = self._accident(call)
        else:
            judgement = Judgement(Verdict.WRONG, self._wrong_answer(call, failed.detail))
        if failed.right_alone:
            return replace(judgement, failure=replace(judgement.failure, cause=_LEAKS_STATE))
        return judgement

    def _wrong_answer(self, call: Call, key: Any) -> Failure:
        expected, got, label, remarks = call.expected, call.returned, "returned", []
        if key and is_same_kind(expected, got):
            try:
                expected, got = key(expected), key(got)
            except Exception:
                key = None
            if key and show(got) != show(call.returned):
                label = "got"
                remarks.append(f"It returned {shorten(show(call.returned), 120)}. {_about(key)}")
        # Answers that the key makes equal are one answer to the student.
        others = [a for a in call.acceptable[1:] if not key or key(a) != key(call.expected)]
        if others:
            listed = shorten(" or ".join(map(show, others[:3])), 120)
            remarks.append(f"{listed} would be right too.")
        pair = contrast(show(expected), show(got))
        if is_exception(expected):
            remarks.append("This call should raise an error.")
            pair = Excerpt(show(expected)), Excerpt(shorten(show(got)))
        general = self._general_cause(call, call.returned)
        return self._about(
            call,
            summary=" ".join(remarks),
            expected=pair[0],
            got=pair[1],
            got_label=label,
            cause=self._cause(call, general),
        )

    def _general_cause(self, call: Call, got: Any) -> Cause | None:
        if "waited_for_input" in call._reply.seen:
            return errors.WAITS_FOR_INPUT
        if isinstance(call.returned, ProgramRun):
            return errors.STDOUT_ABUSE.get(call._reply.seen.get("stdout", ""))
        return cause_of_wrong_value(call, got) if got is call.returned else None

    def _assertion(self, error: BaseException) -> Judgement:
        trial = self._trial
        assertion = read_assertion(error, trial)
        summary = shorten_lines(assertion.message)
        in_order = right_is_literal(error)
        call, got, expected = self._attribute(assertion.left, assertion.right, in_order)
        if got is UNSET:
            if call is None:
                return Judgement(Verdict.WRONG, Failure(summary or "The test failed."))
            call.passed = False
            cause = self._cause(call, self._general_cause(call, call.returned))
            failure = self._about(call, summary=summary, cause=cause, **self._outcome_of(call))
            return Judgement(Verdict.WRONG, failure)
        run = call.returned if call and isinstance(call.returned, ProgramRun) else None
        label = "returned" if call and got is call.returned else "got"
        texts = isinstance(got, str) and isinstance(expected, str)
        # As lines, unless the two would then look alike.
        as_lines = texts and "\n" in expected.strip() and got.split() != expected.split()
        pair = contrast(expected, got) if as_lines else contrast(show(expected), show(got))
        fields = {"summary": summary, "expected": pair[0], "got": pair[1], "got_label": label}
        if call is None:
            return Judgement(Verdict.WRONG, Failure(**fields))  # type: ignore[arg-type]
        if run and got is run.stdout:
            fields.update(got_label="printed", printed="")
        elif label == "got" and not run and call._operation == "call" and call.returned is not None:
            returned = f"It returned {shorten(show(call.returned), 120)}."
            fields["summary"] = f"{summary}\n{returned}".strip()
        call.expected, call.passed = exact(expected), False
        cause = self._cause(call, self._general_cause(call, got))
        return Judgement(Verdict.WRONG, self._about(call, cause=cause, **fields))

    def _attribute(
        self, left: Any, right: Any, in_order: bool = False
    ) -> tuple[Call | None, Any, Any]:
        """The call that an assertion is about, then which side is the student's, then the other."""
        readings = [(left, right)] if in_order else [(left, right), (right, left)]
        recent = list(reversed(self._trial.recent))
        for call in recent:
            if call._reply.outcome != "returned":
                continue
            given = call.returned.stdout if isinstance(call.returned, ProgramRun) else call.returned
            for got, expected in readings:
                if given is got and (got is not None or call is recent[0]):
                    return call, got, expected
        if left is self._trial.last_reference_answer and left is not None:
            left, right = right, left
        return (recent[0] if recent else None), left, right


def _input_label(stdin: str) -> str:
    return "input" if stdin.splitlines()[-1].strip() else "input, ending with a blank line"


def _about(key: Any) -> str:
    if key is sorted:
        return "Any order is fine, so both are shown sorted."
    own_words = getattr(key, "__doc__", None) if hasattr(key, "__code__") else None
    return (own_words or "It is tidied up before it is compared.").strip().splitlines()[0]


def _missing(call: Call, name: str, known: list[str], file: str) -> Failure:
    owner = call._target._owner if call._target is not None else None
    place = f"Your {type(owner).__name__} class" if owner is not None else file
    text = f"{place} has nothing called {name}."
    if close := errors.closest(name, known):
        return Failure(cause=Cause("misspelt", f"{text} It has {close}: did you mean {name}?"))
    return Failure(cause=Cause("missing", f"{text} Use exactly the names in the handout."))


def _is_slip_in_suite(error: BaseException) -> bool:
    """Such as `assertEquals`, which Python 3.12 removed. No answer could have caused it."""
    if not isinstance(error, AttributeError):
        return False
    is_assertion = isinstance(error.obj, unittest.TestCase) and str(error.name).startswith("assert")
    return is_assertion or type(error.obj) is type(unittest)
