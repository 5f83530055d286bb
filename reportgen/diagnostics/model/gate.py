"""Which answers can be acted on without review? Thresholds come from one half, their results from the other."""

from typing import Literal

import numpy as np
import scipy

from reportgen.evidence import Evidence, Model
from reportgen.record import Interval, Record
from reportgen.stats.arrays import Floats
from reportgen.stats.means import share_bounds
from reportgen.stats.thresholds import cheapest_threshold, threshold_for_accuracy

_CURVE_POINTS = 50


class Passed(Record):
    """The held-out rows at or above a threshold. Accuracy has no value where none passes."""

    threshold: float
    rows: int
    wrong: int
    coverage: float
    accuracy: float | None = None
    accuracy_ci: Interval | None = None
    reason: Literal["no_row_passes"] | None = None


class Cheapest(Record):
    """With no threshold, it is cheapest to pass nothing. Counts and costs are on the held-out half."""

    kind: Literal["review", "alarm"]
    threshold: float | None
    passed: int
    held: int
    wrong: int
    missed: int
    cost_per_1k: float
    cost_per_1k_without_gate: float


class GateResult(Record):
    """`target` is null where no threshold qualifies. It and the curve use rescaled confidence where there is one."""

    before: Passed
    after: Passed | None
    target_accuracy: float
    target: Passed | None
    cheapest: Cheapest | None
    coverage: list[float]
    risk: list[float]


def assess_gate(evidence: Evidence, model: Model, scaled: Floats | None) -> GateResult:
    assert model.confidence is not None
    gate, (fit, held_out) = evidence.settings.gate, evidence.halves
    confidence, correct = model.confidence if scaled is None else scaled, evidence.correct(model)
    threshold = threshold_for_accuracy(confidence[fit], correct[fit], evidence.groups[fit], gate.target_accuracy)
    steps = np.unique(np.quantile(confidence[held_out], np.arange(_CURVE_POINTS) / _CURVE_POINTS, method="lower"))
    curve = [confidence[held_out] >= step for step in steps[::-1]]
    return GateResult(
        before=passed(evidence, model, model.confidence, gate.threshold, held_out),
        after=None if scaled is None else passed(evidence, model, scaled, gate.threshold, held_out),
        target_accuracy=gate.target_accuracy,
        target=None if threshold is None else passed(evidence, model, confidence, threshold, held_out),
        cheapest=_cheapest(evidence, model, confidence),
        coverage=[through.mean() for through in curve],
        risk=[1 - correct[held_out][through].mean() for through in curve],
    )


def passed(evidence: Evidence, model: Model, confidence: Floats, threshold: float, among: np.ndarray) -> Passed:
    rows = among[confidence[among] >= threshold]
    right = evidence.correct(model)[rows]
    known = {"threshold": threshold, "rows": len(rows), "wrong": (~right).sum(), "coverage": len(rows) / len(among)}
    if not len(rows):
        return Passed(**known, reason="no_row_passes")
    return Passed(**known, accuracy=right.mean(), accuracy_ci=share_bounds(right, evidence.groups[rows]))


def _cheapest(evidence: Evidence, model: Model, confidence: Floats) -> Cheapest | None:
    if (costs := evidence.settings.gate.costs) is None:
        return None
    kind: Literal["review", "alarm"]
    if costs.wrong and costs.review:
        kind, score, good = "review", confidence, evidence.correct(model)
        if_passed, if_held = costs.wrong * ~good, np.full(len(good), costs.review)
        ungated = np.ones(len(good), bool)
    elif costs.miss and costs.false_alarm and (odds := model.score_for(evidence.positive)) is not None:
        kind, score, good = "alarm", scipy.special.expit(odds).round(7), evidence.truth == evidence.positive
        if_passed, if_held = costs.false_alarm * ~good, costs.miss * good
        ungated = model.predicted == evidence.positive
    else:
        return None
    fit, rows = evidence.halves
    threshold = cheapest_threshold(score[fit], if_passed[fit], if_held[fit])
    through = score >= (np.inf if threshold is None else threshold)
    return Cheapest(
        kind=kind,
        threshold=threshold,
        passed=through[rows].sum(),
        held=(~through)[rows].sum(),
        wrong=(through & ~good)[rows].sum(),
        missed=(~through & good)[rows].sum(),
        cost_per_1k=1000 * np.where(through, if_passed, if_held)[rows].mean(),
        cost_per_1k_without_gate=1000 * np.where(ungated, if_passed, if_held)[rows].mean(),
    )
