"""What is left for staff to do, in order."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from grader.classroom.exports import moodle
from grader.classroom.gradebook import partners
from grader.classroom.gradebook.grade_sheets import CANVAS, PLATFORMS
from grader.classroom.gradebook.upload import UNMATCHED
from grader.classroom.store.records import GRADER_FAULT, NOT_GRADED, TO_MARK
from grader.formats.text import counted

if TYPE_CHECKING:
    from grader.classroom.pages.outputs import Outcome


def next_steps(outcome: Outcome, out: Path) -> Iterator[str]:
    overview, upload, folder = outcome.overview, outcome.upload, shlex.quote(str(out))
    if failed := overview.with_status(GRADER_FAULT):
        yield f"Run this again for {counted(len(failed), 'student')} on whom the grader failed."
    if unread := overview.with_status(NOT_GRADED):
        yield f"Settle {counted(len(unread), 'student')} whose work was not read, with --decide."
    if claims := upload.lists.get(partners.WAITING):
        yield f"Settle {counted(len(claims), 'partner claim')}, with --partner."
    if unmatched := upload.lists.get(f"{UNMATCHED} {upload.file}"):
        yield (
            f"Find out who {counted(len(unmatched), 'unmatched submitter')} may be, and enter "
            f"each grade in {upload.platform} by hand, from grades.csv."
        )
    waiting = overview.with_status(TO_MARK)
    clashes = sum(each.clash for each in waiting)
    again = f"with grader mark {folder}, then run this batch again."
    if unmarked := len(waiting) - clashes:
        yield f"Mark {counted(unmarked, 'student')} by hand {again}"
    if clashes:
        yield f"Settle the markers' clashes for {counted(clashes, 'student')} {again}"
    if outcome.likenesses:
        yield "Look at the most alike pairs of submissions, in report.html."
    grades = counted(len(upload.graded), "grade")
    site = outcome.contents.kind.removesuffix(" export")
    if upload.form is None and site in PLATFORMS and site != CANVAS:
        yield f"To return the grades, download {site}'s grade sheet and give it as --roster."
    elif upload.graded and outcome.contents.address:
        yield f"Send {grades}, with feedback: grader canvas push {folder}"
    elif upload.graded:
        yield f"Import {grades} into {upload.platform} from {upload.file}."
    if overview.scores and not outcome.contents.address:
        to_moodle = outcome.contents.kind == moodle.KIND
        yield (
            "Upload feedback.zip to Moodle."
            if to_moodle
            else "Hand back the pages in feedback.zip."
        )
