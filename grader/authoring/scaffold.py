"""Writing a new assignment into a course."""

from __future__ import annotations

import contextlib
import keyword
import re
import shutil
import sys
from pathlib import Path

from grader.model.errors import UsageError

_STARTER = Path(__file__).with_name("starter")
_SUFFIX = ".in"  # keeps linters and test runners from taking the templates for code
_FOLDERS = ("assignments", "reference", "student_template")
_TAKEN = {"grader", "oracle", "pytest", "conftest", "gradescope_utils", "check", "data", "examples"}


def scaffold(name: str, course: Path) -> list[Path]:
    """The files that were written. Either all of them are, or none."""
    _check_name(name)
    folders = [course / kind / name for kind in _FOLDERS]
    for folder in folders:
        if folder.exists() or folder.is_symlink():
            raise UsageError(f"{folder} already exists. Choose another name, or move it away.")
    written = []
    try:
        with contextlib.ExitStack() as undo:
            for folder in folders:
                folder.mkdir(parents=True)
                undo.callback(shutil.rmtree, folder, ignore_errors=True)
                written += _fill(folder, _STARTER / folder.parent.name, name)
            undo.pop_all()
    except OSError as error:
        raise UsageError(f"{error.filename}: cannot be written: {error.strerror}") from None
    return written


def _check_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name) or keyword.iskeyword(name):
        raise UsageError(
            f"{name!r} cannot be the name of a Python module. Start with a letter, and use only "
            "letters, digits and underscores, as in lab_3."
        )
    if name in sys.stdlib_module_names or name in _TAKEN:
        raise UsageError(
            f"The name {name} is already in use by Python or the grader. Try {name}_lab."
        )


def _fill(folder: Path, templates: Path, name: str) -> list[Path]:
    title = name.replace("_", " ").strip().title()
    written = []
    for template in sorted(templates.rglob(f"*{_SUFFIX}")):
        relative = template.relative_to(templates).as_posix().removesuffix(_SUFFIX)
        path = folder / relative.replace("NAME", name)
        text = template.read_text("utf-8").replace("$title", title).replace("$name", name)
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, "utf-8")
        written.append(path)
    return written
