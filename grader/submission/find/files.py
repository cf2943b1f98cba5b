"""Reading a file or a folder from disk."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from pathlib import Path

from grader.model.errors import UsageError
from grader.submission.find.litter import VENV_FOLDERS, VENV_MARKER, is_litter
from grader.submission.find.unpacking import Allowance, check_depth, unpack
from grader.submission.model import Files


def read_files(path: Path) -> Files:
    """Everything in a file, folder or zip, with zips unpacked and litter left out."""
    allowance = Allowance()
    try:
        mode = path.stat().st_mode
        if stat.S_ISREG(mode):
            found = [(path.name, path)]
        elif stat.S_ISDIR(mode):
            root = path.resolve()
            found = list(_walk(root, root, "", allowance))
        else:
            raise UsageError(f"{path}: not a file, a folder or a zip")
        return unpack({name: _read(name, file, allowance) for name, file in found}).files
    except (FileNotFoundError, NotADirectoryError) as error:
        raise UsageError(f"{error.filename}: no such file or folder") from None
    except OSError as error:
        raise UsageError(f"{error.filename or path}: {error.strerror}") from None


def _walk(
    root: Path, folder: Path, prefix: str, allowance: Allowance
) -> Iterator[tuple[str, Path]]:
    check_depth(prefix)
    entries = {}
    with os.scandir(folder) as listing:
        for entry in listing:
            allowance.take_entries(1)
            entries[entry.name] = entry
    for name, entry in sorted(entries.items()):
        if is_litter(name) or (VENV_MARKER in entries and name.lower() in VENV_FOLDERS):
            continue
        # Resolving shows where a link, or a Windows junction, really leads.
        target = Path(os.path.realpath(entry.path))
        if not target.is_relative_to(root):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(root, folder / name, f"{prefix}{name}/", allowance)
        elif os.path.isfile(target):
            yield prefix + name, target


def _read(name: str, file: Path, allowance: Allowance) -> bytes:
    size = file.stat().st_size
    allowance.take_file(name, size)
    with file.open("rb") as stream:
        return stream.read(size)
