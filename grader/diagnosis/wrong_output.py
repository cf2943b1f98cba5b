"""Where a program's output first parts from what is wanted, and which line is behind that."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from grader.diagnosis import labels
from grader.diagnosis.clues import TracedCall, here, in_words
from grader.diagnosis.code import is_call_to, variables_in
from grader.diagnosis.evidence import TestCall
from grader.diagnosis.trace import Event
from grader.model.report import Cause

_STOPS_SHORT = "The output is right as far as it goes. What comes next is never written."
_WORD = re.compile(r"-?\d+(?:\.\d+)?|[^\W\d]+")


def first_wrong_print(traced: TracedCall, call: TestCall) -> tuple[int, Cause] | None:
    wanted = _as_text(call.answers) if not call.exact else None
    if type(wanted) is not str:
        return None
    events = list(enumerate(traced.trace.events))
    printed = [(at, event) for at, event in events if event.kind == "print"]
    without_prompts = [pair for pair in printed if not is_call_to(pair[1].node, "input")]
    shown = str(_as_text(call.instead) or "")
    if _is_words_by_line(call) and shown.split() == _all_of(without_prompts).split():
        call = replace(call, tokens=r"\S+")
    for parts in (without_prompts,) if call.tokens else (printed, without_prompts):
        # The texts are only previews, so they have to add up to what the test saw.
        if not call.tokens and _all_of(parts).strip() != shown.strip():
            continue
        so_far, goal = "", _tokens(wanted, call) + "\n"
        for position, event in parts:
            if not goal.startswith(_tokens(so_far + event.name, call)):
                rest = None if call.tokens else goal[len(so_far.lstrip()) :].split("\n")
                return position, _cause_at_print(traced, position, rest, (so_far, wanted))
            so_far += event.name
        if not call.tokens and goal[len(so_far.lstrip()) :].strip():
            return len(events), Cause(labels.LINE_NOT_PRINTED, _STOPS_SHORT)
    return None


def _all_of(printed: Sequence[tuple[int, Event]]) -> str:
    return "".join(event.name for _, event in printed)


def _is_words_by_line(call: TestCall) -> bool:
    return type(call.answers[0]) is list and list in map(type, call.answers[0])


def _as_text(values: Sequence[Any]) -> Any:
    """Return the first, if there is one. A list of lines, or of lines' words, is joined up."""
    value = values[0] if values else None
    if type(value) is not list:
        return value
    return "\n".join(" ".join(map(str, v)) if type(v) is list else str(v) for v in value)


def _cause_at_print(
    traced: TracedCall, position: int, rest: list[str] | None, texts: tuple[str, str]
) -> Cause:
    """`texts` has what was printed before, and all that is wanted."""
    return (
        _short_prompt(traced, position, rest)
        or _behind_print(traced, position, *texts)
        or _wrong_print(traced, position, rest)
    )


def _short_prompt(traced: TracedCall, position: int, rest: list[str] | None) -> Cause | None:
    """Find a prompt just before the print, if all that the output lacks there is a space."""
    *earlier, event = (e for e in traced.trace.events[: position + 1] if e.kind == "print")
    lacks_space = rest and rest[0].rstrip() == f" {event.name}".rstrip()
    prompts = [e for e in earlier[-1:] if is_call_to(e.node, "input") and e.name[-1:].strip()]
    if not (lacks_space and prompts):
        return None
    text = f"A space is missing from the output straight after this prompt, {prompts[0].name!r}."
    return Cause(labels.ANSWER_PRINTED_HERE, text, traced.code.location(earlier[-1].node))


def _wrong_print(traced: TracedCall, position: int, rest: list[str] | None) -> Cause:
    """`rest` has the lines that the output needs to go on with, if they have to be exact."""
    code, event = traced.code, traced.trace.events[position]
    text, place = event.name.removesuffix("\n"), code.location(event.node)
    if rest and rest[0] and text in rest[1:] and text and not event.turns:
        text = f"Nothing prints {rest[0]!r}, which has to come before what this prints."
        return Cause(labels.LINE_NOT_PRINTED, text, place)
    if is_call_to(event.node, "input") and rest:
        text = f"This prompt, {text!r}, is wrong. The output needs to go on with {rest[0]!r}."
        return Cause(labels.ANSWER_PRINTED_HERE, text, place)
    text = repr(text)
    if rest:
        text += f", and it needs to be {rest[0]!r}" if rest[0] else ", and nothing is needed there"
    seen = [(node, traced.histories.get(node)) for node in variables_in(event.node)]
    once = [(node, history.last) for node, history in seen if history and history.times == 1]
    text = in_turn(event, f"the output first goes wrong here: this writes {text}.")
    text += f" {here(in_words(code, once, with_kinds=False))}".rstrip()
    return Cause(labels.ANSWER_PRINTED_HERE, text, place)


def _behind_print(traced: TracedCall, position: int, so_far: str, wanted: str) -> Cause | None:
    """Say where a variable was set, if its value is the first thing wrong in what is printed."""
    *earlier, event = traced.trace.events[: position + 1]
    got, needed = _first_wrong_word(so_far, event.name, wanted)
    shown = [node for node in variables_in(event.node) if not _is_worked_on(node, traced)]
    names = set(map(ast.unparse, shown)) if got and not event.turns else set()
    writes = {e.name: e for e in earlier if (e.kind, e.run) == ("write", event.run)}
    for name, write in writes.items():
        is_it = name in names and _is_same(write.value.text.strip("'"), got, _places_of(got))
        if is_it and not write.turns:  # A step of a loop is only the last to have run.
            printing = f"{traced.code.line(event.node)} prints {event.name.rstrip()!r}"
            text = f"`{name}` ends up as {write.value.text} here. So {printing}, with {got} where "
            place = traced.code.location(write.node)
            return Cause(labels.ANSWER_BUILT_HERE, f"{text}{needed} is needed.", place)
    return None


def _is_worked_on(node: ast.expr, traced: TracedCall) -> bool:
    """Return whether the print does arithmetic with it, whose result it may equal by chance."""
    sums = [part for part in traced.code.ancestors(node) if isinstance(part, ast.BinOp)]
    return any(traced.kinds(part) != {"str"} for part in sums)


def _first_wrong_word(so_far: str, text: str, wanted: str) -> tuple[str, str]:
    """Return it with the right one, if it is in `text` and not in what came before."""
    before = _WORD.findall(so_far)
    pairs = zip(before + _WORD.findall(text), _WORD.findall(wanted), strict=False)
    wrong = [(at, pair) for at, pair in enumerate(pairs) if not _is_same(*pair)]
    return wrong[0][1] if wrong and wrong[0][0] >= len(before) else ("", "")


def _is_same(one: str, other: str, places: int = 9) -> bool:
    try:
        return round(float(one), places) == float(other)
    except ValueError:
        return one.casefold() == other.casefold()


def _places_of(number: str) -> int:
    return len(number.partition(".")[2])


def _tokens(text: str, call: TestCall) -> str:
    if not call.tokens:
        return text.lstrip()
    return "".join(f"{token} " for token in re.findall(call.tokens, text.casefold()))


def in_turn(event: Event, text: str) -> str:
    text = f"in turn {event.turns[0][1]} of the loop, {text}" if event.turns else text
    return text[0].upper() + text[1:]
