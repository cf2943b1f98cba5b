"""Values that outlive a call, or that belong to every object of a class."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from grader.analysis.named import last_name, nodes_reached
from grader.diagnosis import labels
from grader.diagnosis.clues import CHANGING_METHODS, CONTAINERS, Clue, TracedCall, mistake, sign
from grader.diagnosis.code import (
    Function,
    StudentCode,
    changed_by,
    changes,
    defaults,
    is_same_code,
    names_read,
    names_set,
    parameters,
    reads,
    spellings,
    stores,
    within,
)
from grader.diagnosis.trace import Value

_EMPTY_DISPLAYS = ("[]", "{}", "set()")
_EMPTY = (*_EMPTY_DISPLAYS, "list()", "dict()")


class _Home(NamedTuple):
    """Where a container that outlives the call was made."""

    node: Any  # an assignment, or a default value
    sharers: str  # such as "every call"

    def text(self, kind: str) -> str:
        return f"This {kind} is made only once, and {self.sharers} shares it."


def stored_in_class(traced: TracedCall) -> Iterator[Clue]:
    """Find `Account.balance = 0` in `__init__`. A count that adds to itself is meant to be so."""
    code = traced.code
    for statement in traced.ran(ast.Assign):
        method = code.scope(statement)
        match statement.targets[0], code.parents.get(method):
            case ast.Attribute(ast.Name(owner)) as target, ast.ClassDef(name) if owner == name:
                if method.name == "__init__" and not reads(statement.value, name):
                    text = f"This belongs to the class, so each new {name} replaces it for all."
                    yield sign(labels.KEEPS_STATE, target, text)


def kept_between_calls(traced: TracedCall) -> Iterator[Clue]:
    """Find a lasting container that the call changed, and that had items or another owner."""
    code = traced.code
    called = [code.function_name(t.top.statement) for t in (*traced.earlier, traced.trace)]
    has_two_objects = called.count("__init__") > 1
    for node in _containers_changed(traced):
        history = traced.histories.get(node)
        if not (history and history.first.kind in CONTAINERS):
            continue
        if history.first.size or has_two_objects:
            home = _lasting_home(traced, node, code.scope(node))
            if home and _may_spoil_answer(traced, node):
                yield sign(labels.KEEPS_STATE, home.node, home.text(history.first.kind))


def _containers_changed(traced: TracedCall) -> list[ast.expr]:
    """Return the expressions for the containers that the call changed."""
    changed = []
    for call in traced.ran(ast.Call):
        if isinstance(call.func, ast.Attribute) and call.func.attr in CHANGING_METHODS:
            changed.append(call.func.value)
    for statement in traced.ran_any(ast.Assign, ast.AugAssign):
        items = within(statement, ast.Subscript)
        changed += [item.value for item in items if isinstance(item.ctx, ast.Store)]
    # A default value that an earlier call filled may only be read by this one.
    function = traced.trace.top.function
    steps = [step for step in within(function, ast.stmt) if not isinstance(step, ast.Assign)]
    altered = spellings(variable for step in steps for variable in changed_by(step))
    filled = altered.intersection(parameters(function))
    return changed + [node for node in traced.ran(ast.Name) if node.id in filled]


def filled_beforehand(traced: TracedCall) -> Iterator[Clue]:
    """Find a container that is written as empty, and had items when the test first used it."""
    met = set()
    for trace in (*traced.earlier, traced.trace):
        for node, history in trace.histories.items():
            first = history.first
            if not isinstance(node, ast.Name | ast.Attribute) or first.kind not in CONTAINERS:
                continue
            home = _lasting_home(traced, node, traced.code.scope(node))
            if home is None or home.node in met:
                continue
            met.add(home.node)
            is_empty = isinstance(home.node, ast.Assign) and ast.unparse(home.node.value) in _EMPTY
            if first.size and is_empty and _may_spoil_answer(traced, node):
                yield from _already_filled(traced.code, node, home, first)


def _already_filled(code: StudentCode, node: ast.expr, home: _Home, first: Value) -> Iterator[Clue]:
    """A constructor may keep a register of its objects, and a module a table for all its calls."""
    name, text = ast.unparse(node), home.text(first.kind)
    fillers = {code.scope(step) for step in code.all(ast.stmt) if _alters(step, name)}
    if isinstance(node, ast.Attribute):
        if fillers and "__init__" not in map(code.function_name, fillers):
            seen = f"It was already {first.text} when this test first used it."
            yield mistake(labels.KEEPS_STATE, home.node, text, seen)
    elif fillers == {code.scope(node)} and first.kind == "list":
        yield sign(labels.KEEPS_STATE, home.node, text)


def changes_what_lasts(code: StudentCode, function: str) -> list[Clue]:
    """For a function that is known to keep something, find the one lasting value it changes."""
    found: dict[str, Clue] = {}
    for node in nodes_reached(code.trees, function):
        if isinstance(node, ast.stmt) and isinstance(code.scope(node), Function):
            for name in _lasting_values_changed(code, node):
                seen = f"This changes `{name}`, and the next call starts with it as it was left."
                found.setdefault(name, sign(labels.KEEPS_STATE, node, "", seen))
    return list(found.values()) if len(found) == 1 else []


def _lasting_values_changed(code: StudentCode, statement: ast.stmt) -> Iterator[str]:
    function = code.scope(statement)
    declared = {name for node in within(function, ast.Global) for name in node.names}
    lasting = names_set(code.parents[function]) - names_set(function) - set(parameters(function))
    lasting |= {name for name, value in defaults(function).items() if ast.unparse(value) in _EMPTY}
    for name in map(ast.unparse, changed_by(statement)):
        if name in declared or (name in lasting and _alters(statement, name)):
            yield name


def _alters(statement: ast.stmt, name: str) -> bool:
    """Return whether it changes the value itself, and does not give the name a new one."""
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(_, method))):
            if method not in (*CHANGING_METHODS, "pop"):
                return False
        case ast.Assign([ast.Name() | ast.Attribute()]):
            return False
    return changes(statement, name)


# Where a container was made


def _lasting_home(traced: TracedCall, node: Any, scope: Any) -> _Home | None:
    """Return where the container that `node` names was made, if it outlives the call."""
    code, owner = traced.code, traced.code.parents.get(scope)
    if isinstance(node, ast.Attribute) and isinstance(owner, ast.ClassDef):
        return _home_of_attribute(traced, node, owner)
    if not (isinstance(node, ast.Name) and isinstance(scope, Function)) or stores(scope, node.id):
        return None
    if node.id in parameters(scope):
        return _home_of_default(traced, node.id, scope)
    is_whole_program = not traced.call.name  # Then nothing is kept from one run to the next.
    made = stores(owner, node.id) if isinstance(owner, ast.Module) else []
    if len(made) != 1 or is_whole_program:
        return None
    return _Home(code.statement(made[0]), "every call")


def _home_of_attribute(
    traced: TracedCall, node: ast.Attribute, owner: ast.ClassDef
) -> _Home | None:
    assignments = [part for part in ast.walk(owner) if isinstance(part, ast.Assign)]
    setters = [setter for setter in assignments if is_same_code(setter.targets[0], node)]
    if len(setters) == 1:  # It may be given a default value, or a global.
        return _lasting_home(traced, setters[0].value, traced.code.scope(setters[0]))
    in_class = stores(owner, node.attr)
    if setters or not in_class:
        return None
    return _Home(traced.code.statement(in_class[0]), f"every {owner.name}")


def _home_of_default(traced: TracedCall, name: str, function: Function) -> _Home | None:
    default = defaults(function).get(name)
    if default is None or ast.unparse(default) not in _EMPTY_DISPLAYS:
        return None
    given = traced.arguments.get(name) if function is traced.trace.top.function else None
    if given and not given.size:
        return None  # It began empty, so any items came from this call's own recursion.
    return _Home(default, f"every call of {function.name} that leaves it out")


# Harmless look-alikes


def _may_spoil_answer(traced: TracedCall, node: ast.expr) -> bool:
    """Return False for a log that is only added to, a list that each call empties, or a cache."""
    code, name = traced.code, ast.unparse(node)
    variables = traced.ran_any(ast.Name, ast.Attribute)
    uses = [use for use in variables if last_name(use) == name.rpartition(".")[2]]
    readers = [use for use in uses if use not in changed_by(code.statement(use))]
    if isinstance(node, ast.Attribute):
        return bool(readers) or traced.expected is None  # The test may read it itself.
    steps = [statement for statement in code.all(ast.stmt) if _alters(statement, name)]
    is_emptied = not spellings(steps).isdisjoint([f"{name}.clear()", f"del {name}[:]"])
    return bool(readers) and not is_emptied and not _is_cache(code, name, steps, readers)


def _is_cache(code: StudentCode, name: str, steps: list[ast.stmt], readers: list[Any]) -> bool:
    """`steps` are the statements that change the container, and `readers` its other uses."""
    users = [code.parents[reader] for reader in readers]
    is_only_looked_up = all(isinstance(user, ast.Subscript | ast.Compare) for user in users)
    return all(
        _fills_once(code, step, name) or (is_only_looked_up and _remembers(code, step, name))
        for step in steps
    )


def _fills_once(code: StudentCode, statement: ast.stmt, name: str) -> bool:
    """Return whether it is under a test of the container alone, such as `if not table`."""
    branches = [node for node in code.ancestors(statement) if isinstance(node, ast.If)]
    return any(names_read(branch.test) - {"len"} == {name} for branch in branches)


def _remembers(code: StudentCode, statement: ast.stmt, name: str) -> bool:
    """Return whether it stores a result under the arguments that the result is for."""
    match statement:
        case ast.Assign([ast.Subscript(_, key)], value):
            arguments = set(parameters(code.scope(statement))) - {name}
            looked_into = re.findall(r"(\w+)[.[]", ast.unparse(value))
            return names_read(key) == arguments and name not in looked_into
    return False
