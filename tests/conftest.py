import collections
import contextlib
import os
import signal
import sys
import tempfile
from pathlib import Path

import pytest
from confined import Setting, install_python

from grader.sandbox.jail.layers import available_layers


def pytest_configure(config):
    """One cache for the whole run, and not the user's own."""
    if not hasattr(config, "workerinput"):
        folder = tempfile.TemporaryDirectory(prefix="grader-cache-")
        config.add_cleanup(folder.cleanup)
        os.environ["GRADER_CACHE"] = folder.name


@contextlib.contextmanager
def open_folder():
    """pytest's own folders are closed to other users, which would do the sandbox's job for it."""
    with tempfile.TemporaryDirectory(prefix="confinement-", dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder).resolve()


@pytest.fixture(scope="session")
def reachable_python():
    with open_folder() as folder:
        yield install_python(folder)


@pytest.fixture(params=["root", "user"])
def setting(request):
    layers = available_layers()
    if sys.platform != "linux" or not layers.seccomp:
        pytest.skip("needs seccomp")
    if request.param == "root" and not layers.uids:
        pytest.skip("needs root")
    if request.param == "user" and not layers.landlock:
        pytest.skip("needs Landlock")
    switch_user = request.param == "user" and os.geteuid() == 0
    prefix = request.getfixturevalue("reachable_python") if switch_user else None
    with open_folder() as folder:
        made = Setting(request.param, folder, prefix)
        yield made
        for pid in made.students():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)


# Each case of their tables is a whole grading. CI runs every third case, and `-m slow` the rest.
SAMPLED = {
    *("test_accidents.py", "test_existing_suites.py", "test_inside.py", "test_checks.py"),
    *("test_kit.py", "test_verify.py", "test_command.py", "test_course_idioms.py"),
    *("test_machine_trouble.py", "test_fairness.py", "test_gradescope_run.py", "test_package.py"),
    *("test_command_line.py", "test_running.py", "test_differential.py", "test_moving_in.py"),
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    seen = collections.Counter()
    for item in items:
        if item.path.name in SAMPLED:
            if seen[item.path, item.originalname] % 3:
                item.add_marker(pytest.mark.slow)
            seen[item.path, item.originalname] += 1
