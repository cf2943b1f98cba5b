"""A failed assertion: which call it is about, which side is the student's, and where it stands."""

from __future__ import annotations

import ast
import itertools
import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from grader.analysis.mentions import parse, statements
from grader.analysis.named import called_name
from grader.model.report import Location
from grader.sandbox.wire.replies import Frame
from grader.suites.child.hooks import Asserted
from grader.suites.common.calls import UNSET, Call
from grader.suites.common.result import FailedAssertion
from grader.suites.common.transcripts import Mismatch, Transcript, exact_mismatch, with_input_of

# How pytest, an author or unittest says that a call raised no error.
_NOT_RAISED = re.compile(r"(?:DID NOT RAISE|This should raise) (\w+)|^(\w+) not raised")
_LONGEST_QUOTE = 300


def quote(frames: Sequence[Frame], sources: Mapping[str, bytes]) -> Location | None:
    """Return the statement at the innermost of a suite's frames, as one line with no comment."""
    if not frames or frames[-1].file not in sources:
        return None
    file, line, _ = frames[-1]
    whole = (node for node in statements(parse(sources[file])) if isinstance(node, ast.stmt))
    around = [node for node in whole if node.lineno <= line <= (node.end_lineno or 0)]
    if not around:
        return None
    node = max(around, key=lambda node: (node.lineno, node.col_offset))
    if isinstance(node, ast.Assert):
        node = ast.Assert(node.test, None)  # its message is shown by itself
    text = ast.unparse(node).partition("\n")[0]
    return Location(
        file, line, text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]} ..."
    )


def _in_transcript(call: Call, expected: Any, reference_run: Transcript | None) -> Mismatch | None:
    """Find where the output goes wrong, for a program that was given input."""
    if type(expected) is not str or not any(read.typed for read in call.reads):
        return None
    got = Transcript(call.printed, call.reads)
    if reference_run and reference_run.printed is expected:
        return exact_mismatch(reference_run, got)
    return exact_mismatch(with_input_of(got, expected), got)


def _looks_elsewhere(call: Call, place: Location | None, sources: Mapping[str, bytes]) -> bool:
    """Whether the assertion is about something else, though the call returned that very value.

    That is so of `assert basket == ...` after `add(basket)`, and of `assert car.trip == 20` after
    a `car.drive(20)` whose result is thrown away.
    """
    if place is None or call.operation != "call":
        return False
    kinds = (ast.Expr, ast.Assign, ast.Assert, ast.FunctionDef)
    steps = [
        node
        for node in statements(parse(sources[place.file]))
        if isinstance(node, kinds) and node.lineno <= place.line
    ]
    read: set[str] = set()
    for step in sorted(steps, key=lambda node: (-node.lineno, -node.col_offset)):
        if isinstance(step, ast.FunctionDef):
            break
        for node in ast.walk(step):
            if isinstance(node, ast.Call) and called_name(node) == call.name.split(".")[-1]:
                return _is_passed_over(node, step, read, call)
        if step.lineno == place.line and not read:
            read = {node.id for node in ast.walk(step) if isinstance(node, ast.Name)}
    return False


def _is_passed_over(node: ast.Call, step: ast.AST, read: set[str], call: Call) -> bool:
    """`step` has the call, and `read` the variables of an assertion that comes after it."""
    if isinstance(step, ast.Expr) and step.value is node:
        return bool(read)
    is_unread = read.isdisjoint(map(ast.unparse, getattr(step, "targets", ())))
    reads_argument = not read.isdisjoint(map(ast.unparse, node.args))
    return is_unread and reads_argument and isinstance(call.returned, list | dict | set)


def _readings(asserted: Asserted, reference_answer: Any) -> list[tuple[Any, Any]]:
    """List the ways to take the two values as `(got, expected)`, the likelier first."""
    assert asserted.pair
    left, right = asserted.pair
    readings = [(left, right), (right, left)]
    if asserted.expected_side is not None:
        return [readings[1 - asserted.expected_side]]
    if left is reference_answer and left is not None:
        readings.reverse()
    return readings


def _gave(call: Call, value: Any) -> bool:
    """Whether the call returned that very value, or printed it if it ran a program."""
    if call.reply.outcome != "returned" or call.raised is not None or call.operation == "statement":
        return False
    return value is (call.printed if call.operation == "program" else call.returned)


def failed_assertion(
    asserted: Asserted,
    calls: Sequence[Call],
    place: Location | None,
    sources: Mapping[str, bytes],
    *,
    always_quote: bool = False,
    reference_answer: Any = None,
    reference_run: Transcript | None = None,
) -> FailedAssertion:
    """Work out which of the test's `calls` an assertion is about, and which side is the student's.

    `reference_answer` is the reference's last answer, and `reference_run` its last run.
    """
    message = re.sub(r"<class '(?:[\w.]+\.)?(\w+)'>", r"\1", asserted.message)
    missed = _NOT_RAISED.search(message)
    unraised = (missed[1] or missed[2]) if missed else ""
    message = message.replace("DID NOT RAISE", "This should raise")
    # A framework calls `repr` for its own message, after the call that the assertion is about.
    last = next((call for call in reversed(calls) if call.operation != "repr"), None)
    values = tuple(asserted.values)
    unpaired = FailedAssertion(message, last, UNSET, UNSET, place, values, unraised=unraised)
    if asserted.pair is None:
        return unpaired
    readings = _readings(asserted, reference_answer)
    paired = partial(FailedAssertion, leeway=asserted.leeway, complaint=asserted.complaint)
    for call, (got, expected) in itertools.product(reversed(calls), readings):
        if not _gave(call, got) or (got is None and call is not last):
            continue
        if _looks_elsewhere(call, place, sources):
            return paired(message, call, got, expected, place, is_coincidence=True)
        mismatch = _in_transcript(call, expected, reference_run)
        quoted = place if always_quote else None
        return paired(message, call, got, expected, quoted, mismatch=mismatch)
    if asserted.is_truth and type(asserted.pair[0]) is bool:
        return unpaired  # "Expected True, got False" would tell nothing.
    got, expected = readings[0]
    return paired(message, last, got, expected, place, values if always_quote else ())
