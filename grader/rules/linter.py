"""Running Ruff on a student's source, with settings that nothing of theirs can change."""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

_TIMEOUT_SECONDS = 30
# The newest Python that we grade with, whichever is running, so that findings are repeatable.
_TARGET = "py313"


class Lint(NamedTuple):
    code: str
    line: int
    name: str  # the name that it is about, if any


class LinterError(Exception):
    """Ruff gave no answer. That is the grader's fault, and must not pass for a clean file."""


def lint(text: str, codes: Iterable[str], line_length: int, builtins: Iterable[str]) -> list[Lint]:
    try:
        binary = _binary()
        command = [
            *(binary, "check", "--isolated", "--ignore-noqa", "--no-cache", "--exit-zero"),
            *("--select", ",".join(codes), "--target-version", _TARGET),
            *("--line-length", str(line_length), "--config", f"builtins={json.dumps([*builtins])}"),
            *("--output-format", "json", "--stdin-filename", "submission.py", "-"),
        ]
        result = subprocess.run(
            command,
            input=text.encode("utf-8", "replace"),
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
            cwd=os.path.dirname(binary),
            # Ruff reads settings from RUFF_* variables. Windows starts nothing without SYSTEMROOT.
            env={name: os.environ[name] for name in ("SYSTEMROOT",) if name in os.environ},
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise LinterError(f"Ruff could not be run: {error}") from error
    if result.returncode:
        detail = result.stderr.decode("utf-8", "replace").strip()
        raise LinterError(f"Ruff ended with status {result.returncode}: {detail}")
    return [
        Lint(item["code"], item["location"]["row"], "".join(item["message"].split("`")[1:2]))
        for item in json.loads(result.stdout)
    ]


@cache
def _binary() -> str:
    from ruff import find_ruff_bin  # type: ignore[import-untyped]

    return os.path.abspath(str(find_ruff_bin()))
