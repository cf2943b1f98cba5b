"""Giving a syntax tree Python 2's meaning, through calls to `sandbox/child/python2.py`."""

from __future__ import annotations

import ast

from grader.submission.parse.compiling import nodes_of
from grader.submission.python2.library import OLD_MEMBERS, old_member_imported
from grader.submission.python2.signs import bound_names, futures, is_print

_ATTRIBUTES = frozenset(
    {"has_key", "next"}
    | {name for names in OLD_MEMBERS.values() for name in names}
    | {prefix + view for prefix in ("", "iter", "view") for view in ("keys", "values", "items")}
)
_ORDERINGS = {ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge"}


def with_python2_meaning(tree: ast.Module, *, print_statement: bool) -> ast.Module:
    """Changes `tree` in place. No statement is added, removed or moved to another line."""
    _Translator(nodes_of(tree), print_statement).visit(tree)
    return tree


def _helper(name: str, place: ast.expr | ast.stmt) -> ast.expr:
    # Double underscores at both ends keep the name from being mangled inside a class.
    return ast.copy_location(ast.Name(f"__python2_{name}__", ast.Load()), place)


def _call(name: str, place: ast.expr | ast.stmt, *arguments: ast.expr) -> ast.expr:
    return ast.copy_location(ast.Call(_helper(name, place), list(arguments), []), place)


def _text(value: str, place: ast.expr) -> ast.expr:
    return ast.copy_location(ast.Constant(value), place)


class _Translator(ast.NodeTransformer):
    def __init__(self, nodes: list[ast.AST], print_statement: bool) -> None:
        features = futures(nodes)
        self._floors = "division" not in features
        self._print_statement = print_statement and "print_function" not in features
        self._own = bound_names(nodes)

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        if self._floors and isinstance(node.op, ast.Div):
            return _call("divide", node, node.left, node.right)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        self.generic_visit(node)
        if self._floors and isinstance(node.op, ast.Div):
            # Wrapping the divisor leaves the target to be evaluated just once.
            node.value = _call("divisor", node, node.value)
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        if len(node.ops) == 1 and (name := _ORDERINGS.get(type(node.ops[0]))):
            return _call(name, node, node.left, node.comparators[0])
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        self.generic_visit(node)
        if node.attr in _ATTRIBUTES and isinstance(node.ctx, ast.Load):
            return _call("attribute", node, node.value, _text(node.attr, node))
        return node

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.stmt:
        if not old_member_imported(node):
            return node
        targets = ", ".join(alias.asname or alias.name for alias in node.names)
        values = ", ".join(
            f"__python2_attribute__(__import__({node.module!r}), {alias.name!r})"
            for alias in node.names
        )
        [assignment] = ast.parse(f"{targets} = {values}").body
        for part in ast.walk(assignment):
            ast.copy_location(part, node)
        return assignment

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.stmt:
        self.generic_visit(node)
        node.decorator_list.append(_helper("class", node))
        return node

    def visit_pattern(self, node: ast.AST) -> ast.AST:
        return node  # a pattern may not hold a call

    visit_MatchValue = visit_MatchClass = visit_MatchMapping = visit_pattern

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        match node.func:
            case ast.Name() if self._print_statement and is_print(node.func):
                node.func = _helper("print", node)
            case ast.Name(id="sorted") if "sorted" not in self._own:
                _comparison_to_key(node, position=1)
            case ast.Attribute(attr="sort", value=ast.Name(id="list")) if "list" not in self._own:
                _comparison_to_key(node, position=1)
            case ast.Attribute(attr="sort") if "sort" not in self._own:
                _comparison_to_key(node, position=0)
        return node


def _comparison_to_key(call: ast.Call, position: int) -> None:
    """Translate the arguments only: the rules must see the student's own frame do the sorting."""
    if len(call.args) > position or any(keyword.arg == "cmp" for keyword in call.keywords):
        options = ast.Call(_helper("sort_options", call), call.args[position:], call.keywords)
        del call.args[position:]
        call.keywords = [
            ast.copy_location(ast.keyword(None, ast.copy_location(options, call)), call)
        ]
