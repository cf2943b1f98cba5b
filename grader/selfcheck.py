"""What a kit's `check.py` runs: the visible tests, with the rows that grading would show."""

from __future__ import annotations

import contextlib
import json
import os
import re
import sys
from dataclasses import replace
from pathlib import Path

import click

from grader.formats import terminal
from grader.formats.text import counted, printable
from grader.grading import Grader, Grading
from grader.model.assignment import NOTEBOOK, STUDENT_TESTS, Assignment
from grader.model.errors import UsageError
from grader.model.manifest import load_assignment
from grader.model.report import Report, Row
from grader.submission import Files, UnusableSubmission, read_files
from grader.submission.find.imports import is_ours
from grader.submission.notebook.reading import code_in

FORMAT = 1
FILE = "kit.json"
_IMPORT = re.compile(r"^[ \t]*(?:import|from)[ \t].*", re.MULTILINE)


class KitGrader(Grader):
    """Told by `kit.json` what it would otherwise learn from the hidden tests and the reference."""

    def __init__(self, tools: Path) -> None:
        kit = json.loads((tools / FILE).read_bytes())
        if kit["format"] != FORMAT:
            raise UsageError(f"{tools / FILE} is from another kit. Unzip this one afresh.")
        super().__init__(load_assignment(tools / "assignments" / kit["assignment"]))
        self._hidden = [
            Row("", "", (subject,), points, visibility)
            for subject, visibility, points in kit["hidden"]
        ]
        numbers = kit["numbers"]
        self._file_rows = [replace(row, number=numbers[row.kind]) for row in self._file_rows]
        if self.tests_row:
            self.tests_row.on_own_code = True
            name = "Your tests pass on your own code"
            self._file_rows[-1] = replace(self._file_rows[-1], name=name, max_score=0)
        place = {id: position for position, id in enumerate(kit["tests"])}
        self.specs = [
            replace(
                spec,
                row=replace(spec.row, number=numbers[spec.id], max_score=kit["points"][spec.id]),
            )
            for spec in sorted(self.specs, key=lambda spec: place[spec.id])
        ]
        self._gatherer.test_is_sound = dict.fromkeys(kit["sound"], True)

    def check(self, path: Path, only: str | None) -> Report:
        """The report, with blank rows that stand for the hidden points."""
        shown = {row.subject for row in self.rows}
        hidden = [row for row in self._hidden if only in (None, row.subject, f"__{row.subject}__")]
        if only and hidden and hidden[0].subject not in shown:
            raise UsageError(
                f"All the tests of {only} are hidden, so they run only when it is graded."
            )
        try:
            report = self.grade(_with_own_modules(path, self.assignment), only)
        except UnusableSubmission:
            report = self.grade_path(path, only)
        return replace(report, rows=(*report.rows, *hidden))


def digest(grading: Grading) -> dict[str, str]:
    """The same for two gradings that made the same calls, to the same effect."""
    alike = (row for row in grading.report.rows if row.id != STUDENT_TESTS)
    rows = {f"{row.number}) {row.name}": f"{row.score} {row.verdict.value}" for row in alike}
    return {id: str(outcome.sent) for id, outcome in grading.outcomes.items()} | rows


def _with_own_modules(path: Path, assignment: Assignment) -> Files:
    """The file, and the modules beside it that would have to be handed in with it."""
    files = dict(read_files(path))
    if path.name not in files or path.is_dir():
        return files
    for name in (assignment.student_tests.file, "conftest.py") if assignment.student_tests else ():
        if (tests := path.with_name(Path(name).name)).is_file():
            files.update(read_files(tests))
    wanted = {name.removesuffix(".py") for name in assignment.other_files}
    seen = {path.stem, assignment.file.removesuffix(".py")}
    while True:
        for each in files.items():
            wanted.update(re.findall(r"\w+", " ".join(_IMPORT.findall(code_in(*each)))))
        if not (names := sorted(wanted - seen)):
            return files
        seen.update(names)
        for name in (name for name in names if not is_ours(f"{name}.py", assignment)):
            if (module := path.with_name(f"{name}.py")).is_file():
                files.update(read_files(module))
            elif module.name in assignment.other_files and module.with_suffix(NOTEBOOK).is_file():
                files.update(read_files(module.with_suffix(NOTEBOOK)))
            elif (folder := path.with_name(name)).is_dir():
                inside = read_files(folder).items()
                files.update({f"{name}/{file}": data for file, data in inside if ".py" in file})


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option("--only", metavar="NAME", help="Check one function.")
@click.pass_obj
def _command(tools: Path, file: Path | None, only: str | None) -> None:
    """Run the visible tests. FILE is yours, if it is not in the kit."""
    with contextlib.closing(KitGrader(tools)) as grader:
        path = file or grader.assignment.file_in(tools.parent)
        if not path.exists():
            raise UsageError(f"There is no {path}. Name your file: python check.py FILE")
        report = grader.check(Path(os.path.abspath(path)), only)
    colour = terminal.wants_colour(sys.stdout)
    click.echo(terminal.render(report, student_view=True, colour=colour), color=colour)
    if tests := grader.assignment.student_tests:
        worth = counted(tests.points, "point")
        click.echo(f"\nWhen it is graded, your tests earn up to {worth} by the faults they catch.")
    if hidden := sum(row.max_score for row in report.rows if not row.visible):
        click.echo(f"\nHidden tests, worth {counted(hidden, 'point')}, run when it is graded.")
    else:
        click.echo()
    click.echo("This check hands nothing in.")
    sys.exit(3 if report.grader_failed else 0)


def main() -> None:
    """The first argument is the kit's `.check` folder, and the rest are the student's."""
    try:
        _command(sys.argv[2:], prog_name="python check.py", obj=Path(sys.argv[1]))
    except UsageError as error:
        click.echo(printable(str(error)), err=True)
        sys.exit(2)
