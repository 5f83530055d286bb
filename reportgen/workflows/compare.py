"""A memo straight from arrays or a data frame, with no spec file."""

from collections.abc import Iterable, Mapping, Set, Sized
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.course.conventions import conventions_of
from reportgen.dataset.files.arrays import from_arrays
from reportgen.dataset.files.records import from_values
from reportgen.dataset.multilabel import ADVICE
from reportgen.dataset.rows import labelled
from reportgen.dataset.tables import Table, numbered
from reportgen.errors import InputError
from reportgen.inputs import Inputs
from reportgen.render.formats import check_formats
from reportgen.spec import parse_spec
from reportgen.workflows.build import Built, build_inputs

_FILE_KEYS = ("kind", "class", "key", "prediction", "confidence", "id", "row", "ignore")


def compare_values(
    columns: Mapping[str, Any],
    predictions: Mapping[str, Any],
    frame: pd.DataFrame | None,
    settings: dict[str, Any],
    out: Path | None,
    formats: Iterable[str],
) -> Built:
    """`columns` are the label, text and group: each its values, a column of `frame`, or None."""
    truth, texts = columns["label"], columns["text"]
    if not isinstance(predictions, Mapping):
        raise InputError('`predictions` must name the two models, as in {"old": ..., "new": ...}.')
    if frame is None and (isinstance(truth, str) or not isinstance(truth, Sized)):
        raise InputError("`truth` must be a list or array of labels, or the name of a column of `frame`.")
    rows = numbered(pd.DataFrame(index=range(len(truth))) if frame is None else frame)
    data = {"eval": "rows", **settings.pop("data", {})}
    for key, values in columns.items():
        if values is not None:
            data[key] = values if isinstance(values, str) else key
            if not isinstance(values, str):
                rows[key] = _column(values, key, len(rows))
    settings["labels"] = _labels(settings.get("labels"))

    own = settings.pop("models", {})
    if strangers := set(own) - set(predictions):
        raise InputError(f"`models` has settings for {sorted(strangers)}, which `predictions` does not hold.")
    models = {name: _model(own.get(name, {})) for name in predictions}
    spec = parse_spec({**settings, "data": data, "models": models}, folder=Path(), name="compare()")
    table = Table("the given rows", rows)
    evaluation = labelled(table, spec, texts is not None)
    index = truth.index if isinstance(truth, pd.Series) else None if frame is None else frame.index
    given = {str(name): _predictions(str(name), values, table, index) for name, values in predictions.items()}
    formats = check_formats(formats if out else ["json"], spec.templates)
    inputs = Inputs.open(spec, conventions_of(spec), table=evaluation, given=given)
    return build_inputs(inputs, out, formats, in_memory=True)


def _column(values: Any, key: str, rows: int) -> Any:
    column = np.asarray(values, dtype=object)
    column = column[:, 0] if column.shape == (rows, 1) else column
    if column.shape != (rows,):
        several = f" {ADVICE}." if key == "label" and column.ndim > 1 else ""
        raise InputError(
            f"Expected one {key} for each of the {rows:,} rows, and got the shape {column.shape}.{several}"
        )
    return column


def _labels(labels: Any) -> Any:
    if isinstance(labels, Set):
        raise InputError("`labels` must be in the order of the models' outputs, and a set has none. Give a list.")
    if labels is None or isinstance(labels, str | Path):
        return labels
    return dict(labels) if isinstance(labels, Mapping) else [str(name) for name in labels]


def _model(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Keys that say how a file is read stand beside the model's own."""
    about_file = {key: value for key, value in settings.items() if key in _FILE_KEYS}
    own = {key: value for key, value in settings.items() if key not in _FILE_KEYS}
    return own | {"predictions": {"path": "predictions", **about_file}, "labels": _labels(own.get("labels"))}


def _predictions(name: str, values: Any, table: Table, index: pd.Index | None) -> Table:
    """As the table that a file of the same values would give."""
    if isinstance(values, str):
        column = table.frame.iloc[:, [table.require(values, f"predictions of {name}")]]
        return Table(name, column, headless=True)
    if isinstance(values, pd.Series | pd.DataFrame) and index is not None and _is_reordered(values.index, index):
        raise InputError(
            f"The predictions of {name!r} have the labels' index in another order. To match rows by it, pass "
            "`predictions.loc[labels.index]`; to take them as they stand, `predictions.reset_index(drop=True)`."
        )
    if isinstance(values, pd.DataFrame):
        return Table(name, numbered(values))
    if isinstance(values, pd.Series):
        return Table(name, numbered(values.reset_index(drop=True).to_frame(values.name or "column 1")), headless=True)
    try:
        if hasattr(values, "_asdict"):
            # What `Trainer.predict` returns.
            return from_arrays(name, {key: np.asarray(part) for key, part in values._asdict().items()})
        if isinstance(values, list | tuple) and not all(np.ndim(each) for each in values[:1]):
            return from_values(name, list(values))
        array = np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"The predictions of {name!r} are not an array: {error}") from error
    if not array.ndim:
        raise InputError(
            f"The predictions of {name!r} are not an array. Give one answer, or one list of scores, a row."
        )
    return from_values(name, array.tolist()) if array.dtype == object else from_arrays(name, array)


def _is_reordered(own: pd.Index, index: pd.Index) -> bool:
    """An index that merely counts the rows says nothing about them."""
    if own.equals(index) or own.equals(pd.RangeIndex(len(own))):
        return False
    return len(own) == len(index) and own.is_unique and bool(own.isin(index).all())
