"""What a batch remembers about one student, and its form as JSON."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from grader.classroom.store.codec import encode
from grader.model.report import Adjustment, Report

GRADED = "graded"
ADJUSTED = "adjusted"
DECIDED = "decided"
NOT_GRADED = "not graded"
GRADER_FAULT = "grader's fault"


@dataclass(frozen=True)
class Fingerprint:
    """Digests of all that a grade depends on."""

    submission: str = ""
    assignment: str = ""
    harness: str = ""


@dataclass(frozen=True)
class Record:
    fingerprint: Fingerprint = Fingerprint()
    confined: bool = True
    report: Report | None = None  # as graded, before `adjustments`
    adjustments: tuple[Adjustment, ...] = ()
    problem: str = ""  # why the work could not be read
    fault: str = ""  # why grading gave no report
    files: tuple[tuple[str, str], ...] = ()  # (name, digest) of each file made from this
    published: bool = False  # whether the feedback shows the rows that wait for publication
    decided: bool = False  # staff gave other files, or a score, in place of the submission
    given_score: float | None = None

    @property
    def adjusted(self) -> Report | None:
        if self.report is None or not self.adjustments:
            return self.report
        return replace(self.report, adjustments=self.report.adjustments + self.adjustments)

    @property
    def final(self) -> Report | None:
        """The report whose score is a grade: the work was read, and the grader did not fail."""
        return (
            None if self.problem or (self.report and self.report.grader_failed) else self.adjusted
        )

    @property
    def status(self) -> str:
        if self.final:
            return DECIDED if self.decided else ADJUSTED if self.adjustments else GRADED
        return GRADER_FAULT if self.fault or (self.report and not self.problem) else NOT_GRADED

    def will_do_for(self, wanted: Record) -> bool:
        """Whether this holds the report that grading would give `wanted`."""
        return (
            self.report is not None
            and not self.report.grader_failed
            and self.fingerprint == wanted.fingerprint
            and (self.confined or not wanted.confined)
        )


def encode_record(record: Record) -> bytes:
    if record.report and record.report.leaderboard:  # the one place where a suite can put a NaN
        board = tuple(
            entry
            if isinstance(entry.value, int | float) and abs(entry.value) < math.inf
            else replace(entry, value=str(entry.value))
            for entry in record.report.leaderboard
        )
        record = replace(record, report=replace(record.report, leaderboard=board))
    return encode(record)
