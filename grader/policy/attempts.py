"""The limit on attempts. One over the limit is answered with the previous results."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from grader.formats.gradescope import SCHEMA, Results, serialised, within_cut
from grader.formats.text import counted, duration
from grader.model.assignment import Assignment, AttemptsPolicy
from grader.model.report import VISIBLE, Verdict
from grader.policy.metadata import Metadata

_NOTICE_OPENING = "This submission was not graded, because you have reached the limit of "


def over_the_limit(assignment: Assignment, metadata: Metadata) -> Results | None:
    """The results to give in place of grading, or None when grading should go ahead."""
    policy, now = assignment.policy.attempts, metadata.created_at
    if policy is None or now is None:
        return None
    # A regrade may also list this submission and later ones.
    earlier = [attempt for attempt in metadata.attempts if attempt.time < now]
    wait = _seconds_to_wait(_graded((attempt.time for attempt in earlier), policy), now, policy)
    if wait <= 0:
        return None
    results = _reusable(earlier[-1].results)
    if results is None or shows_graders_fault(results):
        return None
    output = results.get("output", "")
    while output.startswith(_NOTICE_OPENING):
        output = output.partition("\n")[2].lstrip("\n")
    notice = (
        f"{_NOTICE_OPENING}{counted(policy.limit, 'attempt')} in "
        f"{counted(policy.period_hours, 'hour')}. You can try again {duration(wait)} after you "
        "sent it; it does not count as an attempt. Below are the results of your last graded one."
    )
    return {
        **results,
        "output": f"{notice}\n\n{within_cut(output)}".rstrip("\n"),
        "output_format": results.get("output_format", "text"),
        "stdout_visibility": "hidden",
        "extra_data": {**results.get("extra_data", {}), "over_the_limit": True},
    }


def _graded(times: Iterable[datetime], policy: AttemptsPolicy) -> list[datetime]:
    """The attempts that were not refused. Gradescope does not say, so the limit is replayed."""
    graded: list[datetime] = []
    for time in dict.fromkeys(times):
        if _seconds_to_wait(graded, time, policy) <= 0:
            graded.append(time)
    return graded


def _seconds_to_wait(graded: list[datetime], now: datetime, policy: AttemptsPolicy) -> float:
    if len(graded) < policy.limit:
        return 0
    return policy.period_hours * 3600 - (now - graded[-int(policy.limit)]).total_seconds()


def _reusable(previous: object) -> Results | None:
    """The results as they can be written again, without whatever Gradescope added to them."""
    fields = json.loads(SCHEMA.read_bytes())["properties"]
    try:
        results = _known(previous, fields)
        if "tests" in results:
            row_fields = fields["tests"]["items"]["properties"]
            results["tests"] = [_known(test, row_fields) for test in results["tests"]]
        if "score" not in results and results.get("tests"):
            results["score"] = math.fsum(test.get("score", 0) for test in results["tests"])
        serialised(results)
    except (TypeError, ValueError, OverflowError):
        return None
    # A bare zero is what a run that timed out or broke leaves behind.
    return results if results.get("tests") or results["score"] else None


def _known(table: object, fields: dict[str, Any]) -> Results:
    if not isinstance(table, dict):
        raise TypeError("not a JSON object")
    return {
        key: float(value)
        if isinstance(value, str) and fields[key].get("type") == "number"
        else value
        for key, value in table.items()
        if key in fields and value is not None
    }


def shows_graders_fault(previous: object) -> bool:
    """Only visible rows count, since a free attempt would show how a hidden one went."""
    results = _reusable(previous) or {}
    return any(
        test.get("extra_data", {}).get("verdict") == Verdict.GRADER_FAULT.value
        for test in results.get("tests", ())
        if test.get("visibility", VISIBLE) == VISIBLE
    )
