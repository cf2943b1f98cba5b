"""Student processes made by forking: a launcher, a host per submission, a worker per test."""

from __future__ import annotations

import contextlib
import marshal
import math
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from grader.model.assignment import Limits
from grader.model.report import Verdict
from grader.sandbox.budget import Budget
from grader.sandbox.interpreter import resource_limits, start_interpreter
from grader.sandbox.jail.settings import jail_settings
from grader.sandbox.process import Process
from grader.sandbox.wire.replies import Stopped
from grader.sandbox.wire.values import framed

_PATIENCE_SECONDS = 10


def _capture_file() -> int:
    if hasattr(os, "memfd_create"):
        return os.memfd_create("output")
    if sys.platform == "linux":  # conda builds Python without it
        with contextlib.suppress(ImportError, AttributeError, OSError):
            from grader.sandbox.jail import kernel

            return kernel.call("memfd_create", b"output", 1)  # closed on exec
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


class _Connected(Process):
    def __init__(self, limits: Limits) -> None:
        captures = [_capture_file() for _ in range(3)]
        super().__init__(captures, limits.output_kb << 10)
        self._socket, self._far_end = socket.socketpair()
        self._socket.settimeout(_PATIENCE_SECONDS)
        self._descriptors = [self._far_end.fileno(), *captures]
        self._poll = select.poll()
        self._poll.register(self._socket, select.POLLIN)

    def send(self, message: bytes) -> None:
        with contextlib.suppress(OSError):
            self._socket.sendall(framed(message))

    def _read(self, seconds: float) -> bytes | None:
        if not self._poll.poll(seconds * 1000):
            return None
        try:
            return os.read(self._socket.fileno(), 1 << 16)
        except BlockingIOError:
            return None
        except OSError:
            return b""


class Host(_Connected):
    def __init__(self, launcher: ForkingLauncher, limits: Limits, trusted: bool) -> None:
        super().__init__(limits)
        self._launcher = launcher
        self._limits = limits
        self._ending: int | str | None = None
        self._worker_running = False
        self._next_worker: Worker | None = None
        with self._far_end:
            order = {"trusted": trusted, **resource_limits(limits)}
            answer = launcher.order(order, self._descriptors)
        if isinstance(answer, str):
            self._ending = answer
            self.close()
            raise RuntimeError(f"student code could not be confined: {answer}")
        self.pid = answer

    def _signal(self, number: int) -> None:
        with contextlib.suppress(OSError):
            os.kill(self.pid, number)

    def _exit_code(self) -> int | str:
        if self._ending is None:
            self._ending = self._launcher.order(self.pid)
        assert self._ending is not None
        return self._ending

    def _end(self) -> None:
        self._exit_code()
        self._socket.close()
        if self._next_worker:
            self._next_worker.close()

    def prepare_worker(self) -> Worker:
        """Ask for the next worker without waiting, so that it forks while the judge works."""
        if self._next_worker is None:
            self._next_worker = worker = Worker(self, self._limits)
            with worker._far_end, contextlib.suppress(OSError):
                socket.send_fds(self._socket, [b"f"], worker._descriptors)
        return self._next_worker

    def start_worker(self) -> Process:
        """A new worker, or Stopped."""
        worker = self.prepare_worker()
        if self._worker_running:
            self.worker_exit_code()
        pid = self._number(self._next_message())
        if not self.owns(pid):
            raise self.stop(Verdict.CRASHED, "garbled")
        worker.pid, self._next_worker, self._worker_running = pid, None, True
        return worker

    def owns(self, pid: int) -> bool:
        """The host has run student code, so a pid that it names could be anybody's."""
        try:
            return self.alive and pid > 0 and os.getpgid(pid) == self.pid
        except OSError:
            return False

    def worker_exit_code(self) -> int | str:
        self._worker_running = False
        message = self._next_message()
        return "memory" if message == b"memory" else self._number(message)

    def _next_message(self) -> bytes:
        return self.receive(Budget(math.inf, _PATIENCE_SECONDS, math.inf))

    def _number(self, message: bytes) -> int:
        if not (message.removeprefix(b"-").isdigit() and len(message) < 10):
            raise self.stop(Verdict.CRASHED, "garbled")
        return int(message)


class Worker(_Connected):
    def __init__(self, host: Host, limits: Limits) -> None:
        super().__init__(limits)
        self._host = host
        self.pid = 0

    def _signal(self, number: int) -> None:
        if self._host.owns(self.pid):
            with contextlib.suppress(OSError):
                os.kill(self.pid, number)

    def _exit_code(self) -> int | str:
        self._signal(signal.SIGKILL)  # it may have hung up and carried on
        try:
            return self._host.worker_exit_code()
        except Stopped as stopped:
            return stopped.reason

    def _end(self) -> None:
        self._signal(signal.SIGKILL)
        self._socket.close()


class ForkingLauncher:
    def __init__(self, private: Sequence[Path] = ()) -> None:
        self._link, far_end = socket.socketpair()
        with far_end:
            self._process = start_interpreter(
                {"link": far_end.fileno(), **jail_settings(private)},
                pass_fds=[far_end.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                cwd="/",
                start_new_session=True,  # it must outlive the judge, to clean up
            )

    def order(self, order: Any, descriptors: Sequence[int] = ()) -> Any:
        try:
            if descriptors:
                socket.send_fds(self._link, [marshal.dumps(order)], descriptors)
            else:
                self._link.send(marshal.dumps(order))
            answer = self._link.recv(1 << 16)
        except ConnectionError:
            answer = b""
        if not answer:
            raise RuntimeError("the sandbox's launcher has died")
        return marshal.loads(answer)

    def start_host(self, limits: Limits, trusted: bool) -> Host:
        return Host(self, limits, trusted)

    def close(self) -> None:
        self._link.close()
        self._process.wait()
