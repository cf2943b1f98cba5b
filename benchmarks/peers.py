"""Seconds per submission for other autograders, on the baseline's 25 checks, in one run.

.venv/bin/python benchmarks/peers.py [--venv DIR] [--class-size 10] [--only PEER ...]

The peers are installed from PyPI into a virtual environment of their own. Grading is offline.
"""

from __future__ import annotations

import argparse
import ast
import builtins
import json
import os
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from speed import BASELINE, JOBS, ROOT, make_class, run_baseline, run_batch

from grader.sandbox.jail.protections import missing_protections

# Otter runs a submission in a Jupyter kernel, and does not install one.
PINS = ("pedal==3.0.4", "check50==3.5.0", "otter-grader==7.0.0", "ipykernel==7.4.0")
FILE = "word_wrangler.py"


@dataclass(frozen=True)
class Check:
    """One test of the baseline. `actual` and `expected` are Python expressions."""

    name: str
    points: int
    function: str
    actual: str
    expected: str


def baseline_checks() -> list[Check]:
    """Read from the baseline's own source, so that no peer's checks can drift from it."""
    tree = ast.parse((BASELINE / "assignments/baseline/test_baseline.py").read_text())
    return [_as_check(node) for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]


def _as_check(test: ast.FunctionDef) -> Check:
    match test:
        case ast.FunctionDef(
            decorator_list=[ast.Call(args=[ast.Constant(int(points))])],
            body=[ast.Expr(ast.Call(ast.Attribute(attr=method), [left, right]))],
        ) if method in ("assertEqual", "assertCountEqual"):
            names = {node.id for node in ast.walk(left) if isinstance(node, ast.Name)}
            [function] = names - set(dir(builtins))
            form = "sorted({})" if method == "assertCountEqual" else "{}"
            actual, expected = (form.format(ast.unparse(side)) for side in (left, right))
            return Check(test.name, points, function, actual, expected)
    raise SystemExit(f"The baseline's {test.name} is not one weighted comparison.")


@dataclass(frozen=True)
class Bench:
    """What one peer is given: its programs, an empty folder, the class and the checks."""

    programs: Path
    folder: Path
    students: list[Path]
    checks: list[Check]

    def run(self, command: Sequence[str | Path], cwd: Path) -> str:
        # Keeps the peers' own state out of the user's home.
        state = ("CHECK50_PATH", "IPYTHONDIR", "JUPYTER_DATA_DIR")
        done = subprocess.run(
            [self.programs / command[0], *command[1:]],
            cwd=cwd,
            env=os.environ | {name: str(self.folder / name.lower()) for name in state},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            said = done.stdout + done.stderr
            raise SystemExit(f"{command[0]} ended with status {done.returncode}:\n{said}")
        return done.stdout

    def timed(
        self, command: Sequence[str | Path], folders: Sequence[Path]
    ) -> tuple[float, list[str]]:
        """Run the command in each folder, JOBS at once. Returns the seconds and the outputs."""
        began = time.perf_counter()
        with ThreadPoolExecutor(JOBS) as pool:
            outputs = list(pool.map(lambda at: self.run(command, at), folders))
        return time.perf_counter() - began, outputs

    def require_full_marks(self, peer: str, scores: list[float]) -> None:
        if scores != [100] * len(self.students):
            raise SystemExit(f"{peer} did not give every submission 100: {scores}")


def _run_pedal(bench: Bench, target: str, folders: list[Path]) -> float:
    lines = [
        f"assert_equal(evaluate({check.actual!r}), {check.expected},"
        f" exact_strings=True, score='+{check.points}%')"
        for check in bench.checks
    ]
    for folder in folders:  # Pedal looks for a folder of submissions beside its script.
        (folder / "grade.py").write_text("\n".join(["from pedal import *", *lines, ""]))
    seconds, outputs = bench.timed(["pedal", "grade", "grade.py", target], folders)
    # Pedal prints stray lines among its rows.
    rows = [row for row in "".join(outputs).splitlines() if row.startswith("grade.py, ")]
    bench.require_full_marks("Pedal", [100 * float(row.rpartition(",")[2]) for row in rows])
    return seconds


def pedal(bench: Bench) -> float:
    return _run_pedal(bench, FILE, bench.students)


def pedal_folder(bench: Bench) -> float:
    """Pedal also takes a folder, whose submissions then share one interpreter."""
    shares = [bench.folder / f"share{job}" for job in range(min(JOBS, len(bench.students)))]
    for number, student in enumerate(bench.students):
        share = shares[number % len(shares)] / "submissions"
        share.mkdir(parents=True, exist_ok=True)
        (share / f"{student.name}.py").write_bytes((student / FILE).read_bytes())
    return _run_pedal(bench, "submissions", shares)


def check50(bench: Bench) -> float:
    tests = [
        f"@check50.check()\n"
        f"def {check.name}():\n"
        f"    {check.name!r}\n"
        f"    {check.function} = check50.py.import_({FILE!r}).{check.function}\n"
        f"    actual, expected = {check.actual}, {check.expected}\n"
        f"    if actual != expected:\n"
        f"        raise check50.Mismatch(repr(expected), repr(actual))\n"
        for check in bench.checks
    ]
    (bench.folder / "__init__.py").write_text("\n".join(["import check50, check50.py", *tests]))
    (bench.folder / ".cs50.yml").write_text("check50: true\n")
    # --dev takes the checks from a folder. --offline stops the version check and the upload.
    flags = ["--dev", "--offline", "--log-level", "warning", "--output", "json"]
    seconds, outputs = bench.timed(["check50", bench.folder, *flags], bench.students)
    points = {check.name: check.points for check in bench.checks}
    results = [json.loads(output)["results"] for output in outputs]
    bench.require_full_marks(
        "check50", [sum(points[row["name"]] for row in rows if row["passed"]) for rows in results]
    )
    return seconds


def otter(bench: Bench) -> float:
    """Otter has no offline flag, and needs none: its log and its kernel are on loopback."""
    (bench.folder / "tests").mkdir()
    for function in {check.function for check in bench.checks}:
        header = f"from otter.test_files import test_case\nOK_FORMAT = False\nname = {function!r}\n"
        tests = [
            f"@test_case(points={check.points})\n"
            f"def {check.name}({function}):\n"
            f"    assert {check.actual} == {check.expected}\n"
            for check in bench.checks
            if check.function == function
        ]
        (bench.folder / f"tests/{function}.py").write_text("\n".join([header, *tests]))
    bench.run(["otter", "generate"], bench.folder)
    command: list[str | Path] = ["otter", "run", "-a", bench.folder / "autograder.zip", FILE]
    seconds, _ = bench.timed(command, bench.students)
    results = [json.loads((at / "results.json").read_text())["tests"] for at in bench.students]
    bench.require_full_marks(
        "Otter", [sum(row.get("score", 0) for row in rows) for rows in results]
    )
    return seconds


PEERS = {"pedal": pedal, "pedal-folder": pedal_folder, "check50": check50, "otter": otter}


def install(folder: Path) -> Path:
    """Returns the folder of the peers' programs. Needs no network once they are installed."""
    if folder in (Path(sys.prefix).resolve(), (ROOT / ".venv").resolve()):
        raise SystemExit(f"{folder} is the grader's own environment. Give --venv another folder.")
    if not (folder / "pyvenv.cfg").exists():
        if folder.is_file() or any(folder.glob("*")):
            raise SystemExit(f"{folder} is neither an empty folder nor a virtual environment.")
        venv.create(folder, symlinks=True, with_pip=True)
    print(f"Peers in {folder}: {', '.join(PINS)}", flush=True)
    pip = [str(folder / "bin/python"), "-m", "pip", "install", "--disable-pip-version-check"]
    done = subprocess.run([*pip, *PINS], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"The peers could not be installed:\n{done.stderr}")
    return folder / "bin"


def compare(programs: Path, scratch: Path, size: int, peers: list[str]) -> None:
    checks = baseline_checks()
    print(f"Python {sys.version.split()[0]}, {size} submissions, {JOBS} at once", end=", ")
    print(f"{len(checks)} checks each; only grader batch is confined", flush=True)
    baseline = run_baseline(make_class(scratch / "for-baseline", size)).seconds

    def report(name: str, seconds: float) -> None:
        print(f"{name:18}{seconds / size:7.3f} s each  {seconds / baseline:6.2f}x", flush=True)

    report("gradescope-utils", baseline)
    ours, _ = run_batch(BASELINE, "baseline", make_class(scratch / "for-grader", size))
    report("grader batch", ours.seconds)
    for name in peers:
        students = sorted(make_class(scratch / f"for-{name}", size).iterdir())
        (scratch / name).mkdir()
        report(name, PEERS[name](Bench(programs, scratch / name, students, checks)))


def main() -> None:
    parser = argparse.ArgumentParser(description="Time other autograders on the same checks.")
    parser.add_argument("--venv", type=Path, help="keep the peers here (default: temporary)")
    parser.add_argument("--class-size", type=int, default=10)
    parser.add_argument("--only", nargs="+", choices=PEERS, default=PEERS)
    options = parser.parse_args()
    if options.class_size < 1:
        parser.error("--class-size must be at least 1")
    if sys.version_info < (3, 11):
        raise SystemExit("check50 needs Python 3.11 or later.")
    if missing := missing_protections():
        raise SystemExit(f"The comparison is for confined runs, and here: {'; '.join(missing)}")
    with tempfile.TemporaryDirectory() as folder:
        programs = install((options.venv or Path(folder, "venv")).resolve())
        peers = [name for name in PEERS if name in options.only]
        compare(programs, Path(folder), options.class_size, peers)


if __name__ == "__main__":
    main()
