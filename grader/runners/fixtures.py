"""The pytest plugin that every suite gets. It imports the rest of the grader only when used."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from grader.checks.modules import ModuleProxy


def _module(name: str | None = None, of_reference: bool = False) -> ModuleProxy:
    from grader.checks.context import current
    from grader.checks.modules import ModuleProxy

    name = name or current().student.assignment.file.removesuffix(".py")
    return ModuleProxy(name, of_reference=of_reference)


@pytest.fixture(scope="module")
def student() -> ModuleProxy:
    """The student's file."""
    return _module()


@pytest.fixture(scope="module")
def reference() -> ModuleProxy:
    """The reference solution."""
    return _module(of_reference=True)


@pytest.fixture(scope="module")
def oracle() -> ModuleProxy:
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


@pytest.hookimpl(tryfirst=True)
def pytest_assertrepr_compare(op: str, left: object, right: object) -> None:
    trial = sys.modules.get("grader.checks.context")
    if trial and trial.is_running():
        trial.current().comparison = (op, left, right)
