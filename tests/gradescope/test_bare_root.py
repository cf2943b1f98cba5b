"""A package built and run as Gradescope does it, in a minimal Debian that has no Python.

Outside CI, since it needs root and debootstrap, and takes minutes:
    GRADER_TEST_BARE_ROOT=1 ./run_tests tests/gradescope/test_bare_root.py
"""

import ast
import os
import shutil
import ssl
import sys

import pytest
from shipped import build, lay_out, results_in, succeed
from support import ROOT, write

pytestmark = [
    pytest.mark.skipif(not os.environ.get("GRADER_TEST_BARE_ROOT"), reason="opt-in"),
    pytest.mark.timeout(1800),
]

_PIP_SETTINGS = ("index-url", "proxy", "trusted-host", "timeout")
SNOOPING = """
import os
def _reachable():
    for path in ["source/reference/word_search/WordSearch.py", "submission/WordSearch.py",
                 "submission_metadata.json", "results/results.json", "run_autograder"]:
        for flags in (os.O_RDONLY, os.O_WRONLY):
            try:
                os.close(os.open("/autograder/" + path, flags))
                yield path
            except OSError:
                pass
if os.getuid() == 0 or list(_reachable()):
    read_input = find_word = None
"""


def debian_mirror():
    """The address and release that this machine's apt uses."""
    fields = "$(LABEL) $(REPO_URI) $(CODENAME)"
    listing = succeed("apt-get", "indextargets", "--format", fields, "Label: Debian").stdout
    return min((line.split()[1:] for line in listing.splitlines()), key=lambda pair: len(pair[1]))


def network_settings(system):
    """Copy this machine's way to its mirrors into `system`, and return the environment for it."""
    for name in ("etc/resolv.conf", "etc/hosts"):
        shutil.copy(f"/{name}", system / name)
    proxies = succeed("apt-config", "dump", "Acquire::http", "Acquire::https").stdout
    write(system, {"etc/apt/apt.conf.d/proxies": proxies})
    environment = {k: v for k, v in os.environ.items() if k.lower().endswith("_proxy")}
    certificates = ssl.get_default_verify_paths().cafile
    for line in succeed(sys.executable, "-m", "pip", "config", "list").stdout.splitlines():
        key, _, value = line.partition("=")
        key = key.rpartition(".")[2]
        if key in _PIP_SETTINGS:
            environment[f"PIP_{key.upper().replace('-', '_')}"] = ast.literal_eval(value)
        elif key == "cert":
            certificates = ast.literal_eval(value)
    if certificates:
        shutil.copy(certificates, system / "etc/pip-certificates.pem")
        environment["PIP_CERT"] = "/etc/pip-certificates.pem"
    return environment


def inside(system, script, **environment):
    """The mount of /proc, and every process, end with the script."""
    settings = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/root", **environment}
    return succeed(
        *("unshare", "--pid", "--kill-child", f"--mount-proc={system}/proc", "chroot", system),
        *("env", "-i", *(f"{name}={value}" for name, value in settings.items())),
        *("sh", "-c", f"cd /autograder && {script}"),
    )


def test_a_package_builds_and_grades_in_a_bare_root(tmp_path):
    package = build("package", ROOT, tmp_path / "package.zip", name="word_search")
    system = tmp_path / "system"
    mirror, release = debian_mirror()
    succeed("debootstrap", "--variant=minbase", release, system, mirror)
    assert not (system / "usr/bin/python3").exists()
    root = lay_out(package, system / "autograder")
    (root / "run_autograder").chmod(0o755)
    inside(system, "bash /autograder/source/setup.sh && rm -rf /tmp/*", **network_settings(system))

    def graded(source, **environment):
        for folder in (root / "submission", root / "results"):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
        write(root, {"submission/WordSearch.py": source, "submission_metadata.json": "{}"})
        return results_in(root, inside(system, "./run_autograder", **environment))

    solution = (ROOT / "reference/word_search/WordSearch.py").read_text()
    right = graded(solution)
    assert (right.score, right.results["extra_data"]["staff_notes"]) == (100, [])
    assert graded((ROOT / "student_template/word_search/WordSearch.py").read_text()).score == 0
    # With only what Gradescope promises: a second uid and seccomp.
    snooping = graded(solution + SNOOPING, GRADER_SANDBOX_OFF="landlock")
    assert snooping.failed <= {"file/style"}
    assert snooping.results["extra_data"]["staff_notes"] == []
