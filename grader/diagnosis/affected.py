"""Which passing tests an edit could break, going by the names that each of them used."""

from __future__ import annotations

import ast
from collections.abc import Collection, Sequence
from functools import cache
from typing import Any

from grader.analysis.named import nodes_reached
from grader.diagnosis.code import Code
from grader.diagnosis.evidence import Evidence


def affected(
    home: Any, passed: Sequence[Evidence], code: Code, outside: Collection[str] = ()
) -> list[Evidence]:
    """By an edit in `home`. The tests `outside` the sandbox have a record of their methods too."""
    trees = [source.runnable for source in code.sources]
    owner = code.parents.get(home)
    unnamed = _called_without_their_names(owner)

    @cache
    def reaches(name: str) -> bool:
        return isinstance(home, ast.Module) or home in nodes_reached(trees, name)

    def names(test: Evidence) -> Collection[str]:
        name = getattr(owner, "name", "")
        if unnamed and test.row.id in outside and name in test.touched:
            return test.touched - {name} | unnamed
        return test.touched or [""]

    return [each for each in passed if any(map(reaches, names(each)))]


def _called_without_their_names(owner: Any) -> set[str]:
    """The special methods of a class that is nothing but its methods. Of any other, none."""
    if not isinstance(owner, ast.ClassDef) or owner.bases or owner.keywords or owner.decorator_list:
        return set()
    parts = owner.body[ast.get_docstring(owner) is not None :]
    methods = [e.name for e in parts if isinstance(e, ast.FunctionDef) and not e.decorator_list]
    return {name for name in methods if name[:2] == "__"} if len(methods) == len(parts) else set()
