"""Each model in itself: its level, its health, leaks, and the baseline."""

from functools import cache

import numpy as np

from benchmarks.verdicts.memos.judges.case import holds, judges

LEVEL, HEALTH = "a model's own accuracy", "a model is broken, or sound"
LEAK, BASELINE = "training twins flatter the scores", "the baseline"


@judges(LEVEL, "level", "own_accuracy")
def level(claim, case):
    return holds(claim["ci"], case.truth.accuracy(claim.model))


@judges(HEALTH, "broken", "model_health", "all_healthy")
def health(claim, case):
    if claim.verdict == "undetermined":
        return None
    said = claim.verdict not in (None, "healthy", "needs_threshold")
    return all((name in case.truth.population.broken) == said for name in claim.names or [claim.model])


@judges(HEALTH, "all_broken")
def all_broken(claim, case):
    return set(case.truth.names) <= set(case.truth.population.broken)


@judges(HEALTH, "other_broken", "use_until_repaired")
def other_broken(claim, case):
    return set(case.truth.names) & set(case.truth.population.broken) == {case.truth.other(claim.model)}


@judges(HEALTH, "repair_model", "if_repaired")
def repair(claim, case):
    """Follow it: under the stated class names the model is right more often, and about as often as was said."""
    truth, health = case.truth, case.memo.health[claim.model]
    if claim.model not in truth.population.broken or not health.labels:
        return claim.model in truth.population.broken
    repaired = truth.mean(np.array(list(map(truth.label, health.labels)))[truth.predicted(claim.model)] == truth.truth)
    return repaired > truth.accuracy(claim.model) and abs(repaired - health.recovered_accuracy) < 0.05


@judges(LEAK, "leak", "leak_bearing")
def leak(claim, case):
    truth, name, twin = case.truth, claim.model, case.truth.population.twin
    if twin is None or truth.within_classes(1.0 * truth.right(name), twin) < 0.01:
        return False
    ends = (1 - truth.accuracy(name), 1 - truth.accuracy(name, ~twin))
    return claim.kind == "leak_bearing" or all(holds(claim["ci"], end) for end in ends)


@judges(LEAK, "leak_changes_verdict")
def leak_changes_verdict(claim, case):
    """The chosen model's lead is smaller without the twins."""
    truth, name, twin = case.truth, case.memo.recommendation.model, case.truth.population.twin
    without = truth.score_on(name, truth.metric, ~twin) - truth.score_on(case.truth.other(name), truth.metric, ~twin)
    return without < truth.lead(name) - 1e-9


def _lead_over_baseline(case, name):
    return case.truth.score(name) - case.truth.score("baseline")


@judges(BASELINE, "against_baseline")
def against_baseline(claim, case):
    return claim["ci"] and holds(claim["ci"], _lead_over_baseline(case, claim.model))


@judges(BASELINE, "baseline_unbeaten", "baseline_unbeaten_bearing")
def baseline_unbeaten(claim, case):
    return (
        max(_lead_over_baseline(case, name) for name in case.truth.names) < 0 if claim.verdict == "beats_both" else None
    )


@judges(BASELINE, "try_baseline")
def try_baseline(claim, case):
    """It was worth trying if it is within the margin of both models, or better."""
    return max(_lead_over_baseline(case, name) for name in case.truth.names) < case.truth.margin


@judges(BASELINE, "more_data")
def more_data(claim, case):
    return _gain_from_data(case.truth) > 0 if claim.verdict == "helps" else None


@cache
def _gain_from_data(truth):
    """Follow it: train on as many rows again, taken from the population and left out of the judging."""
    population, training = truth.population, truth.population.training
    size, labels = len(training), np.array(population.labels)
    more = {"text": [*training.text, *population.columns["text"][:size]]}
    more["label"] = [*training.label, *labels[truth.truth[:size]]]
    before, after = truth.predicted("baseline"), truth.baseline(type(training)(more))
    return truth.score_of(after, truth.metric, slice(size, None)) - truth.score_of(
        before, truth.metric, slice(size, None)
    )
