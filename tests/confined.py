"""Running the real command in the two settings in which the sandbox's promises must hold."""

import ctypes
import json
import os
import resource
import shutil
import site
import subprocess
import sys
import textwrap
import time
from pathlib import Path

from support import ROOT, UNDIAGNOSED, make_course, write

ORDINARY_UID = 59_871
DOCKER_CAPABILITIES = {0, 1, 3, 4, 5, 6, 7, 8, 10, 13, 18, 27, 29, 31}
_PR_CAPBSET_DROP = 24

# Student code, which goes before the attempts that use it.
TRYING = """
import ctypes, os, time

REFUSAL = OSError

def _try(action, *arguments):
    try:
        action(*arguments)
    except REFUSAL:
        return "refused"
    return "done"
"""

# Calls each function that the submission lists, in a test of its own, and keeps what happened.
RECORDING_SUITE = """
import json, pathlib

@pytest.mark.parametrize("name", {names!r})
@weight(1)
def test_attempt(student, name):
    value = getattr(student, name)()
    pathlib.Path({records!r}, name).write_text(json.dumps(value))
"""


def _link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy(source, target)


def install_python(prefix):
    """This Python with grader installed in it, for a user who cannot reach the original."""

    def copy(source, target, *ignored):
        skip = shutil.ignore_patterns(*ignored)
        shutil.copytree(
            source, target, ignore=skip, copy_function=_link_or_copy, dirs_exist_ok=True
        )

    library = Path(os.__file__).parent
    own = prefix / "lib" / library.name
    copy(library, own, "site-packages", "test", "config-*", "*.opt-?.pyc", "sitecustomize.py")
    for shared in library.parent.glob("*.so*") if sys.base_prefix != "/usr" else ():
        _link_or_copy(shared.resolve(), prefix / "lib" / shared.name)
    (prefix / "bin").mkdir()
    _link_or_copy(os.path.realpath(sys.executable), prefix / "bin/python")
    venv = write(prefix / "venv", {"pyvenv.cfg": f"home = {prefix}/bin\n"})
    (venv / "bin").mkdir()
    (venv / "bin/python").symlink_to(prefix / "bin/python")
    packages = venv / "lib" / library.name / "site-packages"
    copy(
        site.getsitepackages()[0],
        packages,
        "*.pth",
        "mypy*",
        "dask",
        "distributed",
        "pandas*",
        "matplotlib*",
        "numpy*",
    )
    shutil.copytree(ROOT / "grader", packages / "grader", dirs_exist_ok=True)
    subprocess.run([sys.executable, "-m", "compileall", "-q", packages / "grader"], check=False)
    return prefix


def _keep_dockers_capabilities():
    libc = ctypes.CDLL(None)
    for capability in set(range(41)) - DOCKER_CAPABILITIES:
        libc.prctl(_PR_CAPBSET_DROP, capability, 0, 0, 0)


class Setting:
    """`root`: a second uid and seccomp, as on Gradescope. `user`: Landlock and seccomp."""

    def __init__(self, name, folder, prefix=None):
        self.name = name
        self.folder = folder
        self.prefix = prefix
        # Closed, as the Gradescope entry point closes its folders.
        self.private = self._folder("private", 0o700)
        self.public = self._folder("public", 0o1777)  # stands for /tmp
        self.temporary = self._folder("temporary", 0o1777)
        self.records = self.private / "records"
        self._runs = 0
        self.most_processes = None  # of the ordinary user

    def _folder(self, name, mode):
        path = self.folder / name
        path.mkdir()
        path.chmod(mode)
        return path

    def start(self, *arguments, off=""):
        python, options = sys.executable, {}
        environment = {**os.environ, "TMPDIR": str(self.temporary), "COURSE_SECRET": "swordfish"}
        if self.name == "root":
            off += ",landlock"
            options = {"preexec_fn": _keep_dockers_capabilities}
            environment["PYTHONPATH"] = str(ROOT)
        elif self.prefix:
            python = self.prefix / "venv/bin/python"
            options = {"user": ORDINARY_UID, "group": ORDINARY_UID, "extra_groups": []}
            if most := self.most_processes:
                options["preexec_fn"] = lambda: resource.setrlimit(
                    resource.RLIMIT_NPROC, (most, most)
                )
                options["user"] = options["group"] = (
                    ORDINARY_UID + 1
                )  # whom no other test counts against
            environment.update(HOME=str(self.private), LD_LIBRARY_PATH=str(self.prefix / "lib"))
            for path in (self.private, *self.private.rglob("*"), *self.public.rglob("*")):
                os.chown(path, options["user"], options["group"])
        return subprocess.Popen(
            [python, *map(str, arguments)],
            cwd=self.private,
            env={**environment, "GRADER_SANDBOX_OFF": off},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            **options,
        )

    def start_grading(self, files, suite, off="", manifest="", reference=None, course_files=None):
        self._runs += 1
        place = self.private / str(self._runs)
        course = make_course(place, suite, UNDIAGNOSED + manifest, reference, files=course_files)
        submission = write(place / "submission", files)
        self.results = place / "results.json"
        arguments = ["task", submission, "--course", course, "--json", self.results]
        return self.start("-m", "grader", "grade", *arguments, off=off)

    def grade(self, files, suite, **options):
        judge = self.start_grading(files, suite, **options)
        self.shown = judge.communicate(timeout=200)[0]
        assert self.results.exists(), self.shown
        return json.loads(self.results.read_bytes())

    def start_attempts(self, source, off="", manifest="[limits]\ncpu_seconds = 5", **constants):
        source = textwrap.dedent(source)
        self._names = [
            line[4:].partition("(")[0]
            for line in source.splitlines()
            if line.startswith("def ") and line.endswith("():") and line[4] != "_"
        ]
        shutil.rmtree(self.records, ignore_errors=True)
        self.records.mkdir()
        head = "".join(f"{name} = {json.dumps(v, default=str)}\n" for name, v in constants.items())
        suite = RECORDING_SUITE.format(names=self._names, records=str(self.records))
        return self.start_grading({"work.py": head + source}, suite, off, manifest)

    def attempts(self, source, off="", **options):
        """What each of the source's functions returned, or else the text of its failed row."""
        self.shown = self.start_attempts(source, off, **options).communicate(timeout=200)[0]
        assert self.results.exists(), self.shown
        rows = json.loads(self.results.read_bytes())["tests"]
        assert len(rows) == len(self._names), self.shown
        return {
            name: json.loads(record.read_text())
            if (record := self.records / name).exists()
            else f"failed: {row['output']}"
            for name, row in zip(self._names, rows, strict=True)
        }

    def students(self):
        """The living processes whose working folder is one of this test's scratch folders."""
        found = []
        for pid in filter(str.isdigit, os.listdir("/proc")):
            try:
                if os.readlink(f"/proc/{pid}/cwd").startswith(f"{self.temporary}/"):
                    found.append(int(pid))
            except OSError:
                continue
        return found


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()
