"""Rendering all that is stored for one student."""

from __future__ import annotations

import json
from dataclasses import replace

from grader.classroom.fingerprint import digest
from grader.classroom.jobs import Job, Recipient
from grader.classroom.records import Record, encode_record
from grader.classroom.store import FEEDBACK, RESULTS, Page
from grader.formats.gradescope import to_results
from grader.formats.html import render_page
from grader.report import Report


def page_for(job: Job, report: Report, recipient: Recipient) -> Page:
    record = Record(job.fingerprint, job.confined, report, recipient.adjustments)
    adjusted = record.adjusted or report
    files = {
        # Not checked against the schema: it is not uploaded, and that would add 2 ms a student.
        RESULTS: (json.dumps(to_results(adjusted), allow_nan=False, indent=2) + "\n").encode(),
        FEEDBACK: render_page(adjusted, student_view=True).encode(),
    }
    staff_page = render_page(adjusted, student_view=False)
    record = replace(
        record,
        files=tuple((name, digest(data)) for name, data in files.items()),
        detail=staff_page.partition("<main>")[2].rpartition("</main>")[0],
    )
    return Page(recipient.folder, encode_record(record), files)
