"""Settle an open comparison with few labels."""

from pathlib import Path
from typing import Annotated

import typer

from reportgen.commands.terminal import NoteFormats, Out, Predictions, SpecPath, files_by_model, say, say_written


def settle(
    spec: SpecPath,
    rows: Annotated[Path, typer.Option(metavar="FILE", help="A pool of rows with no labels.")],
    predictions: Predictions = None,
    budget: Annotated[int | None, typer.Option(metavar="N", help="The rows to label in the next round.")] = None,
    out: Out = Path("out"),
    formats: NoteFormats = "html,pdf,json",
) -> None:
    """Choose the rows whose labels would best separate two models. Run it again to judge those labels."""
    from reportgen.workflows import settle as workflow

    progress = workflow.settle(spec, rows, files_by_model(predictions), budget=budget, out=out, formats=formats)
    say(progress.text)
    say_written(progress.written)
