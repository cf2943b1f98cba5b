"""Values that outlive a call, or that belong to every object of a class."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import Any

from grader.analysis.named import nodes_reached
from grader.diagnosis.clues import Clue, Sighting, Weight
from grader.diagnosis.code import Code, Function, changed_by, names, parameters, within
from grader.diagnosis.patterns.base import CHANGERS, CONTAINERS, mistake, sign

_EMPTY = ("[]", "{}", "set()", "list()", "dict()")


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
            and _may_spoil_answer(sighting, node)
        ):
            place, owner = home
            text = f"This {seen.first.kind} is made only once, and {owner} shares it."
            yield Clue(Weight.SIGN, "keeps-state", place, text)


def _may_spoil_answer(sighting: Sighting, node: Any) -> bool:
    """Unlike a log that is only added to, a list that is emptied for each call, or a cache."""
    code, name = sighting.code, ast.unparse(node)
    last_part = name.rpartition(".")[2]
    uses = [
        each
        for each in sighting.ran_any(ast.Name, ast.Attribute)
        if last_part == getattr(each, "id", getattr(each, "attr", ""))
    ]
    reads = [each for each in uses if each not in changed_by(code.statement(each))]
    if isinstance(node, ast.Attribute):
        return bool(reads) or sighting.expected is None  # the test may read it itself
    changes = [each for each in code.all(ast.stmt) if _alters(each, name)]
    if any(ast.unparse(e) in (f"{name}.clear()", f"del {name}[:]") for e in changes):
        return False
    is_looked_up = all(isinstance(code.parents[e], ast.Subscript | ast.Compare) for e in reads)
    return bool(reads) and not all(
        _fills_once(code, each, name) or (is_looked_up and _remembers(code, each, name))
        for each in changes
    )


def _fills_once(code: Code, statement: ast.stmt, name: str) -> bool:
    tests = (each.test for each in code.ancestors(statement) if isinstance(each, ast.If))
    return any({n.id for n in names(test, ast.Load)} - {"len"} == {name} for test in tests)


def _remembers(code: Code, statement: ast.stmt, name: str) -> bool:
    """It stores a result under the arguments that it is for."""
    match statement:
        case ast.Assign([ast.Subscript(_, key)], value):
            given = {*parameters(code.scope(statement))} - {name}
            keys = {each.id for each in names(key, ast.Load)}
            return keys == given and name not in re.findall(r"(\w+)[.[]", ast.unparse(value))
    return False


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


def _alters(statement: ast.stmt, name: str) -> bool:
    """It changes the value itself, and does not give the name a new one."""
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(_, method))) if method not in (*CHANGERS, "pop"):
            return False
        case ast.Assign([ast.Name() | ast.Attribute()]):
            return False
    return name in map(ast.unparse, changed_by(statement))


def filled_beforehand(sighting: Sighting) -> Iterator[Clue]:
    """One that is written as empty had items at its first use, though the call may only read it."""
    code, met = sighting.code, set()
    for trace in (*sighting.earlier, sighting.trace):
        for node, seen in trace.histories.items():
            if not isinstance(node, ast.Name | ast.Attribute) or seen.first.kind not in CONTAINERS:
                continue
            name, scope = ast.unparse(node), code.scope(node)
            place, owner = _lasting_home(sighting, node, scope) or (None, "")
            is_first = place not in met
            met.add(place)
            if not (is_first and seen.first.size and isinstance(place, ast.Assign)):
                continue
            fillers = {code.scope(each) for each in code.all(ast.stmt) if _alters(each, name)}
            text = f"This {seen.first.kind} is made only once, and {owner} shares it."
            told = f"It was already {seen.first.text} when this test first used it."
            if ast.unparse(place.value) not in _EMPTY or not _may_spoil_answer(sighting, node):
                continue
            # A constructor may keep a register of its objects, and a module a table for all calls.
            if isinstance(node, ast.Attribute):
                if fillers and "__init__" not in map(code.function_name, fillers):
                    yield mistake("keeps-state", place, text, told)
            elif fillers == {scope} and seen.first.kind == "list":
                yield sign("keeps-state", place, text)


def changes_what_lasts(code: Code, function: str) -> Iterator[Clue]:
    """For one that is known to keep something: the only lasting value that its code changes."""
    reached = nodes_reached([source.runnable for source in code.sources], function)
    found: dict[str, Clue] = {}
    for statement in (each for each in reached if isinstance(each, ast.stmt)):
        if not isinstance(scope := code.scope(statement), Function):
            continue
        declared = {name for each in within(scope, ast.Global) for name in each.names}
        defaults = dict(zip(parameters(scope)[::-1], scope.args.defaults[::-1], strict=False))
        own = {*parameters(scope), *(each.id for each in names(scope, ast.Store))}
        lasting = {each.id for each in names(code.parents[scope], ast.Store)} - own
        lasting |= {name for name, value in defaults.items() if ast.unparse(value) in _EMPTY}
        for name in map(ast.unparse, changed_by(statement)):
            if name in declared or (name in lasting and _alters(statement, name)):
                seen = f"This changes `{name}`, and the next call starts with it as it was left."
                found.setdefault(name, Clue(Weight.SIGN, "keeps-state", statement, "", seen))
    yield from found.values() if len(found) == 1 else ()
