"""A first spec: the bundled example, or one written from a look at the user's table and models."""

import json
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from reportgen.errors import InputError
from reportgen.locations import BUNDLED

_LABEL_COLUMNS = ("label", "labels", "true_label", "target", "class", "category", "intent", "issue", "y")
_TEXT_COLUMNS = ("text", "sentence", "content", "body", "narrative", "message")
_FILE_KINDS = (".npy", ".npz", ".csv", ".tsv", ".xlsx", ".parquet", ".jsonl")
_FEW_VALUES = 30


def copy_example(folder: Path) -> Path:
    if clash := [name for name in ("memo.yaml", "data") if (folder / name).exists()]:
        raise InputError(f"{folder / clash[0]} already exists. Name a new folder, so that nothing is overwritten.")
    try:
        shutil.copytree(BUNDLED / "data", folder / "data", copy_function=shutil.copyfile)
        return Path(shutil.copyfile(BUNDLED / "memo.yaml", folder / "memo.yaml"))
    except OSError as error:
        raise InputError(f"The example cannot be copied to {folder}: {error}. Choose another folder.") from error


def model_entry(reference: str) -> dict[str, object]:
    """A file holds predictions. Anything else is a checkpoint's folder or hub id."""
    is_file = Path(reference).is_file() or Path(reference).suffix.lower() in _FILE_KINDS
    return {"predictions" if is_file else "checkpoint": reference}


def write_spec(table_path: Path, models: Sequence[str], spec: Path) -> list[str]:
    """Write the spec, and return what still stands in the way of building it."""
    from reportgen.dataset.files import read_file
    from reportgen.inputs import Inputs
    from reportgen.render.templating import bundled_environment
    from reportgen.spec import load_spec

    if spec.exists():
        raise InputError(f"{spec} already exists. Choose another name with --spec.")
    table = read_file(
        table_path, sheet=None, encoding="utf-8-sig", wanted=[*_LABEL_COLUMNS, *_TEXT_COLUMNS]
    ).without_empty_rows()
    if not len(table):
        raise InputError(f"{table.name} has no rows. Name the table of labelled rows.")
    columns = {header: table.strings(at) for at, header in enumerate(table.headers) if header.strip()}
    distinct = {header: values.nunique() for header, values in columns.items()}

    def named(choices: Sequence[str]) -> str | None:
        return next((table.headers[at] for name in choices if (at := table.find(name)) is not None), None)

    def beside(path: str | Path) -> str:
        return Path(os.path.relpath(path, spec.parent)).as_posix() if Path(path).exists() else str(path)

    wordy = {
        header: values[values != ""].str.count(" ").mean()
        for header, values in columns.items()
        if distinct[header] > _FEW_VALUES
    }
    text = named(_TEXT_COLUMNS) or max(
        (header for header in wordy if wordy[header] >= 3), key=wordy.__getitem__, default=None
    )
    repeating = [header for header, size in distinct.items() if 1 < size <= len(table) / 2 and header != text]
    if (label := named(_LABEL_COLUMNS) or next(iter(repeating), None)) is None:
        raise InputError(f"No column of {table.name} looks like labels. Call that column `label`.")
    identifier = named(["id"])
    names = [Path(each).stem if Path(each).is_file() else Path(each).name for each in models]
    if len({name.casefold() for name in names}) < 2 or not all(names):
        names = ["first", "second"]
    label_list = next(
        (path for name in ("labels.json", "labels.txt") if (path := table_path.parent / name).is_file()), None
    )
    content = (
        bundled_environment()
        .get_template("spec.yaml.j2")
        .render(
            quote=lambda value: json.dumps(value, ensure_ascii=False),
            table=beside(table_path),
            text=text,
            label=label,
            classes=distinct[label],
            id=identifier if identifier and distinct[identifier] == len(table) else None,
            labels=label_list and beside(label_list),
            models=[(name[:80], *model_entry(each), beside(each)) for name, each in zip(names, models, strict=True)],
            axes=[header for header in repeating if header != label and distinct[header] <= _FEW_VALUES][:5],
        )
    )
    try:
        spec.write_text(content + "\n", encoding="utf-8")
    except OSError as error:
        raise InputError(f"{spec} cannot be written: {error.strerror}. Choose another place with --spec.") from error
    try:
        Inputs.open(load_spec(spec))
    except InputError as error:
        return [f"Before it builds: {error}"]
    return []
