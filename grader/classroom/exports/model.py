"""What an export holds: who handed in what, and what became of everything else."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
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


Teams = Mapping[str, Sequence[Student]]  # the members, by the team's name


@dataclass(slots=True)
class HandIn:
    """One submission, by one student or by a group."""

    students: list[Student]
    files: list[tuple[str, Entry]] = field(default_factory=list)  # (its name when graded, entry)
    late: bool | None = None  # None where the export does not say
    problem: str = ""  # why there is nothing to grade
    remark: str = ""  # why a person should look at the grade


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

    def skip(self, entry: Entry, reason: str, student: str = "", warn: bool = False) -> None:
        self.set_aside.append(SetAside(entry.path, student, SKIPPED, reason))
        if warn:
            self.warnings.append(f"Skipped {entry.path}: {reason}.")

    def supersede(self, entry: Entry, newer: str, student: str) -> None:
        self.set_aside.append(SetAside(entry.path, student, SUPERSEDED, f"{newer} is newer"))
