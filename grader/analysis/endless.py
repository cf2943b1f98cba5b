"""Lines from which code can never get out of its loop, so that waiting for it is of no use.

This is a proof and not a guess: a loop is left out if anything at all might end it.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence

from grader.submission.model import SourceFile

Place = tuple[str, int]  # a file and a line

# With these, other code may run in the middle of a loop that calls nothing.
_ACTS_BEHIND_THE_SCENES = re.compile(
    r"thread|signal|asyncio|concurrent|multiprocessing|ctypes|set(trace|profile)|\bgc\b"
    r"|\b__(?!(init|name|main|str|repr|author|future|version|doc)__)\w+__|\byield\b"
    r"|\blen\s*=[^=]|def (len|append)\b",
    re.IGNORECASE,
)
_INERT = (
    *(ast.Pass, ast.Continue, ast.If, ast.Expr, ast.Assign, ast.AugAssign, ast.Name, ast.Constant),
    *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Subscript, ast.Slice),
    *(ast.List, ast.Tuple, ast.expr_context, ast.operator, ast.unaryop, ast.boolop, ast.cmpop),
)
_MOST_FRAMES_SHOWN = 100  # by faulthandler
_CATCHES = ("Try", "TryStar", "With")


class EndlessLoops:
    def __init__(self, sources: Sequence[SourceFile]) -> None:
        self._endless: set[Place] = set()
        self._guarded: set[Place] = set()  # an error there, such as an IndexError, may be caught
        self._files = {source.name for source in sources}
        looping = any("while" in source.text for source in sources)
        if not looping or any(_ACTS_BEHIND_THE_SCENES.search(each.text) for each in sources):
            return
        for source in sources:
            for scope, node in _statements(source.tree, source.tree):
                if type(node).__name__ in _CATCHES:
                    self._guarded |= {(source.name, line) for line in _lines(node)}
                elif isinstance(node, ast.While) and _cannot_end(node, scope):
                    # At a test that may be false, the loop may not have been entered.
                    at_test = range(node.lineno, _lines(node.test).stop)
                    lines = {*at_test, *(line for each in node.body for line in _lines(each))}
                    lines -= set() if _is_true(node.test) else {*at_test}
                    self._endless |= {(source.name, line) for line in lines}

    def __bool__(self) -> bool:
        return bool(self._endless)

    def hold(self, stack: Sequence[Place]) -> bool:
        """Whether code with this stack, innermost last, is caught in one."""
        own = [place for place in stack if place[0] in self._files]
        is_whole = 0 < len(stack) < _MOST_FRAMES_SHOWN
        return is_whole and stack[-1] in self._endless and self._guarded.isdisjoint(own)


def _statements(node: ast.AST, scope: ast.AST) -> Iterator[tuple[ast.AST, ast.AST]]:
    for field in ("body", "orelse", "finalbody", "handlers", "cases"):
        for inner in getattr(node, field, ()):
            yield scope, inner
            yield from _statements(inner, inner if isinstance(inner, ast.FunctionDef) else scope)


def _lines(node: ast.AST) -> range:
    return range(vars(node)["lineno"], vars(node)["end_lineno"] + 1)


def _is_true(test: ast.expr) -> bool:
    return isinstance(test, ast.Constant) and bool(test.value)


def _cannot_end(loop: ast.While, scope: ast.AST) -> bool:
    rebound, grown = set(), set()
    waiting: list[ast.AST] = [loop.test, *loop.body]
    while waiting:
        match node := waiting.pop():
            case ast.Call(ast.Name("len"), [argument], []):
                waiting.append(argument)
                continue
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), "append"), [argument], [])):
                grown.add(name)
                waiting.append(argument)
                continue
            case ast.Subscript(ctx=ast.Store()):
                return False
            case ast.Compare(ops=ops) if any(isinstance(op, ast.In | ast.NotIn) for op in ops):
                return False  # `in` uses up an iterator
            case ast.AugAssign(ast.Name(name)):
                grown.add(name)
            case ast.Name(name, ast.Store()):
                rebound.add(name)
        if not isinstance(node, _INERT):
            return False
        waiting += ast.iter_child_nodes(node)
    tested = {node.id for node in ast.walk(loop.test) if isinstance(node, ast.Name)}
    unshared = not tested or all(_has_no_alias(name, scope) for name in grown)
    return unshared and tested.isdisjoint(rebound | grown)


def _has_no_alias(name: str, scope: ast.AST) -> bool:
    """It is only ever a number, a string, or a list made here that is given no other name."""
    harmless, is_list, is_made_here = set[ast.AST](), False, False
    for node in ast.walk(scope):
        match node:
            case ast.Assign([ast.Name() as target], ast.Constant() | ast.List([])):
                harmless.add(target)
                is_made_here |= target.id == name
                is_list |= target.id == name and isinstance(node.value, ast.List)
            case ast.AugAssign(target=use) | ast.Attribute(use, "append"):
                harmless.add(use)
            case ast.Return(ast.Name() as use) if node in getattr(scope, "body", ()):
                harmless.add(use)
            case ast.arg(text) if text == name:
                return False
            case ast.Global(names) | ast.Nonlocal(names) if name in names:
                return False
    uses = (node for node in ast.walk(scope) if isinstance(node, ast.Name) and node.id == name)
    return is_made_here and all(
        use in harmless or not (is_list or isinstance(use.ctx, ast.Store)) for use in uses
    )
