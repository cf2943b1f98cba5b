"""Bringing every student's record up to date, and doing no work that is already done."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

from grader.classroom.adjustments import Adjustments
from grader.classroom.exports import Export, Unreadable
from grader.classroom.exports.model import HandIn
from grader.classroom.fingerprint import digest_of_files
from grader.classroom.jobs import Job, Recipient, Runner
from grader.classroom.records import Fingerprint, Record, encode_record
from grader.classroom.store import BatchFolder, Page


@dataclass
class Update:
    export: Export
    store: BatchFolder
    folders: Mapping[str, str]
    adjustments: Adjustments
    fingerprint: Fingerprint  # less the submission's part
    unconfined: bool
    advance: Callable[[], None]  # called once for each submission
    published: bool = False
    graded: int = 0
    kept: int = 0

    def run(self, runner: Runner) -> None:
        for job, done in runner.run(self._jobs()):
            for page in done.pages:
                self.store.save(page)
            if done.fault:
                self._save_without_report(job.recipients, Record(job.fingerprint, fault=done.fault))
            self.advance()

    def _jobs(self) -> Iterator[Job]:
        for hand_in in self.export.contents.hand_ins:
            if job := self._job(hand_in):
                yield job
            else:
                self.advance()

    def _job(self, hand_in: HandIn) -> Job | None:
        recipients = tuple(
            Recipient(
                self.folders[student.id], self.adjustments.get(student.id, ()), self.published
            )
            for student in hand_in.students
        )
        try:
            files = self.export.read(hand_in)
        except Unreadable as problem:
            self._save_without_report(recipients, Record(problem=str(problem)))
            return None

        fingerprint = replace(self.fingerprint, submission=digest_of_files(files))
        usable = {
            recipient: record
            for recipient in recipients
            if (record := self.store.record(recipient.folder))
            and record.fingerprint == fingerprint
            and record.final
            and (record.confined or self.unconfined)
        }
        earlier = next(iter(usable.values()), None)
        if earlier is None or earlier.report is None:
            self.graded += 1
            return Job(fingerprint, recipients, files, confined=not self.unconfined)
        self.kept += 1
        stale = tuple(each for each in recipients if not self._is_current(each, usable.get(each)))
        return Job(fingerprint, stale, earlier.report, earlier.confined) if stale else None

    def _is_current(self, recipient: Recipient, record: Record | None) -> bool:
        return (
            record is not None
            and record.adjustments == recipient.adjustments
            and record.published == recipient.published
            and self.store.has_files_of(recipient.folder, record)
        )

    def _save_without_report(self, recipients: tuple[Recipient, ...], record: Record) -> None:
        for recipient in recipients:
            self.store.save(Page(recipient.folder, encode_record(record), {}))
