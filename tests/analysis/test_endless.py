"""A loop that cannot end is stopped early. One that can keeps all of its time."""
# ruff: noqa: E501

import textwrap

from support import UNDIAGNOSED, grade, make_course

ENDLESS = {
    "passes": "while True: pass",
    "is_stuck_on_one_line": "while items: continue",
    "counts": "n = 0\nwhile 1:\n    n += 1",
    "forgets_its_step": "out = []\ni = 0\nwhile i < len(items):\n    if i: out.append(items[i])\n    i2 = i\nreturn out",
    "adds_for_ever": "total = 0\nwhile items:\n    total += items[0]\nreturn total",
    "picks_the_same_item": "n = 0\nwhile items:\n    first = items[0]\n    if first > 0: n = n + first",
}
# Each computes for long enough to be looked at, and then returns 1.
SLOW = {
    "steps": "n = 0\nwhile n < N:\n    n += 1\nreturn 1",
    "breaks": "n = 0\nwhile True:\n    n += 1\n    if n > N: break\nreturn 1",
    "runs_off_the_end": "xs = [0] * N\ni = 0\ntry:\n    while True:\n        i += 1 + xs[i]\nexcept IndexError:\n    return 1",
    "is_caught_by_its_caller": "def walk(xs):\n    i = 0\n    while True:\n        i += 1 + xs[i]\ntry:\n    walk([0] * N)\nexcept IndexError:\n    return 1",
    "grows_an_alias": "out = []\nsame = out\nwhile len(same) < N:\n    out.append(0)\nreturn 1",
    "adds_to_an_alias": "same = []\nout = same\nwhile len(same) < N:\n    out += [0]\nreturn 1",
    "stores_an_item": "box = [0]\nwhile box[0] < N:\n    box[0] = box[0] + 1\nreturn 1",
    "uses_a_walrus": "n = 0\nwhile (n := n + 1) < N:\n    pass\nreturn 1",
    "looks_up_a_default": "from collections import defaultdict\nseen = defaultdict(int)\nwhile len(seen) < 1:\n    n = seen[0]\nreturn 1",
    "never_enters": "for n in range(N):\n    while n < 0:\n        pass\nreturn 1",
    "never_enters_on_one_line": "for n in range(N):\n    while n < 0: pass\nreturn 1",
    "loops_in_another_branch": "if not items:\n    while True: pass\nfor n in range(2 * N): pass\nreturn 1",
}  # fmt: skip
SUITE = "".join(
    f"def test_{name}(student):\n    assert student.{name}([1, 2]) == 1\n"
    for name in (*ENDLESS, *SLOW)
)


def _source(bodies):
    functions = (f"def {name}(items):\n{textwrap.indent(body, '    ')}\n" for name, body in bodies)
    return "N = 4_000_000\n" + "".join(functions)


def test_only_loops_that_cannot_end_are_stopped_early(tmp_path):
    make_course(tmp_path, SUITE, UNDIAGNOSED + "[limits]\ncpu_seconds = 20")
    graded = grade(tmp_path, _source((ENDLESS | SLOW).items()) + "while True:\n    pass\n")
    assert graded.failed == {f"test_{name}" for name in ENDLESS}
    for name in ENDLESS:
        assert "a loop that cannot end" in graded.row(f"test_{name}")["output"]
    assert "a loop that cannot end" in graded.results["output"]


def test_a_loop_that_another_thread_ends_keeps_its_time(tmp_path):
    suite = "def test_waits(student):\n    assert student.waits() == 1"
    make_course(tmp_path, suite, UNDIAGNOSED + "[limits]\ncpu_seconds = 20")
    waits = """
        import threading
        def waits():
            done = []
            threading.Timer(0.5, done.append, [1]).start()
            while not done:
                pass
            return 1
    """
    assert grade(tmp_path, waits).score == 1


ENDS_IN_AN_ERROR = {
    "index": "xs = [0] * N\ni = 0\nwhile True:\n    x = xs[i]\n    i += 1",
    "copied_index": "xs = [0] * N\ni = 0\nwhile True:\n    j = i\n    x = xs[j]\n    i = i + 1",
    "division": "n = N\nwhile True:\n    n -= 1\n    x = 1 / n",
    "branch": "n = 0\nwhile True:\n    n += 1\n    if n == N: x = items[5]",
}


def test_a_loop_that_ends_in_an_error_gets_there(tmp_path):
    test = "def test_{0}(student):\n    with pytest.raises((IndexError, ZeroDivisionError)):\n        student.{0}([])\n"
    make_course(tmp_path, "".join(map(test.format, ENDS_IN_AN_ERROR)), UNDIAGNOSED)
    source = _source(ENDS_IN_AN_ERROR.items()).replace("4_000_000", "250_000")
    assert grade(tmp_path, source).score == len(ENDS_IN_AN_ERROR)


def test_a_loop_that_a_provided_class_ends_keeps_its_time(tmp_path):
    fuel = "class Fuel:\n    left = 250_000\n    def __bool__(self):\n        self.left -= 1\n        return self.left > 0"
    suite, files = (
        "def test_burn(student):\n    student.burn()",
        {"student_template/task/fuel.py": fuel},
    )
    make_course(tmp_path, suite, UNDIAGNOSED + 'provided = ["fuel.py"]', files=files)
    burn = "from fuel import Fuel\ndef burn():\n    tank = Fuel()\n    while tank:\n        pass"
    assert grade(tmp_path, burn).score == 1


def test_provided_modules_that_are_not_imported_do_not_matter(tmp_path):
    files = {"assignments/task/game.py": "import threading"}
    make_course(tmp_path, "def test_f(student): student.f()", 'provided = ["game.py"]', files=files)
    assert "a loop that cannot end" in grade(tmp_path, "def f():\n    while True: pass").shown
