"""Repairs that build a value anew, from the terms that its function already has.

These need no idea of which slip was made. There are many, so they are tried last.
"""

from __future__ import annotations

import ast
import itertools
from collections.abc import Iterator
from typing import Any

from grader.diagnosis.repairs.context import SEQUENCES, Change, Repair, RepairContext

_NUMBERS = frozenset({"int", "float"})
_WITH_A_NUMBER = (
    *("{0} + {1}", "{0} - {1}", "{0} * {1}", "{0} // {1}", "{0} % {1}", "{0} / {1}", "{1} - {0}"),
    *("max({0}, {1})", "min({0}, {1})"),
)
_WITH_A_SEQUENCE = ("{0} + {1}", "{1} + {0}")
_COMMON_NUMBERS = ("2", "10", "100")


def of_value(context: RepairContext, node: Any) -> Iterator[Repair]:
    """Put another term in place of the value, or combine the two."""
    parent, kinds = context.parents[node], set(context.kinds(node))
    if isinstance(node, ast.Constant) and type(node.value) in (int, float):
        kinds = set(_NUMBERS)
    kinds |= _NUMBERS if kinds & _NUMBERS else set()
    terms = context.terms(node)
    alike = [text for text in terms if terms[text] & kinds]
    is_owner = isinstance(parent, ast.Attribute | ast.Subscript) and parent.value is node
    texts = list(terms) if is_owner else alike + _combined(context, node, alike)
    if isinstance(parent, ast.BinOp | ast.UnaryOp) or is_owner:
        texts = [text if text.isidentifier() else f"({text})" for text in texts]
    for text in texts:
        yield Repair(context.replace(node, text), Change.FORMULA, node, far_fetched=True)


def _combined(context: RepairContext, node: Any, alike: list[str]) -> list[str]:
    own, kinds = context.operand(node), context.kinds(node)
    if _NUMBERS.intersection(kinds) and not isinstance(node, ast.Constant):
        if "input(" in own:  # What is typed may be in other units, and is otherwise left alone.
            return [f"{own} * 100", f"{own} / 100"]
        others = [*alike, *_COMMON_NUMBERS]
        calls = [f"{name}({context.text(node)})" for name in context.helpers(node)]
        return calls + [form.format(own, other) for other in others for form in _WITH_A_NUMBER]
    if SEQUENCES.isdisjoint(kinds) or context.is_measured(node):
        return []
    parts = list(alike)
    if isinstance(context.parents[node], ast.stmt):  # What is left of one or two may be missing.
        parts += [name + part for name in alike for part in slices(context, node)]
        parts += [f"{one} + {other}" for one, other in itertools.combinations(alike, 2)]
    return [form.format(own, other) for other in parts for form in _WITH_A_SEQUENCE]


def slices(context: RepairContext, node: ast.AST) -> list[str]:
    """Return the slices that start or stop at a variable."""
    numbers = context.variables_of_kind(node, ["int"])
    return [text for number in numbers for text in (f"[{number}:]", f"[:{number}]")]
