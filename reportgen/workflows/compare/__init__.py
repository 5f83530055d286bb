"""A memo straight from arrays, data frames and fitted models, with no spec file."""

from collections.abc import Iterable, Mapping, Set, Sized
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.course.conventions import conventions_of
from reportgen.dataset.labels import checked_counts
from reportgen.dataset.rows import Labelled, labelled
from reportgen.errors import InputError, nearest
from reportgen.inputs import Inputs
from reportgen.predictions.kinds import kinds
from reportgen.predictions.predictor import Given
from reportgen.render.formats import check_formats
from reportgen.spec import Spec, parse_spec
from reportgen.tables.frames import as_table, from_frame
from reportgen.tables.table import Table
from reportgen.workflows.build import Built, build_inputs
from reportgen.workflows.compare import given
from reportgen.workflows.compare.rows import GivenRows, as_texts, column_of, require_paired

_FILE_KEYS = ("kind", "class", "key", "prediction", "confidence", "id", "row", "ignore")


@dataclass(frozen=True)
class Arguments:
    """Those of `compare`. `decision` and `settings` are keys of the spec."""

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
        {f"{name!r}" + f", run {at + 1}" * bool(at): run for name, own in runs.items() for at, run in enumerate(own)},
    )
    spec, reading_features = _spec(arguments, rows, runs)
    evaluation = labelled(rows.table, spec, "text" in rows.columns)
    if not evaluation.text_columns and any(kinds()[each.kind].needs_text(each) for each in spec.models.values()):
        raise InputError("A function or a SetFit model reads the texts. Pass them as `texts`.")
    opened = {name: [_opened(name, run, rows, name in reading_features) for run in own] for name, own in runs.items()}
    formats = check_formats(formats if out else ["json"], spec.templates)
    trained_on = _trained_on(arguments, spec)
    inputs = Inputs.open(spec, conventions_of(spec), table=evaluation, given=opened, trained_on=trained_on)
    return build_inputs(inputs, out, formats, in_memory=True)


def _opened(name: str, value: Any, rows: GivenRows, reads_features: bool) -> Table | Given:
    """As its kind of predictor takes it."""
    match given.kind_of(value):
        case "predictions":
            return given.predictions(name, value, rows.table)
        case "estimator":
            return Given(value, rows.features)
    return Given(value, (rows.features if rows.named is None else rows.named) if reads_features else None)


def _spec(arguments: Arguments, rows: GivenRows, runs: Mapping[str, list]) -> tuple[Spec, list[str]]:
    """With the functions that get `features`, for want of texts."""
    settings = dict(arguments.settings)
    given_settings = settings.pop("models", None) or {}
    if not isinstance(given_settings, Mapping) or not all(
        isinstance(each or {}, Mapping) for each in given_settings.values()
    ):
        raise InputError('`models` must give a dict of settings for each model, as in {"new": {"latency_ms": 12}}.')
    own = {str(name): dict(each or {}) for name, each in given_settings.items()}
    if strangers := set(own) - set(runs):
        raise InputError(f"`models` has settings for {sorted(strangers)}, which `predictions` does not hold.")
    if arguments.production is not None:
        if (production := str(arguments.production)) not in runs:
            raise InputError(f"`production` is {production!r}, which is no model. {nearest(production, runs)}")
        own.setdefault(production, {})["in_production"] = True
    for key in ("data", "decision"):
        if not isinstance(settings.get(key) or {}, Mapping):
            raise InputError(f"`{key}` must be a dict of the keys that a spec has under it.")
    trained = {key: key for key in ("train", "train_counts") if getattr(arguments, key) is not None}
    settings["data"] = {"eval": "rows", **(settings.get("data") or {}), **rows.columns, **trained}
    settings["labels"] = _labels(settings.get("labels"))
    settings["decision"] = {**(settings.get("decision") or {}), **arguments.decision} or None
    settings["models"] = {name: _model(name, own.get(name, {}), each) for name, each in runs.items()}
    reading = [name for name, each in settings["models"].items() if "function" in each and not each.get("features")]
    reading = reading if rows.features is not None and "text" not in rows.columns else []
    for name in reading:
        settings["models"][name]["features"] = ["features"] if rows.named is None else list(rows.named.columns)
    return parse_spec(settings, folder=Path(), name="compare()"), reading


def _trained_on(arguments: Arguments, spec: Spec) -> Labelled | dict[str, int] | None:
    train, counts, data = arguments.train, arguments.train_counts, spec.data
    if counts is not None:
        if not hasattr(counts, "items") or isinstance(counts, pd.DataFrame):
            raise InputError("`train_counts` must map each label to its count, as a dict or as `value_counts()` does.")
        return checked_counts([(str(label), count) for label, count in counts.items()], "`train_counts`")
    if train is None:
        return None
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
    # A column that was passed as a Series may go by that Series' name, and any by the usual one.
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
            and (name := next((each for each in names if each in table.frame), None)) is not None
        ):
            table = replace(table, frame=table.frame.rename(columns={name: column}))
    if table.find(data.label) is None and not isinstance(arguments.truth, str):
        raise InputError(f"`train` has no column {data.label!r}. Add the labels, or pass `(X_train, y_train)`.")
    return labelled(table, spec, needs_text=False)


def _labels(labels: Any) -> Any:
    if isinstance(labels, Set):
        raise InputError("`labels` must be in the order of the models' outputs, and a set has none. Give a list.")
    if labels is None or isinstance(labels, str | Path):
        return labels
    return dict(labels) if isinstance(labels, Mapping) else as_table("labels", labels).strings(0).tolist()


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
