"""Skipping a test whose replies have passed before changes no report."""

import gc
import json
import math
from dataclasses import replace

import pytest
from support import ROOT, UNDIAGNOSED, make_course

from grader.grading import Grader
from grader.model.manifest import load_assignment

RIGHT = "def double(x):\n    return x * 2\n"
COUNTS_CALLS = "calls = []\ndef double(x):\n    calls.append(x)\n    return {}\n"
SUBMISSIONS = [
    RIGHT,
    RIGHT,
    "def helper(x): return x + x\ndef double(x): return helper(x)",
    "def double(x): return x * 2.0",
    "def double(x): return x * 2 if x != 30 else 0",
    "def double(x): return x * 2 if x != 30 else 1 / 0",
    "def double(x):\n    while x == 30:\n        pass\n    return x * 2",
    "import os\ndef double(x): return x * 2 if x != 30 else os._exit(0)",
    "def double(x):\n    if x == 30: print('hello')\n    return x * 2",
    "def double(x): return sum(sorted([x, x]))",
    COUNTS_CALLS.format("x * 2 if calls.count(x) < 2 else 0"),  # so no call may be made twice
    COUNTS_CALLS.format("x * 2.0 if x == 30 and len(calls) == 31 else x * 2"),
    "double = 4",
    "class double:\n    pass",
    "def triple(x): return x * 3",
    RIGHT + "1 / 0",
    RIGHT,
]
PURE = """
import random
from fractions import Fraction

LIMITS = {"small": [0, Fraction(1, 2)]}

def test_table(student, reference):
    check(student.double, range(40), like=reference.double)

def test_in_steps(student):
    assert student.double(student.double(15)) == 60

def test_seeded(student):
    number = random.Random(1).randrange(100)
    assert student.double(number) == number * 2

@partial_credit(4)
def test_scored(student, set_score):
    set_score(sum(type(student.double(x)) is int for x in (1, 2, 30)))
    note("Counted.")

def test_has_no_helper(student):
    assert not hasattr(student, "hel" + "per")

def test_has_one_name(student):
    assert [name for name in dir(student) if name[0] != "_"] == ["double"]
"""
HANDS_ON = """
{}
def test_first(student):
    {}

def test_second(student):
    assert student.double(1) == 2 and {} == 60
"""
STATEFUL = {
    "list": ("seen = []", "seen.append(student.double(30))", "seen[-1]"),
    "global": ("", "global seen; seen = student.double(30)", "seen"),
    "attribute": ("def box(): pass", "box.seen = student.double(30)", "box.seen"),
    "class": ("class Box: seen = 0", "Box.seen = student.double(30)", "Box.seen"),
    "default": ("def box(seen={}): return seen", "box()[0] = student.double(30)", "box()[0]"),
    "library": ("import math", "math.seen = student.double(30)", "math.seen"),
    "library's class": (
        "from json import JSONEncoder as Box",
        "Box.seen = student.double(30)",
        "Box.seen",
    ),
    "moved": ("a, b = [1], []", "student.double(30) == 60 or b.append(a.pop())", "60 + len(b)"),
    "key": ("box = {'60': 1}", "box.clear(); box[str(student.double(30))] = 1", "int(*box)"),
    "dunder": ("__seen__ = {}", "__seen__[0] = student.double(30)", "__seen__[0]"),
    "on-failure": ("wrong = []", "student.double(30) == 60 or wrong.append(1)", "60 + len(wrong)"),
}
CHANGING = {
    "random": "import random\nnumber = lambda: random.randrange(10**9)",
    "generator": "import random\nchance = random.Random(1)\nnumber = lambda: chance.random()",
    "unseeded": "import random\nnumber = lambda: random.Random().random()",
    "counter": "import itertools\nnumbers = itertools.count()\nnumber = lambda: next(numbers)",
    "clock": "import time\nnumber = time.time_ns",
}


def _graded(folder, suite, sources, remember, manifest=""):
    course = make_course(folder, suite, UNDIAGNOSED + 'required = ["double"]\n' + manifest, RIGHT)
    with Grader(load_assignment(course / "assignments/task"), remember=remember) as grader:
        gradings = [grader.examine({"work.py": source.encode()}) for source in sources]
        return gradings, grader.suite.outside.passes


def _reports(gradings):
    return [replace(grading.report, seconds=0) for grading in gradings]


@pytest.mark.parametrize("scope", ["test", "subject"])
def test_reports_are_those_of_running_every_test(tmp_path, scope):
    suite = PURE.replace("def test_", '@tags("double")\ndef test_')
    manifest = f'sandbox = "{scope}"\n[forbidden]\nnames = ["sorted"]'
    quick, passes = _graded(tmp_path, suite, SUBMISSIONS, True, manifest)
    thorough, _ = _graded(tmp_path, suite, SUBMISSIONS, False, manifest)
    assert _reports(quick) == _reports(thorough)
    assert sum(isinstance(step, dict) for step in passes.steps.values()) >= 4
    assert len({tuple(row.verdict for row in each.report.rows) for each in quick}) > 6


def test_a_name_that_no_test_looks_up_keeps_the_passes(tmp_path):
    suite = "LIMIT = 3\ndef test_one(student):\n    assert student.double(LIMIT) == 6"
    _, one = _graded(tmp_path / "one", suite, [RIGHT], True)
    _, both = _graded(tmp_path / "both", suite, [RIGHT, RIGHT + "LIMIT = 9"], True)
    assert both.steps == one.steps != {}


def test_a_name_that_is_looked_up_only_after_some_replies_still_counts(tmp_path):
    suite = """
        def test_one(student):
            assert student.double(1) == 2 or callable(student.spare)
            assert student.double(2) == 4
    """
    wrong = "def double(x): return x * x\n"
    spares = ["def spare(): pass", "spare = 1", "", "def spare(): pass"]
    sources = [RIGHT, *(wrong + spare for spare in spares), RIGHT]
    gradings, _ = _graded(tmp_path, suite, sources, True)
    assert [grading.report.score for grading in gradings] == [1, 1, 0, 0, 1, 1]


@pytest.mark.parametrize("remember", [True, False])
@pytest.mark.parametrize("scope", ["test", "subject"])
def test_a_name_that_a_test_rebinds_changes_for_as_long_as_its_process(tmp_path, scope, remember):
    suite = f"""
        @tags("double")
        def test_replaces(student):
            assert student.double(1) == 2
            student.spare = 3
            assert student.spare == 3

        @tags("double")
        def test_after(student):
            assert student.spare{"()" if scope == "test" else ""} == 3

        @tags("spare")
        def test_deletes(student):
            assert student.spare() == 3
            del student.spare
            assert not hasattr(student, "spare")
    """
    sources = [RIGHT + "def spare(): return 3"] * 3
    gradings, _ = _graded(tmp_path, suite, sources, remember, f'sandbox = "{scope}"')
    assert [grading.report.score for grading in gradings] == [3, 3, 3]


@pytest.mark.parametrize("remember", [True, False])
def test_a_method_that_a_call_adds_is_gone_in_the_next_test(tmp_path, remember):
    suite = """
        def test_adds(student):
            assert type(student.make()) is student.Box

        def test_after(student):
            assert not hasattr(student.Box, "size")
    """
    source = RIGHT + "class Box: pass\ndef make():\n    Box.size = lambda self: 1\n    return Box()"
    gradings, _ = _graded(tmp_path, suite, [source] * 2, remember)
    assert [grading.report.score for grading in gradings] == [2, 2]


@pytest.mark.parametrize("way", STATEFUL)
def test_what_one_test_leaves_still_reaches_the_next(tmp_path, monkeypatch, way):
    for library in (math, json.JSONEncoder):  # so that they are put back
        monkeypatch.setattr(library, "seen", None, raising=False)
    sources = [RIGHT, SUBMISSIONS[4], RIGHT]
    quick, passes = _graded(tmp_path, HANDS_ON.format(*STATEFUL[way]), sources, True)
    assert passes is None
    assert [grading.report.score for grading in quick[:2]] == [2, 1]


@pytest.mark.parametrize("way", CHANGING)
def test_a_test_that_makes_new_cases_goes_on_making_them(tmp_path, way):
    suite = f"{CHANGING[way]}\ndef test_one(student):\n    student.double(number())"
    gradings, _ = _graded(tmp_path, suite, [RIGHT] * 3, True)
    assert len({outcome.sent for each in gradings for outcome in each.outcomes.values()}) == 3


def test_a_test_that_does_not_repeat_itself_is_run_afresh(tmp_path):
    suite = """
        import random
        def test_one(student, seed=None):
            number = random.Random(seed).random()
            assert student.double(number) == number * 2
    """
    once = COUNTS_CALLS.format("x * 2 if len(calls) == 1 else 0").replace(
        "calls.a", "print();calls.a"
    )
    gradings, passes = _graded(tmp_path, suite, [RIGHT, once], True)
    assert [grading.report.score for grading in gradings] == [1, 1]
    assert passes is None


@pytest.mark.filterwarnings("ignore:coroutine")
def test_a_wrapped_coroutine_does_not_pass_without_running(tmp_path):
    suite = """
        @partial_credit(1)
        async def test_one(student, set_score=None):
            assert student.double(1) == 3
    """
    (grading,), _ = _graded(tmp_path, suite, [RIGHT], True)
    assert grading.report.score == 0
    gc.collect()  # so that the warning comes here


@pytest.mark.parametrize("name", ["word_search", "word_square", "word_wrangler"])
def test_the_bundled_suites_have_known_passes(name):
    with Grader(load_assignment(ROOT / "assignments" / name)) as grader:
        assert grader.grade_path(ROOT / "reference" / name).score == 100
        assert grader.suite.outside.passes.steps
