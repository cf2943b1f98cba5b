"""All the clues to one failing test, from what was seen when it was run again."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import replace

from grader.diagnosis import no_end, observe, patterns, raised
from grader.diagnosis.clues import Clue, Sighting, Weight
from grader.diagnosis.code import Code, names, within
from grader.diagnosis.evidence import REQUIREMENTS, STOPPED, Attempt, Evidence, is_plain
from grader.diagnosis.origin import origin_of
from grader.diagnosis.patterns.results import never_called, only_defines
from grader.diagnosis.patterns.variables import hidden_methods, misspelt_special_methods
from grader.diagnosis.trace import Entry, value_of

_LEAD_TO_ERRORS = frozenset(
    {
        "changes-what-it-loops-over",
        "misspelt",
        "name-in-quotes",
        "keeps-state",
        "not-called",
        "result-not-used",
        "needs-self",
        "error-not-raised",
        "fixed-condition",
        "class-is-not-text",
        "or-without-comparison",
        "returned-nothing",
    }
)
_NOT_CALLABLE = "object is not callable"
_VARIES = (
    "When this call was made again, it gave a different answer. Look for something that changes "
    "from run to run, or is kept from one call to the next."
)


def clues_if_unseen(attempt: Attempt, again: Sequence[Entry], code: Code) -> list[Clue]:
    """For a call that was not seen to fail as it had. `again` were given the same arguments."""
    # A class whose `__init__` is misspelt fails before any of its code runs.
    owners = [each for each in code.all(ast.ClassDef) if each.name == attempt.name]
    misspelt = (clue for owner in owners for clue in misspelt_special_methods(owner))
    clues = [clue for clue in misspelt if "__init__" in clue.text]
    clues += hidden_methods(code) if _NOT_CALLABLE in attempt.message else ()
    if not attempt.name:
        return [*never_called(code)]
    clues += only_defines(code, attempt.name) if attempt.exact and attempt.returned is None else ()
    if attempt.exact and not (attempt.error or attempt.was_stopped) and is_plain(attempt.returned):
        for entry in again[-1:]:
            is_other = entry.result.is_whole and entry.result != value_of(attempt.returned)
            if entry.trace and not entry.error and is_other:
                place = entry.trace.top.function
                clues.append(Clue(Weight.SYMPTOM, "answer-varies", place, _VARIES))
    return clues


def clues_of(evidence: Evidence, sighting: Sighting, is_about_it: bool) -> list[Clue]:
    """The weightiest first. `is_about_it`: the test failed over this very call."""
    entry, attempt = sighting.entry, evidence.attempt
    sighting = replace(sighting, any_order=bool(attempt and attempt.any_order))
    placed = [*filter(None, [observe.place_of_cause(sighting, evidence.label)])]
    if evidence.label in REQUIREMENTS:
        return placed
    told = f"{attempt and attempt.message} {getattr(evidence.row.failure, 'summary', '')}"
    if _NOT_CALLABLE in told and (hidden := [*hidden_methods(sighting.code)]):
        return hidden
    if entry.ran_out and evidence.row.verdict not in STOPPED:
        return []  # it is only long, and what it went on to do was not seen
    found = patterns.recognise(sighting)
    if entry.ran_out:
        found = [clue for clue in found if no_end.may_bear_on_ending(clue, sighting.code)]
        found += no_end.clues_from_no_end(sighting)
    elif entry.error and not (
        attempt and attempt.error == entry.error and not attempt.error_was_wanted
    ):
        found = [clue for clue in found if clue.weight is Weight.MISTAKE]  # the test caught it
    elif entry.error == "RecursionError":
        found += no_end.clues_from_recursion(sighting)
    elif entry.error and entry.error != "SystemExit":
        # Whatever else is wrong, the error is what this row shows.
        about_error = raised.clues_from_error(sighting, attempt.message if attempt else "")
        about_error.sort(key=lambda clue: -clue.weight)
        if about_error and about_error[0].weight < Weight.MISTAKE:
            before = (c for c in found if _may_lead_to(c, about_error[0], sighting.code))
            about_error[:0] = [*before][:1]
        return _distinct([*about_error, *(c for c in found if c.weight is Weight.MISTAKE)])
    elif not entry.error:
        wanted_value = evidence.label in ("returned-nothing", "printed-not-returned")
        wanted_value |= sighting.expected is not None and sighting.expected.kind != "NoneType"
        wanted_value |= entry.function == "__str__"
        # Such as `assert f(x)`, of a function that returns a value on other paths.
        is_bare = attempt and is_about_it and not (attempt.answers or attempt.is_method)
        returns = within(sighting.trace.top.function, ast.Return)
        wanted_value |= bool(is_bare) and any(each.value for each in returns)
        results = observe.clues_from_result(sighting, wanted_value)
        found += [*placed, *(c for c in results if not (placed and c.label == "wrong-type"))]
        found += observe.changed_argument(sighting, attempt) if attempt and is_about_it else ()
        if attempt and not attempt.should_raise:
            sides = attempt.answers, [attempt.returned] if attempt.exact else attempt.instead
            found += filter(None, [origin_of(sighting, *(next(iter(s), None) for s in sides))])
    return _distinct(sorted(found, key=lambda clue: -clue.weight))


def _may_lead_to(clue: Clue, error: Clue, code: Code) -> bool:
    """An idle line explains an error only where the two are about the same variable."""
    if clue.weight is not Weight.MISTAKE or clue.label not in _LEAD_TO_ERRORS:
        return False
    if not isinstance(code.parents[clue.node], ast.Expr) or clue.label == "error-not-raised":
        return True
    idle, failed = ({n.id for n in names(code.statement(c.node), ast.Load)} for c in (clue, error))
    return bool(idle & failed) or bool(code.loops_round(clue.node))


def _distinct(clues: list[Clue]) -> list[Clue]:
    return list(dict.fromkeys(clues))
