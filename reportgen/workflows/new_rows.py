"""Rows with no labels, as the models of a spec score them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from reportgen.course.conventions import conventions_of
from reportgen.dataset.files import read_table
from reportgen.dataset.rows import UNLABELLED, Labelled, Rows, SetAside, read_texts
from reportgen.errors import InputError, nearest
from reportgen.inputs import Inputs
from reportgen.postprocessing.rules import PolicyRules
from reportgen.predictions.candidates import needs_text, predict
from reportgen.predictions.predictor import Predictor
from reportgen.reader.schema import InputSchema
from reportgen.spec import Spec, TableSource
from reportgen.spec.inputs import BaselineSpec
from reportgen.tables.table import Table


def open_spec(spec: Spec, predictions: Collection[str]) -> Inputs:
    """Open the spec without its baseline. `predictions` are the models that --predictions names."""
    for name in predictions:
        if name not in spec.models:
            raise InputError(f"--predictions names no model {name!r}. {nearest(name, spec.models)}")
    return Inputs.open(spec.model_copy(update={"baseline": BaselineSpec(enabled=False)}), conventions_of(spec))


def read_new_table(path: Path, wanted: Iterable[str], encoding: str = "utf-8-sig") -> Table:
    return read_table(TableSource.model_construct(path=path), folder=Path(), encoding=encoding, wanted=list(wanted))


def read_new_rows(inputs: Inputs, path: Path, names: Collection[str], classes: Iterable[str] = ()) -> Rows:
    """Read unlabelled rows, with the columns that the models in `names` read.

    `classes` may add some that only a function's output showed.
    """
    spec = inputs.spec
    table = read_new_table(path, [*spec.data.text, *names, spec.data.id or "id"], spec.data.encoding)
    table = table.with_fields(axis.column for axis in spec.slices if axis.column)
    texts = read_texts(table, spec, needs_text(spec, {name: spec.models[name] for name in names}))
    unlabelled = Labelled(table, pd.Series(UNLABELLED, index=table.frame.index), texts)
    if not len(kept := np.flatnonzero(unlabelled.usable)):
        raise InputError(f"No row of {table.name} has a text. Check the column that `data.text` names.")
    labelled, shown = inputs.split.rows.classes, set(inputs.dataset.trail.stand_ins.values())
    classes = (*labelled, *(name for name in classes if name not in labelled and name not in shown))
    return Rows(unlabelled, classes, kept, np.zeros(len(kept), np.intp), SetAside())


def on_new_rows(
    inputs: Inputs,
    rows: Rows,
    names: Collection[str],
    files: Mapping[str, Path],
    policy: PolicyRules | None = None,
    *,
    sliced: bool,
) -> Inputs:
    """Return the inputs for new rows, grouped and perhaps `sliced` by those of the spec's columns that they have."""
    data = inputs.spec.data

    def has(column: str | None) -> bool:
        return not column or rows.source.table.find(column) is not None

    near = data.group_near_duplicates if rows.texts and sliced else False
    changes = {"group": data.group if has(data.group) else None, "group_near_duplicates": near, "weight": None}
    runs = [run for run in inputs.shipped if run.name in names]
    schemas = _schemas(inputs, runs, policy, rows.classes)
    runs = [run.for_new_rows(rows, files.get(run.name), schemas.get(run.name)) for run in runs]
    axes = [axis for axis in inputs.spec.slices if sliced and not axis.where and has(axis.column)]
    return inputs.on(rows, runs, data.model_copy(update=changes), axes)


def _schemas(
    inputs: Inputs, runs: Sequence[Predictor], policy: PolicyRules | None, classes: Sequence[str]
) -> dict[str, InputSchema | None]:
    """Return the schema by which the memo read each model: from its saved predictions, or else from the policy."""
    known, shown = {}, inputs.dataset.trail.shown
    for schema in policy.inputs if policy else ():
        place = {shown(name): index for index, name in enumerate(classes)}
        numbers = [
            place.get(shown(policy.classes[index])) if policy and index >= 0 else None for index in schema.classes
        ]
        if None not in numbers:
            known[schema.model] = schema.model_copy(update={"classes": numbers})
    saved = predict([run for run in runs if not run.runs_here], inputs.split.rows, inputs.dataset.vocabulary)
    return known | {name: model.schema for name, model in saved.items()}
