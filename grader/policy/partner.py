"""A note when the header and the group submission disagree about a partner."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from grader.model.report import Finding, Report


def with_partner_note(report: Report, names: Sequence[str]) -> Report:
    note = _disagreement(report, names)
    return replace(report, notes=(*report.notes, Finding(note))) if note else report


def same_person(one: str, other: str) -> bool:
    """Allows for case, accents, order, middle names, initials, short forms and a slip in typing."""
    fewer, more = sorted((_words(one), _words(other)), key=len)
    if not fewer:
        return False
    if "".join(fewer) == "".join(more):
        return True
    matched = [word for word in fewer if any(_same_word(word, theirs) for theirs in more)]
    return len(matched) >= min(len(fewer), 2) and any(len(word) > 1 for word in matched)


def _disagreement(report: Report, names: Sequence[str]) -> str:
    if not report.partner:
        if len(names) > 1 and _file_was_read(report):
            return (
                "This is a group submission, but your header names no partner. "
                "Add your partner to the header."
            )
        return ""
    if not names or (len(names) > 1 and _may_include(names, report.partner)):
        return ""
    if len(names) == 1 and same_person(report.partner, names[0]):
        return (
            f"Your header names {report.partner} as the partner, but nobody else is in this "
            "submission. If you worked in a pair, add the other person to it on Gradescope."
        )
    return (
        f"Your header names {report.partner} as your partner, but they are not in this "
        "submission. Add them to it as a group member on Gradescope, so they get the grade too."
    )


def _file_was_read(report: Report) -> bool:
    """Where it was not, every row has the same failure, and the header may well name someone."""
    failures = {row.failure for row in report.rows if row.visible}
    return None in failures or len(failures) > 1


def _may_include(names: Sequence[str], partner: str) -> bool:
    return any(not name or same_person(partner, name) for name in names)


def _words(name: str) -> list[str]:
    letters = unicodedata.normalize("NFKD", name.casefold())
    plain = "".join(char for char in letters if not unicodedata.combining(char))
    return re.findall(r"[^\W\d_]+", re.sub("['\u2019]", "", plain))


def _same_word(one: str, other: str) -> bool:
    if one.startswith(other) or other.startswith(one):
        return True
    return SequenceMatcher(None, one, other).ratio() >= 0.8
