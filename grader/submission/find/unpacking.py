"""Opening zips and dropping litter, within the limits. Nothing is written to disk."""

from __future__ import annotations

import io
import stat
import unicodedata
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from grader.submission import limits
from grader.submission.find.litter import without_litter
from grader.submission.limits import over_limit, refusal
from grader.submission.model import Files, UnusableSubmission

if TYPE_CHECKING:
    from zipfile import ZipInfo

_ENTRY_SIGNATURE = b"PK\x01\x02"
_ENCRYPTED_FLAG = 0x1
_UTF8_FLAG = 0x800
_LONGEST_NAME = 255


class Allowance:
    """What one submission has used of the limits. Going past one refuses the submission."""

    def __init__(self) -> None:
        self._entries = self._files = self._bytes = self._zipped_bytes = 0

    def take_entries(self, count: int) -> None:
        self._entries += count
        if self._entries > limits.MAX_ENTRIES:
            excess = f"lists more than {limits.MAX_ENTRIES:,} files and folders"
            raise over_limit("too-many-files", excess)

    def take_file(self, name: str, size: int) -> None:
        self._files += 1
        if _is_zip(name):
            self._zipped_bytes += size
        else:
            self._bytes += size
        if self._files > limits.MAX_FILES:
            raise over_limit("too-many-files", f"holds more than {limits.MAX_FILES:,} files")
        if max(self._bytes, self._zipped_bytes) > limits.MAX_BYTES:
            raise over_limit("too-large", f"is larger than {limits.MAX_BYTES // limits.MB} MB")


class Unpacked(NamedTuple):
    files: dict[str, bytes]  # a zip that cannot be opened is among them, as it came
    unopened: list[UnusableSubmission]  # why, for each such zip


class _CannotOpen(Exception):
    def __init__(self, reason: str, label: str, advice: str) -> None:
        self.reason, self.label, self.advice = reason, label, advice

    def about(self, name: str) -> UnusableSubmission:
        return refusal(f"{name} {self.reason}, so it cannot be opened.", self.label, self.advice)


def check_depth(path: str) -> None:
    if path.count("/") > limits.MAX_FOLDER_DEPTH:
        raise over_limit("too-deep", f"has folders more than {limits.MAX_FOLDER_DEPTH} deep")


def unpack(files: Files) -> Unpacked:
    """`files` with tidy names, in order, less the litter, and with each zip as a folder."""
    allowance = Allowance()
    allowance.take_entries(len(files))
    kept = {}
    for name, original in _wanted(files).items():
        allowance.take_file(name, len(files[original]))
        kept[name] = files[original]
    unopened: list[UnusableSubmission] = []
    return Unpacked(dict(sorted(_open_zips(kept, allowance, unopened, depth=1))), unopened)


def _is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def _tidy(path: str) -> str:
    """A relative path that cannot climb, and is safe to show."""
    parts = path.replace("\\", "/").split("/")
    path = "/".join(part[-_LONGEST_NAME:] for part in parts if part not in ("", ".", ".."))
    if not path.isprintable():
        path = "".join(letter if letter.isprintable() else "_" for letter in path)
    return unicodedata.normalize("NFC", path)


def _wanted(paths: Iterable[str]) -> dict[str, str]:
    """The original of each path that is not litter, by its tidy name."""
    originals = {_tidy(path): path for path in paths}
    for name in originals:
        if name.count("/") > 10 * limits.MAX_FOLDER_DEPTH:  # too deep even for litter
            check_depth(name)
    return {name: originals[name] for name in without_litter(originals) if name}


def _open_zips(
    files: Files, allowance: Allowance, unopened: list[UnusableSubmission], depth: int
) -> Iterator[tuple[str, bytes]]:
    for name, data in files.items():
        check_depth(name)
        if not _is_zip(name):
            yield name, data
            continue
        if depth > limits.MAX_ZIP_DEPTH:
            excess = f"has zips inside zips more than {limits.MAX_ZIP_DEPTH} deep"
            raise over_limit("too-deep", excess)
        try:
            contents = _read_zip(data, allowance)
        except _CannotOpen as problem:
            unopened.append(problem.about(name))
            yield name, data
            continue
        # A zip that is the whole submission adds nothing to the names.
        prefix = "" if len(files) == 1 else f"{name}/"
        for inner, content in _open_zips(contents, allowance, unopened, depth + 1):
            check_depth(prefix + inner)
            yield prefix + inner, content


def _read_zip(data: bytes, allowance: Allowance) -> Files:
    import zipfile

    allowance.take_entries(data.count(_ENTRY_SIGNATURE))  # before an object is built for each
    files = {}
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = {_member_name(info): info for info in archive.infolist() if _is_file(info)}
            for inner, original in _wanted(members).items():
                info = members[original]
                if info.flag_bits & _ENCRYPTED_FLAG:
                    advice = "Hand in your files without one."
                    raise _CannotOpen("is protected by a password", "encrypted-zip", advice)
                # zipfile cannot bound what the other methods unpack to.
                if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    advice = "Zip it with the standard settings, or hand in the files themselves."
                    raise _CannotOpen("is compressed in an unusual way", "unusual-zip", advice)
                allowance.take_file(inner, info.file_size)
                with archive.open(info) as member:
                    files[inner] = member.read(info.file_size + 1)
    except (UnusableSubmission, _CannotOpen):
        raise
    except Exception:  # a damaged zip raises almost anything, from EOFError to zlib.error
        advice = "Make the zip again, or hand in the files themselves."
        raise _CannotOpen("is damaged, or is not a zip", "damaged-zip", advice) from None
    return files


def _is_file(info: ZipInfo) -> bool:
    kind = stat.S_IFMT(info.external_attr >> 16)
    # `zip` marks what it read from a pipe as one, yet stores the content like any other.
    return kind not in (stat.S_IFLNK, stat.S_IFDIR) and not info.filename.endswith(("/", "\\"))


def _member_name(info: ZipInfo) -> str:
    """macOS writes names in UTF-8 without saying so."""
    if info.flag_bits & _UTF8_FLAG:
        return info.filename
    try:
        return info.filename.encode("cp437").decode()
    except UnicodeError:
        return info.filename
