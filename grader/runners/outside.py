"""Tests that run outside the sandbox: imported once, then run for each submission."""

from __future__ import annotations

import contextlib
import io
import math
import random
import time
import traceback
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from grader.checks.connection import Connection, Description
from grader.checks.context import TestContext, running
from grader.checks.result import MissingTest, TestResult
from grader.model.assignment import module_name
from grader.model.errors import BrokenSuite, UsageError
from grader.runners.discover import SuiteFiles
from grader.runners.known_passes import KnownPasses
from grader.runners.lifetime import Pace, run_in_turn
from grader.runners.outside_results import result_of_test, suite_traceback
from grader.runners.plain_tests import NeedsPytest, PlainTests, may_be_plain
from grader.runners.purity import ModuleState, suite_is_pure
from grader.runners.specs import Spec, spec_of
from grader.runners.surroundings import Surroundings
from grader.sandbox.child.inside import marks
from grader.sandbox.sandbox import Sandbox

if TYPE_CHECKING:
    from grader.runners.pytest_tests import PytestTests


class OutsideSuite:
    """`passes` is None for a suite whose tests must always be run."""

    _tests: PlainTests | PytestTests | None = None

    def __init__(self, files: SuiteFiles, reference: Connection) -> None:
        self._files, self._reference = files, reference
        self._assignment = assignment = files.assignment
        # With no submission at all, so that the rows cannot depend on one.
        self._student, self._pace = Connection(assignment, None), Pace(math.inf)
        try:
            self._surroundings = surroundings = Surroundings(files)
        except SyntaxError as error:
            raise self._broken(error) from None
        self._is_plain: bool = may_be_plain(files, surroundings)
        chance = random.getstate()
        with surroundings.entered():
            context, failure = self._attempt(self._import, collecting=True)
        if failure is not None:
            self.close()
            raise failure if isinstance(failure, UsageError) else self._broken(failure)
        assert self._tests
        self._imports_student = bool(context.touched)
        self._stale = self._keeps_objects = False
        self.specs = [
            spec_of(
                each, assignment, inside=False, uses_api=files.uses_api(each["id"].split("::")[0])
            )
            for each in self._tests.describe()
        ]
        self.sources = surroundings.sources
        self.passes: KnownPasses | None = None
        stand_alone = self._is_plain and assignment.sandbox in ("test", "subject")
        # A module that is imported later, by a test or for each submission, could not be watched.
        modules = surroundings.suite_modules() if stand_alone and not self._imports_student else []
        is_settled = len(modules) == len(self.sources) and random.getstate() == chance
        if is_settled and suite_is_pure(self.sources):
            self._state = ModuleState(modules, surroundings.unshared.words)
            self.passes = KnownPasses() if self._state.is_untouched() else None

    def _broken(self, error: BaseException) -> BrokenSuite:
        error = getattr(error, "cause", error)  # pytest wraps an error in a conftest.py
        what = suite_traceback(error) + "".join(traceback.format_exception_only(error)).rstrip()
        return BrokenSuite(f"{self._assignment.folder}: the suite cannot be imported:\n{what}")

    def _import(self) -> None:
        self.close()
        if self._is_plain:
            self._tests = PlainTests(self._files, self._surroundings)
            with contextlib.suppress(NeedsPytest):
                return self._tests.collect()
            self._is_plain = False
            self.close()
        from grader.runners.pytest_tests import PytestTests

        self._tests = PytestTests(self._files)
        self._tests.collect()

    def close(self) -> None:
        if self._tests:
            self._tests.close()
        self._surroundings.forget_modules()

    def _attempt(
        self, body: Callable[[], object], collecting: bool = False
    ) -> tuple[TestContext, BaseException | None]:
        """Run a test, or import the suite, and return whatever ended it."""
        context = TestContext(
            self._student, self._reference, collecting, self._surroundings.unshared
        )
        self._reference.end_worker()
        self._surroundings.unshared.start_test()
        context.captured_stdout = output = io.StringIO()
        error = None
        with running(context), contextlib.redirect_stdout(output):
            try:
                body()
            except KeyboardInterrupt:
                raise
            except BaseException as raised:
                error = raised
        if output.getvalue().strip():
            context.notes[output.getvalue().strip()] = None
        return context, context.latched or error

    def run(self, student: Connection, specs: Sequence[Spec], pace: Pace) -> dict[str, TestResult]:
        """No worker outlives this, so what these tests show a student stays with them."""
        self._student, self._pace = student, pace
        self._stale, self._keeps_objects = self._imports_student, False
        self._import_failure: TestResult | None = None
        with self._surroundings.entered():
            return run_in_turn(self, self._assignment.sandbox, specs, pace)

    def end_process(self) -> None:
        self._student.end_worker()
        self._stale |= self._keeps_objects

    def hand_on_process(self) -> None:
        if self._keeps_objects:
            self.end_process()
        self._student.forget_objects()

    def run_test(self, spec: Spec, following: Spec | None, shared: bool) -> TestResult:
        sandbox = self._student.channel
        assert isinstance(sandbox, Sandbox)
        if self._student.worker_died:
            self.end_process()
        if self._stale and not self._import_failure:  # it holds an earlier sandbox's names
            sandbox.start_test()
            context, error = self._attempt(self._import, collecting=True)
            self._stale, self._keeps_objects = False, bool(self._student.history)
            if error is not None:
                self._import_failure = result_of_test(context, error, None, self._surroundings)
        if self._import_failure:
            return self._import_failure
        sandbox.start_test()
        names = self._names_in(sandbox)
        if self.passes and names and (known := self.passes.follow(spec.id, names, sandbox)):
            return known
        result, ahead = self._run_code(spec, following, shared), sandbox.lookahead
        if self.passes and (ahead.was_in_vain or not self._state.is_untouched()):
            self.passes = None
        if ahead.was_in_vain:
            self.end_process()
            return self.run_test(spec, following, shared)
        # A test that lists the names, as `dir` does, touches one that is no word of the suite.
        words = self._surroundings.unshared.words
        is_known = result.touched <= words and not self._student.names_have_changed
        if self.passes and names and ahead.heard is not None and is_known:
            self.passes.learn(spec.id, names, ahead.heard, result)
        return result

    def _names_in(self, sandbox: Sandbox) -> Description | None:
        """What a test can know before its first call, if its passes may be remembered."""
        loading = sandbox.loading  # not made here, since the file may only ever run as a program
        if not (self.passes and loading and loading.forks) or loading.faults or loading.hopeless:
            return None
        module = module_name(self._assignment.file)
        if module not in self._student.descriptions:
            self._attempt(lambda: self._student.describe(module))
            sandbox.start_test()
        if (names := self._student.descriptions.get(module)) is None:
            self.end_process()
        return names

    def _run_code(self, spec: Spec, following: Spec | None, shared: bool) -> TestResult:
        tests, key = self._tests, spec.marks["key"]
        if not tests or (function := tests.functions.get(key)) is None:
            return TestResult(MissingTest())

        def heir(set_up_in_sandbox: bool) -> str:
            """Fixtures that were made in a sandbox cannot outlive it."""
            keep = (shared and not self._student.worker_died) or not set_up_in_sandbox
            return (
                following.marks["key"] if following and keep and not self._pace.stop_early else ""
            )

        generous = 2 * self._assignment.limits.wall_seconds  # for the test's own code too
        seconds = max(0.1, min(generous, self._pace.deadline - time.monotonic() + 2))
        context, error = self._attempt(lambda: tests.run(key, heir, seconds))
        result = result_of_test(context, error, function, self._surroundings)
        marks.forget_results(function)
        return result
