"""Running instrumented and edited copies of the student's code, confined like the original."""

from __future__ import annotations

import ast
import contextlib
import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from grader.checks.result import TestResult
from grader.diagnosis.code import Code
from grader.diagnosis.evidence import STOPPED, Attempt, Evidence, evidence_of
from grader.diagnosis.instrument import instrumented
from grader.diagnosis.trace import Entry, read_entries
from grader.model.assignment import Assignment
from grader.model.report import VISIBILITIES, Row, Verdict
from grader.runners.lifetime import Pace
from grader.runners.specs import Spec
from grader.runners.suite import Suite, SuiteRun
from grader.sandbox.budget import Budget
from grader.sandbox.process import tapping_traces
from grader.sandbox.sandbox import Sandbox
from grader.sandbox.wire import decoding, values
from grader.sandbox.wire.messages import CallRequest
from grader.sandbox.wire.replies import Reply, shaped
from grader.submission.model import Submission

# Calls and turns of loops, for each call that a test makes.
_STEPS_IF_ENDLESS, _STEPS_WATCHED, _STEPS_CONFIRMED = 1000, 10_000, 200_000
_SCREENING_SECONDS = 5  # only for what counts no steps, such as `10 ** 10 ** 10`
_decode = decoding.decoder(lambda reference: None)


@dataclass(frozen=True)
class Rerun:
    evidence: Evidence
    entries: list[Entry]  # only if it failed


@dataclass(frozen=True)
class Lab:
    """`judge` makes a test's row. Nothing runs after `deadline`."""

    suite: Suite
    specs: Sequence[Spec]
    judge: Callable[[Spec, TestResult, Submission], Row]
    deadline: float

    @property
    def assignment(self) -> Assignment:
        return self.suite.provided.assignment

    def watch_tests(self, code: Code, rows: Sequence[str], is_endless: bool) -> dict[str, Rerun]:
        submission = instrumented(code, _watched_steps(is_endless), detailed=True)
        return self._run(code, submission, rows, lambda rerun: False)

    def try_tests(
        self,
        edited: Submission,
        tests: Sequence[Evidence],
        gives_up: Callable[[Evidence], bool] = lambda e: False,
    ) -> dict[str, Rerun]:
        """The code is instrumented only if it may well not end, or if its calls need taping."""
        rows = [each.row.id for each in tests]
        failing = [each for each in tests if not each.row.passed]
        if all(
            each.row.verdict not in STOPPED and each.attempt and each.attempt.is_plain
            for each in failing
        ) and any(each.attempt and can_be_made_alone(each.attempt, edited) for each in failing):
            return self._run(None, edited, rows, gives_up)
        code = Code(edited)
        return self._run(code, instrumented(code, _STEPS_CONFIRMED, detailed=False), rows, gives_up)

    def _run(
        self,
        code: Code | None,
        submission: Submission,
        rows: Sequence[str],
        gives_up: Callable[[Evidence], bool],
    ) -> dict[str, Rerun]:
        by_id = {spec.id: spec for spec in self.specs}
        wanted = {row: by_id[row] for row in rows}
        reruns: dict[str, Rerun] = {}

        def note(spec: Spec, result: TestResult) -> None:
            written = tap.take()
            if spec.id in wanted:
                evidence = evidence_of(self.judge(wanted[spec.id], result, submission), result)
                entries = read_entries(written, code) if code and not evidence.row.passed else []
                reruns[spec.id] = Rerun(evidence, entries)
                # The clock stopped what counts no steps, and would have to again.
                pace.stopping = gives_up(evidence) or evidence.row.verdict is Verdict.OUT_OF_TIME

        pace = Pace(self.deadline, after_test=note)
        with (
            tapping_traces() as tap,
            contextlib.closing(SuiteRun(self.suite, submission, pace)) as run,
        ):
            for visibility in VISIBILITIES:
                if not pace.stopping:
                    run.run([spec for spec in wanted.values() if spec.row.visibility == visibility])
        return reruns

    def _sandbox(self, submission: Submission) -> contextlib.closing[Sandbox]:
        return contextlib.closing(
            Sandbox(self.suite.launcher, self.suite.provided, submission, self.deadline)
        )

    def watch_calls(
        self, code: Code, series: Sequence[Sequence[Attempt]], is_endless: bool
    ) -> list[list[Entry]]:
        """Each series in a fresh process, with no test round it. See `can_be_made_alone`."""
        found: list[list[Entry]] = []
        submission = instrumented(code, _watched_steps(is_endless), detailed=True)
        with tapping_traces() as tap, self._sandbox(submission) as sandbox:
            for attempts in series:
                sandbox.end_worker()
                sandbox.start_test()
                for attempt in attempts:
                    given = attempt.files.items()
                    files = {n: d.encode() if isinstance(d, str) else d for n, d in given}
                    case = [[*attempt.args], {**attempt.kwargs}, attempt.stdin, files]
                    _call(sandbox, [submission.main.module, attempt.name], case)
                found.append(read_entries(tap.take(), code))
        return found

    @contextlib.contextmanager
    def screening(self, submission: Submission) -> Iterator[Screen]:
        """Its process is started only if it is used."""
        # The replay makes its own copies of the modules, so there is nothing to load.
        nothing = ast.Module([], [])
        main, *helpers = (
            type(s)(s.name, s.module, s.text, nothing, nothing) for s in submission.sources
        )
        with self._sandbox(Submission(main, tuple(helpers))) as sandbox:
            yield Screen(sandbox, self.deadline)


class Screen:
    """The judge's end of `sandbox/child/replay.py`."""

    def __init__(self, sandbox: Sandbox, deadline: float) -> None:
        self._sandbox = sandbox
        self._deadline = deadline

    def grades(self, *arguments: Any, allowance: int) -> tuple[list[Any], int]:
        """For the first edits their grades and the calls they mend, and the steps taken."""
        request = pickle.dumps(arguments)
        self._sandbox.budget = Budget(_SCREENING_SECONDS, 10 * _SCREENING_SECONDS, self._deadline)
        reply = _call(self._sandbox, [None, "screen"], [[request, allowance], None, None, None])
        if reply.outcome == "stopped":  # by what counts no steps, as the next edits would be
            return [], allowance
        grades, steps = shaped(reply.value, list, int) if reply.outcome == "returned" else ([], 0)
        return [shaped(each, int, int) for each in grades], abs(steps)


def can_be_made_alone(attempt: Attempt, submission: Submission) -> bool:
    """Whether it calls a function at the top level of the main file, with plain values."""
    functions = (n.name for n in submission.main.runnable.body if isinstance(n, ast.FunctionDef))
    return not attempt.is_method and attempt.name in functions and attempt.is_plain


def _watched_steps(is_endless: bool) -> int:
    return _STEPS_IF_ENDLESS if is_endless else _STEPS_WATCHED


def _call(sandbox: Sandbox, target: list[Any], case: list[Any]) -> Reply:
    request = values.encode([*CallRequest("call", target, [case], [])], lambda value: None)
    return sandbox.exchange(request, 1, _decode)[0]
