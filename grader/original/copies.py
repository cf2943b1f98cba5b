"""Where an autograder's `setup.sh` would have put its files, worked out with nothing run."""

from __future__ import annotations

import io
import itertools
import posixpath
import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from grader.model.text import decode
from grader.original.projects import SETUP_PY, commands_of, records_of
from grader.sandbox.container import HOME, can_place
from grader.submission.find.archives import members
from grader.submission.find.paths import base_name

SOURCE = "/autograder/source"
CLONED = "cloned_repository"
# Results that were there from the start would give a grade where the script gave none.
_NOT_ITS_OWN = re.compile(r"/autograder/((submission|results)(/|$)|submission_metadata|run_autog)")
_PROGRAMS = re.compile(r"^/usr/(local/)?bin(?=/|$)")
_MODULES = re.compile(r"^/usr/.*/(site|dist)-packages(?=/|$)")
OWN_PROGRAMS, OWN_MODULES = "/set-up/bin", "/set-up/modules"  # /usr is read-only.
_OWN_PROJECT = re.compile(r"(?m)^(?:-e +)?(?:file:)?([./]\S*)")
_MOST_UNPACKED_BYTES = 1 << 30


class Copies:
    """`files` maps each absolute path to its contents, and a folder's path ends in a slash."""

    def __init__(self, source: Mapping[str, bytes]) -> None:
        self.files = {f"{SOURCE}/{path}": data for path, data in source.items()}
        self._folder = SOURCE
        self.module_folders: list[str] = []  # Python would have imported from these.
        self.projects: set[str] = set()  # These are the folders installed, as pip was given them.

    def follow(self, words: Sequence[str]) -> bool:
        """Do to our own list of files what the command would. Return False if we cannot."""
        if list(words[:2]) == ["git", "clone"]:
            return self._clone(words[-1])
        if re.search(r"[<>|`$]", re.sub(r"\$\{?HOME\}?", "", " ".join(words))):
            return False
        paths = [word for word in words[1:] if not word.startswith("-")]
        match base_name(words[0]), paths:
            case "cd", [folder]:
                self._folder = self._absolute(folder)
                return True
            case "mkdir", _:
                return self._add({f"{self._absolute(path)}/": b"" for path in paths})
            case "touch", _:
                new = (path for path in map(self._absolute, paths) if not self._under(path))
                return self._add(dict.fromkeys(new, b""))
            case (("cp" | "mv") as command, [_, _, *_]) if not {"-t", "-T"} & set(words):
                done = [self._copy(path, paths[-1], command == "mv") for path in paths[:-1]]
                return all(done)
            case (("unzip" | "tar"), _):
                return self._unpack(words)
            case _, [script, "install" | "develop"] if base_name(script) == SETUP_PY:
                return self._install([f"{posixpath.dirname(script) or '.'}/"])
        return "install" in words and self._install(words[words.index("install") + 1 :])

    @property
    def installed(self) -> dict[str, bytes]:
        """Return the files that pip would have put among the libraries."""
        return self._under(OWN_MODULES)

    def _absolute(self, path: str) -> str:
        path = re.sub(r"^(~|\$HOME|\$\{HOME\})", HOME, path)
        path = "/" + posixpath.normpath(posixpath.join(self._folder, path)).lstrip("/")
        return _MODULES.sub(OWN_MODULES, _PROGRAMS.sub(OWN_PROGRAMS, path))

    def _under(self, place: str) -> dict[str, bytes]:
        """Return the file at a place, or all the files in the folder there."""
        everything = self.files.items()
        return {path: data for path, data in everything if f"{path}/".startswith(f"{place}/")}

    def _is_folder(self, place: str) -> bool:
        known = (HOME, "/", "/autograder", "/root", "/home", "/opt", OWN_PROGRAMS, OWN_MODULES)
        return place in known or any(path != place for path in self._under(place))

    def _add(self, files: Mapping[str, bytes]) -> bool:
        """Add them all or none. A file cannot take a folder's place, or hold other files."""
        present = self.files
        folders = {str(folder) for path in present for folder in PurePosixPath(f"{path}_").parents}
        wanted = {path: data for path, data in files.items() if path.rstrip("/") not in folders}
        for path in wanted:
            above = map(str, PurePosixPath(f"{path}_").parents)
            if _NOT_ITS_OWN.match(path) or not can_place(path):
                return False
            if any(folder in present or folder in wanted for folder in above):
                return False
        self.files |= wanted
        return all(path in wanted or path.endswith("/") for path in files)

    def _copy(self, origin: str, target: str, moves: bool) -> bool:
        pattern, place = self._absolute(origin), self._absolute(target)
        is_into = target.endswith("/") or self._is_folder(place)
        depth = pattern.count("/") + 1
        tops = {"/".join(path.split("/")[:depth]) for path in self.files}
        places: dict[str, str] = {}
        for top in sorted(top for top in tops if PurePosixPath(top).match(pattern)):
            keeps_name = is_into and base_name(origin) != "."
            new = posixpath.join(place, base_name(top)) if keeps_name else place
            places |= {new + path[len(top) :]: path for path in self._under(top)}
        if not (places and self._add({new: self.files[old] for new, old in places.items()})):
            return False
        for old in set(places.values()) - places.keys() if moves else ():
            del self.files[old]
        return True

    def _clone(self, target: str) -> bool:
        """The first repository that is cloned may have a copy in a folder of the autograder's."""
        if ":" in target:  # It is the address, and git names the folder after it.
            target = base_name(target).removesuffix(".git")
        return "$" not in target and self._copy(f"{SOURCE}/{CLONED}/.", target, moves=True)

    def _unpack(self, words: Sequence[str]) -> bool:
        if words[0] == "tar" and not re.fullmatch(r"-?[a-zA-Z]*x[a-zA-Z]*", "".join(words[1:2])):
            return False
        if any(word == "-j" or word.startswith("--strip") for word in words):
            return False
        pairs = itertools.pairwise(words)
        folder = self._absolute(next((path for key, path in pairs if key in ("-d", "-C")), "."))
        present = self.files
        archives = [path for path in map(self._absolute, words[1:]) if path in present]
        try:
            unpacked = _contents_of(present[archives[0]])
        except Exception:  # There is no such archive, or it is damaged and raises almost anything.
            return False
        return self._add({posixpath.join(folder, name): data for name, data in unpacked.items()})

    def _install(self, words: Sequence[str]) -> bool:
        """Install each project or wheel of the course's own that pip is given."""
        listings = [path for key, path in itertools.pairwise(words) if key == "-r"]
        listed = b"\n".join(self.files.get(self._absolute(path), b"") for path in listings)
        words = [*words, *_OWN_PROJECT.findall(decode(listed))]
        done = False
        for word in (word for word in words if not word.startswith("-")):
            path = word.partition("[")[0]
            if path.endswith(".whl"):
                done |= self._install_wheels(self._absolute(path))
            elif re.match(r"[./]|\S*/", path) and self._install_folder(self._absolute(path)):
                self.projects |= {word, f"file:{word}"}
                done = True
        self._add({f"{OWN_PROGRAMS}/{name}": data for name, data in commands_of(self.installed)})
        return done

    def _install_wheels(self, pattern: str) -> bool:
        wheels = [data for path, data in self.files.items() if PurePosixPath(path).match(pattern)]
        try:
            files = {name: data for wheel in wheels for name, data in _contents_of(wheel).items()}
        except Exception:  # A damaged archive raises almost anything.
            return False
        return bool(files) and self._add_to_libraries(files)

    def _install_folder(self, project: str) -> bool:
        """Its code is imported from where it is, as in an editable install."""
        if not (self._is_folder(project) and self._under(project)):
            return False
        self.module_folders.append(f"{project}/src" if self._under(f"{project}/src") else project)
        own = {path[len(project) + 1 :]: data for path, data in self._under(project).items()}
        return self._add_to_libraries(records_of(own))

    def _add_to_libraries(self, files: Mapping[str, bytes]) -> bool:
        return self._add({f"{OWN_MODULES}/{name}": data for name, data in files.items()})


def _contents_of(archive: bytes) -> dict[str, bytes]:
    files, left = {}, _MOST_UNPACKED_BYTES
    for member in members(io.BytesIO(archive)):
        name = posixpath.normpath(f"/{member.name}").lstrip("/")
        if member.is_file:
            with member.open() as file:
                files[name] = file.read(left + 1)
            if (left := left - len(files[name])) < 0:
                raise ValueError("it is too large")
    return files
