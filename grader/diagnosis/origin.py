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

from grader.diagnosis.clues import BUILT, CHOSEN, Clue, Sighting, Weight
from grader.diagnosis.code import (
    Function,
    Loop,
    changed_by,
    names,
    parameters,
    variables_in,
    within,
)
from grader.diagnosis.growth import first_astray, has_other_items, stops_short
from grader.diagnosis.printed import origin_of_text
from grader.diagnosis.trace import Frame, Write, value_of
from grader.feedback.labels import BUILT_HERE, CHOSEN_HERE, ELSEWHERE, STOPS_SHORT

_STEPS_TOLD, _VALUES_TOLD, _LONGEST_VALUE = 5, 4, 70
_ONLY_RESHAPE = frozenset({"list", "tuple", "str", "join", "sorted", "int", "float", "round"})
_STOPS_SHORT = "The answer is right as far as it goes, and is returned here without the rest."


def origin_of(sighting: Sighting, expected: Any, got: Any) -> Clue | None:
    """`got` is what the test looked at, which need not be the call's result."""
    if clue := origin_of_text(sighting, expected, got):
        return clue
    # The test may have looked at an attribute, or at several, and not at the result.
    if type(got) is type(expected) is tuple and value_of(got) != sighting.entry.result:
        got = next((one for one, other in zip(got, expected, strict=False) if one != other), None)
    is_result = value_of(got) == sighting.entry.result
    last = {write.name: write for write in sighting.writes if "." in write.name}
    found = [each for each in last.values() if got is not None and each.value == value_of(got)]
    if is_result or not last:
        return _origin_of_result(sighting)
    return _last_change(sighting, found[0]) if len(found) == 1 else None


def _origin_of_result(sighting: Sighting) -> Clue | None:
    trace = sighting.trace
    # A `return` that cuts a loop short is of more interest than the call that it hands on.
    frame = trace.top if sighting.code.loops_round(trace.top.statement) else trace.origin
    if sighting.entry.result.kind == "NoneType" or not (
        frame.returned and isinstance(frame.function, Function)
    ):
        return None
    clue = _Answer(sighting, frame).origin()
    if clue is None or frame is trace.top:
        return clue
    call = f"{frame.function.name}({', '.join(each.text for each in frame.arguments)})"
    seen = f"The answer was handed on from {call}."
    outer = Clue(Weight.TRAIL, BUILT_HERE, trace.top.statement, BUILT, seen)
    return replace(clue, seen=f"{seen} {clue.seen}".strip(), in_caller=outer)


def _last_change(sighting: Sighting, write: Write) -> Clue:
    """A starting value is seldom at fault, where a later method was there to change it."""
    code, kept = sighting.code, f"`{write.name}` stayed {write.value.text}"
    if code.function_name(write.statement) == "__init__":
        ran = dict.fromkeys(map(code.scope, sighting.counts))
        later = [f for f in ran if isinstance(f, Function) and f.name != "__init__"]
        for statement in (each for method in later[::-1] for each in within(method, ast.stmt)):
            if write.name in map(ast.unparse, changed_by(statement)):
                place = next(
                    a
                    for a in (statement, *code.ancestors(statement))
                    if a in sighting.counts or a in ran
                )
                how = "changed nothing" if place is statement else "did not run"
                seen = f"Line {statement.lineno} {how}, and {kept}."
                if place is statement:
                    return Clue(Weight.TRAIL, BUILT_HERE, place, BUILT, seen, place)
                return Clue(Weight.TRAIL, CHOSEN_HERE, getattr(place, "test", place), CHOSEN, seen)
        reader = sighting.trace.top.function if sighting.entry.result == write.value else None
        if others := [each for each in later if each is not reader]:
            text = f"Nothing in {others[-1].name} changes `{write.name}`, {ELSEWHERE}"
            return Clue(Weight.TRAIL, BUILT_HERE, others[-1], text, f"{kept}.")
    seen = f"`{write.name}` was last changed here, and became {write.value.text}."
    return Clue(Weight.TRAIL, BUILT_HERE, write.statement, BUILT, seen, write.statement)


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
        clue = None if is_inner else self._tally_behind(value)
        if clue is None and (self._code.loops_round(self._return) or is_fixed):
            clue = self._test_that_led_here()
        if clue is None and variable and ("." in variable or not is_inner):
            clue = self._building(variable, is_whole=ast.unparse(value) == variable)
        if clue is None and (is_fixed or variable):
            clue = self._test_that_was_passed(in_loop_only=not is_fixed)
        if clue is None and is_fixed:
            text = f"The call ended at this `return` with the wrong answer, {ELSEWHERE}"
            return Clue(Weight.TRAIL, CHOSEN_HERE, self._return, text)
        return clue or self._worked_out(self._return, value)

    def _tally_behind(self, value: ast.expr) -> Clue | None:
        """Of `count == 1` after a loop, where another comparison would have been found by now."""
        block = self._code.block(self._return)
        before = block[: block.index(self._return)][-1:]
        guard = self._guard(self._return) or next(
            (g for g in before if isinstance(g, ast.If)), None
        )
        test = guard.test if guard and isinstance(value, ast.Constant) else value
        steps = filter(self._code.loops_round, within(self._frame.function, ast.stmt))
        built = {ast.unparse(each) for step in steps for each in changed_by(step)}
        tallies = built & {each.id for each in names(test, ast.Load)}
        if isinstance(test, ast.Compare) and len(tallies) == 1 and not self._code.loops_round(test):
            clue = self._building(tallies.pop(), is_whole=False)
            return clue and replace(clue, seen=f"{clue.seen} Then {self._gave()}.".strip())
        return None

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
        return Clue(Weight.TRAIL, BUILT_HERE, statement, BUILT, seen.strip(), also)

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
        match value:
            case ast.Call(ast.Attribute(ast.Name() as text, "upper" | "lower" | "strip"), []):
                value = text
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
        seen += f" So {self._gave()}"
        if self._return in guard.body and isinstance(skipped := [*guard.orelse, None][0], ast.If):
            seen += f", and the test on line {skipped.lineno} was never tried"
        return Clue(Weight.TRAIL, CHOSEN_HERE, guard.test, CHOSEN, f"{seen}.")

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
                return Clue(Weight.TRAIL, CHOSEN_HERE, guard.test, CHOSEN, seen)
        return None

    def _building(self, name: str, is_whole: bool) -> Clue | None:
        """For a variable that is returned. With `is_whole` it is itself the answer."""
        writes = [each for each in self._sighting.writes if each.name == name]
        if not (writes or name in parameters(self._frame.function)):
            return None
        if "." in name:
            return _last_change(self._sighting, writes[-1])
        looped = [each for each in writes if self._code.loops_round(each.statement)]
        if not looped and (clue := self._never_changed(name)):
            return clue
        if not looped:
            value = getattr(writes[-1].statement, "value", None) if writes else None
            return self._worked_out(writes[-1].statement, value) if value else None
        expected = self._sighting.expected if is_whole and not self._sighting.any_order else None
        astray = first_astray(writes, expected) if expected else None
        write = astray or looped[-1]
        if astray:
            turn = f"In turn {write.turn} of the loop, line" if write.turn else "Line"
            seen = f"{turn} {write.statement.lineno} made `{name}` {write.value.text}, and the "
            is_dict = write.value.kind == "dict"
            how = "lacks one of those keys" if is_dict else "does not begin like that"
            seen += f"right answer {how}."
        else:
            given = zip(parameters(self._frame.function), self._frame.arguments, strict=False)
            steps = [value.text for parameter, value in given if parameter == name]
            steps = [text for text, _ in groupby([*steps, *(each.value.text for each in writes)])]
            steps = steps if max(map(len, steps)) <= _LONGEST_VALUE else []
            steps = [steps[0], "...", *steps[-3:]] if len(steps) > _STEPS_TOLD else steps
            seen = f"`{name}` went from {' to '.join(steps)}." if len(steps) > 1 else ""
        is_misbuilt = expected and has_other_items(writes[-1].value, expected)
        guard = None if is_misbuilt else self._chooser(write.statement, name)
        is_filter = guard and not within(write.statement, ast.BinOp)
        if expected and not (astray or is_filter) and stops_short(expected, writes):
            return Clue(Weight.TRAIL, STOPS_SHORT, self._return, _STOPS_SHORT, seen)
        if guard:
            return Clue(Weight.TRAIL, CHOSEN_HERE, guard.test, CHOSEN, seen)
        return Clue(Weight.TRAIL, BUILT_HERE, write.statement, BUILT, seen)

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
        choosers = (g for g in guards if g in counts and self._code.loops_round(g))
        return next((g for g in choosers if not _either_way_changes(g, name)), None)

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
                text = f"This loop is what builds the answer, {ELSEWHERE}"
                return Clue(Weight.TRAIL, BUILT_HERE, held_back, text, seen)
            if isinstance(held_back, ast.If) and self._code.loops_round(held_back):
                if counts.keys().isdisjoint(held_back.body):
                    seen = self._never_true(held_back)
                elif counts[held_back.body[0]] == counts[held_back]:
                    seen = f"{self._code.quote(held_back.test)} was never false."
                else:
                    continue
                return Clue(Weight.TRAIL, CHOSEN_HERE, held_back.test, CHOSEN, f"{seen} {outcome}")
        return None


def _either_way_changes(guard: ast.If, name: str) -> bool:
    blocks = guard.body, guard.orelse
    return all(any(name in map(ast.unparse, changed_by(s)) for s in block) for block in blocks)
