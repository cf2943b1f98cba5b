"""Files that lose what was written to them, or have nothing left to read."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from grader.diagnosis import labels
from grader.diagnosis.clues import Clue, TracedCall, mistake


def emptied_in_each_turn(traced: TracedCall) -> Iterator[Clue]:
    """Find `open(name, "w")` done again and again with one name."""
    for call in traced.ran(ast.Call):
        match call:
            case ast.Call(ast.Name("open"), [name, ast.Constant("w") as mode, *_]):
                times, names = traced.histories[call].times, traced.histories.get(name)
                if times > 1 and (names is None or names.steady == times):
                    text = 'Opening a file with "w" empties it, so each time wipes out the last.'
                    clue = mistake(labels.FILE_EMPTIED, call, text, f"This ran {times} times.")
                    yield clue.mended_by('"a"', first=mode)


def read_twice(traced: TracedCall) -> Iterator[Clue]:
    """Find a file that is read to its end, and whose very next use was seen to give nothing."""
    code = traced.code
    uses = [name for name in traced.ran(ast.Name) if traced.kinds(name) == {"TextIOWrapper"}]
    for second in uses:
        earlier = [use for use in uses[: uses.index(second)] if use.id == second.id]
        if earlier and _reads_to_the_end(traced, earlier[-1]) and _gave_nothing(traced, second):
            text = (
                f"`{second.id}` was read to its end {code.on_line(earlier[-1])}, so nothing is "
                "left to read here."
            )
            rewound = f"({second.id}.seek(0), {second.id})[1]"
            yield mistake(labels.FILE_USED_UP, second, text).mended_by(rewound)


def _whole_reading(traced: TracedCall, file: ast.Name) -> ast.For | ast.Call | None:
    """Return the loop or the call that asks for all that is left of the file."""
    parent = traced.code.parents[file]
    match traced.code.parents.get(parent):
        case ast.Call(ast.Attribute(owner, "read" | "readlines"), []) as call if owner is file:
            return call
    return parent if isinstance(parent, ast.For) else None


def _reads_to_the_end(traced: TracedCall, file: ast.Name) -> bool:
    reading = _whole_reading(traced, file)
    exits = traced.ran_any(ast.Break, ast.Return)
    return reading is not None and set(exits).isdisjoint(ast.walk(reading))


def _gave_nothing(traced: TracedCall, file: ast.Name) -> bool:
    reading = _whole_reading(traced, file)
    if isinstance(reading, ast.For):
        return reading.body[0] not in traced.counts
    return traced.last_literal(reading) in ("", [])
