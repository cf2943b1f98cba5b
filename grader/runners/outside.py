"""Tests that run outside the sandbox: collected once by pytest, then run for each submission."""

from __future__ import annotations

import contextlib
import io
import math
import os
import time
import traceback
import unittest
from collections.abc import Callable, Sequence
from typing import Any

import pytest
from _pytest._io import TerminalWriter
from _pytest.config import _prepareconfig

from grader.checks.connection import Connection
from grader.checks.context import TestContext, current, refuse_one_process, running
from grader.checks.result import MissingTest, TestResult
from grader.model.errors import BrokenSuite, UsageError
from grader.runners import fixtures
from grader.runners.discover import SuiteFiles
from grader.runners.lifetime import Pace, run_in_turn
from grader.runners.outside_results import result_of_test, suite_traceback
from grader.runners.specs import Spec, spec_of
from grader.runners.surroundings import Surroundings
from grader.sandbox.child.inside import marks
from grader.sandbox.child.inside.absent import Absent
from grader.sandbox.child.inside.with_unittest import FirstProblem
from grader.sandbox.sandbox import Sandbox

# The last is left out for safety: its fixture would swallow a failure.
_UNUSED_PLUGINS = (
    *("terminal", "terminalprogress", "cacheprovider", "stepwise", "doctest", "junitxml"),
    *("pastebin", "logging", "warnings", "faulthandler", "setuponly", "setupplan"),
    *("unraisableexception", "threadexception", "subtests"),
)


class _Protocol:
    """Runs a test's phases directly. pytest's own reports cost more than most tests do."""

    def __init__(self) -> None:
        self.collection_errors: list[BaseException] = []
        self.job: Any = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self) -> bool:
        self.job()
        return True

    def pytest_exception_interact(self, call: pytest.CallInfo[Any]) -> None:
        if call.excinfo:
            error = call.excinfo.value
            self.collection_errors.append(error.__cause__ or error)


class OutsideSuite:
    """The one place that uses pytest's private names, which is why its major version is pinned."""

    def __init__(self, files: SuiteFiles, reference: Connection) -> None:
        self._files, self._reference = files, reference
        self._assignment = assignment = files.assignment
        self._config: pytest.Config | None = None
        self._items: dict[str, Any] = {}
        self._protocol = _Protocol()
        # With no submission at all, so that the rows cannot depend on one.
        self._student, self._pace = Connection(assignment, None), Pace(math.inf)
        try:
            self._surroundings = Surroundings(files)
        except SyntaxError as error:
            raise self._broken(error) from None
        with self._surroundings.entered():
            context, failure = self._attempt(self._import, collecting=True)
        if failure is not None:
            self.close()
            raise failure if isinstance(failure, UsageError) else self._broken(failure)
        self._imports_student = bool(context.touched)
        self._stale = self._keeps_objects = False
        self.specs = [self._spec(key, item) for key, item in self._items.items()]

    def _broken(self, error: BaseException) -> BrokenSuite:
        error = getattr(error, "cause", error)  # pytest wraps an error in a conftest.py
        what = suite_traceback(error) + "".join(traceback.format_exception_only(error)).rstrip()
        return BrokenSuite(f"{self._assignment.folder}: the suite cannot be imported:\n{what}")

    def _spec(self, key: str, item: Any) -> Spec:
        described, file = marks.describe_item(item, key), item.nodeid.partition("::")[0]
        if self._files.is_unittest(file) and described["name"] == item.name:
            described["name"] += f" ({item.path.stem}.{item.cls.__name__})"
        return spec_of(
            described, self._assignment, inside=False, uses_api=self._files.uses_api(file)
        )

    def _configure(self) -> pytest.Config:
        folder = self._assignment.folder
        arguments = [
            *(str(folder / path) for path in self._files.outside),
            *("-c", os.devnull, f"--rootdir={folder}", f"--confcutdir={folder}", "--assert=plain"),
            *("--import-mode=importlib", "--capture=no", "--disable-plugin-autoload"),
            *("-p", "pytest_timeout"),
            *(f"-pno:{name}" for name in _UNUSED_PLUGINS),
        ]
        # The grade must not depend on the options of whoever runs it.
        own = {name: os.environ.pop(name) for name in list(os.environ) if name[:7] == "PYTEST_"}
        try:
            return _prepareconfig(arguments, [self._protocol, fixtures])
        finally:
            os.environ.update(own)

    def _import(self) -> None:
        self.close()
        self._protocol = _Protocol()
        self._config = config = self._configure()
        # Both would come from the terminal plugin. pytest-timeout writes stacks there.
        config.option.verbose = 0
        config.get_terminal_writer = lambda: TerminalWriter(io.StringIO())  # type: ignore[method-assign]
        config._do_configure()
        session = pytest.Session.from_config(config)
        config.hook.pytest_sessionstart(session=session)
        config.hook.pytest_collection(session=session)
        if self._protocol.collection_errors:
            raise self._protocol.collection_errors[0]
        items: list[Any] = []
        for file in self._files.outside:
            own = [item for item in session.items if item.nodeid.partition("::")[0] == file]
            if self._files.is_unittest(file):  # unittest has no other tests, and sorts its classes
                own = sorted(filter(_is_unittest, own), key=lambda item: item.nodeid.split("::")[1])
            items += own
        self._items = marks.by_key(items)

    def close(self) -> None:
        if self._config:
            self._config._ensure_unconfigure()
            self._config = None
        self._surroundings.forget_modules()

    def _attempt(
        self, body: Callable[[], object], collecting: bool = False
    ) -> tuple[TestContext, BaseException | None]:
        """Run a test, or import the suite, and return whatever ended it."""
        context = TestContext(
            self._student, self._reference, collecting, self._surroundings.unshared
        )
        if isinstance(self._student.channel, Sandbox):
            self._student.channel.renew_budget()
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
        surroundings = self._surroundings
        if self._student.worker_died:
            self.end_process()
        if self._stale and not self._import_failure:  # it holds an earlier sandbox's names
            context, error = self._attempt(self._import, collecting=True)
            self._stale, self._keeps_objects = False, bool(self._student.history)
            if error is not None:
                self._import_failure = result_of_test(context, error, None, surroundings)
        if self._import_failure:
            return self._import_failure
        if (item := self._items.get(spec.marks["key"])) is None:
            return TestResult(MissingTest())
        assert self._config
        self._protocol.job = lambda: self._phases(item, following, shared)
        generous = 2 * self._assignment.limits.wall_seconds  # for the test's own code too
        seconds = max(0.1, min(generous, self._pace.deadline - time.monotonic() + 2))
        vars(self._config)["_env_timeout"] = seconds  # where pytest-timeout looks
        marks.forget_results(item.function)
        context, error = self._attempt(
            lambda: item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
        )
        return result_of_test(context, error, item.function, surroundings)

    def _phases(self, item: Any, following: Spec | None, shared: bool) -> None:
        if not item._request:
            item._initrequest()
        student, set_up_in_sandbox = self._student, True
        try:
            if watching := fixtures.NEED_ONE_PROCESS.intersection(item.fixturenames):
                refuse_one_process(f"The test uses the fixture {min(watching)}")
            for value in item.callspec.params.values() if hasattr(item, "callspec") else ():
                if type(value) is Absent:
                    value()
            item.ihook.pytest_runtest_setup(item=item)
            set_up_in_sandbox = bool(student.history)
            if _is_unittest(item):
                _run_case(item.cls(item.originalname))
            else:
                item.runtest()
        finally:
            # Fixtures that were made in a sandbox cannot outlive it.
            keep = (shared and not student.worker_died) or not set_up_in_sandbox
            key = following.marks["key"] if following and keep and not self._pace.stop_early else ""
            try:
                item.ihook.pytest_runtest_teardown(item=item, nextitem=self._items.get(key))
            finally:
                item._request, item.funcargs = False, None
                if item.cls:  # so that the next submission gets a new instance
                    vars(item).pop("_instance", None)
                    item._obj = None


def _is_unittest(item: Any) -> bool:
    return item.cls is not None and issubclass(item.cls, unittest.TestCase)


def _run_case(case: unittest.TestCase) -> None:
    result = FirstProblem()
    result.failfast = True  # later subtests would make their calls the ones that are retold
    case.run(result)
    if result.subtest:
        current().notes[f"The first failing subtest: {result.subtest}"] = None
    if result.problem is not None:
        raise result.problem
