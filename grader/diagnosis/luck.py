"""Edits that pass the tests, but too likely by luck for a student to be sent to them."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from grader.analysis.repairs import Change
from grader.diagnosis.clues import Weight
from grader.diagnosis.code import Code, assigns, variables_in, within
from grader.diagnosis.evidence import Evidence
from grader.diagnosis.repair import Fix, with_edits
from grader.diagnosis.study import Study


def may_be_luck(fix: Fix, mended: Sequence[Study], known: Sequence[Evidence], code: Code) -> bool:
    stuck = {
        clue.node
        for study in mended
        for clue in study.clues
        if (clue.label, clue.weight) == ("endless-loop", Weight.SYMPTOM)
    }
    if stuck:
        return not all(_sets_going(fix, test, code) for test in stuck)
    repair = fix.candidate.repair
    adds_or_moves = repair.change is Change.INDENTATION or "\n" in repair.edit[2]
    return adds_or_moves and _calls_confirmed(fix, mended, known) == 1


def _sets_going(fix: Fix, test: ast.expr, code: Code) -> bool:
    """With the edit the loop has the same test, and something in it changes what that reads."""
    edited = Code(with_edits(code.submission, fix.candidates))
    read = variables_in(test)
    for loop in edited.all(ast.While):
        is_at_home = edited.function_name(loop) == code.function_name(test)
        if is_at_home and ast.dump(loop.test) == ast.dump(test):
            methods = (call.func for call in within(loop, ast.Call))
            owners = {ast.unparse(m.value) for m in methods if isinstance(m, ast.Attribute)}
            if assigns(loop, read) or not owners.isdisjoint(map(ast.unparse, read)):
                return True
    return False


def _calls_confirmed(fix: Fix, mended: Sequence[Study], known: Sequence[Evidence]) -> int:
    """A test with no table counts as one call."""
    rows = {each.evidence.row.id for each in mended}
    functions = {each.function for each in mended}
    return sum(
        len(each.table) or 1
        for each in known
        if each.row.id in fix.passing
        if each.row.id in rows or functions & {each.row.subject, *each.touched}
    )
