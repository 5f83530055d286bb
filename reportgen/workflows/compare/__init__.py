"""A memo straight from arrays, data frames and fitted models, with no spec file."""

from collections.abc import Collection, Iterable, Mapping, Set, Sized
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.course.conventions import conventions_of
from reportgen.errors import InputError, nearest
from reportgen.inputs import Inputs
from reportgen.predictions.kinds import kinds
from reportgen.render.formats import check_formats
from reportgen.spec import Data, InMemory, Spec, TableInMemory, parse_spec
from reportgen.tables.frames import as_table, from_frame
from reportgen.tables.table import Table
from reportgen.workflows.build import Built, build_inputs
from reportgen.workflows.compare import given
from reportgen.workflows.compare.rows import GivenRows, as_texts, column_of, require_paired

# The keys of the spec that have an argument of their own.
SPEC_KEYS = {
    "data.label": "truth",
    "data.text": "texts",
    "data.group": "groups",
    "data.weight": "weights",
    **{f"data.{key}": key for key in ("train", "train_counts")},
    **{f"decision.{key}": key for key in ("metric", "positive", "margin", "prior", "requirements")},
}
# In a spec these keys belong to a predictions file. In `compare` they go beside the model's own.
_FILE_KEYS = ("kind", "class", "key", "prediction", "confidence", "id", "row", "ignore")


@dataclass(frozen=True)
class Arguments:
    """The arguments of `compare`. `decision` and `settings` map keys of the spec to their values."""

    truth: Any
    predictions: Mapping[str, Any]
    frame: Any
    texts: Any
    groups: Any
    weights: Any
    features: Any
    train: Any
    train_counts: Any
    production: object
    decision: Mapping[str, Any]
    settings: Mapping[str, Any]


def compare_values(arguments: Arguments, out: Path | None, formats: Iterable[str]) -> Built:
    if not isinstance(arguments.predictions, Mapping):
        raise InputError('`predictions` must name each model, as in {"old": ..., "new": ...}.')
    parts = {"label": arguments.truth, "text": arguments.texts, "group": arguments.groups, "weight": arguments.weights}
    rows = GivenRows.of(parts, arguments.frame, arguments.features)
    runs = {str(name): given.runs_of(value, len(rows.table)) for name, value in arguments.predictions.items()}
    require_paired(
        {f"`{name}`": getattr(arguments, name) for name in ("truth", "frame", "texts", "groups", "weights")},
        arguments.features,
        {
            f"{name!r}" + f", run {index + 1}" * bool(index): run
            for name, model_runs in runs.items()
            for index, run in enumerate(model_runs)
        },
    )
    spec = _spec(arguments, rows, runs)
    lacks_texts = any(rows.table.find(column) is None for column in spec.data.text)
    if lacks_texts and any(kinds()[model.kind].needs_text(model) for model in spec.models.values()):
        raise InputError("A function or a SetFit model reads the texts. Pass them as `texts`.")
    formats = check_formats(formats if out else ["json"], spec.templates)
    return build_inputs(Inputs.open(spec, conventions_of(spec)), out, formats)


def _spec(arguments: Arguments, rows: GivenRows, runs: Mapping[str, list]) -> Spec:
    """Make the spec that the arguments amount to. It contains their values where a spec file would name files."""
    settings, model_settings = dict(arguments.settings), _model_settings(arguments, runs)
    for key in ("data", "decision"):
        if not isinstance(settings.get(key) or {}, Mapping):
            raise InputError(f"`{key}` must be a dict of settings. Pass one, or leave it out.")
    data = {**(settings.get("data") or {}), **rows.columns, "eval": TableInMemory(table=rows.table)}
    models = {name: _model(name, model_settings.get(name, {}), values, rows) for name, values in runs.items()}
    if (counts := arguments.train_counts) is not None:
        if not hasattr(counts, "items") or isinstance(counts, pd.DataFrame):
            raise InputError("`train_counts` must map each label to its count, as a dict or as `value_counts()` does.")
        data["train_counts"] = InMemory("`train_counts`", counts)
    if arguments.train is not None:
        columns = _parsed({"data": data, "models": models}).data
        data["train"] = TableInMemory(table=_training_table(arguments, columns))
    settings["labels"] = _labels(settings.get("labels"))
    settings["decision"] = {**(settings.get("decision") or {}), **arguments.decision} or None
    return _parsed(settings | {"data": data, "models": models})


def _parsed(values: Mapping[str, Any]) -> Spec:
    return parse_spec(values, folder=Path(), name="compare()")


def _model_settings(arguments: Arguments, names: Collection[str]) -> dict[str, dict[str, Any]]:
    passed = arguments.settings.get("models") or {}
    if not isinstance(passed, Mapping) or not all(isinstance(keys or {}, Mapping) for keys in passed.values()):
        raise InputError('`models` must give a dict of settings for each model, as in {"new": {"latency_ms": 12}}.')
    settings = {str(name): dict(keys or {}) for name, keys in passed.items()}
    if unknown := set(settings) - set(names):
        raise InputError(f"`models` has settings for {sorted(unknown)}, which `predictions` does not hold.")
    if arguments.production is not None:
        if (production := str(arguments.production)) not in names:
            raise InputError(f"`production` is {production!r}, which is no model. {nearest(production, names)}")
        settings.setdefault(production, {})["in_production"] = True
    return settings


def _training_table(arguments: Arguments, data: Data) -> Table:
    """Read `train` in any of its forms, and give its columns the names that `data` has for the scored rows'."""
    train = arguments.train
    if isinstance(train, Mapping) and not all(map(np.ndim, train.values())):
        raise InputError("`train` is no table. Counts of each label go under `train_counts`.")
    if isinstance(train, tuple) and len(train) == 2 and np.ndim(train[1]):
        inputs, labels = train
        require_paired({"the training labels": labels}, inputs, {})
        train = {data.label: column_of(labels, "label", len(labels))}
        if (texts := as_texts(inputs)) is not None:
            train[data.text[0]] = column_of(texts, "text", len(labels))
    if (table := from_frame("`train`", train)) is None:
        if max((shape := getattr(train, "shape", (0,)))[1:], default=1) > 1:
            raise InputError(f"`train` has the shape {shape}. Pass the training labels, or `(X_train, y_train)`.")
        labels = column_of(train, "label", len(train) if isinstance(train, Sized) else 0)
        table = Table("`train`", labels.to_frame(data.label))
    # In `train`, a column may have the name of the Series that was passed for the scored rows, or the default name.
    texts = arguments.features if arguments.texts is None else arguments.texts
    known = [
        (data.label, arguments.truth, "label"),
        (data.text[0], texts, "text"),
        (data.group, arguments.groups, "group"),
    ]
    for column, values, usual in known:
        names = (getattr(values, "name", None), usual) if column and not isinstance(values, str) else ()
        if (
            column not in table.headers
            and (name := next((alias for alias in names if alias in table.frame), None)) is not None
        ):
            table = replace(table, frame=table.frame.rename(columns={name: column}))
    if table.find(data.label) is None and not isinstance(arguments.truth, str):
        raise InputError(f"`train` has no column {data.label!r}. Add the labels, or pass `(X_train, y_train)`.")
    return table


def _labels(labels: Any) -> Any:
    if isinstance(labels, Set):
        raise InputError("`labels` must be in the order of the models' outputs, and a set has none. Give a list.")
    if labels is None or isinstance(labels, str | Path):
        return labels
    return dict(labels) if isinstance(labels, Mapping) else as_table("labels", labels).strings(0).tolist()


def _model(name: str, settings: Mapping[str, Any], runs: list, rows: GivenRows) -> dict[str, Any]:
    """Make a model's entry in the spec. In `settings`, the keys of a predictions file are mixed with the model's."""
    kind, *others = {given.kind_of(run) for run in runs}
    if others:
        raise InputError(f"The runs of {name!r} are of different kinds. Pass predictions for all, or models for all.")
    entry = {**settings, "labels": _labels(settings.get("labels"))}
    match kind:
        case "predictions":
            file_keys = {key: entry.pop(key) for key in _FILE_KEYS if key in entry}
            entry[kind] = [
                {"path": InMemory(name, given.predictions(name, run, rows.table)), **file_keys} for run in runs
            ]
        case "estimator":
            entry[kind] = [InMemory(type(run).__name__, run, rows.features) for run in runs]
        case "setfit":
            entry[kind] = [InMemory(name, run) for run in runs]
        case "function":
            # It gets `features` only where there are no texts, and its settings name no columns.
            features = rows.features if rows.named is None else rows.named
            features = None if "text" in rows.columns or entry.get("features") else features
            entry[kind] = [InMemory(given.function_name(run, index), run, features) for index, run in enumerate(runs)]
    return entry
