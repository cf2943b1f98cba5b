"""Sorting the rows that lost points into faults, so that each mistake is explained once."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import groupby

from grader.feedback.labels import ALSO_RAN, CAME_FROM, DESCRIPTIVE
from grader.formats.text import counted
from grader.model.frozen import frozen
from grader.model.report import NOT_STARTED, USES_FAULTY, Failure, Finding, Location, Row, Verdict

NOT_YOUR_FAULT = (
    "The grader itself failed on this test. This is not your fault. Please tell the course staff."
)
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
# One such fault shows on a different line in each branch of its function.
_HABITS = {
    **dict.fromkeys(["returned-nothing", "printed-not-returned"], "no result"),
    **dict.fromkeys(["not-a-bool", "string-for-value", "list-for-tuple", "wrong-type"], "its form"),
}
# These name a loop and no mistake, so they join a row that was stuck there and says more.
_ONLY_STUCK = ("endless-loop", "long-loop")
_MOST_SUBJECTS_NAMED = 3
_MOST_CAUSES_JOINED = 10


@frozen
class Fault:
    """Rows that fail for one reason, as far as the report can tell. The first stands for all."""

    indexes: tuple[int, ...]  # in the rows that it was found among
    rows: tuple[Row, ...]

    @property
    def row(self) -> Row:
        return self.rows[0]

    @property
    def failure(self) -> Failure:
        """The first row's. Others may fill in a sentence of its unplaced cause in another way."""
        failure = failure_of(self.row) or Failure()
        if not (cause := failure.cause) or (cause.location and not _is_traced_hint(self.row)):
            return failure
        text, *traced = cause.text.partition(f"\n{CAME_FROM}")
        openings = [each.split()[:2] for each in _sentences(text)]
        for row in self.rows[1:_MOST_CAUSES_JOINED]:
            if row.failure and row.failure.cause and row.failure.cause.label == cause.label:
                sentences = _sentences(row.failure.cause.text)
                parallel = (each for each in sentences if each.split()[:2] in openings)
                if new := " ".join(each for each in parallel if each not in text):
                    text += f"\n{new}"
        return replace(failure, cause=replace(cause, text="".join([text, *traced])))

    @property
    def staff_advice(self) -> str:
        advice = (row.failure.staff_advice for row in self.rows if row.failure)
        return next(filter(None, advice), "")

    @property
    def title(self) -> str:
        if is_not_started(self.row) and self.row.subject:
            return f"{self.row.subject} is not started"
        subjects = list(dict.fromkeys(row.subject for row in self.rows))
        if len(self.rows) == 1:
            return title_of(self.row)
        if all(subjects) and len(subjects) <= _MOST_SUBJECTS_NAMED:
            return ", ".join(subjects)
        return f"{title_of(self.row)}, and {counted(len(self.rows) - 1, 'other test')}"

    @property
    def cost(self) -> str:
        """Such as `15 points lost (tests 13-15, 17)`. A title already names a single test."""
        lost = sum(max(row.max_score - row.score, 0) for row in self.rows)
        in_order = [row for _, row in sorted(zip(self.indexes, self.rows, strict=True))]
        tests = numbers_of(in_order) if len(self.rows) > 1 else ""
        if not lost:
            return tests
        return f"{counted(lost, 'point')} lost" + (f" ({tests})" if tests else "")

    @property
    def heading(self) -> str:
        return ": ".join(filter(None, (self.title, self.cost)))


def _sentences(text: str) -> list[str]:
    return re.split(r"(?<=\.)\s", text)


def find_faults(rows: Sequence[Row]) -> list[Fault]:
    """In the order to fix them in. Hidden rows change nothing about how visible ones are sorted."""
    failing = [index for index, row in enumerate(rows) if not row.passed]
    failing.sort(key=lambda index: _order(rows[index]))
    groups: list[list[int]] = []
    group_with: dict[Hashable, list[int]] = {}
    for index in failing:
        row = rows[index]
        signs = _signs(row)
        sought = [*signs, *(("answers", name) for name in _blamed(row))]
        sought += [_line(each.location) for each in _suspicions(row) if each.location]
        if cause_label(row) in _ONLY_STUCK and row.failure and row.failure.cause:
            sought += [
                ("stuck", _line(place)) for place in filter(None, [row.failure.cause.location])
            ]
        if _is_unexplained(row):
            signs.append(("unexplained", row.subject))
            sought.append(signs[-1])
        group = next((group_with[sign] for sign in sought if sign in group_with), None)
        if group is None:
            groups.append(group := [])
        group.append(index)
        if row.kind == "correct" and row.verdict in (Verdict.WRONG, Verdict.RAISED):
            signs.append(("answers", row.subject))
        if row.failure and (cause := row.failure.cause) and cause.location:
            # The same hint with a vaguer line joins this row, and so does a bare trace to its line.
            signs += [(row.subject, row.verdict, cause.label, None), _line(cause.location)]
        if row.failure and row.verdict is Verdict.OUT_OF_TIME:
            signs += [("stuck", _line(each.location)) for each in row.failure.observations]
        for sign in signs:
            group_with.setdefault(sign, group)
    return [Fault(tuple(group), tuple(rows[index] for index in group)) for group in groups]


def _is_unexplained(row: Row) -> bool:
    """A wrong answer with no known mistake. That of another row need not be its own."""
    failure = row.failure
    if failure is None or failure.frames or cause_label(row) not in ("", *DESCRIPTIVE):
        return False
    return row.verdict is Verdict.WRONG and bool(row.kind and failure.call)


def _is_traced_hint(row: Row) -> bool:
    """Its line only says where the answer came from, which may be the same for another fault."""
    return bool(row.failure and any(e.message == CAME_FROM for e in row.failure.observations))


def _suspicions(row: Row) -> list[Finding]:
    said = row.failure.observations if row.failure else ()
    return [each for each in said if each.message.startswith(ALSO_RAN)]


def _blamed(row: Row) -> list[str]:
    """A cause that blames another function names it, among other words. So does a suspicion."""
    failure = row.failure or Failure()
    texts = [each.message for each in _suspicions(row)]
    texts += [failure.cause.text] if failure.cause and cause_label(row) == USES_FAULTY else []
    words = re.findall(r"\w+", " ".join(texts))
    return [word.strip("_") for word in words if word.strip("_") != row.subject]


def _signs(row: Row) -> list[Hashable]:
    """Rows that share one of these are taken to show one fault."""
    failure = failure_of(row)
    if is_not_started(row):
        return [(NOT_STARTED, row.subject or failure)]
    if row.verdict is Verdict.GRADER_FAULT or row.failure is None:
        return [failure]
    cause, place = row.failure.cause, row.failure.location
    if cause and _is_traced_hint(row):
        return [(row.subject, row.verdict, cause.label, None), (cause.label, cause.text)]
    if place and cause and (habit := _HABITS.get(cause.label)):
        return [_line(place), (habit, place.file, place.function)]
    if place and cause and cause.label in DESCRIPTIVE:
        return [_line(place), (place.file, place.function)]
    if place and (row.verdict is Verdict.RAISED or (cause and cause.location)):
        return [_line(place)]
    function = place and place.function  # code that is stopped may be anywhere in its loop
    signs: list[Hashable] = [(cause, function, row.failure.findings) if cause else failure]
    if row.kind and row.failure.call:
        signs.append((row.subject, row.verdict, cause_label(row), function))
    return signs


def _order(row: Row) -> tuple[bool, int, bool, bool]:
    """A row that names a mistake stands for those that only describe its effects."""
    is_descriptive = bool(row.kind) and cause_label(row) in DESCRIPTIVE
    return not row.visible, _urgency(row), is_descriptive, _is_traced_hint(row)


def _urgency(row: Row) -> int:
    """Lower comes first: what blocks everything, then answers, then how they are reached."""
    if row.verdict is Verdict.GRADER_FAULT:
        return 9
    if is_not_started(row):
        return 4
    if row.verdict is Verdict.NOT_RUN:  # it is waiting for something else
        return 7 if row.kind == "loads" else 8
    if row.subject == "program" or cause_label(row) == USES_FAULTY or _suspicions(row):
        return 5  # it needs other functions
    by_kind = {"loads": 0, "forbidden": 1, "correct": 2, "": 2, "header": 6, "style": 6}
    return by_kind.get(row.kind, 3)


def failure_of(row: Row) -> Failure | None:
    """What to tell a student about a row that did not pass. It is never blank."""
    if row.verdict is Verdict.GRADER_FAULT:
        return Failure(NOT_YOUR_FAULT)
    if row.failure and row.failure.cause and is_not_started(row):
        return Failure(row.failure.cause.text)
    if row.failure and (told := _for_students(row.failure)) != Failure():
        return told
    if row.passed:
        return None
    return Failure(_PLAIN_VERDICTS.get(row.verdict, "This test did not pass."))


def _for_students(failure: Failure) -> Failure:
    """Without what is for staff, and with all that is said of one line under that line."""
    # A comprehension or a lambda has a frame of its own, on the line that holds it.
    frames = tuple(next(same) for _, same in groupby(failure.frames, _line))
    cause = failure.cause
    looked_at = _line(cause.location) if cause else None
    here = [
        seen for seen in failure.observations if looked_at and _line(seen.location) == looked_at
    ]
    others = [seen for seen in failure.observations if seen not in here]
    if cause and here:
        cause = replace(cause, text="\n".join([cause.text, *(seen.message for seen in here)]))
    if cause and cause.location and failure.got_label != "raised":
        # Where a function returned, or happened to be stopped, adds nothing to where it went wrong.
        frames = tuple(each for each in frames if each.function != cause.location.function)
    if frames and _line(frames[-1]) in (looked_at, *(_line(seen.location) for seen in others)):
        frames = frames[:-1]
    quoted = {*map(_line, frames)}
    observations = tuple(
        replace(seen, location=replace(seen.location, source=""))
        if seen.location and _line(seen.location) in quoted
        else seen
        for seen in others
    )
    return replace(failure, frames=frames, cause=cause, observations=observations, staff_advice="")


def _line(location: Location | None) -> tuple[str, int] | None:
    return (location.file, location.line) if location else None


def cause_label(row: Row) -> str:
    return row.failure.cause.label if row.failure and row.failure.cause else ""


def is_not_started(row: Row) -> bool:
    return cause_label(row) == NOT_STARTED


def title_of(row: Row) -> str:
    return f"{row.number}) {row.name}" if row.number else row.name


def numbers_of(rows: Sequence[Row]) -> str:
    """Such as `tests 3, 5-9, 2.1`."""

    def run_of(pair: tuple[int, str]) -> Hashable:
        position, number = pair
        return int(number) - position if re.fullmatch("[0-9]{1,9}", number) else pair

    parts = []
    for _, run in groupby(enumerate(row.number or f'"{row.name}"' for row in rows), run_of):
        numbers = [number for _, number in run]
        parts += [f"{numbers[0]}-{numbers[-1]}"] if len(numbers) > 2 else numbers
    return f"test{'s' * (len(rows) > 1)} {', '.join(parts)}"
