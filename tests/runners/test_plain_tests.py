"""A suite of plain functions has the rows that pytest would give it, and does not start pytest."""

from dataclasses import replace

import pytest
from support import UNDIAGNOSED, grade, make_course

from grader.grading import Grader
from grader.model.manifest import load_assignment

WORK = "def one():\n    return 1\n"
PLAIN = '''
from shared import test_imported

def test_z(student):
    """It comes first"""
    assert student.one() == 1

def test_a(student, reference, times=2, *more):
    assert student.one() * times == reference.one()

def testing(student): raise KeyError(student.one())

@partial_credit(2)
def test_scored(student, set_score): set_score(1)

def test_lacks_decorator(student, set_score): set_score(1)

def _made(number):
    def test(student): check(student.one, [Case(returns=number)])
    return test

for number in (1, 2):
    globals()[f"test_made_{number}"] = _made(number)

def test_z(student): assert student.one() == 2
'''
ONLY_PYTEST_KNOWS = [
    "",
    "class TestMore:\n    def test_more(self, student): assert student.one() == 1",
    "def setup_function(): raise ValueError",
    "def test_folder(student, tmp_path): assert tmp_path.is_dir()",
    "test_a.__test__ = False",
    "test_cases = [1, 2]",
    "def test_yields_not(student): pass\nasync def test_waits(student): pass",
]


def _rows(folder, suite):
    shared = {"assignments/task/shared.py": "def test_imported(student): assert student.one()"}
    course = make_course(folder, suite, UNDIAGNOSED, WORK, files=shared)
    with Grader(load_assignment(course / "assignments/task")) as grader:
        rows = grader.grade({"work.py": WORK.encode()}).rows
    return [replace(row, staff_detail="") for row in rows]


@pytest.mark.parametrize("more", ONLY_PYTEST_KNOWS)
def test_the_rows_are_pytests(tmp_path, more):
    rows = _rows(tmp_path / "plain", PLAIN + more)
    assert len(rows) >= 7
    assert rows == _rows(tmp_path / "pytest", f"{PLAIN}{more}\nimport pytest")


def test_a_test_whose_own_code_hangs_is_ended(tmp_path):
    suite = "def test_hangs(student):\n    while True: pass\ndef test_next(student): student.one()"
    make_course(tmp_path, suite, "[limits]\nwall_seconds = 0.3\ncpu_seconds = 0.1")
    graded = grade(tmp_path, WORK, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert [row["extra_data"]["verdict"] for row in graded.rows] == ["grader's fault", "passed"]
    assert " pytest\n" not in graded.stderr and " grader.runners.outside\n" in graded.stderr
