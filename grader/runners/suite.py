"""An assignment's tests: found, collected once, and run for any number of submissions."""

from __future__ import annotations

import ast
import contextlib
import math
import re
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from grader.checks.connection import Remote
from grader.checks.surroundings import forget_modules, surroundings
from grader.model.assignment import Assignment
from grader.model.errors import BrokenSuite, UsageError
from grader.runners.bench import Bench
from grader.runners.specs import Outcome, Spec
from grader.runners.unittest_runner import UnittestRunner
from grader.sandbox.job import STAND_INS

_NOT_TESTS = {"examples", "data", STAND_INS, "venv", "__pycache__"}
_NEEDS_PYTEST = re.compile(
    rb"^(?:def (test\w*)|class (Test\w*)(?:\(object\)|\(\))?:|(?:import|from) pytest\b)",
    re.MULTILINE,
)


class _Runner(Protocol):
    def collect(self, bench: Bench) -> list[Spec]: ...
    def run(self, bench: Bench, specs: Sequence[Spec]) -> dict[str, Outcome]: ...
    def close(self) -> None: ...


def find_test_files(folder: Path) -> list[Path]:
    found: list[Path] = []
    for path in sorted(folder.iterdir()):
        if path.is_dir() and path.name not in _NOT_TESTS and not path.name.startswith("."):
            found += find_test_files(path)
        elif re.fullmatch(r"(test\w*|\w+_test)\.py", path.name):
            found.append(path)
    return found


def import_folders(assignment: Assignment) -> list[Path]:
    paths = find_test_files(assignment.folder)
    return list(dict.fromkeys([assignment.folder, *(path.parent for path in paths)]))


class Suite:
    def __init__(self, assignment: Assignment, reference: Remote) -> None:
        self._assignment = assignment
        self._folders = import_folders(assignment)
        self._runners = self._make_runners()
        self._owners: dict[str, _Runner] = {}
        # With no submission at all, so that the rows cannot depend on one.
        bench = Bench(Remote(assignment, None), reference, math.inf)
        specs: list[Spec] = []
        try:
            with surroundings(assignment, self._folders):
                for runner in self._runners:
                    specs += (own := runner.collect(bench))
                    self._owners.update({spec.id: runner for spec in own})
        except BaseException as error:
            self.close()
            if isinstance(error, (UsageError, KeyboardInterrupt)):
                raise
            raise BrokenSuite(_describe(error, assignment.folder)) from error
        if not specs:
            self.close()
            raise BrokenSuite(f"{assignment.folder}: there are no tests in any test_*.py file")
        shown = {spec.file for spec in specs if spec.row.visible}
        self.specs = sorted(specs, key=lambda spec: spec.file not in shown)

    def _make_runners(self) -> list[_Runner]:
        folder = self._assignment.folder
        paths = find_test_files(folder)
        for_pytest = _written_for_pytest({path: path.read_bytes() for path in paths})
        runners: list[_Runner] = [UnittestRunner(folder, p) for p in paths if p not in for_pytest]
        if for_pytest:
            from grader.runners.outside import PytestRunner

            runners.append(PytestRunner(folder, for_pytest))
        return runners

    def run(self, bench: Bench, specs: Sequence[Spec]) -> dict[str, Outcome]:
        """No sandbox outlives this, so what these tests show a student stays with them."""
        outcomes: dict[str, Outcome] = {}
        with surroundings(self._assignment, self._folders):
            for runner in self._runners:
                if own := [spec for spec in specs if self._owners[spec.id] is runner]:
                    outcomes.update(runner.run(bench, own))
        bench.student.end_worker()
        return outcomes

    def close(self) -> None:
        for runner in self._runners:
            runner.close()
        forget_modules(self._assignment.folder)


def _written_for_pytest(sources: dict[Path, bytes]) -> list[Path]:
    """A `TestMixin` or `test_helper` that a unittest file uses is not a test of pytest's."""
    used: set[str] = set()
    for source in sources.values():
        if b"unittest" in source:
            with contextlib.suppress(SyntaxError, ValueError):  # importing it will say so
                used |= {getattr(node, "id", "") for node in ast.walk(ast.parse(source))}
    used.discard("")
    return [
        path
        for path, source in sources.items()
        if any(b"".join(names).decode() not in used for names in _NEEDS_PYTEST.findall(source))
    ]


def _describe(error: BaseException, folder: Path) -> str:
    error = getattr(error, "cause", error)  # pytest wraps an error in a conftest.py
    frames = traceback.extract_tb(error.__traceback__)
    own = traceback.format_list([f for f in frames if f.filename.startswith(str(folder))])
    what = "".join([*own, *traceback.format_exception_only(error)]).rstrip()
    return f"{folder}: the suite cannot be imported:\n{what}"
