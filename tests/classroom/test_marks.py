"""Marks from spreadsheets and from copies, due dates, and partners' claims."""

import io
import random
from datetime import datetime

import pytest

from grader.classroom.exports.model import Contents, HandIn, Student
from grader.classroom.gradebook.deadlines import Deadlines, parse_time
from grader.classroom.gradebook.marks import MarkBook, import_marks, mark_rows, read_marks
from grader.classroom.gradebook.partners import WAITING, Absent, join_groups, join_partners
from grader.classroom.gradebook.roster import Enrolled, Roster
from grader.classroom.gradebook.spreadsheet import write_rows
from grader.classroom.late_work import deadlines_for
from grader.classroom.store.folder import BatchFolder
from grader.classroom.store.index import Index, Listed
from grader.classroom.store.marks import COMMENT, POINTS, REUSABLE, Change, MarkLog, Value
from grader.model.assignment import LatePolicy, ManualItem
from grader.model.errors import UsageError
from grader.model.manifest import load_assignment

ITEMS = [ManualItem("clarity", "Clean logic", 10)]
HEADINGS = "id,item,points,comment\n"


@pytest.fixture
def book(tmp_path):
    return MarkBook(MarkLog(BatchFolder(tmp_path)), ITEMS)


@pytest.fixture
def take(book, tmp_path):
    def take(text):
        (tmp_path / "marks.csv").write_text(text, encoding="utf-8")
        return import_marks(book, read_marks([tmp_path / "marks.csv"], {"1", "2"}, ITEMS), {}, {})

    return take


def score(book, student):
    marks = book.of(student, [student])
    return "clash" if marks.clash else marks.score(marks.items[0])


def on_the_page(book, student, points):
    seen = book.log.current(POINTS, student, "clarity").ids
    book.log.save([Change(POINTS, student, "clarity", Value(points), "Al", seen)])


def test_a_spreadsheet_replaces_its_own_marks_and_never_one_from_the_page(book, take):
    take(HEADINGS + "1,clarity,7,Good\n2.0,Clean logic,,\n")
    assert (score(book, "1"), score(book, "2")) == (7, None)
    assert take(HEADINGS + "1,clarity,8,Good\n") == ["1, clarity: 7 becomes 8"]
    on_the_page(book, "1", 5)
    take(HEADINGS + "1,clarity,8,Good\n")
    assert score(book, "1") == 5
    take(HEADINGS + "1,clarity,9,Good\n")
    assert score(book, "1") == "clash"


def test_exported_marks_come_back_without_a_second_deduction(book, take):
    book.log.save([Change(REUSABLE, "", "r", Value(-2, "=No docstring", "clarity"), "Al")])
    book.log.save(Change(COMMENT, who, "c", Value(reusable="r"), "Al") for who in "12")
    on_the_page(book, "1", 10)
    text = io.StringIO()
    write_rows(text, mark_rows(book, [Listed(who, who, who) for who in "12"]))
    take(text.getvalue().replace("2,clarity,,", "2,clarity,9,"))
    assert (score(book, "1"), score(book, "2")) == (8, 9)


def test_every_faulty_line_of_marks_is_named_and_none_is_used(book, take):
    lines = {
        "3,clarity,1,": "nobody in the export",
        "2,style,1,": "The items are: clarity",
        "2,clarity,11,": "takes 0 to 10",
        "2,clarity,,Fine": "a comment but no points",
        "1,clarity,6,": "line 2 gives this student another mark",
    }
    with pytest.raises(UsageError) as caught:
        take(HEADINGS + "1,clarity,5,\n" + "\n".join(lines))
    for message, expected in zip(str(caught.value).splitlines(), lines.values(), strict=True):
        assert expected in message
    assert score(book, "1") is None


def test_copies_agree_however_they_are_merged_and_lose_no_change(tmp_path):
    chance = random.Random(3)
    books = [MarkBook(MarkLog(BatchFolder(tmp_path / name)), ITEMS) for name in "abc"]
    for step in range(120):
        on_the_page(chance.choice(books), chance.choice("12345678"), chance.choice([4, 9]))
        if step % 10 == 0:
            chance.choice(books).log.merge(chance.choice(books).log)
    for one in books:
        for other in books:
            one.log.merge(other.log)
    books.append(MarkBook(MarkLog(BatchFolder(tmp_path / "a")), ITEMS))
    [outcome] = {tuple(score(book, who) for who in "12345678") for book in books}
    assert "clash" in outcome
    assert {len(book.log.everything()) for book in books} == {120}


def test_two_manual_items_cannot_share_an_id(tmp_path):
    item = '[[manual]]\nid = "a"\npoints = 1\n'
    (tmp_path / "assignment.toml").write_text(f'file = "a.py"\n{item}{item}')
    with pytest.raises(UsageError, match="more than one item has the id 'a'"):
        load_assignment(tmp_path)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2030-02-03", "2030-02-03T23:59:59"),
        ("2030-02-03 17:00 UTC-6", "2030-02-03T17:00:59-06:00"),
        ("2030-02-03T17:00:00Z", "2030-02-03T17:00:00+00:00"),
        ("3 Feb 2030 5pm", "2030-02-03T17:00:59"),
        ("2/28/2030 23:59", "2030-02-28T23:59:59"),
        ("28.02.2030 23:59", "2030-02-28T23:59:59"),
        ("2/3/2030", "the day or the month could come first"),
        ("Feb 3", "lacks its year"),
        ("2030-02-03 17:00 CST", "several zones"),
        ("soon", "not a date"),
    ],
)
def test_a_time_is_read_or_refused(text, expected):
    try:
        assert parse_time(text).isoformat(timespec="seconds") == expected
    except ValueError as problem:
        assert expected in str(problem)


def sent_at(time):
    return HandIn([Student("a", "a")], sent=datetime.fromisoformat(time))


def test_a_time_without_a_zone_is_in_the_policys_and_is_never_guessed():
    due, sent = datetime(2030, 11, 2, 20), sent_at("2030-11-04T01:30+00:00")  # the clocks go back
    assert Deadlines(due, {}, LatePolicy(10, timezone="America/Chicago")).lateness(sent).days == 1
    with pytest.raises(UsageError, match="--due has no time zone"):
        Deadlines(due, {}, LatePolicy(10)).lateness(sent)
    due = parse_time("2030-11-02 20:00 -05:00")
    with pytest.raises(UsageError, match="needs your students' time zone"):
        Deadlines(due, {}, LatePolicy(10)).lateness(sent)
    extended = Deadlines(
        due, {"a": parse_time("2030-11-05")}, LatePolicy(10, timezone="America/Chicago")
    )
    assert extended.lateness(sent_at("2030-11-06T05:30+00:00")) is None


def test_a_mark_for_a_partner_who_sent_nothing_leaves_the_submitter_to_be_marked(tmp_path):
    book, item = MarkBook(MarkLog(BatchFolder(tmp_path)), ITEMS[:1]), ITEMS[0].id
    book.log.save([Change(POINTS, "b", item, Value(0), "Al")])
    pair = [Listed("a", "", "a", team="a"), Listed("b", "", "b", team="a", is_partner=True)]
    assert list(mark_rows(book, pair))[1:] == [["a", item, None, ""], ["b", item, 0, ""]]


def test_no_penalty_is_taken_where_canvas_takes_its_own():
    index = Index(2, "sums", due="2030-01-01T00:00+00:00")
    late = sent_at("2030-01-02T12:00+00:00")
    deadlines, [why] = deadlines_for(index, LatePolicy(10), Contents("", [late], site_deducts=True))
    assert (deadlines.lateness(late).days, deadlines.lateness(late).percent) == (2, 0)
    assert "Canvas applies its own" in why
    download = Contents("", [HandIn(late.students, late=True)], site_deducts=True)
    deadlines, [why] = deadlines_for(index, LatePolicy(10), download)
    assert deadlines is None
    assert "has no times" in why


NAMES = ["Ames, Ann", "Bell, Bo", "Cole, Cy Lee", "Cole, Cy Jo", "Dunn, Diana"]
ROSTER = Roster(
    [Enrolled(name, str(n), "", f"u{n}", "", "") for n, name in enumerate(NAMES)],
    "",
    None,
    [],
    float,
)


@pytest.mark.parametrize(
    ("header", "pairings", "sharing", "waiting"),
    [
        ("bo bell (u1)", {}, ["1"], 0),
        ("Bo Bell and Diana Dunn", {}, ["1", "4"], 0),
        ("Bo Bell", {"1": ""}, [], 0),
        ("Cy Cole", {}, [], 2),
        ("Cy Cole", {"2": "0", "3": ""}, ["2"], 0),
        ("Di Dunn", {}, [], 1),
        ("Ann Ames", {}, [], 0),
    ],
)
def test_only_a_plain_claim_gives_a_partner_the_grade(header, pairings, sharing, waiting):
    hand_in = HandIn([Student("amesann", "0", canvas_id="0")])
    absent = Absent.among(ROSTER, [hand_in])
    lists = join_partners([(hand_in, {header: "0"})], ROSTER, absent, pairings)
    assert [who.id for who in hand_in.students[1:]] == sharing
    assert len(lists.get(WAITING, [])) == waiting


def test_a_groups_work_reaches_its_members_whichever_name_it_is_under():
    hand_ins = [HandIn([Student("owls", "0", canvas_id="0")]), HandIn([Student("Larks", "77")])]
    join_groups(hand_ins, ROSTER, {"Owls": ["0", "1"], "Larks": ["2", "3"], "Idle": ["4"]})
    assert [[who.id for who in each.students] for each in hand_ins] == [["0", "1"], ["2", "3"]]
