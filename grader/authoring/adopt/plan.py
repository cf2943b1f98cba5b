"""Where each file of an existing autograder goes in a course, and what had to be guessed."""

from __future__ import annotations

import ast
import json
import re
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from importlib import metadata

from grader.analysis.mentions import (
    FUNCTIONS,
    imports_of,
    mentions,
    parse,
    reached_from,
    statements,
    strings,
)
from grader.authoring.adopt.autograder import BARE_RUNNER, ORIGINALS_LIBRARIES, Autograder
from grader.authoring.adopt.libraries import FOR_OK_TESTS, WELL_KNOWN, NeededLibraries, project_of
from grader.authoring.adopt.ok_format import SHOWN, OkSuite, is_ok_test
from grader.authoring.archive import Contents, shipped
from grader.authoring.scaffold import title_of
from grader.model.assignment import MANIFEST, NOTEBOOK, module_name
from grader.model.errors import UsageError
from grader.model.text import decode
from grader.submission.find.paths import base_name, folder_of, listed
from grader.suites.common.discover import is_test_file

_SOLUTION = re.compile(
    r"(?<![a-z])(solutions?|soln?|answers|answer_?key|ref(erence)?|staff|instructor)(?![a-z])"
    r"|(?-i:Solution)",
    re.IGNORECASE,
)
_TEMPLATE = re.compile(r"starter|template|skeleton|framework|stub|handout", re.IGNORECASE)
_ANYWHERE = re.compile("")
_CODE = re.compile(r"[\w/-]+\.(sql|sh|html|css|js|c|cpp|java|R|hs|rkt|scm|pl|ipynb)")
_WORK = re.compile(rf"{_CODE.pattern}|[\w/-]+\.(md|txt)")
HELPS_TESTS = re.compile(rb"\b(unittest|pytest|assert|subprocess|importlib|gradescope_utils)\b")
NEVER_NEEDED = re.compile(r"(\.md|\.pdf|LICENSE|__init__\.py)$")
_NOT_FOR_WORK = re.compile(rf"^ok$|\.(ok|ipynb|md|pdf)$|^tests/|{_SOLUTION.pattern}", re.IGNORECASE)
_PROVIDED = re.compile(r"\w[\w. -]*(/\w[\w. -]*)*")  # The manifest allows these names.
# okpy gives an example 10 seconds, and Otter has no limits.
_LIMITS_OF_OK_TESTS = {"cpu_seconds": 10, "load_seconds": 60, "memory_mb": 1024}
_IN_SUBMISSION = re.compile(r"^(/autograder/|\.\./)?submission/")
_UNFINISHED = re.compile(rb"(?i)your (own )?(code|solution|answer)|\bTODO\b|implement (me|this)")
_LOADS_BY_ITSELF = re.compile(rb"\b(importlib|__import__|runpy|subprocess|glob|listdir|exec)\b")
ITS_OWN_CLONE = "What you gave is taken for the repository that setup.sh clones."
_LOOKS_FOR = "the script looks for"
_ONLY_MISSING = "the tests use, and do not have,"
_ANY_FILE = "submission.py"
_SOLUTIONS_OF_EXERCISM = (".meta/example.py", ".meta/exemplar.py")
Folders = dict[str, Contents]  # The keys are those of a course, such as "reference".


class Plan:
    """`assignment`, `reference` and `template` are those three folders, for our runner.

    `observed` are the files that its script was seen to want, which take the place of our guess.
    """

    def __init__(
        self,
        old: Autograder,
        student_files: Sequence[str],
        name: str,
        observed: Sequence[str] | None = None,
    ) -> None:
        self.old, self.name, self.observed = old, name, observed
        self.guesses: list[str] = []
        self.has_named_files = bool(student_files)
        self.takes_any_file = False
        self._only_missing: list[str] = []  # Nothing but their absence makes these the students'.
        is_for_ok = old.ok_tests or old.otter_functions or old.needs_okpy
        if not (old.tests or old.has_script or is_for_ok or old.lone_runner):
            raise UsageError(
                "There is no run_autograder in it, and no tests for unittest, pytest, okpy or "
                "Otter, such as tests/test_hw.py."
            )
        self._used = reached_from(old.tests or old.python, old.python)
        self.ok: OkSuite | None = None
        if old.ok_tests:
            mentions_otter = any("otter" in base_name(path) for path in old.files)
            self.ok = OkSuite(old.ok_tests, mentions_otter)
            self._used = reached_from(["ok.py"], {**old.python, "ok.py": self.ok.code})
        self._imported = set().union(*(imports_of(*file) for file in self._used.items()))
        self._texts = {text for data in self._used.values() for text in strings(parse(data))}
        self.files = list(student_files) or self._student_files()
        left_out = {*old.scaffolding, *old.ok_tests, "requirements.txt", MANIFEST}
        self.assignment = {n: data for n, data in old.files.items() if n not in left_out}
        self._outside = dict(old.outside)  # What is taken from here is not taken again.
        self.template = self._take(_TEMPLATE, "starter code")
        self.reference = self._take_solution()
        self.other_solutions = self._namesakes_of_solution()
        self.framework = self._framework()
        self.libraries = NeededLibraries(old, self._used | self.reference, self.framework)
        self.guesses += [*self.libraries.remarks, *_remarks_on_what_is_taken(old)]
        self.original_remarks = list(self.guesses)
        self._share_with_students()
        if readme := self.assignment.pop("README.md", None):
            self.assignment["autograder_README.md"] = readme
            self.guesses.append(
                "README.md is now autograder_README.md, since a kit hands out README.md."
            )
        self.settings = self._ok_settings(self.ok) if self.ok else self._settings()
        if not self.ok and (packages := old.system_packages()):
            installed = f"setup.sh installed {listed(packages)}"
            self.guesses.append(f"{installed}, which a package will not.")
            self.original_remarks.append(f"{installed}. It is never run, so install them here.")
        self.our_remarks = self.guesses

    @property
    def needs_original(self) -> str:
        """Say why our runner is no use for it, if that is plain without trying."""
        if self.framework == "okpy" and self.old.needs_okpy:
            return "okpy runs the examples in students' own docstrings, or only some of its tests."
        if self.ok:
            return ""
        if self.old.otter_functions:
            return "Only Otter can run its exception-based tests."
        if not self.old.tests:
            return "It has no unittest or pytest files."
        if self.observed:
            return "Its script wants other files than its tests name."
        if self.takes_any_file:
            return "Our runner needs to know that file's name, which you can give with --file."
        if self.old.has_script and self.old.names_hidden_files:
            return "Its tests look at hidden files, such as .git, which our runner leaves out."
        return ""

    def may_be_libraries(self, in_samples: Collection[str]) -> list[str]:
        """List the students' files that could as well be libraries, given the samples' files.

        A missing module is plainly the students' only if the tests can have nothing else to test.
        """
        shown = set(map(base_name, (*self.reference, *self.template, *in_samples)))
        imported = [name for name in self._only_missing if module_name(name) in self._imported]
        unshown = [name for name in imported if base_name(name) not in shown]
        rivals = {*self.files, *self._modules_under_test(), *self.course_work, *in_samples}
        rivals.update(self._data_files_lacking())
        # No library is installed in part, so the modules of one package count as one.
        is_alone = len({name.partition("/")[0] for name in rivals}) == 1
        loads_more = any(map(_LOADS_BY_ITSELF.search, self._used.values()))
        return [] if is_alone and not loads_more else unshown

    @property
    def may_have_starter(self) -> bool:
        """Say whether what was taken for the solution may well be the starter code."""
        return self.framework in FOR_OK_TESTS or any(map(_is_unfinished, self.reference.values()))

    def take_other_solution(self, path: str) -> None:
        self.reference[self.files[0]] = self.other_solutions[path]
        self.remark(f"{path} earns more, so it is taken instead.")

    def take_solution_for_starter(self) -> None:
        self.template, self.reference = self.reference | self.template, {}
        self.remark("That solution gets 0, so it is taken for starter code after all.")

    def forget_solution(self) -> None:
        """It is not made starter code, since it may be a solution that lacks something here."""
        self.reference = {}
        self.remark("That solution fails its tests, so it is left out as starter code.")

    def remark(self, text: str) -> None:
        """Tell the author this, whichever runner is chosen."""
        for remarks in (self.our_remarks, self.original_remarks):
            remarks.append(text)

    def for_us(self, limits: Mapping[str, int] = {}) -> Folders:
        limits = {**_LIMITS_OF_OK_TESTS, **limits} if self.ok else limits
        own = self.assignment | self.libraries.for_us() | self._manifest(self.settings, limits)
        return self._folders(own, self.reference, self.template)

    def for_original(self, total: float | None = None) -> Folders:
        """Here each file has the name under which students hand it in."""
        first, *others = dict.fromkeys(map(self.old.handed_in_as, self.files))
        settings = {"runner": "original", "file": first, "other_files": others, "total": total}
        reference, template = (
            {self.old.handed_in_as(name): data for name, data in files.items()}
            for files in (self.reference, self.template)
        )
        for path, data in self.old.whole.items() if reference else ():
            folder, _, name = path.partition("/")
            if _SOLUTION.search(folder) and name.startswith("."):
                reference[name] = data
        own = self.libraries.for_original() | self._manifest(settings, {})
        return self._folders(own, reference, template)

    def _folders(self, own: Contents, reference: Contents, template: Contents) -> Folders:
        folders = {"assignments": own, "reference": reference, "student_template": template}
        if not self.framework:  # Nothing can run them as okpy did, so there is nothing to compare.
            return folders
        scripts = {} if self.old.has_script else self._scripts()
        if self.ok:
            scripts[ORIGINALS_LIBRARIES] = b"".join(self.libraries.for_original().values())
        return folders | {"original": self._suite() | scripts}

    def _suite(self) -> Contents:
        """A bare suite keeps no copy of a student's file that its tests would import instead."""
        if self.old.has_script:
            return self.old.whole
        folders = {"", *map(folder_of, self.old.tests)}
        places = {folder + name for folder in folders for name in self.files}
        return {name: data for name, data in self.old.whole.items() if name not in places}

    def _framework(self) -> str:
        """Name what runs its tests natively, or return "" for okpy's tests of a notebook."""
        old = self.old
        if old.otter_functions or (self.ok and self.ok.is_otter):
            return "otter-grader"
        if self.ok or (old.needs_okpy and not old.tests):
            return "okpy" if old.okpy_settings and self.files[0].endswith(".py") else ""
        if old.has_script or old.lone_runner:
            return "script"
        for_pytest = re.compile(
            rb"^(async )?def test|^class Test\w*:|^(import|from) \w*pytest", re.M
        )
        has_conftest = any(base_name(name) == "conftest.py" for name in old.python)
        is_pytest = has_conftest or any(for_pytest.search(old.python[name]) for name in old.tests)
        return "pytest" if is_pytest else "unittest"

    def _scripts(self) -> Contents:
        """Write those that make a bare suite an autograder."""
        old = self.old
        ok_tests = [name for name, data in old.python.items() if is_ok_test(data)]
        tests = {
            "script": [old.lone_runner],
            "otter-grader": [*old.otter_functions, *ok_tests],
            "okpy": [],
        }.get(self.framework, old.tests)
        command = shlex.join(["python3", BARE_RUNNER, self.framework, *tests, "--", *self.files])
        libraries = shlex.join(["gradescope-utils", "pytest>=8", *self.libraries.of_original])
        setup = f"apt-get install -y python3 python3-pip\npip3 install {libraries}\n"
        return {
            "run_autograder": f"#!/usr/bin/env bash\ncd /autograder/source\n{command}\n".encode(),
            "setup.sh": self.old.files.get("setup.sh", f"#!/usr/bin/env bash\n{setup}".encode()),
            BARE_RUNNER: shipped(BARE_RUNNER),
        }

    def _guessed_files(self) -> dict[str, str]:
        """Map each file that students seem to hand in to the reason for thinking so."""
        old = self.old
        installed = {*metadata.packages_distributions(), *WELL_KNOWN}
        for project in map(project_of, old.requirements()):  # otter-grader is imported as otter.
            installed |= {project.replace("-", "_"), project.removeprefix("python-").split("-")[0]}
        sources = [
            ([self._as_imported(name) for name in old.copies], "run_autograder copies"),
            ([self._as_imported(name) for name in self._checked()], "the tests check for"),
            (old.unknown_modules(self._used, installed), _ONLY_MISSING),
        ]
        chosen: dict[str, str] = {}
        for names, reason in sources:
            for name in names:
                stems = {part for path in chosen for part in module_name(path).split(".")}
                if base_name(name) == "__init__.py" or module_name(base_name(name)) not in stems:
                    chosen.setdefault(name, reason)
        chosen = chosen or dict.fromkeys(self._likeliest_solution(), "the tests import")
        if not chosen:
            lacking = dict.fromkeys(self._data_files_lacking(), "the tests name, and do not have,")
            return lacking or dict.fromkeys(old.named_in_submission, _LOOKS_FOR)
        chosen |= dict.fromkeys(self._also_under_test(chosen), "some tests use nothing but")
        return chosen | dict.fromkeys(self._solved(chosen), "the solution has its own version of")

    def _student_files(self) -> list[str]:
        old = self.old
        if names := self._files_of_ok_tests():
            self.guesses.append(f"Students hand in {listed(names)}.")
            return names
        is_observed = self.observed is not None
        chosen = (
            dict.fromkeys(self.observed or (), _LOOKS_FOR) if is_observed else self._guessed_files()
        )
        if not chosen and old.has_script:
            self.guesses.append(
                f"Nothing in it says which file students hand in, so it is called {_ANY_FILE}. The "
                "script gets all that they hand in, whatever its name."
            )
            self.takes_any_file = True
            return [_ANY_FILE]
        if not chosen:
            raise UsageError("Nothing in it says which file students hand in. Name it with --file.")
        self._only_missing = [name for name, reason in chosen.items() if reason == _ONLY_MISSING]
        for name, reason in chosen.items():
            self.guesses.append(f"Students hand in {name}, since {reason} it.")
            if base_name(own := old.copies.get(name, name)) != base_name(name):
                self.guesses.append(
                    f"run_autograder renamed {own}. Handed in alone, either name is graded."
                )
        return sorted(
            chosen, key=lambda name: (base_name(name) == "__init__.py", not name.endswith(".py"))
        )

    def _files_of_ok_tests(self) -> list[str]:
        """okpy's settings list the files. Otter takes a notebook or a script of any name."""
        old = self.old
        if old.okpy_settings and not old.tests:
            return list(map(str, old.okpy_settings["src"]))
        if not (self.ok or old.otter_functions):
            return []
        notebooks = {base_name(path) for path in self.old.files if path.endswith(NOTEBOOK)}
        if len(notebooks) == 1:
            return list(notebooks)
        takes_any = old.otter_functions or (self.ok and self.ok.is_otter and old.has_script)
        return [f"{self.name}{NOTEBOOK}"] if takes_any else []

    def _solved(self, chosen: Collection[str]) -> list[str]:
        """Find the files that are here twice, and differ in the folder of the solution."""
        pool = self.old.files | self.old.outside
        solved = {base_name(n): pool[n] for n in pool if _SOLUTION.search(folder_of(n))}
        others = self.old.files.keys() - {
            *map(base_name, chosen),
            *self.old.tests,
            *self.old.runners,
        }
        differing = [name for name in sorted(others & solved.keys()) if solved[name] != pool[name]]
        return [name for name in differing if name.endswith(".py") or _CODE.fullmatch(name)]

    @property
    def course_work(self) -> list[str]:
        """List the course's own files that could as well be ones that students write."""
        modules = {*self._modules_under_test(), *self.template} & self.assignment.keys()
        others = (
            name for name in self.assignment if _CODE.fullmatch(name) and self._is_named(name)
        )
        return sorted(
            name
            for name in (*modules, *others)
            if not (_SOLUTION.search(name) or HELPS_TESTS.search(self.assignment[name]))
        )

    def _also_under_test(self, chosen: Collection[str]) -> list[str]:
        """Find modules here that are the students' too, since some test would test nothing else.

        A script that copies in certain files has already said which are theirs.
        """
        if self.old.copies:
            return []
        modules = {module_name(name): name for name in self._modules_under_test()}
        theirs = {module_name(base_name(name)) for name in chosen}
        found: dict[str, None] = {}
        for test in self.old.tests:
            for used in _modules_used_by_each_test(parse(self.old.python[test])):
                if used.isdisjoint(theirs):
                    found |= dict.fromkeys(modules[name] for name in sorted(used & modules.keys()))
        return [
            name
            for name in found
            if name not in chosen and not HELPS_TESTS.search(self.old.python[name])
            if theirs.isdisjoint(re.findall(r"\w+", decode(self.old.python[name])))
        ]

    def _data_files_lacking(self) -> list[str]:
        names = (_IN_SUBMISSION.sub("", text) for text in sorted(self._texts))
        folders = {path: folder_of(path) for path in self.old.files}
        here = {
            base_name(path)
            for path, folder in folders.items()
            if not (_SOLUTION.search(folder) or _TEMPLATE.search(folder))
        }
        lacking = [name for name in names if _WORK.fullmatch(name) and base_name(name) not in here]
        return [f"{name}.py" for name in self._subjects if name in self._texts] or lacking

    @property
    def _subjects(self) -> list[str]:
        """List the modules that the test files are named after."""
        names = (module_name(base_name(test)) for test in self.old.tests)
        return [re.sub(r"^tests?_|_tests?$", "", name) for name in names]

    def _checked(self) -> list[str]:
        calls = (
            n
            for data in self._used.values()
            for n in ast.walk(parse(data))
            if isinstance(n, ast.Call)
        )
        checks = (
            call for call in calls if ast.unparse(call.func).endswith("check_submitted_files")
        )
        return [
            name
            for call in checks
            for name in sorted(strings(call))
            if re.fullmatch(r"[\w/-]+\.\w+", name)
        ]

    def _as_imported(self, name: str) -> str:
        """`submission/hw.py`, if the suite imports `hw.py` from such a package."""
        if not name.endswith(".py"):
            return name
        stem = module_name(base_name(name))
        dotted = sorted(module for module in self._imported if module.endswith(f".{stem}"))
        if module_name(name) in self._imported or stem in self._imported or not dotted:
            return name
        return f"{dotted[0].replace('.', '/')}.py"

    def _modules_under_test(self) -> list[str]:
        """Return the files that the tests import or name, and that are not tests themselves."""
        said = " ".join(self._texts)
        return [
            name
            for name in self.old.python
            if not (name in self.old.tests or name in self.old.runners)
            and ("test" not in name.lower() or module_name(base_name(name)) in self._subjects)
            and base_name(name) != "__init__.py"
            and (
                name in self._used
                or module_name(base_name(name)) in self._imported
                or base_name(name) in said
                or module_name(name) in self._texts
            )
        ]

    def _likeliest_solution(self) -> list[str]:
        """Find the module that a student's file would be copied over."""
        others = self._modules_under_test()
        names = [
            base_name(name)
            for name in others
            if _SOLUTION.search(folder_of(name)) or _TEMPLATE.search(folder_of(name))
        ]
        is_plain = bool(names) or self.old.has_script
        if not names and (self.old.tests or self.ok or self.old.copies_by_pattern):
            names = [self.old.place_of(name) for name in others if not _SOLUTION.search(name)]
            names = names or [name for name in others if module_name(name) == "solution"]
        found = list(dict.fromkeys(map(self._as_imported, names)))
        direct = set().union(*(imports_of(name, self._used[name]) for name in self.old.tests))
        found = [name for name in found if module_name(name) in direct] or found
        return found if is_plain or len(found) < 2 else self._students_among(found)

    def _students_among(self, modules: list[str]) -> list[str]:
        """Pick those that are still to be written, and those that have test files of their own.

        A module that those build on may have empty methods for them to override.
        """
        code = {name: self.old.python.get(name, b"") for name in modules}
        subjects = [name for name in modules if module_name(base_name(name)) in self._subjects]
        bases = reached_from(subjects, self.old.python)
        chosen = [
            name
            for name in modules
            if name in subjects
            or (_UNFINISHED.search(code[name]) if name in bases else _is_unfinished(code[name]))
        ]
        if not chosen:
            raise UsageError(
                f"Students may hand in any of {listed(modules)}. Name theirs with --file."
            )
        return chosen

    def _take_solution(self) -> Contents:
        labelled = self._take(_SOLUTION) or self._solution_of_exercism()
        return labelled or self._take(_ANYWHERE) or self._renamed_solution()

    def _namesakes_of_solution(self) -> Contents:
        pool = self.assignment | self._outside if len(self.files) == 1 else {}
        return {n: data for n, data in pool.items() if base_name(n) == base_name(self.files[0])}

    def _solution_of_exercism(self) -> Contents:
        """There the file beside the tests is the starter code."""
        names = [name for name in _SOLUTIONS_OF_EXERCISM if name in self.old.whole]
        if not names or len(self.files) != 1:
            return {}
        self.template |= self._take(_ANYWHERE, "starter code")
        self.guesses.append(f"{names[0]} is taken for a solution.")
        return {self.files[0]: self.old.whole[names[0]]}

    def _take(self, folder_is: re.Pattern[str], kind: str = "a solution") -> Contents:
        """Move out the files that have the students' names, and lie in a folder of that kind."""
        pool = self.assignment | {f"../{name}": data for name, data in self._outside.items()}
        taken: Contents = {}
        for file in self.files:
            own = [
                n
                for n in pool
                if base_name(n) == base_name(file) and folder_is.search(folder_of(n))
            ]
            if not own or (
                base_name(file) == "__init__.py" and not any(n.endswith(file) for n in own)
            ):
                continue
            name = max(own, key=lambda name: (name.endswith(file), -len(name)))
            taken[file] = pool[name]
            self.assignment.pop(name, None)
            if name.startswith("../"):
                del self._outside[name.removeprefix("../")]
            self.guesses.append(f"{name.removeprefix('../')} is taken for {kind}.")
            # What lies with it in such a folder is its own, unless the tests use it too.
            home = folder_of(name)
            for other in [
                n for n in pool if folder_is.pattern and n.startswith(home) and n != name
            ]:
                if other not in self._used and base_name(other) not in map(base_name, self.files):
                    taken[folder_of(file) + other.removeprefix(home)] = pool[other]
                    if not self._is_named(other):
                        self.assignment.pop(other, None)
        return taken

    def _is_named(self, path: str) -> bool:
        return any(
            base_name(path) in text or text.strip("./") == folder_of(path)[:-1]
            for text in self._texts
        )

    def _renamed_solution(self) -> Contents:
        names = [
            n
            for n in self.assignment
            if n.endswith(".py") and _SOLUTION.search(base_name(n)) and n not in self.old.tests
        ]
        if len(names) != 1 or len(self.files) != 1:
            self.guesses.append(
                "No solution was found. With one in reference/, verify can check more."
            )
            return {}
        self.guesses.append(f"{names[0]} is taken for a solution.")
        data = (
            self.assignment[names[0]] if names[0] in self._used else self.assignment.pop(names[0])
        )
        return {self.files[0]: data}

    def _share_with_students(self) -> None:
        """A module that the solution imports must be one that students are given."""
        wanted = set().union(
            *(imports_of(n, d) for n, d in self.reference.items() if n.endswith(".py"))
        )
        for name, data in self.assignment.items():
            if name.endswith(".py") and module_name(name) in wanted and name not in self.reference:
                self.template.setdefault(name, data)

    def _ok_settings(self, ok: OkSuite) -> dict[str, object]:
        """Otter puts what is under files/ beside the student's work, and okpy all that it has."""
        kept = {
            name.removeprefix("files/"): data
            for name, data in self.assignment.items()
            if name.startswith("files/") or not (self.old.has_script or _NOT_FOR_WORK.search(name))
        }
        provided = [name for name in kept if _PROVIDED.fullmatch(name)]
        self.template |= {name: kept[name] for name in provided}
        self.assignment = {n: d for n, d in self.assignment.items() if n.endswith("README.md")}
        self.assignment |= ok.files
        scoring = "Otter, case by case" if ok.is_otter else "okpy, where a suite passes as a whole"
        self.guesses.append(
            f"Its OK tests are now sessions in {listed(list(ok.files))}, scored as in {scoring}."
        )
        if "doctest" in str(self.old.okpy_settings.get("tests")):
            self.guesses.append(
                "okpy also ran the examples in the students' own docstrings. Those are NOT graded "
                f"until you copy them into {SHOWN}."
            )
        first, *others = self.files
        return {"file": first, "other_files": others, "provided": provided, "doctests": ok.doctests}

    def _settings(self) -> dict[str, object]:
        settings: dict[str, object] = {"file": self.files[0]}
        if self.files[1:]:
            settings["other_files"] = self.files[1:]
        if self.old.tests != [name for name in self.assignment if is_test_file(name)]:
            settings["tests"] = self.old.tests
        if self.course_work and not self.has_named_files:
            self.guesses.append(
                f"The course's own {listed(self.course_work)} is used in place of a student's. If "
                "students write it, name all their files with --file."
            )
        if self.old.visibility != "visible":
            settings["visibility"] = self.old.visibility
            self.guesses.append(
                f"A test with no @visibility is {self.old.visibility}, as its runner said."
            )
        self.guesses.append('The tests share one process, as they did: sandbox = "suite".')
        return settings | {"sandbox": "suite"}

    def _manifest(self, settings: Mapping[str, object], limits: Mapping[str, int]) -> Contents:
        settings = {"format": 1, "title": title_of(self.name), **settings}
        lines = [f"{key} = {_as_toml(value)}" for key, value in settings.items() if value]
        if limits:
            lines += ["", "[limits]", *(f"{key} = {value}" for key, value in limits.items())]
        return {MANIFEST: "".join(f"{line}\n" for line in lines).encode()}


def _remarks_on_what_is_taken(old: Autograder) -> Iterator[str]:
    left_out = (name for name, data in old.outside.items() if data not in old.files.values())
    if old.is_its_own_clone:
        yield ITS_OWN_CLONE
    elif not old.tests and (beside := list(filter(is_test_file, left_out))):
        yield (
            f"Only the folder of run_autograder is taken in, without {listed(beside)}. If it "
            "needs more, give --from the zip that you upload."
        )
    if not old.has_script and (unused := old.runners_with_options):
        yield (
            f"{listed(unused)} takes options, so it is not run. If it changes the tests' "
            "scores, add a run_autograder that starts it, and bring that in."
        )


def _is_unfinished(code: bytes) -> bool:
    """Say whether it has a note to the student, or a function that does nothing yet."""
    functions = [node for node in ast.walk(parse(code)) if isinstance(node, FUNCTIONS)]
    functions = [
        it for it in functions if "abstract" not in str([*map(ast.unparse, it.decorator_list)])
    ]
    bodies = (node.body[bool(ast.get_docstring(node)) :] for node in functions)
    texts = ("".join(map(ast.unparse, body)) for body in bodies)
    is_stub = re.compile(r"|pass|\.\.\.|return None|raise NotImplemented.*").fullmatch
    return bool(_UNFINISHED.search(code)) or any(map(is_stub, texts))


def _as_toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_as_toml(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_as_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def _modules_used_by_each_test(tree: ast.Module) -> Iterator[set[str]]:
    """Yield the modules that each test function names, or names something from."""
    modules = {}
    for node in statements(tree):
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            for alias in node.names:
                modules[alias.asname or alias.name] = getattr(node, "module", None) or alias.name
    if "*" in modules:
        return
    for node in statements(tree):
        if isinstance(node, FUNCTIONS) and node.name.startswith("test"):
            # What a test gets from a fixture or a set-up may be the student's.
            has_set_up = any(
                name[:3] != "ass" for name in re.findall(r"self\.(\w+)", ast.unparse(node))
            )
            if not has_set_up and [arg.arg for arg in node.args.args] in ([], ["self"]):
                called = (call.func for call in ast.walk(node) if isinstance(call, ast.Call))
                names = set[str]().union(*map(mentions, called))
                yield {modules[name] for name in names & modules.keys()}
