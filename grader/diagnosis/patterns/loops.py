"""Loops that end too soon, lose their place, or lose what they have gathered."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any

from grader.diagnosis.clues import Clue, Sighting, Weight
from grader.diagnosis.code import Function, Loop, names, parameters, within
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


def _was_cut_short(sighting: Sighting, loop: ast.For | ast.While) -> bool:
    """It had more to go through, and no recursion went through that in its place."""
    own = sighting.code.function_name(loop)
    called = (getattr(c.func, "id", getattr(c.func, "attr", None)) for c in within(loop, ast.Call))
    over = sighting.histories.get(loop.iter) if isinstance(loop, ast.For) else None
    had_more = over is None or over.times > 1 or over.last.size != 1
    return loop.body[0] in sighting.counts and had_more and own not in called


def loop_that_cannot_repeat(sighting: Sighting) -> Iterator[Clue]:
    for loop in sighting.ran_any(ast.For, ast.While):
        leaving = _always_leaves(loop.body)
        if leaving and _was_cut_short(sighting, loop) and not within(loop, ast.Continue):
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


def overwrites_parameter(sighting: Sighting) -> Iterator[Clue]:
    for loop in sighting.ran(ast.For):
        scope = sighting.code.scope(loop)
        for target in names(loop.target, ast.Store) if loop.body[0] in sighting.counts else ():
            reads = names(scope, ast.Load, target.id)
            is_unread = all(each.lineno > loop.lineno for each in reads)
            if target.id in parameters(scope) and reads and is_unread:
                text = (
                    f"`{target.id}` is also a parameter of {scope.name}. This loop overwrites it "
                    "before its value has been used."
                )
                yield mistake("overwrites-parameter", target, text)


def only_last_counts(sighting: Sighting) -> Iterator[Clue]:
    """A variable that a loop sets again and again, and never reads."""
    code = sighting.code
    for name in dict.fromkeys(each.name for each in sighting.writes if "." not in each.name):
        looped = [each for each in sighting.writes if each.name == name and each.turn]
        if len({each.turn for each in looped}) < 2:
            continue
        last = looped[-1].statement
        loop = code.loops_round(last)[-1]
        is_plain = all(isinstance(each.statement, ast.Assign) for each in looped)
        is_read = names(code.scope(last), ast.Load, name) and not names(loop, ast.Load, name)
        if is_plain and is_read and not _is_best_so_far(guard := code.parents[last]):
            text = f"`{name}` is set afresh in several turns of the loop, and only the last counts."
            steps = " and then ".join(each.value.text for each in looped[-2:])
            # Under a lone `if` the last may be meant to win, and the test be what is wrong.
            weight = Weight.ASIDE if isinstance(guard, ast.If) and not guard.orelse else Weight.SIGN
            yield Clue(weight, "only-last-counts", last, text, f"It was {steps}.")


def _is_best_so_far(guard: Any) -> bool:
    """Its test reads something that it also sets, so a later value is meant to win."""
    if not isinstance(guard, ast.If):
        return False
    tested = {each.id for each in names(guard.test, ast.Load)}
    return any(each.id in tested for each in names(guard, ast.Store))


def never_reached(sighting: Sighting) -> Iterator[Clue]:
    for statement in sighting.ran_any(ast.Return, ast.Break):
        block = sighting.code.block(statement)
        for following in block[block.index(statement) + 1 :][:1]:
            is_comment = isinstance(getattr(following, "value", None), ast.Constant)
            is_comment |= ast.unparse(following).startswith("print(")
            if not (
                is_comment or isinstance(following, ast.Pass | ast.Break | ast.Return | Function)
            ):
                text = f"This line can never run, because line {statement.lineno} leaves first."
                yield sign("never-reached", following, text)
