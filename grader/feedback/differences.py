"""Words for a difference that the eye cannot find: look-alike characters, or one digit in many."""

from __future__ import annotations

import re
import unicodedata

from grader.model.text import shared_start

_DIGITS_AT_A_GLANCE = 60
_ALPHABETS_WITH_TWINS = {"LATIN", "GREEK", "CYRILLIC"}


def describe_difference(expected: str, got: str) -> str:
    """About the first place where two shown values differ. Empty when it is plain to see."""
    if expected == got:
        return ""
    at = len(shared_start([expected, got]))
    return _in_long_number(expected, got, at) or _in_characters(expected, got, at)


def _in_long_number(expected: str, got: str, at: int) -> str:
    start = len(expected[:at].rstrip("0123456789"))
    if re.match(r"[\w.]", expected[max(start - 1, 0) : start]):  # not a whole number's first digit
        return ""
    wanted, given = (
        len(text) - start - len(text[start:].lstrip("0123456789")) for text in (expected, got)
    )
    if min(wanted, given) == 0 or max(wanted, given) <= _DIGITS_AT_A_GLANCE:
        return ""
    if wanted != given:
        return f"The expected number has {wanted:,} digits, and yours has {given:,}."
    if at - start == wanted:
        return ""
    return (
        f"Both numbers have {wanted:,} digits, and they first differ at digit {at - start + 1:,}."
    )


def _in_characters(expected: str, got: str, at: int) -> str:
    if any(text[at : at + 1] and unicodedata.combining(text[at]) for text in (expected, got)):
        at = max(at - 1, 0)
    wanted, given = _letter_at(expected, at), _letter_at(got, at)
    if not (wanted and given) or (wanted + given).isascii() or not _look_alike(wanted, given):
        return ""
    return (
        f"These may look alike, but the characters differ. Where {_spelled(wanted)} is expected, "
        f"yours has {_spelled(given)}."
    )


def _letter_at(text: str, at: int) -> str:
    """A character, with any accents that are written after it."""
    end = at + 1
    while end < min(len(text), at + 4) and unicodedata.combining(text[end]):
        end += 1
    return text[at:end]


def _look_alike(first: str, second: str) -> bool:
    if unicodedata.normalize("NFKC", first) == unicodedata.normalize("NFKC", second):
        return True
    kinds = {unicodedata.category(text[0]) for text in (first, second)}
    alphabets = {unicodedata.name(text[0], "").partition(" ")[0] for text in (first, second)}
    is_invisible = "Cf" in kinds
    is_other_punctuation = kinds <= {"Pd", "Sm"} or kinds <= {"Pi", "Pf", "Po"} or kinds == {"Zs"}
    is_twin = len(kinds) == 1 and len(alphabets) == 2 and alphabets <= _ALPHABETS_WITH_TWINS
    return is_invisible or is_other_punctuation or is_twin


def _spelled(letter: str) -> str:
    names = (
        f"{unicodedata.name(char, 'a character').lower()} (U+{ord(char):04X})" for char in letter
    )
    return " followed by ".join(names)
