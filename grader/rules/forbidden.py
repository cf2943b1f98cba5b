"""Constructs that an assignment bans."""

from __future__ import annotations

import ast
from dataclasses import dataclass

from grader.assignment import Assignment
from grader.report import Finding
from grader.submission.model import Submission


@dataclass(frozen=True)
class Violation:
    finding: Finding
    subjects: frozenset[str]


def describe(kind: str, name: str) -> str:
    return f"This assignment does not allow the {kind} {name}."


def find_violations(submission: Submission, assignment: Assignment) -> list[Violation]:
    if assignment.forbidden is None:
        return []
    subjects = {required.name: required.subject for required in assignment.required}
    found = []
    for statement in submission.main.tree.body:
        subject = subjects.get(getattr(statement, "name", ""))
        for node in ast.walk(statement):
            if isinstance(node, ast.Name) and node.id in assignment.forbidden.everywhere.names:
                finding = Finding(describe("name", node.id), submission.main.location(node.lineno))
                found.append(Violation(finding, frozenset([subject] if subject else [])))
    return found
