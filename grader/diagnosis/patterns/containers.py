"""Lists, strings and sets that do not behave as a beginner expects."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from grader.diagnosis.clues import Clue, Sighting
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


def position_of_first_copy(sighting: Sighting) -> Iterator[Clue]:
    for call in sighting.ran(ast.Call):
        match call:
            case ast.Call(ast.Attribute(owner, "index" | "remove" as method), [item]):
                items, wanted = sighting.histories.get(owner), sighting.histories.get(item)
                # The code has one copy in hand, and so may think that it reaches that one.
                loops = sighting.code.loops_round(call)
                in_hand = [ast.unparse(each.target) for each in loops if isinstance(each, ast.For)]
                if not (items and wanted and items.last.is_whole and ast.unparse(item) in in_hand):
                    continue
                if _occurrences(items.last.text, wanted.last.text) > 1:
                    text = f"`{method}` always goes to the first copy of a repeated value."
                    seen = f"{wanted.last.text} is in {items.last.text} more than once."
                    yield sign("first-copy-only", call, text, seen)


def _occurrences(items: str, item: str) -> int:
    try:
        return int(ast.literal_eval(items).count(ast.literal_eval(item)))
    except (ValueError, SyntaxError, TypeError, AttributeError):
        return 0


def order_lost_in_set(sighting: Sighting) -> Iterator[Clue]:
    expected, got = sighting.expected, sighting.entry.result
    if expected and expected != got and sorted(expected.text) == sorted(got.text):
        for node in sighting.ran_any(ast.Call, ast.SetComp):
            user = sighting.code.parents[node]
            is_read_out = isinstance(user, ast.For | ast.comprehension) or (
                isinstance(user, ast.Call)
                and ast.unparse(user.func) in ("list", "tuple", "''.join")
            )
            if is_read_out and sighting.kinds(node) == {"set"}:
                text = "A set does not keep its items in the order that they came in."
                yield mistake("set-loses-order", node, text)
