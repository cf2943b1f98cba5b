"""Running tests outside the sandbox that are plain functions, without starting pytest."""

from __future__ import annotations

import contextlib
import inspect
import re
import signal
import threading
from collections.abc import Callable, Iterator
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

from grader.checks.context import current, refuse
from grader.checks.modules import ORACLE, ModuleHandle
from grader.model.assignment import module_name
from grader.sandbox.child.inside import marks
from grader.sandbox.child.inside.importer import import_file

if TYPE_CHECKING:
    from grader.runners.discover import SuiteFiles
    from grader.runners.surroundings import Surroundings
    from grader.sandbox.wire.messages import TestMarks

# gradescope-utils' decorators pass these two themselves.
_DECORATORS = {"set_score": "partial_credit", "set_leaderboard_value": "leaderboard"}
_FIXTURES = {"student", "reference", ORACLE, *_DECORATORS}
_MEANS_SOMETHING_TO_PYTEST = re.compile(r"Test|set_?up|tear_?down|pytest|__test__", re.IGNORECASE)


class NeedsPytest(BaseException):
    """The suite turns out to have more than plain functions."""


class TookTooLong(BaseException):
    pass


def fixture_value(name: str) -> Any:
    if name in _DECORATORS:
        return lambda value: refuse(f"This test needs the @{_DECORATORS[name]} decorator.")
    module = ORACLE if name == ORACLE else module_name(current().student.assignment.file)
    return ModuleHandle(module, of_reference=name != "student")


def may_be_plain(files: SuiteFiles, surroundings: Surroundings) -> bool:
    has_alarm = hasattr(signal, "SIGALRM") and threading.current_thread() is threading.main_thread()
    is_flat = not any(re.search(r"/|conftest|__init__", path) for path in surroundings.sources)
    others = {"pytest", "unittest", *files.student_modules}
    # pytest fails a test that returns a coroutine, however it is wrapped.
    awaits = any(re.search(rb"\basync\s+def", data) for data in surroundings.sources.values())
    return has_alarm and is_flat and not awaits and others.isdisjoint(surroundings.imported)


class PlainTests:
    def __init__(self, files: SuiteFiles, surroundings: Surroundings) -> None:
        self._files, self._surroundings = files, surroundings
        self.functions: dict[str, Any] = {}
        self._fixtures: dict[str, list[str]] = {}

    def collect(self) -> None:
        for file in self._files.outside:
            folder = str(self._files.assignment.folder)
            module = import_file(folder, file, self._surroundings.importer)
            self.functions |= {f"{file}::{name}": test for name, test in _tests_of(module)}
        self._fixtures = {key: _fixtures_of(test) for key, test in self.functions.items()}

    def describe(self) -> Iterator[TestMarks]:
        for key, test in self.functions.items():
            yield marks.describe(key, key, test, key.partition("::")[2])

    def run(self, key: str, following: Callable[[bool], str], seconds: float) -> None:
        with _alarm(seconds):
            self.functions[key](**{name: fixture_value(name) for name in self._fixtures[key]})

    def close(self) -> None:
        """Functions have nothing to tear down."""


def _tests_of(module: ModuleType) -> Iterator[tuple[str, FunctionType]]:
    for name, value in vars(module).items():
        if name.startswith("test") and type(value) is FunctionType:
            if inspect.isgeneratorfunction(value) or hasattr(value, "__test__"):
                raise NeedsPytest
            yield name, value
        elif _MEANS_SOMETHING_TO_PYTEST.match(name) or "__test__" in getattr(value, "__dict__", ()):
            raise NeedsPytest


def _fixtures_of(test: FunctionType) -> list[str]:
    names = [
        each.name
        for each in inspect.signature(test).parameters.values()
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
    if not _FIXTURES.issuperset(names):
        raise NeedsPytest
    return names


@contextlib.contextmanager
def _alarm(seconds: float) -> Iterator[None]:
    def ring(number: int, frame: object) -> None:
        raise TookTooLong(f"Timeout: the test's own code took more than {seconds:g} s")

    before = signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
