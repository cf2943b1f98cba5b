"""Taking an existing autograder into a course, with our runner only if that grades as it did."""

from __future__ import annotations

import contextlib
import math
import os
import pkgutil
import re
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from grader.authoring.adopt.autograder import Autograder
from grader.authoring.adopt.libraries import FOR_OK_TESTS
from grader.authoring.adopt.plan import HELPS_TESTS, ITS_OWN_CLONE, NEVER_NEEDED, Folders, Plan
from grader.authoring.adopt.proof import Proof, prove, stand_in
from grader.authoring.adopt.samples import read_samples
from grader.authoring.adopt.wanted import files_of_best, files_wanted_by
from grader.authoring.scaffold import check_is_new, write_assignment
from grader.authoring.verify.repeatability import MARGIN
from grader.formats.text import counted, points
from grader.grading import Grader
from grader.model.assignment import INSIDE_LIMITS, MANIFEST, Assignment, Limits, module_name
from grader.model.errors import UsageError
from grader.model.manifest import load_assignment
from grader.model.report import VISIBLE, Report
from grader.original.grader import SECONDS_FOR_A_BLANK, SET_TOTAL, OriginalGrader
from grader.original.results import REST
from grader.original.script import SCRIPT, SUBMISSION, Script, why_not_imported
from grader.original.set_up import SetUp, not_run
from grader.sandbox.container import why_no_container
from grader.submission import Files
from grader.submission.find.paths import listed
from grader.suites.common.libraries import Libraries
from grader.suites.common.requirements import read_requirements

_PATIENT = replace(INSIDE_LIMITS, cpu_seconds=120, wall_seconds=600)
_USES_THE_ORIGINAL = (
    f"So it is graded by its own {SCRIPT}, in a container. It has no diagnosis and no kit, a loop "
    "leaves the student waiting for staff, and student code can read its tests."
)
_NOT_IMPORTED = re.compile(r"_FailedTest|could not be imported|^setUp(Class|Module) ")
_EACH_WORTH_ONE = (
    "No test has a @weight, so each is worth 1. Points that are kept elsewhere are NOT used."
)
_MAY_BE_LIBRARIES = (
    "Nothing shows that students write {}, and a missing module may be a library. For our runner, "
    "name their files with --file."
)
_MOST_TRIED = 10
_ADD_SAMPLES = "To prove it, add a solution, or real submissions with --sample."
_TOO_LITTLE = f"There is too little to compare. {_ADD_SAMPLES}"


@dataclass(frozen=True)
class _Choice:
    """The folders to write, and what to tell the author about them."""

    folders: Folders
    remarks: list[str]
    withheld: Sequence[str] = ()  # Tests may need these files, and would not get them.
    solution_score: float | None = None


def move_in(
    name: str,
    course: Path,
    source: Path,
    student_files: Sequence[str],
    samples: Sequence[Path],
    tell: Callable[[str], None],
) -> list[str]:
    """Return what was guessed and found, for the author. `source` is left as it is.

    `tell` is given news of what takes long.
    """
    check_is_new(name, course)
    old = Autograder.at(source)
    plan = Plan(old, student_files, name)
    with tempfile.TemporaryDirectory() as scratch:
        choice = _Mover(plan, Path(scratch), tell).choose(samples)
    write_assignment(name, course, choice.folders)
    return [remark.replace(os.path.realpath(scratch), str(course)) for remark in choice.remarks]


class _Mover:
    """Tries each way of grading in a scratch course."""

    def __init__(self, plan: Plan, scratch: Path, tell: Callable[[str], None]) -> None:
        self._plan, self._course, self._tell = plan, scratch, tell
        self._row_count = 0  # Our runner found this many.
        self._is_unweighted = False
        self._tried: set[Path] = set()  # Libraries were installed, or not, in these folders.

    def _written(self, folders: Folders) -> Assignment:
        for folder in self._course.iterdir():
            shutil.rmtree(folder)
        write_assignment(self._plan.name, self._course, folders)
        return load_assignment(self._course / "assignments" / self._plan.name)

    def _has_libraries(self, folders: Callable[[], Folders]) -> bool:
        """Install those that it needs. If its versions cannot be had, the latest ones will do."""
        needed = self._plan.libraries
        if self._install(folders()):
            return True
        asked, pins = needed.of_original, needed.pins
        needed.unpin()
        if not (pins and self._install(folders())):
            needed.of_original = asked
            return False
        self._plan.remark(
            f"pip has no builds of {listed(pins)} that work on this Python, so it gets other "
            "versions. Tests that rest on a library's exact results may grade differently."
        )
        return True

    def _install(self, folders: Folders) -> bool:
        assignment = self._written(folders)
        libraries = Libraries(assignment)
        # Students may import a library although no test does.
        if libraries.requirements.unmet() and libraries.requirements.own_folder not in self._tried:
            self._tried.add(libraries.requirements.own_folder)
            names = [line.text for line in libraries.requirements.lines]
            self._tell(f"Installing {listed(names)}, for this assignment alone.")
            libraries.install_wheels()
        return not (Libraries(assignment).lacking() or self._has_broken_pin(assignment))

    def _has_broken_pin(self, assignment: Assignment) -> bool:
        asked, needed = read_requirements(assignment), self._plan.libraries
        if why_no_container() or not (needed.pins and asked.own_folders):
            return False
        modules = sorted(asked.packages & needed.imported)
        return any(why_not_imported(name, asked.own_folders, _PATIENT) for name in modules)

    def _learn_what_libraries_hold(self) -> None:
        """A library's modules may have any names, and were then taken for the student's files."""
        plan = self._plan
        if plan.has_named_files or plan.ok or not plan.libraries.of_original:
            return
        folders = plan.for_original if plan.needs_original else plan.for_us
        self._has_libraries(folders)
        installed = read_requirements(self._written(folders())).own_folders
        modules = {module.name for module in pkgutil.iter_modules(installed)}
        guessed = {module_name(name).partition(".")[0] for name in plan.files}
        if (modules & guessed) - plan.old.library_modules:
            plan.old.library_modules |= modules
            self._plan = Plan(plan.old, (), plan.name)

    def choose(self, sample_paths: Sequence[Path]) -> _Choice:
        with contextlib.suppress(UsageError):
            self._learn_what_libraries_hold()
        plan = self._plan
        samples = read_samples(sample_paths, self._written(plan.for_original()))
        if plan.needs_original:
            return self._original(plan.needs_original, samples)
        if unshown := plan.may_be_libraries({name for it in samples.values() for name in it}):
            why = _MAY_BE_LIBRARIES.format(listed(unshown))
            if plan.ok or why_no_container():
                raise UsageError(why)
            return self._original(why, samples)
        try:
            has_libraries = self._has_libraries(plan.for_us)
            if plan.ok:
                return self._from_ok_tests(samples)
            if not (has_libraries or why_no_container()):
                return self._original("Its libraries are missing, so nothing is proved.", samples)
            ours = self._ours()
        except UsageError as error:
            if plan.ok:
                return self._not_running_yet(str(error))
            return self._when_ours_cannot_start(str(error), samples)
        if reason := why_no_container():
            return self._unproved(ours, f"The original cannot be run here: {reason}.", samples)
        return self._compared(ours, samples) or self.choose(sample_paths)

    def _compared(self, ours: _Choice, samples: Mapping[str, Files]) -> _Choice | None:
        """Return None if the solution turned out to be none, and the choice must be made again."""
        plan = self._plan
        proof = prove(self._written(ours.folders), samples)
        if proof.difference:
            return self._original(proof.difference, samples)
        if plan.old.own_step:
            why = f"No comparison shows what it does for all work, since {plan.old.own_step}."
            return self._original(why, samples)
        if taken := self._course_files_taken_from_students():
            why = (
                f"Its {SCRIPT} takes a student's own {listed(taken)}, where we would use the "
                "course's. To keep our runner, name each file that students write with --file."
            )
            return self._original(why, samples)
        if proof.never_passed and plan.reference and plan.old.has_script:
            why = f'Nothing that was tried passes "{proof.never_passed[0]}", so that is unproved.'
            return self._original(why, samples)
        loses_points = proof.never_passed or (ours.solution_score or 0) < proof.best_score
        if plan.reference and (not proof.best_score or (plan.may_have_starter and loses_points)):
            plan.forget_solution()
            return None
        if ours.withheld and (plan.reference or proof.never_passed) and proof.is_enough:
            why = f"Nothing that was tried gets full marks. It may need {ours.withheld[0]}."
            return self._original(why, samples)
        if not proof.is_enough:
            return self._unproved(ours, _TOO_LITTLE, samples)
        return replace(ours, remarks=[*ours.remarks, *self._proved(proof)])

    def _from_ok_tests(self, samples: Mapping[str, Files]) -> _Choice:
        plan, ours = self._plan, self._ours()
        if ours.solution_score == 0:  # okpy hands out its tests beside the starter code.
            plan.take_solution_for_starter()
            ours = self._ours()
        why = _TOO_LITTLE
        if not plan.framework or why_no_container():
            why = "okpy or Otter cannot be run on it here."
        elif (plan.reference or samples) and not self._has_libraries(plan.for_original):
            why = f"pip could not install {plan.framework} to compare it with."
        elif plan.reference or samples:
            self._has_libraries(plan.for_us)  # Their versions may have changed.
            ours = self._ours()
            proof = prove(self._written(ours.folders), samples)
            if proof.difference and proof.best_score:
                return self._original(proof.difference, samples)
            if proof.is_enough:
                return replace(ours, remarks=[*ours.remarks, *self._proved(proof)])
            why = proof.difference or why
        return replace(ours, remarks=[*ours.remarks, f"It uses our runner, and is unproved. {why}"])

    def _course_files_taken_from_students(self) -> list[str]:
        """Hand in a copy of each of the course's own modules, and see which the script reads."""
        plan = self._plan
        if plan.has_named_files or not (plan.old.has_script and plan.course_work):
            return []
        assignment = self._written(plan.for_us())
        files = dict.fromkeys(map(plan.old.handed_in_as, plan.files), b"")
        files |= {name: plan.assignment[name] for name in plan.course_work}
        script = Script(assignment, (), read_requirements(assignment).own_folders)
        read = script.run(files, None, SECONDS_FOR_A_BLANK).read
        return [name for name in plan.course_work if f"{SUBMISSION}/{name}" in read]

    def _proved(self, proof: Proof) -> list[str]:
        remarks = [f"It keeps our runner: {proof.summary}."]
        if proof.never_passed:
            remarks.append(f"None of them passes {listed(proof.never_passed)}, which is unproved.")
        return remarks

    def _unproved(self, ours: _Choice, why: str, samples: Mapping[str, Files]) -> _Choice:
        if not self._plan.old.is_stock:
            return self._original(f"{why} Its scripts are not Gradescope's stock ones.", samples)
        if ours.withheld and not why_no_container():
            return self._original(f"{why} Nothing shows if it needs {ours.withheld[0]}.", samples)
        remark = f"It uses our runner, and is unproved. {why}"
        return replace(ours, remarks=[*ours.remarks, remark])

    def _when_ours_cannot_start(self, error: str, samples: Mapping[str, Files]) -> _Choice:
        """A suite that the original cannot start either would give everyone 0 there."""
        why = f"Our runner cannot start its tests. {error}"
        if not self._plan.old.is_stock or (
            not why_no_container() and self._try_original(samples)[0]
        ):
            return self._original(why, samples)
        if self._plan.reference and self._starts_without_solution():
            self._plan.forget_solution()
            return self._unproved(self._ours(), _TOO_LITTLE, samples)
        # Where a script grades, it is no worse than it was. Our runner would grade nothing.
        if not why_no_container() and (self._plan.old.has_script or self._loads_natively()):
            return self._original(why, samples)
        return self._not_running_yet(error)

    def _loads_natively(self) -> bool:
        try:
            assignment = self._written(self._plan.for_original())
            files = self._plan.for_original()["reference"] or stand_in(assignment)
            report = OriginalGrader(assignment).grade(files, SECONDS_FOR_A_BLANK)
        except UsageError:
            return False
        return not (report.grader_failed or _has_lost_rows(report))

    def _starts_without_solution(self) -> bool:
        """Starter code that was taken for the solution may lack names that the tests import."""
        try:
            with Grader(self._written(self._plan.for_us() | {"reference": {}})):
                return True
        except UsageError:
            return False

    def _not_running_yet(self, error: str) -> _Choice:
        remarks = [*self._plan.our_remarks, f"It does not run yet, and is unproved. {error}"]
        return _Choice(self._plan.for_us(), remarks)

    def _ours(self) -> _Choice:
        """Set it up for our runner, with time limits that the solution keeps."""
        plan, limits = self._plan, {}
        assignment = replace(self._written(plan.for_us()), inside_limits=_PATIENT)
        with Grader(assignment) as grader:
            worth, self._row_count = sum(row.max_score for row in grader.rows), len(grader.rows)
            found = [f"It has {counted(len(grader.rows), 'row')}, worth {points(worth)}."]
            if not any(spec.marks["weight"] is not None for spec in grader.suite.specs):
                self._is_unweighted = not plan.ok
                found += [_EACH_WORTH_ONE] if self._is_unweighted else []
            withheld = _withheld_files(grader)
            grading = grader.examine(plan.reference) if assignment.has_reference else None
        if grading:
            found.append(f"The solution gets {points(grading.report.score)}.")
        if grading and grading.report.score >= worth:
            limits = _raised_limits([outcome.seconds for outcome in grading.outcomes.values()])
            withheld = []
        if limits:
            found.append(
                f"Its time limits are raised to {2 * MARGIN} times what the solution takes."
            )
        if not plan.ok:
            found.append(_on_limits(replace(INSIDE_LIMITS, **limits)))
        if withheld:
            found.append(
                f"These are withheld from visible tests: {listed(withheld, 10)}. List those that "
                f"the tests or the students' code need under give_out in {MANIFEST}."
            )
        score = grading.report.score if grading else None
        return _Choice(plan.for_us(limits), [*plan.our_remarks, *found], withheld, score)

    def _original(self, why: str, samples: Mapping[str, Files]) -> _Choice:
        with contextlib.suppress(UsageError):  # Trying the original says what is wrong.
            self._check_names(list(samples.values())[:_MOST_TRIED])
        plan = self._plan
        if reason := why_no_container():
            total, found = None, [f"It cannot be run on this machine: {reason}."]
        else:
            total, found = self._try_original(samples)
        if self._is_unweighted and not plan.old.has_script and total in (None, self._row_count):
            found.append(_EACH_WORTH_ONE)
        remarks = [*plan.original_remarks, why, _USES_THE_ORIGINAL, *found]
        return _Choice(plan.for_original(total), remarks)

    def _check_names(self, samples: Sequence[Files]) -> None:
        """Where the script does not plainly copy the files in, see which ones it wants."""
        plan = self._plan
        if plan.has_named_files or plan.old.copies or plan.old.ok_tests or not plan.old.has_script:
            return
        if self._has_libraries(plan.for_original):
            guessed = [] if plan.takes_any_file else list(map(plan.old.handed_in_as, plan.files))
            assignment = self._written(plan.for_original())
            wanted = files_wanted_by(assignment, guessed, plan.old.files)
            shown = files_of_best(samples, assignment, wanted) if wanted else None
            wanted = wanted if shown is None else shown
            if wanted != guessed:
                self._plan = Plan(plan.old, (), plan.name, wanted)

    def _try_original(self, samples: Mapping[str, Files]) -> tuple[float | None, list[str]]:
        """Find what it is marked out of, since a run that loses rows does not say."""
        try:
            self._has_libraries(self._plan.for_original)
            if self._plan.old.lacks_a_clone and self._runs_only_as_its_own_clone():
                self._plan.old.take_for_its_clone()
                self._plan.remark(ITS_OWN_CLONE)
            if self._plan.old.runs_pytest and not self._plan.libraries.pytest:
                self._choose_pytest()
            assignment = self._written(self._plan.for_original())
            grader = OriginalGrader(assignment)
        except UsageError as error:
            return None, [f"It does not run yet. {error}"]
        found, works = [], list(samples.values())[:_MOST_TRIED]
        reports = [*map(grader.grade, works)]
        if assignment.has_reference:
            solution = self._best_solution(grader)
            if not solution.score and self._plan.may_have_starter:
                self._plan.take_solution_for_starter()
            elif solution.grader_failed:
                found.append(f"For the solution, {solution.staff_notes[0]}")
            else:
                found.append(f"The solution gets {points(solution.score)}.")
            reports.insert(0, solution)
        steps = SetUp(self._plan.old.whole).steps
        if steps and not any(map(grader.is_full, reports)):
            return None, [*found, not_run(steps), SET_TOTAL]
        if not any(report.score > 0 for report in reports):
            found.append(f"It is unproved that it can give points on this machine. {_ADD_SAMPLES}")
        if assignment.has_reference and self._plan.reference and _passes_every_test(reports[0]):
            if reports[0].score != reports[0].max_score:
                found.append(f"It caps or scales its score. If not, change total in {MANIFEST}.")
            total = reports[0].score
        else:
            total = self._worth_of_all_rows(grader, reports)
        if not total:
            return None, [*found, f"Set total in {MANIFEST} to what it is marked out of."]
        return total, [*found, f"It is marked out of {points(total)}."]

    def _best_solution(self, grader: OriginalGrader) -> Report:
        """An autograder may keep wrong samples beside its solution, under the same name."""
        plan = self._plan
        best = grader.grade_path(grader.assignment.reference)
        for path, data in list(plan.other_solutions.items())[:_MOST_TRIED]:
            if not grader.is_full(best):
                files = plan.for_original()["reference"] | {grader.assignment.file: data}
                if (other := grader.grade(files)).score > best.score:
                    best = other
                    plan.take_other_solution(path)
        return best

    def _runs_only_as_its_own_clone(self) -> bool:
        """`setup.sh` may clone the very repository that holds it, or quite another."""
        return not self._gives_results() and self._gives_results(self._plan.old.as_its_clone)

    def _choose_pytest(self) -> None:
        """pytest 8 dropped the `setup` methods of old tests, and 9 some hooks of old plugins."""
        plan = self._plan
        for version in plan.libraries.pytests_to_try:
            plan.libraries.pytest = version
            if self._install(plan.for_original()) and self._gives_results():
                if version:
                    plan.remark(f"Its {SCRIPT} gets {version} in place of ours.")
                return
        plan.libraries.pytest = ""

    def _gives_results(self, more_files: Mapping[str, bytes] = {}) -> bool:
        folders = self._plan.for_original()
        assignment = self._written(folders | {"original": {**folders["original"], **more_files}})
        files = folders["reference"] or stand_in(assignment)
        return not OriginalGrader(assignment).grade(files, SECONDS_FOR_A_BLANK).grader_failed

    def _worth_of_all_rows(self, grader: OriginalGrader, reports: list[Report]) -> float:
        """A run that has lost rows, as one does in which nothing passes, shows too low a total."""
        whole = [report for report in reports if report.score > 0 and not _has_lost_rows(report)]
        # With a total, a 0 is no longer put down to a program that is missing here.
        if not (whole or self._plan.old.system_packages()):
            if self._row_count:
                reports = [*reports, grader.grade(stand_in(grader.assignment), SECONDS_FOR_A_BLANK)]
            whole = [report for report in reports if self._has_every_row(report)]
        return max((report.max_score for report in whole), default=0)

    def _has_every_row(self, report: Report) -> bool:
        if report.grader_failed or _has_lost_rows(report):
            return False
        if self._plan.framework in FOR_OK_TESTS:  # These give every row, or none.
            return True
        return len([row for row in report.rows if row.id != REST]) >= self._row_count > 0


def _has_lost_rows(report: Report) -> bool:
    """A file of tests that cannot be imported leaves one row, which says so."""
    return any(_NOT_IMPORTED.search(row.name) for row in report.rows)


def _passes_every_test(report: Report) -> bool:
    tests = [row for row in report.rows if row.id != REST]
    worth = sum(row.max_score for row in tests)
    is_whole = report.score > 0 and worth > 0 and not _has_lost_rows(report)
    return is_whole and math.isclose(sum(row.score for row in tests), worth)


def _on_limits(limits: Limits) -> str:
    return (
        f"A test now fails past {limits.cpu_seconds:g} seconds or {limits.memory_mb} MB. To allow "
        f"slower or larger work, raise those under [limits] in {MANIFEST}."
    )


def _raised_limits(seconds: list[float]) -> dict[str, int]:
    wanted = {"cpu_seconds": max(seconds, default=0), "total_seconds": sum(seconds)}
    limits = {key: math.ceil(2 * MARGIN * used) for key, used in wanted.items()}
    return {key: most for key, most in limits.items() if most > getattr(INSIDE_LIMITS, key)}


def _withheld_files(grader: Grader) -> list[str]:
    """With no solution that passes, only the author knows which files the visible tests need."""
    inside = grader.suite.inside
    if not inside:
        return []
    stage = inside.stage_for(VISIBLE)
    # A module that the tests import is theirs, unless students' code might import it too.
    of_tests = {path for path, data in stage.sources.items() if HELPS_TESTS.search(data)}
    withheld = sorted(stage.withheld - of_tests)
    return [path for path in withheld if not NEVER_NEEDED.search(path)]
