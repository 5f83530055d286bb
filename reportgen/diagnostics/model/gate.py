"""Which predictions can be acted on without review?"""

from functools import partial
from typing import Literal

import numpy as np
import scipy

from reportgen.diagnostics.fitting import best_threshold, binary_logits, score_alone
from reportgen.evidence import Evidence, Model
from reportgen.postprocessing.steps import ReviewThreshold
from reportgen.record import Interval, Record
from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.means import mean_estimate, proportion, proportion_ci

# Points on the risk-coverage curve.
_CURVE_POINTS = 50
# The share is stated with the guarantee, which uses most of their one chance in twenty of being wrong.
_COVERAGE_TAIL = 0.005


class AcceptedRows(Record):
    """The rows at or above a threshold. Accuracy has no value where none passes."""

    threshold: float
    rows: int
    wrong: int
    coverage: float
    coverage_ci: Interval | None = None
    accuracy: float | None = None
    accuracy_ci: Interval | None = None
    reason: Literal["no_row_passes"] | None = None


class CheapestThreshold(Record):
    """The threshold with the least declared cost, which is null if that is to accept nothing.

    Figures are out of fold.
    """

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
    """Selective prediction for one model. `target` is null where no threshold reaches the target accuracy.

    It and the risk-coverage curve use the confidence after temperature scaling, where there is one. A target is
    `trivial` if the model, or always guessing the commonest class, is shown to reach it with no threshold.
    """

    before: AcceptedRows
    after: AcceptedRows | None
    target_accuracy: float
    target: AcceptedRows | None
    trivial: bool = False
    cheapest: CheapestThreshold | None
    coverage: list[float]
    risk: list[float]


def assess_gate(evidence: Evidence, model: Model, scaled: Floats | None) -> GateResult:
    assert model.confidence is not None
    gate = evidence.settings.gate
    confidence, correct = model.confidence if scaled is None else scaled, evidence.correct(model)
    threshold = ReviewThreshold.fit(
        confidence, correct, evidence.groups, gate.target_accuracy, evidence.task.weights
    ).threshold
    commonest = evidence.truth == evidence.task.support.argmax()
    least = [proportion_ci(hits, evidence.groups, weights=evidence.task.weights)[0] for hits in (correct, commonest)]
    steps = np.unique(np.quantile(confidence, np.arange(_CURVE_POINTS) / _CURVE_POINTS, method="lower"))
    curve = [confidence >= step for step in steps[::-1]]
    return GateResult(
        before=passed(evidence, correct, model.confidence, gate.threshold),
        after=None if scaled is None else passed(evidence, correct, scaled, gate.threshold),
        target_accuracy=gate.target_accuracy,
        target=None if threshold is None else passed(evidence, correct, confidence, threshold),
        trivial=max(least) >= gate.target_accuracy,
        cheapest=_cheapest(evidence, model, confidence),
        coverage=[proportion(through, evidence.task.weights) for through in curve],
        risk=[1 - proportion(correct[through], evidence.task.weights_within(through)) for through in curve],
    )


def passed(evidence: Evidence, correct: Bools, confidence: Floats, threshold: float) -> AcceptedRows:
    rows = np.flatnonzero(through := confidence >= threshold)
    right, weights = correct[rows], evidence.task.sample_weight[rows]
    known = {
        "threshold": threshold,
        "rows": len(rows),
        "wrong": (~right).sum(),
        "coverage": proportion(through, evidence.task.weights),
        "coverage_ci": proportion_ci(through, evidence.groups, _COVERAGE_TAIL, evidence.task.weights),
    }
    if not len(rows):
        return AcceptedRows(**known, reason="no_row_passes")
    ci = proportion_ci(right, evidence.groups[rows], weights=weights)
    return AcceptedRows(**known, accuracy=proportion(right, weights), accuracy_ci=ci)


def cheapest_review(evidence: Evidence, confidence: Floats, correct: Bools, rows: Ints | slice) -> ReviewThreshold:
    costs, weights = evidence.settings.gate.costs, evidence.task.sample_weight
    assert costs and costs.wrong and costs.review
    if_accepted, if_deferred = costs.wrong * weights * ~correct, costs.review * weights
    return ReviewThreshold.cheapest(confidence[rows], if_accepted[rows], if_deferred[rows])


def _cheapest(evidence: Evidence, model: Model, confidence: Floats) -> CheapestThreshold | None:
    if (costs := evidence.settings.gate.costs) is None:
        return None
    kind: Literal["review", "alarm"]
    if costs.wrong and costs.review:
        kind, good, ungated = "review", evidence.correct(model), np.ones(len(confidence), bool)
        if_passed, if_held = costs.wrong * ~good, np.full(len(good), costs.review)
        fit = partial(cheapest_review, evidence, confidence, good)
        threshold = fit(slice(None)).threshold
        through = evidence.cross_fitted(lambda rows, held: fit(rows).apply(confidence[held]))
    elif costs.miss and costs.false_alarm and (logits := binary_logits(evidence, model)) is not None:
        kind = "alarm"
        good = evidence.truth == evidence.task.positive
        ungated = model.predicted == evidence.task.positive
        if_passed, if_held = costs.false_alarm * ~good, costs.miss * good
        cut, tuned = best_threshold(score_alone(evidence, model, "cost"), logits)
        threshold, through = scipy.special.expit(cut.odds), tuned.predicted == evidence.task.positive
    else:
        return None
    weights = 1 if evidence.task.weights is None else evidence.task.weights / evidence.task.weights.mean()
    spent, ungated_cost = (weights * np.where(accepted, if_passed, if_held) for accepted in (through, ungated))
    saving = mean_estimate((ungated_cost - spent) / max(spent.max(), ungated_cost.max(), 1e-12), evidence.groups)
    return CheapestThreshold(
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
