"""From the tests' report to a student's total: hand marks, then lateness, then adjustments."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from grader.formats.text import counted, points
from grader.model.assignment import ManualItem
from grader.model.cells import located
from grader.model.digests import digest
from grader.model.frozen import frozen
from grader.model.report import BY_HAND, Adjustment, Finding, Location, Report, Row
from grader.policy.late import Lateness, charged


@frozen
class Comment:
    """A marker's words, and what they are worth."""

    text: str
    points: float = 0  # negative for a deduction
    item: str = ""  # whose points it changes; empty for those of the tests


@frozen
class Anchor:
    """The line that a comment is about. With no line, it is about the whole work."""

    file: str = ""
    line: int = 0
    source: str = ""

    def found_in(self, report: Report) -> Location | None:
        """The nearest line with the same text, since the student may have sent a new file."""
        files = dict(report.sources)
        name = self.file if self.file in files else next(iter(files), "")
        lines = enumerate(files.get(name, "").split("\n"), 1)
        same = [(number, text) for number, text in lines if text.strip() == self.source.strip()]
        if not (self.line and same):
            return None
        return located(name, files[name], *min(same, key=lambda pair: abs(pair[0] - self.line)))


@frozen
class Applied:
    """A comment that one student has. Its points count once, however many lines it is on."""

    comment: Comment
    anchors: tuple[Anchor, ...]
    code: str = ""  # the digest of the code that it was given to


@frozen
class ItemMark:
    item: ManualItem
    points: float | None = None  # before the comments' deductions; None until it is marked
    comment: str = ""
    code: str = ""  # the digest of the code that was marked


@frozen
class HandMarks:
    items: tuple[ItemMark, ...] = ()
    comments: tuple[Applied, ...] = ()
    clash: bool = False  # markers disagree about one of them

    @property
    def are_complete(self) -> bool:
        return not self.clash and all(mark.points is not None for mark in self.items)

    def from_comments(self, item: str) -> float:
        return sum(each.comment.points for each in self.comments if each.comment.item == item)

    def score(self, mark: ItemMark) -> float | None:
        if mark.points is None:
            return None
        net = mark.points + self.from_comments(mark.item.id)
        return round(min(max(net, 0), mark.item.points), 4)

    def is_cut(self, mark: ItemMark) -> bool:
        """Its item is worth less than when it was given. Points back may pass the maximum."""
        deducted = min(0, self.from_comments(mark.item.id))
        return round((mark.points or 0) + deducted, 4) > mark.item.points

    def are_of_other_code(self, report: Report) -> bool:
        marked = [mark.code for mark in self.items if mark.points is not None]
        marked += [each.code for each in self.comments]
        return bool(marked) and set(marked) != {code_digest(report)}


def code_digest(report: Report) -> str:
    """It outlasts a change of the tests, of the grader or of a file's name."""
    return digest(ascii([text for _, text in report.sources]).encode())


def totalled(
    report: Report, marks: HandMarks, late: Lateness | None, adjustments: tuple[Adjustment, ...]
) -> Report:
    """An item that is not yet marked has no row."""
    on_tests = tuple(_on_the_tests(report, marks))
    report = replace(
        report,
        rows=(*report.rows, *_rows(report, marks)),
        notes=(*report.notes, *_notes(report, marks, "")),
        adjustments=(*report.adjustments, *on_tests),
    )
    earned = max(0, sum(row.score for row in report.rows) + sum(each.points for each in on_tests))
    report = charged(report, late, earned)
    some_hidden = not all(row.visible for row in report.rows)
    in_points = (
        Adjustment(
            round(earned * each.percent / 100, 4) + 0,
            f"{each.reason} ({points(abs(each.percent))}% of the points you earn)",
            reveals_total=some_hidden,
        )
        if each.percent
        else each
        for each in adjustments
    )
    return replace(report, adjustments=(*report.adjustments, *in_points))


def _rows(report: Report, marks: HandMarks) -> Iterator[Row]:
    for mark in marks.items:
        if (score := marks.score(mark)) is not None:
            item = mark.item
            own = [Finding(mark.comment)] if mark.comment else []
            notes = (*own, *_notes(report, marks, item.id))
            row = Row("", item.title, (item.id,), item.points, notes=notes, id=BY_HAND + item.id)
            yield replace(row.passing(), score=score)


def _notes(report: Report, marks: HandMarks, item: str) -> Iterator[Finding]:
    for applied in marks.comments:
        comment = applied.comment
        if comment.item != item:
            continue
        places = list(filter(None, (anchor.found_in(report) for anchor in applied.anchors)))
        text = comment.text if item else f"From your marker: {comment.text}"
        if item and comment.points:
            sign = "-" if comment.points < 0 else "+"
            once = ", counted once" if len(places) > 1 else ""
            text += f" ({sign}{counted(abs(comment.points), 'point')}{once})"
        yield from (Finding(text, place) for place in places)
        if not places and (item or not comment.points):  # else its adjustment says it
            yield Finding(text)


def _on_the_tests(report: Report, marks: HandMarks) -> Iterator[Adjustment]:
    """No more is given back than the tests took, so a mended test does not pay twice."""
    lost = max(0, report.max_score - sum(row.score for row in report.rows))
    some_hidden = not all(row.visible for row in report.rows)
    for comment in (each.comment for each in marks.comments):
        if comment.points and not comment.item:
            given = round(min(comment.points, lost), 4)
            lost -= max(given, 0)
            yield Adjustment(given, comment.text, some_hidden and given != comment.points)
