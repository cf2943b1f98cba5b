"""`grader doctor` reports what its trials really found."""

import contextlib
import re
import sys

import pytest

from grader.sandbox.doctor import Doctor
from grader.sandbox.jail import protections


def doctor(setting, off=""):
    process = setting.start("-m", "grader", "doctor", off=off)
    shown = process.communicate(timeout=200)[0]
    found = re.findall(r"^  (holds|partly|FAILS) +(.+)$", shown, re.MULTILINE)
    assert len(found) == 8, shown
    return process.returncode, {promise: state for state, promise in found if state != "holds"}


def test_every_promise_holds(setting):
    without_landlock = {protections.READ: "partly"} if setting.name == "root" else {}
    assert doctor(setting) == (0, without_landlock)
    assert not list(setting.temporary.iterdir())


@pytest.mark.parametrize("setting", ["root"], indirect=True)
def test_a_missing_layer_is_named_by_the_promises_it_breaks(setting):
    status, states = doctor(setting, off="seccomp")
    assert status == 1
    assert states[protections.NETWORK] == states[protections.LINGER] == "FAILS"
    assert protections.SIGNAL not in states


@pytest.mark.skipif(sys.platform != "linux", reason="the trials fork")
def test_every_trial_gets_through_when_nothing_stops_it(monkeypatch):
    monkeypatch.setenv("GRADER_SANDBOX_OFF", "uid,landlock,seccomp,watchdog")
    assert len(protections.missing_protections()) == 8
    with contextlib.ExitStack() as stack:
        trials = Doctor(stack)
        assert not trials.stops_reading(0o700)
        others = [name for name in vars(Doctor) if re.match("stops_(?!reading)", name)]
        assert len(others) == 7
        assert [name for name in others if getattr(trials, name)()] == []


def test_a_uid_alone_protects_only_closed_folders(setting, monkeypatch):
    monkeypatch.setenv("GRADER_SANDBOX_OFF", "landlock" if setting.name == "root" else "")
    assert protections.missing_protections([setting.private / "results.json"]) == []
    exposed = protections.broken_promises([setting.public])
    assert exposed == ([protections.READ] if setting.name == "root" else [])
