"""Graders in processes of their own: to use every core, and to try several hash seeds."""

from __future__ import annotations

import contextlib
import json
import os
import pickle
import queue
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, TypeVar

from grader.model.assignment import Assignment
from grader.model.errors import BrokenSuite, UsageError

if TYPE_CHECKING:
    from grader.grading import Grading
    from grader.runners.specs import Spec
    from grader.submission import Files

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")
_MOST_PROCESSES = 8
_START = (
    "import sys; sys.path.pop(0); import json; sys.path[:] = json.loads(sys.argv[1]); "
    f"from {__name__} import serve; serve()"
)


def cores() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, _MOST_PROCESSES)


class Examiner:
    """A warm Grader. Only the judge is at the other end of the pipe, so pickle is safe here."""

    def __init__(self, assignment: Assignment, hash_seed: int, remember: bool = True) -> None:
        self._folder = assignment.folder
        self._specs: list[Spec] | None = None
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, json.dumps([os.path.abspath(p) for p in sys.path])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONHASHSEED": str(hash_seed)},
        )
        self._send((assignment, remember))

    def _send(self, message: object) -> None:
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):  # reading the answer reports it
            self._process.stdin.write(pickle.dumps(message))
            self._process.stdin.flush()

    def _receive(self) -> Any:
        assert self._process.stdout
        try:
            message = pickle.load(self._process.stdout)
        except EOFError:
            ending = f"with status {self._process.wait()}"
            raise BrokenSuite(f"{self._folder}: the suite ended its own process {ending}") from None
        if isinstance(message, UsageError):
            raise message
        return message

    @property
    def specs(self) -> list[Spec]:
        if self._specs is None:
            self._specs = self._receive()
        return self._specs

    def examine(self, files: Files, only: str | None = None, stop_early: bool = False) -> Grading:
        assert self.specs
        self._send((dict(files), only, stop_early))
        grading: Grading = self._receive()
        return grading

    def hang_up(self) -> None:
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.close()

    def close(self) -> None:
        assert self._process.stdout
        self.hang_up()
        self._process.stdout.close()
        self._process.wait()


def close_all(examiners: Sequence[Examiner]) -> None:
    for examiner in examiners:
        examiner.hang_up()
    for examiner in examiners:
        examiner.close()


def share_out(
    examiners: Sequence[Examiner], work: Callable[[Examiner, _Job], _Result], jobs: Iterable[_Job]
) -> list[_Result]:
    """Each job's result, in order, from whichever examiner was free."""
    free: queue.SimpleQueue[Examiner] = queue.SimpleQueue()
    for examiner in examiners:
        free.put(examiner)

    def run(job: _Job) -> _Result:
        examiner = free.get()
        try:
            return work(examiner, job)
        finally:
            free.put(examiner)

    with ThreadPoolExecutor(len(examiners)) as threads:
        return list(threads.map(run, jobs))


def on_each(examiners: Sequence[Examiner], work: Callable[[Examiner], _Result]) -> list[_Result]:
    with ThreadPoolExecutor(len(examiners)) as threads:
        return list(threads.map(work, examiners))


def serve() -> None:
    # The suite may read or print, and must not do so on the pipes.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb", buffering=0)
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)

    def reply(message: object) -> None:
        unsent = memoryview(pickle.dumps(message))
        while unsent:
            unsent = unsent[replies.write(unsent) :]

    with contextlib.suppress(EOFError, BrokenPipeError, KeyboardInterrupt):
        from grader.grading import Grader

        assignment, remember = pickle.load(requests)
        try:
            with Grader(assignment, remember=remember) as grader:
                reply(grader.specs)
                while True:
                    files, only, stop_early = pickle.load(requests)
                    reply(grader.examine(files, only, stop_early=stop_early))
        except UsageError as error:
            reply(error)
