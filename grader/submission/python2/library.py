"""Uses of built-ins that work in Python 2 and are sure to raise in Python 3.

What merely means something else in Python 3, such as returning `filter(...)`, is no evidence.
"""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Container, Iterator
from functools import cached_property

OLD_MEMBERS = {
    "sys": ("maxint",),
    "string": ("letters", "lowercase", "uppercase"),
    "itertools": ("izip", "imap", "ifilter", "izip_longest", "ifilterfalse"),
}
_BUILT_INS = {"xrange", "raw_input", "reduce", "cmp", "unicode", "basestring", "long", "unichr"}
_METHODS = ("iterkeys", "itervalues", "iteritems")
_ITERATORS = ("map", "filter", "zip")
_VIEWS = ("keys", "values", "items")
_DICTS = ("dict", "fromkeys", "defaultdict", "OrderedDict", "Counter")
_LIST_METHODS = ("append", "extend", "insert", "pop", "remove", "reverse", "sort")
# With these, `+` may well take a range or an iterator.
_OWN_ADDITION = ("__add__", "__radd__", "numpy", "pandas")
_PYTHON3_RAISES = ("NameError", "AttributeError", "TypeError", "ImportError")
_ASKS_THE_VERSION = re.compile(
    r"version(?:_info)?|hasattr|(?:is_?)?py(?:thon)?_?(?:[23]|version)", re.IGNORECASE
)


def python2_only_use(nodes: list[ast.AST], own: Container[str]) -> str:
    """The first such use and its line, or nothing. `own` has the names that the student binds."""
    reader = _Reader(nodes, own)
    uses = [
        (node.lineno, use)
        for node in nodes
        if isinstance(node, ast.expr | ast.ImportFrom)
        and (use := reader.use(node))
        and node not in reader.guarded
    ]
    return "{1} on line {0}".format(*min(uses)) if uses else ""


def old_member_imported(node: ast.ImportFrom) -> str:
    old = () if node.level else OLD_MEMBERS.get(node.module or "", ())
    return next((f"{node.module}.{alias.name}" for alias in node.names if alias.name in old), "")


class _Reader:
    def __init__(self, nodes: list[ast.AST], own: Container[str]) -> None:
        self._nodes = nodes
        self._own = own

    def use(self, node: ast.expr | ast.ImportFrom) -> str:
        if isinstance(node, ast.ImportFrom):
            return old_member_imported(node)
        match node:
            case ast.Name(name):
                return name if name in _BUILT_INS and name not in self._own else ""
            case ast.Attribute(ast.Name(module), name) if name in OLD_MEMBERS.get(module, ()):
                return f"{module}.{name}" if module not in self._variables else ""
            case ast.Attribute(_, "has_key" as name):
                return name if self._free(name) else ""
            case ast.Call(ast.Attribute(_, name), []) if name in _METHODS:  # not six.iteritems(d)
                return name if self._free(name) else ""
            case ast.Call(ast.Name("sorted" as name) | ast.Attribute(_, "sort" as name), _, named):
                if self._free(name) and any(keyword.arg == "cmp" for keyword in named):
                    return "cmp= in sorting"
        for value, makers in self._needing_a_list(node):
            if (maker := self._maker(value)) in makers:
                return f"the result of {maker}() as a list"
        return ""

    def _free(self, name: str) -> bool:
        return name not in self._own

    def _needing_a_list(self, node: ast.expr) -> Iterator[tuple[ast.expr, tuple[str, ...]]]:
        """Each operand, with the functions whose Python 3 results cannot stand there."""
        every = ("range", *_ITERATORS, *_VIEWS)
        match node:
            case ast.BinOp(left, ast.Add(), right) if all(map(self._free, _OWN_ADDITION)):
                yield from ((left, every), (right, every))
            case ast.Subscript(value, _, context):
                yield value, every[1:] if isinstance(context, ast.Load) else every
            case ast.Call(ast.Attribute(value, method)) if method in _LIST_METHODS:
                yield value, every
            case ast.Call(ast.Attribute(value, "index" | "count")):
                yield value, every[1:]
            case ast.Call(ast.Name("len" | "reversed" as name), [value]) if self._free(name):
                yield value, _ITERATORS

    def _maker(self, value: ast.expr | None) -> str:
        """The built-in that is sure to have made `value`, or nothing."""
        makers = set(map(self._called, self._sources(value)))
        return makers.pop() if len(makers) == 1 else ""

    def _called(self, value: ast.expr | None) -> str:
        match value:
            case ast.Call(ast.Name(name)) if self._free(name):
                return name if name == "range" or name in _ITERATORS else ""
            case ast.Call(ast.Attribute(owner, name), []) if name in _VIEWS:
                return name if all(map(_is_dict, self._sources(owner))) else ""
        return ""

    def _sources(self, value: ast.expr | None) -> list[ast.expr | None]:
        """All that the file ever assigns to a variable of this name. None is an unknown value."""
        return self._variables.get(value.id, [None]) if isinstance(value, ast.Name) else [value]

    @cached_property
    def _variables(self) -> dict[str, list[ast.expr | None]]:
        assigned = {
            target: node.value
            for node in self._nodes
            if isinstance(node, ast.Assign)
            for target in node.targets
        }
        variables = defaultdict(list)
        for node in self._nodes:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                variables[node.id].append(assigned.get(node))
            elif isinstance(node, ast.arg):
                variables[node.arg].append(None)
            elif isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    variables[alias.asname or alias.name].append(None)
        return variables

    @cached_property
    def guarded(self) -> set[ast.AST]:
        """Whatever is in code that was written to run in both Pythons."""
        guarded: set[ast.AST] = set()
        for node in self._nodes:
            if node not in guarded and _allows_for_python3(node):
                guarded.update(ast.walk(node))
        return guarded


def _is_dict(value: ast.expr | None) -> bool:
    match value:
        case ast.Call(ast.Name(name) | ast.Attribute(_, name)):
            return name in _DICTS
    return isinstance(value, ast.Dict | ast.DictComp)


def _allows_for_python3(node: ast.AST) -> bool:
    match node:
        case ast.If(test) | ast.IfExp(test):
            return any(map(_ASKS_THE_VERSION.fullmatch, _words(test)))
        case ast.Try([ast.Assign(_, ast.Name()) | ast.Expr(ast.Name()) | ast.ImportFrom(), *_]):
            return True  # try: input = raw_input
        case ast.Try(_, handlers):
            caught = {word for handler in handlers if handler.type for word in _words(handler.type)}
            return not caught.isdisjoint(_PYTHON3_RAISES)
    return False


def _words(expression: ast.expr) -> Iterator[str]:
    for node in ast.walk(expression):
        match node:
            case ast.Name(word) | ast.Attribute(_, word):
                yield word
