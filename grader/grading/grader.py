"""Grading any number of submissions against one assignment."""

from __future__ import annotations

import contextlib
import itertools
import math
import time
import traceback
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from grader.checks.connection import Connection
from grader.feedback import errors
from grader.feedback.explain import NOT_YOUR_FAULT
from grader.grading import file_rows
from grader.grading.explaining import explained
from grader.grading.memory import Memory
from grader.grading.outcomes import Outcome, outcome_of
from grader.grading.reference import open_answers, reference_submission
from grader.grading.retrying import steadily
from grader.grading.scoring import Evidence, score
from grader.model.assignment import Assignment
from grader.model.errors import UsageError
from grader.model.machine import MachineTrouble, signs
from grader.model.report import VISIBILITIES, VISIBLE, Failure, Report, Row, Verdict
from grader.rules.tampering import signs_of_tampering
from grader.runners.lifetime import Pace
from grader.runners.specs import Spec
from grader.runners.suite import Suite, SuiteRun
from grader.sandbox.job import ProvidedFiles
from grader.sandbox.loading import Loading
from grader.sandbox.sandbox import start_launcher
from grader.sandbox.slow_imports import libraries_for_all
from grader.sandbox.wire.replies import Raised, Stopped
from grader.submission import Files, Submission, UnusableSubmission, prepare, read_files

_LEAST_SHARE_OF_TIME = 0.1


@dataclass(frozen=True)
class Grading:
    report: Report
    outcomes: Mapping[str, Outcome] = field(default_factory=dict)  # by test, before the rules


def fault_report(name: str, title: str, detail: str, rows: Sequence[Row] = ()) -> Report:
    """For when the grader or the suite broke. Without `rows`, one row stands for them all."""
    rows = rows or [Row("1", "The grader ran", (file_rows.FILE, "loads"), 0)]
    failed = (row.failing(Verdict.GRADER_FAULT, NOT_YOUR_FAULT) for row in rows)
    return Report(name, title, tuple(failed), staff_notes=(detail,))


class Grader:
    """Warm: the suite is collected once, and the reference is asked each question once.

    Use it on the main thread, one at a time. `private` names paths that student code must not
    read. With `remember=False` every test is run, and asks the reference, every time. With
    `cached`, what is remembered lasts from one run of the grader to the next.
    """

    def __init__(
        self,
        assignment: Assignment,
        private: Sequence[Path] = (),
        remember: bool = True,
        cached: bool = False,
    ) -> None:
        self.assignment = assignment
        private = [assignment.folder, assignment.reference, *(p.resolve() for p in private)]
        self._test_is_sound: dict[str, bool] = {}
        with contextlib.ExitStack() as opened:
            self._launcher = start_launcher(private, libraries=libraries_for_all(assignment))
            opened.callback(self._launcher.close)
            try:
                self._provided = ProvidedFiles(assignment)
            except SyntaxError as error:
                raise UsageError(
                    f"{assignment.name}: a provided module is broken: {error}"
                ) from None
            self.answers = open_answers(assignment, self._launcher, remember)
            opened.callback(self.answers.close)
            self._reference = Connection(assignment, self.answers)
            self.suite = Suite(
                self._provided, self._launcher, self._reference, private, self._solution
            )
            opened.callback(self.suite.close)
            self._memory = Memory(self.suite, self.answers, remember, cached)
            opened.callback(self._memory.save)
            self.tests_row = None
            if assignment.student_tests:
                from grader.grading.student_tests.row import TestsRow

                self.tests_row = TestsRow(self.suite, assignment.student_tests, private)
                opened.callback(self.tests_row.close)
            self._opened = opened.pop_all()
        self._file_rows, self.specs = _numbered(file_rows.blank_rows(assignment), self.suite.specs)

    def _solution(self) -> Submission | None:
        return reference_submission(self.assignment) if self.assignment.has_reference else None

    def __enter__(self) -> Grader:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._opened.close()

    @property
    def rows(self) -> list[Row]:
        """Every report's rows, as yet not run."""
        return [*self._file_rows, *(spec.row for spec in self.specs if spec.has_row)]

    def grade_path(self, path: Path, only: str | None = None, seconds: float = math.inf) -> Report:
        try:
            files = read_files(path)
        except UnusableSubmission as unusable:
            return self._select(self._unusable(unusable), self._subject(only))
        return self.grade(files, only, seconds)

    def grade(self, files: Files, only: str | None = None, seconds: float = math.inf) -> Report:
        """`seconds` cuts the assignment's own total limit shorter."""
        return self.examine(files, only, seconds, diagnose=True).report

    def examine(
        self,
        files: Files,
        only: str | None = None,
        seconds: float = math.inf,
        *,
        stop_early: bool = False,
        visible_only: bool = False,
        diagnose: bool = False,
    ) -> Grading:
        """Grade, keeping the details. With `stop_early`, nothing runs after a row loses points."""
        assignment, began, only = self.assignment, time.monotonic(), self._subject(only)
        specs = [
            spec
            for spec in self.specs
            if (spec.row.visible or not (visible_only or only == file_rows.FILE))
            and only in (None, file_rows.FILE, spec.row.subject)
        ]
        try:
            evidence = steadily(
                lambda: self._gather(files, specs, began + seconds, stop_early),
                self._forget_reference,
                files,
                assignment.limits_for(inside=self.suite.inside is not None),
                self._launcher,
            )
            report = self._report(evidence, specs)
            if diagnose:
                report = explained(report, self.suite, evidence, specs)
            grading = Grading(report, evidence.outcomes)
        except UnusableSubmission as unusable:
            grading = Grading(self._unusable(unusable))
        except UsageError:
            raise
        except Exception as error:
            detail = str(error) if isinstance(error, MachineTrouble) else traceback.format_exc()
            grading = Grading(fault_report(assignment.name, assignment.title, detail, self.rows))
        report = self._select(grading.report, only)
        if self.tests_row:
            latest = began + min(seconds, assignment.limits.total_seconds)
            report = self.tests_row.filled_in(report, files, latest)
        return replace(grading, report=replace(report, seconds=time.monotonic() - began))

    def _subject(self, only: str | None) -> str | None:
        subjects = list(dict.fromkeys(row.subject for row in self.rows if row.subject))
        if only is None or only in subjects:
            return only
        if only.strip("_") in subjects:
            return only.strip("_")
        known = ", ".join(subjects) or "none, since its tests have no tags"
        raise UsageError(f"{self.assignment.name} has no subject {only!r}. Its subjects: {known}.")

    def _select(self, report: Report, only: str | None) -> Report:
        rows = tuple(row for row in report.rows if only in (None, row.subject))
        return replace(report, rows=rows)

    def _unusable(self, unusable: UnusableSubmission) -> Report:
        rows = tuple(row.failing(unusable.verdict, unusable.failure) for row in self.rows)
        sources = ((unusable.file, unusable.text),) if unusable.text else ()
        partner = file_rows.partner_named_in(unusable.text, self.assignment)
        name, title = self.assignment.name, self.assignment.title
        return Report(name, title, rows, unusable.file, sources=sources, partner=partner)

    def _gather(self, files: Files, specs: list[Spec], latest: float, early: bool) -> Evidence:
        began = time.monotonic()
        deadline = min(latest, began + self.assignment.limits.total_seconds)
        submission = prepare(files, self.assignment)
        evidence = self._run(submission, specs, deadline, early)
        if evidence is None:
            evidence = self._run(
                prepare(files, self.assignment, python2=True), specs, deadline, early
            )
        assert evidence is not None
        evidence.deadline, now = deadline, time.monotonic()
        charged = evidence.load_seconds + sum(each.seconds for each in evidence.outcomes.values())
        if now > deadline and charged <= max(now - began, 1) * _LEAST_SHARE_OF_TIME:
            signs().certain = "time ran out, and little of it went on the student's code"
        for spec in specs:
            if evidence.outcomes[spec.id].test_code_raised:
                evidence.outcomes[spec.id] = self._settle_doubt(spec, evidence.outcomes[spec.id])
        return evidence

    def _forget_reference(self) -> None:
        """What it said while the machine was in trouble may be as wrong as the student's rows."""
        if self.assignment.has_reference:
            self._memory.forget()
            self._test_is_sound.clear()

    def _run(
        self, submission: Submission, specs: list[Spec], deadline: float, stop_early: bool
    ) -> Evidence | None:
        """None when the file turns out to need Python 2's division."""
        evidence = Evidence(submission)
        undecided = submission.may_be_python2 and not submission.python2
        with contextlib.closing(
            SuiteRun(self.suite, submission, Pace(deadline, stop_early))
        ) as run:
            run.load()
            # Less secret tests go first, so that no input can be carried into a row shown sooner.
            for visibility in VISIBILITIES:
                tier = [spec for spec in specs if spec.row.visibility == visibility]
                evidence.results |= run.run(tier)
                for spec in tier:
                    result = evidence.results[spec.id]
                    evidence.outcomes[spec.id] = outcome_of(
                        spec, result, submission, self.assignment
                    )
                if visibility == VISIBLE:
                    problems = self._note_loading(run.loading, evidence)
                    if undecided and _met_float_index(problems, evidence):
                        return None
            evidence.tampering = run.tampering
        return evidence

    def _note_loading(self, loading: Loading | None, evidence: Evidence) -> list[Raised | Stopped]:
        if loading is None:
            return []
        faults = [loading.faults[key] for key in sorted(loading.faults, key=lambda key: key[1])]
        evidence.load_seconds = loading.seconds
        evidence.load_violations = list(loading.violations)
        evidence.load_faults = [
            file_rows.explain_load_fault(fault, evidence.submission, loading.job.limits)
            for fault in faults[:20]
        ]
        if loading.hopeless and not faults:
            summary, _ = errors.explain_stop(loading.hopeless, self.assignment.limits, 0)
            evidence.load_faults = [(loading.hopeless.verdict, Failure(summary))]
        return [fault.problem for fault in faults]

    def _settle_doubt(self, spec: Spec, outcome: Outcome) -> Outcome:
        """A test whose own code fails is at fault only if it fails for the reference too."""
        if self.assignment.has_reference and spec.id not in self._test_is_sound:
            peers = [peer for peer in self.specs if peer.group == spec.group and "::" in peer.group]
            reference = replace(reference_submission(self.assignment), may_be_python2=False)
            evidence = self._run(reference, peers or [spec], math.inf, stop_early=False)
            assert evidence is not None
            self._test_is_sound |= {
                id: not each.test_code_raised for id, each in evidence.outcomes.items()
            }
        row = outcome.row
        blames_student = row.verdict is not Verdict.GRADER_FAULT
        if not self._test_is_sound.get(spec.id, blames_student):
            return replace(outcome, row=row.failing(Verdict.GRADER_FAULT, NOT_YOUR_FAULT))
        if blames_student:
            return outcome
        failure = row.failure
        if failure is NOT_YOUR_FAULT:
            failure = Failure("The test could not use what your code gave it.")
        return replace(outcome, row=replace(row, verdict=Verdict.WRONG, failure=failure))

    def _report(self, evidence: Evidence, specs: list[Spec]) -> Report:
        outcomes = [evidence.outcomes[spec.id] for spec in specs]
        tests = [outcome for spec, outcome in zip(specs, outcomes, strict=True) if spec.has_row]
        scored = score(self.assignment, evidence, self._file_rows, tests)
        return Report(
            assignment=self.assignment.name,
            title=self.assignment.title,
            rows=tuple(_each_detail_once(scored.rows)),
            file=evidence.submission.main.name,
            notes=tuple(scored.notes),
            leaderboard=tuple(each.leaderboard for each in outcomes if each.leaderboard),
            sources=tuple(
                (source.name, source.as_written) for source in evidence.submission.sources
            ),
            partner=scored.partner,
            checked_calls=sum(outcome.calls for outcome in outcomes),
            worth_a_look=self._worth_a_look(evidence),
        )

    def _worth_a_look(self, evidence: Evidence) -> tuple[str, ...]:
        reasons = [
            f"The code replaced {name} as it was imported." for name in evidence.tampering[:3]
        ]
        reasons += filter(None, (outcome.suspicion for outcome in evidence.outcomes.values()))
        if self.suite.inside:  # elsewhere there is nothing in its process to find
            reasons += signs_of_tampering(evidence.submission)
        return tuple(dict.fromkeys(reasons))


def _each_detail_once(rows: Sequence[Row]) -> Iterator[Row]:
    """One mistake in a suite may cost many rows."""
    told = set()
    for row in rows:
        yield replace(row, staff_detail="") if row.staff_detail in told else row
        told.add(row.staff_detail or None)


def _met_float_index(load_problems: list[Raised | Stopped], evidence: Evidence) -> bool:
    at_import = (isinstance(each, Raised) and errors.is_float_index(each) for each in load_problems)
    return any(at_import) or any(outcome.float_index for outcome in evidence.outcomes.values())


def _numbered(about_file: list[Row], specs: list[Spec]) -> tuple[list[Row], list[Spec]]:
    """Rows without a @number get the lowest that are free."""
    taken = {spec.row.number.partition(".")[0] for spec in specs}
    free = (str(number) for number in itertools.count(1) if str(number) not in taken)

    def numbered(row: Row) -> Row:
        return row if row.number else replace(row, number=next(free))

    return (
        [numbered(row) for row in about_file],
        [replace(spec, row=numbered(spec.row)) if spec.has_row else spec for spec in specs],
    )
