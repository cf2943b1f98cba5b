"""The folder that `grader canvas pull` writes: a list of submissions, and their files."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime

from grader.classroom.exports import canvas
from grader.classroom.exports.model import Contents, Entry, Student
from grader.classroom.store.codec import decode
from grader.model.errors import UsageError
from grader.model.frozen import frozen

FORMAT = 1
LIST = "canvas_pull.json"
ROSTER = "roster.csv"


@frozen
class Attachment:
    id: int
    name: str  # safe as a file's name

    @property
    def path(self) -> str:
        return f"files/{self.id}/{self.name}"


@frozen
class Submission:
    user: str
    name: str
    attempt: int
    sent: datetime
    late: bool
    attachments: tuple[Attachment, ...] = ()
    own_due: datetime | None = None  # where it is not the assignment's
    group: str = ""


@frozen
class Pull:
    grader_pull_format: int
    address: str  # of the assignment's page
    finished: bool = False
    canvas_deducts: bool = True  # for lateness; also true where that could not be found out
    submissions: tuple[Submission, ...] = ()


def parse(data: bytes) -> Pull:
    try:
        pull = decode(Pull, data)
    except ValueError:
        raise UsageError(f"{LIST} is damaged. Remove it, and pull again.") from None
    if pull.grader_pull_format > FORMAT:
        raise UsageError(f"{LIST} was written by a newer grader. Upgrade this one.")
    return pull


def read(entries: Sequence[tuple[str, Entry]], text: str, wanted: str, contents: Contents) -> None:
    pull = parse(text.encode())
    if not pull.finished:
        raise UsageError("This pull did not finish. Run grader canvas pull again to resume it.")
    contents.kind, contents.address = canvas.KIND, pull.address
    contents.site_deducts = pull.canvas_deducts
    shared: dict[object, list[Submission]] = {}
    for each in pull.submissions:
        shared.setdefault((each.group or each.user, each.attachments), []).append(each)

    files, used = dict(entries), {LIST, ROSTER}
    for members in shared.values():
        first, *_ = members
        students = [Student(m.name, m.user, canvas_id=m.user, attempt=m.attempt) for m in members]
        uploads = [(a.id, a.name, files[a.path]) for a in first.attachments if a.path in files]
        hand_in = canvas.hand_in_of(students, uploads, wanted, contents)
        if lacking := [each.path for each in first.attachments if each.path not in files]:
            hand_in.problem = f"{lacking[0]} was not downloaded; pull again"
        hand_in.sent, hand_in.late = first.sent, all(each.late for each in members)
        hand_in.due = max(filter(None, (each.own_due for each in members)), default=None)
        contents.hand_ins.append(hand_in)
        used.update(each.path for each in first.attachments)
    for path in sorted(files.keys() - used):
        contents.skip(files[path], "not part of anyone's latest attempt")
