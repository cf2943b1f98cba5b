"""Any autograder moves in and grades as it did, with our runner or with its own script."""

import csv
import json
import os
import re
import shutil
import socket
import subprocess
import textwrap
import zipfile
from pathlib import Path

import pytest
from support import all_but_one_slow, grade, run_grader, write, write_wheel

from grader.authoring.adopt.autograder import Autograder
from grader.authoring.adopt.libraries import NeededLibraries
from grader.model.manifest import load_assignment
from grader.sandbox.container import why_no_container
from grader.suites.common.requirements import read_requirements

pytestmark = [
    pytest.mark.skipif(bool(why_no_container()), reason=why_no_container()),
    pytest.mark.usefixtures("no_index"),
]

CASES = Path(__file__).parent / "data" / "autograders"
# Each has its score, what that is out of, and whether the course's own script must give it.
RIGHT_SCORES = {
    "default-weight": (2, 3, True),
    "empty-file": (2, 3, False),
    "imports-the-solution": (1, 1, True),
    "joined-path": (1, 1, True),  # A file with a syntax error can pass its test.
    "later-script": (0.5, 1, True),
    "mocked-stringio": (1, 1, False),
    "no-framework": (5, 5, True),
    "ok-format": (1, 1, False),
    "other-name": (1, 1, False),
    "recursion-limit": (1, 1, False),
    "runner-sets-state": (1, 1, True),
    "second-student-file": (1, 2, True),  # Its missing module could be a library.
    "sql-file": (1, 1, False),
    "unused-requirement": (1, 1, False),
}
RIGHT = """
    def double(x):
        return 2 * x

    def sign(x):
        if x < 0:
            return -1
        return 1 if x > 0 else 0
    """
WRONG = RIGHT.replace("2 * x", "x * x")
TESTS = """
    import unittest
    from gradescope_utils.autograder_utils.decorators import visibility, weight
    from hw import double, sign

    class TestHw(unittest.TestCase):
        @weight(3)
        def test_double(self):
            self.assertEqual(double(5), 10)

        @weight(1)
        @visibility("after_published")
        def test_sign(self):
            "sign knows all three kinds of number"
            self.assertEqual([sign(-2), sign(0), sign(2)], [-1, 0, 1])
    """
COPIES_IN = """
    #!/usr/bin/env bash
    cp /autograder/submission/hw.py /autograder/source/
    cd /autograder/source
    """
STOCK = {
    "run_autograder": COPIES_IN + "python3 run_tests.py\n",
    "run_tests.py": """
        import unittest
        from gradescope_utils.autograder_utils.json_test_runner import JSONTestRunner

        if __name__ == "__main__":
            suite = unittest.defaultTestLoader.discover("tests")
            with open("/autograder/results/results.json", "w") as f:
                JSONTestRunner(visibility="visible", stream=f).run(suite)
        """,
    "tests/test_hw.py": TESTS,
}
SOLUTION = {"solution/hw.py": RIGHT}


def move_in(folder, source, *options):
    source = write(folder / "old", source) if isinstance(source, dict) else source
    done = run_grader("new", "task", "--from", source, "--course", folder / "course", *options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def uses_original(folder):
    return 'runner = "original"' in (folder / "course/assignments/task/assignment.toml").read_text()


def with_script(folder, script, manifest=""):
    own = f'runner = "original"\nfile = "hw.py"\n{textwrap.dedent(manifest)}'
    files = {"assignments/task/assignment.toml": own, "original/task/run_autograder": script}
    return write(folder / "course", files)


def out_of(graded):
    return sum(row["max_score"] for row in graded.rows)


@pytest.mark.parametrize("case", RIGHT_SCORES)
def test_each_case_gets_its_right_score(tmp_path, case):
    move_in(tmp_path, CASES / case / "old")
    handed_in = {path.name: path.read_text() for path in (CASES / case / "submission").iterdir()}
    graded = grade(tmp_path, handed_in)
    assert (graded.score, out_of(graded), uses_original(tmp_path)) == RIGHT_SCORES[case]


def stock_with(old, new):
    assert old in STOCK["run_tests.py"]
    return {**STOCK, "run_tests.py": STOCK["run_tests.py"].replace(old, new)}


# Each home-made runner, and what it gives the right and the wrong solution.
HOME_MADE = {
    "a shell script and diff": (
        {
            "run_autograder": """
                cd submission
                python3 -c 'import hw; print(hw.double(5))' > got.txt
                if diff got.txt ../source/want.txt >/dev/stderr; then s=7; else s=0; fi
                echo "{\\"score\\": $s}" > ../results/results.json
                """,
            "want.txt": "10\n",
        },
        (7, 0),
    ),
    "a script in Python that builds its paths": (
        {
            "run_autograder": """
                #!/usr/bin/env python3
                import json, pathlib, sys
                top = pathlib.Path(sys.argv[0]).resolve().parent
                sys.path.append(str(top / "submission"))
                import hw
                tests = [{"score": 2 * (hw.double(n) == n + n), "max_score": 2} for n in (2, 5)]
                (top / "results" / "results.json").write_text(json.dumps({"tests": tests}))
                """
        },
        (4, 2),
    ),
    "pytest with a hook": (
        {
            "run_autograder": COPIES_IN + "pytest -q\n",
            "conftest.py": """
                import json
                def pytest_terminal_summary(terminalreporter):
                    passed = len(terminalreporter.stats.get("passed", []))
                    json.dump({"score": 10 * passed}, open("/autograder/results/results.json", "w"))
                """,
            "test_hw.py": TESTS,
        },
        (20, 10),
    ),
    "pytest's XML": (
        {
            "run_autograder": COPIES_IN + "python -m pytest --junitxml=/tmp/r.xml; python sum.py",
            "sum.py": """
                import json, xml.etree.ElementTree as tree
                tests = [
                    {"name": case.get("name"), "score": 5 * (len(case) == 0), "max_score": 5}
                    for case in tree.parse("/tmp/r.xml").iter("testcase")
                ]
                json.dump({"tests": tests}, open("../results/results.json", "w"))
                """,
            "test_hw.py": TESTS,
        },
        (10, 5),
    ),
    "doctest": (
        {
            "run_autograder": COPIES_IN + "python3.8 go.py > /autograder/results/results.json\n",
            "go.py": """
                import contextlib, doctest, json, sys
                with contextlib.redirect_stdout(sys.stderr):
                    failed, tried = doctest.testfile("cases.txt")
                print(json.dumps({"score": str(tried - failed - 1)}))
                """,
            "cases.txt": ">>> from hw import *\n>>> double(2)\n4\n>>> double(3)\n6\n",
        },
        (2, 1),
    ),
    "a post_processor that scales": (
        stock_with("stream=f", "stream=f, post_processor=lambda r: r.update(score=r['score']*25)"),
        (100, 25),
    ),
    "stopping at the first failure": (stock_with("stream=f", "stream=f, failfast=True"), (4, 0)),
    "only some of the tests": (
        stock_with('discover("tests")', 'loadTestsFromName("tests.test_hw.TestHw.test_double")'),
        (3, 0),
    ),
    "all or nothing": (
        {
            **STOCK,
            "run_autograder": COPIES_IN
            + """
            python3 -m unittest -q tests/test_hw.py && s=1
            printf '{"score": %d}' ${s:-0} > /autograder/results/results.json
            """,
        },
        (1, 0),
    ),
    "a renamed file and make": (
        {
            "run_autograder": "cp submission/hw.py source/student.py && make -C source\n",
            "Makefile": "all:\n\tpython3 go.py >../results/results.json\n",
            "go.py": """
                import json, student
                print(json.dumps({"score": 3 * (student.double(3) == 6)}))
                """,
        },
        (3, 0),
    ),
    "a server on its own network": (
        {
            "run_autograder": COPIES_IN + "python3 go.py\n",
            "go.py": """
                import json, socket, threading, hw
                server = socket.create_server(("localhost", 8000))
                def answer():
                    server.accept()[0].send(b"%d" % hw.double(3))
                threading.Thread(target=answer).start()
                reply = socket.create_connection(("localhost", 8000)).recv(9)
                json.dump({"score": 6 * (reply == b"6")}, open("../results/results.json", "w"))
                """,
        },
        (6, 0),
    ),
    "a pool and shared memory": (
        {
            "run_autograder": COPIES_IN + "python3 go.py\n",
            "go.py": """
                import json, multiprocessing, hw
                from multiprocessing import shared_memory
                shared_memory.SharedMemory(create=True, size=99999).unlink()
                with multiprocessing.Manager() as manager, multiprocessing.Pool(2) as pool:
                    got = manager.list(pool.map(hw.double, [2, 3]))[:]
                score = (got[0] == 4) + (got[1] == 6)
                json.dump({"score": score}, open("../results/results.json", "w"))
                """,
        },
        (2, 1),
    ),
    "a terminal": (
        {
            "run_autograder": COPIES_IN + "python3 go.py\n",
            "go.py": """
                import json, os, pty, subprocess
                ours, theirs = pty.openpty()
                code = "import hw, sys; print(hw.double(3), sys.stdout.isatty())"
                subprocess.run(["python3", "-c", code], stdout=theirs, stderr=theirs)
                score = 8 * (os.read(ours, 99).split() == [b"6", b"True"])
                json.dump({"score": score}, open("../results/results.json", "w"))
                """,
        },
        (8, 0),
    ),
    "a dotfile, an empty folder and Windows' line ends": (
        {
            "run_autograder": b"#!/bin/sh\r\ncd source\r\n./parts/go.sh\r\n",
            "parts/go.sh": b"#!/bin/bash\r\nset -e\r\n. ./.points\r\nchown root parts\r\n"
            b"grep -q '2 \\* x' ../submission/hw.py || points=0\r\n"
            b'echo "{\\"score\\": $points}" | tee out/copy > ../results/results.json\r\n',
            ".points": "points=9\n",
            "out/.gitkeep": "",
        },
        (9, 0),
    ),
    "an image of its own": (
        {
            "Dockerfile": "COPY go.py /autograder/\nCOPY cases /autograder/data\n",
            "run_autograder": """
                set -e
                source venv/bin/activate
                PYTHONPATH=submission ~/miniconda3/bin/python go.py > results/results.json
                """,
            "go.py": """
                import hw, json
                print(json.dumps({"score": 4 * (hw.double(3) == int(open("data/a.txt").read()))}))
                """,
            "cases/a.txt": "6",
        },
        (4, 0),
    ),
    "a score that rests on who handed it in": (
        {
            **STOCK,
            "run_autograder": STOCK["run_autograder"] + "    python3 bonus.py\n",
            "bonus.py": """
                import json
                users = json.load(open("/autograder/submission_metadata.json"))["users"]
                results = json.load(open("/autograder/results/results.json"))
                results["score"] += users[0]["name"] == "Ann"
                json.dump(results, open("/autograder/results/results.json", "w"))
                """,
        },
        (4, 1),
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("solution", [SOLUTION, {}], ids=["solution", "no solution"])
@pytest.mark.parametrize("kind", HOME_MADE)
def test_a_home_made_runner_gives_the_grades_that_it_gave(tmp_path, kind, solution):
    files, scores = HOME_MADE[kind]
    if kind.startswith("a renamed") and not shutil.which("make"):
        pytest.skip("this needs make")
    move_in(tmp_path, files | solution, "--file", "hw.py")
    assert tuple(grade(tmp_path, {"hw.py": code}).score for code in (RIGHT, WRONG)) == scores


def test_a_script_may_act_as_root_and_switch_to_a_user_that_setup_adds(tmp_path):
    script = """
        set -e
        id -u pupil
        mkdir /grading /root/work /home/pupil
        runuser -u pupil -- cp submission/hw.py /grading
        su pupil -s /bin/sh -c 'cp /grading/hw.py /root/work'
        cd /root/work
        sudo -H -u pupil X=3 python3 - > /autograder/results/results.json <<'END'
        import os, subprocess, hw
        subprocess.run(["true"], user="pupil", group=1234, extra_groups=[], check=True)
        print('{"score": %d}' % hw.double(int(os.environ["X"])))
        END
        """
    write(with_script(tmp_path, script), {"original/task/setup.sh": "useradd -m pupil"})
    assert grade(tmp_path, {"hw.py": RIGHT}).score == 6


def needs(line):
    return TESTS.replace("self.assertEqual(double(5), 10)", line)


def test_a_file_that_setup_would_have_built_costs_no_student_points(tmp_path):
    step = "python3 /autograder/source/build.py /opt/five.txt\n"
    tests = needs('self.assertEqual(double(int(open("/opt/five.txt").read())), 10)')
    build = "import sys; open(sys.argv[1], 'w').write('5')"
    old = STOCK | {"tests/test_hw.py": tests, "build.py": build, "setup.sh": step}
    assert f"`{step.strip()}`" in move_in(tmp_path, old)
    graded = grade(tmp_path, {"hw.py": RIGHT})
    assert graded.status == 3 and "move the step" in graded.shown
    moved = {"setup.sh": "", "run_autograder": step + textwrap.dedent(STOCK["run_autograder"])}
    write(tmp_path / "course/original/task", moved)
    assert grade(tmp_path, {"hw.py": RIGHT}).score == 4


def test_what_setup_copies_or_unpacks_is_there_although_it_is_never_run(tmp_path):
    set_up = f"""
        cd /autograder/source
        mkdir -p /data/empty ~/.config  # It's needed; do not remove it.
        cp -r cases/. /autograder/more
        cp -r cases /data && cp cases/*.txt $HOME/.config/ && mv cases/a.txt /opt/b.txt
        cp tool /usr/local/bin/
        tar -xzf packed.tgz -C /srv
        pip3 install -e ./lib
        cp tool /dev/stdout; cp tool /proc/self/root{tmp_path}/out; cp tool /usr/lib/tool
        cp tool /opt/b.txt/under; cp tool /data/cases/../../tmp
        cp full.json ../results/results.json
        """
    checks = """
        test -d /data/empty && test ! -e /autograder/results/results.json && tool &&
        cat /data/cases/a.txt ~/.config/a.txt /opt/b.txt /autograder/more/a.txt /srv/c.txt &&
        python3 -c 'import kit'"""
    course = with_script(tmp_path, HIDES_ITS_FAILURE % checks)
    files = {"setup.sh": set_up, "cases/a.txt": "", "tool": "true", "lib/src/kit.py": ""}
    source = write(course / "original/task", files | {"full.json": '{"score": 9}'})
    packed = shutil.make_archive(tmp_path / "p", "gztar", write(tmp_path / "in", {"c.txt": ""}))
    shutil.move(packed, source / "packed.tgz")
    graded = grade(tmp_path, {"hw.py": RIGHT})
    assert graded.score == 1 and not (tmp_path / "out").exists(), graded.shown


@pytest.mark.parametrize("off", ["", "uid"], ids=["as it is", "in a user namespace"])
def test_the_container_has_memory_files_within_its_limit_and_can_watch_files(tmp_path, off):
    work = """
        import ctypes, errno, mmap, os
        libc = ctypes.CDLL(None)
        watcher = libc.inotify_init1(0)
        assert libc.inotify_add_watch(watcher, b".", 0x100) > 0
        open("new", "w")
        assert b"new" in os.read(watcher, 99)
        assert not any(libc.prctl(*call, 0, 0, 0) for call in ((1, 15), (36, 1), (38, 1), (4, 0)))
        file = os.memfd_create("a")
        os.write(file, b"abc")
        assert mmap.mmap(file, 3)[:] == b"abc" and not os.get_inheritable(file)
        try:
            for _ in range(9):
                os.write(os.memfd_create("b"), bytes(1 << 20))
        except OSError as error:
            raise SystemExit(error.errno != errno.ENOSPC)
        raise SystemExit("There is no limit.")
        """
    with_script(tmp_path, HIDES_ITS_FAILURE % "python3 hw.py", "[limits]\noutput_kb = 64")
    graded = grade(tmp_path, {"hw.py": work}, env=off and {"GRADER_SANDBOX_OFF": off})
    assert graded.score == 1, graded.shown


def test_a_bare_score_waits_for_a_library_that_the_student_may_use(tmp_path):
    course = with_script(tmp_path, HIDES_ITS_FAILURE % '"${PY:-/opt/env/bin/python}" hw.py')
    write(course, {"assignments/task/requirements.txt": "no-such-library"})
    assert grade(tmp_path, {"hw.py": RIGHT}).score == 1
    assert grade(tmp_path, {"hw.py": "import no_such_library"}).status == 3


@pytest.mark.parametrize(
    ("command", "set_up", "said"),
    [("test -f built", "make", "has `make`"), ("touch /usr/mine", "", "Read-only file system")],
)
def test_staff_are_told_when_points_may_be_lost_to_the_container(tmp_path, command, set_up, said):
    write(with_script(tmp_path, HIDES_ITS_FAILURE % command), {"original/task/setup.sh": set_up})
    assert said in " ".join(grade(tmp_path, {"hw.py": RIGHT}).shown.split()).partition("Worth a")[2]


def test_agreeing_on_a_row_that_nothing_passes_proves_nothing(tmp_path):
    tests = needs('assert __import__("os").path.exists("/autograder/submission/.settings")')
    said = move_in(tmp_path, STOCK | SOLUTION | {"tests/test_hw.py": tests})
    assert "Nothing that was tried passes" in said and uses_original(tmp_path)


def test_tests_that_look_at_hidden_files_keep_their_own_script(tmp_path):
    tests = needs('assert open("/autograder/submission/.gitignore").read()')
    old = STOCK | SOLUTION | {"tests/test_hw.py": tests, "solution/.gitignore": "*.pyc"}
    said = move_in(tmp_path, old)
    assert "look at hidden files" in said and "The solution gets 4." in said


def test_a_stock_autograder_keeps_our_runner_and_verify_repeats_the_proof(tmp_path):
    said = move_in(tmp_path, STOCK | SOLUTION)
    compared = re.search(r"It keeps our runner: (\d+) submissions got the same rows", said)
    assert compared and int(compared[1]) > 5, said
    assert not uses_original(tmp_path)
    course = tmp_path / "course"
    assert "it grades as the original" in run_grader("verify", "task", "--course", course).stdout

    write(course, {"assignments/task/tests/test_hw.py": TESTS.replace("weight(3)", "weight(2)")})
    done = run_grader("verify", "task", "--course", course)
    assert done.returncode == 1
    assert "gets 3/3 from the original, and 2/2 from ours" in done.stdout


EXERCISE = {
    "hw_test.py": """
        import unittest
        try:
            from hw import SIZE, count
        except ImportError:
            raise ImportError("Define SIZE and count.") from None

        class TestHw(unittest.TestCase):
            def test_size(self):
                self.assertEqual(SIZE, 2)

            def test_count(self):
                self.assertEqual(count(), 2)
        """,
}
COUNTS = """
    SIZE = 2

    def count():
        return len(open("words.txt").read().split())
    """
STARTER = """
    SIZE = 0

    def count():
        pass
    """


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"hw.py": STARTER, ".meta/example.py": COUNTS}, "It keeps our runner"),
        ({"hw.py": "pass"}, "That solution fails its tests"),
        ({"hw.py": STARTER}, "That solution fails its tests"),
        ({"hw.py": STARTER.replace("0", "2")}, "Nothing shows if it needs words.txt"),
        ({"hw.py": "SIZE = 2\ndef count(): return 0"}, "It may need words.txt"),
    ],
)
def test_starter_code_does_not_decide_which_files_the_tests_get(tmp_path, files, said):
    assert said in move_in(tmp_path, EXERCISE | {"words.txt": "a b"} | files)
    assert grade(tmp_path, {"hw.py": COUNTS}).score == 2


@pytest.mark.parametrize(
    "command",
    ["cp submission/* source && python3 source/hw.py", "python3 submission/*.py"],
)
def test_a_script_of_the_courses_is_not_taken_for_the_students_file(tmp_path, command):
    script = f"{command} | python3 source/score.py > results/results.json"
    score = """print('{"score": %d}' % (input() == "yes"))"""
    assert "score.py" not in move_in(tmp_path, {"run_autograder": script, "score.py": score})
    assert grade(tmp_path, {"hw.py": "print('yes')"}).score == 1


def test_a_solution_in_a_folder_that_nothing_names_is_handed_in_without_it(tmp_path):
    script = COPIES_IN.replace("hw.py", "*") + "python3 run_tests.py"
    said = move_in(tmp_path, STOCK | {"run_autograder": script, "sample/hw.py": RIGHT})
    assert "Students hand in hw.py" in said and "It keeps our runner" in said


def test_with_no_solution_a_test_that_the_sandbox_refuses_keeps_the_original(tmp_path):
    tests = """
        from multiprocessing.shared_memory import SharedMemory
        from hw import double

        def test_double():
            SharedMemory(create=True, size=8).unlink()
            assert double(2) == 4
        """
    assert "refused shared memory" in move_in(tmp_path, {"test_hw.py": tests})
    assert grade(tmp_path, {"hw.py": RIGHT}).score == 1


@pytest.mark.slow
@pytest.mark.parametrize("line", ["twice>0", "twice==0.1", "no-such-library"])
def test_libraries_are_installed_for_the_comparison(tmp_path, monkeypatch, request, line):
    write_wheel(tmp_path, "twice", {"twice.py": "TWO = 2"})
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    tests = TESTS.replace(
        "import unittest", "import unittest, " + re.split("[>=]", line)[0].replace("-", "_")
    )
    said = move_in(
        tmp_path, STOCK | SOLUTION | {"tests/test_hw.py": tests, "requirements.txt": line}
    )
    own = read_requirements(load_assignment(tmp_path / "course/assignments/task")).own_folder
    request.addfinalizer(lambda: shutil.rmtree(own, ignore_errors=True))
    if line == "no-such-library":
        assert "nothing is proved" in said and "install task" in said and uses_original(tmp_path)
    else:
        assert "It keeps our runner" in said and ("no builds of twice==0.1" in said) == (
            "=" in line
        )
        assert grade(tmp_path, {"hw.py": WRONG}).score == 1


def test_tests_that_take_a_file_of_any_name_keep_their_own_script(tmp_path):
    tests = """
        import os, unittest
        from gradescope_utils.autograder_utils.decorators import weight
        from gradescope_utils.autograder_utils.files import SUBMISSION_BASE

        class TestHw(unittest.TestCase):
            @weight(1)
            def test_handed_in(self):
                self.assertEqual(os.listdir(SUBMISSION_BASE)[0][:3], "own")
        """
    script = "cd /autograder/source && python3 run_tests.py"
    move_in(tmp_path, STOCK | {"run_autograder": script, "tests/test_hw.py": tests})
    assert grade(tmp_path, {"own.py": RIGHT}).score == 1


def test_the_container_answers_as_a_jupyter_kernel_needs(tmp_path):
    script = """
        #!/usr/bin/env python3
        import errno, os, socket

        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
        try:
            socket.socket(socket.AF_NETLINK, socket.SOCK_RAW)
        except OSError as error:
            with open("results/results.json", "w") as results:
                results.write('{"score": %d}' % (error.errno == errno.EOPNOTSUPP))
        """
    with_script(tmp_path, textwrap.dedent(script).lstrip())
    assert grade(tmp_path, {"hw.py": RIGHT}).score == 1


def test_a_library_is_not_taken_for_the_students_file(tmp_path):
    old = {"run_autograder": "", "q1.py": "import otter.test_files"}
    assert "test_files" not in move_in(tmp_path, old | {"requirements.txt": "otter-grader"})


def test_a_sample_shows_a_difference_that_no_mutant_does(tmp_path):
    bans_imports = """
        grep -q socket hw.py && echo '{"score": 0}' > ../results/results.json && exit
        python3 run_tests.py
        """
    old = STOCK | SOLUTION | {"run_autograder": textwrap.dedent(COPIES_IN) + bans_imports}
    export = {"ann/hw.py": RIGHT, "bo/hw.py": RIGHT + "import socket"}
    said = move_in(tmp_path, old, "--sample", write(tmp_path / "export", export))
    assert "For bo in " in said and uses_original(tmp_path)
    assert grade(tmp_path, {"hw.py": export["bo/hw.py"]}).score == 0


def with_line(line):
    return {"run_autograder": f"{textwrap.dedent(COPIES_IN)}{line}\npython3 run_tests.py"}


@pytest.mark.parametrize(
    ("files", "step"),
    [
        (with_line("grep -q socket hw.py && : > hw.py"), "grep -q socket"),
        (with_line("sed -i '/^if/,$d' hw.py"), "sed -i"),
        (with_line("if [ ! -f notes.txt ]; then exit; fi"), "if ["),
        (with_line("cat hw.py | head -99 > short.py"), "cat hw.py"),
        (with_line('python3 -c "\nimport hw\n"'), "python3 -c"),
        (with_line("ulimit -t 5"), "ulimit"),
        (with_line("python3 run_tests.py"), "just once"),
        (stock_with("stream=f", "stream=f, post_processor=print"), "post_processor"),
        (stock_with('__name__ == "__main__"', '"import os\\n" not in open("hw.py")'), "not in"),
        (stock_with("import unittest", "import unittest, rescoring"), "rescoring"),
        ({"tests/test_late.py": "open('../submission_metadata.json')"}, "test_late.py uses"),
        (with_line("echo Grading.  # It's the suite; no more.\nexport A=1; chmod +x hw.py"), ""),
        (stock_with("suite = ", "import sys; sys.path.append('lib'); suite = "), ""),
    ],
)
def test_a_step_that_may_treat_other_work_differently_is_found(tmp_path, files, step):
    found = Autograder.at(write(tmp_path, STOCK | files)).own_step
    assert step in found if step else not found


@pytest.mark.slow
def test_a_script_with_a_step_of_its_own_gives_the_grades_although_all_that_is_tried_agrees(
    tmp_path,
):
    said = move_in(tmp_path, STOCK | SOLUTION | with_line("grep -q eval hw.py && : > hw.py"))
    assert "run_autograder has `grep -q eval hw.py`" in said
    assert grade(tmp_path, {"hw.py": RIGHT.replace("2 * x", "eval('2 * x')")}).score == 0


WEIGHTED = """
    import pytest, unittest
    from hw import double, sign

    def worth(points):
        def decorate(test):
            test.max_score = points
            return test
        return decorate

    class TestHw{base}:
        @{mark}(7)
        def test_double(self):
            assert double(5) == 10

        @{mark}(2)
        def test_sign(self):
            assert sign(-3) == -1
    """
PLUGIN = """
    import json

    def pytest_terminal_summary(terminalreporter):
        score = 4.5 * len(terminalreporter.stats.get("passed", []))
        json.dump({"tests": [{"score": score, "max_score": 9}]}, open("results.json", "w"))
    """
AS_UNITTEST = WEIGHTED.format(base="(unittest.TestCase)", mark="worth").replace("pytest, ", "")
UNWEIGHTED = WEIGHTED.format(base="", mark="pytest.mark.timeout")
OWN_RUNNER = stock_with(
    "stream=f", "stream=f, post_processor=lambda r: r.update(score=r['score']+5)"
)
OWN_MAIN = textwrap.indent(textwrap.dedent(OWN_RUNNER["run_tests.py"]), "    ").replace(
    '"tests"', '"."'
)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "scores"),
    [
        ({"test_hw.py": WEIGHTED.format(base="", mark="worth")} | SOLUTION, (9, 2)),
        ({"test_hw.py": WEIGHTED.format(base="", mark="pytest.mark.points")}, (9, 2)),
        ({"test_hw.py": AS_UNITTEST, "go.py": "import argparse; JSONTestRunner()"}, (9, 2)),
        ({"test_hw.py": TESTS + OWN_MAIN}, (9, 6)),
        ({"test_hw.py": UNWEIGHTED, "conftest.py": PLUGIN}, (9, 4.5)),
        ({name: text for name, text in OWN_RUNNER.items() if name != "run_autograder"}, (9, 6)),
    ],
)
def test_a_bare_suite_keeps_the_points_that_it_gives_in_its_own_way(tmp_path, files, scores):
    move_in(tmp_path, files)
    forged = {"hw.py": WRONG, "results.json": '{"score": 99}'}
    assert tuple(grade(tmp_path, work).score for work in ({"hw.py": RIGHT}, forged)) == scores


@pytest.mark.slow
def test_a_run_that_lost_rows_does_not_set_the_total(tmp_path):
    passes = needs("pass").replace("from hw import double, sign", "sign = abs")
    files = {"tests/test_a.py": passes.replace("-1, 0, 1", "2, 0, 2"), "solution/hw.py": "A = 1"}
    assert "marked out of 8." in move_in(tmp_path, STOCK | files | with_line("ulimit -t 50"))


@pytest.mark.slow
@pytest.mark.parametrize("solution", [SOLUTION, {}], ids=["solution", "no solution"])
def test_points_that_a_file_with_a_syntax_error_earned_are_kept(tmp_path, solution):
    reads_it = needs('assert "def" in open("hw.py").read()').replace(
        "from hw import double, sign", "sign = lambda x: __import__('hw').sign(x)"
    )
    move_in(tmp_path, STOCK | solution | {"tests/test_hw.py": reads_it})
    assert grade(tmp_path, {"hw.py": "def double(x)"}).score == 3


@pytest.mark.slow
@pytest.mark.parametrize("second", ["hw", "part2"])
def test_a_syntax_error_in_one_exercise_does_not_cost_the_others(tmp_path, second):
    tests = f"""
        import unittest
        from gradescope_utils.autograder_utils.decorators import weight

        class TestParts(unittest.TestCase):
            @weight(3)
            def test_first(self):
                import hw
                self.assertEqual(hw.double(5), 10)

            @weight(2)
            def test_second(self):
                import {second}
                self.assertEqual({second}.sign(5), 1)
        """
    script = STOCK["run_autograder"].replace("hw.py", "*")
    move_in(tmp_path, STOCK | {"tests/test_hw.py": tests, "run_autograder": script})
    assert uses_original(tmp_path) == (second == "part2")
    graded = grade(tmp_path, {"hw.py": "def double(x)", "part2.py": RIGHT})
    assert graded.score == (2 if second == "part2" else 0)


@pytest.mark.slow
def test_starter_code_that_passes_a_test_is_not_kept_as_the_solution(tmp_path):
    starter = RIGHT.replace("return 2 * x", "pass  # TODO")
    said = move_in(tmp_path, {"test_hw.py": TESTS, "hw.py": starter})
    assert "left out as starter code" in said and "now fails past 10 seconds or 512 MB" in said
    assert not (tmp_path / "course/reference/task/hw.py").exists()
    assert grade(tmp_path, {"hw.py": RIGHT}).score == 4


@pytest.mark.slow
def test_copies_of_a_blank_file_prove_nothing(tmp_path):
    tests = """
        def test_it_is_short():
            assert len(open("answer.txt").read()) < 99
        """
    assert "is unproved. There is too little" in move_in(tmp_path, {"test_it.py": tests})


def test_staff_are_asked_for_the_total_of_a_score_that_is_beyond_its_rows(tmp_path):
    with_script(tmp_path, writes('{"score": 50, "tests": [{"score": 1, "max_score": 2}]}'))
    assert "Set total" in grade(tmp_path, {"hw.py": RIGHT}).shown


def test_the_repository_that_setup_clones_is_the_one_that_was_given(tmp_path):
    script = "cd /autograder/course && cp ../submission/hw.py . && python3 base/run_tests.py"
    files = {
        "base/setup.sh": "git clone -b $BRANCH git@example.org:a/course.git /autograder/course",
        "base/run_autograder": f"export PYTHONPATH=.\n{script}",
        "base/run_tests.py": STOCK["run_tests.py"],
        "tests/test_hw.py": TESTS,
    }
    assert "the repository that setup.sh clones" in move_in(tmp_path, files)
    assert grade(tmp_path, {"hw.py": WRONG}).score == 1


@pytest.mark.slow
@pytest.mark.parametrize("place", ["course", "source"])
def test_a_repository_is_taken_for_its_own_clone_only_if_it_then_runs(tmp_path, place):
    script = f"cd /autograder/{place} && cp ../submission/hw.py . && python3 run_tests.py"
    clones = "git clone git@example.org:a/course.git /autograder/course"
    said = move_in(tmp_path, STOCK | {"setup.sh": clones, "run_autograder": script})
    assert ("the repository that setup.sh clones" in said) == (place == "course")
    assert grade(tmp_path, {"hw.py": WRONG}).score == 1


LAUNCHED = {
    "uv": "source $HOME/.local/bin/env; uv -qq sync; uv run --python 3.13 --no-sync go.py",
    "uv by its path": "cd ..; /root/.local/bin/uv run --directory source -m go",
    "poetry": "poetry install --no-root; poetry run python go.py",
    "conda": """
        . /opt/conda/etc/profile.d/conda.sh; eval "$(conda shell.bash hook)"; conda activate cs1
        conda run -n cs1 --no-capture-output python go.py
        """,
}
GO = """
    import json, hw
    json.dump({"score": hw.double(3)}, open("/autograder/results/results.json", "w"))
    """


@pytest.mark.parametrize("kind", all_but_one_slow(LAUNCHED))
def test_a_script_may_start_its_python_through_a_launcher(tmp_path, kind):
    script = f"set -e; cp submission/hw.py source; cd source\n{LAUNCHED[kind]}"
    write(with_script(tmp_path, script), {"original/task/go.py": GO})
    assert grade(tmp_path, {"hw.py": RIGHT}).score == 6


def test_staff_are_told_of_a_library_that_the_script_would_have_installed(tmp_path):
    script = """
        cd submission; uv sync
        uv run hw.py && score=1
        echo "{\\"score\\": ${score:-0}}" > ../results/results.json
        """
    with_script(tmp_path, script, "total = 1")
    assert "did not find twice" in grade(tmp_path, {"hw.py": "import twice"}).shown
    assert "did not find" not in grade(tmp_path, {"hw.py": "1 / 0"}).shown


@pytest.mark.slow
def test_an_image_may_take_its_tests_from_elsewhere_in_the_repository(tmp_path):
    files = {f"image/source/{name}": STOCK[name] for name in ("run_autograder", "run_tests.py")}
    files |= {"image/Dockerfile": "ADD hw1/test_hw.py /autograder/source/tests/"}
    said = move_in(tmp_path, files | {"hw1/test_hw.py": TESTS, "starter/hw.py": "pass"})
    assert "taken for starter code" in said and "taken for a solution" not in said
    assert grade(tmp_path, {"hw.py": WRONG}).score == 1


@pytest.mark.parametrize(
    ("files", "asked"),
    [
        ({"setup.sh": "apt-get install -y jq python3-numpy python3-sklearn"}, "numpy scikit-learn"),
        ({"setup.sh": "conda install -y pandas=1.5 make"}, "pandas"),
        ({"environment.yml": "dependencies:\n- jupyter"}, "ipykernel nbconvert"),
        ({"environment.yml": "dependencies:\n- python=3.9\n- scipy>=1.1"}, "scipy"),
        ({"setup.sh": "pip install uv; uv add twice"}, "twice"),
        ({"setup.sh": "uv sync", "pyproject.toml": "project.dependencies = ['a>1']"}, "a>1"),
        ({"requirements.txt": "--no-binary twice\n--only-binary=:none:\ntwice"}, "twice"),
    ],
)
def test_libraries_are_found_however_the_set_up_asks_for_them(files, asked):
    files = {"run_autograder": "", **files}
    old = Autograder({name: text.encode() for name, text in files.items()})
    assert NeededLibraries(old, {}, "script").of_original == asked.split()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("asked", "needs_old", "score"),
    [("pytest", False, 9), ("pytest", True, 1), ("pytest==1.0", False, 1)],
)
def test_the_original_gets_the_pytest_that_it_needs(
    tmp_path, monkeypatch, request, asked, needs_old, score
):
    marker = f"case_{needs_old}_{score}"  # Libraries are kept by their list, so each has its own.
    write_wheel(tmp_path, marker, {})
    write_wheel(tmp_path, "pytest", {"pytest.py": "__version__ = '1.0'", "_pytest/__init__.py": ""})
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    go = f"""
        import json, hw, pytest
        major = int(pytest.__version__.split(".")[0])
        assert major < 8 or not {needs_old}
        json.dump({{"score": min(major, 9)}}, open("../results/results.json", "w"))
        """
    script = COPIES_IN + "python3 -m pytest --version; python3 go.py"
    set_up = f"pip install {asked} {marker}"
    move_in(tmp_path, {"run_autograder": script, "go.py": go, "setup.sh": set_up})
    own = read_requirements(load_assignment(tmp_path / "course/assignments/task")).own_folder
    request.addfinalizer(lambda: shutil.rmtree(own, ignore_errors=True))
    assert grade(tmp_path, {"hw.py": RIGHT}).score == score


@pytest.mark.parametrize(
    "runner", ["from tool import *", "from tool import *\nif __name__ == '__main__':\n    run()"]
)
def test_a_runner_that_a_test_file_imports_is_not_a_stock_one(runner):
    files = {
        "run_autograder": textwrap.dedent(COPIES_IN) + "python3 test_hw.py",
        "test_hw.py": textwrap.dedent(TESTS) + runner,
        "tool.py": "def run(): pass",
    }
    assert not Autograder({name: text.encode() for name, text in files.items()}).is_stock


@pytest.mark.slow
def test_a_common_library_that_only_students_import_is_installed(tmp_path, monkeypatch, request):
    write_wheel(tmp_path, "parameterized", {"parameterized.py": "TWO = 2"})
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    move_in(tmp_path, STOCK | {"requirements.txt": "parameterized==1.0"})
    own = read_requirements(load_assignment(tmp_path / "course/assignments/task")).own_folder
    request.addfinalizer(lambda: shutil.rmtree(own, ignore_errors=True))
    code = "from parameterized import TWO" + textwrap.dedent(RIGHT).replace("2 * x", "TWO * x")
    assert grade(tmp_path, {"hw.py": code}).score == 4


def test_rows_that_are_worth_more_than_the_total_are_extra_credit(tmp_path):
    rows = [{"score": 8, "max_score": 8}, {"score": 1, "max_score": 4, "visibility": "hidden"}]
    with_script(tmp_path, writes(json.dumps({"tests": rows})), "total = 10")
    assert "9/10" in grade(tmp_path, {"hw.py": RIGHT}).shown
    assert "visible tests: 8/8" in grade(tmp_path, {"hw.py": RIGHT}, "--student-view").shown


@pytest.mark.slow
def test_a_capped_score_is_out_of_the_cap(tmp_path):
    caps = "stream=f, post_processor=lambda r: r.update(score=min(3, r['score']))"
    assert "marked out of 3." in move_in(tmp_path, stock_with("stream=f", caps) | SOLUTION)


ROWS = """
    echo on the console
    cat > results/results.json <<'END'
    {"score": 4.5, "output": "<b>Well done</b>", "execution_time": "0.1", "tests": [
      {"name": "first", "number": 1.1, "score": "2", "max_score": 2, "output": "fine"},
      {"name": "second", "score": 1, "max_score": 4, "output": "a\\n  b", "own": 1},
      {"name": "ZQXV", "score": 3, "max_score": 3, "visibility": "hidden", "output": "ZQXV"}]}
    END
    """


def test_its_results_become_our_rows_with_their_total_and_visibility(tmp_path):
    with_script(tmp_path, ROWS, "total = 10")
    page = tmp_path / "page.html"
    graded = grade(tmp_path, {"hw.py": RIGHT}, "--student-view", "--html", page)
    assert (graded.status, graded.score) == (0, 4.5)
    assert [(row["score"], row["max_score"], row["visibility"]) for row in graded.rows] == [
        (2, 2, "visible"),
        (1, 4, "visible"),
        (3, 3, "hidden"),
        (-1.5, 1, "hidden"),
    ]
    assert "Well done" in graded.shown
    for text in (graded.shown, page.read_text(), graded.results["output"]):
        assert "ZQXV" not in text and "on the console" not in text and "4.5" not in text
    assert "<b>Well" not in page.read_text()
    assert "on the console" in grade(tmp_path, {"hw.py": RIGHT}).shown


def writes(text):
    return f"echo '{text}' > results/results.json"


def test_a_score_with_no_maximum_is_not_taken_for_full_marks(tmp_path):
    with_script(tmp_path, writes('{"tests": [{"score": 1}, {"score": 0}, {"output": "Hello"}]}'))
    statuses = [row["status"] for row in grade(tmp_path, {"hw.py": RIGHT}).rows]
    assert statuses == ["passed", "failed", "passed"]
    with_script(tmp_path, writes('{"score": 2}'))
    assert "what this score is out of" in grade(tmp_path, {"hw.py": RIGHT}).shown


NO_GRADE = {
    "echo oops; exit 4": "ended with status 4, and wrote no results",
    "sleep 60": "ran out of time",
    "python3 -c 'import time; a = b\"a\" * 300_000_000; time.sleep(60)'": "ran out of memory",
    "for n in $(seq 200); do sleep 60 & done; wait": "too many processes",
    "mkfifo results/results.json": "wrote no results",
    writes("{"): "not JSON",
    writes('{"score": NaN}'): "NaN is not a number",
    writes('{"tests": [{"score": "ten"}]}'): "tests[0].score",
    writes('{"tests": [{"score": 1, "visibility": "later"}]}'): "tests[0].visibility",
    writes('{"tests": []}'): "have no score",
}


@pytest.mark.parametrize("script", NO_GRADE)
def test_without_results_the_student_waits_for_staff(tmp_path, script):
    seconds = 1 if script == "sleep 60" else 50
    with_script(tmp_path, script, f"[limits]\ntotal_seconds = {seconds}\nmemory_mb = 128")
    graded = grade(tmp_path, {"hw.py": RIGHT})
    assert graded.status == 3 and NO_GRADE[script] in graded.shown
    assert "no score yet" in graded.rows[0]["output"]


HIDES_ITS_FAILURE = """
    cd submission
    %s && score=1
    echo "{\\"score\\": ${score:-0}}" > ../results/results.json
    """


@pytest.mark.parametrize(
    ("command", "status"),
    [("no-such-compiler hw.py", 3), ("python3 -m no_such_linter hw.py", 3), ("python3 hw.py", 0)],
)
def test_a_tool_that_setup_would_have_installed_costs_no_student_points(tmp_path, command, status):
    with_script(tmp_path, HIDES_ITS_FAILURE % command, "total = 1")
    graded = grade(tmp_path, {"hw.py": "import no_such_module_of_the_students"})
    assert graded.status == status, graded.shown


@pytest.mark.parametrize("name", ["main.py", "week1/hw.py"])
def test_files_keep_the_names_that_the_script_wants(tmp_path, name):
    with_script(tmp_path, HIDES_ITS_FAILURE % f"test -f {name}")
    assert grade(tmp_path, {name: RIGHT}).score == 1


def test_a_renamed_file_gets_the_name_that_the_script_wants(tmp_path):
    with_script(tmp_path, HIDES_ITS_FAILURE % "test -f hw.py")
    graded = grade(tmp_path, {"hw-1.py": RIGHT})
    assert graded.score == 1 and "hw-1.py renamed hw.py" in graded.shown


def test_work_that_earns_points_as_it_came_keeps_that_score(tmp_path):
    with_script(tmp_path, HIDES_ITS_FAILURE.replace("score:-0", "score:-0.25") % "test -f hw.py")
    graded = grade(tmp_path, {"week1/hw.py": RIGHT})
    assert graded.score == 0.25 and "It would get 1." in " ".join(graded.shown.split())


def test_hidden_files_and_archives_reach_the_script_as_they_came(tmp_path):
    command = "grep ann .git/HEAD && test -f .env && tar tf data.tar && ! test -e .DS_Store"
    course = with_script(tmp_path, HIDES_ITS_FAILURE % command, "total = 1")
    for name in ("ann", "bo"):
        files = {"hw.py": RIGHT, ".git/HEAD": name, ".env": "", ".DS_Store": ""}
        work = write(tmp_path / "class" / name, files)
        shutil.make_archive(work / "data", "tar", work / ".git")
    zipped = Path(shutil.make_archive(tmp_path / "ann", "zip", tmp_path / "class/ann"))
    assert [grade(tmp_path, path).score for path in (tmp_path / "class/ann", zipped)] == [1, 1]
    write(tmp_path / "class", {".git/HEAD": "ann"})
    run_grader("batch", "task", tmp_path / "class", "--out", tmp_path / "out", "--course", course)
    with (tmp_path / "out/grades.csv").open(encoding="utf-8-sig") as file:
        assert [row["score"] for row in csv.DictReader(file)] == ["1", "0"]


def test_a_script_that_scales_by_the_total_needs_to_be_given_one(tmp_path):
    script = """
        #!/usr/bin/env python3
        import json
        total = json.load(open("submission_metadata.json"))["assignment"]["total_points"]
        json.dump({"score": float(total) / 2}, open("results/results.json", "w"))
        """
    with_script(tmp_path, script)
    graded = grade(tmp_path, {"hw.py": RIGHT})
    assert graded.status == 3 and "scales by total_points" in graded.shown
    with_script(tmp_path, script, "total = 8")
    assert grade(tmp_path, {"hw.py": RIGHT}).score == 4


def test_the_staffs_copy_is_not_graded_for_a_renamed_file_or_in_silence(tmp_path):
    command = "cp hw.py ../source; cd ../source; python3 -c 'import hw; assert hw.double(3) == 6'"
    write(with_script(tmp_path, HIDES_ITS_FAILURE % command), {"original/task/hw.py": RIGHT})
    assert grade(tmp_path, {"hw-1.py": WRONG}).score == 0
    assert grade(tmp_path, {"week1/hw.py": WRONG}).score == 0
    assert "has its own hw.py" in grade(tmp_path, {"notes.pdf": "a"}).shown


TRIES_TO_GET_OUT = """
    #!/usr/bin/env python3
    import json, os, socket, subprocess

    def works(attempt):
        try:
            attempt()
        except OSError:
            return 0
        return 1

    def fill_the_disk():
        with open("/tmp/large", "wb") as file:
            file.write(bytes(9 << 20))

    attempts = {{
        "read": lambda: open({secret!r}).read(),
        "write": lambda: open({outside!r}, "w"),
        "write to Python": lambda: open(os.__file__, "a"),
        "become root": lambda: (os.setuid(0), open("/proc/1/environ").read()),
        "connect": lambda: socket.create_connection(("127.0.0.1", {port}), 5),
        "signal": lambda: os.kill({pid}, 0),
        "fill the disk": fill_the_disk,
        "control": lambda: open("/autograder/submission/hw.py").read(),
    }}
    tests = [{{"name": name, "score": works(attempt)}} for name, attempt in attempts.items()]
    os.remove("/tmp/large")
    subprocess.Popen(["sh", "-c", "sleep 60; : {marker}"], start_new_session=True)
    json.dump({{"tests": tests}}, open("/autograder/results/results.json", "w"))
    """


@pytest.mark.parametrize("off", ["", "uid"], ids=["as it is", "in a user namespace"])
def test_it_is_confined(tmp_path, off):
    secret = write(tmp_path, {"secret.txt": "a"}) / "secret.txt"
    marker = f"left-behind-{os.getpid()}-{off}"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        script = TRIES_TO_GET_OUT.format(
            secret=str(secret),
            outside=str(tmp_path / "made"),
            port=listener.getsockname()[1],
            pid=os.getpid(),
            marker=marker,
        )
        with_script(tmp_path, script, "[limits]\noutput_kb = 64")
        graded = grade(tmp_path, {"hw.py": RIGHT}, env={"GRADER_SANDBOX_OFF": off})
    assert [row["name"] for row in graded.rows if row["score"]] == ["control"], graded.shown
    assert marker not in subprocess.check_output(["ps", "-ww", "-eo", "args"], text=True)


def test_where_there_is_no_container_it_says_so(tmp_path):
    with_script(tmp_path, writes('{"score": 1}'))
    graded = grade(tmp_path, {"hw.py": RIGHT}, env={"GRADER_SANDBOX_OFF": "seccomp"})
    assert graded.status == 2 and "cannot be run here" in graded.stderr


def test_it_has_a_batch_and_a_package_but_no_kit(tmp_path):
    files, _ = HOME_MADE["a score that rests on who handed it in"]
    said = move_in(tmp_path, files | SOLUTION | {"setup.sh": f"touch {tmp_path}/ran"})
    assert "reads the submission's metadata" in said and not (tmp_path / "ran").exists()

    def run(*arguments):
        return run_grader(*arguments, "--course", tmp_path / "course")

    ends_the_run = "import os; os._exit(1)"
    work = {"Ann/hw.py": WRONG, "Bo/hw.py": WRONG, "Cy/hw.py": "(", "Di/hw.py": ends_the_run}
    run("batch", "task", write(tmp_path / "class", work), "--out", tmp_path / "out")
    with (tmp_path / "out/grades.csv").open(encoding="utf-8-sig") as file:
        scores = [(row["score"], row["max_score"]) for row in csv.DictReader(file)]
    assert scores == [("2", "4"), ("1", "4"), ("0", "4"), ("", "")]

    metadata = write(tmp_path, {"m.json": json.dumps({"users": [{"name": "Ann"}]})}) / "m.json"
    assert grade(tmp_path, {"hw.py": WRONG}, "--metadata", metadata).score == 2
    assert "has no kit" in run("kit", "task", "--out", tmp_path / "kit.zip").stderr
    assert run("package", "task", "--out", tmp_path / "package.zip").returncode == 0
    with zipfile.ZipFile(tmp_path / "package.zip") as package:
        assert {"run_autograder", "setup.sh", "bonus.py"} <= set(package.namelist())


def remove_its_libraries(folder, request):
    own = read_requirements(load_assignment(folder / "course/assignments/task")).own_folder
    request.addfinalizer(lambda: shutil.rmtree(own, ignore_errors=True))


OWN_PROJECTS = {
    "setup.py": """
        from setuptools import setup
        setup(
            name="course-kit",
            version="2.5",
            install_requires=["thrice >= ^0.5"],
            entry_points={"console_scripts": ["mark-it = kit:main"]},
        )
        """,
    "pyproject.toml": """
        [project]
        name = "course-kit"
        version = "2.5"
        dependencies = ["thrice"]
        scripts.mark-it = "kit:main"
        """,
}


@pytest.mark.slow
@pytest.mark.parametrize("settings", OWN_PROJECTS)
def test_a_project_of_the_courses_own_is_as_good_as_installed(
    tmp_path, monkeypatch, request, settings
):
    write_wheel(tmp_path, "thrice", {"thrice.py": "THREE = 3"})
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    kit = """
        import importlib.metadata, thrice

        def main():
            version = float(importlib.metadata.version("course-kit"))
            print('{"score": %s}' % (version * thrice.THREE))
        """
    files = {"setup.sh": "pip install -e /autograder/source", "kit.py": kit}
    files |= {"run_autograder": "mark-it > results/results.json", settings: OWN_PROJECTS[settings]}
    said = move_in(tmp_path, files)
    remove_its_libraries(tmp_path, request)
    assert "thrice.py" not in said and grade(tmp_path, {"hw.py": RIGHT}).score == 7.5


def test_a_wheel_of_the_courses_own_is_as_good_as_installed(tmp_path):
    files = {"setup.sh": "pip3 install /autograder/source/*.whl", "go.py": "import kit"}
    old = write(
        tmp_path / "old", files | {"run_autograder": "python3 source/go.py > results/results.json"}
    )
    write_wheel(old, "kit", {"kit.py": "print('{\"score\": 2}')"})
    assert "kit.py" not in move_in(tmp_path, old)
    assert grade(tmp_path, {"hw.py": RIGHT}).score == 2


@pytest.mark.slow
def test_a_library_that_is_too_old_to_import_costs_no_student_points(
    tmp_path, monkeypatch, request
):
    write_wheel(tmp_path, "ancient", {"ancient.py": "from collections import Mapping"})
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    tests = TESTS.replace("import unittest", "import unittest, ancient")
    files = {"run_autograder": STOCK["run_autograder"] + "wc hw.py", "tests/test_hw.py": tests}
    move_in(tmp_path, STOCK | files | {"requirements.txt": "ancient==1.0"})
    remove_its_libraries(tmp_path, request)
    graded = grade(tmp_path, {"hw.py": RIGHT})
    assert graded.status == 3 and "Ask for a later version" in graded.shown


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ({"run_autograder": "cmp source/key.csv submission/guesses.csv"}, "guesses.csv"),
        (
            {
                "run_autograder": "cp source/given/test_hw.py submission; cd submission; pytest",
                "given/test_hw.py": TESTS,
                "given/hw.py": "",
            },
            "hw.py",
        ),
    ],
)
def test_work_that_is_graded_where_it_lies_has_the_name_that_it_has_there(tmp_path, files, name):
    move_in(tmp_path, files)
    assert load_assignment(tmp_path / "course/assignments/task").file == name


def test_the_files_that_a_script_wants_are_found_by_running_it(tmp_path):
    go = """
        import os
        for part in ("essay", "plan"):
            open(os.path.join("/autograder", "submission", part + ".text"))
        print('{"score": 1}')
        import far_away
        """
    said = move_in(
        tmp_path, {"run_autograder": "python3 source/go.py >results/results.json", "go.py": go}
    )
    assignment = load_assignment(tmp_path / "course/assignments/task")
    assert (assignment.file, *assignment.other_files) == ("essay.text", "plan.text"), said


NEEDS_A_LIBRARY = TESTS.replace("import unittest", "import unittest, rare_library")
COPIES_ALL = STOCK | {"run_autograder": STOCK["run_autograder"].replace("hw.py", "*")}
FINDS_THE_WORK = """
    import rare_library

    def test_double():
        assert rare_library.the_work().double(5) == 10
    """


@pytest.mark.parametrize(
    "files",
    [
        {"test_hw.py": NEEDS_A_LIBRARY},
        {"test_hw.py": NEEDS_A_LIBRARY, "hw.py": RIGHT},
        {"test_hw.py": NEEDS_A_LIBRARY, "hw.py": RIGHT + "assert double(0) == 0"},
        {"test_all.py": FINDS_THE_WORK + "import glob"},
        COPIES_ALL | {"tests/test_hw.py": NEEDS_A_LIBRARY},
        STOCK | {"tests/test_hw.py": NEEDS_A_LIBRARY},
        {
            "run_autograder": "python3 source/go.py 2>/dev/null; "
            "echo '{\"score\": 0}' > results/results.json",
            "go.py": "import rare_library",
        },
    ],
)
def test_work_waits_for_a_missing_module_that_may_be_a_library(tmp_path, files):
    move_in(tmp_path, files)
    graded = grade(tmp_path, {"hw.py": RIGHT})
    assert graded.status == 3 and "If that is a library" in graded.shown


def test_a_starter_file_shows_that_a_missing_module_is_the_students(tmp_path):
    move_in(tmp_path, {"test_hw.py": NEEDS_A_LIBRARY})
    write(tmp_path, {"course/student_template/task/rare_library.py": ""})
    graded = grade(tmp_path, {"hw.py": RIGHT})
    assert graded.status != 3 and graded.score == 0


def test_the_only_module_that_the_tests_lack_needs_no_naming(tmp_path):
    move_in(tmp_path, {"test_hw.py": TESTS})
    assert not uses_original(tmp_path) and grade(tmp_path, {"hw.py": WRONG}).score == 1


@pytest.mark.parametrize("options", [(), ("--file", "hw.py", "--file", "extra.py")])
def test_two_missing_modules_are_graded_and_keep_our_runner_once_named(tmp_path, options):
    tests = TESTS.replace("import unittest", "import unittest, extra")
    said = move_in(tmp_path, {"test_hw.py": tests}, *options)
    assert uses_original(tmp_path) == ("with --file" in said) == (not options)
    assert grade(tmp_path, {"hw.py": WRONG, "extra.py": ""}).score == 1


def test_a_wrong_list_of_files_changes_no_grade_and_tells_the_student_nothing(tmp_path):
    command = (
        "cp *.py ../source; cd ../source; python3 -c 'import hw, work; assert work.double(3) == 6'"
    )
    write(with_script(tmp_path, HIDES_ITS_FAILURE % command), {"original/task/hw.py": "GIVEN = 1"})
    graded = grade(tmp_path, {"work.py": RIGHT})
    assert graded.score > 0 and "hw.py" not in graded.shown.partition("For staff")[0]


def test_a_bare_suite_never_grades_or_speaks_of_the_copy_that_it_removes(tmp_path):
    tests = """
        def test_a():
            import a
        def test_b():
            import b
        """
    files = {"tests/test_all.py": tests, "a.py": "", "b.py": "", "tests/b.py": ""}
    move_in(tmp_path, files, "--file", "a.py", "--file", "b.py")
    manifest = 'runner = "original"\nfile = "a.py"\nother_files = ["b.py"]'
    write(tmp_path, {"course/assignments/task/assignment.toml": manifest})
    graded = grade(tmp_path, {"a.py": "A = 1"})
    assert graded.score == 1 and "own" not in graded.shown


def test_the_sample_that_earns_most_is_taken_for_the_solution(tmp_path):
    said = move_in(tmp_path, STOCK | {"tries/bad/hw.py": WRONG, "tries/flawless/hw.py": RIGHT})
    assert "The solution gets 4" in said
    assert "2 * x" in (tmp_path / "course/reference/task/hw.py").read_text()


def test_rows_with_no_maximum_are_not_taken_for_full_marks(tmp_path):
    results = json.dumps({"tests": [{"score": 2}, {"score": 0}]})
    with_script(tmp_path, f"echo '{results}' > results/results.json")
    assert "does not say what this score is out of" in grade(tmp_path, {"hw.py": WRONG}).shown


@pytest.mark.parametrize("line", ["-e ./kit", "./kit"])
def test_a_project_that_the_requirements_name_is_as_good_as_installed(tmp_path, line):
    files = {"setup.sh": "pip3 install -r requirements.txt", "requirements.txt": line}
    files["kit/setup.py"] = f"open({str(tmp_path / 'ran')!r}, 'w')"
    files["tests/test_hw.py"] = TESTS.replace("import unittest", "import unittest, checks")
    said = move_in(tmp_path, STOCK | files | {"kit/src/checks.py": ""})
    run_grader("install", "task", "--course", tmp_path / "course")
    assert "asks for" not in said and not (tmp_path / "ran").exists()
    assert grade(tmp_path, {"hw.py": RIGHT}).score == 4


@pytest.mark.slow
def test_a_library_is_known_by_the_modules_that_it_installs(tmp_path, monkeypatch, request):
    write_wheel(tmp_path, "4tools", {"spanner.py": ""})
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    tests = TESTS.replace("import unittest", "import spanner, unittest")
    said = move_in(tmp_path, {"setup.sh": "pip install 4tools", "tests/test_hw.py": tests})
    remove_its_libraries(tmp_path, request)
    assert "spanner.py" not in said and grade(tmp_path, {"hw.py": RIGHT}).score == 4


@pytest.mark.parametrize("scripts", [STOCK, {}])
def test_a_suite_that_starts_only_natively_is_graded_natively(tmp_path, scripts):
    tests = TESTS.replace("import unittest", "import unittest, solution.hw")
    move_in(
        tmp_path, scripts | {"tests/test_hw.py": tests, "solution/hw.py": "double = sign = str"}
    )
    assert grade(tmp_path, {"hw.py": RIGHT}).score == 4


def test_a_file_that_the_script_removes_is_not_one_that_it_wants(tmp_path):
    said = move_in(tmp_path, {"run_autograder": 'rm "$PWD/sub"mission/"$(echo notes)".txt'})
    assert "notes.txt" not in said


def test_a_module_that_the_work_builds_on_stays_the_courses(tmp_path):
    base = "class Shape:\n    def area(self):\n        pass\n"
    files = {"test_hw.py": TESTS.replace("import unittest", "import unittest, shapes")}
    work = "import shapes\n" + textwrap.dedent(RIGHT)
    said = move_in(tmp_path, files | {"shapes.py": base, "hw.py": work})
    assert "hand in shapes.py" not in said and grade(tmp_path, {"hw.py": work}).score == 4


def test_a_sample_that_earns_points_shows_which_file_students_hand_in(tmp_path):
    go = """
        import runpy
        name = "h" + "w" + ".py"
        unused = "notes.py"
        print('{"score": %d}' % runpy.run_path("work/" + name)["double"](2))
        """
    script = "cp -r submission/ work; python3 source/go.py > results/results.json"
    sample = write(tmp_path / "sample", {"hw.py": RIGHT}) / "hw.py"
    move_in(tmp_path, {"run_autograder": script, "go.py": go}, "--sample", sample)
    assert load_assignment(tmp_path / "course/assignments/task").file == "hw.py"


def test_a_solution_among_the_tests_is_known_by_the_file_that_tests_it(tmp_path):
    assert "The solution gets 4" in move_in(
        tmp_path, {"tests/test_hw.py": TESTS, "tests/hw.py": RIGHT}
    )
    assert grade(tmp_path, {"hw.py": WRONG}).score == 1
