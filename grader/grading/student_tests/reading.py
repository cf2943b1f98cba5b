"""The student's test file, read, with the files that lie beside it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from grader.model.assignment import Assignment
from grader.model.cells import located
from grader.model.report import Finding, Location
from grader.model.text import decode
from grader.submission import Files
from grader.submission.find.names import base_name, resembles, says_python
from grader.submission.find.placing import as_tree, folder_of
from grader.submission.find.student_tests import find_test_file
from grader.submission.find.unpacking import unpack
from grader.submission.parse.parsing import parse_file


@dataclass(frozen=True)
class TestFile:
    name: str  # as submitted
    text: str
    sessions: list[Any] | None  # of a text file, as `child/student_tests/running.py` takes them
    beside: dict[str, bytes]
    notes: tuple[Finding, ...]

    def location(self, line: int) -> Location | None:
        lines = self.text.split("\n")
        return (
            located(self.name, self.text, line, lines[line - 1])
            if 1 <= line <= len(lines)
            else None
        )


def read_test_file(files: Files, assignment: Assignment, wanted: str) -> TestFile:
    """Raises UnusableSubmission."""
    files = unpack(files).files
    name = find_test_file(files, assignment, wanted)
    folder, notes = folder_of(name), []
    if base_name(name) != base_name(wanted):
        notes.append(Finding(f"{name} was run as your {wanted}."))
    beside = {
        path.removeprefix(folder): decode(data).encode() if path.endswith(".py") else data
        for path, data in files.items()
        if path.startswith(folder) and path != name
        if not (says_python(path) and any(resembles(path, own) for own in assignment.student_files))
    }
    # As for a solution, a data file is there only if the code names it.
    code = [files[name], *(data for path, data in beside.items() if path.endswith(".py"))]
    words = " ".join(map(decode, code))
    beside = {
        path: data
        for path, data in beside.items()
        if path.endswith(".py") or any(part.partition(".")[0] in words for part in path.split("/"))
    }
    if wanted.endswith(".py") or says_python(name):
        parsed = parse_file(name, files[name], wanted, python2_allowed=False)
        return TestFile(name, parsed.text, None, as_tree(beside), (*notes, *parsed.notes))
    from grader.analysis.sessions import read_sessions

    text, sessions = decode(files[name]), []
    for session in read_sessions(wanted, files[name]):
        if broken := next((each for each in session.examples if each.problem), None):
            place = Location(name, broken.line, broken.source.partition("\n")[0])
            notes.append(Finding(f"This session was left out: {broken.problem}.", place))
            continue
        examples = [
            [each.source, each.want, each.error, each.line - 1, 0, {each.flags: True}]
            for each in session.examples
        ]
        sessions.append([session.first_check.line, examples])
    return TestFile(name, text, sessions, as_tree(beside), tuple(notes))
