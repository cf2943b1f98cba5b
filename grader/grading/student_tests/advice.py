"""What kind of input shows a fault. It is said of a call that was seen to, never of the code."""

from __future__ import annotations

import ast
import contextlib
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from grader.checks.calls import Call
from grader.checks.compare import is_exception
from grader.checks.result import Accident, FailedAssertion, FailedCheck, TestCodeError, TestResult
from grader.model.report import VISIBILITIES
from grader.runners.lifetime import Pace
from grader.runners.specs import Spec
from grader.runners.suite import Suite, SuiteRun
from grader.submission import Submission

_MOST_FEATURES = 2
_CHECKS = {
    "answer": "",
    "unchanged": "check that it leaves its arguments as they were",
    "new_list": "check that it returns a new list",
}
_NOUNS: dict[type, str] = {list: "list", tuple: "tuple", str: "string", dict: "dict", set: "set"}


@dataclass(frozen=True)
class Witness:
    """A call at which a test passes on the reference and fails on a faulty version."""

    name: str = ""  # empty if it is not known
    args: Sequence[Any] = ()
    check: str = ""  # what to look at, besides the result
    passing: Sequence[Sequence[Any]] = ()  # the arguments of calls that went right


def witness_in_suite(suite: Suite, version: Submission) -> Witness | None:
    """From the first of the author's tests that sees it misbehave."""
    found: list[Witness] = []

    def note(spec: Spec, result: TestResult) -> None:
        found.extend(filter(None, [_witness(result)]))
        pace.stopping = bool(found)

    pace = Pace(math.inf, after_test=note)
    with contextlib.closing(SuiteRun(suite, version, pace)) as run:
        for visibility in VISIBILITIES:
            if not found:
                run.run([spec for spec in suite.specs if spec.row.visibility == visibility])
    return found[0] if found else None


def _witness(result: TestResult) -> Witness | None:
    ending = result.ending
    if not isinstance(ending, (Accident, FailedCheck, FailedAssertion, TestCodeError)):
        return None
    call: Call | None = ending.call
    check = _CHECKS.get(getattr(ending, "fault", "answer"))
    if check is None or (call and call.operation == "program"):
        return None
    if call is None or call.operation != "call":
        return Witness()
    if is_exception(call.expected) or "should raise" in getattr(ending, "message", ""):
        check = "check the error that it raises"
    passing = [each.args for each in call.table if each.passed]
    return Witness(call.name.rpartition(".")[2], call.args, check, passing)


def sentence(witness: Witness, reference: Submission) -> str:
    names, limits = _parameters(witness.name, reference), _limits(reference)
    features = [*_features(witness.args, names, limits)]
    usual = [{*_features(args, names, limits)} for args in witness.passing[:500]]
    # What the calls that went right seldom have says most.
    telling = sorted(features, key=lambda feature: sum(feature in each for each in usual))
    chosen = list({subject: (subject, what) for subject, what in telling[::-1]}.values())
    chosen = sorted(chosen, key=telling.index)[:_MOST_FEATURES]
    where = " and ".join(" ".join(each) for each in features if each in chosen)
    if witness.check and not (usual or "error" in witness.check):
        where = ""  # it may well show on any input
    if not (where or witness.check):
        return f"Check what {witness.name} gives, also after other calls."
    parts = (
        f"Try {witness.name} where {where}" if where else f"Call {witness.name}",
        witness.check,
    )
    return ", and ".join(filter(None, parts)) + "."


def _parameters(function: str, reference: Submission) -> list[str]:
    for node in (node for source in reference.sources for node in ast.walk(source.tree)):
        if isinstance(node, ast.ClassDef) and node.name == function:
            node = next((m for m in node.body if getattr(m, "name", "") == "__init__"), node)
        elif getattr(node, "name", "") != function:
            continue
        if isinstance(node, ast.FunctionDef):
            return [each.arg for each in node.args.args if each.arg not in ("self", "cls")]
    return []


def _limits(reference: Submission) -> set[float]:
    """The numbers that it compares with."""
    nodes = [node for source in reference.sources for node in ast.walk(source.tree)]
    sides = (s for n in nodes if isinstance(n, ast.Compare) for s in (n.left, *n.comparators))
    constants = (side.value for side in sides if isinstance(side, ast.Constant))
    return {value for value in constants if isinstance(value, (int, float))}


def _features(
    args: Sequence[Any], names: Sequence[str], limits: set[float]
) -> Iterator[tuple[str, str]]:
    """Each is a subject and what is true of it, the most particular first."""
    labels = [*names, *(f"argument {at + 1}" for at in range(len(names), len(args)))]
    named = list(zip(labels, args, strict=False))
    for (name, value), (other, items) in itertools.permutations(named, 2):
        if type(value) in (int, float, str) and type(items) in (list, tuple) and value in items:
            yield name, f"is one of the items of {other}"
        elif type(value) is type(items) in (int, float, str) and value == items and name < other:
            yield name, f"equals {other}"
    for name, value in named:
        yield from ((name, what) for what in _kinds(value, limits))


def _kinds(value: Any, limits: set[float]) -> Iterator[str]:
    if value is None or type(value) is bool:
        yield f"is {value}"
    elif type(value) in (int, float):
        if value == 0:
            yield "is zero"
        elif value < 0:
            yield "is negative"
        elif value in limits:
            yield "is exactly on a boundary"
        elif value - 1 in limits or value + 1 in limits:
            yield "is just beside a boundary"
        elif type(value) is float:
            yield "is a float"
        elif value > max(limits, default=math.inf) > 1:
            yield "is well above the highest boundary"
        else:
            yield "is an ordinary positive number"
    elif noun := _NOUNS.get(type(value)):
        yield from _kinds_of_collection(value, noun)


def _kinds_of_collection(value: Any, noun: str) -> Iterator[str]:
    item, items = "character" if noun == "string" else "item", [*value][:200]
    if len(items) < 2:
        yield f"has just one {item}" if items else f"is an empty {noun}"
    if noun == "string":
        yield from ["has a capital letter"] * any(map(str.isupper, items))
        yield from ["has white space"] * any(map(str.isspace, items))
        yield from ["has a digit"] * any(map(str.isdigit, items))
    kinds = set(map(type, items))
    if kinds <= {int, float} or kinds == {str}:
        yield from [f"has a repeated {item}"] * (len(set(items)) < len(items))
        yield from ["has a negative number"] * (str not in kinds and min(items, default=0) < 0)
        yield from ["is not in order"] * (noun in ("list", "tuple") and items != sorted(items))
    yield from [f"has several {item}s"] * (len(items) > 1)
