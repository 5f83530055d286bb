"""Can each model's confidence be believed, and does rescaling change which is better?"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from reportgen.diagnostics.gate import GateResult, assess_gate
from reportgen.evidence import Evidence, Model
from reportgen.record import Interval, Record, Verdict
from reportgen.stats import ece, metrics
from reportgen.stats.arrays import Bools, Floats
from reportgen.stats.means import Z95, count_groups
from reportgen.stats.resampling import bootstrap_counts, renumber
from reportgen.stats.softmax import TEMPERATURE_BOUNDS, Softmax

_LEAST_HALF = 50
_LEAST_TO_FIT = 10
_RESAMPLES = 200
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


class Ranking(Record):
    """`gap` is the second model's debiased ECE less the first's, so the lower is the better."""

    verdict: Verdict = "not_testable"
    winner: str | None = None
    reason: Reason | None = None
    gap: float | None = None
    ci: Interval | None = None
    open_difference: float | None = None


class Calibration(Record):
    models: dict[str, ModelCalibration]
    before: Ranking
    after: Ranking
    ranking: Literal["survives", "flips", "vanishes", "appears", "none", "not_testable"]
    fitting_rows: int
    held_out_rows: int
    bins: int


@dataclass(frozen=True)
class Scaling:
    """A temperature, and the model at that temperature on all rows."""

    temperature: float
    softmax: Softmax


def diagnose(evidence: Evidence) -> Calibration:
    scalings = [scale(evidence, model) for model in evidence.models]
    before, after = rank(evidence, None), rank(evidence, scalings)
    return Calibration(
        models={
            model.name: _calibrate(evidence, model, scaling)
            for model, scaling in zip(evidence.models, scalings, strict=True)
        },
        before=before,
        after=after,
        ranking=_fate(before, after),
        fitting_rows=len(evidence.halves[0]),
        held_out_rows=len(evidence.halves[1]),
        bins=ece.BINS,
    )


def scale(evidence: Evidence, model: Model) -> Scaling | None:
    fit, held_out = evidence.halves
    target = model.position(evidence.truth)
    if model.scores is None or min((target[fit] >= 0).sum(), len(held_out)) < _LEAST_TO_FIT:
        return None
    temperature = model.scores.take(fit).fit_temperature(target[fit])
    return Scaling(temperature, model.scores.at(temperature, target))


def rank(evidence: Evidence, scalings: list[Scaling | None] | None) -> Ranking:
    """Compare the models on the held-out half: as they are, or with `scalings` after rescaling."""
    fit, held_out = evidence.halves
    if reason := _obstacle(evidence, scalings):
        return Ranking(reason=reason)
    fit_groups, groups = (renumber(evidence.groups[rows]) for rows in (fit, held_out))
    residuals, slopes = [], []
    for model, scaling in zip(evidence.models, scalings or (None, None), strict=True):
        confidence = scaling.softmax.confidence if scaling else model.confidence
        assert confidence is not None
        odds_slope = scaling.softmax.odds_slope[held_out] if scaling else None
        residuals.append(ece.Residuals(confidence[held_out], evidence.correct(model)[held_out], groups, odds_slope))
        refits = scaling and scaling.temperature not in TEMPERATURE_BOUNDS
        slopes.append(
            np.stack([scaling.softmax.gradient[fit], scaling.softmax.curvature[fit]]) if scaling and refits else None
        )

    rng, gaps = evidence.rng("calibration"), []
    for _ in range(_RESAMPLES):
        weights = bootstrap_counts(groups.max() + 1, rng)[groups]
        refit = bootstrap_counts(fit_groups.max() + 1, rng)[fit_groups] if scalings else None
        first, second = (
            each.debiased(weights, _newton_step(slope, refit)) for each, slope in zip(residuals, slopes, strict=True)
        )
        gaps.append(second - first)
    debiased = [each.debiased(np.ones(len(groups))) for each in residuals]
    gap = debiased[1] - debiased[0]
    worse = residuals[int(gap > 0)]
    reach = Z95 * float(np.std(gaps, ddof=1)) + (ece.ece(worse.confidence, worse.correct) - max(debiased)) / 2
    winner = evidence.names[int(gap < 0)] if abs(gap) > reach + 1e-9 else None
    return Ranking(
        verdict="inconclusive" if winner is None else "different",
        winner=winner,
        gap=gap,
        ci=(gap - reach, gap + reach),
        open_difference=abs(gap) + reach,
    )


def _obstacle(evidence: Evidence, scalings: list[Scaling | None] | None) -> Reason | None:
    if evidence.broken:
        return "broken_model"
    if any(model.confidence is None for model in evidence.models):
        return "no_confidence"
    if scalings and any(model.scores is None for model in evidence.models):
        return "no_scores"
    few = min(count_groups(evidence.groups[half]) for half in evidence.halves) < _LEAST_HALF
    return "too_few_rows" if few or (scalings and not all(scalings)) else None


def _newton_step(slopes: Floats | None, weights: Floats | None) -> float:
    """How far refitting on a resample would move 1 / T."""
    if slopes is None or weights is None:
        return 0.0
    gradient, curvature = slopes @ weights
    return float(-gradient / curvature) if curvature > 1e-9 else 0.0


def _fate(
    before: Ranking, after: Ranking
) -> Literal["survives", "flips", "vanishes", "appears", "none", "not_testable"]:
    if "not_testable" in (before.verdict, after.verdict):
        return "not_testable"
    if before.winner is None:
        return "none" if after.winner is None else "appears"
    return "vanishes" if after.winner is None else "survives" if after.winner == before.winner else "flips"


def _calibrate(evidence: Evidence, model: Model, scaling: Scaling | None) -> ModelCalibration:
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
    if not evidence.broken and min(map(len, evidence.halves)) >= _LEAST_TO_FIT:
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
