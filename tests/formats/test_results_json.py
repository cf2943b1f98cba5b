import json
import math
from dataclasses import replace

import pytest

from grader.formats.gradescope import to_results, write_results
from grader.model.report import Adjustment, Cause, Excerpt, LeaderboardEntry, Location, Verdict


def written(report, tmp_path):
    write_results(to_results(report), tmp_path / "results.json")
    return json.loads((tmp_path / "results.json").read_bytes().decode("ascii"))


def test_every_row_and_the_total_are_written(make, tmp_path):
    wrong = make.row("2", visibility="after_published", cause=Cause("wraps", "It wraps."))
    report = make.report(
        make.row("1"),
        replace(wrong, staff_detail="seed 7"),
        adjustments=(Adjustment(-1, "Late."),),
        staff_notes=("Odd.",),
    )
    results = written(report, tmp_path)
    assert results["score"] == 3
    assert results["stdout_visibility"] == "hidden"
    assert {results[key] for key in results if key.endswith("_format")} == {"text"}
    assert results["extra_data"]["staff_notes"] == ["Odd."]
    assert results["tests"][0]["status"] == "passed"
    assert results["tests"][1] == {
        "number": "2",
        "name": "row 2",
        "score": 0,
        "max_score": 4,
        "status": "failed",
        "tags": ["merge", "correct"],
        "visibility": "after_published",
        "output": "It wraps.",
        "extra_data": {
            "verdict": "wrong",
            "cause": "wraps",
            "line": None,
            "staff_detail": "seed 7",
        },
    }


def test_the_line_is_the_causes_or_else_the_innermost_frames(make):
    frames = Location("demo.py", 9), Location("demo.py", 4)
    cause = Cause("c", "Look.", Location("demo.py", 2))
    rows = (
        make.row("1", frames=frames, cause=cause, staff_advice="Use j."),
        make.row("2", frames=frames),
    )
    results = to_results(make.report(*rows, make.row("3"), worth_a_look=("Slow.",)))
    assert [row["extra_data"]["line"] for row in results["tests"]] == [2, 4, None]
    assert results["tests"][0]["extra_data"]["staff_advice"] == "Use j."
    assert results["extra_data"]["worth_a_look"] == ["Slow."]


def test_rows_with_one_failure_each_say_what_happened(make):
    failure = {
        "summary": "Python cannot read demo.py.",
        "frames": (Location("demo.py", 1, "def f()", column=7),),
        "cause": Cause("syntax", "A colon is missing."),
    }
    rows = make.row("1", **failure), make.row("2", "file loads", **failure)
    other, loads = to_results(make.report(*rows))["tests"]
    assert other["output"] == loads["output"]
    assert "A colon is missing." in loads["output"]


def test_a_row_never_points_to_one_that_its_reader_cannot_see(make):
    cause = Cause("wraps", "It wraps.")
    visibilities = "hidden", "after_published", "after_due_date"
    rows = [make.row(name, visibility=name, call=name, cause=cause) for name in visibilities]
    outputs = [row["output"] for row in to_results(make.report(*rows))["tests"]]
    assert outputs == [f"{name}\n\nIt wraps." for name in visibilities]


def test_a_failing_row_without_a_failure_still_says_why(make):
    row = replace(make.row("1"), score=0, verdict=Verdict.OUT_OF_TIME)
    assert to_results(make.report(row))["tests"][0]["output"] == "Your code ran out of time."


def test_outputs_stay_under_the_cut_and_keep_the_cause(make, tmp_path):
    row = make.row("1", got=Excerpt("\x1b" * 60_000), cause=Cause("c", "The cause."))
    results = written(make.report(row), tmp_path)
    for output in results["output"], results["tests"][0]["output"]:
        assert len(output) < 100_000
        assert output.endswith("The cause.")


def test_nul_and_lone_surrogates_are_stored_nowhere(make):
    bad = "a\x00\udc80b"
    row = replace(make.row(bad, bad, cause=Cause(bad, bad)), staff_detail=bad)
    report = make.report(
        row,
        file=bad,
        staff_notes=(bad,),
        adjustments=(Adjustment(1, bad),),
        leaderboard=(LeaderboardEntry(bad, bad),),
    )
    text = json.dumps(to_results(report), ensure_ascii=False)
    assert "\\u0000" not in text
    assert "\udc80" not in text


def test_a_leaderboard_value_cannot_spoil_the_file(make, tmp_path):
    entries = LeaderboardEntry("time", 1.5, "asc"), LeaderboardEntry("gain", math.nan)
    assert written(make.report(leaderboard=entries), tmp_path)["leaderboard"] == [
        {"name": "time", "value": 1.5, "order": "asc"},
        {"name": "gain", "value": "nan", "order": "desc"},
    ]


@pytest.mark.parametrize(
    "results",
    [
        {},
        {"score": math.nan},
        {"score": "3"},
        {"score": 1, "ouptut": ""},
        {"score": 1, "tests": [{"number": 1}]},
        {"score": 1, "tests": [{"visibility": "secret"}]},
        {"score": 1, "tests": [{"score": math.inf}]},
    ],
)
def test_invalid_results_leave_the_old_file_alone(tmp_path, results):
    path = tmp_path / "results.json"
    path.write_text("old")
    with pytest.raises(ValueError):
        write_results(results, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
