"""With skip_syntax_errors, one slip costs the code that it is in, and changes nothing else."""

import ast
import random

import pytest
from damage import damaged
from support import ROOT, make_course

from grader.grading import Grader
from grader.model.course import find_assignment
from grader.submission import UnusableSubmission
from grader.submission.parse.parsing import parse_file

SUITE = """
@weight(3)
@tags("double", "correct")
def test_double(student):
    assert student.double(2) == 4

@weight(3)
@tags("half", "correct")
def test_half(student):
    assert student.half(8) == 4

@weight(1)
@tags("half", "errors")
def test_half_refuses(student):
    with pytest.raises(Exception):
        student.half("x")

@weight(2)
@tags("program", "correct")
def test_program(student):
    assert run_program(student).stdout == "6\\n"
"""
REQUIRED = 'required = ["double(n)", "half(n)"]\n'
RULES = "[loads]\npoints = 1\n[forbidden]\npoints = 1\nnames = ['sorted']\n"
ON = "skip_syntax_errors = true\n"
GOOD = '''FACTORS = [2]

def double(n):
    """Twice n, and nothing sorted."""
    return n * FACTORS[-1]

def half(n):
    return n // 2

if __name__ == "__main__":
    print(double(3))
'''
DOUBLE, HALF, PROGRAM = "double/correct", "half/correct half/errors", "program/correct"


def graded(folder, manifest, *texts):
    with Grader(find_assignment("task", make_course(folder, SUITE, manifest))) as grader:
        return [grader.grade({"work.py": text.encode()}) for text in texts]


def failed(report):
    return {"/".join(row.tags) for row in report.rows if not row.passed}


def test_what_each_slip_costs(tmp_path):
    slips = [
        ("def half(n):", "def half(n)", HALF),
        ("def half(n):", "ef half(n):", HALF),
        ("def half(n):", " def half(n):", HALF),
        ("def half(n):", "```\ndef half(n):", ""),
        ("FACTORS = [2]", ">>> double(2)\nHere's my code\nFACTORS = [2]", ""),
        ('"""Twice', '""Twice', f"{DOUBLE} {PROGRAM}"),
        ("    return n *", "    n = (n\n    return n *", f"{DOUBLE} {PROGRAM}"),
        ('"__main__":', '"__main__"', PROGRAM),
        # None of these may be dropped as a stray, leaving a function that happens to work.
        ("    return n // 2", "    return n // 2\nreturn n", HALF),
        ("    return n // 2", "    n = n\nn = n + (1\n    return n // 2", HALF),
        ("[2]\n", "[2]\nFACTORS.append(3\n", f"{DOUBLE} {PROGRAM}"),
        ("if __name__", "def half(n):\n    return n +\n\nif __name__", HALF),
        ("if __name__", "print(half(2)\n\nif __name__", PROGRAM),
        ("n // 2", "sorted([n // 2)[0]", f"{HALF} file/forbidden"),
        ("n // 2", "'a + sorted([n // 2])[0]", f"{HALF} file/forbidden"),
    ]
    texts = [GOOD.replace(old, new) for old, new, _ in slips]
    reports = graded(tmp_path, ON + REQUIRED + RULES, *texts)
    assert [failed(report) for report in reports] == [
        {"file/loads", *lost.split()} for _, _, lost in slips
    ]
    for report, text in zip(reports, texts, strict=True):
        assert report.sources == (("work.py", text),)
        lost = [row for row in report.rows if not row.passed and row.kind != "forbidden"]
        assert all("Python cannot read line" in row.failure.summary for row in lost), text
    error = reports[0].rows[0].failure
    assert "line 7 of work.py, so half was set aside" in error.summary
    assert (error.frames[0].source, error.cause.label) == ("def half(n)", "missing-colon")


def test_without_the_setting_the_file_earns_nothing(tmp_path):
    (report,) = graded(tmp_path, REQUIRED + RULES, "```\n" + GOOD)
    assert report.score == 0


def test_a_slip_does_not_dodge_a_ban_that_costs_everything(tmp_path):
    texts = [GOOD.replace("n // 2", slip) for slip in ("sorted([n]", "(n")]
    reports = graded(tmp_path, f"{ON}{REQUIRED}{RULES}zero = 'submission'\n", *texts)
    assert [report.score for report in reports] == [0, 6]


def test_without_a_loads_row_the_error_is_a_note_and_a_module_is_treated_alike(tmp_path):
    files = {
        "work.py": b"```\nfrom more import double, half\n",
        "more.py": GOOD.replace("//", "/ /").encode(),
    }
    with Grader(find_assignment("task", make_course(tmp_path, SUITE, ON + REQUIRED))) as grader:
        report = grader.grade(files)
    assert report.score == 3
    assert [(note.location.file, note.location.line) for note in report.notes] == [
        ("work.py", 1),
        ("more.py", 8),
    ]


def read(text, python2=False):
    return parse_file("a.py", text.encode(), "a.py", python2_allowed=python2, skip_errors=True)


@pytest.mark.parametrize(
    "text",
    [
        f"{GOOD}<<<<<<< mine\ndef half(n): return 1\n=======\ndef half(n): return 2\n>>>>>>> yours",
        f'{GOOD}"""\ndef half(n):\n    return 0\n',
        f"from __future__ import (division\n\n{GOOD}",
        "def double(n)\n    return n\nprint(1)\n",
        GOOD + "\n$\n" * 40,
    ],
)
def test_where_the_rest_would_be_a_guess_the_file_is_refused(text):
    with pytest.raises(UnusableSubmission):
        read(text)


def test_python_2_is_read_piece_by_piece():
    parsed = read("def f():\n    print 1\n\ndef g(:\n    pass\n", python2=True)
    assert parsed.dialect()[0] == 2
    assert [piece.names for piece in parsed.set_aside] == [("g",)]


def functions(tree):
    bodies = [node.body if isinstance(node, ast.ClassDef) else [node] for node in tree.body]
    nodes = [node for body in bodies for node in body if isinstance(node, ast.FunctionDef)]
    return {node.name: ast.dump(node) for node in nodes}


@pytest.mark.parametrize("path", sorted(ROOT.glob("reference/*/[wW]ord*.py")), ids=lambda p: p.stem)
def test_no_accident_changes_a_function_that_is_kept(path):
    text, chance = path.read_text(), random.Random(1)
    whole, losses = functions(ast.parse(text)), []
    while len(losses) < 60:
        broken, kind, line = damaged(text, chance)
        try:
            parsed = read(broken)
        except UnusableSubmission:
            losses.append(len(whole))
            continue
        # What is left of a function that is cut short may be good Python.
        if parsed.set_aside and kind != "cut short":
            gone = {name for piece in parsed.set_aside for name in piece.names}
            kept = {name: tree for name, tree in functions(parsed.tree).items() if name not in gone}
            assert kept.items() <= whole.items(), (kind, line)
            losses.append(len(whole) - len(kept))
    assert sum(lost <= 1 for lost in losses) >= 54
