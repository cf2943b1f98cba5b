"""The file to import into a gradebook, and what staff should know before they import it."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from grader.classroom.exports import canvas
from grader.classroom.gradebook.grade_sheets import CANVAS, GradeSheet
from grader.classroom.gradebook.matching import Matches
from grader.classroom.gradebook.overview import Overview, Standing
from grader.classroom.gradebook.roster import Enrolled, Roster
from grader.classroom.gradebook.spreadsheet import Cell, Rows
from grader.formats.text import counted, points

UNMATCHED = "Could not be matched, so not in"
_EXCUSED = ("ex", "excused", "exempt")
_NO_GRADE = ("", "-", "n/a", "needs grading", "needs marking", "in progress")


@dataclass
class Upload:
    """What goes to the gradebook, and what the instructor should know before importing it.

    A blank cell can erase a grade, so a student without a score has no row at all.
    """

    column: str
    max_score: float | None
    graded: list[tuple[Enrolled, Standing]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    lists: dict[str, list[str]] = field(default_factory=dict)  # people, under a heading
    form: GradeSheet | None = None

    @property
    def platform(self) -> str:
        return self.form.platform if self.form else CANVAS

    @property
    def file(self) -> str:
        return upload_name(self.platform)

    def note(self, heading: str, line: str) -> None:
        self.lists.setdefault(heading, []).append(line)

    def rows(self) -> Rows:
        if self.form:
            yield from self.form.filled({who.id: each.score for who, each in self.graded})
            return
        with_sis = any(student.sis_id or student.login for student, _ in self.graded)

        def row(name: str, user: str, sis: str, login: str, section: str, last: Cell) -> list[Cell]:
            return [name, user, *([sis, login] if with_sis else []), section, last]

        yield row("Student", "ID", "SIS User ID", "SIS Login ID", "Section", self.column)
        if self.max_score is not None:
            yield row("Points Possible", "", "", "", "", self.max_score)
        for who, each in self.graded:
            yield row(who.name, who.id, who.sis_id, who.login, who.section, each.score)


def upload_name(platform: str) -> str:
    return f"{platform.lower()}.csv"


def upload_without_roster(overview: Overview, title: str, kind: str) -> Upload:
    from_canvas = kind == canvas.KIND
    upload = Upload(title, overview.max_score)
    namesakes = Counter(standing.name.casefold() for standing in overview.standings)
    for each in overview.standings:
        student = each.student
        if each.score is None:
            continue
        # An id that two submitters share was replaced, and must not reach Canvas either.
        sis_id = student.sis_id if student.sis_id == student.id else ""
        name_will_do = not from_canvas and namesakes[each.name.casefold()] == 1
        if student.canvas_id or sis_id or (name_will_do and not student.is_team):
            enrolled = Enrolled(each.name, student.canvas_id, sis_id, "", "", "")
            upload.graded.append((enrolled, each))
        else:
            upload.note("Not in canvas.csv, since Canvas could not tell who it is", each.who)
    if nameless := sum(not (who.id or who.sis_id) for who, _ in upload.graded):
        upload.warnings.append(
            f"canvas.csv has only a name for {counted(nameless, 'student')}. "
            "If you use Canvas, give --roster to fill in the ids."
        )
    if any(who.sis_id for who, _ in upload.graded):
        upload.warnings.append(
            "The student ids in canvas.csv are as they were typed into Gradescope, and a wrong one "
            "would give a classmate the grade. Give --roster to check them before you import."
        )
    return upload


def upload_with_roster(overview: Overview, title: str, roster: Roster, matches: Matches) -> Upload:
    upload = Upload(roster.column or title, overview.max_score, form=roster.form)
    if not roster.column:
        upload.warnings.append(
            f"The roster has no column for {title}, so Canvas will offer to make a new "
            f"assignment. To use one of its own, give --column. It has: "
            f"{'; '.join(roster.other_columns) or 'none'}."
        )
    theirs, ours = roster.points_possible, overview.max_score
    if theirs is not None and ours is not None and theirs != ours:
        upload.warnings.append(
            f"{roster.column} is out of {points(theirs)} in the roster, but {upload.file} is out "
            f"of {points(ours)}. Scores are not scaled: make the two agree before you import."
        )
    for each in overview.standings:
        enrolled = matches.found.get(each.student.id)
        if enrolled is None:
            why = matches.unmatched[each.student.id]
            upload.note(f"{UNMATCHED} {upload.file}", f"{each.who}: {why}")
        elif each.score is not None:
            _add_grade(upload, roster, enrolled, each, each.score)
            if each.student.id in matches.by_name:
                upload.note("Matched by name alone", f"{each.who} is {enrolled.who}")
            elif each.student.id in matches.renamed:
                upload.note("Matched by id, under a similar name", f"{each.who} is {enrolled.who}")
    _list_absent(upload, roster, matches)
    return upload


def _add_grade(
    upload: Upload, roster: Roster, enrolled: Enrolled, standing: Standing, score: float
) -> None:
    if enrolled.grade.casefold() in _EXCUSED:
        upload.note(f"Excused in the roster, so not in {upload.file}", enrolled.who)
        return
    upload.graded.append((enrolled, standing))
    if roster.form and roster.points_possible is not None and score > roster.points_possible:
        upload.note(f"Above the maximum, which {roster.platform} may skip or cut", enrolled.who)
    try:
        same = abs(roster.number(enrolled.grade) - score) < 0.0051  # Canvas shows two decimals
    except ValueError:
        same = enrolled.grade.casefold() in _NO_GRADE
    if not same:
        change = f"{enrolled.who}: {enrolled.grade} becomes {points(score)}"
        upload.note(f"Importing {upload.file} will replace a grade", change)


def _list_absent(upload: Upload, roster: Roster, matches: Matches) -> None:
    submitted = set(matches.found.values())
    for enrolled in roster.students:
        if enrolled in submitted or enrolled.is_test_student:
            continue
        if enrolled in matches.possible:
            upload.note("Did not submit, unless among the unmatched", enrolled.who)
        else:
            upload.note("Did not submit", enrolled.who)
