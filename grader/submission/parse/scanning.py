"""Telling code from strings and comments, in text that may not parse."""

from __future__ import annotations

import re

# Closing quotes are optional, so that a match never fails and the scan takes linear time.
STRING_OR_COMMENT = re.compile(
    r"#[^\n]*"
    + "".join(
        rf"|{q * 3}[^{q}\\]*(?:(?:\\.|{q}(?!{q}{q}))[^{q}\\]*)*(?:{q * 3})?"
        rf"|{q}[^{q}\\\n]*(?:\\.[^{q}\\\n]*)*{q}?"
        for q in "\"'"
    ),
    re.DOTALL,
)


def masked(text: str) -> str:
    """`text` at the same length, with each string all quotes and each comment all hashes."""
    return STRING_OR_COMMENT.sub(lambda match: match[0][0] * len(match[0]), text)
