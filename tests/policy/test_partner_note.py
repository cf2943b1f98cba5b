import pytest

from grader.model.report import Failure, Report, Row, Verdict
from grader.policy import apply_policy

ROW = Row("1", "a", (), 5)


@pytest.fixture
def notes(metadata, with_policy):
    def notes(partner, *names, row=None):
        report = Report("demo", "Demo", (row or ROW.passing(),), partner=partner)
        group = metadata(users=[{"name": name} for name in names])
        checked = apply_policy(report, with_policy(check_partner=True), group)
        assert checked.score == report.score
        return " ".join(note.message for note in checked.notes)

    return notes


@pytest.mark.parametrize(
    "written",
    [
        "Sample Partner",
        "  sample   PARTNER ",
        "Partner, Sample",
        "S\u00e1mple Middle Partner",
        "Sam Partner",
        "S. Partner",
        "Sample Partnre",
        "SamplePartner",
        "Sample",
        "Sample Partner (sp123)",
        "Test Student",  # the pair may hand in the other one's copy of the file
    ],
)
def test_a_partner_in_the_group_gets_no_note(notes, written):
    assert notes(written, "Test Student", "Sample Partner") == ""


@pytest.mark.parametrize("group", [["Test Student"], ["Test Student", "Other Partner"]])
def test_a_partner_who_is_not_in_the_group(notes, group):
    assert "Sample Partner as your partner, but they are not in" in notes("Sample Partner", *group)


def test_the_only_submitter_is_named_as_the_partner(notes):
    assert "nobody else is in this submission" in notes("Test Student", "Test Student")


def test_a_group_whose_header_names_nobody(notes):
    assert "header names no partner" in notes("", "Test Student", "Sample Partner")


def test_no_note_without_evidence(notes):
    unread = ROW.failing(Verdict.NOT_RUN, Failure("It does not parse."))
    assert notes("", "Test Student") == ""
    assert notes("Sample Partner") == ""
    assert notes("Sample Partner", "Test Student", None) == ""
    assert notes("", "Test Student", "Sample Partner", row=unread) == ""
