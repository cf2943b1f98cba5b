"""What the marking page shows. The browser gets finished HTML, in which every value is escaped."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from grader.classroom.store.codec import decode, encode
from grader.classroom.store.index import Listed
from grader.classroom.store.marks import Current, Value
from grader.classroom.store.totalling import totalled
from grader.formats.html import environment, listings
from grader.formats.text import points, printable
from grader.formats.view import view_of
from grader.marking.desk import CLASH, UNMARKED, Desk, Work
from grader.marking.groups import Group, Member
from grader.marking.listing import coloured_lines
from grader.model.frozen import frozen
from grader.model.report import Report

TEMPLATES = Path(__file__).with_name("templates")
_LINES_AROUND = 3


@frozen
class Given:
    """A comment on the work that is shown."""

    key: str
    current: Current
    reusable: str
    words: Value


@frozen
class Views:
    desk: Desk
    hide_names: bool

    def name(self, work: Work) -> str:
        if self.hide_names:
            return f"Student {work.key[:4].upper()}"
        return printable(" and ".join(who.name for who in work.team))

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
                "state": (state := self.desk.state(work)),
                "points": "" if state in (UNMARKED, CLASH) else self._points_by_hand(work),
            }
            for work in ordered
        ]

    def work(self, work: Work) -> str:
        desk, report = self.desk, work.report
        shown = _with_files_numbered(report) if self.hide_names else report
        view, marks, reusables = (
            view_of(shown, student_view=False),
            desk.marks(work),
            desk.reusables(),
        )
        files = [name for name, _ in report.sources]
        given: dict[tuple[int, int], list[Given]] = defaultdict(list)  # by file and line
        for _, key, current in desk.book.comments(work.ids):
            own = current.value or Value()
            words = reusables.get(own.reusable, Current()).value if own.reusable else own
            if words:
                place = own.anchor.found_in(report)
                at = (files.index(place.file), place.line) if place else (0, 0)
                given[at].append(Given(key, current, own.reusable, words))
        return self._render(
            "work.html",
            work=work,
            view=view,
            state=desk.state(work),
            marks=marks,
            total=totalled(report, marks, None, ()),
            current={it.id: desk.book.points(work.id, work.ids, it.id) for it in desk.book.items},
            files=[
                (listing, coloured_lines(text, self._hidden(work)))
                for listing, (_, text) in zip(
                    listings(shown.sources, view), report.sources, strict=True
                )
            ],
            given=dict(given),
            counts=Counter(self._reusables_of(work)),
        )

    def groups(self, groups: Sequence[Group]) -> str:
        has = {
            group.key: Counter(
                key for member in group.members.values() for key in self._reusables_of(member.work)
            )
            for group in groups
        }
        return self._render("groups.html", groups=groups, has=has)

    def excerpt(self, member: Member) -> list[tuple[int, object]]:
        if not member.line:
            return []
        code = member.work.report.sources[member.file][1]
        lines = list(enumerate(coloured_lines(code, self._hidden(member.work)), 1))
        around = _LINES_AROUND if member.line == member.last_line else 0
        return [*lines[max(member.line - 1 - around, 0) : member.last_line + around]]

    def _reusables_of(self, work: Work) -> set[str]:
        comments = self.desk.book.comments(work.ids)
        return {current.value.reusable for _, _, current in comments if current.value}

    def _hidden(self, work: Work) -> Sequence[Listed]:
        partner = Listed("", work.report.partner, "")
        return (*work.team, partner) if self.hide_names else ()

    def _points_by_hand(self, work: Work) -> str:
        marks = self.desk.marks(work)
        return points(sum(marks.score(mark) or 0 for mark in marks.items)) if marks.items else ""

    def _render(self, template: str, **values: object) -> str:
        desk = self.desk
        uses = Counter(key for work in desk.works.values() for key in self._reusables_of(work))
        titles = {item.id: item.title for item in desk.book.items}
        return (
            environment(TEMPLATES)
            .get_template(template)
            .render(views=self, reusables=desk.reusables(), uses=uses, titles=titles, **values)
        )


def _with_files_numbered(report: Report) -> Report:
    """Students put their names in their files' names, which the results repeat in many places."""
    data = encode(report)
    for number, (name, _) in enumerate(report.sources, 1):
        if "." in name:  # so that it cannot be part of a field's name
            data = data.replace(json.dumps(name)[1:-1].encode(), b"file%d.py" % number)
    return decode(Report, data)
