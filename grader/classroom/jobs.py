"""What passes between a batch and its workers, on this machine or on a cluster."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from grader.classroom.records import Fingerprint
from grader.classroom.store import BatchFolder, Page
from grader.model.assignment import Assignment
from grader.model.report import Adjustment, Report


@dataclass(frozen=True)
class Setup:
    """All that a worker needs before its first job."""

    assignment: Assignment
    harness: str
    unconfined: bool  # whether it may grade without full confinement
    private: tuple[Path, ...] = ()
    folder: BatchFolder | None = None  # None on a cluster: pages are sent back, not saved
    course: Mapping[str, bytes] | None = None  # on a cluster, the assignment's folders


@dataclass(frozen=True)
class Recipient:
    folder: str
    adjustments: tuple[Adjustment, ...]
    published: bool = False


@dataclass(frozen=True)
class Job:
    """One submission to grade, or a report that only needs its pages made again."""

    fingerprint: Fingerprint
    recipients: tuple[Recipient, ...]
    work: Mapping[str, bytes] | Report
    confined: bool = True


@dataclass(frozen=True)
class Done:
    pages: tuple[Page, ...] = ()  # those that are still to be saved
    fault: str = ""  # why there is no report


class Runner(Protocol):
    def run(self, jobs: Iterable[Job]) -> Iterator[tuple[Job, Done]]:
        """Takes jobs only as workers come free, and yields them as they finish."""
