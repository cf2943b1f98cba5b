"""Reports built field by field, and every way of showing one to a student."""

import json

import pytest

from grader.formats import gradescope, html, terminal
from grader.model.report import Failure, Report, Row, Verdict


class Make:
    @staticmethod
    def row(number, tags="merge correct", verdict=Verdict.WRONG, visibility="visible", **failure):
        row = Row(number, f"row {number}", tuple(tags.split()), 4, visibility)
        return row.failing(verdict, Failure(**failure)) if failure else row.passing()

    @staticmethod
    def report(*rows, **fields):
        return Report("demo", "Demo", rows, **{"file": "demo.py", **fields})


def _seen_on_gradescope(report):
    results = gradescope.to_results(report)
    rows = [row for row in results["tests"] if row["visibility"] == "visible"]
    shown = [{key: row[key] for key in row if key != "extra_data"} for row in rows]
    return "\n".join([results["output"], *(json.dumps(row, ensure_ascii=False) for row in shown)])


STUDENT_VIEWS = {
    "gradescope": _seen_on_gradescope,
    "terminal": lambda report: terminal.render(report, student_view=True, colour=False),
    "html": lambda report: html.render_page(report, student_view=True),
}


@pytest.fixture
def make():
    return Make


@pytest.fixture(params=STUDENT_VIEWS)
def student_sees(request):
    return STUDENT_VIEWS[request.param]
