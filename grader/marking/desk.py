"""A batch as its markers see it: the pieces of work, and the changes that can be made to them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from grader.classroom.gradebook.marks import MarkBook, mark_holders
from grader.classroom.store.folder import INDEX, BatchFolder
from grader.classroom.store.index import Listed, require_index
from grader.classroom.store.marks import (
    COMMENT,
    POINTS,
    REUSABLE,
    Change,
    Current,
    MarkLog,
    Value,
    new_id,
)
from grader.classroom.store.totalling import Anchor, HandMarks, code_digest
from grader.formats.text import points
from grader.model.digests import digest
from grader.model.frozen import frozen
from grader.model.report import Report

UNMARKED, MARKED, CHANGED, CLASH = "unmarked", "marked", "changed", "clash"


class Refused(Exception):
    """A change that cannot be made. The marker sees the message."""


@frozen
class Work:
    """One submission that has been tested, and all who share it."""

    team: tuple[Listed, ...]  # the first holds its marks
    report: Report

    @property
    def id(self) -> str:
        return self.team[0].id

    @property
    def ids(self) -> list[str]:
        return mark_holders(self.team)

    @cached_property
    def key(self) -> str:
        """Stands for it in an address, and for its name while names are hidden."""
        return digest(ascii((self.report.assignment, self.id)).encode())[:12]

    @cached_property
    def code(self) -> str:
        return code_digest(self.report)

    def anchor(self, file: int, line: int) -> Anchor:
        if not line:
            return Anchor()
        try:
            name, text = self.report.sources[file]
            return Anchor(name, line, text.split("\n")[line - 1])
        except IndexError:
            raise Refused("That line is not in this student's code. Reload the page.") from None


class Desk:
    def __init__(self, store: BatchFolder) -> None:
        self._store = store
        self._index_seen: tuple[int, int] | None = None
        self.log = MarkLog(store)
        self.works: dict[str, Work] = {}
        self.index = require_index(store)
        self.book = MarkBook(self.log, self.index.manual)
        self.refresh()

    def refresh(self) -> None:
        """Catch up with other markers, and with a regrade."""
        self.log.refresh()
        if (seen := self._store.last_change(INDEX)) == self._index_seen:
            return
        self._index_seen, self.index = seen, require_index(self._store)
        self.book = MarkBook(self.log, self.index.manual)
        self.works = {}
        for team in self.book.pieces_of_work(self.index.students):
            record = self._store.record(team[0].folder)
            if record and record.report and record.is_tested and record.given_score is None:
                work = Work(tuple(team), record.report)
                self.works[work.key] = work

    def work(self, key: str) -> Work:
        if key not in self.works:
            raise Refused("This submission is no longer in the batch. Reload the page.")
        return self.works[key]

    def marks(self, work: Work) -> HandMarks:
        return self.book.of(work.id, work.ids)

    def state(self, work: Work) -> str:
        marks = self.marks(work)
        if not marks.are_complete:
            return CLASH if marks.clash else UNMARKED
        return CHANGED if marks.are_of_other_code(work.report) else MARKED

    def markers(self, work: Work) -> list[str]:
        marks = [self.book.points(work.id, work.ids, item.id) for item in self.book.items]
        marks += [current for _, _, current in self.book.comments(work.ids)]
        return sorted({change.by for each in marks for change in each.changes if change.value})

    def reusables(self) -> dict[str, Current]:
        return {key: each for key, each in self.log.all_current(REUSABLE).items() if each.value}

    def set_points(
        self, work: Work, item: str, given: float | None, text: str, by: str, seen: Sequence[str]
    ) -> None:
        most = self._most(item)
        if given is not None and not 0 <= given <= most:
            raise Refused(f"Give from 0 to {points(most)} points.")
        value = Value(given, text.strip()) if given is not None or text.strip() else None
        self.log.save([Change(POINTS, work.id, item, value, by, tuple(seen), work.code)])

    def finish(self, work: Work, by: str, seen: Sequence[str]) -> None:
        """Full points for what is unmarked, and the marker's word that the rest still holds."""
        changes = []
        for item in self.book.items:
            # It goes by what this marker saw, so a mark that has come since is shown as a clash.
            history = (it for who in work.ids for it in self.log.history(POINTS, who, item.id))
            shown = Current(tuple(change for change in history if change.id in seen))
            value = shown.value or Value()
            if not shown.clash and (value.points is None or shown.code != work.code):
                value = replace(value, points=item.points) if value.points is None else value
                changes.append(Change(POINTS, work.id, item.id, value, by, shown.ids, work.code))
        for who, key, current in self.book.comments(work.ids):
            if current.code != work.code and not current.clash:
                changes.append(Change(COMMENT, who, key, current.value, by, current.ids, work.code))
        self.log.save(changes)

    def comment(
        self, work: Work, key: str, text: str, anchor: Anchor, by: str, seen: Sequence[str]
    ) -> None:
        """Add a comment, or reword the one with this `key`. No text takes it away."""
        for who, own_key, current in self.book.comments(work.ids):
            if own_key == key and current.value:
                value = replace(current.value, text=text.strip()) if text.strip() else None
                self.log.save([Change(COMMENT, who, key, value, by, tuple(seen), work.code)])
                return
        if text.strip():
            value = Value(text=text.strip(), anchor=anchor)
            self.log.save([Change(COMMENT, work.id, key or new_id(), value, by, (), work.code)])

    def define(self, key: str, value: Value | None, by: str, seen: Sequence[str]) -> str:
        """Make, change or delete a reusable comment. Returns its key."""
        if value and not value.text:
            raise Refused("A comment needs some words; the student will see them.")
        if value and not 0 <= abs(value.points or 0) < math.inf:
            raise Refused("The points must be a number.")
        if value and value.item and abs(value.points or 0) > (most := self._most(value.item)):
            raise Refused(f"That item has only {points(most)} points.")
        key = key or new_id()
        self.log.save([Change(REUSABLE, "", key, value, by, tuple(seen))])
        return key

    def give(self, reusable: str, places: Iterable[tuple[Work, Anchor]], by: str) -> None:
        if reusable not in self.reusables():
            raise Refused("That comment has been deleted.")
        changes = []
        for work, anchor in places:
            # Two markers who put it in the same place have then done the same thing.
            key = digest(ascii((reusable, anchor)).encode())
            seen = self.log.current(COMMENT, work.id, key).ids
            value = Value(reusable=reusable, anchor=anchor)
            changes.append(Change(COMMENT, work.id, key, value, by, seen, work.code))
        self.log.save(changes)

    def take_back(self, reusable: str, works: Iterable[Work], by: str) -> None:
        self.log.save(
            Change(COMMENT, who, key, None, by, current.ids, work.code)
            for work in works
            for who, key, current in self.book.comments(work.ids)
            if current.value and current.value.reusable == reusable
        )

    def settle(self, change: str, by: str, seen: Sequence[str]) -> None:
        """Choose one side of a clash."""
        chosen = next((each for each in self.log.everything() if each.id == change), None)
        if chosen is None:
            raise Refused("That change is not known here. Reload the page.")
        what = (chosen.kind, chosen.student, chosen.key)
        self.log.save([Change(*what, chosen.value, by, tuple(seen), chosen.code)])

    def _most(self, item: str) -> float:
        for each in self.book.items:
            if each.id == item:
                return each.points
        raise Refused("That item is no longer in the assignment. Reload the page.")
