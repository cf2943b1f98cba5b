"""Repairs of variables, numbers, strings, calls and other values."""

from __future__ import annotations

import ast
import difflib
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any

from grader.analysis.edits import Edit
from grader.analysis.named import called_name
from grader.diagnosis.code import is_call_to, is_own_attribute, names_read
from grader.diagnosis.repairs.context import SEQUENCES, Change, Repair, RepairContext
from grader.diagnosis.repairs.terms import slices

ARITHMETIC = ("+", "-", "*", "//", "/", "%")
SCALING = (ast.Mult, ast.Div, ast.FloorDiv, ast.Mod)
# Functions and methods that beginners take for one another.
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
    ("int", "float", "round", "str", "__import__('math').ceil"),
    ("list", "tuple"),
    ("len", "sum"),
    ("sorted", "reversed"),
)
_FORGOTTEN_ARGUMENTS: dict[str, Sequence[str]] = {
    **dict.fromkeys(("sort", "sorted"), ("reverse=True", "key=len", "key=lambda item: item[1]")),
    **dict.fromkeys(("max", "min"), ("key=len", "key=lambda item: item[1]")),
    "pop": ["0"],
    "print": ['end=""', 'sep=""', 'end=" "'],
    "round": ["1", "2"],
    "get": ["0"],
    "split": ['","', "1"],
    "enumerate": ["1"],
    "range": ["-1", "2"],
    "replace": ["1"],
    "open": ['"w"'],
}
_NEED_NO_ARGUMENT = ("pop", "split", "strip", "sort", "input")
# By the kind of a value: what it might have been meant to be turned into.
_CONVERSIONS = {
    "int": ("[{}]", "range({})", "str({})", "abs({})"),
    "float": (
        "int({})",
        "round({})",
        "round({}, 1)",
        "round({}, 2)",
        "abs({})",
        "str({})",
        "[{}]",
        "format({}, '.2f')",
        "format({}, '.1f')",
    ),
    "str": (
        *("int({})", "float({})", "len({})", "[{}]", "{}.lower()", "{}.upper()", "{}.strip()"),
        *("{}.split()", '{}.replace(" ", "")', "range(len({}))", '{} + "\\n"'),
    ),
    "list": (
        *("len({})", "range(len({}))", "list({})", "tuple({})", "sorted({})", "[{}]"),
        *('"".join({})', '" ".join({})', '"\\n".join({})'),
    ),
    "tuple": ("len({})", "range(len({}))", "list({})", "[{}]", "({},)"),
    "dict": ("{}.items()", "{}.values()", "dict({})", "len({})", "sorted({})"),
    "dict_items": ("sorted({})",),
    "TextIOWrapper": ("{}.read().splitlines()",),
    "set": ("list({})", "len({})", "sorted({})"),
    "method": ("{}()",),
    "builtin_function_or_method": ("{}()",),
}
# By the function that a sequence is given to.
_AS_AN_ARGUMENT = {"sorted": "set({})", "len": "set({})", "join": "map(str, {})"}
# How the conversions begin that can be missing with no error to show for it.
_QUIET_CONVERSIONS = ("abs", "int", "round", "float", "sorted", "{}.", "{}(")
# With these, what a `for` goes over could be made to suit any loop.
_NOT_IN_A_LOOP_HEADER = (("str", '{} + "\\n"'), ("list", "sorted({})"), ("list", "[{}]"))


def _is_stored_in_self(context: RepairContext, node: ast.AST) -> bool:
    parent = context.parents[node]
    if not (isinstance(parent, ast.Assign) and parent.value is node):
        return False
    return is_own_attribute(parent.targets[0])


def _is_called(context: RepairContext, node: ast.AST) -> bool:
    parent = context.parents[node]
    return isinstance(parent, ast.Call) and parent.func is node


# Variables


def of_attribute(context: RepairContext, node: ast.Attribute) -> Iterator[Repair]:
    if is_own_attribute(node):
        yield from of_variable(context, node)


def of_variable(context: RepairContext, node: ast.Name | ast.Attribute) -> Iterator[Repair]:
    """Put another variable in place of a name, or of an attribute of `self`."""
    parent, own = context.parents[node], context.text(node)
    kinds, variables = context.kinds(node), context.variables(node)
    if isinstance(parent, ast.For) and parent.target is node:
        return  # To give it the name of another variable could only help by accident.
    if kinds and own not in variables:  # It is a function, a module, or a global.
        unused = _unused(context, node) if context.is_sequence(node) else []
        yield from context.repairs(Change.VARIABLE, node, unused)
        return
    if own in ("true", "false", "none"):
        yield from context.repairs(Change.VARIABLE, node, [own.capitalize()])
    if not _is_called(context, node):
        yield from _other_variables(context, node)
    if "int" in kinds and _is_stored_in_self(context, node):
        yield from context.repairs(Change.VALUE, node, ["0"])
    is_in_method = isinstance(context.parents.get(context.scope(node)), ast.ClassDef)
    if isinstance(node, ast.Name) and is_in_method and (not kinds or f"self.{own}" in variables):
        yield from context.repairs(Change.VARIABLE, node, [f"self.{own}"])
    is_position = isinstance(parent, ast.Subscript | ast.Slice) or context.is_measured(node)
    if "int" in kinds and isinstance(node.ctx, ast.Load) and not is_position:
        items = [f"{name}[{own}]" for name in context.variables_of_kind(node, SEQUENCES)]
        yield from context.repairs(Change.VALUE, node, items)


def _other_variables(context: RepairContext, node: ast.Name | ast.Attribute) -> Iterator[Repair]:
    kinds = set(context.kinds(node))
    is_set = isinstance(node.ctx, ast.Store)
    if isinstance(context.parents[node], ast.Assign):  # To set one that is never read is a slip.
        is_set = is_set and _is_used_elsewhere(context, node)
    # Among operators, a value of the wrong kind would have raised an error.
    may_differ = context.known.raised or isinstance(context.parents[node], ast.stmt | ast.Call)
    # To add to a list while going through it would only keep the loop going.
    is_added_to = getattr(context.parents[node], "attr", "") in ("append", "extend", "insert")
    loops = [loop for loop in context.ancestors(node) if isinstance(loop, ast.For) and is_added_to]
    looped_over = [context.text(loop.iter) for loop in loops]
    for name, theirs in context.variables(node).items():
        differs = bool(kinds and theirs and theirs.isdisjoint(kinds))
        differs = differs and kinds | theirs != {"list", "tuple"}
        if name not in (*_sides(context, node), *looped_over) and (may_differ or not differs):
            yield from context.repairs(Change.VARIABLE, node, [name], differs or is_set)


def _is_used_elsewhere(context: RepairContext, node: ast.Name | ast.Attribute) -> bool:
    if isinstance(node, ast.Name):
        return node.id in names_read(context.scope(node))
    return context.data.count(context.text(node).encode()) > 1


def _sides(context: RepairContext, node: ast.expr) -> list[str]:
    """Return its own text, and that of whatever it is compared with."""
    parent = context.parents[node]
    sides = [parent.left, *parent.comparators] if isinstance(parent, ast.Compare) else [node]
    return list(map(context.text, sides))


def _unused(context: RepairContext, node: ast.AST) -> list[str]:
    """Return the variables that are never read, for which an example's value may stand."""
    read = names_read(context.scope(node))
    return [name for name in context.variables(node) if name.isidentifier() and name not in read]


# Any expression that gives a value


def of_value(context: RepairContext, node: Any) -> Iterator[Repair]:
    """Convert the value, shift it by one, or take a part of it."""
    parent, kinds = context.parents[node], context.kinds(node)
    if isinstance(parent, ast.Expr) or _is_called(context, node):
        return
    is_owner = isinstance(parent, ast.Attribute | ast.Subscript) and parent.value is node
    yield from _conversions(context, node, is_owner)
    if "int" in kinds:
        yield from _shifted_by_one(context, node)
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Div):  # a percentage
        texts = [f"{context.text(node)} {sign} 100" for sign in "*/"]
        yield from context.repairs(Change.VALUE, node, texts)
    if "list" in kinds and context.is_measured(node):  # A row may be meant, and not the grid.
        row = f"{context.operand(node)}[0]"
        yield from context.repairs(Change.VALUE, node, [row], far_fetched=True)
    elif kinds and not is_owner and not context.is_measured(node):
        texts = [*_parts(context, node), *_helpers_results(context, node)]
        yield from context.repairs(Change.VALUE, node, texts, far_fetched=True)
    yield from _as_condition(context, node)


def _conversions(context: RepairContext, node: Any, is_owner: bool) -> Iterator[Repair]:
    """`is_owner` says that a dot or an index follows the node."""
    parent = context.parents[node]
    # A number or a list of the wrong kind, among others, would have raised an error.
    is_in_use = isinstance(parent, ast.BinOp | ast.Subscript | ast.Slice | ast.Compare)
    must_be_quiet = not context.known.raised and (is_in_use or context.is_measured(node))
    texts = []
    for kind in sorted(context.kinds(node)):
        for form in _CONVERSIONS.get(kind, ()):
            if must_be_quiet and not form.startswith(_QUIET_CONVERSIONS):
                continue
            if isinstance(parent, ast.For) and (kind, form) in _NOT_IN_A_LOOP_HEADER:
                continue
            if form.startswith("{}"):
                texts.append(form.format(context.operand(node)))
            elif not is_owner:
                texts.append(form.format(context.text(node)))
    if called_name(parent) in _AS_AN_ARGUMENT and context.is_sequence(node):
        texts.append(_AS_AN_ARGUMENT[called_name(parent)].format(context.text(node)))
    stands_alone = (
        isinstance(parent, ast.stmt | ast.comprehension) or called_name(parent) == "write"
    )
    yield from context.repairs(Change.CONVERSION, node, texts, far_fetched=not stands_alone)


def _shifted_by_one(context: RepairContext, node: Any) -> Iterator[Repair]:
    parent, text = context.parents[node], context.text(node)
    is_answer = isinstance(parent, ast.Return) and isinstance(node, ast.Call)
    if (is_answer and not text.startswith("len(")) or "input(" in text:
        return  # Adding 1 to a finished answer, or to what is typed, would only hide a fault.
    texts = [f"{text} + 1", f"{text} - 1"]
    if isinstance(parent, ast.BinOp | ast.UnaryOp):
        texts = [f"({shifted})" for shifted in texts]
    change = _change_by_one(context, node)
    yield from context.repairs(change, node, texts, far_fetched=isinstance(parent, ast.BinOp))


def _change_by_one(context: RepairContext, node: ast.AST) -> Change:
    parent = context.parents[node]
    is_bound = is_call_to(parent, "range") or isinstance(parent, ast.Slice)
    return Change.BOUND if is_bound else Change.OFF_BY_ONE


def _parts(context: RepairContext, node: Any) -> list[str]:
    """Return code for an item or a slice of a sequence."""
    if not context.is_sequence(node):
        return []
    parent = context.parents[node]
    endings = ["[0]", "[1]", "[-1]"] if "tuple" in context.kinds(node) else ["[0]", "[-1]"]
    if not isinstance(parent, ast.Compare):
        endings += ["[1:]", "[:-1]"]
        if isinstance(parent, ast.stmt):
            endings.append("[::-1]")
        endings += slices(context, node)
    return [context.operand(node) + ending for ending in endings]


def _helpers_results(context: RepairContext, node: Any) -> list[str]:
    """Return code that hands the value to one of the student's functions."""
    parent = context.parents[node]
    is_passed_on = isinstance(parent, ast.Call | ast.Assign | ast.AugAssign)
    if isinstance(parent, ast.Return) or (is_passed_on and context.is_sequence(node)):
        return [f"{name}({context.text(node)})" for name in context.helpers(node)]
    return []


def _as_condition(context: RepairContext, node: Any) -> Iterator[Repair]:
    """Change how a value is tested for being true."""
    parent, operand = context.parents[node], context.operand(node)
    if getattr(parent, "test", None) is node or isinstance(parent, ast.BoolOp):
        texts = [f"not {operand}", f"{operand} is not None"]
        yield from context.repairs(Change.CONDITION, node, texts)
    if isinstance(parent, ast.UnaryOp) and isinstance(parent.op, ast.Not):
        yield from context.repairs(Change.CONDITION, parent, [f"{operand} is None"])


# Arithmetic and constants


def of_arithmetic(context: RepairContext, node: ast.BinOp) -> Iterator[Repair]:
    if context.text(node.right) == "1":  # Another operator would only be a way to drop the 1.
        yield Repair(
            context.keep_only(node, node.left), _change_by_one(context, node), node, False, True
        )
    else:
        others = list(ARITHMETIC)
        if isinstance(node.op, ast.Pow):
            others = ["*"]
        elif isinstance(node.op, ast.BitXor) or (
            context.text(node.right) in ("2", "3") and isinstance(node.op, ast.Mult)
        ):
            others.append("**")
        for edit in context.operators(node.left, node.right, others):
            yield Repair(edit, Change.OPERATOR, node)
    yield Repair(context.swap(node.left, node.right), Change.ORDER, node)
    for first in _edge(node.left, "right"):  # `a + b - c / 2` may lack brackets round `b - c`.
        for last in _edge(node.right, "left"):
            start, end = context.span(first)[0], context.span(last)[1]
            if (first, last) != (node.left, node.right):
                edit = Edit(start, end, f"({context.data[start:end].decode()})")
                yield Repair(edit, Change.BRACKETS, node)


def _edge(node: ast.expr, side: str) -> list[ast.expr]:
    """Return the node, and those of its parts that lie along its left or right side."""
    return [node, *_edge(getattr(node, side), side)] if isinstance(node, ast.BinOp) else [node]


def of_constant(context: RepairContext, node: ast.Constant) -> Iterator[Repair]:
    """Put another number, or a variable, in place of a constant that is not a string."""
    value: Any = node.value
    parent = context.parents[node]
    if type(value) in (int, float):
        is_scaling = isinstance(getattr(parent, "op", None), SCALING)
        numbers = ["2", "10"] if is_scaling else ["0", "1", "-1"]
        if type(value) is float:
            numbers.append(repr(float(f"{value / 1.1:.12g}")))
        yield from context.repairs(Change.NUMBER, node, numbers)
    if isinstance(parent, ast.Slice | ast.Call | ast.BinOp) and type(value) in (int, float):
        numbers = context.variables_of_kind(node, ["int", "float"]) + _unused(context, node)
        yield from context.repairs(Change.VARIABLE, node, numbers, value in (0, 1, 2))
    if isinstance(parent, ast.Assign | ast.AugAssign | ast.Return | ast.Subscript | ast.Compare):
        targets = [context.text(target) for target in getattr(parent, "targets", ())]
        names = context.variables(node)
        is_flag = type(value) is bool  # Nothing else was meant to stand for True or False.
        texts = [n for n in names if n not in targets and (not is_flag or "bool" in names[n])]
        for name in context.variables_of_kind(node, SEQUENCES):
            texts += [f"len({name})", f"{name}[0]"]
        far_fetched = isinstance(parent, ast.Compare)
        yield from context.repairs(Change.VALUE, node, texts, far_fetched)


# Strings


def of_string(context: RepairContext, node: ast.expr) -> Iterator[Repair]:
    """Retype a string as it might have been meant, given what the test expected."""
    source = context.text(node)
    prefix_length = len(source) - len(source.lstrip("rbfRBFu"))
    quote = source[prefix_length : prefix_length + 1]
    if quote not in ("'", '"') or not source.endswith(quote):
        return
    opening, body = source[: prefix_length + 1], source[prefix_length + 1 : -1]
    bodies = [body[1:], body[:-1], f"{body} ", f" {body}", f"{body}\\n", "", " ", "\\n"]
    bodies += [body.lower(), body.upper(), body.capitalize()]
    if body in ("r", "w", "a"):  # It may be the mode of a file.
        bodies += ["r", "w", "a"]
    bodies += _towards_expected(body, *context.known.texts)
    texts = [opening + new + quote for new in bodies]
    for field in re.finditer(r"{([^{}:]+)(:[^{}]*)?}", source) if prefix_length else ():
        layouts = ["", ":02d", *(f":.{places}f" for places in range(4))]
        before, after = source[: field.end(1)], source[field.end() - 1 :]
        texts += [before + layout + after for layout in layouts]
    if "{" in body and not prefix_length:
        texts.append(f"f{source}")
    if (
        body.lstrip("-").isdigit()
        or body in ("True", "False", "None")
        or body in context.variables(node)
    ):
        texts.append(body)
    yield from context.repairs(Change.TEXT, node, texts)


def _towards_expected(body: str, expected: str, got: str) -> Iterator[str]:
    """Yield the string with one of the differences between the two answers put right in it."""
    expected, got = expected[:1000], got[:1000]
    matcher = difflib.SequenceMatcher(None, got, expected, autojunk=False)
    for operation, low, high, start, end in matcher.get_opcodes()[:12]:
        wrong, right = repr(got[low:high])[1:-1], repr(expected[start:end])[1:-1]
        # A number or a whole line in the text would only be this one test's answer.
        if operation == "equal" or any(map(str.isdigit, wrong + right)) or "\\n" in right[1:]:
            continue
        before, after = got[max(0, low - 2) : low], got[high : high + 2]
        surroundings = (
            (before, after),
            (before, ""),
            ("", after),
            (before[-1:], ""),
            ("", after[:1]),
        )
        for left, rest in surroundings:
            old = left + wrong + rest
            if old and old in body:
                yield body.replace(old, left + right + rest, 1)


# Calls


def of_call(context: RepairContext, node: ast.Call) -> Iterator[Repair]:
    name = called_name(node)
    end = context.span(node.func)[1]
    for group in _ALIKE:
        if name in group:
            for other in group:
                yield Repair(Edit(end - len(name), end, other), Change.FUNCTION, node)
    longer = [_with_argument(context, node, extra) for extra in _FORGOTTEN_ARGUMENTS.get(name, ())]
    if name in ("max", "min") and node.args and "dict" in context.kinds(node.args[0]):
        longer.append(_with_argument(context, node, f"key={context.text(node.args[0])}.get"))
    if name == "range" and len(node.args) == 2:
        steps = context.variables_of_kind(node, ["int"]) + _unused(context, node)
        longer += [_with_argument(context, node, step) for step in steps]
    yield from context.repairs(Change.FUNCTION, node, longer)
    yield from context.repairs(Change.FUNCTION, node, _with_fewer_arguments(context, node))
    if name == "pop" and isinstance(node.func, ast.Attribute):
        position = context.text(node.args[0]) if node.args else "-1"
        item = f"{context.text(node.func.value)}[{position}]"
        yield from context.repairs(Change.FUNCTION, node, [item])
    if name == "range" and len(node.args) == 1:
        stop = context.text(node.args[0])
        yield from context.repairs(
            Change.BOUND, node, [f"range(2, {stop})", f"range(1, {stop} + 1)"]
        )
    for left, right in itertools.pairwise(node.args if name == "print" else ()):
        joined = f"str({context.text(left)}) + str({context.text(right)})"  # with no space between
        yield Repair(Edit(context.span(left)[0], context.span(right)[1], joined), Change.TEXT, node)
    if name == "len" and node.args:
        yield Repair(context.keep_only(node, node.args[0]), Change.CONVERSION, node)


def _with_argument(context: RepairContext, node: ast.Call, argument: str) -> str:
    comma = ", " if node.args or node.keywords else ""
    return f"{context.text(node)[:-1]}{comma}{argument})"


def _with_fewer_arguments(context: RepairContext, node: ast.Call) -> Iterator[str]:
    given = [*node.args, *node.keywords]
    if len(given) > 1 or called_name(node) in _NEED_NO_ARGUMENT:
        for dropped in given:
            rest = ", ".join(context.text(kept) for kept in given if kept is not dropped)
            yield f"{context.text(node.func)}({rest})"


# Items and displays


def of_subscript(context: RepairContext, node: ast.Subscript) -> Iterator[Repair]:
    if not isinstance(node.ctx, ast.Load):
        return
    if isinstance(node.slice, ast.Slice):
        yield from _of_slice(context, node, node.slice)
        return
    owner, position = context.text(node.value), context.text(node.slice)
    texts = [] if isinstance(node.slice, ast.Constant) else [position]
    # A sequence equals none of its items, so these would usually just switch a comparison off.
    if context.known.raised or not isinstance(context.parents[node], ast.Compare):
        texts += [owner, f"{owner}[{position}:]", f"{owner}[:{position}]"]
    if "dict" in context.kinds(node.value):
        texts += [f"{owner}.get({position}, 0)", f"{owner}.get({position})"]
    yield from context.repairs(Change.VALUE, node, texts)
    if isinstance(node.value, ast.Subscript) and not isinstance(node.value.slice, ast.Slice):
        yield Repair(context.swap(node.value.slice, node.slice), Change.ORDER, node)


def _of_slice(context: RepairContext, node: ast.Subscript, bounds: ast.Slice) -> Iterator[Repair]:
    owner = context.text(node.value)
    low = context.text(bounds.lower) if bounds.lower else ""
    high = context.text(bounds.upper) if bounds.upper else ""
    texts = [f"{owner}[{high}:{low}]", f"{owner}[{low or high}]", f"{owner}[{high}:]"]
    texts.append(f"{owner}[{low}:{low} + {high}]" if low and high else f"{owner}[-{low or high}:]")
    if (low, high) == ("", "-1") and "str" in context.kinds(node.value):
        texts.append(f"{owner}.rstrip()")
    yield from context.repairs(Change.BOUND, node, texts)


def of_display(context: RepairContext, node: ast.List | ast.Tuple) -> Iterator[Repair]:
    """Change a list or a tuple that is written out."""
    if isinstance(node.ctx, ast.Load):
        yield from context.repairs(Change.CONVERSION, node, _other_displays(context, node))
    if len(node.elts) == 2:
        one, other = map(context.operand, node.elts)
        yield from context.repairs(Change.VALUE, node, [f"[{one}] + {other}", f"{one} + {other}"])
        yield Repair(context.swap(*node.elts), Change.ORDER, node)
    # A table of steps, such as directions, may lack the opposite of one of them.
    steps = [_whole_numbers(item) for item in node.elts]
    if len(steps) > 2 and all(steps):
        end = context.span(node.elts[-1])[1]
        for step in steps:
            opposite = tuple(-number for number in step)
            if opposite not in steps:
                yield Repair(Edit(end, end, f", {opposite}"), Change.MISSING_ITEM, node)


def _other_displays(context: RepairContext, node: ast.List | ast.Tuple) -> list[str]:
    items = ", ".join(map(context.text, node.elts))
    is_single = len(node.elts) == 1
    as_tuple = f"({items},)" if is_single else f"({items})"
    texts = [as_tuple if isinstance(node, ast.List) else f"[{items}]"]
    if is_single:
        texts.append(items)
    elif not node.elts:
        texts += ['""', "0", "{}", '[""]', "[[]]"]
    return texts


def _whole_numbers(node: ast.expr) -> tuple[int, ...]:
    """Return the items of a tuple that is all whole numbers, and otherwise nothing."""
    texts = [ast.unparse(item) for item in node.elts] if isinstance(node, ast.Tuple) else []
    return tuple(map(int, texts)) if all(text.lstrip("-").isdecimal() for text in texts) else ()
