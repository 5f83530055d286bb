"""Which predictions a policy accepts, what that guarantees, and whether other rows bear it out."""

from typing import Literal

import numpy as np

from reportgen.decision.policy.rules import as_model, decide_rows
from reportgen.diagnostics.model.gate import cheapest_review
from reportgen.evidence import Evidence
from reportgen.postprocessing.rules import PolicyOutput, PolicyRules
from reportgen.postprocessing.steps import ReviewThreshold
from reportgen.postprocessing.tfidf import TfidfModel
from reportgen.record import Interval, Record
from reportgen.stats.arrays import Floats
from reportgen.stats.means import proportion, proportion_ci


class Guarantee(Record):
    """A target for the accuracy of accepted predictions, for the share of out-of-scope rows rejected, or for precision.

    `held` is null unless the confidence interval lies wholly on one side of the target.
    """

    kind: Literal["accuracy", "rejection", "precision"]
    target: float
    value: float | None = None
    ci: Interval | None = None
    held: bool | None = None


def with_review_threshold(
    evidence: Evidence, rules: PolicyRules, decided: PolicyOutput
) -> tuple[PolicyRules, list[Guarantee]]:
    """Add the review threshold to the rules. It is the highest that any guarantee about confidence needs."""
    gate, guarantees, confidence = evidence.settings.gate, [], decided.confidence
    if confidence is None:
        return rules, []
    correct = evidence.correct(as_model(evidence, rules, decided, ""))
    if gate.costs and gate.costs.review:
        threshold = cheapest_review(evidence, confidence, correct, slice(None)).threshold
    else:
        threshold = ReviewThreshold.fit(
            confidence, correct, evidence.groups, gate.target_accuracy, evidence.task.weights
        ).threshold
        guarantees += [] if threshold is None else [Guarantee(kind="accuracy", target=gate.target_accuracy)]
    # If every row passes, use 0, so that a lower confidence is not sent to review later.
    threshold = 0.0 if threshold is not None and threshold <= confidence.min() else threshold
    if (outside := evidence.outside) and (outside_confidence := decide_rows(outside, rules).confidence) is not None:
        for_rejection = ReviewThreshold.rejecting(
            outside_confidence, outside.groups, gate.target_rejection, outside.task.weights
        ).threshold
        if for_rejection is not None:
            threshold = None if threshold is None else max(threshold, for_rejection)
            guarantees.append(Guarantee(kind="rejection", target=gate.target_rejection))
    return rules.model_copy(update={"deferral": ReviewThreshold(threshold=threshold)}), guarantees


def measure_guarantee(
    guarantee: Guarantee, evidence: Evidence, rules: PolicyRules, decided: PolicyOutput, tfidf: TfidfModel | None
) -> Guarantee:
    model, groups = as_model(evidence, rules, decided, ""), evidence.groups
    weights: Floats | None = evidence.task.weights
    if guarantee.kind == "rejection":
        if (outside := evidence.outside) is None:
            return guarantee.model_copy(update={"value": None, "ci": None, "held": None})
        hits, groups, weights = ~decide_rows(outside, rules, tfidf).accepted, outside.groups, outside.task.weights
        rows = np.ones(len(hits), bool)
    elif guarantee.kind == "precision":
        hits, rows = evidence.correct(model), model.predicted == evidence.task.positive
        weights = evidence.task.sample_weight
    else:
        hits, rows = evidence.correct(model), decided.accepted
    if not rows.any():
        return guarantee.model_copy(update={"value": None, "ci": None, "held": None})
    weights = None if weights is None else weights[rows]
    ci = proportion_ci(hits[rows], groups[rows], weights=weights)
    reaches = {end >= guarantee.target for end in ci}
    held = reaches.pop() if len(reaches) == 1 else None
    return guarantee.model_copy(update={"value": proportion(hits[rows], weights), "ci": ci, "held": held})
