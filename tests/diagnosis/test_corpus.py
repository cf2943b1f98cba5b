"""Programs of the benchmark's corpus, each of which stands for a kind of mistake or false lead."""

import importlib

import pytest
from support import ROOT

from grader.grading import Grader
from grader.model.course import find_assignment

# By exercise and the start of the mistake: a label and a line that the student has to be given.
NAMED = {
    ("ninth/fizz_list", "starts from 0"): ("check-conversion", 13),
    ("ninth/parcel_post", "exactly 2 kg"): ("check-brackets", 9),
    ("ninth/pig_latin", "moves only the first"): ("answer-built-here", 6),
    ("ninth/recipes", "a new dict replaces"): ("check-value", 4),
    ("ninth/isbn_check", "the digit is repeated"): ("check-conversion", 9),
    ("ninth/minefield", "treats the field as square"): ("check-bound", 5),
    ("ninth/rock_paper", "a draw is also a win"): ("check-branch", 16),
    ("ninth/savings_goal", "the rate is not divided"): ("check-text", 8),
    ("ninth/times_grid", "the line is not emptied"): ("check-indentation", 2),
    ("ninth/times_grid", "both ranges stop short"): ("check-bound", 5),
    ("ninth/timesheet", "the hours stay text"): ("check-conversion", 5),
    ("tenth/car_fuel", "only the amount added"): ("check-operator", 18),
    ("tenth/car_fuel", "self is missing"): ("no-self", 12),
    ("tenth/car_fuel", "starts with a full tank"): ("check-value", 5),
    ("tenth/hangman", "find reveals only"): ("first-copy-only", 5),
    ("tenth/hollow_box", "width and height change"): ("answer-printed-here", 2),
    ("tenth/median", "only the second number"): ("check-brackets", 10),
    ("tenth/number_lines", "the output is opened afresh"): ("file-emptied", 6),
    ("tenth/number_lines", "the file has been read"): ("file-used-up", 6),
    ("tenth/perfect_number", "counts the divisors"): ("check-branch", 15),
    ("tenth/snake_case", "the flag is never put back"): ("check-missing-step", 16),
    ("tenth/snake_case", "changing i does not skip"): ("changes-loop-variable", 14),
    ("eleventh/celsius_table", "steps before printing"): ("check-order", 6),
    ("eleventh/celsius_table", "floats are given"): ("check-function", 1),
    ("eleventh/electricity_bill", "exactly 100"): ("check-comparison", 10),
    ("eleventh/lift_menu", "stop is also reported"): ("check-missing-else", 21),
    ("eleventh/lift_menu", "the next command is read"): ("check-indentation", 17),
    ("eleventh/settings_file", "splits at every"): ("check-function", 7),
    ("eleventh/stopwatch_laps", "the list belongs"): ("keeps-state", 2),
    ("eleventh/electricity_bill", "charges every unit"): ("answer-built-here", 13),
    ("twelfth/paint_tins", "rounds the tins"): ("check-function", 6),
    ("twelfth/quadrant", "the answer is returned"): ("check-missing-step", 18),
}
# The same, with a line of right code that an edit could bend until the tests pass.
INNOCENT = {
    ("ninth/times_grid", "both ranges stop short"): 1,
    ("tenth/brackets", "does not look at what"): 11,
    ("tenth/perfect_number", "stops just short"): 2,
    ("eleventh/combine_baskets", "changes the first dict"): 2,
    ("eleventh/virtual_pet", "the limit is checked"): 14,
    ("twelfth/closest_value", "a tie goes to the first"): 6,
    ("twelfth/floyd", "asks again only once"): 6,
    ("twelfth/fraction_class", "add changes self"): 5,
    ("twelfth/number_plate", "indexes before checking"): 12,
    ("twelfth/roman", "D is missing"): 11,
    ("thirteenth/ages_until_done", "youngest starts at 0"): 12,
    ("thirteenth/grid_border", "finds the edge rows"): 5,
    ("thirteenth/snail_well", "divides the depth"): 2,
    ("thirteenth/snail_well", "must pass the top"): 10,
    ("thirteenth/snail_well", "says Never before"): 3,
    ("thirteenth/star_diamond", "takes the size as"): 1,
}


@pytest.fixture
def tutor_of(tutor_for, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    corpus = importlib.import_module("diagnosis_corpus")

    def tutor_and_programs(name):
        exercise = corpus.read_exercise(corpus.PROGRAMS / f"{name}.txt")
        return tutor_for(exercise.suite, exercise.manifest, exercise.right), exercise.programs

    return tutor_and_programs


@pytest.fixture
def told_of(tutor_of):
    def told(name, mistake):
        tutor, programs = tutor_of(name)
        (program,) = (p for p in programs if p.mistake.startswith(mistake))
        return tutor(program.text)

    return told


def places(told):
    causes = [cause for failure in told.failures for cause in (failure.cause, *failure.others)]
    return {(cause.label, cause.location.line) for cause in causes if cause and cause.location}


@pytest.mark.slow
@pytest.mark.parametrize("program", NAMED, ids=": ".join)
def test_the_mistake_is_named(told_of, program):
    assert NAMED[program] in places(told_of(*program))


@pytest.mark.slow
@pytest.mark.parametrize("program", INNOCENT, ids=": ".join)
def test_right_code_is_not_blamed(told_of, program):
    told = told_of(*program)
    assert told.failures
    assert INNOCENT[program] not in {line for _, line in places(told)}


@pytest.mark.parametrize(
    "second", ["lines = old.readlines()", "lines = []\n    for line in old: lines.append(line)"]
)
@pytest.mark.parametrize(
    ("first", "is_used_up"),
    [
        ("old.read()", True),
        ("for line in old: pass", True),
        ("for line in old: break", False),
        ("old.read(); old.seek(1)", False),
        ("old.read(); old = open(source); old.readline()", False),
    ],
)
def test_a_file_is_said_to_be_used_up_only_if_it_was(tutor_of, first, second, is_used_up):
    tutor, _ = tutor_of("tenth/number_lines")
    lines = [
        "def number_lines(source, target):",
        "old = open(source)",
        first,
        second,
        "with open(target, 'w') as new:",
        "    for at, line in enumerate(lines, 1): new.write(f'{at}: {line}')",
        "return len(lines)",
    ]
    told = tutor("\n    ".join(lines))
    assert told.failures
    assert ("was read to its end" in told.words) == is_used_up


def test_an_attribute_is_not_taken_for_an_equal_result(told_of):
    told = told_of("tenth/car_fuel", "only the amount added")
    (failure,) = (failure for failure in told.failures if "drive(20)" in failure.call)
    assert (failure.got_label, failure.got.text) == ("got", "20")


def test_a_second_object_is_kept_out_of_the_table_of_attributes(told_of):
    told = told_of("ninth/rectangle", "scale makes a new")
    assert told.failures
    assert "after" not in [failure.table.headings[0] for failure in told.failures if failure.table]


def test_a_test_of_a_while_loop_comes_after_a_turn(told_of):
    assert "After turn 1 of the loop, `count` is 1" in told_of("ninth/rock_paper", "plays a").words


@pytest.mark.slow
def test_an_edit_may_need_far_more_steps_than_a_run_that_crashed():
    right = (ROOT / "reference/word_search/WordSearch.py").read_text()
    wrong = right.replace("{find_word(grid, word)}", "{find_word(word, grid)}")
    with Grader(find_assignment("word_search", ROOT)) as grader:
        report = grader.grade({"WordSearch.py": wrong.encode()})
    advice = [row.failure.staff_advice for row in report.rows if row.failure]
    assert any('+        print(f"{word}: {find_word(grid, word)}")' in text for text in advice)
