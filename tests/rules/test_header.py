import pytest

from grader.model.assignment import HeaderRule
from grader.rules.header import check_header

VALUES = {
    "File": "WordSearch.py",
    "Description": "Finds words in a grid.",
    "Student Name": "Test Student",
    "Student UT EID": "ts123",
    "Partner Name": "",
    "Partner UT EID": "",
    "Course Name": "CS 313E",
    "Unique Number": "12345",
    "Date Created": "1/2/30",
    "Date Last Modified": "Feb 3rd, 10:30",
}
RULE = HeaderRule(1, tuple(VALUES), "Partner Name", "Partner UT EID")
NEEDED = [field for field in VALUES if "Partner" not in field]
CODE = "\n# Input: nothing\n# Returns the grid\ndef read_input():\n    pass\n"


def header(changes=None, line="#  {}: {}\n\n"):
    values = VALUES | (changes or {})
    return "".join(line.format(*item) for item in values.items() if item[1] is not None)


@pytest.fixture
def check(submit):
    return lambda text: check_header(submit(text).main, RULE)


@pytest.mark.parametrize(
    "text",
    [
        header(),
        header().lower(),
        header().upper(),
        header(line="#{}:{}\n"),
        header(line="#\t{} :\t{}  \n"),
        header(line="## {}: {} ##\n"),
        header(line="# {} - {}\n"),
        header(line="# {} = {}\n"),
        header(line="# {} {}\n"),
        header(line="# * **{}:** {}\n"),
        header().replace(" ", "\N{NO-BREAK SPACE}"),
        '"""' + header(line="{}: {}\n").rstrip() + '"""\n',
        "'''\n" + header(line="  {}: {}\n") + "'''\n",
        "#!/usr/bin/env python3\nimport sys\n\n" + header(),
        CODE + header(),
        header({"Description": "\n#    Finds words.\n#    File names are not used."}),
        header({"Description": "\n\n# Input: a grid"}),
        header({"Date Last Modified": "\n#   3 February"}),
        header({"Partner Name": None, "Partner UT EID": None}),
        header(dict.fromkeys(VALUES, "")) + header(),
        header().replace("Student\n\n#", "Student  "),
        header().replace("Student Name", "Student's name").replace("Student UT", "Student"),
        header().replace("Description", "Descripton").replace("Course Name", "Course"),
        header().replace("File", "Filename").replace("Last ", "").replace("Number", "#"),
    ],
)
def test_headers_as_people_write_them(check, text):
    result = check(text + CODE)
    assert (result.problems, result.partner) == ((), "")


@pytest.mark.parametrize("line", ["#  {}: {}\n\n", "# {}: {}\n"])
@pytest.mark.parametrize("value", [None, "", "____"])
@pytest.mark.parametrize("field", NEEDED)
def test_each_missing_field_is_named(check, field, value, line):
    (problem,) = check(header({field: value}, line) + CODE).problems
    assert f'"{field}:"' in problem.message
    assert problem.location is None if value is None else field in problem.location.source


def test_no_header(check):
    assert len(check(CODE).problems) == len(NEEDED)


def test_text_in_the_code_is_no_header(check):
    assert len(check(f'TEXT = """\n{header()}"""').problems) == len(NEEDED)


@pytest.mark.parametrize(
    "nobody",
    [
        *("N/A", "n/a", "NA", "N.A.", "None", "none.", "-", "--", "?", "x", "No partner", "no one"),
        *("(none)", "N/A (solo)", "I worked alone", "working solo", "Not applicable", "<name>"),
        "didn't have one",
    ],
)
def test_ways_to_have_no_partner(check, nobody):
    for changes in ({"Partner Name": nobody}, {"Partner Name": nobody, "Partner UT EID": nobody}):
        result = check(header(changes))
        assert (result.problems, result.partner) == ((), "")


@pytest.mark.parametrize("name", ["Test Partner", "Na Test", "Test Solo", "Nonesuch Tést", "测试"])
def test_a_partner(check, name):
    result = check(header({"Partner Name": name, "Partner UT EID": "na123"}))
    assert (result.problems, result.partner) == ((), name)


@pytest.mark.parametrize("eid", [None, "", "N/A"])
def test_a_partner_needs_an_id(check, eid):
    result = check(header({"Partner Name": "Other Student", "Partner UT EID": eid}))
    (problem,) = result.problems
    assert '"Partner UT EID:"' in problem.message
    assert result.partner == "Other Student"


def test_a_partners_id_needs_a_name(check):
    (problem,) = check(header({"Partner UT EID": "os123"})).problems
    assert problem.message.startswith('"Partner Name:" is not filled in')
