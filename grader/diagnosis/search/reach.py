"""Which passing tests an edit could break."""

from __future__ import annotations

import ast
from collections.abc import Collection, Sequence
from functools import cache
from typing import Any

from grader.analysis.named import nodes_reached
from grader.diagnosis.code import StudentCode, body_after_docstring
from grader.diagnosis.evidence import TestRecord


def could_reach(
    home: Any, passed: Sequence[TestRecord], code: StudentCode, outside: Collection[str]
) -> list[TestRecord]:
    """Return the tests that could reach the function `home`, going by the names that they used.

    `outside` has the ids of the tests outside the sandbox, whose use of each method is known too.
    """
    owner = code.parents.get(home)
    special = _special_methods(owner)

    @cache
    def reaches(name: str) -> bool:
        return isinstance(home, ast.Module) or home in nodes_reached(code.trees, name)

    def names_used(test: TestRecord) -> Collection[str]:
        if owner and special and test.row.id in outside and owner.name in test.touched:
            # To use the class reaches only the methods that are called without their names.
            return (test.touched - {owner.name}) | special
        return test.touched or [""]

    return [test for test in passed if any(map(reaches, names_used(test)))]


def _special_methods(owner: Any) -> set[str]:
    """Return those of a class that is nothing but plain methods. Anything else has none."""
    if not isinstance(owner, ast.ClassDef) or owner.bases or owner.keywords or owner.decorator_list:
        return set()
    names = set()
    for part in body_after_docstring(owner):
        if not isinstance(part, ast.FunctionDef) or part.decorator_list:
            return set()
        names.add(part.name)
    return {name for name in names if name.startswith("__")}
