"""How much may be handed in. Every limit is far above real use."""

from __future__ import annotations

from grader.model.report import Cause, Failure, Verdict
from grader.submission.model import UnusableSubmission

MB = 1024 * 1024

MAX_BYTES = 50 * MB  # of all files once unpacked, less the litter; and again of all zips
MAX_FILES = 2_000  # less the litter
MAX_ENTRIES = 50_000  # names looked at; a zip lists its litter too
MAX_FOLDER_DEPTH = 20
MAX_ZIP_DEPTH = 3

MAX_SOURCE_BYTES = 2 * MB  # of one Python file, and of all that are graded
MAX_MODULES = 100
MAX_CELLS = 2_000  # of code, in one notebook
MAX_JSON_PARTS = 2_000_000  # lists and objects in one notebook, each of which costs memory
MAX_NODES = 120_000  # in the syntax trees of all that are graded
MAX_TREE_DEPTH = 200  # so that whatever walks a tree may recurse


def refusal(summary: str, label: str, advice: str, file: str = "") -> UnusableSubmission:
    """The error for a submission that holds no code to grade."""
    return UnusableSubmission(Verdict.MISSING, Failure(summary, cause=Cause(label, advice)), file)


def over_limit(label: str, excess: str) -> UnusableSubmission:
    advice = "Hand in only the Python files that you wrote for this assignment."
    return refusal(f"Your submission was not graded, because it {excess}.", label, advice)
