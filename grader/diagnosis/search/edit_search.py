"""One search for up to three small edits with which a function passes its tests.

Edits are weeded out by replaying a few of the tests' calls, and then further calls that are made up
and compared with the reference. What is left is tried on the real tests. If one of those fails, its
call joins the ones that weed out the rest. If no edit is enough, the search goes on from those that
bring the answers nearest to being right.
"""

from __future__ import annotations

import ast
import itertools
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from grader.diagnosis.child.messages import ReplayCase
from grader.diagnosis.child.replay import FURTHER, POSSIBLE, RAISED, RIGHT, UNLIKE
from grader.diagnosis.code import StudentCode
from grader.diagnosis.evidence import TestRecord
from grader.diagnosis.repairs.context import Change
from grader.diagnosis.rerun import Rerun, TestRerunner
from grader.diagnosis.search.candidates import Candidates
from grader.diagnosis.search.cases import cases_for_search, cases_of, distinct, further_cases
from grader.diagnosis.search.fixes import (
    Candidate,
    EditedCode,
    for_sandbox,
    one_to_a_line,
    replacing,
    with_edits,
)
from grader.diagnosis.search.reach import could_reach
from grader.diagnosis.search.replaying import Replayer
from grader.diagnosis.search.weighing import (
    LEAST_MENDED,
    adds_a_line,
    calls_needed,
    discards_work,
    is_nudge,
    is_ordinary,
    may_be_a_part,
    only_mends,
    weight_of_a_call,
)
from grader.diagnosis.watching import FailingTest

Edits = tuple[Candidate, ...]

# The budget for one search, none of which is time. The tuples go by how many edits are made.
_REAL_RUNS = 7
_BATCH_SIZES = ((20, 40, 80, 160, 300, 400, 500, 500), (40, 260), (40, 100), (20, 60))
_BRIEF_BATCH_SIZES = (20, 60, 120)
_FOLLOWED_UP = (4, 2)  # of the edits that bring the answers nearer
_COMPARED = (24, 8)  # ordinary and far-fetched edits, of which those are the best
_RECONSIDERED = 100  # edits, in place of the first of several
_PAIRED_BLINDLY = (50, 150)  # Two edits may help only together: how many of each are tried.

_FEW_TESTS = 20
_MOST = 3  # cases that come right, for each that stays wrong
_TIMES_AS_MANY = 6  # further cases, for an edit that only adds or takes away 1
_ENOUGH_FURTHER_CASES = 5
_MENDED_BY_A_FORMULA = 2  # further cases
_SHARE_KEPT = 0.75  # of the right cases. Two faults may cancel out in a few.


@dataclass(frozen=True)
class Goal:
    """What the edits are to do."""

    tests: Sequence[FailingTest]  # that they are to mend
    passed: Sequence[TestRecord]  # tests that they must not break
    settled: Edits = ()  # that are made already
    also: Sequence[TestRecord] = ()  # other failing tests that have to pass
    only_in: Collection[Any] = ()  # the functions to edit, if not all that ran
    is_brief: bool = False  # Only one edit is tried at a time, and only the likeliest.

    @property
    def failing(self) -> list[TestRecord]:
        return [*(test.record for test in self.tests), *self.also]


@dataclass(frozen=True)
class Fix:
    """Edits that the real tests have confirmed."""

    edits: Edits
    passing: frozenset[str]  # the ids of the rows that were run with them, and passed
    # The rows that still fail, though the call that each of them shows is put right.
    helped: frozenset[str] = frozenset()
    is_whole: bool = True  # None of the failing tests still fails.
    is_lucky: bool = False  # The tests may pass only by chance, so students are not told of it.


class EditSearch:
    def __init__(
        self, goal: Goal, rerunner: TestRerunner, replayer: Replayer, code: StudentCode
    ) -> None:
        self.cases = cases_for_search(goal.tests, goal.passed, code)  # It learns more of them.
        self._goal = goal
        self._rerunner = rerunner
        self._replayer = replayer
        self._code = code
        self._further: list[ReplayCase] = []
        self._real_runs_left = _REAL_RUNS
        self._doubtful: list[tuple[Edits, list[int]]] = []  # each with its further scores
        self._lucky: Fix | None = None
        self._parts: list[Edits] = []  # that bring the answers nearer, in the order of the search

    def find(self) -> Fix | None:
        if not (self.cases and any(test.traced for test in self._goal.tests)):
            return None
        self._ask_the_reference()
        return self._search(()) or self._confirm_part() or self._last_resort()

    @cached_property
    def _candidates(self) -> Candidates:
        traced = [test for test in self._goal.tests if test.traced]
        tested = {
            call.name for record in self._goal.passed for call in record.table or record.others
        }
        # A method may store what another fails over, and have passed its own tests all the same.
        sound = (
            set() if traced[0].failed_in_method else tested - {"", *(t.function for t in traced)}
        )
        return Candidates(traced, self._code, self._rerunner.assignment, self._goal.only_in, sound)

    def _ask_the_reference(self) -> None:
        """The first further case is a test's own, which shows whether the two can be compared."""
        goal, lead = self._goal, self.cases[0]
        unsure = [case for case in self.cases if not case["exact"]]
        made_up = further_cases(lead, [*goal.failing, *goal.passed])
        further: list[ReplayCase] = [{**lead, "is_made_up": True}, *made_up] if made_up else []
        asked = unsure + further
        for case, view in zip(asked, self._replayer.views_of_reference(asked), strict=True):
            case["guide"] = view
        answered = [case for case in further if case["guide"]]
        if len(answered) > 1 and further[0]["guide"]:
            self._further = answered

    # Searching

    def _search(self, made: Edits) -> Fix | None:
        """Look for one more edit, and failing that for several."""
        lead_scores: dict[Candidate, int] = {}
        if fix := self._try_each(made, lead_scores) or self._best_of_the_doubtful():
            return fix
        if self._goal.is_brief or len(made) >= len(_FOLLOWED_UP):
            return None
        for edits, scores in self._nearest(made, lead_scores):
            may_pass = UNLIKE <= min(scores) < POSSIBLE
            if fix := (may_pass and self._confirm(edits, [])) or self._search(edits):
                return fix if made else self._with_likelier_start(fix, edits[0])
        is_first_try = not made or made == self._parts[0]
        return self._try_pairs(made, list(lead_scores)) if is_first_try else None

    def _try_each(self, made: Edits, lead_scores: dict[Candidate, int]) -> Fix | None:
        waiting = self._next_edits(made)
        for size in _BRIEF_BATCH_SIZES if self._goal.is_brief else _BATCH_SIZES[len(made)]:
            batch = list(itertools.islice(waiting, size))
            formulas = [edit for edit in batch if edit.is_formula]
            if fix := self._try_batch(made, batch[: len(batch) - len(formulas)], lead_scores):
                return fix
            if formulas and not made and not _has_formula(lead_scores):
                # An ordinary edit that leaves only an empty input wrong comes before any formula.
                nearly = [edit for edit, score in lead_scores.items() if score >= POSSIBLE]
                formulas = [*filter(is_ordinary, nearly), *formulas]
            if fix := self._try_batch(made, formulas, lead_scores):
                return fix
        return None

    def _with_likelier_start(self, fix: Fix, first: Candidate) -> Fix:
        """The first edit was chosen for its effect alone. With the rest known, rank can choose."""
        rest = tuple(edit for edit in fix.edits if edit is not first)
        if len(rest) != len(fix.edits) - 1 or not rest:
            return fix
        likelier = itertools.takewhile(lambda edit: edit != first, self._next_edits(rest))
        return self._try_batch(rest, list(itertools.islice(likelier, _RECONSIDERED)), {}) or fix

    def _next_edits(self, made: Edits) -> Iterator[Candidate]:
        return (edit for edit in self._ranked(made) if self._allows(made, edit))

    def _ranked(self, made: Edits) -> Iterable[Candidate]:
        """Once an edit is made, another case may lead, and run other lines with other values."""
        known, edits = self._candidates.known, (*self._goal.settled, *made)
        if edits:
            if not (self._lead_with_a_wrong_case(made) or self._is_blind):
                return []  # What stands in the way cannot be seen in a replay.
            edited = EditedCode(self._code, edits)
            watched = self._replayer.watch(edited.code, self.cases[0])
            known = self._candidates.learnt(edited, self.cases[0], watched)
        return self._candidates.ranked(known, everywhere=bool(edits))

    def _lead_with_a_wrong_case(self, made: Edits) -> bool:
        """Put first a case that the edits leave wrong, and return whether there is one."""
        scores = self._replayer.scores((*self._goal.settled, *made), self.cases)
        wrong = [at for at, score in enumerate(scores) if score < POSSIBLE]
        lead = min(wrong, key=lambda at: self.cases[at]["is_edge"], default=0)
        self.cases.insert(0, self.cases.pop(lead))
        return bool(wrong)

    @property
    def _is_blind(self) -> bool:
        return not (self.cases[0]["exact"] or self.cases[0]["guide"])

    def _allows(self, made: Edits, edit: Candidate) -> bool:
        has_odd_one = any(other.repair.far_fetched or edit.repair.alike for other in made)
        if edit.repair.far_fetched and (has_odd_one or self._goal.is_brief):
            return False
        change, (start, end, text) = edit.repair.change, edit.repair.edit
        if edit.is_formula and len(self._further) <= _ENOUGH_FURTHER_CASES:
            return False
        if self._goal.only_in and change is Change.OFF_BY_ONE and len(text) > end - start:
            return False  # It would only make up for the same slip in each user of the value.
        parents = self._code.parents
        pairs = [pair for o in made for pair in ((edit.node, o.node), (o.node, edit.node))]
        if any(isinstance(sum_, ast.BinOp) and parents.get(part) is sum_ for sum_, part in pairs):
            return False  # With a new operator and a new operand, it is another sum altogether.
        return not any(map(edit.clashes_with, (*self._goal.settled, *made)))

    def _try_batch(
        self, made: Edits, batch: list[Candidate], lead_scores: dict[Candidate, int]
    ) -> Fix | None:
        """Take the edits that survive a replay to the real tests, and note how the rest did."""
        while batch:
            # Among several mistakes, one about an empty input is left until the rest are found.
            is_late = made or _has_formula(batch)
            edges_wait = is_late and not self.cases[0]["is_edge"]
            own = [case for case in self.cases if not (edges_wait and case["is_edge"])]
            count, known, cases = len(own), len(self.cases), own + self._further
            repairs = [[edit] for edit in batch]
            found = self._replayer.screen((*self._goal.settled, *made), repairs, cases)
            seen, batch = batch[: len(found)], batch[len(found) :] if found else []
            for position, (edit, scores) in enumerate(zip(seen, found, strict=False)):
                lead_scores[edit] = scores[0]
                if len(scores) < len(cases) or min(scores[:count]) < POSSIBLE:
                    continue
                if fix := self._follow_up((*made, edit), scores[count:], count < known):
                    return fix
                if len(self.cases) > known:  # The rest are screened with what that has taught.
                    batch = seen[position + 1 :] + batch
                    break
        return None

    def _follow_up(self, edits: Edits, further: list[int], has_edges: bool) -> Fix | None:
        """Go on with edits that get the tests' calls right. `further` has their other scores."""
        if self._is_untried_formula(edits, further):
            return None
        if set(further) == {RIGHT} and self._fails_later(edits):
            return None
        is_refuted = further[:1] == [RIGHT] and min(further) < RIGHT
        if is_refuted or self._only_switch_off(edits) or self._make_up_for_each_other(edits):
            # One that is made in needless places may suit more of the further cases, by chance.
            if not edits[-1].repair.alike or self._without_spare_parts(edits) == edits:
                self._doubtful.append((edits, further))
            return None
        edits = self._without_spare_parts(edits)
        if has_edges and self._lead_with_a_wrong_case(edits):
            return self._search(edits) if len(edits) < len(_BATCH_SIZES) else None
        return self._confirm(edits, further)

    def _nearest(
        self, made: Edits, lead_scores: dict[Candidate, int]
    ) -> list[tuple[Edits, list[int]]]:
        """Return the edits that do most for all the cases, and do not clash, with their scores."""
        hopeful = _hopeful(lead_scores)
        ordinary = [edit for edit in hopeful if not edit.repair.far_fetched][: _COMPARED[0]]
        odd = [edit for edit in hopeful if edit.repair.far_fetched][: _COMPARED[1]]
        clues = self._goal.tests[0].clues
        named = [edit for edit in hopeful if edit.mistake_among(clues, self._code)]
        edits = list(dict.fromkeys(named[:3] + ordinary + odd))
        repairs = [[], *([edit] for edit in edits)]
        settled, count = (*self._goal.settled, *made), len(self.cases)
        cases = self.cases + self._further[:count]
        before, *found = self._replayer.screen(settled, repairs, cases, is_thorough=True) or [[]]
        scores = dict(zip(edits, found, strict=False))
        gains = {e: sum(scores[e]) - sum(before) + (lead_scores[e] == FURTHER) for e in scores}
        helpful = [edit for edit in gains if gains[edit] > 0]
        helpful.sort(key=lambda edit: (edit not in named, -gains[edit]))
        best = _apart([edit for edit in helpful if edit not in odd])[: _FOLLOWED_UP[len(made)]]
        best += [edit for edit in helpful if edit in odd][:1]
        self._parts += [(*made, edit) for edit in best]
        return [((*made, edit), scores[edit][:count]) for edit in best]

    def _try_pairs(self, made: Edits, tried: list[Candidate]) -> Fix | None:
        """Only further cases can tell such a pair from one that suits the tests by chance."""
        can_tell = self._real_runs_left and self._further[_ENOUGH_FURTHER_CASES:]
        if not (can_tell and self._lead_with_a_wrong_case(made)):
            return None
        plain = [edit for edit in tried if edit.repair.change not in (Change.TEXT, Change.FORMULA)]
        ordinary = [edit for edit in plain if not discards_work(edit)][: _PAIRED_BLINDLY[1]]
        for position, first in enumerate(ordinary[: _PAIRED_BLINDLY[0]], 1):
            rest = [edit for edit in ordinary[position:] if self._allows((first,), edit)]
            if fix := self._try_batch((*made, first), rest, {}):
                return fix
        return None

    # Telling a repair from luck

    def _fails_later(self, edits: Edits) -> bool:
        """A nudge of a number can be right nearly always, so it has many more cases to pass."""
        if not any(map(is_nudge, edits)):
            return False
        scores = self._replayer.scores((*self._goal.settled, *edits), self._many_more)
        return min(scores, default=RIGHT) < RIGHT

    @cached_property
    def _many_more(self) -> list[ReplayCase]:
        records = [*self._goal.failing, *self._goal.passed]
        cases = further_cases(self._further[0], records, _TIMES_AS_MANY)[len(self._further) :]
        views = zip(cases, self._replayer.views_of_reference(cases), strict=True)
        return [{**case, "guide": view} for case, view in views if view]

    def _is_untried_formula(self, edits: Edits, further: list[int]) -> bool:
        """Among so many formulas, one suits the tests by chance. It has to mend more than those."""
        if not edits[-1].is_formula:
            return False
        if min(further) < RIGHT:
            return True
        before = self._replayer.scores((*self._goal.settled, *edits[:-1]), self._further[1:])
        return sum(score < RIGHT for score in before) < _MENDED_BY_A_FORMULA

    def _without_spare_parts(self, edits: Edits) -> Edits:
        """Leave out an edit, or one of its several places, if no case is the worse for that."""
        smaller = [
            (*edits[:at], *fewer, *edits[at + 1 :])
            for at, edit in enumerate(edits)
            for fewer in edit.in_fewer_places()
        ]
        trials, cases = [edits, *filter(None, smaller)], self.cases + self._further
        if len(trials) == 1 or self._is_blind or not self._further:
            return edits
        found = self._replayer.screen(self._goal.settled, trials, cases, is_thorough=True)
        for trial, scores in zip(trials[1:], found[1:], strict=False):
            # The student is told that each place has the slip, which only the tests can show.
            count = len(self.cases if len(trial) == len(edits) else cases)
            kept = scores[:count]
            if kept == found[0][:count] and set(kept).isdisjoint(range(UNLIKE, RIGHT)):
                return self._without_spare_parts(trial)
        return edits

    def _make_up_for_each_other(self, edits: Edits) -> bool:
        """Return whether each of them alone does more harm than good, as no real mend would."""
        alone = [[], *([edit] for edit in edits)] if len(edits) > 1 else []
        cases = self.cases + self._further
        found = self._replayer.screen(self._goal.settled, alone, cases, is_thorough=True)
        right = [sum(score >= POSSIBLE for score in scores) for scores in found]
        return len(right) > 2 and max(right[1:]) < _SHARE_KEPT * right[0] - 1

    def _only_switch_off(self, edits: Edits) -> bool:
        """Several edits can make another program of it, in which a condition decides nothing."""
        for edit in edits if len(edits) > 1 and self._further else ():
            test = getattr(self._code.statement(edit.node), "test", None)
            if test and edit.node in ast.walk(test):
                rest = [other for other in (*self._goal.settled, *edits) if other is not edit]
                fixed = [[replacing(test, text, self._code)] for text in ("True", "False")]
                cases = self.cases + self._further
                if [RIGHT] * len(cases) in self._replayer.screen(rest, fixed, cases):
                    return True
        return False

    def _best_of_the_doubtful(self) -> Fix | None:
        """An edit that gets a few further cases wrong may only leave a fault that no test shows."""
        self._doubtful.sort(key=lambda pair: (len(pair[0]), -pair[1].count(RIGHT)))
        if self._doubtful and len(self._doubtful[0][0]) == 1 and not self._parts:
            edits, scores = self._doubtful[0]
            before = self._replayer.scores(self._goal.settled, self._further[1:] + self.cases)
            if only_mends(before, scores[1:] + [RIGHT] * len(self.cases), _MOST):
                return self._confirm(edits, [RIGHT])
        return None

    def _last_resort(self) -> Fix | None:
        """With no whole repair, an ordinary edit that spoils no further case is still a mend."""
        before = self._replayer.scores(self._goal.settled, self._further) if self._doubtful else []
        for edits, scores in self._doubtful:
            is_small = len(edits) == 1 and is_ordinary(edits[0]) and not adds_a_line(edits[0])
            if is_small and only_mends(before, scores) and (fix := self._confirm(edits, [RIGHT])):
                return fix
        fix = self._lucky
        if self._doubtful and not fix:
            fix = self._confirm(self._doubtful[0][0], [RIGHT])
        return replace(fix, is_lucky=True) if fix else None

    def _has_enough_calls(self, edits: Edits, reruns: dict[str, Rerun]) -> bool:
        """Return whether the tests alone bear the edits out, where no further case can be tried."""
        goal = self._goal
        names = {call.name for record in goal.failing for call in record.known_calls}
        records = [rerun.record for rerun in reruns.values()]
        calls = [call for record in records for call in record.table or record.others]
        known = [call for record in goal.failing for call in record.known_calls]
        count = max(len(known), sum(call.name in names for call in calls))
        count += sum(not call.passed for call in known)  # One that is put right counts twice.
        clues = [clue for test in goal.tests for clue in test.clues]
        unnamed = [edit for edit in edits if not edit.mistake_among(clues, self._code)]
        needed = sum(
            calls_needed(edit, len(edits), self._candidates.known.raised) for edit in unnamed
        )
        return count * weight_of_a_call(self._answers, len(edits)) >= needed

    @property
    def _has_varied_answers(self) -> bool:
        """Further cases that are nearly all False, or all True, refute hardly any edit."""
        guides = [case["guide"] for case in self._further]
        return len(guides) - max(guides.count([False]), guides.count([True])) > LEAST_MENDED

    @property
    def _answers(self) -> list[str]:
        answers = [repr(answer) for case in self.cases for answer in case["answers"]]
        return answers + ["" for case in self.cases if case["endless"]]  # To end is no feat.

    # The real tests

    def _tests_for(self, edits: Edits) -> list[TestRecord]:
        """Return the failing tests, and the passing ones that could reach the edited code."""
        specs, tests = self._rerunner.specs, self._goal.failing
        outside = {spec.id for spec in specs if not (spec.inside or spec.is_session)}
        for edit in edits:
            home = self._code.home(edit.node)
            tests += could_reach(home, self._goal.passed, self._code, outside)
        return list({test.row.id: test for test in tests}.values())

    def _confirm(self, edits: Edits, further: list[int]) -> Fix | None:
        """Try edits on the real tests, and learn the cases that they fail. `further` has scores."""
        if not self._real_runs_left:
            return None
        self._real_runs_left -= 1
        everything, tests = (*self._goal.settled, *edits), self._tests_for(edits)
        edited = with_edits(self._code.submission, everything)
        failed_before = {test.row.id for test in self._goal.failing}

        def stands_in_the_way(now: TestRecord) -> bool:
            # Right answers may uncover a second fault, such as an argument that is changed.
            is_uncovered = now.row.id in failed_before and now.broke_requirement
            return not (now.row.passed or is_uncovered)

        def gives_up(now: TestRecord) -> bool:
            # A few small tests go on after a failure, since each that fails weeds out more edits.
            return stands_in_the_way(now) and (bool(now.table) or len(tests) > _FEW_TESTS)

        reruns = self._rerunner.try_edited(edited, tests, gives_up)
        failures = [rerun for rerun in reruns.values() if stands_in_the_way(rerun.record)]
        self._learn(failures, everything)
        fix = Fix(one_to_a_line(edits, self._code), passing(reruns))
        if failures or len(reruns) < len(tests) or fix.passing.isdisjoint(failed_before):
            return None
        is_borne_out = further[:1] == [RIGHT] and len(self._further) > _ENOUGH_FURTHER_CASES
        is_borne_out = is_borne_out and (len(edits) == 1 or self._has_varied_answers)
        # Two edits of one line can make it say almost anything.
        if is_borne_out or (len(fix.edits) == len(edits) and self._has_enough_calls(edits, reruns)):
            return fix
        self._lucky, self._real_runs_left = self._lucky or fix, min(self._real_runs_left, 1)
        return None

    def _learn(self, failures: Sequence[Rerun], edits: Edits) -> None:
        for rerun in failures:
            edited = EditedCode(self._code, edits).code
            for case in cases_of(rerun.record, rerun.calls, edited)[:1]:
                self.cases.insert(0, {**case, "failed_with": for_sandbox(edits)})

    def _best_part(self) -> Edits:
        """Each edit has to mend calls of its own, and put right most of those that it changes."""
        self._replayer.top_up()
        clues = self._goal.tests[0].clues
        named = {e for part in self._parts for e in part if e.mistake_among(clues, self._code)}
        parts = [part for part in self._parts if may_be_a_part(part, named)]
        cases, trials = distinct(self.cases + self._further), [(), *parts]
        found = self._replayer.screen(self._goal.settled, trials, cases, is_thorough=True)
        scores = dict(zip(trials, found, strict=False))
        least = LEAST_MENDED / weight_of_a_call(self._answers, 1)
        parts = sorted((part for part in parts if part in scores), key=lambda p: -sum(scores[p]))
        for edits in sorted(parts, key=lambda part: part[0] not in named):
            steps = [scores[edits[:count]] for count in range(len(edits) + 1)]
            is_steady = all(only_mends(*pair, least=1) for pair in itertools.pairwise(steps))
            right = [case for case, score in zip(cases, steps[-1], strict=False) if score == RIGHT]
            is_varied = len({repr(case["guide"] or case["answers"]) for case in right}) > 1
            if is_steady and is_varied and only_mends(steps[0], steps[-1], _MOST, least):
                return edits
        return ()

    def _confirm_part(self) -> Fix | None:
        """Return edits that mend only some of the calls, and leave the rest to another mistake."""
        edits = self._best_part()
        if not edits:
            return None
        everything = (*self._goal.settled, *edits)
        before = {test.row.id: test for test in self._tests_for(edits)}

        def is_spoilt(now: TestRecord) -> bool:
            return before[now.row.id].is_spoilt_in(now)

        edited = with_edits(self._code.submission, everything)
        reruns = self._rerunner.try_edited(edited, list(before.values()), is_spoilt)
        now = {row_id: rerun.record for row_id, rerun in reruns.items()}
        if len(now) < len(before) or any(map(is_spoilt, now.values())):
            return None
        failing, passed = self._goal.failing, passing(reruns)
        helped = frozenset(test.row.id for test in failing if test.is_helped_in(now[test.row.id]))
        is_whole = len(passed) == len(before)  # Then the further cases have told against it.
        return Fix(edits, passed, helped - passed, False) if helped and not is_whole else None


def _has_formula(edits: Iterable[Candidate]) -> bool:
    return any(edit.is_formula for edit in edits)


def _hopeful(lead_scores: dict[Candidate, int]) -> list[Candidate]:
    """Return the edits that the search could go on from, the best on the leading case first."""
    edits = [edit for edit, score in lead_scores.items() if score > RAISED]
    edits = [edit for edit in edits if not (edit.repair.alike and edit.repair.far_fetched)]
    edits = [edit for edit in edits if not edit.is_formula]
    return sorted(edits, key=lambda edit: -lead_scores[edit])


def _apart(edits: Iterable[Candidate]) -> list[Candidate]:
    """Leave out each edit that clashes with an earlier one."""
    kept: list[Candidate] = []
    for edit in edits:
        if not any(map(edit.clashes_with, kept)):
            kept.append(edit)
    return kept


def passing(reruns: dict[str, Rerun]) -> frozenset[str]:
    return frozenset(row_id for row_id, rerun in reruns.items() if rerun.record.row.passed)
