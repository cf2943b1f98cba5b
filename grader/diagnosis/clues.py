"""A failing call as it was watched, and the clues that can be drawn from it."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property
from typing import Any, TypeVar

from grader.diagnosis.code import Code, parameters
from grader.diagnosis.trace import Entry, Frame, History, Trace, Value, Write
from grader.feedback.labels import ELSEWHERE
from grader.model.frozen import frozen

_Node = TypeVar("_Node", bound=ast.AST)
_KINDS = {
    **{"int": "a whole number", "float": "a float", "str": "a string", "bool": "True or False"},
    **{"NoneType": "None", "dict": "a dict", "function": "a function", "method": "a method"},
    **{"builtin_function_or_method": "a function", "type": "a class"},
}
_SEEN_SAYS_ALL = frozenset({"index-out-of-range", "missing-key", "endless-loop", "long-loop"})
CHOSEN = f"This condition decided the wrong answer, {ELSEWHERE}"
BUILT = f"What this line works out went into the wrong answer, {ELSEWHERE}"
NUMBERS = frozenset({"int", "float"})
CALLABLES = frozenset({"function", "method", "builtin_function_or_method"})


class Weight(IntEnum):
    """How far a clue goes towards explaining the failure. The lightest is chosen last."""

    ASIDE = 0  # shown beside a cause, and never as one
    TRAIL = 1  # only where the wrong answer came from
    SIGN = 2  # often to do with it
    SYMPTOM = 3  # where it went wrong, though the mistake may be earlier
    MISTAKE = 4  # code that cannot be what was meant


@frozen
class Clue:
    weight: Weight
    label: str
    node: Any  # where to look
    text: str  # the same for every call, so that rows with one fault share one cause
    seen: str = ""  # what happened in this call, with its values
    also: Any = None  # another place where it could be put right
    in_caller: Clue | None = None  # what to say instead, if the helper that it is in is sound

    @property
    def in_full(self) -> str:
        """For when it is not the cause, whose text would be shown beside it."""
        if (
            self.weight is Weight.TRAIL
            or self.label == "raises-error"
            or (self.seen and self.label in _SEEN_SAYS_ALL)
        ):
            return self.seen
        return f"{self.text} {self.seen}".strip()


@frozen
class Sighting:
    code: Code
    entry: Entry
    trace: Trace
    earlier: Sequence[Trace] = ()  # of the calls that made and changed the objects it uses
    expected: Value | None = None  # what it should have returned, where that is known
    should_raise: bool = False
    any_order: bool = False  # `expected` was tidied up before it was compared
    stopped_at: Sequence[int] = ()  # the lines that were running when the real test was stopped

    @cached_property
    def counts(self) -> dict[Any, int]:
        """How often each statement ran, in the latest call that ran it."""
        traces = (*self.earlier, self.trace)
        return {node: count for trace in traces for node, count in trace.counts.items()}

    @cached_property
    def histories(self) -> dict[Any, History]:
        traces = (*self.earlier, self.trace)
        return {node: seen for trace in traces for node, seen in trace.histories.items()}

    @cached_property
    def writes(self) -> list[Write]:
        """In order: those to attributes in the earlier calls, and all of this one's."""
        earlier = (each for trace in self.earlier for each in trace.writes if "." in each.name)
        changes, last = [], dict[str, Value]()
        for write in (*earlier, *self.trace.writes):
            if last.get(write.name) != write.value or not write.value.is_whole:
                changes.append(write)
            last[write.name] = write.value
        return changes

    @cached_property
    def given(self) -> dict[str, Value]:
        """The arguments, less those left at their defaults, which the test may not know of."""
        top = self.trace.top
        names = parameters(top.function)
        written = top.function.args.defaults if names else []
        defaults = dict(zip(names[::-1], map(ast.unparse, written[::-1]), strict=False))
        pairs = zip(names, top.arguments, strict=False)
        return {name: value for name, value in pairs if defaults.get(name) != value.text}

    def ran(self, kind: type[_Node]) -> list[_Node]:
        """The nodes of this kind that ran, in the order of the source."""
        return self.ran_any(kind)

    def ran_any(self, *kinds: type[ast.AST]) -> list[Any]:
        return [node for node in self._in_order if isinstance(node, kinds)]

    @cached_property
    def _in_order(self) -> list[Any]:
        found = (*self.counts, *self.histories)
        return sorted(found, key=lambda node: (node.lineno, self.code.numbers[node]))

    def kinds(self, node: Any) -> frozenset[str]:
        if isinstance(node, ast.Constant):
            return frozenset({type(node.value).__name__})
        return self.histories[node].kinds if node in self.histories else frozenset()

    def tell(self, frame: Frame, nodes: Sequence[Any], with_kinds: bool = False) -> str:
        """Such as "`i` is 3 and `seq` is [1, 2]". What the code itself spells out is left out."""
        told = {}
        for node in nodes:
            value, quoted = frame.values.get(node), self.code.quote(node)
            is_object = value and value.text.endswith(" object>") and not with_kinds
            is_data = value and not is_object and value.kind not in (*CALLABLES, "type", "module")
            if value and is_data and quoted != f"`{value.text}`":
                told[quoted] = f"{quoted} is {shown(value) if with_kinds else value.text}"
        return listed([*told.values()])


def literal(value: Value | None) -> Any:
    """The value itself, if its text says all there is to say. Otherwise None."""
    try:
        return ast.literal_eval(value.text) if value and value.is_whole else None
    except (ValueError, SyntaxError, TypeError):
        return None


def kind_in_words(kind: str) -> str:
    return _KINDS.get(kind) or f"{'an' if kind[:1].lower() in 'aeiou' else 'a'} {kind}"


def shown(value: Value) -> str:
    """With its kind, where that is not plain to see."""
    if value.text.endswith(" object>"):
        return kind_in_words(value.kind)
    if value.kind in ("NoneType", "bool"):
        return value.text
    return f"{value.text} ({kind_in_words(value.kind)})"


def listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
