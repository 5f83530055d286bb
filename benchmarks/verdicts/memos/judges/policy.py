"""The policy, and decisions at a cut-off. Each is judged by following it."""

import numpy as np
from scipy import special
from sklearn.metrics import roc_auc_score

from benchmarks.verdicts.memos.deployed import Deployed
from benchmarks.verdicts.memos.judges.case import holds, judges
from benchmarks.verdicts.memos.judges.restated import restates

GAIN, PROMISE = "a policy gains", "a policy keeps its promise"
CUTS, SCOPE = "one model is better at its best cut-off", "out-of-scope rows are turned away"


@judges(GAIN, "policy_gain", "remedy_outcome")
def gain(claim, case):
    return holds(claim["ci"], case.policy.gain) if case.memo.remedies.gains else None


@judges(GAIN, "deploy_policy")
def deploy(claim, case):
    policy, name = case.policy, claim.model
    if claim.verdict != "rescale":
        return policy.gain > 0 if claim.verdict == "policy_gain" else all(policy.kept.values())
    return case.truth.traffic.ece(name, case.temperature(name)) < case.truth.traffic.ece(name)


@judges(GAIN, "policy_on_test", "policy_failed")
def on_test(claim, case):
    outcome, there = case.memo.test.policy.outcome, Deployed(case.memo, case.truth.test)
    is_sound = all(there.kept.values()) and (there.gain > 0 or not case.memo.remedies.gains)
    return {"confirmed": is_sound, "contradicted": not is_sound}.get(outcome)


@judges(PROMISE, "policy_promise")
def promise(claim, case):
    return case.policy.kept[claim.verdict]


@judges(PROMISE, "policy_gate")
def policy_gate(claim, case):
    if claim.verdict == "not_reached":
        return None
    return case.policy.kept["accuracy"] and holds(claim["ci"], case.policy.coverage)


@judges(PROMISE, "precision_promise", "turns_away")
def promised(claim, case):
    return case.policy.kept.get("precision" if claim.kind == "precision_promise" else "rejection")


def _at_cut(case, name):
    truth, cut = case.truth, special.logit(case.memo.operating.models[name].threshold)
    return np.where(truth.odds(name) >= cut, truth.positive, 1 - truth.positive)


def _lead_at_cuts(case, name):
    chosen, rival = (
        case.truth.score_of(_at_cut(case, model), case.memo.operating.metric)
        for model in (name, case.truth.other(name))
    )
    return chosen - rival


@judges(CUTS, "at_best_cuts")
def at_best_cuts(claim, case):
    return holds(claim["ci"], _lead_at_cuts(case, claim.model))


@judges(CUTS, "order_flips")
def order_flips(claim, case):
    return _lead_at_cuts(case, claim.model) < 0


@judges(CUTS, "lead_is_cut_off")
def lead_is_cut_off(claim, case):
    return None


@judges(CUTS, "precision_area")
def precision_area(claim, case):
    return holds(claim["ci"], case.truth.lead(claim.model, "average_precision"))


def _is_cheaper(case, name, factor):
    """Each at the cut-off that is truly its cheapest."""
    return case.truth.least_cost(name, factor) < case.truth.least_cost(case.truth.other(name), factor) - 1e-9


@judges(CUTS, "cost_sensitivity")
def cost_sensitivity(claim, case):
    return claim.model and _is_cheaper(case, claim.model, case.memo.operating.costs[claim.index].factor)


@judges(CUTS, "depends_on_costs")
def depends_on_costs(claim, case):
    return len({_is_cheaper(case, claim.model, factor) for factor in (1 / 3, 1, 3)}) > 1


@judges(PROMISE, "cut_for_precision")
def threshold_for_precision(claim, case):
    if claim.verdict == "none":
        return None
    return case.truth.score_of(_at_cut(case, claim.model), "precision") >= case.memo.decision.required_precision


def _confidence_outside(case, name):
    logits = case.truth.population.outside[case.truth.population.names.index(name)]
    return special.softmax(logits / case.temperature(name), axis=1).max(axis=1)


@judges(SCOPE, "rejection")
def rejection(claim, case):
    if claim.verdict != "shown":
        return None
    name, threshold = claim.model, case.memo.scope.models[claim.model].threshold
    lost = case.truth.mean(case.truth.confidence(name, case.temperature(name)) < threshold)
    return np.mean(_confidence_outside(case, name) < threshold) >= claim["target"] and holds(claim["ci"], lost)


def _area(case, name):
    here, there = case.truth.confidence(name, case.temperature(name))[:20_000], _confidence_outside(case, name)
    return roc_auc_score(np.arange(len(here) + len(there)) < len(here), np.append(here, there))


@judges(SCOPE, "rejection_gap", "worse_at_turning_away")
def rejection_gap(claim, case):
    lead = _area(case, claim.model) - _area(case, case.truth.other(claim.model))
    return holds(claim["ci"], lead) if claim.kind == "rejection_gap" else lead < 0


@restates("policy_price")
def policy_price(claim, case):
    """The balance of the changed answers is the policy's gap in accuracy."""
    is_balanced = np.isclose(claim["mended"] - claim["spoilt"], case.memo.remedies.accuracy.gap * len(case.rows))
    return is_balanced and claim["mended"] + claim["spoilt"] <= claim["changed"]


@restates("adjustment_tried")
def adjustment_tried(claim, case):
    truth = case.truth
    as_it_is = truth.score_of(truth.predicted(claim.model), "accuracy", case.rows)
    return np.isclose(claim["first"], as_it_is) and (claim.verdict == "used") == bool(
        case.memo.remedies.policy.adjustment
    )
