"""What a Grader has learnt of an assignment: the reference's answers, and the replies that pass."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from grader.analysis.mentions import imported_from
from grader.checks.reference import FILE as ANSWERS
from grader.checks.reference import ReferenceCache
from grader.model import cache
from grader.model.digests import digest_of_files
from grader.runners.purity import reference_is_pure
from grader.runners.suite import Suite
from grader.submission.find.course_files import read_code, read_tree


class Memory:
    """It is kept on disk only if another day, or another machine, would teach the same."""

    def __init__(self, suite: Suite, answers: ReferenceCache, remember: bool, cached: bool) -> None:
        self._suite, self._outside, self._answers = suite, suite.outside, answers
        if self._outside and not remember:
            self._outside.passes = None
        self._key = _key_of(suite) if cached else None
        if self._key and (stored := cache.load(self._key)):
            answers.known |= stored["answers"]
            self._steps().update(stored["steps"])
        self._saved = self._extent()

    def _steps(self) -> dict[bytes, Any]:
        return self._outside.passes.steps if self._outside and self._outside.passes else {}

    def _extent(self) -> tuple[int, int]:
        return len(self._answers.known), len(self._steps())

    def forget(self) -> None:
        """After the machine's trouble. What is on disk dates from before it, and stays."""
        self._key = None
        self._answers.forget()
        self._steps().clear()

    def save(self) -> None:
        is_new = self._extent() != self._saved and not self._answers.was_refused
        # The reference is read when it is first asked, and may have been edited by then.
        if self._key and is_new and self._key == _key_of(self._suite):
            cache.save(self._key, {"answers": self._answers.known, "steps": self._steps()})


def _key_of(suite: Suite) -> str | None:
    assignment, provided = suite.provided.assignment, suite.provided
    if not (suite.outside and suite.outside.passes):
        return None
    if not assignment.has_reference and (assignment.folder / ANSWERS).exists():
        return None
    own = read_code(assignment.reference)
    folders = [PurePosixPath(), *(PurePosixPath(path).parent for path in own)]
    code = imported_from(own, own | provided.sources, folders)
    if not reference_is_pure(code, suite.outside.sources):
        return None
    reference = read_tree(assignment.reference)
    trees = (suite.outside.sources, reference, provided.files, provided.sources)
    return cache.key_of(
        "memory", replace(assignment, folder=Path()), [*map(digest_of_files, trees)]
    )
