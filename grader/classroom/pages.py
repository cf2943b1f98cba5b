"""Rendering all that is stored for one student."""

from __future__ import annotations

from dataclasses import replace

from grader.classroom.fingerprint import digest
from grader.classroom.jobs import Job, Recipient
from grader.classroom.records import Record, encode_record
from grader.classroom.store import FEEDBACK, RESULTS, Page
from grader.formats.gradescope import serialised, to_results
from grader.formats.html import render_page
from grader.model.report import VISIBLE, Report

_SHOWN_ONCE_PUBLISHED = ("after_due_date", "after_published")


def page_for(job: Job, report: Report, recipient: Recipient) -> Page:
    record = Record(job.fingerprint, job.confined, report, recipient.adjustments)
    adjusted = record.adjusted or report
    handed_back = _published(adjusted) if recipient.published else adjusted
    files = {
        RESULTS: serialised(to_results(adjusted)).encode(),
        FEEDBACK: render_page(handed_back, student_view=True).encode(),
    }
    staff_page = render_page(adjusted, student_view=False)
    record = replace(
        record,
        published=recipient.published,
        files=tuple((name, digest(data)) for name, data in files.items()),
        detail=staff_page.partition("<main>")[2].rpartition("</main>")[0],
    )
    return Page(recipient.folder, encode_record(record), files)


def _published(report: Report) -> Report:
    rows = (
        replace(row, visibility=VISIBLE) if row.visibility in _SHOWN_ONCE_PUBLISHED else row
        for row in report.rows
    )
    return replace(report, rows=tuple(rows))
