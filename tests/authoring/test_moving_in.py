"""`grader new --from` takes in an existing Gradescope autograder."""

import csv
import json
import shutil
import subprocess
import sys
import zipfile

import pytest
from support import block, grade, run_grader, write

from grader.authoring.adopt.autograder import Autograder
from grader.authoring.adopt.plan import Plan

pytestmark = pytest.mark.usefixtures("no_index")

SOLUTION = """\
from units import CENTS


def cost(n):
    return n * CENTS


if __name__ == "__main__":
    print(cost(int(input())))
"""
RUNNER = """
    import unittest
    from gradescope_utils.autograder_utils.json_test_runner import JSONTestRunner
    suite = unittest.defaultTestLoader.discover("tests")
    with open("/autograder/results/results.json", "w") as out:
        JSONTestRunner(visibility="visible", stream=out).run(suite)
"""
OLD = {
    "run_autograder": """
        #!/usr/bin/env bash
        cp /autograder/submission/shop.py /autograder/source/shop.py
        cd /autograder/source
        python3 run_tests.py
    """,
    "setup.sh": block("""
        apt-get install -y python3 python3-pip
        pip3 install -r /autograder/source/requirements.txt
        """),
    "requirements.txt": "gradescope-utils==0.3.1\n",
    "run_tests.py": RUNNER,
    "units.py": "CENTS = 25\n",
    "solution/shop.py": SOLUTION,
    "tests/__init__.py": "",
    "tests/small.txt": "4",
    "tests/large.txt": "987",
    "tests/test_shop.py": """
        import subprocess, unittest
        from gradescope_utils.autograder_utils.decorators import visibility, weight
        from gradescope_utils.autograder_utils.files import check_submitted_files
        from shop import cost

        class TestShop(unittest.TestCase):
            @weight(0)
            def test_files(self):
                self.assertEqual(check_submitted_files(["shop.py"]), [])

            @weight(2)
            def test_small(self):
                self.assertEqual(cost(int(open("tests/small.txt").read())), 100)

            @weight(3)
            @visibility("after_due_date")
            def test_large(self):
                self.assertEqual(cost(int(open("tests/large.txt").read())), 24675)

            @weight(1)
            def test_program(self):
                command = ["python3", "/autograder/submission/../source/shop.py"]
                self.assertEqual(subprocess.check_output(command, input=b"2"), b"50\\n")
    """,
}


@pytest.mark.slow
def test_everything_works_on_the_result(tmp_path):
    old = shutil.make_archive(tmp_path / "old", "zip", write(tmp_path / "old/hw1", OLD).parent)
    course = tmp_path / "course"

    def run(*arguments):
        done = run_grader(*arguments, "--course", course)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    said = run("new", "shop", "--from", old)
    assert "Students hand in shop.py, since run_autograder copies it." in said
    assert "It has 4 rows, worth 6.\n- The solution gets 6." in said
    assert (course / "reference/shop/shop.py").read_text() == SOLUTION
    assert not list((course / "assignments").rglob("shop.py"))
    assert "inside the sandbox: tests/test_shop.py" in run("verify", "shop", "--mutants")

    run("package", "shop", "--out", tmp_path / "package.zip")
    run("kit", "shop", "--out", tmp_path / "kit.zip")
    with zipfile.ZipFile(tmp_path / "kit.zip") as kit:
        own = b"".join(kit.read(name) for name in kit.namelist() if "/grader/" not in name)
        assert "units.py" in kit.namelist()
    assert b"test_small" in own
    assert [text for text in (b"987", b"24675", b"test_large", b"n * CENTS") if text in own] == []

    wrong = SOLUTION.replace("n * CENTS", "min(n, 9) * CENTS")
    write(tmp_path / "class", {"ann/shop.py": SOLUTION, "bo/shop.py": wrong})
    run("batch", "shop", tmp_path / "class", "--out", tmp_path / "graded")
    with (tmp_path / "graded/grades.csv").open(encoding="utf-8-sig") as file:
        assert [row["score"] for row in csv.DictReader(file)] == ["6", "3"]

    command = [sys.executable, "-m", "pytest", "-q", "assignments/shop", "-k", "small or large"]
    plain = subprocess.run(command, cwd=course, capture_output=True, text=True)
    assert "2 passed, 2 deselected" in plain.stdout


TEST = block("""
    import unittest
    {}
    class T(unittest.TestCase):
        def test_f(self): f()
    """)
COPY_ALL = "cp -r /autograder/submission/* /autograder/source/"


@pytest.mark.parametrize(
    ("files", "settings", "reference"),
    [
        ({"tests/test_a.py": TEST.format("from hw import f")}, {"file": "hw.py"}, {}),
        (
            {
                "test_a.py": TEST.format("import hw"),
                "hw.py": "import given",
                "given.py": "",
                "run_autograder": COPY_ALL,
            },
            {"file": "hw.py"},
            {"hw.py": b"import given"},
        ),
        (
            {"test_a.py": TEST.format("from solution.hw import f"), "solution/hw.py": "1"},
            {"file": "solution/hw.py"},
            {"solution/hw.py": b"1"},
        ),
        (
            {
                "test_a.py": TEST.format(
                    block("""
                        from app.main import f
                        from app.main import g
                        import app.util, numpy
                        """)
                )
            },
            {"file": "app/main.py", "other_files": ["app/util.py"]},
            {},
        ),
        (
            {
                "run_autograder": block("""
                    S=/autograder/submission
                    cp -f "$S/hw.py" /autograder/source/src/
                    """),
                "test_a.py": TEST.format("from src.hw import f"),
                "hw_solution.py": "2",
            },
            {"file": "src/hw.py"},
            {"src/hw.py": b"2"},
        ),
        (
            {
                "run_tests.py": RUNNER.replace('"tests"', '"checks", "check*.py"').replace(
                    '"visible"', '"hidden"'
                ),
                "checks/check_a.py": TEST.format(
                    "run(['python3', '/autograder/submission/game.py'])"
                ),
                "test_old.py": TEST.format("import gone"),
            },
            {"file": "game.py", "tests": ["checks/check_a.py"], "visibility": "hidden"},
            {},
        ),
        (
            {
                "test_all.py": TEST.format("import a, b, given"),
                "a.py": "class A:\n    def f(self): raise NotImplementedError",
                "b.py": "B = 0  # Your code here.",
                "given.py": "def g(): return 1",
            },
            {"file": "a.py", "other_files": ["b.py"]},
            {
                "a.py": b"class A:\n    def f(self): raise NotImplementedError",
                "b.py": b"B = 0  # Your code here.",
            },
        ),
        (
            {
                "test_all.py": TEST.format("import solution.a, solution.b"),
                "solution/a.py": "",
                "solution/b.py": "",
            },
            {"file": "solution/a.py", "other_files": ["solution/b.py"]},
            {"solution/a.py": b"", "solution/b.py": b""},
        ),
        (
            {"test_all.py": TEST.format("f = load('hw')"), "hw.py": ""},
            {"file": "hw.py"},
            {"hw.py": b""},
        ),
        (
            {"test_a.py": TEST.format("from solution import f"), "solution.py": ""},
            {"file": "solution.py"},
            {"solution.py": b""},
        ),
        ({"test_hw.py": TEST.format("f = load('hw')")}, {"file": "hw.py"}, {}),
    ],
)
def test_what_it_works_out(tmp_path, files, settings, reference):
    plan = Plan(Autograder.at(write(tmp_path, files)), [], "task")
    assert (plan.settings, plan.reference) == (settings | {"sandbox": "suite"}, reference)


@pytest.mark.slow
def test_a_missing_library_is_named_with_the_command_that_installs_it(tmp_path):
    files = {
        "setup.sh": "pip3 install pytest==7 no-such-library",
        "test_a.py": TEST.format("from hw import f; import no_such_library"),
    }
    course = tmp_path / "course"
    done = run_grader("new", "task", "--from", write(tmp_path / "old", files), "--course", course)
    assert (done.returncode, "It does not run yet" in done.stdout) == (0, True)
    assert (course / "assignments/task/requirements.txt").read_text() == "no-such-library\n"
    graded = grade(tmp_path, "def f(): pass", file="hw.py")
    assert graded.status == 2
    assert "asks for no-such-library" in graded.stderr and "grader install task" in graded.stderr
    assert "not your fault" in json.dumps(graded.rows)


OK_TEST_OF_TWO_MODULES = {
    "name": "q1",
    "points": 1,
    "suites": [{"type": "doctest", "cases": [{"code": ">>> import rare, hw"}]}],
}


@pytest.mark.parametrize(
    ("files", "source", "message"),
    [
        ({}, "absent", "no such file"),
        ({"old.zip": b"PK broken"}, "old.zip", "not a folder, or a zip"),
        ({"old/notes.txt": "a"}, "old", "no tests for unittest, pytest"),
        ({"old/test_a.py": TEST.format("")}, "old", "--file"),
        (
            {"old/tests/q1.py": f"test = {OK_TEST_OF_TWO_MODULES}"},
            "old",
            "may be a library",
        ),
        (
            {"old/test_all.py": TEST.format("import a, b"), "old/a.py": "", "old/b.py": ""},
            "old",
            "a.py and b.py",
        ),
    ],
)
def test_what_cannot_be_taken_in_writes_nothing(tmp_path, files, source, message):
    done = run_grader(
        "new", "task", "--from", write(tmp_path, files) / source, "--course", tmp_path / "course"
    )
    assert (done.returncode, message in done.stderr, (tmp_path / "course").exists()) == (
        2,
        True,
        False,
    )
