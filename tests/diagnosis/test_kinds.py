"""One short function for each kind of mistake, or of innocent code that looks like one."""

import ast

import pytest

from grader.diagnosis import labels
from grader.formats.faults import find_faults

# Each is named after its label. Its docstring is its test, and "# here" ends the line to look at.
WATCHED = """
def answer_built_here_5(pairs):
    "f([('a', 2), ('b', 3), ('c', 1)]) == [('c', 1), ('a', 2), ('b', 3)]"
    return sorted(pairs)  # here
def one_pass_only(xs):
    "f([3, 2, 1]) == [1, 2, 3]"
    for i in range(len(xs) - 1):  # here
        if xs[i] > xs[i + 1]:
            xs[i], xs[i + 1] = xs[i + 1], xs[i]
    return xs
def only_last_counts(xs):
    "f([1, 0]) == True"
    for x in xs:
        found = x > 0  # here
    return found
def cancels_out(xs, n):
    "f([4, 5, 6], 2) == [6, 5]"
    taken = []
    while len(xs) > len(xs) - n:  # here
        taken.append(xs.pop())
    return taken
def rounds_to_even(price):
    "f(4.5) == 5"
    return round(price)  # here
def always_true_7(pair):
    "f([1, 1]) == 'same'"
    if pair == [0, 1] or [1, 0]:  # here
        return "mixed"
    return "same"
def not_a_copy(xs):
    "f([2, 1]) == False"
    ys = xs  # here
    ys.sort()
    return xs == ys
def never_equal(x, pairs):
    "f('a', [('a', 1)]) == True"
    return x in pairs  # here
def never_equal_2(x, pairs):
    "f('a', [('a', 1)]) == 1"
    return len([p for p in pairs if p == x])  # here
def overwrites_parameter(x, xs):
    "f(1, [1, 2, 2]) == 1"
    for x in xs:  # here
        n = xs.count(x) + 1
    return n
def fraction_lost(xs):
    "f([1, 2]) == 1.5"
    return sum(xs) // len(xs)  # here
def answer_built_here_6(xs):
    "f(['a']) == 'a'"
    return str(xs)  # here
def answer_built_here_3(xs):
    "f([1, 2, 3, 4]) == 2.5"
    return xs[len(xs) // 2 - 1]  # here
def not_a_copy_2(n):
    "f(1) == ([1], [])"
    odd = even = []  # here
    odd.append(n)
    return odd, even
def keeps_state(n, seen=[]):  # here
    "f(1) == [1] and f(0) == []"
    if n:
        seen.append(n)
    return seen
def answer_built_here_4(xs):
    "f([5, 9]) == [1]"
    out, spare = [], []
    spare.clear
    for x in xs:
        if x > 5:
            out.append(x)  # here
    return out
def answer_chosen_here_2(n):
    "f(6) == True"
    parts = []
    for d in range(1, n):
        if d % n == 0:  # here
            parts.append(d)
    return sum(parts) == n
def answer_built_here_7(text):
    "f('x') == 0"
    return text.find("a") * 2  # here
def swap_loses_value(a, b):
    "f(1, 2) == 3"
    a = b  # here
    b = a + b
    return b
def wrong_type(xs):
    "f([7]) == 1"
    return xs  # here
def cannot_be_changed(a):
    "f([(1, 2)]) == [(2, 1)]"
    a[0][0], a[0][1] = a[0][1], a[0][0]  # here
def items_missing(a, b):
    "f([1], [2, 3]) == [1, 2, 3]"
    out = []
    for x, y in zip(a, b):
        out += [x, y]
    return out  # here
def answer_chosen_here(x, xs):
    "f(1, [2, 3]) == True"
    n = 0
    for y in xs:
        if y < x:  # here
            n += 1
    return n == 2
def answer_built_here(xs):
    "f(()) == 1"
    if xs == []:
        return 0
    elif xs == ():
        pass
    return len(xs)  # here
    print("done")
def answer_built_here_2(xs):
    "f([1, 2]) == 3"
    for x in xs:
        return x * answer_built_here_2(xs[1:]) * 0  # here
    return 0
def divides_by_zero(xs, n):
    "f([1], 0) == 0"
    sorted(xs)
    return 1 / n  # here
"""
# With each, a small edit passes these tests, which are too few to bear it out.
SEARCHED = """
def answer_built_here(xs):
    "f([4, 1, 2, 3]) == 2.5 and f([9, 1, 5]) == 5"
    xs.sort()
    mid = len(xs) // 2
    if len(xs) % 2 == 0:
        return xs[mid] + xs[mid + 1] / 2  # here
    return xs[mid]
def answer_built_here_2(word):
    "f('ab') == True and f('b') == False and f('') == False"
    word = word.upper()
    return word.startswith("a")  # here
"""


def functions(program):
    return ast.parse(program.lstrip("\n")).body


def suite(program):
    """Each function's docstring has the assertions of its test."""
    lines = ["import work"]
    for function in functions(program):
        lines += [f"def test_{function.name}():", f"    f = work.{function.name}"]
        lines += [f"    assert {part}" for part in ast.get_docstring(function).split(" and ")]
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("program", "level"), [(WATCHED, "observations"), (SEARCHED, "place")], ids=["seen", "lucky"]
)
def test_each_function_is_told_its_own_kind_in_its_own_block(tutor_for, program, level):
    told = tutor_for(suite(program), f'diagnosis = "{level}"')(program)
    for function, line in zip(functions(program), told.marked, strict=True):
        label, cause = (
            function.name.rstrip("_2345678").replace("_", "-"),
            told.of(f"test_{function.name}").cause,
        )
        if labels.has(label, labels.Trait.DESCRIPTIVE):  # Then no line need be marked.
            assert labels.has(cause.label, labels.Trait.DESCRIPTIVE), function.name
            assert cause.location is None or cause.location.line == line, function.name
        else:
            assert (cause.label, cause.location.line) == (label, line)
    assert len(find_faults(told.report.rows)) == len(told.marked)
    assert all(("by luck" in f.staff_advice) == (level == "place") for f in told.failures)


OBJECTS = """
    import work
    def test_attribute():
        box = work.Box()
        box.add(2)
        assert box.size == 2
    def test_method():
        assert work.Bag().count() == 0
    def test_pair():
        assert work.pair() == (1, 2)
    def test_output(capsys):
        work.show()
        assert capsys.readouterr().out == "2.50\\n"
    def test_row(capsys):
        work.row()
        assert capsys.readouterr().out == "1\\n"
    def test_text():
        assert work.text() == "(1, 2)"
    """


def test_faults_that_show_somewhere_else_are_followed_back(tutor_for):
    told = tutor_for(OBJECTS, 'diagnosis = "observations"')("""
        class Box:
            def __init__(self):
                self.size = 0
            def add(self, n):
                return self.size + n
        class Bag:
            def __init__(self):
                self.count = 0  # here
            def count(self):
                return self.count
        def pair(n=1):
            return [n, 2]  # here
        def text():
            return str(pair(n=1))
        def show():
            half = 5 / 2
            print(half)  # here
        def row():
            n = 1
            print(n, end=" ")  # here
            print()
        """)
    count, pair, show, row = told.marked
    assert told.causes == {
        *(("wrong-approach", None), ("hides-method", count)),
        *(("list-for-tuple", pair), ("answer-printed-here", show)),
        ("answer-printed-here", row),
    }
