"""Finding the one decision that spoils a call, where no edit repairs the code.

Each condition is overruled, once or a few times. That needs no idea of what the code should be, so
it works on a wrong approach too.
"""

from __future__ import annotations

import ast
import itertools
from collections.abc import Collection, Sequence
from typing import Any

from grader.analysis.named import called_name
from grader.diagnosis.child.messages import ReplayCase
from grader.diagnosis.child.replay import RIGHT
from grader.diagnosis.clues import TracedCall
from grader.diagnosis.repairs.context import Change
from grader.diagnosis.search.fixes import Candidate, replacing
from grader.diagnosis.search.replaying import Replayer

_MOST_CONDITIONS = 8
_FIRST_DECISIONS = (24, 9, 6)  # among which one is overruled, or two, or three


def wrong_decision(
    traced: TracedCall,
    cases: Sequence[ReplayCase],
    tested: Collection[str],
    made: Sequence[Candidate],
    replayer: Replayer,
) -> Candidate | None:
    """Return a way to put the first case right, if only one condition has such a way.

    All the cases are wrong, and overruling that same condition has to put each of them right.
    Other functions that are `tested` themselves are left alone.
    """
    lead, *others = cases
    if not (lead["exact"] or lead["stdin"]):  # A replay cannot be sure what the test looked at.
        return None
    tests = _conditions(traced, set(tested) - {traced.call.function})
    tests = _telling(tests, traced, lead) if _is_short(lead) else tests
    found = []
    for test in tests if len(tests) <= _MOST_CONDITIONS else ():
        ways = _ways_to_overrule(test, traced, lead, made, replayer)
        is_telling = len(ways) == 1 or (ways and not _is_short(lead))
        if is_telling and all(_ways_to_overrule(test, traced, c, made, replayer) for c in others):
            # A first decision is often one that only replaces a starting value.
            found.append(min(ways, key=lambda way: way.repair.edit.text.endswith("*(1,))")))
    return found[0] if len(found) == 1 else None


def _conditions(traced: TracedCall, tested: set[str]) -> list[Any]:
    """Leave out one that is in a `tested` function, or that only asks one: it may well be right."""
    code = traced.code
    tests = [node.test for node in traced.ran_any(ast.If, ast.While, ast.IfExp)]
    tests += [t for part in code.all(ast.comprehension) for t in part.ifs if t in traced.histories]
    tests = [test for test in tests if called_name(test) not in tested - {""}]
    return [t for t in tests if code.is_as_written(t) and code.function_name(t) not in tested]


def _telling(tests: list[Any], traced: TracedCall, case: ReplayCase) -> list[Any]:
    """Leave out those that could be overruled to give a short answer, whatever the mistake."""
    loops_round = traced.code.enclosing_loops
    if set(map(type, case["answers"])) == {bool} and not loops_round(traced.trace.top.statement):
        once = [node.test for node in traced.ran(ast.If) if not loops_round(node)]
        return [test for test in tests if once == [test]]
    return [test for test in tests if loops_round(test) or test is tests[-1]]


def _is_short(case: ReplayCase) -> bool:
    return all(isinstance(answer, int | float) for answer in case["answers"])


def _ways_to_overrule(
    test: Any, traced: TracedCall, case: ReplayCase, made: Sequence[Candidate], replayer: Replayer
) -> list[Candidate]:
    """Return those that put the case right by overruling the fewest decisions."""
    code = traced.code
    if any(map(replacing(test, "", code).clashes_with, made)):
        return []
    # Enough changed decisions could make any count, and so any short answer.
    for count, most in enumerate(_FIRST_DECISIONS[: 1 if _is_short(case) else None], 1):
        choices = itertools.combinations(range(1, most + 1), count)
        texts = [f"_overruled(({code.text(test)}), *{times})" for times in choices]
        edits = [replacing(test, text, code, change=Change.DECISION) for text in texts]
        scores = replayer.screen(made, [[edit] for edit in edits], [case], is_thorough=True)
        if ways := [edit for edit, score in zip(edits, scores, strict=False) if score == [RIGHT]]:
            return ways
    return []
