"""What a reader is told about a report, and in which order. Every format starts from here."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from grader.formats.text import counted, points
from grader.model.report import (
    NOT_STARTED,
    USES_FAULTY,
    VISIBLE,
    Cause,
    Failure,
    Finding,
    Location,
    Report,
    Row,
    Verdict,
)

NOT_YOUR_FAULT = (
    "The grader itself failed on this test. This is not your fault. Please tell the course staff."
)
WHEN_SHOWN = {
    "after_due_date": "shown after the due date",
    "after_published": "shown once grades are published",
    "hidden": "not shown to students",
}
_PLAIN_VERDICTS = {
    Verdict.RAISED: "Your code stopped with an error.",
    Verdict.OUT_OF_TIME: "Your code ran out of time.",
    Verdict.OUT_OF_MEMORY: "Your code ran out of memory.",
    Verdict.TOO_MUCH_OUTPUT: "Your code printed too much.",
    Verdict.CRASHED: "Python stopped while it was running your code.",
    Verdict.MISSING: "Something that this test needs is not in your file.",
    Verdict.RULE_BROKEN: "Your code breaks one of the assignment's rules.",
    Verdict.NOT_RUN: "This test was not run.",
}


@dataclass(frozen=True)
class Entry:
    """One row as it is shown, or all the rows of a subject that is not started."""

    index: int  # in `Report.rows`
    rows: tuple[Row, ...]
    failure: Failure | None  # less whatever `see` explains
    notes: tuple[Finding, ...] = ()
    see: Entry | None = None

    @property
    def row(self) -> Row:
        return self.rows[0]

    @property
    def status(self) -> str:
        if self.row.verdict is Verdict.GRADER_FAULT:
            return "NOT GRADED"
        if _not_started(self.row):
            return "TO DO"
        if self.row.verdict is Verdict.NOT_RUN:
            return "NOT RUN"
        if self.row.score < 0:
            return "PENALTY"
        if 0 < self.row.score < self.row.max_score:
            return "PARTIAL"
        return "PASSED" if self.row.passed else "FAILED"

    @property
    def marks(self) -> str:
        return _marks(self.rows) if any(row.max_score or row.score for row in self.rows) else ""

    @property
    def title(self) -> str:
        if _not_started(self.row) and self.row.subject:
            return f"{self.row.subject} is not started"
        return f"{self.row.number}) {self.row.name}" if self.row.number else self.row.name

    @property
    def for_staff(self) -> str:
        advice = self.row.failure.staff_advice if self.row.failure and not self.see else ""
        return "\n".join(filter(None, (advice, self.row.staff_detail.rstrip("\n"))))

    @property
    def reference(self) -> str:
        """What other rows call this one."""
        return f"test {self.row.number}" if self.row.number else f'"{self.row.name}"'

    @property
    def pointer(self) -> str:
        if self.see is None:
            return ""
        what = "likely cause" if self.failure else "reason"
        return f"Same {what} as {self.see.reference}."


@dataclass(frozen=True)
class View:
    heading: str  # which file was graded
    score: str
    score_notes: tuple[str, ...]  # points still to come, and adjustments
    notes: tuple[Finding, ...]
    first: Entry | None  # the one thing to fix first; it is also among `entries`
    reach: str  # how many other tests that would help
    entries: tuple[Entry, ...]
    staff_notes: tuple[str, ...]


def view_of(report: Report, *, student_view: bool) -> View:
    """With `student_view`, nothing in the result depends on how a hidden row went."""
    entries = _folded(explain(report.rows))
    if student_view:
        entries = [_for_student(entry) for entry in entries if entry.row.visible]
    first_index = _fix_first(report.rows)
    first = next((entry for entry in entries if entry.index == first_index), None)
    score, score_notes = _student_score(report) if student_view else _staff_score(report)
    return View(
        heading=f"Graded file: {report.file}" if report.file else "No file was graded.",
        score=score,
        score_notes=score_notes,
        notes=(*_fault_notice(entries), *report.notes),
        first=first,
        reach=_reach(first, entries) if first else "",
        entries=tuple(entries),
        staff_notes=() if student_view else _staff_notes(report),
    )


def explain(rows: Sequence[Row]) -> list[Entry]:
    """An entry for each row. What rows have in common is told once, where it is read first."""
    first = _fix_first(rows)
    order = sorted(range(len(rows)), key=lambda index: (index != first, not rows[index].visible))
    told: dict[tuple[str, Failure | Cause | Finding], Entry] = {}

    def told_at(row: Row, subject: Failure | Cause | Finding) -> Entry | None:
        # A row may lean only on rows that its reader can see too.
        return told.get((VISIBLE, subject)) or told.get((row.visibility, subject))

    entries = []
    for index in order:
        row = rows[index]
        failure = failure_of(row)
        notes = tuple(note for note in row.notes if not told_at(row, note))
        entry = Entry(index, (row,), failure, notes)
        if failure and not _not_started(row):
            if earlier := told_at(row, failure):
                entry = replace(entry, failure=None, see=earlier)
            elif failure.cause and (earlier := told_at(row, failure.cause)):
                evidence = replace(failure, cause=None)
                entry = replace(
                    entry, failure=evidence if evidence != Failure() else None, see=earlier
                )
            # Each part is pointed to where it is actually shown.
            told.setdefault(
                (row.visibility, failure), entry if entry.failure else entry.see or entry
            )
            if failure.cause:
                told.setdefault((row.visibility, failure.cause), entry.see or entry)
        told.update({(row.visibility, note): entry for note in notes})
        entries.append(entry)
    return sorted(entries, key=lambda entry: entry.index)


def failure_of(row: Row) -> Failure | None:
    """What to tell a student about a row that did not pass. It is never blank."""
    if row.verdict is Verdict.GRADER_FAULT:
        return Failure(NOT_YOUR_FAULT)
    if row.failure and row.failure.cause and _not_started(row):
        return Failure(row.failure.cause.text)
    if row.failure and (told := _for_students(row.failure)) != Failure():
        return told
    if row.passed:
        return None
    return Failure(_PLAIN_VERDICTS.get(row.verdict, "This test did not pass."))


def _for_students(failure: Failure) -> Failure:
    """Without what is for staff, and with each line of code quoted once."""
    frames, looked_at = failure.frames, failure.cause.location if failure.cause else None
    if frames and _line(frames[-1]) == _line(looked_at):
        frames = frames[:-1]
    quoted = {_line(each) for each in (*frames, looked_at)}
    observations = []
    for seen in failure.observations:
        if seen.location and _line(seen.location) in quoted:
            observations.append(replace(seen, location=replace(seen.location, source="")))
        else:
            observations.append(seen)
            quoted.add(_line(seen.location))
    return replace(failure, frames=frames, observations=tuple(observations), staff_advice="")


def _line(location: Location | None) -> tuple[str, int] | None:
    return (location.file, location.line) if location else None


def cause_label(row: Row) -> str:
    return row.failure.cause.label if row.failure and row.failure.cause else ""


def _not_started(row: Row) -> bool:
    return cause_label(row) == NOT_STARTED


def _urgency(row: Row) -> int:
    """Lower comes first: what blocks everything, then answers, then how they are reached."""
    if _not_started(row):
        return 4
    if row.verdict is Verdict.NOT_RUN:  # it is waiting for something else
        return 7 if row.kind == "loads" else 8
    if row.subject == "program" or cause_label(row) == USES_FAULTY:  # it needs other functions
        return 5
    by_kind = {"loads": 0, "forbidden": 1, "correct": 2, "": 2, "header": 6, "style": 6}
    return by_kind.get(row.kind, 3)


def _fix_first(rows: Sequence[Row]) -> int | None:
    fixable = [
        index
        for index, row in enumerate(rows)
        if row.visible and row.verdict not in (Verdict.PASSED, Verdict.GRADER_FAULT)
    ]
    return min(fixable, key=lambda index: _urgency(rows[index]), default=None)


def _folded(entries: list[Entry]) -> list[Entry]:
    """The entries, with a bare title in place of each subject that is not started."""
    folded = []
    stubs: dict[str, list[Entry]] = {}
    for entry in sorted(entries, key=lambda entry: not entry.row.visible):
        if _not_started(entry.row) and entry.row.subject:
            stubs.setdefault(entry.row.subject, []).append(entry)
        else:
            folded.append(entry)
    for group in stubs.values():
        alike = (entry for entry in group if entry.row.visible == group[0].row.visible)
        notes = tuple(note for entry in alike for note in entry.notes)
        folded.append(Entry(group[0].index, tuple(entry.row for entry in group), None, notes))
    return sorted(folded, key=lambda entry: entry.index)


def _for_student(entry: Entry) -> Entry:
    rows = (
        replace(row, staff_detail="", failure=row.failure and _for_students(row.failure))
        for row in entry.rows
        if row.visible
    )
    return replace(entry, rows=tuple(rows))


def _staff_notes(report: Report) -> tuple[str, ...]:
    return (*report.staff_notes, *(f"Worth a look: {why}" for why in report.worth_a_look))


def _reach(first: Entry, entries: list[Entry]) -> str:
    def leads_to_first(entry: Entry) -> bool:
        return entry.see is not None and (
            entry.see.index == first.index or leads_to_first(entry.see)
        )

    others = sum(map(leads_to_first, entries))
    return f"The same problem affects {counted(others, 'other test')}." if others else ""


def _fault_notice(entries: list[Entry]) -> list[Finding]:
    faults = sum(entry.row.verdict is Verdict.GRADER_FAULT for entry in entries)
    notice = (
        f"The grader itself failed on {counted(faults, 'test')}, so this score may be too low. "
        "This is not your fault. Please tell the course staff."
    )
    return [Finding(notice)] if faults else []


def _marks(rows: Sequence[Row]) -> str:
    score, worth = sum(row.score for row in rows), sum(row.max_score for row in rows)
    if score and not worth:  # extra credit, or a penalty
        return f"{'+' if score > 0 else ''}{points(score)}"
    return f"{points(score)}/{points(worth)}"


def _adjustments(report: Report, *, student_view: bool) -> list[str]:
    lines = []
    for change in report.adjustments:
        amount = f"{'-' if change.points < 0 else '+'}{counted(abs(change.points), 'point')}: "
        lines.append(("" if student_view and change.reveals_total else amount) + change.reason)
    return lines


def _total(report: Report) -> str:
    return f"Score: {points(report.score)}/{points(report.max_score)}"


def _staff_score(report: Report) -> tuple[str, tuple[str, ...]]:
    visible = [row for row in report.rows if row.visible]
    notes = _adjustments(report, student_view=False)
    if len(visible) < len(report.rows):
        notes.insert(0, f"The tests that students see come to {_marks(visible)}.")
    return _total(report), tuple(notes)


def _student_score(report: Report) -> tuple[str, tuple[str, ...]]:
    visible = [row for row in report.rows if row.visible]
    adjustments = _adjustments(report, student_view=True)
    withheld = any(change.reveals_total for change in report.adjustments)
    if len(visible) == len(report.rows) and not withheld:
        return _total(report), tuple(adjustments)
    to_come = [
        f"Still to come: {counted(worth, 'point')}, in tests {when}."
        for visibility, when in WHEN_SHOWN.items()
        if (worth := sum(row.max_score for row in report.rows if row.visibility == visibility))
    ]
    return f"Score on the visible tests: {_marks(visible)}", (*to_come, *adjustments)
