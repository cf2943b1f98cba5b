"""Who is asking: a proxy answers a suite for the student, and keeps out of a framework's way."""

from __future__ import annotations

import os
import sys

from grader.checks.context import current, is_running

_FRAMEWORKS = ("_pytest", "pluggy", "unittest", "pprint", "reprlib", "traceback", "inspect")


def called_by_framework(depth: int = 2) -> bool:
    return str(sys._getframe(depth).f_globals.get("__name__")).startswith(_FRAMEWORKS)


def called_by_suite(depth: int = 2) -> bool:
    frame = sys._getframe(depth)
    if frame.f_code.co_name in ("assertIsInstance", "assertNotIsInstance"):
        return is_running()
    if str(frame.f_globals.get("__name__")).startswith("grader.") or not is_running():
        return False
    return is_suite_file(frame.f_code.co_filename, current().student.assignment.folder)


def is_suite_file(file: str, folder: os.PathLike[str]) -> bool:
    """In the assignment's folder, and not in an environment that somebody keeps there."""
    prefix = f"{folder}{os.sep}"
    return file.startswith(prefix) and "site-packages" not in file[len(prefix) :]
