"""A suite run by plain pytest, with the reference in the student's place."""

from __future__ import annotations

import contextlib
import math
import sys
import unittest
from collections.abc import Iterator
from pathlib import Path

import pytest

from grader.checks.connection import Remote
from grader.checks.context import Trial, running
from grader.checks.surroundings import forget_modules, surroundings
from grader.grading.reference import open_answers, reference_submission
from grader.model.errors import UsageError
from grader.model.manifest import load_assignment
from grader.runners.suite import import_folders
from grader.sandbox.job import ProvidedFiles
from grader.sandbox.sandbox import Sandbox, start_launcher


class ReferenceRun:
    def __init__(self, folder: Path) -> None:
        try:
            self._assignment = assignment = load_assignment(folder)
            submission = reference_submission(assignment)
        except UsageError as error:
            raise pytest.UsageError(str(error)) from None
        self._launcher = start_launcher()
        self._sandbox = Sandbox(self._launcher, ProvidedFiles(assignment), submission, math.inf)
        self._answers = open_answers(assignment, self._launcher, remember=True)
        self._student = Remote(assignment, self._sandbox)
        self._reference = Remote(assignment, self._answers)
        self._class: type | None = None
        self._keeps_objects = False

    @contextlib.contextmanager
    def trial(self, path: Path, collecting: bool) -> Iterator[ReferenceRun]:
        self._sandbox.renew_budget()
        self._reference.end_worker()
        trial = Trial(self._student, self._reference, collecting, captured_stdout=sys.stdout)
        with surroundings(self._assignment, import_folders(self._assignment)), running(trial):
            yield self
        if collecting:
            self._keeps_objects |= bool(self._student.history)
            forget_modules(self._assignment.folder)  # another assignment may use the same names

    def enter_test(self, item: pytest.Item) -> None:
        scope, owner = self._assignment.sandbox, getattr(item, "cls", None)
        by_class = scope == "class" or (owner is not None and issubclass(owner, unittest.TestCase))
        shared = scope == "suite" or (by_class and owner is not None and owner is self._class)
        if not (shared or self._keeps_objects):
            item.session._setupstate.teardown_exact(None)  # fixtures may hold the sandbox's objects
            self._student.end_worker()
        self._class = owner

    def close(self) -> None:
        self._sandbox.close()
        self._answers.close()
        self._launcher.close()
