"""Running a test outside the sandbox a second time, where one run cannot tell enough.

If a call changed one of the test's own values, the test can be read in two ways: with the change,
as in one process, or on copies. Wrong code can pass either alone, so a student must pass each
reading that the reference passes.

If the test compared the student's objects, one of them may agree with anything. Asking it could
have side effects, so the run that asks counts only if it finds such an object.
"""

from __future__ import annotations

import contextlib
import math
from dataclasses import replace

from grader.model.report import VISIBILITIES
from grader.submission import Submission
from grader.suites.common.lifetime import Pace, went_wrong, with_predecessors
from grader.suites.common.result import AuthorMistake, FailedAssertion, FailedCheck, TestResult
from grader.suites.common.specs import Spec, is_number
from grader.suites.solution import reference_submission
from grader.suites.suite import Suite, SuiteRun

_CANNOT_TELL = (
    "This test passes only because a call that returns a value also changes one of the test's "
    "values. Without a reference solution, nothing tells whether it should. Add one, or put the "
    "test in a file that runs inside: see docs/reference/outside.md."
)


class SecondOpinion:
    def __init__(self, suite: Suite) -> None:
        self._suite, self._assignment = suite, suite.provided.assignment
        # By a test's id, and whether it is run on copies. A kit is told these.
        self.reference_passes: dict[tuple[str, bool], bool] = {}

    def with_impostors_caught(
        self, results: dict[str, TestResult], submission: Submission, deadline: float
    ) -> dict[str, TestResult]:
        """Return the results, with a new one for each test that met an impostor."""
        doubted = {test for test, result in results.items() if result.may_have_impostor}
        if not doubted:
            return results
        outside = [spec for spec in self._suite.specs if not (spec.inside or spec.is_session)]
        pace = Pace(deadline, questions_objects=True)
        again: dict[str, TestResult] = {}
        with contextlib.closing(SuiteRun(self._suite, submission, pace)) as run:
            for visibility in VISIBILITIES:
                tier = [spec for spec in outside if spec.row.visibility == visibility]
                again |= run.run(with_predecessors(self._assignment.sandbox, doubted, tier))
        return results | {test: again[test] for test in doubted if again[test].met_impostor}

    def settled(
        self, spec: Spec, shared: TestResult, submission: Submission, deadline: float
    ) -> TestResult:
        """Give the result that counts. `shared` is that of the usual run, with the changes."""
        if not shared.differs_from_copies:
            return shared

        if not _points(spec, shared) and self.is_valid(spec, copies_only=False) is not False:
            return shared
        copies = self._run(spec, submission, Pace(deadline, copies_only=True))
        if _points(spec, copies) == _points(spec, shared):
            return shared
        if self.is_valid(spec, copies_only=False) is False:
            return copies
        is_valid_on_copies = self.is_valid(spec, copies_only=True)
        if is_valid_on_copies is False or _points(spec, copies) > _points(spec, shared):
            return shared
        if is_valid_on_copies or _is_wrong_answer(copies):
            return copies
        if not shared.code_changed_values:
            return shared
        return replace(copies, ending=AuthorMistake(_CANNOT_TELL), score=None)

    def is_valid(self, spec: Spec, copies_only: bool) -> bool | None:
        """Whether the reference passes the test when it is read so, or None if there is none."""
        key = spec.id, copies_only
        if key not in self.reference_passes and self._assignment.has_reference:
            pace = Pace(math.inf, copies_only=copies_only)
            result = self._run(spec, reference_submission(self._assignment), pace)
            self.reference_passes[key] = not went_wrong(spec, result)
        return self.reference_passes.get(key)

    def _run(self, spec: Spec, submission: Submission, pace: Pace) -> TestResult:
        with contextlib.closing(SuiteRun(self._suite, submission, pace)) as run:
            return run.run_again(spec)


def _points(spec: Spec, result: TestResult) -> float:
    """A pass counts for something even in a row that is worth nothing."""
    if is_number(result.score):
        return float(result.score)
    return 0 if result.ending else spec.row.max_score or 1


def _is_wrong_answer(result: TestResult) -> bool:
    """Whether it failed on the answer of a call that got the same input in both runs.

    A suite that imports the student's module was written for one process, and may well expect an
    answer that matches the changed argument.
    """
    ending = result.ending
    if isinstance(ending, FailedAssertion) and ending.call and not ending.call.by_name:
        return ending.call.spoils_argument and ending.is_about_result
    return isinstance(ending, FailedCheck)
