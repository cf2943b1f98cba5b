"""Making one recorded call again, on a fresh copy of the student's modules. See `replay.py`."""

from __future__ import annotations

import _pickle
import builtins
import io
import math
import os
import re
import sys
from collections import Counter, deque
from itertools import islice, takewhile
from types import ModuleType

from ...sandbox.child.seeded import random
from . import python2
from .previews import ATOMS, preview
from .probe import OutOfSteps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .compiling import Program
    from .messages import ReplayCase

ATTRIBUTES = "attributes"  # It begins a view of objects.
_TAKES_ANY_NUMBER = 0x04  # the flag of a function with `*args`
_MOST_PARTS = 3000  # of a value, that are compared
_MOST_ITEMS_LIKENED = 30
_GROWING = (str, list, tuple)
_LARGEST = 20_000  # items in a value, or bits in a number


class _WrittenFile(io.StringIO):
    def close(self) -> None:
        """Stay open, since the text is wanted afterwards."""


def _comparable(value: Any) -> list[Any]:
    """Flatten a value into a list that can be compared without running the student's code."""
    parts = [value]
    flat: list[tuple[Any, Any]] = []
    for part in islice(parts, _MOST_PARTS):  # The list grows, and the value may contain itself.
        kind = type(part)
        if kind in ATOMS:
            flat.append((kind, part))
            continue
        if isinstance(part, list | tuple | set | frozenset | deque):
            items: Any = part
        else:
            items = (part if isinstance(part, dict) else getattr(part, "__dict__", {})).items()
        inner = list(islice(items, max(0, _MOST_PARTS - len(parts))))
        flat.append((kind.__name__, len(inner)))
        parts += inner
    return flat


def is_close(expected: Any, got: Any, any_order: bool) -> bool:
    """Compare generously, since a real test has the last word."""
    if type(expected) is float and type(got) in (int, float):
        return math.isclose(expected, got, rel_tol=1e-3, abs_tol=1e-6)
    if isinstance(expected, list | tuple) and isinstance(got, type(expected)):
        if any_order:
            return set(map(repr, expected)) == set(map(repr, got))
        pairs = zip(expected, got, strict=False)
        return len(got) == len(expected) and all(is_close(*pair, False) for pair in pairs)
    return bool(expected == got)


def likeness(expected: Any, got: Any) -> float:
    """Return how near a wrong value is to the right one, from 0 to 1. It only steers the search."""
    numbers = (int, float)
    if type(expected) in numbers and type(got) in numbers:
        gap = min(abs(expected - got), 10**9) / max(min(abs(expected), 10**9), 1)
        return float(0.2 + 0.8 / (1 + gap))
    if type(expected) is not type(got) or not isinstance(got, list | tuple | str | dict | set):
        return 0 if got is None else 0.1
    ours, theirs = _parts(got), _parts(expected)
    in_place = sum(map(str.__eq__, ours, theirs))
    anywhere = sum((Counter(ours) & Counter(theirs)).values())
    overall = (in_place + 2 * anywhere) / (3 * max(len(ours), len(theirs), 1))
    # To mend the first of two mistakes may only make the answer go wrong later.
    start = sum(takewhile(bool, map(str.__eq__, ours, theirs))) / max(len(theirs), 1)
    return 0.2 + 0.55 * overall + 0.25 * start


def _parts(value: Any) -> list[str]:
    if type(value) is str:
        return re.findall(r"\w+|\W" if re.search(r"\s", value) else ".", value[:_MOST_PARTS])
    items = value.items() if type(value) is dict else value
    return [preview(item) for item in islice(items, _MOST_ITEMS_LIKENED)]


class Playback:
    """One case, played on a fresh copy of the student's modules as soon as this is made."""

    def __init__(self, program: Program, case: ReplayCase, step_limit: int) -> None:
        self.steps = 0
        self.error = ""  # the name of what it raised
        # After an error, this has the names of the error's classes and `repr` of its arguments.
        self.result: Any = None
        self._modules, switch_setting = program
        self._case = case
        self._step_limit = step_limit
        self._next_check = 4
        self._decisions = 0
        self._missing_file = None
        self.progress = 0  # a rough measure of how far it had got when it raised an error
        # The name and the arguments of each call that a stand-in had no answer for.
        self.asked: list[list[str]] = []
        self._objects: dict[int, Any] = {}  # the student's, by their numbers on the tape
        self._arguments: Any = None
        self._written: dict[str, _WrittenFile] = {"": _WrittenFile()}  # "" is the screen.
        self._prompts: list[tuple[int, str]] = []  # each with its place on the screen
        self._builtins = {
            **vars(builtins),
            **python2.BUILT_INS,
            **switch_setting,
            "open": self._open,
            "input": self._input,
            "_step": self._step,
            "_overruled": self._overruled,
        }
        streams = sys.stdin, sys.stdout, sys.stderr
        sys.stdin, sys.stdout, sys.stderr = io.StringIO(), self._written[""], io.StringIO()
        try:
            self._play()
        except SystemExit:
            pass
        except BaseException as error:
            self.error = type(error).__name__
            self._missing_file = error.filename if type(error) is FileNotFoundError else None
            place: Any = error.__traceback__
            while place.tb_next:
                place = place.tb_next
            self.progress = self.steps + len(place.tb_frame.f_locals) + self.texts[0].count("\n")
            self.result = [base.__name__ for base in type(error).__mro__], repr(error.args)
        finally:
            sys.stdin, sys.stdout, sys.stderr = streams

    def _step(self) -> bool:
        self.steps += 1
        if self.steps >= self._next_check:
            self._check_limits(sys._getframe(1).f_locals)
        return True

    def _overruled(self, condition: object, *times: int) -> bool:
        """Give the opposite of a condition at these times that it is asked, counting from 1."""
        self._decisions += 1
        return bool(condition) != (self._decisions in times)

    def _check_limits(self, variables: dict[str, Any]) -> None:
        """Check sizes too, since `text += text` would fill the memory long before the last step."""
        largest = 1
        for value in variables.values():
            kind = type(value)
            size = len(value) if kind in _GROWING else value.bit_length() if kind is int else 0
            largest = max(size, largest)
        if self.steps > self._step_limit or largest > _LARGEST:
            raise OutOfSteps
        doublings = max(4, (_LARGEST // largest).bit_length())
        self._next_check = min(self.steps + doublings, self._step_limit + 1)

    def _input(self, prompt: object = "") -> str:
        """Keep the prompt apart, since a test that mocks `input` does not see it."""
        self._prompts.append((self._written[""].tell(), str(prompt)))
        line: str = sys.stdin.readline()
        if not line:
            raise SystemExit if self._case["talks"] else EOFError  # In a dialogue it would wait.
        return line.removesuffix("\n")

    def _open(self, file: Any, mode: str = "r", *options: Any, **named: Any) -> Any:
        """Keep what is written in memory, and read the case's files from there."""
        if file == 0:
            return sys.stdin
        name = os.fspath(file)  # Any other number would be one of this process's own descriptors.
        if mode[0] != "r":
            kept = self._text_of(name) if mode[0] == "a" else None
            self._written[name] = written = _WrittenFile()
            written.write(kept or "")
            return written
        text = self._text_of(name)
        return open(file, mode, *options, **named) if text is None else io.StringIO(text)

    def _text_of(self, name: str) -> str | None:
        written = self._written.get(name)
        return written.getvalue() if written else self._case["files"].get(name)

    def _load(self, name: str, as_script: bool) -> None:
        module = sys.modules[name] = ModuleType("__main__" if as_script else name)
        namespace = vars(module)
        namespace["__builtins__"] = self._builtins
        for code, defines in self._modules[name]:
            if as_script:
                exec(code, namespace)
            elif defines:
                try:
                    exec(code, namespace)
                except Exception:
                    continue
            for function, answers in self._case["stand_ins"].items():
                if getattr(namespace.get(function), "__name__", "") == function:
                    namespace[function] = self._stand_in(namespace[function], answers)

    def _stand_in(self, function: Any, answers: dict[str, Any]) -> Any:
        """Return a function that gives the right answer where that is known, or else its own."""

        def stand_in(*arguments: Any, **keywords: Any) -> Any:
            key = repr(arguments)
            if key in answers and not keywords:
                return _pickle.loads(_pickle.dumps(answers[key]))
            self.asked.append([function.__name__, key])
            try:
                return function(*arguments, **keywords)
            except Exception:  # The calls that come after this one are asked about too.
                return None

        return stand_in

    def _play(self) -> None:
        *earlier, last = self._case["steps"]
        module, function, _, _ = last
        script = "" if function else module
        for name in self._modules:
            if name != script:
                self._load(name, as_script=False)
        for step in earlier:
            try:
                self._call(*step)
            except Exception:  # The test may have wanted that.
                continue
        if self._case["stdin"]:
            sys.stdin = io.TextIOWrapper(io.BytesIO(self._case["stdin"].encode()), "utf-8")
        if script:
            sys.argv = [script, *self._case["argv"]]
            random.seed(self._case["seed"])
            self._load(script, as_script=True)
        else:
            self.result = self._call(*last)

    def _call(self, module: str, name: str, tape: bytes, made: int | None) -> Any:
        function = _named(module, name)
        unpickler = _Unpickler(io.BytesIO(tape))
        unpickler.objects = self._objects
        self._arguments = arguments, keywords = unpickler.load()
        code = getattr(function, "__code__", None)
        if code and not code.co_flags & _TAKES_ANY_NUMBER:
            arguments = arguments[: code.co_argcount]  # The reference lacks a student's defaults.
        result = function(*map(self._shrunk, arguments), **keywords)
        if made is not None:
            self._objects[made] = result
        return result

    def _shrunk(self, value: Any) -> Any:
        """Numbers that were equal stay equal, and none leaves the range from 1 to what it was."""
        if not (self._case["shrink"] and type(value) is int and value > 1):
            return value
        chance = hash((self._case["shrink"], value)) % (2 * value)
        return min(chance + 1, value)

    @property
    def texts(self) -> list[str]:
        """What was printed, with the prompts and without them, and then each file written."""
        screen = self._written[""].getvalue()
        for position, prompt in reversed(self._prompts):
            screen = screen[:position] + prompt + screen[position:]
        return [screen, *(file.getvalue() for file in self._written.values())]

    @property
    def tokens(self) -> list[str]:
        """What counts of all that it printed and wrote, for a test that forgives the rest."""
        text = "\n".join(self.texts[1:]).casefold()
        return re.findall(self._case["tokens"] or r"\S+", text)

    def view(self) -> list[Any]:
        """Return its result or, if it has none, what became of its arguments and what it wrote."""
        if self.result is not None:
            return [self.result]
        if self._case["is_made_up"] and self._objects:  # The reference may name them otherwise.
            attributes = [vars(thing).items() for thing in self._objects.values()]
            return [ATTRIBUTES, *({k: v for k, v in own if type(v) in ATOMS} for own in attributes)]
        return [self._arguments[0] if self._arguments else (), self.tokens]

    def outcome(self) -> Any:
        """Return all that a test could have seen, in a form that can be compared."""
        return _comparable(
            [self.error, self._missing_file, self.result, self._arguments, self.texts]
        )

    def shows(self, answer: Any) -> bool:
        """Return whether the value is in the output, the result, an argument or an attribute."""
        if type(answer) is str and any(answer in text for text in self.texts):
            return True
        if (
            type(answer) is list
            and answer
            and any(answer in _as_lists(text) for text in self.texts)
        ):
            return True
        if type(answer) is tuple and answer and self._objects and all(map(self.shows, answer)):
            return True
        return any(is_close(answer, value, True) for value in self.values)

    @property
    def values(self) -> list[Any]:
        """The result, the arguments as they are now, and the attributes of the objects."""
        found = [self.result, *(self._arguments[0] if self._arguments else ())]
        return found + [value for thing in self._objects.values() for value in vars(thing).values()]


def _as_lists(text: str) -> list[Any]:
    """Return its lines, its words, and the words of each line that has any."""
    lines = text.splitlines()
    return [lines, text.split(), [line.split() for line in lines if line.strip()]]


def _named(module: str, name: str) -> Any:
    """Return the class or the plain function behind a name such as "Stack.size"."""
    found: Any = sys.modules[module]
    for part in name.split("."):
        found = vars(found)[part]
    return getattr(found, "fget", None) or getattr(found, "__func__", found)


class _Unpickler(_pickle.Unpickler):
    """Reads a tape that the probe made, on which the student's objects are known by number."""

    objects: dict[int, Any]

    def persistent_load(self, identity: tuple[int, str, str, Any]) -> Any:
        number, module, name, state = identity
        if number not in self.objects:
            kind = _named(module, name)
            self.objects[number] = kind.__new__(kind)
        if state:
            vars(self.objects[number]).update(state)
        return self.objects[number]
