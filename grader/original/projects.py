"""What pip would make of a project of the course's own, worked out with none of its code run."""

from __future__ import annotations

import ast
import configparser
import contextlib
import re
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from grader.analysis.mentions import parse
from grader.model.text import decode

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

PYPROJECT, SETUP_PY = "pyproject.toml", "setup.py"
_COMMAND = """#!/usr/bin/env python3
import pkgutil, sys
sys.exit(pkgutil.resolve_name({!r})())
"""


def records_of(pyproject: bytes = b"", setup: bytes = b"") -> dict[str, bytes]:
    """Write the project's `.dist-info`, by which Python finds its version and pytest its plugin."""
    try:
        about = _from_setup(setup) | _from_pyproject(pyproject)
        name = re.sub(r"\W+", "_", about.get("name", "project"))
        lines = [f"Name: {name}", f"Version: {about.get('version', '0')}"]
        lines += [f"Requires-Dist: {_readable(line)}" for line in about.get("dependencies", ())]
        points = "".join(map(_section, about.get("entry-points", {}).items()))
    except (ValueError, TypeError, AttributeError):  # pip could not install it either.
        return {}
    return {
        f"{name}-0.dist-info/METADATA": "\n".join(["Metadata-Version: 2.1", *lines]).encode(),
        f"{name}-0.dist-info/entry_points.txt": points.encode(),
    }


def libraries_needed_by(installed: Mapping[str, bytes]) -> list[str]:
    """List what the projects among these files depend on, apart from their extras."""
    texts = (decode(data) for path, data in installed.items() if path.endswith("-info/METADATA"))
    lines = (line for text in texts for line in re.findall(r"(?m)^Requires-Dist: *(.*\S)", text))
    return [re.sub(r" *\(([^;]*?)\)", r"\1", line) for line in lines if "extra ==" not in line]


def commands_of(installed: Mapping[str, bytes]) -> Iterator[tuple[str, bytes]]:
    """Yield the name and the script of each command that the projects among these files have."""
    for path, data in installed.items():
        if path.endswith("-info/entry_points.txt"):
            points = configparser.ConfigParser(interpolation=None)
            with contextlib.suppress(configparser.Error):
                points.read_string(decode(data))
                for name, target in points.items("console_scripts"):
                    if re.fullmatch(r"\w[\w.-]*", name):
                        yield name, _COMMAND.format(target).encode()


def _from_pyproject(data: bytes) -> dict[str, Any]:
    """Poetry's own way of giving versions is left out."""
    settings = tomllib.loads(decode(data))
    about = {**settings.get("tool", {}).get("poetry", {}), **settings.get("project", {})}
    if "dependencies" in about:
        about["dependencies"] = [line for line in about["dependencies"] if line != "python"]
    points = about.get("plugins", {}) | about.get("entry-points", {})
    if "scripts" in about:
        points["console_scripts"] = about["scripts"]
    return about | ({"entry-points": points} if points else {})


def _from_setup(data: bytes) -> dict[str, Any]:
    """Only the arguments of `setup` that are written out can be read."""
    keys = {"install_requires": "dependencies", "entry_points": "entry-points"}
    keys |= {"name": "name", "version": "version"}
    about = {}
    for node in ast.walk(parse(data)):
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("setup"):
            for argument in node.keywords:
                with contextlib.suppress(KeyError, ValueError):
                    about[keys[argument.arg or ""]] = ast.literal_eval(argument.value)
    return about


def _section(group: tuple[str, Any]) -> str:
    name, points = group
    lines = [f"{k} = {v}" for k, v in points.items()] if isinstance(points, dict) else points
    return "".join(f"{line}\n" for line in (f"[{name}]", *lines))


def _readable(line: str) -> str:
    """An old pip let through versions that are not valid, so such a line keeps only its name."""
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        return str(Requirement(line))
    except InvalidRequirement:
        return re.split(r"[^\w.-]", line.strip())[0]
