"""Can a model's confidence be believed, as it is and after temperature scaling?"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import scipy

from reportgen.diagnostics.about import about
from reportgen.diagnostics.model.gate import GateResult, assess_gate
from reportgen.evidence import Evidence, Model
from reportgen.postprocessing.steps import TemperatureScaling
from reportgen.record import Record
from reportgen.stats import ece
from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.counts import MACRO_F1, class_counts
from reportgen.stats.means import Estimate, cluster_robust_variance, count_groups, effective_groups
from reportgen.stats.softmax import TEMPERATURE_BOUNDS, Softmax

# No temperature or review threshold is fitted with fewer rows than this in either half.
_MIN_TO_FIT = 10
# Temperature scaling is advised only if it lowers the ECE by this much.
_MIN_ECE_GAIN = 0.015
# The p-value under which a temperature is clearly not 1.
_MISCALIBRATED_P = 0.01
# Calibration is not judged on fewer independent mistakes.
MIN_ERRORS = 5

Reason = Literal["no_confidence", "no_scores", "too_few_rows", "broken_model", "no_errors", "one_model"]


class Bin(Record):
    low: float
    high: float
    rows: int
    confidence: float
    accuracy: float


class ModelCalibration(Record):
    """One model's calibration. Figures named before and after are out of sample for the temperature.

    Temperature scaling that `depends_on_mix` helps on these rows, and is not shown to on the traffic that may come.
    """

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
    depends_on_mix: bool = False
    unscored_rows: int = 0
    bins_before: list[Bin] = []
    bins_after: list[Bin] = []
    gate: GateResult | None = None

    @property
    def leaning(self) -> Literal["overconfident", "underconfident"]:
        return "overconfident" if (self.temperature or 1) > 1 else "underconfident"


@dataclass(frozen=True)
class FittedTemperature:
    """A temperature, and the model at that temperature on all rows."""

    temperature: float
    softmax: Softmax

    def step(self, weights: Floats) -> float:
        """How far refitting on rows with these weights would move 1 / T, by one Newton step."""
        gradient, curvature = weights @ self.softmax.gradient, weights @ self.softmax.curvature
        return float(-gradient / curvature) if curvature > 1e-9 and self.temperature not in TEMPERATURE_BOUNDS else 0.0

    def refitted(self, rows: Ints) -> TemperatureScaling:
        step = self.step(np.bincount(rows, minlength=len(self.softmax.top)).astype(float)) * self.temperature
        return TemperatureScaling(value=self.temperature / (1 + np.clip(step, -0.5, 0.5)))

    def cross_fitted(self, halves: tuple[Ints, Ints]) -> Floats:
        """Each row's confidence under the temperature of the other half."""
        confidence, steps = self.softmax.confidence, np.zeros(len(self.softmax.confidence))
        for fit, judged in (halves, halves[::-1]):
            steps[judged] = self.step(np.bincount(fit, minlength=len(steps)).astype(float))
        odds = scipy.special.logit(np.clip(confidence, 1e-12, 1 - 1e-12))
        limit = 0.5 / self.temperature
        return scipy.special.expit(odds + np.clip(steps, -limit, limit) * self.softmax.log_odds_slope)


@about("model")
def scale(evidence: Evidence, model: Model) -> FittedTemperature | None:
    fit, target, correct = evidence.calibration_rows[0], model.position(evidence.truth), evidence.correct(model)
    if model.scores is None or min((target[half] >= 0).sum() for half in evidence.halves) < _MIN_TO_FIT:
        return None
    temperature = TemperatureScaling.fit(model.scores.take(fit), target[fit], correct[fit]).value
    softmax = model.scores.at(temperature, target)
    if (target[fit] >= 0).all():
        return FittedTemperature(temperature, softmax)
    confidence, slope = softmax.confidence, softmax.log_odds_slope
    return FittedTemperature(
        temperature,
        replace(softmax, gradient=(confidence - correct) * slope, curvature=confidence * (1 - confidence) * slope**2),
    )


def calibrate(
    evidence: Evidence, model: Model, scaling: FittedTemperature | None, traffic: Floats | None, *, gated: bool
) -> ModelCalibration:
    if (confidence := model.confidence) is None:
        return ModelCalibration(reason="no_confidence")
    (fit, held_out), correct = evidence.calibration_rows, evidence.correct(model)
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
            "unscored_rows": (target < 0).sum(),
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
        top = scaling.softmax.top
        scaled = scaling.cross_fitted(evidence.halves) if fit is held_out else scaling.softmax.confidence[held_out]
        predicted = np.where(top < 0, model.predicted, model.outputs[top])
        assert np.array_equal(predicted, model.predicted), "rescaling changed a prediction"
        after, perfect = ece.ece(scaled, correct[held_out]), ece.perfect_ece(scaled)
        helps = figures["ece_before"] - after >= max(_MIN_ECE_GAIN, perfect / 2) and _is_miscalibrated(
            evidence, model, scaling
        )
        elsewhere = traffic is None or _helps_under(traffic, confidence, scaling.softmax.confidence, correct)
        figures |= {
            "temperature": scaling.temperature,
            "temperature_at_bound": scaling.temperature in TEMPERATURE_BOUNDS,
            "ece_after": after,
            "perfect_ece": perfect,
            "bins_after": _bins(scaled, correct[held_out]),
            "macro_f1_after": _macro_f1(evidence, predicted),
            "worth_rescaling": helps and elsewhere,
            "depends_on_mix": helps and not elsewhere,
        }
    if gated and min(map(len, evidence.halves)) >= _MIN_TO_FIT:
        figures["gate"] = assess_gate(evidence, model, scaling.softmax.confidence if scaling else None)
    return ModelCalibration(**figures)


def _is_miscalibrated(evidence: Evidence, model: Model, scaling: FittedTemperature) -> bool:
    """Whether the temperature is clearly not 1. Without a few mistakes, any confidence short of 1 looks too low."""
    if count_groups(evidence.groups[~evidence.correct(model)]) < MIN_ERRORS:
        return False
    rows = evidence.calibration_rows[0]
    gradient, groups = scaling.softmax.gradient[rows], evidence.groups[rows]
    variance = cluster_robust_variance(gradient, groups) / max(scaling.softmax.curvature[rows].sum(), 1e-9) ** 2
    change = Estimate(1 / scaling.temperature - 1, variance, max(effective_groups(groups), 2) - 1)
    return scaling.temperature in TEMPERATURE_BOUNDS or change.p < _MISCALIBRATED_P


def _helps_under(weights: Floats, before: Floats, after: Floats, correct: Bools) -> bool:
    raw, rescaled = (
        np.abs(np.bincount(ece.bin_of(confidence), weights * (confidence - correct))).sum()
        for confidence in (before, after)
    )
    return bool(raw - rescaled >= _MIN_ECE_GAIN * weights.sum())


def _macro_f1(evidence: Evidence, predicted: np.ndarray) -> float:
    rows = evidence.calibration_rows[1]
    counts = class_counts(evidence.truth[rows], predicted[rows], len(evidence.classes) + 1)
    return float(MACRO_F1[evidence.conventions.class_set](*counts))


def _bins(confidence: Floats, correct: Bools) -> list[Bin]:
    which = ece.bin_of(confidence)
    rows, stated, right = (np.bincount(which, weights) for weights in (None, confidence, correct))
    return [
        Bin(
            low=index / ece.BINS,
            high=(index + 1) / ece.BINS,
            rows=rows[index],
            confidence=stated[index] / rows[index],
            accuracy=right[index] / rows[index],
        )
        for index in np.flatnonzero(rows)
    ]
