"""Which answers can be acted on without review?"""

from functools import partial
from typing import Literal

import numpy as np
import scipy

from reportgen.diagnostics.fitting import best_cut, judging, two_class_logits
from reportgen.evidence import Evidence, Model
from reportgen.record import Interval, Record
from reportgen.remedies.steps import Deferral
from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.means import mean, share_bounds, share_of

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
    """With no threshold, it is cheapest to pass nothing. The figures are of rows that did not choose it."""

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
    threshold = Deferral.fit(confidence, correct, evidence.groups, gate.target_accuracy, evidence.weights).threshold
    commonest = evidence.truth == evidence.support.argmax()
    least = [share_bounds(each, evidence.groups, weights=evidence.weights)[0] for each in (correct, commonest)]
    steps = np.unique(np.quantile(confidence, np.arange(_CURVE_POINTS) / _CURVE_POINTS, method="lower"))
    curve = [confidence >= step for step in steps[::-1]]
    return GateResult(
        before=passed(evidence, correct, model.confidence, gate.threshold),
        after=None if scaled is None else passed(evidence, correct, scaled, gate.threshold),
        target_accuracy=gate.target_accuracy,
        target=None if threshold is None else passed(evidence, correct, confidence, threshold),
        trivial=max(least) >= gate.target_accuracy,
        cheapest=_cheapest(evidence, model, confidence),
        coverage=[through.mean() for through in curve],
        risk=[1 - correct[through].mean() for through in curve],
    )


def passed(evidence: Evidence, correct: Bools, confidence: Floats, threshold: float) -> Passed:
    rows = np.flatnonzero(through := confidence >= threshold)
    right, weights = correct[rows], evidence.weights_of(rows)
    known = {
        "threshold": threshold,
        "rows": len(rows),
        "wrong": (~right).sum(),
        "coverage": share_of(through, evidence.weights),
        "coverage_ci": share_bounds(through, evidence.groups, _COVERAGE_TAIL, evidence.weights),
    }
    if not len(rows):
        return Passed(**known, reason="no_row_passes")
    ci = share_bounds(right, evidence.groups[rows], weights=weights)
    return Passed(**known, accuracy=share_of(right, weights), accuracy_ci=ci)


def cheapest_review(evidence: Evidence, confidence: Floats, correct: Bools, rows: Ints | slice) -> Deferral:
    costs, weights = evidence.settings.gate.costs, 1 if evidence.weights is None else evidence.weights
    assert costs and costs.wrong and costs.review
    if_accepted, if_deferred = costs.wrong * weights * ~correct, costs.review * weights * np.ones(len(correct))
    return Deferral.cheapest(confidence[rows], if_accepted[rows], if_deferred[rows])


def _cheapest(evidence: Evidence, model: Model, confidence: Floats) -> Cheapest | None:
    if (costs := evidence.settings.gate.costs) is None:
        return None
    kind: Literal["review", "alarm"]
    if costs.wrong and costs.review:
        kind, good, ungated = "review", evidence.correct(model), np.ones(len(confidence), bool)
        if_passed, if_held = costs.wrong * ~good, np.full(len(good), costs.review)
        fit = partial(cheapest_review, evidence, confidence, good)
        threshold = fit(slice(None)).threshold
        through = evidence.cross_fitted(lambda rows, held: fit(rows).apply(confidence[held]))
    elif costs.miss and costs.false_alarm and (logits := two_class_logits(evidence, model)) is not None:
        kind, good, ungated = "alarm", evidence.truth == evidence.positive, model.predicted == evidence.positive
        if_passed, if_held = costs.false_alarm * ~good, costs.miss * good
        cut, tuned = best_cut(judging(evidence, model, "cost"), logits)
        threshold, through = scipy.special.expit(cut.odds), tuned.predicted == evidence.positive
    else:
        return None
    weights = 1 if evidence.weights is None else evidence.weights / evidence.weights.mean()
    spent, ungated_cost = (weights * np.where(each, if_passed, if_held) for each in (through, ungated))
    saving = mean((ungated_cost - spent) / max(spent.max(), ungated_cost.max(), 1e-12), evidence.groups)
    return Cheapest(
        kind=kind,
        threshold=threshold,
        passed=through.sum(),
        held=(~through).sum(),
        wrong=(through & ~good).sum(),
        missed=(~through & good).sum(),
        cost_per_1k=1000 * spent.mean(),
        cost_per_1k_without_gate=1000 * ungated_cost.mean(),
        saves=saving.ci[0] > 0,
    )
