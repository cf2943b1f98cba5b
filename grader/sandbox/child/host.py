"""The process that loads one submission, and then forks a worker for each test."""

from __future__ import annotations

import _socket
import faulthandler
import gc
import marshal
import os
import signal
import sys

from ..wire import values
from . import scratch
from .channel import Channel, receive_descriptors
from .loader import Loader
from .seeded import random
from .streams import Streams
from .worker import Worker

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def _dump_stack_to(trace: int) -> None:
    """faulthandler writes from the signal handler itself, so it works inside one long C call."""
    faulthandler.enable(trace, all_threads=False)
    if hasattr(faulthandler, "register"):
        faulthandler.register(signal.SIGUSR1, trace, all_threads=False)


def _load(channel: Channel, streams: Streams, folder: str) -> Loader:
    job: dict[str, Any] = marshal.loads(channel.receive())
    scratch.write_files(folder, job["files"])
    sys.argv = [job["student_files"][0]]
    random.seed(0)
    pid = os.getpid()

    def announce(event: list[Any]) -> None:
        if os.getpid() != pid:  # a copy that student code forked
            os._exit(0)
        channel.send(values.encode(event, lambda value: None))

    loader = Loader(job, streams)
    loader.announce = announce
    loader.load()
    announce(["loaded", loader.violations])
    loader.violations.clear()
    loader.announce = lambda event: None
    return loader


def _await_end(pid: int, memory_bytes: int) -> bytes:
    """With no memory left the C stack cannot grow either, which ends in a segmentation fault."""
    _, status, usage = os.wait4(pid, 0)
    code = os.waitstatus_to_exitcode(status)
    nearly_full = sys.platform == "linux" and usage.ru_maxrss << 10 > 0.7 * memory_bytes
    return b"memory" if nearly_full and code in (-signal.SIGSEGV, -signal.SIGABRT) else b"%d" % code


def run_forking(
    descriptors: list[int], folder: str, memory_bytes: int, confine_worker: Callable[[], None]
) -> None:
    control, output, errors, trace = descriptors
    channel, streams = Channel(control, control), Streams(output, output)
    _dump_stack_to(trace)
    loader = _load(channel, streams, folder)
    snapshot = scratch.Snapshot(folder)
    # Every page that a worker touches is copied, so it gets these ready made, on the same numbers.
    streams.redirect(output, errors if loader.job["whole"] else output)
    worker = Worker(channel, loader, streams, folder)
    places = [(control,), (output, 1), (errors, 2), (trace,)]
    if not loader.job["whole"]:
        places[1:3] = [(output, 1, 2), (errors,)]
    link = _socket.socket(fileno=control)
    gc.freeze()  # so that a worker's collections do not copy every page
    while descriptors := receive_descriptors(link)[1]:
        pid = os.fork()
        if pid == 0:
            try:
                for fd, numbers in zip(descriptors, places, strict=True):
                    for number in numbers:
                        os.dup2(fd, number)
                    os.close(fd)
                confine_worker()
                worker.serve()
            finally:
                os._exit(1)
        for fd in descriptors:
            os.close(fd)
        channel.send(b"%d" % pid)
        channel.send(_await_end(pid, memory_bytes))
        snapshot.restore()


def run_plain(output_path: str, errors_path: str, trace_path: str) -> None:
    """Without fork, each test has an interpreter of its own, which loads the file again."""
    channel = Channel(os.dup(0), os.dup(1))
    flags = os.O_WRONLY | getattr(os, "O_BINARY", 0)
    output, errors, trace = (os.open(p, flags) for p in (output_path, errors_path, trace_path))
    streams = Streams(output, output)
    _dump_stack_to(trace)
    loader = _load(channel, streams, os.getcwd())
    streams.redirect(output, errors if loader.job["whole"] else output)
    Worker(channel, loader, streams, os.getcwd()).serve()
