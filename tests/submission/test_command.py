"""Files as people save them, and Python 2, through `grader grade`."""

import shutil

import pytest
from support import grade, make_course, write

SUITE = '''
@weight(10)
@tags("middle", "correct")
def test_middle(student):
    """middle finds the middle item"""
    assert student.middle([4, 5, 6]) == 5
'''
MANIFEST = 'required = ["middle(items)"]\npython2 = true\n'
CODE = "# Café\ndef middle(items):\n    index = len(items) // 2\n    return items[index]\n"
FLOORING = CODE.replace("//", "/")

FULL_MARKS = {
    "utf-16 and crlf": {"work.py": CODE.replace("\n", "\r\n").encode("utf-16")},
    "windows-1252 and cr": {"work.py": CODE.replace("\n", "\r").rstrip().encode("cp1252")},
    "bom and mixed tabs": {"work.py": CODE.replace("    return", "\treturn").encode("utf-8-sig")},
    "renamed": {"Work (1).py.txt": CODE},
    "any name": {"week 3/mine.py": CODE, "conftest.py": "raise SystemExit"},
    "helper": {"a/work.py": "from pkg.mod import middle", "a/pkg/mod.py": CODE},
    "broken helper": {"work.py": "import bad\n" + CODE, "bad.py": "x = ("},
    "print statement": {"work.py": FLOORING + "print 'a', middle(range(3)),\n"},
    "xrange": {"work.py": FLOORING + "xrange(3)\n"},
    "float index": {"work.py": FLOORING},
}


@pytest.mark.parametrize("form", FULL_MARKS)
def test_the_form_does_not_change_the_score(tmp_path, form):
    make_course(tmp_path, SUITE, MANIFEST)
    graded = grade(tmp_path, FULL_MARKS[form])
    assert graded.score == 10, graded.shown


def test_a_zip_is_graded_and_the_file_named(tmp_path):
    make_course(tmp_path, SUITE, MANIFEST)
    folder = write(tmp_path / "in", {"hw/work-2.py": CODE, "__MACOSX/hw/work.py": b"\0"})
    shutil.make_archive(tmp_path / "upload", "zip", folder)
    graded = grade(tmp_path, tmp_path / "upload.zip")
    assert graded.score == 10
    assert "hw/work-2.py" in graded.shown


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"work.py": ""}, "is empty"),
        ({"work.ipynb": "{}"}, "Jupyter notebook"),
        ({"work.docx": "a"}, "Word"),
        ({"a.py": CODE, "b.py": FLOORING}, "equally likely"),
        ({"work.py": CODE + "print(\u201ca\u201d)"}, "curly quote"),
        ({"work.py": CODE + "print 'a'"}, "looks like Python 2"),
    ],
)
def test_an_unusable_submission_scores_nothing_and_says_why(tmp_path, files, reason):
    make_course(tmp_path, SUITE, 'required = ["middle(items)"]')
    graded = grade(tmp_path, files)
    assert (graded.status, graded.score) == (0, 0)
    assert reason in " ".join(graded.shown.split())
