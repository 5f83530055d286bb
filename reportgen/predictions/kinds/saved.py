"""Predictions that another program saved."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from reportgen.dataset.classes import Vocabulary
from reportgen.dataset.rows import Rows
from reportgen.errors import InputError, listed
from reportgen.evidence import Model
from reportgen.predictions import models
from reportgen.predictions.outputs import Outputs
from reportgen.predictions.predictor import Predictor, Request
from reportgen.predictions.saved import find_parts, hints_of, lined_up, read_output
from reportgen.predictions.saved.model import from_saved
from reportgen.predictions.saved.scoring import Scoring
from reportgen.reader.by_schema import SchemaReader
from reportgen.reader.parts import Parts
from reportgen.reader.schema import InputSchema
from reportgen.spec import PredictionFile, Spec
from reportgen.tables.table import Table


@dataclass(frozen=True)
class SavedPredictor(Predictor):
    """`parts` are those of `file`. For new rows that the memo's schema could read, `already_read` is the result."""

    key = "predictions"
    runs_here = False

    file: PredictionFile
    parts: Parts
    already_read: Model | None = None

    @classmethod
    def open(cls, request: Request) -> list[Self]:
        spec, table, runs = request.spec, request.table, []
        for name, model in request.models.items():
            classes = request.classes[name]
            for file in model.predictions:
                output = _read(file, name, spec, table, classes)
                runs.append(cls(name, spec, model, None, file, find_parts(file, name, spec, output, table, classes)))
        _require_own_columns(runs)
        return runs

    @classmethod
    def predict(cls, runs: Sequence[Self], rows: Rows, vocabulary: Vocabulary) -> Iterator[Model]:
        for run in runs:
            if run.already_read:
                yield models.with_threshold(run.already_read, run.model.threshold, run.spec, vocabulary)
            else:
                yield from_saved(Scoring(run.name, run.spec, run.model, run.parts, run.classes, rows, vocabulary))

    @property
    def outputs(self) -> Outputs:
        parts = self.parts
        return Outputs(parts.file.name, parts.outputs, parts.names, None, parts.needs_order, parts.distinct_predictions)

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.parts.columns, *filter(None, (self.file.prediction, self.file.confidence, self.file.key)))

    def stored(self, rows: Rows) -> np.ndarray | None:
        parts = self.parts
        if (part := parts.scores or parts.number or parts.predicted or parts.unsure) is None:
            return None
        values = np.asarray(part.values)
        return (values[:, 0] if values.ndim > 1 else values)[parts.order.rows[rows.kept]]

    def for_test(self, rows: Rows) -> Self:
        if (file := self.model.test_predictions) is None:
            raise InputError(f"--final needs `test_predictions` for {self.name!r}, which has no checkpoint. Add it.")
        return self._with(
            file, _read(file, self.name, self.spec, rows.source.table, self.classes or rows.classes), rows
        )

    def for_new_rows(self, rows: Rows, path: Path | None, schema: InputSchema | None) -> Self:
        name, table, classes = self.name, rows.source.table, self.classes or rows.classes
        places = [table.find(header) for header in schema.headers] if schema else []
        if path is not None:
            file = self.file.model_copy(update={"path": path})
            output = _read(file, name, self.spec, table, classes)
        elif (column := table.find(name)) is not None:
            kept = self.file.model_dump(include={"kind", "scored_class", "aliases"})
            file = PredictionFile.model_construct(path=Path(table.name), prediction=name, **kept)
            output = table.select([column])
        elif self.parts.shared and places and None not in places and not table.headless:
            file, output = self.file.model_copy(update={"path": Path(table.name)}), table
        else:
            raise InputError(
                f"{name!r} has no checkpoint to run on the new rows. Add --predictions {name}=FILE, "
                f"or a column {name!r} of its answers to {table.name}."
            )
        # New rows have no labels to show what their predictions mean, so these are read as the memo's were.
        # Output of another form, such as predictions in place of scores, is read afresh, from its headers and values.
        with suppress(InputError):
            if schema:
                reader = SchemaReader(schema, rows.classes)
                parts = lined_up(reader.find(output, hints_of(file, name, self.spec)), self.spec, table)
                return replace(self, file=file, parts=parts, already_read=models.read_by(reader, parts, rows))
        other = self._with(file, output, rows)
        if self.model.threshold is not None and schema and schema.is_one_score and other.parts.number:
            raise InputError(
                f"The scores in {file.path.name} are not of the kind that the `threshold` of {name!r} is for "
                f"({schema.kind.replace('_', ' ')} of {schema.columns[0]!r}). Save them as the spec's are."
            )
        return replace(other, parts=replace(other.parts, labels=None))

    def _with(self, file: PredictionFile, output: Table, rows: Rows) -> Self:
        parts = find_parts(file, self.name, self.spec, output, rows.source.table, self.classes or rows.classes)
        if parts.outputs and parts.needs_order and parts.outputs != len(parts.names or self.classes or ()):
            raise InputError(
                f"{parts.file.name} has {parts.outputs} columns of scores, unlike the predictions of "
                f"{self.name!r} in the spec. Save both in the same way."
            )
        return replace(self, file=file, parts=parts, classes=parts.names or self.classes)


def _read(file: PredictionFile, name: str, spec: Spec, table: Table, classes: Sequence[str]) -> Table:
    return read_output(file, name, [spec.data.id or "id"], spec.data.encoding, len(table), classes)


def _require_own_columns(runs: Sequence[SavedPredictor]) -> None:
    """Refuse two models that would read the same columns of a file that also has other predictions."""
    seen: dict[tuple, str] = {}
    for run in runs:
        parts, file = run.parts, run.file
        other = seen.setdefault((file.path, file.sheet, parts.columns, run.model.threshold), run.name)
        if other != run.name and parts.rivals and not (file.key or file.prediction):
            raise InputError(
                f"{other!r} and {run.name!r} would read the same predictions, {listed(parts.columns, 2)} of "
                f"{file.path.name}, which also holds {listed(parts.rivals)}. Name each model's column: answers as "
                f"in {parts.line(prediction='COLUMN')}, or scores as in {parts.line(key='COLUMN')}."
            )
