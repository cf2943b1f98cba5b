"""An instructor's Canvas gradebook: who is in the class, and which of them a submitter is."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from grader.classroom.exports.model import Student
from grader.classroom.gradebook.spreadsheet import Sheet, heading, read_sheet
from grader.model.assignment import Assignment
from grader.model.errors import UsageError

_EXPECTED = "A roster is the CSV from Canvas's Grades > Export, with the columns Student and ID."
_ASSIGNMENT_COLUMN = re.compile(r"(.*) \((\d+)\)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Enrolled:
    name: str
    id: str
    sis_id: str
    login: str
    section: str
    grade: str  # already in the gradebook for this assignment


@dataclass(frozen=True)
class Roster:
    students: list[Enrolled]
    column: str  # the assignment's heading; empty if the gradebook has none for it
    points_possible: float | None
    other_columns: list[str]
    number: Callable[[str], float]  # reads a number as this file writes them


@dataclass
class Matches:
    found: dict[str, Enrolled]  # by the submitter's id
    by_name: list[str]  # ids of those in `found` for whom a name was all there was to go on
    unmatched: dict[str, str]  # the submitter's id, and why
    possible: set[Enrolled]  # any of these may be one of the unmatched


def read_roster(path: Path, assignment: Assignment, column: str | None) -> Roster:
    sheet = read_sheet(path, lambda headings: {"student", "id"} <= headings, _EXPECTED)
    titles = [title for title in sheet.header if _ASSIGNMENT_COLUMN.fullmatch(title)]
    title = _choose_column(path, titles, assignment, column)
    names = ("student", "id", "sis user id", "sis login id", "section", heading(title) or "\0")
    columns = [sheet.column(name) for name in names]

    students: dict[str, Enrolled] = {}
    points_possible = None
    for line, cells in sheet.rows:
        name, user_id, *others, grade = ("" if at is None else cells[at] for at in columns)
        if heading(name) == "points possible":
            points_possible = _number_or_none(sheet, grade)
        elif user_id and not name:
            raise UsageError(f"{path}, line {line}: the student with the ID {user_id} has no name")
        elif user_id:
            user_id = _user_id(user_id, f"{path}, line {line}")
            sis_id, login, section = others
            first = students.setdefault(
                user_id, Enrolled(name, user_id, sis_id, login, section, grade)
            )
            if first.name != name:
                raise UsageError(f"{path}, line {line}: {first.name} has the ID {user_id} too")
        elif name and any(others):
            raise UsageError(f"{path}, line {line}: {name} has no ID")
    if not students:
        raise UsageError(f"{path}: there are no students in it. {_EXPECTED}")
    return Roster(list(students.values()), title, points_possible, titles, sheet.number)


def _number_or_none(sheet: Sheet, text: str) -> float | None:
    try:
        return sheet.number(text)
    except ValueError:
        return None


def _user_id(text: str, where: str) -> str:
    """Undo a number format, as in `1,234` or `1234.00`."""
    match = re.fullmatch(r"(\d+|\d{1,3}(?:[,.'\s]\d{3})+)(?:[.,]00?)?", text)
    if not match:
        raise UsageError(
            f"{where}: {text!r} is not a Canvas ID. If a spreadsheet changed it, "
            "export the gradebook again and use it without opening it."
        )
    return re.sub(r"\D", "", match[1]).lstrip("0")


def _choose_column(
    path: Path, titles: list[str], assignment: Assignment, chosen: str | None
) -> str:
    if chosen is not None:
        fits = [
            title
            for title in titles
            if heading(chosen) in map(heading, [title, *title[:-1].rsplit(" (", 1)])
        ]
        if not fits:
            known = "; ".join(titles) or "none"
            raise UsageError(f"{path} has no column {chosen!r}. Its assignments: {known}")
    else:
        ours = {" ".join(_words(name)) for name in (assignment.title, assignment.name)} - {""}
        theirs = {title: " ".join(_words(title.rpartition(" (")[0])) for title in titles}
        squashed = {name.replace(" ", "") for name in ours}
        fits = [title for title in titles if theirs[title].replace(" ", "") in squashed] or [
            title for title in titles if any(f" {name} " in f" {theirs[title]} " for name in ours)
        ]
    if len(fits) > 1:
        raise UsageError(
            f"{path}: the grades could go in {' or '.join(map(repr, fits))}. "
            "Say which with --column, by its title or its number."
        )
    return fits[0] if fits else ""


def _words(text: str) -> list[str]:
    """Without case, accents, apostrophes or punctuation."""
    letters = unicodedata.normalize("NFKD", re.sub("['\u2019]", "", text.casefold()))
    return re.findall(r"[^\W_]+", "".join(c for c in letters if not unicodedata.combining(c)))


def _spellings(name: str) -> set[str]:
    """`Doe, Jo Ann` as `doejoann` and `joanndoe`."""
    last, _, first = name.partition(",")
    return {"".join(_words(f"{last} {first}")), "".join(_words(f"{first} {last}"))} - {""}


@cache
def _name_parts(name: str) -> frozenset[str]:
    return frozenset(_words(name))


def may_be_named(student: Enrolled, written: str) -> bool:
    """Whether a name typed in a header fits, with or without middle names."""
    theirs, typed = _name_parts(student.name), _name_parts(written)
    shared = theirs & typed
    return bool(shared) and (theirs == typed or (len(shared) > 1 and shared in (theirs, typed)))


def match_students(roster: Roster, submitters: Iterable[Student]) -> Matches:
    """Pair submitters with the roster. Wherever there is doubt, there is no pair."""
    index: dict[tuple[str, str], list[Enrolled]] = defaultdict(list)
    for enrolled in roster.students:
        keys = [
            ("id", enrolled.id),
            ("sis", _sis(enrolled.sis_id)),
            ("login", enrolled.login.casefold()),
        ]
        for key in keys + [("name", spelling) for spelling in _spellings(enrolled.name)]:
            if key[1]:
                index[key].append(enrolled)

    matches = Matches({}, [], {}, set())
    claims: dict[Enrolled, list[Student]] = defaultdict(list)
    for student in submitters:
        candidates = {found for key in _id_keys(student) for found in index.get(key, ())}
        if not candidates and not student.canvas_id:
            named = {
                found for key in _spellings(student.name) for found in index.get(("name", key), ())
            }
            candidates = {
                found for found in named if not (student.sis_id and found.sis_id.isdigit())
            }
            matches.possible |= named
            matches.by_name.append(student.id)
        if len(candidates) == 1:
            claims[candidates.pop()].append(student)
        elif candidates:
            choices = sorted(f"{found.name} (ID {found.id})" for found in candidates)
            matches.unmatched[student.id] = f"could be {' or '.join(choices)}"
            matches.possible |= candidates
        else:
            matches.unmatched[student.id] = "not found in the roster"

    for enrolled, claimants in claims.items():
        if len(claimants) == 1:
            matches.found[claimants[0].id] = enrolled
            continue
        matches.possible.add(enrolled)
        for student in claimants:
            matches.unmatched[student.id] = (
                f"one of {len(claimants)} submitters who fit {enrolled.name} (ID {enrolled.id})"
            )
    matches.by_name = [student for student in matches.by_name if student in matches.found]
    return matches


def _sis(text: str) -> str:
    return text.casefold().lstrip("0")  # Excel drops the zeros


def _id_keys(student: Student) -> list[tuple[str, str]]:
    if student.self_named:
        return [
            ("id", student.name),
            ("sis", _sis(student.name)),
            ("login", student.name.casefold()),
        ]
    return [
        ("id", student.canvas_id),
        ("sis", _sis(student.sis_id)),
        ("login", student.email.casefold()),
    ]
