"""Check students' figures against a reference."""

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
            help="A JSON file, a notebook, a student's folder, or the folder of a class.",
        ),
    ],
    out: Out = Path("out"),
) -> None:
    """Compare submissions with a reference, number by number. Exits 1 if any figure differs."""
    from reportgen.grading.grader import grade_class

    grading = grade_class(reference, submissions, out)
    say(grading.text)
    say_written(grading.written)
    if not grading.all_match:
        raise typer.Exit(CHECK_FAILED)
