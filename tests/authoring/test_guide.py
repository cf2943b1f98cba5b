"""The authors' pages, followed as a reader would follow them."""

import dataclasses
import inspect
import re
import shlex
import subprocess
import sys

import pytest
from support import ROOT, write

import grader
from grader.authoring.scaffold import scaffold

PAGE = (ROOT / "docs" / "authors.md").read_text("utf-8")
BLOCK = re.compile(r"(?:^`([^`\n]+)`:\n\n)?^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def run_as_shown(command, shown, folder):
    arguments = [sys.executable, "-m", *shlex.split(command)]
    done = subprocess.run(arguments, cwd=folder, capture_output=True, encoding="utf-8")
    assert done.returncode == any("PROBLEM" in line for line in shown), done.stdout + done.stderr
    rest = done.stdout
    for line in shown:
        assert line in rest, f"{command} does not show {line!r}:\n{done.stdout}"
        rest = rest.partition(line)[2]


INTERNAL_FIELDS = {
    "operation",
    "reply",
    "by_reference",
    "by_name",
    "owner",
    "makes",
    "uses",
    "as_written",
    "place",
    "reads",
}


@pytest.mark.parametrize("name", ["authors.md", "existing-suites.md"])
@pytest.mark.slow
def test_every_step_does_what_the_page_shows(tmp_path, name):
    commands, page = 0, (ROOT / "docs" / name).read_text("utf-8")
    for path, language, body in BLOCK.findall(page):
        if language == "console":
            for step in re.split(r"^\$ ", body, flags=re.MULTILINE)[1:]:
                command, *shown = step.splitlines()
                run_as_shown(command, shown, tmp_path)
                commands += 1
        elif language != "text":
            assert path, f"This code is never run:\n{body}"
            write(tmp_path, {path: body})
    assert commands == page.count("\n$ ") > 0


def test_the_whole_public_interface_is_described():
    names = [*grader.__all__, "student", "reference", "oracle"]
    for function in grader.check, grader.Case, grader.Hint, grader.given, grader.run_program:
        names += inspect.signature(function).parameters
    for record in grader.Call, grader.ProgramRun:
        names += {field.name for field in dataclasses.fields(record)} - INTERNAL_FIELDS
    in_code = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", BLOCK.sub("", PAGE)))))
    assert set(names) - in_code == set()


@pytest.mark.parametrize(("kind", "name"), [("notebook", "lab"), ("dialogue", "game")])
def test_a_guide_shows_its_starter_which_every_command_is_tested_on(tmp_path, kind, name):
    scaffold(name, tmp_path, kind)
    blocks = BLOCK.findall((ROOT / f"docs/guides/{kind}s.md").read_text("utf-8"))
    assert blocks
    for path, _, body in blocks:
        assert body == (tmp_path / path).read_text("utf-8")
