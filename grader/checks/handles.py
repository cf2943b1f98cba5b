"""Handles: stand-ins for the student's functions, classes and objects, which stay in the sandbox.

A handle forwards every ordinary name and a fixed list of special ones, whoever asks. It has no
attributes of its own. What the grader knows of it is its `Link`.
"""

from __future__ import annotations

import functools
import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from grader.checks import in_place
from grader.checks.calls import UNSET, Call, Case
from grader.checks.context import StudentHalt, current, is_running, refuse, refuse_one_process
from grader.checks.exceptions import StudentError
from grader.sandbox.wire.values import is_plain

if TYPE_CHECKING:
    from grader.checks.connection import Connection, Path

_FORWARDED = {
    *("__name__", "__qualname__", "__doc__", "__dict__", "__slots__", "__annotations__"),
    *("__code__", "__defaults__", "__bases__", "__mro__"),
    # So that `hasattr` tells the truth. An operator itself looks at the handle's class.
    *(f"__{name}__" for name in ("len", "iter", "next", "contains", "getitem", "setitem", "call")),
    *(f"__{name}__" for name in ("add", "sub", "mul", "truediv", "neg", "enter", "exit")),
}


class NotDefinedError(StudentError, AttributeError):
    """An AttributeError, so that `hasattr` works."""

    def __init__(self, call: Call, owner: str, name: str) -> None:
        super().__init__(f"{owner} has no attribute {name!r}")
        self.__call_made__, self.__message__ = call, self.args[0]


@dataclass(eq=False)
class Link:
    connection: Connection
    path: Path
    label: str  # as it would be typed
    owner: Link | None = None  # the object that the path starts from
    methods: Sequence[str] = ()
    by_name: bool = False  # reached by `import`, so changes to arguments are copied back
    class_name: str = ""  # of an object
    bases: Sequence[str] = ()  # the names of its class and that one's ancestors
    equal_to: Any = UNSET  # the plain value that it equals, as an IntEnum or a Path does
    known: dict[str, bool] = field(default_factory=dict)  # what `is_so` has found

    def path_in(self, connection: Connection) -> Path:
        if connection is not self.connection:
            refuse("An object of the student's cannot be given to the reference, or the reverse.")
        if self.owner is not None and not self.owner.is_alive:
            refuse(
                f"{self.label} was made in a sandbox that has ended. Make it inside the test or "
                'a fixture, or set sandbox = "class" or "suite" in assignment.toml.'
            )
        return self.path

    @property
    def is_alive(self) -> bool:
        handle = self.connection.handles.get(self.path[0])
        return handle is not None and link_of(handle) is self

    def child(self, name: str) -> Link:
        label = f"{self.label}.{name}".lstrip(".")
        return Link(self.connection, (*self.path, name), label, self.owner, by_name=self.by_name)

    def send(self, operation: str, cases: Sequence[Case], **options: Any) -> list[Call]:
        if latched := current().latched:
            raise latched
        in_place.send_changed_attributes(self.connection, forget=operation != "get")
        calls = self.connection.send(
            operation, self.path_in(self.connection), self.label, cases, **options
        )
        for call in calls if self.owner or self.by_name or self.path[0] is None else ():
            call.by_name = self.by_name
            if self.owner:
                call.owner, call.uses = (
                    f"class {self.owner.class_name}",
                    frozenset({self.owner.label}),
                )
        in_place.pass_on_output(calls)
        return calls

    def result(self, call: Call) -> Any:
        value = result_of(call, self.connection)
        if isinstance(value, Handle) and self.by_name:
            link_of(value).by_name = True
        return value

    def apply(self, operation: str, *args: Any) -> Any:
        return self.result(*self.send(operation, [Case(*args)]))

    def peek(self, operation: str, *args: Any) -> Any:
        """Like `apply`, but no failure is told as being about it, and an error gives None."""
        (call,) = self.send(operation, [Case(*args)])
        if call.reply.outcome == "stopped":
            self.result(call)
        return call.returned

    def attribute(self, name: str) -> Any:
        child = self.child(name)
        (call,) = child.send("get", [Case()])
        wanted = f"{self.class_name}.{name}", f"{self.label}.{name}"
        required = any(each.name in wanted for each in self.connection.assignment.required)
        if call.reply.outcome == "missing" and not (required and self.label):
            raise NotDefinedError(call, self.label or self.path[0], name)
        value = self.result(call)
        if self.by_name:
            in_place.follow_attribute(child, value)
        return value


def link_of(handle: Handle) -> Link:
    link: Link = object.__getattribute__(handle, "__link__")
    return link


def is_so(handle: Handle, claim: str) -> bool:
    """Finding out runs the student's own method, so ask only where a test needs that."""
    link = link_of(handle)
    askable = link.is_alive and not link.connection.is_reference and is_running()
    if claim not in link.known and askable and not current().latched:
        link.known[claim] = link.peek(claim, handle) is True
    return link.known.get(claim, False)


def result_of(call: Call, connection: Connection) -> Any:
    """Return or raise as the call did, having recorded it for a failure's message."""
    context = current()
    if connection.is_reference:
        context.last_reference_answer = call.returned
    else:
        context.recent.append(call)
        connection.history.append(call)
    if isinstance(call.returned, ObjectHandle):
        call.makes = link_of(call.returned).label
    if call.reply.outcome == "returned":
        return call.returned
    if call.raised is not None and not context.collecting:
        raise call.raised
    return context.fail_or_defer(call.name, call.raised or StudentHalt(call))


class Handle:
    """A function or method, named by its path."""

    __slots__ = ("__link__", "__weakref__")

    def __init__(self, link: Link) -> None:
        object.__setattr__(self, "__link__", link)

    def __getattribute__(self, name: str) -> Any:
        link = link_of(self)
        if name in link.methods:
            return Handle(link.child(name))
        is_special = name.startswith("__") and name.endswith("__")
        if is_special and not (name in _FORWARDED and is_running() and not current().collecting):
            return object.__getattribute__(self, name)
        if not is_running():
            raise AttributeError(name)
        return link.attribute(name)

    def __setattr__(self, name: str, value: Any) -> None:
        link_of(self).apply("setattr", self, name, value)

    def __delattr__(self, name: str) -> None:
        link_of(self).apply("delattr", self, name)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        link = link_of(self)
        call = in_place.call(link, args, kwargs)
        value = link.result(call)
        position = call.reply.seen.get("same_as", -1)
        if link.by_name and 0 <= position < len(args) and type(value) is type(args[position]):
            call.returned = value = args[position]
        return value

    def __repr__(self) -> str:
        return link_of(self).label

    def __dir__(self) -> Any:
        return library(link_of(self).connection, "dir")(self) if is_running() else []


class ClassHandle(Handle):
    __slots__ = ()

    def __bool__(self) -> bool:
        return True  # an enum's length and members are forwarded below

    def __instancecheck__(self, value: object) -> bool:
        link = link_of(self)
        if isinstance(value, tuple) and hasattr(value, "_fields"):  # it came as a copy
            return bool(value._fields == link.child("_fields").peek("get"))
        return isinstance(value, ObjectHandle) and link.apply("isinstance", value, self) is True

    def __subclasscheck__(self, other: object) -> bool:
        return isinstance(other, Handle) and link_of(self).apply("issubclass", other, self) is True

    def __mro_entries__(self, bases: object) -> Any:
        refuse_one_process(f"The test subclasses {link_of(self).label}")


class ObjectHandle(Handle):
    """An object of the student's. It is never equal to a plain value just by claiming to be."""

    __slots__ = ()

    def __copy__(self) -> Any:
        return library(link_of(self).connection, "copy.copy")(self)

    def __deepcopy__(self, memo: object) -> Any:
        return library(link_of(self).connection, "copy.deepcopy")(self)

    def __enter__(self) -> Any:
        return Handle(link_of(self).child("__enter__"))()

    def __exit__(self, *error: object) -> None:
        Handle(link_of(self).child("__exit__"))(None, None, None)  # an exception cannot cross

    def __await__(self) -> Any:
        refuse_one_process("The test awaits the student's code")

    def __array__(self, *args: Any, **kwargs: Any) -> Any:
        refuse_one_process("The test uses an object of the student's as an array")

    def __repr__(self) -> str:
        return str(_typed(self, "repr", str) if is_running() else f"<{type(self).__name__} object>")

    def __str__(self) -> str:
        return str(_typed(self, "str", str))

    def __format__(self, specification: str) -> str:
        return str(_typed(self, "format", str, specification))

    def __bool__(self) -> bool:
        return bool(_typed(self, "bool", bool))

    def __hash__(self) -> int:
        link = link_of(self)
        if link.equal_to is not UNSET and not isinstance(link.equal_to, list):
            return hash(link.equal_to)
        return int(
            _typed(self, "hash", int)
            if "__hash__" in link.methods and is_running()
            else link.path[0]
        )


def _typed(handle: Handle, operation: str, kind: type, *args: Any) -> Any:
    value = link_of(handle).apply(operation, handle, *args)
    return value if type(value) is kind else kind()


def _forward(operation: str, reflected: bool = False) -> Callable[..., Any]:
    def forwarded(self: Handle, *args: Any) -> Any:
        # assertAlmostEqual subtracts, and an object could make that difference zero.
        if operation == "sub" and is_so(self, "equals-everything"):
            return NotImplemented
        return link_of(self).apply(operation, *((*args, self) if reflected else (self, *args)))

    return forwarded


def _compare(operation: str) -> Callable[[ObjectHandle, Any], Any]:
    def compared(self: ObjectHandle, other: Any) -> Any:
        link = link_of(self)
        if isinstance(other, ObjectHandle) and link_of(other).connection is link.connection:
            if (
                not is_running()
                or is_so(self, "equals-everything")
                or is_so(other, "equals-everything")
            ):
                return NotImplemented
            return link.apply(operation, self, other)
        if link.equal_to is not UNSET:
            theirs = link_of(other).equal_to if isinstance(other, Handle) else other
            if isinstance(link.equal_to, list):  # a view of a dict
                is_set = isinstance(
                    theirs, (set, frozenset, type({}.keys()), type({}.items()), list)
                )
                if not is_set or type(other) is list:
                    return NotImplemented
                within = (
                    all(item in theirs for item in link.equal_to),
                    all(i in link.equal_to for i in theirs),
                )
                return _AS_SETS[operation](*within)
            return getattr(operator, operation)(link.equal_to, theirs)
        is_so(self, "equals-everything")  # for the message, which may run no student code
        is_odd = not (
            isinstance(other, (Handle, type, bytes, range))
            or is_plain(type(other))
            or other is None
        )
        if is_odd and is_running() and type(other).__name__ == link.class_name:
            refuse_one_process(
                f"The test compares a {link.class_name} of its own with the student's"
            )
        return NotImplemented

    return compared


# From whether the first is within the second, and the reverse.
_AS_SETS: dict[str, Callable[[bool, bool], bool]] = {
    **{"eq": lambda a, b: a and b, "ne": lambda a, b: not (a and b), "le": lambda a, b: a},
    **{"lt": lambda a, b: a and not b, "ge": lambda a, b: b, "gt": lambda a, b: b and not a},
}
for _name in _AS_SETS:
    setattr(ObjectHandle, f"__{_name}__", _compare(_name))
for _name in ("len", "iter", "contains", "getitem"):
    setattr(ClassHandle, f"__{_name}__", _forward(_name))
for _name in (
    *("len", "iter", "next", "reversed", "contains", "getitem", "setitem", "delitem"),
    *("neg", "pos", "abs", "invert", "int", "float", "round", "iadd", "isub", "imul"),
):
    setattr(ObjectHandle, f"__{_name}__", _forward(_name))
for _name in (
    *("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"),
    *("and_", "or_", "xor"),
):
    setattr(ObjectHandle, f"__{_name.rstrip('_')}__", _forward(_name))
    setattr(ObjectHandle, f"__r{_name.rstrip('_')}__", _forward(_name, reflected=True))


@functools.lru_cache(maxsize=256)
def _handle_class(name: str) -> type[ObjectHandle]:
    return type(name, (ObjectHandle,), {"__slots__": ()})


def make_handle(
    connection: Connection, number: int, classes: list[str], methods: list[str], equal_to: list[Any]
) -> ObjectHandle:
    name = classes[0] if classes and classes[0].isidentifier() else "object"
    variable = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    taken = sum(type(other).__name__ == name for other in list(connection.handles.values())[-50:])
    if variable == name or taken:
        variable += str(taken + 1 if taken < 50 else number)
    link = Link(connection, (number,), variable, methods=methods, class_name=name, bases=classes)
    link.owner = link
    match equal_to:
        case ["path", str(text)]:
            link.equal_to = PurePosixPath(text)
        case ["atom", int() | float() | str() as value] | ["set", list(value)]:
            link.equal_to = value
    return _handle_class(name)(link)


def library(connection: Connection, name: str, label: str = "") -> Handle:
    """A function such as `inspect.signature`, run in the sandbox."""
    return Handle(Link(connection, (None, name), label or name, by_name=True))
