"""What browsers, editors and course sites do to a file's name."""

from __future__ import annotations

import re

_SUFFIXES = re.compile(r"(?:\.(?:py[w3]?|ipynb(?:\.json)?|txt)\s*)+$", re.IGNORECASE)
_COPY_MARK = re.compile(
    r"(?:\s?\(\d+\)|\[\d+\]|-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[- ]\d+|(?: -)? copy)$"
    r"|^copy of ",
    re.IGNORECASE,
)


def base_name(path: str) -> str:
    return path.rpartition("/")[2]


def says_notebook(path: str) -> bool:
    return bool(re.search(r"\.ipynb(?:[^\w./][^./]*)?(?:\.txt|\.json)?$", path, re.IGNORECASE))


def says_python(path: str) -> bool:
    """Whether the name has a Python suffix, as `a.py`, `a.py.txt` and `a.ipynb` do."""
    script = re.search(r"\.py[w3]?(?:\W[^.]*)?(?:\.txt)?$", base_name(path), re.IGNORECASE)
    return bool(script) or says_notebook(path)


def may_be_code(path: str) -> bool:
    name = base_name(path)
    return says_python(name) or name.lower().endswith(".txt") or "." not in name


def original_stem(path: str) -> str:
    """`helper` for `helper.py`, `helper (1).py`, `helper-2.py` and `helper.py.txt`."""
    stem = base_name(path)
    while (shorter := _COPY_MARK.sub("", _SUFFIXES.sub("", stem)).strip()) != stem:
        stem = shorter
    return stem


def resembles(path: str, wanted: str) -> bool:
    """Whether the names are the same but for case, separators and the marks of a copy."""
    return _letters(path) == _letters(wanted)


def _letters(path: str) -> str:
    return re.sub(r"[-_ ]", "", original_stem(path)).casefold()


def listed(names: list[str], most: int = 8) -> str:
    """`a`, `a and b`, `a, b and 3 more`."""
    shown = names if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
