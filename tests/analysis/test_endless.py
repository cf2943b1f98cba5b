"""A loop that cannot end is stopped early. One that can keeps all of its time."""
# ruff: noqa: E501

import ast
import contextlib
import itertools
import random
import sys
import textwrap

from support import UNDIAGNOSED, grade, make_course

from grader.analysis.endless import watchable
from grader.sandbox.child.repetition import LoopWatch
from grader.submission import SourceFile

ENDLESS = {
    "passes": "while True: pass",
    "is_stuck_on_one_line": "while items: continue",
    "counts": "n = 0\nwhile 1:\n    n += 1",
    "forgets_its_step": "out = []\ni = 0\nwhile i < len(items):\n    if i: out.append(items[i])\n    i2 = i\nreturn out",
    "adds_for_ever": "total = 0\nwhile items:\n    total += items[0]\nreturn total",
    "picks_the_same_item": "n = 0\nwhile items:\n    first = items[0]\n    if first > 0: n = n + first",
    "calls_a_built_in": "while True: abs(0)",
    "calls_a_helper": "i = 0\nwhile i < len(items):\n    i = same(i)",
    "forgets_a_step_in_one_branch": "out = []\ni = 0\nwhile i < len(items):\n    if items[i] == 1:\n        i += 1\n    else:\n        out.append(items[i])",
    "goes_round": "while items:\n    items.append(items.pop(0))",
    "is_stuck_within_a_for": "for item in items:\n    low, high = 0, 1\n    while low < high:\n        low = (low + high) // 2",
    "holds_a_for": "while items:\n    best = 0\n    for item in items:\n        best = max(best, item)",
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
    "enters_again_and_again": "for _ in range(N // 2):\n    while True:\n        n = 0\n        break\nreturn 1",
    "is_called_again_and_again": "for _ in range(N // 4):\n    once()\nreturn 1",
    "spends_its_time_in_a_for": "xs = [0] * 2 * N\nwhile xs:\n    for x in xs: y = x\n    xs = []\nreturn 1",
    "spends_it_in_a_comprehension": "xs = [0] * 3 * N\nwhile xs:\n    xs = [x for x in xs if x]\nreturn 1",
    "uses_up_an_iterator": "ones = iter([1] * N)\nwhile next(ones, 0):\n    pass\nreturn 1",
    "changes_a_list_within_a_list": "box = [[0]]\nwhile box[0][0] < N // 2:\n    box[0][0] += 1\nreturn 1",
    "changes_a_dict": "box = {0: 0}\nwhile box[0] < N // 2:\n    box[0] += 1\nreturn 1",
    "asks_a_helper_that_counts": "while tick() < N // 2:\n    pass\nreturn 1",
    "keeps_count_for_a_helper": "global COUNT\nwhile is_early():\n    COUNT += 1\nreturn 1",
    "changes_an_object": "box = Box()\nwhile box.count < N // 2:\n    box.count += 1\nreturn 1",
    "reads_the_clock": "from time import monotonic\nend = monotonic() + 0.15\nwhile monotonic() < end:\n    pass\nreturn 1",
    "looks_at_its_variables": "n = 0\nwhile eval('n') < N // 200:\n    n += 1\nreturn 1",
    "expects_to_fill_its_memory": "out = []\ntry:\n    while True:\n        out.append(items * 200)\nexcept MemoryError:\n    del out\nreturn 1",
    "has_a_private_counter": "class Clock:\n    def run(self):\n        __n = 0\n        while __n < N:\n            __n += 1\nClock().run()\nreturn 1",
    "loops_in_a_class_body": "box = [0]\nclass Table:\n    while box[0] < N // 2:\n        box[0] += 1\nreturn 1",
    "shares_a_name_with_a_comprehension": "global COUNT\nCOUNT = len([COUNT for COUNT in items])\nwhile is_early():\n    COUNT += 1\nreturn 1",
    "moves_an_empty_range": "span = range(0)\nwhile span.start < N // 4:\n    span = range(span.start + 1, 0)\nreturn 1",
    "shortens_a_long_text": "text = 'acgt' * N\nwhile text:\n    text = text[20_000:]\nreturn 1",
    "copies_a_third_of_its_memory": "xs = [0] * 11_000_000\nwhile len(xs) > 10_999_994:\n    xs = xs[1:]\nreturn 1",
    "loops_in_another_branch": "if not items:\n    while True: pass\nfor n in range(2 * N): pass\nreturn 1",
}  # fmt: skip
HELPERS = """
N = 2_000_000
COUNT, TICKS = 0, [0]
class Box: count = 0
def same(x): return x
def is_early(): return COUNT < N // 2
def tick():
    TICKS[0] += 1
    return TICKS[0]
def once():
    while True:
        return
"""
SUITE = "".join(
    f"def test_{name}(student):\n    assert student.{name}([1, 2]) == 1\n"
    for name in (*ENDLESS, *SLOW)
)


def _source(bodies):
    functions = (f"def {name}(items):\n{textwrap.indent(body, '    ')}\n" for name, body in bodies)
    return HELPERS + "".join(functions)


def test_only_loops_that_cannot_end_are_stopped_early(tmp_path):
    make_course(tmp_path, SUITE, UNDIAGNOSED + "[limits]\ncpu_seconds = 20")
    graded = grade(tmp_path, _source((ENDLESS | SLOW).items()) + "while True:\n    pass\n")
    assert graded.failed == {f"test_{name}" for name in ENDLESS}
    for name in ENDLESS:
        assert "a loop that cannot end" in graded.row(f"test_{name}")["output"]
    assert "a loop that cannot end" in graded.results["output"]


def test_a_slow_test_leaves_the_next_its_own_looking(tmp_path):
    suite = "def test_a(student): student.f(9_000_000, 1)\ndef test_b(student): student.f(1, 0)"
    make_course(tmp_path, suite, UNDIAGNOSED + "[limits]\ncpu_seconds = 5")
    graded = grade(tmp_path, "def f(n, step):\n    while n:\n        n -= step")
    assert (graded.score, "a loop that cannot end" in graded.shown) == (1, True)


def test_they_are_stopped_where_there_is_no_fork(tmp_path):
    make_course(tmp_path, "def test_f(student): student.f()", UNDIAGNOSED)
    graded = grade(tmp_path, "def f():\n    while True: abs(0)", env={"GRADER_SANDBOX_OFF": "fork"})
    assert "a loop that cannot end" in graded.shown


def test_looking_stops_when_it_is_costly(tmp_path):
    suite = "def test_asks(student): student.asks()\ndef test_builds(student): student.builds()"
    make_course(tmp_path, suite, UNDIAGNOSED + "[limits]\ncpu_seconds = 3")
    costly = """
        WORDS = frozenset(map(str, range(300_000)))
        def step(n): return n + 1 + ("" in WORDS)
        def asks():
            box = [0]
            while box[0] < 1_000_000:
                box[0] = step(box[0])
        def builds():
            text = ""
            while not text:
                for _ in range(2_000_000):
                    text += "abcde"
    """
    assert grade(tmp_path, costly).score == 2


def test_what_locals_gave_is_left_alone(tmp_path):
    make_course(tmp_path, "def test_f(student): assert student.f(1) == {'a': 1}", UNDIAGNOSED)
    source = "def f(a):\n given = locals()\n while a < 2_000_000:\n  a += 1\n return given"
    assert grade(tmp_path, source).score == 1


def test_code_that_times_itself_keeps_a_fine_clock(tmp_path):
    make_course(
        tmp_path, "def test_f(student):\n    for _ in range(9): student.rate()", UNDIAGNOSED
    )
    rate = """
        from time import process_time
        def rate():
            start, n = process_time(), 0
            while n < 1000:
                n += 1
            return n / (process_time() - start)
    """
    assert grade(tmp_path, rate).score == 1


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
    source = _source(ENDS_IN_AN_ERROR.items()).replace("2_000_000", "250_000")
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


STATEMENTS = (
    *("i += 1", "i = (i + 1) % 3", "j = i", "j -= 1", "n += i", "n = n + 1", "i = abs(j) % 4"),
    *("out.append(i)", "xs.append(xs.pop(0))", "xs[0] += 1", "out = xs", "ys = out", "pass"),
    *("i = (j +\n    xs.pop())", "for x in zeros: j = x", "j = sum([x for x in zeros])"),
    *("break", "continue", "i = next(ticks)", "n += 1 / (9 - j)", "zeros = zeros[1:]"),
)
TESTS = ("True", "i < 9", "j > -9", "len(ys) < 9", "xs[0] < 9", "zeros", "n < 9", "i == j")
ROUNDS = 600
SET_UP = "i = j = n = 0; out, xs, ys, zeros = [], [0, 0, 1], [], [0] * 9; ticks = iter(zeros)"


def _random_block(chance, depth):
    lines = []
    for _ in range(chance.randint(1, 3)):
        heads = (f"if {chance.choice(TESTS)}:", f"while {chance.choice(TESTS)}:", "for x in zeros:")
        if depth and chance.random() < 0.4:
            lines += [chance.choice(heads), textwrap.indent(_random_block(chance, depth - 1), " ")]
        else:
            lines.append(chance.choice(STATEMENTS))
    return "\n".join(lines)


class Stop(BaseException):
    pass


def _fate(source, notice):
    """Whether it ends, or goes on for 2,000 lines."""
    lines, names = itertools.count(), {}

    def trace(frame, event, argument):
        if next(lines) > 2000:
            raise Stop("goes on")
        notice(frame, event)
        return trace

    exec(compile(source, "work.py", "exec"), names)
    sys.settrace(trace)
    try:
        with contextlib.suppress(Exception):
            names["f"]()
    except Stop as stop:
        return str(stop)
    finally:
        sys.settrace(None)
    return "ends"


def test_no_random_loop_that_ends_is_given_up_on():
    chance, given_up = random.Random(1), 0
    for _ in range(ROUNDS):
        loop = f"while {chance.choice(TESTS)}:\n{textwrap.indent(_random_block(chance, 2), ' ')}"
        source = f"def f():\n {SET_UP}\n{textwrap.indent(loop, ' ')}\n"
        tree = ast.parse(source)
        loops, _ = watchable([SourceFile("work.py", "work", source, tree, tree)], {})
        watch, repeated = LoopWatch(loops, [], lambda: None, 0), []

        def notice(frame, event, watch=watch, repeated=repeated):
            if event == "line" and not repeated and watch.repeats(frame):
                repeated.append(True)

        if _fate(source, notice) == "ends":
            assert not repeated, source
        given_up += len(repeated)
    assert given_up > ROUNDS // 10
