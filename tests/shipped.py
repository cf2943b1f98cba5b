"""Helpers for tests of what leaves the repository: the package, the kit and the wheel."""

import json
import os
import subprocess
import sys
import zipfile

from support import ROOT, Graded, make_course, run_grader, write

BUNDLED = {
    "word_square": "word_square.py",
    "word_search": "WordSearch.py",
    "word_wrangler": "word_wrangler.py",
}
RIGHT = "def double(n):\n    return 2 * n\n"
WRONG = "def double(n):\n    return n * n\n"
DOUBLING_SUITE = '''
@weight(3)
@tags("double", "correct")
def test_double(student, reference):
    """double doubles"""
    for n in range(5):
        assert student.double(n) == reference.double(n)
'''


def doubling_course(folder, manifest="", files=None, suite=DOUBLING_SUITE):
    return make_course(folder, suite, manifest, RIGHT, files=files)


def run(*command, cwd="/", env=None, **options):
    """With none of the settings that would lead Python back to the checkout."""
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.run(
        [*map(str, command)],
        cwd=cwd,
        env={**inherited, **{name: str(value) for name, value in (env or {}).items()}},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        **options,
    )


def succeed(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done


def build(command, course, out, *options, name="task"):
    done = run_grader(command, name, "--course", course, "--out", out, *options)
    assert done.returncode == 0, done.stderr
    return out


def contents(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def unzip(path, folder):
    return write(folder, contents(path))


def results_in(root, done):
    """What Gradescope would find, which must be something that it accepts."""
    from grader.formats.gradescope import serialised

    results = json.loads((root / "results/results.json").read_bytes())
    serialised(results)
    return Graded(done.returncode, done.stdout, done.stderr, results)


def seen_by_students(results):
    assert results["stdout_visibility"] == "hidden"
    rows = [{**row, "extra_data": None} for row in results["tests"]]
    return json.dumps({**results, "extra_data": None, "tests": rows})


def assert_not_their_fault(graded, clue):
    """The student is told so, and `clue` is for staff alone."""
    assert graded.score == 0
    assert "not your fault" in graded.results["output"]
    assert graded.results["extra_data"]["attempts"]["counted"] is False
    assert clue in "\n".join(graded.results["extra_data"]["staff_notes"])
    assert clue not in seen_by_students(graded.results)


def lay_out(package, root, venv=None):
    """As Gradescope does. `venv` stands in for running setup.sh again."""
    unzip(package, root / "source")
    (root / "run_autograder").write_bytes((root / "source/run_autograder").read_bytes())
    if venv:
        (root / "venv").symlink_to(venv)
    return root


def run_autograder(root, files, **env):
    write(root / "submission", files)
    done = run("bash", root / "run_autograder", env={"AUTOGRADER_ROOT": root, **env})
    return results_in(root, done)


def check(kit, *arguments, **options):
    return run(sys.executable, kit / "check.py", *arguments, **options)


def student_view(name, path, course=ROOT, *options):
    """The rows that Gradescope would show, as a terminal shows them."""
    return run_grader("grade", name, path, "--course", course, "--student-view", *options).stdout
