"""The late penalty: a share of the points earned, for each day or part of one."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from grader.formats.text import counted, duration, points
from grader.model.assignment import LatePolicy
from grader.model.frozen import frozen
from grader.model.report import Adjustment, Finding, Report
from grader.policy.metadata import Metadata

_HOUR = 60 * 60
_DAY = 24 * _HOUR


@frozen
class Lateness:
    """How late one submission was, and what that costs."""

    days: int  # 0 within the grace period
    percent: float
    reason: str  # for the student


def lateness(sent: datetime, due: datetime, policy: LatePolicy) -> Lateness | None:
    seconds_late = sent.timestamp() - due.timestamp()
    if seconds_late <= 0:
        return None
    when = f"Submitted {duration(seconds_late)} after your due date"
    past_grace = seconds_late - policy.grace_minutes * 60
    if past_grace <= 0:
        reason = f"{when}, which is within the grace period. There is no late penalty."
        return Lateness(0, 0, reason)
    gained = _hour_gained(due, sent, policy.timezone)
    days = max(1, math.ceil((past_grace - gained) / _DAY))
    if gained and days < math.ceil(past_grace / _DAY):
        when += " (the clocks went back meanwhile)"
    percent = min(days * policy.percent_per_day, policy.max_percent, 100)
    reason = (
        f"{when}, which counts as {counted(days, 'day')} late. "
        f"The late penalty is {points(percent)}% of the points you earn."
    )
    return Lateness(days, percent, reason)


def with_late_penalty(report: Report, policy: LatePolicy, metadata: Metadata) -> Report:
    if metadata.created_at is None or metadata.due is None:
        return report
    late = lateness(metadata.created_at, metadata.due, policy)
    return charged(report, late, sum(row.score for row in report.rows))


def charged(report: Report, late: Lateness | None, earned: float) -> Report:
    if late and not late.days:
        return replace(report, notes=(*report.notes, Finding(late.reason)))
    if not late or late.percent <= 0:
        return report
    # It is listed even when it comes to nothing, or its absence would give away the hidden rows.
    penalty = Adjustment(
        points=0 - round(max(0, earned) * late.percent / 100, 4),
        reason=late.reason,
        reveals_total=not all(row.visible for row in report.rows),
    )
    return replace(report, adjustments=(*report.adjustments, penalty))


def _hour_gained(due: datetime, sent: datetime, zone: str) -> float:
    """The seconds by which the clocks went back between the two. Going forward costs nothing."""
    pairs = [(due, sent)]  # in whatever zone Gradescope wrote them
    if zone:
        from zoneinfo import ZoneInfo

        with suppress(OverflowError):
            pairs.append((due.astimezone(ZoneInfo(zone)), sent.astimezone(ZoneInfo(zone))))
    shifts = (_offset(before) - _offset(after) for before, after in pairs)
    # A larger shift is two different zones, not a change of the clocks.
    return max((shift for shift in shifts if 0 < shift <= _HOUR), default=0)


def _offset(time: datetime) -> float:
    return (time.utcoffset() or timedelta()).total_seconds()
