"""Loops that can never end once they are entered, so that waiting for them is of no use.

This is a proof and not a guess: a loop is left out if anything at all might end it.
"""

from __future__ import annotations

import ast
import copy
import re
from collections.abc import Mapping, Sequence
from typing import Any

from grader.analysis.mentions import statements
from grader.model.text import decode
from grader.submission.model import SourceFile

# A built-in of the sandbox. It ends the process, unless the stack has one of the lines given to it.
GIVE_UP = "__endless__"
_TURNS = 200_000  # before that, so that a loop which soon raises an error still does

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
_NEVER_FAILS_LATE = (ast.Add, ast.Sub, ast.Mult)
_CATCHES = ("Try", "TryStar", "With")


def cut_short(sources: Sequence[SourceFile], provided: Mapping[str, bytes]) -> list[ast.Module]:
    """What to run for each file: its own tree, or a copy whose endless loops call `GIVE_UP`."""
    trees = [source.runnable for source in sources]
    if not any(map(_endless_loops, trees)):
        return trees
    texts, unnamed = [source.text for source in sources], dict(provided)
    for text in texts:  # which grows: a provided module matters only if something names it
        named = [path for path in unnamed if path.split("/")[0].removesuffix(".py") in text]
        texts += [decode(unnamed.pop(path)) for path in named]
    if any(map(_ACTS_BEHIND_THE_SCENES.search, texts)):
        return trees
    # An error in the loop, such as a MemoryError, may be how the code means it to end.
    catching = tuple(
        (source.name, node.lineno, node.end_lineno)
        for source in sources
        for node in statements(source.runnable)
        if type(node).__name__ in _CATCHES
    )
    trees = copy.deepcopy(trees)
    for loop in (loop for tree in trees for loop in _endless_loops(tree)):
        _count_turns(loop, catching)
    return trees


def _endless_loops(tree: ast.Module) -> list[ast.While]:
    functions = (node for node in statements(tree) if isinstance(node, ast.FunctionDef))
    scope_of = {  # an inner function comes after the one that holds it, and so wins
        node: scope
        for scope in (tree, *functions)
        for node in statements(scope)
        if isinstance(node, ast.While)
    }
    return [loop for loop, scope in scope_of.items() if _cannot_end(loop, scope)]


def _count_turns(loop: ast.While, catching: Any) -> None:
    """Its test is still made on each turn: a mere look-up adds a key to a defaultdict."""
    turns = f"for _turn_ in ' ' * {_TURNS}:\n if ...: pass\n else: break"
    added: Any = ast.parse(f"{turns}\nelse: {GIVE_UP}({catching!r})")
    for node in ast.walk(added):
        ast.copy_location(node, loop.test)
    turn = added.body[0].body[0]
    turn.test, turn.body = loop.test, loop.body
    loop.body = added.body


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
    tested = _names_in(loop.test)
    unshared = not tested or all(_has_no_alias(name, scope) for name in grown)
    if not (unshared and tested.isdisjoint(rebound | grown)):
        return False
    return not _may_raise_later(loop, _drifting(loop, rebound, grown))


def _names_in(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _drifting(loop: ast.While, rebound: set[str], grown: set[str]) -> set[str]:
    """The names that may go on taking new values."""
    assignments = [node for node in ast.walk(loop) if isinstance(node, ast.Assign)]
    drifting = rebound | grown
    for _ in rebound:  # each round rules out those that are made only from names ruled out
        fed = (each for each in assignments if _names_in(each.value) & drifting)
        drifting = grown.union(*(_names_in(target) for each in fed for target in each.targets))
    return drifting


def _may_raise_later(loop: ast.While, drifting: set[str]) -> bool:
    """An error ends a loop too, as when an index runs off the end of a long list."""
    for node in ast.walk(loop):
        match node:
            case ast.BinOp(op=op) | ast.AugAssign(op=op) if isinstance(op, _NEVER_FAILS_LATE):
                continue
            case ast.BinOp() | ast.AugAssign() | ast.Subscript() | ast.BoolOp() | ast.Compare():
                delicate: ast.AST = node
            case ast.If(test) | ast.IfExp(test):
                delicate = test
            case ast.Assign(targets, value) if any(type(t) is not ast.Name for t in targets):
                delicate = value  # it is unpacked
            case _:
                continue
        if _names_in(delicate) & drifting:
            return True
    return False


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
