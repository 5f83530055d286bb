"""Check students' figures and claims against a reference."""

from pathlib import Path
from typing import Annotated

import typer

from reportgen.commands.terminal import CHECK_FAILED, Out, say, say_written


def grade(
    reference: Annotated[
        Path, typer.Argument(metavar="REFERENCE", help="A memo.json, a build's folder, or the course's JSON files.")
    ],
    submissions: Annotated[
        list[Path],
        typer.Argument(
            metavar="SUBMISSION...",
            readable=False,
            help="A notebook, a JSON file, a student's folder, or the folder or zip of a class.",
        ),
    ],
    assignment: Annotated[
        str, typer.Option(metavar="NAME|FILE", help="A bundled assignment, or a YAML file.")
    ] = "week4",
    out: Out = Path("out"),
) -> None:
    """Check submissions' figures and claims against a reference. Exits 1 if any is wrong or missing."""
    from reportgen.grading.grader import grade_class

    grading = grade_class(reference, submissions, out, assignment)
    say(grading.text)
    say_written(grading.written)
    if not grading.all_match:
        raise typer.Exit(CHECK_FAILED)
