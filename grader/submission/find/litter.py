"""What operating systems, editors and tools leave beside a student's work."""

from __future__ import annotations

from collections.abc import Iterable

VENV_MARKER = "pyvenv.cfg"
# Only these parts of a virtual environment are litter: some students keep their work in its root.
VENV_FOLDERS = frozenset({"bin", "etc", "include", "lib", "lib64", "scripts", "share"})

_NAMES = frozenset(
    {"__macosx", "__pycache__", "node_modules", "site-packages", "thumbs.db", "desktop.ini"}
)


def is_litter(name: str) -> bool:
    """Whether a file or folder of this name is litter wherever it lies."""
    return name.startswith((".", "~$")) or name.endswith("~") or name.lower() in _NAMES


def without_litter(paths: Iterable[str]) -> list[str]:
    split = {path: path.split("/") for path in paths}
    venvs = {"/".join(parts[:-1]) for parts in split.values() if parts[-1] == VENV_MARKER}

    def in_venv(parts: list[str]) -> bool:
        return parts[-1] == VENV_MARKER or any(
            part.lower() in VENV_FOLDERS and "/".join(parts[:index]) in venvs
            for index, part in enumerate(parts[:-1])
        )

    return [
        path
        for path, parts in split.items()
        if not any(map(is_litter, parts)) and not (venvs and in_venv(parts))
    ]
