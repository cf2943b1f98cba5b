"""When each student's work was due, and how late it came."""

from __future__ import annotations

import re
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import field
from datetime import datetime, timezone, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo

from grader.classroom.exports.model import HandIn
from grader.classroom.gradebook.spreadsheet import known_id, read_lines
from grader.model.assignment import LatePolicy
from grader.model.errors import UsageError
from grader.model.frozen import frozen
from grader.policy.late import Lateness, lateness

_EXAMPLE = "write it as 2030-02-28 23:59, with an offset such as -06:00 if you like"
_GIVE_A_ZONE = 'Give policy.late.timezone in assignment.toml, as in timezone = "America/Chicago".'
# What a text leaves out is taken from these. So a deadline lasts to the end of its day or minute.
_FILLERS = (datetime(2000, 1, 1, 23, 59, 59, 999999), datetime(2004, 3, 3, 23, 59, 59, 999999))


def parse_time(text: str) -> datetime:
    """ValueError says why `text` is not plainly one moment."""
    from dateutil import parser

    # dateutil reads UTC-6 as POSIX does, six hours east, and 5pm with the filler's minutes.
    plain = re.sub(r"(?:UTC|GMT)(?=[-+]\d)", "", text.strip())
    plain = re.sub(r"(?<![\d:.])(\d{1,2}) ?([ap]m)\b", r"\1:00 \2", plain, flags=re.IGNORECASE)
    named_zone = re.search(r"\b(?!UTC|GMT|[AP]M)[A-Z]{1,3}[SDE]?T\b$", plain)
    if named_zone:
        raise ValueError(f"{named_zone[0]} may mean several zones; {_EXAMPLE}")
    orders = (False,) if re.match(r"\d{4}", plain) else (False, True)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")  # a zone that it does not know
            first, *others = (
                parser.parse(plain, default=filler, dayfirst=dayfirst)
                for dayfirst in orders
                for filler in _FILLERS
            )
    except (ValueError, OverflowError, Warning):
        raise ValueError(f"{text!r} is not a date and time; {_EXAMPLE}") from None
    if first != others[0]:
        raise ValueError(f"{text!r} lacks its year, month or day; {_EXAMPLE}")
    if first != others[-1]:
        raise ValueError(f"in {text!r}, the day or the month could come first; {_EXAMPLE}")
    return first


def read_extensions(paths: Sequence[Path], ids: Collection[str]) -> dict[str, datetime]:
    found: dict[str, datetime] = {}
    with read_lines(paths, ("id", "due")) as lines:
        for line in lines:
            written, text = line.cells
            if text:
                with line.checked():
                    student, due = known_id(written, ids), parse_time(text)
                    if found.setdefault(student, due) != due:
                        raise ValueError("an earlier line gives this student another date")
    return found


@frozen
class Deadlines:
    due: datetime
    extensions: Mapping[str, datetime]
    policy: LatePolicy  # one that costs nothing, where days late are only to be shown
    granted: Mapping[str, datetime] = field(default_factory=dict)  # extensions in the roster

    def lateness(self, hand_in: HandIn) -> Lateness | None:
        """Those who share a piece of work have the latest of their due dates."""
        if hand_in.sent is None:
            return None
        own = (self.extensions.get(who.id, self.due) for who in hand_in.students)
        granted = (self.granted.get(who.id) for who in hand_in.students)
        dates = [*own, *filter(None, [hand_in.due, *granted])]
        has_offsets = any(at.tzinfo for at in (hand_in.sent, *dates))
        zone = self._zone(hand_in.sent)
        sent, *dates = (
            at if at.tzinfo else at.replace(tzinfo=zone) for at in (hand_in.sent, *dates)
        )
        late = lateness(sent, max(dates, key=datetime.timestamp), self.policy)
        if late and late.percent and has_offsets and not self.policy.timezone:
            raise UsageError(
                "A late penalty needs your students' time zone, or a change of the clocks could "
                f"cost them a day. {_GIVE_A_ZONE}"
            )
        return late

    def _zone(self, sent: datetime) -> tzinfo:
        """That of the times which name none. If no time names one, any zone will do."""
        if self.policy.timezone:
            return ZoneInfo(self.policy.timezone)
        if self.due.tzinfo:
            return self.due.tzinfo
        if sent.tzinfo or any(due.tzinfo for due in self.extensions.values()):
            raise UsageError(
                "--due has no time zone, and the times to compare it with have one. "
                + (
                    _GIVE_A_ZONE
                    if self.policy.percent_per_day
                    else f"Add your offset, as in --due '{self.due:%Y-%m-%d %H:%M}-06:00'."
                )
            )
        return timezone.utc
