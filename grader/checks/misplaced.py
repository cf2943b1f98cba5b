"""Failures that come from a suite expecting to share its folder with student code."""

from __future__ import annotations

import os

from grader.checks.calls import Call
from grader.checks.context import Trial
from grader.checks.exceptions import StudentError
from grader.checks.importing import cannot_open


def advice_on_files(trial: Trial, error: BaseException) -> str:
    """What the author must change, or "" if files are not the trouble."""
    assignment = trial.student.assignment
    calls = [c for c in trial.recent if c._target is not None and c._target._writes_back]
    if isinstance(error, FileNotFoundError) and not isinstance(error, StudentError):
        if str(error.filename).endswith(assignment.file):
            return cannot_open(assignment.file)
        if calls:
            return (
                f"The test opens {error.filename}, which is not there. What student code writes "
                "stays in the sandbox: read it with grader.written_files."
            )
    for call in calls:
        for name in _file_names(call):
            given = os.path.normpath(name) in (*assignment.provided, *call.files)
            if not given and not name.endswith((".py", ".toml")) and os.path.isfile(name):
                return (
                    f"Student code needs {name}, which is outside its sandbox. List it under "
                    "provided in assignment.toml or use grader.given(files=...), and pass its "
                    "relative name."
                )
    return ""


def _file_names(call: Call) -> list[str]:
    names = [each for each in (*call.args, *call.kwargs.values()) if type(each) is str]
    if isinstance(call.raised, FileNotFoundError):
        wanted = call.raised.filename
        if type(wanted) is str and not os.path.isabs(wanted) and ".." not in wanted:
            names.append(wanted)
    return [name for name in names if "." in name or "/" in name]
