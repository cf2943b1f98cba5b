"""Trying many edits of the student's code on a few calls, quickly, in one confined process.

This only weeds out edits that cannot be a repair. What students are told rests on a real run of
the tests, so a rough replay costs time or a missed repair, and never a false statement.
"""

from __future__ import annotations

import _pickle
import builtins
import io
import math
import os
import re
import sys
import time
from collections import deque
from itertools import islice
from types import ModuleType

from .previews import ATOMS
from .probe import OutOfSteps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

    Edit = list[Any]  # module, start, end, text
    Program = dict[str, list[tuple[CodeType, bool]]]  # each statement, and whether it defines

REJECTED, POSSIBLE, LIKELY = 0, 1, 2
_FILE = "<edited>"
# Steps are counted by changing the text, since a syntax tree for each edit would treble the cost.
_LONG_WHILE = re.compile(r"^(\s*while)\b(?!.*:[ \t]*(?:#.*)?$)", re.MULTILINE)
_HEADER = re.compile(
    r"^[ \t]*(?:for|while|def)\b.*:[ \t]*(?:#.*)?\n(?:[ \t]*(?:#.*)?\n)*(?=([ \t]+)[^\s#])",
    re.MULTILINE,
)
_LEAST_STEPS, _STEPS_IF_UNKNOWN, _MOST_STEPS = 100, 400, 50_000
_STEPS_A_BYTE = 8  # of the arguments
_MOST_PARTS = 3000
_GROWING = (str, list, tuple)
_LARGEST = 20_000  # items in a value, or bits in a number
_compile = compile  # a guard may replace the built-in


class _Written(io.StringIO):
    def close(self) -> None:
        """The text is wanted afterwards."""


def _state(value: Any) -> list[Any]:
    """A value as something that can be compared without running the student's code."""
    parts, state = [value], []
    for part in islice(parts, _MOST_PARTS):  # it may contain itself
        kind = type(part)
        if kind in ATOMS:
            state.append(part)
            continue
        is_flat = isinstance(part, (list, tuple, set, frozenset, deque))
        fields = part if isinstance(part, dict) else getattr(part, "__dict__", {})
        inner = [
            *islice(part if is_flat else fields.items(), _MOST_PARTS - min(len(parts), _MOST_PARTS))
        ]
        state.append((kind.__name__, len(inner)))
        parts += inner
    return [(type(each), each) for each in state]


def _is_close(expected: Any, got: Any, any_order: bool) -> bool:
    if type(expected) is float and type(got) in (int, float):
        return math.isclose(expected, got, rel_tol=1e-3, abs_tol=1e-6)
    if isinstance(expected, (list, tuple)) and type(got) is type(expected):
        if any_order:
            return {*map(repr, expected)} == {*map(repr, got)}
        pairs = zip(expected, got, strict=False)
        return len(got) == len(expected) and all(_is_close(*pair, False) for pair in pairs)
    return bool(expected == got)


class _Run:
    """One scene, played on a fresh copy of the student's modules."""

    def __init__(self, program: Program, scene: dict[str, Any], steps: int) -> None:
        self.steps = 0
        self.result: Any = None
        self.error = ""
        self._program, self._scene, self._limit = program, scene, steps
        self._objects: dict[int, Any] = {}
        self._arguments: Any = None
        self._written: dict[str, _Written] = {"": _Written()}
        self._prompts: list[tuple[int, str]] = []
        self._builtins = {
            **vars(builtins),
            "open": self._open,
            "input": self._input,
            "_step": self._step,
        }
        streams = sys.stdin, sys.stdout, sys.stderr
        sys.stdin, sys.stdout, sys.stderr = io.StringIO(), self._written[""], io.StringIO()
        try:
            self._play()
        except SystemExit:
            pass
        except BaseException as error:
            self.error = type(error).__name__
            self.result = [base.__name__ for base in type(error).__mro__], repr(error.args)
        finally:
            sys.stdin, sys.stdout, sys.stderr = streams

    def _step(self) -> bool:
        self.steps += 1
        if self.steps > self._limit:
            raise OutOfSteps
        if not self.steps & 3:  # `text += text` would fill the memory long before the limit
            for value in sys._getframe(1).f_locals.values():
                kind = type(value)
                size = len(value) if kind in _GROWING else value.bit_length() if kind is int else 0
                if size > _LARGEST:
                    raise OutOfSteps
        return True

    def _input(self, prompt: object = "") -> str:
        """Prompts are kept apart, since a test that mocks `input` does not see them."""
        self._prompts.append((self._written[""].tell(), str(prompt)))
        line: str = sys.stdin.readline()
        if not line:
            raise EOFError
        return line.removesuffix("\n")

    def _open(self, file: Any, mode: str = "r", *options: Any, **named: Any) -> Any:
        name = os.fspath(file)  # a number would be one of this process's own descriptors
        if mode[0] != "r":
            kept = self._text_of(name) if mode[0] == "a" else None
            self._written[name] = written = _Written()
            written.write(kept or "")
            return written
        text = self._text_of(name)
        return open(file, mode, *options, **named) if text is None else io.StringIO(text)

    def _text_of(self, name: str) -> str | None:
        written = self._written.get(name)
        return written.getvalue() if written else self._scene["files"].get(name)

    def _load(self, name: str, as_script: bool) -> None:
        module = sys.modules[name] = ModuleType("__main__" if as_script else name)
        namespace = vars(module)
        namespace["__builtins__"] = self._builtins
        for code, defines in self._program[name]:
            if as_script:
                exec(code, namespace)
            elif defines:
                try:
                    exec(code, namespace)
                except Exception:
                    continue

    def _play(self) -> None:
        steps = self._scene["steps"]
        script = "" if steps[-1][1] else steps[-1][0]
        for name in self._program:
            if name != script:
                self._load(name, as_script=False)
        for step in steps[:-1]:
            try:
                self._call(*step)
            except Exception:  # the test may have wanted that
                continue
        sys.stdin = io.StringIO(self._scene["stdin"])
        if script:
            self._load(script, as_script=True)
        else:
            self.result = self._call(*steps[-1])

    def _call(self, module: str, name: str, tape: bytes, made: int | None) -> Any:
        function = _named(module, name)
        unpickler = _Unpickler(io.BytesIO(tape))
        unpickler.objects = self._objects
        self._arguments = arguments, keywords = unpickler.load()
        result = function(*arguments, **keywords)
        if made is not None:
            self._objects[made] = result
        return result

    @property
    def texts(self) -> list[str]:
        """What was printed, with the prompts and without, and then each file written."""
        screen = self._written[""].getvalue()
        for position, prompt in reversed(self._prompts):
            screen = screen[:position] + prompt + screen[position:]
        return [screen, *(file.getvalue() for file in self._written.values())]

    def outcome(self) -> Any:
        return _state([self.error, self.result, self._arguments, self.texts])

    def shows(self, answer: Any) -> bool:
        """Whether a value that the test wanted, and that is not the result, is to be seen."""
        if type(answer) is str and any(answer in text for text in self.texts):
            return True
        if type(answer) is list and any(answer == text.splitlines() for text in self.texts):
            return True
        fields = (vars(each).values() for each in self._objects.values())
        places = [self.result, *(self._arguments or [()])[0], *(v for vs in fields for v in vs)]
        return any(_is_close(answer, place, True) for place in places)


def _named(module: str, name: str) -> Any:
    found: Any = sys.modules[module]
    for part in name.split("."):
        found = vars(found)[part]
    return getattr(found, "fget", None) or getattr(found, "__func__", found)


class _Unpickler(_pickle.Unpickler):
    objects: dict[int, Any]  # the student's, by their numbers on the tape

    def persistent_load(self, identity: tuple[int, str, str, Any]) -> Any:
        number, module, name, state = identity
        if number not in self.objects:
            kind = _named(module, name)
            self.objects[number] = kind.__new__(kind)
        if state:
            vars(self.objects[number]).update(state)
        return self.objects[number]


class _Trials:
    def __init__(self, modules: dict[str, Any], settled: list[Edit]) -> None:
        self._modules = modules  # by name: the text, and each statement's start, end and `defines`
        self._settled = settled
        self._compiled: dict[bytes, CodeType] = {}

    def _code(self, text: bytes) -> CodeType:
        if text not in self._compiled:
            source = _LONG_WHILE.sub(r"\1 _step() and ", text.decode())
            source = _HEADER.sub(r"\g<0>\1_step()\n", source)
            self._compiled[text] = _compile(source, _FILE, "exec", dont_inherit=True)
        return self._compiled[text]

    def program(self, edit: Edit | None) -> Program:
        """Only the statements that an edit touches are compiled anew."""
        edits = sorted([*self._settled, *([edit] if edit else [])], reverse=True)
        program: Program = {}
        for name, (text, statements) in self._modules.items():
            own = [each for each in edits if each[0] == name]
            program[name], first = [], None
            for start, end, defines in statements:
                first = start if first is None else first
                if any(each[1] < end < each[2] for each in own):
                    continue  # the edit runs on into the next statement
                part = text[first:end]
                for _, low, high, new in own:
                    if first <= low < end:
                        part = part[: low - first] + new.encode() + part[high - first :]
                program[name].append((self._code(part), defines))
                first = None
        return program


class _Scene:
    """A call, with what the test wanted of it and what is known to be wrong."""

    def __init__(self, fields: dict[str, Any], trials: _Trials) -> None:
        self.fields = fields
        guess = _STEPS_IF_UNKNOWN + _STEPS_A_BYTE * len(fields["steps"][-1][2])
        limit = guess if fields["endless"] else _MOST_STEPS
        self.baseline = run = _Run(trials.program(fields["edit"]), fields, limit)
        # A run that went wrong says little of how long a right one is.
        least = guess if run.error or fields["failed"] else _LEAST_STEPS
        self.limit = least if run.error == "OutOfSteps" else least + 3 * run.steps
        self._wrong = run.outcome() if fields["failed"] else None
        # Whether what the test looked at, such as printed text, can be seen in a replay.
        self._is_in_view = any(map(run.shows, fields["instead"]))

    def grade(self, run: _Run) -> int:
        fields, answers = self.fields, self.fields["answers"]
        if fields["raises"] and run.error:
            fits = fields["raises"] in run.result[0]
        elif run.error == "EOFError" != self.baseline.error and fields["has_more_input"]:
            wanted = ("\n".join(map(str, a)) if type(a) is list else str(a) for a in answers)
            starts = (text.startswith(run.texts[1]) for text in wanted)
            return REJECTED if self._is_in_view and not any(starts) else POSSIBLE
        elif run.error or fields["raises"]:
            return REJECTED
        elif fields["exact"]:
            fits = any(_is_close(answer, run.result, fields["any_order"]) for answer in answers)
        else:
            fits = any(map(run.shows, answers))
            if not (fits or self._is_in_view or run.outcome() == self._wrong):
                return POSSIBLE
        return (
            LIKELY if fits and (self._wrong is None or run.outcome() != self._wrong) else REJECTED
        )


def screen(
    modules: dict[str, Any],
    settled: list[Edit],
    scenes: list[dict[str, Any]],
    edits: list[Edit],
    allowance: int,
) -> list[Any]:
    """A grade for each edit, and the steps that were taken in all, which `allowance` bounds."""
    time.sleep = lambda seconds: None
    trials, used = _Trials(modules, settled), 0
    staged: dict[int, _Scene] = {}
    order = list(range(len(scenes)))
    grades = []
    for edit in edits:
        grade = LIKELY if used < allowance else REJECTED
        try:
            program = trials.program(edit) if grade else {}
            for position in order if grade else ():
                if position not in staged:
                    staged[position] = _Scene(scenes[position], trials)
                    used += staged[position].baseline.steps
                run = _Run(program, scenes[position], staged[position].limit)
                used += run.steps
                grade = min(grade, staged[position].grade(run))
                if not grade:  # a scene that rejects one edit is likely to reject the next
                    order.sort(key=position.__ne__)
                    break
        except Exception:  # it does not compile, or its result cannot be compared
            grade = REJECTED
        grades.append(grade)
    return [grades, used]
