"""The calls that edits are tried on, in the form that `child/replay.py` takes."""

from __future__ import annotations

import itertools
import math
import pickle
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from grader.diagnosis.child.messages import ReplayCase, Step
from grader.diagnosis.child.previews import preview
from grader.diagnosis.code import StudentCode
from grader.diagnosis.evidence import TestCall, TestRecord
from grader.diagnosis.rerun import can_be_made_alone
from grader.diagnosis.search.further import reordered, similar_arguments, similar_input
from grader.diagnosis.trace import RecordedCall
from grader.diagnosis.watching import FailingTest, failing_history, is_call_of

_CASES_FROM_A_TABLE = 10
_RIGHT_CALLS_OF_A_METHOD = 3
_MOST_CASES = 16  # that fail, and again that pass. The real tests see to the rest.
_SHRUNK_HISTORIES = 16
_LARGEST_CASE = 600  # bytes of arguments


def cases_for_search(
    tests: Sequence[FailingTest], passed: Sequence[TestRecord], code: StudentCode
) -> list[ReplayCase]:
    """Return the failing calls, led by those that rows show, and then those that are right."""
    by_test = [cases_of(test.record, test.recorded, code) for test in tests]
    in_turn = itertools.chain.from_iterable(itertools.zip_longest(*by_test))
    cases = [case for case in in_turn if case]
    # A right answer to a large call may take more steps than a replay allows.
    cases = [case for case in cases if _size(case) < _LARGEST_CASE] or cases
    wrong = [case for case in cases if case["failed_with"] is not None][:_MOST_CASES]
    right = [case for case in cases if case["failed_with"] is None][:_MOST_CASES]
    if not wrong:
        return []
    right += _cases_alone(_accepted_calls(tests, passed), code)
    return wrong + sorted(right, key=_size)


def _accepted_calls(tests: Sequence[FailingTest], passed: Sequence[TestRecord]) -> list[TestCall]:
    """Return the calls that passing tests made of the functions which the failing ones ran."""
    ran = {function.name for test in tests for function in test.ran}
    return [call for record in passed for call in record.table if call.name in ran]


def _size(case: ReplayCase) -> int:
    _, _, tape, _ = case["steps"][-1]
    return len(tape)


def cases_of(
    record: TestRecord, recorded: Sequence[RecordedCall], code: StudentCode
) -> list[ReplayCase]:
    """Return the failing call, and a spread of others from its table that are quick to replay."""
    history = failing_history(record, recorded, code) if recorded else []
    if _is_on_tape(history):
        cases = [_recorded_case(record.call, history, words_for(record))]
        cases += _right_calls_of_method(record, recorded, code)
    else:
        cases = _cases_alone([record.call] if record.call else [], code)
    wrong = [call for call in record.table if not call.passed and call != record.call]
    right = [call for call in record.table if call.passed]
    cases += _cases_alone(wrong, code)
    return cases + _cases_alone(right, code)


def _is_on_tape(history: Sequence[RecordedCall]) -> bool:
    """A call with an argument such as a callback is not on tape, and cannot be replayed."""
    return bool(history) and all(call.tape or not call.name for call in history)


def _spread(calls: Sequence[TestCall], most: int) -> Sequence[TestCall]:
    """Return at most this many of the calls, evenly spaced."""
    return calls[:: max(1, math.ceil(len(calls) / most))]


def _cases_alone(calls: Sequence[TestCall], code: StudentCode) -> list[ReplayCase]:
    """Return cases for a spread of the calls, of those that need no recording."""
    cases = []
    for call in _spread(calls, _CASES_FROM_A_TABLE):
        if can_be_made_alone(call, code.submission) and (call.exact or call.error):
            tape = pickle.dumps((call.args, dict(call.kwargs)))
            if len(tape) < _LARGEST_CASE:
                cases.append(_case([(code.submission.main.module, call.name, tape, None)], call))
    return cases


def _right_calls_of_method(
    record: TestRecord, recorded: Sequence[RecordedCall], code: StudentCode
) -> Iterator[ReplayCase]:
    """Without these, `return False` would be taken to the real tests as a likely repair."""
    right = [call for call in record.table if call.passed and call.is_method]
    for call in _spread(right, _RIGHT_CALLS_OF_A_METHOD):
        history = failing_history(replace(record, call=call), recorded, code)
        if _is_on_tape(history) and is_call_of(history[-1], call) and not history[-1].ran_out:
            yield _recorded_case(call, history, _call_in_words(call))


def _recorded_case(
    call: TestCall | None, history: Sequence[RecordedCall], words: str
) -> ReplayCase:
    last = history[-1]
    steps = [(step.module, step.name, step.tape, step.made) for step in history]
    case = _case(steps, call or TestCall(""))
    case["exact"] = call is not None and call.exact and is_call_of(last, call)
    case["endless"], case["words"] = last.ran_out, words
    if not case["stdin"]:
        case["stdin"] = "".join(f"{line}\n" for line in last.typed + last.unread)
        case["has_more_input"] = not last.unread
    for step in history:
        case["files"] = step.files | case["files"]
    return case


def _case(steps: list[Step], call: TestCall) -> ReplayCase:
    is_program = not call.name
    return {
        "steps": steps,
        "stdin": call.stdin or "",
        "has_more_input": False,
        "files": {name: text for name, text in call.files.items() if isinstance(text, str)},
        "argv": list(map(str, call.args)) if is_program else [],
        "stand_ins": {},
        "tokens": call.tokens,
        "seed": call.kwargs.get("seed", 0) if is_program else 0,
        "talks": is_program and "talks" in call.kwargs,
        "answers": list(call.answers),
        "instead": list(call.instead),
        "exact": call.exact,
        "any_order": call.any_order,
        "strict": call.is_strict,
        "raises": call.should_raise,
        "says": call.should_say,
        "failed_with": None if call.passed else [],
        "endless": call.was_stopped,
        "guide": None,
        "is_made_up": False,
        "shrink": 0,
        "is_edge": call.has_plain_arguments
        and any(given in ([], (), "", {}) for given in call.args),
        "words": _call_in_words(call),
    }


def words_for(record: TestRecord) -> str:
    """Return words that tell the call which a test failed over from any other."""
    call = record.call
    if call and call.has_plain_arguments and not call.is_method and (call.args or call.stdin):
        return _call_in_words(call)
    return f"test {record.row.number or record.row.name}"


def _call_in_words(call: TestCall) -> str:
    given = [f"the input {preview(call.stdin)}"] if call.stdin else []
    given += [f"{preview(text)} in {name}" for name, text in call.files.items()]
    typed = " and ".join(given)
    keywords = [f"{name}={preview(value)}" for name, value in call.kwargs.items()]
    arguments = ", ".join([*map(preview, call.args), *keywords])
    if not call.name:
        return typed or f"the arguments {arguments}"
    return f"{call.name}({arguments})" + (f" with {typed}" if typed else "")


def distinct(cases: Iterable[ReplayCase]) -> list[ReplayCase]:
    """Return the first of the cases that make the same calls, with the same input."""
    found: dict[str, ReplayCase] = {}
    for case in cases:
        found.setdefault(str([case["steps"], case["stdin"], case["files"], case["shrink"]]), case)
    return list(found.values())


def with_arguments(case: ReplayCase, name: str, arguments: tuple[object, ...]) -> ReplayCase:
    """Return a made-up case, which calls a function of the module that `case` ends in."""
    step = case["steps"][-1][0], name, pickle.dumps((arguments, {})), None
    return {**case, "steps": [step], "stand_ins": {}, "is_made_up": True}


def further_cases(
    lead: ReplayCase, records: Sequence[TestRecord], times: int = 1
) -> list[ReplayCase]:
    """Return cases like the tests' calls of what `lead` calls. They have no guides yet."""
    name = lead["steps"][-1][1]
    calls = [call for record in records for call in (*record.known_calls, *record.others)]
    calls = [call for call in calls if call.name == name and not call.should_raise]
    if lead["stdin"]:
        texts = dict.fromkeys([lead["stdin"], *(call.stdin for call in calls if call.stdin)])
        return [{**lead, "stdin": text, "is_made_up": True} for text in similar_input(list(texts))]
    plain = [call.args for call in _spread(calls, 2 * _MOST_CASES) if _has_only_arguments(call)]
    if len(lead["steps"]) > 1:
        made_up: ReplayCase = {**lead, "is_made_up": True}
        cases: list[ReplayCase] = [{**made_up, "steps": s} for s in reordered(lead["steps"])]
        return cases + [{**made_up, "shrink": seed} for seed in range(1, _SHRUNK_HISTORIES)]
    if lead["files"]:
        return list(_with_other_files(lead, calls))
    return [with_arguments(lead, name, arguments) for arguments in similar_arguments(plain, times)]


def _with_other_files(lead: ReplayCase, calls: Sequence[TestCall]) -> Iterator[ReplayCase]:
    for name, own in lead["files"].items():
        texts = dict.fromkeys([own, *(call.files.get(name) for call in calls)])
        for text in similar_input([text for text in texts if isinstance(text, str)]):
            yield {**lead, "files": lead["files"] | {name: text}, "is_made_up": True}


def _has_only_arguments(call: TestCall) -> bool:
    return call.has_plain_arguments and not (call.kwargs or call.is_method or call.files)
