"""`grader gradescope`: what `run_autograder` calls in Gradescope's layout."""

from __future__ import annotations

import os
import sys
from pathlib import Path

import click

from grader.cli import course_option
from grader.gradescope.supervisor import supervise


@click.command("gradescope", hidden=True)
@course_option
def command(course: Path | None) -> None:
    """Grade submission/ under $AUTOGRADER_ROOT into results/results.json.

    $GRADER_ASSIGNMENT names the assignment, unless the course has only one.
    """
    root = Path(os.environ.get("AUTOGRADER_ROOT") or "/autograder")
    sys.exit(supervise(root, os.environ.get("GRADER_ASSIGNMENT", ""), course))
