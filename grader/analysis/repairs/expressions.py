"""Edits within one expression."""

from __future__ import annotations

import ast
import difflib
import itertools
import re
from collections.abc import Iterator
from typing import Any

from grader.analysis.edits import Edit
from grader.analysis.repairs.editor import (
    SEQUENCES,
    Change,
    Editor,
    Repair,
    is_own_attribute,
)

_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
ARITHMETIC = ("+", "-", "*", "//", "/", "%")
_ALIKE = (
    ("append", "extend", "add", "remove"),
    ("remove", "pop"),
    ("lower", "upper", "title", "capitalize"),
    ("strip", "rstrip", "lstrip", "split"),
    ("keys", "values", "items"),
    ("read", "readline", "readlines"),
    ("find", "index", "count", "rfind"),
    ("sort", "reverse"),
    ("isalpha", "isdigit", "isalnum", "isupper", "islower"),
    ("int", "float", "round", "str"),
    ("list", "tuple"),
    ("len", "sum"),
    ("sorted", "reversed"),
)
# By the kind of a value: what it might have been meant to be turned into.
_CONVERSIONS = {
    "int": ("[{}]", "range({})", "str({})", "abs({})"),
    "float": ("int({})", "round({})", "round({}, 1)", "round({}, 2)", "abs({})", "str({})", "[{}]"),
    "str": (
        *("int({})", "float({})", "len({})", "[{}]", "{}.lower()", "{}.upper()", "{}.strip()"),
        *("{}.split()", "range(len({}))", '{} + "\\n"'),
    ),
    "list": (
        "len({})",
        "range(len({}))",
        "list({})",
        "tuple({})",
        "sorted({})",
        "[{}]",
        '"".join({})',
        '" ".join({})',
        '"\\n".join({})',
    ),
    "tuple": ("len({})", "range(len({}))", "list({})", "[{}]", "({},)"),
    "dict": ("{}.items()", "{}.values()", "dict({})", "len({})", "sorted({})"),
    "TextIOWrapper": ("{}.read().splitlines()",),
    "set": ("list({})", "len({})", "sorted({})"),
    "method": ("{}()",),
    "builtin_function_or_method": ("{}()",),
}


class ExpressionEdits(Editor):
    def _name(self, node: Any) -> Iterator[Repair]:
        """Also for `self.name`."""
        parent, own, kinds = self._parents[node], self._text(node), self._known.kinds(node)
        variables = self._variables(self._scope(node))
        if kinds and own not in variables:
            return  # a function, a module or a constant
        for name, theirs in variables.items():
            if name != own and not (isinstance(parent, ast.Call) and parent.func is node):
                unlike = bool(kinds and theirs and theirs.isdisjoint(kinds))
                is_set = isinstance(node.ctx, ast.Store) and isinstance(node, ast.Name)
                yield from self._all(Change.VARIABLE, node, [name], unlike or is_set)
        if isinstance(node, ast.Name) and (not kinds or f"self.{own}" in variables):
            methods = [f"self.{own}"] * isinstance(
                self._parents.get(self._scope(node)), ast.ClassDef
            )
            yield from self._all(Change.VARIABLE, node, methods)
        if "int" in kinds and isinstance(node.ctx, ast.Load):
            items = (f"{name}[{own}]" for name in self._of_kind(node, SEQUENCES))
            yield from self._all(Change.VALUE, node, items)

    def _attribute(self, node: ast.Attribute) -> Iterator[Repair]:
        if is_own_attribute(node):
            yield from self._name(node)

    def _value(self, node: Any) -> Iterator[Repair]:
        parent, kinds = self._parents[node], self._known.kinds(node)
        if isinstance(parent, ast.Expr) or (isinstance(parent, ast.Call) and parent.func is node):
            return
        text, operand = self._text(node), self._operand(node)
        is_owner = isinstance(parent, ast.Attribute | ast.Subscript) and parent.value is node
        stands_alone = isinstance(parent, (ast.stmt, ast.comprehension))
        for kind in sorted(kinds):
            forms = [form for form in _CONVERSIONS.get(kind, ()) if not is_owner or form[0] == "{"]
            texts = [form.format(operand if form[0] == "{" else text) for form in forms]
            yield from self._all(Change.CONVERSION, node, texts, not stands_alone)
        # Adding 1 to a finished answer would hide a fault, and not mend it.
        is_answer = (
            isinstance(parent, ast.Return) and isinstance(node, ast.Call) and "len(" not in text[:4]
        )
        if "int" in kinds and not is_answer:
            shifted = [self._grouped(node, f"{text} {step}") for step in ("+ 1", "- 1")]
            yield from self._all(
                self._of_number(node), node, shifted, isinstance(parent, ast.BinOp)
            )
        if not SEQUENCES.isdisjoint(kinds) and not is_owner:
            ends = ["[1:]", "[:-1]", "[::-1]", "[0]", *["[1]"] * ("tuple" in kinds), "[-1]"]
            for number in self._of_kind(node, ["int"]):
                ends += [f"[:{number}]", f"[{number}:]"]
            yield from self._all(Change.VALUE, node, [operand + end for end in ends], True)
        is_whole = isinstance(parent, (ast.Return, ast.Assign, ast.AugAssign))
        if kinds and (
            is_whole or (isinstance(node, ast.BinOp) and not isinstance(parent, ast.BinOp))
        ):
            others = self._of_kind(node, kinds)
            if not SEQUENCES.isdisjoint(kinds):
                ends = [end for n in self._of_kind(node, ["int"]) for end in (f"[{n}:]", f"[:{n}]")]
                others += [name + end for name in others for end in ends]
            sums = [
                text
                for other in others
                for text in (f"{operand} + {other}", f"{other} + {operand}")
            ]
            yield from self._all(Change.VALUE, node, sums, True)
        if not is_owner and kinds:
            yield from self._all(
                Change.VALUE, node, [f"{name}({text})" for name in self._helpers(node)], True
            )
        if (
            isinstance(node, ast.Name)
            and "int" in kinds
            and isinstance(parent, ast.BinOp | ast.Call)
        ):
            others = [name for name in self._of_kind(node, kinds) if name != text]
            extremes = [f"{pick}({text}, {other})" for other in others for pick in ("max", "min")]
            yield from self._all(Change.VALUE, node, extremes, True)
        if getattr(parent, "test", None) is node or isinstance(parent, ast.BoolOp):
            yield from self._all(
                Change.CONDITION, node, [f"not {operand}", f"{operand} is not None"]
            )
        if isinstance(parent, ast.UnaryOp) and isinstance(parent.op, ast.Not):
            yield from self._all(Change.CONDITION, parent, [f"{operand} is None"])

    def _of_number(self, node: ast.AST) -> Change:
        parent = self._parents[node]
        is_range = isinstance(parent, ast.Call) and self._text(parent.func) == "range"
        return Change.BOUND if is_range or isinstance(parent, ast.Slice) else Change.OFF_BY_ONE

    def _grouped(self, node: ast.AST, text: str) -> str:
        return f"({text})" if isinstance(self._parents[node], ast.BinOp | ast.UnaryOp) else text

    def _comparison(self, node: ast.Compare) -> Iterator[Repair]:
        pairs = itertools.pairwise([node.left, *node.comparators])
        for operator, (left, right) in zip(node.ops, pairs, strict=True):
            is_search = isinstance(operator, ast.In | ast.NotIn)
            is_sized = not {*SEQUENCES, "dict"}.isdisjoint(self._known.kinds(right))
            others = ("==", "!=") if is_search else (*_COMPARISONS, *("in", "not in") * is_sized)
            for edit in self._operators(left, right, others):
                yield Repair(edit, Change.COMPARISON, node)
        left, right = node.left, node.comparators[0]
        if self._text(right) in ("[]", "()", "None", "''", '""', "0", "False"):
            tests = [f"len({self._text(left)}) {sign} 0" for sign in ("==", ">")]
            yield from self._all(Change.COMPARISON, node, tests)
        if len(node.ops) == 1 and "int" in {*self._known.kinds(left), *self._known.kinds(right)}:
            yield from self._all(Change.COMPARISON, node, [f"0 <= {self._text(node)}"], True)
            limits = [
                *self._of_kind(node, ["int"]),
                *(f"len({n})" for n in self._of_kind(node, SEQUENCES)),
            ]
            if self._text(left) == "0":
                chains = [f"{self._text(node)} < {limit}" for limit in limits]
                yield from self._all(Change.COMPARISON, node, chains, True)
        # The same test of another variable, such as the column as well as the row.
        own = [each.id for each in (left, *node.comparators) if isinstance(each, ast.Name)]
        numbers, text = self._of_kind(node, ["int"]), self._text(node)
        for name, other in itertools.product({*own[:1]} & {*numbers}, numbers):
            twin = re.sub(rf"\b{name}\b", other, text)
            joined = [f"({text} {word} {twin})" for word in ("and", "or") if other not in own]
            yield from self._all(Change.CONDITION, node, joined, True)
        if SEQUENCES.intersection(self._known.kinds(left)) and len(node.ops) == 1:
            sign = self._data[self._span(left)[1] : self._span(right)[0]].decode()
            sizes = f"len({self._text(left)}){sign}len({self._text(right)})"
            yield from self._all(Change.CONVERSION, node, [sizes])
        between = self._data[self._span(left)[1] : self._span(right)[0]].decode()
        for kind, ends in (
            ("str", [".lower()"]),
            ("tuple", ["[0]", "[1]"]),
            ("list", ["[0]", "[1]"]),
        ):
            if kind in self._known.kinds(left) and len(node.ops) == 1:
                both = (
                    self._operand(left) + end + between + self._operand(right) + end for end in ends
                )
                yield from self._all(Change.VALUE, node, both)

    def _arithmetic(self, node: ast.BinOp) -> Iterator[Repair]:
        others = (*ARITHMETIC, *["**"] * isinstance(node.op, ast.BitXor | ast.Mult))
        is_by_one = self._text(node.right) == "1"  # `* 1` would only be a way to drop it
        for edit in self._operators(node.left, node.right, () if is_by_one else others):
            yield Repair(edit, Change.OPERATOR, node)
        if is_by_one:
            yield Repair(self._keep_only(node, node.left), self._of_number(node), node)
        yield Repair(self._swap(node.left, node.right), Change.ORDER, node)
        yield from (
            Repair(self._keep_only(node, side), Change.VALUE, node)
            for side in (node.left, node.right)
        )
        # The brackets that were meant: `a + b / 2`, or `a / b - 1`.
        if isinstance(inner := node.right, ast.BinOp):
            start, end = self._span(node.left)[0], self._span(inner.left)[1]
            yield Repair(
                Edit(start, end, f"({self._data[start:end].decode()})"), Change.BRACKETS, node
            )
        if isinstance(inner := node.left, ast.BinOp):
            start, end = self._span(inner.right)[0], self._span(node.right)[1]
            yield Repair(
                Edit(start, end, f"({self._data[start:end].decode()})"), Change.BRACKETS, node
            )

    def _number(self, node: ast.Constant) -> Iterator[Repair]:
        value: Any = node.value
        if type(value) in (int, float):
            others = ["0", "1", "-1", "2", "10", f"-{value}", repr(float(f"{value / 1.1:.12g}"))]
            yield from self._all(Change.NUMBER, node, others[: 6 + (type(value) is float)])
        if isinstance(self._parents[node], (ast.Assign, ast.Return, ast.Subscript, ast.Compare)):
            targets = [*map(self._text, getattr(self._parents[node], "targets", ()))]
            variables = [name for name in self._variables(self._scope(node)) if name not in targets]
            for name in self._of_kind(node, SEQUENCES):
                variables += [f"len({name})", f"{name}[0]"]
            yield from self._all(
                Change.VALUE, node, variables, isinstance(self._parents[node], ast.Compare)
            )

    def _retyped(self, node: Any) -> Iterator[str]:
        """A string as it might have been meant, given what the test expected."""
        source = self._text(node)
        opening = len(source) - len(source.lstrip("rbfRBFu"))
        quote = source[opening : opening + 1]
        if quote not in ("'", '"') or not source.endswith(quote):
            return
        head, body = source[: opening + 1], source[opening + 1 : -1]
        bodies = [body[1:], body[:-1], f"{body} ", f" {body}", f"{body}\\n", "", " ", "\\n"]
        bodies += [
            body.lower(),
            body.upper(),
            body.capitalize(),
            *"rwa" * (body in ("r", "w", "a")),
        ]
        expected, got = (text[:1000] for text in self._known.texts)
        for kind, low, high, start, end in difflib.SequenceMatcher(
            None, got, expected, False
        ).get_opcodes()[:12]:
            wrong, right = (repr(text)[1:-1] for text in (got[low:high], expected[start:end]))
            before, after = got[max(0, low - 2) : low], got[high : high + 2]
            for left, rest in (
                (before, after),
                (before, ""),
                ("", after),
                (before[-1:], ""),
                ("", after[:1]),
            ):
                # A number in the text would only be this one test's answer.
                is_wording = kind != "equal" and not any(map(str.isdigit, wrong + right))
                if is_wording and (old := left + wrong + rest) and old in body:
                    bodies.append(body.replace(old, left + right + rest, 1))
        yield from (head + each + quote for each in bodies)
        if "{" in body and not opening:
            yield f"f{source}"
        if (
            body.isdigit()
            or body in ("True", "False", "None")
            or body in self._variables(self._scope(node))
        ):
            yield body

    def _call(self, node: ast.Call) -> Iterator[Repair]:
        function, text = node.func, self._text(node)
        name = getattr(function, "id", None) or getattr(function, "attr", "")
        end = self._span(function)[1]
        for other in (each for group in _ALIKE if name in group for each in group):
            yield Repair(Edit(end - len(name), end, other), Change.FUNCTION, node)
        opened = text[:-1] + ", " * bool(node.args or node.keywords)
        extras = {
            "sort": ["reverse=True"],
            "sorted": ["reverse=True"],
            "pop": ["0"],
            "print": ['end=""', 'sep=""', 'end=" "'],
            "round": ["1", "2"],
            "get": ["0"],
            "split": ['","'],
            "enumerate": ["1"],
            "range": ["-1", "2"],
            "open": ['"w"'],
        }.get(name, [])
        yield from self._all(Change.FUNCTION, node, [f"{opened}{extra})" for extra in extras])
        given = [*node.args, *node.keywords]
        for dropped in (
            given if len(given) > (name not in ("pop", "split", "strip", "sort")) else ()
        ):
            rest = ", ".join(self._text(each) for each in given if each is not dropped)
            yield from self._all(Change.FUNCTION, node, [f"{self._text(function)}({rest})"])
        if name == "pop" and isinstance(function, ast.Attribute):
            position = self._text(node.args[0]) if node.args else "-1"
            yield from self._all(
                Change.FUNCTION, node, [f"{self._text(function.value)}[{position}]"]
            )
        if name == "range" and len(node.args) == 1:
            yield from self._all(Change.BOUND, node, [f"range(2, {self._text(node.args[0])})"])
        if name == "len" and node.args:
            yield Repair(self._keep_only(node, node.args[0]), Change.CONVERSION, node)
        if isinstance(function, ast.Name | ast.Attribute) and not self._known.kinds(node):
            more = [f"{opened}{each})" for each in self._variables(self._scope(node))]
            yield from self._all(Change.FUNCTION, node, more, True)  # the call itself failed
            if len(node.args) == 1:
                indexed = f"{self._text(function)}[{self._text(node.args[0])}]"
                yield from self._all(Change.FUNCTION, node, [indexed])

    def _subscript(self, node: ast.Subscript) -> Iterator[Repair]:
        owner, index = self._text(node.value), node.slice
        if not isinstance(node.ctx, ast.Load):
            return
        if isinstance(index, ast.Slice):
            low, high = (self._text(each) if each else "" for each in (index.lower, index.upper))
            yield from self._all(
                Change.BOUND, node, [f"{owner}[{high}:{low}]", f"{owner}[{low or high}]"]
            )
            return
        position = self._text(index)
        others = [position, owner, f"{owner}[{position}:]", f"{owner}[:{position}]"]
        others += [f"{owner}.get({position}, 0)", f"{owner}.get({position})"] * (
            "dict" in self._known.kinds(node.value)
        )
        yield from self._all(Change.VALUE, node, others)
        if isinstance(node.value, ast.Subscript) and not isinstance(node.value.slice, ast.Slice):
            yield Repair(self._swap(node.value.slice, index), Change.ORDER, node)

    def _display(self, node: ast.List | ast.Tuple) -> Iterator[Repair]:
        inside = ", ".join(map(self._text, node.elts))
        if isinstance(node.ctx, ast.Load):
            other = (
                f"({inside}{',' * (len(node.elts) == 1)})"
                if isinstance(node, ast.List)
                else f"[{inside}]"
            )
            others = (
                [inside]
                if len(node.elts) == 1
                else []
                if inside
                else ['""', "0", "{}", '[""]', "[[]]"]
            )
            yield from self._all(Change.CONVERSION, node, [other, *others])
        if len(node.elts) == 2:
            yield Repair(self._swap(*node.elts), Change.ORDER, node)
        # A table of steps, such as directions, that lacks the opposite of one of them.
        steps = [_numbers(each) for each in node.elts]
        end = self._span(node.elts[-1])[1] if node.elts else 0
        for step in steps if len(steps) > 2 and all(steps) else ():
            if (opposite := tuple(-each for each in step)) not in steps:
                yield Repair(Edit(end, end, f", {opposite}"), Change.MISSING_ITEM, node)

    def _guards(self, test: ast.expr) -> Iterator[Repair]:
        """One more thing for a condition to ask."""
        own, sequences = self._operand(test, ast.BoolOp), self._of_kind(test, SEQUENCES)
        texts = [
            text for name in sequences for text in (f"{name} and {own}", f"not {name} or {own}")
        ]
        for number in self._of_kind(test, ["int"]):
            texts += [f"{number} < len({name}) and {own}" for name in sequences]
            texts += [
                f"{number} > 0 and {own}",
                f"{number} == 0 or {own}",
                f"{number} < 0 or {own}",
            ]
        yield from self._all(Change.CONDITION, test, texts, True)
        yield from self._all(Change.CONDITION, test, [f"not ({self._text(test)})"], True)


def _numbers(node: ast.expr) -> tuple[int, ...]:
    """Those of a tuple that is all whole numbers."""
    texts = [*map(ast.unparse, node.elts)] if isinstance(node, ast.Tuple) else []
    return tuple(map(int, texts)) if all(text.lstrip("-").isdecimal() for text in texts) else ()
