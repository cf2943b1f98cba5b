"""Who is in which Moodle team, from the assignment's grading worksheet."""

from __future__ import annotations

import re
from pathlib import Path

from grader.classroom.exports.model import Student, Teams
from grader.classroom.gradebook.spreadsheet import read_sheet
from grader.model.errors import UsageError

_EXPECTED = (
    "Give Moodle's grading worksheet, with the columns Identifier, Full name and Group. "
    "If it is in another language, give those three their English headings."
)


def read_teams(path: Path) -> Teams:
    sheet = read_sheet(path, lambda headings: {"identifier", "group"} <= headings, _EXPECTED)
    columns = [sheet.column(name) for name in ("identifier", "full name", "email address", "group")]
    teams: dict[str, list[Student]] = {}
    seen: dict[str, tuple[Student, str]] = {}
    for line, cells in sheet.rows:
        identifier, name, email, team = ("" if at is None else cells[at] for at in columns)
        if not (match := re.fullmatch(r"\D*(\d+)(?:[.,]0+)?", identifier)):
            raise UsageError(f"{path}, line {line}: {identifier!r} is not like 'Participant 12'")
        student = Student(name or f"Participant {match[1]}", match[1], email=email)
        if student.id not in seen:
            teams.setdefault(team, []).append(student)
        if seen.setdefault(student.id, (student, team)) != (student, team):
            raise UsageError(f"{path}, line {line}: an earlier line has {identifier} too")
    if not teams:
        raise UsageError(f"{path}: there are no students in it. {_EXPECTED}")
    return teams
