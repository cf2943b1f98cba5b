"""An instructor's own additions and deductions: CSV files of id, points and reason."""

from __future__ import annotations

import io
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from grader.classroom.gradebook.spreadsheet import Sheet, read_sheet, write_rows
from grader.model.errors import UsageError
from grader.model.report import Adjustment

Adjustments = dict[str, tuple[Adjustment, ...]]  # by the student's id

_HEADINGS = ("id", "points", "reason")
_EXPECTED = f"The first line should be: {','.join(_HEADINGS)}"


def read_adjustments(paths: Sequence[Path], ids: Collection[str]) -> Adjustments:
    """Those of all the files. Every faulty line is reported, and then nothing is used."""
    found: Adjustments = {}
    seen: dict[tuple[str, Adjustment], str] = {}
    problems = []
    for path in {path.resolve(): path for path in paths}.values():
        sheet = read_sheet(path, lambda headings: headings.issuperset(_HEADINGS), _EXPECTED)
        columns = [sheet.column(name) or 0 for name in _HEADINGS]
        for line, cells in sheet.rows:
            written, amount, reason = (cells[column] for column in columns)
            if not amount and not reason:
                continue  # a class list in which only some lines were filled in
            where = f"{path}, line {line}"
            try:
                _check_width(sheet, cells)
                student = known_id(written, ids)
                adjustment = Adjustment(sheet.number(amount), reason)
                if not reason:
                    raise ValueError("give a reason; the student will see it")
                if (first := seen.setdefault((student, adjustment), where)) != where:
                    advice = "to count both, change its reason"
                    raise ValueError(f"this repeats an earlier line ({first}); {advice}")
            except ValueError as problem:
                problems.append(f"{where}: {problem}")
            else:
                found[student] = (*found.get(student, ()), adjustment)
    if problems:
        raise UsageError("\n".join(problems))
    return found


def without(old: Adjustments, new: Adjustments) -> Adjustments:
    left = {
        student: tuple(each for each in own if each not in new.get(student, ()))
        for student, own in old.items()
    }
    return {student: own for student, own in left.items() if own}


def as_csv(adjustments: Adjustments) -> bytes:
    """In the form that `read_adjustments` reads."""
    text = io.StringIO()
    rows = [(who, each.points, each.reason) for who, own in adjustments.items() for each in own]
    write_rows(text, [_HEADINGS, *rows])
    return text.getvalue().encode(errors="replace")


def known_id(written: str, ids: Collection[str]) -> str:
    """The id that `written` was before a spreadsheet took it for a number. Raises ValueError."""
    if written in ids:
        return written
    whole = re.sub(r"[.,]0+$", "", written)
    readings = {whole} if whole.isdigit() else set()
    for grouped in (written, whole):
        if re.fullmatch(r"\d{1,3}(?:[,.'\s]\d{3})+", grouped):
            readings.add(re.sub(r"\D", "", grouped))
    numbers = {reading.lstrip("0") for reading in readings}
    candidates = [whole] if readings == {whole} and whole in ids else []
    candidates = candidates or sorted(known for known in ids if known.lstrip("0") in numbers)
    if len(candidates) > 1:
        raise ValueError(f"the id {written!r} could be {' or '.join(candidates)}; write it in full")
    if not candidates:
        raise ValueError(f"nobody in the export has the id {written!r}; use the id from grades.csv")
    return candidates[0]


def _check_width(sheet: Sheet, cells: list[str]) -> None:
    """`7,1,5,late` might be 1.5 points, so a line that is too long is never repaired."""
    if len(cells) > len(sheet.header):
        raise ValueError(
            f"more cells than headings; put quotes round any value with {sheet.delimiter!r} in it"
        )
