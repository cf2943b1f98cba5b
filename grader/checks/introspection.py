"""`inspect`, `dataclasses` and `type` answer for the student's object, and not for its proxy."""

from __future__ import annotations

import builtins
import dataclasses
import functools
import inspect
import random
from collections.abc import Callable, Iterator
from typing import Any

from grader.checks.callers import called_by_framework, called_by_suite
from grader.checks.context import current, is_running
from grader.checks.exceptions import exception_class
from grader.checks.handles import Proxy, library
from grader.checks.modules import ModuleProxy
from grader.sandbox.sandbox import Sandbox

_FORWARDED = {
    inspect: (
        *("isfunction", "isclass", "ismethod", "isgenerator", "isgeneratorfunction", "isabstract"),
        *("getdoc", "getmro", "signature", "getfullargspec"),
    ),
    dataclasses: ("is_dataclass", "fields", "asdict", "astuple"),
}


def _ask(name: str, subject: Any, *args: Any, **kwargs: Any) -> Any:
    if isinstance(subject, ModuleProxy):
        subject = Proxy(subject._remote, (subject.__name__,), subject.__name__)
    return library(subject._remote, name)(subject, *args, **kwargs)


def _source(name: str, subject: Any) -> Any:
    sandbox = subject._remote.channel
    sources = sandbox.submission.sources if isinstance(sandbox, Sandbox) else ()
    library(subject._remote, "sources")._peek("call", {each.name: each.text for each in sources})
    return _ask(name, subject)


def _members(subject: Any, predicate: Callable[[Any], Any] | None = None) -> list[tuple[str, Any]]:
    methods = vars(subject).get("_methods", ())
    names = dir(subject) if isinstance(subject, ModuleProxy) else _ask("dir", subject)
    members = [(n, getattr(subject, n)) for n in names if n[:2] != "__" or n in methods]
    return [(name, value) for name, value in members if predicate is None or predicate(value)]


def _for_proxies(module: Any, name: str, answer: Callable[..., Any]) -> tuple[Any, str, Any]:
    real = getattr(module, name)

    def either(*args: Any, **kwargs: Any) -> Any:
        theirs = args and issubclass(type(args[0]), (Proxy, ModuleProxy)) and is_running()
        return (answer if theirs and not called_by_framework() else real)(*args, **kwargs)

    return module, name, either


def _noting_seed(seed: Callable[..., None]) -> Callable[..., None]:
    def noting(*args: Any, **kwargs: Any) -> None:
        seed(*args, **kwargs)
        if called_by_suite():
            current().student.awaits_seed = True

    return noting


def replacements() -> Iterator[tuple[Any, str, Any]]:
    for module, names in _FORWARDED.items():
        for name in names:
            yield _for_proxies(module, name, functools.partial(_ask, f"{module.__name__}.{name}"))
    for name in ("getsource", "getsourcelines"):
        yield _for_proxies(inspect, name, functools.partial(_source, f"inspect.{name}"))
    yield _for_proxies(inspect, "getmembers", _members)
    yield random, "seed", _noting_seed(random.seed)


class _LikeType(type):
    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        if len(args) == 1 and isinstance(args[0], Proxy):
            return args[0]._real_class()
        if len(args) == 1 and (ancestry := vars(type(args[0])).get("_ancestry")):
            return exception_class(ancestry)
        return builtins.type(*args, **kwargs)

    def __instancecheck__(cls, value: Any) -> bool:
        return value._real_class() is type if isinstance(value, Proxy) else isinstance(value, type)

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is type

    __hash__ = type.__hash__


class SuiteType(metaclass=_LikeType):
    """Is `type` in a unittest file, so that `type(account) is Account` holds."""
