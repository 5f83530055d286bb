"""Watch new rows for drift."""

from pathlib import Path
from typing import Annotated

import typer

from reportgen.commands.terminal import (
    CHECK_FAILED,
    NoteFormats,
    Out,
    Predictions,
    SpecPath,
    files_by_model,
    say,
    say_written,
)


def monitor(
    spec: SpecPath,
    memo: Annotated[Path, typer.Option(metavar="FILE", help="The memo.json built from the spec.")],
    rows: Annotated[Path, typer.Option(metavar="FILE", help="New rows; they need no labels.")],
    predictions: Predictions = None,
    out: Out = Path("out"),
    formats: NoteFormats = "html,pdf,json",
) -> None:
    """Test whether the models disagree more, or answer less, on new rows. Exits 1 on an alarm."""
    from reportgen.workflows.monitor import monitor_rows

    note = monitor_rows(spec, memo, rows, files_by_model(predictions), out=out, formats=formats)
    say(note.text)
    say_written(note.written)
    if note.drift.alarm:
        raise typer.Exit(CHECK_FAILED)
