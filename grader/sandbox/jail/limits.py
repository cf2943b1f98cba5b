"""The limits of a host that need nothing of Linux."""

from __future__ import annotations


def limit_resources(memory_bytes: int, file_bytes: int) -> None:
    try:
        import resource
    except ImportError:
        return
    for name, most in (("AS", memory_bytes), ("FSIZE", file_bytes), ("CORE", 0), ("NOFILE", 256)):
        try:
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (most, most))
        except (OSError, ValueError):  # macOS refuses some, and a lower limit may be in force
            continue


class HostState:
    """A host, as its launcher knows it. Its pid is also that of its process group."""

    def __init__(self, folder: str, trusted: bool, memory_bytes: int, file_bytes: int) -> None:
        self.folder = folder
        self.trusted = trusted
        self.memory_bytes = memory_bytes
        self.file_bytes = file_bytes
        self.pid = 0
        self.uid: int | None = None
        self.listener: int | None = None
        self.offence = ""  # why the watchdog ended it
        self.looks_unseen = 0  # in a row, in which the watchdog could not measure it
        self.held: list[int] = []  # descriptors to close when it ends
