"""However a suite imports the student's module, it gets the one in the sandbox."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any

from grader.checks import boundary
from grader.checks.context import current, is_running, refuse
from grader.checks.handles import Proxy, library
from grader.checks.modules import RERUN, ModuleProxy

_namesakes: set[str] = set()


class Finder:
    """A second import runs the file again, as does one that is given input or is listened to."""

    def __init__(self, proxies: dict[str, ModuleProxy]) -> None:
        self._proxies = proxies

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in self._proxies else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleProxy:
        return self._proxies[spec.name]

    def exec_module(self, module: ModuleProxy) -> None:
        again, vars(module)["_has_run"] = vars(module).get("_has_run"), True
        if not is_running() or not ((as_script := boundary.is_redirected()) or again):
            return
        remote, name = current().student, module.__name__
        run = library(remote, RERUN if as_script else "reload", label="importlib.reload")
        run(Proxy(remote, (name,), name))
        remote.forget_names(name)


def cannot_open(file: str) -> str:
    return (
        f"A test cannot open {file}, which is in the sandbox. Use import, grader.run_program or "
        "inspect.getsource, or ban constructs under [forbidden]."
    )


@functools.cache
def _watch_opening() -> None:
    def audit(event: str, args: tuple[Any, ...]) -> None:
        if event == "open" and _namesakes and is_running() and not isinstance(args[0], int):
            path = os.path.abspath(os.fsdecode(args[0]))
            if path in _namesakes:
                refuse(cannot_open(os.path.basename(path).partition(".")[0] + ".py"))

    sys.addaudithook(audit)


@contextlib.contextmanager
def namesakes_refused(folders: Sequence[Path], files: Sequence[str]) -> Iterator[None]:
    """A solution left beside the tests would be graded in every student's place."""
    paths = [str(folder / file) for folder in folders for file in files]
    if present := list(filter(os.path.isfile, paths)):
        _watch_opening()
        _namesakes.update(present, map(cache_from_source, present))
    try:
        yield
    finally:
        _namesakes.clear()
