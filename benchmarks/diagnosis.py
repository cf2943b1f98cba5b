"""How often diagnosis finds the mistake, and what it costs. See docs/diagnosis.md.

python benchmarks/diagnosis.py programs [--show] [SET[/EXERCISE] ...]
python benchmarks/diagnosis.py mutants [--show] [--every N] [ASSIGNMENT ...]
python benchmarks/diagnosis.py class [ASSIGNMENT ...]
"""

from __future__ import annotations

import argparse
import statistics
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from diagnosis_corpus import FILE, Program, read_exercise

from grader.analysis.mutation import mutate
from grader.grading import Grader
from grader.grading.reference import reference_submission
from grader.model.course import assignment_names, bundled_course, find_assignment
from grader.model.report import Failure, Report
from grader.submission import Files, read_files
from grader.submission.examples import read_examples

PROGRAMS = Path(__file__).parent / "diagnosis_programs"
# An endless loop is given up on sooner than in a course, which makes the ratios no better.
_IMPATIENT_SECONDS = 0.25


@dataclass(frozen=True)
class Graded:
    name: str
    lines: frozenset[int]  # where the mistake is
    failures: list[Failure]
    seconds: float = 0  # without diagnosis, if it was timed
    extra_seconds: float = 0

    @property
    def has_cause(self) -> bool:
        return any(failure.cause for failure in self.failures)

    @property
    def has_line(self) -> bool:
        places = (failure.cause.location for failure in self.failures if failure.cause)
        return any(place and place.line in self.lines for place in places)

    @property
    def has_repair(self) -> bool:
        return any(failure.staff_advice for failure in self.failures)

    def show(self) -> None:
        mark = "ok" if self.has_line else "--"
        print(f"{mark} {self.name} {sorted(self.lines)} +{self.extra_seconds:.2f} s")
        for cause, failure in {failure.cause: failure for failure in self.failures[::-1]}.items():
            if cause:
                print(f"     {cause.label} {cause.location and cause.location.line}: {cause.text}")
            for said in failure.observations:
                print(f"       seen {said.location and said.location.line}: {said.message}")
            for line in failure.staff_advice.splitlines()[1:]:
                print(f"       {line}")


def _scores(report: Report) -> list[float]:
    return [row.score for row in report.rows]


def _failures(report: Report) -> list[Failure]:
    print(*report.staff_notes, end="")  # such as that diagnosis itself failed
    return [row.failure for row in report.rows if row.failure and row.subject != "file"]


def _grade(grader: Grader, files: Files, name: str, lines: frozenset[int]) -> Graded:
    plain, report = grader.examine(files).report, grader.grade(files)
    if _scores(plain) != _scores(report):
        print(f"{name}: the scores differ")
    return Graded(name, lines, _failures(report), plain.seconds, report.seconds - plain.seconds)


def _impatient(course: Path | None, name: str) -> Grader:
    assignment = find_assignment(name, course)
    limits, inside = (
        replace(each, cpu_seconds=_IMPATIENT_SECONDS)
        for each in (assignment.limits, assignment.inside_limits)
    )
    return Grader(replace(assignment, limits=limits, inside_limits=inside, style_points=None))


def _programs(chosen: str) -> Iterator[Graded]:
    folder = PROGRAMS / chosen
    for path in sorted(folder.glob("*.txt")) if folder.is_dir() else [folder.with_suffix(".txt")]:
        exercise = read_exercise(path)
        with tempfile.TemporaryDirectory() as course:
            exercise.write_course(Path(course))
            with _impatient(Path(course), exercise.name) as grader:
                right = Program("the right solution", exercise.right, frozenset())
                for program in (right, *exercise.programs):
                    name = f"{exercise.name}: {program.mistake}"
                    graded = _grade(grader, {FILE: program.text.encode()}, name, program.lines)
                    if bool(graded.failures) == (program is right):
                        raise SystemExit(f"{name} is not graded as the corpus says")
                    if graded.failures:
                        yield graded


def _mutants(name: str, every: int) -> Iterator[Graded]:
    with _impatient(None, name) as grader:
        assignment = grader.assignment
        subjects = {row.subject for row in grader.rows}
        for mutant in mutate(reference_submission(assignment), assignment, subjects).mutants[
            ::every
        ]:
            pairs = zip(mutant.text.split("\n"), mutant.source.lines, strict=False)
            line = next(number for number, (new, old) in enumerate(pairs, 1) if new != old)
            files = {assignment.file: mutant.text.encode()}
            if failures := _failures(grader.grade(files)):
                yield Graded(mutant.key.mutant, frozenset({line}), failures)


def _summarise(title: str, results: Iterator[Graded], show: bool) -> None:
    graded = []
    for each in results:
        graded.append(each)
        if show:
            each.show()
    counts = {
        "a cause": sum(each.has_cause for each in graded),
        "the line": sum(each.has_line for each in graded),
        "a repair": sum(each.has_repair for each in graded),
        "the line or a repair": sum(each.has_line or each.has_repair for each in graded),
    }
    shares = ", ".join(f"{what} {n} ({n / len(graded):.0%})" for what, n in counts.items())
    extra = statistics.median(each.extra_seconds for each in graded)
    print(f"{title}: {len(graded)} wrong; {shares}")
    if before := sum(each.seconds for each in graded):
        ratio = 1 + sum(each.extra_seconds for each in graded) / (2 * before)
        print(
            f"  a median of {extra:.2f} s more; a half-wrong class takes {ratio:.1f} times as long"
        )


def _half_wrong_class(name: str) -> None:
    """Each wrong example of the assignment, and as many copies of its reference."""
    assignment = find_assignment(name)
    wrong = [each.files for each in read_examples(assignment)[0] if not each.correct]
    with Grader(assignment) as grader:
        grader.grade(right := read_files(assignment.reference))
        graded = [_grade(grader, f, name, frozenset()) for one in wrong for f in (one, right)]
    before, extra = (
        sum(getattr(g, field) for g in graded) for field in ("seconds", "extra_seconds")
    )
    median = statistics.median(each.extra_seconds for each in graded[::2])
    print(
        f"{name}: {len(graded)} submissions take {1 + extra / before:.2f} times as long; "
        f"a wrong one a median of {median:.2f} s more"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["programs", "mutants", "class"])
    parser.add_argument("names", nargs="*")
    parser.add_argument("--show", action="store_true", help="print everything that is said")
    parser.add_argument("--every", type=int, default=1, help="take every Nth mutant")
    options = parser.parse_intermixed_args()
    if options.what == "programs":
        for name in options.names or sorted(path.name for path in PROGRAMS.iterdir()):
            _summarise(name, _programs(name), options.show)
        return
    for name in options.names or assignment_names(bundled_course()):
        if options.what == "mutants":
            _summarise(name, _mutants(name, options.every), options.show)
        else:
            _half_wrong_class(name)


if __name__ == "__main__":
    main()
