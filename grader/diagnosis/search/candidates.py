"""The edits that are worth trying on a failing call, in the order to try them."""

from __future__ import annotations

import ast
import contextlib
import itertools
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from grader.analysis.edits import Edit
from grader.analysis.named import last_name
from grader.diagnosis.child.messages import ReplayCase
from grader.diagnosis.clues import Clue, TracedCall, Weight
from grader.diagnosis.code import Function, StudentCode, is_call_to, names_set
from grader.diagnosis.repairs import formulas_of, repairs_of, repeated
from grader.diagnosis.repairs.context import Change, Knowledge, Repair, RepairContext
from grader.diagnosis.repairs.statements import moves, of_lone_expression, other_keywords
from grader.diagnosis.search.fixes import Candidate, EditedCode
from grader.diagnosis.search.replaying import Watched
from grader.diagnosis.watching import FailingTest
from grader.model.assignment import Assignment

_RANKS = {change: rank for rank, change in enumerate(Change)}
_RANKS_GAINED_BY_A_CLUE = 6
_NEVER_EDITED = (ast.FormattedValue, ast.Global, ast.Nonlocal)
# By a word that an edit might add: what that does to a whole argument.
_WHOLE_EXERCISES: dict[str, Callable[[Any], Any]] = {
    "sorted": sorted,
    "sort": sorted,
    "set": lambda items: sorted(set(items)),
    "len": len,
    "sum": sum,
    "::": lambda items: items[::-1],
}


def mending(clue: Clue, code: StudentCode) -> list[Candidate]:
    """Return the edits that take away the mistake which a clue claims to see."""
    edits = [Edit(code.span(m.first)[1], code.span(m.last)[2], m.text) for m in clue.mends]
    return [Candidate(code.source_of(clue.node), Repair(e, Change.VALUE, clue.node)) for e in edits]


class Candidates:
    """Suggests edits of what the first test ran. All the tests have a trace.

    `only_in` has the functions to edit, or nothing for all that ran. Those that are `sound` pass
    tests of their own, so an edit of one is far-fetched.
    """

    def __init__(
        self,
        tests: Sequence[FailingTest],
        code: StudentCode,
        assignment: Assignment,
        only_in: Collection[Any],
        sound: Collection[str],
    ) -> None:
        self._test, self._code, self._only_in, self._sound = tests[0], code, only_in, sound
        self._banned = _banned_words(assignment) | _words_that_do_the_exercise(tests)
        self.known = _knowledge([test.traced for test in tests if test.traced], _texts(tests[0]))

    def learnt(self, edited: EditedCode, case: ReplayCase, watched: Watched) -> Knowledge:
        """Return what is known once the case has been watched with some edits made."""
        call = watched.calls[-1] if watched.calls else None
        if call is None or call.trace is None:
            return self.known
        texts = self.known.texts
        if case["answers"] and type(case["answers"][0]) is str and not case["exact"]:
            texts = case["answers"][0], watched.output
        new, original = (
            _knowledge([TracedCall(edited.code, call, call.trace)], texts),
            edited.originals,
        )
        kinds = {original[node]: kinds for node, kinds in new.kinds.items() if node in original}
        return replace(
            new,
            kinds={**self.known.kinds, **kinds},
            negative=[original[node] for node in new.negative if node in original],
            printed=[(original[node], text) for node, text in new.printed if node in original],
            failed_at=original.get(new.failed_at),
        )

    def ranked(self, known: Knowledge, everywhere: bool) -> Iterator[Candidate]:
        """Return the likeliest first. With `everywhere`, lines that did not run are edited too."""
        code = self._code
        contexts = {s.name: RepairContext(f"{s.text}\n", s.tree, known) for s in code.sources}
        found = []
        places = [pair for pair in _places(self._test, code, everywhere) if self._may_edit(pair[0])]
        for node, has_run in places:
            source = code.source_of(node)
            repairs = _repairs(contexts[source.name], node, has_run)
            if code.function_name(node) in self._sound:
                repairs = (repair._replace(far_fetched=True) for repair in repairs)
            found += [Candidate(source, repair) for repair in repairs]
        main = code.submission.main
        context = contexts[main.name]
        single = [candidate.repair for candidate in found if candidate.source is main]
        joined = *repeated.prints_left_in(context), *repeated.throughout(context, single)
        found += [Candidate(main, repair) for repair in joined]
        found += [mend for clue in self._test.clues for mend in mending(clue, code)]
        own = [node for node, has_run in places if has_run and code.source_of(node) is main]
        own = [node for node in own if code.function_name(node) not in self._sound]
        # The deepest come first, so that a slip is mended where it is, and not made up for later.
        own.sort(key=lambda node: (node.lineno, -code.numbers[node]))
        formulas = (Candidate(main, r) for node in own for r in formulas_of(context, node))
        return self._allowed(itertools.chain(_ranked(found, self._test, known), formulas), contexts)

    def _allowed(
        self, candidates: Iterable[Candidate], contexts: dict[str, RepairContext]
    ) -> Iterator[Candidate]:
        tried = set()
        for candidate in candidates:
            name, edits = candidate.source.name, candidate.repair.edits
            start, end, new = edits[0]
            old = contexts[name].data[start:end].decode(errors="replace")
            is_new = old != new and (name, *edits) not in tried and self._may_edit(candidate.node)
            if is_new and not _adds_any(self._banned, old, new):
                tried.add((name, *edits))
                yield candidate

    def _may_edit(self, node: ast.AST) -> bool:
        home = self._code.home(node)
        is_wanted = not self._only_in or home in self._only_in or isinstance(home, ast.Module)
        return is_wanted and self._code.is_as_written(node)


def _repairs(context: RepairContext, node: ast.AST, has_run: bool) -> Iterator[Repair]:
    if has_run:
        yield from repairs_of(context, node)
    elif isinstance(node, ast.If):  # An `elif` may have been meant to run.
        yield from other_keywords(context, node)
    elif isinstance(node, ast.Expr):  # It may share a slip with a line that did run.
        yield from of_lone_expression(context, node)
    if isinstance(node, ast.stmt):
        yield from moves(context, node)


def _banned_words(assignment: Assignment) -> set[str]:
    rule = assignment.forbidden
    all_bans = [rule.everywhere, *rule.functions.values()] if rule else []
    return {word for bans in all_bans for word in (*bans.names, *bans.methods, *bans.syntax)}


def _words_that_do_the_exercise(tests: Sequence[FailingTest]) -> set[str]:
    """An edit such as putting `sorted` round the answer of a sort would explain nothing."""
    calls = [call for test in tests for call in test.record.known_calls if call.exact and call.args]
    words = set()
    for word, function in _WHOLE_EXERCISES.items() if calls else ():
        with contextlib.suppress(TypeError, KeyError):
            if all(
                call.has_plain_arguments and _is_from(function(call.args[0]), call.answers[0])
                for call in calls
            ):
                words.add(word)
    return words


def _is_from(whole: Any, answer: Any) -> bool:
    """Return whether the answer is all of it or, for a list, its first or last few items."""
    if type(whole) is type(answer) is list:
        return answer in (whole[: len(answer)], whole[::-1][: len(answer)])
    return bool(whole == answer)


def _adds_any(words: set[str], old: str, new: str) -> bool:
    added = words and words.intersection(re.findall(r"\w+|::", new))
    return bool(added and added.difference(re.findall(r"\w+|::", old)))


def _texts(test: FailingTest) -> tuple[str, str]:
    """Return what was expected, and what came instead."""
    call, failure = test.record.call, test.record.row.failure
    if call and not call.exact and list(map(type, (*call.answers, *call.instead))) == [str, str]:
        return call.answers[0], call.instead[0]
    if failure and failure.expected and failure.got:
        return failure.expected.text, failure.got.text
    return "", ""


def _knowledge(calls: Sequence[TracedCall], texts: tuple[str, str]) -> Knowledge:
    kinds: dict[Any, frozenset[str]] = {}
    for traced in calls:
        for node, history in traced.histories.items():
            kinds[node] = history.kinds | kinds.get(node, frozenset())
    first = calls[0]
    failed = first.trace.failed[0] if first.trace.failed else None
    unfinished = failed.unfinished if failed else None
    printed = [event for event in first.trace.events if is_call_to(event.node, "print")]
    return Knowledge(
        kinds=kinds,
        empty=[name for name, value in first.arguments.items() if value.size == 0],
        small=_small_arguments(first),
        unset=[unfinished.id] if isinstance(unfinished, ast.Name) else [],
        raised=any(traced.call.error for traced in calls),
        runs_away=first.call.error == "RecursionError",
        texts=texts,
        negative=[node for node, history in first.histories.items() if history.negative],
        printed=[(event.node, event.name) for event in printed],
        failed_at=failed.statement if failed else None,
    )


def _small_arguments(traced: TracedCall) -> dict[str, int]:
    return {
        name: int(value.text)
        for name, value in traced.arguments.items()
        if value.kind == "int" and re.fullmatch(r"-\d+|[01]", value.text)
    }


def _places(test: FailingTest, code: StudentCode, everywhere: bool) -> Iterator[tuple[Any, bool]]:
    """Yield each node that could be at fault, and whether it ran. If not, it can only be moved."""
    assert test.traced
    used = set(map(last_name, test.traced.ran_any(ast.Name, ast.Attribute)))
    for node in code.nodes:
        if not isinstance(node, ast.expr | ast.stmt) or isinstance(node, _NEVER_EDITED):
            continue
        statement, scope = code.statement(node), code.scope(node)
        is_global = isinstance(statement, ast.Assign) and isinstance(scope, ast.Module)
        if isinstance(node, Function):
            if node in test.ran:
                yield node, True
        elif statement in test.traced.counts or (everywhere and _was_entered(scope, test)):
            if _can_be_edited(node, statement, code):
                yield node, True
        elif node is statement:
            if _was_entered(scope, test):
                yield node, False
        elif is_global and used & names_set(statement):
            yield node, True


def _was_entered(scope: Any, test: FailingTest) -> bool:
    return scope in test.ran if isinstance(scope, Function) else not test.function


def _can_be_edited(node: ast.AST, statement: ast.stmt, code: StudentCode) -> bool:
    """Return False for a docstring, and for a part of an f-string that has no sure place.

    Before Python 3.12, only the fields of an f-string on one line know where they are.
    """
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant):
        return False
    for part, whole in itertools.pairwise([node, *code.ancestors(node)]):
        if isinstance(whole, ast.JoinedStr):
            if whole.lineno != whole.end_lineno or not isinstance(part, ast.FormattedValue):
                return False
        elif isinstance(whole, ast.FormattedValue) and part is not whole.value:
            return False
    return True


def _ranked(found: Sequence[Candidate], test: FailingTest, known: Knowledge) -> list[Candidate]:
    """Put likelier kinds of edit first, and sooner still on a line where something was seen."""
    firm = [clue for clue in test.clues if clue.weight >= Weight.SYMPTOM]
    weight_of_line = {clue.node.lineno: clue.weight for clue in reversed(firm)}
    if known.failed_at:
        weight_of_line.setdefault(known.failed_at.lineno, Weight.SYMPTOM)
    expressions = [clue.node for clue in firm if isinstance(clue.node, ast.expr)]
    expressions = [] if known.runs_away else expressions
    operands = {part for node in expressions for part in ast.iter_child_nodes(node)}

    def sort_key(candidate: Candidate) -> tuple[bool, bool, float]:
        repair = candidate.repair
        weight = weight_of_line.get(repair.node.lineno)
        rank: float = _RANKS[repair.change]
        if repair.alike:  # An edit of just one of the places has its turn first.
            rank += _RANKS[Change.FUNCTION]
        if repair.is_mutation:  # None of these waits for long after the edits of numbers.
            rank = min(rank, _RANKS[Change.NUMBER] + rank / 100)
        if weight is not None:
            rank -= _RANKS_GAINED_BY_A_CLUE
        is_far_fetched = repair.far_fetched and repair.node not in operands
        return weight is not Weight.MISTAKE, is_far_fetched, rank

    return sorted(found, key=sort_key)
