"""The libraries that an assignment's `requirements.txt` asks for."""

from __future__ import annotations

import os
import re
import shlex
import sys
from collections.abc import Collection
from pathlib import Path

from grader.model.assignment import Assignment
from grader.model.errors import BrokenSuite
from grader.model.frozen import frozen
from grader.model.text import decode

FILE = "requirements.txt"


@frozen
class Requirements:
    packages: frozenset[str] = frozenset()  # as they are imported
    pytest_plugins: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    path: Path = Path(FILE)

    def check(self, imported: Collection[str] | None = None) -> None:
        """A missing library is the author's error, if anything has `imported` it, or might."""
        needed = [
            n for n in self.missing if imported is None or n.lower().replace("-", "_") in imported
        ]
        if needed:
            command = [
                os.path.abspath(sys.executable),
                "-m",
                "pip",
                "install",
                "-r",
                str(self.path),
            ]
            raise BrokenSuite(
                f"{self.path} asks for {', '.join(self.missing)}, which is not installed. Run:\n"
                f"  {shlex.join(command)}"
            )


def read_requirements(assignment: Assignment) -> Requirements:
    path = assignment.folder / FILE
    if not path.is_file():
        return Requirements()
    from importlib import metadata

    from packaging.requirements import InvalidRequirement, Requirement

    found, missing = [], []
    for line in decode(path.read_bytes()).split("\n"):
        try:
            requirement = Requirement(re.split(r"(?:^|\s)(?:#|--)|\\$", line)[0])
            if requirement.marker is None or requirement.marker.evaluate():
                found.append(metadata.distribution(requirement.name))
        except InvalidRequirement:  # a blank line, an option or an address, which are pip's affair
            continue
        except metadata.PackageNotFoundError:
            missing.append(requirement.name)
    tops = (file.parts[0].removesuffix(".py") for each in found for file in each.files or ())
    plugins = (point.name for each in found for point in each.entry_points.select(group="pytest11"))
    return Requirements(
        frozenset(filter(str.isidentifier, tops)), tuple(plugins), tuple(missing), path
    )
