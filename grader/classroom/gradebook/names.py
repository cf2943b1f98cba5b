"""Comparing names as people and course sites write them."""

from __future__ import annotations

import re
import unicodedata
from functools import cache


def words(text: str) -> list[str]:
    """Without case, accents, apostrophes or punctuation."""
    letters = unicodedata.normalize("NFKD", re.sub("['\u2019]", "", text.casefold()))
    return re.findall(r"[^\W_]+", "".join(c for c in letters if not unicodedata.combining(c)))


@cache
def spellings(name: str) -> frozenset[str]:
    """`Doe, Jo Ann` as `doejoann` and `joanndoe`."""
    last, _, first = name.partition(",")
    orders = (f"{last} {first}", f"{first} {last}")
    return frozenset("".join(words(order)) for order in orders) - {""}


@cache
def _parts(name: str) -> frozenset[str]:
    return frozenset(words(name))


def may_be_named(enrolled: str, written: str) -> bool:
    """Whether a typed name fits one in the roster, with or without middle names."""
    theirs, typed = _parts(enrolled), _parts(written)
    shared = theirs & typed
    return bool(shared) and (theirs == typed or (len(shared) > 1 and shared in (theirs, typed)))
