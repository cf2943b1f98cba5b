"""One run of `grader batch`: check what was given, grade what needs it, write the outputs."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from grader.classroom.exports import Export, canvas, open_export
from grader.classroom.gradebook.adjustments import Adjustments, read_adjustments
from grader.classroom.gradebook.changes import Comparison
from grader.classroom.gradebook.overview import Overview, Standing
from grader.classroom.gradebook.roster import Roster, match_students, read_roster
from grader.classroom.gradebook.upload import upload_with_roster, upload_without_roster
from grader.classroom.pages import outputs
from grader.classroom.preflight import require_confinement
from grader.classroom.store.fingerprint import course_files, digest_of_files, harness_digest
from grader.classroom.store.folder import (
    FORMAT,
    RECORDS,
    STUDENTS,
    BatchFolder,
    Index,
    Listed,
    StoredAdjustments,
    folder_names,
)
from grader.classroom.store.records import Fingerprint, Record
from grader.classroom.tasks import TaskRunner, carry_out
from grader.classroom.update import Update
from grader.formats.text import counted
from grader.grading.pool import GraderProcess, Pool, available_cores
from grader.model.assignment import Assignment
from grader.model.errors import UsageError

# Given the number of submissions, it gives a function to call as each is finished.
Progress = Callable[[int], AbstractContextManager[Callable[[], None]]]
_SUMMARIES = (outputs.GRADES, outputs.CANVAS, outputs.ENTRIES, outputs.REPORT, outputs.CHANGES)


@dataclass(frozen=True)
class Options:
    export: Path
    out: Path
    jobs: int | None = None
    roster: Path | None = None
    column: str | None = None
    adjust: Path | None = None
    against: Path | None = None
    scheduler: str | None = None
    unconfined: bool = False
    published: bool = False


def run_batch(assignment: Assignment, options: Options, progress: Progress) -> outputs.Outcome:
    """Whatever is wrong with the call is found before the folder is changed."""
    store = BatchFolder(options.out.resolve())
    _check_folder(store, assignment, options)
    roster = read_roster(options.roster, assignment, options.column) if options.roster else None
    comparison = (
        Comparison(options.against, assignment.name, store.path) if options.against else None
    )
    given = (options.out, options.against, options.roster, options.adjust)
    not_work = [path.resolve() for path in given if path]
    roster_ids = {student.id for student in roster.students} if roster else set()

    with ExitStack() as stack:
        export = stack.enter_context(open_export(options.export, assignment, not_work, roster_ids))
        folders = folder_names([student for student, _ in export.students()])
        adjustments = read_adjustments(options.adjust, folders) if options.adjust else None
        private = (options.export.resolve(), *not_work)
        course = course_files(assignment, private)
        fingerprint = Fingerprint("", digest_of_files(course), harness_digest())
        blank = Record(fingerprint, not options.unconfined, published=options.published)
        runner = stack.enter_context(
            _runner(assignment, course, fingerprint.harness, private, options)
        )

        try:
            stack.enter_context(store.locked())
            earlier = _check_folder(store, assignment, options)
            warnings = list(export.contents.warnings)
            if adjustments is None:
                adjustments = _remembered_adjustments(earlier, folders, warnings)
            index = _claim(
                store, earlier, _index(assignment, export, folders, adjustments, options)
            )
            with progress(len(export.contents.hand_ins)) as advance:
                update = Update(export, store, folders, adjustments, blank, advance)
                update.run(runner)
            warnings += _tidy_up(store, index, earlier, options)
            outcome = _sum_up(assignment, update, roster, comparison, warnings)
            outputs.write_outputs(store, outcome)
        except OSError as error:
            raise UsageError(f"{error.filename or store.path}: {error.strerror or error}") from None
    return outcome


@contextmanager
def _runner(
    assignment: Assignment,
    course: Mapping[str, bytes],
    harness: str,
    private: tuple[Path, ...],
    options: Options,
) -> Iterator[TaskRunner]:
    if options.scheduler:
        from grader.classroom.cluster import Setup, connected

        setup = Setup(assignment, course, harness, options.unconfined)
        with connected(options.scheduler, setup, options.jobs) as cluster:
            yield cluster.run
        return
    require_confinement(options.unconfined, (assignment.folder, assignment.reference, *private))
    size = options.jobs or available_cores()
    with Pool(GraderProcess(assignment, private=private) for _ in range(size)) as pool:
        yield partial(pool.as_finished, carry_out)


def _names_written(options: Options) -> list[str]:
    summaries = [name for name in _SUMMARIES if name != outputs.CHANGES or options.against]
    return [RECORDS, STUDENTS, *summaries]


def _check_folder(store: BatchFolder, assignment: Assignment, options: Options) -> Index | None:
    if options.export.resolve() == store.path:
        raise UsageError("--out is the export's own folder. Choose another.")
    index = store.index()
    if index and index.assignment != assignment.name:
        raise UsageError(f"{store.path} holds grades for {index.assignment}. Choose another --out.")
    store.refuse_strangers(_names_written(options), index)
    ours = [
        store.path / name for name in (*_names_written(options), *(index.owned if index else ()))
    ]
    for path in (options.export, options.roster, options.adjust):
        if path and any(path.resolve().is_relative_to(output) for output in ours):
            raise UsageError(f"{path} would be replaced by this batch. Use a copy of it.")
    return index


def _remembered_adjustments(
    earlier: Index | None, folders: Mapping[str, str], warnings: list[str]
) -> Adjustments:
    kept = {each.id: each.adjustments for each in earlier.adjustments} if earlier else {}
    if kept:
        warnings.append(
            f"Kept the earlier adjustments for {counted(len(kept), 'student')}. To change them, "
            "give --adjust again; a file with only its headings removes them all."
        )
    warnings += [
        f"The adjustment for {student} is not used: that id is not in this export."
        for student in kept
        if student not in folders
    ]
    return kept


def _index(
    assignment: Assignment,
    export: Export,
    folders: Mapping[str, str],
    adjustments: Adjustments,
    options: Options,
) -> Index:
    return Index(
        FORMAT,
        assignment.name,
        tuple(_names_written(options)),
        tuple(Listed(who.id, who.name, folders[who.id]) for who, _ in export.students()),
        tuple(StoredAdjustments(*pair) for pair in adjustments.items()),
    )


def _claim(store: BatchFolder, earlier: Index | None, index: Index) -> Index:
    """Say what is ours before writing any of it. What was ours stays so until it is removed."""
    if earlier is None:
        store.write_index(index)
        return index
    store.sweep(earlier)
    owned = tuple(dict.fromkeys(earlier.owned + index.owned))
    current = {student.folder for student in index.students}
    leaving = tuple(student for student in earlier.students if student.folder not in current)
    store.write_index(replace(index, owned=owned, students=leaving + index.students))
    return index


def _tidy_up(
    store: BatchFolder, index: Index, earlier: Index | None, options: Options
) -> list[str]:
    """Remove what an earlier run wrote and this one makes untrue."""
    if earlier is None:
        return []
    if outputs.CHANGES in earlier.owned and not options.against:
        (store.path / outputs.CHANGES).unlink(missing_ok=True)
    folders, ids = {each.folder for each in index.students}, {each.id for each in index.students}
    for student in earlier.students:
        if student.folder not in folders:
            store.withdraw(student.folder)
    store.write_index(index)
    gone = [student.name for student in earlier.students if student.id not in ids]
    warning = (
        f"{counted(len(gone), 'student')} from an earlier run (such as {''.join(gone[:1])}) left "
        "the outputs, not being in this export. Running the earlier export brings them back."
    )
    return [warning] if gone else []


def _sum_up(
    assignment: Assignment,
    update: Update,
    roster: Roster | None,
    comparison: Comparison | None,
    warnings: list[str],
) -> outputs.Outcome:
    export, overview = update.export, Overview()
    from_canvas = export.contents.kind == canvas.KIND
    matches = match_students(roster, (who for who, _ in export.students())) if roster else None
    hand_ins = {who.id: each for each in export.contents.hand_ins for who in each.students}
    for student, late in export.students():
        folder = update.folders[student.id]
        record = update.store.record(folder) or Record(fault="its record could not be read back")
        # Canvas runs names together in its file names.
        enrolled = matches.found.get(student.id) if matches and from_canvas else None
        standing = Standing(student, (enrolled or student).name, folder, late, record.status)
        if from_canvas and record.report:
            doubt = canvas.newer_work(hand_ins[student.id], record.report, assignment.provided)
            standing = replace(standing, attention=doubt)
        overview.add(standing, record)
        if student.id in update.adjustments and not record.final:
            warnings.append(f"The adjustment for {standing.who} is not used: there is no score.")
        if comparison:
            comparison.add(standing, record)

    if roster and matches:
        upload = upload_with_roster(overview, assignment.title, roster, matches)
    else:
        upload = upload_without_roster(overview, assignment.title, from_canvas)
    if comparison:
        comparison.finish()
        if comparison.has_adjustments and not update.adjustments:
            warnings.append(
                f"{comparison.folder.path} has adjustments and this batch has none. "
                "Give --adjust to keep them."
            )
    return outputs.Outcome(
        assignment.title,
        export.contents,
        overview,
        upload,
        comparison,
        warnings + upload.warnings,
        update.graded,
        update.kept,
        update.blank.published,
    )
