"""The far end of a GraderProcess: one warm Grader, given one piece of work after another."""

from __future__ import annotations

import gc
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from io import BufferedReader
from typing import TYPE_CHECKING, BinaryIO

from grader.model.errors import UsageError, is_machine_trouble
from grader.model.frozen import frozen

if TYPE_CHECKING:
    from grader.grading import Grader, Grading
    from grader.runners.specs import Spec
    from grader.submission import Files

_PR_SET_PDEATHSIG = 1


@frozen
class Crash:
    """The last reply of a process in which something unforeseen was raised."""

    traceback: str


def specs_of(grader: Grader) -> list[Spec]:
    return grader.specs


def examine(files: Files, only: str | None, stop_early: bool, grader: Grader) -> Grading:
    return grader.examine(files, only, stop_early=stop_early)


def serve(parent: int) -> None:
    """Answer the Grader's arguments with None, then each function with what it returns."""
    _die_with(parent)
    requests, replies = _take_standard_streams()

    def reply(message: object) -> None:
        with suppress(BrokenPipeError):
            replies.write(pickle.dumps(message))
            replies.flush()

    if not requests.peek(1):
        return
    try:
        from grader.grading import Grader

        opening = pickle.load(requests)
        gc.set_threshold(20_000)  # a table of cases makes thousands of objects and no cycles
        with Grader(*opening) as grader:
            gc.freeze()  # or every full collection would go through all of pytest
            reply(None)
            while requests.peek(1):
                reply(pickle.load(requests)(grader))
    except Exception as error:
        is_authors = isinstance(error, UsageError) and not is_machine_trouble(error)
        reply(error if is_authors else Crash(traceback.format_exc()))


def _take_standard_streams() -> tuple[BufferedReader, BinaryIO]:
    """Move the pipes aside, so that a suite that prints or reads cannot garble them."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(nothing, 1)
    os.close(nothing)
    return requests, replies


def _die_with(parent: int) -> None:
    """Elsewhere than on Unix, the closed pipe ends this process after its current work."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        if os.getppid() != parent:
            os._exit(1)
    elif sys.platform != "win32":
        threading.Thread(target=_watch, args=(parent,), daemon=True).start()


def _watch(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.1)
    os._exit(1)
