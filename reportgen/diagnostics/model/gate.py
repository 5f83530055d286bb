"""Which answers can be acted on without review?"""

from typing import Literal

import numpy as np
import scipy

from reportgen.evidence import Evidence, Model
from reportgen.record import Interval, Record
from reportgen.stats.arrays import Floats
from reportgen.stats.means import mean, share_bounds
from reportgen.stats.thresholds import cheapest_threshold, threshold_for_accuracy

_CURVE_POINTS = 50
# The share is stated with the promise, which uses most of their one chance in twenty of being wrong.
_COVERAGE_TAIL = 0.005


class Passed(Record):
    """The rows at or above a threshold. Accuracy has no value where none passes."""

    threshold: float
    rows: int
    wrong: int
    coverage: float
    coverage_ci: Interval | None = None
    accuracy: float | None = None
    accuracy_ci: Interval | None = None
    reason: Literal["no_row_passes"] | None = None


class Cheapest(Record):
    """With no threshold, it is cheapest to pass nothing. It is chosen on one half, and judged on the other."""

    kind: Literal["review", "alarm"]
    threshold: float | None
    passed: int
    held: int
    wrong: int
    missed: int
    cost_per_1k: float
    cost_per_1k_without_gate: float
    saves: bool | None = None


class GateResult(Record):
    """`target` is null where no threshold qualifies. It and the curve use rescaled confidence where there is one.

    A target is `trivial` if the model, or always guessing the commonest class, is shown to reach it with no threshold.
    """

    before: Passed
    after: Passed | None
    target_accuracy: float
    target: Passed | None
    trivial: bool = False
    cheapest: Cheapest | None
    coverage: list[float]
    risk: list[float]


def assess_gate(evidence: Evidence, model: Model, scaled: Floats | None) -> GateResult:
    assert model.confidence is not None
    gate = evidence.settings.gate
    confidence, correct = model.confidence if scaled is None else scaled, evidence.correct(model)
    threshold = threshold_for_accuracy(confidence, correct, evidence.groups, gate.target_accuracy)
    commonest = evidence.truth == evidence.support.argmax()
    steps = np.unique(np.quantile(confidence, np.arange(_CURVE_POINTS) / _CURVE_POINTS, method="lower"))
    curve = [confidence >= step for step in steps[::-1]]
    return GateResult(
        before=passed(evidence, model, model.confidence, gate.threshold),
        after=None if scaled is None else passed(evidence, model, scaled, gate.threshold),
        target_accuracy=gate.target_accuracy,
        target=None if threshold is None else passed(evidence, model, confidence, threshold),
        trivial=any(share_bounds(each, evidence.groups)[0] >= gate.target_accuracy for each in (correct, commonest)),
        cheapest=_cheapest(evidence, model, confidence),
        coverage=[through.mean() for through in curve],
        risk=[1 - correct[through].mean() for through in curve],
    )


def passed(evidence: Evidence, model: Model, confidence: Floats, threshold: float) -> Passed:
    rows = np.flatnonzero(through := confidence >= threshold)
    right = evidence.correct(model)[rows]
    known = {
        "threshold": threshold,
        "rows": len(rows),
        "wrong": (~right).sum(),
        "coverage": through.mean(),
        "coverage_ci": share_bounds(through, evidence.groups, _COVERAGE_TAIL),
    }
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
    spent, ungated_cost = (np.where(each, if_passed, if_held)[rows] for each in (through, ungated))
    saving = mean((ungated_cost - spent) / max(if_passed.max(), if_held.max(), 1e-12), evidence.groups[rows])
    return Cheapest(
        kind=kind,
        threshold=threshold,
        passed=through[rows].sum(),
        held=(~through)[rows].sum(),
        wrong=(through & ~good)[rows].sum(),
        missed=(~through & good)[rows].sum(),
        cost_per_1k=1000 * spent.mean(),
        cost_per_1k_without_gate=1000 * ungated_cost.mean(),
        saves=saving.ci[0] > 0,
    )
