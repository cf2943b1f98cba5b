"""An autograder for Python assignments.

The names in `__all__` are for writing suites, and are the whole public interface: see
docs/authors.md. Every submodule is internal.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from grader.suite.calls import Call, Case, ProgramRun
    from grader.suite.checks import check
    from grader.suite.hinting import Hint, hints
    from grader.suite.mirrors import StudentError
    from grader.suite.steps import given, note, run_program, written_files

__version__ = "1.0.0"
__all__ = [
    "Call",
    "Case",
    "Hint",
    "ProgramRun",
    "StudentError",
    "check",
    "given",
    "hints",
    "note",
    "run_program",
    "written_files",
]


def __getattr__(name: str) -> object:
    """Imported on first use, since pytest loads this package into every run."""
    if name in __all__:
        for home in ("calls", "checks", "hinting", "mirrors", "steps"):
            module = importlib.import_module(f"grader.suite.{home}")
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(f"module 'grader' has no attribute {name!r}")
