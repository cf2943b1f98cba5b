"""The speed targets, each as a ratio to a peer that is measured in the same run.

.venv/bin/python benchmarks/speed.py [--class-size 500] [--only cold|batch|scale]
"""

from __future__ import annotations

import argparse
import ast
import csv
import json
import os
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measure import Measurement, measure

from grader.model.course import assignment_names
from grader.sandbox.jail.protections import missing_protections

ROOT = Path(__file__).resolve().parent.parent
BASELINE = ROOT / "benchmarks/baseline"
GRADER = Path(sys.executable).with_name("grader")
JOBS = os.cpu_count() or 1
COLD_RUNS = 9


def solution(number: int) -> str:
    """The reference's graded functions, with local names that no other submission has."""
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


def make_class(folder: Path, size: int) -> Path:
    sources = [solution(number) for number in range(size)]
    assert len(set(sources)) == size
    for number, source in enumerate(sources):
        (folder / f"student{number:05}").mkdir(parents=True)
        (folder / f"student{number:05}/word_wrangler.py").write_text(source)
    return folder


def run_baseline(export: Path) -> Measurement:
    folders, began = sorted(export.iterdir()), time.perf_counter()
    with ThreadPoolExecutor(JOBS) as pool:
        list(pool.map(lambda at: measure([sys.executable, BASELINE / "run_suite.py"], at), folders))
    seconds = time.perf_counter() - began
    assert all(json.loads((at / "results.json").read_text())["score"] == 100 for at in folders)
    return Measurement(seconds)


def run_batch(
    course: Path, name: str, export: Path, memory: bool = False
) -> tuple[Measurement, int]:
    """Also returns the checked calls per submission."""
    out = Path(tempfile.mkdtemp(dir=export.parent))
    measurement = measure([GRADER, "batch", name, export, "--out", out], course, memory)
    with open(out / "grades.csv", encoding="utf-8-sig", newline="") as grades:
        scores = [float(row["score"]) for row in csv.DictReader(grades)]
    assert scores == [100] * len(list(export.iterdir()))
    return measurement, checked_calls(next(out.rglob("results.json")))


def checked_calls(results: Path) -> int:
    return int(json.loads(results.read_text())["extra_data"]["checked_calls"])


def report(work: str, ours: float, peer: float, target: float, unit: str = "s") -> None:
    verdict = "met" if ours / peer < target else "MISSED"
    figures = f"{ours:8.2f} {unit:2} against {peer:7.2f} {unit:2}"
    print(f"{work:58}{figures}  {ours / peer:5.2f}x  (target {target:g}x: {verdict})", flush=True)


def cold(folder: Path, size: int) -> None:
    (folder / "test_empty.py").write_text("def test_empty():\n    pass\n")
    # Without this environment's plugins, which would flatter the ratio.
    empty = [sys.executable, "-m", "pytest", "-q", "--disable-plugin-autoload", "test_empty.py"]
    for name in assignment_names(ROOT):
        ours = [str(GRADER), "grade", name, f"reference/{name}", f"--json={folder}/results.json"]
        pairs = [(measure(ours, ROOT), measure(empty, folder)) for _ in range(COLD_RUNS)]
        mine, peer = (
            statistics.median(m.seconds for m in side) for side in zip(*pairs, strict=True)
        )
        calls = checked_calls(folder / "results.json")
        report(f"{name} from cold, {calls:,} calls / one empty test", mine, peer, 2.5)


def batch(folder: Path, size: int) -> None:
    peer = run_baseline(make_class(folder / "for-peer", size))
    export = make_class(folder / "class", size)
    for course, name, target in (BASELINE, "baseline", 1), (ROOT, "word_wrangler", 3):
        ours, calls = run_batch(course, name, export)
        work = f"{size} x {name} suite, {calls:,} calls each / baseline"
        report(work, ours.seconds, peer.seconds, target)


def scale(folder: Path, size: int) -> None:
    small, large = (
        run_batch(ROOT, "word_wrangler", make_class(folder / f"of-{count}", count), memory=True)[0]
        for count in (size, 10 * size)
    )
    report(f"{10 * size:,} / {size}, time", large.seconds, small.seconds, 11)
    report(f"{10 * size:,} / {size}, peak memory", large.peak_mb, small.peak_mb, 1.5, "MB")


def main() -> None:
    parts = {"cold": cold, "batch": batch, "scale": scale}
    parser = argparse.ArgumentParser(description="Measure the speed targets.")
    parser.add_argument("--class-size", type=int, default=500)
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    if missing := missing_protections():
        raise SystemExit(f"The targets are for confined runs, and here: {'; '.join(missing)}")
    print(f"Python {sys.version.split()[0]}, {JOBS} cores, confinement on")
    with tempfile.TemporaryDirectory() as folder:
        for name in [options.only] if options.only else parts:
            parts[name](Path(folder), options.class_size)


if __name__ == "__main__":
    main()
