"""One run of `grader batch`: check what was given, grade what needs it, write the outputs."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from grader.classroom.exports import Export, canvas, moodle, open_export, resubmissions
from grader.classroom.gradebook.changes import Comparison
from grader.classroom.gradebook.matching import match_students
from grader.classroom.gradebook.overview import Overview, Standing
from grader.classroom.gradebook.roster import Roster
from grader.classroom.gradebook.upload import upload_with_roster, upload_without_roster
from grader.classroom.inputs import Inputs, Options
from grader.classroom.pages import outputs
from grader.classroom.preflight import require_confinement
from grader.classroom.store.fingerprint import course_files, digest_of_files, harness_digest
from grader.classroom.store.folder import RECORDS, REMOVED, STUDENTS, BatchFolder, folder_names
from grader.classroom.store.index import Index, Listed, read_index, write_index
from grader.classroom.store.records import Fingerprint, Record
from grader.classroom.tasks import TaskRunner, carry_out
from grader.classroom.update import Update
from grader.formats.text import counted
from grader.grading.pool import GraderProcess, Pool, available_cores
from grader.model.assignment import Assignment
from grader.model.errors import UsageError, is_machine_trouble

# Given the number of submissions, it gives a function to call as each is finished.
Progress = Callable[[int], AbstractContextManager[Callable[[], None]]]
_SUMMARIES = (outputs.GRADES, outputs.CANVAS, outputs.ENTRIES, outputs.REPORT, outputs.CHANGES)


def run_batch(assignment: Assignment, options: Options, progress: Progress) -> outputs.Outcome:
    """Whatever is wrong with the call is found before the folder is changed."""
    store = BatchFolder(options.out.resolve())
    try:
        with ExitStack() as stack:
            return _run(assignment, options, progress, store, stack)
    except OSError as error:
        raise UsageError(f"{error.filename or store.path}: {error.strerror or error}") from None


def _run(
    assignment: Assignment,
    options: Options,
    progress: Progress,
    store: BatchFolder,
    stack: ExitStack,
) -> outputs.Outcome:
    earlier = _check_folder(store, assignment, options)
    inputs = Inputs(store, earlier, assignment, options)
    comparison = (
        Comparison(options.against, assignment.name, store.path) if options.against else None
    )
    not_work = [path.resolve() for path in (options.out, options.against, *options.sheets) if path]
    roster_ids = {student.id for student in inputs.roster.students} if inputs.roster else set()
    export = stack.enter_context(
        open_export(options.export, assignment, not_work, roster_ids, inputs.teams)
    )
    if options.groups and export.contents.kind != moodle.KIND:
        raise UsageError(f"--groups is for Moodle's teams, and this is a {export.contents.kind}.")
    if inputs.roster:
        _take_back_ids(export, inputs.roster)
    folders = folder_names([student for student, _ in export.students()])
    inputs.read_for(export, folders)

    private = (options.export.resolve(), *not_work)
    course = course_files(assignment, private)
    fingerprint = Fingerprint("", digest_of_files(course), harness_digest())
    runner = stack.enter_context(_runner(assignment, course, fingerprint.harness, private, options))
    stack.enter_context(store.locked())
    if _check_folder(store, assignment, options) != earlier:
        raise UsageError(f"Another grader batch has just changed {store.path}. Run this one again.")
    students = tuple(Listed(who.id, who.name, folders[who.id]) for who, _ in export.students())
    index = replace(inputs.index, owned=tuple(_names_written(options)), students=students)
    _claim(store, earlier, index, inputs)

    blank = Record(fingerprint, not options.unconfined, published=options.published)
    update = Update(export, store, folders, inputs.adjustments, inputs.decisions, blank)
    with _no_stale_summaries(store, index):
        with progress(sum(1 for _ in update.work())) as advance:
            update.run(runner, advance)
        left = _tidy_up(store, index, earlier, options)
        warnings = [*export.contents.warnings, *inputs.warnings, *left]
        outcome = _sum_up(assignment, update, inputs.roster, comparison, warnings)
        outcome.upload.lists.update(inputs.lists)
        outputs.write_outputs(store, outcome)
    return outcome


def _take_back_ids(export: Export, roster: Roster) -> None:
    """So that no sheet has one student's grade beside a classmate's id."""
    students = [who for who, _ in export.students()]
    disputed, taken = match_students(roster, students).disputed, {who.id for who in students}
    for hand_in in export.contents.hand_ins:
        for at, who in enumerate(hand_in.students):
            if who.id in disputed and who.id == who.sis_id:
                own = who.email if who.email and who.email not in taken else f"{who.id} {who.name}"
                taken.add(own)
                hand_in.students[at] = replace(who, id=own)


@contextmanager
def _no_stale_summaries(store: BatchFolder, index: Index) -> Iterator[None]:
    """When the machine stops a run, an earlier run's grades must not pass for this one's."""
    try:
        yield
    except Exception as error:
        if is_machine_trouble(error) or not isinstance(error, UsageError):
            for name in set(_SUMMARIES).intersection(index.owned):
                with suppress(OSError):
                    (store.path / name).unlink()
        raise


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
    index = read_index(store)
    if index and index.assignment != assignment.name:
        raise UsageError(f"{store.path} holds grades for {index.assignment}. Choose another --out.")
    store.refuse_strangers(_names_written(options), index.owned if index else ())
    ours = [
        store.path / name for name in (*_names_written(options), *(index.owned if index else ()))
    ]
    for path in (options.export, *options.sheets):
        if path.resolve().parent == store.path / REMOVED:
            continue
        if any(path.resolve().is_relative_to(output) for output in ours):
            raise UsageError(f"{path} would be replaced by this batch. Use a copy of it.")
    return index


def _claim(store: BatchFolder, earlier: Index | None, index: Index, inputs: Inputs) -> None:
    """Say what is ours before writing any of it. What was ours stays so until it is removed."""
    if earlier is None:
        earlier = Index(index.grader_batch_format, index.assignment, index.owned)
        write_index(store, earlier)
    store.sweep(earlier.owned, (student.folder for student in earlier.students))
    inputs.save()
    owned = tuple(dict.fromkeys(earlier.owned + index.owned))
    current = {student.folder for student in index.students}
    leaving = tuple(student for student in earlier.students if student.folder not in current)
    write_index(store, replace(index, owned=owned, students=leaving + index.students))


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
    write_index(store, index)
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
        if from_canvas and record.final and not record.decided:
            hand_in = hand_ins[student.id]
            newer = resubmissions.newer_work(hand_in, record.final, assignment.provided)
            standing = replace(standing, attention="; ".join(filter(None, (hand_in.remark, newer))))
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
