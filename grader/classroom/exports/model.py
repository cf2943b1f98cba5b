"""What an export holds: who handed in what, and what became of everything else."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from grader.submission.find.archives import Member


class Entry(NamedTuple):
    """One file in an export."""

    path: str  # relative, with forward slashes
    size: int
    source: str | Member  # where its content is
    problem: str = ""  # why it must not be read


@dataclass(frozen=True, slots=True)
class Student:
    name: str
    id: str  # unique in the export
    canvas_id: str = ""
    sis_id: str = ""
    email: str = ""
    self_named: bool = False  # `id` is only a file's name, so it may be any kind of id
    is_team: bool = False  # it stands for a team whose members are not known
    roster_id: str = ""  # for one who was taken from the roster, and is not in the export
    partner_of: str = ""  # the id of the submitter whose header names them
    returned_as: str = ""  # what the course site wants before the name of a feedback file
    attempt: int | None = None  # the course site's number for it


Teams = Mapping[str, Sequence[Student]]  # the members, by the team's name


@dataclass(slots=True)
class HandIn:
    """One submission, by one student or by a group."""

    students: list[Student]
    files: list[tuple[str, Entry]] = field(default_factory=list)  # (its name when graded, entry)
    late: bool | None = None  # None where the export does not say
    problem: str = ""  # why there is nothing to grade
    doubt: str = ""  # why there is no grade if `files` lose points
    remark: str = ""  # why a person should look at the grade
    sent: datetime | None = None  # without a zone where the export gives the local time
    due: datetime | None = None  # an extension that the course site knows of


class SetAside(NamedTuple):
    """An entry that is no part of any grade."""

    path: str
    student: str
    outcome: str
    reason: str


SUPERSEDED = "superseded"
SKIPPED = "skipped"


@dataclass
class Contents:
    kind: str = ""  # such as "Canvas export"
    hand_ins: list[HandIn] = field(default_factory=list)
    set_aside: list[SetAside] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    site_deducts: bool = False  # the course site may take its own late penalty from our scores
    address: str = ""  # of the assignment on Canvas, if the export was pulled from there

    def skip(self, entry: Entry, reason: str, student: str = "", warn: bool = False) -> None:
        self.set_aside.append(SetAside(entry.path, student, SKIPPED, reason))
        if warn:
            self.warnings.append(f"Skipped {entry.path}: {reason}.")

    def supersede(self, entry: Entry, newer: str, student: str) -> None:
        self.set_aside.append(SetAside(entry.path, student, SUPERSEDED, f"{newer} is newer"))
