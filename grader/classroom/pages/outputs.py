"""Writing the files about the whole class, from the students' records."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from grader.classroom.exports.model import Contents
from grader.classroom.gradebook.changes import Comparison
from grader.classroom.gradebook.overview import Overview
from grader.classroom.gradebook.sheets import entry_rows, grade_rows
from grader.classroom.gradebook.spreadsheet import write_rows
from grader.classroom.gradebook.upload import Upload
from grader.classroom.store.folder import BatchFolder

GRADES = "grades.csv"
CANVAS = "canvas.csv"
ENTRIES = "entries.csv"
CHANGES = "changes.csv"
REPORT = "report.html"
HOW_TO_DECIDE = (
    "To settle one, run again with --decide ID SCORE, or with --decide ID PATH to grade a file or "
    "folder in its place."
)
TEMPLATES = Path(__file__).with_name("templates")


@dataclass(frozen=True)
class Outcome:
    """What a batch came to. The files and the closing summary are all made from this."""

    title: str
    contents: Contents
    overview: Overview
    upload: Upload
    comparison: Comparison | None
    warnings: list[str]
    graded_now: int
    kept: int
    published: bool


def write_outputs(store: BatchFolder, outcome: Outcome) -> None:
    sheets = {
        GRADES: grade_rows(outcome.overview),
        CANVAS: outcome.upload.rows(),
        ENTRIES: entry_rows(outcome.contents, outcome.overview),
    }
    if outcome.comparison:
        sheets[CHANGES] = outcome.comparison.rows()
    for name, rows in sheets.items():
        with store.writing(name) as file:
            write_rows(file, rows, for_excel=name != CANVAS)
    with store.writing(REPORT) as file:
        file.writelines(_class_report(store, outcome))


def _class_report(store: BatchFolder, outcome: Outcome) -> Iterator[str]:
    from grader.formats.html import environment

    pages = ((each, store.staff_page(each.folder)) for each in outcome.overview.standings)
    template = environment(TEMPLATES).get_template("class.html")
    return template.generate(
        outcome=outcome, overview=outcome.overview, pages=pages, how_to_decide=HOW_TO_DECIDE
    )
