"""Each kind that `grader new` starts, through every command.

The right example is the starter's first with `# fails: nothing`, and the wrong one its first other.
"""

import json
import sys

import pytest
from shipped import check, lay_out, run_autograder
from support import Graded, all_but_one_slow, grade, run_grader, write

from grader.authoring.archive import write_zip
from grader.authoring.package import build_package
from grader.authoring.scaffold import kinds
from grader.model.manifest import load_assignment
from grader.submission.examples import read_examples


def marks(graded):
    return [(row["name"], row["score"], row["extra_data"]["line"]) for row in graded.rows]


@pytest.mark.parametrize("kind", all_but_one_slow(sorted(kinds(), reverse=True)))
def test_a_starter_works_in_every_command(tmp_path, kind, open_kit):
    course = tmp_path / "course"
    for arguments in ("new", "task", "--kind", kind), ("verify", "task"):
        done = run_grader(*arguments, "--course", course)
        assert done.returncode == 0, done.stdout + done.stderr
    assignment = load_assignment(course / "assignments/task")
    examples, _ = read_examples(assignment)
    right = next(example.files for example in examples if example.correct)
    wrong = next(example.files for example in examples if not example.correct)

    graded = grade(tmp_path, dict(wrong))
    full = graded.results["extra_data"]["max_score"]
    assert (graded.status, graded.score < full) == (0, True), graded.shown
    diagnosed = [row["extra_data"] for row in graded.rows if row["status"] == "failed"]
    assert any(extra["cause"] and extra["line"] for extra in diagnosed), graded.shown

    write(tmp_path / "class/right", right)
    write(tmp_path / "class/wrong", wrong)
    out = tmp_path / "out"
    done = run_grader("batch", "task", tmp_path / "class", "--out", out, "--jobs", 1, cwd=course)
    assert done.returncode == 0, done.stdout + done.stderr
    batch = {
        path.parent.name: Graded(0, "", "", json.loads(path.read_bytes()))
        for path in out.glob("students/*/results.json")
    }
    assert (batch["right"].score, marks(batch["wrong"])) == (full, marks(graded))

    write_zip(tmp_path / "task.zip", build_package(assignment))  # `package`, less a second verify
    root = lay_out(tmp_path / "task.zip", tmp_path / "root", sys.prefix)
    assert marks(run_autograder(root, wrong)) == marks(graded)

    done = run_grader("kit", "task", "--out", tmp_path / "kit.zip", cwd=course)
    assert "the handout still sets the exercise" in done.stdout, done.stdout + done.stderr
    kit = open_kit(tmp_path / "kit.zip")
    shown = [check(write(kit, files)) for files in (wrong, right)]
    assert [done.returncode for done in shown] == [0, 0], shown
    assert ["Fix this first" in done.stdout for done in shown] == [True, False], shown
