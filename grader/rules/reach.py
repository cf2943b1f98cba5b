"""Which required functions need which."""

from __future__ import annotations

import ast

from grader.assignment import Assignment
from grader.submission.model import Submission


def uses(submission: Submission, assignment: Assignment) -> dict[str, frozenset[str]]:
    """For each subject, the other subjects that it reaches."""
    subjects = {required.name: required.subject for required in assignment.required}
    found = dict.fromkeys(subjects.values(), frozenset[str]())
    for node in submission.main.tree.body:
        if isinstance(node, ast.FunctionDef) and node.name in subjects:
            names = {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}
            others = names & subjects.keys() - {node.name}
            found[subjects[node.name]] = frozenset(subjects[name] for name in others)
    return found
