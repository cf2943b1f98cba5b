"""Files that lose what was written to them, or have nothing left to read."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Iterator

from grader.diagnosis import labels
from grader.diagnosis.clues import Clue, TracedCall, mistake
from grader.diagnosis.code import is_same_code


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
    """Find a file that is read to its end, and then read again."""
    code, readings = traced.code, []
    for node in traced.ran_any(ast.Call, ast.For):
        match node:
            case ast.Call(ast.Attribute(file, "read" | "readlines"), []) | ast.For(_, file):
                readings += [file] * (traced.kinds(file) == {"TextIOWrapper"})
    for first, second in itertools.pairwise(readings):
        if isinstance(second, ast.Name) and is_same_code(first, second):
            text = (
                f"`{second.id}` was read to its end {code.on_line(first)}, so nothing is left "
                "to read here."
            )
            rewound = f"({second.id}.seek(0), {second.id})[1]"
            yield mistake(labels.FILE_USED_UP, second, text).mended_by(rewound)
