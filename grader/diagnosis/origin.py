"""Following a wrong answer back to the line that chose it, built it or printed it.

This is what is left to say when there is no error, no known mistake and no small edit: of two
faults at once, or of a wrong approach. It tells what happened, and not that the line is wrong.
"""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from grader.diagnosis.clues import Clue, Sighting, Weight
from grader.diagnosis.code import (
    Code,
    Function,
    Loop,
    changed_by,
    names,
    parameters,
    variables_in,
    within,
)
from grader.diagnosis.trace import Frame, Printed, Value, Write, value_of
from grader.feedback.labels import BUILT_HERE, CHOSEN_HERE, PRINTED_HERE
from grader.model.text import shared_start

_STEPS_TOLD, _VALUES_TOLD, _LONGEST_VALUE = 5, 4, 70
_ONLY_RESHAPE = frozenset({"list", "tuple", "str", "join", "sorted"})
_CHOSEN = "Start here: this condition decides what goes into the answer."
_BUILT = "Start here: what this line works out goes into the answer."


def origin_of(sighting: Sighting, expected: Any, got: Any) -> Clue | None:
    """`got` is what the test looked at, which need not be the call's result."""
    for is_print in (True, False):
        written = [
            e for e in sighting.trace.printed if isinstance(e.call.func, ast.Name) is is_print
        ]
        if clue := _printed(sighting.code, written, _as_text(expected), _as_text(got)):
            return clue
    trace, result = sighting.trace, sighting.entry.result
    # A `return` that cuts a loop short is of more interest than the call that it hands on.
    frame = trace.top if sighting.code.loops_round(trace.top.statement) else trace.origin
    if frame.returned and result.kind != "NoneType" and isinstance(frame.function, Function):
        clue = _Answer(sighting, frame).origin()
        if clue is None or frame is trace.top:
            return clue
        call = f"{frame.function.name}({', '.join(each.text for each in frame.arguments)})"
        return replace(clue, seen=f"The answer was handed on from {call}. {clue.seen}".strip())
    # The test looked at an attribute, or at several.
    if type(got) is type(expected) is tuple:
        got = next((one for one, other in zip(got, expected, strict=False) if one != other), None)
    last = {write.name: write for write in sighting.writes if "." in write.name}
    found = [each for each in last.values() if got is not None and each.value == value_of(got)]
    return _last_change(found[0]) if len(found) == 1 else None


def _as_text(value: Any) -> str:
    is_lines = type(value) is list and all(type(each) is str for each in value)
    return "\n".join(value) if is_lines else value if type(value) is str else ""


def _printed(code: Code, written: Sequence[Printed], expected: str, got: str) -> Clue | None:
    """The call whose text holds the first difference, or the variable of which that is part."""
    difference, end = len(shared_start([expected, got])), 0
    for call, text, writes in written if expected else ():
        start = got.find(text, end)
        if not 0 <= start <= difference:
            return None
        end = start + len(text)
        is_cut_short = got[end : end + 1] in ("", "\n") and expected[end : end + 1] not in (
            "",
            "\n",
        )
        if end > difference or (end == difference and is_cut_short):
            shown = {ast.unparse(each) for each in variables_in(call)}
            own = (each for each in writes if code.scope(each.statement) is code.scope(call))
            for write in {each.name: each for each in own if each.name in shown}.values():
                value = write.value.text.strip("'")
                place = got.rfind(value, start, min(end, difference + len(value)))
                if value and place >= 0 and difference <= place + len(value):
                    seen = f"`{write.name}` became {write.value.text} here, and then line "
                    seen += f"{call.lineno} wrote {text!r}."
                    return Clue(Weight.TRAIL, BUILT_HERE, write.statement, _BUILT, seen)
            words = "Start here: the first difference is in the text that this line writes."
            return Clue(Weight.TRAIL, PRINTED_HERE, call, words, f"That was {text!r}.")
    return None


def _last_change(write: Write) -> Clue:
    seen = f"`{write.name}` was last changed here, and became {write.value.text}."
    return Clue(Weight.TRAIL, BUILT_HERE, write.statement, _BUILT, seen, write.statement)


def _starts(whole: Value, part: Value) -> bool:
    """Whether a list, tuple or string is the beginning of another, as far as their texts show."""
    stem = part.text[:-1].removesuffix("," * (part.kind == "tuple"))
    is_cut_short = whole.kind != "str" and whole.text[len(stem) :][:1] not in ",])"
    return not part.size or (whole.text.startswith(stem) and not is_cut_short)


class _Answer:
    def __init__(self, sighting: Sighting, frame: Frame) -> None:
        self._sighting = sighting
        self._code = sighting.code
        self._frame = frame
        self._return = frame.statement

    def origin(self) -> Clue | None:
        if not (isinstance(self._return, ast.Return) and (value := self._return.value)):
            return None
        variable, is_inner = self._only_variable(value), self._frame is not self._sighting.trace.top
        is_fixed = not variables_in(value)
        clue = None
        if self._code.loops_round(self._return) or is_fixed:
            clue = self._test_that_led_here()
        if clue is None and variable and ("." in variable or not is_inner):
            clue = self._building(variable, is_whole=ast.unparse(value) == variable)
        if clue is None and (is_fixed or variable):
            clue = self._test_that_was_passed(in_loop_only=not is_fixed)
        if clue is None and is_fixed:
            text = "Start here: the call ended at this `return`, with the wrong answer."
            return Clue(Weight.TRAIL, CHOSEN_HERE, self._return, text)
        return clue or self._worked_out(self._return, value)

    def _worked_out(self, statement: ast.stmt, value: ast.expr) -> Clue:
        """With where an attribute that it reads was last changed, which may be another method."""
        loops = (each for each in ast.walk(value) if isinstance(each, ast.comprehension))
        passing = {ast.unparse(name) for each in loops for name in variables_in(each.target)}
        read = [each for each in variables_in(value) if ast.unparse(each) not in passing]
        told = self._tell([*read, *[value] * isinstance(statement, ast.Assign)])
        seen = f"Here {told}." if told else ""
        attributes = [ast.unparse(each) for each in read if isinstance(each, ast.Attribute)]
        last = next((each for each in self._sighting.writes[::-1] if each.name in attributes), None)
        if last:
            seen += f" `{last.name}` was last changed on line {last.statement.lineno}."
        also = last and last.statement
        return Clue(Weight.TRAIL, BUILT_HERE, statement, _BUILT, seen.strip(), also)

    def _tell(self, nodes: Sequence[Any]) -> str:
        values = self._frame.values
        short = [n for n in nodes if n in values and len(values[n].text) <= _LONGEST_VALUE]
        return self._sighting.tell(self._frame, short[:_VALUES_TOLD])

    def _only_variable(self, value: ast.expr) -> str:
        """Of `out` or `"".join(out)`, but not of a sum or a slice, which are work of their own."""
        while isinstance(value, ast.Call) and len(value.args) == 1:
            if getattr(value.func, "id", getattr(value.func, "attr", "")) not in _ONLY_RESHAPE:
                break
            value = value.args[0]
        return ast.unparse(value) if isinstance(value, ast.Name | ast.Attribute) else ""

    def _guard(self, statement: ast.stmt) -> ast.If | None:
        parent = self._code.parents[statement]
        return parent if isinstance(parent, ast.If) else None

    def _with_values(self, test: ast.expr) -> str:
        parts = [test.left, *test.comparators] if isinstance(test, ast.Compare) else []
        told = self._tell(parts or variables_in(test))
        return f": {told}" if told else ""

    def _gave(self) -> str:
        result = self._sighting.entry.result.text
        return f"line {self._return.lineno} returned {result}"

    def _test_that_led_here(self) -> Clue | None:
        if (guard := self._guard(self._return)) is None:
            return None
        when = ""
        for loop in self._code.loops_round(guard)[-1:]:
            if self._frame.counts.get(loop) == 1:
                when = f" in turn {self._frame.counts[loop.body[0]]} of the loop"
        truth = "true" if self._return in guard.body else "false"
        seen = f"{self._code.quote(guard.test)} was {truth}{when}{self._with_values(guard.test)}."
        return Clue(Weight.TRAIL, CHOSEN_HERE, guard.test, _CHOSEN, f"{seen} So {self._gave()}.")

    def _never_true(self, guard: ast.If) -> str:
        times, quoted = self._frame.counts[guard], self._code.quote(guard.test)
        if times == 1:
            return f"{quoted} was false{self._with_values(guard.test)}."
        return f"{quoted} was false all {times} times."

    def _test_that_was_passed(self, in_loop_only: bool) -> Clue | None:
        """The last one that stood between the call and another `return`."""
        counts = self._frame.counts
        for other in reversed(within(self._frame.function, ast.Return)):
            guard = self._guard(other)
            is_skipped = guard in counts and guard and counts.keys().isdisjoint(guard.body)
            if guard and is_skipped and (self._code.loops_round(guard) or not in_loop_only):
                seen = f"{self._never_true(guard)} Then {self._gave()}."
                return Clue(Weight.TRAIL, CHOSEN_HERE, guard.test, _CHOSEN, seen)
        return None

    def _building(self, name: str, is_whole: bool) -> Clue | None:
        """For a variable that is returned. With `is_whole` it is itself the answer."""
        writes = [each for each in self._sighting.writes if each.name == name]
        if not (writes or name in parameters(self._frame.function)):
            return None
        if "." in name:
            return _last_change(writes[-1])
        looped = [each for each in writes if self._code.loops_round(each.statement)]
        if not looped and (clue := self._never_changed(name)):
            return clue
        if not looped:
            value = getattr(writes[-1].statement, "value", None) if writes else None
            return self._worked_out(writes[-1].statement, value) if value else None
        expected = self._sighting.expected if is_whole else None
        astray = _first_astray(writes, expected) if expected else None
        write = astray or looped[-1]
        if astray:
            turn = f"In turn {write.turn} of the loop, line" if write.turn else "Line"
            seen = f"{turn} {write.statement.lineno} made `{name}` {write.value.text}, and the "
            seen += "right answer does not begin like that."
        else:
            given = zip(parameters(self._frame.function), self._frame.arguments, strict=False)
            steps = [value.text for parameter, value in given if parameter == name]
            steps = [text for text, _ in groupby([*steps, *(each.value.text for each in writes)])]
            steps = steps if max(map(len, steps)) <= _LONGEST_VALUE else []
            steps = [steps[0], "...", *steps[-3:]] if len(steps) > _STEPS_TOLD else steps
            seen = f"`{name}` went from {' to '.join(steps)}." if len(steps) > 1 else ""
        if guard := self._chooser(write.statement, name):
            return Clue(Weight.TRAIL, CHOSEN_HERE, guard.test, _CHOSEN, seen)
        return Clue(Weight.TRAIL, BUILT_HERE, write.statement, _BUILT, seen)

    def _chooser(self, statement: ast.stmt, name: str) -> ast.If | None:
        """A line that only copies or counts does as a test tells it: its own, or its item's."""
        sums = within(statement, ast.BinOp)
        if any(variables_in(each.left) and variables_in(each.right) for each in sums):
            return None
        items = {each.id for each in names(statement, ast.Load)} - {name}
        setters = [
            each
            for each in within(self._frame.function, ast.Assign)
            if not items.isdisjoint(map(ast.unparse, changed_by(each)))
        ]
        guards = filter(None, map(self._guard, [statement, *setters]))
        counts = self._frame.counts
        return next((g for g in guards if g in counts and self._code.loops_round(g)), None)

    def _never_changed(self, name: str) -> Clue | None:
        """A loop has a line that would change it, and that line did not run."""
        counts = self._frame.counts
        for statement in within(self._frame.function, ast.stmt):
            if name not in map(ast.unparse, changed_by(statement)) or statement in counts:
                continue
            held_back = next((a for a in self._code.ancestors(statement) if a in counts), None)
            outcome = f"So line {statement.lineno} never changed `{name}`."
            if isinstance(held_back, Loop) and held_back.body[0] not in counts:
                seen = f"This loop ran zero times. {outcome}"
                text = "Start here: this loop is what builds the answer."
                return Clue(Weight.TRAIL, BUILT_HERE, held_back, text, seen)
            if isinstance(held_back, ast.If) and self._code.loops_round(held_back):
                if counts.keys().isdisjoint(held_back.body):
                    seen = self._never_true(held_back)
                elif counts[held_back.body[0]] == counts[held_back]:
                    seen = f"{self._code.quote(held_back.test)} was never false."
                else:
                    continue
                return Clue(Weight.TRAIL, CHOSEN_HERE, held_back.test, _CHOSEN, f"{seen} {outcome}")
        return None


def _first_astray(writes: Sequence[Write], expected: Value) -> Write | None:
    """Where a sequence that only grows at its end first stops being the start of `expected`."""
    values = [each.value for each in writes]
    is_comparable = expected.kind in ("list", "tuple", "str") and all(
        each.kind == expected.kind and each.is_whole for each in (expected, *values)
    )
    if not (is_comparable and values[1:] and all(map(_starts, values[1:], values))):
        return None
    return next((each for each in writes if not _starts(expected, each.value)), None)
