"""The guides to two kinds of assignment show their starters, and what grading those gives."""

import re
import shlex

import pytest
from support import ROOT, run_grader

from grader.authoring.scaffold import scaffold

BLOCK = re.compile(r"(?:^`([^`\n]+)`:\n\n)?^(`{3,})(\w+)\n(.*?)^\2$", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("kind", ["handout", "student-tests"])
def test_the_worked_example_is_the_starter(tmp_path, kind):
    scaffold("post", tmp_path, kind)
    *files, console = BLOCK.findall((ROOT / f"docs/guides/{kind}.md").read_text("utf-8"))
    assert len(files) > 1
    for path, _, _, text in files:
        assert (tmp_path / path).read_text("utf-8") == text
    command, *shown = console[3].splitlines()
    printed = run_grader(*shlex.split(command)[2:], cwd=tmp_path).stdout.splitlines()
    assert [line for line in printed if line in shown] == shown
