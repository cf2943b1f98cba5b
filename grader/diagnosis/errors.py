"""Clues from a failing call that raised an error: what raised it, and with which values."""

from __future__ import annotations

import ast
import builtins
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from grader.analysis.named import called_name
from grader.diagnosis import labels
from grader.diagnosis.clues import (
    CALLABLES,
    NUMBERS,
    Clue,
    TracedCall,
    Weight,
    counted,
    here,
    kind_in_words,
    listed,
    misspelt,
    mistake,
    sentence,
    symptom,
    with_kind,
)
from grader.diagnosis.code import (
    Function,
    StudentCode,
    is_call_to,
    is_same_code,
    names_set,
    parameters,
    reads,
    stores,
    variables_in,
    within,
)
from grader.diagnosis.patterns.results import none_from
from grader.diagnosis.returned import why_no_result
from grader.diagnosis.trace import Frame, Value
from grader.feedback.errors import closest

_UNCHANGEABLE = "does not support item"  # Python's words
_INDEXABLE = ("list", "tuple", "str", "range", "deque")
# Each has Python's words for an error, in any of its versions, a label, and a beginner's words.
_KNOWN_MESSAGES = (
    ("^ZeroDivisionError", labels.DIVIDES_BY_ZERO, "This divides by zero."),
    (
        "to unpack|cannot unpack",
        labels.CANNOT_UNPACK,
        "The names here do not match the values that they are given.",
    ),
    (
        "^ValueError: (invalid literal for int|could not convert string)",
        labels.NOT_A_NUMBER,
        "This text cannot be read as that kind of number.",
    ),
    (
        "^TypeError: sequence item .* expected str",
        labels.WRONG_KIND_OF_VALUE,
        "`join` needs every item to be a string.",
    ),
    (
        "^ValueError: .*(not in (list|tuple)|substring not found)",
        labels.NOT_THERE,
        "This looks for a value that is not there.",
    ),
    (
        "^(Value|Index)Error: .*(empty sequence|argument is empty|from empty)",
        labels.IS_EMPTY,
        "This needs at least one item, and there is none.",
    ),
    (
        "^IndexError: pop index",
        labels.INDEX_OUT_OF_RANGE,
        "pop is given a position that the list does not have.",
    ),
)
# Names that beginners use without importing them, each with its module.
_IN_MODULES = {
    "OrderedDict": "collections",
    "Counter": "collections",
    "defaultdict": "collections",
    "deque": "collections",
    "sqrt": "math",
    "floor": "math",
    "ceil": "math",
    "itemgetter": "operator",
    "randint": "random",
    "deepcopy": "copy",
}
_FOREIGN_WORDS = {"true": "True", "false": "False", "none": "None", "null": "None"}


@dataclass(frozen=True)
class _Error:
    """An error that ended the failing call, and where it was raised."""

    traced: TracedCall
    name: str  # such as "IndexError"
    message: str
    frame: Frame
    node: Any

    @property
    def code(self) -> StudentCode:
        return self.traced.code

    def operand_values(self, with_kinds: bool = False) -> str:
        """Return a sentence with the values that the node was working on."""
        return here(self.traced.values_in_words(self.frame, _operands(self.node), with_kinds))


def clues_from_error(traced: TracedCall, message: str) -> Iterator[Clue]:
    """Yield what led up to the error, and then a clue about the node that raised it."""
    if not traced.trace.failed:
        return
    frame, name = traced.trace.failed[0], traced.call.error
    node = frame.unfinished or _failing_part(frame.statement, name, message)
    error = _Error(traced, name, message, frame, node)
    if name in ("TypeError", "AttributeError") and "None" in message:
        yield from _where_none_came_from(error)
    is_unset_variable = name in ("NameError", "UnboundLocalError") and isinstance(node, ast.Name)
    if name in ("EOFError", "StopIteration") and is_call_to(node, "input"):
        yield from _loop_that_asks(error)
    yield _about_the_node(error, is_unset_variable) or _about_any_error(error)
    if name not in ("ZeroDivisionError", "KeyError"):  # Those are usually for want of a test.
        yield from _where_operands_were_set(error)


def _about_the_node(error: _Error, is_unset_variable: bool) -> Clue | None:
    match error.node:
        case ast.Name() as node if is_unset_variable:
            return _about_variable(error, node)
        case ast.Attribute() as node if error.name == "AttributeError":
            return _about_attribute(error, node)
        case ast.Subscript() as node:
            return _about_subscript(error, node)
        case ast.Call() as node:
            return _about_call(error, node)
        case ast.Raise() | ast.Assert() as node:
            return _about_raise(error, node)
    return None


def _failing_part(statement: Any, name: str, message: str) -> Any:
    """Return what failed in a statement whose expressions all have their values."""
    match statement:
        case ast.Assign([ast.Subscript() | ast.Attribute() as target]) | ast.Delete([target]):
            return target
        case ast.Assign([ast.Tuple([ast.Subscript() as target, *_])]) if _UNCHANGEABLE in message:
            return target
        case ast.AugAssign(ast.Subscript() as target):
            if name in ("IndexError", "KeyError") or "item assignment" in message:
                return target
        case ast.AugAssign(ast.Attribute() as target) if name == "AttributeError":
            return target
    return statement


def _operands(node: Any) -> list[Any]:
    """Return the expressions whose values the node works on."""
    match node:
        case ast.Call(ast.Attribute(owner), arguments, keywords):
            return [owner, *arguments, *(keyword.value for keyword in keywords)]
        case ast.AugAssign(ast.Name() as target, _, value):
            return [target, value]
        case ast.Assign([target], value) | ast.AugAssign(target, _, value):
            return [*_operands(target), value]
        case ast.Subscript(owner, ast.Slice(lower, upper, step)):
            return [owner, *filter(None, (lower, upper, step))]
    return [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr)]


# What led up to it


def _where_none_came_from(error: _Error) -> Iterator[Clue]:
    node, traced = error.node, error.traced
    for operand in [node.iter] if isinstance(node, ast.For) else _operands(node):
        value = error.frame.values.get(operand)
        if value is None or value.kind != "NoneType":
            continue
        source = _what_gave_none(error, operand)
        if clue := none_from(traced, source):
            yield replace(clue, related=node)
        elif isinstance(source, ast.Call):
            for function, frame in traced.trace.fell_off.items():
                if getattr(function, "name", None) == called_name(source):
                    yield from why_no_result(traced, frame)


def _what_gave_none(error: _Error, node: Any) -> Any:
    """Return what was assigned to a variable, if only one assignment gave it None."""
    sources = []
    for statement in error.traced.ran(ast.Assign):
        is_in_reach = statement in error.frame.counts or isinstance(node, ast.Attribute)
        gave_none = "NoneType" in error.traced.kinds(statement.value)
        if is_in_reach and gave_none and is_same_code(statement.targets[0], node):
            sources.append(statement.value)
    return sources[0] if len(sources) == 1 else node


def _where_operands_were_set(error: _Error) -> Iterator[Clue]:
    """The line that raises an error is often right, and was only handed a wrong value."""
    code, trace = error.code, error.traced.trace
    writes = [event for event in trace.events if event.kind == "write" and trace.has_all_events]
    latest = {w.name: w for w in writes if code.scope(w.node) is code.scope(error.node)}
    for operand in _operands(error.node):
        write = latest.get(getattr(operand, "id", ""))
        is_its_value = write and write.value == error.frame.values.get(operand)
        if write and is_its_value and _is_worked_out(write.node):
            seen = f"This is where `{write.name}` became {write.value.text}."
            yield Clue(Weight.ASIDE, "", write.node, "", seen, related=error.node)


def _is_worked_out(statement: Any) -> bool:
    """A loop's item, an argument and a plain starting value are seldom what is wrong."""
    return isinstance(statement, ast.Assign | ast.AugAssign | ast.Expr) and bool(reads(statement))


def _loop_that_asks(error: _Error) -> Iterator[Clue]:
    if loops := error.code.enclosing_loops(error.node):
        text = "This loop went on asking for input after the last line had been given."
        yield symptom(labels.READS_TOO_MUCH, getattr(loops[0], "test", loops[0]), text)


# A variable with no value


def _about_variable(error: _Error, node: ast.Name) -> Clue:
    code, name = error.code, node.id
    scope = code.scope(node)
    match code.statement(node):
        case ast.While(ast.Compare(item, [ast.In()])) if item is node:
            text = f"`while` only tests a condition. Unlike `for`, it gives `{name}` no value."
            return mistake(labels.NOT_SET_YET, node, text)
    if stores(scope, name):
        if isinstance(scope, Function) and error.name == "UnboundLocalError":
            return _not_set_yet(error, node, scope)
        return symptom(labels.NOT_SET_YET, node, f"`{name}` is used here before it has a value.")
    if outside := stores(code.source_of(node).runnable, name):
        text = (
            f"`{name}` gets its value outside any function, {code.on_line(outside[0])}, and "
            "that had not happened when this ran."
        )
        return symptom(labels.NEEDS_GLOBAL, node, text)
    return _unknown_name(code, node)


def _not_set_yet(error: _Error, node: ast.Name, function: Function) -> Clue:
    code, name = error.code, node.id
    text = f"`{name}` is used here before it has been given a value."
    if stores(code.source_of(node).runnable, name) or hasattr(builtins, name):
        text += (
            f" Because {function.name} assigns to `{name}`, it is a new variable there, "
            "and not the one outside."
        )
    statement = code.statement(node)
    setters = [use for use in stores(function, name) if code.statement(use) is not statement]
    if not setters:
        return symptom(labels.NOT_SET_YET, node, text)
    first = code.statement(setters[0])
    if isinstance(first, ast.For) and first in error.frame.counts:
        seen = f"The loop {code.on_line(first)} would set it, and ran zero times."
    else:
        seen = f"{code.line(setters[0]).capitalised} sets it, and had not done so yet."
    return symptom(labels.NOT_SET_YET, node, text, seen)


def _unknown_name(code: StudentCode, node: ast.Name) -> Clue:
    """Explain a name that nothing in reach ever sets."""
    name, scope = node.id, code.scope(node)
    text = f"Nothing called `{name}` exists here."
    owner = code.parents.get(scope)
    if isinstance(owner, ast.ClassDef) and name in _members(owner):
        advice = "It belongs to the object or its class, so it has to be reached through that."
        return mistake(labels.NEEDS_SELF, node, f"{text} {advice}").mended_by(f"self.{name}")
    homes = [f for f in code.all(ast.FunctionDef) if name in parameters(f) or stores(f, name)]
    known = _names_in_reach(code, node)
    meant = _name_that_was_meant(code, node, known)
    if homes:
        text += f" A variable of that name is in {homes[0].name}, and can be used only there."
    elif meant not in known and (advice := _missing_import(code, node)):
        return mistake(labels.NOT_IMPORTED, node, f"{text} {advice}")
    elif meant and meant != name:
        return misspelt(node, text, meant)
    unused = [parameter for parameter in parameters(scope) if not reads(scope, parameter)]
    if len(unused) == 1 and unused != ["self"] and not _is_called(code, node):
        text += f" The parameter `{unused[0]}` is never used."
    return symptom(labels.UNKNOWN_NAME, node, text)


def _is_called(code: StudentCode, node: ast.expr) -> bool:
    return getattr(code.parents[node], "func", None) is node


def _names_in_reach(code: StudentCode, node: ast.Name) -> list[str]:
    """Return the student's own names that could have been used where the node is."""
    scope, module = code.scope(node), code.source_of(node).runnable
    known = parameters(scope) + [use.id for use in stores(scope) + stores(module)]
    statement = code.statement(node)
    if isinstance(statement, ast.For):  # A loop cannot go over its own item.
        known = [name for name in known if name not in names_set(statement.target)]
    if _is_called(code, node):
        known += [part.name for part in module.body if isinstance(part, Function | ast.ClassDef)]
    return known


def _name_that_was_meant(code: StudentCode, node: ast.Name, known: list[str]) -> str:
    name = node.id
    if name in _FOREIGN_WORDS:
        return _FOREIGN_WORDS[name]
    if _is_called(code, node):
        return closest(name, known) or closest(name, dir(builtins), 0.8)
    # A name that is spelt the same way again and again was meant, and just has no value.
    return "" if len(reads(code.scope(node), name)) > 1 else closest(name, known)


def _missing_import(code: StudentCode, node: ast.Name) -> str:
    """Return a sentence about the import that the name needs, or nothing."""
    if node.id in sys.stdlib_module_names and isinstance(code.parents[node], ast.Attribute):
        return "There is a module of that name, and it has not been imported."
    if node.id in _IN_MODULES:
        return f"The module `{_IN_MODULES[node.id]}` has one, which is not imported."
    return ""


# An attribute that is not there


def _about_attribute(error: _Error, node: ast.Attribute) -> Clue | None:
    owner = error.frame.value(node.value)
    if owner is None:
        return None
    for own_class in error.code.all(ast.ClassDef):
        if own_class.name == owner.kind:
            return _attribute_of_own_class(error, node, own_class)
    quoted = error.code.quote(node.value)
    text = f"{quoted} is {kind_in_words(owner.kind)} here, which has no `{node.attr}`."
    built_in = getattr(builtins, owner.kind, None)
    meant = closest(node.attr, dir(built_in), 0.8) if isinstance(built_in, type) else ""
    if meant and meant != node.attr:
        return misspelt(node, text, meant)
    values = error.traced.values_in_words(error.frame, [node.value])
    seen = "" if owner.kind == "NoneType" else here(values)
    return symptom(labels.NO_SUCH_ATTRIBUTE, node, text, seen)


def _attribute_of_own_class(error: _Error, node: ast.Attribute, owner: ast.ClassDef) -> Clue:
    code = error.code
    text = f"This {owner.name} has nothing called `{node.attr}`."
    members = _members(owner)
    if not _is_called(code, node):
        methods = {method.name for method in within(owner, ast.FunctionDef)}
        members = [name for name in members if name not in methods]
    if node.attr not in members and (meant := closest(node.attr, members)):
        return misspelt(node, text, meant)
    for setter in _attributes_set(owner):
        has_run = code.statement(setter) in error.traced.counts
        if setter.attr == node.attr and setter is not node and not has_run:
            seen = f"{code.line(setter).capitalised} sets it, and had not run."
            return symptom(labels.NO_SUCH_ATTRIBUTE, node, text, seen)
    return symptom(labels.NO_SUCH_ATTRIBUTE, node, text)


def _attributes_set(owner: ast.ClassDef) -> list[ast.Attribute]:
    attributes = [node for node in ast.walk(owner) if isinstance(node, ast.Attribute)]
    return [node for node in attributes if isinstance(node.ctx, ast.Store)]


def _members(owner: ast.ClassDef) -> list[str]:
    """Return the names of its methods and variables, and of the attributes that its code sets."""
    methods = [method.name for method in within(owner, ast.FunctionDef)]
    variables = [variable.id for variable in stores(owner)]
    return methods + variables + [attribute.attr for attribute in _attributes_set(owner)]


# An item that cannot be had


def _about_subscript(error: _Error, node: ast.Subscript) -> Clue | None:
    owner, index = error.frame.value(node.value), error.frame.value(node.slice)
    if owner is None:
        return None
    whole, part = error.code.quote(node), error.code.quote(node.value)
    if error.name == "IndexError" and index and owner.size is not None:
        seen = f"{whole} asks for position {index.text}, and {part} {_positions(owner.size)}."
        text = f"This asks for a position that {part} does not have."
        shrunk = _shrunk_in_loop(error, node, owner.size, seen)
        return shrunk or symptom(labels.INDEX_OUT_OF_RANGE, node, text, seen)
    if error.name == "KeyError" and index:
        seen = f"{whole} asks for the key {index.text}, and {part} is {owner.text}."
        text = f"This asks for a key that is not in {part}."
        return symptom(labels.MISSING_KEY, node, text, seen)
    return _wrongly_indexed(error, node, owner, index) if error.name == "TypeError" else None


def _positions(size: int) -> str:
    if size == 0:
        return "is empty"
    if size == 1:
        return "has 1 item, at position 0"
    return f"has {counted(size, 'item')}, at positions 0 to {size - 1}"


def _shrunk_in_loop(error: _Error, node: ast.Subscript, size: int, seen: str) -> Clue | None:
    """Find a loop whose range was worked out from a length that no longer holds."""
    code = error.code
    loops = [loop for loop in code.enclosing_loops(node) if isinstance(loop, ast.For)]
    for loop in loops:
        for part in ast.walk(loop.iter):
            match part:
                case ast.Call(ast.Name("len"), [items]) if is_same_code(items, node.value):
                    before = error.frame.values.get(items)
                    if before and (before.size or 0) > size:
                        text = (
                            f"{code.quote(items)} gets shorter inside the loop "
                            f"{code.on_line(loop)}, whose range was fixed when it began."
                        )
                        seen += f" It had {before.size} when the loop began."
                        return mistake(labels.SHRINKS_IN_LOOP, node, text, seen)
    return None


def _wrongly_indexed(
    error: _Error, node: ast.Subscript, owner: Value, index: Value | None
) -> Clue | None:
    part, kind = error.code.quote(node.value), kind_in_words(owner.kind)
    if owner.kind in CALLABLES:
        text = f"{part} is a function, which is called with round brackets, not square ones."
        return mistake(labels.WRONG_BRACKETS, node, text)
    if "not subscriptable" in error.message:
        text = f"{part} is {kind} here, which has no positions to ask for."
        return symptom(labels.NOT_A_SEQUENCE, node, text, error.operand_values())
    if owner.kind in ("str", "tuple") and _UNCHANGEABLE in error.message:
        text = f"{part} is {kind}, and its items cannot be changed."
        return mistake(labels.CANNOT_BE_CHANGED, node, text)
    if owner.kind in _INDEXABLE and index and index.kind != "int":
        text = f"A position must be a whole number, and this is {kind_in_words(index.kind)}."
        return symptom(labels.NOT_A_POSITION, node, text, error.operand_values())
    return None


# Other errors


def _about_call(error: _Error, node: ast.Call) -> Clue | None:
    called, function = error.frame.value(node.func), error.code.quote(node.func)
    if called and f"'{called.kind}' object is not callable" in error.message:
        text = f"{function} is {kind_in_words(called.kind)} here, and cannot be called."
        if isinstance(node.func, ast.Name) and hasattr(builtins, node.func.id):
            text += " A variable has taken the name of Python's own function."
        elif called.kind in (*_INDEXABLE, "dict"):
            text += " An item is picked out with square brackets."
        return mistake(labels.NOT_CALLABLE, node, text)
    is_about_arguments = re.search(r"\(\) (takes|missing|got) .*argument", error.message)
    if error.name == "TypeError" and is_about_arguments:
        text = f"This call does not give {function} the arguments that it takes."
        return symptom(labels.WRONG_ARGUMENTS, node, text)
    return None


def _about_raise(error: _Error, node: ast.Raise | ast.Assert) -> Clue:
    """Say which condition led to the student's own `raise` or `assert`."""
    text = "This line raises an error."
    if error.traced.should_raise:
        text = "This line raises a different error from the one that is needed."
    parent = error.code.parents[node]
    test = node.test if isinstance(node, ast.Assert) else getattr(parent, "test", None)
    if test is None or test not in error.frame.values:
        return symptom(labels.RAISES_ERROR, node, text)
    truth = "true" if isinstance(node, ast.Raise) and node in parent.body else "false"
    parts = _operands(test) if isinstance(test, ast.Compare) else variables_in(test)
    values = error.traced.values_in_words(error.frame, parts)
    seen = sentence(f"{error.code.quote(test)} was {truth}", values)
    return symptom(labels.RAISES_ERROR, node, text, seen)


def _about_any_error(error: _Error) -> Clue:
    node = error.node
    for pattern, label, text in _KNOWN_MESSAGES:
        if re.search(pattern, f"{error.name}: {error.message}"):
            return symptom(label, node, text, error.operand_values())
    if "not iterable" in error.message and (clue := _not_iterable(error)):
        return clue
    if error.name == "TypeError":
        return _wrong_kinds(error)
    if isinstance(node, ast.For):
        return symptom(labels.RAISES_ERROR, node, "The error comes from going round this loop.")
    return symptom(labels.RAISES_ERROR, node, "The error comes from here.", error.operand_values())


def _not_iterable(error: _Error) -> Clue | None:
    node = error.node
    if isinstance(node, ast.AugAssign):
        match [error.frame.value(operand) for operand in _operands(node)]:
            case [Value("list" | "tuple"), Value()]:
                text = "+= joins a sequence of items to a list, and this is a single item."
                clue = mistake(labels.ADDS_ITEM_TO_LIST, node, text, error.operand_values())
                return clue.mended_by(f"[{error.code.text(node.value)}]", first=node.value)
    if isinstance(node, ast.For) and (items := error.frame.value(node.iter)):
        text = f"A for loop needs a sequence or a range, not {kind_in_words(items.kind)}."
        seen = f"{error.code.quote(node.iter)} is {with_kind(items)}."
        return symptom(labels.NOT_A_SEQUENCE, node, text, seen)
    return None


def _wrong_kinds(error: _Error) -> Clue:
    node, seen = error.node, error.operand_values(with_kinds=True)
    values = [error.frame.value(operand) for operand in _operands(node)]
    kinds = {value.kind for value in values if value}
    are_mixed = len(kinds) > 1 and not kinds <= NUMBERS
    if are_mixed and isinstance(node, ast.BinOp | ast.AugAssign | ast.Compare):
        verb = "compared" if isinstance(node, ast.Compare) else "combined"
        text = f"These values are of different kinds, and cannot be {verb} in this way."
        return symptom(labels.MIXED_KINDS, node, text, seen)
    text = "This is given a kind of value that it cannot work with."
    given = [error.frame.value(part) for part in node.args] if isinstance(node, ast.Call) else []
    if given and all(given) and called_name(node):
        arguments = listed([with_kind(value) for value in given if value])
        seen = f"`{called_name(node)}` cannot work with {arguments}."
    return symptom(labels.WRONG_KIND_OF_VALUE, node, text, seen)
