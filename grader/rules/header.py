"""The header of fields at the top of a file."""

from __future__ import annotations

from dataclasses import dataclass

from grader.assignment import HeaderRule
from grader.report import Finding
from grader.submission.model import SourceFile


@dataclass(frozen=True)
class Header:
    problems: tuple[Finding, ...]
    partner: str


def check_header(source: SourceFile, rule: HeaderRule) -> Header:
    optional = (rule.partner_name, rule.partner_id)
    missing = [name for name in rule.fields if name not in optional and name not in source.text]
    return Header(tuple(Finding(f'The header has no "{name}:" line.') for name in missing), "")
