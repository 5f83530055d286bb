"""The commands that help to write a spec."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from reportgen.commands.terminal import say
from reportgen.errors import InputError


class Schema(StrEnum):
    spec = "spec"
    memo = "memo"


def init(
    table: Annotated[Path | None, typer.Argument(help="The labelled table.")] = None,
    models: Annotated[list[str] | None, typer.Argument(help="Checkpoints, estimators or files of predictions.")] = None,
    spec: Annotated[Path, typer.Option(metavar="FILE", help="The spec to write.")] = Path("memo.yaml"),
    example: Annotated[Path | None, typer.Option(metavar="DIR", help="Copy the example here instead.")] = None,
) -> None:
    """Write a commented spec for a table and one to twenty models, or copy the example."""
    from reportgen.workflows.init import copy_example, write_spec

    if example and not table:
        spec = copy_example(example)
    elif table and models and not example:
        for line in write_spec(table, models, spec):
            say(line, err=True)
    else:
        raise InputError("Run `reportgen init TABLE MODEL...`, or `reportgen init --example DIR`.")
    say(f"Wrote {spec}. Build it with: reportgen build {spec}")


def schema(of: Annotated[Schema, typer.Argument(help="Which file's schema.")]) -> None:
    """Print the JSON Schema of the spec or of memo.json."""
    from reportgen.memo import MemoData
    from reportgen.spec import Spec

    typer.echo(json.dumps((Spec if of == Schema.spec else MemoData).model_json_schema(), indent=1))
