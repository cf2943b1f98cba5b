"""The three assignments of commit 938fdd7, with the rows that it gave one example of each."""

import json
import shutil

import pytest
from support import ROOT, all_but_one_slow, grade, run_grader


@pytest.mark.parametrize("name", all_but_one_slow(["word_wrangler", "word_search", "word_square"]))
def test_it_passes_verify_and_gives_the_same_rows(tmp_path, name):
    course = tmp_path / "course"
    shutil.unpack_archive(ROOT / "tests/data/first_release_course.tar.gz", course)
    done = run_grader("verify", name, "--course", course)
    assert done.returncode == 0, done.stdout
    then = json.loads((course / "rows.json").read_bytes())[name]
    example = course / f"assignments/{name}/examples/{then['example']}.py"
    keys = ("number", "name", "tags", "visibility", "max_score", "score")
    rows = grade(tmp_path, example, assignment=name, course=course).rows
    assert [[*map(row.get, keys), row["extra_data"]["verdict"]] for row in rows] == then["rows"]
