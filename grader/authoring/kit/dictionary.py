"""The word list that a kit carries for an assignment that asks for one."""

from __future__ import annotations

import shutil
import subprocess
from pathlib import Path

from grader.authoring.archive import Contents
from grader.formats.text import counted
from grader.model.errors import UsageError
from grader.model.text import decode

SYSTEM_DICTIONARY = Path("/usr/share/dict/words")
_LICENCES_ELSEWHERE = ("/usr/share/licenses/words/license.txt", "/usr/share/dict/README")


def dictionary_files(chosen: Path | None) -> tuple[Contents, str]:
    """The files, and a remark for the instructor."""
    path = chosen or SYSTEM_DICTIONARY
    licence = _licence(path) if path.is_file() else None
    if chosen is None and licence is None:
        reason = f"{path} has no licence beside it" if path.is_file() else f"there is no {path}"
        advice = "Give one with --words FILE, or install one, such as Debian's wamerican."
        return {}, f"The kit has no full dictionary, because {reason}. {advice}"
    words = _words(path)
    files = {"dictionary.txt": "".join(f"{word}\n" for word in words).encode()}
    remark = f"dictionary.txt has {counted(len(words), 'word')} from {path}"
    if licence is None:
        return files, f"{remark}. Check that its licence lets you hand it out."
    return {**files, "dictionary-licence.txt": licence.read_bytes()}, f"{remark}, with its licence."


def _words(path: Path) -> list[str]:
    try:
        text = decode(path.read_bytes())
    except OSError as error:
        raise UsageError(f"{path}: cannot be read: {error.strerror}") from None
    # A spreadsheet may quote a column and pad it with empty cells.
    lines = (line.strip().strip(",;").strip().strip('"') for line in text.split("\n"))
    entries = [line for line in lines if line and not line.startswith("#")]
    words = [entry for entry in entries if _is_word(entry)]
    if len(words) <= len(entries) / 2:
        odd = next((f", but it has {e[:40]!r}" for e in entries if not _is_word(e)), "")
        raise UsageError(f"{path}: a dictionary is plain text with one word to a line{odd}.")
    return words


def _is_word(entry: str) -> bool:
    return entry.isprintable() and not any(mark in entry for mark in " ,;/|")


def _licence(path: Path) -> Path | None:
    """That of the system's package which installed `path`."""
    real, candidates = path.resolve(), []
    if query := shutil.which("dpkg-query"):
        found = subprocess.run([query, "--search", str(real)], capture_output=True, text=True)
        if found.returncode == 0:
            candidates.append(f"/usr/share/doc/{found.stdout.partition(':')[0]}/copyright")
    if real == SYSTEM_DICTIONARY.resolve():
        candidates += _LICENCES_ELSEWHERE
    return next(filter(Path.is_file, map(Path, candidates)), None)
