"""The assignment's folder as a kit has it: the visible tests, what they need, and their answers."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from grader.authoring.archive import Contents, read_tree, under, write_tree
from grader.authoring.kit import answers
from grader.authoring.kit.sources import function_bodies, mentions, parse, pruned, reached_from
from grader.checks import reference
from grader.model.assignment import MANIFEST, Assignment
from grader.model.errors import BrokenSuite, UsageError
from grader.model.manifest import load_assignment, read_toml
from grader.runners.specs import Spec
from grader.runners.suite import find_test_files
from grader.sandbox.job import STAND_INS

_SETTINGS = (
    *("format", "title", "file", "other_files", "required", "provided", "python2", "sandbox"),
    *("limits", "loads", "style", "forbidden", "header"),
)


def visible_course(assignment: Assignment, specs: Sequence[Spec]) -> Contents:
    """A course that has only this assignment, and no reference."""
    name, files = assignment.name, read_tree(assignment.folder, without={"examples"})
    sources = _visible_sources(assignment, specs, files)
    own = {MANIFEST: _manifest(assignment), **sources}
    own |= {file: data for file, data in files.items() if file.startswith(f"{STAND_INS}/")}
    tests = {
        p.relative_to(assignment.folder).as_posix() for p in find_test_files(assignment.folder)
    }
    spare = {file: files[file] for file in files.keys() - own.keys() - tests - {reference.FILE}}
    template = read_tree(assignment.template)
    given = {file: template[file] for file in template.keys() & {assignment.file}}
    given |= {file: assignment.provided_file(file).read_bytes() for file in assignment.provided}
    course = under(f"student_template/{name}", given)

    with tempfile.TemporaryDirectory() as stage:
        write_tree(Path(stage), course | under(f"assignments/{name}", spare | own))
        write_tree(Path(stage, "reference", name), read_tree(assignment.reference))
        staged = load_assignment(Path(stage, "assignments", name))
        try:
            remembered, opened = answers.record(staged, assignment)
        except BrokenSuite as error:
            raise UsageError(f"{name}: the visible tests do not work alone.\n{error}") from None

    named = set().union(*(mentions(parse(data)) for data in sources.values()))
    own |= {file: data for file, data in spare.items() if file in opened or file in named}
    _refuse_solutions(assignment, own | given)
    public = named.union(*(each.name.split(".") for each in assignment.required))
    own[reference.FILE] = answers.scrubbed(remembered, public)
    return course | under(f"assignments/{name}", own)


def _visible_sources(assignment: Assignment, specs: Sequence[Spec], files: Contents) -> Contents:
    visible = {spec.file for spec in specs if spec.row.visible}
    hidden = {spec.file for spec in specs if not spec.row.visible}
    if not visible:
        raise UsageError(f"{assignment.name} has no visible tests, so there is nothing to check.")
    if mixed := [spec for spec in specs if spec.file in visible and not spec.row.visible]:
        listing = "".join(f"\n  {id}" for id in dict.fromkeys(s.id.split("[")[0] for s in mixed))
        raise UsageError(
            f"{assignment.folder}: students get the files that hold visible tests. Move these "
            f"hidden tests into a file of their own, such as test_hidden.py:{listing}"
        )
    named_in_hidden = set().union(*(mentions(parse(files[file])) for file in hidden))
    sources = reached_from(visible, pruned(reached_from(visible, files), visible, named_in_hidden))
    if leaked := sorted(hidden & sources.keys()):
        raise UsageError(
            f"{assignment.folder}: the visible tests import {leaked[0]}, which holds hidden tests. "
            "Move what they share into a module of its own."
        )
    return sources


def _refuse_solutions(assignment: Assignment, shown: Contents) -> None:
    secret = function_bodies(read_tree(assignment.reference))
    given = function_bodies(read_tree(assignment.template))
    for code, place in function_bodies(shown).items():
        if code in secret and code not in given:
            raise UsageError(
                f"{assignment.name}: {place} would give away the reference's {secret[code]}. "
                "Have the test ask `reference`, or `oracle.py` beside it."
            )


def _manifest(assignment: Assignment) -> bytes:
    """Written afresh, which leaves out the instructor's comments and course policy."""
    settings = read_toml(assignment.folder / MANIFEST)
    return "".join(f"{k} = {_toml(settings[k])}\n" for k in _SETTINGS if k in settings).encode()


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_toml(key)} = {_toml(item)}' for key, item in value.items())}}}"
    return json.dumps(value, ensure_ascii=False)
