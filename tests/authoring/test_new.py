import subprocess
import sys

import pytest
from support import run_grader, write


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_new_assignment_works_at_once(tmp_path):
    made = run_grader("new", "lab_3", cwd=tmp_path)
    assert made.returncode == 0, made.stderr
    assert (tmp_path / "assignments/lab_3/README.md").read_text().startswith("# Lab 3\n")
    verified = run_grader("verify", "lab_3", "--mutants", cwd=tmp_path)
    assert verified.returncode == 0, verified.stdout
    assert "skipped" not in verified.stdout


def test_plain_pytest_runs_two_new_assignments_together(tmp_path):
    course = tmp_path / "not yet made"
    for name in "first", "second":
        assert run_grader("new", name, "--course", course, cwd=tmp_path).returncode == 0
    command = [sys.executable, "-m", "pytest", "-q", "assignments"]
    done = subprocess.run(command, cwd=course, capture_output=True, text=True)
    assert "6 passed" in done.stdout, done.stdout


@pytest.mark.parametrize("folder", ["assignments", "reference", "student_template"])
def test_nothing_is_overwritten_or_left_half_made(tmp_path, folder):
    before = contents(write(tmp_path, {f"{folder}/lab/lab.py": "mine = 1\n"}))
    done = run_grader("new", "lab", cwd=tmp_path)
    assert (done.returncode, contents(tmp_path)) == (2, before)
    assert f"{folder}/lab already exists" in done.stderr


def test_a_failure_half_way_is_undone(tmp_path):
    write(tmp_path, {"student_template": "a file, where a folder is needed"})
    done = run_grader("new", "lab", cwd=tmp_path)
    assert done.returncode == 2
    assert "cannot be written" in done.stderr
    assert not list(tmp_path.rglob("lab*"))


@pytest.mark.parametrize("name", ["../lab", "lab-3", "3lab", "class", "random", "grader", ""])
def test_a_name_that_cannot_be_imported_is_refused(tmp_path, name):
    done = run_grader("new", name, cwd=tmp_path)
    assert (done.returncode, contents(tmp_path)) == (2, {})
    assert name in done.stderr


@pytest.mark.parametrize(
    ("options", "told"),
    [(["--kind", "essay"], "functions"), (["--kind", "functions", "--from", "."], "--from")],
)
def test_a_kind_that_cannot_be_started_is_refused(tmp_path, options, told):
    done = run_grader("new", "lab", *options, cwd=tmp_path)
    assert (done.returncode, contents(tmp_path)) == (2, {})
    assert told in done.stderr
