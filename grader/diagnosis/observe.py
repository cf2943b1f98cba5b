"""What was seen of how the failing call ended, or of why it did not."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from grader.diagnosis.clues import Clue, Sighting, Weight, counted, listed
from grader.diagnosis.code import Function, Loop, assigns, variables_in, within
from grader.diagnosis.trace import Frame, InnerCall, Level

_MANY_TURNS = 100
_MANY_REPEATS = 5
_ABOUT_THE_RESULT = frozenset(
    {
        *("returns-input", "wrong-type", "not-a-bool", "string-for-value", "generator"),
        *("list-for-tuple", "tuple-for-list", "true-division"),
    }
)
_FALLS_OFF = "reaches its end without a `return`, so it gives back None"


def _block_ran(frame: Frame, block: list[ast.stmt]) -> bool:
    return any(statement in frame.counts for statement in block)


def why_no_result(sighting: Sighting, frame: Frame) -> Iterator[Clue]:
    """For a run of a function that reached no `return`."""
    function, quote = frame.function, sighting.code.quote
    if not isinstance(function, Function):
        return
    name, last = function.name, frame.statement
    printed = [
        call
        for call in within(function, ast.Call)
        if getattr(call.func, "id", "") == "print" and call in frame.values
    ]
    for call in printed[-1:]:
        value = frame.value(call.args[-1]) if call.args else None
        if value and value == sighting.expected and value.size != 0:
            text = (
                f"{name} prints the answer here instead of returning it. print only shows a value "
                "on the screen; return hands it to the caller."
            )
            yield Clue(Weight.MISTAKE, "printed-not-returned", call, text)
            return
    match last:
        case ast.Expr(ast.Call(ast.Name(called) | ast.Attribute(_, called)) as call):
            givers = sighting.code.functions_named(called)
            if any(each.value for giver in givers for each in within(giver, ast.Return)):
                text = f"What {called} returns is not used here, and then {name} {_FALLS_OFF}."
                yield Clue(Weight.MISTAKE, "result-not-returned", call, text)
                return
    returns = within(function, ast.Return)
    if isinstance(last, ast.Pass) and last is function.body[-1] and returns:
        yield Clue(Weight.SYMPTOM, "returned-nothing", last, f"After this, {name} {_FALLS_OFF}.")
        return
    if not returns:
        text = f"{name} has no `return`, so it gives back None."
        yield Clue(Weight.SYMPTOM, "returned-nothing", function.body[-1], text)
        return
    # The outermost loop or condition that kept the call from its last `return`.
    passed = [
        each
        for statement in reversed(returns)
        for each in sighting.code.ancestors(statement)
        if each in frame.counts and isinstance(each, Loop | ast.If)
    ]
    if not passed:
        yield Clue(Weight.SYMPTOM, "returned-nothing", last, f"After this, {name} {_FALLS_OFF}.")
        return
    inner = passed[0]
    loops = sighting.code.loops_round(inner)
    place = loops[-1] if loops else inner
    seen = ""
    if isinstance(last, ast.Expr) and not loops and inner in sighting.code.ancestors(last):
        yield Clue(Weight.SYMPTOM, "returned-nothing", last, f"After this, {name} {_FALLS_OFF}.")
        return
    if isinstance(inner, Loop) and not _block_ran(frame, inner.body):
        header = inner.iter if isinstance(inner, ast.For) else inner.test
        told = sighting.tell(frame, variables_in(header))
        seen = f"The loop on line {inner.lineno} ran zero times{f': {told}' if told else ''}."
    elif isinstance(inner, ast.If) and not _block_ran(frame, inner.body):
        told = sighting.tell(frame, variables_in(inner.test))
        if loops:
            seen = f"{quote(inner.test)}, on line {inner.lineno}, was never true."
        else:
            seen = f"{quote(inner.test)} was false{f': {told}' if told else ''}."
    kind = "loop" if isinstance(place, Loop) else "test"
    text = f"The call can get past this {kind}, and then {name} {_FALLS_OFF}."
    yield Clue(Weight.SYMPTOM, "returned-nothing", place, text, seen)


def clues_from_result(sighting: Sighting, wanted_value: bool) -> Iterator[Clue]:
    """For a call that ended. `wanted_value` says that None was not the right answer."""
    trace, top = sighting.trace, sighting.trace.top
    if sighting.should_raise:
        yield from _why_no_error(sighting)
    elif wanted_value and sighting.entry.result.kind == "NoneType":
        yield from _why_none(sighting, top, set())
    elif top.returned and sighting.expected and len(within(top.function, ast.Return)) > 1:
        yield Clue(Weight.ASIDE, "", top.statement, "", "The answer came from this `return`.")
    for loop in sighting.ran(ast.For):
        never_ran = not any(each in trace.counts for each in loop.body)
        if never_ran and isinstance(loop.iter, ast.Call) and loop.iter in top.values:
            told = sighting.tell(top, loop.iter.args)
            seen = f"This loop ran zero times{f': {told}' if told else ''}."
            yield Clue(Weight.ASIDE, "", loop, "", seen)


def _why_none(sighting: Sighting, frame: Frame, followed: set[Any]) -> Iterator[Clue]:
    if not frame.returned:
        yield from why_no_result(sighting, frame)
        return
    statement = frame.statement
    match statement:
        case ast.Return(ast.Call(ast.Name(called) | ast.Attribute(_, called))):
            for function in sighting.code.functions_named(called):
                if function in sighting.trace.fell_off and function not in followed:
                    yield from _why_none(sighting, sighting.trace.fell_off[function], {function})
                    return
    if isinstance(statement, ast.Return):
        text = "This `return` gives back None, where a value is needed."
        yield Clue(Weight.SYMPTOM, "returns-none", statement, text)


def _why_no_error(sighting: Sighting) -> Iterator[Clue]:
    top, quote = sighting.trace.top, sighting.code.quote
    match top.statement:
        case ast.Return(ast.Call(ast.Name(name)) as made) if name.endswith(("Error", "Exception")):
            text = "This returns the error as a value. An error has to be raised."
            yield Clue(Weight.MISTAKE, "returns-error", made, text)
    guards = [
        guard
        for guard in sighting.ran(ast.If)
        if guard in top.counts and any(isinstance(each, ast.Raise) for each in guard.body)
        if not _block_ran(top, guard.body)
    ]
    if len(guards) == 1:
        told = sighting.tell(top, variables_in(guards[0].test))
        seen = f"{quote(guards[0].test)} was false{f': {told}' if told else ''}."
        text = "This test lets through a call that should raise an error."
        yield Clue(Weight.SIGN, "error-not-raised", guards[0].test, text, seen)
    elif isinstance(top.function, Function):
        ran = {sighting.code.scope(statement) for statement in sighting.trace.counts}
        if not any(within(each, ast.Raise) or within(each, ast.Assert) for each in ran):
            text = f"This call should raise an error, and {top.function.name} has no `raise`."
            place = top.statement if top.returned else top.function
            yield Clue(Weight.SIGN, "error-not-raised", place, text)


def _as_call(function: Any, arguments: list[str] | tuple[str, ...]) -> str:
    return f"{function.name}({', '.join(arguments)})"


def _level_as_call(level: Level) -> str:
    return _as_call(level.function, [each.text for each in level.arguments])


def inner_call_text(call: InnerCall) -> str:
    return _as_call(call.function, call.arguments)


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


def clues_from_no_end(sighting: Sighting) -> Iterator[Clue]:
    """For a call that was stopped, and that also used up its steps when it was watched."""
    trace, code = sighting.trace, sighting.code
    for frame in trace.failed:
        statement = frame.statement
        for loop in [statement] * isinstance(statement, Loop) + code.loops_round(statement):
            turns = frame.counts.get(loop.body[0], 0) // frame.counts.get(loop, 1)
            if turns >= _MANY_TURNS and (clue := _stuck(sighting, loop, turns)):
                yield clue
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
            seen = f"{inner_call_text(call)} was worked out at least {times} times."
            yield Clue(Weight.SYMPTOM, "repeats-work", level.statement, text, seen)
            return
    ended = Counter(call.function for call in trace.calls)
    for level in trace.stack[::-1]:
        if running[level.function] > 1 and ended[level.function] >= _MANY_TURNS:
            name = level.function.name
            text = f"The calls that {name} makes here do return, but there are very many."
            yield Clue(Weight.SYMPTOM, "slow-recursion", level.statement, text)
            return


def _stuck(sighting: Sighting, loop: ast.For | ast.While, turns: int) -> Clue | None:
    quote, histories = sighting.code.quote, sighting.trace.histories
    if isinstance(loop, ast.For):
        return None  # a list that grows under it is one of the patterns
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
        return Clue(Weight.SYMPTOM, "endless-loop", loop.test, text, f"{rounds}, {state}.")
    moved = [
        f"{name} had gone from {seen.first.text} to {seen.last.text}"
        for name, seen in values.items()
        if name not in still and seen.first != seen.last
    ]
    text = "This loop was still going round when the call was stopped."
    seen = f"After {counted(turns, 'turn')}, {listed(moved)}." if moved else ""
    return Clue(Weight.SIGN, "long-loop" if is_moving else "endless-loop", loop.test, text, seen)


def place_of_cause(sighting: Sighting, label: str) -> Clue | None:
    """The line behind a cause that is known already, from the outcome alone."""
    trace, top = sighting.trace, sighting.trace.top
    clue = Clue(Weight.SYMPTOM, label, top.function, "")
    if label == "mutates-input" and trace.mutation:
        return replace(clue, node=trace.mutation[1], seen="This line is the first to change it.")
    if label in _ABOUT_THE_RESULT and top.returned:
        return replace(clue, node=top.statement)
    if label == "too-many-comparisons" and trace.comparisons:
        busiest, made = Counter(trace.comparisons).most_common(1)[0]
        if 2 * made > sum(trace.comparisons.values()):
            return replace(clue, node=busiest, seen="Most of the comparisons were made here.")
    return clue if label in ("not-recursive", "does-not-call") else None
