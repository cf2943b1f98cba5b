"""Bringing every student's record up to date, and doing no work that is already done."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

from grader.classroom.exports import Export, Unreadable
from grader.classroom.exports.model import HandIn
from grader.classroom.gradebook.adjustments import Adjustments
from grader.classroom.pages.student import page_for
from grader.classroom.store.fingerprint import digest_of_files
from grader.classroom.store.folder import BatchFolder
from grader.classroom.store.records import Record
from grader.classroom.tasks import Task, TaskRunner
from grader.model.errors import is_machine_trouble


@dataclass
class Update:
    export: Export
    store: BatchFolder
    folders: Mapping[str, str]
    adjustments: Adjustments
    blank: Record  # what every record of this run has in common
    advance: Callable[[], None]  # called once for each submission
    graded: int = 0
    kept: int = 0

    def run(self, runner: TaskRunner) -> None:
        for task, result in runner(self._tasks()):
            for page in result.pages:
                self.store.save(page)
            if result.fault:
                for folder, record in task.records.items():
                    failed = replace(record, report=None, fault=result.fault)
                    self.store.save(page_for(folder, failed))
            self.advance()

    def _tasks(self) -> Iterator[Task]:
        for hand_in in self.export.contents.hand_ins:
            if task := self._task(hand_in):
                yield task
            else:
                self.advance()

    def _task(self, hand_in: HandIn) -> Task | None:
        try:
            files = self.export.read(hand_in)
        except Unreadable as error:
            fault, problem = (str(error), "") if is_machine_trouble(error) else ("", str(error))
            for folder, record in self._wanted(hand_in, "").items():
                self.store.save(page_for(folder, replace(record, fault=fault, problem=problem)))
            return None

        wanted = self._wanted(hand_in, digest_of_files(files))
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
            record = replace(record, report=earlier.report, confined=earlier.confined)
            if not self._is_current(folder, record, usable.get(folder)):
                stale[folder] = record
        return Task(stale) if stale else None

    def _wanted(self, hand_in: HandIn, submission: str) -> dict[str, Record]:
        """Each member's record, but for the report."""
        return {
            self.folders[student.id]: replace(
                self.blank,
                fingerprint=replace(self.blank.fingerprint, submission=submission),
                adjustments=self.adjustments.get(student.id, ()),
            )
            for student in hand_in.students
        }

    def _is_current(self, folder: str, wanted: Record, stored: Record | None) -> bool:
        return (
            stored is not None
            and replace(stored, files=()) == wanted
            and self.store.has_files_of(folder, stored)
        )
