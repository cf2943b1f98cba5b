"""Timing a command, and the peak memory of everything it starts. Linux only."""

from __future__ import annotations

import contextlib
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_mb: float = 0


def _descendants(pid: int) -> list[int]:
    parents = {}
    for status in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            parents[int(status.parent.name)] = int(status.read_text().rpartition(")")[2].split()[1])
    family = [pid]
    for member in family:
        family += [child for child, parent in parents.items() if parent == member]
    return family


def _megabytes(pid: int) -> float:
    """Proportional set size, so that pages shared after a fork count once."""
    with contextlib.suppress(OSError, IndexError):
        return int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]) / 1024
    return 0


def measure(command: Sequence[str | Path], cwd: Path, watch_every: float = 0) -> Measurement:
    """With `watch_every`, memory is sampled that many seconds apart."""
    began, peak = time.perf_counter(), 0.0
    with subprocess.Popen(command, cwd=cwd, stdout=subprocess.DEVNULL) as process:
        while watch_every and process.poll() is None:
            peak = max(peak, sum(map(_megabytes, _descendants(process.pid))))
            time.sleep(watch_every)
    if process.returncode:
        raise SystemExit(f"{command} ended with status {process.returncode}")
    return Measurement(time.perf_counter() - began, peak)
