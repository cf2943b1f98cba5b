"""The limits that the kernel has no setting for: those on a host and all it starts, in sum."""

from __future__ import annotations

import os
import stat

from . import kernel
from .limits import HostState

MAX_PROCESSES = 4  # a host and its worker are two
MAX_THREADS = 128
MAX_FILES = 2000
_MAX_LOOKS_UNSEEN = 3
_DISK_IN_FILES = 4  # times the limit on one file
_MEMORY_SHARE = 1.5  # of one process's limit, for all of a launcher's students
_SOCKET_BYTES = 256 << 10
_FILTER_BYTES = 16 << 10
_GONE = (FileNotFoundError, ProcessLookupError, NotADirectoryError)


def _read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read()


def _figure(table: bytes, name: bytes) -> int:
    _, found, rest = table.partition(b"\n%b:" % name)
    return int(rest.split(None, 1)[0]) if found else 0


class _Usage:
    def __init__(self, state: HostState, pids: list[int]) -> None:
        self.state = state
        self.processes = len(pids)
        self.threads = self.resident = self.in_kernel = self.files = 0
        self.unseen = False
        self._tasks: list[str] = []
        self._disk: dict[tuple[int, int] | bytes, int] = {}
        self._measure_folder()
        with kernel.ActingAs(state.uid):
            for pid in pids[:MAX_PROCESSES]:
                try:
                    self._measure_process(pid)
                except (*_GONE, PermissionError):  # it is on its way out
                    continue

    def _measure_process(self, pid: int) -> None:
        task = f"/proc/{pid}"
        status = _read(f"{task}/status")
        self.threads += (threads := _figure(status, b"Threads"))
        if b"\nVmRSS:" not in status:
            # It is ending, or its first thread has left so that the others cannot be measured.
            self.unseen |= threads > 1
            return
        self._tasks.append(task)
        self.resident += _figure(status, b"VmRSS") << 10
        self.in_kernel += _figure(status, b"VmPTE") << 10
        self.in_kernel += _figure(status, b"Seccomp_filters") * _FILTER_BYTES
        for fd in os.listdir(f"{task}/fd"):
            try:
                file = os.stat(f"{task}/fd/{fd}")
            except _GONE:
                continue
            if stat.S_ISSOCK(file.st_mode):
                self.in_kernel += _SOCKET_BYTES
            elif not file.st_nlink:
                self._disk[file.st_dev, file.st_ino] = file.st_blocks * 512
        # A mapping keeps a removed file too, but does not tell its size.
        places = (b"/memfd:", os.fsencode(self.state.folder))
        sized = {key[1] for key in self._disk if isinstance(key, tuple)}
        for line in _read(f"{task}/maps").split(b" (deleted)\n")[:-1]:
            *_, inode, path = line.rpartition(b"\n")[2].split(None, 5)
            if path.startswith(places) and int(inode) not in sized:
                self._disk[inode] = self.state.file_bytes

    def _measure_folder(self) -> None:
        pending = [self.state.folder]
        while pending:
            try:
                with os.scandir(pending.pop()) as entries:
                    for entry in entries:
                        self.files += 1
                        if self.files > MAX_FILES:
                            return
                        self._measure_entry(entry, pending)
            except _GONE:
                continue
            except OSError:  # locked or absurdly deep, so it could hold anything
                self.files = MAX_FILES + 1
                return

    def _measure_entry(self, entry: os.DirEntry[str], pending: list[str]) -> None:
        try:
            file = entry.stat(follow_symlinks=False)
        except _GONE:
            return
        self._disk[file.st_dev, file.st_ino] = file.st_blocks * 512
        if stat.S_ISDIR(file.st_mode):
            pending.append(entry.path)

    def excess(self) -> str:
        too_many = self.processes > MAX_PROCESSES or self.threads > MAX_THREADS
        if too_many or self.state.looks_unseen > _MAX_LOOKS_UNSEEN:
            return "processes"
        too_large = sum(self._disk.values()) > _DISK_IN_FILES * self.state.file_bytes
        return "disk" if too_large or self.files > MAX_FILES else ""

    def memory_counting_shared_pages_once(self) -> int:
        total = self.in_kernel
        with kernel.ActingAs(self.state.uid):
            for task in self._tasks:
                try:
                    total += _figure(_read(f"{task}/smaps_rollup"), b"Pss") << 10
                except OSError:
                    if not os.path.exists("/proc/self/smaps_rollup"):
                        return self.in_kernel + self.resident
        return total


def offenders(hosts: list[HostState]) -> dict[int, str]:
    """The hosts to end, each with "processes", "disk" or "memory"."""
    groups: dict[int, list[int]] = {state.pid: [] for state in hosts}
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        try:
            groups.get(os.getpgid(pid), []).append(pid)
        except OSError:
            continue
    usages = [_Usage(state, groups[state.pid]) for state in hosts]
    for usage in usages:
        usage.state.looks_unseen = usage.state.looks_unseen + 1 if usage.unseen else 0
    found = {usage.state.pid: reason for usage in usages if (reason := usage.excess())}
    allowed = _MEMORY_SHARE * max(state.memory_bytes for state in hosts)
    if not found and sum(usage.resident + usage.in_kernel for usage in usages) > allowed:
        exact = {usage.state.pid: usage.memory_counting_shared_pages_once() for usage in usages}
        if sum(exact.values()) > allowed:
            found[max(exact, key=exact.__getitem__)] = "memory"
    return found
