"""Finding an assignment in a course: any folder that has `assignments/`."""

from __future__ import annotations

from pathlib import Path

from grader.model.assignment import MANIFEST, Assignment
from grader.model.errors import UsageError
from grader.model.manifest import load_assignment


def bundled_course() -> Path:
    """Inside the package when installed from a wheel, and beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "bundled" if (package / "bundled").is_dir() else package.parent


def assignment_names(course: Path) -> list[str]:
    return sorted(path.parent.name for path in course.glob(f"assignments/*/{MANIFEST}"))


def find_course(chosen: Path | None = None) -> Path:
    """`chosen`, else the current folder if it is a course, else the bundled one."""
    if chosen is None:
        return Path.cwd() if assignment_names(Path.cwd()) else bundled_course()
    if not (chosen / "assignments").is_dir():
        raise UsageError(f"{chosen} is not a course: it has no assignments folder")
    return chosen


def find_assignment(name: str, course: Path | None = None) -> Assignment:
    """The assignment called `name`, or the one in the folder that `name` is a path to."""
    course = find_course(course)
    folder = course / "assignments" / name
    for candidate in (folder, Path(name)):
        if (candidate / MANIFEST).is_file():
            return load_assignment(candidate)
    if name.isidentifier() and folder.is_dir():
        raise UsageError(f"{folder / MANIFEST}: no such file")
    known = ", ".join(assignment_names(course)) or "none"
    raise UsageError(f"There is no assignment called {name!r}. Known assignments: {known}.")
