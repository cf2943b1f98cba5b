"""A worker process: one warm Grader, given one job after another through a pipe."""

from __future__ import annotations

import gc
import os
import pickle
import select
import signal
import sys
import tempfile
import threading
import time
import traceback
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from grader.classroom.jobs import Done, Job, Setup
from grader.classroom.pages import page_for
from grader.model.errors import UsageError
from grader.model.report import Report

if TYPE_CHECKING:
    from grader.grading import Grader

_PR_SET_PDEATHSIG = 1
_IDLE_SECONDS = 120  # a cluster is not told when a batch is killed, so idle workers leave


def serve(parent: int) -> None:
    """Answer a Setup with None, then each Job with Done. An exception in reply stops the batch."""
    _die_with(parent)
    requests, replies = _take_standard_streams()

    def reply(message: object) -> None:
        pickle.dump(message, replies)
        replies.flush()

    with ExitStack() as stack:
        try:
            setup: Setup = pickle.load(requests)
            grader = _open_grader(setup, stack)
            reply(None)
            while sys.platform == "win32" or select.select([requests], [], [], _IDLE_SECONDS)[0]:
                reply(_do(pickle.load(requests), grader, setup))
        except (EOFError, BrokenPipeError):
            pass
        except UsageError as error:
            reply(error)
        except Exception:
            reply(Done(fault=traceback.format_exc()))  # and the next job gets a fresh worker


def _do(job: Job, grader: Grader, setup: Setup) -> Done:
    report = job.work if isinstance(job.work, Report) else grader.grade(job.work)
    pages = tuple(page_for(job, report, recipient) for recipient in job.recipients)
    if setup.folder is None:
        return Done(pages)
    try:
        for page in pages:
            setup.folder.save(page)
    except OSError as error:
        raise UsageError(f"Cannot write in {setup.folder.path}: {error.strerror}") from None
    return Done()


def _open_grader(setup: Setup, stack: ExitStack) -> Grader:
    from grader.grading import Grader

    assignment = setup.assignment
    if setup.course is not None:
        from grader.classroom.fitness import require_fit

        require_fit(setup.harness, setup.unconfined)
        # In the Dask worker's own folder, which Dask clears even if this process is killed.
        unpacked = tempfile.TemporaryDirectory(prefix="grader-course-", dir=setup.private[0])
        course = Path(stack.enter_context(unpacked)).resolve()
        for name, data in setup.course.items():
            (course / name).parent.mkdir(parents=True, exist_ok=True)
            (course / name).write_bytes(data)
        assignment = replace(assignment, folder=course / "assignments" / assignment.name)
    gc.set_threshold(20_000)  # a table of cases makes thousands of objects and no cycles
    grader = stack.enter_context(Grader(assignment, private=list(setup.private)))
    gc.freeze()  # or every full collection would go through all of pytest
    return grader


def _take_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Move the pipes aside, so that a suite that prints or reads cannot garble them."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(nothing, 1)
    os.close(nothing)
    return requests, replies


def _die_with(parent: int) -> None:
    """Elsewhere than on Unix, the closed pipe ends this process after its current job."""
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
