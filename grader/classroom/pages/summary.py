"""The closing summary of a batch, as lines for a terminal."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from grader.classroom.pages import outputs
from grader.classroom.store.folder import STUDENTS
from grader.classroom.store.records import ADJUSTED, DECIDED, GRADER_FAULT, NOT_GRADED
from grader.formats.layout import Layout, Lines, indented, spaced
from grader.formats.text import counted, points

_MOST_LISTED = 10
_MOST_MISTAKES = 3
_NOT_GRADED = "Not graded, and not in canvas.csv"


def summary_lines(outcome: outputs.Outcome, out: Path, seconds: float, layout: Layout) -> Lines:
    blocks = [[layout.line(line) for line in _figures(outcome, seconds)]]
    for heading, items, colour in _lists(outcome):
        if items:
            shown = [line for item in items[:_MOST_LISTED] for line in layout.prose(item)]
            if more := len(items[_MOST_LISTED:]):
                shown.append(f"and {more} more, in {outputs.REPORT}")
            if heading.startswith(_NOT_GRADED):
                shown += layout.prose(outputs.HOW_TO_DECIDE)
            blocks.append([layout.line(heading, fg=colour, bold=True), *indented(shown)])
    blocks.append(
        [layout.line(f"In {out}", bold=True), *indented(map(layout.line, _files(outcome)))]
    )
    return spaced(blocks)


def _figures(outcome: outputs.Outcome, seconds: float) -> Iterator[str]:
    overview = outcome.overview
    statuses = Counter(standing.status for standing in overview.standings)
    yield (
        f"{outcome.title}: {len(overview.scores)} of "
        f"{counted(len(overview.standings), 'student')} graded, from a {outcome.contents.kind}."
    )
    yield (
        f"Submissions: {outcome.graded_now} graded now, {outcome.kept} already done, "
        f"in {seconds:.1f} s. Checked calls: {overview.checked_calls:,}."
    )
    if figures := overview.statistics():
        listed = ", ".join(f"{name} {points(value)}" for name, value in figures.items())
        yield f"Out of {points(overview.max_score or 0)}: {listed}."
    if late := sum(bool(standing.late) for standing in overview.standings):
        yield f"Late: {late}, flagged and not penalised."
    if statuses[ADJUSTED]:
        yield f"Adjusted: {statuses[ADJUSTED]}."
    if statuses[DECIDED]:
        yield f"Decided by staff: {statuses[DECIDED]}."


def _lists(outcome: outputs.Outcome) -> Iterator[tuple[str, list[str], str | None]]:
    mistakes = outcome.overview.mistakes(explained=True)[:_MOST_MISTAKES]
    yield "Commonest mistakes", [f"{len(each.students)} {each.title}" for each in mistakes], None
    if outcome.comparison:
        moved = [
            f"{change.name}: {change.moved} ({'; '.join(filter(None, reasons))})"
            for change in outcome.comparison.changes
            if (reasons := [*map(str, change.rows), change.note])
        ]
        yield f"Changes since {outcome.comparison.folder.path}", moved or ["No score moved."], None
    for heading, people in outcome.upload.lists.items():
        yield f"{heading} ({len(people)})", people, None
    flagged = [standing for standing in outcome.overview.standings if standing.attention]
    for heading, status, colour in (
        ("Graded, but worth a look", None, "yellow"),
        (_NOT_GRADED, NOT_GRADED, "yellow"),
        ("The grader failed: no score, and the next run tries again", GRADER_FAULT, "red"),
    ):
        people = [
            f"{each.who}: {each.attention}"
            for each in flagged
            if (each.status if each.score is None else None) == status
        ]
        yield f"{heading} ({len(people)})", people, colour
    yield "Warnings", outcome.warnings, "yellow"


def _files(outcome: outputs.Outcome) -> Iterator[str]:
    upload = outcome.upload
    aside = Counter(entry.outcome for entry in outcome.contents.set_aside)
    set_aside = ", ".join(f"{count} {how}" for how, count in aside.items())
    feedback = "feedback.html, with the published tests," if outcome.published else "feedback.html"
    files = {
        outputs.REPORT: "the class at a glance, for staff",
        outputs.GRADES: "a row for each student",
        outputs.CANVAS: f"{counted(len(upload.graded), 'grade')} to import as {upload.column}",
        outputs.ENTRIES: "what became of each file" + (f" ({set_aside})" if aside else ""),
        f"{STUDENTS}/": f"{feedback} to hand back; results.json is for staff",
    }
    if outcome.comparison:
        files[outputs.CHANGES] = "each row that moved"
    return (f"{name:<12} {purpose}" for name, purpose in files.items())
