import math
from datetime import datetime, timedelta, timezone

import pytest

from grader.formats.gradescope import to_results, write_results
from grader.model.assignment import AttemptsPolicy
from grader.model.report import Report, Row, Verdict
from grader.policy import over_the_limit


def at(hour):
    return (datetime(2030, 2, 3, tzinfo=timezone.utc) + timedelta(hours=hour)).isoformat()


def results_of(*rows):
    return to_results(Report("demo", "Demo", rows, "demo.py"))


GOOD = results_of(Row("1", "a", (), 7).passing())


@pytest.fixture
def submit(metadata, with_policy):
    """Submit at `hour`, with two attempts allowed in ten hours."""

    def submit(hour, earlier, results=GOOD, errors=()):
        previous = [
            {"submission_time": at(time), "score": "7.0", "autograder_error": time in errors}
            | ({"results": results} if time == max(earlier) else {})
            for time in earlier
        ]
        assignment = with_policy(attempts=AttemptsPolicy(limit=2, period_hours=10))
        return over_the_limit(
            assignment, metadata(created_at=at(hour), previous_submissions=previous)
        )

    return submit


def test_over_the_limit_the_previous_results_come_back(submit, tmp_path):
    results = submit(2.5, earlier=[1, 0])
    assert (results["score"], results["tests"]) == (7, GOOD["tests"])
    notice, rest = results["output"].split("\n\n", 1)
    assert "limit of 2 attempts in 10 hours" in notice
    assert "7 hours 30 minutes" in notice
    assert rest == GOOD["output"]
    write_results(results, tmp_path / "results.json")


def test_refused_attempts_add_no_notice_and_do_not_extend_the_wait(submit):
    earlier, results, graded = [], None, []
    for hour in range(23):
        refusal = submit(hour, earlier, results)
        if refusal is None:
            graded.append(hour)
        else:
            assert refusal["output"].count("reached the limit") == 1
            assert refusal["output"].endswith(GOOD["output"])
        results = refusal or GOOD
        earlier.append(hour)
    assert graded == [0, 1, 10, 11, 20, 21]


def test_attempts_on_which_the_autograder_failed_are_free(submit):
    assert submit(3, [0, 1], errors=[0]) is None
    assert submit(3, [0, 1, 2], errors=[0]) is not None


def test_a_visible_fault_of_the_grader_is_not_repeated(submit):
    def faulty(visibility):
        return results_of(Row("1", "a", (), 7, visibility, verdict=Verdict.GRADER_FAULT))

    assert submit(2, [0, 1], faulty("visible")) is None
    assert submit(2, [0, 1], faulty("hidden")) is not None


def test_a_regrade_does_not_count_itself_or_later_attempts(submit):
    assert submit(1, [0, 1, 2, 3]) is None


@pytest.mark.parametrize(
    "results",
    [
        None,
        {},
        "text",
        {"score": 0, "output": "The autograder timed out."},
        {"score": math.nan},
        {"score": "many"},
        {"score": 1, "tests": 3},
        {"score": 1, "tests": [None]},
        {"score": 1, "output": []},
    ],
)
def test_without_usable_previous_results_grading_goes_ahead(submit, results):
    assert submit(2, [0, 1], results) is None


def test_what_gradescope_adds_to_stored_results_is_dropped(submit):
    stored = {"output": None, "id": 5, "tests": [{"name": "a", "score": "2.5", "output": None}]}
    results = submit(2, [0, 1], stored)
    assert (results["score"], results["tests"]) == (2.5, [{"name": "a", "score": 2.5}])
    assert "id" not in results
