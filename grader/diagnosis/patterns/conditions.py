"""Comparisons and conditions that cannot ask what was meant."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from grader.diagnosis.clues import NUMBERS, Clue, Sighting, kind_in_words, literal
from grader.diagnosis.code import within
from grader.diagnosis.patterns.base import SEQUENCES, mistake, sign


def comparisons(sighting: Sighting) -> Iterator[Clue]:
    quote = sighting.code.quote
    for node in sighting.ran(ast.Compare):
        left, right, operator = node.left, node.comparators[0], node.ops[0]
        ours, theirs = sighting.kinds(left), sighting.kinds(right)
        if (
            isinstance(operator, ast.Eq | ast.Is)
            and theirs == {"type"}
            and ours <= SEQUENCES | NUMBERS
        ):
            text = f"This asks whether {quote(left)} is the class {quote(right)} itself."
            yield mistake("never-equal", node, text)
        if isinstance(operator, ast.Eq) and ours == {"type"} and theirs == {"str"}:
            text = f"{quote(left)} is a class here, which never equals a string, even its own name."
            yield mistake("class-is-not-text", node, text)
        if len(node.ops) > 1 or len(ours) != 1 or len(theirs) != 1:
            continue
        one, other = min(ours), min(theirs)
        values = [sighting.histories[n].last for n in (left, right) if n in sighting.histories]
        texts = [value.text for value in values]
        texts += [repr(n.value) for n in (left, right) if isinstance(n, ast.Constant)]
        if isinstance(operator, ast.Eq | ast.NotEq) and one != other:
            both = ours | theirs
            if both <= SEQUENCES | NUMBERS | {"set"} and not both <= NUMBERS:
                text = (
                    f"{quote(left)} is {kind_in_words(one)} here and {quote(right)} is "
                    f"{kind_in_words(other)}, and those are never equal."
                )
                look_alike = len({text.strip("'[]{}(),") for text in texts}) == 1
                is_part = _is_whole_for_part(sighting, left, right)
                is_odd = both & NUMBERS and not _holds_placeholder(sighting, left, right)
                if not _is_one_of_many(sighting, node) and (look_alike or is_part or is_odd):
                    yield (mistake if look_alike or is_part else sign)("never-equal", node, text)
        elif (
            isinstance(operator, ast.Is | ast.IsNot) and one == other and one in SEQUENCES | NUMBERS
        ):
            says_same = (sighting.histories[node].last.text == "True") == isinstance(
                operator, ast.Is
            )
            if texts[0] == texts[1] and "..." not in texts[0] and not says_same:
                text = (
                    "`is` asks whether two things are one object, which equal values need not be."
                )
                yield mistake("is-for-equals", node, text, f"Both sides were {texts[0]}.")
        elif isinstance(operator, ast.Lt | ast.LtE | ast.Gt | ast.GtE) and one == other == "str":
            are_numbers = all(text[1:-1].isdigit() for text in texts)
            if are_numbers and len({*map(len, texts)}) > 1:
                text = "These are strings, which are compared letter by letter and not as numbers."
                yield sign("compares-text", node, text, f"They were {texts[0]} and {texts[1]}.")


def _is_one_of_many(sighting: Sighting, node: ast.Compare) -> bool:
    """`x == []` and `x == ()` in one function mean to ask both."""
    rivals = (each for each in within(sighting.code.scope(node), ast.Compare) if each is not node)
    return _is_spelt_out(node.comparators[0]) and any(
        ast.unparse(each.left) == ast.unparse(node.left)
        and _is_spelt_out(other := each.comparators[0])
        and type(ast.literal_eval(other)) is not type(ast.literal_eval(node.comparators[0]))
        for each in rivals
    )


def _holds_placeholder(sighting: Sighting, *sides: ast.expr) -> bool:
    """Such as `previous = 0` before a loop, which is meant to equal nothing yet."""
    starts = {
        ast.unparse(each.targets[0])
        for each in within(sighting.code.scope(sides[0]), ast.Assign)
        if ast.unparse(each.value) in ("0", "-1", "''")
    }
    return any(
        ast.unparse(side) in starts and sighting.histories[side].last.text in ("0", "-1", "''")
        for side in sides
    )


def _is_spelt_out(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) or ast.unparse(node) in ("[]", "()")


def _is_whole_for_part(sighting: Sighting, *sides: ast.expr) -> bool:
    """Two variables, of which one holds items of the other's kind."""
    one, other = (
        literal(seen.last) if (seen := sighting.histories.get(s)) else None for s in sides
    )
    return not any(map(_is_spelt_out, sides)) and any(
        type(whole) in (list, tuple) and type(part) in map(type, whole or ())
        for whole, part in ((one, other), (other, one))
    )


def sought_among_other_kinds(sighting: Sighting) -> Iterator[Clue]:
    for node in sighting.ran_any(ast.Compare, ast.Call):
        match node:
            case ast.Compare(item, [ast.In() | ast.NotIn()], [whole]):
                pass
            case ast.Call(ast.Attribute(whole, "count"), [item]):
                pass
            case _:
                continue
        seen, outcomes = sighting.histories.get(whole), sighting.histories[node]
        items, sought = literal(seen.last if seen else None), sighting.kinds(item)
        kinds = {type(each).__name__ for each in items} if type(items) in (list, tuple) else set()
        is_apart = len(kinds) == len(sought) == 1 and kinds != sought
        if (
            is_apart
            and not kinds | sought <= NUMBERS | {"bool"}
            and "NoneType" not in kinds | sought
            and outcomes.first == outcomes.last
        ):
            one, other = map(sighting.code.quote, (item, whole))
            text = (
                f"{one} is {kind_in_words(min(sought))} here, and each item of {other} is "
                f"{kind_in_words(min(kinds))}, so it is never found."
            )
            yield sign("never-equal", node, text)


def fixed_conditions(sighting: Sighting) -> Iterator[Clue]:
    for node in sighting.ran(ast.BoolOp):
        first, *others = node.values
        bare = [each for each in others if isinstance(each, ast.Constant) and each.value]
        if isinstance(node.op, ast.Or) and isinstance(first, ast.Compare) and bare:
            text = (
                f"This is always true: `or` does not repeat the comparison, and "
                f"{sighting.code.quote(bare[0])} on its own counts as true."
            )
            yield mistake("always-true", node, text)
        match node:
            case ast.BoolOp(ast.Or(), [ast.Compare(left, [ast.Eq()]), empty]) if (
                left in sighting.histories
                and sighting.histories[left].last.text == ast.unparse(empty)
                and ast.unparse(empty) in ("()", "[]", "''", "0", "None")
            ):
                text = (
                    f"`or` does not repeat the comparison: {sighting.code.quote(empty)} on its own "
                    "counts as false, and is not compared with anything."
                )
                yield mistake("or-without-comparison", node, text)
            case ast.BoolOp(
                ast.Or(),
                [
                    ast.Compare(one, [ast.NotEq()], [ast.Constant(this)]),
                    ast.Compare(other, [ast.NotEq()], [ast.Constant(that)]),
                    *_,
                ],
            ) if (
                ast.unparse(one) == ast.unparse(other)
                and this != that
                and not within(node, ast.Call)
            ):
                text = "This is always true: any value differs from at least one of these."
                yield mistake("always-true", node, text)
    for branch in sighting.ran_any(ast.If, ast.While, ast.IfExp):
        test = branch.test
        if isinstance(test, ast.Constant) and not (test.value and isinstance(branch, ast.While)):
            text = f"This test is always {str(bool(test.value)).lower()}, whatever the values are."
            yield mistake("fixed-condition", test, text)


def line_keeps_its_end(sighting: Sighting) -> Iterator[Clue]:
    for node in sighting.ran(ast.Compare):
        sides = [sighting.histories.get(each) for each in (node.left, *node.comparators)]
        ended = [seen.first.text for seen in sides if seen and seen.first.text.endswith("\\n'")]
        is_equality = isinstance(node.ops[0], ast.Eq | ast.NotEq)
        if is_equality and len(ended) == 1 and not re.search(r"\\n|''", ast.unparse(node)):
            text = "One side of this comparison still has the newline that ends its line."
            yield sign("keeps-newline", node, text, f"It was {ended[0]}.")
