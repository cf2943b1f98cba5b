"""An instructor's own additions and deductions: a CSV of id, points and reason."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from grader.classroom.gradebook.spreadsheet import Sheet, read_sheet
from grader.model.errors import UsageError
from grader.model.report import Adjustment

Adjustments = dict[str, tuple[Adjustment, ...]]  # by the student's id

_EXPECTED = "The first line should be: id,points,reason"


def read_adjustments(path: Path, ids: Collection[str]) -> Adjustments:
    """Every faulty line is reported, and then none of the file is used."""
    sheet = read_sheet(path, lambda headings: {"id", "points", "reason"} <= headings, _EXPECTED)
    columns = [sheet.column(name) or 0 for name in ("id", "points", "reason")]
    without_zeros = defaultdict(list)
    for known in ids:
        without_zeros[known.lstrip("0")].append(known)

    found: Adjustments = {}
    problems = []
    for line, cells in sheet.rows:
        written, amount, reason = (cells[column] for column in columns)
        if not amount and not reason:
            continue  # a class list in which only some lines were filled in
        try:
            _check_width(sheet, cells)
            student = written if written in ids else _only(written, without_zeros.get(written, []))
            adjustment = Adjustment(sheet.number(amount), reason)
            if not reason:
                raise ValueError("give a reason; the student will see it")
            if adjustment in found.get(student, ()):
                raise ValueError("this repeats an earlier line; to count both, change its reason")
        except ValueError as problem:
            problems.append(f"{path}, line {line}: {problem}")
        else:
            found[student] = (*found.get(student, ()), adjustment)
    if problems:
        raise UsageError("\n".join(problems))
    return found


def _check_width(sheet: Sheet, cells: list[str]) -> None:
    """`7,1,5,late` might be 1.5 points, so a line that is too long is never repaired."""
    if len(cells) > len(sheet.header):
        raise ValueError(
            f"more cells than headings; put quotes round any value with {sheet.delimiter!r} in it"
        )


def _only(written: str, candidates: list[str]) -> str:
    """The id that `written` was before Excel took its leading zeros."""
    if len(candidates) == 1 and written.isdigit():
        return candidates[0]
    if len(candidates) > 1:
        raise ValueError(f"the id {written!r} could be {' or '.join(candidates)}; write it in full")
    raise ValueError(f"nobody in the export has the id {written!r}; use the id from grades.csv")
