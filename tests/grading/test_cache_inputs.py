"""A warm cache gives the grade of an empty one, whatever the suite or the reference rests on."""

import decimal
import json
import os
import zipfile

import pytest
from support import UNDIAGNOSED, make_course, run_grader, write

from grader.grading import Grader
from grader.model import cache
from grader.model.manifest import load_assignment

RIGHT = "def double(x):\n    return x * 2\n"
PRINTS = "def double(x):\n    if x == 3: print()\n    return x * 2\n"  # so the second test runs
MANIFEST = UNDIAGNOSED + 'required = ["double"]'
COMPARES = (
    "def test_it(student, reference):\n    assert student.double(1) == reference.double({!r})"
)
HANDS_ON = {
    "a-late-import": """
        def test_first(student):
            import seen
            seen.last = student.double(2)
        def test_second(student):
            import seen
            assert student.double(3) == seen.last + 2
    """,
    "decimal": """
        import decimal
        def test_first(student):
            decimal.getcontext().prec = student.double(1)
        def test_second(student):
            assert str(student.double(3) / decimal.Decimal(9)) == "0.67"
    """,
}


def _grader(course):
    return Grader(load_assignment(course / "assignments/task"), cached=True)


def _graded(course, source=RIGHT):
    with decimal.localcontext(), _grader(course) as grader:
        return grader.examine({"work.py": source.encode()})


@pytest.mark.parametrize("way", HANDS_ON)
def test_what_a_test_leaves_outside_its_module_reaches_the_next(tmp_path, way):
    files = {"assignments/task/seen.py": "last = 0"}
    course = make_course(tmp_path, HANDS_ON[way], MANIFEST, RIGHT, files=files)
    assert [_graded(course, source).report.score for source in (RIGHT, PRINTS)] == [2, 2]


def test_cases_drawn_at_import_are_drawn_again(tmp_path):
    suite = "import random\nN = random.random()\ndef test_it(student):\n    student.double(N)"
    course = make_course(tmp_path, suite, MANIFEST, RIGHT)
    assert len({o.sent for _ in range(2) for o in _graded(course).outcomes.values()}) == 2


def test_a_note_that_cannot_be_stored_loses_no_report(tmp_path):
    suite = "class Text(str): pass\ndef test_it(student):\n    note(Text(student.double(1)))"
    assert _graded(make_course(tmp_path, suite, MANIFEST, RIGHT)).report.score == 1


@pytest.mark.parametrize("named_by", ["a notebook", "the suite"])
def test_a_file_elsewhere_is_read_again(tmp_path, named_by):
    far = write(tmp_path, {"far.txt": "2"}) / "far.txt"
    if named_by == "the suite":
        reference = "def double(path): return int(open(path).read())"
        # Given as `suite`, the word "pytest" in the path would have it import pytest.
        files = {"assignments/task/test_task.py": COMPARES.format(str(far))}
        course = make_course(tmp_path, "", MANIFEST, reference, files=files)
    else:
        source = f"def double(x): return int(open({str(far)!r}).read())"
        cell = {"cell_type": "code", "source": source, "metadata": {}, "outputs": []}
        notebook = {"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
        files = {"reference/task/work.ipynb": json.dumps(notebook)}
        course = make_course(tmp_path, COMPARES.format(1), MANIFEST, files=files)
    assert _graded(course).report.score == 1
    far.write_text("3")
    assert _graded(course).report.score == 0


def test_an_edit_made_during_a_run_and_undone_leaves_nothing(tmp_path):
    course = make_course(tmp_path, COMPARES.format(1), MANIFEST, RIGHT)
    with _grader(course) as grader:
        write(course, {"reference/task/work.py": RIGHT.replace("2", "3")})
        assert grader.examine({"work.py": RIGHT.encode()}).report.score == 0
    write(course, {"reference/task/work.py": RIGHT})
    assert _graded(course).report.score == 1


def test_a_file_of_answers_is_read_again(tmp_path):
    course = make_course(tmp_path, COMPARES.format(1), MANIFEST, RIGHT)
    answers = []
    for factor in "23":
        write(course, {"reference/task/work.py": RIGHT.replace("2", factor)})
        with _grader(course) as grader:
            grader.answers.forget()
            grader.suite.outside.passes = None
            grader.examine({"work.py": RIGHT.encode()})
            answers.append(grader.answers.dump())
    os.remove(course / "reference/task/work.py")
    for text, score in zip(answers, (1, 0), strict=True):
        write(course, {"assignments/task/answers.json": text})
        assert _graded(course).report.score == score


def test_a_cache_in_the_template_stays_out_of_the_kit(tmp_path):
    entry = f"student_template/task/cache/{cache.key_of('hidden answers')}.entry"
    files = {entry: "42", "student_template/task/diary.entry": "Dear diary"}
    course = make_course(tmp_path, COMPARES.format(1), MANIFEST, RIGHT, files=files)
    done = run_grader("kit", "task", "--course", course, "--out", tmp_path / "kit.zip")
    assert done.returncode == 0, done.stderr
    with zipfile.ZipFile(tmp_path / "kit.zip") as kit:
        assert [os.path.basename(n) for n in kit.namelist() if ".entry" in n] == ["diary.entry"]
