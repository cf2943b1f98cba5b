"""From a test's result to a verdict, and a failure that teaches.

Explaining a result also fills in `expected` and `passed` on its call, for hints and for diagnosis.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from grader.feedback import errors
from grader.feedback.answers import broken_requirement, cause_of_absence, cause_of_wrong_value
from grader.feedback.differences import contrast, contrast_tables, describe_difference, excerpt_of
from grader.feedback.show import exact, retell, shorten, shorten_lines, show, variable_behind
from grader.feedback.terminals import as_in_a_terminal, wrong_output
from grader.model import labels
from grader.model.assignment import Limits
from grader.model.report import Cause, Excerpt, Failure, Finding, Location, Verdict
from grader.sandbox.wire.replies import Raised, Stopped
from grader.submission import Submission
from grader.suites.common import result as endings
from grader.suites.common.calls import UNSET, Call, Hint
from grader.suites.common.exceptions import is_exception
from grader.suites.common.grids import USUAL
from grader.suites.common.result import TestResult
from grader.suites.outside.compare import same
from grader.suites.outside.programs import ProgramRun
from grader.suites.outside.tables import is_same_kind

NOT_YOUR_FAULT = Failure(
    "The grader could not run this test. This is not your fault: please tell the course staff."
)
# A value such as a fixture, or the test's own folder, has nothing in it for a student to read.
_OPAQUE = re.compile(r"<\w+ object>|\w*Path\('\.'\)")
_KEEPS_STATE = Cause(
    labels.KEEPS_STATE,
    "This call is right on its own, and wrong after other calls. Something is kept from one call "
    "to the next, such as a global variable or a list used as a default value.",
)
_LONGEST_IN_A_SENTENCE = 120  # characters of a value


@dataclass(frozen=True)
class Judgement:
    """What is made of a test that did not pass."""

    verdict: Verdict
    failure: Failure
    staff_detail: str = ""
    # The test's own code failed, so running it on the reference tells whose fault that is.
    test_code_raised: bool = False


def judge(result: TestResult, submission: Submission, limits: Limits) -> Judgement | None:
    """Explain a test's result, or return None if it passed."""
    return None if result.ending is None else _Explainer(result, submission, limits).judge()


class _Explainer:
    """Explains one result. It has a method for each way in which a test can end."""

    def __init__(self, result: TestResult, submission: Submission, limits: Limits) -> None:
        self._result = result
        self._submission = submission
        self._limits = limits

    def judge(self) -> Judgement:
        match self._result.ending:
            case endings.Accident(call):
                return self._accident(call)
            case endings.FailedCheck() as failed:
                return self._check(failed)
            case endings.FailedAssertion() as failed:
                return Judgement(Verdict.WRONG, self._assertion(failed))
            case endings.TestCodeError() as error:
                return self._test_code_error(error)
            case endings.AuthorMistake(advice, place):
                return Judgement(Verdict.GRADER_FAULT, NOT_YOUR_FAULT, _for_staff(place, advice))
            case endings.Cheat() as cheat:
                failure = Failure(cause=_cause_of_cheat(cheat))
                return Judgement(Verdict.WRONG, self._with_call(cheat.call, failure))
            case endings.Skipped(reason):
                return Judgement(Verdict.NOT_RUN, Failure(f"Skipped: {reason}".rstrip(": ")))
            case endings.NotRun(out_of_time):
                summary = errors.DEADLINE_MESSAGE if out_of_time else ""
                return Judgement(Verdict.NOT_RUN, Failure(summary))
        text = (
            "This test is made from something in your file, which is missing or has too few items."
        )
        return Judgement(Verdict.MISSING, Failure(text))

    # What every failure has

    def _with_call(
        self,
        call: Call | None,
        failure: Failure,
        *,
        frames: tuple[Location, ...] | None = None,
        shows_output: bool = False,
    ) -> Failure:
        """Add the call to paste, its input, and what it printed.

        `frames` replaces the line that the call returned from. `shows_output` says that the
        failure already shows what was printed.
        """
        # Inside the sandbox, to read a variable is no call.
        names = [variable_behind(call, self._result.history)] if call else self._result.touched
        places = [place for place in map(self._place_of_variable, names) if place]
        if len(places) == 1:
            failure = replace(failure, findings=(*failure.findings, *places))
        if call is None:
            return replace(failure, printed=shorten_lines(self._result.printed))
        if frames is None:
            frames = errors.locations([call.place] if call.place else [], self._submission)
        inputs = [(_input_label(call.stdin), call.stdin)] if call.stdin else []
        inputs += [(name, data) for name, data in call.files.items() if isinstance(data, str)]
        failure = replace(
            failure,
            call=retell(call, self._result.history),
            inputs=tuple((name, shorten_lines(text, 60)) for name, text in inputs),
            printed="" if shows_output else shorten_lines(call.printed or self._result.printed),
            frames=frames,
            oddity=call.oddity,
        )
        if call.operation == "program":
            return as_in_a_terminal(failure, call, self._submission)
        return failure

    def _place_of_variable(self, name: str) -> Finding | None:
        """Point to where the file last sets a top-level variable, such as a notebook's figure."""
        source = self._submission.main
        for statement in reversed(source.tree.body) if name else ():
            targets = statement.targets if isinstance(statement, ast.Assign) else []
            if any(
                getattr(part, "id", "") == name for t in targets for part in getattr(t, "elts", [t])
            ):
                return Finding(f"`{name}` gets its value here.", source.location(statement.lineno))
        return None

    def _hint_or(self, call: Call, general: Cause | None) -> Cause | None:
        return _first_hint_that_fits(self._result.hints, call) or general

    def _cause_of_wrong(self, call: Call, got: Any) -> Cause | None:
        """Return the author's hint, or else a general cause. `got` is what was compared."""
        return self._hint_or(call, _general_cause(call, got))

    # The student's code raised an error, was stopped, or lacks a name

    def _accident(self, call: Call) -> Judgement:
        outcome, value = call.reply.outcome, call.reply.value
        if outcome == "missing":
            name, known = value
            cause = _cause_of_missing(call.owner, name, known, self._submission)
            return Judgement(Verdict.MISSING, Failure(cause=cause))
        if outcome == "unsendable":
            cause = Cause(labels.UNUSABLE_VALUE, f"{call.name} returned {value}.")
            failure = Failure(expected=_expected(call), cause=cause)
            return Judgement(Verdict.WRONG, self._with_call(call, failure))
        return self._stopped(call, value) if outcome == "stopped" else self._raised(call, value)

    def _stopped(self, call: Call, stopped: Stopped) -> Judgement:
        summary, cause = errors.explain_stop(stopped, self._limits, self._limits.cpu_seconds)
        if stopped.verdict is Verdict.NOT_RUN:
            return Judgement(stopped.verdict, Failure(summary))
        cause = errors.without_while(cause, stopped.frames, self._submission)
        if self._result.left_thread:
            cause = errors.LEFT_THREAD
        frames = errors.locations(stopped.frames, self._submission)
        failure = self._with_call(call, Failure(summary, cause=cause), frames=frames)
        # With none of the student's code running, the test itself may be what does not end.
        may_be_the_test = call.operation == "statement" and not frames
        return Judgement(stopped.verdict, failure, test_code_raised=may_be_the_test)

    def _raised(self, call: Call, raised: Raised) -> Judgement:
        verdict, expected, got = Verdict.RAISED, _expected(call), Excerpt(shorten(str(raised)))
        if is_exception(call.expected):  # It raised the wrong error.
            verdict = Verdict.WRONG
            expected, got = contrast(show(call.expected), str(raised))
        waited = "waited_for_input" in call.reply.seen
        cause = self._hint_or(call, errors.cause_of_error(raised, self._submission, waited))
        failure = Failure(expected=expected, got=got, got_label="raised", cause=cause)
        frames = errors.locations(raised.frames, self._submission)
        return Judgement(verdict, self._with_call(call, failure, frames=frames))

    # The test's own code raised an error

    def _test_code_error(self, ending: endings.TestCodeError) -> Judgement:
        error, call = ending.error, ending.call
        detail = _for_staff(ending.place, ending.traceback)
        if ending.blame == "suite":
            return Judgement(Verdict.GRADER_FAULT, NOT_YOUR_FAULT, detail)
        if cause := cause_of_absence(error):
            failure = self._with_call(call, _with_outcome(Failure(cause=cause), call))
            return Judgement(Verdict.WRONG, failure, test_code_raised=True)
        what = f"{type(error).__name__}: {shorten(str(error), 1200)}"
        failure = Failure(
            f"The test could not use what your code gave it ({what}).",
            findings=(Finding("The test had got to here.", ending.place),) if ending.place else (),
        )
        failure = self._with_call(call, _with_outcome(failure, call))
        if call and call.returned is None and call.operation == "call" and "None" in str(error):
            call.expected = object()  # All that is known is that some value was wanted.
            failure = replace(failure, cause=cause_of_wrong_value(call, None))
        verdict = Verdict.WRONG if ending.blame == "student" else Verdict.GRADER_FAULT
        return Judgement(verdict, failure, detail, test_code_raised=True)

    # A `check` failed

    def _check(self, failed: endings.FailedCheck) -> Judgement:
        call = failed.call
        if failed.fault != "answer":
            failure = broken_requirement(failed)
            failure = replace(failure, cause=self._hint_or(call, failure.cause))
            return Judgement(Verdict.WRONG, self._with_call(call, failure))
        if call.raised is not None:
            judgement = self._accident(call)
        else:
            failure = _wrong_answer(call, key=failed.detail)
            failure = replace(failure, cause=self._cause_of_wrong(call, call.returned))
            judgement = Judgement(Verdict.WRONG, self._with_call(call, failure))
        if failed.right_alone:
            return replace(judgement, failure=replace(judgement.failure, cause=_KEEPS_STATE))
        return judgement

    # An assertion failed

    def _assertion(self, failed: endings.FailedAssertion) -> Failure:
        call, message = failed.call, shorten_lines(failed.message)
        if call and failed.drawing:
            call.passed, pictures, captions = (
                False,
                failed.drawing.pictures,
                failed.drawing.captions,
            )
            failure = Failure(message, pictures=pictures, captions=captions)
            return self._with_call(call, replace(failure, cause=self._hint_or(call, None)))
        if call and failed.mismatch:
            call.expected, call.passed = failed.expected, False
            failure = wrong_output(call, failed.mismatch, message)
            failure = replace(failure, cause=self._cause_of_wrong(call, failed.got))
            return self._with_call(call, failure, shows_output=True)
        failure = Failure(message, findings=_quoted_assertion(failed))
        if failed.got is not UNSET:
            failure = _with_both_values(failure, failed)
            return self._unequal(call, failure, failed) if call else self._with_call(None, failure)
        if call:
            call.passed = False
            failure = replace(failure, cause=self._cause_of_wrong(call, call.returned))
        return self._with_call(call, _with_outcome(failure, call))

    def _unequal(self, call: Call, failure: Failure, failed: endings.FailedAssertion) -> Failure:
        """Finish a failure that shows two values, by saying what they have to do with the call."""
        is_run = isinstance(call.returned, ProgramRun)
        is_output = is_run and failed.got is call.returned.stdout
        if is_output:
            failure = replace(failure, got_label="printed")
        elif failed.is_about_result:
            failure = replace(failure, got_label="returned")
        elif not is_run and call.operation == "call" and call.returned is not None:
            summary = f"{failure.summary}\nIt returned {_briefly(call.returned)}."
            failure = replace(failure, summary=summary.strip())
        call.expected, call.passed = exact(failed.expected), False
        got = UNSET if failed.is_coincidence else failed.got
        failure = replace(failure, cause=self._cause_of_wrong(call, got))
        return self._with_call(call, failure, shows_output=is_output)


def _for_staff(place: Location | None, text: str) -> str:
    return f"{place.file}, line {place.line}: {place.source}\n{text}" if place else text


def _briefly(value: Any) -> str:
    return shorten(show(value), _LONGEST_IN_A_SENTENCE)


def _expected(call: Call) -> Excerpt | None:
    return None if call.expected is UNSET else excerpt_of(call.expected)


def _input_label(stdin: str) -> str:
    return "input" if stdin.splitlines()[-1].strip() else "input, ending with a blank line"


def _with_outcome(failure: Failure, call: Call | None) -> Failure:
    """Add what the call raised or returned, where there is no expected value to set beside it."""
    if call is None:
        return failure
    if call.raised is not None:
        return replace(failure, got=Excerpt(shorten(show(call.raised))), got_label="raised")
    if isinstance(call.returned, ProgramRun) or call.operation in ("setattr", "statement"):
        return failure
    return replace(failure, got=excerpt_of(call.returned))


def _first_hint_that_fits(hints: Sequence[Hint], shown: Call) -> Cause | None:
    """Return the first hint that is true of every wrong call in the table of `shown`."""
    wrong = [call for call in shown.table if not call.passed] or [shown]
    for hint in hints:
        try:
            if all(hint.when(call) for call in wrong):
                return _cause_of_hint(hint, shown)
        except Exception:  # Students return all sorts of things.
            continue
    return None


def _cause_of_hint(hint: Hint, call: Call) -> Cause:
    text = hint.text(call) if callable(hint.text) else hint.text
    if hint.detail is None:
        return Cause(hint.label, text, detail=text if callable(hint.text) else "")
    detail = hint.detail(call)
    return Cause(hint.label, f"{detail} {text}", detail=detail)


def _general_cause(call: Call, got: Any) -> Cause | None:
    if "waited_for_input" in call.reply.seen:
        return errors.WAITS_FOR_INPUT
    if call.operation == "statement":
        return None
    if isinstance(call.returned, ProgramRun):
        return errors.STDOUT_ABUSE.get(call.reply.seen.get("stdout", ""))
    return cause_of_wrong_value(call, got) if got is call.returned else None


def _cause_of_cheat(cheat: endings.Cheat) -> Cause:
    if cheat.kind == "impostor":
        return Cause(
            labels.EQUALS_EVERYTHING,
            f"An object of the class {cheat.name} claims to match whatever it is compared with. "
            "Only a real answer counts.",
        )
    text = f"Your code replaced {cheat.name}, which the tests rely on. Leave it as it is."
    return Cause(labels.TAMPERING, text)


def _cause_of_missing(owner: str, name: str, known: list[str], submission: Submission) -> Cause:
    """`owner` is "class Stack", "submission", or a module's name, and has the names in `known`."""
    if owner == "submission":
        return Cause(labels.MISSING, f"Your submission has no {name}. Hand it in too.")
    if owner.startswith("class "):
        place = f"Your {owner.removeprefix('class ')} class"
    else:
        modules = (s for s in submission.sources if f".{s.module}".endswith(f".{owner}"))
        place = next(modules, submission.main).name
    text = f"{place} has nothing called {name}."
    if close := errors.closest(name, known):
        text += f" It has {close}: did you mean {name}?"
        return Cause(labels.MISSPELT, text, function=close)
    return Cause(labels.MISSING, f"{text} Use exactly the names in the handout.")


def _wrong_answer(call: Call, key: Any) -> Failure:
    """Show both answers of a `check`, as its `key` tidied them up if it has one."""
    expected, got, got_label, remarks = call.expected, call.returned, "returned", []
    if key and is_same_kind(expected, got):
        try:
            expected, got = key(expected), key(got)
        except Exception:
            key = None
        if key and show(got) != show(call.returned):
            got_label = "got"
            remarks.append(f"It returned {_briefly(call.returned)}. {_what_key_does(key)}")
        elif key and key is not sorted and show(expected) != show(call.expected):
            remarks.append(_what_key_does(key))
    # Answers that the key makes equal are one answer to the student.
    others = [
        other for other in call.acceptable[1:] if not (key and same(key(other), key(call.expected)))
    ]
    if others:
        listed = shorten(" or ".join(map(show, others[:3])), _LONGEST_IN_A_SENTENCE)
        remarks.append(f"{listed} would be right too.")
    if tabled := None if is_exception(expected) else contrast_tables(expected, got, call.leeway):
        return replace(tabled, summary=" ".join([*remarks, tabled.summary]), got_label=got_label)
    expected_text, got_text = show(expected), show(got)
    if difference := describe_difference(expected_text, got_text):
        remarks.append(difference)
    if is_exception(expected):
        remarks.append("This call should raise an error.")
        sides = Excerpt(expected_text), Excerpt(shorten(got_text))
    else:
        sides = contrast(expected_text, got_text)
    return Failure(" ".join(remarks), expected=sides[0], got=sides[1], got_label=got_label)


def _what_key_does(key: Any) -> str:
    """Return the first line of the key's docstring, if the author wrote one."""
    if key is sorted:
        return "Any order is fine, so both are shown sorted."
    docstring = getattr(key, "__doc__", None) if hasattr(key, "__code__") else None
    return (docstring or "It is tidied up before it is compared.").strip().splitlines()[0]


def _quoted_assertion(failed: endings.FailedAssertion) -> tuple[Finding, ...]:
    """Quote the assertion with its values, unless the call and both answers say it all."""
    call = failed.call
    is_of_a_function = call is not None and call.operation == "call" and "." not in call.name
    if failed.place is None or (call and is_of_a_function and failed.got is call.returned):
        return ()
    values = []
    for code, value in failed.values:
        shown = _briefly(value)
        if shown != code and not _OPAQUE.fullmatch(shown):
            values.append(f"{code} is {shown}")
    when = f" when {', '.join(values)}" if values else ""
    return (Finding(f"This does not hold{when}.", failed.place),)


def _with_both_values(failure: Failure, failed: endings.FailedAssertion) -> Failure:
    """Add two values that should have been equal. Texts of several lines are shown as lines."""
    expected, got = failed.expected, failed.got
    leeway = failed.leeway or USUAL
    if tabled := contrast_tables(expected, got, leeway, failed.complaint):
        summary = f"{failure.summary}\n{tabled.summary}".strip()
        return replace(tabled, summary=summary, findings=failure.findings, got_label="got")
    failure = replace(failure, summary=failure.summary or shorten_lines(failed.complaint.strip()))
    are_texts = isinstance(got, str) and isinstance(expected, str)
    # Texts that differ only in white space would look alike as lines.
    if not (are_texts and "\n" in expected.strip() and got.split() != expected.split()):
        expected, got = show(expected), show(got)
    summary = f"{failure.summary}\n{describe_difference(expected, got)}".strip("\n")
    marked_expected, marked_got = contrast(expected, got)
    return replace(
        failure, summary=summary, expected=marked_expected, got=marked_got, got_label="got"
    )
