"""Programs that leave their input unread, or some of their output unprinted."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from grader.analysis.named import called_name, last_name
from grader.diagnosis import labels
from grader.diagnosis.clues import Clue, TracedCall, in_words, mistake, sentence, symptom
from grader.diagnosis.code import is_call_to, variables_in, within
from grader.diagnosis.evidence import TestCall
from grader.diagnosis.trace import Event

_WAYS_TO_READ = frozenset({"input", "raw_input", "stdin", "fileinput", "open", "getpass"})


def clues_from_output(traced: TracedCall, call: TestCall) -> Iterator[Clue]:
    """Explain a call that ended, and whose output is what the test looked at."""
    wanted = call.answers[0] if call.answers and not call.exact else None
    yield from _never_reads(traced, call)
    if type(wanted) is str and traced.trace.has_all_events:
        yield from _exits_with_message(traced, wanted)
        if _looked_at_output(traced, call):
            yield from _silent_branch(traced, wanted)


def _looked_at_output(traced: TracedCall, call: TestCall) -> bool:
    """Return False if the test compared some other text, such as `str` of an object."""
    printed = "".join(event.name for event in traced.trace.events if event.kind == "print")
    compared = [text.strip() for text in call.instead if type(text) is str]
    return bool(printed or not call.name or not any(compared))


def _never_reads(traced: TracedCall, call: TestCall) -> Iterator[Clue]:
    names = set(map(last_name, traced.code.all(ast.expr)))
    if call.stdin and not call.name and names.isdisjoint(_WAYS_TO_READ):
        text = (
            "This program never reads its input: there is no call of `input`. So it prints the "
            "same, whatever is typed."
        )
        settings = [node for node in traced.ran(ast.Assign) if not variables_in(node.value)]
        yield mistake(labels.NEVER_READS, (settings or traced.ran_any(ast.stmt))[0], text)


def _exits_with_message(traced: TracedCall, wanted: str) -> Iterator[Clue]:
    frame = traced.trace.failed[0] if traced.trace.failed else None
    node = frame.unfinished if frame else None
    if frame and node and called_name(node) in ("exit", "quit") and node.args:
        message = frame.value(node.args[0])
        if message and message.kind == "str" and wanted.strip():
            text = (
                f"{traced.code.quote(node.func)} shows {message.text} as an error message, which "
                "is not part of the output. Only what `print` writes is."
            )
            yield mistake(labels.EXITS_WITH_MESSAGE, node, text)


def _silent_branch(traced: TracedCall, wanted: str) -> Iterator[Clue]:
    """Find an `if` with no `else`, after the last thing printed, where the output stops short."""
    printed = [event for event in traced.trace.events if event.kind == "print"]
    if not _stops_short(printed, wanted):
        return
    last_line = printed[-1].node.lineno if printed else 0
    for branch in reversed(traced.ran(ast.If)):
        prints = any(is_call_to(node, "print") for node in within(branch, ast.Call))
        is_passed_over = not branch.orelse and branch.body[0] not in traced.counts
        if prints and is_passed_over and branch.lineno > last_line and traced.counts[branch] == 1:
            variables = [node for node in variables_in(branch.test) if node in traced.histories]
            values = [(node, traced.histories[node].last) for node in variables]
            claim = f"{traced.code.quote(branch.test)} was false"
            text = "When this is false there is no `else` to run, so nothing is printed."
            seen = sentence(claim, in_words(traced.code, values, with_kinds=False))
            yield symptom(labels.PRINTS_NOTHING, branch.test, text, seen)
            return


def _stops_short(printed: Sequence[Event], wanted: str) -> bool:
    """Return whether the output, with its prompts or without them, is only the start of it."""
    said = [event for event in printed if not is_call_to(event.node, "input")]
    starts = ["".join("".join(event.name for event in some).split()) for some in (printed, said)]
    whole = "".join(wanted.split())
    return whole not in starts and any(map(whole.startswith, starts))
