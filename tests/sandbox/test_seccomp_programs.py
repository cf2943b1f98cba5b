"""The filters for both processors, run in a small interpreter, since a machine has only one."""

import struct

import pytest

from grader.sandbox.jail import seccomp, syscalls

ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
I386 = 0x40000003
VERDICTS = {0x7FFF0000: "allowed", 0x7FC00000: "brokered", 0x50001: "refused", 0x50026: "unknown"}
GLIBC_FORK, GLIBC_THREAD, NEW_USER_NAMESPACE = 0x1200011, 0x3D0F00, 0x10000000

pytestmark = pytest.mark.parametrize("machine", ARCHITECTURES)


def verdict(program, architecture, number, *arguments):
    data = struct.pack("IIQ6Q", number, architecture, 0, *(*arguments, 0, 0, 0, 0, 0, 0)[:6])
    steps = list(struct.iter_unpack("HBBI", program))
    at = register = 0
    while (step := steps[at])[0] != 0x06:
        code, if_true, if_false, value = step
        if code == 0x20:
            (register,) = struct.unpack_from("I", data, value)
        elif code == 0x54:
            register &= value
        else:
            at += if_true if {0x15: register == value, 0x35: register >= value}[code] else if_false
        at += 1
    return VERDICTS.get(step[3], "other")


@pytest.mark.parametrize("own", [True, False])
def test_only_listed_calls_get_through(machine, own):
    program = seccomp.for_host(own_uid=own, own_signals=own, own_truncation=own, machine=machine)
    harmless = set(syscalls.harmless(machine).values())
    judged = set(syscalls.judged(machine).values())
    for number in {*range(600), 0x40000000, 0xFFFFFFFF} - judged:
        expected = "allowed" if number in harmless else "unknown"
        assert verdict(program, ARCHITECTURES[machine], number) == expected
    assert {verdict(program, I386, number) for number in harmless} == {"unknown"}


def test_arguments_decide(machine):
    host = seccomp.for_host(own_uid=False, own_signals=False, own_truncation=True, machine=machine)
    worker, broker = seccomp.for_worker(machine), seccomp.for_broker(machine)
    for program, name, arguments, expected in [
        (host, "clone", [GLIBC_FORK], "allowed"),
        (host, "clone", [GLIBC_FORK | NEW_USER_NAMESPACE], "refused"),
        (host, "kill", [0, 9], "allowed"),
        (host, "kill", [2**64 - 1, 9], "refused"),
        (host, "socket", [2, 1], "refused"),
        (host, "mmap", [0, 4096, 3, 0x21], "allowed"),
        (host, "mmap", [0, 1 << 32, 3, 0x21], "refused"),
        (host, "mmap", [0, 1 << 20, 3, 0x22], "allowed"),
        (host, "prctl", [4, 0], "refused"),
        (host, "prctl", [1, 0], "refused"),
        (host, "seccomp", [1, 8], "refused"),
        (worker, "clone", [GLIBC_THREAD], "allowed"),
        (worker, "clone", [GLIBC_FORK], "refused"),
        (broker, "openat", [0, 0, 0o2000000], "allowed"),
        *((broker, "openat", [0, 0, flag], "brokered") for flag in (1, 2, 0o100, 0o1000)),
        (broker, "renameat2", [], "brokered"),
    ]:
        number = syscalls.judged(machine)[name]
        assert verdict(program, ARCHITECTURES[machine], number, *arguments) == expected, name
