"""Moodle: `<Full Name>_<participant id>_assignsubmission_file/<file>`, or the same made flat."""

from __future__ import annotations

import re
from collections.abc import Sequence

from grader.classroom.exports.model import Contents, Entry, HandIn, Student

_NAME = re.compile(
    r"(?P<name>[^/]*?)_(?P<id>[0-9]+)_assignsubmission_(?P<plugin>[a-z]+)(?:_?/|_)(?P<file>.*)",
    re.DOTALL,
)


def claims(path: str) -> bool:
    return bool(_NAME.fullmatch(path))


def read(entries: Sequence[tuple[str, Entry]], contents: Contents) -> None:
    contents.kind = "Moodle export"
    hand_ins: dict[tuple[str, str], HandIn] = {}
    for path, entry in entries:
        match = _NAME.fullmatch(path)
        if not match:
            contents.skip(entry, "not named as Moodle names a submission", warn=True)
            continue
        student = Student(match["name"] or f"Participant {match['id']}", match["id"])
        hand_in = hand_ins.setdefault((student.name, student.id), HandIn([student]))
        if match["plugin"] == "file":
            hand_in.files.append((match["file"], entry))
        else:
            contents.skip(entry, f"Moodle's {match['plugin']} entry, not a file", student.name)
    for hand_in in hand_ins.values():
        if not hand_in.files:
            hand_in.problem = "handed in text or comments, not a file"
    contents.hand_ins = list(hand_ins.values())
