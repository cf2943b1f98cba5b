"""Catches the banned constructs that only show when the student's code runs.

A use counts when the Python frame that makes it is the student's, so `map(sorted, rows)` counts and
`heapq.nsmallest` does not. It is reported, and then goes ahead.
"""

# No `from __future__` here: `compile` would hand it on to the student's code.
import _ast
import builtins
import sys

from .disguise import run_from, stand_in
from .syntax_keys import SYNTAX_KEYS
from .type_patches import on_construction, replace_attribute

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container
    from types import FrameType
    from typing import Any

    Report = Callable[[str, str, list[tuple[str, int, str]]], None]

_KINDS = {"names": "name", "methods": "method", "syntax": "syntax", "imports": "import"}
_VALUE_TYPES = (list, tuple, set, frozenset, str, bytes, bytearray, int, float, complex)
# Not `dict`: `defaultdict` calls its initialiser from C, and would loop if that were replaced.
_WATCHED_TYPES = (*_VALUE_TYPES, bool, range, enumerate, filter, map, zip)

_compile, _getattr = compile, getattr  # safe from the guards themselves


def install(
    bans: dict[str, dict[str, list[str]]],
    student_files: "Container[str]",
    namespace: dict[str, object],
    report: "Report",
) -> None:
    """Guard this process for good. `namespace` is the `__builtins__` of the student's modules.

    `bans` is keyed by the function in which they apply, or "" for everywhere. `report` gets the
    kind, the name, and the student's frames as (file, line, function), outermost first.
    """
    guard = _Guard(bans, student_files, namespace, report)
    names, methods = guard.banned("name"), guard.banned("method")
    if guard.banned("syntax"):
        for name in ("eval", "exec", "compile"):
            guard.watch_source(name)
    if guard.banned("import"):
        guard.watch_imports()
    if "sort" in methods:
        guard.replace("sorted", _shielded)
    for name in names:
        guard.watch_name(name)
    for name in methods:
        for cls in (*_VALUE_TYPES, dict):
            if callable(cls.__dict__.get(name)) and not name.startswith("__"):
                guard.watch_method(cls, name)


class _Guard:
    def __init__(
        self,
        bans: dict[str, dict[str, list[str]]],
        student_files: "Container[str]",
        namespace: dict[str, object],
        report: "Report",
    ) -> None:
        self.files = student_files
        self.namespace = namespace
        self.report = report
        self.functions: dict[tuple[str, str], set[str]] = {}
        for function, table in bans.items():
            for key, kind in _KINDS.items():
                for name in table.get(key, ()):
                    self.functions.setdefault((kind, name), set()).add(function)

    def banned(self, kind: str) -> list[str]:
        return [name for banned_kind, name in self.functions if banned_kind == kind]

    def student_caller(self, depth: int) -> "FrameType | None":
        """The frame `depth` calls above our caller, if it is the student's.

        This runs inside every guard, so it must use no built-in or method that could be banned.
        """
        try:
            caller = sys._getframe(depth + 1)
        except ValueError:
            return None
        frame: FrameType | None = caller
        while frame and frame.f_code.co_filename not in self.files:
            code = frame.f_code
            if code.co_name != "<module>":
                # A function made by the student's `exec`. Those that `dataclasses` makes share
                # the student's built-ins too, but all have names like `__eq__`.
                is_made = code.co_filename[:1] == "<" and code.co_name[:2] != "__"
                return caller if is_made and frame.f_builtins is self.namespace else None
            frame = frame.f_back  # the code given to `eval` or `exec` is its caller's
            if frame and frame.f_code is run_from.__code__:
                return caller
        return caller if frame else None

    def note(self, kind: str, name: str, frame: "FrameType | None") -> None:
        """Report a use made from `frame`, if it is banned there."""
        functions = self.functions[kind, name]
        applies = "" in functions
        frames = []
        while frame:
            code = frame.f_code
            if code.co_filename in self.files:
                frames += [(code.co_filename, frame.f_lineno or 0, code.co_name)]
                applies = applies or _is_one_of(frame, functions)
            frame = frame.f_back
        if applies:
            self.report(kind, name, frames[::-1])

    def replace(self, name: str, wrap: "Callable[[Any], object]") -> None:
        """Wrap a built-in in the namespace, and in the module that `import builtins` gives."""
        real, private = vars(builtins).get(name), self.namespace.get(name)
        if callable(real) and (real is reversed or not isinstance(real, type)):
            setattr(builtins, name, wrap(real))
        if callable(private):
            self.namespace[name] = vars(builtins)[name] if private is real else wrap(private)

    def watch_name(self, name: str) -> None:
        if name.startswith("__"):
            return  # `import` and `class` statements call these

        def notice() -> None:
            if frame := self.student_caller(3):
                self.note("name", name, frame)

        def wrap(real: "Any") -> object:
            def choose() -> "Any":
                notice()
                return real

            return stand_in(name, real, choose)

        real = vars(builtins).get(name)
        if real in _WATCHED_TYPES:
            on_construction(real, notice)
        self.replace(name, wrap)

    def watch_method(self, cls: type, name: str) -> None:
        real = cls.__dict__[name]

        def get(instance: object, owner: type) -> "Any":
            method = real.__get__(instance, owner)
            if not self.student_caller(2):
                return method

            # Looking is not using: `hasattr(x, "sort")` is allowed.
            def watched(*arguments: object, **keywords: object) -> "Any":
                self.note("method", name, sys._getframe().f_back)
                return method(*arguments, **keywords)

            return watched

        replace_attribute(cls, name, get)

    def diverted(self, real: "Any", watched: "Callable[..., Any]") -> object:
        """A stand-in for `real` that sends the student's calls to `watched(real, frame, ...)`."""

        def choose() -> "Any":
            frame = self.student_caller(2)
            if frame is None:
                return real
            return lambda *arguments, **keywords: watched(real, frame, *arguments, **keywords)

        return stand_in(real.__name__, real, choose)

    def watch_source(self, name: str) -> None:
        def run(
            real: "Any", frame: "FrameType", source: object, *arguments: "Any", **keywords: "Any"
        ) -> "Any":
            for key in _syntax_in(source):
                if ("syntax", key) in self.functions:
                    self.note("syntax", key, frame)
            if name == "compile":
                return real(source, *arguments, **keywords)
            return run_from(frame, real, source, *arguments, **keywords)

        self.replace(name, lambda real: self.diverted(real, run))

    def watch_imports(self) -> None:
        import importlib

        def load(
            real: "Any", frame: "FrameType", name: str, *arguments: "Any", **keywords: "Any"
        ) -> "Any":
            module = real(name, *arguments, **keywords)
            members = arguments[2] if len(arguments) > 2 else keywords.get("fromlist")
            # C code passes an empty list, as when `strftime` imports `time` for itself.
            by_c_code = len(arguments) == 4 and members == []
            if not by_c_code and _getattr(module, "__file__", "") not in self.files:
                paths = [f"{name}.", *(f"{name}.{member}." for member in members or ())]
                for banned in self.banned("import"):
                    if any(path.startswith(f"{banned}.") for path in paths):
                        self.note("import", banned, frame)
            return module

        self.replace("__import__", lambda real: self.diverted(real, load))
        vars(importlib)["import_module"] = self.diverted(importlib.import_module, load)


def _is_one_of(frame: "FrameType", functions: set[str]) -> bool:
    """Whether `frame` runs one of `functions`, each written as "name" or "Class.name"."""
    name = frame.f_code.co_name
    full_name = _getattr(frame.f_code, "co_qualname", None)  # since Python 3.11
    for function in functions:
        if function == name and "<locals>" not in (full_name or ""):
            return True
        if function[-len(name) - 1 :] == f".{name}" and full_name in (None, function):
            return True
    return False


def _shielded(real: "Any") -> object:
    """`sorted` calls `list.sort` from C, which would look like the student's own call."""

    def shield(*arguments: object, **keywords: object) -> "Any":
        return real(*arguments, **keywords)

    return stand_in("sorted", real, lambda: shield)


def _syntax_in(source: object) -> list[str]:
    if not isinstance(source, str | bytes):
        return []
    try:
        nodes: list[Any] = [_compile(source.strip(), "<string>", "exec", _ast.PyCF_ONLY_AST)]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []  # the real call will say what is wrong
    for node in nodes:
        if isinstance(node, list):
            nodes += node
        elif isinstance(node, _ast.AST):
            nodes += [_getattr(node, field, None) for field in node._fields]
    present = {type(node).__name__ for node in nodes}
    return [key for node_type, key in SYNTAX_KEYS.items() if node_type in present]
