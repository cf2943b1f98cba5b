"""Running the student's modules, one top-level statement at a time."""

from __future__ import annotations

import builtins
import marshal
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

from . import errors, guards, python2

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .streams import Streams

_THREAD_GRACE_SECONDS = 0.2


def stray_threads() -> list[Any]:
    threading = sys.modules.get("threading")
    if threading is None or threading.active_count() < 2:
        return []
    return [thread for thread in threading.enumerate() if thread is not threading.current_thread()]


class Loader:
    """The import system's finder for the student's modules, provided ones and stand-ins."""

    _loaded = False

    def __init__(self, job: dict[str, Any], streams: Streams) -> None:
        self.job = job
        self.files = frozenset(job["student_files"])
        self.violations: list[list[Any]] = []
        self.announce: Callable[[list[Any]], None] = lambda event: None
        self._streams = streams
        self._running: list[list[Any]] = []
        self._seen: set[object] = set()
        self.builtins = vars(builtins)
        if job["python2"] or job["bans"]:
            self.builtins = dict(self.builtins)
        if job["python2"]:
            self.builtins.update(python2.builtins_of_python2())
        for name in job["trusted"]:
            sys.modules.pop(name, None)
        if job["bans"]:
            guards.install(job["bans"], self.files, self.builtins, self._note_violation)
        sys.meta_path.insert(0, self)

    def _note_violation(self, kind: str, name: str, frames: list[tuple[str, int, str]]) -> None:
        callers = dict.fromkeys(frame[2] for frame in frames)
        key = (kind, name, *frames[-1:], *callers)
        if key not in self._seen and len(self._seen) < 50:
            self._seen.add(key)
            self.violations.append([kind, name, [list(frame) for frame in frames[-60:]]])

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        known = self.job["trusted"].get(name) or self.job["modules"].get(name)
        if known is None:
            return None
        spec = ModuleSpec(name, self, origin=known["file"], is_package=known["package"])  # type: ignore[arg-type]
        spec.has_location = True
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name, namespace = module.__name__, vars(module)
        if name in self.job["trusted"]:
            exec(marshal.loads(self.job["trusted"][name]["code"]), namespace)
            return
        namespace["__builtins__"] = self.builtins
        statements = self.job["modules"][name]["statements"]
        if self.job["whole"]:
            exec(statements[0], namespace)
            return
        before_exit: dict[str, Any] = {}
        for index, code in enumerate(statements):
            skipped = self.job["skip"].get((name, index))
            exited = skipped == "exit" if skipped else self._run(code, namespace, [name, index])
            # Python would never have got here, so a later draft must not replace a working one.
            namespace.update(before_exit)
            if exited:
                before_exit = dict(namespace)

    def _run(self, code: Any, namespace: dict[str, Any], statement: list[Any]) -> bool:
        """Run one statement, report how it went, and say whether it tried to exit."""
        self._running.append(statement)
        self.announce(["running", statement])
        exited = False
        try:
            exec(code, namespace)
        except BaseException as error:
            exited = isinstance(error, SystemExit)
            fault = errors.describe(error, self.files)
            fault.update(args=(), attributes={})
            self.announce(["raised", statement, fault, self._streams.waited_for_input])
        for thread in stray_threads():
            thread.join(_THREAD_GRACE_SECONDS)
            if thread.is_alive():
                self.announce(["thread", statement])
                break
        self._running.pop()
        if self._running:
            self.announce(["running", self._running[-1]])
        elif not self._loaded:  # an import inside a call leaves that call's input alone
            self._streams.settle()
            self._streams.give_input(None)
        return exited

    def load(self) -> None:
        for name in self.job["load"]:
            sys.modules.pop(name, None)  # the student's file may share a library module's name
        for name in self.job["load"]:
            __import__(name)
        self._loaded = True

    def rerun(self, module: ModuleType) -> None:
        """As a script: with the test's input, skipping nothing, and stopping at an error."""
        for code in self.job["modules"][module.__name__]["statements"]:
            exec(code, vars(module))

    def run_as_main(self) -> None:
        module = self.job["modules"][self.job["main"]]
        main = sys.modules["__main__"] = ModuleType("__main__")
        vars(main).update(__builtins__=self.builtins, __file__=module["file"])
        exec(module["statements"][0], vars(main))
