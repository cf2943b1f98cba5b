"""A report as text for a terminal."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterator
from typing import IO, Any

from grader.formats.layout import Layout, Lines, indented, spaced
from grader.formats.view import Entry, View, view_of
from grader.model.report import Report

_HUES = {"PASSED": "green", "FAILED": "red", "PENALTY": "red", "NOT GRADED": "magenta"}
_WIDEST = 100


def wants_colour(stream: IO[Any]) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    if forced := os.environ.get("FORCE_COLOR"):
        return forced.lower() not in ("0", "false")
    return _is_terminal(stream) and os.environ.get("TERM") != "dumb"


def render(report: Report, *, student_view: bool, colour: bool) -> str:
    """The report, fitted to the width and encoding of standard output, with no final newline."""
    width = min(shutil.get_terminal_size().columns, _WIDEST) if _is_terminal(sys.stdout) else None
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    layout = Layout(colour, width and max(width - 3, 20), encoding)
    view = view_of(report, student_view=student_view)
    return "\n".join(spaced(_sections(report.title, view, layout)))


def _is_terminal(stream: IO[Any] | None) -> bool:
    return stream is not None and not stream.closed and stream.isatty()


def _sections(title: str, view: View, layout: Layout) -> Iterator[Lines]:
    yield [layout.line(title, bold=True), layout.line(view.heading)]
    if view.first:
        yield [layout.line("Fix this first", bold=True, underline=True)]
        yield [_headline(view.first, layout)]
        yield indented(spaced([_details(view.first, layout), layout.prose(view.reach)]))
    yield layout.notes(view.notes)
    listed = not _one_problem_stops_everything(view)
    if listed:
        yield [layout.line("All tests", bold=True, underline=True)]
        yield _listing(view, layout)
    yield [line for note in view.staff_notes for line in layout.prose(f"For staff: {note}")]
    # The end is what stays on the screen, so it has the score and the way back to the top.
    closing = [layout.line(view.score, bold=True)]
    closing += [line for note in view.score_notes for line in layout.prose(note)]
    if view.first and listed:
        closing += layout.prose(f"Start at the top of this report, with: {view.first.title}")
    yield closing


def _one_problem_stops_everything(view: View) -> bool:
    return view.first is not None and all(
        entry is view.first
        or (
            entry.see is not None
            and entry.see.index == view.first.index
            and not (entry.failure or entry.notes or entry.for_staff)
        )
        for entry in view.entries
    )


def _listing(view: View, layout: Layout) -> Lines:
    status_width = max((len(entry.status) for entry in view.entries), default=0)
    marks_width = max((len(entry.marks) for entry in view.entries), default=0)
    lines: Lines = []
    for entry in view.entries:
        headline = _headline(entry, layout, status_width, marks_width)
        if entry is view.first:
            lines.append(headline + layout.line("  (see above)", dim=True))
            continue
        if entry.see and not entry.failure:
            headline += layout.line(f"  (see {entry.see.reference})", dim=True)
        details = _details(entry, layout) if entry.failure else _asides(entry, layout)
        if details:
            gap = [""] if lines and lines[-1] else []
            lines += [*gap, headline, "", *indented(details), ""]
        else:
            lines.append(headline)
    return lines[:-1] if lines and not lines[-1] else lines


def _headline(entry: Entry, layout: Layout, status_width: int = 0, marks_width: int = 0) -> str:
    parts = (
        layout.line(
            entry.status.ljust(status_width), fg=_HUES.get(entry.status, "yellow"), bold=True
        ),
        entry.marks.rjust(marks_width),
        "" if entry.row.visible else layout.line("[hidden]", fg="magenta"),
        layout.line(entry.title),
    )
    return "  ".join(filter(None, parts))


def _details(entry: Entry, layout: Layout) -> Lines:
    return spaced([layout.entry(entry), _staff_detail(entry, layout)])


def _asides(entry: Entry, layout: Layout) -> Lines:
    return spaced([layout.notes(entry.notes), _staff_detail(entry, layout)])


def _staff_detail(entry: Entry, layout: Layout) -> Lines:
    detail = layout.verbatim(entry.for_staff)
    return [layout.line("For staff:", fg="magenta"), *indented(detail, "    ")] if detail else []
