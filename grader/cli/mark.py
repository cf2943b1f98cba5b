"""`grader mark`: mark a batch by hand, in the browser."""

from __future__ import annotations

import getpass
import importlib.util
import io
import sys
import threading
import webbrowser
from collections import Counter
from contextlib import suppress
from pathlib import Path

import click

from grader.classroom.extras import missing_extra
from grader.classroom.gradebook.marks import mark_rows
from grader.classroom.gradebook.spreadsheet import write_rows
from grader.classroom.store.folder import BatchFolder
from grader.classroom.store.index import require_index
from grader.classroom.store.marks import MarkLog
from grader.formats.text import counted, printable
from grader.marking.desk import CHANGED, CLASH, UNMARKED, Desk
from grader.model.errors import UsageError
from grader.model.files import write_atomically

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command("mark")
@click.argument("folder", metavar="DIR", type=_FOLDER)
@click.option("--as", "marker", metavar="NAME", help="Your name. Default: your login.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: any free one.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.option(
    "--merge",
    type=_FOLDER,
    metavar="COPY",
    multiple=True,
    help="Take in the marks made in this copy of the batch, and stop. Repeatable.",
)
@click.option(
    "--export",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="CSV",
    help="Write the marks in the form that batch --marks reads, and stop.",
)
def command(
    folder: Path,
    marker: str | None,
    port: int,
    no_browser: bool,
    merge: tuple[Path, ...],
    export: Path | None,
) -> None:
    """Mark a batch by hand. DIR is the folder that `grader batch` wrote."""
    try:
        desk = Desk(BatchFolder(folder))
        before = desk.log.digest
        _merge(desk, merge)
        if export:
            _export(desk, export)
        elif not merge:
            _serve(desk, marker or _login(), port, no_browser)
        desk.refresh()
    except OSError as error:
        raise UsageError(f"{error.filename or folder}: {error.strerror}") from None
    _report(desk)
    if desk.log.digest != before:
        click.echo("Run grader batch again to put the marks into the grades and the feedback.")


def _merge(desk: Desk, copies: tuple[Path, ...]) -> None:
    ours = {(each.id, each.folder) for each in desk.index.students}
    for copy in copies:
        theirs = require_index(BatchFolder(copy))
        if theirs.assignment != desk.index.assignment:
            raise UsageError(f"{copy} holds {theirs.assignment}, not {desk.index.assignment}.")
        if ours.isdisjoint((each.id, each.folder) for each in theirs.students):
            raise UsageError(f"{copy} is not a copy of this batch: it has other students.")
    for copy in copies:
        new = desk.log.merge(MarkLog(BatchFolder(copy)))
        click.echo(printable(f"Took {counted(new, 'change')} from {copy}."))


def _export(desk: Desk, path: Path) -> None:
    if path.exists():
        raise UsageError(
            f"{path} exists, and may hold marks that were not imported. Choose a new name."
        )
    ids = {who.id for work in desk.works.values() for who in work.team}
    text = io.StringIO()
    write_rows(text, mark_rows(desk.book, (it for it in desk.index.students if it.id in ids)))
    write_atomically(path, text.getvalue().encode(errors="replace"))
    click.echo(printable(f"Wrote {path}."))


def _login() -> str:
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return ""


def _serve(desk: Desk, marker: str, port: int, no_browser: bool) -> None:
    if importlib.util.find_spec("flask") is None:
        raise missing_extra("The marking page", "Flask", "mark")
    from grader.marking.server import listen

    server, address = listen(desk, port, marker)
    click.echo(f"Mark at {address}\nEach change is saved at once. Press Ctrl-C to stop.")
    if not no_browser and sys.stdout.isatty():
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    server.serve_forever()  # until Ctrl-C


def _report(desk: Desk) -> None:
    states = {key: desk.state(work) for key, work in desk.works.items()}
    counts = Counter(states.values())
    click.echo(f"{len(states) - counts[UNMARKED] - counts[CLASH]} of {len(states)} marked.")
    for state, heading in (
        (CLASH, "Markers disagree; settle it on the marking page"),
        (CHANGED, "The code has changed since it was marked"),
    ):
        if counts[state]:
            click.echo(f"{heading} ({counts[state]})")
        for work in (desk.works[key] for key in states if states[key] == state):
            markers = ", ".join(desk.markers(work))
            click.echo(printable(f"  {work.team[0].name} ({work.id}): marked by {markers}"))
