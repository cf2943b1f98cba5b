"""Starting and ending the student's file as `python3 file.py` would."""

from __future__ import annotations

import atexit
import builtins
import gc
import io
import site
import sys

from .disguise import stand_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

_FRAMES_OF_OURS = 60  # with a suite's, and its framework's


def set_up_interpreter() -> None:
    """What `site` would have added, and a recursion limit that leaves our own frames out."""
    site.setquit()
    site.setcopyright()
    site.sethelper()
    get, put = sys.getrecursionlimit, sys.setrecursionlimit

    def set_limit(limit: int) -> None:
        put(min(limit + _FRAMES_OF_OURS, 2**31 - 1) if 0 < limit < 2**31 else limit)

    def get_limit() -> int:
        return get() - _FRAMES_OF_OURS

    set_limit(get())
    vars(sys)["getrecursionlimit"] = stand_in("getrecursionlimit", get, lambda: get_limit)
    vars(sys)["setrecursionlimit"] = stand_in("setrecursionlimit", put, lambda: set_limit)


def preload(names: Iterable[str]) -> None:
    for name in names:
        try:
            __import__(name)
        except Exception:  # whoever imports it next will be told why
            continue


def exit_status(code: object) -> int:
    """For `sys.exit(code)`."""
    if code is None or isinstance(code, int):
        return int(code or 0) & 0xFF
    builtins.print(code, file=sys.stderr)
    return 1


def run_to_the_end(run: Callable[[], None]) -> int:
    """Then do what the interpreter does on its way out. An uncaught error is raised."""
    status = 0
    try:
        run()
    except SystemExit as leaving:
        status = exit_status(leaving.code)
    if threading := sys.modules.get("threading"):
        vars(threading)["_shutdown"]()  # waits for threads, and tells executors to finish
    atexit._run_exitfuncs()
    _flush_files()
    sys.modules.pop("__main__", None)
    gc.collect()
    return status


def _flush_files() -> None:
    """Before the collector closes them, which it may do in an order that loses their text."""
    for each in gc.get_objects():
        if type(each) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            try:
                each.flush()
            except (OSError, ValueError):
                continue
