"""Whether a helper went wrong during a failing call, when no edit has settled that."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from grader.diagnosis.clues import Sighting, Weight
from grader.diagnosis.code import Code, Function
from grader.diagnosis.evidence import REQUIREMENTS, is_plain
from grader.diagnosis.observe import WRONG_KINDS
from grader.diagnosis.study import Study
from grader.diagnosis.trace import value_of

_Call = tuple[str | None, tuple[str, ...], str]  # the function, its arguments and its result


def _wrong_calls(study: Study) -> Iterator[_Call]:
    """Those of its test that can be recognised again by their text."""
    evidence = study.evidence
    for attempt in evidence.table or filter(None, [evidence.attempt]):
        is_wrong = attempt.exact and not (attempt.passed or attempt.error or attempt.stdin)
        if is_wrong and is_plain([attempt.args, attempt.returned]):
            result, *given = values = [*map(value_of, (attempt.returned, *attempt.args))]
            if all(each.is_whole for each in values):
                yield study.function, tuple(each.text for each in given), result.text


def _gave_wrong_kind(helper: Study, caller: Sighting) -> bool:
    """The same `return` gave the same kind of value, which its own test refuses."""
    own = helper.sighting
    labels = {helper.evidence.label, *(clue.label for clue in helper.clues)}
    if own is None or labels.isdisjoint(WRONG_KINDS) or not own.trace.top.returned:
        return False
    value = getattr(own.trace.top.statement, "value", None)
    ran = own.trace.top.statement in caller.trace.counts
    return ran and caller.kinds(value) == {own.entry.result.kind}


def helper_at_fault(
    caller: Study, helpers: Sequence[Study], unwritten: Collection[str], code: Code
) -> str:
    """One that is a stub, or did in the caller's call just what it does in its own `helpers`."""
    if caller.sighting is None:
        return ""
    trace = caller.sighting.trace
    ran = sorted(
        f.name for f in {code.scope(each) for each in trace.counts} if isinstance(f, Function)
    )
    if stubs := [name for name in ran if name in unwritten and name != caller.function]:
        return stubs[0]
    worst = next((clue for clue in caller.clues if clue.weight >= Weight.SIGN), None)
    is_elsewhere = worst and code.function_name(worst.node) != caller.function
    for helper in helpers if worst and is_elsewhere else ():
        if any(worst and (c.label, c.node) == (worst.label, worst.node) for c in helper.clues):
            return str(helper.function)
    if (worst and worst.weight is Weight.MISTAKE) or caller.evidence.label in REQUIREMENTS:
        return ""
    for helper in helpers:
        if _gave_wrong_kind(helper, caller.sighting):
            return str(helper.function)
    made = {
        (getattr(each.function, "name", ""), each.arguments, each.result) for each in trace.calls
    }
    for helper in helpers:
        if helper.evidence.label not in REQUIREMENTS and not made.isdisjoint(_wrong_calls(helper)):
            return str(helper.function)
    return ""
