"""Stand-ins for the student's functions, classes and objects, which stay in the sandbox.

Every attribute that a proxy does not have itself is the student's, so its own start with `_` and
are unlikely names.
"""

from __future__ import annotations

import functools
import re
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from grader.suite import boundary
from grader.suite.calls import Call, Case
from grader.suite.mirrors import StudentError
from grader.suite.trial import Halt, StudentHalt, current, is_running, refuse

if TYPE_CHECKING:
    from grader.suite.remote import Path, Remote

_FRAMEWORKS = ("_pytest", "pluggy", "unittest", "pprint", "reprlib", "traceback", "inspect")
_READABLE_DUNDERS = ("__doc__", "__name__", "__dict__", "__qualname__")


class NotDefinedError(StudentError, AttributeError):
    """An AttributeError, so that `hasattr` works on proxies."""


def called_by_framework(depth: int = 2) -> bool:
    return str(sys._getframe(depth).f_globals.get("__name__")).startswith(_FRAMEWORKS)


def result_of(call: Call, remote: Remote) -> Any:
    """Return or raise as the call did, having recorded it for a failure's message."""
    trial = current()
    if remote.is_reference:
        trial.last_reference_answer = call.returned
    else:
        trial.recent.append(call)
        remote.history.append(call)
    if isinstance(call.returned, Handle) and call.returned._origin is None:
        object.__setattr__(call.returned, "_origin", call)
    if call._reply.outcome == "returned":
        return call.returned
    if trial.collecting:
        return deferred(call)
    if call.raised is not None:
        raise call.raised
    trial.halt(StudentHalt(call))


class Proxy:
    """A function or method, named by its path."""

    _remote: Remote
    _path: Path
    _label: str  # as it would be typed
    _owner: Proxy | None  # the object that the path starts from
    _methods: Sequence[str]
    _writes_back: bool  # changes to arguments are copied back, as if there were no boundary

    def __init__(
        self,
        remote: Remote,
        path: Path,
        label: str,
        owner: Proxy | None = None,
        methods: Sequence[str] = (),
        writes_back: bool = False,
    ) -> None:
        vars(self).update(_remote=remote, _path=path, _label=label, _owner=owner)
        vars(self).update(_methods=methods, _writes_back=writes_back)

    def _path_in(self, remote: Remote) -> Path:
        if remote is not self._remote:
            refuse("An object of the student's cannot be given to the reference, or the reverse.")
        if self._owner is not None and remote.handles.get(self._path[0]) is not self._owner:
            refuse(
                f"{self._label} was made in a sandbox that has ended. Make it inside the test or "
                'a fixture, or set sandbox = "class" or "suite" in assignment.toml.'
            )
        return self._path

    def _send(self, operation: str, cases: Sequence[Case], **options: Any) -> list[Call]:
        if current().latched:
            raise current().latched  # type: ignore[misc]
        remote = self._remote
        boundary.write_back_attributes(remote, forget=operation != "get")
        calls = remote.send(operation, self._path_in(remote), self._label, cases, **options)
        for call in calls:
            call._target = self
        return calls

    def _child(self, name: str) -> Proxy:
        path, label = (*self._path, name), f"{self._label}.{name}".lstrip(".")
        return Proxy(self._remote, path, label, self._owner, writes_back=self._writes_back)

    def _apply(self, operation: str, *args: Any) -> Any:
        (call,) = self._send(operation, [Case(*args)])
        return self._adopt(result_of(call, self._remote))

    def _adopt(self, value: Any) -> Any:
        if isinstance(value, Handle) and self._writes_back:
            vars(value)["_writes_back"] = True
        return value

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        call = boundary.call_through(self, args, kwargs)
        value = result_of(call, self._remote)
        position = call._reply.seen.get("same_as", -1)
        if self._writes_back and 0 <= position < len(args) and type(value) is type(args[position]):
            call.returned = value = args[position]
        return self._adopt(value)

    def __getattr__(self, name: str) -> Any:
        special = name.startswith("__") and name not in _READABLE_DUNDERS
        if name in self._methods:
            return self._child(name)
        if special or not is_running() or (called_by_framework() and not boundary.is_mock()):
            raise AttributeError(name)
        (call,) = self._child(name)._send("get", [Case()])
        if call._reply.outcome == "missing" and not self._must_have(name):
            error = NotDefinedError(name)
            error._call, error._message = call, f"{self._label} has no attribute {name!r}"
            raise error
        return self._linked(name, self._adopt(result_of(call, self._remote)))

    def _linked(self, name: str, value: Any) -> Any:
        if self._writes_back:
            boundary.link(self._child(name), value)
        return value

    def _must_have(self, name: str) -> bool:
        wanted = f"{type(self).__name__}.{name}", f"{self._label}.{name}"
        return any(required.name in wanted for required in self._remote.assignment.required)

    def __setattr__(self, name: str, value: Any) -> None:
        self._apply("setattr", self, name, value)

    def __delattr__(self, name: str) -> None:
        self._apply("delattr", self, name)

    def __repr__(self) -> str:
        return self._label


class ClassProxy(Proxy):
    def __instancecheck__(self, value: object) -> bool:
        return isinstance(value, Handle) and self._apply("isinstance", value, self) is True

    def __subclasscheck__(self, other: object) -> bool:
        return isinstance(other, Proxy) and self._apply("issubclass", other, self) is True

    def __mro_entries__(self, bases: object) -> Any:
        refuse(f"A suite cannot subclass {self._label}, which lives in the sandbox.")


class Handle(Proxy):
    """An object of the student's. It is never equal to a plain value, whatever it claims."""

    _classes: Sequence[str]
    _flags: Sequence[str]
    _origin: Call | None

    def __repr__(self) -> str:
        if called_by_framework() or not is_running():
            return f"<{type(self).__name__} object>"
        return self._typed("repr", str)  # type: ignore[no-any-return]

    def __str__(self) -> str:
        return self._typed("str", str)  # type: ignore[no-any-return]

    def __format__(self, specification: str) -> str:
        return self._typed("format", str, specification)  # type: ignore[no-any-return]

    def _typed(self, operation: str, kind: type, *args: Any) -> Any:
        value = self._apply(operation, self, *args)
        return value if type(value) is kind else kind()

    def __bool__(self) -> bool:
        return self._typed("bool", bool)  # type: ignore[no-any-return]

    def __hash__(self) -> int:
        own = "__hash__" in self._methods and is_running() and not called_by_framework()
        return self._typed("hash", int) if own else self._path[0]  # type: ignore[no-any-return]


def _forward(operation: str, reflected: bool = False) -> Callable[..., Any]:
    def forwarded(self: Handle, *args: Any) -> Any:
        # assertAlmostEqual subtracts, and an object could make that difference zero.
        if operation == "sub" and called_by_framework():
            return NotImplemented
        return self._apply(operation, *((*args, self) if reflected else (self, *args)))

    return forwarded


def _compare(operation: str) -> Callable[[Handle, Any], Any]:
    def compared(self: Handle, other: Any) -> Any:
        if not isinstance(other, Handle) or other._remote is not self._remote:
            return NotImplemented
        if "equals-everything" in (*self._flags, *other._flags):
            return NotImplemented
        return self._apply(operation, self, other)

    return compared


for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    setattr(Handle, f"__{_name}__", _compare(_name))
for _name in (
    *("len", "iter", "next", "reversed", "contains", "getitem", "setitem", "delitem"),
    *("neg", "pos", "abs", "invert", "int", "float", "round", "iadd", "isub", "imul"),
):
    setattr(Handle, f"__{_name}__", _forward(_name))
for _name in (
    "add",
    "sub",
    "mul",
    "truediv",
    "floordiv",
    "mod",
    "pow",
    "matmul",
    "and_",
    "or_",
    "xor",
):
    setattr(Handle, f"__{_name.rstrip('_')}__", _forward(_name))
    setattr(Handle, f"__r{_name.rstrip('_')}__", _forward(_name, reflected=True))


@functools.lru_cache(maxsize=256)
def _handle_class(name: str) -> type[Handle]:
    return type(name, (Handle,), {})


def make_handle(
    remote: Remote, number: int, classes: list[str], methods: list[str], flags: list[str]
) -> Handle:
    name = classes[0] if classes and classes[0].isidentifier() else "object"
    variable = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    taken = sum(type(other).__name__ == name for other in list(remote.handles.values())[-50:])
    if variable == name or taken:
        variable += str(taken + 1 if taken < 50 else number)
    handle = _handle_class(name)(remote, (number,), variable, methods=methods)
    vars(handle).update(_owner=handle, _classes=classes, _flags=flags, _origin=None)
    return handle


class _Deferred(type):
    """Stands for what the student's file could not give while the suite was being imported.

    It is an exception class so that `assertRaises` accepts it. Using it fails the test.
    """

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
