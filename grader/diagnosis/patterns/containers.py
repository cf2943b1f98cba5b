"""Lists, strings and sets that do not behave as a beginner expects."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import Any

from grader.diagnosis.clues import Clue, Sighting, literal
from grader.diagnosis.code import within
from grader.diagnosis.patterns.base import mistake, sign


def shared_rows(sighting: Sighting) -> Iterator[Clue]:
    for node in sighting.ran(ast.BinOp):
        match node:
            case ast.BinOp(ast.List([row]), ast.Mult()) if sighting.kinds(row) == {"list"}:
                text = (
                    "This repeats one and the same inner list, so a change to one row shows in all."
                )
                yield mistake("shared-rows", node, text)


def text_split_into_letters(sighting: Sighting) -> Iterator[Clue]:
    for statement in sighting.ran(ast.AugAssign):
        added = sighting.histories.get(statement.value)
        is_word = added and added.kinds == {"str"} and (added.last.size or 0) > 1
        if is_word and sighting.kinds(statement.target) == {"list"}:
            text = "+= adds a string to a list one letter at a time, and not as one item."
            yield mistake("adds-item-to-list", statement, text)


def counts_from_the_end(sighting: Sighting) -> Iterator[Clue]:
    """A position that was worked out, and came to less than zero."""
    for node in sighting.ran(ast.Subscript):
        seen = sighting.histories.get(node.slice)
        is_meant = within(node, ast.UnaryOp) or "dict" in sighting.kinds(node.value)
        if seen and seen.negative and not is_meant:
            text = "A position below zero is no error in Python: it counts from the end."
            told = f"{sighting.code.quote(node.slice)} was {seen.negative} here."
            yield sign("counts-from-the-end", node, text, told)


def not_found_goes_unnoticed(sighting: Sighting) -> Iterator[Clue]:
    for call in sighting.ran(ast.Call):
        if getattr(call.func, "attr", "") == "find" and sighting.histories[call].negative:
            tests = map(ast.unparse, within(sighting.code.scope(call), ast.Compare))
            if not any(re.search(r"[ -][01]$", test) for test in tests):
                text = "`find` gave -1 here, which means that the text is not there."
                yield sign("not-there", call, text)


def position_of_first_copy(sighting: Sighting) -> Iterator[Clue]:
    for call in sighting.ran(ast.Call):
        match call:
            case ast.Call(ast.Attribute(owner, "index" | "remove" as method), [item]):
                items, wanted = sighting.histories.get(owner), sighting.histories.get(item)
                # The code has one copy in hand, and so may think that it reaches that one.
                loops = sighting.code.loops_round(call)
                in_hand = [ast.unparse(each.target) for each in loops if isinstance(each, ast.For)]
                is_held = ast.unparse(item) in in_hand or (
                    method == "remove"
                    and isinstance(item, ast.Subscript)
                    and ast.unparse(item.value) == ast.unparse(owner)
                    and ast.unparse(item.slice) != "0"
                )
                if not (items and wanted and is_held):
                    continue
                # Which copy goes changes only the order, and in a reversed list it is the last.
                is_turned = re.search(r"reverse|::-1", ast.unparse(sighting.code.scope(call)))
                if method == "remove" and (is_turned or not _is_only_out_of_order(sighting)):
                    continue
                whole = literal(items.last)
                if type(whole) in (list, tuple, str) and [*whole].count(literal(wanted.last)) > 1:
                    text = f"`{method}` always goes to the first copy of a repeated value."
                    seen = f"{wanted.last.text} is in {items.last.text} more than once."
                    yield sign("first-copy-only", call, text, seen)


def _is_only_out_of_order(sighting: Sighting) -> bool:
    expected, got = literal(sighting.expected), literal(sighting.entry.result)
    if type(expected) is not type(got) or type(got) not in (list, tuple, str) or sighting.any_order:
        return False
    return bool(expected != got) and sorted(map(repr, expected)) == sorted(map(repr, got))


def order_lost_in_set(sighting: Sighting) -> Iterator[Clue]:
    for node in sighting.ran_any(ast.Call, ast.SetComp) if _is_only_out_of_order(sighting) else ():
        user = sighting.code.parents[node]
        is_read_out = isinstance(user, ast.For | ast.comprehension) or (
            isinstance(user, ast.Call) and ast.unparse(user.func) in ("list", "tuple", "''.join")
        )
        if is_read_out and sighting.kinds(node) == {"set"}:
            text = "A set does not keep its items in the order that they came in."
            yield mistake("set-loses-order", node, text)


def _is_sorted(items: Any) -> bool:
    """Upwards or downwards."""
    try:
        return sorted(items) in ([*items], [*items][::-1])
    except TypeError:
        return False


def sorted_by_own_value(sighting: Sighting) -> Iterator[Clue]:
    expected, got = literal(sighting.expected), literal(sighting.entry.result)
    if _is_only_out_of_order(sighting) and _is_sorted(got) and not _is_sorted(expected):
        for call in sighting.ran(ast.Call):
            name = getattr(call.func, "id", getattr(call.func, "attr", ""))
            is_plain = name in ("sort", "sorted") and "key" not in (k.arg for k in call.keywords)
            seen = sighting.histories.get([*call.args, getattr(call.func, "value", None)][0])
            items = literal(seen.last if seen else None)
            is_plain &= type(items) in (list, tuple) and all(each in items for each in got)
            if is_plain and not sighting.code.functions_named(name):
                by = "first items" if type(got[0]) in (list, tuple) else "own values"
                text = f"This orders the items by their {by}. The right answer has another order."
                yield sign("sorts-by-value", call, text)


def _suits(sighting: Sighting, call: ast.Call, as_text: list[str]) -> bool:
    """The right answer is in that order too, or any order will do for comparing two lists."""
    wanted = literal(sighting.expected)
    is_compared = len(as_text) > 1 and isinstance(sighting.code.parents[call], ast.Compare)
    return is_compared or as_text in (wanted, [wanted])


def numbers_ordered_as_text(sighting: Sighting) -> Iterator[Clue]:
    """Only where that makes a difference."""
    for call in sighting.ran(ast.Call):
        match call:
            case ast.Call(ast.Name("max" | "min" | "sorted" as name), [given], []):
                seen = sighting.histories.get(given)
                items = literal(seen.last if seen else None)
                if not (seen and items and type(items) in (list, tuple)):
                    continue
                if all(type(each) is str and each.strip().isdecimal() for each in items):
                    part = {"max": slice(-1, None), "min": slice(1)}.get(name, slice(None))
                    as_text = sorted(items)[part]
                    if as_text != sorted(items, key=int)[part] and not _suits(
                        sighting, call, as_text
                    ):
                        text = "These are strings, which are compared letter by letter and not as "
                        told = f"They were {seen.last.text}."
                        yield sign("compares-text", call, f"{text}numbers.", told)


def single_pass_of_swaps(sighting: Sighting) -> Iterator[Clue]:
    for statement in sighting.ran(ast.Assign) if _is_only_out_of_order(sighting) else ():
        loops = sighting.code.loops_round(statement)
        places = [t for t in within(statement, ast.Subscript) if isinstance(t.ctx, ast.Store)]
        is_neighbour = any(re.fullmatch(r"\w+ [+-] 1", ast.unparse(t.slice)) for t in places)
        is_once = (
            len(loops) == 1 and isinstance(loops[0], ast.For) and sighting.counts[loops[0]] == 1
        )
        if is_neighbour and is_once and isinstance(sighting.code.parents[statement], ast.If):
            text = (
                "This loop goes through the list only once, and one pass of swaps between "
                "neighbours can leave items out of order."
            )
            yield sign("one-pass-only", loops[0], text)
