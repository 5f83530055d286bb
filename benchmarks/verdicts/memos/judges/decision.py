"""What to ship, on what grounds, and whether it may be released."""

import numpy as np

from benchmarks.verdicts.memos.judges.case import judges
from benchmarks.verdicts.memos.judges.classes import in_tier

CHOICE, REQUIREMENT = "which model to ship", "a requirement is met or missed"
CHECK, TEST = "the release check", "the sealed test"
OBJECTION = "a reason to hold the release"


@judges(CHOICE, "choice", "held")
def choice(claim, case):
    return not case.is_wrong(claim.model) if case.memo.recommendation.basis == "proven" else None


@judges(CHOICE, "release")
def release(claim, case):
    return not case.is_wrong(claim.model)


@judges(CHOICE, "confidence_change")
def confidence_change(claim, case):
    return None if claim.verdict == "down" else not case.is_wrong(claim.model)


@judges(CHOICE, "certainty")
def certainty(claim, case):
    truth = case.truth
    match claim.verdict:
        case "fault_shown":
            return bool(truth.population.broken)
        case "miss_shown":
            return set(case.usable()) <= {claim.model}
        case "lead_shown":
            return truth.lead(claim.model) > 0
        case "no_worse":
            return truth.lead(claim.model) > -claim["margin"]
        case "either":
            return truth.accuracy_lead(claim.model) >= -claim["loss"]
        case "accuracy_only":
            return truth.accuracy_lead(claim.model) > 0
    return None


@judges(CHOICE, "general_risk")
def general_risk(claim, case):
    match claim.verdict:
        case "shipping_either" | "shipping_it":
            return not case.usable()
        case "broken_model":
            return claim.model in case.truth.population.broken
        case "rival_better":
            return case.truth.lead(claim.model) <= case.memo.noise_floor.lead_ci(claim.model)[1]
    return None


@judges(CHOICE, "prior_reason")
def prior_reason(claim, case):
    if claim.verdict not in ("holds", "reversed"):
        return None
    truth = case.truth
    merit = {
        "score": truth.score,
        "accuracy": truth.accuracy,
        "rare_classes": lambda name: truth.accuracy(name, in_tier(case, "tail")[truth.truth]),
        "calibration": lambda name: -truth.ece(name),
        "speed": lambda name: -case.declared(name)["latency_ms"],
        "cost": lambda name: -case.declared(name)["cost_per_1k"],
    }[claim.reason]
    lead = round(merit(claim.model) - merit(truth.other(claim.model)), 9)
    return lead > 0 if claim.verdict == "holds" else lead < 0


@judges(REQUIREMENT, "ship_neither", "improve_or_relax")
def neither(claim, case):
    return not case.usable()


@judges(REQUIREMENT, "other_fails")
def other_fails(claim, case):
    scores_as_said = claim.verdict is None or case.truth.lead(claim.model) < 0
    return not case.is_usable(case.truth.other(claim.model)) and scores_as_said


@judges(REQUIREMENT, "requirement_failed", "if_requirement_met")
def requirement_failed(claim, case):
    return not case.truth.meets(claim.model, case.memo.recommendation.requirements[claim.model][claim.index])


@judges(REQUIREMENT, "requirement_unsure")
def requirement_unsure(claim, case):
    """It says that luck could decide, so the truth must be within reach."""
    requirement = case.memo.recommendation.requirements[claim.model][claim.index]
    if requirement.ci is None:
        return None
    value = (
        case.truth.ece(claim.model)
        if requirement.kind == "ece"
        else case.truth.accuracy(claim.model, case.truth.part(requirement))
    )
    return requirement.ci[0] <= value <= requirement.ci[1]


@judges(REQUIREMENT, "requirements_met")
def requirements_met(claim, case):
    met = all(
        case.truth.meets(claim.model, requirement) for requirement in case.memo.recommendation.requirements[claim.model]
    )
    return {"yes": met, "no": not met}.get(claim.verdict)


@judges(CHECK, "release_check")
def release_check(claim, case):
    check, name = case.memo.check, claim.model
    truth = case.truth.about([name, check.against]) if check.against else case.truth
    if not check.passed:
        worst = check.worst
        return truth.accuracy_lead(name, truth.part(worst)) < 0 if worst.kind == "slice_worse" else None
    leads = [
        truth.accuracy_lead(name, truth.part(clause)) if clause.kind in ("class", "slice") else truth.traffic.lead(name)
        for clause in check.clauses
    ]
    return (
        case.is_usable(name)
        and (check.against or not case.is_wrong(name))
        and all(lead > clause.needed for lead, clause in zip(leads, check.clauses, strict=True))
    )


@judges(TEST, "test", "test_outcome", "test_contradicts", "lost_on_test", "choose_again")
def test(claim, case):
    truth, name = case.truth.test, case.memo.recommendation.model
    match case.memo.test.final.outcome:
        case "confirmed":
            return not case.is_wrong(name, truth)
        case "contradicted":
            return not case.is_usable(name, truth) or truth.score(name) < max(map(truth.score, truth.population.names))
    return None


@judges(TEST, "promise_failed")
def promise_failed(claim, case):
    truth, name, temperature = case.truth.test, claim.model, case.temperature(claim.model)
    if claim.verdict == "temperature":
        return truth.ece(name, temperature) > truth.ece(name)
    threshold = case.memo.calibration.models[name].gate.target.threshold
    return truth.accuracy(name, truth.confidence(name, temperature) >= threshold) < claim["target"]


@judges(TEST, "study_test")
def study_test(claim, case):
    """There is a difference to find."""
    return abs(case.truth.test.accuracy(claim.model) - case.truth.accuracy(claim.model)) > 0.005


@judges(OBJECTION, "counterpart_collapses")
def counterpart_collapses(claim, case):
    return case.truth.score(claim.model, claim.verdict) < 0.75 * case.truth.score(
        case.truth.other(claim.model), claim.verdict
    )


@judges(OBJECTION, "needs_threshold", "set_threshold")
def needs_threshold(claim, case):
    """Some other threshold gives a clearly higher macro F1."""
    truth, odds = case.truth, case.truth.odds(claim.model)
    answers = (np.where(odds >= cut, truth.positive, 1 - truth.positive) for cut in np.quantile(odds, [0.5, 0.9, 0.97]))
    return max(truth.score_of(answer, "macro_f1") for answer in answers) > truth.score(claim.model, "macro_f1") + 0.02


@judges(OBJECTION, "worse_on_training_mix")
def worse_on_training_mix(claim, case):
    return case.truth.traffic.lead(claim.model) < 0


@judges(OBJECTION, "unproven_on_training_mix", "declare_traffic")
def mix_differs(claim, case):
    return case.truth.population.traffic is not None
