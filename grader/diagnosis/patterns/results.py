"""Results that are lost, never made, or not what they were taken for."""

from __future__ import annotations

import ast
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from grader.diagnosis.clues import CALLABLES, Clue, Sighting, literal
from grader.diagnosis.code import Code, Function, Loop, names, parameters, within
from grader.diagnosis.patterns.base import CHANGERS, CONTAINERS, mistake, sign

_DEFINITIONS = (ast.FunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)
_PURE = frozenset(
    {"sorted", "reversed", "list", "tuple", "str", "abs", "round", "len", "sum", "max", "min"}
)


def none_from(sighting: Sighting, node: Any) -> Clue | None:
    """If `node` is a call such as `items.sort()`, which has no result to use."""
    match node:
        case ast.Call(ast.Attribute(owner, method)) if method in CHANGERS:
            kinds = sighting.kinds(owner) & CONTAINERS
            if kinds and sighting.kinds(node) == {"NoneType"}:
                text = (
                    f"`{method}` changes the {min(kinds)} itself and gives back None, and it is "
                    "that None which is used here."
                )
                return mistake("none-from-method", node, text)
        case ast.Call(ast.Name("print")) if sighting.kinds(node) == {"NoneType"}:
            text = (
                "print shows a value and gives back None, and it is that None which is used here."
            )
            return mistake("none-from-method", node, text)
    return None


def none_kept(sighting: Sighting) -> Iterator[Clue]:
    for call in sighting.ran(ast.Call):
        user = sighting.code.parents[call]
        reads = []
        match user:
            case ast.Assign([ast.Name(name)]):
                reads = names(sighting.code.scope(user), ast.Load, name)
                is_used = bool(reads)
            case ast.Return():
                is_used = sighting.expected is not None and sighting.expected.kind != "NoneType"
                is_used = is_used and sighting.code.scope(user) is sighting.trace.top.function
            case _:
                is_used = isinstance(user, ast.Assign | ast.Call | ast.Compare)
        if is_used and (clue := none_from(sighting, call)):
            nones = (each for each in reads if "NoneType" in sighting.kinds(each))
            yield replace(clue, also=next(nones, None))


def _is_kept_elsewhere(sighting: Sighting, value: ast.expr) -> bool:
    """Its function also made the same call to store or return the result."""
    code = sighting.code
    return any(
        ast.unparse(call) == ast.unparse(value)
        and code.scope(call) is code.scope(value)
        and isinstance(code.statement(call), ast.Assign | ast.AugAssign | ast.Return)
        for call in sighting.ran(ast.Call)
    )


def _is_done_with(code: Code, statement: ast.Expr) -> bool:
    """Such as `file.close` before the `return`: its variables are local, and never read again."""
    scope, start = code.scope(statement), [statement, *code.loops_round(statement)][-1]
    own = {each.id for each in names(statement, ast.Load)}
    local = {each.id for each in names(scope, ast.Store)} - {*parameters(scope)}
    later = (n for n in names(scope, ast.Load) if n.lineno >= start.lineno)
    is_read = any(n.id in own and code.statement(n) is not statement for n in later)
    is_last = statement is code.block(statement)[-1]
    return bool(own) and own <= local and not (is_read or is_last)


def _is_needed(code: Code, counter: ast.expr) -> bool:
    """Something else reads it, and no `for` moves it on anyway."""
    name, loops = ast.unparse(counter), code.loops_round(counter)
    if any(isinstance(each, ast.For) and names(each.target, ast.Store, name) for each in loops):
        return False
    return not isinstance(counter, ast.Name) or len(names(code.scope(counter), ast.Load, name)) > 1


def does_nothing(sighting: Sighting) -> Iterator[Clue]:
    for statement in sighting.ran(ast.Expr):
        value, kinds = statement.value, sighting.kinds(statement.value)
        if not kinds or any(isinstance(a, ast.Try) for a in sighting.code.ancestors(statement)):
            continue  # it may be there to see whether it raises
        if _is_kept_elsewhere(sighting, value) or _is_done_with(sighting.code, statement):
            continue
        unused = (
            "This works out a new value, which is then thrown away: it is not stored or returned."
        )
        match value:
            case ast.Attribute() | ast.Name() if kinds <= CALLABLES:
                text = "This names a function without calling it, so nothing happens."
                yield mistake("not-called", value, f"{text} A call needs round brackets.")
            case ast.Compare(_, [ast.Eq()]):
                text = "== only compares, so this line changes nothing."
                yield mistake("compares-not-assigns", value, text)
            case ast.UnaryOp(
                ast.UAdd() | ast.USub(), ast.UnaryOp(ast.UAdd() | ast.USub(), counter)
            ) if _is_needed(sighting.code, counter):
                text = "Python has no ++ or --, so this line changes nothing."
                yield mistake("result-not-used", value, text)
            case ast.BinOp() | ast.Compare() | ast.Subscript():
                yield mistake("result-not-used", value, unused)
            case ast.Call(ast.Name(name)) if name.endswith(("Error", "Exception")):
                yield mistake(
                    "error-not-raised", value, "This makes an error, and does not raise it."
                )
            case ast.Call(ast.Name(name)) if name in (*_PURE, "int", "float"):
                if not sighting.code.functions_named(name):
                    yield mistake("result-not-used", value, unused)
            case ast.Call(ast.Attribute(owner, method)) if sighting.kinds(owner) == {"str"}:
                text = (
                    f"A string never changes: `{method}` gives back a new value, which is not kept."
                )
                yield mistake("result-not-used", value, text)


def helper_gives_nothing(sighting: Sighting) -> Iterator[Clue]:
    for function in sighting.trace.fell_off:
        is_bare = isinstance(function, Function) and not within(function, ast.Return)
        for call in sighting.ran(ast.Call) if is_bare else ():
            is_used = not isinstance(sighting.code.parents[call], ast.Expr | ast.Return)
            is_its = ast.unparse(call.func) in (function.name, f"self.{function.name}")
            if is_used and is_its and sighting.kinds(call) == {"NoneType"}:
                text = f"{function.name} has no `return`, so line {call.lineno} gets None from it."
                yield mistake("returned-nothing", function.body[-1], text)


def own_result_dropped(sighting: Sighting) -> Iterator[Clue]:
    for statement in sighting.ran(ast.Expr):
        call, name = statement.value, sighting.code.function_name(statement)
        is_recursive = isinstance(call, ast.Call) and ast.unparse(call.func) in (
            name,
            f"self.{name}",
        )
        if is_recursive and sighting.kinds(call) - {"NoneType"}:
            yield sign("result-not-used", call, f"What this call of {name} returns is thrown away.")


def not_called(sighting: Sighting) -> Iterator[Clue]:
    for node in sighting.ran_any(ast.Attribute, ast.Name):
        if not sighting.kinds(node) <= CALLABLES:
            continue
        user = sighting.code.parents[node]
        is_tested = getattr(user, "test", None) is node or isinstance(
            user, ast.BoolOp | ast.UnaryOp
        )
        is_value = isinstance(user, ast.BinOp | ast.For | ast.FormattedValue)
        is_value |= (
            isinstance(user, ast.Call) and ast.unparse(user.func) == "print" and node in user.args
        )
        # A function that was passed in or made here may well be tested, compared or returned.
        name = getattr(node, "attr", "") or ast.unparse(node)
        is_method = isinstance(node, ast.Attribute) and "function" not in sighting.kinds(node)
        is_value |= is_method and isinstance(user, ast.Compare | ast.Return)
        is_value |= user is sighting.trace.top.statement and sighting.expected is not None
        is_value |= (
            isinstance(user, ast.Call)
            and ast.unparse(user.func) in _PURE
            and user.args[:1] == [node]
        )
        is_tested &= is_method or bool(sighting.code.functions_named(name))
        if is_tested or is_value:
            text = f"`{name}` is named here and not called, so this is the function itself."
            yield mistake("not-called", node, f"{text} A call needs round brackets.")


def changed_form(sighting: Sighting) -> Iterator[Clue]:
    """What the answer shows of a step that lost a fraction, or turned a list into its own text."""
    expected, got = literal(sighting.expected), literal(sighting.entry.result)
    for node in sighting.ran(ast.BinOp) if type(expected) is float else ():
        top, bottom = (literal(sighting.trace.top.value(side)) for side in (node.left, node.right))
        is_known = isinstance(node.op, ast.FloorDiv) and top and bottom
        if is_known and got == top // bottom and math.isclose(top / bottom, expected, abs_tol=0.01):
            text = "// drops what comes after the decimal point, and the right answer needs that."
            yield sign("fraction-lost", node, text)
    is_bracketed = (
        type(got) is type(expected) is str and got[:1] == "[" and expected[:1] not in "[({"
    )
    for call in sighting.ran(ast.Call) if is_bracketed else ():
        if ast.unparse(call.func) == "str" and [*map(sighting.kinds, call.args)] == [{"list"}]:
            text = "str of a list gives its brackets and commas too, and does not join its items."
            yield mistake("list-as-text", call, text)


def error_swallowed(sighting: Sighting) -> Iterator[Clue]:
    for attempt in sighting.ran(ast.Try):
        for handler in attempt.handlers:
            catches_all = handler.type is None or ast.unparse(handler.type) == "Exception"
            hid = handler.body[0] in sighting.trace.counts and not within(handler, ast.Raise)
            if hid and (catches_all or sighting.should_raise):
                text = "An error was raised during this call, and this `except` caught it."
                yield sign("error-hidden", handler.body[0], text)


def not_written(sighting: Sighting) -> Iterator[Clue]:
    """A function that was called for its answer, and is still the template's."""
    for statement in sighting.ran_any(ast.Pass, ast.Return):
        function = sighting.code.parents[statement]
        if isinstance(function, Function) and function.args.args and sighting.expected:
            body = function.body[ast.get_docstring(function) is not None :]
            is_empty = ast.unparse(statement) in ("pass", "return", "return None")
            if body == [statement] and is_empty and not function.name.startswith("_"):
                text = f"{function.name} has no code in it yet, so it gives back None."
                yield mistake("not-written", statement, text)


def hides_earlier(function: Any, others: Iterable[Any]) -> str:
    """What to say of a template's placeholder that was left below the student's own function."""
    if not isinstance(function, ast.FunctionDef) or names(function, ast.Load):
        return ""
    place = function.name, function.col_offset
    for other in (each for each in others if isinstance(each, ast.FunctionDef)):
        is_same = (other.name, other.col_offset) == place and other.lineno < function.lineno
        if is_same and names(other, ast.Load):
            return f"This defines {other.name} again, and hides the one on line {other.lineno}."
    return ""


def defined_again(sighting: Sighting) -> Iterator[Clue]:
    function = sighting.trace.top.function
    if text := hides_earlier(function, sighting.code.block(function)):
        yield mistake("defined-twice", function, text)


def only_defines(code: Code, name: str) -> Iterator[Clue]:
    """For a function that gave no result, and has nothing but other functions in it."""
    for function in [f for f in code.functions_named(name) if not f.col_offset][-1:]:
        body = function.body[ast.get_docstring(function) is not None :]
        if body and all(isinstance(each, Function) for each in body):
            text = f"{name} only defines another function here. It never calls it, and so gives "
            yield mistake("never-called", body[-1], f"{text}back None.")


def never_called(code: Code) -> Iterator[Clue]:
    """For a file that was run as a program, and has nothing but definitions in it."""
    body = code.submission.main.runnable.body
    body = [each for each in body if not isinstance(getattr(each, "value", None), ast.Constant)]
    functions = [each for each in body if isinstance(each, ast.FunctionDef)]
    if functions and all(isinstance(each, _DEFINITIONS) for each in body):
        start = next((each for each in functions if each.name == "main"), functions[-1])
        text = f"Running this file only defines {start.name}. Nothing at the top level calls it."
        yield mistake("never-called", start, text)


def unfinished(sighting: Sighting) -> Iterator[Clue]:
    for statement in sighting.ran(ast.Pass):
        parent = sighting.code.parents[statement]
        # One branch of several may be meant to do nothing, and a template's `pass` is harmless.
        is_meant = isinstance(parent, ast.ExceptHandler) or len(sighting.code.block(statement)) > 1
        is_meant &= not isinstance(parent, Function | Loop)
        if isinstance(parent, ast.If):
            is_meant |= bool(parent.orelse) or sighting.code.quote(parent).startswith("`elif")
        is_left_over = isinstance(parent, Function) and statement is not parent.body[-1]
        if sighting.should_raise and isinstance(parent, ast.If) and not parent.orelse:
            text = "The call that should raise an error gets here, and `pass` does nothing."
            yield mistake("error-not-raised", statement, text)
        elif not (is_meant or is_left_over):
            yield sign(
                "does-nothing", statement, "The failing call ran this, and `pass` does nothing."
            )
    function = sighting.trace.top.function
    read = {each.id for each in ast.walk(function) if isinstance(each, ast.Name)}
    for name in sighting.given:
        if name not in (*read, "self", "cls") and not name.startswith("_"):
            (place,) = (
                each for each in ast.walk(function.args) if getattr(each, "arg", "") == name
            )
            text = f"{function.name} never uses `{name}`, so what it does cannot depend on it."
            yield sign("unused-parameter", place, text)
