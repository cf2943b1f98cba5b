"""`grader new`: start an assignment from a small one that works, or from an old autograder."""

from __future__ import annotations

import shlex
from pathlib import Path

import click

from grader.authoring.scaffold import scaffold
from grader.formats.text import printable
from grader.model.errors import UsageError


@click.command("new")
@click.argument("name")
@click.option(
    "--course",
    type=click.Path(file_okay=False, path_type=Path),
    help="The course's folder, made if need be. Default: the current folder.",
)
@click.option(
    "--from",
    "source",
    type=click.Path(path_type=Path),
    help="An existing Gradescope autograder to take in, as a zip or a folder.",
)
@click.option("--file", "files", multiple=True, help="With --from: a file that students hand in.")
def command(name: str, course: Path | None, source: Path | None, files: tuple[str, ...]) -> None:
    """Start an assignment: a handout, a suite, a reference, a template and examples."""
    folder = course or Path()
    own = shlex.quote(str(folder / "assignments" / name))
    if source:
        from grader.authoring.adopt.moving_in import move_in

        found = move_in(name, folder, source, files)
        lines = [f"Copied {source} to {own}.", "", *(f"- {each}" for each in found), ""]
        lines.append(f"If a guess is wrong, edit {own}/assignment.toml. Then check it:")
    elif files:
        raise UsageError("--file goes with --from.")
    else:
        lines = [*(f"Wrote {path}" for path in scaffold(name, folder)), ""]
        lines += [
            "It works as it stands. Make it your own, and check it as you go:",
            f"  pytest {own}",
        ]
    option = f" --course {shlex.quote(str(course))}" if course else ""
    click.echo(printable("\n".join([*lines, f"  grader verify {name} --mutants{option}"])))
