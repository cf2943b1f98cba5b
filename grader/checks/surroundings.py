"""What a suite finds round it while it runs: its folder, and the student's module to import."""

from __future__ import annotations

import builtins
import contextlib
import importlib
import os
import re
import subprocess
import sys
import unittest
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from gradescope_utils.autograder_utils import files as gradescope_files

from grader.checks import introspection
from grader.checks.callers import called_by_suite, is_suite_file
from grader.checks.context import current, is_running, refuse
from grader.checks.exceptions import StudentError
from grader.checks.importing import Finder, namesakes_refused
from grader.checks.modules import ModuleProxy
from grader.model.assignment import Assignment
from grader.sandbox.sandbox import Sandbox

_PATCHABLE = {("builtins", "input"), ("sys", "stdin"), ("sys", "stdout"), ("sys", "stderr")}
# A test that replaces one of these by hand, and then fails, never puts it back.
_LEFT_REPLACED = (
    *((builtins, name) for name in ("input", "print", "open")),
    *((sys, name) for name in ("stdin", "stdout", "stderr", "argv")),
)


def forget_modules(folder: Path) -> None:
    """So that the next import of the suite's modules, or of their namesakes, starts afresh."""
    for name, module in list(sys.modules.items()):
        names = getattr(module, "__dict__", None) or {}
        place = names.get("__file__") or ""
        if type(module) is ModuleProxy:
            del sys.modules[name]
            names.pop("_has_run", None)
        elif isinstance(place, str) and is_suite_file(place, folder):
            del sys.modules[name]
            package, _, child = name.rpartition(".")  # one with no __init__.py is not forgotten
            getattr(sys.modules.get(package), "__dict__", {}).pop(child, None)


@contextlib.contextmanager
def _replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


def _check_submitted_files(paths: Sequence[str], base: str = "") -> list[str]:
    trial = current()
    sandbox, assignment = trial.student.channel, trial.student.assignment
    if not isinstance(sandbox, Sandbox):
        return list(paths)
    trial.touched.add("file")
    trial.call_count += 1
    names = [f"/{name}" for name in (*sandbox.submission.file_names, assignment.file)]
    return [path for path in paths if not any(name.endswith(f"/{path}") for name in names)]


@contextlib.contextmanager
def _student_modules(assignment: Assignment) -> Iterator[None]:
    names = [file.removesuffix(".py") for file in (assignment.file, *assignment.other_files)]
    proxies = {name: ModuleProxy(name, imported=True) for name in names}
    # A student's queue.py is for the suite alone: the grader goes on using the library's.
    taken = {name for name in names if name in sys.stdlib_module_names or name in sys.modules}
    real_import, folder = builtins.__import__, str(assignment.folder)

    def import_for_suite(name: str, globals: Any = None, *rest: Any, **named: Any) -> Any:
        if name in taken and str((globals or {}).get("__file__")).startswith(folder):
            return proxies[name]
        return real_import(name, globals, *rest, **named)

    real_import_module = importlib.import_module

    def import_module(name: str, package: str | None = None) -> Any:
        theirs = name in taken and called_by_suite()
        return proxies[name] if theirs else real_import_module(name, package)

    finder = Finder({name: proxies[name] for name in proxies.keys() - taken})
    sys.meta_path.insert(0, finder)
    try:
        with (
            _replaced(builtins, "__import__", import_for_suite if taken else real_import),
            _replaced(importlib, "import_module", import_module if taken else real_import_module),
        ):
            yield
    finally:
        sys.meta_path.remove(finder)
        for name in proxies.keys() - taken:
            sys.modules.pop(name, None)


def _stop_patches(active: list[Any], keep: int) -> None:
    for patch in reversed(active[keep:]):
        patch.stop()


def _guarded(start: Any, position: int, assignment: Assignment) -> Any:
    """A subprocess of the suite's would run the student's file unconfined, or the wrong file."""
    mention = re.compile(rf"\b{re.escape(assignment.file[:-3])}(\.py)?\b(?![/\\])")

    def guarded(*args: Any, **kwargs: Any) -> Any:
        command = args[position] if len(args) > position else kwargs.get("args")
        by_suite = not str(sys._getframe(1).f_globals.get("__name__")).startswith("grader.")
        if is_running() and by_suite and mention.search(str(command)):
            refuse(
                f"The test runs {assignment.file} in a subprocess of its own, outside the sandbox. "
                "Use grader.run_program instead."
            )
        return start(*args, **kwargs)

    return guarded


def _noting_patches(enter: Any) -> Any:
    def noting(patch: Any) -> Any:
        target = patch.getter()
        name = getattr(target, "__name__" if isinstance(target, type(sys)) else "__module__", "")
        library = str(name).partition(".")[0] in sys.stdlib_module_names
        foreign = library and not isinstance(target, ModuleProxy)
        if is_running() and foreign and (name, patch.attribute) not in _PATCHABLE:
            current().foreign_patch = f"{name}.{patch.attribute}"
        return enter(patch)

    return noting


def _noting_wanted_error(context: Any, attribute: str) -> tuple[Any, str, Any]:
    """`raises` lets an error of another class pass through, with no word of the one it wanted."""
    leave = context.__exit__

    def noting(self: Any, kind: Any, error: Any, traceback: Any) -> Any:
        __tracebackhide__ = True
        caught = leave(self, kind, error, traceback)
        if not caught and isinstance(error, StudentError) and error._call:
            wanted = getattr(self, attribute)
            error._call.expected = wanted[0] if isinstance(wanted, tuple) else wanted
        return caught

    return context, "__exit__", noting


@contextlib.contextmanager
def surroundings(assignment: Assignment, folders: Sequence[Path]) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(FileNotFoundError):
            stack.callback(os.chdir, os.getcwd())
        os.chdir(assignment.folder)
        replacements = [
            (sys, "path", [*map(str, folders), *sys.path]),
            (gradescope_files, "check_submitted_files", _check_submitted_files),
            (subprocess.Popen, "__init__", _guarded(subprocess.Popen.__init__, 1, assignment)),
            (os, "system", _guarded(os.system, 0, assignment)),
            _noting_wanted_error(unittest.case._AssertRaisesContext, "expected"),
        ]
        if raises := sys.modules.get("_pytest.raises"):
            replacements.append(_noting_wanted_error(raises.RaisesExc, "expected_exceptions"))
        if mock := sys.modules.get("unittest.mock"):
            replacements.append((mock._patch, "__enter__", _noting_patches(mock._patch.__enter__)))
        replacements += introspection.replacements()
        replacements += [(owner, name, getattr(owner, name)) for owner, name in _LEFT_REPLACED]
        for replacement in replacements:
            stack.enter_context(_replaced(*replacement))
        if mock:
            active = mock._patch._active_patches
            stack.callback(_stop_patches, active, len(active))
        stack.enter_context(namesakes_refused(folders, (assignment.file, *assignment.other_files)))
        stack.enter_context(_student_modules(assignment))
        yield
