"""An edit of the student's code, and the code as it is with some edits made."""

from __future__ import annotations

import ast
import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from grader.analysis.edits import Edit
from grader.diagnosis.child.messages import ModuleEdit
from grader.diagnosis.clues import Clue, Weight
from grader.diagnosis.code import StudentCode, with_sources
from grader.diagnosis.repairs.context import Change, Repair
from grader.submission.model import SourceFile, Submission


@dataclass(frozen=True)
class Candidate:
    """A repair of one of the student's files."""

    source: SourceFile
    repair: Repair

    @property
    def node(self) -> Any:
        return self.repair.node

    @property
    def is_formula(self) -> bool:
        return self.repair.change is Change.FORMULA

    def clashes_with(self, other: Candidate) -> bool:
        """Return whether the two touch the same text, or are about the same thing."""
        pairs = ((mine, theirs) for mine in self.repair.edits for theirs in other.repair.edits)
        touch = any(mine.start <= theirs.end and theirs.start <= mine.end for mine, theirs in pairs)
        return self.source is other.source and (touch or self.node is other.node)

    def from_each_place(self) -> list[Candidate]:
        """Return the same edits, pointing in turn at each line that they change."""
        places = [self.repair._replace(alike=()), *self.repair.alike]
        leads = {place.node.lineno: place for place in reversed(places)}
        return [
            replace(self, repair=lead._replace(alike=tuple(p for p in places if p is not lead)))
            for lead in reversed(leads.values())
        ]

    def in_fewer_places(self) -> list[tuple[Candidate, ...]]:
        """Return what is left of it without each of its places in turn, which may be nothing."""
        places = [self.repair._replace(alike=()), *self.repair.alike]
        rests = [[place for place in places if place is not dropped] for dropped in places]
        repairs = [rest[0]._replace(alike=tuple(rest[1:])) for rest in rests if rest]
        return [(), *((replace(self, repair=repair),) for repair in repairs)]

    def mistake_among(self, clues: Iterable[Clue], code: StudentCode) -> Clue | None:
        """Return a mistake that was seen on the line that this is about."""
        for clue in clues:
            for node in (clue.node, clue.related) if clue.weight is Weight.MISTAKE else ():
                if node and node.lineno == self.node.lineno and code.source_of(node) is self.source:
                    return clue
        return None


def replacing(node: Any, text: str, code: StudentCode, change: Change = Change.VALUE) -> Candidate:
    _, start, end = code.span(node)
    return Candidate(code.source_of(node), Repair(Edit(start, end, text), change, node))


def one_to_a_line(edits: Sequence[Candidate], code: StudentCode) -> tuple[Candidate, ...]:
    """Join edits of one expression or simple statement, which a student sees as one mistake."""
    joined: dict[ast.AST, Candidate] = {}
    for edit in edits:
        key = code.statement(edit.node) if isinstance(edit.node, ast.expr) else edit.node
        if first := joined.get(key):
            around = [edit.node, *code.ancestors(edit.node)]
            node = next(n for n in (first.node, *code.ancestors(first.node)) if n in around)
            alike = (*first.repair.alike, edit.repair._replace(alike=()), *edit.repair.alike)
            edit = replace(first, repair=first.repair._replace(node=node, alike=alike))
        joined[key] = edit
    return tuple(joined.values())


def for_sandbox(candidates: Sequence[Candidate]) -> list[ModuleEdit]:
    return [(made.source.module, *edit) for made in candidates for edit in made.repair.edits]


def _edits_of(source: SourceFile, candidates: Sequence[Candidate]) -> list[Edit]:
    return [edit for made in candidates if made.source is source for edit in made.repair.edits]


def _edited(source: SourceFile, candidates: Sequence[Candidate]) -> str:
    data = f"{source.text}\n".encode()
    for start, end, text in sorted(_edits_of(source, candidates), reverse=True):
        data = data[:start] + text.encode() + data[end:]
    return data.decode()


def with_edits(submission: Submission, candidates: Sequence[Candidate]) -> Submission:
    """Return a copy of the submission with the edits made."""

    def changed(source: SourceFile) -> SourceFile:
        if not _edits_of(source, candidates):
            return source
        text = _edited(source, candidates)
        tree = ast.parse(text)
        return replace(source, text=text, tree=tree, runnable=tree)

    return with_sources(submission, changed)


def difference(candidates: Sequence[Candidate]) -> str:
    """Return the lines that the edits change, as in a diff."""
    shown = []
    for source in dict.fromkeys(candidate.source for candidate in candidates):
        edited = _edited(source, candidates).split("\n")
        diff = difflib.unified_diff([*source.lines, ""], edited, n=len(edited), lineterm="")
        lines = list(diff)[3:]  # after the diff's own headings
        changed = [number for number, line in enumerate(lines) if line[0] != " "]
        first, last = changed[0], changed[-1]
        # A line that is only added, or moved, means little without the line that it follows.
        if first and lines[first].startswith("+"):
            first -= 1
        shown += [line for line in lines[first : last + 1] if line[1:].strip()]
    return "\n".join(shown)


class EditedCode:
    """The student's code with some edits made, and which of its nodes stand for which of theirs."""

    def __init__(self, original: StudentCode, candidates: Sequence[Candidate]) -> None:
        self._original = original
        self._edits = {source.name: _edits_of(source, candidates) for source in original.sources}
        self.code = original
        if candidates:
            self.code = StudentCode(with_edits(original.submission, candidates))

    def _span_now(self, node: ast.AST) -> tuple[str, int, int] | None:
        """Return where an original node has got to, unless it is only a part of an edit."""
        name, start, end = self._original.span(node)
        new_start, new_end = start, end
        for low, high, text in self._edits[name]:
            growth = len(text.encode()) - (high - low)
            if start <= low and high <= end:
                new_end += growth
            elif high <= start:
                new_start, new_end = new_start + growth, new_end + growth
            elif low < start or (low < end and not isinstance(node, ast.stmt)):
                return None
        return name, new_start, new_end

    def in_place_of(self, node: ast.expr) -> Any:
        """Return the expression that stands where an original one did, or None."""
        span = self._span_now(node)
        if span is None:
            return None
        name, start, end = span
        for other in self.code.all(ast.expr):  # The outermost come first.
            file, low, high = self.code.span(other)
            if file == name and start <= low and high <= end:
                return other
        return None

    @cached_property
    def originals(self) -> dict[Any, Any]:
        """By each of its statements and expressions that is still the student's: their own node."""
        if self.code is self._original:
            return {node: node for node in self.code.nodes}

        def key(node: ast.AST, span: tuple[str, int, int]) -> tuple[Any, ...]:
            return (type(node), *span[: 2 if isinstance(node, ast.stmt) else 3])

        theirs = {}
        for node in (*self._original.all(ast.stmt), *self._original.all(ast.expr)):
            if span := self._span_now(node):
                theirs[key(node, span)] = node
        ours = (*self.code.all(ast.stmt), *self.code.all(ast.expr))
        keys = {node: key(node, self.code.span(node)) for node in ours}
        return {node: theirs[found] for node, found in keys.items() if found in theirs}
