"""Diagnosis speaks of lines. For a notebook, what it said is put in terms of cells here."""

from __future__ import annotations

from dataclasses import replace

from grader.model.cells import has_cells, in_cells
from grader.model.report import Failure, Location, Report


def with_cells_named(diagnosed: Report, before: Report) -> Report:
    """Only what diagnosis added is reworded: an author's hint may speak of a line of output."""
    if not any(has_cells(text) for _, text in diagnosed.sources):
        return diagnosed
    rows = (
        replace(row, failure=_reworded(row.failure, old.failure, diagnosed))
        if row.failure and old.failure
        else row
        for row, old in zip(diagnosed.rows, before.rows, strict=True)
    )
    return replace(diagnosed, rows=tuple(rows))


def _reworded(failure: Failure, old: Failure, report: Report) -> Failure:
    sources = dict(report.sources)
    kept = old.cause.text if old.cause else ""

    def about(location: Location | None, prose: str) -> str:
        place = location or failure.location
        text = sources.get(place.file if place else report.file, "")
        parts = prose.split(kept) if kept else [prose]
        return kept.join(in_cells(part, text) for part in parts)

    cause = failure.cause
    return replace(
        failure,
        cause=cause and replace(cause, text=about(cause.location, cause.text)),
        observations=tuple(
            replace(seen, message=about(seen.location, seen.message))
            for seen in failure.observations
        ),
        staff_advice=about(None, failure.staff_advice),
    )
