"""Signs, during one grading, that the machine rather than the student may have lost points."""

from __future__ import annotations

import contextlib
import shutil
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass

_TICK_SECONDS = 0.1
_PAUSE_SECONDS = 1.0  # a tick that takes this long means that the machine stood still
_SLOWEST_SHARE = 20  # on a busy machine, a second of our own work may take this many
LEAST_FREE_BYTES = 1 << 20


class MachineTrouble(Exception):
    """The machine kept grading from being done. The message says how."""


@dataclass
class Signs:
    certain: str = ""  # what no student code can have caused
    signalled: str = ""  # a process was killed or held still, by its own code or from outside
    refused: str = ""  # it was refused disk, descriptors or processes, or could not be set up
    out_of_memory: bool = False


_current: list[Signs] = []


def signs() -> Signs:
    """Those of the grading in progress, for whoever sees one to add to."""
    return _current[-1] if _current else Signs()


def free_bytes(folder: str) -> float:
    with contextlib.suppress(OSError):
        if (disk := shutil.disk_usage(folder)).total:
            return disk.free
    return float("inf")


@contextlib.contextmanager
def watching(scratch: str) -> Iterator[Signs]:
    """Meanwhile a thread notices a pause of the machine, or that `scratch` has no room."""
    seen, done = Signs(), threading.Event()

    def watch(last: float, had_worked: float) -> None:
        over = False
        while True:
            if free_bytes(scratch) < LEAST_FREE_BYTES:
                seen.certain = f"there is no space left in {scratch}"
            if over:
                return
            over, now, worked = done.wait(_TICK_SECONDS), time.monotonic(), time.process_time()
            # One long call in another thread of ours also delays a tick, but uses the processor.
            if now - last > _PAUSE_SECONDS + _SLOWEST_SHARE * (worked - had_worked):
                seen.certain = f"the machine stood still for {now - last:.0f} seconds"
            last, had_worked = now, worked

    began = time.monotonic(), time.process_time()
    thread = threading.Thread(target=watch, args=began, daemon=True)
    thread.start()
    _current.append(seen)
    try:
        yield seen
    finally:
        _current.pop()
        done.set()
        thread.join()
