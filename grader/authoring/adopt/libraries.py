"""The libraries of an autograder that is being taken in, and installing them for its comparison."""

from __future__ import annotations

import re
from collections.abc import Mapping

from grader.analysis.mentions import imports_of
from grader.authoring.adopt.autograder import Autograder
from grader.authoring.archive import Contents
from grader.original.launchers import LAUNCHERS
from grader.submission.find.paths import listed
from grader.suites.common.requirements import FILE, RUNS_TESTS

# Courses use these without asking pip for them. One that is not here is taken for a student's file.
_NAMED_AS_IMPORTED = """
    altair bokeh colorama cryptography cvxpy dill django docopt fastapi flake8 flask freezegun
    geopandas graphviz gymnasium h5py httpx hypothesis imageio ipykernel jax jinja2 joblib
    keras librosa lightgbm lxml matplotlib mock mypy nbclient nbconvert nbformat networkx nltk
    numba numpy openpyxl pandas parameterized pexpect plotly polars psutil pulp pyarrow
    pycodestyle pydantic pygame pylint pytz requests scipy seaborn shapely soundfile spacy
    sqlalchemy statsmodels sympy tabulate tensorflow termcolor testbook torch torchvision tqdm
    xarray xgboost
"""
WELL_KNOWN = {  # Each module is mapped to its project.
    **{name: name for name in _NAMED_AS_IMPORTED.split()},
    **{"sklearn": "scikit-learn", "PIL": "pillow", "cv2": "opencv-python-headless"},
    **{"yaml": "pyyaml", "bs4": "beautifulsoup4", "timeout_decorator": "timeout-decorator"},
    **{"skimage": "scikit-image", "dateutil": "python-dateutil", "IPython": "ipython"},
    "byu_pytest_utils": "byu-pytest-utils",
    "jupyter": "nbconvert",  # All of Jupyter takes a minute to install.
}
_NEED_A_KERNEL = {"nbclient", "nbconvert", "testbook"}
FOR_OK_TESTS = ("otter-grader", "okpy")
# These run tests, or install the others.
_OURS = {*RUNS_TESTS, *LAUNCHERS, "py", "pip", "setuptools", "wheel"}
_OLD_PYTEST = "pytest<8"
_TOO_OLD = re.compile(r"[<=~]=? *[0-6]\b|< *7\b")  # These may not run on our Python.
_VERSION = re.compile(r"^([\w.-]+(?:\[.*\])?) *[<=~][^;]*")


def project_of(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement)[0].lower().replace("_", "-")


class NeededLibraries:
    """`code` is that of the tests and the solution, and `framework` runs the tests natively."""

    def __init__(self, old: Autograder, code: Mapping[str, bytes], framework: str) -> None:
        asked = old.requirements()
        lines = [line for line in asked if project_of(line) not in _OURS]
        # A plugin must suit our pytest, and scikit-learn's old name can no longer be installed.
        lines = [_unpinned(line) if "pytest" in project_of(line) else line for line in lines]
        lines = [re.sub(r"^sklearn\b.*", "scikit-learn", line) for line in lines]
        self.imported = _imported_by(code, old)
        lines += _used_without_asking(old, self.imported, lines)
        self._frameworks = FOR_OK_TESTS if old.ok_tests else ()
        has_own_copy = framework == "okpy" and "ok" in old.files
        if framework in FOR_OK_TESTS and not (old.has_script or has_own_copy):
            lines = [line for line in lines if project_of(line) != framework]
            lines.append("okpy" if framework == "okpy" else "otter-grader[grading]")
        self.of_original = lines
        self.pytest = ""  # The original gets this one in place of ours.
        self._asked_pytest = [line for line in asked if re.match(r"pytest *[<=~]", line)]
        self.remarks = []
        if pins := [it for it in asked if re.match(r"(pytest|gradescope.utils) *[<=~]", it)]:
            self.remarks.append(f"It asked for {listed(pins)}. The grader has its own version.")
        if self._ours:
            self.remarks.append(f"It asks for {listed(self._ours)}.")

    @property
    def _ours(self) -> list[str]:
        return [line for line in self.of_original if project_of(line) not in self._frameworks]

    @property
    def pins(self) -> list[str]:
        return [line for line in self.of_original if _VERSION.match(line)]

    @property
    def pytests_to_try(self) -> list[str]:
        """List the one that it asks for, ours as "", and the last that runs old plugins."""
        asked = [_OLD_PYTEST if _TOO_OLD.search(line) else line for line in self._asked_pytest[:1]]
        return list(dict.fromkeys([*asked, "", _OLD_PYTEST]))

    def unpin(self) -> None:
        self.of_original = list(dict.fromkeys(map(_unpinned, self.of_original)))

    def for_us(self) -> Contents:
        return _as_file(self._ours)

    def for_original(self) -> Contents:
        return _as_file([*self.of_original, *filter(None, [self.pytest])])


def _unpinned(line: str) -> str:
    return _VERSION.sub(r"\1", line)


def _imported_by(code: Mapping[str, bytes], old: Autograder) -> set[str]:
    imported = (imports_of(path, data) for path, data in code.items() if path.endswith(".py"))
    modules = {module.partition(".")[0] for module in set[str]().union(*imported)}
    return modules - {part.removesuffix(".py") for path in old.python for part in path.split("/")}


def _used_without_asking(old: Autograder, modules: set[str], lines: list[str]) -> list[str]:
    named = old.other_libraries()
    projects = {
        project
        for module, project in WELL_KNOWN.items()
        if module in modules or {module.lower(), project} & named
    }
    asked = set(map(project_of, lines))
    projects |= {"ipykernel"} if _NEED_A_KERNEL & (projects | asked) else set()
    return sorted(it for it in projects if asked.isdisjoint({it, it.removesuffix("-headless")}))


def _as_file(lines: list[str]) -> Contents:
    return {FILE: "".join(f"{line}\n" for line in lines).encode()} if lines else {}
