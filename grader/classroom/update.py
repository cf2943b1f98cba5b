"""Bringing every student's record up to date, and doing no work that is already done."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

from grader.classroom.exports import Export, Unreadable
from grader.classroom.exports.model import HandIn
from grader.classroom.gradebook.adjustments import Adjustments
from grader.classroom.pages.student import page_for
from grader.classroom.store.fingerprint import digest, digest_of_files
from grader.classroom.store.folder import BatchFolder
from grader.classroom.store.index import Decision
from grader.classroom.store.records import Record
from grader.classroom.tasks import Task, TaskRunner
from grader.model.errors import is_machine_trouble


@dataclass
class Update:
    export: Export
    store: BatchFolder
    folders: Mapping[str, str]
    adjustments: Adjustments
    decisions: Mapping[str, Decision]
    blank: Record  # what every record of this run has in common
    graded: int = 0
    kept: int = 0

    def run(self, runner: TaskRunner, advance: Callable[[], None]) -> None:
        """`advance` is called once for each piece of `work`."""
        for task, result in runner(self._tasks(advance)):
            for page in result.pages:
                self.store.save(page)
            if result.fault:
                for folder, record in task.records.items():
                    failed = replace(record, report=None, fault=result.fault)
                    self.store.save(page_for(folder, failed))
            advance()

    def _tasks(self, advance: Callable[[], None]) -> Iterator[Task]:
        for hand_in, decision in self.work():
            if task := self._task(hand_in, decision):
                yield task
            else:
                advance()

    def work(self) -> Iterator[tuple[HandIn, Decision | None]]:
        """Each submission. A member of a group for whom staff have decided stands alone."""
        for hand_in in self.export.contents.hand_ins:
            if rest := [who for who in hand_in.students if who.id not in self.decisions]:
                yield replace(hand_in, students=rest), None
            for who in hand_in.students:
                if decision := self.decisions.get(who.id):
                    yield replace(hand_in, students=[who]), decision

    def _task(self, hand_in: HandIn, decision: Decision | None) -> Task | None:
        try:
            files = self._decided_files(decision) if decision else self.export.read(hand_in)
        except Unreadable as error:
            fault, problem = (str(error), "") if is_machine_trouble(error) else ("", str(error))
            for folder, record in self._wanted(hand_in, "", None).items():
                self.store.save(page_for(folder, replace(record, fault=fault, problem=problem)))
            return None

        submission = digest(repr(decision).encode()) if decision else digest_of_files(files)
        wanted = self._wanted(hand_in, submission, decision)
        usable = {
            folder: stored
            for folder, record in wanted.items()
            if (stored := self.store.record(folder)) and stored.will_do_for(record)
        }
        if not (earlier := next(iter(usable.values()), None)):
            self.graded += 1
            return Task(wanted, files)
        self.kept += 1
        stale = {}
        for folder, record in wanted.items():
            record = replace(
                record, report=earlier.report, problem=earlier.problem, confined=earlier.confined
            )
            if not self._is_current(folder, record, usable.get(folder)):
                stale[folder] = record
        return Task(stale) if stale else None

    def _decided_files(self, decision: Decision) -> dict[str, bytes]:
        if not decision.work:
            return {}
        if (path := self.store.kept(decision.work)) is None:
            raise Unreadable("the files that staff gave for it are lost")
        return {path.name: path.read_bytes()}

    def _wanted(
        self, hand_in: HandIn, submission: str, decision: Decision | None
    ) -> dict[str, Record]:
        """Each member's record, but for the report."""
        return {
            self.folders[student.id]: replace(
                self.blank,
                fingerprint=replace(self.blank.fingerprint, submission=submission),
                adjustments=self.adjustments.get(student.id, ()),
                decided=decision is not None,
                given_score=decision.score if decision else None,
            )
            for student in hand_in.students
        }

    def _is_current(self, folder: str, wanted: Record, stored: Record | None) -> bool:
        return (
            stored is not None
            and replace(stored, files=()) == wanted
            and self.store.has_files_of(folder, stored)
        )
