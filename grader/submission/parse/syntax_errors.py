"""A syntax error in a beginner's words. A cause is named only where there is evidence of it."""

from __future__ import annotations

import keyword
import re
import unicodedata
from dataclasses import replace

from grader.model.cells import in_cells, located, place_of
from grader.model.report import Cause, Failure
from grader.submission.parse.scanning import masked

_WIDEST_LINE = 200
_LONGEST_MESSAGE = 300
_CURLY = re.compile("[\u2018-\u201f\u2032\u2033\xb4]")

NOTHING_RUNS = "so none of the file can run"
MIXED_TABS = Cause(
    "tabs-and-spaces",
    "This file indents with both tabs and spaces, so it is not clear which block this line "
    "belongs to. Use your editor's command to convert tabs to spaces, then check that the lines "
    "still line up.",
)
_CURLY_QUOTES = Cause(
    "curly-quotes",
    "This line has a curly quote, which comes from pasting out of a document or a web page. "
    "Python needs straight quotes (\" or '). Retype them in a code editor, throughout the file.",
)
_PROMPTS = Cause(
    "pasted-prompt",
    "This was copied from Python's interactive shell. Take out the >>> and ... prompts and "
    "whatever the shell printed, and keep only your code.",
)
_UNKNOWN = Cause(
    "syntax-error",
    "Python must read the whole file before it can run any of it. Look at this line and the one "
    "before it, and run the file yourself before you hand it in again.",
)
_IN_CELL = Cause(
    _UNKNOWN.label,
    "Python must read a whole cell before it can run any of it. Look at this line and the one "
    "before it. Text that is not code belongs in a Markdown cell.",
)

# Each has a pattern for the faulty line's code, a label, and what to say.
_BY_LINE = (
    (r"\s*```", "markdown-fence", "The ``` lines came along with pasted code. Delete them."),
    (
        r"<{7} |={7}$|>{7} ",
        "merge-conflict",
        "This line is left from a merge conflict. Keep one version of the code, and delete the "
        "<<<<<<<, ======= and >>>>>>> lines.",
    ),
    (
        r"\s*(?:%%?|!)[a-z]",
        "notebook-command",
        "This line is a notebook's command, which Python itself does not have. Delete it.",
    ),
    (r"\s*(?://|/\*)", "foreign-comment", "In Python a comment begins with #."),
    (r"\s*(?:else\s+if|elseif|elsif)\b", "else-if", "Python spells this elif."),
    (r".*(?:&&|\|\|)", "foreign-operator", "Python writes && as and, and || as or."),
    (r".*[\w\]](?:\+\+|--)\s*;?\s*$", "foreign-operator", "Python has no ++ or --. Use += or -=."),
    (r".*=[<>]", "reversed-operator", "The = comes last in <= and >=."),
    (
        r"\s*else\s+[^\s:].*:\s*$",
        "else-with-condition",
        "An else takes no condition. If you need one, use elif.",
    ),
)
# Each has a pattern for Python's own message, a label, and what to say.
_BY_MESSAGE = (
    (
        "expected an indented block",
        "empty-block",
        "A line that ends in a colon needs at least one indented line of code under it. A comment "
        "does not count. If you have nothing to put there yet, write pass.",
    ),
    (
        "unexpected indent",
        "unexpected-indent",
        "This line is indented further than the one before it, which does not start a block. "
        "Line it up with the code that it belongs to.",
    ),
    (
        "unindent does not match|unexpected unindent",
        "uneven-indent",
        "This line does not line up with any line above it. All the lines of a block must begin "
        "with the same number of spaces.",
    ),
    (
        "was never closed",
        "unclosed-bracket",
        "The marked bracket is opened and never closed. Count the brackets from there on.",
    ),
    (
        "^unmatched|does not match opening",
        "unmatched-bracket",
        "The marked bracket has no opening bracket of the same kind to go with it.",
    ),
    (
        "unterminated (triple-quoted )?(f-)?string",
        "unclosed-string",
        "A string begins here and never ends. It must end with the same quotes that it began "
        "with, and a quote of that kind inside it ends it early.",
    ),
    (
        "Maybe you meant '=='",
        "assignment-for-comparison",
        "A single = gives a value to a variable, whose name goes on the left. To compare two "
        "values, use ==.",
    ),
    (
        "'(return|yield)' outside function",
        "outside-function",
        "This line is not inside a function. Check that it is indented under its def.",
    ),
    (
        "'(break|continue)' (outside|not properly in) loop",
        "outside-loop",
        "This line is not inside a loop. Check that it is indented under its for or while.",
    ),
    (
        "unicodeescape",
        "backslash-in-string",
        "In a string a backslash begins a special character. In a file's path, write / or \\\\.",
    ),
    (
        "leading zeros",
        "leading-zero",
        "A whole number cannot begin with 0. If this is a date or an ID, it belongs in a comment "
        "or in quotes.",
    ),
    (
        "null bytes",
        "damaged-file",
        "This file holds bytes that are not text, so it was probably damaged when it was saved or "
        "copied. Paste your code into a new file, and hand that in.",
    ),
)


def explain(name: str, text: str, tried: str, error: SyntaxError, cause: Cause | None) -> Failure:
    """`error` came from `tried`, which is `text` or `text` with its tabs expanded."""
    lines = tried.rstrip("\n").split("\n")
    number = min(max(error.lineno or 1, 1), len(lines))
    source = lines[number - 1]
    column = min(max((error.offset or 1) - 1, 0), len(source))
    if isinstance(error, IndentationError):
        column = len(source) - len(source.lstrip())
        if tried != text and "\t" in "".join(text.split("\n")[max(0, number - 2) : number]):
            cause = cause or (MIXED_TABS if "indented block" not in error.msg else None)
    message = error.msg[:_LONGEST_MESSAGE]
    if curly := _curly_quote(source, message):
        cause, column = _CURLY_QUOTES, curly.start()
    if column > _WIDEST_LINE // 2 and len(source) > _WIDEST_LINE:
        source, column = "..." + source[column - 80 :], 83
    if len(source) > _WIDEST_LINE:
        source = source[:_WIDEST_LINE] + "..."
    place = replace(located(name, text, number, source.replace("\0", "\u2400")), column=column)
    return Failure(
        f"Python cannot read {place_of(place)} of {name}, {NOTHING_RUNS}. "
        f"{type(error).__name__}: {in_cells(message, text)}",
        frames=(place,),
        cause=cause or _cause(source, message, tried) or (_IN_CELL if place.cell else _UNKNOWN),
    )


def _curly_quote(source: str, message: str) -> re.Match[str] | None:
    if "unterminated" in message and "triple" not in message:
        return re.search("[\u201c\u201d]|[\u2018\u2019](?![a-z])", source)  # not an apostrophe
    return _CURLY.search(masked(source)) if _CURLY.search(message) else None


def _cause(source: str, message: str, text: str) -> Cause | None:
    code = masked(source).rstrip("# \t")
    shell_banner = re.match(r"Python \d\.\d+\.\d+ ", text)
    if shell_banner or re.match(r"\s*(?:>>>(?!>)|\.\.\. +\w|In \[\d*\]:)", code):
        return _PROMPTS
    if character := re.search(r"invalid (?:non-printable )?character .*U\+(\w+)", message):
        called = unicodedata.name(chr(int(character[1], 16)), "invisible").lower()
        return Cause(
            "invalid-character",
            f"The marked character ({called}) is not part of Python. It probably came with "
            "pasted text. Delete it and type what you meant.",
        )
    # Python's guess at a slip such as && is often wrong, but it is sure of quotes and blocks.
    by_line = _BY_LINE[:4] if re.search("unterminated|indent|never closed", message) else _BY_LINE
    for pattern, label, advice in by_line:
        if re.match(pattern, code):
            return Cause(label, advice)
    for pattern, label, advice in _BY_MESSAGE:
        if re.search(pattern, message):
            return Cause(label, advice)
    return _cause_in_statement(code, message)


def _cause_in_statement(code: str, message: str) -> Cause | None:
    if (target := re.match(r"\s*(\w+)\s*=(?!=)", code)) and keyword.iskeyword(target[1]):
        advice = f"Python keeps the word {target[1]} for itself. Give this variable another name."
        return Cause("keyword-as-name", advice)
    opener = re.match(r"\s*(def|class|if|elif|else|for|while|try|except|finally|with)\b", code)
    starts_block = opener and ("expected ':'" in message or message == "invalid syntax")
    balanced = sum(map(code.count, "([{")) == sum(map(code.count, ")]}"))
    if opener and starts_block and balanced and not re.search(r":(?![^[]*\])", code):
        return Cause("missing-colon", f"A line that begins with {opener[1]} must end in a colon.")
    return None
