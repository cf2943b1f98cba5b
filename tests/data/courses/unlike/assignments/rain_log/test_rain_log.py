from gradescope_utils.autograder_utils.decorators import tags, visibility, weight

from grader import Hint, hints, run_program

OLD_LOG = {"rain.csv": "Valley,1,9.0\n"}
OVERWRITES = Hint(
    "overwrites",
    "The lines that were in rain.csv are gone. Look at the mode that the file is opened in.",
    lambda call: "Valley" not in call.returned.files["rain.csv"],
)


@weight(3)
@tags("program", "prompts")
def test_conversation(student, reference):
    """The prompts and messages are the handout's"""
    typed = "Hilltop\n2.5\nlots\n1\n\n"
    assert run_program(student, typed).stdout == run_program(reference, typed).stdout


@weight(3)
@tags("program", "correct")
def test_line(student):
    """rain.csv gets the station, the count and the total"""
    run = run_program(student, "Hilltop\n0.1\nlots\n0.2\n\n")
    assert run.files["rain.csv"] == "Hilltop,2,0.3\n"


@weight(2)
@tags("program", "correct")
@hints(OVERWRITES)
def test_appends(student, reference):
    """Earlier lines of rain.csv are kept"""
    typed = "Hilltop\n4\n\n"
    run = run_program(student, typed, files=OLD_LOG)
    assert run.files == run_program(reference, typed, files=OLD_LOG).files


@weight(2)
@tags("program", "edges")
@visibility("after_published")
def test_spaces_and_no_readings(student):
    """Spaces do not count, and there may be no readings"""
    assert run_program(student, " Dry Creek \n  \n").files.get("rain.csv") == "Dry Creek,0,0.0\n"
