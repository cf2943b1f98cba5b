"""Repairs of one slip that is made on several lines."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from grader.analysis.edits import Edit
from grader.analysis.named import called_name
from grader.diagnosis.repairs.context import Change, Repair, RepairContext

_MOST_USES = 4
_OFTEN_REPEATED = (
    Change.COMPARISON,
    Change.OPERATOR,
    Change.RETURN,
    Change.CONVERSION,
    Change.FUNCTION,
    Change.BOUND,
)


def throughout(context: RepairContext, repairs: Iterable[Repair]) -> Iterator[Repair]:
    """Join repairs that do the same thing in several places of one function."""
    alike: dict[tuple[Any, ...], dict[Edit, Repair]] = {}
    for repair in repairs:
        start, end, new = repair.edit
        old = context.data[start:end].decode(errors="replace")
        if old and old != new and "\n" not in old + new and new != "pass":
            for gist in _gists(repair, old, new):
                key = context.scope(repair.node), repair.change, *gist
                alike.setdefault(key, {}).setdefault(repair.edit, repair)
    for places in alike.values():
        found = [places[edit] for edit in sorted(places)]
        if any(one.edit.end > other.edit.start for one, other in itertools.pairwise(found)):
            continue
        is_variable = found[0].change is Change.VARIABLE  # It may be right at first.
        for first, *rest in (found[-count:] for count in range(2, len(found) + 1)):
            if len(rest) + 1 == len(found) or (is_variable and len(rest) < _MOST_USES):
                is_odd = first.far_fetched or first.change not in _OFTEN_REPEATED
                yield first._replace(alike=tuple(rest), far_fetched=is_odd, is_mutation=False)


def _gists(repair: Repair, old: str, new: str) -> list[tuple[str, ...]]:
    """Return what the edit does, less what may differ from place to place, such as a prompt."""
    call = repair.node.value if isinstance(repair.node, ast.Expr) else repair.node
    if name := called_name(call):
        inside = old.partition("(")[2][:-1]
        if inside:
            return [(name, new.replace(inside, ""))]
    is_wrapped = repair.change in (Change.BOUND, Change.CONVERSION) and old in new
    return [(old, new), (new.replace(old, "", 1),)] if is_wrapped else [(old, new)]


def prints_left_in(context: RepairContext) -> Iterator[Repair]:
    """Take out the prints whose text is not wanted, or else those whose own words are not."""
    wanted = context.known.texts[0]
    lines = {line.strip() for line in wanted.splitlines()}
    printed = [(call, text) for call, text in context.known.printed if call in context.parents]
    needed = {call for call, text in printed if text.strip() in lines}
    unwanted = [call for call in dict(printed) if call not in needed]
    with_odd_words = [call for call in unwanted if not _has_words_of(call, wanted)]
    for calls in (unwanted, with_odd_words, unwanted[:-1]) if wanted else ():
        statements = [context.parents[call] for call in calls]
        if len(calls) > 1 and all(isinstance(node, ast.Expr) for node in statements):
            first, *rest = (context.repairs(Change.EXTRA_STEP, s, ["pass"])[0] for s in statements)
            yield first._replace(alike=tuple(rest))


def _has_words_of(call: ast.Call, wanted: str) -> bool:
    texts = [getattr(part, "value", None) for part in ast.walk(call)]
    return all(text.strip() in wanted for text in texts if type(text) is str)
