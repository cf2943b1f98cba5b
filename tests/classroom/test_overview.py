from grader.classroom.exports.model import Student
from grader.classroom.overview import Overview, Standing
from grader.classroom.records import Record
from grader.model.report import USES_FAULTY, Cause, Failure, Report, Row, Verdict


def failed(subject, call, label=None):
    failure = Failure(call=call, cause=Cause(label, "") if label else None)
    return Row("1", call, (subject, "correct"), 1).failing(Verdict.WRONG, failure)


def overview_of(**students):
    overview = Overview()
    for name, rows in students.items():
        standing = Standing(Student(name, name), name, name, None, "graded")
        overview.add(standing, Record(report=Report("a", "A", tuple(rows), "a.py")))
    return overview


def test_a_mistake_counts_each_student_once_and_leaves_out_what_follows_from_it():
    overview = overview_of(
        ann=[failed("f", "f(100)", "wraps"), failed("f", "f(200)", "wraps"), failed("f", "f(0)")],
        bo=[failed("f", "f(10)", "wraps"), failed("g", "g()", USES_FAULTY)],
        cy=[failed("f", "f(3)")],
    )
    found = [
        (mistake.title, [each.name for each in mistake.students], mistake.example.call)
        for explained in (True, False)
        for mistake in overview.mistakes(explained=explained)
    ]
    assert found == [("wraps", ["ann", "bo"], "f(10)"), ("f: wrong", ["cy"], "f(3)")]


def test_a_score_on_a_boundary_is_in_the_higher_band():
    scores = (0, 0.69, 0.7, 6.99, 7)
    overview = overview_of(**{str(s): [Row("1", "r", (), 7, score=s)] for s in scores})
    assert [band.count for band in overview.bands()] == [2, 1, 0, 0, 0, 0, 0, 0, 0, 1, 1]
