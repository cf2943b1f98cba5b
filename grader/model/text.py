"""From bytes to text, however an editor or a spreadsheet saved them, and where texts differ."""

from __future__ import annotations

import codecs
import re
from collections.abc import Collection
from contextlib import suppress

_WIDE = (
    *("utf-16", "utf-16-le", "utf-16-be"),
    *("utf-32", "utf-32-le", "utf-32-be"),
)
_COOKIE = re.compile(rb"(?:[^\r\n]*(?:\r\n?|\n))??[ \t\f]*#[^\r\n]*?coding[:=][ \t]*([-\w.]+)")
# Codecs that no editor saves in, or that the file cannot be in if its cookie was legible.
_NOT_CHARACTER_SETS = ("utf", "ascii", "punycode", "idna", "unicode", "raw", "undefined")
# Byte by byte, so that one pasted Windows character does not garble the rest of a UTF-8 file.
_AS_WINDOWS_1252 = "grader.windows-1252"


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_AS_WINDOWS_1252, _as_windows_1252)


def decode(data: bytes, legacy: str = "") -> str:
    """The text, with "\\n" line ends. This never fails.

    What is not Unicode is in `legacy`, in what its coding cookie names, or else in Windows-1252.
    """
    encoding = _unicode_form(data) or legacy or _declared(data) or "utf-8"
    text = data.decode(encoding, _AS_WINDOWS_1252)
    text = text.lstrip("\ufeff").rstrip("\0\x1a")  # padding, and DOS's end of file
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def _unicode_form(data: bytes) -> str | None:
    # Nearly every file is UTF-8, and is spared the library's start: a tenth of a second.
    with suppress(UnicodeDecodeError):
        if (text := data.decode().rstrip("\0")).count("\0") <= len(text) // 8:
            return "utf-8"
    import chardet

    # It gets no choice among legacy encodings: a few accents are too little to guess from, and a
    # wrong guess would change a student's strings.
    choices = (*_WIDE, "utf-8", "cp1252")
    # Without padding, which looks like UTF-16, and in whole characters of UTF-32.
    sample = data[: max(1, len(data.rstrip(b"\0")) // 4) * 4] if data.endswith(b"\0") else data
    found = chardet.detect(
        sample, max_bytes=len(data), include_encodings=choices, compat_names=False
    )["encoding"]
    return found if found in _WIDE else None


def _declared(data: bytes) -> str | None:
    """The character set in a Python file's coding cookie."""
    if not (cookie := _COOKIE.match(data[:1024])):
        return None
    try:
        encoding = codecs.lookup(cookie[1].decode()).name
        if encoding.startswith(_NOT_CHARACTER_SETS):
            return None
        data.decode(encoding)  # a cookie is often left over from another editor
    except (LookupError, ValueError):
        return None
    return encoding


def shared_start(texts: Collection[str]) -> str:
    """The longest text that they all begin with."""
    first, last = min(texts, default=""), max(texts, default="")
    for at, char in enumerate(first):
        if char != last[at]:
            return first[:at]
    return first
