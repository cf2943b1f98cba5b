"""Checking find_word so that a slip costs the row that is about it, and not every other."""

from itertools import product

from grid_cases import NOWHERE, STEPS, cells_from, fits, letters_at, plainly_absent, running, stars

from grader import check, note

_WRAPPERS = (tuple, list, str)
_ZEROES = [wrap(NOWHERE) for wrap in _WRAPPERS]
_OTHER_WORDS_FOR_NOWHERE = [None, False, -1, (), [], *(wrap((-1, -1)) for wrap in _WRAPPERS)]


def _starts_anywhere(grid, word):
    """The answers to `found_anywhere`. A kit could not ask the oracle after a failure."""
    return list(product((2, 3, 4), repeat=2))


def check_form(student):
    check(student.find_word, stars())


def check_search(student, cases, starts=_starts_anywhere):
    """Right places in a wrong form pass here, provided that the form loses its own row."""
    try:
        check(student.find_word, cases, any_of=starts)
    except AssertionError as failure:
        calls = failure.call.table
        if len(calls) < len(cases) or not _is_only_form(student, calls):
            raise
        note(
            "find_word finds the right words here, but does not give its answers as the handout "
            "asks. That is not counted against this test."
        )


def check_nowhere(student):
    """The one row that insists on (0, 0). Whether that is a tuple is the form's business."""
    try:
        check(student.find_word, plainly_absent(), any_of=_starts_anywhere)
    except AssertionError as failure:
        if not _fit_one_form(failure.call.table, _ZEROES) or _passes(check_form, student):
            raise


def check_known_directions(student, cases_for, starts=_starts_anywhere):
    """Check `cases_for(directions)`, less the directions that have lost their own rows."""
    try:
        check_search(student, cases_for(STEPS), starts)
    except AssertionError:
        known = [way for way in STEPS if _passes(check_search, student, running(way))]
        if len(known) in (0, len(STEPS)):
            raise
        check_search(student, cases_for(known), starts)


def _passes(a_check, *arguments):
    try:
        a_check(*arguments)
    except AssertionError:
        return False
    return True


def _is_only_form(student, calls):
    if _fit_one_form(calls, _ZEROES):
        return not _passes(check_form, student)
    if _fit_one_form(calls, _OTHER_WORDS_FOR_NOWHERE):
        return not _passes(check_nowhere, student)
    return False


def _fit_one_form(calls, words_for_nowhere):
    """Whether every answer is right, given one way of writing a place."""
    if any(call.raised for call in calls):
        return False
    if any(call.returned not in words_for_nowhere for call in calls if call.expected == NOWHERE):
        return False
    found = [(call.returned, _ends(call)) for call in calls if call.expected != NOWHERE]
    return any(
        all(
            answer in [wrap((row + first, column + first)[::order]) for row, column in ends]
            for answer, ends in found
        )
        for wrap, first, order in product(_WRAPPERS, (1, 0), (1, -1))
    )


def _ends(call):
    """The cells at either end of the word, counted from 0."""
    grid, word = call.args
    starts = [(row - 1, column - 1) for row, column in call.acceptable]
    lines = [cells_from(start, way, len(word)) for start in starts for way in STEPS]
    whole = [cells for cells in lines if fits(cells, len(grid)) and letters_at(grid, cells) == word]
    return starts + [cells[-1] for cells in whole]
