"""A table of what the code did, up to where it parts from the right answer.

This is what is left to say when there is no error, no known mistake and no small edit, as with a
wrong approach. It marks a line only if the answer was seen to go wrong there.
"""

from __future__ import annotations

import ast
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from grader.diagnosis import labels
from grader.diagnosis.clues import TracedCall, call_in_words, in_words, sentence
from grader.diagnosis.code import (
    StudentCode,
    changed_by,
    is_call_to,
    names_read,
    parameters,
    reads,
    spellings,
    variables_in,
    within,
)
from grader.diagnosis.evidence import TestCall
from grader.diagnosis.trace import Event, Value, literal
from grader.diagnosis.wrong_output import first_wrong_print, in_turn
from grader.model.report import Cause, Table

MOST_LINES = 8
_MOST_COLUMNS = 6
_WIDEST_CELL = 40
_LONGEST_VALUE = 100
_Line = tuple[str, dict[str, str]]  # its label, and its values by their headings


class Walkthrough(NamedTuple):
    table: Table | None
    cause: Cause | None


def walk_through(traced: TracedCall, call: TestCall, example: str = "") -> Walkthrough:
    """`example` has words for the call, if it is not the one that the row shows."""
    events = traced.trace.events
    position, cause = first_wrong_print(traced, call) or _first_wrong_item(traced) or (None, None)
    events = events if position is None else events[: position + 1]
    heading, lines = "after", _by_method(traced)
    if not lines:
        heading, lines = "turn", _by_turn(events, traced.code)
    if not lines:
        heading, lines = "call", _by_call(traced)
    table = _table(heading, lines, example) if lines else _by_line(traced, example)
    for find in _never_entered, _never_true, _early_return, _formula:
        cause = cause or find(traced)
    return Walkthrough(table, cause and replace(cause, example=example))


# Where it parts from the right answer


def _first_wrong_item(traced: TracedCall) -> tuple[int, Cause] | None:
    """Find where an answer that is only ever added to can no longer become the right one."""
    right, final, writes = literal(traced.expected), literal(traced.call.result), _growth(traced)
    if traced.any_order or len(writes) < 2 or type(final) is not type(right):
        return None
    fits, how = _is_in, "does not have those in that order"
    if type(final) is dict:
        how = "has no such key"
        writes = {} if writes[min(writes)] else writes  # A copy may have keys to take out later.
    elif all(final[: len(value)] == value for value in writes.values()):
        fits, how = _is_start_of, "does not begin like that"
    dropped = _first_item_dropped(traced, right, final)
    for position, value in writes.items():
        if not fits(right, value) and not (dropped and dropped[0] < position):
            event = traced.trace.events[position]
            text = f"this makes `{event.name}` {event.value.text}, and the right answer {how}."
            place = traced.code.location(event.node)
            return position, Cause(labels.ANSWER_BUILT_HERE, in_turn(event, text), place)
    return dropped


def _growth(traced: TracedCall) -> dict[int, Any]:
    """Return the values of the variable that was returned, by event, if it was only added to."""
    name = getattr(getattr(traced.trace.top.statement, "value", None), "id", "")
    events = enumerate(traced.trace.events)
    writes = {at: e for at, e in events if (e.kind, e.name, e.run) == ("write", name, 1)}
    steps = [event.node for event in writes.values()][1:]
    is_replaced = any(isinstance(step, ast.Assign) and not reads(step, name) for step in steps)
    values = {at: literal(event.value) for at, event in writes.items()}
    is_kept = all(_is_in(literal(traced.call.result), value) for value in values.values())
    return values if is_kept and not is_replaced else {}


def _first_item_dropped(traced: TracedCall, right: Any, final: Any) -> tuple[int, Cause] | None:
    """Find the only turn of a loop over an item that the right answer has, and this one lacks."""
    events = [event for event in traced.trace.events if event.run == 1]
    turns = [e for e in events if e.kind == "write" and isinstance(e.node, ast.For)]
    for event in turns if type(right) in (list, tuple) and traced.trace.has_all_events else ():
        item = literal(event.value)
        is_only = [other.value for other in turns].count(event.value) == 1
        is_item = not is_call_to(event.node.iter, "range") and item is not None
        if is_only and is_item and item in right and item not in final:
            text = (
                f"`{event.name}` is {event.value.text}. That belongs in the answer, and nothing "
                "adds it in this turn or later."
            )
            last = [other for other in events if other.turns[:1] == event.turns[:1]][-1]
            place = traced.code.location(event.node)
            cause = Cause(labels.ANSWER_BUILT_HERE, in_turn(event, text), place)
            return traced.trace.events.index(last), cause
    return None


def _is_start_of(whole: Any, part: Any) -> bool:
    return bool(whole[: len(part)] == part)


def _is_in(whole: Any, part: Any) -> bool:
    """Return whether `part` is `whole` with some items left out, or none."""
    if type(whole) is not type(part) or type(part) not in (list, tuple, str, dict):
        return False
    rest = whole if type(part) is dict else iter(whole)
    return all(item in rest for item in part)


def _never_entered(traced: TracedCall) -> Cause | None:
    """Find the only loop, if an ordinary call did not go round it once."""
    code, loops = traced.code, traced.ran_any(ast.For, ast.While)
    is_ordinary = bool(traced.expected) and all(v.size != 0 for v in traced.arguments.values())
    if len(loops) == 1 and loops[0].body[0] not in traced.counts and is_ordinary:
        head = getattr(loops[0], "test", None) or loops[0].iter
        parts = head.args if isinstance(head, ast.Call) else [*ast.iter_child_nodes(head), head]
        told = traced.values_in_words(traced.trace.top, parts)
        text = sentence("This loop ran zero times, so nothing in it was done", told)
        return Cause(labels.ANSWER_CHOSEN_HERE, text, code.location(head))
    return None


def _never_true(traced: TracedCall) -> Cause | None:
    """Find the only test in a loop, if it kept the loop from doing anything."""
    code, branches = traced.code, traced.ran(ast.If)
    own = [branch for branch in branches if branch in traced.trace.top.counts]
    looped = [branch for branch in own if code.enclosing_loops(branch)]
    for branch in looped if len(looped) == 1 else ():
        times, first = traced.counts[branch], branch.body[0]
        steps = [s for s in code.block(branch) if not isinstance(s, ast.Continue | ast.Pass)]
        is_whole_turn = steps[-1] is branch and not branch.orelse
        if times > 1 and is_whole_turn and first not in traced.counts:
            text = f"This was False each of the {times} times, so {code.line(first)} never ran."
            sides = [part for part in ast.iter_child_nodes(branch.test) if part in traced.histories]
            sides = sides if isinstance(branch.test, ast.Compare) else []
            values = [(side, traced.histories[side].first) for side in sides]
            if told := in_words(code, values, with_kinds=False):
                text += f" The first time, {told}."
            return Cause(labels.ANSWER_CHOSEN_HERE, text, code.location(branch.test))
    return None


def _early_return(traced: TracedCall) -> Cause | None:
    """Say what made a `return` cut its loop short, if one did."""
    code, top = traced.code, traced.trace.top
    loops, guard = code.enclosing_loops(top.statement), code.parents[top.statement]
    if top.returned and loops and isinstance(guard, ast.If):
        short = [
            n for n in variables_in(guard.test) if len(str(top.values.get(n))) < _LONGEST_VALUE
        ]
        values = traced.values_in_words(top, short)
        text = (
            f"In turn {top.counts.get(loops[-1].body[0], 1)}, {values + ', so ' if values else ''}"
            f"{code.quote(guard.test)} is {top.statement in guard.body}. Then "
            f"{code.line(top.statement)} returns {traced.call.result.text}, which ends the loop."
        )
        is_about_input = names_read(guard.test).isdisjoint(_worked_out(top.function))
        if is_about_input and isinstance(top.statement.value, ast.Constant) and traced.expected:
            text += f" The right answer is {traced.expected.text}, so it must not return here."
            return Cause(labels.ANSWER_CHOSEN_HERE, text, code.location(guard.test))
        return Cause(labels.WRONG_APPROACH, text)
    return None


def _worked_out(function: Any) -> set[str]:
    """Return the variables that it sets or changes, which may be wrong before they are tested."""
    return spellings(name for step in within(function, ast.stmt) for name in changed_by(step))


def _formula(traced: TracedCall) -> Cause | None:
    """Find the one expression that works the answer out, where nothing is built up in steps."""
    code, top = traced.code, traced.trace.top
    value = getattr(top.statement, "value", None)
    set_by = {write.name: write.statement for write in traced.trace.writes}
    has_steps = len(set_by) < len(traced.trace.writes) or any(
        not isinstance(step, ast.If | ast.Return | ast.Assign) for step in traced.counts
    )
    if isinstance(value, ast.Name) and value.id in set_by:
        value = set_by[value.id].value
    is_alone = len(traced.trace.calls) == 1 and not traced.earlier
    if has_steps or not (is_alone and traced.expected and value and reads(value)):
        return None
    values = traced.values_in_words(top, variables_in(value))
    text = f"{values + ', so this' if values else 'This'} is {traced.call.result.text}."
    text += f" It needs to be {traced.expected.text} here."
    return Cause(labels.ANSWER_BUILT_HERE, text, code.location(value))


# The table


def _by_method(traced: TracedCall) -> list[_Line]:
    """Return the attributes after each of the calls that made and changed an object."""
    lines: list[_Line] = []
    state: dict[str, str] = {}
    traces = (*traced.earlier, traced.trace)
    called = [getattr(call.function, "name", "") for trace in traces for call in trace.calls]
    # With a second object, there is no telling whose attribute each `self.size` is.
    for trace in traces if traced.earlier and called.count("__init__") < 2 else ():
        state = state | {w.name: w.value.text for w in trace.writes if "." in w.name}
        if parameters(trace.top.function):
            lines.append((call_in_words(trace.top.function, trace.top.arguments[1:]), state))
    return lines if state else []


def _by_turn(events: Sequence[Event], code: StudentCode) -> list[_Line]:
    """Return how each turn went, for the outermost loop that had most turns."""
    loops = Counter((e.run, e.node) for e in events if e.kind == "turn" and len(e.turns) == 1)
    if not loops:
        return []
    run, loop = max(reversed(loops), key=lambda key: (-key[0], loops[key]))
    before: dict[str, str] = {}
    turns: dict[int, dict[str, str]] = defaultdict(dict)
    for event in events:
        if event.run == run and event.turns and event.turns[0][0] is loop:
            _note(turns[event.turns[0][1]], event, code)
        elif (event.run, event.kind) == (run, "write") and not turns:
            before[event.name] = event.value.text
    start = {name: before[name] for cells in turns.values() for name in cells if name in before}
    lines = [(str(turn), cells) for turn, cells in turns.items()]
    return [("start", start), *lines] if start else lines


def _note(cells: dict[str, str], event: Event, code: StudentCode) -> None:
    """Of an inner loop, only what it leaves in a variable is of use."""
    is_inner = len(event.turns) > 1
    if event.kind == "write" and not (is_inner and isinstance(event.node, ast.For)):
        cells[event.name] = event.value.text
    elif event.kind == "branch" and not is_inner:
        cells[_cut(code.text(event.node.test))] = event.value.text
    elif is_call_to(event.node, "print"):
        cells["prints"] = f"{cells.get('prints', '')}{event.name.strip()} "


def _by_call(traced: TracedCall) -> list[_Line]:
    """Return what each call of a recursion gave, the innermost first."""
    function = traced.trace.top.function
    calls = [call for call in dict.fromkeys(traced.trace.calls) if call.function is function]
    if len(calls) < 2 or not parameters(function):
        return []
    return [(f"{function.name}({', '.join(c.arguments)})", {"returns": c.result}) for c in calls]


def _table(heading: str, lines: Sequence[_Line], example: str) -> Table | None:
    in_order = (*lines[1:], lines[0])
    names = list(dict.fromkeys(name for _, values in in_order for name in values))[:_MOST_COLUMNS]
    cells = [(label, *(_cut(values.get(name, "")) for name in names)) for label, values in lines]
    if len(cells) > MOST_LINES + 1:
        cells[2 : 3 - MOST_LINES] = [("...", *[""] * len(names))]
    return Table(_caption(example), (heading, *names), tuple(cells)) if names else None


def _by_line(traced: TracedCall, example: str) -> Table | None:
    """Return what each test, assignment and `return` came to, where each ran only once."""
    cells = []
    for statement in traced.ran_any(ast.If, ast.Assign, ast.Return):
        node = getattr(statement, "test", None) or statement.value
        seen: Value | None = traced.histories[node].last if node in traced.histories else None
        if seen and traced.trace.counts.get(statement) == 1 and " object>" not in seen.text:
            shown = statement.targets[0] if isinstance(statement, ast.Assign) else node
            place = str(traced.code.line(statement))
            cells.append((place, _cut(traced.code.text(shown)), _cut(seen.text)))
    headings = "where", "what", "value"
    return Table(_caption(example), headings, tuple(cells[-MOST_LINES:])) if cells else None


def _caption(example: str) -> str:
    return f"What your code did, for {example}:" if example else "What your code did:"


def _cut(text: str) -> str:
    return text.strip() if len(text) <= _WIDEST_CELL else f"{text[: _WIDEST_CELL - 3]}..."
