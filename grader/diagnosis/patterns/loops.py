"""Loops that end too soon, lose their place, or lose what they have gathered."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any

from grader.diagnosis.clues import Clue, Sighting, Weight
from grader.diagnosis.code import Function, Loop, names, within
from grader.diagnosis.patterns.base import CHANGERS, mistake, sign


def _always_leaves(block: list[ast.stmt]) -> Any:
    """The last `return` or `break` of a block that no run gets to the end of."""
    for statement in block:
        if isinstance(statement, ast.Return | ast.Break):
            return statement
        if isinstance(statement, ast.If):
            endings = _always_leaves(statement.body), _always_leaves(statement.orelse)
            if all(endings):
                return endings[1]
    return None


def loop_that_cannot_repeat(sighting: Sighting) -> Iterator[Clue]:
    for loop in sighting.ran_any(ast.For, ast.While):
        leaving = _always_leaves(loop.body)
        if leaving and loop.body[0] in sighting.counts and not within(loop, ast.Continue):
            word = "return" if isinstance(leaving, ast.Return) else "break"
            text = (
                f"With this `{word}` where it is, the loop on line {loop.lineno} always ends in "
                "its first turn, and never gets to a second."
            )
            first = next(
                (each for each in within(loop, ast.stmt) if type(each) is type(leaving)), None
            )
            yield Clue(Weight.MISTAKE, "leaves-loop-at-once", leaving, text, also=first)


def changed_while_looping(sighting: Sighting) -> Iterator[Clue]:
    for loop, statement in sighting.trace.resized.items():
        block = sighting.code.block(statement)
        if loop in sighting.code.ancestors(statement) and not _always_leaves(block):
            text = (
                f"This changes the length of {sighting.code.quote(loop.iter)} while the loop on "
                f"line {loop.lineno} is going through it, so the loop can lose its place."
            )
            yield Clue(Weight.MISTAKE, "changes-what-it-loops-over", statement, text, also=loop)


def _is_starting_value(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) or ast.unparse(node) in (
        "[]",
        "()",
        "{}",
        "set()",
        "list()",
    )


def _builds_up(statement: Any, name: str) -> bool:
    match statement:
        case ast.AugAssign(ast.Name(target) | ast.Subscript(ast.Name(target))):
            return target == name
        case ast.Assign([ast.Name(target)], value):
            return target == name and bool(names(value, ast.Load, name))
        case ast.Assign([ast.Subscript(ast.Name(target))]):
            return target == name
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(target), method))):
            return target == name and method in CHANGERS
    return False


def starts_again_each_turn(sighting: Sighting) -> Iterator[Clue]:
    code = sighting.code
    for statement in sighting.ran(ast.Assign):
        loop, target = code.parents[statement], statement.targets[0]
        if not (isinstance(loop, Loop) and isinstance(target, ast.Name)):
            continue
        builders = [each for each in within(loop, ast.stmt) if _builds_up(each, target.id)]
        reads = names(code.scope(statement), ast.Load, target.id)
        inside = [each for each in reads if loop in code.ancestors(each)]
        if (
            _is_starting_value(statement.value)
            and sighting.counts[statement] > sighting.counts.get(loop, 0)
            and builders
            and all(code.statement(each) in builders for each in inside)
            and len(inside) < len(reads)
        ):
            text = (
                f"`{target.id}` starts again here in every turn of the loop, and loses what it had."
            )
            yield mistake("reset-in-loop", statement, text)


def never_reached(sighting: Sighting) -> Iterator[Clue]:
    for statement in sighting.ran_any(ast.Return, ast.Break):
        block = sighting.code.block(statement)
        for following in block[block.index(statement) + 1 :][:1]:
            is_comment = isinstance(getattr(following, "value", None), ast.Constant)
            if not (
                is_comment or isinstance(following, ast.Pass | ast.Break | ast.Return | Function)
            ):
                text = f"This line can never run, because line {statement.lineno} leaves first."
                yield sign("never-reached", following, text)
