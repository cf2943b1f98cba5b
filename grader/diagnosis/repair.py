"""Searching for one small edit with which a function passes its tests.

Edits are weeded out by replaying a few calls in one process. The best that is left is then tried
on the real tests, and if one fails, its call joins those that weed out the rest.
"""

from __future__ import annotations

import ast
import difflib
import itertools
import pickle
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from grader.analysis.edits import Edit
from grader.analysis.repairs import Change, Knowledge, Repair, Repairs
from grader.diagnosis.clues import Weight
from grader.diagnosis.code import Code, Function, names, parameters
from grader.diagnosis.evidence import REQUIREMENTS, Attempt, Evidence
from grader.diagnosis.lab import Lab, Screen, can_be_made_alone
from grader.diagnosis.study import Study, failing_entries, is_call_of
from grader.diagnosis.trace import Entry
from grader.model.assignment import Assignment
from grader.sandbox.child.replay import LIKELY, REJECTED
from grader.submission.model import SourceFile, Submission

# The budget, for one submission and one level of visibility. None of it is time.
_EDITS_A_FUNCTION = 1600
_EDITS_IN_ALL = 4000
_STEPS_IN_ALL = 600_000
_REAL_RUNS_A_FUNCTION = 6
_BATCHES = (40, 120, 240, *[400] * 3)  # the likeliest edits come first
_FEW_TESTS = 20
_SCENES_OF_A_TABLE = 10
_LARGEST_SCENE = 600  # bytes of arguments
_RANKS = {change: rank for rank, change in enumerate(Change)}
_NOT_CODE = (ast.FormattedValue, ast.Global, ast.Nonlocal)

Scene = dict[str, Any]  # see `sandbox/child/replay.py`


@dataclass(frozen=True)
class Candidate:
    source: SourceFile
    repair: Repair

    @property
    def message(self) -> list[Any]:
        return [self.source.module, *self.repair.edit]

    def overlaps(self, other: Candidate) -> bool:
        mine, theirs = self.repair.edit, other.repair.edit
        return self.source is other.source and mine.start <= theirs.end and theirs.start <= mine.end


@dataclass(frozen=True, eq=False)
class Fix:
    """An edit that was confirmed. `after` has the fixes of helpers that it rests on."""

    candidate: Candidate
    after: tuple[Fix, ...]
    passing: frozenset[str]  # the rows that were run with it, and passed

    @property
    def node(self) -> Any:
        return self.candidate.repair.node

    @property
    def candidates(self) -> list[Candidate]:
        return [*(each.candidate for each in self.after), self.candidate]

    def home(self, code: Code) -> Any:
        return _home(self.node, code)

    def difference(self) -> str:
        source = self.candidate.source
        after = _edited(source, [self.candidate.repair.edit]).split("\n")
        lines = difflib.unified_diff([*source.lines, ""], after, n=0, lineterm="")
        return "\n".join(
            line
            for line in itertools.islice(lines, 2, None)
            if line[:2] != "@@" and line[1:].strip()
        )


def _home(node: ast.AST, code: Code) -> Any:
    return node if isinstance(node, Function) else code.scope(node)


def _edited(source: SourceFile, edits: Sequence[Edit]) -> str:
    data = f"{source.text}\n".encode()
    for start, end, text in sorted(edits, reverse=True):
        data = data[:start] + text.encode() + data[end:]
    return data.decode()


def with_edits(submission: Submission, candidates: Sequence[Candidate]) -> Submission:
    def changed(source: SourceFile) -> SourceFile:
        edits = [each.repair.edit for each in candidates if each.source is source]
        if not edits:
            return source
        tree = ast.parse(text := _edited(source, edits))
        return replace(source, text=text, tree=tree, runnable=tree)

    main, *helpers = map(changed, submission.sources)
    return replace(submission, main=main, helpers=tuple(helpers))


def _outline(source: SourceFile) -> list[Any]:
    """Its text, and where each top-level statement starts and ends and whether it defines."""
    data = f"{source.text}\n".encode()
    offsets = [0, *itertools.accumulate(len(line) + 1 for line in data.split(b"\n"))]
    starts: dict[int, bool] = {}
    for node in source.tree.body:
        if not node.col_offset:
            line = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
            is_script = isinstance(node, ast.Expr) or "__name__" in ast.dump(
                getattr(node, "test", ast.Pass())
            )
            starts[offsets[line - 1]] = not is_script
    ends = [*starts, len(data)][1:]
    return [data, [[start, end, starts[start]] for start, end in zip(starts, ends, strict=True)]]


def _scene(steps: list[list[Any]], attempt: Attempt | None) -> Scene:
    attempt = attempt or Attempt("")
    return {
        "steps": steps,
        "stdin": attempt.stdin or "",
        "files": {name: text for name, text in attempt.files.items() if isinstance(text, str)},
        "answers": [*attempt.answers],
        "instead": [*attempt.instead],
        "exact": attempt.exact,
        "any_order": attempt.any_order,
        "raises": attempt.should_raise,
        "failed": not attempt.passed,
        "endless": attempt.was_stopped,
        "has_more_input": False,
        "edit": None,  # with which it failed
    }


def _recorded_scene(evidence: Evidence, entries: Sequence[Entry]) -> Scene:
    steps = [[each.module, each.name, each.tape, each.made] for each in entries]
    attempt = evidence.attempt
    scene = _scene(steps, attempt)
    scene["exact"] &= bool(attempt and is_call_of(entries[-1], attempt))
    if not scene["stdin"] and entries[-1].typed:
        scene["stdin"] = "".join(f"{line}\n" for line in entries[-1].typed)
        scene["has_more_input"] = True  # a mock may have had more lines than were asked for
    for entry in entries:
        scene["files"] = entry.files | scene["files"]
    return scene | {"endless": entries[-1].ran_out}


def _scenes(evidence: Evidence, entries: Sequence[Entry], code: Code) -> list[Scene]:
    """The failing call, and a spread of others from its table that are quick to replay."""
    scenes = [_recorded_scene(evidence, entries)] if entries else []
    # A call with an argument such as a callback has no tape, and cannot be replayed.
    scenes = scenes if all(entry.tape or not entry.name for entry in entries) else []
    table = evidence.table or [*filter(None, [] if scenes else [evidence.attempt])]
    for passed in (False, True):
        rows = [each for each in table if each.passed is passed]
        for attempt in rows[:: -(-len(rows) // _SCENES_OF_A_TABLE) or 1]:
            if can_be_made_alone(attempt, code) and (attempt.exact or attempt.error):
                tape = pickle.dumps((attempt.args, dict(attempt.kwargs)))
                if len(tape) < _LARGEST_SCENE:
                    step = [code.submission.main.module, attempt.name, tape, None]
                    scenes.append(_scene([step], attempt))
    return scenes


def _banned_words(assignment: Assignment) -> list[str]:
    rule = assignment.forbidden
    bans = [rule.everywhere, *rule.functions.values()] if rule else []
    return [word for each in bans for word in (*each.names, *each.methods, *each.syntax)]


class Search:
    def __init__(self, lab: Lab, code: Code, screen: Screen) -> None:
        self._lab = lab
        self._code = code
        self._screener = screen
        self._modules = {source.module: _outline(source) for source in reversed(code.sources)}
        self._banned = {*_banned_words(lab.assignment)}
        self._tried: set[tuple[Any, ...]] = set()
        self._edits_left = _EDITS_IN_ALL
        self._steps_left = _STEPS_IN_ALL

    def passing_with(self, fixes: Sequence[Fix], rows: Sequence[str]) -> list[str]:
        """Those of `rows` that pass once the fixes are made. None is run twice to find out."""
        candidates = [*{id(each): each for fix in fixes for each in fix.candidates}.values()]
        rows = [row for row in rows if (*fixes, row) not in self._tried]
        self._tried.update((*fixes, row) for row in rows)
        if not rows or any(a.overlaps(b) for a, b in itertools.combinations(candidates, 2)):
            return []
        reruns = self._lab.try_tests(Code(with_edits(self._code.submission, candidates)), rows)
        return [row for row, rerun in reruns.items() if rerun.evidence.row.passed]

    def find(
        self,
        studies: Sequence[Study],
        known: Sequence[Evidence],
        after: tuple[Fix, ...] = (),
        also: Sequence[Evidence] = (),
        *,
        only_in: Collection[Any] = (),
        is_brief: bool = False,
    ) -> Fix | None:
        """An edit with which `studies` and `also` pass, and that breaks none of the `known` tests.

        `only_in` has the functions to edit. `is_brief` tries only the likeliest edits, as it must
        when some failing tests are left out and an odd one might pass by luck.
        """
        seen = [each for each in studies if each.sighting]
        found = [_scenes(each.evidence, each.entries, self._code) for each in studies]
        scenes = [each for rank in itertools.zip_longest(*found) for each in rank if each]
        # A right answer to a large call may take more steps than a replay allows.
        scenes = [each for each in scenes if len(each["steps"][-1][2]) < _LARGEST_SCENE] or scenes
        scenes.sort(key=lambda each: (not each["failed"], len(each["steps"][-1][2])))
        if not (seen and scenes):
            return None
        settled = [fix.candidate for fix in after]
        waiting = (
            each
            # What a faulty helper made of the call says little of what runs once it is mended.
            for each in self._candidates(seen, only_in, everywhere=bool(after))
            if not any(map(each.overlaps, settled)) and not (is_brief and each.repair.far_fetched)
        )
        goal = [*(each.evidence for each in studies), *also]
        passed = [each for each in known if each.row.passed]
        runs = _REAL_RUNS_A_FUNCTION
        doubtful: list[Candidate] = []
        for size in (*_BATCHES[: 3 if is_brief else None], 0):
            batch = [*itertools.islice(waiting, min(size, self._edits_left))] if size else doubtful
            self._edits_left -= len(batch) if size else 0
            graded = self._screen(settled, scenes, batch)
            while runs:
                # One that merely changes the outcome waits until every likelier edit has been seen,
                # unless only a real run can tell what the tests want.
                is_blind = not any(scene["answers"] or scene["raises"] for scene in scenes)
                hopeful = [each for each, grade in graded if grade == LIKELY]
                hopeful += [each for each, _ in graded if is_blind or not size]
                if not hopeful:
                    break
                runs -= 1
                tests = [*goal, *self._at_risk(hopeful[0], seen[0], passed)]
                passing, lessons = self._confirm([*settled, hopeful[0]], tests)
                if passing:
                    return Fix(hopeful[0], after, frozenset(passing))
                scenes[:0] = lessons
                rest = [each for each, _ in graded if each is not hopeful[0]]
                graded = self._screen(settled, scenes, rest)
            if not runs:
                break
            doubtful += [each for each, _ in graded] if size else []
        return None

    def _at_risk(
        self, candidate: Candidate, study: Study, passed: list[Evidence]
    ) -> list[Evidence]:
        """The passing tests of the function that is edited or, for shared code, all of them."""
        name = self._code.function_name(candidate.repair.node)
        if not name or name != study.entries[-1].name:
            return passed
        return [e for e in passed if name in e.touched or e.row.subject == name or not e.touched]

    def _screen(
        self, settled: Sequence[Candidate], scenes: list[Scene], batch: Sequence[Candidate]
    ) -> list[tuple[Candidate, int]]:
        if not batch or self._steps_left <= 0:
            return []
        base, edits = ([each.message for each in group] for group in (settled, batch))
        grades, steps = self._screener.grades(self._modules, base, scenes, edits, self._steps_left)
        self._steps_left -= steps
        return [pair for pair in zip(batch, grades, strict=False) if pair[1] != REJECTED]

    def _confirm(
        self, candidates: list[Candidate], goal: list[Evidence]
    ) -> tuple[set[str], list[Scene]]:
        """The rows that pass or, if one stands in the way, none and the scenes of that one."""
        edited = Code(with_edits(self._code.submission, candidates))
        failed_before = {each.row.id for each in goal if not each.row.passed}

        def stands_in_the_way(now: Evidence) -> bool:
            # Right answers may uncover a second fault, such as an argument that is changed.
            is_uncovered = now.row.id in failed_before and now.label in REQUIREMENTS
            return not (now.row.passed or is_uncovered)

        rows = {each.row.id: None for each in goal}
        # Small tests go on after a failure, since each that fails weeds out more edits.
        reruns = self._lab.try_tests(
            edited,
            [*rows],
            lambda now: stands_in_the_way(now) and (bool(now.table) or len(rows) > _FEW_TESTS),
        )
        if failures := [each for each in reruns.values() if stands_in_the_way(each.evidence)]:
            found = (
                _scenes(each.evidence, failing_entries(each.evidence, each.entries, edited), edited)
                for each in failures
            )
            edit = candidates[-1].message
            return set(), [scene | {"edit": edit} for scenes in found for scene in scenes]
        passing = {row for row, rerun in reruns.items() if rerun.evidence.row.passed}
        return passing if len(reruns) == len(rows) and passing & failed_before else set(), []

    def _knowledge(self, studies: Sequence[Study]) -> Knowledge:
        sightings = [each.sighting for each in studies if each.sighting]
        kinds: dict[Any, frozenset[str]] = {}
        for sighting in sightings:
            for node, history in sighting.histories.items():
                kinds[node] = history.kinds | kinds.get(node, frozenset())
        top, failure = sightings[0].trace.top, studies[0].evidence.row.failure
        given = [*zip(parameters(top.function), top.arguments, strict=False)]
        pair = (failure.expected, failure.got) if failure else ()
        expected, got = [each.text for each in pair if each] if all(pair) else ("", "")
        return Knowledge(
            kinds=lambda node: kinds.get(node, ()),
            empty=[name for name, value in given if value.size == 0],
            runs_away=sightings[0].entry.error == "RecursionError",
            small={
                name: int(value.text)
                for name, value in given
                if value.kind == "int" and re.fullmatch(r"-\d+|[01]", value.text)
            },
            unset=[
                name.id
                for frame in sightings[0].trace.failed[:1]
                if isinstance(name := frame.unfinished, ast.Name)
            ],
            texts=(expected, got),
        )

    def _places(self, study: Study, everywhere: bool) -> Iterator[tuple[Any, bool]]:
        """Each node that could be the fault, and whether it ran. One that did not may be moved."""
        code, sighting, functions = self._code, study.sighting, study.ran
        assert sighting
        read = {node.id for node in sighting.ran(ast.Name)}
        read |= {node.attr for node in sighting.ran(ast.Attribute)}
        for node in code.nodes:
            if not isinstance(node, ast.expr | ast.stmt) or isinstance(node, _NOT_CODE):
                continue
            statement, scope = code.statement(node), code.scope(node)
            if isinstance(node, Function):
                if node in functions:
                    yield node, True
            elif statement in sighting.counts or (everywhere and scope in functions):
                is_docstring = isinstance(statement, ast.Expr) and isinstance(
                    statement.value, ast.Constant
                )
                if not is_docstring and self._has_true_place(node):
                    yield node, True
            elif isinstance(statement, ast.Assign) and isinstance(scope, ast.Module):
                if node is not statement and any(n.id in read for n in names(statement, ast.Store)):
                    yield node, True
            elif node is statement and (
                scope in functions or not (study.function or isinstance(scope, Function))
            ):
                yield node, False

    def _has_true_place(self, node: ast.AST) -> bool:
        """Before Python 3.12, the parts of an f-string have no place, but for one line's fields."""
        inner = [node, *self._code.ancestors(node)]
        for part, whole in itertools.pairwise(inner):
            if isinstance(whole, ast.JoinedStr):
                if whole.lineno != whole.end_lineno or not isinstance(part, ast.FormattedValue):
                    return False
            elif isinstance(whole, ast.FormattedValue) and part is not whole.value:
                return False
        return True

    def _candidates(
        self, studies: Sequence[Study], only_in: Collection[Any], everywhere: bool
    ) -> Iterator[Candidate]:
        code, known = self._code, self._knowledge(studies)
        makers = {s.name: Repairs(f"{s.text}\n", s.tree, known) for s in code.sources}
        suspects = {
            code.location(clue.node).line: clue.weight
            for clue in reversed(studies[0].clues)
            if clue.weight >= Weight.SYMPTOM
        }
        firm = [clue.node for clue in studies[0].clues if clue.weight >= Weight.SYMPTOM]
        operands = {
            part
            for node in firm
            if isinstance(node, ast.expr)
            for part in ast.iter_child_nodes(node)
        }
        found = []
        for node, ran in self._places(studies[0], everywhere):
            home = _home(node, code)
            if not code.is_as_written(node):
                continue
            if only_in and home not in only_in and not isinstance(home, ast.Module):
                continue
            source = code.source_of(node)
            maker = makers[source.name]
            repairs = [*maker.at(node)] if ran else []
            repairs += maker.moves(node) if isinstance(node, ast.stmt) else ()
            found += [Candidate(source, repair) for repair in repairs]

        def rank(candidate: Candidate) -> tuple[Any, ...]:
            repair = candidate.repair
            weight = suspects.get(repair.node.lineno, Weight.ASIDE)
            is_far = repair.far_fetched and repair.node not in operands
            return weight is not Weight.MISTAKE, is_far, _RANKS[repair.change] - 6 * bool(weight)

        tried = set()
        for candidate in sorted(found, key=rank)[:_EDITS_A_FUNCTION]:
            key = candidate.source.name, candidate.repair.edit
            if key not in tried and self._is_allowed(candidate):
                tried.add(key)
                yield candidate

    def _is_allowed(self, candidate: Candidate) -> bool:
        """It changes something, and brings in nothing that the assignment forbids."""
        start, end, new = candidate.repair.edit
        old = self._modules[candidate.source.module][0][start:end].decode(errors="replace")
        added = {*re.findall(r"\w+", new)} - {*re.findall(r"\w+", old)} if self._banned else set()
        return old != new and added.isdisjoint(self._banned)
