"""What a batch remembers about one student, and its form as JSON."""

from __future__ import annotations

import math
from dataclasses import field, replace

from grader.classroom.store.codec import encode
from grader.classroom.store.totalling import HandMarks, totalled
from grader.model.frozen import frozen
from grader.model.report import Adjustment, Report
from grader.policy.late import Lateness

GRADED = "graded"
ADJUSTED = "adjusted"
DECIDED = "decided"
TO_MARK = "to mark"
NOT_GRADED = "not graded"
GRADER_FAULT = "grader's fault"


@frozen
class Fingerprint:
    """Digests of all that a grade depends on."""

    submission: str = ""
    assignment: str = ""
    harness: str = ""
    installation: str = ""  # the libraries too, and Python's exact version


@frozen
class Record:
    fingerprint: Fingerprint = Fingerprint()
    confined: bool = True
    report: Report | None = None  # as graded, before `marks`, `lateness` and `adjustments`
    adjustments: tuple[Adjustment, ...] = ()
    problem: str = ""  # why the work could not be read
    fault: str = ""  # why grading gave no report
    files: tuple[tuple[str, str], ...] = ()  # (name, digest) of each file made from this
    published: bool = False  # whether the feedback shows the rows that wait for publication
    decided: bool = False  # staff gave other files, or a score, in place of the submission
    given_score: float | None = None
    marks: HandMarks = field(default_factory=HandMarks)
    lateness: Lateness | None = None

    @property
    def adjusted(self) -> Report | None:
        return self.report and totalled(self.report, self.marks, self.lateness, self.adjustments)

    @property
    def is_tested(self) -> bool:
        """The work was read, and the grader did not fail."""
        return not (self.report is None or self.problem or self.report.grader_failed)

    @property
    def final(self) -> Report | None:
        """The report whose score is a grade."""
        return self.adjusted if self.is_tested and self.marks.are_complete else None

    @property
    def status(self) -> str:
        if self.is_tested and not self.marks.are_complete:
            return TO_MARK
        if self.is_tested:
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
