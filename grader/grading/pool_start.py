"""The two ways to start the far end of a GraderProcess."""

from __future__ import annotations

import gc
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping

from grader.grading.pool_server import serve

# With this process's import path: `-c` adds the current folder, which may hold students' files.
_PROGRAM = """\
import sys
sys.path[:] = sys.argv[2:]
from grader.grading.pool_server import serve
serve(int(sys.argv[1]))
"""
_POLL_SECONDS = 0.002


def spawned(environment: Mapping[str, str]) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-c", _PROGRAM, str(os.getpid()), *map(os.path.abspath, sys.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, **environment},
        start_new_session=True,  # Ctrl-C is for the parent, which then ends its processes
    )


def can_fork() -> bool:
    return sys.platform == "linux" and threading.active_count() == 1


class Forked:
    """A copy of this process, which has nothing left to import. It is handled as a `Popen` is."""

    def __init__(self) -> None:
        (requests, to_child), (from_child, replies), parent = os.pipe(), os.pipe(), os.getpid()
        self.stdin, self.stdout = os.fdopen(to_child, "wb"), os.fdopen(from_child, "rb")
        self._status: int | None = None
        self._reaping = threading.Lock()
        try:
            self.pid = os.fork()
            if self.pid == 0:
                _become_server(parent, requests, replies)
        finally:
            os.close(requests)
            os.close(replies)

    def poll(self) -> int | None:
        with self._reaping:
            if self._status is None and (ended := os.waitpid(self.pid, os.WNOHANG))[0]:
                self._status = os.waitstatus_to_exitcode(ended[1])
        return self._status

    def wait(self, timeout: float = float("inf")) -> int:
        deadline = time.monotonic() + timeout
        while (status := self.poll()) is None:
            if time.monotonic() > deadline:
                raise subprocess.TimeoutExpired("grader", timeout)
            time.sleep(_POLL_SECONDS)
        return status

    def kill(self) -> None:
        with self._reaping:
            if self._status is None:
                os.kill(self.pid, signal.SIGKILL)


def _become_server(parent: int, requests: int, replies: int) -> None:
    status = 1
    try:
        gc.freeze()  # so that nothing of the parent's is closed a second time
        os.setsid()
        os.dup2(requests, 0)
        os.dup2(replies, 1)
        os.closerange(3, os.sysconf("SC_OPEN_MAX"))
        serve(parent)
        status = 0
    finally:
        os._exit(status)
