"""Checks that a machine may grade a batch, made before any grading."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from grader.model.digests import harness_digest
from grader.model.errors import UsageError
from grader.sandbox.jail.protections import missing_protections


def require_confinement(unconfined: bool, private: Sequence[Path] = ()) -> None:
    if not unconfined and (missing := missing_protections(private)):
        raise UsageError(
            "Student code cannot be fully confined on this machine:\n"
            + "".join(f"  {protection}\n" for protection in missing)
            + "If you trust the submissions, run the command again with --unconfined."
        )


def require_fit(harness: str, unconfined: bool) -> None:
    """For a cluster's worker, which must give the grades that the client itself would."""
    if harness_digest() != harness:
        raise UsageError(
            "It has a different grader, or a different version of Python, from the machine "
            "that runs grader batch. Install the same on both."
        )
    require_confinement(unconfined)
