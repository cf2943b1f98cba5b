"""Likely causes of wrong answers in Word Square."""

from grader import Hint


def _should_raise(call):
    return isinstance(call.expected, AssertionError)


def _got_past_the_check(call):
    looked_it_up = isinstance(call.raised, LookupError) or type(call.returned) is str
    return _should_raise(call) and str(call.expected) == "invalid index" and looked_it_up


def _minds_case(call):
    """Other capitals are to blame only if the same words were found with some."""
    found_here = call.about == "case of file" and any(c.returned is True for c in call.table)
    return call.returned is False and (found_here or call.about == "case of square")


def _file_text(call):
    return "".join(call.files.values())


ERROR_HINTS = (
    Hint(
        "wrong-message",
        "The kind of error is right, but its message must be exactly the one in the handout.",
        lambda call: _should_raise(call) and isinstance(call.raised, AssertionError),
    ),
    Hint(
        "wrong-error",
        "The message is right, but the error has to be an AssertionError.",
        lambda call: _should_raise(call) and str(call.raised) == str(call.expected),
    ),
    Hint(
        "error-not-raised",
        "The error has to be raised. Printing or returning its message does not stop the caller.",
        lambda call: (
            _should_raise(call)
            and call.raised is None
            and (str(call.expected) in call.printed or call.returned == str(call.expected))
        ),
    ),
    Hint(
        "negative-index",
        "A negative index is not a cell of the square. Python accepts one, and counts from the "
        "end, so your code has to refuse it itself.",
        lambda call: _got_past_the_check(call) and min(call.args) < 0,
    ),
    Hint(
        "index-not-checked",
        "This index is outside the square, and gets past your check. The indexes of a square of "
        "order n go from 0 to n - 1.",
        _got_past_the_check,
    ),
)
NOT_UPPER = Hint(
    "not-upper-case",
    "The letters are right, but they must come out in upper case, however they were given.",
    lambda call: call.returned.upper() == call.expected,
)
TEXT_HINTS = (
    NOT_UPPER,
    Hint(
        "printed-not-returned",
        "The method prints the rows itself. It has to return them as one string, which print "
        "then shows.",
        lambda call: call.printed.split() == call.expected.split() and not call.returned,
    ),
    Hint(
        "extra-newline",
        "There is a newline after the last row. print adds one itself, so this shows a blank line.",
        lambda call: call.returned == call.expected + "\n",
    ),
)
SHARED = Hint(
    "shared-between-squares",
    "This letter belongs to a square that was made later. Each square needs its own data: a "
    "global or class variable is shared by all of them.",
    lambda call: call.returned in call.about,
)
FILE_HINTS = (
    Hint(
        "case-not-ignored",
        "The words are all in the file, with other capitals. Case must make no difference, "
        "either in the square or in the file.",
        _minds_case,
    ),
    Hint(
        "part-of-a-line",
        "A word of the square is only part of a longer word in this file. It has to be a whole "
        "line.",
        lambda call: call.about == "part" and call.returned is True,
    ),
    Hint(
        "last-line",
        "This goes wrong only when the last line of the file has no newline after it. All of that "
        "line is the word.",
        lambda call: type(call.returned) is bool and _file_text(call)[-1] != "\n",
    ),
)
