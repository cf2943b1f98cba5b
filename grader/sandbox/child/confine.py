"""Limits that a process puts on itself before any student code runs."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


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


def host(order: dict[str, Any], folder: str) -> None:
    """Called in a new host."""
    limit_resources(order["memory_bytes"], order["file_bytes"])


def worker() -> None:
    """Called in a new worker."""
