"""Lists, strings and sets that do not behave as a beginner expects."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import Any

from grader.diagnosis import labels
from grader.diagnosis.clues import Clue, TracedCall, mistake, sign
from grader.diagnosis.code import StudentCode, is_call_to, is_same_code, within
from grader.diagnosis.patterns.conditions import COMPARED_AS_TEXT
from grader.diagnosis.trace import literal


def shared_rows(traced: TracedCall) -> Iterator[Clue]:
    """Find `[[0] * width] * height`."""
    for node in traced.ran(ast.BinOp):
        match node:
            case ast.BinOp(ast.List([row]), ast.Mult(), count) if traced.kinds(row) == {"list"}:
                text = (
                    "This repeats one and the same inner list, so a change to one row shows in all."
                )
                mend = f"[{traced.code.text(row)} for _ in range({traced.code.text(count)})]"
                yield mistake(labels.SHARED_ROWS, node, text).mended_by(mend)


def counts_from_the_end(traced: TracedCall) -> Iterator[Clue]:
    """Find a position that was worked out, and came to less than zero."""
    for node in traced.ran(ast.Subscript):
        position = traced.histories.get(node.slice)
        is_meant = within(node, ast.UnaryOp) or "dict" in traced.kinds(node.value)
        if position and position.negative and not is_meant:
            text = "A position below zero is no error in Python: it counts from the end."
            seen = f"{traced.code.quote(node.slice)} was {position.negative} here."
            index, whole = map(traced.code.text, (node.slice, node.value))
            mend = f"{index} if {index} >= 0 else len({whole})"
            yield sign(labels.COUNTS_FROM_THE_END, node, text, seen).mended_by(
                mend, first=node.slice
            )


def position_of_first_copy(traced: TracedCall) -> Iterator[Clue]:
    """Find `index` or `remove` given a repeated value, of which the code has one copy in hand."""
    for call in traced.ran(ast.Call):
        match call:
            case ast.Call(ast.Attribute(owner, "index" | "find" | "remove" as method), [item]):
                pass
            case _:
                continue
        if not _is_in_hand(traced.code, item, owner, method):
            continue
        if method == "remove" and not _is_only_out_of_order(traced):
            continue
        items = traced.last_literal(owner)
        is_known = type(items) in (list, tuple, str) and item in traced.histories
        for moment in ("last", "first") if is_known else ():
            value, whole = (getattr(traced.histories[part], moment) for part in (item, owner))
            if list(literal(whole) or ()).count(literal(value)) < 2:
                continue
            text = f"`{method}` always goes to the first copy of a repeated value."
            seen = f"{value.text} is in {whole.text} more than once."
            name = traced.code.text(owner)
            last = f"len({name}) - 1 - {name}[::-1].index({traced.code.text(item)})"
            mend = f"{name}.pop({last})" if method == "remove" else f"({last})"
            yield sign(labels.FIRST_COPY_ONLY, call, text, seen).mended_by(mend)
            break


def _is_in_hand(code: StudentCode, item: ast.expr, owner: ast.expr, method: str) -> bool:
    """Return whether the item is a loop's, or is picked by its position to be removed."""
    for loop in code.enclosing_loops(item):
        if isinstance(loop, ast.For) and is_same_code(loop.target, item):
            return True
    if method != "remove" or not isinstance(item, ast.Subscript):
        return False
    return is_same_code(item.value, owner) and ast.unparse(item.slice) != "0"


def _is_only_out_of_order(traced: TracedCall) -> bool:
    """Return whether the answer has the right items, in the wrong order."""
    expected, got = literal(traced.expected), literal(traced.call.result)
    if type(expected) is not type(got) or type(got) not in (list, tuple, str) or traced.any_order:
        return False
    return bool(expected != got) and sorted(map(repr, expected)) == sorted(map(repr, got))


def order_lost_in_set(traced: TracedCall) -> Iterator[Clue]:
    """Find `list(set(items))`, where the order matters."""
    if not _is_only_out_of_order(traced):
        return
    for node in traced.ran(ast.Call):
        user = traced.code.parents[node]
        is_read_out = isinstance(user, ast.For | ast.comprehension) or (
            isinstance(user, ast.Call) and ast.unparse(user.func) in ("list", "tuple", "''.join")
        )
        if is_read_out and is_call_to(node, "set"):
            text = "A set does not keep its items in the order that they came in."
            yield mistake(labels.SET_LOSES_ORDER, node, text).mended_by(
                "dict.fromkeys", first=node.func
            )


def numbers_ordered_as_text(traced: TracedCall) -> Iterator[Clue]:
    """Find `max(["9", "10"])` and the like."""
    for call in traced.ran(ast.Call):
        match call:
            case ast.Call(ast.Name("max" | "min" | "sorted" as name), [given], []):
                items = traced.last_literal(given)
                if items and type(items) in (list, tuple) and all(map(_is_digits, items)):
                    seen = f"They were {traced.histories[given].last.text}."
                    mend = f"{name}({traced.code.text(given)}, key=int)"
                    yield sign(labels.COMPARES_TEXT, call, COMPARED_AS_TEXT, seen).mended_by(mend)


def _is_digits(value: Any) -> bool:
    return type(value) is str and value.strip().isdecimal()


def single_pass_of_swaps(traced: TracedCall) -> Iterator[Clue]:
    """Find a bubble sort that lacks its outer loop."""
    if not _is_only_out_of_order(traced):
        return
    for statement in traced.ran(ast.Assign):
        loops = traced.code.enclosing_loops(statement)
        items = within(statement, ast.Subscript)
        indexes = [ast.unparse(item.slice) for item in items if isinstance(item.ctx, ast.Store)]
        sets_neighbour = any(re.fullmatch(r"\w+ [+-] 1", index) for index in indexes)
        is_once = len(loops) == 1 and isinstance(loops[0], ast.For) and traced.counts[loops[0]] == 1
        if sets_neighbour and is_once and isinstance(traced.code.parents[statement], ast.If):
            text = (
                "This loop goes through the list only once, and one pass of swaps between "
                "neighbours can leave items out of order."
            )
            turns = f"list({traced.code.text(loops[0].iter)})"
            clue = sign(labels.ONE_PASS_ONLY, loops[0], text)
            yield clue.mended_by(f"{turns} * len({turns})", first=loops[0].iter)
