"""Saying in values what an edit changes: what the student's code gave, and what was needed.

A call is watched with the edit and without it, and the first moment at which the two runs differ is
put into words. Those quote the student's own code, and never the edit.
"""

from __future__ import annotations

import ast
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from grader.diagnosis import labels
from grader.diagnosis.child.messages import ReplayCase
from grader.diagnosis.clues import NOT_DATA, in_words, listed, with_kind
from grader.diagnosis.code import (
    Function,
    Loop,
    StudentCode,
    is_call_to,
    names_read,
    parameters,
    reads,
)
from grader.diagnosis.repairs.context import Change
from grader.diagnosis.search.fixes import Candidate, EditedCode
from grader.diagnosis.search.replaying import Replayer
from grader.diagnosis.trace import Event, Value

_MOST_OPERANDS = 4
_LONGEST_OPERAND = 70
_LONGEST_ARGUMENT = 40
_LONGEST_CONDITION = 30
_MOST_NUMBERS_LISTED = 6
_FALSE_VALUES = frozenset({"False", "None", "0", "0.0", "''", "[]", "()", "{}", "set()"})
_OPERATIONS = (ast.BinOp, ast.UnaryOp, ast.Compare, ast.Subscript, ast.Slice, ast.Tuple)
_LOGIC = (ast.BoolOp, ast.Compare, ast.UnaryOp)
_LOOP_OR_NOT = {
    (ast.If, "while"): "An `if` runs its block at most once. Here it needs to run more than once.",
    (ast.While, "if"): "A `while` repeats its block. Here it needs to run at most once.",
}
# Where a line only moves, the same step in another turn is no difference in itself.
_MOVES = (Change.INDENTATION, Change.ORDER)
_WORTH_QUOTING = (ast.Name, ast.Attribute, ast.Subscript, ast.Call)


@dataclass(frozen=True)
class _Step:
    """An event, with what is needed to compare it and to say when it happened."""

    event: Event
    channel: tuple[Any, ...]  # such as one variable of one call. Its steps are compared in order.
    outcome: object
    call: str  # the words for the call that it is in, unless that is the test's own
    earlier: Value | None  # what its variable was until then
    branch: Event | None  # the `if` that was decided just before it


@dataclass(frozen=True)
class _Run:
    steps: list[_Step]
    edited: EditedCode
    failed_at: int | None  # the student's line that raised an error, or 0 if it is not known
    is_whole: bool


class InValues(NamedTuple):
    """What an edit changes. `text` is empty if no difference can be put in values."""

    text: str
    node: Any  # to point at
    is_behind_another: bool = False  # It is true only once the other edits are made.
    is_about_a_value: bool = False


def in_values(
    edit: Candidate,
    others: Sequence[Candidate],
    case: ReplayCase,
    code: StudentCode,
    replayer: Replayer,
) -> InValues:
    """Explain the edit. The case goes wrong without it, even once the `others` are made."""
    found = []
    for version in edit.from_each_place():  # The case may show only one of them.
        found.append(
            _at_first_place(version, _subject(version, code), others, case, code, replayer)
        )
        if found[-1].is_about_a_value:
            return found[-1]
    return found[0]


def _at_first_place(
    edit: Candidate,
    subject: Any,
    others: Sequence[Candidate],
    case: ReplayCase,
    code: StudentCode,
    replayer: Replayer,
) -> InValues:
    def run(edits: Sequence[Candidate]) -> _Run:
        return _watched(EditedCode(code, edits), edit, subject, case, code, replayer)

    if keyword := _LOOP_OR_NOT.get((type(edit.node), edit.repair.edit.text)):
        return InValues(keyword, edit.node)  # The turns of the two runs cannot be compared.
    wrong, right = run(others), run([*others, edit])
    position, did, needed = _first_difference(wrong, right)
    words = _Wording(code, edit, subject, wrong).difference(did, needed)
    if not words and subject:  # Its statement may show more.
        return _at_first_place(edit, None, others, case, code, replayer)
    if not words:
        return InValues("", edit.node)
    is_plain = did.event.kind == "value" if did else wrong.failed_at == edit.node.lineno
    words = words if is_plain else f"{title(edit, code)}.\n{words}"
    if edit.repair.alike:
        lines = dict.fromkeys(str(code.line(other.node)) for other in edit.repair.alike)
        lines.pop(str(code.line(edit.node)), None)
        words += f" The same goes for {listed(list(lines))}." if lines else ""
    is_behind = bool(others) and _outcomes(run([]), position) != _outcomes(wrong, position)
    is_whole_test = is_plain and subject and _is_test(subject, code)
    return InValues(words, subject if is_whole_test else edit.node, is_behind, is_plain)


def title(edit: Candidate, code: StudentCode) -> str:
    change, (start, end, new) = edit.repair.change, edit.repair.edit
    if change is Change.MISSING_STEP and isinstance(edit.node, Loop):
        return "A step is missing after this loop"
    if change is Change.BASE_CASE and reads(code.scope(edit.node), code.function_name(edit.node)):
        return "A base case is missing"
    if change is Change.BRANCH:
        return f"`{re.split('[^a-z]', code.text(edit.node))[0]}` is the wrong keyword here"
    if change is Change.CONVERSION and new.startswith(("sorted(", "list(")):
        return "This needs to be a list of its own" if new[0] == "l" else "The order is wrong"
    if change is Change.RETURN and re.match(r"[\w.]+ \+?= ", new):
        return "This value is returned, where it needs to be kept"
    if change is Change.RETURN and (start == end or not isinstance(edit.node, ast.Return)):
        return "A `return` is missing"
    return labels.title(change.value)


def _subject(edit: Candidate, code: StudentCode) -> Any:
    """Return the expression whose values show the edit best, or None if its statement's do."""
    (_, start, end), (low, high, _) = code.span(edit.node), edit.repair.edit
    if not isinstance(edit.node, ast.expr) or low < start or high > end:
        return None
    node: Any = edit.node
    is_leaf = isinstance(node, ast.Constant | ast.Name | ast.Attribute)
    if edit.repair.change is Change.CONVERSION and not isinstance(node, ast.Constant):
        parent = code.parents[node]
        return parent if isinstance(parent, ast.Call) and parent.func is node else node
    while _says_more(code.parents[node], is_leaf, code):
        node = code.parents[node]
        is_leaf = is_leaf and isinstance(node, ast.Slice | ast.UnaryOp)
    is_stored = not isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
    is_text = isinstance(node, ast.JoinedStr) or isinstance(code.parents[node], ast.Expr)
    return None if is_stored or is_text or (is_leaf and not _is_test(node, code)) else node


def _says_more(parent: ast.AST, is_leaf: bool, code: StudentCode) -> bool:
    """A whole condition or range says more than a part, and a sum more than one of its numbers."""
    has_value = isinstance(parent, ast.Call) and not isinstance(code.parents[parent], ast.Expr)
    is_operation = has_value or isinstance(parent, _OPERATIONS)
    return (is_leaf and is_operation) or isinstance(parent, _LOGIC) or is_call_to(parent, "range")


def _is_test(node: ast.expr, code: StudentCode) -> bool:
    parent = code.parents[node]
    return getattr(parent, "test", None) is node or node in getattr(parent, "ifs", ())


# Watching


def _watched(
    edited: EditedCode,
    edit: Candidate,
    subject: Any,
    case: ReplayCase,
    code: StudentCode,
    replayer: Replayer,
) -> _Run:
    name = code.function_name(edit.node)
    focus: list[Any] = edited.code.functions_named(name)
    if not name:
        statements = [node for tree in edited.code.trees for node in tree.body]
        focus = [node for node in statements if not isinstance(node, Function)]
    in_its_place = edited.in_place_of(subject) if subject else None
    calls = replayer.watch(edited.code, case, [*focus, *filter(None, [in_its_place])]).calls
    traces = [call.trace for call in calls if call.trace]
    is_test = bool(subject) and _is_test(subject, code)
    steps: list[_Step] = []
    for number, trace in enumerate(traces):
        is_own = trace is traces[-1] and getattr(trace.top.function, "name", "") == name
        steps += _steps(trace.events, number, is_own, is_test, edit.repair.change not in _MOVES)
    is_whole = (
        bool(calls) and all(trace.has_all_events for trace in traces) and not calls[-1].ran_out
    )
    failed = traces[-1].failed if traces and not calls[-1].ran_out else []
    failed_at = getattr(edited.originals.get(failed[0].statement), "lineno", 0) if failed else None
    return _Run(steps, edited, failed_at, is_whole)


def _steps(
    events: Sequence[Event], number: int, is_own: bool, is_test: bool, is_timed: bool
) -> Iterator[_Step]:
    """Yield the events that change something. `is_own` says that run 1 is the test's own call."""
    calls: dict[int, str] = {}
    latest: dict[tuple[Any, ...], Value] = {}
    for previous, event in itertools.pairwise([None, *events]):
        if event is None or event.kind == "branch":
            continue
        channel: tuple[Any, ...] = (number, event.kind)
        outcome: object = (event.name, event.value.text)
        if event.kind == "call":
            calls[event.run] = "" if is_own and event.run == 1 else _call_in_words(event)
        elif event.kind == "write":
            channel += (event.name, 0 if "." in event.name else event.run)
            if latest.get(channel) == event.value:
                continue
            outcome = outcome, [turn for _, turn in event.turns if is_timed]
        elif event.kind in ("turn", "jump"):
            outcome = type(event.node) if event.kind == "jump" else [n for _, n in event.turns]
        elif event.kind == "value" and is_test:
            outcome = event.value.text in _FALSE_VALUES
        is_under = (
            previous and previous.kind == "branch" and event.node.lineno <= previous.node.end_lineno
        )
        branch = previous if is_under else None
        yield _Step(event, channel, outcome, calls.get(event.run, ""), latest.get(channel), branch)
        latest[channel] = event.value


def _call_in_words(event: Event) -> str:
    """A long argument, such as a grid, goes by the name of its parameter."""
    given = _arguments(event).items()
    shown = [text if len(text) <= _LONGEST_ARGUMENT else name for name, text in given]
    return f"{event.node.name}({', '.join(shown)})"


def _arguments(event: Event) -> dict[str, str]:
    given = zip(parameters(event.node), event.name.split("\n"), strict=False)
    return {name: text for name, text in given if name != "self"}


def _outcomes(run: _Run, position: int) -> list[Any]:
    steps = run.steps[: position + 1]
    return [(step.outcome, list(step.event.values.values())) for step in steps]


def _first_difference(wrong: _Run, right: _Run) -> tuple[int, _Step | None, _Step | None]:
    """Return where the runs part, and the step there of each that the other has no match for."""
    ours, theirs = _first_unmatched(wrong, right), _first_unmatched(right, wrong)
    position = min(ours, theirs)
    if any(position >= len(run.steps) and not run.is_whole for run in (wrong, right)):
        return position, None, None
    did = wrong.steps[ours] if ours < len(wrong.steps) else None
    needed = right.steps[theirs] if theirs < len(right.steps) else None
    return position, did if ours == position else None, needed if theirs == position else None


def _first_unmatched(run: _Run, other: _Run) -> int:
    """Steps that only come in another order, such as the setting of two variables, match."""
    outcomes = defaultdict(list)
    for step in other.steps:
        outcomes[step.channel].append(step.outcome)
    counts: Counter[tuple[Any, ...]] = Counter()
    for position, step in enumerate(run.steps):
        if outcomes[step.channel][counts[step.channel] :][:1] != [step.outcome]:
            return position
        counts[step.channel] += 1
    return len(run.steps)


# Words


class _Wording:
    def __init__(self, code: StudentCode, edit: Candidate, subject: Any, wrong: _Run) -> None:
        self._code = code
        self._edit = edit
        self._subject = subject
        self._wrong = wrong

    def difference(self, did: _Step | None, needed: _Step | None) -> str:
        """Return a sentence or two, or nothing if there is nothing that can be put in values."""
        events = [step.event for step in (did, needed) if step]
        kinds = [event.kind for event in events]
        is_call = set(kinds) == {"call"}
        if not is_call and any(" object>" in event.name + event.value.text for event in events):
            return ""
        if needed and (did is None or self._is_omission(did, needed)):
            has_raised = did is None and self._wrong.failed_at is not None
            return _at(needed, self._missing(needed, has_raised))
        if did is None:
            return ""
        if needed and kinds == ["value", "value"]:
            return _at(did, self._of_subject(did.event, needed.event.value))
        if "value" in kinds:
            return ""
        if needed and is_call and did.event.node.name == needed.event.node.name:
            return _other_argument(did.event, needed.event)
        said = f"{_at(did, self._what_happened(did))} {self._instead(did, needed)}"
        return said + self._overlooked(did, needed)

    def _overlooked(self, did: _Step, needed: _Step | None) -> str:
        """Give the variables that the right result depends on, and the line takes no account of."""
        if needed is None or did.channel != needed.channel or did.event.kind != "return":
            return ""
        used = names_read(did.event.node)
        used |= names_read(did.branch.node.test) if did.branch else set()
        values = {
            f"`{node.id}` is {value.text}": None
            for node, value in needed.event.values.items()
            if isinstance(node, ast.Name) and node.id not in used and _is_data(value)
        }
        return f" At that moment {listed(list(values))}." if values else ""

    def _is_omission(self, did: _Step, needed: _Step) -> bool:
        """Return whether what happened is of no interest, beside what did not."""
        if did.channel == needed.channel:
            return False
        is_added = self._edit.repair.edit.start == self._edit.repair.edit.end
        goes_on = did.event.kind in ("turn", "call") and needed.event.kind in ("write", "jump")
        node = self._wrong.edited.originals.get(did.event.node)
        is_elsewhere = getattr(node, "lineno", 0) != self._edit.node.lineno
        return (
            is_added or goes_on or (is_elsewhere and did.event.kind == needed.event.kind == "write")
        )

    def _instead(self, did: _Step, needed: _Step | None) -> str:
        if self._edit.repair.change is Change.EXTRA_STEP:
            needed = None
        if needed and did.channel == needed.channel:
            return f"It needs to {_action(needed.event, is_same=True)}."
        if did.event.kind == "write" and did.earlier:
            return f"It needs to stay {did.earlier.text}."
        if needed:
            return f"Instead, the code needs to {_action(needed.event)}."
        return "That should not happen here."

    def _of_subject(self, event: Event, needed: Value) -> str:
        got, verb, needed_verb = event.value, "is", "be"
        texts = [with_kind(v) if got.kind != needed.kind else v.text for v in (got, needed)]
        if _is_test(self._subject, self._code):
            texts = [str(value.text not in _FALSE_VALUES) for value in (got, needed)]
            verb = "is" if got.kind == "bool" else "counts as"
        elif got.kind == needed.kind == "range":
            texts, verb, needed_verb = [_numbers(got), _numbers(needed)], "gives", "give"
        told = self._because(event, f"{self._name_for(self._subject, got)} {verb} {texts[0]}")
        if self._edit.repair.change is Change.DECISION:
            is_once = self._edit.repair.edit.text.endswith(",))")
            later = "" if is_once else ", and changed in a later turn or two"
            return f"{told} If it were {texts[1]} here{later}, the result would be right."
        return f"{told} It needs to {needed_verb} {texts[1]} here."

    def _name_for(self, node: ast.expr, value: Value) -> str:
        """A long condition is not repeated, since it is shown and marked just above."""
        if self._code.text(node) == value.text:
            return "this"
        is_long = len(self._code.text(node)) > _LONGEST_CONDITION
        return (
            "this condition" if is_long and _is_test(node, self._code) else self._code.quote(node)
        )

    def _what_happened(self, did: _Step) -> str:
        event, originals = did.event, self._wrong.edited.originals
        node = None if event.kind in ("call", "turn") else originals.get(event.node)
        verb, _, rest = _action(event).partition(" ")
        action = f"{verb}{'es' if verb == 'go' else 's'} {rest}"
        if node is None:
            return f"the code {action}."
        who = "this" if node.lineno == self._edit.node.lineno else str(self._code.line(node))
        return self._decided(did.branch, f"{who} {action}") or self._because(
            event, f"{who} {action}"
        )

    def _decided(self, branch: Event | None, outcome: str) -> str:
        """Give the condition that led to the outcome, where the edit is about which line runs."""
        is_about_flow = isinstance(self._edit.node, ast.stmt) or _is_test(
            self._edit.node, self._code
        )
        test = self._wrong.edited.originals.get(branch.node.test) if branch else None
        if not (branch and test and is_about_flow):
            return ""
        claim = f"{self._code.quote(test)} is {branch.value.text}, and {outcome}"
        return self._because(branch._replace(node=branch.node.test), claim)

    def _missing(self, needed: _Step, has_raised: bool) -> str:
        event = needed.event
        if event.kind == "value":
            quoted = self._code.quote(self._subject)
            return f"{quoted} raises an error, and needs to be {event.value.text}." * has_raised
        if event.kind == "write" and needed.earlier:
            what = f"`{event.name}` stays {needed.earlier.text}"
            return f"{what}. It needs to become {event.value.text}."
        if has_raised and (
            event.kind == "turn" or self._edit.repair.change is Change.STARTING_VALUE
        ):
            return ""  # What is said of the error itself is clearer.
        if has_raised:
            return f"the code stops with an error, where it needs to {_action(event)}."
        return f"the code needs to {_action(event)}, and does not."

    def _because(self, event: Event, claim: str) -> str:
        """Put before the claim the values that went into the event, where those are short."""
        originals = self._wrong.edited.originals
        told = [
            (originals[node], value)
            for node, value in _operands(event.node, event)
            if node in originals
        ]
        short = [pair for pair in told if len(pair[1].text) <= _LONGEST_OPERAND]
        short = [(n, v) for n, v in short if v.size is None or self._code.text(n) != event.name]
        is_bare = (
            len(short) == 1 and short[0][1] == event.value and event.kind in ("write", "return")
        )
        operands = in_words(self._code, short[:_MOST_OPERANDS], with_kinds=False)
        return f"{operands}, so {claim}." if operands and not is_bare else f"{claim}."


def _other_argument(did: Event, needed: Event) -> str:
    for (name, ours), theirs in zip(
        _arguments(did).items(), _arguments(needed).values(), strict=False
    ):
        if ours != theirs:
            return f"In a call of {did.node.name}, `{name}` is {ours}. It needs to be {theirs}."
    return ""


def _is_data(value: Value) -> bool:
    return value.kind not in NOT_DATA and " object>" not in value.text


def _operands(node: ast.AST, event: Event) -> Iterator[tuple[Any, Value]]:
    """Yield the largest variables, items and calls within the node, each with its value."""
    for part in ast.iter_child_nodes(node):
        value = event.values.get(part)
        is_whole_line = isinstance(node, ast.stmt) and not isinstance(part, ast.Name)
        if value and _is_data(value) and isinstance(part, _WORTH_QUOTING) and not is_whole_line:
            yield part, value
        elif not isinstance(part, ast.stmt | ast.comprehension | ast.ListComp | ast.GeneratorExp):
            yield from _operands(part, event)


def _action(event: Event, is_same: bool = False) -> str:
    """Return words that can follow "needs to". With `is_same`, the variable has been named."""
    match event.kind, event.node:
        case "write", _:
            value = event.value.text
            return f"be {value}" if is_same else f"make `{event.name}` {value}"
        case "print", _:
            return _printing(event)
        case "return", _:
            return f"return {event.value.text}"
        case "read", _:
            return f"read the line {event.value.text}"
        case "turn", _:
            return f"go on to turn {event.turns[-1][1]} of the {_which_loop(event)}"
        case "call", _:
            return f"call {_call_in_words(event)}"
        case "jump", ast.Raise(error):
            return (
                "end the program" if getattr(error, "id", "") == "SystemExit" else "raise an error"
            )
        case "jump", _:
            return (
                "leave the loop"
                if isinstance(event.node, ast.Break)
                else "skip the rest of the turn"
            )
    return ""


def _printing(event: Event) -> str:
    text = event.name.removesuffix("\n")
    if is_call_to(event.node, "input"):
        return f"show the prompt {text!r}"
    if event.name == "\n":
        return "start a new line"
    if not is_call_to(event.node, "print"):
        return f"write {event.name!r}"
    return f"print {text!r}" + (" with no line break after it" if text == event.name else "")


def _which_loop(event: Event) -> str:
    return "inner loop" if len(event.turns) > 1 else "loop"


def _at(step: _Step, words: str) -> str:
    """Begin the words with the call and the turn in which the step came."""
    turns = [turn for _, turn in step.event.turns]
    if step.event.kind == "turn":
        turns.pop()
    if words and len(turns) > 1:
        when = f"The outer loop is in turn {turns[0]}, and the inner one in turn {turns[-1]}."
        words = f"{when} {_capitalised(words)}"
    elif words and turns:
        when = "After" if _is_between_turns(step.event) else "In"
        loop = "outer loop" if len(step.event.turns) > 1 else "loop"
        words = f"{when} turn {turns[0]} of the {loop}, {words}"
    if words and step.call not in ("", "main()") and step.event.kind != "call":
        return f"This goes wrong during the call {step.call}.\n{_capitalised(words)}"
    return _capitalised(words)


def _is_between_turns(event: Event) -> bool:
    test = getattr(event.turns[0][0], "test", None)
    return test is not None and event.node in ast.walk(test)


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def _numbers(value: Value) -> str:
    """Return the numbers of a range."""
    numbers = range(*map(int, re.findall(r"-?\d+", value.text)))
    if len(numbers[: _MOST_NUMBERS_LISTED + 1]) > _MOST_NUMBERS_LISTED:
        return f"{numbers[0]}, {numbers[1]}, ... {numbers[-1]}"
    return ", ".join(map(str, numbers)) or "no numbers"
