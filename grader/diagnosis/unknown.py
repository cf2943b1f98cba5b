"""Why a name or an attribute had no value where the failing call used it."""

from __future__ import annotations

import ast
import builtins
import sys
from typing import Any

from grader.diagnosis.clues import (
    Clue,
    Sighting,
    Weight,
    kind_in_words,
)
from grader.diagnosis.code import Function, names, parameters, within
from grader.diagnosis.trace import Frame
from grader.feedback.errors import closest

_IN_MODULES = {
    **dict.fromkeys(["OrderedDict", "Counter", "defaultdict", "deque"], "collections"),
    **dict.fromkeys(["sqrt", "floor", "ceil"], "math"),
    **{"itemgetter": "operator", "randint": "random", "deepcopy": "copy"},
}
_FOREIGN_WORDS = {"true": "True", "false": "False", "none": "None", "null": "None"}


class Unknown:
    """`node` is what raised the error, in `frame`."""

    def __init__(self, sighting: Sighting, frame: Frame, node: Any) -> None:
        self._sighting = sighting
        self._code = sighting.code
        self._frame = frame
        self._name = sighting.entry.error
        self._node = node

    def _clue(self, label: str, text: str, seen: str = "", certain: bool = False) -> Clue:
        return Clue(Weight.MISTAKE if certain else Weight.SYMPTOM, label, self._node, text, seen)

    def name(self, node: ast.Name) -> Clue | None:
        name, scope = node.id, self._code.scope(node)
        if self._name not in ("NameError", "UnboundLocalError"):
            return None
        setters = names(scope, ast.Store, name)
        if setters and isinstance(scope, Function) and self._name == "UnboundLocalError":
            return self._not_set_yet(node, scope, setters)
        if setters:
            return self._clue("not-set-yet", f"`{name}` is used here before it has a value.")
        unknown = f"Nothing called `{name}` exists here."
        module = self._code.source_of(node).runnable
        if outside := names(module, ast.Store, name):
            text = (
                f"`{name}` gets its value outside any function, on line {outside[0].lineno}, and "
                "that had not happened when this ran."
            )
            return self._clue("needs-global", text)
        owner = self._code.parents.get(scope)
        if isinstance(owner, ast.ClassDef) and name in _members(owner):
            advice = "It belongs to the object or its class, so it has to be reached through that."
            return self._clue("needs-self", f"{unknown} {advice}", certain=True)
        known = [*parameters(scope), *(each.id for each in names(scope, ast.Store))]
        known += [each.id for each in names(module, ast.Store)]
        if isinstance(
            loop := self._code.statement(node), ast.For
        ):  # it cannot go over its own item
            items = {each.id for each in names(loop.target, ast.Store)}
            known = [each for each in known if each not in items]
        is_called = getattr(self._code.parents[node], "func", None) is node
        if is_called:
            known += [
                each.name for each in module.body if isinstance(each, Function | ast.ClassDef)
            ]
        elsewhere = [
            function.name
            for function in self._code.all(ast.FunctionDef)
            if name in parameters(function) or names(function, ast.Store, name)
        ]
        close = _FOREIGN_WORDS.get(name) or closest(name, known)
        close = close or (closest(name, dir(builtins), 0.8) if is_called else "")
        # A name that is spelt the same way again and again was meant, and has no value.
        if name not in _FOREIGN_WORDS and not is_called and len(names(scope, ast.Load, name)) > 1:
            close = ""
        is_dotted = isinstance(self._code.parents[node], ast.Attribute)
        if name in sys.stdlib_module_names and is_dotted and not (close in known or elsewhere):
            text = f"{unknown} There is a module of that name, and it has not been imported."
            return self._clue("not-imported", text, certain=True)
        if name in _IN_MODULES and not (close in known or elsewhere):
            text = f"{unknown} The module `{_IN_MODULES[name]}` has one, which is not imported."
            return self._clue("not-imported", text, certain=True)
        if elsewhere:
            unknown += f" A variable of that name is in {elsewhere[0]}, and can be used only there."
        elif close and close != name:
            return self._clue("misspelt", f"{unknown} Did you mean `{close}`?", certain=True)
        unused = [each for each in parameters(scope) if not names(scope, ast.Load, each)]
        if len(unused) == 1 and unused != ["self"] and not is_called:
            unknown += f" The parameter `{unused[0]}` is never used."
        return self._clue("unknown-name", unknown)

    def _not_set_yet(self, node: ast.Name, scope: Any, setters: list[ast.Name]) -> Clue:
        text = f"`{node.id}` is used here before it has been given a value."
        module = self._code.source_of(node).runnable
        if names(module, ast.Store, node.id) or hasattr(builtins, node.id):
            text += (
                f" Because {scope.name} assigns to `{node.id}`, it is a new variable there, "
                "and not the one outside."
            )
        statement = self._code.statement(node)
        others = [each for each in setters if self._code.statement(each) is not statement]
        seen = f"Line {others[0].lineno} sets it, and had not done so yet." if others else ""
        loop = self._code.statement(others[0]) if others else None
        if isinstance(loop, ast.For) and loop is not statement and loop in self._frame.counts:
            seen = f"The loop on line {loop.lineno} would set it, and ran zero times."
        return self._clue("not-set-yet", text, seen)

    def attribute(self, node: ast.Attribute) -> Clue | None:
        owner = self._frame.value(node.value)
        if self._name != "AttributeError" or owner is None:
            return None
        classes = [each for each in self._code.all(ast.ClassDef) if each.name == owner.kind]
        if not classes:
            kind = getattr(builtins, owner.kind, None)
            close = closest(node.attr, dir(kind), 0.8) if isinstance(kind, type) else ""
            text = (
                f"{self._code.quote(node.value)} is {kind_in_words(owner.kind)} here, which has no "
                f"`{node.attr}`."
            )
            if close and close != node.attr:
                return self._clue("misspelt", f"{text} Did you mean `{close}`?", certain=True)
            told = self._sighting.tell(self._frame, [node.value]) * (owner.kind != "NoneType")
            return self._clue("no-such-attribute", text, told and f"Here {told}.")
        text = f"This {owner.kind} has nothing called `{node.attr}`."
        members = _members(classes[0])
        if getattr(self._code.parents[node], "func", None) is not node:
            methods = {each.name for each in within(classes[0], ast.FunctionDef)}
            members = [name for name in members if name not in methods]
        if node.attr not in members and (close := closest(node.attr, members)):
            return self._clue("misspelt", f"{text} Did you mean `{close}`?", certain=True)
        setters = [
            each
            for each in ast.walk(classes[0])
            if isinstance(each, ast.Attribute) and each.attr == node.attr and each is not node
            if isinstance(each.ctx, ast.Store)
            and self._code.statement(each) not in self._sighting.counts
        ]
        seen = f"Line {setters[0].lineno} sets it, and had not run." if setters else ""
        return self._clue("no-such-attribute", text, seen)


def _members(owner: ast.ClassDef) -> list[str]:
    """Its methods and variables, and the attributes that its code sets."""
    found = [each.name for each in within(owner, ast.FunctionDef)]
    found += [each.id for each in names(owner, ast.Store)]
    stored = (each for each in ast.walk(owner) if isinstance(each, ast.Attribute))
    return found + [each.attr for each in stored if isinstance(each.ctx, ast.Store)]
