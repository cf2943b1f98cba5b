"""Names that the student's file could not give while the suite was being imported."""

from __future__ import annotations

import ast
import dis
import functools
from pathlib import Path
from typing import Any

from grader.checks.callers import called_by_framework
from grader.checks.calls import Call
from grader.checks.context import Halt, StudentHalt, current, is_running
from grader.runners.specs import layers


class _Deferred(type):
    """It is an exception class so that `assertRaises` accepts it. Using it fails the test."""

    _cause: Call

    def _use(cls, *args: Any, **kwargs: Any) -> Any:
        if current().collecting:
            return cls
        current().halt(StudentHalt(cls._cause))

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_") or called_by_framework():
            raise AttributeError(name)
        return cls._use()

    def __iter__(cls) -> Any:
        cls._use()
        return iter(())

    def __eq__(cls, other: object) -> bool:
        if is_running() and not current().collecting and not isinstance(other, type):
            cls._use()
        return cls is other

    __hash__ = type.__hash__
    __subclasscheck__ = __instancecheck__ = _use
    __call__ = __getitem__ = __add__ = __radd__ = __sub__ = __rsub__ = _use
    __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __lt__ = __gt__ = __le__ = __ge__ = _use


def deferred(call: Call) -> Any:
    return _Deferred(call.name, (Halt,), {"_cause": call})


def absence_behind(test: Any) -> StudentHalt | None:
    """`assertIsNotNone(name)` passes without using the name, and must not if it is missing."""
    *_, function = None, *layers(test)
    names = getattr(function, "__globals__", {})
    if function is None or _Deferred not in map(type, names.values()):
        return None
    flags = _import_flags(function.__code__.co_filename)
    for step in dis.get_instructions(function):
        if step.opname == "LOAD_GLOBAL":
            for name in flags.get(step.argval, [step.argval]):
                if type(names.get(name)) is _Deferred:
                    return StudentHalt(names[name]._cause)
    return None


@functools.lru_cache(maxsize=64)
def _import_flags(file: str) -> dict[str, list[str]]:
    """Variables that record how a `try: from ... import ...` went, and the names it imports."""
    flags = {}
    for statement in ast.parse(Path(file).read_bytes()).body:
        if isinstance(statement, ast.Try):
            nodes = list(ast.walk(statement))
            imported = [node.asname or node.name for node in nodes if isinstance(node, ast.alias)]
            for node in nodes:
                if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                    flags[node.id] = [node.id] if node.id in imported else [node.id, *imported]
    return flags
