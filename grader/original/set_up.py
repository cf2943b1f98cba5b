"""What an autograder's `setup.sh` or `Dockerfile` would have done. They are read, and never run."""

from __future__ import annotations

import re
import shlex
from collections.abc import Collection, Iterator, Mapping

from grader.model.text import decode
from grader.original.copies import CLONED, Copies
from grader.submission.find.paths import base_name, listed

SETUP = "setup.sh"
DOCKERFILE = "Dockerfile"
_BEFORE_A_COMMAND = (["then"], ["do"], ["export"], ["sudo"], ["RUN"])
_COMMENT = re.compile(r"""^[ \t]*#.*|[ \t]#[^"\n]*$""", re.MULTILINE)
_SILENCING = re.compile(r"\s(?:[12&]?>>? *(?:/dev/null|&[12]))")
_VARIABLE = re.compile(r"\$\{(\w+):-([^}]*)\}|\$\{?(\w+)\}?")
_MAKES_FILES = re.compile(
    r"cp|mv|ln|mkdir|touch|tar|unzip|gunzip|wget|curl|git|make|cmake|gcc|g\+\+|javac|npm"
    r"|bash|sh|python[\d.]*|.*\.(sh|py)"
)
# The container has these already.
_ALREADY_THERE = {"autograder", "source", "submission", "results", "run_autograder", SETUP}
_ONLY_INSTALLS = re.compile(r"pip|venv|conda|forge|/uv/|--version|\.ssh|^config$")
_INSTALLS_OWN_CODE = re.compile(
    r"\bpip[\d.]* install (?:.* )?(?<!-r )(?<!-c )(?:\.|/autograder)(?!\S*\.txt)|setup\.py install"
    r"|^(?:ENV )?PYTHONPATH"
)
NOT_FOUND = re.compile(r"no such file|not a directory|cannot open|unable to open", re.IGNORECASE)
NO_MODULE = re.compile(r"No module named '?(\w+)")


def commands_in(script: bytes) -> Iterator[list[str]]:
    """Yield each command's words, with the script's own variables filled in."""
    variables: dict[str, str] = {}

    def value_of(found: re.Match[str]) -> str:
        default = found[0] if found[2] is None else found[2]
        return variables.get(found[1] or found[3], default)

    text = _COMMENT.sub("", decode(script)).replace("\\\n", " ")
    for line in re.split(r"\n|;|&&|\|\|", text):
        line = _VARIABLE.sub(value_of, _SILENCING.sub("", line))
        try:
            words = shlex.split(line, comments=True)
        except ValueError:  # a quote that goes on over several lines
            words = line.split()
        words = words[1:] if words[:1] in _BEFORE_A_COMMAND else words
        if words and (assigned := re.fullmatch(r"(\w+)=(.*)", words[0])):
            variables[assigned[1]] = assigned[2]
        yield words


def users_added_in(script: bytes) -> list[str]:
    """List the words that may name a user whom the script adds."""
    commands = (words for words in commands_in(script) if words[:1] in (["adduser"], ["useradd"]))
    return [word for words in commands for word in words[1:] if re.fullmatch(r"[a-z][\w-]*", word)]


class SetUp:
    """`steps` are the commands that may make files for the tests, and that we cannot follow."""

    def __init__(self, source: Mapping[str, bytes]) -> None:
        text = b"\n".join(source.get(name, b"") for name in (SETUP, DOCKERFILE))
        self._modules = {part.removesuffix(".py") for path in source for part in path.split("/")}
        self.users = users_added_in(text)
        self.copies = Copies(source)
        followed = [
            words
            for words in commands_in(source.get(SETUP, b""))
            if words and self.copies.follow(words)
        ]
        making = [words for words in commands_in(text) if words and _makes_files(words)]
        self.makes_files = bool(making or self.copies.installed)
        self.steps = [words for words in making if words not in followed]

    def steps_behind(self, output: str, handed_in: Collection[str]) -> list[list[str]]:
        """List the steps that may make a file or a module which the output says is missing."""
        lines = filter(NOT_FOUND.search, output.replace("\\n", "\n").split("\n"))
        paths = re.findall(r"[\w.-]*[/.][\w./-]+|(?<=')[\w-]+(?=')", "\n".join(lines))
        missing = {part for path in paths for part in path.split("/")} - set(handed_in)
        modules = self._modules.intersection(NO_MODULE.findall(output))
        lacks_module = any(f"{module}.py" not in handed_in for module in modules)
        return [
            words
            for words in self.steps
            if missing & _names_in(words) or (lacks_module and _installs_own_code(words))
        ]


def not_run(steps: Collection[list[str]]) -> str:
    shown = listed([f"`{' '.join(words)[:100]}`" for words in steps], 4)
    return (
        f"Its set-up is never run, and has {shown}. In the assignment's folder under original/, "
        "add what that makes, or move the step to the top of run_autograder. For Python code of "
        f"the course's own, set PYTHONPATH there. A copy of what it clones goes in {CLONED}/."
    )


def _installs_own_code(words: list[str]) -> bool:
    return bool(_INSTALLS_OWN_CODE.search(" ".join(words)))


def _makes_files(words: list[str]) -> bool:
    if _installs_own_code(words):
        return True
    if not _MAKES_FILES.fullmatch(base_name(words[0])) or any(map(_ONLY_INSTALLS.search, words)):
        return False
    return words[0] == "make" or bool(_names_in(words))


def _names_in(words: list[str]) -> set[str]:
    paths = words if "." in words[0] else words[1:]
    names = {base_name(path.rstrip("/")).removesuffix(".git") for path in paths if path[:1] != "-"}
    return names - _ALREADY_THERE - {"", ".", ".."}
