"""Which searches to make for one submission, and which edit explains which row."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Sequence

from grader.diagnosis.clues import Weight
from grader.diagnosis.code import Code
from grader.diagnosis.evidence import REQUIREMENTS, Evidence, is_plain
from grader.diagnosis.fixes import Fix
from grader.diagnosis.luck import may_be_luck
from grader.diagnosis.repair import Goal, Search
from grader.diagnosis.study import Study

NO_EDIT_HELPS = frozenset({*REQUIREMENTS, "keeps-state"})
# The answers may well be right, and an edit that gives them sooner has left out some of the work.
_ONLY_TOO_LONG = frozenset({"recursion-too-deep", "repeats-work"})
_FIRST_ROWS = 2  # that are watched for a search


def _is_huge(study: Study) -> bool:
    """Arithmetic on thousands of digits counts no steps, and an edit of it may take minutes."""
    returned = study.evidence.attempt and study.evidence.attempt.returned
    return type(returned) is int and not is_plain(returned)


class Mending:
    """`watch` fills in studies that have not been watched."""

    def __init__(
        self, code: Code, search: Search, watch: Callable[[Sequence[Study]], None]
    ) -> None:
        self.found: dict[Fix, list[Study]] = {}  # each with the rows that it was found for
        self.lucky: set[Fix] = set()
        self.mended_by: dict[Study, list[Fix]] = {}
        self._code, self._search, self._watch = code, search, watch
        self._given_up: set[str] = set()  # functions that no one edit repairs
        self._studies: list[Study] = []

    def mend(self, groups: list[list[Study]], passed: Sequence[Evidence]) -> None:
        """Each group is one function's, and helpers come before their callers."""
        everything = self._pending(each for group in groups for each in group)
        self._studies += everything
        self._try_known_fixes(everything)
        # One edit that mends every row is better evidence than an edit for each function.
        seen = [each for each in self._pending(everything) if each.function or each.sighting]
        shared = set.intersection(*(each.ran for each in seen)) if seen else set()
        if shared and len({each.function for each in seen}) > 1 and not self.found:
            labels = {each.evidence.label if each.evidence.has_hint else "" for each in seen}
            is_brief = len(labels) > 1 or "" in labels  # one hint for all is a sign of one fault
            self._keep(
                self._search.find(Goal(seen, passed, only_in=shared, is_brief=is_brief)),
                seen,
                passed,
            )
        for group in groups:
            self._try_known_fixes(self._pending(group))
            self._repair(self._pending(group), passed)

    def _pending(self, studies: Iterable[Study]) -> list[Study]:
        wanted = (each for each in studies if each.evidence.label not in NO_EDIT_HELPS)
        return [each for each in wanted if each not in self.mended_by and not _is_huge(each)]

    def _relevant(self, studies: Sequence[Study]) -> list[Fix]:
        ran = {function for each in studies for function in each.ran}
        homes = {fix: fix.home(self._code) for fix in self.found}
        is_unseen = any(each.function is None for each in studies)
        return [
            fix
            for fix, home in homes.items()
            if is_unseen or home in ran or isinstance(home, ast.Module)
        ]

    def _try_known_fixes(self, studies: list[Study]) -> None:
        relevant = self._relevant(studies)
        for fixes in [[fix] for fix in relevant] + [relevant] * (len(relevant) > 1):
            rows = {
                each.evidence.row.id: each
                for each in self._pending(studies)
                if len(self._relevant([each])) >= len(fixes) and fixes[0] in self._relevant([each])
            }
            passing = self._search.passing_with(fixes, [each.evidence for each in rows.values()])
            self.mended_by.update({rows[row]: fixes for row in passing})

    def _repair(self, pending: list[Study], passed: Sequence[Evidence]) -> None:
        name = pending[0].function if pending else None
        if name is None or name in self._given_up:
            return
        if not any(each.sighting for each in pending):
            self._watch(pending[:_FIRST_ROWS])
        labels = [{clue.label for clue in each.clues} for each in pending if each.sighting]
        if not any(map(_ONLY_TOO_LONG.isdisjoint, labels)):
            return
        relevant = self._relevant(pending)
        after = tuple(f for f in relevant if self._code.function_name(f.node) != name)
        # Its other failing rows have to pass too, those that are less secret among them.
        also = [e.evidence for e in self._studies if e.function == name and e not in pending]
        # Where much is known already, or a helper is past mending, a long search adds little.
        is_named = any(clue.weight is Weight.MISTAKE for clue in pending[0].clues)
        is_hampered = any(function.name in self._given_up for function in pending[0].ran)
        if is_hampered and not name:
            return
        # Rows that show an error of their own may hide one plain slip that is behind the rest.
        silent = [each for each in pending if each.is_silent]
        goal = Goal(
            [*silent, *(each for each in pending if each not in silent)],
            passed,
            after,
            also,
            is_brief=is_named or is_hampered or len(after) < len(relevant),
            part_will_do=bool(silent) and not (is_named or also),
        )
        fix = self._keep(self._search.find(goal), pending, passed)
        if fix is None or not fix.is_whole:
            self._given_up.add(name)

    def _keep(
        self, fix: Fix | None, studies: Sequence[Study], passed: Sequence[Evidence]
    ) -> Fix | None:
        if fix:
            rows = fix.passing | fix.helped
            self.found[fix] = mended = [each for each in studies if each.evidence.row.id in rows]
            home = self._code.function_name(fix.node)
            is_sound = any(
                home in each.touched or home in {c.name for c in each.table} for each in passed
            )
            is_sound &= all(each.function != home for each in self._studies)
            if may_be_luck(fix, mended, self._code, is_sound):
                self.lucky.add(fix)
            self.mended_by.update({each: [fix] for each in mended})
        return fix
