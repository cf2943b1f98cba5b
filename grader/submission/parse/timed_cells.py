"""An export keeps a `%%time` cell in a string. Rules and tests see it as the code that it is."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from grader.submission.notebook.commands import CELL_IN_A_STRING
from grader.submission.parse.compiling import parse


def with_cells_unquoted(tree: ast.Module, text: str) -> ast.Module:
    """All of such a cell is placed on the line that holds it, so no other line moves."""
    if CELL_IN_A_STRING in text:
        lines = text.split("\n")
        tree.body = [part for node in tree.body for part in _unquoted(node, lines[node.lineno - 1])]
    return tree


def _unquoted(node: ast.stmt, line: str) -> Iterator[ast.stmt]:
    match node:
        case ast.Expr(ast.Call(ast.Name("exec"), [ast.Constant(str(code))], [])) if (
            CELL_IN_A_STRING in line
        ):
            try:
                cell = parse(code)
            except SyntaxError:  # which it raises when it is run, at no cost to the other cells
                cell = parse("raise SyntaxError('Python cannot read this cell')")
            for part in ast.walk(cell):
                ast.copy_location(part, node)
            yield from cell.body
        case _:
            yield node
