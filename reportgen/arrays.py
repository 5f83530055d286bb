"""A memo straight from arrays or a data frame, with no spec file."""

from collections.abc import Iterable, Mapping, Sized
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.dataset.labels import read_labels
from reportgen.dataset.rows import labelled
from reportgen.dataset.tables import Table, numbered
from reportgen.errors import InputError
from reportgen.inputs import Inputs
from reportgen.memo import Memo
from reportgen.pipeline import make_memo, open_folder
from reportgen.predictions.saved import Saved, from_array, from_table, require_row_count
from reportgen.render.formats import DEFAULT_FORMATS, check_formats, render_files
from reportgen.spec import Spec, parse_spec


def compare(
    truth: Any,
    predictions: Mapping[str, Any],
    *,
    frame: pd.DataFrame | None = None,
    texts: Any = None,
    groups: Any = None,
    out: str | Path | None = None,
    formats: Iterable[str] = DEFAULT_FORMATS,
    **settings: Any,
) -> Memo:
    """Compare two models' logits, probabilities or answers with the true labels.

    With `frame`, `truth`, `texts`, `groups` and each prediction may be the name of one of its columns.
    `settings` are the spec's keys. Files are written only if `out` is given.

    >>> truth = ["cat", "dog"] * 50
    >>> memo = compare(truth, {"old": truth[:80] + ["cat"] * 20, "new": truth})
    >>> memo.recommendation.model, memo.models["old"].accuracy
    ('new', 0.9)
    """
    if not isinstance(predictions, Mapping):
        raise InputError('`predictions` must name the two models, as in {"old": ..., "new": ...}.')
    if frame is None and (isinstance(truth, str) or not isinstance(truth, Sized)):
        raise InputError("`truth` must be a list or array of labels, or the name of a column of `frame`.")
    rows = numbered(pd.DataFrame(index=range(len(truth))) if frame is None else frame)
    data = {"eval": "rows", **settings.pop("data", {})}
    for key, values in (("label", truth), ("text", texts), ("group", groups)):
        if values is not None:
            data[key] = values if isinstance(values, str) else key
            if not isinstance(values, str):
                rows[key] = _column(values, key, len(rows))
    if "labels" in settings and not isinstance(settings["labels"], str | Path):
        settings["labels"] = [str(name) for name in settings["labels"]]

    own = settings.pop("models", {})
    if strangers := set(own) - set(predictions):
        raise InputError(f"`models` has settings for {sorted(strangers)}, which `predictions` does not hold.")
    models = {
        name: {"predictions": {"path": "predictions", "kind": own.get(name, {}).get("kind")}}
        | {key: value for key, value in own.get(name, {}).items() if key != "kind"}
        for name in predictions
    }
    spec = parse_spec({**settings, "data": data, "models": models}, folder=Path(), name="compare()")
    table = Table("the given rows", rows)
    evaluation = labelled(table, spec, texts is not None)
    classes = list(read_labels(spec.labels, spec.data.encoding) if spec.labels else evaluation.label_counts)
    given = {str(name): _saved(spec, str(name), values, table, classes) for name, values in predictions.items()}
    formats = check_formats(formats if out else ["json"], spec.templates)
    inputs = Inputs.open(spec, table=evaluation, given=given)
    folder = open_folder(inputs, Path(out), formats, in_memory=True) if out else None
    memo, files = make_memo(inputs, out=Path(out) if out else None)
    if folder:
        folder.write({**render_files(memo, formats, spec.templates), **files}, memo.to_json(), built=True)
    return memo


def _column(values: Any, key: str, rows: int) -> Any:
    column = np.asarray(values, dtype=object)
    if column.shape != (rows,):
        raise InputError(f"Expected one {key} for each of the {rows:,} rows, and got the shape {column.shape}.")
    return column


def _saved(spec: Spec, name: str, values: Any, table: Table, classes: list[str]) -> Saved:
    file = spec.models[name].predictions[0].model_copy(update={"path": Path(name)})
    if isinstance(values, pd.DataFrame):
        saved = from_table(file, Table(name, numbered(values)), spec.data, table, classes)
    else:
        if isinstance(values, str):
            values = table.frame.iloc[:, table.require(values, f"predictions of {name}")]
        if isinstance(values, pd.Series):
            # A column that holds a list of scores in each row becomes a matrix.
            values = values.tolist()
        try:
            saved = from_array(file, np.asarray(values))
        except (ValueError, TypeError, RuntimeError) as error:
            raise InputError(f"The predictions of {name!r} are not an array: {error}") from error
    require_row_count(saved, table)
    return saved
