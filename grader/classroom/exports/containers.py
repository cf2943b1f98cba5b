"""Listing and reading an export, zipped or unpacked. Nothing is extracted to disk."""

from __future__ import annotations

import os
import re
import stat
import unicodedata
import zipfile
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from grader.classroom.exports.model import Entry
from grader.submission.find.litter import is_litter
from grader.submission.limits import MAX_FOLDER_DEPTH

LEAVES = "its path leads out of the export"
_LINK = "a link, which is not followed"
_ENCRYPTED_FLAG = 0x1
_UTF8_FLAG = 0x800


class ZipContainer:
    """A folder is listed with a slash at the end of its path, here as in FolderContainer."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive

    def entries(self) -> Iterator[Entry]:
        for info in self._archive.infolist():
            name = info.filename
            if not info.flag_bits & _UTF8_FLAG:
                with suppress(UnicodeError):  # many tools write UTF-8 without saying so
                    name = name.encode("cp437").decode()
            name = _readable(name.replace("\\", "/"))
            if re.match(r"/|[A-Za-z]:/", name) or ".." in name.split("/"):
                yield Entry(name, info.file_size, info, LEAVES)
            elif path := re.sub(r"(^|/)(\.?/)+", r"\1", name):
                is_link = stat.S_ISLNK(info.external_attr >> 16)
                yield Entry(path, info.file_size, info, _LINK if is_link else "")

    def open(self, entry: Entry) -> IO[bytes]:
        info = entry.source
        assert isinstance(info, zipfile.ZipInfo)
        if info.flag_bits & _ENCRYPTED_FLAG:
            raise ValueError("it is protected by a password")
        # zipfile cannot bound what the other methods unpack to.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("it is compressed in an unusual way; unpack the export first")
        return self._archive.open(info)


class FolderContainer:
    def __init__(self, root: Path, ignored: Collection[Path]) -> None:
        self._root = str(root.resolve())
        self._ignored = {str(path) for path in ignored}

    def entries(self) -> Iterator[Entry]:
        return self._walk(self._root, "")

    def open(self, entry: Entry) -> IO[bytes]:
        assert isinstance(entry.source, str)
        return open(entry.source, "rb")

    def _walk(self, folder: str, prefix: str) -> Iterator[Entry]:
        for name in sorted(os.listdir(folder)):
            source, path = os.path.join(folder, name), prefix + _readable(name)
            if source in self._ignored:
                continue
            try:
                status = os.lstat(source)
                if stat.S_ISREG(status.st_mode):
                    yield Entry(path, status.st_size, source)
                elif (target := os.path.realpath(source)) != source:
                    # The export lets it through only if the target is the same student's file.
                    yield Entry(path, 0, target, _LINK)
                elif not stat.S_ISDIR(status.st_mode):
                    yield Entry(path, 0, source, "not an ordinary file")
                elif is_litter(masked(name)):
                    yield Entry(f"{path}/", 0, source)
                elif path.count("/") > 2 * MAX_FOLDER_DEPTH:
                    yield Entry(path, 0, source, "folders too deep to read")
                else:
                    yield Entry(f"{path}/", 0, source)
                    yield from self._walk(source, f"{path}/")
            except OSError:
                # Reading it fails again, and that leaves its owner without a score.
                yield Entry(f"{path}/?" if os.path.isdir(source) else path, 0, source)


def masked(path: str) -> str:
    """So that Moodle's `. Surname`, for someone with one name, is not taken for a hidden file."""
    return re.sub(r"(^|/)\. ", r"\1_ ", path)


def _readable(name: str) -> str:
    """Composed as on every system but macOS, and without bytes that are not text."""
    data = name.encode(errors="surrogateescape")
    try:
        return unicodedata.normalize("NFC", data.decode())
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")
