"""The code that a function can reach, going by names alone. It errs towards reaching too much."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence


def nodes_reached(trees: Sequence[ast.Module], name: str) -> Iterator[ast.AST]:
    """From the functions and classes called `name` or, if there are none, from the top level."""
    named: dict[str, list[ast.AST]] = defaultdict(list)
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            named[node.name].append(node)
        elif isinstance(node, ast.Assign) and not node.col_offset:  # such as a table of functions
            named[ast.unparse(node.targets[0])].append(node)
    reached: list[ast.AST] = named.pop(name, [*trees])
    for node in (node for each in reached for node in ast.walk(each)):
        yield node
        reached += named.pop(getattr(node, "id", None) or getattr(node, "attr", ""), [])
