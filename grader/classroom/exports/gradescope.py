"""Gradescope: `submission_<id>/` folders, and `submission_metadata.yml` to say whose they are."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timezone
from typing import Any, NamedTuple

from grader.classroom.exports.model import Contents, Entry, HandIn, Student

METADATA = "submission_metadata.yml"
_FOLDER = re.compile(r"submission_([0-9]+)/(.*)", re.DOTALL)
_HEADING = re.compile(r"[\"']?submission_([0-9]+)[\"']?:")
_TIME = re.compile(
    r"(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d)(?:\.(\d+))? *(?:Z|UTC|([-+]\d\d):?(\d\d))?"
)


class _Submission(NamedTuple):
    number: str
    students: list[Student]
    created: datetime | None


def claims(path: str) -> bool:
    return path == METADATA or bool(_FOLDER.fullmatch(path))


def read(entries: Sequence[tuple[str, Entry]], metadata: Iterable[str], contents: Contents) -> None:
    contents.kind = "Gradescope export"
    folders: dict[str, list[tuple[str, Entry]]] = defaultdict(list)
    for path, entry in entries:
        if match := _FOLDER.fullmatch(path):
            folders[match[1]].append((match[2], entry))
        elif path == METADATA:
            contents.skip(entry, "Gradescope's list of who submitted what")
        else:
            contents.skip(entry, "not in a submission's folder", warn=True)

    described = {found.number: found for found in _submissions(metadata) if found.students}
    if nameless := [number for number in folders if number not in described]:
        contents.warnings.append(
            f"{METADATA} does not say whose {len(nameless)} of the submissions are "
            f"(such as submission_{nameless[0]}). They are graded under the folder's name."
        )
    for number in nameless:
        described[number] = _Submission(number, [Student(f"submission_{number}", number)], None)

    # Submission numbers rise with time, so they stand in where a time cannot be read.
    timed = all(found.created for found in described.values() if found.number not in nameless)
    latest: dict[object, _Submission] = {}
    for found in sorted(described.values(), key=lambda found: _age(found, timed)):
        latest.update((_identity(student, found), found) for student in found.students)

    for number, found in described.items():
        newer = [latest[_identity(student, found)] for student in found.students]
        if students := [
            who for who, new in zip(found.students, newer, strict=True) if new is found
        ]:
            problem = "" if folders[number] else f"the export has no files for submission_{number}"
            hand_in = HandIn(students, folders[number], problem=problem, sent=found.created)
            contents.hand_ins.append(hand_in)
        else:
            names = ", ".join(student.name for student in found.students)
            for _, entry in folders[number]:
                contents.supersede(entry, f"submission_{newer[0].number}", names)


def _age(submission: _Submission, timed: bool) -> tuple[float, int]:
    seconds = submission.created.timestamp() if timed and submission.created else 0
    return seconds, int(submission.number)


def _identity(student: Student, submission: _Submission) -> object:
    """A name alone never makes two submitters one student."""
    if student.email:
        return student.email.casefold()
    return (student.sis_id or submission.number, student.name)


def _submissions(lines: Iterable[str]) -> Iterator[_Submission]:
    """Each entry is parsed alone: the file is large, and a bad entry must spoil no other."""
    anchors: dict[str, Any] = {}
    number = ""
    chunk: list[str] = []
    for line in lines:
        if heading := _HEADING.match(line):
            if number:
                yield _submission(number, "".join(chunk), anchors)
            number, chunk = heading[1], [line]
        elif line.rstrip() not in ("...", "---"):
            chunk.append(line)
    if number:
        yield _submission(number, "".join(chunk), anchors)


def _submission(number: str, text: str, anchors: dict[str, Any]) -> _Submission:
    fields = _leading_fields(text, anchors)
    submitters = fields.get("submitters")
    students: dict[Student, None] = {}
    for submitter in submitters if isinstance(submitters, list) else ():
        if isinstance(submitter, dict):
            name, sid, email = (_text(submitter.get(key)) for key in ("name", "sid", "email"))
            if name or sid or email:
                student = Student(name or email or sid, sid or email or name, "", sid, email)
                students[student] = None
    return _Submission(number, list(students), _time(_text(fields.get("created_at"))))


def _leading_fields(text: str, anchors: dict[str, Any]) -> dict[str, Any]:
    """An entry's fields as text, up to the two that matter; the bulky results come after them."""
    import yaml

    def value(event: yaml.Event) -> Any:
        built: Any = None
        if isinstance(event, yaml.AliasEvent):
            return anchors.get(event.anchor or "")
        if isinstance(event, yaml.ScalarEvent):
            built = None if not event.style and event.value in ("~", "null") else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            built = list(items())
        elif isinstance(event, yaml.MappingStartEvent):
            built = dict(pairs())
        if isinstance(event, yaml.NodeEvent) and event.anchor:
            anchors[event.anchor] = built
        return built

    def items() -> Iterator[Any]:
        while not isinstance(event := next(events), yaml.CollectionEndEvent):
            yield value(event)

    def pairs() -> Iterator[tuple[str, Any]]:
        return ((str(key).lstrip(":"), value(next(events))) for key in items())

    events = yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    fields = {}
    try:
        starts = (event for event in events if isinstance(event, yaml.MappingStartEvent))
        if next(starts, None) and next(starts, None):
            for key, found in pairs():
                fields[key] = found
                if "submitters" in fields and "created_at" in fields:
                    break
    except (yaml.YAMLError, RecursionError):
        pass  # what was read before the damage still counts, and the caller reports the rest
    return fields


def _text(value: object) -> str:
    return value.strip() if isinstance(value, str) else ""


def _time(text: str) -> datetime | None:
    if not (match := _TIME.fullmatch(text)):
        return None
    day, clock, fraction, hours, minutes = match.groups()
    offset = f"{hours}:{minutes}" if hours else "+00:00"
    try:
        moment = datetime.fromisoformat(f"{day}T{clock}.{fraction or '':0<6.6}{offset}")
        return moment.astimezone(timezone.utc)
    except (ValueError, OverflowError):
        return None
