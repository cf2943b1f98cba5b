"""Results kept on disk between runs. Losing or damaging one costs only the time to make it again.

The folder is closed to student code, and holds nothing of any submission's source.
"""

from __future__ import annotations

import contextlib
import functools
import marshal
import os
import re
import site
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from grader.model.digests import digest, harness_stamps
from grader.model.files import write_atomically

_Value = TypeVar("_Value")
_MOST_ENTRIES = 500
_SUFFIX = ".entry"


def folder() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "grader")
    return Path(os.environ.get("GRADER_CACHE") or usual)


@functools.cache
def _own_folder() -> Path | None:
    """None where another user could read or plant entries, as student code might be."""
    with contextlib.suppress(OSError):
        if (path := folder()).is_absolute():
            path.mkdir(0o700, parents=True, exist_ok=True)
            status = path.stat()
            has_modes = hasattr(os, "geteuid")
            if not has_modes or (status.st_uid == os.geteuid() and not status.st_mode & 0o77):
                return path
    return None


@functools.cache
def installation() -> str:
    """A digest of Python and the libraries, whose versions are in folders' names."""
    places = (*site.getsitepackages(), site.getusersitepackages())
    libraries = [sorted(os.listdir(at)) for at in places if os.path.isdir(at)]
    return digest(ascii((sys.version, libraries)).encode())


@functools.cache
def _grader_as_installed() -> str:
    return digest(ascii((installation(), harness_stamps())).encode())


def key_of(*inputs: object) -> str:
    """`inputs` are all that the result depends on, besides the grader, Python and its libraries."""
    return digest(ascii((_grader_as_installed(), inputs)).encode())


def load(key: str) -> Any:
    """None if there is no whole entry."""
    if home := _own_folder():
        with contextlib.suppress(OSError):
            seal, _, data = (home / f"{key}{_SUFFIX}").read_bytes().partition(b"\n")
            if seal == _seal(key, data):
                return marshal.loads(data)
    return None


def save(key: str, value: Any) -> None:
    if home := _own_folder():
        data = marshal.dumps(value)
        with contextlib.suppress(OSError):
            home.mkdir(0o700, parents=True, exist_ok=True)  # it may have been deleted since
            write_atomically(home / f"{key}{_SUFFIX}", b"%b\n%b" % (_seal(key, data), data))
            entries = list(home.glob(f"*{_SUFFIX}"))
            if len(entries) > _MOST_ENTRIES:
                for oldest in sorted(entries, key=os.path.getmtime)[: _MOST_ENTRIES // 2]:
                    oldest.unlink()


def is_entry(file_name: str) -> bool:
    return re.fullmatch(rf"[0-9a-f]{{32}}\{_SUFFIX}", file_name) is not None


def _seal(key: str, data: bytes) -> bytes:
    return digest(key.encode() + data).encode()


def remembered(work: Callable[[], _Value], *inputs: object) -> _Value:
    key = key_of(*inputs)
    value: _Value | None = load(key)
    if value is None:
        save(key, value := work())
    return value
