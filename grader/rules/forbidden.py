"""The rule against forbidden constructs: where they are, and which subjects depend on them."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from grader.analysis.program import Program, read_program
from grader.analysis.reach import Reach
from grader.analysis.scopes import Scope, Unit
from grader.model.assignment import Assignment, ForbiddenRule
from grader.model.frozen import frozen
from grader.model.report import Finding
from grader.rules.constructs import Construct, find_constructs
from grader.submission.model import Submission

_CONSTRUCTS = {
    "name": "the built-in {}",
    "method": "the method .{}()",
    "import": "the module {}",
}
_SYNTAX = {
    "set-display": "a set written in braces, such as {1, 2}",
    "set-comprehension": "a set comprehension, such as {x for x in items}",
    "list-comprehension": "a list comprehension, such as [x for x in items]",
    "dict-comprehension": "a dict comprehension, such as {x: 0 for x in items}",
    "generator-expression": "a generator expression, such as (x for x in items)",
    "for": "a for loop",
    "while": "a while loop",
    "lambda": "a lambda",
    "global": "a global statement",
}


@frozen
class Violation:
    finding: Finding
    subjects: frozenset[str]  # those that reach it, with "program" for the file run as a whole


def describe(kind: str, name: str) -> str:
    """The sentence for a construct. `kind` is "name", "method", "syntax" or "import"."""
    return f"This uses {_construct(kind, name)}, which is not allowed here."


def find_violations(submission: Submission, assignment: Assignment) -> list[Violation]:
    """One violation for each banned construct on each line, in the order of the source."""
    if assignment.forbidden is None:
        return []
    program = read_program(submission)
    found: dict[tuple[int, int, str, str], Violation] = {}
    for (kind, name, use), message, subjects in _breaches(
        program, assignment, assignment.forbidden
    ):
        module = use.place.module
        line = use.position[0]
        if isinstance(use.node, ast.Attribute) and not use.place.quoted:
            line = use.node.end_lineno or line
        key = (program.modules.index(module), line, kind, name)
        if earlier := found.get(key):
            found[key] = Violation(earlier.finding, earlier.subjects | subjects)
        else:
            location = module.source.location(line, _function_name(use.place.scope))
            found[key] = Violation(Finding(message, location), subjects)
    return [found[key] for key in sorted(found)]


def _breaches(
    program: Program, assignment: Assignment, rule: ForbiddenRule
) -> Iterator[tuple[Construct, str, frozenset[str]]]:
    everywhere = list(find_constructs(program, rule.everywhere))
    if not (everywhere or rule.functions):
        return
    reach = Reach(program, assignment)
    reached = reach.by_subject()

    def subjects_reaching(units: set[Unit]) -> frozenset[str]:
        return frozenset(subject for subject in reached if units & reached[subject])

    for construct in everywhere:
        message = describe(construct.kind, construct.name)
        yield construct, message, subjects_reaching({construct.use.place.unit})
    for function, bans in rule.functions.items():
        # A ban may name a method without its class.
        names = [each.name for each in assignment.required if each.name.endswith(f".{function}")]
        for name in (function, *names):
            covered = reach.from_name(name)
            # Others may use the same helper freely, unless they go through this function.
            subjects = subjects_reaching(set(reach.own_units(name)))
            for construct in find_constructs(program, bans):
                if construct.use.place.unit in covered:
                    what = _construct(construct.kind, construct.name)
                    message = f"This uses {what}, which is not allowed in {name} or its helpers."
                    yield construct, message, subjects


def _construct(kind: str, name: str) -> str:
    if kind == "syntax":
        return _SYNTAX.get(name, name)
    return _CONSTRUCTS.get(kind, "{}").format(name)


def _function_name(scope: Scope | None) -> str:
    while scope:
        if isinstance(scope.node, ast.FunctionDef | ast.AsyncFunctionDef):
            return scope.node.name
        scope = scope.parent
    return ""
