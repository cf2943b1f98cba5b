"""The pytest plugin that every suite gets. It imports the rest of the grader only when used."""

from __future__ import annotations

from typing import Any

import pytest

# pytest's fixtures that watch the test's own process, where no student code runs.
NEED_ONE_PROCESS = frozenset(
    {"capsys", "capsysbinary", "capfd", "capfdbinary", "caplog", "recwarn"}
)


def _value(name: str) -> Any:
    from grader.runners.plain_tests import fixture_value

    return fixture_value(name)


@pytest.fixture(scope="module")
def student() -> Any:
    """The student's file."""
    return _value("student")


@pytest.fixture(scope="module")
def reference() -> Any:
    """The reference solution."""
    return _value("reference")


@pytest.fixture(scope="module")
def oracle() -> Any:
    """`oracle.py`, beside the reference solution."""
    return _value("oracle")


# gradescope-utils' decorators pass these two themselves, but pytest looks for fixtures.
@pytest.fixture
def set_score() -> Any:
    return _value("set_score")


@pytest.fixture
def set_leaderboard_value() -> Any:
    return _value("set_leaderboard_value")
