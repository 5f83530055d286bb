"""Check whether a model is broken, without building a memo."""

from pathlib import Path
from typing import Annotated

import typer

from reportgen.commands.terminal import CHECK_FAILED, say, say_written
from reportgen.errors import InputError, nearest


def diagnose(
    target: Annotated[
        str, typer.Argument(help="A spec; or, with --data, a checkpoint or a file of predictions.")
    ] = "memo.yaml",
    model: Annotated[str | None, typer.Option(help="Only this model of the spec.")] = None,
    data: Annotated[Path | None, typer.Option(help="The labelled table.")] = None,
    labels: Annotated[Path | None, typer.Option(help="The class names in output order.")] = None,
    text: Annotated[str | None, typer.Option(help="The text column.")] = None,
    label: Annotated[str | None, typer.Option(help="The label column.")] = None,
    merge: Annotated[Path | None, typer.Option(help="The label merge map.")] = None,
    base: Annotated[str | None, typer.Option(help="The base model of an adapter.")] = None,
    max_length: Annotated[int | None, typer.Option(help="The token limit.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write diagnosis.html and .json here.")] = None,
) -> None:
    """Say whether a model is broken, how, and what repairs it. Exits 1 if it is."""
    from reportgen.output import Folder, spec_files
    from reportgen.output.names import FAMILIES
    from reportgen.predictions.processes import is_main_process
    from reportgen.spec import load_spec, parse_spec
    from reportgen.workflows.diagnose import diagnose_spec
    from reportgen.workflows.init.draft import model_entry

    is_spec = Path(target).suffix.lower() in (".yaml", ".yml")
    if is_spec and any(option is not None for option in (data, labels, text, label, merge, base, max_length)):
        raise InputError(
            "A spec takes only --model and --out. Put the rest in it, or name a checkpoint or a file of predictions."
        )
    if data is not None:
        columns = {"eval": data, "text": text, "label": label, "merge": merge}
        entry = model_entry(target) | {"base": base, "max_length": max_length}
        values = {
            "data": {key: value for key, value in columns.items() if value},
            "labels": labels,
            "models": {model or Path(target).stem or "model": entry},
        }
        spec = parse_spec(values, folder=Path(), name="The options")
    elif not is_spec:
        raise InputError("Name a spec, or add --data TABLE to diagnose a checkpoint or a file of predictions.")
    else:
        spec = load_spec(Path(target))
    if model is not None and model not in spec.models:
        raise InputError(f"The spec has no model {model!r}. {nearest(model, spec.models)}")
    folder = Folder(out, "diagnosis", list(spec_files(spec))) if out else None
    if folder:
        folder.require(FAMILIES["diagnosis"])
    diagnosis = diagnose_spec(spec, model)
    if not is_main_process():
        return
    say(diagnosis.text())
    if folder:
        say_written(folder.write(diagnosis.files()))
    if any(health.broken for health in diagnosis.health.values()):
        raise typer.Exit(CHECK_FAILED)
