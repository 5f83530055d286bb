"""A spec in the making, and what its saved predictions say about it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from reportgen.dataset.files.kinds import kind_of
from reportgen.errors import InputError
from reportgen.evidence import Model
from reportgen.inputs import Inputs
from reportgen.predictions.candidates import predict
from reportgen.predictions.kinds.saved import SavedPredictor
from reportgen.predictions.predictor import Request
from reportgen.spec import Spec, parse_spec
from reportgen.stats.arrays import Ints
from reportgen.stats.ranking import RocAuc
from reportgen.workflows.init.columns import Survey, in_bands, relatedness

# The labels confirm an order of two classes if its AUC is over the first. An order of more classes must get at least
# the second, as a share, of the rows that the best order gets right.
_MIN_AUC, _NEARLY = 0.6, 0.98


def model_entry(reference: str) -> dict[str, object]:
    """Return a model's entry in the spec, under the key that its suffix or its form suggests."""
    path = Path(reference)
    if path.suffix.lower() in (".skops", ".joblib", ".pkl", ".pickle"):
        return {"estimator": reference}
    if path.is_file() or kind_of(reference):
        return {"predictions": reference}
    if re.fullmatch(r"[\w.]+:[\w.]+", reference):
        return {"function": reference}
    return {"setfit" if (path / "model_head.pkl").is_file() else "checkpoint": reference}


@dataclass(frozen=True)
class Draft:
    """A spec in the making, with paths as the user gave them. `columns` has the keys of models that are a column."""

    path: Path
    survey: Survey
    models: Mapping[str, str]
    labels: Path | list[str] | None
    label: str = ""
    id: str | None = None
    columns: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    def spec(self) -> Spec:
        data = {"eval": self.path, "label": self.label, "text": self.survey.text, "id": self.id}
        models: dict[str, Any] = {name: model_entry(reference) for name, reference in self.models.items()}
        models |= {name: {"predictions": {"path": self.models[name], **keys}} for name, keys in self.columns.items()}
        return parse_spec({"data": data, "labels": self.labels, "models": models}, folder=Path(), name="The spec")

    def fault(self) -> str | None:
        """Return the error that would stop a build, or None."""
        try:
            self._saved()
        except InputError as error:
            return str(error)
        return None

    def has_right_order(self) -> bool:
        """Whether no other order of `labels` would suit any of the saved predictions clearly better."""
        with suppress(InputError):
            truth, models = self._saved()
            return bool(models) and all(_suits(truth, model) for model in models)
        return False

    def _saved(self) -> tuple[Ints, list[Model]]:
        """Return the true classes, and the models whose predictions are saved."""
        inputs = Inputs.open(self.spec())
        saved, rows = [run for run in inputs.predictors if not run.runs_here], inputs.split.rows
        return rows.truth, list(predict(saved, rows, inputs.dataset.vocabulary).values())

    def followed(self) -> float:
        """Return the highest adjusted mutual information between the label column and a model's saved predictions."""
        spec, labels, scores = self.spec(), self.survey.cells[self.label], [0.0]
        classes = labels.unique().tolist()
        for name, model in spec.models.items():
            with suppress(InputError):
                request = Request(spec, {name: model}, self.survey.table, {name: classes})
                for parts in (run.parts for run in SavedPredictor.open(request)):
                    if cells := parts.predicted or (None if parts.scores else parts.unsure):
                        predicted = cells.values.to_numpy(object)
                    elif parts.scores:
                        predicted = np.argmax(parts.scores.values, axis=1)
                    elif parts.number:
                        predicted = in_bands(parts.number.values)
                    scores.append(relatedness(predicted[parts.order.rows], labels))
        return max(scores)


def _suits(truth: Ints, model: Model) -> bool:
    """Whether the model's order of classes fits the labels: by AUC for two, else against the Hungarian assignment."""
    if len(model.outputs) == 2 and (odds := model.score_for(model.outputs[1])) is not None:
        return RocAuc(odds, truth == model.outputs[1]).score(np.ones(len(truth))) > _MIN_AUC
    size = max(truth.max(), model.predicted.max()) + 1
    confusion = np.bincount(truth * size + model.predicted, minlength=size * size).reshape(size, size)
    best = confusion[scipy.optimize.linear_sum_assignment(confusion, maximize=True)].sum()
    return bool(np.trace(confusion) >= _NEARLY * best)
