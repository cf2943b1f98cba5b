import json
from pathlib import Path

import pytest

from grader.model.assignment import Assignment, Policy
from grader.policy import read_metadata


@pytest.fixture
def metadata(tmp_path):
    """Write a metadata file for a submission made on time, with changes, and read it."""

    def read(**changes):
        data = {
            "id": 1,
            "created_at": "2030-02-03T12:00:00.000000-08:00",
            "assignment": {"due_date": "2030-02-03T12:00:00.000000-08:00", "late_due_date": None},
            "users": [{"name": "Test Student", "email": "student@example.edu", "sid": None}],
            "previous_submissions": [],
            **changes,
        }
        path = tmp_path / "submission_metadata.json"
        path.write_text(json.dumps(data))
        return read_metadata(path)

    return read


@pytest.fixture
def with_policy():
    return lambda **policy: Assignment("demo", Path(), "Demo", "demo.py", policy=Policy(**policy))
