"""Steps that a test can take besides calling a function."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from grader.checks.calls import Case, ProgramRun, WrittenFiles
from grader.checks.context import current
from grader.checks.handles import result_of
from grader.checks.modules import ModuleHandle, module_link


@contextlib.contextmanager
def given(
    *, stdin: str | None = None, files: Mapping[str, str | bytes] | None = None
) -> Iterator[None]:
    """Each call in the block, the reference's too, starts with this input and these files."""
    context = current()
    before = context.stdin, context.files
    context.stdin = context.stdin if stdin is None else stdin
    context.files = {**context.files, **(files or {})}
    try:
        yield
    finally:
        context.stdin, context.files = before


def note(text: str) -> None:
    """Add a remark to the row, at no cost."""
    current().notes[text] = None


def _as_texts(files: Any) -> dict[str, str]:
    return WrittenFiles(
        (name, data.decode(errors="replace").replace("\r\n", "\n"))
        for name, data in (files.items() if type(files) is dict else ())
        if type(name) is str and type(data) is bytes
    )


def run_program(
    module: ModuleHandle,
    stdin: str | None = None,
    *,
    args: Sequence[str] = (),
    files: Mapping[str, str | bytes] | None = None,
    about: Any = None,
) -> ProgramRun:
    """Run the unmodified file as `__main__`, in a new process. An uncaught error is raised here."""
    link = module_link(module)
    connection = link.connection
    case = Case(*args, stdin=stdin, files=files, about=about)
    (call,) = connection.send(
        "program", (*link.path, "program"), connection.assignment.file, [case]
    )
    if call.reply.outcome == "returned":
        whole = type(call.returned) is list and len(call.returned) == 2
        status, written = call.returned if whole else (1, {})
        stderr = call.reply.seen.get("stderr", "")
        status = status if type(status) is int else 1
        call.returned = ProgramRun(call.printed, stderr, status, _as_texts(written))
    run: ProgramRun = result_of(call, connection)
    return run


def written_files(module: ModuleHandle) -> dict[str, str]:
    """The files that this test's calls have written so far, by name."""
    link = module_link(module)
    (call,) = link.connection.send("files", link.path, "", [Case()])
    return _as_texts(call.returned or result_of(call, link.connection))
