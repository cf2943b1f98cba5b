"""`grader kit`: the zip that students download."""

from __future__ import annotations

from pathlib import Path

import click

from grader.cli import course_option
from grader.cli.package import out_option
from grader.formats.text import printable
from grader.model.course import find_assignment


@click.command("kit")
@click.argument("name", metavar="ASSIGNMENT")
@out_option
@click.option(
    "--words",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A word list, for an assignment that asks for a dictionary. Default: the system's.",
)
@course_option
def command(name: str, out: Path, words: Path | None, course: Path | None) -> None:
    """Make what students download: the handout, the template and a self-check."""
    from grader.authoring.archive import check_destination, write_zip
    from grader.authoring.kit.build import build_kit

    assignment = find_assignment(name, course)
    check_destination(out, assignment)
    kit = build_kit(assignment, words)
    write_zip(out, kit.contents)
    click.echo(printable("\n".join([f"Wrote {out}.", *kit.remarks])))
