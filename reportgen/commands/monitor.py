"""Watch new rows for drift."""

from pathlib import Path
from typing import Annotated

import typer

from reportgen.commands.terminal import CHECK_FAILED, Out, SpecPath, say, say_written
from reportgen.errors import InputError


def monitor(
    spec: SpecPath,
    memo: Annotated[Path, typer.Option(metavar="FILE", help="The memo.json built from the spec.")],
    rows: Annotated[Path, typer.Option(metavar="FILE", help="New rows; they need no labels.")],
    predictions: Annotated[
        list[str] | None,
        typer.Option(metavar="MODEL=FILE", help="For a model with no checkpoint: its predictions on the new rows."),
    ] = None,
    out: Out = Path("out"),
    formats: Annotated[str, typer.Option("--format", metavar="LIST", help="Any of html, pdf, json.")] = "html,pdf,json",
) -> None:
    """Test whether the models disagree more, or answer less, on new rows. Exits 1 on an alarm."""
    from reportgen.workflows.monitor import monitor_rows

    if wrong := [each for each in predictions or () if "=" not in each]:
        raise InputError(f"Write --predictions as MODEL=FILE, not {wrong[0]!r}.")
    files = {name: Path(path) for name, _, path in (each.partition("=") for each in predictions or ())}
    note = monitor_rows(spec, memo, rows, files, out=out, formats=formats)
    say(note.text)
    say_written(note.written)
    if note.drift.alarm:
        raise typer.Exit(CHECK_FAILED)
