"""Repairs of comparisons, and of the tests of `if` and `while`."""

from __future__ import annotations

import ast
import itertools
import re
from collections.abc import Iterator

from grader.diagnosis.repairs.context import SEQUENCES, Change, Repair, RepairContext

_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_EMPTY_VALUES = ("[]", "()", "None", "''", '""', "0", "False")
# By the kind of the left side: what might have been meant to follow both sides.
_PARTS_TO_COMPARE = {"str": [".lower()"], "tuple": ["[0]", "[1]"], "list": ["[0]", "[1]"]}


def of_comparison(context: RepairContext, node: ast.Compare) -> Iterator[Repair]:
    yield from _other_operators(context, node)
    if context.text(node.comparators[0]) in _EMPTY_VALUES:
        size = f"len({context.text(node.left)})"
        yield from context.repairs(Change.COMPARISON, node, [f"{size} == 0", f"{size} > 0"])
    yield from _same_check_of_another_position(context, node)
    if len(node.ops) == 2:  # Both ends of a band may be left out.
        inclusive = re.sub(r"([<>])(?!=)", r"\1=", context.text(node))
        yield from context.repairs(Change.COMPARISON, node, [inclusive])
    if len(node.ops) == 1:
        yield from _exact_counts(context, node)
        yield from _parts_of_both_sides(context, node)


def _exact_counts(context: RepairContext, node: ast.Compare) -> Iterator[Repair]:
    """`count >= 2` is `count > 1`, and so is only one step from `count != 1`."""
    match node:
        case ast.Compare(left, [ast.GtE() | ast.Lt() as sign], [ast.Constant(int(limit))]):
            text = f"{context.text(left)} {'==' if isinstance(sign, ast.Lt) else '!='} {limit - 1}"
            yield from context.repairs(Change.COMPARISON, node, [text])


def _other_operators(context: RepairContext, node: ast.Compare) -> Iterator[Repair]:
    pairs = itertools.pairwise([node.left, *node.comparators])
    for operator, (left, right) in zip(node.ops, pairs, strict=True):
        others = list(_COMPARISONS)
        if isinstance(operator, ast.In | ast.NotIn):
            # An item never equals its list, so `==` would usually just switch the test off.
            is_alike = not set(context.kinds(left)).isdisjoint(context.kinds(right))
            others = ["==", "!="] if context.known.raised or is_alike else []
        elif _is_word_or_truth(context, right) and isinstance(operator, ast.Eq | ast.NotEq):
            others = ["==", "!=", "in", "not in"]  # Nobody means `answer > "yes"`.
        elif context.is_sequence(right) or "dict" in context.kinds(right):
            others += ["in", "not in"]
        for edit in context.operators(left, right, others):
            yield Repair(edit, Change.COMPARISON, node)


def _is_word_or_truth(context: RepairContext, node: ast.expr) -> bool:
    kinds = context.kinds(node) or [type(getattr(node, "value", None)).__name__]
    return set(kinds) <= {"str", "bool"}


def _same_check_of_another_position(context: RepairContext, node: ast.Compare) -> Iterator[Repair]:
    """A position that went astray may lack the very check that another one has."""
    if not (context.known.raised or context.known.negative):
        return
    checked = [side.id for side in (node.left, *node.comparators) if isinstance(side, ast.Name)]
    positions = {index.id for index in _positions(context, node) if isinstance(index, ast.Name)}
    if not checked or checked[0] not in positions:
        return
    text = context.text(node)
    for other in sorted(positions.difference(checked)):
        twin = re.sub(rf"\b{checked[0]}\b", other, text)
        joined = [f"({text} and {twin})", f"({text} or {twin})"]
        yield from context.repairs(Change.POSITIONS, node, joined)


def _parts_of_both_sides(context: RepairContext, node: ast.Compare) -> Iterator[Repair]:
    """Compare the sides' lengths, or one item of each, or both in lower case."""
    left, right = node.left, node.comparators[0]
    sign = context.between(left, right)
    if context.is_sequence(left):
        sizes = f"len({context.text(left)}){sign}len({context.text(right)})"
        yield from context.repairs(Change.CONVERSION, node, [sizes])
    for kind, endings in _PARTS_TO_COMPARE.items():
        if kind in context.kinds(left):
            one, other = context.operand(left), context.operand(right)
            texts = [f"{one}{ending}{sign}{other}{ending}" for ending in endings]
            yield from context.repairs(Change.VALUE, node, texts)


def _positions(context: RepairContext, node: ast.AST) -> list[ast.expr]:
    """Return the indexes that the node's function works out, to pick an item by."""
    parts = ast.walk(context.scope(node))
    indexes = [part.slice for part in parts if isinstance(part, ast.Subscript)]
    return [index for index in indexes if isinstance(index, ast.Name | ast.BinOp)]


def of_logic(context: RepairContext, node: ast.BoolOp) -> Iterator[Repair]:
    """Compare a bare part as its neighbour is, or put a check before what it was to guard."""
    for test, bare in itertools.permutations(node.values, 2):
        if isinstance(test, ast.Compare) and isinstance(bare, ast.Name | ast.Subscript):
            ending = context.between(test.left, test.comparators[0])
            text = context.text(bare) + ending + context.text(test.comparators[0])
            is_flag = "bool" in context.kinds(bare)
            yield from context.repairs(Change.COMPARISON, bare, [] if is_flag else [text])
    if context.known.raised:
        for left, right in itertools.pairwise(node.values):
            yield Repair(context.swap(left, right), Change.ORDER, node)


def further_checks(context: RepairContext, test: ast.expr) -> Iterator[Repair]:
    """Give a condition one more thing to ask."""
    own = context.operand(test, ast.BoolOp)
    sequences = context.variables_of_kind(test, SEQUENCES)
    texts = []
    for name in sequences:
        texts += [f"{name} and {own}", f"not {name} or {own}"]
    parts = [part for index in _positions(context, test) for part in ast.walk(index)]
    positions = {part.id for part in parts if isinstance(part, ast.Name)}
    for number in context.variables_of_kind(test, ["int"]):
        if number in positions:
            texts += [f"{number} < len({name}) and {own}" for name in sequences]
            texts += [
                f"{number} > 0 and {own}",
                f"{number} == 0 or {own}",
                f"{number} < 0 or {own}",
            ]
    yield from context.repairs(Change.CONDITION, test, texts, far_fetched=True)
    match test:  # An item may be compared with itself.
        case ast.Compare(
            ast.Subscript(items, ast.Name(one)), _, [ast.Subscript(same, ast.Name(other))]
        ) if context.text(items) == context.text(same):
            yield from context.repairs(Change.POSITIONS, test, [f"{one} != {other} and {own}"])


def lower_bounds(context: RepairContext, test: ast.expr) -> Iterator[Repair]:
    """If a position went below zero, check all those that the condition asks about."""
    positions = _positions(context, test)
    if context.known.empty or set(positions).isdisjoint(context.known.negative):
        return
    parts = {ast.dump(part) for part in ast.walk(test)}
    asked = dict.fromkeys(context.text(index) for index in positions if ast.dump(index) in parts)
    if asked:
        rejects = "".join(f"{index} < 0 or " for index in asked)
        accepts = "".join(f"{index} >= 0 and " for index in asked)
        texts = [
            rejects + context.operand(test, ast.IfExp),
            accepts + context.operand(test, (ast.BoolOp, ast.IfExp)),
        ]
        yield from context.repairs(Change.POSITIONS, test, texts)
