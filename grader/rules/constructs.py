"""Finding the places where a submission uses a banned name, method, piece of syntax or import."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from grader.analysis.program import BUILTINS, Program, standard_spelling
from grader.analysis.scopes import Binding, Module, Place, Use, called_name, text_of
from grader.model.assignment import Bans
from grader.sandbox.child.syntax_keys import SYNTAX_KEYS


class Construct(NamedTuple):
    kind: str  # "name", "method", "syntax" or "import"
    name: str
    use: Use


def find_constructs(program: Program, bans: Bans) -> Iterator[Construct]:
    for module in program.modules:
        yield from _Finder(program, module, bans).constructs()


class _Finder:
    def __init__(self, program: Program, module: Module, bans: Bans) -> None:
        self.program = program
        self.module = module
        self.bans = bans

    def constructs(self) -> Iterator[Construct]:
        for node_type, key in SYNTAX_KEYS.items():
            if key in self.bans.syntax:
                for use in self.module.all(getattr(ast, node_type)):
                    yield Construct("syntax", key, use)
        for use in self.module.all(ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.alias):
            node = use.node
            if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
                continue
            if isinstance(node, ast.Name):
                if node.id in self.bans.names and self.program.lookup(node.id, use) is None:
                    yield from self._builtin(node.id, use)
            elif isinstance(node, ast.Attribute):
                yield from self._attribute(node.value, node.attr, use)
            elif isinstance(node, ast.Subscript):
                if text_of(node.slice) in self.bans.names and self._is_builtins(node.value, use):
                    yield from self._builtin(text_of(node.slice), use)
            elif isinstance(node, ast.Call):
                yield from self._call(node, use)
            elif isinstance(node, ast.alias):
                yield from self._import(node.name, use)

    def _builtin(self, name: str, use: Use) -> Iterator[Construct]:
        if use.node not in self._only_named:
            yield Construct("name", name, use)

    def _is_builtins(self, node: ast.expr, use: Use) -> bool:
        return self.program.path(node, use.place) in (BUILTINS, f"{BUILTINS}.__dict__")

    def _attribute(self, owner: ast.expr, name: str, use: Use) -> Iterator[Construct]:
        if name in self.bans.names and self._is_builtins(owner, use):
            yield from self._builtin(name, use)
        elif name in self.bans.methods and (
            self.program.is_builtin_value(owner, use.place)
            or not (self._is_own_attribute(name) or self._is_from_a_module(owner, use.place))
        ):
            yield Construct("method", name, use)

    def _call(self, call: ast.Call, use: Use) -> Iterator[Construct]:
        function = called_name(call)
        if function == "getattr" and len(call.args) > 1:
            if self.program.path(call.func, use.place) == f"{BUILTINS}.getattr":
                yield from self._attribute(call.args[0], text_of(call.args[1]), use)
        elif function == "methodcaller" and call.args:
            name = text_of(call.args[0])
            if name in self.bans.methods and not self._is_own_attribute(name):
                yield Construct("method", name, use)
        elif module := self.program.imported_by(call, use.place):
            yield from self._import(module, use)

    def _import(self, path: str, use: Use) -> Iterator[Construct]:
        if self.program.is_own(path):
            return
        owner, _, name = standard_spelling(path).partition(".")
        if owner == BUILTINS and name in self.bans.names:
            yield Construct("name", name, use)
        for banned in self.bans.imports:
            if f"{path}.".startswith(f"{banned}."):
                yield Construct("import", banned, use)

    def _is_own_attribute(self, name: str) -> bool:
        return any(name in module.attribute_names for module in self.program.modules)

    def _is_from_a_module(self, node: ast.expr, place: Place) -> bool:
        """Whether `node` may be a module, as in `re.split`, or an object of an imported class."""
        candidates = [(node, place)]
        if isinstance(node, ast.Name):
            bindings = self.program.lookup(node.id, Use(node, place)) or []
            if any(binding.imported for binding in bindings):
                return True
            candidates += [(each.value, each.place) for each in bindings if each.value]
        for value, where in candidates:
            is_object = isinstance(value, ast.Call) and called_name(value)[:1].isupper()
            if is_object or self.program.path(value, where):
                return True
        return False

    @cached_property
    def _only_named(self) -> set[ast.AST]:
        """Expressions whose value is compared or named as a type, and so is never called."""
        called = {getattr(use.node, "func", None) for use in self.module.all(ast.Call)}
        roots: list[ast.expr] = []
        for node, _ in self.module.all(ast.Call, ast.Compare, ast.Subscript, ast.MatchClass):
            if isinstance(node, ast.Call) and called_name(node) in ("isinstance", "issubclass"):
                roots += node.args
            elif isinstance(node, ast.Compare):
                roots += [node.left, *node.comparators]
            elif isinstance(node, ast.Subscript) and node not in called:
                roots.append(node.slice)
                if isinstance(node.value, ast.Name):
                    roots.append(node.value)  # `set[str]`
            elif isinstance(node, ast.MatchClass):
                roots.append(node.cls)
        named = _with_elements(roots)
        return named | _with_elements(self._values_only_named(named))

    def _values_only_named(self, named: set[ast.AST]) -> list[ast.expr]:
        """The tuple in `KINDS = (list, set)`, if `KINDS` serves only such checks."""
        only_named: dict[Binding, bool] = {}
        for use in self.module.all(ast.Name):
            for binding in self.program.lookup(getattr(use.node, "id", ""), use) or []:
                only_named[binding] = only_named.get(binding, True) and use.node in named
        return [binding.value for binding, only in only_named.items() if only and binding.value]


def _with_elements(roots: list[ast.expr]) -> set[ast.AST]:
    """`roots`, and the parts of `(list, set)` and `list | set` among them."""
    found: set[ast.AST] = set()
    while roots:
        node = roots.pop()
        if not isinstance(node, ast.Call):
            found.add(node)
        if isinstance(node, ast.Tuple | ast.List):
            roots += node.elts
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
            roots += [node.left, node.right]
    return found
