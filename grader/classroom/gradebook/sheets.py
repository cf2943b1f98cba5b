"""The rows of grades.csv and entries.csv."""

from __future__ import annotations

from grader.classroom.exports.model import Contents
from grader.classroom.gradebook.overview import Overview
from grader.classroom.gradebook.spreadsheet import Rows
from grader.classroom.store.records import ADJUSTED, GRADED

_LATE = {True: "yes", False: "no", None: ""}
_FIXED_COLUMNS = ("student", "id", "score", "max_score", "late", "status")


def grade_rows(overview: Overview) -> Rows:
    headings = [subject or "untagged" for subject in overview.subjects]
    yield [*_FIXED_COLUMNS, *(f"{h} points" if h in _FIXED_COLUMNS else h for h in headings)]
    for each in overview.standings:
        earned = dict(each.subjects)
        fixed = [each.name, each.student.id, each.score, each.max_score, _LATE[each.late]]
        yield [*fixed, each.status, *(earned.get(subject) for subject in overview.subjects)]


def entry_rows(contents: Contents, overview: Overview) -> Rows:
    standings = {standing.student.id: standing for standing in overview.standings}
    yield ["entry", "student", "outcome", "reason"]
    for hand_in in contents.hand_ins:
        first = standings[hand_in.students[0].id]
        names = ", ".join(student.name for student in hand_in.students)
        outcome = GRADED if first.status == ADJUSTED else first.status
        for _, entry in hand_in.files:
            yield [entry.path, names, outcome, first.attention]
    for aside in contents.set_aside:
        yield list(aside)
