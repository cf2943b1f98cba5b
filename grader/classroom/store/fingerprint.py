"""Digests that tell whether a stored grade is still the one that grading would give."""

from __future__ import annotations

import hashlib
import os
import sys
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import grader
from grader.model.assignment import Assignment
from grader.model.errors import UsageError


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def digest_of_files(files: Mapping[str, bytes]) -> str:
    return digest(ascii(sorted((name, digest(data)) for name, data in files.items())).encode())


def harness_digest() -> str:
    """Covers Python's minor version too, since that decides what a student's file means."""
    package = Path(grader.__file__).resolve().parent
    files = dict(_files_under(package, "", {package / "bundled"}))
    return digest_of_files({**files, "python": repr(sys.version_info[:2]).encode()})


def course_files(assignment: Assignment, ignored: Collection[Path]) -> dict[str, bytes]:
    """The assignment's three folders, by path in a course."""
    folders = {
        "assignments": assignment.folder,
        "reference": assignment.reference,
        "student_template": assignment.template,
    }
    return {
        name: data
        for part, folder in folders.items()
        if folder.is_dir()
        for name, data in _files_under(folder, f"{part}/{assignment.name}/", ignored)
    }


def _files_under(
    folder: Path, prefix: str, ignored: Collection[Path]
) -> Iterator[tuple[str, bytes]]:
    """Without caches and editors' files, which change when nothing else has."""
    inside = {*ignored, folder.resolve()}  # so that a link cannot lead round in a circle
    for name in os.listdir(folder):
        path = folder / name
        if name.startswith(".") or name.endswith("~") or name == "__pycache__":
            continue
        if path.resolve() in inside:
            continue
        if path.is_dir():
            yield from _files_under(path, f"{prefix}{name}/", inside)
        elif path.is_file():
            try:
                yield prefix + name, path.read_bytes()
            except OSError as error:
                raise UsageError(f"{path}: {error.strerror}") from None
