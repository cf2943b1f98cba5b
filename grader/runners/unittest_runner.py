"""Suites written for unittest. They run as unittest would run them, one sandbox to a class."""

from __future__ import annotations

import contextlib
import functools
import signal
import sys
import threading
import unittest
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from grader.checks.context import Trial, current
from grader.checks.introspection import SuiteType
from grader.checks.modules import RERUN, STAR
from grader.checks.surroundings import forget_modules
from grader.runners.bench import Bench, SuiteTimeout
from grader.runners.specs import Outcome, Spec, describe_test, marked


class _FirstProblem(unittest.TestResult):
    """Keeps the exception itself, where unittest would keep its text."""

    problem: BaseException | None = None

    def _keep(self, problem: BaseException) -> None:
        if self.problem is None or isinstance(self.problem, unittest.SkipTest):
            self.problem = problem

    def addError(self, test: unittest.TestCase, err: Any) -> None:
        self._keep(err[1])

    addFailure = addError

    def addSubTest(self, test: unittest.TestCase, subtest: Any, err: Any) -> None:
        if err is not None:
            self._keep(err[1])
            # Later subtests would make their own calls the ones that the message retells.
            self.failfast = True
            if not marked(getattr(test, test._testMethodName), "__hide_errors__"):
                current().notes[f"The first failing subtest: {subtest._subDescription()}"] = None

    def addSkip(self, test: unittest.TestCase, reason: str) -> None:
        if not hasattr(test, "test_case"):  # a skipped subtest leaves the others to decide
            self._keep(unittest.SkipTest(reason))

    def addExpectedFailure(self, test: unittest.TestCase, err: Any) -> None:
        """As it should."""

    def addUnexpectedSuccess(self, test: unittest.TestCase) -> None:
        self._keep(AssertionError("This was expected to fail, and it passed."))


def run_case(case: unittest.TestCase) -> None:
    result = _FirstProblem()
    case.run(result)
    if result.problem is not None:
        raise result.problem


@contextlib.contextmanager
def _alarm(seconds: float) -> Iterator[None]:
    def ring(*_: object) -> None:
        raise SuiteTimeout(f"the test's own code was still running after {seconds:g} seconds")

    if not hasattr(signal, "SIGALRM") or threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


def _flatten(tests: Any) -> Iterator[unittest.TestCase]:
    for test in tests:
        yield from _flatten(test) if isinstance(test, unittest.TestSuite) else [test]


class UnittestRunner:
    """One file, imported anew for each submission so that nothing is carried between them."""

    def __init__(self, folder: Path, path: Path) -> None:
        self._folder = folder
        self._path = path
        self._file = path.relative_to(folder).as_posix()
        self._name = self._file.removesuffix(".py").replace("/", ".")
        self._cases: dict[str, unittest.TestCase] = {}
        self._module = ModuleType(self._name)

    @functools.cached_property
    def _code(self) -> Any:
        return compile(self._path.read_bytes(), str(self._path), "exec", dont_inherit=True)

    def _import(self, bench: Bench) -> None:
        forget_modules(self._folder)  # a helper may hold objects of a sandbox that has ended
        self._module = module = sys.modules[self._name] = ModuleType(self._name)
        vars(module)["type"] = SuiteType
        vars(module).update(__file__=str(self._path), __package__=self._name.rpartition(".")[0])
        with _alarm(bench.suite_seconds):
            exec(self._code, vars(module))
        self._cases = {}
        for case in _flatten(unittest.TestLoader().loadTestsFromModule(module)):
            id = f"{self._file}::{type(case).__name__}::{case._testMethodName}"
            self._cases[f"{id}[{len(self._cases)}]" if id in self._cases else id] = case

    def collect(self, bench: Bench) -> list[Spec]:
        _, error = bench.attempt(lambda: self._import(bench), collecting=True)
        if error is not None:
            raise error
        return [
            describe_test(
                id,
                getattr(case, case._testMethodName),
                f"{case._testMethodName} ({self._path.stem}.{type(case).__name__})",
                type(case),
            )
            for id, case in self._cases.items()
        ]

    def run(self, bench: Bench, specs: Sequence[Spec]) -> dict[str, Outcome]:
        outcomes: dict[str, Outcome] = {}
        while waiting := [spec for spec in specs if spec.id not in outcomes]:
            group = [spec for spec in waiting if spec.group == waiting[0].group]
            bench.student.end_worker()
            outcomes.update(self._run_class(bench, group))
        return outcomes

    def _run_class(self, bench: Bench, specs: list[Spec]) -> Iterator[tuple[str, Outcome]]:
        """Stops short if the sandbox dies, so that the rest get a new one and a new set-up."""
        if outcome := bench.not_run(specs[0]):
            yield specs[0].id, outcome
            return
        set_up, error = bench.attempt(lambda: self._import(bench), collecting=True)
        if error is None:
            imported = set_up
            set_up, error = bench.attempt(lambda: self._set_up(bench, specs[0]))
            _inherit(set_up, imported)
        if error is not None:
            for spec in specs:
                yield spec.id, bench.outcome(spec, self._function(spec), set_up, error)
            return
        for spec in specs:
            body = functools.partial(self._run_test, bench, spec, set_up)
            yield spec.id, bench.not_run(spec) or bench.run(spec, self._function(spec), body)
            if bench.student.worker_died:
                break
        bench.attempt(lambda: self._tear_down(bench, specs[0]))

    def _function(self, spec: Spec) -> Any:
        case = self._cases.get(spec.id)
        return getattr(case, case._testMethodName) if case else None

    def _set_up(self, bench: Bench, spec: Spec) -> None:
        owner = type(self._cases[spec.id])
        with _alarm(bench.suite_seconds):
            getattr(self._module, "setUpModule", lambda: None)()
            if not getattr(owner, "__unittest_skip__", False):
                owner.setUpClass()

    def _run_test(self, bench: Bench, spec: Spec, set_up: Trial) -> None:
        _inherit(current(), set_up)
        with _alarm(bench.suite_seconds):
            run_case(self._cases[spec.id])

    def _tear_down(self, bench: Bench, spec: Spec) -> None:
        owner = type(self._cases[spec.id])
        with _alarm(bench.suite_seconds), contextlib.ExitStack() as afterwards:
            afterwards.callback(unittest.case.doModuleCleanups)
            afterwards.callback(getattr(self._module, "tearDownModule", lambda: None))
            afterwards.callback(owner.doClassCleanups)
            if not getattr(owner, "__unittest_skip__", False):
                owner.tearDownClass()

    def close(self) -> None:
        sys.modules.pop(self._name, None)


def _inherit(trial: Trial, set_up: Trial) -> None:
    """A test rests on its set-up, and so on any rule that was broken there."""
    trial.violations += set_up.violations
    trial.sent ^= set_up.sent
    trial.touched |= set_up.touched & {STAR, RERUN}
    trial.foreign_patch = trial.foreign_patch or set_up.foreign_patch
