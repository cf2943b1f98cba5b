"""Running a student's pytest, unittest or doctest file, and telling the judge of each test.

The host sets pytest up, which is slow and runs none of the student's code. Each worker then
imports the file afresh.
"""

from __future__ import annotations

import ast
import contextlib
import doctest
import importlib
import os
import sys
import traceback
import unittest
from collections.abc import Collection, Mapping
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import pytest
from _pytest.assertion.rewrite import rewrite_asserts
from _pytest.config import _prepareconfig

from ..errors import safe_text
from ..inside.session import encode
from .importing import Tester
from .shared import Folder

if TYPE_CHECKING:
    from ..channel import Channel

FOR_JUDGE = b"!"
_UNUSED_PLUGINS = (
    *("terminal", "terminalprogress", "cacheprovider", "stepwise", "doctest", "junitxml"),
    *("pastebin", "faulthandler", "setuponly", "setupplan", "unraisableexception"),
    "threadexception",
)


class _DoctestRunner(doctest.DocTestRunner):
    """Keeps the first failure's place, and writes nothing."""

    failure: list[Any] | None = None

    def report_failure(self, out: Any, test: Any, example: Any, got: str) -> None:
        self._note(test, example, "AssertionError", f"It showed {got.strip() or 'nothing'}")

    def report_unexpected_exception(self, out: Any, test: Any, example: Any, exc_info: Any) -> None:
        self._note(test, example, exc_info[0].__name__, safe_text(str, exc_info[1]) or "")

    def _note(self, test: Any, example: Any, kind: str, message: str) -> None:
        self.failure = self.failure or [(test.lineno or 0) + example.lineno + 1, kind, message]


class TestFile:
    """`sessions` is for a text file: each one's first line, and its examples' fields."""

    def __init__(self, name: str, text: str, sessions: list[Any] | None, explain: bool) -> None:
        self._path, self._sessions = os.path.abspath(name), sessions
        self._problem: list[Any] | None = None
        self._skipped = False
        if sessions is not None:
            return
        tree = ast.parse(text)
        if explain:
            rewrite_asserts(tree, text.encode())
        self._code = compile(tree, self._path, "exec", dont_inherit=True)
        self._has_doctests = ">>>" in text
        options = [
            *("-c", os.devnull, f"--rootdir={os.getcwd()}", "--noconftest", "--assert=plain"),
            *("--capture=no", "--disable-plugin-autoload", f"--basetemp={os.getcwd()}/.tmp"),
            *(f"-pno:{plugin}" for plugin in _UNUSED_PLUGINS),
        ]
        self._config = config = _prepareconfig(options, [self])
        config.option.verbose = 0  # which the terminal plugin would have set
        config._do_configure()
        self._session = pytest.Session.from_config(config)
        config.hook.pytest_sessionstart(session=self._session)

    def run(
        self,
        channel: Channel,
        provided: Collection[str],
        public: Mapping[str, Collection[str]],
        data: Collection[str],
        only: Collection[str] | None,
        without: Collection[str],
    ) -> None:
        self._channel, self._only, self._without = channel, only, without
        self._peer = Tester(channel, Folder(data), provided)
        self._peer.offer_modules(public)
        self._peer.share_seeds()
        # Whatever runs the tests at the end of the file has nothing to do.
        vars(pytest)["main"] = vars(unittest)["main"] = lambda *args, **kwargs: 0
        vars(doctest)["testmod"] = lambda *args, **kwargs: doctest.TestResults(0, 0)
        self._begin("", 0)
        try:
            items, doctests = self._collect(public)
        except BaseException as error:
            self._note(error)
            items, doctests = [], []
        self._end()
        items = [item for item in items if self._is_wanted(_name_of(item))]
        for item, following in zip(items, [*items[1:], None], strict=False):
            self._begin(_name_of(item), (item.reportinfo()[1] or 0) + 1)
            try:
                item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
            except BaseException as error:  # such as KeyboardInterrupt, which pytest lets through
                self._note(error)
            self._end()
        for test in (each for each in doctests if self._is_wanted(each.name)):
            self._begin(test.name, (test.lineno or 0) + test.examples[0].lineno + 1)
            runner = _DoctestRunner(verbose=False)
            runner.run(test, clear_globs=False)
            self._problem = runner.failure
            self._end()
        self._tell("done")

    def _is_wanted(self, name: str) -> bool:
        return (self._only is None or name in self._only) and name not in self._without

    def _collect(self, public: Mapping[str, Any]) -> tuple[list[Any], list[doctest.DocTest]]:
        if self._sessions is not None:
            return [], self._tests_of_sessions(public)
        if os.path.isfile("conftest.py"):
            self._config.pluginmanager.register(importlib.import_module("conftest"), "shared")
        module = sys.modules[Path(self._path).stem] = ModuleType(Path(self._path).stem)
        module.__file__ = self._path
        with contextlib.suppress(SystemExit):  # as after `sys.exit(pytest.main())`
            exec(self._code, vars(module))
        collector = pytest.Module.from_parent(self._session, path=Path(self._path))
        collector.obj = module
        items, doctests = _items_in(collector), []
        try:
            doctests = doctest.DocTestFinder().find(module) if self._has_doctests else []
        except ValueError:  # a docstring that doctest cannot read must not cost the other tests
            if not items:
                raise
        for test in doctests:
            test.name = f"the examples in {test.name.rpartition('.')[2]}"
        return items, [test for test in doctests if test.examples]

    def _tests_of_sessions(self, public: Mapping[str, Any]) -> list[doctest.DocTest]:
        names = {name: getattr(sys.modules[m], name, None) for m in public for name in public[m]}
        tests = []
        for line, fields in self._sessions or ():
            examples = [doctest.Example(*each) for each in fields]
            tests.append(doctest.DocTest(examples, {}, f"the session at line {line}", "", 0, ""))
            tests[-1].globs = names  # shared, and not copied
        return tests

    def _tell(self, *event: Any) -> None:
        self._channel.send(FOR_JUDGE + encode([*event]))

    def _begin(self, name: str, line: int) -> None:
        self._problem, self._skipped, self._peer.called = None, False, None
        self._tell("begin", name, line)

    def _end(self) -> None:
        self._tell("end", self._skipped, self._problem, self._problem and self._peer.called)

    def _note(self, error: BaseException) -> None:
        frames = traceback.walk_tb(error.__traceback__)
        lines = [line for frame, line in frames if frame.f_code.co_filename == self._path]
        kind = "AssertionError" if type(error).__name__ == "Failed" else type(error).__name__
        self._problem = self._problem or [[0, *lines][-1], kind, safe_text(str, error) or ""]

    def pytest_runtest_makereport(self, item: Any, call: Any) -> pytest.TestReport:
        """Without pytest's text for a failure, which takes long."""
        error = call.excinfo.value if call.excinfo else None
        outcome: Any = "failed" if error else "passed"
        if isinstance(error, pytest.skip.Exception):
            outcome = "skipped"
        report = pytest.TestReport(item.nodeid, ("", 0, ""), {}, outcome, None, call.when)
        self._latest = error
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._skipped |= report.skipped
        if report.failed:
            self._note(self._latest or AssertionError("it was expected to fail"))


def _name_of(item: Any) -> str:
    return str(item.nodeid.partition("::")[2])[:200]


def _items_in(node: Any) -> list[Any]:
    if isinstance(node, pytest.Item):
        return [node]
    return [item for child in node.collect() for item in _items_in(child)]
