"""Lets plain `pytest assignments/NAME` run it against the reference.

pytest loads this into every run in the environment, so it imports nothing of the grader until it
meets a test that lies under an `assignment.toml`.
"""

from __future__ import annotations

import contextlib
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from grader.runners import fixtures

if TYPE_CHECKING:
    from grader.grading.reference_run import ReferenceRun


class _ReferenceRuns:
    """Opens each assignment when the first of its files is met."""

    def __init__(self) -> None:
        self._open: dict[Path, ReferenceRun] = {}

    def around(self, path: Path, collecting: bool) -> contextlib.AbstractContextManager[Any]:
        folder = _assignment_folder(path)
        if folder is None:
            return contextlib.nullcontext()
        if folder not in self._open:
            from grader.grading.reference_run import ReferenceRun

            self._open[folder] = ReferenceRun(folder)
        return self._open[folder].trial(path, collecting)

    def close(self) -> None:
        for run in self._open.values():
            run.close()


_REFERENCE_RUNS = pytest.StashKey[_ReferenceRuns]()


def _assignment_folder(path: Path) -> Path | None:
    for folder in path.parents:
        if (folder / "assignment.toml").is_file():
            return folder
        if (folder / "pyproject.toml").is_file() or (folder / ".git").exists():
            break  # a manifest above a project has nothing to do with the project's tests
    return None


def pytest_configure(config: pytest.Config) -> None:
    config.stash[_REFERENCE_RUNS] = runs = _ReferenceRuns()
    config.add_cleanup(runs.close)
    config.pluginmanager.register(fixtures)


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    is_examples = collection_path.name in ("examples", "stand_ins")
    return (is_examples and (collection_path.parent / "assignment.toml").is_file()) or None


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector: pytest.Collector) -> Generator[None, Any, Any]:
    if not isinstance(collector, pytest.Module):
        return (yield)
    with collector.config.stash[_REFERENCE_RUNS].around(collector.path, collecting=True):
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, Any, Any]:
    with item.config.stash[_REFERENCE_RUNS].around(item.path, collecting=False) as run:
        if run:
            run.enter_test(item)
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, Any, Any]:
    result = yield
    if _assignment_folder(item.path):
        from grader.checks.context import current

        if latched := current().latched:
            raise latched
    return result
