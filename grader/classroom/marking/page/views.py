"""What the marking page shows. The browser gets finished HTML, in which every value is escaped."""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from pygments import token
from pygments.lexers.python import PythonLexer
from pygments.token import is_token_subtype

from grader.classroom.exhibits import showing
from grader.classroom.marking.book import PlacedComment, StudentMarks, side_of
from grader.classroom.marking.log import MarkValue
from grader.classroom.marking.page.actions import ShownWork
from grader.classroom.marking.page.desk import CLASH, MarkingDesk, Work
from grader.classroom.marking.page.groups import Group, GroupMember
from grader.classroom.marking.page.reading import named_rows, shown_files
from grader.classroom.marking.undoing import action_of, last_action
from grader.classroom.store.anchors import EXHIBITS, Anchor
from grader.classroom.store.codec import decode, encode
from grader.classroom.store.index import ListedStudent
from grader.classroom.store.ledger import HandMarks, ItemMark, Ledger, row_key
from grader.formats.faults import find_faults
from grader.formats.html import environment, listings
from grader.formats.text import points, printable
from grader.formats.view import view_of
from grader.model.assignment import ManualItem
from grader.model.report import Exhibit, ExhibitKind, Report

TEMPLATES = Path(__file__).with_name("templates")
_LINES_AROUND = 3
HIDDEN = "\u2592\u2592\u2592"
_COLOURS = (
    (token.Comment, "remark"),
    (token.String.Doc, "remark"),
    (token.String, "text"),
    (token.Number, "figure"),
    (token.Keyword, "keyword"),
    (token.Operator.Word, "keyword"),
    (token.Name.Function, "defined"),
    (token.Name.Class, "defined"),
    (token.Name.Builtin, "builtin"),
)
_PERSONAL = re.compile(
    r"(?<!\w)((?:name|author|partner|student|e?id|netid|e-?mail|login)s?\s*[:=]\s*)[^\n]*[^\s\"']"
    r"|[\w.+-]+@[\w.-]+",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class PointsBackOffer:
    """Some tests that points can be given back for."""

    title: str
    rows: list[str]
    line: str = ""  # the file's number and the line that their failure points to, as `0:12`
    is_likely: bool = False


@dataclass(frozen=True)
class PageRenderer:
    """Renders the parts of the page for one request."""

    desk: MarkingDesk
    hide_names: bool
    marker: str
    only: ManualItem | None = None  # the item that the marker is going through

    def name(self, work: Work) -> str:
        if self.hide_names:
            return f"Student {work.key[:4].upper()}"
        return printable(" and ".join(who.name for who in work.team))

    def whose(self, work: Work, member: ListedStudent) -> str:
        if len(work.team) == 1:
            return ""
        if self.hide_names:
            return f" for member {work.team.index(member) + 1}"
        return f" for {member.name}"

    def anonymous(self, work: Work, text: str) -> str:
        return without_names(text, self._hidden(work))

    def _anonymous_exhibit(self, work: Work, exhibit: Exhibit) -> Exhibit:
        if not self.hide_names or exhibit.kind is ExhibitKind.PICTURE:
            return exhibit
        text = _PERSONAL.sub(lambda found: (found[1] or "") + HIDDEN, exhibit.content)
        return replace(exhibit, content=self.anonymous(work, text))

    def old_line(self, work: Work, anchor: Anchor) -> str:
        if anchor.exhibit:
            return (
                anchor.source.replace(anchor.file, "a file") if self.hide_names else anchor.source
            )
        pieces = coloured_lines(anchor.source.strip(), self._hidden(work))[0]
        return "".join(piece.text for piece in pieces)

    def place(self, work: Work, file: int = 0, line: int = 0) -> str:
        """Return the JSON that the page sends back with a change, to say what its marker saw."""
        place = ShownWork(work.key, work.code, work.results, self.desk.version(work), file, line)
        return encode(place).decode()

    @cached_property
    def class_list(self) -> list[dict[str, Any]]:
        works = self.desk.works.values()
        # In order of name, a hidden name could be guessed from its place.
        ordered = sorted(works, key=lambda work: work.key) if self.hide_names else works
        return [
            {
                "key": work.key,
                "name": self.name(work),
                "sections": sorted({who.section for who in work.team} - {""}),
                "markers": self.desk.markers(work),
                "state": self.state(work),
                "points": self.points_by_hand(work),
            }
            for work in ordered
        ]

    def state(self, work: Work) -> str:
        return self.desk.state(work, self.only.id if self.only else "")

    def points_by_hand(self, work: Work) -> str:
        if self.only:
            score = self.desk.marks(work).agreed.score(self.only.id)
            return points(score) if score is not None and self.state(work) != CLASH else ""
        ledger = self.desk.ledger(work)
        scores = [row.score for row in ledger.report.rows if row.by_hand]
        return points(sum(scores)) if scores and ledger.is_marked and not ledger.disputes else ""

    def total(self, ledger: Ledger) -> str:
        if ledger.holds:
            return "held"
        if not ledger.is_marked:
            return "to mark"
        return f"{points(ledger.total)}/{points(ledger.report.max_score)}"

    def fields(self, marks: StudentMarks, item: ManualItem) -> HandMarks:
        """Return the marks for an item's fields. In a clash, they are the marker's own side."""
        if item.id not in marks.clashes:
            return marks.settled
        side = side_of(self.marker, marks.clashes[item.id])
        return side.marks.as_given if side else HandMarks(tuple(map(ItemMark, marks.book.items)))

    def work(self, work: Work, token: str) -> str:
        desk, report, marks = self.desk, work.report, self.desk.marks(work)
        shown = _with_files_numbered(report) if self.hide_names else report
        view = view_of(shown, student_view=False)
        coloured = [coloured_lines(text, self._hidden(work)) for _, text in report.sources]
        exhibits = [self._anonymous_exhibit(work, exhibit) for exhibit in report.exhibits or ()]
        files = shown_files(report, listings(shown.sources, view), coloured, exhibits)
        if self.hide_names:
            files = [
                replace(file, title=f"file{number}{PurePosixPath(file.name).suffix}")
                if number > len(report.sources)
                else file
                for number, file in enumerate(files, 1)
            ]
        totals = [(member, self.total(desk.ledger(work, member))) for member in work.team]
        return self._render(
            "work.html",
            work=work,
            place=self.place(work),
            view=view,
            state=self.state(work),
            marks=marks,
            ledger=desk.ledger(work),
            others=[(member, total) for member, total in totals if total != totals[0][1]],
            last_action=last_action(marks.history),
            files=files,
            named=named_rows(report, files, self.only) if self.only else None,
            as_html=showing.as_html,
            token=token,
            given=_by_line(marks.agreed.given, report),
            has=self._reusables_by_work[work.key],
            offers=list(_offers(report)),
            deleted=list(self._deleted()),
        )

    def groups(self, groups: Sequence[Group]) -> str:
        has = self._reusables_by_work
        shared = {
            group.key: set.intersection(*(has[key] for key in group.members)) for group in groups
        }
        listed = {work["key"]: work for work in self.class_list}
        return self._render("groups.html", groups=groups, has=has, shared=shared, listed=listed)

    def offers_for(self, group: Group) -> list[PointsBackOffer]:
        """List the tests that a function's group can get points back for, by subject."""
        if group.about:
            return []
        rows: dict[str, dict[str, None]] = defaultdict(dict)
        for member in group.members.values():
            for row in member.work.report.rows:
                if row.score < row.max_score:
                    rows[row.subject or row.name][row_key(row)] = None
        return [
            PointsBackOffer(subject, list(keys), is_likely=subject == group.function.strip("_"))
            for subject, keys in rows.items()
        ]

    def excerpt(self, member: GroupMember) -> list[tuple[int, object]]:
        if not member.line:
            return []
        code = member.work.report.sources[member.file][1]
        around = _LINES_AROUND if member.line == member.last_line else 0
        lines = enumerate(_lines_in_colour(code, self._hidden(member.work)), 1)
        return [*islice(lines, max(member.line - 1 - around, 0), member.last_line + around)]

    @cached_property
    def _reusables_by_work(self) -> dict[str, set[str]]:
        return {
            key: {given.value.reusable for given in self.desk.marks(work).agreed.given} - {""}
            for key, work in self.desk.works.items()
        }

    def _deleted(self) -> Iterator[tuple[str, MarkValue]]:
        """Yield the action that deleted each reusable comment, and what the comment said."""
        bank = self.desk.book.bank
        for subject, current in bank.all_current.items():
            said = [
                change.value
                for change in bank.changes
                if change.subject == subject and change.value
            ]
            if current.changes and not current.value and said:
                yield action_of(current.changes[-1]), said[-1]

    def _hidden(self, work: Work) -> Sequence[ListedStudent]:
        partner = ListedStudent("", work.report.partner, "")
        return (*work.team, partner) if self.hide_names else ()

    def _render(self, template: str, **values: object) -> str:
        book = self.desk.book
        uses = Counter(key for keys in self._reusables_by_work.values() for key in keys)
        titles = {item.id: item.title for item in book.items}
        return (
            environment(TEMPLATES, showing.TEMPLATES)
            .get_template(template)
            .render(views=self, reusables=book.reusables(uses), uses=uses, titles=titles, **values)
        )


def _by_line(
    comments: Sequence[PlacedComment], report: Report
) -> dict[tuple[int, int], list[PlacedComment]]:
    """Sort comments by file number and line. Those with no line in this code are at (0, 0)."""
    files = [name for name, _ in report.sources]
    found: dict[tuple[int, int], list[PlacedComment]] = {}
    for given in comments:
        place = given.anchor.found_in(report)
        line = (files.index(place.file), place.line) if place else (0, 0)
        if given.anchor.exhibit and (number := given.anchor.exhibit_in(report)):
            line = (EXHIBITS, number)
        found.setdefault(line, []).append(given)
    return found


def _offers(report: Report) -> Iterator[PointsBackOffer]:
    files = [name for name, _ in report.sources]
    for fault in find_faults(report.rows):
        place = fault.failure.location
        line = f"{files.index(place.file)}:{place.line}" if place and place.file in files else ""
        yield PointsBackOffer(fault.heading, [row_key(row) for row in fault.rows], line)


def _with_files_numbered(report: Report) -> Report:
    """Rename the files throughout a report, since students put their own names in them."""
    data = encode(report)
    for number, (name, _) in enumerate(report.sources, 1):
        if "." in name:  # so that it cannot be part of a field's name
            data = data.replace(json.dumps(name)[1:-1].encode(), b"file%d.py" % number)
    return decode(Report, data)


class ColouredText(NamedTuple):
    colour: str
    text: str


def coloured_lines(code: str, hide: Sequence[ListedStudent] = ()) -> list[list[ColouredText]]:
    """Split code into lines of coloured text, without the names of those in `hide`."""
    return list(_lines_in_colour(code, hide))


def _lines_in_colour(code: str, hide: Sequence[ListedStudent]) -> Iterator[list[ColouredText]]:
    line: list[ColouredText] = []
    for _, kind, text in PythonLexer().get_tokens_unprocessed(code.removesuffix("\n")):
        colour = _colour_of(kind)
        for index, part in enumerate(text.split("\n")):
            if index:
                yield line
                line = []
            if hide and colour == "remark":
                part = _PERSONAL.sub(lambda found: (found[1] or "") + HIDDEN, part)
            if hide and colour in ("remark", "text"):
                part = without_names(part, hide)
            line.append(ColouredText(colour, part))
    yield line


@cache
def _colour_of(kind: Any) -> str:
    return next((name for family, name in _COLOURS if is_token_subtype(kind, family)), "")


def without_names(text: str, people: Sequence[ListedStudent]) -> str:
    words = {word for who in people for word in re.findall(r"[^\W_]{2,}", who.name)}
    words |= {who.id for who in people if len(who.id) > 3}
    pattern = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
    return re.sub(rf"(?i)(?<![^\W_])(?:{pattern})(?![^\W_])", HIDDEN, text) if words else text
