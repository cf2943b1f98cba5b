"""Sending grades and feedback to Canvas, so that it is safe to stop and to repeat.

A grade and its comment go in one request. The comment names its page's digest, so Canvas itself
shows whether a page has arrived. Each score is noted here before it is sent, which is how a grade
of ours is told from one that somebody has changed.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import field, replace
from typing import Any

from grader.classroom.canvas import site as canvas
from grader.classroom.canvas.site import Site
from grader.classroom.store.codec import decode, encode
from grader.classroom.store.folder import RECORDS, BatchFolder
from grader.classroom.store.totals import Outbox, Parcel
from grader.formats.text import points
from grader.model.digests import digest
from grader.model.errors import UsageError
from grader.model.files import write_atomically
from grader.model.frozen import frozen

FORMAT = 1
_COMMENT = "Your feedback is attached. Download the page and open it. (grader ref. {})"
_REFERENCE = re.compile(r"\(grader ref\. (\w+)\)")
_INCLUDE = ["submission_comments", "group"]


@frozen
class _Ledger:
    grader_push_format: int = FORMAT
    # By user: the score that Canvas has from us, or None, and any that is on its way.
    scores: dict[str, list[float | None]] = field(default_factory=dict)


@frozen
class Step:
    """What a push does for one student."""

    parcel: Parcel
    before: float | None = None
    sends_grade: bool = False
    sends_page: bool = False
    left_alone: str = ""  # why

    @property
    def who(self) -> str:
        return f"{self.parcel.name} ({self.parcel.user})"

    @property
    def is_needed(self) -> bool:
        return self.sends_grade or self.sends_page

    def __str__(self) -> str:
        before = "no grade" if self.before is None else points(self.before)
        grade = f"{before} becomes {points(self.parcel.score)}" * self.sends_grade
        parts = (self.left_alone, grade, "feedback" * self.sends_page)
        return f"{self.who}: {', and '.join(filter(None, parts))}"


class Push:
    def __init__(
        self, site: Site, store: BatchFolder, outbox: Outbox, overwrite: Collection[str]
    ) -> None:
        self._site, self._store, self._outbox, self._overwrite = site, store, outbox, overwrite
        self._path = store.path / RECORDS / f"pushed.{digest(site.address.encode())[:12]}.json"
        self._ledger = self._read_ledger()
        _check_assignment(site.assignment, outbox)
        with site.explained("read the course's late policy"):
            self._canvas_deducts = site.deducts_for_lateness()

    def plan(self) -> list[Step]:
        with self._site.explained("list the grades"):
            listed = self._site.assignment.get_submissions(include=_INCLUDE)
            submissions = {str(each.user_id): each for each in listed}
        steps = [self._step(each, submissions.get(each.user)) for each in self._outbox.parcels]
        assignment = self._site.assignment
        if canvas.field(assignment, "grade_group_students_individually"):
            return steps
        return list(_whole_groups(steps, submissions))

    def note_agreement(self, steps: Iterable[Step]) -> None:
        """A grade that is already the same counts as ours, so a regrade may change it."""
        agreed = (it for it in steps if not (it.left_alone or it.sends_grade))
        self._note({step.parcel.user: [step.parcel.score] for step in agreed})

    def send(self, planned: Step) -> Step:
        """Looks once more, since a push takes minutes. Returns what was done."""
        parcel = planned.parcel
        with self._site.explained(f"send to {planned.who}"):
            comment = {}
            if planned.sends_page:
                file = self._site.upload_for_comment(
                    parcel.user, self._store.feedback(parcel.folder)
                )
                comment = {
                    "text_comment": _COMMENT.format(self._reference(parcel)),
                    "file_ids": [file],
                }
            submission = self._site.assignment.get_submission(parcel.user, include=_INCLUDE)
            step = self._step(parcel, submission)
            if step.before != planned.before and step.sends_grade:
                return Step(parcel, left_alone="the grade was changed in Canvas just now")
            change: dict[str, object] = {"comment": comment} if step.sends_page and comment else {}
            if step.sends_grade:
                self._note({parcel.user: [step.before, parcel.score]})
                change["submission"] = {"posted_grade": points(parcel.score)}
            if change:
                submission.edit(**change)
        if not step.left_alone:
            self._note({parcel.user: [parcel.score]})
        return step

    def _step(self, parcel: Parcel, submission: Any) -> Step:
        if submission is None:
            return Step(parcel, left_alone="Canvas has not given them this assignment")
        now = canvas.entered_score(submission)
        if why := self._objection(parcel, submission, now):
            return Step(parcel, now, left_alone=why)
        comments = canvas.field(submission, "submission_comments") or ()
        in_order = sorted(comments, key=lambda comment: comment["id"])
        sent = [ref for each in in_order for ref in _REFERENCE.findall(each["comment"] or "")]
        return Step(
            parcel, now, not _same(now, parcel.score), sent[-1:] != [self._reference(parcel)]
        )

    def _objection(self, parcel: Parcel, submission: Any, now: float | None) -> str:
        if canvas.field(submission, "excused"):
            return "excused in Canvas"
        attempt = canvas.field(submission, "attempt")
        if parcel.attempt is not None and (attempt or 0) != parcel.attempt:
            return "has handed in since; pull and grade again"
        if parcel.penalised and self._canvas_deducts and canvas.field(submission, "late"):
            return "Canvas would take a second late penalty; turn off its late policy, or ours"
        ours = (parcel.score, *self._ledger.scores.get(parcel.user, [None]))
        if parcel.user in self._overwrite or any(_same(now, score) for score in ours):
            return ""
        theirs = "cleared the grade" if now is None else f"gave {points(now)}"
        return f"someone {theirs} in Canvas; --overwrite {parcel.user} sends {points(parcel.score)}"

    def _reference(self, parcel: Parcel) -> str:
        return digest(self._store.feedback(parcel.folder).read_bytes())[:10]

    def _note(self, scores: dict[str, list[float | None]]) -> None:
        self._ledger.scores.update(scores)
        write_atomically(self._path, encode(self._ledger))

    def _read_ledger(self) -> _Ledger:
        try:
            ledger = decode(_Ledger, self._path.read_bytes())
        except (FileNotFoundError, ValueError):
            return _Ledger()  # every grade that differs is then left alone
        if ledger.grader_push_format > FORMAT:
            raise UsageError(f"{self._path} was written by a newer grader. Upgrade this one.")
        return ledger


def _check_assignment(assignment: Any, outbox: Outbox) -> None:
    name, most = assignment.name, canvas.field(assignment, "points_possible")
    column = re.search(r"\((\d+)\)$", outbox.column)
    if column and column[1] != str(assignment.id):
        raise UsageError(f"These grades are for {outbox.column}, not {name} ({assignment.id}).")
    if not canvas.field(assignment, "published"):
        raise UsageError(f"{name} is not published in Canvas, so it takes no grades.")
    if canvas.field(assignment, "moderated_grading") and not canvas.field(
        assignment, "grades_published"
    ):
        raise UsageError(f"{name} is moderated, so Canvas takes grades only from its own graders.")
    if canvas.field(assignment, "grading_type") in ("pass_fail", "not_graded"):
        raise UsageError(f"{name} is not graded in points in Canvas. Change that there first.")
    if most and outbox.max_score is not None and not _same(most, outbox.max_score):
        raise UsageError(
            f"{name} is out of {points(most)} in Canvas, and these grades are out of "
            f"{points(outbox.max_score)}. Scores are not scaled: make the two agree."
        )


def _whole_groups(steps: Sequence[Step], submissions: dict[str, Any]) -> Iterable[Step]:
    """Canvas gives one member's grade to the whole group, so all must be due the same."""
    due = {step.parcel.user: step.parcel.score for step in steps if not step.left_alone}
    scores: dict[str, set[float | None]] = defaultdict(set)
    for user, submission in submissions.items():
        scores[canvas.group_of(submission)].add(due.get(user))
    why = "their group's grades differ; have Canvas assign grades to each student individually"
    for step in steps:
        group = canvas.group_of(submissions.get(step.parcel.user))
        is_split = group and len(scores[group]) > 1 and step.sends_grade
        yield (
            replace(step, sends_grade=False, sends_page=False, left_alone=why) if is_split else step
        )


def _same(one: float | None, other: float | None) -> bool:
    if one is None or other is None:
        return one is other
    return abs(one - other) < 0.0051  # Canvas may keep two decimals
