"""A memo straight from arrays, data frames and fitted models, with no spec file."""

from collections.abc import Iterable, Mapping, Set, Sized
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy

from reportgen.course.conventions import conventions_of
from reportgen.dataset.labels import checked_counts
from reportgen.dataset.multilabel import ADVICE
from reportgen.dataset.rows import Labelled, labelled
from reportgen.dataset.tables import Table, numbered
from reportgen.errors import InputError, nearest
from reportgen.inputs import Inputs
from reportgen.predictions.kinds import kinds
from reportgen.render.formats import check_formats
from reportgen.spec import Spec, parse_spec
from reportgen.workflows.build import Built, build_inputs
from reportgen.workflows.compare import given
from reportgen.workflows.compare.messages import ROWS

_FILE_KEYS = ("kind", "class", "key", "prediction", "confidence", "id", "row", "ignore")


@dataclass(frozen=True)
class Arguments:
    """Those of `compare`. `decision` and `settings` are keys of the spec."""

    truth: Any
    predictions: Mapping[str, Any]
    frame: pd.DataFrame | None
    texts: Any
    groups: Any
    weights: Any
    features: Any
    train: Any
    train_counts: Any
    production: str | None
    decision: Mapping[str, Any]
    settings: Mapping[str, Any]


def compare_values(arguments: Arguments, out: Path | None, formats: Iterable[str]) -> Built:
    truth, frame = arguments.truth, arguments.frame
    if not isinstance(arguments.predictions, Mapping):
        raise InputError('`predictions` must name each model, as in {"old": ..., "new": ...}.')
    if frame is None and isinstance(truth, str) and isinstance(arguments.features, pd.DataFrame):
        if truth not in arguments.features:
            raise InputError(
                f"`features` has no column {truth!r}. {nearest(truth, list(map(str, arguments.features)))}"
            )
        truth = arguments.features[truth]
        arguments = replace(arguments, truth=truth, features=arguments.features.drop(columns=truth.name))
    if frame is None and (isinstance(truth, str) or not isinstance(truth, Sized)):
        raise InputError("`truth` must be a list or array of labels, or the name of a column of `frame`.")
    index = truth.index if isinstance(truth, pd.Series) else None if frame is None else frame.index
    features = _features(arguments.features, len(truth if frame is None else frame), index)
    table, columns = _table(arguments, features)
    runs = {str(name): given.runs_of(value, len(table)) for name, value in arguments.predictions.items()}
    spec = _spec(arguments, columns, runs)
    evaluation = labelled(table, spec, "text" in columns)
    if not evaluation.text_columns and any(kinds()[each.kind].needs_text(each) for each in spec.models.values()):
        raise InputError("A function or a SetFit model reads the texts. Pass them as `texts`.")
    opened = {name: [given.opened(name, run, table, index, features) for run in own] for name, own in runs.items()}
    formats = check_formats(formats if out else ["json"], spec.templates)
    trained_on = _trained_on(arguments, spec)
    inputs = Inputs.open(spec, conventions_of(spec), table=evaluation, given=opened, trained_on=trained_on)
    return build_inputs(inputs, out, formats, in_memory=True)


def _features(features: Any, rows: int, index: pd.Index | None) -> Any:
    if features is None:
        return None
    if isinstance(features, str) or not (hasattr(features, "shape") or isinstance(features, Sized)):
        raise InputError("`features` must be what the estimators take: a frame, an array, a matrix or a list of texts.")
    if (size := features.shape[0] if hasattr(features, "shape") else len(features)) != rows:
        raise InputError(f"`features` has {size:,} rows, and `truth` has {rows:,}. Pass the same rows in both.")
    if (
        isinstance(features, pd.Series | pd.DataFrame)
        and index is not None
        and given.is_reordered(features.index, index)
    ):
        raise InputError("`features` has the index of `truth` in another order. Pass `features.loc[truth.index]`.")
    return features.tocsr() if scipy.sparse.issparse(features) else features


def _table(arguments: Arguments, features: Any) -> tuple[Table, dict[str, str]]:
    """The rows, and the names of their label, text and group columns."""
    frame, texts = arguments.frame, arguments.texts
    if frame is None and isinstance(features, pd.DataFrame):
        frame = features.rename(columns=str)
    if texts is None and getattr(features, "ndim", 1) == 1 and features is not None:
        texts = features if all(isinstance(each, str) for each in features) else None
    rows, names = numbered(pd.DataFrame(index=range(len(arguments.truth))) if frame is None else frame), {}
    parts = {"label": arguments.truth, "text": texts, "group": arguments.groups, "weight": arguments.weights}
    for key, values in parts.items():
        if isinstance(values, str):
            names[key] = values
        elif values is not None:
            names[key] = key
            rows[key] = _column(values, key, len(rows))
    return Table(ROWS, rows), names


def _spec(arguments: Arguments, columns: Mapping[str, str], runs: Mapping[str, list]) -> Spec:
    settings = dict(arguments.settings)
    own = {str(name): dict(each) for name, each in settings.pop("models", {}).items()}
    if strangers := set(own) - set(runs):
        raise InputError(f"`models` has settings for {sorted(strangers)}, which `predictions` does not hold.")
    if (production := arguments.production) is not None:
        if production not in runs:
            raise InputError(f"`production` is {production!r}, which is no model. {nearest(production, runs)}")
        own.setdefault(production, {})["in_production"] = True
    trained = {key: key for key in ("train", "train_counts") if getattr(arguments, key) is not None}
    settings["data"] = {"eval": "rows", **settings.get("data", {}), **columns, **trained}
    settings["labels"] = _labels(settings.get("labels"))
    settings["decision"] = {**(settings.get("decision") or {}), **arguments.decision} or None
    settings["models"] = {name: _model(name, own.get(name, {}), each) for name, each in runs.items()}
    if isinstance(arguments.features, pd.DataFrame) and "text" not in columns:
        for model in (each for each in settings["models"].values() if "function" in each):
            model.setdefault("features", list(map(str, arguments.features)))
    return parse_spec(settings, folder=Path(), name="compare()")


def _trained_on(arguments: Arguments, spec: Spec) -> Labelled | dict[str, int] | None:
    train, counts, data = arguments.train, arguments.train_counts, spec.data
    if counts is not None:
        if not hasattr(counts, "items") or isinstance(counts, pd.DataFrame):
            raise InputError("`train_counts` must map each label to its count, as a dict or as `value_counts()` does.")
        return checked_counts([(str(label), count) for label, count in counts.items()], "`train_counts`")
    if train is None:
        return None
    if isinstance(train, tuple) and len(train) == 2 and np.ndim(train[1]):
        inputs, labels = train
        train = {data.label: _column(labels, "label", len(labels))}
        if getattr(inputs, "ndim", 1) == 1 and all(isinstance(each, str) for each in inputs):
            train[data.text[0]] = _column(inputs, "text", len(labels))
    elif not isinstance(train, pd.DataFrame | Mapping):
        if max((shape := getattr(train, "shape", (0,)))[1:], default=1) > 1:
            raise InputError(f"`train` has the shape {shape}. Pass the training labels, or `(X_train, y_train)`.")
        train = {data.label: _column(train, "label", len(train) if isinstance(train, Sized) else 0)}
    try:
        frame = pd.DataFrame(train)
    except ValueError as error:
        raise InputError(f"`train` is no table: {error}. Counts of each label go under `train_counts`.") from error
    # A column that was passed as a Series may go by that Series' name.
    known = {
        data.label: arguments.truth,
        data.text[0]: arguments.features if arguments.texts is None else arguments.texts,
    }
    for column, values in (known | {data.group: arguments.groups}).items():
        if isinstance(values, pd.Series) and column not in frame and values.name in frame:
            frame = frame.rename(columns={values.name: column})
    if data.label not in frame and not isinstance(arguments.truth, str):
        raise InputError(f"`train` has no column {data.label!r}. Add the labels, or pass `(X_train, y_train)`.")
    return labelled(Table("`train`", numbered(frame)), spec, needs_text=False)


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


def _model(name: str, settings: Mapping[str, Any], runs: list) -> dict[str, Any]:
    """Keys that say how predictions are read stand beside the model's own."""
    kind, *others = {given.kind_of(run) for run in runs}
    if others:
        raise InputError(f"The runs of {name!r} are of different kinds. Pass predictions for all, or models for all.")
    own = {**settings, "labels": _labels(settings.get("labels"))}
    if kind != "predictions":
        return own | {kind: [kind] * len(runs)}
    about_file = {key: own.pop(key) for key in _FILE_KEYS if key in own}
    return own | {kind: [{"path": "predictions", **about_file}] * len(runs)}
