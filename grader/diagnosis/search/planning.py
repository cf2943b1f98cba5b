"""Which searches to make for one submission, and which edits each failing test needs."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from grader.diagnosis import labels
from grader.diagnosis.child.messages import ReplayCase
from grader.diagnosis.code import StudentCode
from grader.diagnosis.evidence import TestRecord, is_plain
from grader.diagnosis.rerun import TestRerunner
from grader.diagnosis.search.edit_search import Edits, EditSearch, Fix, Goal, passing
from grader.diagnosis.search.fixes import Candidate, with_edits
from grader.diagnosis.search.replaying import Replayer
from grader.diagnosis.watching import FailingTest

_WATCHED_FOR_A_SEARCH = 2  # tests, if none of the function's has been traced yet
_MOST_SEARCHES = 8


@dataclass(frozen=True)
class Source:
    """The search in which an edit was found."""

    fix: Fix
    goal: Goal
    cases: Sequence[ReplayCase]


class SearchPlanner:
    """Looks for edits function by function. `watch` fills in tests that have not been watched."""

    def __init__(
        self,
        rerunner: TestRerunner,
        replayer: Replayer,
        code: StudentCode,
        watch: Callable[[Sequence[FailingTest]], None],
    ) -> None:
        self.sources: dict[Candidate, Source] = {}
        self.needs: dict[FailingTest, Edits] = {}  # Without any one of them, the test fails.
        self.lucky: dict[FailingTest, Fix] = {}
        self._rerunner = rerunner
        self._replayer = replayer
        self._code = code
        self._watch = watch
        self._edits: Edits = ()  # the latest for each function, none of which clash
        self._given_up: set[str] = set()  # functions that were not repaired
        self._tests: list[FailingTest] = []  # all so far that an edit might mend
        self._tried: set[tuple[Edits, FailingTest]] = set()
        self._searches_left = _MOST_SEARCHES

    def search(self, groups: list[list[FailingTest]], known: Sequence[TestRecord]) -> None:
        """Search for each group, which is one function's. Helpers come before their callers."""
        passed = [record for record in known if record.row.passed]
        self._given_up |= {r.row.subject for r in known if r.label == labels.NOT_STARTED} - {""}
        everything = self._pending(test for group in groups for test in group)
        self._tests += everything
        self._try_known_edits(everything)
        if not self._edits:
            self._search_shared_code(self._pending(everything), passed)
        for group in groups:
            self._try_known_edits(self._pending(group))
            self._search_function(self._pending(group), passed)

    def relevant(self, tests: Sequence[FailingTest]) -> Edits:
        """Return the edits so far of code which the tests ran, or may have run."""
        if any(test.function is None for test in tests):
            return self._edits
        ran = {function for test in tests for function in test.ran}
        homes = {edit: self._code.home(edit.node) for edit in self._edits}
        return tuple(e for e, home in homes.items() if home in ran or isinstance(home, ast.Module))

    def _pending(self, tests: Iterable[FailingTest]) -> list[FailingTest]:
        """Return the tests that an edit might mend, and that none has mended yet."""
        return [t for t in tests if t not in self.needs and t not in self.lucky and may_edit(t)]

    def _passing_with(self, edits: Edits, tests: Sequence[FailingTest]) -> list[FailingTest]:
        """Return the tests that pass once the edits are made. None is asked twice."""
        tests = [test for test in tests if (edits, test) not in self._tried]
        self._tried.update((edits, test) for test in tests)
        if not (edits and tests):
            return []
        edited = with_edits(self._code.submission, edits)
        passed = passing(self._rerunner.try_edited(edited, [test.record for test in tests]))
        return [test for test in tests if test.record.row.id in passed]

    def _try_known_edits(self, tests: list[FailingTest]) -> None:
        tests = [test for test in tests if self.relevant([test])]
        edits = self.relevant(tests)
        self._share_out(edits, self._passing_with(edits, tests))

    def _share_out(self, edits: Edits, mended: Sequence[FailingTest]) -> None:
        """Find which of the edits each test needs, by leaving out one at a time."""
        spared = {}
        for edit in edits:
            rest = tuple(other for other in edits if other is not edit)
            spared[edit] = self._passing_with(rest, mended)
        for test in mended:
            self.needs[test] = (
                tuple(edit for edit in edits if test not in spared[edit]) or edits[:1]
            )

    def _search_shared_code(self, tests: list[FailingTest], passed: Sequence[TestRecord]) -> None:
        """One edit that mends every row is better evidence than an edit for each function."""
        placed = [test for test in tests if test.function or test.traced]
        if len({test.function for test in placed}) < 2:
            return
        if shared := set.intersection(*(test.ran for test in placed)):
            self._find(Goal(placed, passed, only_in=shared, is_brief=True))

    def _search_function(self, tests: list[FailingTest], passed: Sequence[TestRecord]) -> None:
        name = tests[0].function if tests else None
        if name is None or name in self._given_up:
            return
        self._watch(tests[: 1 if any(test.traced for test in tests) else _WATCHED_FOR_A_SEARCH])
        if all(_is_only_too_long(test) for test in tests if test.traced):
            return
        has_hopeless_helper = any(function.name in self._given_up for function in tests[0].ran)
        if has_hopeless_helper and not name:
            return
        # A hint is true of every wrong call, so there is only the one mistake to place.
        is_brief = has_hopeless_helper or all(test.record.has_hint for test in tests)
        fix = self._find(self._goal(tests, passed, is_brief))
        if fix is None or fix.is_lucky or not fix.is_whole:
            self._given_up.add(name)

    def _goal(self, tests: list[FailingTest], passed: Sequence[TestRecord], is_brief: bool) -> Goal:
        """The function's other rows have to pass too, so the edits for those are sought anew."""
        also = [t for t in self._tests if t.function == tests[0].function and t not in tests]
        edits = self.relevant(tests)
        settled = tuple(edit for edit in edits if self.sources[edit].goal.tests[0] not in also)
        return Goal(tests, passed, settled, [test.record for test in also], is_brief=is_brief)

    def _find(self, goal: Goal) -> Fix | None:
        self._searches_left -= 1
        self._replayer.top_up()
        search = EditSearch(goal, self._rerunner, self._replayer, self._code)
        fix = search.find() if self._searches_left >= 0 else None
        if fix is None:
            return None
        mended = [test for test in goal.tests if test.record.row.id in fix.passing]
        if fix.is_lucky:
            self.lucky.update(dict.fromkeys([] if goal.only_in else mended, fix))
            return fix
        for edit in fix.edits:
            self.sources.setdefault(edit, Source(fix, goal, search.cases))
        kept = [edit for edit in self._edits if not any(map(edit.clashes_with, fix.edits))]
        self._edits = (*kept, *fix.edits)
        self._share_out((*goal.settled, *fix.edits), mended)
        self.needs.update({t: fix.edits for t in goal.tests if t.record.row.id in fix.helped})
        return fix


def may_edit(test: FailingTest) -> bool:
    """Arithmetic on thousands of digits counts no steps, and an edit of it may take minutes."""
    returned = test.record.call.returned if test.record.call else None
    return not test.record.no_edit_helps and (type(returned) is not int or is_plain(returned))


def _is_only_too_long(test: FailingTest) -> bool:
    return any(labels.has(clue.label, labels.Trait.ONLY_TOO_LONG) for clue in test.clues)
