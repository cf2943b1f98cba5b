"""Who is asking: a proxy answers a suite for the student, and keeps out of a framework's way."""

from __future__ import annotations

import os
import sys

from grader.suite.trial import current, is_running

_FRAMEWORKS = ("_pytest", "pluggy", "unittest", "pprint", "reprlib", "traceback", "inspect")


def called_by_framework(depth: int = 2) -> bool:
    return str(sys._getframe(depth).f_globals.get("__name__")).startswith(_FRAMEWORKS)


def called_by_suite(depth: int = 2) -> bool:
    frame = sys._getframe(depth)
    if frame.f_code.co_name in ("assertIsInstance", "assertNotIsInstance"):
        return is_running()
    if str(frame.f_globals.get("__name__")).startswith("grader.") or not is_running():
        return False
    file = frame.f_code.co_filename
    inside = file.startswith(f"{current().student.assignment.folder}{os.sep}")
    return inside and "site-packages" not in file
