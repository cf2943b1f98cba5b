"""Reading a failed assertion, pytest's or unittest's, as fields."""

from __future__ import annotations

import ast
import re
import traceback
from dataclasses import dataclass
from typing import Any

from grader.checks.calls import UNSET, Call
from grader.checks.context import Trial

_PAIRS = (
    *(("first", "second"), ("list1", "list2"), ("tuple1", "tuple2"), ("d1", "d2")),
    *(("set1", "set2"), ("seq1", "seq2"), ("expr1", "expr2")),
)
_OWN_FRAMES = ("assert", "_baseAssert", "fail")  # unittest's, below the line that asserts
_CONSTANTS = {"assertTrue": True, "assertFalse": False, "assertIsNone": None}


@dataclass(frozen=True)
class Assertion:
    message: str  # the author's own words or, when there is no pair, the framework's
    left: Any = UNSET
    right: Any = UNSET


def read_assertion(error: BaseException, trial: Trial) -> Assertion:
    for frame, _ in traceback.walk_tb(error.__traceback__):
        method = frame.f_code.co_name
        if frame.f_globals.get("__name__") == "unittest.case" and method.startswith("assert"):
            return _of_unittest(method, frame.f_locals, error)
    text = re.sub(r"<class '(?:[\w.]+\.)?(\w+)'>", r"\1", str(error))
    text = text.replace("DID NOT RAISE", "This should raise")
    own, marker, explanation = f"\n{text}".partition("\nassert ")
    if marker and trial.comparison and trial.comparison[0] in ("==", "is"):
        return Assertion(own.strip(), *trial.comparison[1:])
    if marker and not own.strip():
        return Assertion(f"This should be true, and is not: {explanation.splitlines()[0]}")
    return Assertion(own.strip())


def right_is_literal(error: BaseException) -> bool:
    """Then it is the expected side, even if some other call happened to return the same."""
    frames = traceback.extract_tb(error.__traceback__)
    line = next((f.line for f in reversed(frames) if not f.name.startswith(_OWN_FRAMES)), "")
    try:
        (statement,) = ast.parse(line or "").body
        test: Any = statement.test if isinstance(statement, ast.Assert) else statement.value  # type: ignore[attr-defined]
        if isinstance(test, ast.Call) and getattr(test.func, "attr", "") in _CONSTANTS:
            return True
        ast.literal_eval(test.comparators[0] if isinstance(test, ast.Compare) else test.args[1])
    except (SyntaxError, ValueError, TypeError, AttributeError, IndexError):
        return False
    return True


def variable_behind(error: BaseException, trial: Trial) -> Call | None:
    """A variable of the student's that the failing line names, perhaps imported long before."""
    folder = str(trial.student.assignment.folder)
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename.startswith(folder)]
    words = re.findall(r"\w+", frames[-1].line or "") if frames else []
    fetched = (call for call in reversed(trial.student.history) if call._operation == "get")
    return next((c for c in fetched if c.name in words and c._reply.outcome == "returned"), None)


def _of_unittest(method: str, names: dict[str, Any], error: BaseException) -> Assertion:
    message = str(names.get("msg") or "")
    if method in _CONSTANTS:
        return Assertion(message, names.get("expr", names.get("obj")), _CONSTANTS[method])
    if method == "assertIs" or (method.endswith("Equal") and not re.search("Not|Count", method)):
        for left, right in _PAIRS:
            if left in names and right in names:
                # Some of these methods overwrite `msg` with their own text.
                own = "" if message == str(error) else message
                return Assertion(own, names[left], names[right])
    return Assertion(str(error))
