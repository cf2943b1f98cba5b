"""Places in a notebook, which is graded as one text with a heading line above each code cell.

The headings are all that is needed to turn a line of that text into a cell and a line, so a stored
report has nothing further to keep. Cells count from 1, those of Markdown too, as in Jupyter.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from grader.model.report import Location

# A `__future__` import, from whichever cell, has to come first, and so shares the first heading.
_HEADING = re.compile(r"(?:from __future__ import [\w, ]+  )?# %% cell ([1-9][0-9]{0,8})")
_KEPT = r"[Cc]ell \d+, lines? |`[^`]*`|(?<!\w)'[^'\n]*'(?!\w)|\"[^\"\n]*\""
_LINES = re.compile(rf"{_KEPT}|\b([Oo]n l|[Ll])ines? ([0-9]{{1,9}})(?: (to|and) ([0-9]{{1,9}}))?\b")


class Place(NamedTuple):
    cell: int  # 0 in a script
    line: int  # 0 on a cell's heading

    def __str__(self) -> str:
        parts = (self.cell and f"cell {self.cell}", self.line > 0 and f"line {self.line}")
        return ", ".join(part for part in parts if part)


def heading(cell: int) -> str:
    return f"# %% cell {cell}"


def is_heading(line: str) -> bool:
    return bool(_HEADING.fullmatch(line))


def has_cells(text: str) -> bool:
    return is_heading(text[:300].partition("\n")[0])


@lru_cache(maxsize=8)
def _places(text: str) -> list[Place]:
    places: list[Place] = []
    for line in text.split("\n"):
        found = _HEADING.fullmatch(line)
        places.append(
            Place(int(found[1]), 0) if found else Place(places[-1].cell, places[-1].line + 1)
        )
    return places


def place_in(text: str, line: int) -> Place:
    if line < 1 or not has_cells(text):
        return Place(0, line)
    places = _places(text)
    return places[min(line, len(places)) - 1]


def place_of(location: Location) -> Place:
    """As the student would look for it."""
    return Place(location.cell, location.cell_line if location.cell else location.line)


def located(file: str, text: str, line: int, source: str, function: str = "") -> Location:
    cell, within = place_in(text, line)
    return Location(file, line, source, function, cell=cell, cell_line=within if cell else 0)


def in_cells(prose: str, text: str) -> str:
    """The grader's own words about `text`, with "cell 3, line 2" for "line 7". Quotes are kept."""

    def reworded(found: re.Match[str]) -> str:
        if not found[1]:
            return found[0]
        first = place_in(text, int(found[2]))
        words = str(first)
        if found[3]:
            last = place_in(text, int(found[4]))
            together = f"cell {first.cell}, lines {first.line} {found[3]} {last.line}"
            words = together if first.cell == last.cell else f"{first} {found[3]} {last}"
        words = "in " * (len(found[1]) > 1) + words
        return words.capitalize() if found[1][0].isupper() else words

    return _LINES.sub(reworded, prose) if has_cells(text) else prose
