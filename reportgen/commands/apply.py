"""Predict new rows with a saved policy."""

from pathlib import Path
from typing import Annotated

import typer

from reportgen.commands.terminal import Out, Predictions, files_by_model, say, say_written


def apply(
    policy: Annotated[Path, typer.Argument(help="The folder that --format policy wrote.")],
    rows: Annotated[Path, typer.Option(metavar="FILE", help="New rows; they need no labels.")],
    predictions: Predictions = None,
    spec: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Run and read the models as this spec does.")
    ] = None,
    out: Out = Path("out"),
) -> None:
    """Write each new row's prediction and confidence, and whether it is accepted."""
    from reportgen.workflows.apply import apply_policy

    decided, written = apply_policy(policy, rows, files_by_model(predictions), spec, out)
    say(f"The policy accepts {decided.accepted.sum():,} of {len(decided):,} rows, and leaves the rest to a person.")
    say_written(written)
