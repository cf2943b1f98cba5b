"""The same stand-in as `codeskulptor`, under its desktop name."""

from codeskulptor import file2url, set_timeout

__all__ = ["file2url", "set_timeout"]
