"""What pip would make of a project of the course's own, worked out with none of its code run."""

from __future__ import annotations

import ast
import configparser
import contextlib
import re
import sys
import textwrap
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


def records_of(project: Mapping[str, bytes]) -> dict[str, bytes]:
    """Write the project's `.dist-info`, by which Python finds its version and pytest its plugin."""
    try:
        about = _from_setup(project) | _from_pyproject(project.get(PYPROJECT, b""))
        name = re.sub(r"\W+", "_", about.get("name", "project"))
        lines = [f"Name: {name}", f"Version: {about.get('version', '0')}"]
        lines += [f"Requires-Dist: {_readable(line)}" for line in about.get("dependencies", ())]
        points = about.get("entry-points", "")
        points = points if isinstance(points, str) else "".join(map(_section, points.items()))
    except (ValueError, TypeError, AttributeError):  # pip could not install it either.
        return {}
    return {
        f"{name}-0.dist-info/METADATA": "\n".join(["Metadata-Version: 2.1", *lines]).encode(),
        f"{name}-0.dist-info/entry_points.txt": textwrap.dedent(points).encode(),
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


def _from_setup(project: Mapping[str, bytes]) -> dict[str, Any]:
    """Only the arguments of `setup` that are written out can be read.

    Dependencies that are not written out are nearly always read from `requirements.txt`.
    """
    keys = {"install_requires": "dependencies", "entry_points": "entry-points"}
    keys |= {"name": "name", "version": "version"}
    about: dict[str, Any] = {}
    if b"requirements.txt" in project.get(SETUP_PY, b""):
        listing = decode(project.get("requirements.txt", b""))
        about["dependencies"] = re.findall(r"(?m)^\w[^#\r\n]*", listing)
    for node in ast.walk(parse(project.get(SETUP_PY, b""))):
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
