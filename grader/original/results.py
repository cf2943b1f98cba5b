"""From the `results.json` of a course's own autograder to a report. Student code could write it."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from jsonschema import Draft7Validator
from jsonschema.exceptions import best_match

from grader.model.assignment import MANIFEST, Assignment
from grader.model.report import (
    VISIBILITIES,
    VISIBLE,
    Failure,
    Finding,
    LeaderboardEntry,
    Report,
    Row,
    Verdict,
)
from grader.model.text import decode
from grader.sandbox.container import MOST_RESULT_BYTES, Finished

REST = "original::rest"  # The id of the row for whatever the script's own rows leave out.
NO_MAXIMUM = f"run_autograder does not say what this score is out of. Set total in {MANIFEST}."
_SCHEMA = json.loads(Path(__file__).with_name("results.schema.json").read_bytes())
_MOST_ROWS = 5000
_MOST_CHARACTERS = 20_000
_STOPS = {
    "time": "ran out of time, which total_seconds under [limits] sets",
    "memory": "ran out of memory, which memory_mb under [limits] sets",
    "processes": "started too many processes",
}


class NoResults(Exception):
    """The script gave no grade. The message finishes a sentence that starts with its name."""


def report_from(finished: Finished, assignment: Assignment) -> Report:
    results = _parse(finished)
    visibility = results.get("visibility") or VISIBLE
    tests = results.get("tests") or []
    rows = list(_with_ids(_row(test, at, visibility) for at, test in enumerate(tests, 1)))
    rows += _rest(rows, results.get("score"), assignment.total, visibility)
    worth = sum(row.max_score for row in rows)
    maxima = [test.get("max_score") for test in tests if test.get("score")]
    has_maximum = assignment.total or (tests and None not in maxima)
    texts = [
        (_text(results.get("output")), visibility),
        (_text(decode(finished.output)), results.get("stdout_visibility")),
    ]
    return Report(
        assignment.name,
        assignment.title,
        tuple(rows),
        notes=tuple(Finding(text) for text, shown in texts if text and shown == VISIBLE),
        staff_notes=tuple(text for text, shown in texts if text and shown != VISIBLE),
        leaderboard=tuple(map(_leaderboard_entry, results.get("leaderboard") or ())),
        worth_a_look=() if has_maximum else (NO_MAXIMUM,),
        extra_credit=max(0, round(worth - (assignment.total or worth), 4)),
    )


def _parse(finished: Finished) -> dict[str, Any]:
    if finished.stopped:
        raise NoResults(_STOPS[finished.stopped])
    if not (finished.result and finished.result.strip()):
        raise NoResults(f"ended with status {finished.status}, and wrote no results")
    if len(finished.result) > MOST_RESULT_BYTES:
        raise NoResults(f"wrote more than {MOST_RESULT_BYTES >> 20} MB of results")
    try:
        results = json.loads(decode(finished.result), parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        raise NoResults(f"wrote results that are not JSON: {error}") from None
    if problem := best_match(Draft7Validator(_SCHEMA).iter_errors(results)):
        place = problem.json_path.removeprefix("$.")
        raise NoResults(f"wrote results that are not valid: {place}: {problem.message[:300]}")
    tests = results.get("tests") or []
    if len(tests) > _MOST_ROWS:
        raise NoResults(f"wrote more than {_MOST_ROWS:,} tests")
    if all(part.get("score") is None for part in (results, *tests)):
        raise NoResults("wrote results that have no score")
    return dict(results)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a number")


def _points(value: float | str | None) -> float:
    points = float(value or 0)
    return int(points) if points.is_integer() else points


def _text(value: object) -> str:
    text = "" if value is None else str(value).strip("\n").rstrip()
    if len(text) <= _MOST_CHARACTERS:
        return text
    half = _MOST_CHARACTERS // 2
    return f"{text[:half]}\n...\n{text[-half:]}"


def _row(test: dict[str, Any], position: int, default_visibility: str) -> Row:
    score = _points(test.get("score"))
    most = max(score, 0) if test.get("max_score") is None else _points(test["max_score"])
    row = Row(
        number=_text(test.get("number"))[:50] or str(position),
        name=_text(test.get("name"))[:300] or f"Test {position}",
        tags=tuple(str(tag)[:100] for tag in (test.get("tags") or ())[:10]),
        max_score=most,
        visibility=test.get("visibility") or default_visibility,
    )
    output, status = _text(test.get("output")), test.get("status")
    is_bare_zero = test.get("max_score") is None and test.get("score") is not None and not score
    if status == "passed" or (status != "failed" and score >= most and not is_bare_zero):
        return replace(row.passing(), score=score, notes=(Finding(output),) if output else ())
    failure = Failure(output or "This test did not earn all its points.")
    return replace(row.failing(Verdict.WRONG, failure), score=score)


def _with_ids(rows: Iterator[Row]) -> Iterator[Row]:
    """A row is known by its name, since its position changes when others are lost."""
    seen = Counter[str]()
    for row in rows:
        seen[row.name] += 1
        yield replace(row, id=f"original::{seen[row.name]}::{row.name}")


def _rest(
    rows: list[Row], stated: float | str | None, total: float | None, visibility: str
) -> list[Row]:
    """Make the row that brings the others to the script's own score, and to the full total."""
    earned = sum(row.score for row in rows)
    score = _points(0 if stated is None else round(_points(stated) - earned, 4))
    most = max(score, 0) if not rows else 0
    if total is not None:
        most = _points(max(0, round(total - sum(row.max_score for row in rows), 4)))
    if rows and not (score or most):
        return []
    name = "The autograder's score"
    if rows:
        name = "The autograder's change to the total" if score else "Tests that gave no result"
    # It may have been worked out from any of the rows.
    visibility = max([visibility, *(row.visibility for row in rows)], key=VISIBILITIES.index)
    row = Row("", name, (), most, visibility, id=REST)
    if score < most:
        row = row.failing(Verdict.WRONG, Failure("The course's autograder did not give these."))
    return [replace(row if row.failure else row.passing(), score=score)]


def _leaderboard_entry(entry: dict[str, Any]) -> LeaderboardEntry:
    value = entry.get("value")
    is_number = isinstance(value, (int, float)) and abs(value) < 1e300
    order = "asc" if entry.get("order") == "asc" else "desc"
    return LeaderboardEntry(_text(entry["name"]), value if is_number else _text(value), order)  # type: ignore[arg-type]
