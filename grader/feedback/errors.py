"""A beginner's words for code that raised an error, or had to be stopped."""

from __future__ import annotations

import ast
import builtins
import difflib
import re
from collections import Counter
from collections.abc import Sequence

from grader.analysis.named import nodes_reached
from grader.model import labels
from grader.model.assignment import Limits
from grader.model.report import Cause, Location
from grader.sandbox.wire.replies import Frame, Raised, Stopped
from grader.submission.model import Submission

_MOST_FRAMES_SHOWN = 8
_DEPTH_OF_RUNAWAY = 60  # as many frames as an error's report keeps
_REPEATS_OF_RUNAWAY = 10
_FLOAT_INDEX = re.compile(
    "slice indices must be integers|indices must be integers.*not '?float"
    "|'float' object cannot be interpreted as an integer|sequence by non-int of type 'float'"
    "|^string indices must be integers$"  # Python 3.10 does not say what it got instead.
)
_OWN_PATH = re.compile(r"""['"](?:/content/|/Users/|/home/|[A-Z]:|~|g?drive/).*?([^/\\]+)['"]$""")
# Each has what Python 3 has in its place.
_PYTHON2_NAMES = {
    "xrange": "range",
    "raw_input": "input",
    "unicode": "str",
    "basestring": "str",
    "long": "int",
    "unichr": "chr",
    "reduce": "functools.reduce",
    "urllib2": "urllib.request",
    "has_key": "the in operator",
    "iteritems": "items",
    "iterkeys": "keys",
    "itervalues": "values",
}
_RECURSION = Cause(
    labels.RUNAWAY_RECURSION,
    "A function keeps calling itself. Check that it has a base case, that every input reaches it "
    "(an empty one too), and that each call works on something smaller.",
)
_EXIT = Cause(
    labels.EXITS,
    "The code ends the whole program, with exit() or the like. A function should hand its result "
    "back with return.",
)
WAITS_FOR_INPUT = Cause(
    labels.WAITS_FOR_INPUT,
    "The code waits for someone to type, and nobody is there. Use the values that the function is "
    "given instead of asking with input().",
)
LEFT_THREAD = Cause(
    labels.LEFT_THREAD,
    "The code starts a thread and leaves it running. Finish all the work before returning.",
)
STDOUT_ABUSE = {
    "closed": Cause(
        labels.CLOSES_STDOUT,
        "The code closes sys.stdout, after which nothing can print. Leave it open.",
    ),
    "replaced": Cause(
        labels.REPLACES_STDOUT,
        "The code replaces sys.stdout, so what it prints goes somewhere else. Leave it as it is.",
    ),
}
_MEMORY = Cause(
    labels.RUNAWAY_MEMORY,
    "Something keeps growing. Look for a loop that adds to a list or string and never ends, such "
    "as one that appends to the list it is looping over.",
)
_TOO_SLOW = Cause(
    labels.TOO_SLOW,
    "The code may well end, but does far more work than there is time for. Look for a very long "
    "loop, a loop inside a loop, or work that is done again and again.",
)
_TRUE_DIVISION = Cause(
    labels.TRUE_DIVISION,
    "A position must be a whole number, and in Python 3 the / operator always gives a float, even "
    "for 4 / 2. The // operator divides to a whole number.",
)
_FILE_NOT_THERE = Cause(
    labels.FILE_NOT_THERE,
    "The code opens a file that is not there when it is graded. Read only the input and the files "
    "that the handout says you are given.",
)
_CAUSES_BY_ERROR = {
    "EOFError": Cause(
        labels.READS_TOO_MUCH, "The code asks for more lines of input than there are."
    ),
    "RecursionError": _RECURSION,
    "SystemExit": _EXIT,
    "NotImplementedError": Cause(labels.NOT_STARTED, "This has not been written yet."),
}
DEADLINE_MESSAGE = "Not run: the time for grading this submission had run out."

# For each reason to be stopped: what happened, and its likely cause.
STOPS: dict[str, tuple[str, Cause | None]] = {
    "busy": (
        "Your code was still running after {seconds}, so it was stopped.",
        Cause(
            labels.ENDLESS_LOOP,
            "A loop may never end, or does far more work than it needs to. Check that every pass "
            "through the loop moves it towards its end.",
        ),
    ),
    "endless": (
        "Your code was in a loop that cannot end, so it was stopped.",
        Cause(
            labels.ENDLESS_LOOP, "This loop keeps coming back to the same values, and never leaves."
        ),
    ),
    "timer": ("Your code was still running when this test's own time limit ran out.", None),
    "asleep": (
        "Your code was still waiting after {seconds}, so it was stopped.",
        Cause(labels.WAITS, "The code sleeps, or waits for something that does not happen."),
    ),
    "output": (
        "Your code printed more than {output_kb} KB, so it was stopped.",
        Cause(
            labels.ENDLESS_PRINTING,
            "A loop with a print in it may never end. If the print is only for debugging, take it "
            "out.",
        ),
    ),
    "bulk": (
        "Your code returned far more data than any right answer holds, so it was stopped.",
        None,
    ),
    "memory": ("Your code used more than {memory_mb} MB of memory.", _MEMORY),
    "exit": ("Your code ended the program before it gave an answer.", _EXIT),
    "crash": (
        "Python itself crashed while running your code.",
        Cause(
            labels.CRASH, "Ordinary code cannot do this. Look at any use of ctypes, os or signal."
        ),
    ),
    "killed": ("Your code was ended by a signal before it gave an answer.", None),
    "thread": ("Your code left a thread running.", LEFT_THREAD),
    "processes": ("Your code started too many threads or processes, so it was stopped.", None),
    "disk": ("Your code wrote too much to files, so it was stopped.", None),
    "garbled": ("Your code interfered with its link to the grader, so it was stopped.", None),
    "interrupted": ("Your code had not finished when you pressed Ctrl-C.", None),
    "deadline": (DEADLINE_MESSAGE, None),
}


def locations(frames: Sequence[Frame], submission: Submission) -> tuple[Location, ...]:
    """Return the student's own frames, with a long recursion cut down to its distinct lines."""
    sources = {source.name: source for source in submission.sources}
    own = [frame for frame in frames if frame.file in sources]
    distinct = list(dict.fromkeys(reversed(own)))[:_MOST_FRAMES_SHOWN]
    return tuple(
        sources[file].location(line, "" if function == "<module>" else function)
        for file, line, function in reversed(distinct)
    )


# Code that was stopped


def explain_stop(stopped: Stopped, limits: Limits, seconds: float) -> tuple[str, Cause | None]:
    """Return what happened, and its likely cause. `seconds` is the time limit that applied."""
    summary, cause = STOPS.get(stopped.reason, STOPS["killed"])
    is_deep = len(stopped.frames) >= _DEPTH_OF_RUNAWAY
    if is_deep and max(Counter(stopped.frames).values()) >= _REPEATS_OF_RUNAWAY:
        # Recursion that does not end soon meets Python's limit, and not the one on time.
        cause = _TOO_SLOW if stopped.reason == "busy" else _RECURSION
    time = "1 second" if seconds == 1 else f"{seconds:g} seconds"
    return summary.format(seconds=time, **vars(limits)), cause


def without_while(cause: Cause | None, frames: Sequence[Frame], code: Submission) -> Cause | None:
    """Call it slow, and not an endless loop, if the call that was stopped can reach no `while`.

    Which line was running is chance, so this goes by the outermost function and all that it names.
    """
    names = {source.name for source in code.sources}
    own = [frame.function for frame in frames if frame.file in names]
    if not (own and cause and cause.label == labels.ENDLESS_LOOP):
        return cause
    reached = nodes_reached([source.tree for source in code.sources], own[0])
    return cause if any(isinstance(node, ast.While) for node in reached) else _TOO_SLOW


# Code that raised an error


def is_float_index(raised: Raised) -> bool:
    """Return whether the error comes of using a float as a position or a count."""
    return raised.is_a("TypeError") and bool(_FLOAT_INDEX.search(raised.message))


def cause_of_error(raised: Raised, submission: Submission, waited_for_input: bool) -> Cause | None:
    """Guess at the cause of an error from its type and message, and from the student's text."""
    if waited_for_input:
        return WAITS_FOR_INPUT
    for name in _CAUSES_BY_ERROR:
        if raised.is_a(name):
            return _CAUSES_BY_ERROR[name]
    if is_float_index(raised) and _may_have_divided(raised, submission):
        return _TRUE_DIVISION
    if cause := _cause_of_absent_name(raised, submission):
        return cause
    if raised.is_a("FileNotFoundError"):
        return _cause_of_absent_file(raised)
    if raised.name in ("NameError", "AttributeError") and "NoneType" not in raised.message:
        return _misspelling(raised, submission)
    if "closed file" in raised.message and _has_text(submission, "stdout"):
        return STDOUT_ABUSE["closed"]
    if "start new thread" in raised.message:
        return LEFT_THREAD
    if raised.is_a("TypeError") and "argument" in raised.message:
        return _cause_in_signature(raised)
    return None


def _cause_of_absent_file(raised: Raised) -> Cause:
    path = _OWN_PATH.search(raised.message)
    if path is None:
        return _FILE_NOT_THERE
    text = (
        "This path leads to your own Drive or computer, which is not there when your code is "
        f"graded. Open a file that the handout gives you by its name alone, as {path[1]!r}."
    )
    return Cause(labels.FILE_NOT_THERE, text)


def _may_have_divided(raised: Raised, submission: Submission) -> bool:
    """Return whether a line that led to the error divides, or uses a quotient by its name."""
    lines = "\n".join(place.source for place in locations(raised.frames, submission))
    names = "|".join(re.findall(r"[A-Za-z_]\w*", lines))
    division = "[^/]/[^/]"
    is_quotient = bool(names) and _has_text(submission, rf"^\s*({names})\s*(=.*{division}|/=)")
    # Where text is multiplied by a float, it is more often the text that is wrong.
    is_quotient = is_quotient and "sequence by non-int" not in raised.message
    return is_quotient or bool(re.search(division, lines))


def _has_text(submission: Submission, pattern: str) -> bool:
    return any(re.search(pattern, source.text, re.MULTILINE) for source in submission.sources)


def _quoted_names(raised: Raised) -> list[str]:
    """Return the names that the error's message quotes, or else one empty name."""
    return re.findall(r"'([\w.]+)'", raised.message) or [""]


def _cause_of_absent_name(raised: Raised, submission: Submission) -> Cause | None:
    """Recognise a name from Python 2, a module that is not installed, or an unset global."""
    name = _quoted_names(raised)[-1 if raised.name == "AttributeError" else 0]
    is_about_name = raised.name in ("NameError", "AttributeError", "ModuleNotFoundError")
    if is_about_name and name in _PYTHON2_NAMES and not submission.python2:
        advice = f"Python 3 has no {name}: use {_PYTHON2_NAMES[name]}."
        return Cause(labels.PYTHON2, f"This file looks like Python 2. {advice}")
    if raised.is_a("ModuleNotFoundError"):
        return Cause(
            labels.MODULE_NOT_INSTALLED,
            f"There is no module called {name} where your code is graded. Remove the import "
            "or, if the module is your own, hand in its file too.",
        )
    declaration = rf"^\s*global\b.*\b{re.escape(name)}\b"
    if raised.name == "NameError" and _has_text(submission, declaration):
        return Cause(
            labels.NEEDS_GLOBAL,
            f"{name} is a global variable that gets its value only when some function runs. "
            "Each function is tested on its own, so it must work from its own parameters.",
        )
    return None


def _misspelling(raised: Raised, submission: Submission) -> Cause | None:
    name = _quoted_names(raised)[-1]
    text = "\n".join(re.sub("#.*", "", source.text) for source in submission.sources)
    if raised.name == "AttributeError":
        known = re.findall(r"\.(\w+)\s*=[^=]", text) + re.findall(r"def (\w+)", text)
        known += dir(list) + dir(str) + dir(dict)
    else:
        known = re.findall(r"(?:def|class|for|as|import) (\w+)", text) + dir(builtins)
        known += re.findall(r"(?<![.\w])(\w+)\s*=[^=]", text)  # assignments
        known += re.findall(r"\w+", " ".join(re.findall(r"def \w+\s*\((.*?)\)", text)))
    meant = "" if name in known or len(name) < 3 else closest(name, known, 0.8)
    if not meant:
        return None
    return Cause(labels.MISSPELT, f"There is nothing called {name}. Did you mean {meant}?")


def closest(name: str, known: Sequence[str], cutoff: float = 0.75) -> str:
    """Return the known name that is most like `name`, or nothing if none is near enough."""
    by_spelling = {_plain(other): other for other in known if not other.startswith("__")}
    close = difflib.get_close_matches(_plain(name), by_spelling, 1, cutoff)
    return by_spelling[close[0]] if close else ""


def _plain(name: str) -> str:
    return name.lower().replace("_", "")


def _cause_in_signature(raised: Raised) -> Cause | None:
    takes_none = re.match(r"(\S+)\(\) takes 0 positional arguments? but \d", raised.message)
    if takes_none and "." in takes_none[1] and "<" not in takes_none[1]:
        text = f"{takes_none[1]} is a method, so its first parameter must be self."
        return Cause(labels.NO_SELF, text, function=takes_none[1].rpartition(".")[2])
    called = re.match(r"(\S+)\(\) (takes|missing|got)", raised.message)
    if called and not raised.frames:  # The test's own call was refused.
        text = f"{called[1]} does not take the parameters that the handout gives it."
        return Cause(labels.PARAMETERS, text, function=called[1].rpartition(".")[2])
    return None
