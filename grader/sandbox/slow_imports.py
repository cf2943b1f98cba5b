"""Libraries that are imported for student code, before any time is charged, for tests outside.

Importing pyplot takes about as long as a whole file may take to load.
"""

from __future__ import annotations

import re
from pathlib import Path

from grader.model.assignment import Assignment, Limits
from grader.submission.find.imports import is_ours
from grader.submission.model import Submission

_PYPLOT = ["matplotlib.pyplot", "matplotlib.backends.backend_agg"]
_DRAWS = re.compile(r"(?:import|from) +(?:matplotlib|seaborn)\b")


def libraries_for(submission: Submission, assignment: Assignment) -> list[str]:
    text = "\n".join(source.text for source in submission.sources)
    names = ["numpy.random"] * ("numpy" in text and "random" in text)  # so that it can be seeded
    names += _PYPLOT * bool(submission.keeps_figures or _DRAWS.search(text))
    return _usable(names, assignment)


def libraries_for_all(assignment: Assignment) -> list[str]:
    """Those that the reference or the template shows that every submission will need."""
    paths = map(assignment.file_in, (assignment.reference, assignment.template))
    texts = (path.read_text("latin-1") for path in filter(Path.is_file, paths))
    return _usable(_PYPLOT * any(map(_DRAWS.search, texts)), assignment)


def _usable(names: list[str], assignment: Assignment) -> list[str]:
    if assignment.limits.memory_mb < Limits.memory_mb:  # running out is for the student to hear of
        return []
    return [name for name in names if not is_ours(f"{name.partition('.')[0]}.py", assignment)]
