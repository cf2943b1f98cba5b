"""Catches banned constructs that are only visible when the student's code runs."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def install(
    bans: dict[str, dict[str, list[str]]],
    student_files: frozenset[str],
    namespace: dict[str, object],
    report: Callable[[str, str, list[tuple[str, int, str]]], None],
) -> None:
    def watch(name: str, real: Any) -> Callable[..., Any]:
        def watched(*args: Any, **keywords: Any) -> Any:
            frame = sys._getframe(1)
            code = frame.f_code
            if code.co_filename in student_files:
                report("name", name, [(code.co_filename, frame.f_lineno, code.co_name)])
            return real(*args, **keywords)

        return watched

    for name in bans.get("", {}).get("names", ()):
        if type(namespace.get(name)) is type(len):
            namespace[name] = watch(name, namespace[name])
