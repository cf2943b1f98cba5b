"""Grading any number of submissions with a course's own `run_autograder`."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from grader.model import labels
from grader.model.assignment import MANIFEST, NOTEBOOK, Assignment
from grader.model.errors import UsageError
from grader.model.machine import MachineTrouble
from grader.model.report import Cause, Failure, Finding, Report, Row, Verdict
from grader.model.text import decode, shared_start
from grader.original.results import NO_MAXIMUM, REST, NoResults, report_from
from grader.original.script import (
    METADATA,
    SCRIPT,
    SUBMISSION,
    Script,
    metadata_for,
    why_not_imported,
)
from grader.original.set_up import NO_MODULE, not_run
from grader.sandbox.container import Finished
from grader.submission import Files, UnusableSubmission
from grader.submission.find.archives import is_archive
from grader.submission.find.documents import likeliest_for
from grader.submission.find.paths import base_name, folder_of, listed, without_litter
from grader.submission.find.reading import as_on_gradescope, read_as_handed_in, unpack
from grader.submission.limits import MAX_SOURCE_BYTES
from grader.submission.notebook.reading import code_in
from grader.suites.common.libraries import Libraries

_WAITS_FOR_STAFF = Failure(
    "The course's autograder gave no result for this submission, so it has no score yet.",
    cause=Cause(
        labels.NO_RESULTS,
        "Check that your code ends and that your files have the right names. Then tell the course "
        "staff.",
    ),
)
_READ_METADATA = (
    f"{SCRIPT} read the submission's metadata, which had no earlier attempts, and no deadline "
    "unless you gave one. On Gradescope it might give another score."
)
_READ_ITS_OWN = (
    "The autograder has its own {}, and read no file of that name in the submission. If students "
    f"write it, this score may not be theirs. If they do not, correct the files in {MANIFEST}."
)
SET_TOTAL = f"Once you have seen it give full marks here, set total in {MANIFEST}."
_NEVER_GAVE_POINTS = f"{SCRIPT} gave 0, and may lack something that its setup.sh installs."
# These are how programs say that they have no network, or that they are not root.
_REFUSED = re.compile(
    r"name resolution|Name or service not known|Could not resolve|Network is unreachable"
    r"|ENOTFOUND|EAI_AGAIN|Operation not permitted|Read-only file system|Function not implemented"
    r"|non-root users|Permission denied|No space left on device"
)
# These are how bash, sh, make and Python say that there is no such program.
_NO_COMMAND = re.compile(
    r": ([\w.+-]+): (?:command )?not found|make: ([\w.+-]+): No such file"
    r"|Errno 2\] No such file or directory: '([\w+-]+)'"
)
_ONLY_SET_UP = {"deactivate", "activate"}  # Our Python does in their place.
_BLANK_NOTEBOOK = b'{"cells": [], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}'
_MOST_FILES_SHOWN = 50
SECONDS_FOR_A_BLANK = 30


@dataclass(frozen=True)
class Run:
    report: Report
    has_read_metadata: bool = False
    read: Sequence[str] = ()  # It read these of the student's files, and of its own of their names.


class OriginalGrader:
    """It is used as a `Grader` is. `private` names paths that student code must not read.

    `metadata` is Gradescope's own file for the submission, if there is one.
    """

    def __init__(
        self,
        assignment: Assignment,
        private: Sequence[Path] = (),
        metadata: Path | None = None,
        libraries: Libraries | None = None,
    ) -> None:
        self.assignment = assignment
        self.private = [*assignment.private_folders, *(path.resolve() for path in private)]
        self._libraries = libraries or Libraries(assignment)
        self._script = Script(assignment, private, self._libraries.requirements.own_folders)
        self._libraries.check()
        # Its rows are known only once it has run, so one row stands for them all.
        self.rows = [Row("1", "The course's autograder", (), assignment.total or 0, id=REST)]
        self.inputs: dict[str, str] = {}  # It can read no file of the course's but its own.
        self._import_errors: dict[str, str] = {}
        self._metadata = metadata.read_bytes() if metadata else None

    def __enter__(self) -> OriginalGrader:
        return self

    def __exit__(self, *error: object) -> None:
        """Nothing is kept running between submissions."""

    def grade_path(self, path: Path, only: str | None = None, seconds: float = math.inf) -> Report:
        if only:
            raise UsageError(
                f"--only does not work with a course's own {SCRIPT}, which runs whole."
            )
        try:
            files = read_as_handed_in(path)
        except UnusableSubmission as unusable:
            return self._unusable(unusable)
        return self.grade(files, seconds, self._metadata)

    def grade(
        self, files: Files, seconds: float = math.inf, metadata: bytes | None = None
    ) -> Report:
        try:
            given = as_on_gradescope(files)
            tidied, changes = _tidied(files, self.assignment, self._script.source)
        except UnusableSubmission as unusable:
            return self._unusable(unusable)
        files, run = self._run_that_counts(given, tidied, changes, seconds, metadata)
        report = run.report
        if report.score and (copies := _own_copies_read(run)):
            report = _with_doubt(report, _READ_ITS_OWN.format(listed(copies)))
        sources = _sources(unpack(files).files, self.assignment)
        concerns = list(report.worth_a_look)
        if run.has_read_metadata and not self._metadata:
            concerns.append(_READ_METADATA)
            if self._scales_by_a_total_that_we_lack(files, seconds):
                report = self._waiting(f"{SCRIPT} scales by total_points. Set total in {MANIFEST}.")
        report = replace(
            report,
            file=sources[0][0] if sources else min(files, default=""),
            sources=sources,
        )
        report = self._libraries.noted_in(report, not self.is_full(report))
        return replace(report, worth_a_look=(*concerns, *self._doubts_about_set_up(report)))

    def is_full(self, report: Report) -> bool:
        has_maximum = NO_MAXIMUM not in report.worth_a_look
        return has_maximum and report.score >= report.max_score + report.extra_credit > 0

    def _doubts_about_set_up(self, report: Report) -> list[str]:
        """A total in the manifest says that the script has been seen to work on this machine."""
        if report.grader_failed or self.assignment.total:
            return []
        if self._script.set_up.steps and not self.is_full(report):
            return [f"{not_run(self._script.set_up.steps)} {SET_TOTAL}"]
        if not report.score:
            return [f"{_NEVER_GAVE_POINTS} {SET_TOTAL}"]
        is_scaled = report.score > report.max_score and NO_MAXIMUM not in report.worth_a_look
        return [NO_MAXIMUM] if is_scaled else []

    def _run_that_counts(
        self, given: Files, tidied: Files, changes: str, seconds: float, metadata: bytes | None
    ) -> tuple[Files, Run]:
        """The grade is that of the files as they came, unless they earn nothing like that."""
        if not changes:
            return given, self.run(given, seconds, metadata)
        helped = self.run(tidied, seconds, metadata)
        said = f"Your work was graded with {changes}."
        plain = self.run(given, seconds, metadata)
        if plain.report.score and set(_own_copies_read(plain)) - set(_own_copies_read(helped)):
            # If the files that would move can be emptied at no cost, it graded its own copy.
            emptied = {name: data if name in tidied else b"" for name, data in given.items()}
            if self.run(emptied, seconds, metadata).report.score >= plain.report.score:
                return tidied, replace(helped, report=_with_remark(helped.report, said))
        # The names in the manifest may be wrong, so only points show that a change was right.
        if plain.report.score >= helped.report.score:
            return given, plain
        if plain.report.score <= 0:
            report = _with_remark(helped.report, said, " As it came, it earns nothing.")
            return tidied, replace(helped, report=report)
        said = f"Your work was graded as it came. Hand it in with {changes}."
        report = _with_remark(plain.report, said, f" It would get {helped.report.score:g}.")
        return given, replace(plain, report=report)

    def _scales_by_a_total_that_we_lack(self, files: Files, seconds: float) -> bool:
        if self.assignment.total or not self._script.mentions("total_points"):
            return False
        trials = (metadata_for(replace(self.assignment, total=total)) for total in (1, 1000))
        return len({self.run(files, seconds, metadata).report.score for metadata in trials}) > 1

    def grade_blank(self) -> Report:
        """A script may wait for ever for code that does nothing, so this one gets little time."""
        return self.grade(blank_files(self.assignment), SECONDS_FOR_A_BLANK)

    def run(self, files: Files, seconds: float = math.inf, metadata: bytes | None = None) -> Run:
        """Grade exactly these files."""
        began = time.monotonic()
        try:
            finished = self._script.run(files, metadata, seconds)
        except MachineTrouble as error:
            return Run(self._waiting(f"{SCRIPT} could not be run: {error}."))
        try:
            report = self._unless_something_is_absent(
                report_from(finished, self.assignment), finished
            )
        except NoResults as error:
            output = decode(finished.output).strip()[-5000:]
            ending = f" The end of its output:\n{output}" if output else ""
            report = self._waiting(f"{SCRIPT} {error}.{self._broken_library(output)}{ending}")
        else:
            report = self._unless_a_guess_is_absent(report, files)
        report = replace(report, seconds=time.monotonic() - began)
        return Run(report, METADATA in finished.read, finished.read)

    def _unless_a_guess_is_absent(self, report: Report, files: Files) -> Report:
        """The output is not asked, since a script may hide the error of an import."""
        if report.grader_failed or self.is_full(report) or not self.assignment.uses_original:
            return report
        present = set(map(base_name, files))
        absent = [name for name in self._script.guessed_modules if base_name(name) not in present]
        if not absent:
            return report
        return self._waiting(
            f"{SCRIPT} gave {report.score:g}, and the submission has no {listed(absent)}, which "
            "the autograder imports. If that is a library, add it to the autograder's "
            "requirements.txt and use --from again. If students write it, put a copy, even an "
            f"empty one, in {self.assignment.template}."
        )

    def _unless_something_is_absent(self, report: Report, finished: Finished) -> Report:
        """`setup.sh` is never run, and a script seldom notices that a tool of its own is absent."""
        if self.is_full(report):
            return report
        text = decode(finished.output) + decode(finished.result or b"")
        if modules := sorted(self._libraries.absent_imports.intersection(NO_MODULE.findall(text))):
            return self._waiting(
                f"{SCRIPT} needs {listed(modules)}, which is not installed. Add its library to "
                f"{self._libraries.requirements.file}, and run `grader install`. If it is a file "
                "that students hand in, list it under other_files."
            )
        if advice := self._broken_library(text):
            return self._waiting(f"{SCRIPT} lost points in a library.{advice}")
        own_names = list(map(base_name, self.assignment.student_files))
        if steps := self._script.set_up.steps_behind(text, own_names):
            return self._waiting(f"{SCRIPT} did not find a file. {not_run(steps)}")
        named = {"".join(found) for found in _NO_COMMAND.findall(text)[:20]} - _ONLY_SET_UP
        if commands := sorted(filter(self._script.mentions, named)):
            lack = f"{SCRIPT} tried to run {listed(commands)}, which the container does not have."
            return _with_doubt(report, lack) if report.score else self._waiting(lack)
        absent = {name for name in NO_MODULE.findall(text) if f"{name}.py" not in own_names}
        if absent and self._script.installs_libraries:
            doubt = (
                f"The run did not find {listed(sorted(absent))}. {SCRIPT} installs libraries as it "
                "runs, which it cannot do here, so on Gradescope it might give another score."
            )
            return _with_doubt(report, doubt)
        if refused := _REFUSED.search(text):
            doubt = (
                f'The run said "{refused[0]}". The container has no internet and no root, so on '
                "Gradescope it might give another score."
            )
            return _with_doubt(report, doubt)
        return report

    def _broken_library(self, output: str) -> str:
        """Try each library that a traceback goes through, and advise if one fails alone."""
        asked, limits = self._libraries.requirements, self.assignment.inside_limits
        for module in sorted(asked.packages):
            if re.search(rf"{re.escape(str(asked.own_folder))}/{module}\b", output):
                if module not in self._import_errors:
                    self._import_errors[module] = why_not_imported(
                        module, asked.own_folders, limits
                    )
                if error := self._import_errors[module]:
                    return (
                        f" {module} cannot be imported on this Python: {error[:200]}. Ask for a "
                        f"later version in {asked.file}, and run `grader install`."
                    )
        return ""

    def _waiting(self, detail: str) -> Report:
        row = self.rows[0].failing(Verdict.GRADER_FAULT, _WAITS_FOR_STAFF)
        return Report(self.assignment.name, self.assignment.title, (row,), staff_notes=(detail,))

    def _unusable(self, unusable: UnusableSubmission) -> Report:
        row = self.rows[0].failing(unusable.verdict, unusable.failure)
        return Report(self.assignment.name, self.assignment.title, (row,))


def blank_files(assignment: Assignment) -> Files:
    names = (assignment.file_names[0], *assignment.other_files)
    return {name: _BLANK_NOTEBOOK * name.endswith(NOTEBOOK) for name in names}


def _own_copies_read(run: Run) -> list[str]:
    """Name the students' files of which it read or moved its own copy, and no other."""
    theirs = {base_name(path) for path in run.read if path.startswith(f"{SUBMISSION}/")}
    return sorted({base_name(path) for path in run.read if path != METADATA} - theirs)


def _with_remark(report: Report, said: str, for_staff: str = "") -> Report:
    notes, concerns = (Finding(said), *report.notes), (said + for_staff, *report.worth_a_look)
    return replace(report, notes=notes, worth_a_look=concerns)


def _with_doubt(report: Report, doubt: str) -> Report:
    return replace(report, worth_a_look=(*report.worth_a_look, doubt))


def _tidied(files: Files, assignment: Assignment, own: Files) -> tuple[Files, str]:
    """Unpack, unwrap and rename the files as the script may expect them, and say what changed."""
    expected = [assignment.file_names[0], *assignment.other_files]
    placed = unpack(files, keeps_hidden=True).files
    archives = [name for name in as_on_gradescope(files) if is_archive(name) and name not in placed]
    changes = [f"{name} unpacked" for name in archives]
    wrapper = folder_of(shared_start(without_litter(placed)))
    if wrapper and expected[0] not in placed and wrapper + expected[0] in placed:
        placed = {name.removeprefix(wrapper): data for name, data in placed.items()}
        changes.append(f"its files taken out of {wrapper}")
    for wanted in expected:
        if any(base_name(name) == base_name(wanted) for name in without_litter(placed)):
            continue
        likely = likeliest_for(wanted, without_litter(placed), expected)
        # Under another name, it would leave the course's file of its name to be graded.
        if len(likely) == 1 and likely[0] not in own:
            placed[wanted] = placed.pop(likely[0])
            changes.append(f"{likely[0]} renamed {wanted}")
    return placed, listed(changes)


def _sources(files: Files, assignment: Assignment) -> tuple[tuple[str, str], ...]:
    """Return the text files to show to markers and to compare, the expected ones first."""
    expected = [base_name(name) for name in (assignment.file_names[0], *assignment.other_files)]
    suffixes = {".py", ".ipynb", *(Path(name).suffix for name in expected)}
    names = [name for name in sorted(without_litter(files)) if Path(name).suffix in suffixes]
    names.sort(key=lambda name: [*expected, base_name(name)].index(base_name(name)))
    texts = [(name, code_in(name, files[name])) for name in names[:_MOST_FILES_SHOWN]]
    return tuple((name, text[:MAX_SOURCE_BYTES]) for name, text in texts if "\0" not in text)
