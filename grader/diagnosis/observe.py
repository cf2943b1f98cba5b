"""What was seen of a call that gave no result, raised no error, or broke a requirement."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from grader.diagnosis.clues import Clue, Sighting, Weight, kind_in_words
from grader.diagnosis.code import Function, Loop, variables_in, within
from grader.diagnosis.evidence import Attempt
from grader.diagnosis.trace import Frame

WRONG_KINDS = frozenset(
    {"wrong-type", "not-a-bool", "string-for-value", "generator", "list-for-tuple", "true-division"}
)
_ABOUT_THE_RESULT = WRONG_KINDS | {"returns-input", "tuple-for-list"}
_SCALARS, _COLLECTIONS = {"int", "float", "bool"}, {"list", "tuple", "str", "dict", "set"}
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
            if givers and sighting.kinds(call) - {"NoneType"}:
                text = f"What {called} returns is not used here, and then {name} {_FALLS_OFF}."
                yield Clue(Weight.MISTAKE, "result-not-returned", call, text)
                return
    returns = within(function, ast.Return)
    if not returns:
        text = f"{name} has no `return`, so it gives back None."
        place = printed[-1] if printed else function.body[-1]
        text += " print only shows a value on the screen." * bool(printed)
        yield Clue(Weight.SYMPTOM, "returned-nothing", place, text)
        return
    # The outermost loop or condition that kept the call from its last `return`.
    passed = [
        each
        for statement in reversed(returns)
        for each in sighting.code.ancestors(statement)
        if each in frame.counts and isinstance(each, Loop | ast.If)
    ]
    is_after_loop = any(map(sighting.code.loops_round, returns)) and not isinstance(last, ast.Pass)
    if not passed or (last in function.body and not (hasattr(last, "body") or is_after_loop)):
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
    elif sighting.entry.function == "__str__" and sighting.entry.result.kind != "str":
        text = f"This returns {kind_in_words(sighting.entry.result.kind)}, and `__str__` has to "
        yield Clue(Weight.SYMPTOM, "wrong-type", top.statement, f"{text}return a string.")
    elif sighting.expected and top.returned and not sighting.any_order:
        kinds = sighting.entry.result.kind, sighting.expected.kind
        if len({*kinds} & _SCALARS) == len({*kinds} & _COLLECTIONS) == 1:
            text = "This returns {}, and {} is needed.".format(*map(kind_in_words, kinds))
            yield Clue(Weight.SIGN, "wrong-type", top.statement, text)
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
        case ast.Return((ast.Call(ast.Name(name)) | ast.Name(name)) as made) if name.endswith(
            ("Error", "Exception")
        ):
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
            is_told = top.returned or ast.unparse(top.statement).startswith("print(")
            place = top.statement if is_told else top.function
            yield Clue(Weight.SIGN, "error-not-raised", place, text)


def changed_argument(sighting: Sighting, attempt: Attempt) -> Iterator[Clue]:
    """For a test that looked at something other than the result, and wanted it as it was given."""
    if sighting.trace.mutation and attempt.instead and not attempt.exact and attempt.is_plain:
        position, statement = sighting.trace.mutation
        given = attempt.args[position - attempt.is_method :][:1]
        if given and [*given] == [*attempt.answers] and type(attempt.instead[0]) is type(given[0]):
            text = f"This changes the {type(given[0]).__name__} that {attempt.name} was given."
            seen = "After this call it should be as it was."
            yield Clue(Weight.SYMPTOM, "mutates-input", statement, text, seen)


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
