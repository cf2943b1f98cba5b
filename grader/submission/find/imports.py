"""Which of the student's other files their code imports."""

from __future__ import annotations

import ast
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator

from grader.model.assignment import STAND_INS, Assignment, module_name
from grader.submission.find.names import (
    base_name,
    original_stem,
    resembles,
    says_notebook,
    says_python,
)
from grader.submission.find.placing import folder_of, places
from grader.submission.find.student_tests import is_test_file

PACKAGE_FILE = "__init__.py"


def is_ours(path: str, assignment: Assignment) -> bool:
    """Whether the assignment supplies this file, or a stand-in for it."""
    if path in assignment.provided:
        return True
    if not path.endswith(".py"):
        return False
    top = path.partition("/")[0].removesuffix(".py")
    stand_ins = assignment.folder / STAND_INS
    return (
        top.isidentifier()
        and len(top) < 100
        and (
            f"{top}.py" in assignment.provided
            or (stand_ins / f"{top}.py").is_file()
            or (stand_ins / top).is_dir()
        )
    )


class Modules:
    """The student's files by the name that imports them, in the manifest's layout."""

    def __init__(self, names: Iterable[str], main: str, assignment: Assignment) -> None:
        self._assignment = assignment
        self._names = [name for name in names if name != main and says_python(name)]
        self._names = [name for name in self._names if not is_test_file(name, assignment)]
        self._places = places(self._names, main, assignment.file)
        del self._places[main]
        self.folder = folder_of(main).removesuffix(folder_of(assignment.file))
        self._by_module: dict[str, list[str]] = defaultdict(list)
        for name, place in self._places.items():
            if not says_notebook(name):  # notes kept in pandas.ipynb must not answer an import
                self._by_module[module_name(folder_of(place) + original_stem(name))].append(name)

    def file_of(self, module: str, *, anywhere: bool = False) -> str | None:
        """`anywhere` is for code that changes `sys.path`, which is not followed."""
        top, path = module.partition(".")[0], module.replace(".", "/")
        found = self._by_module.get(module, [])
        if not found and (
            beside := folder_of(self._assignment.file)
        ):  # as a script would import it
            found, path = self._by_module.get(module_name(beside + path), []), beside + path
        exact = [n for n in found if self._places[n] in (f"{path}/{PACKAGE_FILE}", f"{path}.py")]
        if anywhere and not found:
            found = [name for name in self._names if name.endswith(f"/{path}.py")]
        if not found or f"{top}.py" == self._assignment.file or top in sys.builtin_module_names:
            return None
        if is_ours(f"{path}.py", self._assignment):
            return None
        if exact:
            return max(exact, key=len)  # a package comes before a module
        return found[0] if len(found) == 1 and top not in sys.stdlib_module_names else None

    def other_file(self, wanted: str) -> str | None:
        """A file that the assignment asks for, under its own name or a similar one."""
        similar = [name for name in self._names if resembles(name, wanted)]
        return self.file_of(module_name(wanted)) or (similar[0] if len(similar) == 1 else None)


def imported_by(nodes: list[ast.AST], module: str, name: str) -> Iterator[str]:
    """Every module that the file `name` may import, each after the packages that hold it."""
    package = module if base_name(name) == PACKAGE_FILE else module.rpartition(".")[0]
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom | ast.Call | ast.Assign):
            for target in _targets(node, package):
                parts = target.split(".")[:20]
                yield from (".".join(parts[: count + 1]) for count in range(len(parts)))


def _targets(node: ast.AST, package: str) -> list[str]:
    match node:
        case ast.Import(names):
            return [alias.name for alias in names]
        case ast.ImportFrom(module, names, level):
            base = _absolute("." * level + (module or ""), package)
            return [f"{base}.{alias.name}".lstrip(".") for alias in names]
        case ast.Call(
            ast.Name("__import__" | "import_module") | ast.Attribute(_, "import_module"),
            [ast.Constant(str(module)), *_],
        ):
            return [_absolute(module, package)]
        case ast.Assign([ast.Name("__all__")], ast.List(items) | ast.Tuple(items)) if package:
            return [f"{package}.{item.value!s}" for item in items if isinstance(item, ast.Constant)]
    return []


def _absolute(module: str, package: str) -> str:
    tail = module.lstrip(".")
    if level := len(module) - len(tail):
        return f"{package.rsplit('.', level - 1)[0]}.{tail}".strip(".")
    return module
