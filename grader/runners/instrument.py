"""Compiling a suite's module with calls to `__grader__`: see `sandbox/child/inside/hooks.py`.

As with pytest's own rewriting of `assert`, a test that passes does what it did before. The calls
let a failure be explained, and let a module be imported when the student's file is incomplete.
"""

from __future__ import annotations

import ast
import builtins
import marshal
import re
import sys
import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from grader.analysis.mentions import mentions
from grader.model import cache
from grader.model.digests import digest
from grader.model.text import decode
from grader.sandbox.child.inside.importer import SUITE_PREFIX

_FRAMEWORKS = {*sys.stdlib_module_names, "pytest", "gradescope_utils"}
_EXPECTED = re.compile(r"expect|want|correct|solution|reference|oracle", re.IGNORECASE)
_LONGEST_TEXT = 80
_MUTATORS = {"append", "extend", "insert", "add", "update", "remove", "pop", "clear", "sort"}
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


@dataclass(frozen=True)
class Instrumentation:
    student_modules: Collection[str]
    student_files: Collection[str]  # their names, without folders
    # Outside the sandbox, only calls of these names are hooked. None means inside, where all are.
    watched_calls: Collection[str] | None = None
    guarded: bool = True  # whether top-level statements can depend on the student's file


def instrument(path: str, data: bytes, how: Instrumentation) -> tuple[bytes, list[int]]:
    """The marshalled code, and the lines of the top-level statements that announce themselves."""
    names = (how.student_modules, how.student_files, how.watched_calls)
    settings = [None if each is None else sorted(each) for each in names]
    inputs = ("instrumented", path, digest(data), settings, how.guarded)
    return cache.remembered(lambda: _compiled(path, data, how), *inputs)


def _compiled(path: str, data: bytes, how: Instrumentation) -> tuple[bytes, list[int]]:
    filename = SUITE_PREFIX + path
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tree = ast.parse(decode(data), path)
        rewriter = _Rewriter(path, tree, how)
        tree.body = rewriter.top_level(tree.body)
        code = compile(
            ast.fix_missing_locations(tree), filename, "exec", dont_inherit=True, optimize=0
        )
    return marshal.dumps(code), rewriter.announced


def _hook(name: str, at: ast.AST, *arguments: Any) -> ast.expr:
    values = [each if isinstance(each, ast.expr) else ast.Constant(each) for each in arguments]
    function = ast.Attribute(ast.Name("__grader__", ast.Load()), name, ast.Load())
    return ast.copy_location(ast.Call(function, values, []), at)


def _on_error(body: list[ast.stmt], handler: list[ast.stmt]) -> ast.stmt:
    return ast.copy_location(
        ast.Try(body, [ast.ExceptHandler(None, None, handler)], [], []), body[0]
    )


def _noting_errors(body: list[ast.stmt], note: ast.expr) -> list[ast.stmt]:
    return [_on_error(body, [ast.Expr(note), ast.Raise(None, None)])]


def _is_literal(node: ast.AST) -> bool:
    if isinstance(node, ast.Call) and _last_name(node.func) == "approx":
        return True
    return not any(isinstance(each, (ast.Name, ast.Call)) for each in ast.walk(node))


def _text(node: ast.AST) -> str:
    """As a student would type it, or "" if it is a literal or too long to help."""
    text = "" if _is_literal(node) else re.sub(r"\b(self|cls)\.", "", ast.unparse(node))
    return text if len(text) <= _LONGEST_TEXT else ""


def _last_name(node: ast.AST) -> str:
    return str(getattr(node, "attr", "") or getattr(node, "id", ""))


def _root(node: ast.AST) -> str:
    return _root(node.value) if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def _site(operands: list[ast.expr], whole: ast.AST) -> tuple[Any, ...]:
    """An `AssertionSite`."""
    names = [
        node.id if isinstance(node, ast.Name) else f"self.{node.attr}"
        for node in ast.walk(whole)
        if isinstance(node, ast.Name)
        or (isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "self")
    ]
    texts = [_text(operand) for operand in operands[:2]]
    signs = [
        2 * _is_literal(o) + bool(_EXPECTED.search(t))
        for o, t in zip(operands, texts, strict=False)
    ]
    side = signs.index(max(signs)) if len(set(signs)) == 2 else None
    return tuple(texts), tuple(dict.fromkeys(names)), side


def _bound_by(node: ast.stmt) -> list[str]:
    """The names that it binds, if that is all it is for."""
    match node:
        case ast.Import([alias]) | ast.ImportFrom(names=[alias]) if alias.name != "*":
            return [(alias.asname or alias.name).partition(".")[0]]
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return [node.name]
        case ast.Assign() | ast.AnnAssign():
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            parts = [each for target in targets for each in ast.walk(target)]
            if not any(isinstance(each, (ast.Attribute, ast.Subscript)) for each in parts):
                return [each.id for each in parts if isinstance(each, ast.Name)]
    return []


def _one_import_each(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for node in body:
        if isinstance(node, ast.Import):
            yield from (ast.copy_location(ast.Import([name]), node) for name in node.names)
        elif isinstance(node, ast.ImportFrom):
            for name in node.names:
                yield ast.copy_location(ast.ImportFrom(node.module, [name], node.level), node)
        else:
            yield node


def _catches_all(node: ast.stmt, *also: str) -> bool:
    kinds = (each.type for each in node.handlers) if isinstance(node, ast.Try) else ()
    return any(
        kind is None or mentions(kind) & {"Exception", "BaseException", *also} for kind in kinds
    )


def _is_text(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


class _Rewriter(ast.NodeTransformer):
    def __init__(self, path: str, tree: ast.Module, how: Instrumentation) -> None:
        self.announced: list[int] = []
        self._path, self._how = path, how
        self._inside = how.watched_calls is None
        self._needed: dict[str, str] = {}  # names that may be absent, and what using each touches
        self._modules: set[str] = set()  # those that stand for a module of the student's
        self._strict = False  # whether a name that the student lacks must not just raise here
        self._decides: dict[ast.AST, tuple[str, ...]] = {}  # comparisons that assertions rest on
        self._makes: dict[ast.AST, str] = {}
        self._unbound: tuple[str, ...] = ()
        self._frameworks_own: tuple[str, ...] = ()
        self._attempting = False  # within a `try` that would catch a NameError
        if how.guarded:
            self._survey(tree)

    def _survey(self, tree: ast.Module) -> None:
        nodes = list(ast.walk(tree))
        bound = {*dir(builtins), "__file__", "__grader__"}
        for node in nodes:
            if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
                bound.add(node.id)
            bound.add(getattr(node, "arg", None) or getattr(node, "name", None) or "")
        for node in _one_import_each([node for node in nodes if isinstance(node, ast.stmt)]):
            if not isinstance(node, (ast.Import, ast.ImportFrom)):
                continue
            source, name = getattr(node, "module", None) or "", node.names[0].name
            for variable in _bound_by(node):
                bound.add(variable)
                if f"{source}.{name}".lstrip(".") in self._how.student_modules:
                    self._modules.add(variable)
                if source in self._how.student_modules or variable in self._modules:
                    self._needed[variable] = name
                elif not self._is_library(node):
                    self._needed[variable] = "<variable>"
        for node in tree.body:
            for variable in (
                () if isinstance(node, (ast.Import, ast.ImportFrom)) else _bound_by(node)
            ):
                may_be_theirs = not isinstance(node, (*_FUNCTIONS, ast.ClassDef))
                self._needed.setdefault(variable, "<variable>" if may_be_theirs else "")
        if any(isinstance(node, ast.alias) and node.name == "*" for node in nodes):
            used = {node.id for node in nodes if isinstance(node, ast.Name)}
            self._unbound = () if "globals" in used else tuple(sorted(used - bound))
            decorators = (d for node in nodes for d in getattr(node, "decorator_list", ()))
            own = {_root(getattr(each, "func", each)) for each in decorators}
            self._frameworks_own = tuple(sorted(own | {"unittest", "pytest", "TestCase"}))
            self._needed |= {name: name for name in self._unbound}

    def _is_library(self, node: ast.stmt) -> bool:
        if not isinstance(node, (ast.Import, ast.ImportFrom)) or vars(node).get("level"):
            return False
        module = getattr(node, "module", None) or node.names[0].name
        return module.partition(".")[0] in _FRAMEWORKS and module not in self._how.student_modules

    def top_level(self, body: list[ast.stmt]) -> list[ast.stmt]:
        """The statements of a module, or of one of its classes of tests."""
        if not self._how.guarded:
            return [self.visit(node) for node in body]
        return [each for node in _one_import_each(body) for each in self._guarded(node)]

    def _guarded(self, node: ast.stmt) -> Iterator[ast.stmt]:
        if _is_text(node) or self._is_library(node):
            yield node
            return
        names, line = _bound_by(node), node.lineno
        begin = ast.copy_location(
            ast.Expr(_hook("begin", node, self._path, line, _catches_all(node))), node
        )
        self.announced.append(line)
        imported = node.names[0].name if isinstance(node, ast.ImportFrom) else ""
        handler: list[ast.stmt] = [
            ast.Assign([ast.Name(name, ast.Store())], _hook("absent", node, name, imported))
            for name in names
        ]
        self._strict = True
        tests = isinstance(node, ast.ClassDef) and not _last_name(
            (node.bases or [ast.Constant(0)])[0]
        ).endswith(("Enum", "NamedTuple", "TypedDict", "Protocol"))
        catches = isinstance(node, ast.With) and re.search(
            "suppress|aises", ast.unparse(node.items[0])
        )
        if tests or (isinstance(node, (ast.If, ast.With)) and not catches):
            assert isinstance(node, (ast.ClassDef, ast.If, ast.With))
            body, node.body = node.body, []
            node = self.generic_visit(node)  # type: ignore[assignment]
            node.body = self.top_level(body)
        else:
            self._strict = not catches
            rewritten = self.visit(node)
            node = rewritten[-1] if isinstance(rewritten, list) else rewritten
        is_star = (
            isinstance(node, ast.ImportFrom)
            and imported == "*"
            and node.module in self._how.student_modules
        )
        namespace = ast.Call(ast.Name("globals", ast.Load()), [], [])
        if is_star:
            yield ast.copy_location(
                ast.Expr(_hook("keep", node, namespace, self._frameworks_own)), node
            )
        yield _on_error([begin, node], handler or [ast.Expr(_hook("absent", node, ""))])
        if is_star and isinstance(node, ast.ImportFrom):
            expect = _hook("expect", node, namespace, node.module, self._unbound)
            yield ast.copy_location(ast.Expr(expect), node)

    def _within(self, node: Any, strict: bool) -> Any:
        before, self._strict = self._strict, strict
        self.generic_visit(node)
        self._strict = before
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> ast.AST:
        node.decorator_list = [self.visit(each) for each in node.decorator_list]
        node.args = self.visit(node.args)
        node.body = self._within(ast.Module(node.body, []), strict=False).body
        docstring, rest = node.body[: _is_text(node.body[0])], node.body[_is_text(node.body[0]) :]
        if self._inside and node.name.startswith("test") and rest:
            node.body = docstring + _noting_errors(rest, _hook("escaping", node))
        return node

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_Lambda(self, node: ast.Lambda) -> Any:
        return self._within(node, strict=False)

    def visit_Try(self, node: ast.Try) -> Any:
        before, self._attempting = (
            self._attempting,
            self._inside and _catches_all(node, "NameError"),
        )
        self._within(node, strict=not self._inside and "AttributeError" not in ast.dump(node))
        self._attempting = before
        return node

    def visit_With(self, node: ast.With) -> Any:
        opened = [item.context_expr for item in node.items]
        calls = {_last_name(each.func): each for each in opened if isinstance(each, ast.Call)}
        raises = next((c for name, c in calls.items() if "aises" in name and c.args), None)
        strict = "AttributeError" not in ast.dump(raises) if raises else self._strict
        self._within(node, strict)
        if raises and not any(isinstance(each, ast.Lambda) for each in ast.walk(raises.args[0])):
            node.body = _noting_errors(node.body, _hook("wanted", node, raises.args[0]))
        if self._inside and calls.keys() & {"subTest", "test"}:
            node.body = _noting_errors(node.body, _hook("escaping", node))
        return node

    def _left_alone(self, node: ast.AST) -> ast.AST:
        return node

    visit_arg = visit_MatchValue = visit_MatchClass = visit_MatchMapping = _left_alone

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        node.value = node.value and self.visit(node.value)
        return node

    def _noting_change(self, node: ast.stmt, target: ast.expr | None) -> Any:
        """So that a retelling has `stack.items.append(1)` too, though it calls no student code."""
        text, changed = (_text(node), _text(target)) if self._inside and target else ("", "")
        self.generic_visit(node)
        if not (text and changed):
            return node
        return [ast.copy_location(ast.Expr(_hook("changing", node, text, changed)), node), node]

    def visit_Expr(self, node: ast.Expr) -> Any:
        match node.value:
            case ast.Constant():
                return node
            case ast.Call(ast.Attribute(ast.Attribute(owner) | ast.Subscript(owner), name)) if (
                name in _MUTATORS and _last_name(owner) != "self"
            ):
                return self._noting_change(node, owner)
        return self.generic_visit(node)

    def visit_Assign(self, node: ast.Assign) -> Any:
        target = node.targets[0]
        if self._inside and isinstance(target, (ast.Name, ast.Attribute)):
            self._makes[node.value] = _text(target)
        return self._noting_change(node, getattr(target, "value", None))

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id in self._needed and isinstance(node.ctx, ast.Load):
            hook = "attempt" if self._attempting and node.id in self._unbound else "need"
            return _hook(hook, node, node, self._needed[node.id])
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        root, is_read = _root(node), isinstance(node.ctx, ast.Load)
        self.generic_visit(node)
        if is_read and node.attr == "__class__" and not self._inside:
            type_of = _hook("calling", node, None, ast.Name("type", ast.Load()))
            return ast.copy_location(ast.Call(type_of, [node.value], []), node)
        if not is_read or node.attr.startswith("__"):
            return node
        value: ast.expr = node
        if self._strict and (root in self._needed or root == "student"):
            value = _hook("member", node, node.value, node.attr)
        return _hook("need", node, value, node.attr) if root in self._modules else value

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        text = node.value
        if not (self._inside and isinstance(text, str)):
            return node
        theirs = text in self._how.student_modules or any(
            f in text for f in self._how.student_files
        )
        return _hook("place", node, node) if theirs or "/autograder/s" in text else node

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        parts = [self.visit(part) for part in node.values]
        node.values = [
            ast.FormattedValue(p, -1, None) if isinstance(p, ast.Call) else p for p in parts
        ]
        return node

    visit_TemplateStr = _left_alone

    def _rests_on(self, test: ast.expr, names: tuple[str, ...]) -> None:
        self._decides[test] = names
        if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And):
            for part in test.values:
                self._rests_on(part, names)

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        site = _site([], node.test)
        self._rests_on(node.test, site[1])
        message = [self.visit(node.msg)] if node.msg else []
        fail = ast.copy_location(ast.Raise(_hook("failed", node, site, *message), None), node)
        return ast.copy_location(
            ast.If(ast.UnaryOp(ast.Not(), self.visit(node.test)), [fail], []), node
        )

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        kind, names = type(node.ops[0]).__name__, self._decides.get(node)
        if len(node.ops) > 1:
            return self.generic_visit(node)
        texts, _, side = (
            ((), (), None) if names is None else _site([node.left, *node.comparators], node)
        )
        self.generic_visit(node)
        if names is not None:
            return _hook("decide", node, (texts, names, side), kind, node.left, *node.comparators)
        if self._inside and kind in ("Eq", "NotEq", "In", "NotIn"):
            return _hook("compare", node, kind, node.left, *node.comparators)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name, watched = _last_name(node.func), self._how.watched_calls
        hook: tuple[Any, ...] = ()
        if name.startswith("assert") and name not in (watched or ()):
            site = _site(node.args, ast.Tuple(node.args[:2]))
            if name == "assertTrue" and node.args:
                self._rests_on(node.args[0], site[1])
            hook = "asserting", site, name
        elif watched is not None:
            hook = ("calling", None) if name in watched else ()
        elif (
            not (isinstance(node.func, ast.Name) and name in _PLAIN_BUILT_INS)
            or name in self._needed
        ):
            receiver = _text(node.func.value) if isinstance(node.func, ast.Attribute) else ""
            hook = (
                "calling",
                (
                    receiver,
                    tuple(map(_text, [*node.args, *(k.value for k in node.keywords)])),
                    self._makes.get(node, ""),
                ),
            )
        self.generic_visit(node)
        if hook:
            node.func = _hook(hook[0], node.func, *hook[1:], node.func)
        return node


_PLAIN_BUILT_INS = frozenset(dir(builtins)) - {"print"}
