"""The due dates that a batch goes by, and whether it or the course site takes the penalty."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from grader.classroom.exports.model import Contents
from grader.classroom.gradebook.deadlines import Deadlines, parse_time, read_extensions
from grader.classroom.gradebook.matching import match_students
from grader.classroom.gradebook.roster import Roster
from grader.classroom.options import Options
from grader.classroom.store.index import Extension, Index
from grader.formats.text import counted
from grader.model.assignment import LatePolicy
from grader.model.errors import UsageError

_NO_DUE_DATE = "none"


def with_dates(index: Index, options: Options, ids: Collection[str]) -> Index:
    """What this run was given replaces what the folder remembers."""
    if options.due == _NO_DUE_DATE:
        index = replace(index, due="")
    elif options.due is not None:
        try:
            index = replace(index, due=parse_time(options.due).isoformat())
        except ValueError as problem:
            raise UsageError(f"--due: {problem}") from None
    if options.extensions:
        if not index.due:
            raise UsageError("--extensions moves the due date for some, so it needs --due.")
        dates = read_extensions(options.extensions, ids).items()
        index = replace(
            index, extensions=tuple(Extension(who, at.isoformat()) for who, at in dates)
        )
    return index


def take_times_from(roster: Roster, contents: Contents) -> None:
    """Moodle's download has no times, but its worksheet does."""
    if not any(each.sent for each in roster.students):
        return
    found = match_students(roster, (who for each in contents.hand_ins for who in each.students))
    for hand_in in contents.hand_ins:
        for enrolled in filter(None, (found.found.get(who.id) for who in hand_in.students)):
            with suppress(ValueError):  # it is then counted among those that have no time
                # It is given to the minute, of which the student gets the start.
                hand_in.sent = parse_time(enrolled.sent).replace(second=0, microsecond=0)


def deadlines_for(
    index: Index, policy: LatePolicy | None, contents: Contents, roster: Roster | None = None
) -> tuple[Deadlines | None, list[str]]:
    """With what staff should know about them. It also flags each submission as late or not."""
    timed = [each for each in contents.hand_ins if each.sent]
    if contents.site_deducts and not timed and (index.due or policy):
        return None, [
            "Canvas's download has no times, so no late penalty is taken here. Canvas applies its "
            "own late policy, if the course has one, to the scores that you send it."
        ]
    if not index.due:
        advice = "[policy] late is not applied, since there is no --due."
        return None, [advice] if policy and timed and not contents.site_deducts else []

    warnings = []
    if untimed := [each.students[0].name for each in contents.hand_ins if not each.sent]:
        warnings.append(
            f"There is no time for {counted(len(untimed), 'submission')} (such as {untimed[0]}), "
            "so none of those is counted as late."
        )
    if policy is None:
        warnings.append("Days late cost nothing, since the assignment has no [policy] late.")
    elif contents.site_deducts:
        policy = replace(policy, percent_per_day=0)
        warnings.append(
            "No late penalty is taken here, since Canvas applies its own late policy to the "
            "scores that you send it. To use ours, turn that off in Canvas and pull again."
        )
    extensions = {each.id: datetime.fromisoformat(each.due) for each in index.extensions}
    deadlines = Deadlines(
        datetime.fromisoformat(index.due), extensions, policy or LatePolicy(0), _granted(roster)
    )
    for hand_in in timed:
        deadlines.lateness(hand_in)  # a time that cannot be compared stops the run here
    return deadlines, warnings


def _granted(roster: Roster | None) -> dict[str, datetime]:
    """Moodle's own extensions, by participant id."""
    dates = {}
    for each in roster.students if roster else ():
        try:
            if each.extension:
                dates[each.id] = parse_time(each.extension)
        except ValueError as problem:
            raise UsageError(f"The roster's extension for {each.who}: {problem}") from None
    return dates
