"""The small faults that can be made in a piece of code, each as an edit to its text."""

from __future__ import annotations

import ast
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

_OTHER_OPERATORS: dict[type[ast.AST], tuple[str, ...]] = {
    ast.Lt: ("<=", ">"),
    ast.LtE: ("<", ">="),
    ast.Gt: (">=", "<"),
    ast.GtE: (">", "<="),
    ast.Eq: ("!=",),
    ast.NotEq: ("==",),
    ast.Is: ("is not",),
    ast.IsNot: ("is",),
    ast.In: ("not in",),
    ast.NotIn: ("in",),
    ast.Add: ("-",),
    ast.Sub: ("+",),
    ast.Mult: ("+",),
    ast.Div: ("*", "//"),
    ast.FloorDiv: ("*",),
    ast.Mod: ("//",),
    ast.Pow: ("*",),
    ast.BitAnd: ("|",),
    ast.BitOr: ("&",),
    ast.BitXor: ("|",),
    ast.LShift: (">>",),
    ast.RShift: ("<<",),
    ast.And: ("or",),
    ast.Or: ("and",),
}
_OPPOSITES = {
    **{"min": "max", "max": "min", "any": "all", "all": "any"},
    **{"startswith": "endswith", "endswith": "startswith", "floor": "ceil", "ceil": "floor"},
}
_SYMMETRIC = {"min", "max", "gcd", "hypot", "isclose"}
_NEVER_DROPPED = {"len", "range", "enumerate", "open", "input", "super"}  # that only crashes
_COMMENT_OR_OPERATOR = re.compile(rb"#.*|(is\s+not|not\s+in|is|in|and|or|[-+*/%<>=!&|^]+)")
_LOOSE = (ast.BinOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Lambda, ast.UnaryOp, ast.NamedExpr)
_TIGHT = (ast.BinOp, ast.BoolOp, ast.Compare, ast.UnaryOp, ast.Attribute, ast.Subscript)


class Edit(NamedTuple):
    start: int  # in bytes, as the syntax tree counts
    end: int
    text: str


class Faults:
    """Only the source's own text is reused, so every version of Python gives the same edits."""

    def __init__(self, text: str, tree: ast.Module) -> None:
        self._data = text.encode()
        lengths = (len(line) + 1 for line in self._data.split(b"\n"))
        self._line_starts = [0, *itertools.accumulate(lengths)]
        self._parents = {kid: node for node in ast.walk(tree) for kid in ast.iter_child_nodes(node)}

    def of(self, node: ast.AST) -> Iterator[Edit]:
        """The faults in `node` itself, and not in its parts."""
        if finder := _FINDERS.get(type(node)):
            yield from finder(self, node)

    def _span(self, node: Any) -> tuple[int, int]:
        starts = self._line_starts
        return (
            starts[node.lineno - 1] + node.col_offset,
            starts[node.end_lineno - 1] + node.end_col_offset,
        )

    def _text(self, node: ast.AST) -> str:
        return self._data[slice(*self._span(node))].decode()

    def _operand(self, node: ast.AST, loose: Any = _LOOSE) -> str:
        text = self._text(node)
        return f"({text})" if isinstance(node, loose) or "\n" in text else text

    def _replace(self, node: ast.AST, text: str) -> Edit:
        return Edit(*self._span(node), text)

    def _keep_only(self, node: ast.AST, part: ast.AST) -> Edit:
        tight = isinstance(self._parents[node], _TIGHT)
        return self._replace(node, self._operand(part, _LOOSE if tight else ()))

    def _swap(self, left: ast.AST, right: ast.AST) -> Edit:
        (start, middle), (resume, end) = self._span(left), self._span(right)
        between = self._data[middle:resume].decode()
        return Edit(start, end, self._text(right) + between + self._text(left))

    def _operators(self, left: ast.AST, right: ast.AST, texts: Sequence[str]) -> Iterator[Edit]:
        gap = _COMMENT_OR_OPERATOR.finditer(self._data, self._span(left)[1], self._span(right)[0])
        for found in itertools.islice((match for match in gap if match[1]), 1):
            yield from (Edit(*found.span(), text) for text in texts)

    def _off_by(self, node: ast.expr | None, change: str) -> Iterator[Edit]:
        """Where a number is written out, changing that number does the same."""
        if node and not any(isinstance(part, ast.Constant) for part in ast.walk(node)):
            yield self._replace(node, f"{self._operand(node, ast.IfExp)} {change}")

    def comparison(self, node: ast.Compare) -> Iterator[Edit]:
        pairs = itertools.pairwise([node.left, *node.comparators])
        for operator, (left, right) in zip(node.ops, pairs, strict=True):
            yield from self._operators(left, right, _OTHER_OPERATORS[type(operator)])
        if len(node.ops) == 2:  # each half of `0 <= index < size`
            (start, end), (middle_start, middle_end) = map(self._span, (node, node.comparators[0]))
            yield from (Edit(start, middle_start, ""), Edit(middle_end, end, ""))

    def arithmetic(self, node: ast.BinOp) -> Iterator[Edit]:
        yield from self._operators(node.left, node.right, _OTHER_OPERATORS.get(type(node.op), ()))
        if isinstance(node.op, ast.Add):
            yield from (self._keep_only(node, side) for side in (node.left, node.right))

    def update(self, node: ast.AugAssign) -> Iterator[Edit]:
        others = [f"{other}=" for other in _OTHER_OPERATORS.get(type(node.op), ())]
        yield from self._operators(node.target, node.value, [*others, "="])
        yield self._replace(node, "pass")

    def logic(self, node: ast.BoolOp) -> Iterator[Edit]:
        for left, right in itertools.pairwise(node.values):
            yield from self._operators(left, right, _OTHER_OPERATORS[type(node.op)])
        word = " and " if isinstance(node.op, ast.And) else " or "
        for dropped in node.values:
            rest = (each for each in node.values if each is not dropped)
            loose = (ast.BoolOp, ast.IfExp, ast.NamedExpr)
            yield self._replace(node, word.join(self._operand(each, loose) for each in rest))

    def sign(self, node: ast.UnaryOp) -> Iterator[Edit]:
        if not isinstance(node.op, ast.UAdd):
            yield self._keep_only(node, node.operand)

    def condition(self, node: ast.If | ast.IfExp) -> Iterator[Edit]:
        yield from (self._replace(node.test, constant) for constant in ("True", "False"))

    def loop(self, node: ast.While) -> Iterator[Edit]:
        yield self._replace(node.test, "False")

    def selection(self, node: ast.comprehension) -> Iterator[Edit]:
        yield from (self._replace(test, "True") for test in node.ifs)

    def constant(self, node: ast.Constant) -> Iterator[Edit]:
        value = node.value
        if isinstance(value, bool):
            yield self._replace(node, str(not value))
        elif isinstance(value, int):
            yield from (self._replace(node, str(value + step)) for step in (1, -1))
        elif isinstance(value, float):
            yield self._replace(node, repr(float(f"{value * 1.1:.12g}")) if value else "1.0")
        elif isinstance(value, (str, bytes)):
            yield from self.text(node)

    def text(self, node: ast.expr) -> Iterator[Edit]:
        start, _ = self._span(node)
        if opening := re.match(r"""\w*('''|\"\"\"|'|")""", self._text(node)):
            yield Edit(start + opening.end(), start + opening.end(), "X")

    def call(self, node: ast.Call) -> Iterator[Edit]:
        function, arguments = node.func, node.args
        name = getattr(function, "id", None) or getattr(function, "attr", "")
        if name in _OPPOSITES:
            _, end = self._span(function)
            yield Edit(end - len(name), end, _OPPOSITES[name])
        if name == "range" and arguments:
            yield from self._off_by(arguments[len(arguments) > 1], "- 1")
            if len(arguments) == 1:
                yield self._replace(arguments[0], f"1, {self._text(arguments[0])}")
        elif name not in _SYMMETRIC:
            yield from itertools.starmap(self._swap, itertools.pairwise(arguments))
        if name in _NEVER_DROPPED or isinstance(self._parents[node], (ast.Expr, ast.Raise)):
            return
        if isinstance(function, ast.Attribute) and not arguments:
            yield self._keep_only(node, function.value)
        elif len(arguments) == 1 or name in ("min", "max", "round"):
            kept = arguments[:1] if name == "round" else arguments
            yield from (self._keep_only(node, argument) for argument in kept)

    def subscript(self, node: ast.Subscript) -> Iterator[Edit]:
        if isinstance(node.slice, ast.Slice):
            if isinstance(node.ctx, ast.Load):
                yield self._keep_only(node, node.value)
            yield from self._off_by(node.slice.lower, "+ 1")
            yield from self._off_by(node.slice.upper, "- 1")

    def sequence(self, node: ast.Tuple | ast.List) -> Iterator[Edit]:
        items = node.elts
        if isinstance(node.ctx, ast.Load) and len(items) > 2:
            spans = [self._span(item) for item in items]
            yield from (Edit(one[0], after[0], "") for one, after in itertools.pairwise(spans))
            yield Edit(spans[-2][1], spans[-1][1], "")
        elif len(items) == 2 and self._is_ordered_pair(node):
            yield self._swap(*items)

    def _is_ordered_pair(self, node: ast.expr) -> bool:
        """A result, as against a pair to search or loop over, where the order seldom matters."""
        return isinstance(self._parents[node], (ast.Return, ast.Yield))

    def statement(self, node: ast.stmt) -> Iterator[Edit]:
        yield self._replace(node, "pass")

    def stop(self, node: ast.Break | ast.Continue) -> Iterator[Edit]:
        yield self._replace(node, "pass")
        if isinstance(node, ast.Continue):
            yield self._replace(node, "break")

    def result(self, node: ast.Return) -> Iterator[Edit]:
        parent = self._parents[node]
        last = isinstance(parent, ast.FunctionDef) and parent.body[-1] is node
        if not (last and (node.value is None or self._text(node.value) == "None")):
            yield self._replace(node, "pass")

    def assignment(self, node: ast.Assign) -> Iterator[Edit]:
        """Dropping the only assignment to a name would just be a NameError."""
        target, scope = node.targets[0], self._parents[node]
        while not isinstance(scope, (ast.FunctionDef, ast.Module)):
            scope = self._parents[scope]
        if not isinstance(target, ast.Name) or any(
            _binds(other, target.id) and self._span(other) < self._span(node)
            for other in ast.walk(scope)
        ):
            yield self._replace(node, "pass")


def _binds(node: ast.AST, name: str) -> bool:
    if isinstance(node, ast.Name):
        return node.id == name and isinstance(node.ctx, ast.Store)
    if isinstance(node, (ast.Global, ast.Nonlocal)):
        return name in node.names
    return isinstance(node, ast.arg) and node.arg == name


_FINDERS: dict[type[ast.AST], Callable[[Faults, Any], Iterator[Edit]]] = {
    ast.Compare: Faults.comparison,
    ast.BinOp: Faults.arithmetic,
    ast.AugAssign: Faults.update,
    ast.BoolOp: Faults.logic,
    ast.UnaryOp: Faults.sign,
    ast.While: Faults.loop,
    ast.comprehension: Faults.selection,
    ast.Constant: Faults.constant,
    ast.JoinedStr: Faults.text,
    ast.Call: Faults.call,
    ast.Subscript: Faults.subscript,
    ast.Return: Faults.result,
    ast.Assign: Faults.assignment,
    **dict.fromkeys([ast.If, ast.IfExp], Faults.condition),
    **dict.fromkeys([ast.Tuple, ast.List], Faults.sequence),
    **dict.fromkeys([ast.Expr, ast.Raise, ast.Delete], Faults.statement),
    **dict.fromkeys([ast.Break, ast.Continue], Faults.stop),
}
