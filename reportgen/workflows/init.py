"""A first spec: the bundled example, or one written from a look at the user's table and models."""

import json
import os
import re
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from reportgen.dataset.files import read_file
from reportgen.dataset.files.kinds import kind_of
from reportgen.dataset.headless import TEXT_COLUMNS
from reportgen.errors import InputError
from reportgen.inputs import Inputs
from reportgen.locations import BUNDLED
from reportgen.predictions.saved.headers import words
from reportgen.render.templating import bundled_environment
from reportgen.spec import limits, load_spec

_LABEL_COLUMNS = ("label", "labels", "true_label", "target", "class", "category", "intent", "issue", "y")
# Only a column that ends in one of these words is made an axis, since an axis prints its values.
_SEGMENTS = frozenset(
    """region area zone country state city market locale language lang product service plan tier segment channel source
    platform device browser os category type kind group department topic domain genre priority severity difficulty
    split version year quarter month weekday gender sex age band""".split()
)
_PEOPLE = frozenset(
    """name email mail phone contact address user username customer client agent author annotator reviewer owner
    assignee person patient employee student account sender recipient by""".split()
)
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
    """A file holds an estimator or predictions. Anything else is a function, or a model's folder or hub id."""
    path = Path(reference)
    if path.suffix.lower() in (".skops", ".joblib", ".pkl", ".pickle"):
        return {"estimator": reference}
    if path.is_file() or kind_of(reference):
        return {"predictions": reference}
    if re.fullmatch(r"[\w.]+:[\w.]+", reference):
        return {"function": reference}
    return {"setfit" if (path / "model_head.pkl").is_file() else "checkpoint": reference}


def write_spec(table_path: Path, models: Sequence[str], spec: Path) -> list[str]:
    """Write the spec, and return what still stands in the way of building it."""
    if spec.exists():
        raise InputError(f"{spec} already exists. Choose another name with --spec.")
    if len(models) > limits.MODELS:
        raise InputError(f"A memo is about one to {limits.MODELS} models, and this names {len(models)}.")
    table = read_file(
        table_path, sheet=None, encoding="utf-8-sig", wanted=[*_LABEL_COLUMNS, *TEXT_COLUMNS]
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
    text = named(TEXT_COLUMNS) or max(
        (header for header in wordy if wordy[header] >= 3), key=wordy.__getitem__, default=None
    )
    repeating = [header for header, size in distinct.items() if 1 < size <= len(table) / 2 and header != text]
    repeating = [header for header in repeating if not _may_be_people(header, columns[header].unique())]
    if (label := named(_LABEL_COLUMNS) or next(iter(columns if len(columns) == 1 else repeating), None)) is None:
        raise InputError(f"No column of {table.name} looks like labels. Call that column `label`.")
    identifier = named(["id"])
    few = [header for header in repeating if header != label and distinct[header] <= _FEW_VALUES]
    axes = [header for header in few if _SEGMENTS.intersection(words(header)[-1:])]
    names = [Path(each).stem if Path(each).is_file() else Path(each).name for each in models]
    if len({name.casefold() for name in names}) < len(names) or not all(names):
        names = ["first", "second"] if len(names) == 2 else [f"model {at + 1}" for at in range(len(names))]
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
            axes=axes[:5],
            offered=[header for header in few if header not in axes][:5],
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


def _may_be_people(header: str, values: Iterable[str]) -> bool:
    own = words(header)
    by_name = _PEOPLE.intersection(own) and not _SEGMENTS.intersection(own[-1:])
    return bool(by_name) or any(re.search(r"@|(\d[ .()-]{0,2}){7}", value) for value in values)
