"""What was seen of a call that went too deep, or had to be stopped."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from grader.diagnosis.clues import Clue, Sighting, Weight, counted, listed
from grader.diagnosis.code import Code, Function, Loop, assigns, changed_by, variables_in, within
from grader.diagnosis.trace import Level

_MANY_TURNS = 100
_MANY_REPEATS = 5
_STILL_GOING = "This loop was still going round when the call was stopped."


def _as_call(function: Any, arguments: list[str] | tuple[str, ...]) -> str:
    return f"{function.name}({', '.join(arguments)})"


def _level_as_call(level: Level) -> str:
    return _as_call(level.function, [each.text for each in level.arguments])


def clues_from_recursion(sighting: Sighting) -> Iterator[Clue]:
    """For a call that went too deep."""
    *_, deep, deepest = stack = sighting.trace.stack
    levels = [level for level in stack if level.function is deep.function]
    if not isinstance(deep.function, Function) or len(levels) < 3:
        return
    name = deep.function.name
    sites = [
        call
        for call in ast.walk(deep.statement)
        if isinstance(call, ast.Call) and call not in sighting.trace.failed[1].values
        if getattr(call.func, "id", getattr(call.func, "attr", "")) == deepest.function.name
    ]
    place = sites[0] if sites else deep.statement
    first, second, *_ = calls = [*map(_level_as_call, levels)]
    arguments = levels[-1].arguments
    if calls[-1] == calls[-2] and all(each.is_whole for each in arguments):
        text = f"{name} keeps calling itself here, with the very values that it was given."
        seen = f"{calls[-1]} leads to {calls[-1]} again."
        yield Clue(Weight.SYMPTOM, "runaway-recursion", place, text, seen)
        return
    seen = f"{first} led to {second}, and so on for hundreds of calls, none of which returned."
    pairs = zip(levels[0].arguments, arguments, strict=False)
    if any(0 < (now.size or 0) < (then.size or 0) for then, now in pairs):
        text = (
            f"{name} calls itself here on something only a little smaller each time, and Python "
            "allows only about 1,000 calls inside one another."
        )
        yield Clue(Weight.SYMPTOM, "recursion-too-deep", place, text, seen)
    elif _nears_a_base_case(sighting, deep.function):
        text = (
            f"{name} calls itself here and gets only a little nearer to stopping each time, and "
            "Python allows only about 1,000 calls inside one another."
        )
        yield Clue(Weight.SYMPTOM, "recursion-too-deep", place, text, seen)
    else:
        text = f"{name} keeps calling itself here, and no base case stops it in time."
        yield Clue(Weight.SYMPTOM, "runaway-recursion", place, text, seen)


def _first_and_last(sighting: Sighting, node: ast.expr) -> tuple[int, int]:
    """Of a whole number. Anything else, such as the `(0, 1)` after an `in`, counts as zero."""
    if isinstance(node, ast.Constant) and isinstance(node.value, int):
        return node.value, node.value
    seen = sighting.trace.histories.get(node)
    if seen and all(re.fullmatch(r"-?\d+", each.text) for each in (seen.first, seen.last)):
        return int(seen.first.text), int(seen.last.text)
    return 0, 0


def _nears_a_base_case(sighting: Sighting, function: Function) -> bool:
    """The two sides of one of its tests came much closer, and had not yet met."""
    branches: list[ast.If | ast.IfExp] = [*within(function, ast.If), *within(function, ast.IfExp)]
    for branch in branches:
        compared = [each for each in ast.walk(branch.test) if isinstance(each, ast.Compare)]
        sides = [(each.left, each.comparators[0]) for each in compared]
        for pair in sides or [(each, ast.Constant(0)) for each in variables_in(branch.test)]:
            left, right = (_first_and_last(sighting, side) for side in pair)
            then, now = left[0] - right[0], left[1] - right[1]
            if then * now > 0 and abs(then) - abs(now) >= _MANY_TURNS:
                return True
    return False


def may_bear_on_ending(clue: Clue, code: Code) -> bool:
    """A value that is thrown away keeps a loop going only if one of its tests was to read it."""
    loops = code.loops_round(clue.node)
    if clue.label != "result-not-used" or not loops:
        return True
    tests = (node.test for loop in loops for node in ast.walk(loop) if hasattr(node, "test"))
    read = {ast.unparse(each) for test in tests for each in variables_in(test)}
    return not read.isdisjoint(map(ast.unparse, variables_in(clue.node)))


def clues_from_no_end(sighting: Sighting) -> Iterator[Clue]:
    """For a call that was stopped, and that also used up its steps when it was watched."""
    trace, code = sighting.trace, sighting.code
    for frame in trace.failed:
        statement = frame.statement
        for loop in [statement] * isinstance(statement, Loop) + code.loops_round(statement):
            turns = frame.counts.get(loop.body[0], 0) // frame.counts.get(loop, 1)
            # Watching ends sooner than the test did, perhaps in a loop that the test got past.
            was_running = any(loop.lineno <= n <= loop.end_lineno for n in sighting.stopped_at)
            if turns >= _MANY_TURNS and (was_running or not sighting.stopped_at):
                yield _stuck(sighting, loop, turns)
                return
    whole = [call for call in trace.calls if call.arguments and "..." not in str(call.arguments)]
    running = Counter(level.function for level in trace.stack)
    repeats = Counter(call for call in whole if running[call.function] > 1)
    for call, times in repeats.most_common(1):
        if times >= _MANY_REPEATS and " object>" not in str(call.arguments):
            level = next(each for each in trace.stack if each.function is call.function)
            text = (
                f"The calls that {call.function.name} makes here do return, but the same ones are "
                "worked out again and again."
            )
            seen = (
                f"{_as_call(call.function, call.arguments)} was worked out at least {times} times."
            )
            yield Clue(Weight.SYMPTOM, "repeats-work", level.statement, text, seen)
            return
    ended = Counter(call.function for call in trace.calls)
    for level in trace.stack[::-1]:
        if running[level.function] > 1 and ended[level.function] >= _MANY_TURNS:
            name = level.function.name
            text = f"The calls that {name} makes here do return, but there are very many."
            yield Clue(Weight.SYMPTOM, "slow-recursion", level.statement, text)
            return


def _stuck(sighting: Sighting, loop: ast.For | ast.While, turns: int) -> Clue:
    quote, histories = sighting.code.quote, sighting.trace.histories
    if isinstance(loop, ast.For):
        over = histories[loop.iter].last if loop.iter in histories else None
        seen = f"It goes over {over.text}." if over and over.kind == "range" else ""
        return Clue(Weight.SIGN, "long-loop", loop.iter, _STILL_GOING, seen)
    read = variables_in(loop.test)
    values = {
        quote(each): histories[each]
        for each in read
        if each in histories and histories[each].last.is_whole
    }
    still = {name: seen for name, seen in values.items() if seen.steady >= turns // 2}
    state = listed([f"{name} stayed {seen.last.text}" for name, seen in still.items()])
    rounds = f"For {counted(turns // 2, 'turn')} in a row"
    is_moving = any(
        histories[each].steady < turns // 2 <= histories[each].times
        for each in within(loop, ast.expr)
        if each in histories
    )
    # A flag stays as it is until the last turn, however well the loop is getting on.
    if values and len(still) == len(values) and not (is_moving and assigns(loop, read)):
        text = f"This loop keeps going round with no change to {listed([*still])}."
        place: Any = loop.test
        for skip in within(loop, ast.Continue):
            is_own = sighting.code.loops_round(skip)[0] is loop
            later = (each for each in within(loop, ast.stmt) if each.lineno > skip.lineno)
            steps = [s for s in later if {*map(quote, changed_by(s))} & still.keys()]
            if is_own and steps and sighting.trace.counts.get(skip, 0) >= turns // 2:
                place = skip
                text = (
                    f"The loop on line {loop.lineno} keeps going round: this `continue` goes back "
                    f"to its top before line {steps[0].lineno} can change {listed([*still])}."
                )
        return Clue(Weight.SYMPTOM, "endless-loop", place, text, f"{rounds}, {state}.", loop.test)
    moved = [
        f"{name} had gone from {seen.first.text} to {seen.last.text}"
        for name, seen in values.items()
        if name not in still and seen.first != seen.last
    ]
    seen = f"After {counted(turns, 'turn')}, {listed(moved)}." if moved else ""
    return Clue(
        Weight.SIGN, "long-loop" if is_moving else "endless-loop", loop.test, _STILL_GOING, seen
    )
