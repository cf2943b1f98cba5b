"""The pytest plugin that every suite gets. It imports the rest of the grader only when used."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from grader.checks.modules import ModuleHandle

# pytest's fixtures that watch the test's own process, where no student code runs.
NEED_ONE_PROCESS = frozenset(
    {"capsys", "capsysbinary", "capfd", "capfdbinary", "caplog", "recwarn"}
)


def _module(name: str | None = None, of_reference: bool = False) -> ModuleHandle:
    from grader.checks.context import current
    from grader.checks.modules import ModuleHandle
    from grader.model.assignment import module_name

    name = name or module_name(current().student.assignment.file)
    return ModuleHandle(name, of_reference=of_reference)


@pytest.fixture(scope="module")
def student() -> ModuleHandle:
    """The student's file."""
    return _module()


@pytest.fixture(scope="module")
def reference() -> ModuleHandle:
    """The reference solution."""
    return _module(of_reference=True)


@pytest.fixture(scope="module")
def oracle() -> ModuleHandle:
    """`oracle.py`, beside the reference solution."""
    return _module("oracle", of_reference=True)


def _needs(decorator: str) -> Callable[[float], None]:
    def refuse_call(value: float) -> None:
        from grader.checks.context import refuse

        refuse(f"This test needs the @{decorator} decorator.")

    return refuse_call


# gradescope-utils' decorators pass these two themselves, but pytest looks for fixtures.
@pytest.fixture
def set_score() -> Callable[[float], None]:
    return _needs("partial_credit")


@pytest.fixture
def set_leaderboard_value() -> Callable[[float], None]:
    return _needs("leaderboard")
