"""The small edits that may repair a beginner's code: every mutation, and more that undo slips.

These only suggest edits, and `search/` tries them. Mutation testing never uses this package, so an
edit that is added here does not become a mutant.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from typing import Any

from grader.analysis.edits import mutations_of
from grader.diagnosis.repairs import conditions, expressions, statements, terms
from grader.diagnosis.repairs.context import Change, Repair, RepairContext
from grader.diagnosis.repairs.expressions import SCALING

# The nodes whose mutations are tried as repairs, with the kind of change that those are.
_MUTATED: dict[type[ast.AST], Change] = {
    ast.Compare: Change.COMPARISON,
    ast.BinOp: Change.OPERATOR,
    ast.AugAssign: Change.OPERATOR,
    ast.UnaryOp: Change.OPERATOR,
    ast.BoolOp: Change.CONDITION,
    ast.Constant: Change.NUMBER,
    ast.Call: Change.FUNCTION,
    ast.Subscript: Change.BOUND,
    ast.Tuple: Change.VALUE,
    ast.List: Change.VALUE,
    ast.Expr: Change.EXTRA_STEP,
    ast.Assign: Change.EXTRA_STEP,
    ast.Return: Change.EXTRA_STEP,
    ast.Break: Change.EXTRA_STEP,
    ast.Continue: Change.EXTRA_STEP,
}
_REPAIRERS: dict[type[ast.AST], Callable[[RepairContext, Any], Iterator[Repair]]] = {
    ast.Name: expressions.of_variable,
    ast.Attribute: expressions.of_attribute,
    ast.BinOp: expressions.of_arithmetic,
    ast.Constant: expressions.of_constant,
    ast.Call: expressions.of_call,
    ast.Subscript: expressions.of_subscript,
    ast.List: expressions.of_display,
    ast.Tuple: expressions.of_display,
    ast.Compare: conditions.of_comparison,
    ast.BoolOp: conditions.of_logic,
    ast.AugAssign: statements.of_update,
    ast.Assign: statements.of_assignment,
    ast.Expr: statements.of_lone_expression,
    ast.Return: statements.of_return,
    ast.Break: statements.of_break,
    ast.If: statements.of_branch,
    ast.While: statements.of_branch,
}
_VALUES = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.BinOp, ast.ListComp)


def repairs_of(context: RepairContext, node: Any) -> Iterator[Repair]:
    """Yield the repairs of a node that ran: of the node itself, and not of its parts."""
    if isinstance(node, ast.FunctionDef):
        yield from statements.of_function(context, node)
        return
    if isinstance(getattr(node, "value", None), str) or isinstance(node, ast.JoinedStr):
        yield from expressions.of_string(context, node)
        return
    yield from _mutations(context, node)
    if repairer := _REPAIRERS.get(type(node)):
        yield from repairer(context, node)
    if isinstance(node, ast.stmt):
        yield from statements.missing_steps(context, node)
    elif isinstance(node, _VALUES) and isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
        yield from expressions.of_value(context, node)


def formulas_of(context: RepairContext, node: Any) -> Iterator[Repair]:
    """Yield the many further repairs of a value that ran, for when none of the others is enough."""
    is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
    is_looped_over = getattr(context.parents[node], "iter", None) is node
    if isinstance(node, (*_VALUES, ast.Constant)) and is_read and not is_looped_over:
        yield from terms.of_value(context, node)


def _mutations(context: RepairContext, node: Any) -> Iterator[Repair]:
    change = _change_by_mutation(context, node)
    if change is None:
        return
    for edit in mutations_of(context, node):
        if isinstance(node, ast.BinOp) and (edit.start, edit.end) == context.span(node):
            continue  # It drops half of a sum.
        if edit.text == "1" and isinstance(getattr(context.parents[node], "op", None), SCALING):
            continue  # So does `size // 1`.
        if edit.text == "pass":
            yield Repair(edit, Change.EXTRA_STEP, node)
        else:
            yield Repair(edit, change, node, is_mutation=change is not Change.OFF_BY_ONE)


def _change_by_mutation(context: RepairContext, node: Any) -> Change | None:
    match node:
        case ast.Constant(bool()):
            return None if isinstance(context.parents[node], ast.While) else Change.VALUE
        case ast.Call(ast.Name("range")):
            return Change.BOUND
        case ast.BinOp(_, _, ast.Constant(1)):  # To drop the 1 is likelier than to turn it round.
            return Change.OFF_BY_ONE
        case ast.UnaryOp(ast.Not()):
            return Change.CONDITION
    return _MUTATED.get(type(node))
