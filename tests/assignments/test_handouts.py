"""The handouts say what the references do, and what the suites pay."""

import os
import re
import subprocess
import sys
from collections import Counter

import pytest
from support import ROOT, grade

NAMES = ("word_search", "word_square", "word_wrangler")


def handout(name):
    return ROOT / "assignments" / name / "README.md"


def block(name, language):
    found = re.search(rf"```{language}\n(.*?)```", handout(name).read_text(), re.DOTALL)
    return found[1] if found else ""


def run_python(name, *arguments, stdin=""):
    """Among the provided files, with the reference in the place of the student's file."""
    template = ROOT / "student_template" / name
    path = os.pathsep.join(map(str, [ROOT / "reference" / name, template]))
    done = subprocess.run(
        [sys.executable, "-B", *map(str, arguments)],
        cwd=template,
        env={**os.environ, "PYTHONPATH": path},
        input=stdin,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_word_search_prints_what_the_handout_shows():
    program = ROOT / "reference/word_search/WordSearch.py"
    shown = run_python("word_search", program, stdin=block("word_search", "input"))
    assert shown == block("word_search", "output") != ""


def test_the_provided_puzzle_has_the_ending_that_the_handout_warns_of():
    puzzle = (ROOT / "student_template/word_search/word_grid.in").read_text()
    shown = run_python("word_search", ROOT / "reference/word_search/WordSearch.py", stdin=puzzle)
    assert puzzle.startswith("6 \n")
    assert puzzle.endswith("\n\n")
    assert shown.splitlines() == [
        *("PLANET: (1, 1)", "MOON: (2, 1)", "STAR: (6, 1)", "COMET: (5, 6)"),
        *("ORBIT: (6, 6)", "VENUS: (0, 0)", "SOLAR: (0, 0)"),
    ]


def test_the_word_wrangler_reference_plays_the_game(tmp_path):
    (tmp_path / "words.txt").write_text("at\ncat\nact\ndog\n")
    program = ROOT / "reference/word_wrangler/word_wrangler.py"
    options = "--terminal", "--words", tmp_path / "words.txt"
    assert "2 to go" in run_python("word_wrangler", program, *options, stdin="cat\n")


@pytest.mark.parametrize("name", NAMES)
def test_rubric_matches_the_rows(name, tmp_path):
    points, hidden = Counter(), Counter()
    for row in grade(tmp_path, ROOT / "reference" / name, assignment=name).rows:
        points[tuple(row["tags"])] += row["max_score"]
        if row.get("visibility", "visible") != "visible":
            hidden[tuple(row["tags"])] += row["max_score"]
    text = handout(name).read_text()
    rubric = re.findall(r"^\| `(\w+)` \| `([\w-]+)` \|.*\| (\d+) \| (\d+) \|$", text, re.MULTILINE)
    assert [(s, k, int(p), int(h)) for s, k, p, h in rubric] == [
        (*tags, points[tags], hidden[tags]) for tags in points
    ]
    assert f"| Total | | | {points.total():g} | {hidden.total():g} |" in text
    assert (points.total(), hidden.total()) == (100, 20)
    assert sum(worth for (_, kind), worth in points.items() if kind == "correct") >= 60
