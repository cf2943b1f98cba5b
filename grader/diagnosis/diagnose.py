"""Diagnosing one submission: its rows in order of secrecy, and helpers before their callers."""

from __future__ import annotations

import ast
import contextlib
import time
import traceback
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from grader.diagnosis import conclude, labels
from grader.diagnosis.behaviour import Behaviour, describe_calls, describe_tests
from grader.diagnosis.blame import helper_at_fault
from grader.diagnosis.child.messages import ReplayCase
from grader.diagnosis.child.replay import POSSIBLE, RIGHT, UNCHANGED
from grader.diagnosis.clues import Clue, Weight
from grader.diagnosis.code import StudentCode, parameters, reads
from grader.diagnosis.evidence import STOPPED, TestRecord, record_of
from grader.diagnosis.in_values import in_values, title
from grader.diagnosis.patterns.results import hides_earlier
from grader.diagnosis.rerun import CallRunner, TestRerunner
from grader.diagnosis.search.candidates import mending
from grader.diagnosis.search.cases import cases_of, distinct, words_for
from grader.diagnosis.search.decisions import wrong_decision
from grader.diagnosis.search.edit_search import Fix
from grader.diagnosis.search.fixes import Candidate, difference
from grader.diagnosis.search.planning import SearchPlanner, may_edit
from grader.diagnosis.search.replaying import Replayer
from grader.diagnosis.trace import value_of
from grader.diagnosis.walkthrough import MOST_LINES, Walkthrough, walk_through
from grader.diagnosis.watching import FailingTest, calls_to_watch, watch
from grader.model.report import (
    VISIBILITIES,
    Cause,
    Failure,
    Finding,
    Location,
    Report,
    Row,
    Verdict,
)
from grader.submission.consequences import syntax_errors
from grader.submission.model import SourceFile, Submission
from grader.suites.common.result import TestResult

# Budgets are counts. The clock only ends what counts no steps, such as sleeping.
_LAST_RESORT_SECONDS = 60
_SPARE_SECONDS = 2  # of the submission's time, for finishing the report
_MOST_TESTS_WATCHED = 60
_CALLS_OVERRULED = 3
# How many tests of one function are watched before a search. It needs more of those whose calls
# can be replayed only from their tapes.
_WATCHED_FIRST = 2
_WATCHED_FIRST_IF_TAPED = 4
# The mends of these only show that the code matters, and are no nearer to a repair.
_ONLY_EXPOSED = (labels.ERROR_HIDDEN, labels.COUNTS_FROM_THE_END, labels.FIRST_COPY_ONLY)
_BEHIND_ANOTHER = "There is more than one mistake. With the rest put right:"
_VERDICTS_OF_THE_CODE = frozenset({Verdict.WRONG, Verdict.RAISED, *STOPPED})


def diagnosed(
    report: Report,
    submission: Submission,
    results: Mapping[str, TestResult],
    rerunner: TestRerunner,
) -> Report:
    """Return the report with more in its failures. Whatever goes wrong here, it is whole."""
    deadline = min(rerunner.deadline - _SPARE_SECONDS, time.monotonic() + _LAST_RESORT_SECONDS)
    rerunner = replace(rerunner, deadline=deadline)
    # A test that hides its errors must not give them away through another row.
    open_tests = {spec.id for spec in rerunner.specs if not spec.marks["hide_errors"]}
    failures, notes = {}, report.staff_notes
    try:
        unread = syntax_errors(submission)
        rows = [row for row in report.rows if row.id in open_tests and row.failure not in unread]
        records = [record_of(row, results[row.id]) for row in rows]
        for row in _diagnose(rerunner, submission, records):
            failures[row.id] = row.failure
    except Exception:
        notes += (f"Diagnosis stopped early, which changes no score:\n{traceback.format_exc()}",)
    told = (replace(row, failure=failures.get(row.id, row.failure)) for row in report.rows)
    return replace(report, rows=tuple(told), staff_notes=notes)


def _diagnose(
    rerunner: TestRerunner, submission: Submission, records: Sequence[TestRecord]
) -> Iterator[Row]:
    """Yield rows as they improve. A row is told nothing that rests on a more secret one."""
    diagnoser = None
    known: list[TestRecord] = []
    with contextlib.ExitStack() as closing:
        for visibility in VISIBILITIES:
            tier = [
                replace(record, row=_with_line_of_definition(record.row, submission.main))
                for record in records
                if record.row.visibility == visibility
            ]
            known += tier
            yield from (record.row for record in tier)
            failing = list(filter(_wants_diagnosis, tier))
            if failing and time.monotonic() < rerunner.deadline:
                diagnoser = diagnoser or _Diagnoser(rerunner, StudentCode(submission), closing)
                yield from diagnoser.diagnose(failing, known)


def _wants_diagnosis(record: TestRecord) -> bool:
    if record.row.failure is None or record.row.verdict not in _VERDICTS_OF_THE_CODE:
        return False
    return not labels.has(record.label, labels.Trait.COMPLETE)


def _with_line_of_definition(row: Row, source: SourceFile) -> Row:
    """Point at a function that is a stub, is misspelt, or cannot be called as the handout says."""
    if row.failure is None or row.failure.cause is None:
        return row
    cause = row.failure.cause
    if cause.label == labels.MISSPELT and row.verdict is Verdict.MISSING:
        cause = _at_misspelt_definition(cause, source)
    elif cause.label in (labels.NOT_STARTED, labels.NO_SELF, labels.PARAMETERS):
        cause = _at_function(cause, cause.function.strip("_") or row.subject, source)
    return replace(row, failure=replace(row.failure, cause=cause))


def _at_misspelt_definition(cause: Cause, source: SourceFile) -> Cause:
    nodes = ast.walk(source.tree)
    definitions = [node for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    named = [definition for definition in definitions if definition.name == cause.function]
    if len(named) != 1:
        return cause
    return replace(cause, location=source.location(named[0].lineno, cause.function))


def _at_function(cause: Cause, subject: str, source: SourceFile) -> Cause:
    functions = [node for node in ast.walk(source.tree) if isinstance(node, ast.FunctionDef)]
    named = [function for function in functions if function.name.strip("_") == subject]
    if not named:
        return cause
    function, is_stub = named[-1], cause.label == labels.NOT_STARTED
    if is_stub and (clue := hides_earlier(function, source.tree.body, source)):
        return Cause(clue.label, clue.text, source.location(function.lineno, function.name))
    if len(named) > 1:
        return cause
    if reads(function, "self") and "self" not in parameters(function):
        text = f"{function.name} is a method, so its first parameter must be self."
        cause = Cause(labels.NO_SELF, text) if cause.label == labels.PARAMETERS else cause
    line = function.body[-1].lineno if is_stub else function.lineno
    return replace(cause, location=source.location(line, function.name))


class _Diagnoser:
    """Diagnoses the failing tests of one submission, a level of secrecy at a time."""

    def __init__(
        self, rerunner: TestRerunner, code: StudentCode, closing: contextlib.ExitStack
    ) -> None:
        self._code = code
        self._rerunner = rerunner
        self._runner = CallRunner(rerunner, code, closing)
        self._replayer = Replayer(rerunner, code, closing)
        self._planner = SearchPlanner(rerunner, self._replayer, code, self._watch)
        self._explanations: dict[Candidate, conclude.Explanation] = {}
        self._known: Sequence[TestRecord] = ()  # all the tests up to the present level
        self._failing: list[FailingTest] = []  # those of them that are diagnosed
        self._places: dict[str, Location | None] = {}  # by failing function: where to look
        self._watches_left = _MOST_TESTS_WATCHED
        level = rerunner.assignment.diagnosis
        self._searches = level != "observations"
        self._shows_edit = level == "edit"

    def diagnose(self, failing: Sequence[TestRecord], known: Sequence[TestRecord]) -> Iterator[Row]:
        """Yield a new row for each failing test. `known` has all that they may draw on."""
        self._known = known
        tests = sorted(map(FailingTest, failing), key=lambda test: test.failure.oddity)
        self._watch_a_few(tests)
        self._failing += tests
        if self._searches:
            self._planner.search(_helpers_first(tests), known)
        self._replayer.top_up()
        self._watch([test for test in tests if test not in self._planner.needs])
        for group in _helpers_first(tests):
            # Rows that raise an error say nothing of how the answers of the others are wrong.
            wrong = [test.record for test in group if test.record.row.verdict is Verdict.WRONG]
            behaviours = describe_tests(wrong, known, self._code)
            for test in group:
                yield self._conclude(test, behaviours if test.record in wrong else [])

    # Watching

    def _watch(self, tests: Sequence[FailingTest]) -> None:
        fresh = [test for test in tests if not test.was_watched][: self._watches_left]
        self._watches_left -= len(fresh)
        watch(fresh, self._rerunner, self._runner, self._code)
        for test in fresh:
            test.clues = [clue for clue in test.clues if self._may_be_fault(clue, test)]
            test.clues = self._tested_clues(test)

    def _tested_clues(self, test: FailingTest) -> list[Clue]:
        """Drop a pattern whose mend changes nothing, and lead with one whose mend is enough.

        Code that is only suspicious needs more: its mend brings a wrong answer nearer.
        """
        proven, kept = [], []
        for clue in test.clues:
            is_exposed = clue.label in _ONLY_EXPOSED
            mends = [[mend] for mend in mending(clue, self._code)]
            alike = [
                mending(other, self._code) for other in test.clues if other.label == clue.label
            ]
            mends += (
                map(list, zip(*alike, strict=False)) if len(alike) == 2 and not is_exposed else []
            )
            cases = cases_of(test.record, test.recorded, self._code)[:1] if mends else []
            scores = {found[0] for found in self._replayer.screen([], mends, cases)}
            if RIGHT in scores:
                proven.append(replace(clue, weight=Weight.MISTAKE))
            elif not mends or (clue.weight is Weight.MISTAKE and scores != {UNCHANGED}):
                kept.append(clue)
            elif scores - {UNCHANGED} and test.record.row.verdict is not Verdict.RAISED:
                is_nearer = [max(scores)] > self._replayer.scores([], cases)
                kept += [clue] if is_exposed or is_nearer else []
        return proven + kept

    def _watch_a_few(self, tests: Sequence[FailingTest]) -> None:
        """Most tests wait, since the edit that mends others of their function may mend them too."""
        chosen: list[FailingTest] = []
        waiting: dict[FailingTest, FailingTest] = {}  # each with one of the same function
        has_calls = any(map(_name_called, (*self._failing, *tests)))
        for test in tests:
            name = _name_called(test)
            alike = [other for other in (*self._failing, *chosen) if _name_called(other) == name]
            if test.record.no_edit_helps or not self._searches:
                chosen.append(test)
            elif name == "" and has_calls:  # A whole program takes long to watch.
                test.function, test.ran = "", set(self._code.all(ast.FunctionDef))
            elif len(alike) >= self._enough_to_watch(test.record):
                waiting[test] = alike[0]
            else:
                chosen.append(test)
        self._watch(chosen)
        for test, other in waiting.items():
            test.function, test.ran = other.function, other.ran

    def _enough_to_watch(self, record: TestRecord) -> int:
        if self._planner.sources:
            return 1
        needs_no_tape = record.was_stopped or record.table or calls_to_watch(record, self._code)
        return _WATCHED_FIRST if needs_no_tape else _WATCHED_FIRST_IF_TAPED

    # Concluding

    def _conclude(self, test: FailingTest, behaviours: list[Behaviour]) -> Row:
        code, record = self._code, test.record
        if record.no_edit_helps:  # Then what the call's arguments are like is chance.
            behaviours = []
        elif record.call and not behaviours:
            behaviours = describe_calls([record.call], code)
        if test in self._planner.needs:
            failure = self._with_edits(test, behaviours)
        elif helper := self._unrepaired_helper(test):
            failure = conclude.blamed_on_helper(test, self._blame(helper), code)
        elif found := conclude.best_clue(test, code):
            failure = conclude.with_mistake(test, found, behaviours, code)
        else:
            walked = self._walk_through(test)
            if walked and (decision := self._wrong_decision(test)):
                walked = walked._replace(cause=decision)
            failure = conclude.with_no_mistake(test, walked, behaviours, code)
            said, others = failure.observations + self._suspicions(test), self._crash(test)
            failure = replace(failure, observations=said, others=others)
        if lucky := self._planner.lucky.get(test):
            failure = replace(failure, staff_advice=_advice(lucky))
        is_own = not (failure.cause and failure.cause.label == labels.USES_FAULTY)
        if test.function and is_own and _is_tested_alone(test):
            self._places.setdefault(
                test.function, failure.cause.location if failure.cause else None
            )
        return replace(record.row, failure=failure)

    def _with_edits(self, test: FailingTest, behaviours: list[Behaviour]) -> Failure:
        """Lead with a mistake of the row's own function that its own call shows."""
        code, shown = self._code, words_for(test.record)
        helpers = self._places.keys() - {test.function}
        raised_at = [frame.line for frame in test.failure.frames[-1:]]
        found = {edit: self._explanation(edit, shown) for edit in self._planner.needs[test]}

        def order(edit: Candidate) -> tuple[int, ...]:
            line, told = edit.node.lineno, found[edit]
            is_elsewhere = code.function_name(edit.node) in helpers, bool(told.cause.example)
            return *is_elsewhere, line not in raised_at, told.is_behind_another, line

        first, *rest = sorted(found, key=order)
        others = tuple(found[edit].cause for edit in rest)
        if (name := code.function_name(first.node)) in helpers:
            return replace(conclude.blamed_on_helper(test, self._blame(name), code), others=others)
        told = [found[edit].clue for edit in rest]
        lines = {edit.node.lineno for edit in rest} - {first.node.lineno}
        test.clues = [c for c in test.clues if c not in told and c.node.lineno not in lines]
        lead = replace(found[first], is_one_of_several=bool(rest))
        failure = conclude.with_mistake(test, lead, behaviours, code)
        fix, said = self._planner.sources[first].fix, failure.observations
        if test.record.row.id in fix.helped:
            said += (
                Finding(
                    "With that put right, some other calls are still wrong.",
                    found[first].cause.location,
                ),
            )
        advice = _advice(fix)
        if self._shows_edit:
            said, advice = (*said, Finding(advice)), ""
        return replace(failure, observations=said, others=others, staff_advice=advice)

    def _explanation(self, edit: Candidate, shown: str) -> conclude.Explanation:
        """Explain an edit once, for all its rows. `shown` has words for the call of this one."""
        if edit not in self._explanations:
            self._explanations[edit] = self._explain(edit)
        found = self._explanations[edit]
        is_own_call = found.cause.example == shown
        return replace(found, cause=replace(found.cause, example="")) if is_own_call else found

    def _explain(self, edit: Candidate) -> conclude.Explanation:
        """A mistake that was seen on the edit's line says it best."""
        code, source = self._code, self._planner.sources[edit]
        tests = [test for test in source.goal.tests if edit in self._planner.needs.get(test, ())]
        clues = [clue for test in tests for clue in test.clues]
        if clue := edit.mistake_among(clues, code):
            return conclude.of_clue(clue, code, is_tested=True)
        others = [other for other in (*source.goal.settled, *source.fix.edits) if other != edit]
        case = self._case_that_shows(edit, others, [words_for(test.record) for test in tests])
        text, node, is_behind, _ = in_values(edit, others, case, code, self._replayer)
        if not (text or others) and clues and clues[0].weight > Weight.ASIDE:
            return conclude.of_clue(clues[0], code, is_tested=True)
        text = text or f"{title(edit, code)}. A small change here puts this call right."
        text = f"{_BEHIND_ANOTHER}\n{text}" if is_behind else text
        cause = Cause(edit.repair.change.value, text, code.location(node), example=case["words"])
        return conclude.Explanation(cause, is_tested=True, is_behind_another=is_behind)

    def _case_that_shows(
        self, edit: Candidate, others: list[Candidate], shown: list[str]
    ) -> ReplayCase:
        """Return a case that the edit puts right, and if possible one that is `shown` anyway."""
        cases = self._planner.sources[edit].cases
        shown = shown + [case["words"] for case in cases]
        cases = sorted(cases, key=lambda case: shown.index(case["words"]))
        if others or len(self._planner.sources[edit].fix.helped) or cases[0]["failed_with"]:
            without, along = (self._replayer.scores(others + new, cases) for new in ([], [edit]))
            trials = zip(cases, without, along, strict=False)
            cases = [case for case, then, now in trials if then < min(now, POSSIBLE)] or cases
        return cases[0]

    def _walk_through(self, test: FailingTest) -> Walkthrough | None:
        """Use the row's own call or, if that takes many turns, the shortest that is wrong too."""
        traced, call, record = test.traced, test.record.call, test.record
        if not (traced and call) or call.error or (record.label and not record.has_hint):
            return None
        cases = [case for case in cases_of(record, [], self._code) if case["failed_with"] == []]
        cases = [
            case for case in cases if case["exact"] and len(str(case["answers"])) > len("[[]]")
        ]
        if cases and max(traced.trace.counts.values()) > MOST_LINES:
            case = min(cases, key=lambda case: len(case["words"]))
            for seen in self._replayer.watch(self._code, case).calls[-1:]:
                if seen.trace and not seen.error and case["words"] != words_for(record):
                    expected = value_of(case["answers"][0])
                    small = replace(traced, call=seen, trace=seen.trace, expected=expected)
                    return walk_through(small, call, case["words"])
        return walk_through(traced, call)

    def _crash(self, test: FailingTest) -> tuple[Cause, ...]:
        """Explain another of its calls that gave no answer, which says more than a wrong one."""
        wrong = [call for call in test.record.table if not call.passed and call.exact]
        calls = [call for call in wrong if call.error or call.returned is None]
        if not calls or test.record.call in calls or test.record.label:
            return ()
        other = FailingTest(replace(test.record, call=calls[0]))
        self._watch([other])
        found = conclude.best_clue(other, self._code) if other.has_firm_clue else None
        if not (found and found.clue):
            return ()
        text = f"{found.cause.text}\n{found.clue.seen}".strip()
        return (replace(found.cause, text=text, example=words_for(other.record)),)

    def _wrong_decision(self, test: FailingTest) -> Cause | None:
        """The function's other wrong calls have to bear it out."""
        code, made = self._code, self._planner.relevant([test])
        cases = self._wrong_cases(test)[:_CALLS_OVERRULED]
        if not (self._searches and test.traced and cases and may_edit(test)):
            return None
        tested = {call.name for known in self._known for call in known.table or known.others}
        edit = wrong_decision(test.traced, cases, tested, made, self._replayer)
        text = edit and in_values(edit, made, cases[0], code, self._replayer).text
        if not (edit and text):
            return None
        example = "" if cases[0]["words"] == words_for(test.record) else cases[0]["words"]
        return Cause(labels.ANSWER_CHOSEN_HERE, text, code.location(edit.node), example=example)

    def _wrong_cases(self, test: FailingTest) -> list[ReplayCase]:
        """Return those of its function, led by the test's own unless that is an edge case."""
        alike = [other for other in self._failing if other.function == test.function]
        alike = [test, *(other for other in alike if other.record.row.verdict is Verdict.WRONG)]
        cases = distinct(case for t in alike for case in cases_of(t.record, t.recorded, self._code))
        return sorted((c for c in cases if c["failed_with"] == []), key=lambda c: c["is_edge"])

    def _blame(self, helper: str) -> Cause:
        state = "fails its own tests" if helper in self._places else "is not written yet"
        text = f"This uses {helper}, which {state}. Fix {helper} first."
        return Cause(labels.USES_FAULTY, text, self._places.get(helper), function=helper)

    def _unrepaired_helper(self, caller: FailingTest) -> str:
        helpers = [test for test in self._failing if test.function in self._places]
        stubs = [record.row.subject for record in self._known if record.label == labels.NOT_STARTED]
        edits = self._planner.relevant([caller])
        return helper_at_fault(caller, helpers, stubs, edits, self._replayer)

    def _suspicions(self, test: FailingTest) -> tuple[Finding, ...]:
        """Name the failing functions that the call ran, though mending those is not enough."""
        ran = {function.name for function in test.ran} - {test.function}
        return tuple(
            Finding(f"This call also ran {name}, which fails its own tests.", place, suspect=name)
            for name, place in sorted(self._places.items())
            if name in ran
        )

    def _may_be_fault(self, clue: Clue, caller: FailingTest) -> bool:
        """A helper that passes its own tests compares as it is made to."""
        if clue.label not in (labels.TOO_MANY_COMPARISONS, labels.NEVER_EQUAL):
            return True
        name = self._code.function_name(clue.node)
        rows = [record.row for record in self._known if name == record.row.subject]
        rows = rows or [record.row for record in self._known if name in record.touched]
        is_sound = bool(rows) and all(row.passed for row in rows if row is not caller.record.row)
        return name == caller.function or not is_sound


def _advice(fix: Fix) -> str:
    count = len(fix.passing)
    effect = "the test passes" if count == 1 else f"all {count} tests that were tried pass"
    if not fix.is_whole:
        effect = "this call is right, no test that passed fails, and some still fail"
    edit = "this edit" if len(fix.edits) == 1 else f"these {len(fix.edits)} edits"
    luck = ", perhaps by luck" if fix.is_lucky else ""
    return f"With {edit}{luck}, {effect}:\n{difference(fix.edits)}"


def _name_called(test: FailingTest) -> str | None:
    return test.record.call.name if test.record.call else None


def _is_tested_alone(test: FailingTest) -> bool:
    """A test may fail in a method, such as `push`, on its way to testing another."""
    if test.traced and not test.failed_in_method:
        return True
    return test.record.row.subject == str(test.function).strip("_")


def _helpers_first(tests: Sequence[FailingTest]) -> list[list[FailingTest]]:
    """Group the tests by function, and put first those that run the fewest of the others."""
    groups: dict[str | None, list[FailingTest]] = {}
    for test in tests:
        groups.setdefault(test.function, []).append(test)

    def others_run(group: list[FailingTest]) -> int:
        ran = {function.name for test in group for function in test.ran}
        return len(ran.intersection(groups) - {group[0].function})

    return sorted(groups.values(), key=others_run)
