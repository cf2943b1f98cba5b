"""What is kept on disk between runs saves time, and can change no grade."""

import os
import random
import shutil
import subprocess
import sys
import textwrap

import pytest
from confined import TRYING
from support import UNDIAGNOSED, grade, make_course, write

SUITE = """
from cases import NUMBERS

def test_scale(student, reference):
    check(student.scale, NUMBERS, like=reference.scale)
"""
REFERENCE = (
    "import factor\ndef scale(x):\n    return x * factor.FACTOR * int(open('by.txt').read())\n"
)
FILES = {
    "assignments/task/cases.py": "NUMBERS = [1, 2]",
    "student_template/task/factor.py": "FACTOR = 2",
    "student_template/task/by.txt": "1",
}
MANIFEST = UNDIAGNOSED + 'provided = ["factor.py", "by.txt"]\nrequired = ["scale(x)"]\n'
WORK = "def scale(x):\n    return x * 2 if x < 3 else 0\n"
IMPORTS = {"PYTHONPROFILEIMPORTTIME": "1"}


@pytest.fixture
def score(tmp_path):
    make_course(tmp_path, SUITE, MANIFEST, REFERENCE, files=FILES)
    env = {"GRADER_CACHE": str(tmp_path / "cache")}
    return lambda work=WORK: grade(tmp_path, work, env=env).score


def _sizes(tmp_path):
    return {path.name: path.stat().st_size for path in (tmp_path / "cache").iterdir()}


def test_a_second_run_checks_nothing_again(tmp_path, score):
    env = {"GRADER_CACHE": str(tmp_path / "cache"), **IMPORTS}
    first, second = (grade(tmp_path, WORK, env=env) for _ in range(2))
    assert (" jsonschema\n" in first.stderr, " jsonschema\n" in second.stderr) == (True, False)
    assert first.rows == second.rows
    assert any(b'["call"' in path.read_bytes() for path in (tmp_path / "cache").iterdir())
    assert score(WORK.replace("2", "3")) == 0


def test_a_change_to_anything_that_a_grade_rests_on_is_seen(tmp_path, score):
    changes = {
        "reference/task/work.py": REFERENCE.replace("x *", "-x *"),
        "student_template/task/factor.py": "FACTOR = 3",
        "student_template/task/by.txt": "2",
        "assignments/task/stand_ins/factor.py": "FACTOR = 4",
        "assignments/task/cases.py": "NUMBERS = [1, 3]",
    }
    assert score() == 1
    shutil.copytree(tmp_path / "course", tmp_path / "before")
    for name, text in changes.items():
        write(tmp_path / "course", {name: text})
        assert score() == 0, name
        shutil.rmtree(tmp_path / "course")
        shutil.copytree(tmp_path / "before", tmp_path / "course")


def test_a_reference_that_looks_at_the_world_is_asked_each_time(tmp_path, score):
    outside = write(tmp_path, {"by.txt": "1"}) / "by.txt"
    write(
        tmp_path / "course", {"reference/task/work.py": REFERENCE.replace("by.txt", str(outside))}
    )
    assert score() == 1
    outside.write_text("2")
    assert score() == 0
    write(tmp_path / "course", {"reference/task/work.py": f"import datetime\n{REFERENCE}"})
    assert score() == 1
    assert not any(b'["call"' in path.read_bytes() for path in (tmp_path / "cache").iterdir())


def test_damage_changes_nothing(tmp_path, score):
    assert score() == 1
    chance, whole = random.Random(1), _sizes(tmp_path)
    entries = sorted((tmp_path / "cache").iterdir())
    others = dict(zip(entries, (path.read_bytes() for path in entries[::-1]), strict=True))
    damages = (
        lambda path, data: data[: chance.randrange(len(data))],
        lambda path, data: data[:40] + data[40:].replace(b"2", b"3") + b".",
        lambda path, data: others[path],
    )
    for damage in damages:
        for path in entries:
            path.write_bytes(damage(path, path.read_bytes()))
        assert score() == 1
        assert _sizes(tmp_path).keys() == whole.keys()
    shutil.rmtree(tmp_path / "cache")
    (tmp_path / "cache").write_text("not a folder")
    assert score() == 1


def test_a_folder_that_is_deleted_during_a_run_is_made_again_closed(tmp_path):
    code = (
        "import shutil; from grader.model import cache; cache.save('a', 1); "
        "shutil.rmtree(cache.folder()); cache.save('b', 2)"
    )
    environment = {**os.environ, "GRADER_CACHE": str(tmp_path / "cache")}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)
    assert (tmp_path / "cache").stat().st_mode & 0o777 == 0o700


def test_a_folder_that_others_can_reach_is_not_used(tmp_path, score):
    (tmp_path / "cache").mkdir(mode=0o755)
    assert score() == 1
    assert not _sizes(tmp_path)


def test_student_code_can_neither_read_it_nor_write_it(setting, monkeypatch):
    cache = setting.public / "cache"
    monkeypatch.setenv("GRADER_CACHE", str(cache))
    source = """
        REFUSAL = PermissionError

        def lists():
            return _try(os.listdir, CACHE)

        def reads():
            return _try(open, f"{CACHE}/{ENTRY}")

        def writes():
            return _try(open, f"{CACHE}/{ENTRY}", "w")

        def plants():
            return _try(open, f"{CACHE}/new.entry", "w")

        def moves():
            return _try(os.rename, CACHE, CACHE + ".old")
    """
    setting.grade({"work.py": ""}, "def test_nothing(student): pass")
    source, entry = TRYING + textwrap.dedent(source), next(cache.iterdir())
    assert {*setting.attempts(source, CACHE=cache, ENTRY=entry.name).values()} == {"refused"}
