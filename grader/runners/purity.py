"""Whether code does the same each time that it is run. In doubt, it does not."""

from __future__ import annotations

import decimal
import gc
import itertools
import operator
import random
import re
import types
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from grader.analysis.mentions import imports_of
from grader.model import cache
from grader.model.assignment import module_name
from grader.model.digests import digest_of_files

# These see no clock, no file and nothing of a submission.
_COMPUTING = {
    *("__future__", "abc", "bisect", "cmath", "collections", "contextlib", "copy", "dataclasses"),
    *("decimal", "enum", "fractions", "functools", "heapq", "itertools", "json", "math", "numbers"),
    *("operator", "random", "re", "statistics", "string", "textwrap", "typing", "unicodedata"),
    "zlib",
}
_FOR_A_SUITE = {*_COMPUTING, "grader", "gradescope_utils"}
# The reference's own folder holds only what it was given.
_FOR_A_REFERENCE = {*_COMPUTING, "csv", "io", "os", "pathlib", "sys"}
_CHANCE_OR_IMPORT = (
    rb"Random\(\s*(None)?\s*\)|seed\(\s*(None)?\s*\)|SystemRandom|urandom|getpid"
    rb"|(?<![\w.])(eval|exec|__import__)\("
)
_IN_A_SUITE = re.compile(_CHANCE_OR_IMPORT + rb"|(?<![\w.])open\(|check_submitted_files|\bseed\(")
_FAR_PATH = re.compile(rb"""["'](/\w|\.\.[/\\"']|~[/\\"']|[A-Za-z]:[/\\])""")
_IN_A_REFERENCE = re.compile(_CHANCE_OR_IMPORT + rb"|__file__|\.home\(|" + _FAR_PATH.pattern)

_UNCHANGING = (
    *(str, bytes, int, float, complex, bool, range, type(None), re.Pattern),
    *(types.CodeType, types.MemberDescriptorType),
)
_UNCHANGING_FROM = ("__future__", "typing", "decimal", "fractions")
# The garbage collector sees all that these hold.
_SEEN_THROUGH = {
    *(object, tuple, frozenset, list, dict, set, deque, Counter, OrderedDict, defaultdict),
    *(types.CellType, types.MethodType, types.BuiltinFunctionType, property, staticmethod),
    classmethod,
}


def suite_is_pure(sources: Mapping[str, bytes]) -> bool:
    return _is_pure(sources, _FOR_A_SUITE, _IN_A_SUITE)


def reference_is_pure(sources: Mapping[str, bytes], suite: Mapping[str, bytes]) -> bool:
    """The suite may hand it the path of any file."""
    is_sent_away = any(map(_FAR_PATH.search, suite.values()))
    return not is_sent_away and _is_pure(sources, _FOR_A_REFERENCE, _IN_A_REFERENCE)


def _is_pure(sources: Mapping[str, bytes], allowed: set[str], doubtful: re.Pattern[bytes]) -> bool:
    known = allowed | {module_name(path).partition(".")[0] for path in sources}
    imported = {name.partition(".")[0] for each in sources.items() for name in imports_of(*each)}
    return imported <= known and cache.remembered(
        lambda: not any(map(doubtful.search, sources.values())),
        *("has no match", doubtful.pattern, digest_of_files(sources)),
    )


def _library_state() -> tuple[object, str]:
    """What the modules that compute keep between calls: `random`'s place, `decimal`'s settings."""
    settings = decimal.getcontext().copy()
    settings.clear_flags()
    return random.getstate(), repr(settings)


class ModuleState:
    """All that some modules hold, so as to tell whether a test has left anything to the next."""

    def __init__(self, modules: Collection[types.ModuleType], words: Collection[str]) -> None:
        self._own, self._words = {module.__name__ for module in modules}, words
        self._holders: list[object] = [vars(module) for module in modules]
        self._is_all_seen = self._follow(v for each in modules for v in self._named(each))
        self._sized = [each for each in self._holders if isinstance(each, (list, set, deque, dict))]
        self._dicts = [each for each in self._sized if isinstance(each, dict)]
        self._held, self._outline = self._contents(), self._shape()

    def _contents(self) -> list[object]:
        """The garbage collector passes over a dict's keys if they are all strings."""
        return [*gc.get_referents(*self._holders), *itertools.chain(*self._dicts)]

    def _shape(self) -> object:
        return [*map(len, self._sized)], _library_state()

    def _named(self, owner: object) -> list[Any]:
        """Less what Python and the grader put there, and a named tuple's fields."""
        return [
            value
            for name, value in vars(owner).items()
            if isinstance(value, types.FunctionType)
            or (
                name in self._words
                if name.endswith("__")
                else type(value).__name__ != "_tuplegetter"
            )
        ]

    def _follow(self, roots: Iterable[object]) -> bool:
        waiting, seen = list(roots), set()
        while waiting:
            value: Any = waiting.pop()
            kind = type(value)
            if id(value) in seen or kind in _UNCHANGING or kind.__module__ in _UNCHANGING_FROM:
                continue
            seen.add(id(value))
            if kind is types.FunctionType:
                parts = [value.__defaults__, value.__kwdefaults__, value.__closure__, vars(value)]
            elif kind is types.ModuleType:  # a library is watched, but not what it holds
                self._holders.append(vars(value))
                continue
            elif issubclass(kind, type):
                parts = self._named(value) if value.__module__ in self._own else []
                self._holders += gc.get_referents(vars(value))
            elif all(base in _SEEN_THROUGH or self._is_ours(base) for base in kind.__mro__):
                parts = gc.get_referents(value)
            else:
                return False
            self._holders.append(value)
            waiting += parts
        return True

    def _is_ours(self, kind: type) -> bool:
        return kind.__module__ in self._own or kind.__module__.startswith("grader.")

    def is_untouched(self) -> bool:
        now = self._contents()
        same = len(now) == len(self._held) and all(map(operator.is_, now, self._held))
        return self._is_all_seen and same and self._shape() == self._outline
