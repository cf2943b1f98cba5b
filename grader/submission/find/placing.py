"""Where each file that was handed in belongs, in the layout that the manifest describes."""

from __future__ import annotations

from collections.abc import Iterable

from grader.submission.find.names import base_name


def folder_of(path: str) -> str:
    """With its final slash, or "" at the top."""
    return path.removesuffix(base_name(path))


def places(names: Iterable[str], main: str, wanted: str) -> dict[str, str]:
    """The place of each name that has one. `main` is the file that is graded as `wanted`.

    A student may wrap the work in folders of their own, or hand in `app/main.py` as `main.py`.
    """
    own, declared = folder_of(main), folder_of(wanted)
    if f"/{own}".endswith(f"/{declared}"):
        own, declared = own.removesuffix(declared), ""
    found = {name: declared + name[len(own) :] for name in names if name.startswith(own)}
    return {name: place for name, place in found.items() if place != wanted} | {main: wanted}
