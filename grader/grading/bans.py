"""Which rows a forbidden construct costs, whether it was seen in the source or as it ran."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from grader.feedback.errors import locations
from grader.grading.outcomes import Outcome
from grader.model.assignment import Assignment
from grader.model.frozen import frozen
from grader.model.report import VISIBILITIES, Cause, Failure, Finding, Row, Verdict
from grader.sandbox.wire.replies import Violation
from grader.submission import Submission
from grader.submission.consequences import possible_breaches


@frozen
class Breach:
    finding: Finding
    subjects: frozenset[str]
    secrecy: int = 0  # of the test that revealed it; less secret rows must not show it
    seen_in: Row | None = None


def find_breaches(
    submission: Submission,
    assignment: Assignment,
    at_import: Sequence[Violation],
    outcomes: Iterable[Outcome],
) -> list[Breach]:
    if assignment.forbidden is None:
        return []
    from grader.rules.forbidden import describe, find_violations

    subjects = {each.name.rpartition(".")[2]: each.subject for each in assignment.required}

    def caught(violation: Violation, row: Row | None) -> Breach:
        place = locations(violation.frames, submission)[-1:] or (None,)
        known = violation.kind in ("name", "method", "syntax", "import")
        message = describe(violation.kind if known else "name", violation.name)
        reached = {subjects.get(frame.function, "") for frame in violation.frames}
        if row is None:
            return Breach(Finding(message, place[0]), frozenset(reached - {""}))
        reached = (reached | {row.subject}) - {""}
        secrecy = VISIBILITIES.index(row.visibility)
        return Breach(Finding(message, place[0]), frozenset(reached), secrecy, row)

    return [
        *(Breach(each.finding, each.subjects) for each in find_violations(submission, assignment)),
        *(Breach(each, frozenset()) for each in possible_breaches(submission, assignment)),
        *(caught(violation, None) for violation in at_import),
        *(caught(violation, each.row) for each in outcomes for violation in each.violations),
    ]


def _failure(breaches: Sequence[Breach], whole_submission: bool) -> Failure:
    by_line: dict[object, Finding] = {}
    for breach in breaches:
        place = breach.finding.location
        by_line.setdefault(place and (place.file, place.line), breach.finding)
    loss = (
        "A submission that uses a forbidden construct earns nothing."
        if whole_submission
        else "A function that uses a forbidden construct, even through a helper, earns nothing."
    )
    cause = Cause("forbidden", f"{loss} Write that step yourself.")
    return Failure(findings=tuple(by_line.values())[:20], cause=cause)


def penalise(row: Row, touched: frozenset[str], breaches: list[Breach], zero: str) -> Row:
    """`touched` stands in for the subject of a row that has no tags."""
    if not breaches:
        return row
    everything = zero == "submission" or row.tags[:2] == ("file", "forbidden")
    needs = {row.subject} if row.tags else {name.strip("_") for name in touched}
    secrecy = VISIBILITIES.index(row.visibility)
    own = [
        breach
        for breach in breaches
        if breach.secrecy <= secrecy
        and (everything or breach.seen_in is row or breach.subjects & needs)
    ]
    return row.failing(Verdict.RULE_BROKEN, _failure(own, zero == "submission")) if own else row
