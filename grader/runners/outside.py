"""Suites written for pytest: collected once, then run again for each submission."""

from __future__ import annotations

import functools
import io
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unittest import TestCase

import pytest
from _pytest._io import TerminalWriter
from _pytest.config import _prepareconfig

from grader.checks.context import current
from grader.checks.surroundings import forget_modules
from grader.runners import fixtures
from grader.runners.bench import Bench
from grader.runners.specs import Outcome, Spec, describe_test
from grader.runners.unittest_runner import run_case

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


def _may_hand_on(bench: Bench, outcome: Outcome, following: Spec | None) -> bool:
    """With `sandbox = "subject"`, a clean pass saves the next test of that subject a fork."""
    row = outcome.row
    same_subject = following and row.subject and following.row.subject == row.subject
    clean = row.passed and not (row.notes or outcome.violations or bench.student.worker_died)
    return bool(bench.student.assignment.sandbox == "subject" and same_subject and clean)


class PytestRunner:
    def __init__(self, folder: Path, paths: Sequence[Path]) -> None:
        self._folder = folder
        self._paths = paths
        self._config: pytest.Config | None = None
        self._items: dict[str, Any] = {}
        self._protocol = _Protocol()
        self._imports_student = False

    def _configure(self) -> pytest.Config:
        arguments = [
            *map(str, self._paths),
            *("-c", os.devnull, f"--rootdir={self._folder}", f"--confcutdir={self._folder}"),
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
        helpers = [path.stem for path in self._folder.glob("*.py") if path not in self._paths]
        assignment = current().student.assignment
        theirs = (assignment.file, *assignment.other_files)  # rewriting would load a namesake
        pytest.register_assert_rewrite(*(name for name in helpers if f"{name}.py" not in theirs))
        session = pytest.Session.from_config(config)
        config.hook.pytest_sessionstart(session=session)
        config.hook.pytest_collection(session=session)
        if self._protocol.collection_errors:
            raise self._protocol.collection_errors[0]
        self._items = {item.nodeid: item for item in session.items}

    def collect(self, bench: Bench) -> list[Spec]:
        trial, error = bench.attempt(self._import, collecting=True)
        if error is not None:
            raise error
        self._imports_student = bool(trial.touched)
        return [
            describe_test(
                id, item.function, item.originalname, item.cls, item.name[len(item.originalname) :]
            )
            for id, item in self._items.items()
        ]

    def run(self, bench: Bench, specs: Sequence[Spec]) -> dict[str, Outcome]:
        outcomes: dict[str, Outcome] = {}
        stale = self._imports_student
        bench.student.end_worker()
        keeps_objects = second_hand = False
        for position, spec in enumerate(specs):
            if outcome := bench.not_run(spec):
                outcomes[spec.id] = outcome
                continue
            if stale:  # its module-level names are those of an earlier submission or sandbox
                forget_modules(self._folder)
                trial, error = bench.attempt(self._import, collecting=True)
                if error is not None or spec.id not in self._items:
                    error = error or LookupError(f"{spec.id} exists for some submissions only")
                    rest = specs[position:]
                    return outcomes | {s.id: bench.outcome(s, None, trial, error) for s in rest}
                keeps_objects = bool(bench.student.history)
            following = specs[position + 1] if position + 1 < len(specs) else None
            outcomes[spec.id], shared = self._run_item(bench, spec, following)
            if second_hand and not outcomes[spec.id].row.passed:
                bench.student.end_worker()  # only a fresh process may fail a test
                outcomes[spec.id], shared = self._run_item(bench, spec, following)
            second_hand = not (shared or keeps_objects) and _may_hand_on(
                bench, outcomes[spec.id], following
            )
            if second_hand:
                bench.student.forget_objects()
            elif not shared:
                bench.student.end_worker()
            stale = keeps_objects and not shared
        return outcomes

    def _run_item(self, bench: Bench, spec: Spec, following: Spec | None) -> tuple[Outcome, bool]:
        """The outcome, and whether the following test goes on in the same sandbox."""
        item, student = self._items[spec.id], bench.student
        is_unittest = item.cls is not None and issubclass(item.cls, TestCase)
        scope = student.assignment.sandbox
        same_class = following and item.cls and following.group == spec.group
        shared = bool(scope == "suite" or (same_class and (scope == "class" or is_unittest)))

        def phases() -> None:
            nonlocal shared
            if not item._request:
                item._initrequest()
            set_up_in_sandbox = True
            try:
                item.ihook.pytest_runtest_setup(item=item)
                set_up_in_sandbox = bool(student.history)
                if is_unittest:
                    run_case(item.cls(item.originalname))
                else:
                    item.runtest()
            finally:
                shared = shared and not student.worker_died
                # Fixtures that were made in a sandbox cannot outlive it.
                keep = following and not bench.stop_early and (shared or not set_up_in_sandbox)
                next_item = self._items.get(following.id) if following and keep else None
                try:
                    item.ihook.pytest_runtest_teardown(item=item, nextitem=next_item)
                finally:
                    item._request, item.funcargs = False, None
                    if item.cls:  # so that the next submission gets a new instance
                        vars(item).pop("_instance", None)
                        item._obj = None

        assert self._config
        self._protocol.job = phases
        self._config._env_timeout = bench.suite_seconds  # type: ignore[attr-defined]
        body = functools.partial(item.ihook.pytest_runtest_protocol, item=item, nextitem=None)
        return bench.run(spec, item.function, body), shared

    def close(self) -> None:
        if self._config:
            self._config._ensure_unconfigure()
            self._config = None
