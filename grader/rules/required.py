"""Why a required name is not there to be tested."""

from __future__ import annotations

from grader.assignment import Assignment
from grader.report import Cause
from grader.submission.model import Submission


def check_required(submission: Submission, assignment: Assignment) -> dict[str, Cause]:
    return {
        required.subject: Cause("missing", f"Your file does not define {required.name}.")
        for required in assignment.required
        if required.top_level_name not in submission.main.text
    }
