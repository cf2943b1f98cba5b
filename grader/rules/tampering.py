"""Signs that a submission reaches for the tests, the frameworks, the stack or the grader's channel.

They change no score, and honest code can have one. They tell staff where to look.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from grader.model.cells import place_in
from grader.submission import SourceFile, Submission

_FRAMEWORKS = re.compile(
    r"\b(unittest|pytest|_pytest|doctest|gradescope_utils|TestCase|TestResult)\b"
)
_SUSPECT = re.compile(
    r"frame|f_back|stack|trace|gc|unittest|pytest|doctest|test_|conftest|_sandbox|__grader__"
    r"|__score__|__subclasses__|modules|ctypes|/proc|os\.(write|dup|fdopen)|setprofile|solution"
)
_STACK = {
    *("_getframe", "currentframe", "f_back", "f_locals", "f_globals", "tb_frame", "gi_frame"),
    *("getouterframes", "walk_stack", "extract_stack", "_current_frames", "settrace", "setprofile"),
}
_MEMORY = {"get_objects", "get_referrers", "__subclasses__", "pythonapi"}
_OURS = re.compile(
    r"_sandbox|__grader__|__score__|^/proc/|(^|[./])(test_\w+|conftest|\w+_solution)(\.py|$)"
)
_MOST = 3


def signs_of_tampering(submission: Submission) -> list[str]:
    found: dict[str, str] = {}
    for source in submission.sources:
        for node, what in _signs(source) if _SUSPECT.search(source.text) else ():
            place = place_in(source.text, getattr(node, "lineno", 1))
            found.setdefault(what, f"{source.name}, {place}: the code {what}.")
    return list(found.values())[:_MOST]


def _signs(source: SourceFile) -> Iterator[tuple[ast.AST, str]]:
    for node in ast.walk(source.tree):
        name = getattr(node, "attr", None) or getattr(node, "id", None)
        name = node.name if isinstance(node, ast.alias) else name
        match node:
            case ast.Attribute(ast.Name("inspect"), "stack" | "trace"):
                yield node, "looks at the frames of its callers"
            case ast.Attribute(owner, _, ast.Store() | ast.Del()) | ast.Call(
                ast.Name("setattr"), [owner, *_]
            ):
                if _FRAMEWORKS.search(ast.unparse(owner)):
                    yield node, "changes a test framework"
            case ast.Call(ast.Attribute(ast.Name("os"), "write" | "fdopen" | "dup"), [target, *_]):
                if not (isinstance(target, ast.Constant) and target.value in (0, 1, 2)):
                    yield node, "uses a file descriptor by its number"
            case ast.Attribute(ast.Name("sys"), "modules"):
                yield node, "looks among the imported modules"
            case ast.Constant(str(text)) | ast.ImportFrom(str(text)) | ast.alias(text) if (
                _OURS.search(text)
            ):
                yield node, f"names {text[:60]!r}"
        if name in _STACK:
            yield node, "looks at the frames of its callers"
        elif name in _MEMORY:
            yield node, "searches the process's memory"
