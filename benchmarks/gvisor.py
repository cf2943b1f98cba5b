"""Grades each reference through its Gradescope package under gVisor, again and again.

Run it as root, with Debian's `runsc`: .venv/bin/python benchmarks/gvisor.py [RUNS]
"""

import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from grader.authoring.package import build_package
from grader.model.course import assignment_names, bundled_course, find_assignment
from grader.model.files import write_tree

_PATIENCE_SECONDS = 120


def grade_once(root: Path) -> str:
    # gVisor keeps what is written to itself, so the results are printed from within.
    script = (
        f"AUTOGRADER_ROOT={root} bash {root}/source/run_autograder >&2; cat {root}/results/*.json"
    )
    runsc = ["runsc", f"--root={root}/state", "--network=none", "--ignore-cgroups", "do"]
    try:
        done = subprocess.run(
            [*runsc, "bash", "-c", script], capture_output=True, timeout=_PATIENCE_SECONDS
        )
    except subprocess.TimeoutExpired:
        return "hung"
    results = json.loads(done.stdout)
    if results["score"] != 100:
        print(done.stderr.decode(), results["output"], file=sys.stderr)
    return f"scored {results['score']:g}"


def main(runs: int) -> int:
    names = assignment_names(bundled_course())
    seen: Counter[str] = Counter()
    for position, name in enumerate(names):
        assignment = find_assignment(name, bundled_course())
        with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
            root = Path(folder)
            root.chmod(0o755)
            write_tree(root / "source", build_package(assignment))
            shutil.copytree(assignment.reference, root / "submission")
            (root / "venv").symlink_to(sys.prefix)
            seen.update(grade_once(root) for _ in range(position, runs, len(names)))
    print(dict(seen))
    return int(set(seen) != {"scored 100"})


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 20))
