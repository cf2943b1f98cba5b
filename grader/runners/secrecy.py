"""A suite's Python without some of its tests, and without whatever only they use.

What is left keeps its line numbers. Anything that might be needed stays.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterator, Mapping

from grader.analysis.mentions import FUNCTIONS, mentions, parse
from grader.model.text import decode

Place = tuple[str, int]  # a file, and the first line of a function or of its first decorator
# Python and the frameworks use these without any code naming them.
_IMPLICIT = ("__", "pytest", "setup", "teardown", "asyncsetup", "asyncteardown", "load_tests")


def _first_line(node: ast.stmt) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))


class _Part:
    """A statement of a module or a class. `defines` is empty unless it is there for its names."""

    def __init__(self, path: str, node: ast.stmt, owner: _Part | None) -> None:
        self.path, self.node, self.owner = path, node, owner
        self.defines = _defined_by(node)
        heading = (
            [*node.bases, *node.keywords, *node.decorator_list]
            if isinstance(node, ast.ClassDef)
            else [node]
        )
        self.mentions = set().union(*map(mentions, heading))
        if isinstance(node, ast.ImportFrom):
            self.mentions = set()  # it is the use of a name that counts, and `_cut` trims this


def _defined_by(node: ast.stmt) -> set[str]:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            implicit = (
                node.name.lower().replace("_", "", node.name[:1] != "_").startswith(_IMPLICIT)
            )
            automatic = any("autouse" in mentions(each) for each in node.decorator_list)
            return set() if implicit or automatic or node.name == "load_tests" else {node.name}
        case (
            ast.Assign([ast.Name(name)])
            | ast.AnnAssign(ast.Name(name))
            | ast.AugAssign(ast.Name(name))
        ):
            return set() if name.startswith(_IMPLICIT) else {name}
    return set()


def _parts(path: str, body: list[ast.stmt], owner: _Part | None = None) -> Iterator[_Part]:
    for node in body:
        yield (part := _Part(path, node, owner))
        if isinstance(node, ast.ClassDef):
            yield from _parts(path, node.body, part)


def _closure(names: set[str], parts: list[_Part], aliases: Mapping[str, str]) -> set[_Part]:
    """The parts that those names lead to. A class brings the members that need no naming."""
    found: set[_Part] = set()
    while True:
        names = names | {aliases[name] for name in names & aliases.keys()}
        more = {
            p for p in parts if p.defines & names or (p.owner in found and not p.defines)
        } - found
        if not more:
            return found
        found |= more
        names = names.union(*(part.mentions for part in more))


def without_tests(
    sources: Mapping[str, bytes],
    hidden: Collection[Place],
    kept: Collection[Place],
    kept_classes: Collection[str],
    elsewhere: Collection[str] = (),
) -> dict[str, bytes]:
    """`elsewhere` is what is mentioned by tests that are not among `sources` at all."""
    secret = {place for place in hidden if place not in kept}
    if not (secret or elsewhere):
        return dict(sources)
    trees = {path: parse(data) for path, data in sources.items()}
    functions = [
        (path, node)
        for path, tree in trees.items()
        for node in ast.walk(tree)
        if isinstance(node, FUNCTIONS) and (path, _first_line(node)) in secret
    ]
    nodes = {node for _, node in functions}
    everything = [part for path, tree in trees.items() for part in _parts(path, tree.body)]
    parts = [part for part in everything if part.node not in nodes]
    aliases = {
        alias.asname: alias.name
        for part in parts
        if isinstance(part.node, ast.ImportFrom)
        for alias in part.node.names
        if alias.asname
    }
    # Every test that stays is needed, with its class, even if a hidden one mentions it.
    needed = {part for part in parts if (part.path, _first_line(part.node)) in kept}
    needed |= {part for part in parts if part.defines & {*kept_classes}}
    theirs = set(elsewhere).union(*map(mentions, nodes))
    theirs |= {
        n for part in everything if part.node in nodes and part.owner for n in part.owner.defines
    }
    candidates = _closure(theirs, parts, aliases) - needed
    roots = [part for part in parts if part not in candidates and part.owner not in candidates]
    wanted = set().union(
        *(part.mentions | (part.defines if part in needed else set()) for part in roots)
    )
    if wanted & {"getattr", "globals", "vars", "eval"}:  # a name may be put together from parts
        pieces = {piece for word in wanted for piece in re.findall(r"\w{3,}", word)}
        pieces = {piece for piece in pieces if "_" in (piece[0], piece[-1])}
        wanted |= {n for part in candidates for n in part.defines if any(p in n for p in pieces)}
    staying = {*roots} | _closure(wanted, parts, aliases)
    dropped = {part.node for part in candidates - staying}
    still_named = set().union(*(part.mentions for part in staying))
    plain = {part.node for part in everything}
    dropped |= {node for node in nodes if node in plain and node.name not in still_named}
    gone = {
        name
        for part in everything
        if part.node in dropped and not part.owner
        for name in part.defines
    }
    return {
        path: _cut(data, trees[path], dropped, nodes - dropped, gone - still_named)
        for path, data in sources.items()
    }


def _cut(
    data: bytes,
    tree: ast.Module,
    dropped: Collection[ast.AST],
    emptied: Collection[ast.AST],
    gone: Collection[str],
) -> bytes:
    edits = list(_edits(tree, dropped, emptied, gone))
    if not edits:
        return data
    lines = decode(data).encode().split(b"\n")  # since `ast` counts columns in bytes
    for node, text in reversed(edits):
        first, last = _first_line(node) - 1, (node.end_lineno or node.lineno) - 1
        before, after = lines[first][: node.col_offset], lines[last][node.end_col_offset :]
        after = b"" if after.lstrip().startswith(b"#") else after
        filler = text.encode() or (b"pass" if before.strip() or after.strip() else b"")
        lines[first : last + 1] = [(before + filler + after).rstrip(), *[b""] * (last - first)]
        while first and lines[first - 1].lstrip().startswith(b"#") and not before.strip():
            first -= 1
            lines[first] = b""
    return b"\n".join(lines)


def _edits(
    node: ast.AST, dropped: Collection[ast.AST], emptied: Collection[ast.AST], gone: Collection[str]
) -> Iterator[tuple[ast.stmt, str]]:
    """Statements and their new text, in order."""
    children = list(ast.iter_child_nodes(node))
    statements = [child for child in children if isinstance(child, ast.stmt)]
    all_go = isinstance(node, ast.ClassDef) and all(each in dropped for each in statements)
    for child in children:
        if isinstance(child, ast.stmt) and child in dropped:
            yield child, "pass" if all_go and child is statements[0] else ""
        elif isinstance(child, FUNCTIONS) and child in emptied:
            yield child, f"def {child.name}(*args, **kwargs): pass"
        elif isinstance(child, ast.ImportFrom) and any(a.name in gone for a in child.names):
            names = [alias for alias in child.names if alias.name not in gone]
            yield (
                child,
                ast.unparse(ast.ImportFrom(child.module, names, child.level)) if names else "pass",
            )
        elif not isinstance(child, ast.expr):
            yield from _edits(child, dropped, emptied, gone)
