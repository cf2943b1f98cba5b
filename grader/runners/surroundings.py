"""What a suite outside the sandbox finds round it: its folder, its modules and the student's."""

from __future__ import annotations

import builtins
import contextlib
import os
import sys
from collections.abc import Iterator
from types import ModuleType

from grader.analysis.mentions import imports_of, reached_from
from grader.checks import modules
from grader.checks.unshared import Unshared
from grader.model.assignment import module_name
from grader.model.text import decode
from grader.runners.discover import SuiteFiles
from grader.runners.instrument import instrument
from grader.runners.outside_hooks import WATCHED_CALLS, OutsideHooks
from grader.runners.rewriter import Instrumentation
from grader.sandbox.child.inside.importer import SUITE_PREFIX, SuiteImporter
from grader.sandbox.child.library import remember_sources

# A test that replaces one of these by hand, and then fails, never puts it back.
_LEFT_REPLACED = (
    *((builtins, name) for name in ("input", "print", "open")),
    *((sys, name) for name in ("stdin", "stdout", "stderr", "argv", "path")),
)


class Surroundings:
    def __init__(self, files: SuiteFiles, for_plain_pytest: bool = False) -> None:
        """With `for_plain_pytest`, a failed `assert` has its values in its message."""
        self._files = files
        self._folder = folder = files.assignment.folder
        self.sources = reached_from(files.outside, files.python)
        self.imported = set[str]().union(*(imports_of(*each) for each in self.sources.items()))
        guarded = bool(self.imported & files.student_modules)
        how = Instrumentation(files.student_modules, (), WATCHED_CALLS, guarded)
        self.hooks = OutsideHooks(for_plain_pytest)
        code = {path: instrument(path, data, how)[0] for path, data in self.sources.items()}
        self.importer = SuiteImporter(str(folder), code, self.hooks)
        if for_plain_pytest:  # so that its tracebacks can quote the suite
            remember_sources(
                {SUITE_PREFIX + path: decode(data) for path, data in self.sources.items()}
            )
        namesakes = {str(folder / path) for path in files.namesakes}
        self.unshared = Unshared(self.sources.values(), files.assignment.student_files, namesakes)
        self._names = {
            name: module_name(file)
            for file in files.assignment.student_files
            for name in files.student_modules
            if f".{module_name(files.homes.get(file, file))}".endswith(f".{name}")
            or name == module_name(file)
        }

    def _is_suites(self, module: object) -> bool:
        prefix = f"{self._folder}{os.sep}"
        place = (getattr(module, "__dict__", None) or {}).get("__file__")
        return (
            isinstance(place, str)
            and place.startswith(prefix)
            and "site-packages" not in place[len(prefix) :]
        )

    def suite_modules(self) -> list[ModuleType]:
        return list(filter(self._is_suites, sys.modules.values()))

    def forget_modules(self) -> None:
        """So that the next import of the suite's modules starts afresh."""
        for name, module in list(sys.modules.items()):
            if self._is_suites(module) or type(module) is modules.ModuleHandle:
                del sys.modules[name]
                package, _, child = name.rpartition(".")  # one with no __init__.py is not forgotten
                getattr(sys.modules.get(package), "__dict__", {}).pop(child, None)

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(FileNotFoundError):
                stack.callback(os.chdir, os.getcwd())
            os.chdir(self._folder)
            for owner, name in _LEFT_REPLACED:
                stack.callback(setattr, owner, name, getattr(owner, name))
            stack.callback(_stop_patches)
            sys.path = [
                *(str(self._folder / each) for each in self._files.import_folders),
                *sys.path,
            ]
            sys.meta_path.insert(0, self.importer)
            stack.callback(sys.meta_path.remove, self.importer)
            stack.enter_context(modules.importable(self._names, self.hooks.student_modules))
            yield


def _stop_patches() -> None:
    if mock := sys.modules.get("unittest.mock"):
        mock.patch.stopall()
