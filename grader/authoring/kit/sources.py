"""The part of a suite's Python that its visible tests reach."""

from __future__ import annotations

import ast
import itertools
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from grader.analysis.mentions import DEFINITIONS, mentions, parse
from grader.authoring.archive import Contents
from grader.model.text import decode

# pytest, unittest and Python use these without any code naming them.
_USED_UNNAMED = re.compile(r"(pytest|set_?up|tear_?down|load_tests$|__(?!all__))", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class _Part:
    """A top-level statement, or one of the names that it imports."""

    node: ast.AST
    defines: frozenset[str]  # empty when it is needed whether or not anything names it


def _parts(tree: ast.Module, is_test: bool, named_in_hidden: Collection[str]) -> Iterator[_Part]:
    variables: set[str] = set()
    for node in tree.body:
        if isinstance(node, ast.ImportFrom) and node.module != "__future__":
            for alias in node.names:
                name = alias.asname or alias.name
                always = name == "*" or (is_test and name.lower().startswith("test"))
                yield _Part(alias, frozenset() if always else frozenset({name}))
            continue
        names: set[str] = set()
        if isinstance(node, DEFINITIONS):
            # A decorator may register what it decorates, as `fixture(autouse=True)` does.
            registered = node.decorator_list and node.name not in named_in_hidden
            collected = isinstance(node, ast.ClassDef) or node.name.startswith("test")
            names = set() if registered or (is_test and collected) else {node.name}
        elif (changed := set(_changed(node, variables))) and "" not in changed:
            names = changed
            variables |= changed
        yield _Part(node, frozenset(() if any(map(_USED_UNNAMED.match, names)) else names))


def _changed(node: ast.AST, variables: Collection[str]) -> Iterator[str]:
    """The module's variables that a statement sets or fills, and "" for any other effect."""
    match node:
        case ast.Name(name):
            yield name
        case ast.Assign(parts) | ast.Tuple(parts) | ast.List(parts):
            for part in parts:
                yield from _changed(part, variables)
        case ast.For(body=body, orelse=otherwise) | ast.If(body=body, orelse=otherwise):
            for statement in (*body, *otherwise):
                yield from _changed(statement, variables)
        case ast.AnnAssign(target) | ast.AugAssign(target):
            yield from _changed(target, variables)
        case ast.Subscript(ast.Name(name)) | ast.Expr(ast.Call(ast.Attribute(ast.Name(name)))):
            yield name if name in variables else ""
        case _:
            yield ""


def pruned(sources: Contents, tests: Collection[str], named_in_hidden: Collection[str]) -> Contents:
    """The sources, less the top-level definitions that nothing in `tests` leads to."""
    trees = {name: parse(data) for name, data in sources.items()}
    unused = [
        p for name, tree in trees.items() for p in _parts(tree, name in tests, named_in_hidden)
    ]
    wanted: set[str] = set()
    while used := {part for part in unused if not part.defines or part.defines & wanted}:
        unused = [part for part in unused if part not in used]
        wanted = wanted.union(*(mentions(part.node) for part in used))
    dropped = {part.node for part in unused}
    return {name: _without(dropped, sources[name], tree) for name, tree in trees.items()}


def _without(dropped: Collection[ast.AST], data: bytes, tree: ast.Module) -> bytes:
    """A statement goes with the comments above it, and the rest stays as it was written."""
    if not any(node in dropped for node in ast.walk(tree)):
        return data
    lines = [f"{line}\n" for line in decode(data).removesuffix("\n").split("\n")]
    if any(one.end_lineno == other.lineno for one, other in itertools.pairwise(tree.body)):
        return _without_lines_shared(dropped, tree)
    kept, start = [], 0
    for node in tree.body:
        end = node.end_lineno or node.lineno
        if isinstance(node, ast.ImportFrom) and any(name in dropped for name in node.names):
            if names := [name for name in node.names if name not in dropped]:
                shorter = ast.unparse(ast.ImportFrom(node.module, names, node.level))
                kept += [*lines[start : node.lineno - 1], f"{shorter}\n"]
        elif node not in dropped:
            kept += lines[start:end]
        start = end
    return "".join(kept).encode()


def _without_lines_shared(dropped: Collection[ast.AST], tree: ast.Module) -> bytes:
    spread_out = f"{ast.unparse(tree)}\n".encode()
    again = parse(spread_out)
    pairs = zip(ast.walk(tree), ast.walk(again), strict=False)
    return _without({new for old, new in pairs if old in dropped}, spread_out, again)


def function_bodies(sources: Mapping[str, bytes]) -> dict[str, str]:
    """Where each function of some substance is, keyed by its code without the docstring."""
    bodies = {}
    for name, data in sources.items():
        for node in ast.walk(parse(data)) if name.endswith(".py") else ():
            if isinstance(node, ast.FunctionDef):
                code = ast.Module(node.body[ast.get_docstring(node) is not None :], [])
                if sum(isinstance(each, ast.stmt) for each in ast.walk(code)) >= 3:
                    bodies[ast.dump(code)] = f"{node.name} in {name}"
    return bodies
