"""Finding, decoding and compiling a submission, and Python 2's meaning."""

import builtins
import io
import os
import zipfile
from dataclasses import replace

import pytest

from grader.assignment import Assignment, Required
from grader.errors import UsageError
from grader.sandbox.child.python2 import builtins_of_python2
from grader.submission import UnusableSubmission, prepare, read_files

CODE = '# Café\ndef half(n):\n    """Half."""\n    return n // 2\n'
CLEAN = CODE.encode()


@pytest.fixture
def assignment(tmp_path):
    folder = tmp_path / "assignments" / "half"
    return Assignment("half", folder, "Half", "Half.py", (), (Required("half"),), ("given.py",))


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def refused(files, assignment):
    with pytest.raises(UnusableSubmission) as caught:
        prepare(files, assignment)
    return caught.value.failure


def run(source):
    names = {"__builtins__": {**vars(builtins), **builtins_of_python2()}, "__name__": "half"}
    exec(compile(source.runnable, source.name, "exec"), names)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_saved_forms_give_the_same_text(assignment, encoding, line_end):
    data = CODE.replace("\n", line_end).encode(encoding)
    assert prepare({"Half.py": data}, assignment).main.text == CODE


def test_pasted_spaces_are_mended(assignment):
    pasted = CODE.replace("    ", "\xa0 \xa0 ").replace("def", "\u200bdef")
    assert prepare({"Half.py": pasted.encode()}, assignment).main.text == CODE


@pytest.mark.parametrize("name", ["half.py", "Half (1).py", "Half-2.py", "Half.py.txt", "a/hw.py"])
def test_another_name_is_taken_with_a_note(assignment, name):
    files = {name: CLEAN, "__MACOSX/Half.py": b"\0", "conftest.py": b"(", "half.txt": b"3"}
    submission = prepare({"in.zip": zipped(files)}, assignment)
    assert (submission.main.name, submission.main.module, submission.helpers) == (name, "Half", ())
    assert name in submission.notes[0].message


def test_a_tab_is_read_as_four_spaces_where_eight_cannot_be(assignment):
    text = "def half(n):\n  for _ in 'a':\n    n //= 2\n\treturn n\n"
    assert prepare({"Half.py": text.encode()}, assignment).main.text == text.expandtabs(4)


def test_helpers_are_what_is_imported(assignment):
    files = {
        "Half.py": b"import given, bad\nfrom pkg import mod\n__import__('late')\n",
        "pkg/mod.py": b"from . import inner",
        "pkg/inner.py": b"",
        "bad.py": b"\n\nx = (",
        **dict.fromkeys(["given.py", "late (1).py", "draft.py"], b""),
    }
    helpers = {helper.module: helper for helper in prepare(files, assignment).helpers}
    assert set(helpers) == {"bad", "pkg", "pkg.mod", "pkg.inner", "late"}
    with pytest.raises(SyntaxError) as caught:
        run(helpers["bad"])
    assert (caught.value.filename, caught.value.lineno) == ("bad.py", 3)


REFUSED = [
    ("no-file", {}),
    ("no-file", {"hello.py": b"x = 1"}),
    ("empty-file", {"Half.py": b"\n"}),
    ("ambiguous-files", {"a.py": CLEAN, "b.py": CLEAN + b"x = 1"}),
    ("notebook", {"Half.ipynb": b""}),
    ("notebook", {"Half.py": b'{\n "cells": []}'}),
    ("word-document", {"Half.py": zipped({"[Content_Types].xml": b""})}),
    ("rtf-document", {"Half.py": b"{\\rtf1"}),
    ("pdf-document", {"Half.pdf": b"%PDF-"}),
    ("damaged-zip", {"a.zip": zipped({"Half.py": CLEAN})[:40]}),
    ("unusual-zip", {"a.zip": zipped({"Half.py": CLEAN}, zipfile.ZIP_BZIP2)}),
    ("too-many-files", {f"{number}.py": b"" for number in range(2001)}),
    ("too-deep", {"a/" * 21 + "Half.py": CLEAN}),
    ("curly-quotes", {"Half.py": "x = \u201ca\u201d".encode()}),
    ("pasted-prompt", {"Half.py": b">>> x = 1"}),
    ("missing-colon", {"Half.py": b"if x\n  pass"}),
    ("outside-function", {"Half.py": b"return 1"}),
    ("damaged-file", {"Half.py": CLEAN + b"\0x"}),
    ("python2", {"Half.py": b"print 'a'"}),
    ("tabs-and-spaces", {"Half.py": b"if a:\n    if b:\n        x = 1\n\ty = 2\n"}),
    ("too-complex", {"Half.py": b"x = 1" + b"+1" * 200_000}),
]


@pytest.mark.parametrize(("label", "files"), REFUSED, ids=[label for label, _ in REFUSED])
def test_a_refusal_names_its_cause(assignment, label, files):
    assert refused(files, assignment).cause.label == label


def test_a_zip_bomb_is_refused(assignment):
    bomb = zipped({"Half.py": bytes(51 << 20)})
    assert refused({"a.zip": bomb}, assignment).cause.label == "too-large"


def test_a_folder_is_read_without_litter_links_or_pipes(tmp_path):
    folder = tmp_path / "work"
    (folder / ".git").mkdir(parents=True)
    for path in (folder / "Half.py", folder / ".git" / "HEAD", tmp_path / "outside.py"):
        path.write_bytes(CLEAN)
    (folder / "link.py").symlink_to(tmp_path / "outside.py")
    os.mkfifo(folder / "pipe.py")
    assert read_files(folder) == {"Half.py": CLEAN}
    with pytest.raises(UsageError, match="no such file"):
        read_files(tmp_path / "absent")


PYTHON2 = [
    ("x = [7]; x[0] /= 2; print 7 / 2, -7 / 2, 7 / 2.0, x", "3 -4 3.5 [3]\n"),
    ("from __future__ import division\nprint 7 / 2", "3.5\n"),
    ("print 1,\nprint 'a\\n', 2\nprint\nprint(1, 2)", "1 a\n2\n\n(1, 2)\n"),
    ("import sys\nprint >>sys.stdout, 1, 2,\nprint 3", "1 2 3\n"),
    ("xrange(1)\nprint(1, 2)", "(1, 2)\n"),
    ("d = {1: 2}\nprint d.has_key(1), d.keys()[0], d.iteritems().next()", "True 1 (1, 2)\n"),
    ("print range(2) + map(abs, [-1]), zip([1], [2])", "[0, 1, 1] [(1, 2)]\n"),
    ("print `1` + 'a', 1 <> 2, 10L, 017, round(2.5), None < 1", "1a True 10 15 3.0 True\n"),
    ("try: raise KeyError, 1\nexcept KeyError, e: print e", "1\n"),
    ("def f(a, (b, c)): return a + c\nprint f(1, (2, 3)), (lambda (a, b): b)((1, 2))", "4 2\n"),
    ("print sorted([1, 2], lambda a, b: cmp(b, a)), [x for x in 1, 2]", "[2, 1] [1, 2]\n"),
    ("exec 'x = 1' in globals()\nprint x, 'C:\\Users'", "1 C:\\Users\n"),
]


@pytest.mark.parametrize(("code", "printed"), PYTHON2)
def test_python2_has_its_own_meaning(assignment, capsys, code, printed):
    submission = prepare({"Half.py": code.encode()}, replace(assignment, python2=True))
    run(submission.main)
    assert submission.python2
    assert capsys.readouterr().out == printed


@pytest.mark.parametrize(
    ("code", "python2", "undecided"),
    [
        ("import urllib2", True, False),
        ("import urllib2, urllib.request", False, False),
        ("xrange(f'')", False, False),
        ("import codeskulptor", False, True),
        ("xrange = range\nxrange(1)", False, True),
    ],
)
def test_signs_decide_the_python(assignment, code, python2, undecided):
    submission = prepare({"Half.py": code.encode()}, replace(assignment, python2=True))
    assert (submission.python2, submission.may_be_python2) == (python2, undecided)


def test_a_mistake_in_python2_is_not_blamed_on_print(assignment):
    failure = refused({"Half.py": b"print 1\n\nif x\n  pass\n"}, replace(assignment, python2=True))
    assert (failure.frames[0].line, failure.cause.label) == (3, "missing-colon")
