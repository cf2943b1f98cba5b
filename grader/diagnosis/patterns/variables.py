"""Assignments that do not do what they seem to, and values that outlive a call."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any

from grader.analysis.repairs.editor import is_own_attribute
from grader.diagnosis.clues import Clue, Sighting, Weight
from grader.diagnosis.code import Code, Function, changed_by, names, parameters, within
from grader.diagnosis.patterns.base import CHANGERS, CONTAINERS, mistake, sign
from grader.feedback.errors import closest


def slips_in_assignment(sighting: Sighting) -> Iterator[Clue]:
    code = sighting.code
    for statement in sighting.ran(ast.Assign):
        target, value, block = statement.targets[0], statement.value, code.block(statement)
        if isinstance(value, ast.UnaryOp) and isinstance(value.op, ast.UAdd):
            text = "=+ is not +=. It replaces the value, and does not add to it."
            yield mistake("equals-plus", statement, text)
        for following in block[block.index(statement) + 1 :][:1]:
            match following:
                case ast.Assign([back], kept) if (ast.unparse(back), ast.unparse(kept)) == (
                    ast.unparse(value),
                    ast.unparse(target),
                ):
                    text = (
                        f"This does not swap the two: {code.quote(target)} is overwritten here "
                        f"before line {following.lineno} reads it."
                    )
                    yield mistake("swap-loses-value", statement, text)
                case ast.Assign([ast.Name(back)], ast.BinOp() as kept) if back == ast.unparse(
                    value
                ) and {back, ast.unparse(target)} <= {each.id for each in names(kept, ast.Load)}:
                    text = (
                        f"{code.quote(target)} is overwritten here before line {following.lineno} "
                        f"reads it, so there it is the same as `{back}`."
                    )
                    yield mistake("swap-loses-value", statement, text)


def two_names_for_one(sighting: Sighting) -> Iterator[Clue]:
    """One of the names was used to change it, and the other is read as well."""
    code = sighting.code
    for statement in sighting.ran(ast.Assign):
        match statement:
            case ast.Assign([one, other], ast.List() | ast.Dict() as value):
                text = f"{code.quote(one)} and {code.quote(other)} are given the very same "
                text += f"{type(value).__name__.lower()}, so a change to one shows in both."
                yield sign("not-a-copy", statement, text)
            case ast.Assign([ast.Name(new)], ast.Name(old) as value) if not code.loops_round(
                statement
            ):
                kinds, scope = sighting.kinds(value) & CONTAINERS, code.scope(statement)
                later = [e for e in within(scope, ast.stmt) if e.lineno > statement.lineno]
                stored = {n.id for each in later for n in names(each, ast.Store)}
                read = {n.id for each in later for n in names(each, ast.Load)}
                changes = [
                    each
                    for each in sighting.writes
                    if each.name in (new, old) and each.statement in later
                ]
                if kinds and changes and {new, old} <= read - stored:
                    text = f"This makes no copy: `{new}` and `{old}` are now the same {min(kinds)}."
                    seen = f"So line {changes[0].statement.lineno} changed both."
                    yield sign("not-a-copy", statement, text, seen)


def set_and_never_read(sighting: Sighting) -> Iterator[Clue]:
    code = sighting.code
    for statement in sighting.ran_any(ast.Assign, ast.AugAssign):
        target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
        scope = code.scope(statement)
        if not (isinstance(target, ast.Name) and isinstance(scope, Function)):
            continue
        loops = code.loops_round(statement)
        is_loop_variable = any(
            ast.unparse(getattr(each, "target", each.body[0])) == target.id for each in loops[:1]
        )
        start = (
            loops[-1].lineno if loops and not is_loop_variable else (statement.end_lineno or 0) + 1
        )
        reads = [n for n in ast.walk(scope) if isinstance(n, ast.Name) and n.id == target.id]
        reads = [each for each in reads if isinstance(each.ctx, ast.Load)]
        is_declared = [*within(scope, ast.Global), *within(scope, ast.Nonlocal)]
        inner = within(scope, ast.FunctionDef)
        if is_declared or inner or any(n.lineno >= start for n in reads):
            continue
        if any(n.lineno == statement.lineno and code.statement(n) is not statement for n in reads):
            continue
        owner = code.parents[scope]
        attributes = {each.attr for each in ast.walk(owner) if isinstance(each, ast.Attribute)}
        if isinstance(owner, ast.ClassDef) and target.id in attributes:
            text = (
                f"This sets a variable `{target.id}` that is gone when {scope.name} ends. "
                "It is not the object's attribute of that name."
            )
            yield mistake("needs-self", target, text)
        elif is_loop_variable and isinstance(loops[0], ast.For):
            text = (
                f"This changes only the variable `{target.id}`, which the loop sets afresh in each "
                f"turn. {code.quote(loops[0].iter)} stays as it was."
            )
            if sighting.kinds(statement.value).isdisjoint(CONTAINERS):
                yield mistake("changes-loop-variable", target, text)
        elif isinstance(statement, ast.Assign) and target.id in parameters(scope):
            text = f"This gives `{target.id}` a new value that the caller never sees."
            yield sign("value-never-used", target, text)
        elif _is_update(statement, target.id) and not loops:  # an idle count in a loop is harmless
            text = f"This changes only the variable `{target.id}`, and nothing reads it afterwards."
            yield sign("value-never-used", target, text)
        elif not reads and isinstance(statement, ast.Assign):
            known = [*parameters(scope), *(each.id for each in names(scope, ast.Load))]
            if close := closest(target.id, known, 0.8):
                text = f"`{target.id}` is set here and never used. There is also a `{close}`."
                yield sign("value-never-used", target, text)


def _is_update(statement: ast.Assign | ast.AugAssign, name: str) -> bool:
    return isinstance(statement, ast.AugAssign) or bool(names(statement.value, ast.Load, name))


def stored_in_class(sighting: Sighting) -> Iterator[Clue]:
    """A count of the objects, which reads what it replaces, is meant to be shared."""
    code = sighting.code
    for statement in sighting.ran(ast.Assign):
        method = code.scope(statement)
        match statement.targets[0], code.parents.get(method):
            case ast.Attribute(ast.Name(owner)) as target, ast.ClassDef(name) if owner == name:
                if method.name == "__init__" and not names(statement.value, ast.Load, name):
                    text = f"This belongs to the class, so each new {name} replaces it for all."
                    yield sign("keeps-state", target, text)


def kept_between_calls(sighting: Sighting) -> Iterator[Clue]:
    code = sighting.code
    changed = [
        call.func.value
        for call in sighting.ran(ast.Call)
        if isinstance(call.func, ast.Attribute) and call.func.attr in CHANGERS
    ]
    changed += [
        each.value
        for statement in sighting.ran_any(ast.Assign, ast.AugAssign)
        for each in within(statement, ast.Subscript)
        if isinstance(each.ctx, ast.Store)
    ]
    top = sighting.trace.top  # a default that an earlier call filled may only be read by this one
    steps = (each for each in within(top.function, ast.stmt) if not isinstance(each, ast.Assign))
    filled = {ast.unparse(n) for each in steps for n in changed_by(each)} & {
        *parameters(top.function)
    }
    changed += [each for each in sighting.ran(ast.Name) if each.id in filled]
    made = sum(code.function_name(each.top.statement) == "__init__" for each in sighting.earlier)
    for node in changed:
        seen, scope = sighting.histories.get(node), code.scope(node)
        if (
            seen
            and seen.first.kind in CONTAINERS
            and (seen.first.size or made > 1)  # it was not empty, or there is another to share it
            and (home := _lasting_home(sighting, node, scope))
        ):
            place, owner = home
            text = f"This {seen.first.kind} is made only once, and {owner} shares it."
            yield Clue(Weight.SIGN, "keeps-state", place, text)


def _began_with_items(sighting: Sighting, scope: Any, name: str) -> bool:
    """In the outermost call, which is not given it by an earlier one of a recursion."""
    top = sighting.trace.top
    given = dict(zip(parameters(top.function), top.arguments, strict=False))
    return scope is not top.function or name not in given or bool(given[name].size)


def _lasting_home(sighting: Sighting, node: Any, scope: Any) -> tuple[Any, str] | None:
    """Where a container that outlives the call was made, and who shares it."""
    code, owner = sighting.code, sighting.code.parents.get(scope)
    if isinstance(node, ast.Attribute) and isinstance(owner, ast.ClassDef):
        setters = [
            each
            for each in ast.walk(owner)
            if isinstance(each, ast.Assign) and ast.unparse(each.targets[0]) == ast.unparse(node)
        ]
        if len(setters) == 1:
            return _lasting_home(sighting, setters[0].value, code.scope(setters[0]))
        made = [] if setters else names(owner, ast.Store, node.attr)
        return (code.statement(made[0]), f"every {owner.name}") if made else None
    if not (isinstance(node, ast.Name) and isinstance(scope, Function)):
        return None
    if names(scope, ast.Store, node.id):
        return None
    if node.id in parameters(scope):
        defaults = dict(zip(parameters(scope)[::-1], scope.args.defaults[::-1], strict=False))
        default = defaults.get(node.id)
        is_container = default and ast.unparse(default) in ("[]", "{}", "set()")
        is_container = is_container and _began_with_items(sighting, scope, node.id)
        return (default, f"every call of {scope.name} that leaves it out") if is_container else None
    made = names(owner, ast.Store, node.id) if isinstance(owner, ast.Module) else []
    is_one_run = not sighting.entry.name
    return (code.statement(made[0]), "every call") if len(made) == 1 and not is_one_run else None


def misspelt_special_methods(owner: ast.ClassDef) -> Iterator[Clue]:
    methods = {each.name: each for each in within(owner, ast.FunctionDef)}
    for name, method in methods.items():
        is_meant_init = name.strip("_") == "int" and not within(method, ast.Return)
        meant = "init" if is_meant_init else name.strip("_")
        is_special = meant in ("init", "str", "repr", "eq", "len") and name[0] == name[-1] == "_"
        if is_special and f"__{meant}__" not in methods:
            text = f"Python looks for `__{meant}__`, spelt exactly so, and does not use `{name}`."
            yield mistake("misspelt", method, text)


def hidden_methods(code: Code) -> Iterator[Clue]:
    for owner in code.all(ast.ClassDef):
        methods = {each.name for each in within(owner, ast.FunctionDef) if not each.decorator_list}
        for node in filter(is_own_attribute, ast.walk(owner)):
            if (
                isinstance(node, ast.Attribute)
                and isinstance(node.ctx, ast.Store)
                and node.attr in methods
            ):
                text = f"This attribute has the name of the method `{node.attr}`, and hides it."
                yield mistake("hides-method", node, text)


def special_methods(sighting: Sighting) -> Iterator[Clue]:
    used = {kind for seen in sighting.histories.values() for kind in seen.kinds}
    for owner in sighting.code.all(ast.ClassDef):
        if owner.name in used:
            yield from misspelt_special_methods(owner)
