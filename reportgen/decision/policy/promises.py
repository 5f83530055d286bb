"""Which answers a policy accepts, what that promises, and whether other rows bear it out."""

from typing import Literal

import numpy as np

from reportgen.decision.policy.rules import as_model, decide_rows
from reportgen.diagnostics import fitting
from reportgen.diagnostics.model.gate import cheapest_review
from reportgen.evidence import Evidence
from reportgen.record import Interval, Record
from reportgen.remedies.rules import Decisions, Rules
from reportgen.remedies.steps import Deferral
from reportgen.remedies.words import Words
from reportgen.stats.arrays import Floats
from reportgen.stats.means import share_bounds, share_of


class Promise(Record):
    """The accuracy of the accepted answers, the share turned away of the rows out of scope, or the precision.

    It has `held`, or not, only where its interval shows that.
    """

    kind: Literal["accuracy", "rejection", "precision"]
    target: float
    value: float | None = None
    ci: Interval | None = None
    held: bool | None = None


def with_deferral(evidence: Evidence, rules: Rules, decided: Decisions) -> tuple[Rules, list[Promise]]:
    """One threshold keeps every promise about confidence: it is the highest that any of them needs."""
    gate, promises, confidence = evidence.settings.gate, [], decided.confidence
    if confidence is None:
        return rules, []
    correct = evidence.correct(as_model(evidence, rules, decided, ""))
    if gate.costs and gate.costs.review:
        threshold = cheapest_review(evidence, confidence, correct, slice(None)).threshold
    else:
        threshold = Deferral.fit(confidence, correct, evidence.groups, gate.target_accuracy, evidence.weights).threshold
        promises += [] if threshold is None else [Promise(kind="accuracy", target=gate.target_accuracy)]
    # No row was seen below it, which is no reason to defer one.
    threshold = 0.0 if threshold is not None and threshold <= confidence.min() else threshold
    if (outside := evidence.outside) and (there := decide_rows(outside, rules).confidence) is not None:
        least = Deferral.rejecting(there, outside.groups, gate.target_rejection, outside.weights).threshold
        if least is not None:
            threshold = None if threshold is None else max(threshold, least)
            promises.append(Promise(kind="rejection", target=gate.target_rejection))
    return rules.model_copy(update={"deferral": Deferral(threshold=threshold)}), promises


def measured(promise: Promise, evidence: Evidence, rules: Rules, decided: Decisions, words: Words | None) -> Promise:
    model, groups = as_model(evidence, rules, decided, ""), evidence.groups
    weights: Floats | None = evidence.weights
    if promise.kind == "rejection":
        if (outside := evidence.outside) is None:
            return promise.model_copy(update={"value": None, "ci": None, "held": None})
        hits, groups, weights = ~decide_rows(outside, rules, words).accepted, outside.groups, outside.weights
        rows = np.ones(len(hits), bool)
    elif promise.kind == "precision":
        hits, rows = evidence.correct(model), model.predicted == evidence.positive
        weights = fitting.worth_of_rows(evidence)
    else:
        hits, rows = evidence.correct(model), decided.accepted
    if not rows.any():
        return promise.model_copy(update={"value": None, "ci": None, "held": None})
    weights = None if weights is None else weights[rows]
    ci = share_bounds(hits[rows], groups[rows], weights=weights)
    reaches = {end >= promise.target for end in ci}
    held = reaches.pop() if len(reaches) == 1 else None
    return promise.model_copy(update={"value": share_of(hits[rows], weights), "ci": ci, "held": held})
