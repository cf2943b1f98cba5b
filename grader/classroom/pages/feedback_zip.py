"""One zip of all the feedback pages, and of nothing else, laid out as the course site wants."""

from __future__ import annotations

import re
import zipfile
from pathlib import Path

from grader.classroom.exports import moodle
from grader.classroom.gradebook.overview import Overview, Standing
from grader.classroom.store.folder import FEEDBACK, BatchFolder


def write_feedback_zip(path: Path, store: BatchFolder, overview: Overview, kind: str) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for standing in overview.standings:
            page = store.feedback(standing.folder)
            if standing.score is not None and page.is_file() and (name := _name(standing, kind)):
                entry = zipfile.ZipInfo(name)  # undated, so the same pages give the same zip
                entry.external_attr = 0o644 << 16
                archive.writestr(entry, page.read_bytes(), zipfile.ZIP_DEFLATED)


def _name(standing: Standing, kind: str) -> str:
    student = standing.student
    if kind != moodle.KIND:
        return (student.returned_as or f"{standing.folder}/") + FEEDBACK
    if not student.id.isdigit():  # Moodle would take a team's number for some student's
        return ""
    # Moodle takes whatever follows the first underscore for the participant's number.
    name = " ".join(re.findall(r"[^\W_]+", student.name)) or "Participant"
    return f"{name}_{student.id}_assignsubmission_file/{FEEDBACK}"
