"""Running one test against one submission, whichever framework it is written in."""

from __future__ import annotations

import contextlib
import io
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from _pytest.outcomes import Failed

from grader.checks.connection import Remote
from grader.checks.context import Trial, running
from grader.checks.deferrals import absence_behind
from grader.feedback import errors
from grader.feedback.explain import Explainer, Judgement, grader_fault
from grader.feedback.show import shorten, shorten_lines
from grader.model.report import Failure, Finding, LeaderboardEntry, Row, Verdict
from grader.runners.specs import Outcome, Spec, is_number, layers, marked
from grader.sandbox.sandbox import Sandbox

_SET_BY_TEST = ("__score__", "__leaderboard_value__")


class SuiteTimeout(BaseException):
    """The instructor's own code ran too long."""


@dataclass
class Bench:
    student: Remote
    reference: Remote
    deadline: float
    stop_early: bool = False  # after the first row that loses points
    stopping: bool = False

    @property
    def suite_seconds(self) -> float:
        """How long one test may take in all, the student's share included."""
        generous = 2 * self.student.assignment.limits.wall_seconds
        return max(0.1, min(generous, self.deadline - time.monotonic() + 2))

    def not_run(self, spec: Spec) -> Outcome | None:
        if self.stopping:
            return Outcome(spec.row)
        if time.monotonic() > self.deadline:
            failure = Failure(errors.STOPS["deadline"][0])
            return Outcome(spec.row.failing(Verdict.NOT_RUN, failure))
        return None

    def attempt(
        self, body: Callable[[], None], collecting: bool = False
    ) -> tuple[Trial, BaseException | None]:
        """Run a test or its set-up, and return whatever ended it."""
        trial = Trial(self.student, self.reference, collecting)
        if isinstance(self.student.channel, Sandbox):
            self.student.channel.renew_budget()
        self.reference.end_worker()
        trial.captured_stdout = output = io.StringIO()
        error = None
        with running(trial), contextlib.redirect_stdout(output):
            try:
                body()
            except KeyboardInterrupt:
                raise
            except BaseException as raised:
                error = raised
        if output.getvalue().strip():
            trial.notes[shorten_lines(output.getvalue().strip(), 200)] = None
        return trial, trial.latched or error

    def run(self, spec: Spec, function: Any, body: Callable[[], None]) -> Outcome:
        for layer in layers(function):
            for mark in _SET_BY_TEST:
                vars(layer).pop(mark, None)
        trial, error = self.attempt(body)
        if error is None and (error := absence_behind(function)):
            for layer in layers(function):
                vars(layer).pop("__score__", None)
        return self.outcome(spec, function, trial, error)

    def outcome(
        self, spec: Spec, function: Any, trial: Trial, error: BaseException | None
    ) -> Outcome:
        sandbox = self.student.channel
        assert isinstance(sandbox, Sandbox)
        judgement = self._judge(function, trial, error) if error is not None else None
        row = _scored(spec.row, function, judgement)
        remarks = [*trial.notes]
        if trial.stdout_abuse and row.passed:
            remarks.append(errors.STDOUT_ABUSE[trial.stdout_abuse].text)
        if trial.left_thread and row.passed:
            remarks.append(errors.LEFT_THREAD.text)
        self.stopping = self.stop_early and row.score < row.max_score
        return Outcome(
            row=replace(row, notes=tuple(map(Finding, remarks))) if remarks else row,
            leaderboard=_leaderboard_entry(function, spec.row.visible),
            violations=tuple(trial.violations),
            touched=frozenset(trial.touched),
            calls=trial.call_count,
            sent=trial.sent,
            seconds=sandbox.budget.used,
            doubtful=bool(judgement and judgement.doubtful),
            float_index=bool(judgement and judgement.float_index),
        )

    def _judge(self, function: Any, trial: Trial, error: BaseException) -> Judgement:
        explainer = Explainer(trial, marked(function, "__hints__", ()))
        try:
            # Wording a failure must not call student code, so the trial is over by now.
            timed_out = isinstance(error, SuiteTimeout) or (
                isinstance(error, Failed) and "from pytest-timeout" in str(error)
            )
            return explainer.doubt(error) if timed_out else explainer.judge(error)
        except Exception as fault:
            return replace(grader_fault(fault), doubtful=True)


def _scored(row: Row, function: Any, judgement: Judgement | None) -> Row:
    if judgement is None:
        row = row.passing()
    else:
        failure = judgement.failure
        hidden = marked(function, "__hide_errors__")
        if hidden and judgement.verdict is not Verdict.GRADER_FAULT:
            failure = Failure(hidden if isinstance(hidden, str) else "Test failed")
        row = replace(row.failing(judgement.verdict, failure), staff_detail=judgement.staff_detail)
    score = marked(function, "__score__")
    if score is None:
        return row
    if not is_number(score):
        fault = grader_fault(ValueError(f"set_score needs a number, not {shorten(repr(score))}"))
        return replace(row.failing(fault.verdict, fault.failure), staff_detail=fault.staff_detail)
    row = replace(row, score=min(max(score + 0, 0), row.max_score))
    if row.passed and row.score < row.max_score:
        return replace(row, verdict=Verdict.WRONG, failure=Failure("This earned partial credit."))
    return row


def _leaderboard_entry(function: Any, visible: bool) -> LeaderboardEntry | None:
    """Text from a hidden test could spell out the hidden inputs."""
    value = marked(function, "__leaderboard_value__")
    if not (is_number(value) or (visible and isinstance(value, str))):
        return None
    order = marked(function, "__leaderboard_sort_order__", "desc")
    return LeaderboardEntry(str(marked(function, "__leaderboard_column__")), value, order)
