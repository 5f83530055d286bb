"""One model alone, and three or more."""

import numpy as np

from benchmarks.verdicts.memos.judges.case import holds, judges
from benchmarks.verdicts.memos.judges.models import LEVEL
from benchmarks.verdicts.memos.judges.restated import restates

CONTENDERS, ALONE = "which of several models could be the best", "one model is good enough"


def _is_best(case, name, among):
    return case.truth.score(name) >= max(map(case.truth.score, among)) - 1e-9


@judges(CONTENDERS, "contenders")
def contenders(claim, case):
    if not (usable := case.usable()) or not claim.names:
        return usable == claim.names
    if claim.verdict == "several":
        return any(_is_best(case, name, usable) for name in claim.names)
    return all(
        case.truth.score(claim.names[0]) > case.truth.score(other) + 1e-9 for other in usable if other != claim.names[0]
    )


@judges(CONTENDERS, "standing", "production_behind")
def standing(claim, case):
    population, first = case.truth.population, case.memo.ranking[0].model
    if claim.verdict in ("broken", "misses"):
        return not case.is_usable(claim.model)
    if not claim["ci"] or claim.model in population.broken:
        return None
    return holds(claim["ci"], case.truth.score(first) - case.truth.score(claim.model))


@restates("dominated")
def dominated(claim, case):
    truth, measure = case.truth, case.memo.frontiers[claim.index].measure
    offers = {
        name: (case.declared(name)[measure], -truth.score_on(name, truth.metric, case.rows))
        for name in truth.population.names
    }
    beaten = [
        name
        for name, offer in offers.items()
        if any(other != offer and np.less_equal(other, offer).all() for other in offers.values())
    ]
    return sorted(claim.names) == beaten


def _over_guessing(case, name):
    truth, metric = case.truth, case.memo.noise_floor.against_guessing.metric
    commonest = np.full(len(truth.truth), np.bincount(truth.truth[case.rows]).argmax())
    return truth.score(name, metric) - truth.score_of(commonest, metric)


@judges(ALONE, "good_enough")
def good_enough(claim, case):
    if claim.verdict in ("broken", "misses"):
        return not case.is_usable(claim.model)
    return None if claim.verdict == "held" else case.is_usable(claim.model) and _over_guessing(case, claim.model) > 0


@judges(ALONE, "grounds_alone", "beats_guessing", "no_better_than_guessing", "improve")
def guessing(claim, case):
    if claim.verdict == "not_shown" or claim.kind == "improve":
        return None
    return (_over_guessing(case, claim.model) < 0) == (claim.verdict == "loses")


@judges(LEVEL, "certainty_alone", "if_accuracy_falls")
def own_errors(claim, case):
    errors = 1 - case.truth.accuracy(claim.model)
    return holds(claim["ci"], errors) if claim.kind == "certainty_alone" else errors <= claim["error_rate"]


@restates("state_requirement")
def state_requirement(claim, case):
    return not case.truth.population.spec.get("decision", {}).get("requirements")


@restates("own_calibration")
def own_calibration(claim, case):
    confidence, right = case.truth.confidence(claim.model)[case.rows], case.truth.right(claim.model)[case.rows]
    return claim["ece"] >= abs(confidence.mean() - right.mean()) - 1e-4
