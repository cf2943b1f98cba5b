"""`grader new`: start an assignment from a small one that works."""

from __future__ import annotations

import shlex
from pathlib import Path

import click

from grader.authoring.scaffold import scaffold
from grader.formats.text import printable


@click.command("new")
@click.argument("name")
@click.option(
    "--course",
    type=click.Path(file_okay=False, path_type=Path),
    help="The course's folder, made if need be. Default: the current folder.",
)
def command(name: str, course: Path | None) -> None:
    """Start an assignment: a handout, a suite, a reference, a template and examples."""
    folder = course or Path()
    lines = [f"Wrote {path}" for path in scaffold(name, folder)]
    option = f" --course {shlex.quote(str(course))}" if course else ""
    lines += [
        "",
        "It works as it stands. Make it your own, and check it as you go:",
        f"  pytest {shlex.quote(str(folder / 'assignments' / name))}",
        f"  grader verify {name} --mutants{option}",
    ]
    click.echo(printable("\n".join(lines)))
