"""Every change that a marker has made, each save in a file of its own that is never rewritten.

A change names the changes that its maker saw and meant to replace. Those that nothing replaces are
current, and two current ones that differ are a clash. So markers need no lock, a kill loses
nothing, and two copies of a batch are merged by putting their files together.
"""

from __future__ import annotations

import json
import os
import uuid
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import field
from datetime import datetime, timezone

from grader.classroom.store.codec import decode, encode
from grader.classroom.store.folder import RECORDS, BatchFolder
from grader.classroom.store.totalling import Anchor
from grader.model.digests import digest
from grader.model.errors import UsageError
from grader.model.files import write_atomically
from grader.model.frozen import frozen

FORMAT = 1
MARKS = f"{RECORDS}/marks"
# The kinds of thing that can be changed:
POINTS = "points"  # a student's mark for an item
COMMENT = "comment"  # a comment on a student's work
REUSABLE = "reusable"  # a comment that many may have


def new_id() -> str:
    return uuid.uuid4().hex


def _now() -> str:
    return datetime.now(timezone.utc).isoformat(timespec="microseconds")


@frozen
class Value:
    points: float | None = None
    text: str = ""
    item: str = ""  # whose points a reusable comment changes
    reusable: str = ""  # the key of the reusable comment that this one stands for
    anchor: Anchor = field(default_factory=Anchor)


@frozen
class Change:
    kind: str
    student: str  # empty for a reusable comment
    key: str  # an item's id, or a comment's
    value: Value | None  # None takes it away
    by: str
    replaces: tuple[str, ...] = ()
    code: str = ""  # the digest of the code that the marker saw
    imported: Value | None = None  # the spreadsheet's own line, if it came from one
    at: str = field(default_factory=_now)
    id: str = field(default_factory=new_id)


@frozen
class _Save:
    grader_marks_format: int
    changes: tuple[Change, ...]


@frozen
class Current:
    """What stands for one mark or comment: no change, one, or several made side by side."""

    changes: tuple[Change, ...] = ()  # oldest first

    @property
    def value(self) -> Value | None:
        return next((each.value for each in reversed(self.changes) if each.value), None)

    @property
    def clash(self) -> bool:
        return len({each.value for each in self.changes}) > 1

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(each.id for each in self.changes)

    @property
    def code(self) -> str:
        return self.changes[-1].code if self.changes else ""


class MarkLog:
    def __init__(self, store: BatchFolder) -> None:
        self._folder = store.path / MARKS
        self._files: set[str] = set()
        self._changes: dict[tuple[str, str], dict[str, list[Change]]] = defaultdict(dict)
        self._replaced: set[str] = set()
        self.refresh()

    def refresh(self) -> None:
        """Read what has been saved since, by anyone."""
        names = os.listdir(self._folder) if self._folder.is_dir() else []
        for name in names:
            if name not in self._files and name.endswith(".json") and not name.startswith("."):
                self._take(name, self._read(name))

    @property
    def digest(self) -> str:
        return digest(ascii(sorted(self._files)).encode())

    def save(self, changes: Iterable[Change]) -> None:
        """All of them or none."""
        if (save := _Save(FORMAT, tuple(changes))).changes:
            name = f"{save.changes[0].id}.json"
            write_atomically(self._folder / name, encode(save))
            self._take(name, save.changes)

    def merge(self, other: MarkLog) -> int:
        """Returns how many changes were new here."""
        known = {change.id for change in self.everything()}
        new = [change for change in other.everything() if change.id not in known]
        self.save(new)
        return len(new)

    def everything(self) -> list[Change]:
        return [each for keys in self._changes.values() for own in keys.values() for each in own]

    def history(self, kind: str, student: str, key: str) -> Sequence[Change]:
        return self._changes.get((kind, student), {}).get(key, ())

    def current(self, kind: str, student: str, key: str) -> Current:
        history = self.history(kind, student, key)
        return Current(tuple(each for each in history if each.id not in self._replaced))

    def all_current(self, kind: str, student: str = "") -> dict[str, Current]:
        """In the order in which they were first made."""
        own = self._changes.get((kind, student), {})
        keys = sorted(own, key=lambda key: (own[key][0].at, key))
        return {key: self.current(kind, student, key) for key in keys}

    def _take(self, name: str, changes: Iterable[Change]) -> None:
        self._files.add(name)
        for change in changes:
            own = self._changes[change.kind, change.student].setdefault(change.key, [])
            if change not in own:
                own.append(change)
                own.sort(key=lambda each: (each.at, each.id))
            self._replaced.update(change.replaces)

    def _read(self, name: str) -> tuple[Change, ...]:
        path = self._folder / name
        try:
            data = path.read_bytes()
            if json.loads(data)["grader_marks_format"] > FORMAT:
                raise UsageError(f"{path} holds marks from a newer grader. Upgrade this one.")
            return decode(_Save, data).changes
        except (ValueError, KeyError, TypeError):
            raise UsageError(
                f"{path} is damaged, and it held a marker's change. Restore it from a copy, or "
                "move it away and check the marks."
            ) from None
