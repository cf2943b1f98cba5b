"""Style faults that cost points, and remarks that do not."""

from __future__ import annotations

import ast
from dataclasses import dataclass

from grader.report import Finding
from grader.submission.model import Submission

KINDS = 4


@dataclass(frozen=True)
class Style:
    faults: tuple[Finding, ...]
    kinds_broken: int
    notes: tuple[Finding, ...]


def check_style(submission: Submission) -> Style:
    faults = tuple(
        Finding("Name the error that this except is for.", source.location(node.lineno))
        for source in submission.sources
        for node in ast.walk(source.tree)
        if isinstance(node, ast.ExceptHandler) and node.type is None
    )
    return Style(faults, int(bool(faults)), ())
