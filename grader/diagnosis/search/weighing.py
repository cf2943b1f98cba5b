"""How much an edit counts for: whether it is an ordinary one, and how many calls bear it out."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Sequence

from grader.diagnosis.child.replay import POSSIBLE
from grader.diagnosis.repairs.context import Change
from grader.diagnosis.search.fixes import Candidate

_DISCARDING = (Change.RETURN, Change.EXTRA_STEP, Change.VALUE)
_NUDGING = (Change.OFF_BY_ONE, Change.MISSING_STEP, Change.FORMULA)
LEAST_MENDED = 2  # cases, for an edit that does not mend them all


def weight_of_a_call(answers: list[str], edits: int) -> float:
    """Any edit hits True or False half of the time, and one edit seldom hits a long answer."""
    if answers and set(answers) <= {"True", "False"}:
        return 0.2
    is_short = bool(answers) and max(map(len, answers)) <= len("False")
    return 0.6 if edits > 1 else 0.5 if is_short else 1


def calls_needed(edit: Candidate, edits: int, raised: bool) -> int:
    """A conversion that ends an error is ordinary wherever it is."""
    change = edit.repair.change
    limits = getattr(edit.node, "comparators", []) if change is Change.COMPARISON else []
    if any(type(getattr(limit, "value", None)) is int and limit.value > 1 for limit in limits):
        return 1  # It only moves a threshold.
    is_odd = edit.repair.far_fetched and not (raised and change is Change.CONVERSION)
    return 4 if is_odd or (adds_a_line(edit) and edits > 1) else 2


def adds_a_line(edit: Candidate) -> bool:
    return "\n" in edit.repair.edit.text and edit.repair.change is not Change.EMPTY_CASE


def is_nudge(edit: Candidate) -> bool:
    start, end, text = edit.repair.edit
    is_added = len(text) > end - start and bool(re.search(r"[-+]=? 1\)?$", text))
    return is_added and edit.repair.change in _NUDGING


def may_be_a_part(edits: Sequence[Candidate], named: Collection[Candidate]) -> bool:
    """Return whether edits that mend only some calls may be shown. `named` ones mend a pattern."""
    others = [edit for edit in edits if edit not in named]
    is_nudged = any(is_nudge(e) and e.repair.change is Change.OFF_BY_ONE for e in others)
    are_apart = len({edit.node.lineno for edit in edits}) == len(edits)
    return are_apart and all(map(is_ordinary, others)) and not is_nudged


def is_ordinary(edit: Candidate) -> bool:
    return not (edit.repair.far_fetched or edit.repair.change in _DISCARDING)


def discards_work(edit: Candidate) -> bool:
    is_step = edit.repair.change is Change.EXTRA_STEP
    return is_step or (edit.repair.change is Change.RETURN and isinstance(edit.node, ast.Return))


def only_mends(
    before: list[int], after: list[int], share: int = 0, least: float = LEAST_MENDED
) -> bool:
    """Return whether no right case goes wrong, and `share` come right for each that does not."""
    # A case that goes just as it did says nothing of the edit. It may show another mistake.
    telling = [(then, now) for then, now in zip(before, after, strict=False) if then != now]
    pairs = [(then >= POSSIBLE, now >= POSSIBLE) for then, now in telling]
    mended, left = pairs.count((False, True)), pairs.count((False, False))
    return (True, False) not in pairs and mended >= max(share * left, least)
