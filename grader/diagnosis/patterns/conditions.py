"""Comparisons and conditions that cannot ask what was meant."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from grader.diagnosis import labels
from grader.diagnosis.clues import (
    NUMBERS,
    SEQUENCES,
    Clue,
    TracedCall,
    kind_in_words,
    mistake,
    sign,
)
from grader.diagnosis.code import is_call_to, is_same_code

COMPARED_AS_TEXT = "These are strings, which are compared letter by letter and not as numbers."
_COLLECTIONS = SEQUENCES | {"set", "reversed", "list_reverseiterator", "map", "filter"}


def comparisons(traced: TracedCall) -> Iterator[Clue]:
    """Find comparisons that are wrong for the kinds of value that they were given."""
    for node in traced.ran(ast.Compare):
        left, right = node.left, node.comparators[0]
        ours, theirs = traced.kinds(left), traced.kinds(right)
        if len(node.ops) > 1 or not ours or len(theirs) != 1:
            continue
        match node.ops[0]:
            case ast.Eq() | ast.NotEq() if ours.isdisjoint(theirs):
                yield from _never_equal(traced, node, min(ours), min(theirs))
            case ast.Is() | ast.IsNot() if ours == theirs and ours <= SEQUENCES | NUMBERS:
                text = (
                    "`is` asks whether two things are one object, which equal values need not be."
                )
                sign_meant = "==" if isinstance(node.ops[0], ast.Is) else "!="
                mend = f"{traced.code.text(left)} {sign_meant} {traced.code.text(right)}"
                yield sign(labels.IS_FOR_EQUALS, node, text).mended_by(mend)
            case ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE() if ours == theirs == {"str"}:
                yield from _numbers_as_text(traced, node)


def _with_sides(node: ast.Compare, left: str, right: str) -> str:
    """Return the comparison with each side put into a form, in place of `{}`."""
    sides = zip((left, right), (node.left, *node.comparators), strict=True)
    one, other = (ast.Name(form.format(ast.unparse(side))) for form, side in sides)
    return ast.unparse(ast.Compare(one, node.ops, [other]))


def _never_equal(traced: TracedCall, node: ast.Compare, one: str, other: str) -> Iterator[Clue]:
    """`one` and `other` are the different kinds of the two sides."""
    left, right, kinds = *map(traced.code.quote, (node.left, *node.comparators)), {one, other}
    if (one, other) == ("type", "str"):
        text = f"{left} is a class here, which never equals a string, even its own name."
        mend = _with_sides(node, "{}.__name__", "{}")
        yield mistake(labels.CLASS_IS_NOT_TEXT, node, text).mended_by(mend)
    elif other == "type" and one in SEQUENCES | NUMBERS:
        text = f"This asks whether {left} is the class {right} itself."
        yield mistake(labels.NEVER_EQUAL, node, text).mended_by(_with_sides(node, "type({})", "{}"))
    elif kinds <= _COLLECTIONS | NUMBERS and not kinds <= NUMBERS:
        text = (
            f"{left} is {kind_in_words(one)} here and {right} is {kind_in_words(other)}, and "
            "those are never equal."
        )
        alike = "list({})" if kinds <= _COLLECTIONS else "str({})"
        mends = [_with_sides(node, form, form) for form in (alike, "float({})")]
        if one in ("list", "tuple"):  # One of its items may have been meant.
            mends += [_with_sides(node, form, "[{}]") for form in ("list({})[:1]", "list({})[-1:]")]
        if other in ("list", "tuple"):
            mends += [_with_sides(node, "[{}]", form) for form in ("list({})[:1]", "list({})[-1:]")]
        yield sign(labels.NEVER_EQUAL, node, text).mended_by(*mends)


def _numbers_as_text(traced: TracedCall, node: ast.Compare) -> Iterator[Clue]:
    """Find `"9" < "10"`."""
    sides = node.left, *node.comparators
    texts = [
        getattr(side, "value", None)
        if isinstance(side, ast.Constant)
        else traced.last_literal(side)
        for side in sides
    ]
    if all(str(text).strip().replace(".", "", 1).isdecimal() for text in texts):
        mend = _with_sides(node, "float({} or 0)", "float({} or 0)")
        yield sign(labels.COMPARES_TEXT, node, COMPARED_AS_TEXT).mended_by(mend)


def same_on_both_sides(traced: TracedCall) -> Iterator[Clue]:
    """Find `while len(items) > len(items) - count`, where one was to keep its first value."""
    for loop in traced.ran(ast.While):
        match loop.test:
            case ast.Compare(term, _, [ast.BinOp(twin, ast.Add() | ast.Sub())]) if is_same_code(
                term, twin
            ) and traced.kinds(twin) == {"int"}:
                first, last = traced.histories[twin].first, traced.histories[twin].last
                text = (
                    f"{traced.code.quote(term)} is on both sides. Both are worked out again in "
                    "each turn, so they change together, and cancel out."
                )
                clue = mistake(labels.CANCELS_OUT, loop.test, text, related=loop.body[-1])
                yield from [clue.mended_by(first.text, first=twin)] if first != last else ()


def half_rounded_down(traced: TracedCall) -> Iterator[Clue]:
    for call in traced.ran(ast.Call):
        if is_call_to(call, "round") and call.args and traced.kinds(call.args[0]) == {"float"}:
            given, result = traced.last_literal(call.args[0]), traced.last_literal(call)
            if None not in (given, result) and given - result == 0.5:
                text = "`round` takes a half to the nearest even number, which may be downwards."
                clue = sign(labels.ROUNDS_TO_EVEN, call, text, f"Here {given} became {result}.")
                yield clue.mended_by(f"int({traced.code.text(call.args[0])} + 0.5)")


def sought_among_other_kinds(traced: TracedCall) -> Iterator[Clue]:
    """Find `in` or `count` looking for one kind of value in a list of another."""
    for node in traced.ran_any(ast.Compare, ast.Call):
        match node:
            case ast.Compare(item, [ast.In() | ast.NotIn()], [whole]):
                yield from _never_found(traced, node, item, whole)
            case ast.Call(ast.Attribute(whole, "count"), [item]):
                yield from _never_found(traced, node, item, whole)


def _never_found(
    traced: TracedCall, node: ast.expr, item: ast.expr, whole: ast.expr
) -> Iterator[Clue]:
    code, items, sought = traced.code, traced.last_literal(whole), traced.kinds(item)
    held = {type(value).__name__ for value in items} if type(items) in (list, tuple) else set()
    kinds = sought | held
    if (
        len(sought) == len(held) == 1 < len(kinds)
        and kinds <= SEQUENCES | NUMBERS
        and kinds - NUMBERS
    ):
        text = (
            f"{code.quote(item)} is {kind_in_words(min(sought))} here, and each item of "
            f"{code.quote(whole)} is {kind_in_words(min(held))}, so it is never found."
        )
        is_nested = held <= {"list", "tuple"} and not sought <= {"list", "tuple"}
        form = "sum(map(list, {}), [])" if is_nested else f"list(map({min(sought)}, {{}}))"
        mend = form.format(code.text(whole))
        yield sign(labels.NEVER_EQUAL, node, text).mended_by(mend, first=whole)


def or_without_comparison(traced: TracedCall) -> Iterator[Clue]:
    """Find `x == 1 or 2`, `x == [] or ()` and `x != 1 or x != 2`."""
    code = traced.code
    for node in traced.ran(ast.BoolOp):
        match node:
            case ast.BoolOp(ast.Or(), [ast.Compare(left, [operator], [_]) as first, bare, *rest]):
                pass
            case _:
                continue
        if isinstance(bare, ast.Constant | ast.List | ast.Tuple):
            is_true = bool(bare.value if isinstance(bare, ast.Constant) else bare.elts)
            text = f"`or` does not repeat the comparison: {code.quote(bare)} on its own counts as "
            text += "true, so this is always true." if is_true else "false."
            repeats = [
                ast.Compare(left, [operator], [other])
                if not isinstance(other, ast.Compare)
                else other
                for other in (bare, *rest)
            ]
            joint = ast.And() if isinstance(operator, ast.NotEq) else ast.Or()
            label = labels.ALWAYS_TRUE if is_true else labels.OR_WITHOUT_COMPARISON
            yield mistake(label, node, text).mended_by(
                ast.unparse(ast.BoolOp(joint, [first, *repeats]))
            )
        elif _rule_out_different_values(first, bare):
            text = "This is always true: any value differs from at least one of these."
            mend = ast.unparse(ast.BoolOp(ast.And(), node.values))
            yield mistake(labels.ALWAYS_TRUE, node, text).mended_by(mend)


def _rule_out_different_values(first: ast.expr, second: ast.expr) -> bool:
    match first, second:
        case (
            ast.Compare(one, [ast.NotEq()], [ast.Constant(this)]),
            ast.Compare(other, [ast.NotEq()], [ast.Constant(that)]),
        ):
            return is_same_code(one, other) and this != that and not isinstance(one, ast.Call)
    return False
