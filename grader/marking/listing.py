"""A student's code as coloured lines, with their name taken out on request."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from pygments import token
from pygments.lexers.python import PythonLexer
from pygments.token import is_token_subtype

from grader.classroom.store.index import Listed

HIDDEN = "\u2592\u2592\u2592"
_COLOURS = (
    (token.Comment, "remark"),
    (token.String.Doc, "remark"),
    (token.String, "text"),
    (token.Number, "figure"),
    (token.Keyword, "keyword"),
    (token.Operator.Word, "keyword"),
    (token.Name.Function, "defined"),
    (token.Name.Class, "defined"),
    (token.Name.Builtin, "builtin"),
)
_PERSONAL = re.compile(
    r"(?<!\w)((?:name|author|partner|student|e?id|netid|e-?mail|login)s?\s*[:=]\s*)[^\n]*[^\s\"']"
    r"|[\w.+-]+@[\w.-]+",
    re.IGNORECASE,
)


class Piece(NamedTuple):
    colour: str
    text: str


def coloured_lines(code: str, hide: Sequence[Listed] = ()) -> list[list[Piece]]:
    lines: list[list[Piece]] = [[]]
    for _, kind, text in PythonLexer().get_tokens_unprocessed(code.removesuffix("\n")):
        colour = next((name for family, name in _COLOURS if is_token_subtype(kind, family)), "")
        for index, part in enumerate(text.split("\n")):
            if index:
                lines.append([])
            if hide and colour == "remark":
                part = _PERSONAL.sub(lambda found: (found[1] or "") + HIDDEN, part)
            if hide and colour in ("remark", "text"):
                part = without_names(part, hide)
            lines[-1].append(Piece(colour, part))
    return lines


def without_names(text: str, people: Sequence[Listed]) -> str:
    words = {word for who in people for word in re.findall(r"[^\W_]{2,}", who.name)}
    words |= {who.id for who in people if len(who.id) > 3}
    pattern = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
    return re.sub(rf"(?i)(?<![^\W_])(?:{pattern})(?![^\W_])", HIDDEN, text) if words else text
