"""Which of a gradebook's columns is this assignment's. A wrong one would overwrite other grades."""

from __future__ import annotations

import re
from pathlib import Path

from grader.classroom.gradebook.names import words
from grader.classroom.gradebook.spreadsheet import heading
from grader.model.assignment import Assignment
from grader.model.errors import UsageError

NEW_COLUMN = "new"
ASSIGNMENT_COLUMN = re.compile(r"(.*) \((\d+)\)", re.DOTALL)
_NUMBERING = r"(?:(?:hw|homework|assignment|project|lab|pa|ps|pset|problemset|week|a|p)?\d+)"


def choose_column(
    path: Path, titles: list[str], assignment: Assignment, chosen: str | None, remembered: str
) -> str:
    """A heading from `titles`, or nothing for a column that Canvas is to make."""
    if chosen is not None:
        fits = [title for title in titles if heading(chosen) in map(heading, _names_of(title))]
        if not fits and chosen != NEW_COLUMN:
            known = "; ".join(titles) or "none"
            raise UsageError(f"{path} has no column {chosen!r}. Its assignments: {known}")
        sure = fits
    else:
        number = remembered.rpartition(" (")[2].rstrip(")")
        if same := [title for title in titles if _names_of(title)[2] == number]:
            return same[0]  # though it may have been renamed
        ours = {"".join(words(name)) for name in (assignment.title, assignment.name)} - {""}
        exact = [title for title in titles if _letters(title) in ours]
        if remembered == NEW_COLUMN and not exact:
            return ""
        fits = exact or [title for title in titles if ours & _runs_of_words(title)]
        sure = exact or [t for t in fits if re.sub(f"^{_NUMBERING}", "", _letters(t)) in ours]
    if len(fits) > 1 or fits != sure:
        raise UsageError(
            f"{path}: the grades for {assignment.title} could go in "
            f"{' or '.join(map(repr, fits))}. Say which with --column, by its title or its number, "
            f"or give --column {NEW_COLUMN} for a column of their own."
        )
    return fits[0] if fits else ""


def _names_of(title: str) -> list[str]:
    """`Quiz (7)`, `Quiz` and `7`."""
    return [title, *title[:-1].rsplit(" (", 1)]


def _letters(title: str) -> str:
    return "".join(words(_names_of(title)[1]))


def _runs_of_words(title: str) -> set[str]:
    parts = words(_names_of(title)[1])
    return {"".join(parts[start:end]) for end in range(len(parts) + 1) for start in range(end)}
