"""Following wrong output back to the line that wrote it."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from typing import Any

from grader.diagnosis.clues import BUILT, Clue, Sighting, Weight
from grader.diagnosis.code import (
    Code,
    variables_in,
)
from grader.diagnosis.trace import Printed
from grader.feedback.labels import BUILT_HERE, PRINTED_HERE
from grader.model.text import shared_start

_NUMBER, _ROUNDING = re.compile(r"-?\d+(\.\d+)?"), 0.005


def origin_of_text(sighting: Sighting, expected: Any, got: Any) -> Clue | None:
    """The screen is tried first, and then files."""
    texts = _as_text(expected), _as_text(got)
    clue = _prompt(sighting, *texts)
    for is_print in (True, False):
        written = [
            e for e in sighting.trace.printed if isinstance(e.call.func, ast.Name) is is_print
        ]
        clue = clue or _printed(sighting.code, written, *texts)
    return clue


def _prompt(sighting: Sighting, expected: str, got: str) -> Clue | None:
    difference = len(shared_start([expected, got]))
    for call in sighting.ran(ast.Call) if expected else ():
        match call:
            case ast.Call(ast.Name("input"), [ast.Constant(str(text))]):
                if 0 <= got.find(text) <= difference < got.find(text) + len(text):
                    words = "The first difference is in this prompt, which is part of the output."
                    return Clue(Weight.TRAIL, PRINTED_HERE, call, words)
    return None


def _stands_for_another(value: str, wanted: str) -> bool:
    """A value is not at fault where it is only written differently, or no such value is wanted."""
    if value[0] in "[({":
        return wanted[:1] == value[0]
    ours, theirs = _NUMBER.fullmatch(value), _NUMBER.match(wanted)
    return not ours or bool(theirs and abs(float(value) - float(theirs[0])) > _ROUNDING)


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
        # What follows the text is this call's too: a space, or a line that ends too soon.
        ours, theirs = got[end : end + 1], expected[end : end + 1]
        is_its_end = ours == " " or (ours in "\n" and theirs not in "\n")
        if end > difference or (end == difference and is_its_end):
            shown = {ast.unparse(each) for each in variables_in(call)}
            own = (each for each in writes if code.scope(each.statement) is code.scope(call))
            used = {each.name: each for each in own if each.name in shown}.values()
            for write in used:
                value = write.value.text.strip("'")
                place = got.rfind(value, start, min(end, difference + len(value)))
                is_within = value and place >= 0 and difference <= place + len(value)
                is_within = is_within and not (end == difference and ours == " ")
                if is_within and _stands_for_another(value, expected[place:]):
                    seen = f"`{write.name}` became {write.value.text} here, and then line "
                    seen += f"{call.lineno} wrote {text!r}."
                    return Clue(Weight.TRAIL, BUILT_HERE, write.statement, BUILT, seen)
            words = "The first difference is in the text that this line writes."
            made = (f" Line {w.statement.lineno} had made `{w.name}` {w.value.text}." for w in used)
            seen = f"That was {text!r}.{''.join(made)}"
            return Clue(Weight.TRAIL, PRINTED_HERE, call, words, seen)
    return None
