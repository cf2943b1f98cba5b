"""Mending blanks that look right in an editor but that Python refuses. Strings are left alone."""

from __future__ import annotations

import re

from grader.submission.parse.scanning import masked

_SPACES = "\xa0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
_INVISIBLE = "\xad\u200b\u200c\u200d\u200e\u200f\u2028\u2029\u2060\ufeff"
_PLAIN = {**dict.fromkeys(map(ord, _SPACES), " "), **dict.fromkeys(map(ord, _INVISIBLE), "")}
_INDENT = re.compile(r"^[ \t]+", re.MULTILINE)


def with_plain_spaces(text: str) -> str:
    """`text` without the odd spaces that come with pasting from a web page or a document."""
    if text.isascii() or not any(blank in text for blank in _SPACES + _INVISIBLE):
        return text
    if " " not in text:  # every space was replaced, so those in strings were too
        return text.translate(_PLAIN)
    code = masked(text)
    return re.sub(
        f"[{_SPACES}{_INVISIBLE}]",
        lambda match: match[0] if code[match.start()] in "'\"" else _PLAIN[ord(match[0])],
        text,
    )


def mixes_tabs_and_spaces(text: str) -> bool:
    return "\t" in text and len(set("".join(_INDENT.findall(masked(text))))) > 1


def with_tabs_expanded(text: str, width: int) -> str:
    code = masked(text)
    return _INDENT.sub(
        lambda match: match[0] if code[match.start()] in "'\"" else match[0].expandtabs(width),
        text,
    )
