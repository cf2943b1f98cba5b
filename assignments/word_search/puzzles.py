"""Whole puzzles as input text, and judging what read_input and the program make of them."""

import re

from grader import Case, Hint, check, note, run_program


def as_input(grid, words, *, like_the_sample=False):
    """The sample has a space after its first number, and a blank line at its end."""
    space, ending = (" ", "\n") if like_the_sample else ("", "")
    lines = [f"{len(grid)}{space}", "", *map(" ".join, grid), "", str(len(words)), *words]
    return "\n".join(lines) + "\n" + ending


def the_grid(pair):
    """Only the grid is compared here."""
    grid, _ = pair
    if type(grid) is not list:
        return grid
    return [list("".join(row.split())) if type(row) is str else row for row in grid]


def the_words(pair):
    """Only the words are compared here."""
    _, words = pair
    return words


def grid_and_words(pair):
    """The grid and the words are both compared."""
    return the_grid(pair), the_words(pair)


def without_line_ends(pair):
    """Line ends are left out here, since the tests of the grid and the words check them."""
    grid, words = grid_and_words(pair)
    rows = [[letter.rstrip("\n") for letter in row] if type(row) is list else row for row in grid]
    return rows, [word.rstrip("\n") for word in words]


def check_reading(student, oracle, puzzles, key, **layout):
    cases = [Case(stdin=as_input(grid, words, **layout)) for grid, words in puzzles]
    calls = check(student.read_input, cases, any_of=oracle.readings, key=key)
    if key is the_grid and any(type(row) is str for row in calls[0].returned[0]):
        note(
            "read_input returns each row as a string. That costs nothing, but the handout asks "
            "for a list of letters, and that is what find_word is given in its tests."
        )


def check_output(student, oracle, grid, words, *, exact=False, nothing_else=False, **layout):
    """Any valid start will do. Punctuation counts if `exact`, other output if `nothing_else`."""
    choices = oracle.output_lines(grid, words)
    run = run_program(student, as_input(grid, words, **layout), about=choices)
    lines = [line.rstrip() if exact else _punctuated(line) for line in run.stdout.splitlines()]
    if nothing_else:
        right = len(lines) == len(words) and all(map(list.__contains__, choices, lines))
    else:
        right = _has_every_answer(lines, choices) and not _reports_empty_word(run.stdout)
    if not right:
        closest = [next((line for line in each if line in lines), each[0]) for each in choices]
        assert run.stdout == "\n".join(closest) + "\n"


def _punctuated(line):
    """An answer such as `COW : [1,1]` as the handout writes it."""
    return re.sub(r"([A-Z]+)[\s:=(\[]+(\d+)[\s,]+(\d+)[\s)\]]*$", r"\1: (\2, \3)", line.rstrip())


def _has_every_answer(lines, choices):
    # A prompt given to input() ends up in front of the first answer.
    answers = [found[0] for line in lines if (found := re.search(r"[A-Z]+: \(\d+, \d+\)$", line))]
    unread = iter(answers)
    in_order = all(any(line in allowed for line in unread) for allowed in choices)
    return in_order and not any(_is_guessing(answers, allowed) for allowed in choices)


def _is_guessing(answers, allowed):
    """One stray answer for a word may be a print for testing. More could cover the whole grid."""
    word = allowed[0].partition(":")[0]
    return len({line for line in answers if line.startswith(f"{word}:")} - {*allowed}) > 1


def _reports_empty_word(output):
    return re.search(r"^ ?: ?[(\[]\d+, ?\d+[)\]]$", output, re.MULTILINE)


def _printed_every_answer(call):
    return _has_every_answer(call.returned.stdout.splitlines(), call.about)


def _words_and_numbers(text):
    return re.findall(r"[A-Z]+|\d+", text)


def _cells(call):
    return [cell for row in call.returned[0] if type(row) is list for cell in row]


_IGNORES_COUNT = (
    "The blank line at the end of the input was taken for a word. The number above the words "
    "says how many there are."
)
READING_HINTS = (
    Hint(
        "ignores-input",
        "read_input gives the same puzzle whatever the input is. It has to read standard input, "
        "not open a file by its name.",
        lambda call: _cells(call) and all(other.returned == call.returned for other in call.table),
    ),
    Hint(
        "keeps-newline",
        "A line that is read from the input still ends in a newline character, shown as \\n.",
        lambda call: any(text.endswith("\n") for text in [*_cells(call), *call.returned[1]]),
    ),
    Hint(
        "keeps-spaces",
        "The spaces between the letters are not part of the grid.",
        lambda call: any(" " in cell for cell in _cells(call)),
    ),
    Hint(
        "ignores-word-count",
        _IGNORES_COUNT,
        lambda call: call.returned[1] == [*call.expected[1], ""],
    ),
    Hint(
        "words-before-grid",
        "The two results are the wrong way round. The grid comes first, then the words.",
        lambda call: call.returned[::-1] in call.acceptable,
    ),
)
OUTPUT_HINTS = (
    Hint(
        "ignores-word-count",
        _IGNORES_COUNT,
        lambda call: _printed_every_answer(call) and _reports_empty_word(call.returned.stdout),
    ),
    Hint(
        "extra-output",
        "The answers are right, but something else is printed too. Remove any prompts, blank "
        "lines and prints that were there for testing.",
        _printed_every_answer,
    ),
    Hint(
        "output-format",
        "The words and numbers are right, but the spaces or punctuation are not. Each line must "
        "look exactly like COW: (1, 1)",
        lambda call: _words_and_numbers(call.returned.stdout) == _words_and_numbers(call.expected),
    ),
    Hint(
        "prints-nothing",
        "The program ended without printing anything. Check that main() is called at the bottom "
        "of the file, and that it prints a line for each word.",
        lambda call: not call.returned.stdout,
    ),
)
