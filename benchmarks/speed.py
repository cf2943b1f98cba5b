"""The speed targets, each as a ratio to a peer that is measured in the same run.

.venv/bin/python benchmarks/speed.py [--class-size 400] [--only PART ...]
"""

from __future__ import annotations

import argparse
import ast
import csv
import json
import os
import statistics
import subprocess
import sys
import tempfile
import textwrap
import time
import urllib.request
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from measure import Measurement, measure
from wranglers import wrangler

from grader.model.assignment import INSIDE_LIMITS
from grader.model.course import assignment_names
from grader.model.files import write_tree
from grader.sandbox.jail.protections import missing_protections

ROOT = Path(__file__).resolve().parent.parent
BASELINE = ROOT / "benchmarks/baseline"
GRADER = Path(sys.executable).with_name("grader")
JOBS = os.cpu_count() or 1
REPEATS = 9
FILE = "word_wrangler.py"
# This environment's plugins would slow the peer, and flatter the ratio.
PYTEST = [sys.executable, "-m", "pytest", "-q", "--disable-plugin-autoload"]
GREEDY = """import os, time
if time.sleep(0.1) or (os.fork(), os.fork()):
    held = [b"x" * (4 << 20) for _ in range(55)]
    time.sleep(1)
"""
FORGETS_ITS_STEP = """
def merge(list1, list2):
    merged, at = [], 0
    while at <= len(list1):
        merged = [at]
"""


def solution(number: int) -> str:
    """Return the reference's graded functions, with local names that no other submission has."""
    tree = ast.parse((ROOT / "reference/word_wrangler/word_wrangler.py").read_text())
    ungraded = ("load_words", "run")
    tree.body = [f for f in tree.body if isinstance(f, ast.FunctionDef) and f.name not in ungraded]
    for function in tree.body:
        names = [node for node in ast.walk(function) if isinstance(node, ast.Name)]
        parameters = {node.arg for node in ast.walk(function) if isinstance(node, ast.arg)}
        local = {name.id for name in names if isinstance(name.ctx, ast.Store)} - parameters
        for name in names:
            name.id += f"_{number}" * (name.id in local)
    return ast.unparse(tree) + "\n"


def make_class(folder: Path, size: int, source: Callable[[int], str] = solution) -> Path:
    files = {f"student{number:05}/{FILE}": source(number).encode() for number in range(size)}
    write_tree(folder, files)
    return folder


def make_course(folder: Path, suite: str, settings: str = "") -> Path:
    files = {"assignment.toml": f'file = "{FILE}"\n{settings}', "test_baseline.py": suite}
    write_tree(
        folder / "assignments/baseline", {name: text.encode() for name, text in files.items()}
    )
    return folder


def baseline_for_pytest() -> str:
    """Return the baseline's 25 tests as plain functions."""
    suite = (BASELINE / "assignments/baseline/test_baseline.py").read_text()
    head, _, methods = suite.partition("class TestWordWrangler(unittest.TestCase):\n")
    functions = textwrap.dedent(methods).replace("(self)", "()").replace("self.assertEqual", "same")
    functions = functions.replace("self.assertCountEqual", "same_items")
    helper = "def same(got, expected):\n    assert got == expected\n"
    helper += "def same_items(got, expected):\n    assert sorted(got) == sorted(expected)\n"
    return head.replace("import unittest\n", "") + helper + functions


def run_for_each(command: Sequence[str | Path], export: Path) -> Measurement:
    """Run a command in each student's folder, as many at a time as a batch does."""
    began = time.perf_counter()
    with ThreadPoolExecutor(JOBS) as pool:
        list(pool.map(lambda folder: measure(command, folder), sorted(export.iterdir())))
    return Measurement(time.perf_counter() - began)


def run_baseline(export: Path) -> Measurement:
    measurement = run_for_each([sys.executable, BASELINE / "run_suite.py"], export)
    assert all(json.loads(at.read_text())["score"] == 100 for at in export.glob("*/results.json"))
    return measurement


def run_batch(
    course: Path, name: str, export: Path, memory: bool = False
) -> tuple[Measurement, Path]:
    """Return the batch's folder too."""
    out = Path(tempfile.mkdtemp(dir=export.parent))
    return measure([GRADER, "batch", name, export, "--out", out], course, 0.25 * memory), out


def scores_in(batch: Path) -> list[float]:
    with open(batch / "grades.csv", encoding="utf-8-sig", newline="") as grades:
        return [float(row["score"]) for row in csv.DictReader(grades)]


def report(work: str, ours: float, peer: float, target: float = 0, unit: str = "s") -> None:
    figures = f"{ours:8.2f} {unit:2} against {peer:7.2f} {unit:2} {ours / peer:5.2f}x"
    verdict = f"  (target {target:g}x: {'met' if ours / peer <= target else 'MISSED'})"
    print(f"{work:60}{figures}{verdict * bool(target)}", flush=True)


def real(folder: Path, size: int) -> None:
    """Grade a class like a real one, and then open its groups on the marking page."""
    for_peer, export = (
        make_class(folder / "peer", size),
        make_class(folder / "real", size, wrangler),
    )
    before = run_baseline(for_peer).seconds
    ours, batch = run_batch(ROOT, "word_wrangler", export)
    peer = (before + run_baseline(for_peer).seconds) / 2
    full = scores_in(batch).count(100)
    report(
        f"{size} Word Wranglers, {full} with full marks / gradescope-utils", ours.seconds, peer, 7
    )
    report("the marking page's groups / half a second", _seconds_for_groups(batch), 0.5, 1)


def _seconds_for_groups(batch: Path) -> float:
    """Ask for them the moment that the first student has been shown, which no marker could beat."""
    command: list[str | Path] = [GRADER, "mark", batch, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            words = (word for line in server.stdout or () for word in line.split())
            address = next(word for word in words if word.startswith("http://"))
            _show(address, _show(address, "")["works"][0]["key"])
            began = time.perf_counter()
            assert "data-group" in _show(address, "groups")["html"]
            return time.perf_counter() - began
        finally:
            server.terminate()


def _show(address: str, what: str) -> Any:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(address, json.dumps({"show": what}).encode()) as answer:
        return json.load(answer)


def suites(folder: Path, size: int) -> None:
    """Grade 100 right submissions on 25 small tests that run inside the sandbox."""
    for_peer, export = make_class(folder / "peer", 100), make_class(folder / "right", 100)
    plain = make_course(folder / "pytest", baseline_for_pytest())
    shared = make_course(folder / "shared", baseline_for_pytest(), 'sandbox = "suite"')
    tests = plain / "assignments/baseline/test_baseline.py"
    peers: Mapping[str, Callable[[], Measurement]] = {
        "pytest": lambda: run_for_each([*PYTEST, "-pno:cacheprovider", tests], for_peer),
        "gradescope-utils": lambda: run_baseline(for_peer),
    }
    for title, course, peer, target in (
        ("pytest", plain, "pytest", 1.0),
        ('pytest with sandbox = "suite"', shared, "pytest", 0.3),
        ("unittest", BASELINE, "gradescope-utils", 0.5),
    ):
        before = peers[peer]().seconds
        ours, batch = run_batch(course, "baseline", export)
        assert set(scores_in(batch)) == {100}
        report(
            f"100 x {title} / {peer}", ours.seconds, (before + peers[peer]().seconds) / 2, target
        )


def stuck(folder: Path, size: int) -> None:
    """Grade a `while` that forgets its step, under each of 8 tests inside the sandbox."""
    tests = "".join(f"def test_{n}():\n    assert merge([{n}], []) == [{n}]\n" for n in range(8))
    course = make_course(folder, f"from word_wrangler import merge\n{tests}")
    (folder / FILE).write_text(FORGETS_ITS_STEP)
    seconds = measure([GRADER, "grade", "baseline", folder / FILE], course).seconds
    report("a stuck loop under 8 tests / their limits", seconds, 8 * INSIDE_LIMITS.cpu_seconds, 0.1)


def single(folder: Path, size: int) -> None:
    (folder / "test_empty.py").write_text("def test_empty():\n    pass\n")
    for name in assignment_names(ROOT):
        run: list[str | Path] = [GRADER, "grade", name, f"reference/{name}"]
        run.append(f"--json={folder}/out.json")
        times = [
            (measure(run, ROOT).seconds, measure([*PYTEST, "test_empty.py"], folder).seconds)
            for _ in range(REPEATS)
        ]
        ours, peer = map(statistics.median, zip(*times, strict=True))
        report(f"{name}: the reference / an empty pytest run", ours, peer, 2.3)


def greedy(folder: Path, size: int) -> None:
    """Four processes take memory as fast as they can, until the watchdog ends them."""
    (folder / FILE).write_text(GREEDY)
    command: list[str | Path] = [GRADER, "grade", "word_wrangler", folder / FILE]
    peak = max(measure(command, ROOT, watch_every=0.001).peak_mb for _ in range(REPEATS))
    report("the most that a whole run held / a submission's limit", peak, 384, unit="MB")


def scale(folder: Path, size: int) -> None:
    exports = (make_class(folder / f"of-{count}", count) for count in (500, 5000))
    few, many = (run_batch(ROOT, "word_wrangler", export, memory=True)[0] for export in exports)
    report("5,000 / 500, time", many.seconds, few.seconds, 10)
    report("5,000 / 500, peak memory", many.peak_mb, few.peak_mb, 1.1, "MB")


def main() -> None:
    parts = {part.__name__: part for part in (real, suites, stuck, single, greedy, scale)}
    parser = argparse.ArgumentParser(description="Measure the speed targets.")
    parser.add_argument("--class-size", type=int, default=400)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    if missing := missing_protections():
        raise SystemExit(f"The targets are for confined runs, and here: {'; '.join(missing)}")
    print(f"Python {sys.version.split()[0]}, {JOBS} cores, confinement on")
    for name in options.only:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder), options.class_size)


if __name__ == "__main__":
    main()
