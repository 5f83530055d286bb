"""Can a model's confidence be believed, as it is and after rescaling?"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from reportgen.diagnostics.about import about
from reportgen.diagnostics.model.gate import GateResult, assess_gate
from reportgen.evidence import Evidence, Model
from reportgen.record import Record
from reportgen.stats import ece, metrics
from reportgen.stats.arrays import Bools, Floats
from reportgen.stats.softmax import TEMPERATURE_BOUNDS, Softmax

_LEAST_TO_FIT = 10
_WORTH_RESCALING = 0.015

Reason = Literal["no_confidence", "no_scores", "too_few_rows", "broken_model"]


class Bin(Record):
    low: float
    high: float
    rows: int
    confidence: float
    accuracy: float


class ModelCalibration(Record):
    """Figures named before and after are from the held-out half; the others are from all rows."""

    reason: Reason | None = None
    ece: float | None = None
    smooth_ece: float | None = None
    mean_confidence: float | None = None
    nll: float | None = None
    brier: float | None = None
    floored_rows: int = 0
    temperature: float | None = None
    temperature_at_bound: bool = False
    ece_before: float | None = None
    ece_after: float | None = None
    perfect_ece: float | None = None
    macro_f1_before: float | None = None
    macro_f1_after: float | None = None
    worth_rescaling: bool = False
    bins_before: list[Bin] = []
    bins_after: list[Bin] = []
    gate: GateResult | None = None

    @property
    def leaning(self) -> Literal["overconfident", "underconfident"]:
        return "overconfident" if (self.temperature or 1) > 1 else "underconfident"


@dataclass(frozen=True)
class Scaling:
    """A temperature, and the model at that temperature on all rows."""

    temperature: float
    softmax: Softmax


@about("model")
def scale(evidence: Evidence, model: Model) -> Scaling | None:
    fit, held_out = evidence.halves
    target = model.position(evidence.truth)
    if model.scores is None or min((target[fit] >= 0).sum(), len(held_out)) < _LEAST_TO_FIT:
        return None
    temperature = model.scores.take(fit).fit_temperature(target[fit])
    return Scaling(temperature, model.scores.at(temperature, target))


def calibrate(evidence: Evidence, model: Model, scaling: Scaling | None, *, gated: bool) -> ModelCalibration:
    if (confidence := model.confidence) is None:
        return ModelCalibration(reason="no_confidence")
    held_out, correct = evidence.halves[1], evidence.correct(model)
    figures: dict = {
        "ece": ece.ece(confidence, correct),
        "smooth_ece": ece.smooth_ece(confidence, correct),
        "mean_confidence": confidence.mean(),
        "reason": None if scaling else "no_scores" if model.scores is None else "too_few_rows",
    }
    if model.scores is not None:
        target = model.position(evidence.truth)
        plain = model.scores.at(1.0, target)
        figures |= {
            "nll": plain.loss.sum() / max((target >= 0).sum(), 1),
            "brier": plain.brier.mean(),
            "floored_rows": model.scores.impossible(target).sum(),
        }
    if len(held_out):
        figures |= {
            "ece_before": ece.ece(confidence[held_out], correct[held_out]),
            "bins_before": _bins(confidence[held_out], correct[held_out]),
            "macro_f1_before": _macro_f1(evidence, model.predicted),
            "perfect_ece": ece.perfect_ece(confidence[held_out]),
        }
    if scaling:
        scaled, top = scaling.softmax.confidence[held_out], scaling.softmax.top
        predicted = np.where(top < 0, model.predicted, model.outputs[top])
        assert np.array_equal(predicted, model.predicted), "rescaling changed a prediction"
        after, perfect = ece.ece(scaled, correct[held_out]), ece.perfect_ece(scaled)
        figures |= {
            "temperature": scaling.temperature,
            "temperature_at_bound": scaling.temperature in TEMPERATURE_BOUNDS,
            "ece_after": after,
            "perfect_ece": perfect,
            "bins_after": _bins(scaled, correct[held_out]),
            "macro_f1_after": _macro_f1(evidence, predicted),
            "worth_rescaling": figures["ece_before"] - after >= max(_WORTH_RESCALING, perfect / 2),
        }
    if gated and min(map(len, evidence.halves)) >= _LEAST_TO_FIT:
        figures["gate"] = assess_gate(evidence, model, scaling.softmax.confidence if scaling else None)
    return ModelCalibration(**figures)


def _macro_f1(evidence: Evidence, predicted: np.ndarray) -> float:
    rows = evidence.halves[1]
    counts = metrics.class_counts(evidence.truth[rows], predicted[rows], len(evidence.classes) + 1)
    return float(metrics.MACRO_F1[evidence.conventions.class_set](*counts))


def _bins(confidence: Floats, correct: Bools) -> list[Bin]:
    which = ece.bin_of(confidence)
    rows, stated, right = (np.bincount(which, weights) for weights in (None, confidence, correct))
    return [
        Bin(
            low=at / ece.BINS,
            high=(at + 1) / ece.BINS,
            rows=rows[at],
            confidence=stated[at] / rows[at],
            accuracy=right[at] / rows[at],
        )
        for at in np.flatnonzero(rows)
    ]
