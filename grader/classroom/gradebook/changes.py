"""Whose score moved since an earlier batch, and on which rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from grader.classroom.gradebook.overview import Standing, keyed_rows
from grader.classroom.gradebook.spreadsheet import Rows
from grader.classroom.store.folder import INDEX, BatchFolder
from grader.classroom.store.index import read_index
from grader.classroom.store.records import Record
from grader.formats.text import points
from grader.model.errors import UsageError
from grader.model.report import Report


@dataclass(frozen=True, slots=True)
class RowChange:
    name: str
    before: float | None  # None where there was no such row
    after: float | None

    def __str__(self) -> str:
        return f"{self.name}: {_moved(self.before, self.after, 'no row')}"


@dataclass(frozen=True, slots=True)
class Change:
    name: str
    id: str
    before: float | None  # None where there was no score
    after: float | None
    rows: tuple[RowChange, ...] = ()
    note: str = ""

    @property
    def moved(self) -> str:
        return _moved(self.before, self.after, "no score")


class Comparison:
    def __init__(self, path: Path, assignment: str, out: Path) -> None:
        if path.resolve() == out:
            raise UsageError(
                "--against and --out name the same folder, and regrading would replace the old "
                "scores. Give a new --out."
            )
        self.folder = BatchFolder(path)
        index = read_index(self.folder)
        if index is None or not index.students:
            raise UsageError(f"{path} is not a batch folder: it has no sound {INDEX}")
        if index.assignment != assignment:
            raise UsageError(f"{path} holds grades for {index.assignment}, not {assignment}")
        self.has_adjustments = bool(index.adjustments)
        self.changes: list[Change] = []
        self._unseen = {student.id: student for student in index.students}
        self._shared_rows: dict[RowChange, RowChange] = {}

    def add(self, standing: Standing, new: Record) -> None:
        listed = self._unseen.pop(standing.student.id, None)
        old = self.folder.record(listed.folder) if listed else None
        before, after = old.final if old else None, new.final
        rows: tuple[RowChange, ...] = ()
        if old and before and after:
            rows = tuple(self._shared_rows.setdefault(r, r) for r in _row_changes(before, after))
            resubmitted = old.fingerprint.submission != new.fingerprint.submission
            note = "the submission changed" if resubmitted else ""
            if resubmitted and (old.decided or new.decided):
                note = "staff decided"
        elif after:
            note = f"before: {old.status}" if old else "not in the earlier batch"
        else:
            note = f"now: {new.status}"
        if rows or (before is None) != (after is None):
            scores = (before.score if before else None, after.score if after else None)
            self.changes.append(Change(standing.name, standing.student.id, *scores, rows, note))

    def finish(self) -> None:
        for gone in self._unseen.values():
            old = self.folder.record(gone.folder)
            if old and old.final:
                note = "no longer in the export"
                self.changes.append(Change(gone.name, gone.id, old.final.score, None, (), note))

    def rows(self) -> Rows:
        yield ["student", "id", "old_score", "new_score", "row", "old_points", "new_points", "note"]
        for change in self.changes:
            student = [change.name, change.id, change.before, change.after]
            for row in change.rows or [RowChange("", None, None)]:
                yield [*student, row.name, row.before, row.after, change.note]


def _row_changes(before: Report, after: Report) -> Iterator[RowChange]:
    old_rows, new_rows = keyed_rows(before), keyed_rows(after)
    for key, row in (old_rows | new_rows).items():
        old, new = (rows[key].score if key in rows else None for rows in (old_rows, new_rows))
        if round((old or 0) - (new or 0), 4):
            yield RowChange(f"{row.number} {row.name}".strip(), old, new)
    old, new = (sum(change.points for change in each.adjustments) for each in (before, after))
    if round(old - new, 4):
        yield RowChange("adjustments", old, new)


def _moved(before: float | None, after: float | None, nothing: str) -> str:
    return " to ".join(nothing if score is None else points(score) for score in (before, after))
