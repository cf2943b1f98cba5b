"""From bytes to text, however an editor saved them."""

from __future__ import annotations

import codecs
import re

_MARKS = (  # UTF-32 first, since its mark begins with UTF-16's
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_COOKIE = re.compile(rb"(?:[^\r\n]*(?:\r\n?|\n))??[ \t\f]*#[^\r\n]*?coding[:=][ \t]*([-\w.]+)")
# Codecs that no editor saves in, or that the file cannot be in if its cookie was legible.
_NOT_CHARACTER_SETS = ("utf", "punycode", "idna", "unicode", "raw", "undefined")
# Undecodable bytes, as "surrogateescape" leaves them.
_WINDOWS_1252 = {
    0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)
}


def decode(data: bytes) -> str:
    """The text, with "\\n" line ends. This never fails."""
    text = _characters(data).lstrip("\ufeff").rstrip("\0\x1a")  # padding, and DOS's end of file
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def _characters(data: bytes) -> str:
    if wide := _wide_encoding(data):
        return data.decode(wide, "replace")
    try:
        # Valid UTF-8 is no accident, whereas a cookie is often left over from another editor.
        return data.decode()
    except UnicodeDecodeError:
        return _as_declared(data) or data.decode(errors="surrogateescape").translate(_WINDOWS_1252)


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # Code is mostly ASCII, so in UTF-16 every other byte is mostly zero.
    start = data[:4096]
    even, odd = start[0::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 4 and min(even, odd) < len(start) / 40:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _as_declared(data: bytes) -> str | None:
    if not (cookie := _COOKIE.match(data[:1024])):
        return None
    try:
        encoding = codecs.lookup(cookie[1].decode()).name
        return None if encoding.startswith(_NOT_CHARACTER_SETS) else data.decode(encoding)
    except (LookupError, ValueError):
        return None
