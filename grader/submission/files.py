"""Reading what was handed in."""

from __future__ import annotations

from pathlib import Path

from grader.errors import UsageError
from grader.submission.model import Files


def read_files(path: Path) -> Files:
    if not path.exists():
        raise UsageError(f"{path}: no such file or folder")
    if path.is_file():
        return {path.name: path.read_bytes()}
    return {file.relative_to(path).as_posix(): file.read_bytes() for file in path.rglob("*.py")}
