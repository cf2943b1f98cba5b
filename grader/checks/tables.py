"""`check`: a table of calls, sent at once and judged on their answers and on how they got them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from grader.checks.calls import UNSET, Call, Case, Table
from grader.checks.compare import raised_as_expected, same
from grader.checks.context import StudentHalt, current, refuse
from grader.checks.handles import Handle, Proxy, result_of
from grader.feedback.show import is_exception, shorten, show, show_call

Key = Callable[[Any], Any]


@dataclass(eq=False)
class CheckFailed(AssertionError):
    call: Call
    fault: str  # "answer", or the name of the option of `check` that was not met
    detail: Any = None  # the key, the function to call, or the comparisons allowed
    right_alone: bool = False  # the same call gives the right answer in a fresh process

    def __str__(self) -> str:
        call = self.call
        expected, got = (shorten(show(v)) for v in (call.expected, call.raised or call.returned))
        return f"{show_call(call)} fails on {self.fault}: expected {expected}, got {got}"


def check(
    function: Proxy,
    cases: Iterable[Any],
    *,
    like: Callable[..., Any] | None = None,
    any_of: Callable[..., Any] | None = None,
    key: Key | None = None,
    unchanged: bool = False,
    new_list: bool = False,
    recurses: bool = False,
    calls: str | None = None,
    max_comparisons: int | Callable[..., float] | None = None,
) -> list[Call]:
    """Call `function` on each case, and fail on the first that is wrong. See docs/authors.md."""
    table = Table(map(_as_case, cases))
    if not table:
        refuse("check() was given no cases, so it could never fail.")
    if not isinstance(function, Proxy):
        _refuse_uncallable(function)
    wanted = {
        "arguments": unchanged or new_list,
        "calls": recurses or calls,
        "comparisons": max_comparisons is not None,
    }
    acceptable = _acceptable_answers(table, like, any_of)
    made = function._send("call", table, watch=[name for name, on in wanted.items() if on])
    for call, answers in zip(made, acceptable, strict=False):
        call.acceptable, call.expected = answers, answers[0]
        call.passed = _is_right(call, key)
    try:
        _require_right_answers(function, table, made, key)
        if unchanged:
            _require(made, "unchanged", lambda call: "arguments" not in call._reply.seen)
        if new_list:
            _require(made, "new_list", lambda call: "same_as" not in call._reply.seen)
        if max_comparisons is not None:
            _require_few_comparisons(made, max_comparisons)
        if recurses and not any(_recursed(call, function) for call in made):
            raise CheckFailed(made[-1], "recurses")
        if calls and not any(calls in call._reply.seen.get("called", ()) for call in made):
            raise CheckFailed(made[-1], "calls", calls)
    except CheckFailed:
        for call in made:  # only now, since the cycle would keep a passing table from being freed
            call.table = made
        raise
    return made


def _require_right_answers(
    function: Proxy, table: Table, made: list[Call], key: Key | None
) -> None:
    trial = current()
    for position, call in enumerate(made):
        if call.passed:
            continue
        if call._reply.outcome not in ("returned", "raised"):
            trial.halt(StudentHalt(call))
        if isinstance(call.returned, Handle):  # for the message, which may run no student code
            call.returned._is("equals-everything")
            call.returned._is("broken-repr")
        alone = position > 0 and _is_right_alone(function, table[position], call, key)
        raise CheckFailed(call, "answer", key, alone)


def _as_case(case: Any) -> Case:
    if isinstance(case, Case):
        return case
    return Case(*case) if type(case) is tuple else Case(case)


def _refuse_uncallable(function: Any) -> None:
    recent = current().recent
    if recent and recent[-1].returned is function:  # the student's name holds a plain value
        raise CheckFailed(recent[-1], "callable")
    if isinstance(function, type) and hasattr(function, "_cause"):
        function()
    refuse("The first argument of check() must be a function or method of the student's.")


def _acceptable_answers(table: list[Case], like: Any, any_of: Any) -> list[Sequence[Any]]:
    open_cases = [case for case in table if case.returns is UNSET and case.raises is None]
    if len(open_cases) == len(table):
        open_cases = table
    source = any_of if like is None else like
    if open_cases and (like is None) == (any_of is None):
        refuse("check() needs either like= or any_of=, or an answer in every Case.")
    answers = iter(_ask(source, open_cases) if open_cases else ())
    acceptable: list[Sequence[Any]] = []
    for case in table:
        if case.returns is not UNSET or case.raises is not None:
            acceptable.append([case.returns if case.raises is None else case.raises])
            continue
        answer = next(answers)
        if isinstance(answer, Handle):
            refuse("check() cannot compare objects. Check what their methods return instead.")
        acceptable.append([answer] if any_of is None or is_exception(answer) else list(answer))
        if not acceptable[-1]:
            refuse(f"any_of gave no acceptable answer for {case.args!r}.")
    return acceptable


def _ask(source: Any, cases: list[Case]) -> list[Any]:
    if not isinstance(source, Proxy):
        return [source(*case.args, **case.kwargs) for case in cases]
    if source._remote.is_reference:  # its plain answers need no record of the calls
        replies = source._remote.exchange("call", source._path_in(source._remote), cases)
        if all(reply.outcome == "returned" for reply in replies):
            return [reply.value for reply in replies]
        calls = source._remote.as_calls("call", source._label, cases, replies)
    else:
        calls = source._send("call", cases)
    return [
        call.returned if call._reply.outcome == "returned" else _error_of(call, source)
        for call in calls
    ]


def _error_of(call: Call, source: Proxy) -> Any:
    return call.raised or result_of(call, source._remote)


def _is_right(call: Call, key: Key | None) -> bool:
    if is_exception(call.expected):
        return raised_as_expected(call.expected, call.raised)
    if call._reply.outcome != "returned":
        return False
    if key is None:
        return same(call.expected, call.returned) or any(
            same(answer, call.returned) for answer in call.acceptable[1:]
        )
    answers = [answer for answer in call.acceptable if is_same_kind(answer, call.returned)]
    keyed = [key(answer) for answer in answers]
    try:
        got = key(call.returned) if keyed else None
    except Exception:
        return False
    return any(same(answer, got) for answer in keyed)


def is_same_kind(expected: Any, got: Any) -> bool:
    """A key such as `sorted` would turn a set or a generator into the list that was expected."""
    numbers = type(expected) is float and type(got) is int
    family = next((kind for kind in (tuple, dict) if isinstance(expected, kind)), type(expected))
    return numbers or isinstance(got, family)


def _is_right_alone(function: Proxy, case: Case, failed: Call, key: Key | None) -> bool:
    """Tells state kept between calls from a plain mistake, which the pasted call would repeat."""
    remote = function._remote
    if remote.history or remote.assignment.sandbox in ("class", "suite") or function._writes_back:
        return False  # a fresh process would lose what the test has set up
    remote.end_worker()
    (call,) = function._send("call", [case])
    call.acceptable, call.expected = failed.acceptable, failed.expected
    return _is_right(call, key)


def _require(made: list[Call], fault: str, holds: Callable[[Call], bool]) -> None:
    for call in made:
        call.passed = holds(call)
    for call in made:
        if not call.passed:
            raise CheckFailed(call, fault)


def _require_few_comparisons(made: list[Call], most: int | Callable[..., float]) -> None:
    for call in made:
        allowed = most(*call.args) if callable(most) else most
        if call._reply.seen.get("comparisons", 0) > allowed:
            call.passed = False
            raise CheckFailed(call, "max_comparisons", int(allowed))


def _recursed(call: Call, function: Proxy) -> bool:
    """Recursion inside another graded function, such as `merge`, is not this one's."""
    required = function._remote.assignment.required
    others = {each.name.rpartition(".")[2] for each in required} - {function._path[-1]}
    return any(others.isdisjoint(chain) for chain in call._reply.seen.get("recursions", ()))
