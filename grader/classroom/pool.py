"""Running jobs in worker processes on this machine, and replacing those that die or hang."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice

from grader.classroom.jobs import Done, Job, Setup
from grader.model.errors import UsageError

_ATTEMPTS = 2
_START_SECONDS = 300
_STOP_SECONDS = 10
# With this process's import path: `-c` adds the current folder, which may hold students' files.
_PROGRAM = """\
import sys
sys.path[:] = sys.argv[2:]
from grader.classroom.worker import serve
serve(int(sys.argv[1]))
"""


class _Lost(Exception):
    """The worker gave no answer. The message says what became of it."""


class Worker:
    """One worker process. Use it from one thread, whose end is also the end of the process."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        limits = setup.assignment.limits
        # The Grader stops itself at total_seconds, so only a hung one gets this far.
        self._job_seconds = 1.25 * limits.total_seconds + 2 * limits.wall_seconds
        self._process: subprocess.Popen[bytes] | None = None
        self._retired = False
        self._busy = threading.Lock()

    def do(self, job: Job) -> Done:
        fault = "the batch was stopped"
        with self._busy:
            for _ in range(_ATTEMPTS):
                if self._retired:
                    break
                if self._process is None or self._process.poll() is not None:
                    self._start()
                try:
                    return self._ask(job, self._job_seconds) or Done()
                except _Lost as lost:
                    fault = str(lost)
        return Done(fault=fault)

    def retire(self) -> None:
        """End the process for good, from any thread, and at once if it has a job."""
        self._retired = True
        if self._busy.locked() and (process := self._process):
            process.kill()
        with self._busy:
            self._stop()

    def _stop(self) -> None:
        """Let the process tidy up and leave."""
        process, self._process = self._process, None
        if process is None:
            return
        try:
            process.communicate(timeout=_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()

    def _start(self) -> None:
        """A worker that cannot start would fail every job alike, so that stops the batch."""
        path = [os.path.abspath(entry) for entry in sys.path]
        fault = ""
        for _ in range(_ATTEMPTS):
            self._stop()
            self._process = subprocess.Popen(
                [sys.executable, "-c", _PROGRAM, str(os.getpid()), *path],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,  # Ctrl-C is for the parent, which then ends its workers
            )
            if self._retired:
                self._process.kill()
            try:
                self._ask(self.setup, _START_SECONDS)
                return
            except _Lost as lost:
                fault = str(lost)
        raise RuntimeError(f"No worker could be started: {fault}")

    def _ask(self, request: Setup | Job, seconds: float) -> Done | None:
        process = self._process
        assert process and process.stdin and process.stdout
        watchdog = threading.Timer(min(seconds, threading.TIMEOUT_MAX), process.kill)
        watchdog.daemon = True
        watchdog.start()
        try:
            pickle.dump(request, process.stdin)
            process.stdin.flush()
            reply: Done | UsageError | None = pickle.load(process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            process.wait()
            watchdog.join(0.1)
            hung = watchdog.finished.is_set()
            what = f"hung for {seconds:g} seconds" if hung else f"died ({_status(process)})"
            reply = Done(fault=f"the worker process {what}")
        finally:
            watchdog.cancel()
        if isinstance(reply, UsageError):
            self._stop()
            raise reply
        if reply and reply.fault:
            self._stop()
            raise _Lost(reply.fault)
        return reply


def _status(process: subprocess.Popen[bytes]) -> str:
    code = process.returncode
    return f"signal {-code}" if code < 0 else f"exit status {code}"


def available_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class LocalPool:
    """Each thread here only waits on its own worker, and starts it when it first has a job."""

    def __init__(self, setup: Setup, size: int) -> None:
        self._setup = setup
        self._size = size
        self._workers: dict[int, Worker] = {}
        self._over = False

    def run(self, jobs: Iterable[Job]) -> Iterator[tuple[Job, Done]]:
        jobs = iter(jobs)
        running: dict[Future[Done], Job] = {}
        with ThreadPoolExecutor(self._size) as threads:
            try:
                while True:
                    for job in islice(jobs, 2 * self._size - len(running)):
                        running[threads.submit(self._do, job)] = job
                    if not running:
                        break
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        yield running.pop(future), future.result()
            finally:
                self._over = True
                for worker in list(self._workers.values()):
                    worker.retire()

    def _do(self, job: Job) -> Done:
        worker = self._workers.setdefault(threading.get_ident(), Worker(self._setup))
        if self._over:
            worker.retire()
        return worker.do(job)
