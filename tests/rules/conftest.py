import ast
from pathlib import Path
from textwrap import dedent

import pytest

from grader.model.assignment import Assignment, Required
from grader.submission.model import SourceFile, Submission


def _source(module, text):
    text = dedent(text)
    tree = ast.parse(text)
    return SourceFile(f"{module}.py", module, text, tree, tree)


@pytest.fixture
def submit():
    """A submission from the text of `work.py`, with helper modules as keywords."""

    def submit(text, **helpers):
        return Submission(_source("work", text), tuple(map(_source, helpers, helpers.values())))

    return submit


@pytest.fixture
def assign():
    """An assignment that requires names such as "merge(left, right)"."""

    def assign(*names, **settings):
        required = []
        for text in names:
            name, parenthesis, rest = text.partition("(")
            parameters = tuple(rest.rstrip(")").replace(",", " ").split())
            required.append(Required(name, parameters if parenthesis else None))
        return Assignment("work", Path("work"), "Work", "work.py", (), tuple(required), **settings)

    return assign
