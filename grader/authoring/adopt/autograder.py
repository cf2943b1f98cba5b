"""What an existing autograder's scripts say: which tests it runs, with what, and on which files."""

from __future__ import annotations

import ast
import contextlib
import fnmatch
import itertools
import json
import posixpath
import re
import sys
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from grader.analysis.mentions import imports_of, parse, reached_from, strings
from grader.authoring.adopt.ok_format import is_ok_test
from grader.authoring.adopt.scripts import (
    SUBMITTED,
    is_plain_command,
    is_stock_command,
    is_stock_runner,
    own_line_in,
    split_at_main,
    started_by,
)
from grader.model.assignment import module_name
from grader.model.errors import UsageError
from grader.model.report import VISIBILITIES
from grader.model.text import decode, shared_start
from grader.original.copies import CLONED, SOURCE
from grader.original.launchers import LAUNCHERS
from grader.original.projects import PYPROJECT, libraries_needed_by, records_of
from grader.original.script import LEFT_OUT, copied_by_dockerfile, read_source
from grader.original.set_up import DOCKERFILE, SetUp, commands_in
from grader.submission.find.archives import members
from grader.submission.find.course_files import KEEP
from grader.submission.find.paths import base_name, folder_of, without_litter
from grader.suites.common.discover import holds_tests, is_test_file
from grader.suites.common.requirements import FILE

_SCRIPTS = ("run_autograder", "setup.sh")
# This lists what okpy or Otter needs, where our runner does not.
ORIGINALS_LIBRARIES = "requirements-of-original.txt"
BARE_RUNNER = "run_suite.py"  # We add this to a suite that has no scripts.
_OTTER_SCORING = (
    "points_possible",
    "score_threshold",
    "plugins",
    "seed_variable",
    "grade_from_log",
)
_NAMES_A_LIBRARY = re.compile(r"\d*[A-Za-z][\w-]*(\[.*\])?([<>=~!].*)?|git\+https://\S+")
_TAKE_A_PATH = ("-e", "--editable", "-t", "--target", "-f", "--find-links", "--upgrade-strategy")
# With one of these, pip would run a library's set-up code where it was told to take only wheels.
_CHOOSES_BUILDS = re.compile(r"--(no-binary|only-binary|global-option|install-option)[ =]+\S+")
_RUNS_PYTEST = re.compile(rb"""(?m)^[^#\n]*(?<!import )(?<!from )\bpytest(\.main|[ "']|$)""")
_HIDDEN_FILE = re.compile(rb"""["'/]\.(git|env\b|\w+ignore|\w+rc["'])|["']git[ "']""")
_LOOKS_PAST_THE_WORK = re.compile(r"submission_metadata|autograder\W+results|JSONTestResult")
_OWN_RUNNER = re.compile(rb"^class JSONTestRunner", re.MULTILINE)
_TAKES_OPTIONS = re.compile(rb"\b(argparse|optparse|sys\.argv)\b")
_SCORES = re.compile(rb"""JSONTestRunner|["'](max_)?score["']""")
_SOURCE = re.compile(r"(?:^|/)source(?:/|$)(.*)")


class Autograder:
    """Paths start at the folder that Gradescope would call /autograder/source."""

    @classmethod
    def at(cls, path: Path) -> Autograder:
        if not path.exists():
            raise UsageError(f"{path}: there is no such file or folder")
        return cls(read_source(path) if path.is_dir() else _unzipped(path))

    def __init__(self, files: dict[str, bytes]) -> None:
        starts = [name for name in files if base_name(name) == _SCRIPTS[0]]
        shared = folder_of(shared_start(without_litter(files))).partition("/")[0]
        wrapped = f"{shared}/" if shared and not shared.startswith("test") else ""
        root = folder_of(min(starts, key=len)) if starts else wrapped
        self.whole = {n.removeprefix(root): d for n, d in files.items() if n.startswith(root)}
        self.outside = _without_litter({n: d for n, d in files.items() if not n.startswith(root)})
        self.has_script = bool(starts)
        self._repository = {
            n.removeprefix(wrapped * (wrapped != root)): d for n, d in files.items()
        }
        self.whole = self._added_to_its_image(root) | self.whole
        self.files = _without_litter(self.whole)
        self.python = {name: data for name, data in self.files.items() if name.endswith(".py")}
        self.is_its_own_clone = False
        self.library_modules: set[str] = set()  # These are known once its libraries are installed.
        # Its scripts are then a small part of a repository, which `setup.sh` fetches.
        if self.lacks_a_clone and not self.tests and any(n.endswith(".py") for n in self.outside):
            self.take_for_its_clone()

    def _added_to_its_image(self, root: str) -> dict[str, bytes]:
        """A Dockerfile above the scripts may put more of the repository beside them."""
        above = [name for name in self.outside if root.startswith(folder_of(name))]
        added: dict[str, bytes] = {}
        for name in (name for name in above if base_name(name) == DOCKERFILE):
            added |= copied_by_dockerfile(self.outside[name], self._repository)
        inside = f"{SOURCE}/"
        return {n.removeprefix(inside): data for n, data in added.items() if n.startswith(inside)}

    @property
    def lacks_a_clone(self) -> bool:
        clones = any(words[:2] == ["git", "clone"] for words in self.commands(_SCRIPTS[1]))
        return clones and not any(name.startswith(f"{CLONED}/") for name in self.whole)

    @property
    def as_its_clone(self) -> dict[str, bytes]:
        return {f"{CLONED}/{name}": data for name, data in self._repository.items()}

    def take_for_its_clone(self) -> None:
        self.whole |= self.as_its_clone
        self.is_its_own_clone = True

    def commands(self, script: str) -> Iterator[list[str]]:
        return commands_in(self.files.get(script, b""))

    @cached_property
    def copies(self) -> dict[str, str]:
        """Map the place of each file that `run_autograder` copies in to its name as handed in."""
        found = {}
        for words in self.commands(_SCRIPTS[0]):
            *sources, target = [word for word in words[1:] if word[:1] != "-"] or [""]
            for source in sources if words[:1] in (["cp"], ["mv"]) else ():
                own, there = SUBMITTED.search(source), _SOURCE.search(target)
                if own and re.fullmatch(r"[\w/-]+\.\w+", own[1]):
                    place = there[1] if there else target
                    if not place.endswith(posixpath.splitext(own[1])[1]):
                        place = f"{place or '.'}/{base_name(own[1])}"
                    found[posixpath.normpath(place)] = own[1]
        return found

    @property
    def copies_by_pattern(self) -> bool:
        """Say whether `run_autograder` copies in files of the students' that it does not name."""
        copying = (w for w in self.commands(_SCRIPTS[0]) if {"cp", "mv", "rsync"} & set(w))
        words = (word for words in copying for word in words[:-1])
        return any(re.search(r"submission(/\.?|/.*\*.*)?$", word) for word in words)

    def place_of(self, path: str) -> str:
        """A module in a folder that nothing else names is not where the script's tests find it."""
        folder = folder_of(path)
        if not (folder and self.has_script) or any(test.startswith(folder) for test in self.tests):
            return path
        name = re.compile(rb"\b%s\b" % re.escape(folder.partition("/")[0].encode()))
        others = (data for n, data in self.files.items() if not n.endswith(".md") and n != path)
        return path if any(map(name.search, others)) else base_name(path)

    def handed_in_as(self, place: str) -> str:
        """Give the name under which the script looks for the file that the tests know as this."""
        if not self.has_script or BARE_RUNNER in self.files:
            return place
        namesakes = [own for own in self.copies.values() if base_name(own) == base_name(place)]
        is_beside_tests = folder_of(place) in map(folder_of, self.tests)
        if is_beside_tests and not (self.copies or self.copies_by_pattern):
            return base_name(place)  # The work is not copied here, so the tests go to it.
        return self.copies.get(place) or next(iter(namesakes), place.removeprefix("submission/"))

    @property
    def named_in_submission(self) -> list[str]:
        """List the files that its scripts or its code name by a path into the submission."""
        words = [word for words in self.commands(_SCRIPTS[0]) for word in words]
        words += [text for data in self.python.values() for text in sorted(strings(parse(data)))]
        paths = filter(None, map(SUBMITTED.search, words))
        names = (path[1] for path in paths if re.fullmatch(r"[\w/-]+\.\w+", path[1]))
        return [name for name in dict.fromkeys(names) if name not in self.files]

    @cached_property
    def is_stock(self) -> bool:
        """Say whether its scripts, if it has any, do no more than those of Gradescope's sample."""
        if self.own_step or SetUp(self.files).makes_files:
            return False
        commands = (words for words in self._own_commands if not started_by(words))
        runners = map(self._starting_part, self._started)
        return all(map(is_stock_command, commands)) and all(map(is_stock_runner, runners))

    @cached_property
    def own_step(self) -> str:
        """Describe a step that may grade some work otherwise than the suite does, or return ""."""
        if self.ok_tests:
            return ""
        for name, data in reached_from(self.tests, self.python).items():
            if _LOOKS_PAST_THE_WORK.search(ast.unparse(split_at_main(parse(data))[0])):
                return f"{name} uses Gradescope's metadata or results"
        if any("gradescope_utils/" in n or _OWN_RUNNER.search(d) for n, d in self.python.items()):
            return "it has a gradescope_utils of its own"
        for words in self._own_commands:
            if not (is_plain_command(words) or started_by(words) in self._started):
                return f"{_SCRIPTS[0]} has `{' '.join(words)[:100]}`"
        test_modules = [module_name(base_name(name)) for name in self.tests]
        for name in self._started:
            if line := own_line_in(self._starting_part(name), test_modules):
                text = self.python[name].splitlines()[line - 1]
                return f"{name} has `{decode(text).strip()[:100]}`"
        return "" if self._starts_tests_once else "it does not start its tests just once"

    @property
    def _starts_tests_once(self) -> bool:
        """A script that does not call the runner leaves that to code that we did not read."""
        starts = ["JSONTestRunner(" in ast.unparse(self._starting_part(n)) for n in self._started]
        return starts == [True] or not (starts or self._own_commands)

    def _starting_part(self, name: str) -> ast.Module:
        """A file of tests may start them itself, in its main block."""
        tree = parse(self.python[name])
        return split_at_main(tree)[1] if name in self.tests else tree

    @cached_property
    def _own_commands(self) -> list[list[str]]:
        return [] if BARE_RUNNER in self.files else list(filter(None, self.commands(_SCRIPTS[0])))

    @cached_property
    def _started(self) -> list[str]:
        """List the Python files that start its tests, or write its results."""
        if not self._own_commands:
            scorers = (name for name in self.runners if _SCORES.search(self.python[name]))
            starters = [name for name in scorers if name not in self.runners_with_options]
            mains = {name: ast.unparse(self._starting_part(name)).encode() for name in self.tests}
            own = [
                n for n, main in mains.items() if b"results.json" in main and _SCORES.search(main)
            ]
            return starters or (own if len(self.tests) == 1 else [])
        named = map(started_by, self._own_commands)
        return [name for name in named if parse(self.python.get(name, b"")).body]

    @property
    def runners_with_options(self) -> list[str]:
        """With no `run_autograder`, nothing says how these were started."""
        scripts = (name for name in self.runners if base_name(name) != "conftest.py")
        return [name for name in scripts if _TAKES_OPTIONS.search(self.python[name])]

    @property
    def lone_runner(self) -> str:
        """With no `run_autograder`, name the script that one would have started."""
        imported = reached_from(self.tests, self.python).keys() - set(self.tests)
        scripts = [name for name in self._started if name not in imported]
        scripts = [name for name in scripts if base_name(name) != "conftest.py"]
        return scripts[0] if len(scripts) == 1 else ""

    @property
    def names_hidden_files(self) -> bool:
        return any(map(_HIDDEN_FILE.search, reached_from(self.tests, self.python).values()))

    @cached_property
    def ok_tests(self) -> dict[str, bytes]:
        """Return its tests in the OK format, if it has no others and nothing rescores them."""
        found = {name: data for name, data in self.python.items() if is_ok_test(data)}
        is_rescored = self._own_commands and not self._is_plain_otter
        return {} if self.tests or self.otter_functions or is_rescored else found

    @cached_property
    def otter_functions(self) -> list[str]:
        """List its files of Otter's exception-based tests, which only Otter can run."""
        return [name for name, data in self.python.items() if b"OK_FORMAT = False" in data]

    @cached_property
    def okpy_settings(self) -> dict[str, Any]:
        for path in (path for path in self.files if path.endswith(".ok")):
            with contextlib.suppress(ValueError, TypeError):
                settings = dict(json.loads(decode(self.files[path])))
                if isinstance(settings.get("src"), list):
                    return settings
        return {}

    @property
    def needs_okpy(self) -> bool:
        """Say whether okpy runs the examples in students' docstrings, or only some of its tests."""
        settings = self.okpy_settings
        return "doctest" in str(settings.get("tests")) or bool(settings.get("default_tests"))

    @property
    def _is_plain_otter(self) -> bool:
        """Say whether `otter generate` wrote it, with no setting that changes a score."""
        try:
            settings = json.loads(decode(self.files.get("otter_config.json", b"{}")))
        except ValueError:
            return False
        changes_scores = any(settings.get(key) not in (None, [], False) for key in _OTTER_SCORING)
        return b"run_otter.py" in self.files[_SCRIPTS[0]] and not changes_scores

    @cached_property
    def runners(self) -> list[str]:
        """The scripts that only start the tests and write the results, as we now do."""
        return [
            name
            for name, data in self.python.items()
            if re.search(rb"JSONTestRunner\s*\(|results\.json", data)
            and not re.search(rb"^\s*def test", data, re.MULTILINE)
            and name != BARE_RUNNER
        ]

    def _calls(self, name: str) -> Iterator[ast.Call]:
        sources = (
            self.python[path]
            for path in self.python
            if path in self.runners or b"JSONTestRunner" in self.python[path]
            if path != BARE_RUNNER
        )
        for node in (node for data in sources for node in ast.walk(parse(data))):
            if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(name):
                yield node

    def _argument(self, function: str, position: int, keyword: str) -> ast.expr | None:
        for call in self._calls(function):
            given = [
                *call.args[position : position + 1],
                *(k.value for k in call.keywords if k.arg == keyword),
            ]
            if given:
                return given[0]
        return None

    def _text(self, function: str, position: int, keyword: str) -> str:
        given = self._argument(function, position, keyword)
        return str(given.value) if isinstance(given, ast.Constant) else ""

    @cached_property
    def tests(self) -> list[str]:
        others = {*self.runners, *self.otter_functions, BARE_RUNNER}
        python = [name for name in self.python if name not in others]
        if start := self._text("discover", 0, "start_dir"):
            folder = posixpath.normpath(re.sub(r"^/autograder/source/?", "./", start))
            pattern = self._text("discover", 1, "pattern") or "test*.py"
            return [
                n
                for n in python
                if self._is_discovered(n, folder) and fnmatch.fnmatch(base_name(n), pattern)
            ]
        by_name = [name for name in python if is_test_file(name)]
        by_content = self._unnamed_tests(python, by_name)
        if self.has_script:
            return self._tests_named_by_scripts(python) or by_name or by_content
        named = self._tests_named_by_scripts(python)
        return named or [name for name in python if name in by_name or name in by_content]

    def _unnamed_tests(self, python: list[str], by_name: list[str]) -> list[str]:
        """Find files that hold tests, other than those that a test file imports."""
        holders = [name for name in python if holds_tests(name, self.python[name])]
        imported = {
            module
            for name in (*by_name, *holders)
            for module in reached_from([name], self.python)
            if module != name
        }
        return [name for name in holders if name not in imported]

    def _tests_named_by_scripts(self, python: list[str]) -> list[str]:
        said = {
            word.removeprefix("/autograder/source/").removeprefix("./")
            for words in self.commands(_SCRIPTS[0])
            if "cp" not in words
            for word in words
        }
        for runner in self.runners:
            source = self.python[runner]
            modules = imports_of(runner, source) | strings(parse(source))
            said |= {f"{name.replace('.', '/')}.py" for name in modules}
        return [name for name in python if name in said and b"def test" in self.python[name]]

    def _is_discovered(self, name: str, folder: str) -> bool:
        """unittest goes into a further folder only if it is a package."""
        start = "" if folder == "." else f"{folder}/"
        inner = folder_of(name).removeprefix(start).split("/")[:-1]
        packages = (
            f"{start}{'/'.join(inner[:depth])}/__init__.py" for depth in range(1, len(inner) + 1)
        )
        return name.startswith(start) and all(package in self.files for package in packages)

    @property
    def visibility(self) -> str:
        """Of a test that does not say."""
        given = self._text("JSONTestRunner", 5, "visibility")
        return given if given in VISIBILITIES else VISIBILITIES[0]

    @property
    def scaffolding(self) -> list[str]:
        """What we have no use for."""
        used = reached_from(self.tests, self.python)
        return [
            name for name in (*_SCRIPTS, *self.runners) if name in self.files and name not in used
        ]

    @property
    def _commands_of_scripts(self) -> list[list[str]]:
        return [words for name in (*_SCRIPTS, DOCKERFILE) for words in self.commands(name) if words]

    @property
    def runs_pytest(self) -> bool:
        scripts = (name for name in self.files if name == _SCRIPTS[0] or name.endswith(".sh"))
        texts = (self.files[name] for name in (*scripts, *self.python) if name != _SCRIPTS[1])
        return self.has_script and any(map(_RUNS_PYTEST.search, texts))

    def other_libraries(self) -> set[str]:
        """Name what apt or conda installs. pip may know the same library by another name."""
        installing = (words for words in self._commands_of_scripts if _installs_without_pip(words))
        environment = decode(self.files.get("environment.yml", b""))
        text = " ".join([*map(" ".join, installing), environment])
        return {name.lower() for name in re.findall(r"(?:python3?-)?(\w[\w-]*)", text)}

    @property
    def installed(self) -> dict[str, bytes]:
        """Return the files of its own that `setup.sh` would have put among the libraries."""
        return SetUp(self.whole).copies.installed

    def requirements(self) -> list[str]:
        """List what its scripts have pip install, with every file of requirements followed."""
        listings = [FILE]
        lines: list[str] = []
        for words in self._commands_of_scripts:
            if named := _given_to_pip(words):
                listings += [word for word in named if word.endswith(".txt")]
                lines += [
                    word
                    for before, word in itertools.pairwise(["", *named])
                    if _NAMES_A_LIBRARY.fullmatch(word)
                    and not word.endswith(".whl")
                    and (before not in _TAKE_A_PATH or "://" in word)
                ]
        lines += _conda_libraries(self.files.get("environment.yml", b""))
        if any(base_name(words[0]) in LAUNCHERS for words in self._commands_of_scripts):
            project = self.files if PYPROJECT in self.files else self._repository
            lines += libraries_needed_by(records_of(project))
        copies = SetUp(self.whole).copies
        lines += libraries_needed_by(copies.installed)
        # `grader install` would run the build of a folder that the container already has.
        listed = [it for it in self._lines_of(listings, seen=set()) if it not in copies.projects]
        if self.is_its_own_clone:
            lines += Autograder({FILE: self._repository.get(FILE, b"")}).requirements()
        return list(dict.fromkeys([*listed, *lines]))

    def _lines_of(self, listings: list[str], seen: set[str]) -> Iterator[str]:
        for listing in listings:
            path = posixpath.normpath(_SOURCE.sub(r"/\1", listing).removeprefix("/autograder"))
            path = path.lstrip("/")
            text = "" if path in seen else decode(self.files.get(path, b""))
            seen.add(path)
            text = _CHOOSES_BUILDS.sub("", text.replace("\\\n", " "))
            for line in map(str.strip, text.split("\n")):
                if included := re.match(r"(?:-r|--requirement)[ =]*(\S+)", line):
                    yield from self._lines_of([folder_of(path) + included[1]], seen)
                elif line and not line.startswith(("#", "-c", "-e .", "-e /")):
                    # `pip freeze` writes the path from which conda built a library.
                    yield re.sub(r"^-e +| @ file://.*", "", line)

    def system_packages(self) -> list[str]:
        commands = (
            w for w in self.commands(_SCRIPTS[1]) if "install" in w and w[0].startswith("apt")
        )
        named = (word for words in commands for word in words[words.index("install") + 1 :])
        return [
            word
            for word in named
            if re.match(r"[a-z]", word)
            and not re.fullmatch(r"python[\d.]*(-(pip|dev|venv))?", word)
        ]

    def unknown_modules(self, used: Mapping[str, bytes], installed: set[str]) -> list[str]:
        """List the files that `used` imports or runs, and that are neither here nor a library's."""
        own = {part for name in self.python for part in module_name(name).split(".")}
        own |= {part for name in self.installed for part in module_name(name).split(".")}
        known = {*sys.stdlib_module_names, *installed, *self.library_modules}
        folders = set(map(folder_of, self.files)) - set(map(folder_of, self.python))
        found = []
        for node in (node for data in used.values() for node in ast.walk(parse(data))):
            for module in _modules_named(node, folders):
                if module.partition(".")[0] not in known and module.rpartition(".")[2] not in own:
                    found.append(f"{module.replace('.', '/')}.py")
        texts = [text for data in used.values() for text in sorted(strings(parse(data)))]
        if not self.tests:
            texts += [word for words in self.commands(_SCRIPTS[0]) for word in words]
        named = (
            name
            for text in texts
            for name in re.findall(r"(?:\w+/)*\w+\.py\b", re.sub(r"/autograder/\w+/", "", text))
        )
        found += [name for name in named if module_name(base_name(name)) not in own]
        return sorted(dict.fromkeys(found), key=found.count, reverse=True)


def _given_to_pip(words: list[str]) -> list[str]:
    """Return the arguments of a command that installs from pip's index, or nothing."""
    names = [base_name(word) for word in words]
    if "install" in words and any(re.fullmatch(r"pip[\d.]*|pipenv", name) for name in names):
        return words[words.index("install") + 1 :]
    return words[words.index("add") + 1 :] if "add" in words and names[0] in LAUNCHERS else []


def _installs_without_pip(words: list[str]) -> bool:
    return not (_given_to_pip(words) or {"install", "create"}.isdisjoint(words))


def _conda_libraries(environment: bytes) -> list[str]:
    """List what a conda environment has pip install."""
    try:
        parts = yaml.safe_load(environment)["dependencies"]
        lines = [line for part in parts if isinstance(part, dict) for line in part["pip"]]
    except (yaml.YAMLError, TypeError, KeyError):
        return []
    return [line for line in map(str, lines) if not line.startswith("-")]


def _unzipped(path: Path) -> dict[str, bytes]:
    files = {}
    try:
        with path.open("rb") as archive:
            for member in members(archive):
                parts = [part for part in member.name.split("/") if part not in ("", ".")]
                if member.is_file and not {"..", *LEFT_OUT} & set(parts):
                    with member.open() as file:
                        files["/".join(parts)] = file.read()
    except Exception:  # A damaged archive raises almost anything.
        raise UsageError(f"{path} is not a folder, or a zip that can be opened.") from None
    return files


def _without_litter(files: dict[str, bytes]) -> dict[str, bytes]:
    kept = {*without_litter(files), *(name for name in files if base_name(name) == KEEP)}
    return {name: files[name] for name in sorted(kept) if not name.endswith(".pyc")}


def _modules_named(node: ast.AST, folders: set[str]) -> list[str]:
    match node:
        case ast.Import(names):
            return [alias.name for alias in names]
        case ast.ImportFrom(str(module), names, 0):
            if f"{module}/" in folders:
                return [alias.name for alias in names]
            return [module]
        case ast.Call(
            ast.Name("__import__" | "import_module") | ast.Attribute(_, "import_module"),
            [ast.Constant(str(module)), *_],
        ):
            return [module]
    return []
