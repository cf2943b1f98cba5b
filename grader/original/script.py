"""Laying out `/autograder` as Gradescope does, and running a course's script on one submission."""

from __future__ import annotations

import json
import os
import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from functools import cached_property
from pathlib import Path
from typing import Any

from grader.analysis.mentions import imports_of
from grader.model.assignment import Assignment, Limits, module_name
from grader.model.errors import BrokenSuite, UsageError
from grader.model.text import decode
from grader.original.copies import OWN_MODULES, OWN_PROGRAMS
from grader.original.launchers import LAUNCHERS, stand_ins_for
from grader.original.set_up import DOCKERFILE, SETUP, SetUp, commands_in, users_added_in
from grader.sandbox import container
from grader.submission import Files
from grader.submission.find.course_files import KEEP, read_code
from grader.submission.find.paths import as_tree, base_name

SCRIPT = "run_autograder"
METADATA = "/autograder/submission_metadata.json"
SUBMISSION = "/autograder/submission"
_COPY = re.compile(r"^(?:COPY|ADD) +(.+ /autograder\S*)\s*$", re.MULTILINE)
# Results that were there from the start would give a grade where the script gave none.
_OWN_PLACE = re.compile(r"/autograder/(?!(source|submission|results)(/|$))")
_ENVIRONMENT = re.compile(r"(?<![\w$}/.-])([\w./][\w./-]*)/bin/(?:python|pytest|activate)")
LEFT_OUT = {".git", "__pycache__", "__MACOSX", ".DS_Store", ".venv", ".pytest_cache"}
# Any fixed time will do, so long as work that has no time of its own is never late.
_DEFAULT_TIME = datetime(2030, 1, 1, 12, tzinfo=timezone.utc)
_MARGIN = timedelta(hours=1)  # More might earn a bonus for early work.


def read_source(folder: Path) -> dict[str, bytes]:
    """Read an autograder whole, with files such as `.pylintrc`."""
    found = {}
    try:
        for parent, folders, names in os.walk(folder, followlinks=True):
            folders[:] = sorted(set(folders) - LEFT_OUT)
            paths = [Path(parent, name) for name in sorted(set(names) - LEFT_OUT)]
            for path in filter(Path.is_file, paths):
                found[path.relative_to(folder).as_posix()] = path.read_bytes()
            if not (folders or paths) and Path(parent) != folder:
                found[Path(parent, KEEP).relative_to(folder).as_posix()] = b""
    except OSError as error:
        raise UsageError(f"{error.filename}: cannot be read: {error.strerror}") from None
    return found


def with_unix_line_ends(source: Mapping[str, bytes]) -> dict[str, bytes]:
    """A checkout on Windows gives scripts line ends that no shell can run."""
    return {
        path: data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
        if path == SCRIPT or path.endswith(".sh")
        else data
        for path, data in source.items()
    }


def metadata_for(
    assignment: Assignment,
    users: Sequence[Mapping[str, str]] = (),
    submitted: datetime | None = None,
    due: datetime | None = None,
) -> bytes:
    """Write `submission_metadata.json` for a first attempt. With no deadline it is on time."""
    submitted = submitted or due or _DEFAULT_TIME
    submitted = submitted if submitted.tzinfo else submitted.replace(tzinfo=timezone.utc)
    due = due or submitted + _MARGIN
    dates = {
        "release_date": _time(min(submitted, due) - _MARGIN),
        "due_date": _time(due),
        "late_due_date": None,
    }
    people = users or [{"name": "Student", "email": "student@example.edu", "sid": "0"}]
    metadata: dict[str, Any] = {
        "id": 1,
        "created_at": _time(submitted),
        "submission_method": "upload",
        "assignment": {
            "id": 1,
            "course_id": 1,
            "title": assignment.title,
            "group_submission": len(people) > 1,
            "group_size": len(people) if len(people) > 1 else None,
            "total_points": str(float(assignment.total or 0)),
            **dates,
        },
        "users": [
            {"id": number, "sections": [], "assignment": dates, **person}
            for number, person in enumerate(people, 1)
        ],
        "previous_submissions": [],
    }
    return json.dumps(metadata, indent=1).encode()


def _time(moment: datetime) -> str:
    return moment.isoformat(timespec="microseconds")


def copied_by_dockerfile(dockerfile: bytes, source: Mapping[str, bytes]) -> dict[str, bytes]:
    """An autograder that is an image of its own says where under /autograder its files go."""
    copied = {}
    for line in _COPY.findall(decode(dockerfile)):
        *origins, target = [word for word in line.split() if not word.startswith("--")]
        for origin in map(posixpath.normpath, origins):
            for path, data in source.items():
                if path == origin:
                    is_folder = target.endswith("/") or target == "/autograder"
                    copied[f"{target}/{base_name(path)}" if is_folder else target] = data
                elif origin == "." or path.startswith(f"{origin}/"):
                    copied[f"{target}/{posixpath.relpath(path, origin)}"] = data
    return as_tree({posixpath.normpath(path): data for path, data in copied.items()})


def why_not_imported(module: str, libraries: Sequence[str], limits: Limits) -> str:
    """An old version of a library may install on our Python, and fail as it is imported."""
    program = container.Program(["python3", "-c", f"import {module}"], "/", {}, libraries=libraries)
    finished = container.run(program, limits)
    has_failed = finished.status and not finished.stopped
    return decode(finished.output).strip().rpartition("\n")[2] if has_failed else ""


def _commands_of(source: Mapping[str, bytes]) -> list[list[str]]:
    """List the commands of the shell scripts that may run when a submission is graded."""
    names = (path for path in source if path == SCRIPT or path.endswith(".sh"))
    return [words for path in names if path != SETUP for words in commands_in(source[path])]


def _environments_named_in(source: Mapping[str, bytes]) -> list[str]:
    """List the folders in which the scripts expect a Python that `setup.sh` would have made."""
    scripts = [data for path, data in source.items() if path == SCRIPT or path.endswith(".sh")]
    words = [word for data in scripts for command in commands_in(data) for word in command]
    first_lines = [decode(data[:200]) for data in source.values() if data.startswith(b"#!")]
    script = "\n".join([decode(source[SCRIPT]), *words, *first_lines])
    folders = []
    for path in _ENVIRONMENT.findall(re.sub(r"~|\$HOME|\$\{HOME\}", container.HOME, script)):
        folders += [posixpath.join(start, path) for start in ("/autograder", "/autograder/source")]
    return list(dict.fromkeys(map(posixpath.normpath, folders)))


class Script:
    """The autograder in `original/NAME`. Its `setup.sh` is never run."""

    def __init__(
        self, assignment: Assignment, private: Sequence[Path], libraries: Sequence[str]
    ) -> None:
        if reason := container.why_no_container():
            raise BrokenSuite(
                f"{assignment.name} is graded by its own {SCRIPT}, which cannot be run here: "
                f"{reason}. Use a Linux machine that allows user namespaces, or Gradescope."
            )
        self._assignment, self._libraries = assignment, libraries
        self._private = [*assignment.private_folders, *private]
        self.source = with_unix_line_ends(read_source(assignment.original))
        if SCRIPT not in self.source:
            raise BrokenSuite(f"{assignment.original}: there is no {SCRIPT} in it")
        self.set_up = SetUp(self.source)
        self._commands = _commands_of(self.source)

    @property
    def installs_libraries(self) -> bool:
        """Say whether it has them installed as it runs, which may be those that a student lists."""
        names = [set(map(base_name, words)) for words in self._commands]
        return any(
            words & set(LAUNCHERS) or ("install" in words and words & {"pip", "pip3"})
            for words in names
        )

    def mentions(self, word: str) -> bool:
        """Say whether any of its files has this word, other than at the end of a path."""
        pattern = re.compile(rb"(?<![\w./-])%s(?![\w.-])" % re.escape(word.encode()))
        return any(map(pattern.search, self.source.values()))

    @cached_property
    def guessed_modules(self) -> list[str]:
        """List the students' files that its code imports, and that could as well be libraries.

        Any copy in the course shows that one is a file, and so does a command that takes it.
        """
        assignment = self._assignment
        code = {path: data for path, data in self.source.items() if path.endswith(".py")}
        imported = set[str]().union(*(imports_of(*file) for file in code.items()))
        taken = [word for words in self._commands for word in words if "submission/" in word]
        copies = [*code, *read_code(assignment.reference), *read_code(assignment.template)]
        shown = set(map(base_name, (*taken, *copies)))
        modules = (name for name in assignment.student_files if module_name(name) in imported)
        return [name for name in modules if base_name(name) not in shown]

    def run(self, files: Files, metadata: bytes | None, seconds: float) -> container.Finished:
        handed_in = {f"{SUBMISSION}/{path}": data for path, data in as_tree({**files}).items()}
        in_image = copied_by_dockerfile(self.source.get(DOCKERFILE, b""), self.source)
        laid_out = {
            **{f"/autograder/{folder}/": b"" for folder in ("source", "submission", "results")},
            **stand_ins_for(self._commands),
            **self.set_up.copies.files,
            **{path: data for path, data in in_image.items() if _OWN_PLACE.match(path)},
            **handed_in,
            f"/autograder/{SCRIPT}": self.source[SCRIPT],
            METADATA: metadata or metadata_for(self._assignment),
        }
        expected = set(map(base_name, self._assignment.student_files))
        namesakes = [path for path in laid_out if base_name(path) in expected]
        # A shell also runs a script that has no first line to say what runs it.
        command = ["bash", "-c", f"/autograder/{SCRIPT}"]
        program = container.Program(
            command,
            "/autograder",
            laid_out,
            "/autograder/results/results.json",
            list(dict.fromkeys([METADATA, *handed_in, *namesakes])),
            self._libraries,
            _environments_named_in(self.source),
            ["student", *self.set_up.users, *users_added_in(self.source[SCRIPT])],
            OWN_PROGRAMS,
            [OWN_MODULES, *self.set_up.copies.module_folders],
        )
        limits = self._assignment.inside_limits
        limits = replace(limits, total_seconds=min(limits.total_seconds, seconds))
        return container.run(program, limits, self._private)
