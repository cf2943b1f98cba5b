"""What a host is given: the student's code, compiled here so that the child needs no parser."""

from __future__ import annotations
import __future__

import ast
import marshal
import warnings
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from types import CodeType
from typing import Any

from grader.model.assignment import Assignment
from grader.submission.model import SourceFile, Submission

STAND_INS = "stand_ins"
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)


@dataclass(frozen=True)
class Statement:
    source: SourceFile
    node: ast.stmt

    @property
    def defines(self) -> bool:
        """A definition, or an assignment that calls nothing."""
        return isinstance(self.node, _DEFINITIONS) or (
            self.assigns and not any(isinstance(part, ast.Call) for part in ast.walk(self.node))
        )

    @property
    def assigns(self) -> bool:
        return isinstance(self.node, (ast.Assign, ast.AnnAssign))


def _split(tree: ast.Module) -> Iterator[ast.stmt]:
    for position, node in enumerate(tree.body):
        if isinstance(node, ast.Import):
            yield from (ast.copy_location(ast.Import([name]), node) for name in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module != "__future__":
            for name in node.names:
                yield ast.copy_location(ast.ImportFrom(node.module, [name], node.level), node)
        # Alone, a later string would become the docstring.
        elif not (position and isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            yield node


def _future_flags(tree: ast.Module) -> int:
    flags = 0
    for node in tree.body:
        if isinstance(node, ast.ImportFrom) and node.module == "__future__":
            for name in node.names:
                flags |= getattr(getattr(__future__, name.name, None), "compiler_flag", 0)
    return flags


def _compile(nodes: list[ast.stmt], file: str, flags: int = 0) -> CodeType:
    module = ast.Module(nodes, [])
    code: CodeType = compile(module, file, "exec", flags, dont_inherit=True, optimize=0)
    return code


def _entry(file: str, module: str, others: list[str], **code: Any) -> dict[str, Any]:
    package = file.endswith("__init__.py") or any(name.startswith(f"{module}.") for name in others)
    return {"file": file, "package": package, **code}


class ProvidedFiles:
    """The assignment's side of every job: provided files, stand-in modules and bans."""

    def __init__(self, assignment: Assignment) -> None:
        self.assignment = assignment
        self.files = {
            name: assignment.provided_file(name).read_bytes() for name in assignment.provided
        }
        stand_ins = assignment.folder / STAND_INS
        sources = {
            **{name: data for name, data in self.files.items() if name.endswith(".py")},
            **{
                path.relative_to(stand_ins).as_posix(): path.read_bytes()
                for path in sorted(stand_ins.rglob("*.py"))
            },
        }
        self.trusted = {}
        for file, data in sources.items():
            module = file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
            # Left marshalled, since most submissions import few of them.
            code = marshal.dumps(compile(data, f"<provided>/{file}", "exec", dont_inherit=True))
            self.trusted[module] = _entry(file, module, [], code=code)
        rule = assignment.forbidden
        bans = {"": rule.everywhere, **rule.functions} if rule else {}
        self.bans = {
            scope: {kind: list(names) for kind, names in asdict(own).items()}
            for scope, own in bans.items()
        }


class Job:
    """With `whole`, the file is left unloaded, to be run as a program."""

    def __init__(
        self, submission: Submission, provided: ProvidedFiles, *, whole: bool, trusted: bool
    ) -> None:
        self.statements: dict[tuple[str, int], Statement] = {}
        names = [source.module for source in submission.sources]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            modules = {
                source.module: _entry(
                    source.name, source.module, names, statements=self._code(source, whole)
                )
                for source in submission.sources
            }
        for name in names:  # a folder of modules needs no __init__.py
            while name := name.rpartition(".")[0]:
                modules.setdefault(name, _entry(name, name, names, statements=[_compile([], name)]))
        assignment = provided.assignment
        wanted = [file.removesuffix(".py") for file in (assignment.file, *assignment.other_files)]
        own_file = (
            {} if trusted else {assignment.file: submission.main.text.encode(errors="replace")}
        )
        self._fields = {
            "main": submission.main.module,
            "modules": modules,
            "load": [] if whole else [name for name in wanted if name in modules],
            "whole": whole,
            "student_files": [source.name for source in submission.sources],
            "python2": submission.python2,
            "bans": {} if trusted else provided.bans,
            "trusted": provided.trusted,
            "files": {**own_file, **provided.files},
        }

    def _code(self, source: SourceFile, whole: bool) -> list[CodeType]:
        if whole:
            return [_compile(source.runnable.body, source.name)]
        flags, nodes = _future_flags(source.runnable), list(_split(source.runnable))
        for index, node in enumerate(nodes):
            self.statements[source.module, index] = Statement(source, node)
        return [_compile([node], source.name, flags) for node in nodes]

    def message(self, skip: dict[tuple[str, int], str]) -> bytes:
        return marshal.dumps({**self._fields, "skip": skip})
