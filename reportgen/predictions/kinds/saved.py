"""Predictions that another program saved."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from reportgen.dataset.classes import Vocabulary
from reportgen.dataset.rows import Rows
from reportgen.errors import InputError, listed
from reportgen.evidence import Model
from reportgen.predictions.outputs import Outputs
from reportgen.predictions.predictor import Predictor, Request
from reportgen.predictions.saved import Saved, from_table, read_saved
from reportgen.predictions.saved.model import from_saved
from reportgen.predictions.saved.scoring import Scoring
from reportgen.spec import PredictionFile


@dataclass(frozen=True)
class SavedPredictor(Predictor):
    key = "predictions"
    runs_here = False

    saved: Saved

    @classmethod
    def open(cls, request: Request) -> list[Self]:
        spec, table, runs = request.spec, request.table, []
        for name, model in request.models.items():
            for at, file in enumerate(model.predictions):
                if name in request.given:
                    named = file.model_copy(update={"path": Path(name)})
                    saved = from_table(named, name, spec, request.given[name][at], table, request.classes[name])
                else:
                    saved = read_saved(file, name, spec, table, request.classes[name])
                runs.append(cls(name, spec, model, None, saved))
        _require_own_columns(runs)
        return runs

    @classmethod
    def predict(cls, runs: Sequence[Self], rows: Rows, vocabulary: Vocabulary) -> Iterator[Model]:
        for run in runs:
            positive = run.spec.decision.positive
            yield from_saved(Scoring(run.name, run.model, run.saved, run.classes, rows, vocabulary, positive))

    @property
    def outputs(self) -> Outputs:
        saved = self.saved
        return Outputs(
            saved.file.path.name, saved.outputs, saved.names, None, saved.needs_order, saved.numbers_answered
        )

    @property
    def columns(self) -> tuple[str, ...]:
        file = self.saved.file
        return (*self.saved.columns, *filter(None, (file.prediction, file.confidence, file.key)))

    def stored(self, rows: Rows) -> np.ndarray | None:
        saved = self.saved
        if (part := saved.scores or saved.number or saved.answers or saved.unsure) is None:
            return None
        values = np.asarray(part.values)
        return (values[:, 0] if values.ndim > 1 else values)[saved.order.rows[rows.kept]]

    def for_test(self, rows: Rows) -> Self:
        if (file := self.model.test_predictions) is None:
            raise InputError(f"--final needs `test_predictions` for {self.name!r}, which has no checkpoint. Add it.")
        return self._with(read_saved(file, self.name, self.spec, rows.source.table, self.classes or rows.classes))

    def for_new_rows(self, rows: Rows, path: Path | None) -> Self:
        name, table, classes = self.name, rows.source.table, self.classes or rows.classes
        if path is not None:
            saved = read_saved(self.saved.file.model_copy(update={"path": path}), name, self.spec, table, classes)
        elif (column := table.find(name)) is not None:
            kept = self.saved.file.model_dump(include={"kind", "scored_class", "aliases"})
            file = PredictionFile.model_construct(path=Path(table.name), prediction=name, **kept)
            saved = from_table(
                file, name, self.spec, replace(table, frame=table.frame.iloc[:, [column]]), table, classes
            )
        else:
            raise InputError(
                f"{name!r} has no checkpoint to run on the new rows. Add --predictions {name}=FILE, "
                f"or a column {name!r} of its answers to {table.name}."
            )
        return self._with(replace(saved, labels=None))

    def _with(self, saved: Saved) -> Self:
        if saved.outputs and saved.needs_order and saved.outputs != len(saved.names or self.classes or ()):
            raise InputError(
                f"{saved.file.path.name} has {saved.outputs} columns of scores, unlike the predictions of "
                f"{self.name!r} in the spec. Save both in the same way."
            )
        return replace(self, saved=saved, classes=saved.names or self.classes)


def _require_own_columns(runs: Sequence[SavedPredictor]) -> None:
    """Two models that read the same columns are one model, which is a mistake where the file holds another."""
    seen: dict[tuple, str] = {}
    for run in runs:
        saved, file = run.saved, run.saved.file
        other = seen.setdefault((file.path, file.sheet, saved.columns, run.model.threshold), run.name)
        if other != run.name and saved.rivals and not (file.key or file.prediction):
            raise InputError(
                f"{other!r} and {run.name!r} would read the same predictions, {listed(saved.columns, 2)} of "
                f"{file.path.name}, which also holds {listed(saved.rivals)}. Name each model's column: answers as "
                f"in {saved.line(prediction='COLUMN')}, or scores as in {saved.line(key='COLUMN')}."
            )
