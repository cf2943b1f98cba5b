"""Stand-ins for the student's functions, classes and objects, which stay in the sandbox.

To a suite, every attribute is the student's. A proxy's own start with `_`, and are for the grader.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from grader.checks import boundary
from grader.checks.callers import called_by_framework, called_by_suite
from grader.checks.calls import Call, Case
from grader.checks.context import StudentHalt, current, is_running, refuse
from grader.checks.deferrals import deferred
from grader.checks.exceptions import StudentError

if TYPE_CHECKING:
    from grader.checks.connection import Path, Remote

_READABLE_DUNDERS = ("__name__", "__qualname__")


class NotDefinedError(StudentError, AttributeError):
    """An AttributeError, so that `hasattr` works on proxies."""

    def __init__(self, call: Call, owner: str, name: str) -> None:
        self._call, self._message = call, f"{owner} has no attribute {name!r}"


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
            if call.printed:
                boundary.pass_on_output(call)
        return calls

    def _child(self, name: str) -> Proxy:
        path, label = (*self._path, name), f"{self._label}.{name}".lstrip(".")
        return Proxy(self._remote, path, label, self._owner, writes_back=self._writes_back)

    def _apply(self, operation: str, *args: Any) -> Any:
        (call,) = self._send(operation, [Case(*args)])
        return self._adopt(result_of(call, self._remote))

    def _adopt(self, value: Any) -> Any:
        if isinstance(value, Proxy) and self._writes_back:
            vars(value)["_writes_back"] = True
        return value

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        call = boundary.call_through(self, args, kwargs)
        value = result_of(call, self._remote)
        position = call._reply.seen.get("same_as", -1)
        if self._writes_back and 0 <= position < len(args) and type(value) is type(args[position]):
            call.returned = value = args[position]
        return self._adopt(value)

    def _peek(self, operation: str, *args: Any) -> Any:
        """Like `_apply`, but no failure is told as being about it, and an error gives None."""
        (call,) = self._send(operation, [Case(*args)])
        if call._reply.outcome == "stopped":
            result_of(call, self._remote)
        return self._adopt(call.returned)

    def _real_class(self) -> Any:
        return self._peek("type", self)

    def __getattribute__(self, name: str) -> Any:
        if name[:1] != "_" or name == "__mro_entries__" or not called_by_suite():
            return object.__getattribute__(self, name)
        if name == "__class__":
            return self._real_class()
        raise AttributeError(name)  # Python goes on to __getattr__

    def __getattr__(self, name: str) -> Any:
        if name in self._methods:
            return self._child(name)
        special = name.startswith("__") and name not in _READABLE_DUNDERS and not called_by_suite()
        if special or not is_running() or (called_by_framework() and not boundary.is_mock()):
            raise AttributeError(name)
        (call,) = self._child(name)._send("get", [Case()])
        if call._reply.outcome == "missing" and not self._must_have(name):
            raise NotDefinedError(call, self._label, name)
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

    def __dir__(self) -> Any:
        return library(self._remote, "dir")(self) if called_by_suite() else object.__dir__(self)


class ClassProxy(Proxy):
    def __bool__(self) -> bool:
        return True  # an enum's length and members are forwarded below

    def __instancecheck__(self, value: object) -> bool:
        if isinstance(value, tuple) and hasattr(value, "_fields"):  # it came as a copy
            return bool(value._fields == self._child("_fields")._peek("get"))
        return isinstance(value, Handle) and self._apply("isinstance", value, self) is True

    def __subclasscheck__(self, other: object) -> bool:
        return isinstance(other, Proxy) and self._apply("issubclass", other, self) is True

    def __mro_entries__(self, bases: object) -> Any:
        refuse(f"A suite cannot subclass {self._label}, which lives in the sandbox.")


class Handle(Proxy):
    """An object of the student's. It is never equal to a plain value, whatever it claims."""

    _flags: dict[str, bool]  # what `_is` has found
    _origin: Call | None

    def _is(self, flag: str) -> bool:
        """Finding out runs the student's own method, so ask only where a test needs that."""
        alive = self._remote.handles.get(self._path[0]) is self and not self._remote.is_reference
        if flag not in self._flags and alive and is_running() and not current().latched:
            self._flags[flag] = self._peek(flag, self) is True
        return self._flags.get(flag, False)

    def __copy__(self) -> Any:
        return library(self._remote, "copy.copy")(self)

    def __deepcopy__(self, memo: object) -> Any:
        return library(self._remote, "copy.deepcopy")(self)

    def __enter__(self) -> Any:
        return self._child("__enter__")()

    def __exit__(self, *error: object) -> None:
        self._child("__exit__")(None, None, None)  # an exception cannot cross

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
        if self._is("equals-everything") or not isinstance(other, Handle):
            return NotImplemented
        if other._remote is not self._remote or other._is("equals-everything"):
            return NotImplemented
        return self._apply(operation, self, other)

    return compared


for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    setattr(Handle, f"__{_name}__", _compare(_name))
for _name in ("len", "iter", "contains", "getitem"):
    setattr(ClassProxy, f"__{_name}__", _forward(_name))
for _name in (
    *("len", "iter", "next", "reversed", "contains", "getitem", "setitem", "delitem"),
    *("neg", "pos", "abs", "invert", "int", "float", "round", "iadd", "isub", "imul"),
):
    setattr(Handle, f"__{_name}__", _forward(_name))
for _name in (
    *("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"),
    *("and_", "or_", "xor"),
):
    setattr(Handle, f"__{_name.rstrip('_')}__", _forward(_name))
    setattr(Handle, f"__r{_name.rstrip('_')}__", _forward(_name, reflected=True))


@functools.lru_cache(maxsize=256)
def _handle_class(name: str) -> type[Handle]:
    return type(name, (Handle,), {})


def make_handle(remote: Remote, number: int, classes: list[str], methods: list[str]) -> Handle:
    name = classes[0] if classes and classes[0].isidentifier() else "object"
    variable = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    taken = sum(type(other).__name__ == name for other in list(remote.handles.values())[-50:])
    if variable == name or taken:
        variable += str(taken + 1 if taken < 50 else number)
    handle = _handle_class(name)(remote, (number,), variable, methods=methods)
    vars(handle).update(_owner=handle, _flags={}, _origin=None)
    return handle


def library(remote: Remote, name: str, label: str = "") -> Proxy:
    """A function such as `inspect.signature`, run in the sandbox."""
    return Proxy(remote, (None, name), label or name, writes_back=True)
