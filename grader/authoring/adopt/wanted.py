"""Which files a `run_autograder` wants of a student, found by handing it some."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

from grader.authoring.adopt.proof import stand_in
from grader.model.assignment import Assignment
from grader.model.text import decode
from grader.original.grader import SECONDS_FOR_A_BLANK, OriginalGrader
from grader.original.script import SUBMISSION, Script
from grader.original.set_up import NOT_FOUND
from grader.submission import Files
from grader.submission.find.paths import base_name
from grader.suites.common.requirements import read_requirements

_MOST_RUNS = 5  # A script in Python stops at the first file that it lacks.
_NOT_FOR_READING = re.compile(r"cannot (remove|create)")
_IN_SUBMISSION = re.compile(r"\bsubmission/+(\w[\w/-]*\.\w+)")


def files_of_best(
    samples: Iterable[Files], assignment: Assignment, guessed: list[str]
) -> list[str] | None:
    """Name the guessed files as the best sample has them. Return None if none earns points."""
    grader = OriginalGrader(assignment)
    runs = [(grader.run(files), files) for files in samples]
    if not any(run.report.score > 0 for run, _ in runs):
        return None
    run, files = max(runs, key=lambda pair: pair[0].report.score)
    places = {base_name(name): name for name in files} | {name: name for name in files}
    found = (places.get(name) or places.get(base_name(name)) for name in guessed)
    present = list(dict.fromkeys(filter(None, found)))
    read = [name for name in files if f"{SUBMISSION}/{name}" in run.read]
    return present or (read if len(read) == 1 else [])


def files_wanted_by(assignment: Assignment, guessed: list[str], own: Collection[str]) -> list[str]:
    """List those that it complains of lacking, and the guessed ones that it reads.

    A script that reads nothing may only have failed early, so the guess then stands. It does not
    if the files are the autograder's `own`, and the script gives results without them.
    """
    script = Script(assignment, (), read_requirements(assignment).own_folders)
    lacked: list[str] = []
    for _ in range(_MOST_RUNS):
        first, *others = [*lacked, *guessed] or [assignment.file]
        files = stand_in(replace(assignment, file=first, other_files=tuple(others)))
        finished = script.run(files, None, SECONDS_FOR_A_BLANK)
        text = decode(finished.output) + decode(finished.result or b"").replace("\\n", "\n")
        lines = filter(NOT_FOUND.search, text.split("\n"))
        complaints = "\n".join(line for line in lines if not _NOT_FOR_READING.search(line))
        named = [name for name in _IN_SUBMISSION.findall(complaints) if name not in files]
        if not named:
            break
        lacked += dict.fromkeys(named)
    read = [name for name in guessed if f"{SUBMISSION}/{name}" in finished.read]
    if lacked or (finished.result and not read and set(guessed) <= set(own)):
        return [*read, *lacked]
    return guessed
