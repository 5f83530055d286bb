"""Calibration, and the thresholds that rest on it."""

import numpy as np
from scipy import special

from benchmarks.verdicts.memos.judges.case import holds, judges

RANKING, RESCALING = "one model is better calibrated", "rescaling helps"
THRESHOLD, ACTING = "a threshold reaches the target accuracy", "a gate or cost rule is better"


def _ece_lead(case, name, *, rescaled):
    chosen, rival = (
        case.truth.ece(model, case.temperature(model) if rescaled else None) for model in (name, case.truth.other(name))
    )
    return round(rival - chosen, 9)


@judges(RANKING, "calibration_ranking", "calibration_before_only")
def ranking(claim, case):
    stages = {False: case.memo.calibration.before, True: case.memo.calibration.after}
    said = [
        _ece_lead(case, stage.winner, rescaled=rescaled) > 0
        if stage.winner
        else abs(_ece_lead(case, case.truth.names[0], rescaled=rescaled)) <= claim["open_difference"]
        for rescaled, stage in stages.items()
        if stage.verdict != "not_testable"
    ]
    return all(said) if said else None


@judges(RANKING, "worse_calibrated")
def worse_calibrated(claim, case):
    return _ece_lead(case, claim.model, rescaled=claim.verdict == "rescaled") < 0


@judges(RESCALING, "rescale", "rescale_bearing", "adjust_confidence", "miscalibrated", "rescaling_advice")
def rescaling_helps(claim, case):
    """Follow it: the temperature lowers the ECE of the rows that will come."""
    if claim.verdict == "skip":
        return None
    if claim.verdict == "failed":
        return all(
            case.truth.test.ece(name, case.temperature(name)) > case.truth.test.ece(name) for name in claim.names
        )
    truth = case.truth if claim.verdict == "mix" else case.truth.traffic
    return all(truth.ece(name, case.temperature(name)) < truth.ece(name) for name in claim.names or [claim.model])


@judges(THRESHOLD, "gate", "target_reached")
def promise(claim, case):
    if claim.verdict == "not_reached":
        return None
    truth, threshold = case.truth, case.memo.calibration.models[claim.model].gate.target.threshold
    passed = truth.confidence(claim.model, case.temperature(claim.model)) >= threshold
    return truth.accuracy(claim.model, passed) >= claim["target"] and holds(claim["ci"], truth.mean(passed))


@judges(THRESHOLD, "target_trivial")
def target_trivial(claim, case):
    commonest = np.bincount(case.truth.truth).max() / len(case.truth.truth)
    return all(max(case.truth.accuracy(name), commonest) >= claim["target"] for name in claim.names)


@judges(ACTING, "trust_at_gate")
def trust_at_gate(claim, case):
    """A lead that is not shown is said only of the sample."""
    if (name := claim.model or next(iter(claim.names), None)) is None:
        return None
    truth, threshold = case.truth, case.memo.calibration.models[name].gate.before.threshold
    rows = np.arange(len(truth.truth)) if claim.model else case.rows
    chosen, rival = (
        truth.accuracy(model, rows[truth.confidence(model)[rows] >= threshold]) for model in (name, truth.other(name))
    )
    return chosen > rival + 1e-9


@judges(ACTING, "cheapest_review", "cheapest_alarm")
def cheapest(claim, case):
    """Follow it: the rule costs less than taking every answer as it comes."""
    if claim.reason != "saves":
        return None
    truth, name, costs = case.truth, claim.model, case.truth.population.spec["gate"]["costs"]
    threshold = np.inf if claim["threshold"] is None else claim["threshold"]
    if claim.kind == "cheapest_review":
        passed, plain = truth.confidence(name, case.temperature(name)) >= threshold, truth.everywhere
        if_passed, if_held = costs["wrong"] * ~truth.right(name), costs["review"]
    else:
        passed, plain = special.expit(truth.odds(name)) >= threshold, truth.predicted(name) == truth.positive
        positive = truth.truth == truth.positive
        if_passed, if_held = costs["false_alarm"] * ~positive, costs["miss"] * positive
    return truth.mean(np.where(passed, if_passed, if_held)) < truth.mean(np.where(plain, if_passed, if_held))
