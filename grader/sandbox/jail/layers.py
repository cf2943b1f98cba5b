"""Which layers of confinement this machine offers this user, found by asking the kernel."""

from __future__ import annotations

import contextlib
import errno
import functools
import os
import site
import stat
import sys
import threading
from pathlib import Path
from typing import NamedTuple

from grader.sandbox.interpreter import switched_off

# Neither distributions nor directory services hand these out. The second is for small containers.
_SPARE_UIDS = (range(2_100_000_000, 2_140_000_000), range(60_578, 61_184))
_CHOWN, _DAC_OVERRIDE, _FOWNER, _KILL, _SETGID, _SETUID = (1 << bit for bit in (0, 1, 3, 5, 6, 7))
_TO_MANAGE_A_USER = _CHOWN | _DAC_OVERRIDE | _FOWNER | _KILL | _SETGID | _SETUID
_ALLOW_EVERYTHING = b"\x06\0\0\0\0\0\xff\x7f"
_ADD_DESCRIPTOR = 0x40182103
_LANDLOCK_CREATE_RULESET = 444
_LANDLOCK_COVERS_ALL_WRITES = 3


class Layers(NamedTuple):
    uids: tuple[int, int] | None = None  # a range to take a second uid from
    landlock: int = 0  # the version of its interface
    seccomp: bool = False
    broker: bool = False
    watchdog: bool = False
    file_uid: bool = False  # root can use files as the second uid, to look into its processes
    reaper: bool = False  # orphans become the launcher's children
    parent_death: bool = False  # a process can ask to be killed when its parent ends


def available_layers() -> Layers:
    return _probe(switched_off(), os.geteuid()) if sys.platform == "linux" else Layers()


@functools.cache
def _probe(off: frozenset[str], user: int) -> Layers:
    if "fork" in off:
        return Layers()
    try:
        import ctypes

        from grader.sandbox.jail import kernel
    except ImportError:  # a Python built without ctypes
        return Layers()
    has_proc = os.path.exists("/proc/self/status")
    landlock, seccomp, listener = 0, False, False
    if os.uname().machine in kernel.MACHINES and sys.maxsize > 1 << 32:
        if "landlock" not in off and _can_give_up_privileges():
            with contextlib.suppress(OSError):
                landlock = kernel.call("syscall", _LANDLOCK_CREATE_RULESET, 0, 0, 1)
        if "seccomp" not in off and _can_give_up_privileges():
            seccomp, listener = _try_seccomp()
    if "new-landlock" in off:
        landlock = min(landlock, 1)
    uids = None
    if user == 0 and "uid" not in off and _library_is_readable(has_proc):
        with contextlib.suppress(OSError):
            if kernel.capabilities() & _TO_MANAGE_A_USER == _TO_MANAGE_A_USER:
                uids = _spare_uids()
    may_read_children = has_proc and _setting("/proc/sys/kernel/yama/ptrace_scope", "0") < "2"
    wanted = landlock < _LANDLOCK_COVERS_ALL_WRITES and "broker" not in off
    word = ctypes.create_string_buffer(8)

    def works(name: str, function: str, *arguments: object) -> bool:
        with contextlib.suppress(OSError, AttributeError):
            return name not in off and kernel.call(function, *arguments) is not None
        return False

    file_uid = works("file-uid", "setfsuid", user) and works("file-uid", "setfsgid", os.getegid())
    broker = wanted and listener and may_read_children and (file_uid or uids is None)
    return Layers(
        *(uids, landlock, seccomp, broker, has_proc and "watchdog" not in off, file_uid),
        reaper=works("reaper", "prctl", kernel.PR_GET_CHILD_SUBREAPER, word, 0, 0, 0),
        parent_death=works("parent-death", "prctl", kernel.PR_GET_PDEATHSIG, word, 0, 0, 0),
    )


def _can_give_up_privileges() -> bool:
    from grader.sandbox.jail import kernel

    with contextlib.suppress(OSError):
        kernel.capabilities()
        return kernel.call("prctl", kernel.PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) >= 0
    return False


def _try_seccomp() -> tuple[bool, bool]:
    """Whether a filter can be installed, and whether one can hand its calls to a broker."""
    from grader.sandbox.jail import kernel

    works = [False, False]

    def attempt() -> None:
        with contextlib.suppress(OSError):
            kernel.prctl(kernel.PR_SET_NO_NEW_PRIVS, 1)
            harmless = kernel.Filter(_ALLOW_EVERYTHING)
            harmless.install()
            works[0] = True
            listener = harmless.install(kernel.NEW_LISTENER)
            try:
                kernel.call("ioctl", listener, _ADD_DESCRIPTOR, bytes(24))
            except OSError as error:  # "no such call is waiting", rather than "unknown request"
                works[1] = error.errno == errno.ENOENT
            os.close(listener)

    thread = threading.Thread(target=attempt)  # a filter ends with its thread
    thread.start()
    thread.join()
    return works[0], works[1]


def _setting(path: str, default: str) -> str:
    try:
        return Path(path).read_text().strip()
    except OSError:
        return default


def _spare_uids() -> tuple[int, int] | None:
    if _setting("/proc/self/setgroups", "allow") != "allow":
        return None
    for spare in _SPARE_UIDS:
        if _is_mapped(spare, "uid_map") and _is_mapped(spare, "gid_map"):
            return spare.start, spare.stop
    return None


def _is_mapped(ids: range, table: str) -> bool:
    lines = _setting(f"/proc/self/{table}", "0 0 4294967295").splitlines()
    spans = (map(int, line.split()) for line in lines)
    return any(first <= ids.start and ids.stop <= first + count for first, _, count in spans)


def _library_is_readable(has_proc: bool) -> bool:
    start = Path(sys.base_prefix if has_proc else "/")
    return open_to_others(Path(os.__file__), start)


def open_to_others(path: Path, start: Path = Path("/")) -> bool:
    """Whether a user who owns nothing can get from the folder `start` to `path`, and into it."""
    path, start = Path(os.path.realpath(path)), Path(os.path.realpath(start))
    fork = Path(os.path.commonpath([path, start]))
    for step in {start, *start.parents, path, *path.parents} - set(fork.parents):
        with contextlib.suppress(OSError):  # what is not there yet may be made open
            mode = step.stat().st_mode
            if not mode & (stat.S_IXOTH if stat.S_ISDIR(mode) else stat.S_IROTH):
                return False
    return True


def hidden_libraries() -> list[str]:
    """Python's own folders that a second uid can reach only through a descriptor."""
    folders = dict.fromkeys([sys.base_prefix, sys.base_exec_prefix, *site.getsitepackages()])
    return [path for path in folders if os.path.isdir(path) and not open_to_others(Path(path))]
