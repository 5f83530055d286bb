"""Rank what the diagnostics found by how much it bears on the decision."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, takewhile
from typing import Literal, get_args

from reportgen.decision.final_test import SealedTest
from reportgen.decision.policy.claims import policy_support
from reportgen.decision.policy.outcome import PolicyResult
from reportgen.decision.requirements import Requirement
from reportgen.decision.rule import Choice
from reportgen.decision.support import support
from reportgen.diagnostics.registry import Diagnostics
from reportgen.record import Claim

# In order of weight.
Kind = Literal[
    "broken",
    "requirement_failed",
    "test_contradicts",
    "promise_failed",
    "policy_failed",
    "unread_answers",
    "counterpart_collapses",
    "worse_on_training_mix",
    "needs_threshold",
    "no_better_than_guessing",
    "requirement_unsure",
    "unproven_on_training_mix",
    "gap",
    "order_flips",
    "lead_is_cut_off",
    "policy_gain",
    "precision_promise",
    "depends_on_costs",
    "turns_away",
    "worse_at_turning_away",
    "production_behind",
    "baseline_unbeaten",
    "behind_on_slice",
    "leak_changes_verdict",
    "retraining",
    "worse_calibrated",
    "unusable_answers",
    "unknown_classes",
    "price",
    "test",
    "leak",
    "gate",
    "policy_gate",
    "rescale",
    "dead_classes",
    "ahead_on_slice",
    "weak_slice",
    "discovered",
    "no_slice_differs",
    "disagreement",
    "level",
]


_FEW = 3

Requirements = Mapping[str, Sequence[Requirement]]


class Finding(Claim):
    """A `risk` can hurt whoever ships the chosen model; a `condition` also limits the choice."""

    wording = "sentences/findings.j2"
    kind: Kind
    risk: bool = False
    condition: bool = False


def rank_findings(
    found: Diagnostics,
    choice: Choice,
    requirements: Requirements,
    against: Sequence[Finding],
    test: SealedTest | None,
    remedies: PolicyResult | None,
) -> list[Finding]:
    """The first finding of each kind about each model, from the weightiest kind down.

    `against` are those that hold the choice back, or keep it from being proven.
    """
    first: dict[tuple[Kind, str | None], Finding] = {}
    for finding in (
        *against,
        *_findings(found, choice, requirements, test),
        *(_about_policy(found, remedies, test) if remedies else ()),
    ):
        first.setdefault((finding.kind, finding.model), finding)
    # The policy then accepts other rows than the model alone would.
    if remedies and (remedies.gains or found.scope):
        first.pop(("gate", remedies.model), None)
    ranked = sorted(first.values(), key=lambda finding: get_args(Kind).index(finding.kind))
    # Each interval is another chance of a false statement, so this one only fills a page that has little else.
    levels = [Finding(kind="level", model=name) for name in found.names if choice.model in (None, name)]
    ranked += levels if len(ranked) < _FEW else []
    return [supported(finding, found, choice.model, requirements, test, remedies) for finding in ranked]


def supported(
    finding: Finding,
    found: Diagnostics,
    chosen: str | None,
    requirements: Requirements,
    test: SealedTest | None,
    remedies: PolicyResult | None = None,
) -> Finding:
    """With its verdict and its figures."""
    own = finding.model_dump(include={"model", "axis", "slice", "index", "risk", "condition"})
    facts = remedies and policy_support(finding.kind, found, remedies, test.policy if test else None)
    return Finding.at("", finding.kind, **own | (facts or support(finding, found, chosen, requirements, test)))


def _findings(
    found: Diagnostics, choice: Choice, requirements: Requirements, test: SealedTest | None
) -> Iterator[Finding]:
    yield from (Finding(kind="broken", model=name) for name, own in found.health.items() if own.broken)
    # A model that would have lost anyway needs no finding.
    ahead = takewhile(lambda name: name != choice.model, (each.model for each in found.ranking))
    named = {*found.names, *islice(ahead, _FEW)}
    order = [each.model for each in found.ranking] if len(requirements) > 2 else requirements
    for name in filter(named.__contains__, order):
        for index, result in enumerate(requirements[name]):
            if result.status == "failed":
                yield Finding(kind="requirement_failed", model=name, index=index)
    if not found.broken:
        yield from [Finding(kind="gap")] if found.pair else []
        yield from _about_both(found, choice, test)
    if choice.model is not None:
        yield from _about_chosen(found, choice.model, test)
        yield from _about_slices(found, choice.model)


def condition(kind: Kind, model: str | None = None, **where: object) -> Finding:
    return Finding(kind=kind, model=model, risk=True, condition=True, **where)


def _about_both(found: Diagnostics, choice: Choice, test: SealedTest | None) -> Iterator[Finding]:
    if found.baseline and not found.baseline.beaten_by and all(gap.ci for gap in found.baseline.against.values()):
        yield condition("baseline_unbeaten")
    for each in found.ranking:
        if found.models[each.model].source.in_production and each.model not in found.names and each.behind_ci:
            yield from [] if each.contender else [Finding(kind="production_behind", model=each.model)]
    if (leak := found.leakage.training) and leak.changes_verdict and choice.proven:
        yield condition("leak_changes_verdict")
    recipes = found.noise_floor.recipes if found.noise_floor else None
    if recipes and recipes.ci and choice.rule == "proven_gap" and recipes.winner != choice.model:
        yield condition("retraining")
    if found.price.notable and choice.rule not in ("cheaper", "faster"):
        yield Finding(kind="price")
    if test and test.final and test.final.outcome != "contradicted":
        yield Finding(kind="test")
    if found.disagreements and found.disagreements.rows:
        yield Finding(kind="disagreement")


def _about_chosen(found: Diagnostics, name: str, test: SealedTest | None) -> Iterator[Finding]:
    scores = found.models[name]
    if scores.off_list_rows:
        yield Finding(kind="unusable_answers", model=name, risk=True)
    if scores.unknown_class_rows:
        yield Finding(kind="unknown_classes", model=name, risk=True)
    if (leak := found.leakage.training) and name in leak.error_range:
        yield Finding(kind="leak", model=name, risk=True)
    if calibration := found.calibration:
        own = calibration.models[name]
        settled = calibration.before if calibration.after.verdict == "not_testable" else calibration.after
        if settled.winner not in (None, name):
            yield condition("worse_calibrated", name)
        tested = test.final.models[name] if test and test.final else None
        if own.worth_rescaling and not (tested and tested.temperature_held is False):
            yield condition("rescale", name)
        broke = tested and tested.broken_promise == "threshold"
        if own.gate and own.gate.target_accuracy > scores.accuracy and not (own.gate.trivial or broke):
            yield Finding(kind="gate", model=name)
    if found.confusion and found.confusion.models[name].failing:
        yield Finding(kind="dead_classes", model=name, risk=True)


def _about_policy(found: Diagnostics, remedies: PolicyResult, test: SealedTest | None) -> Iterator[Finding]:
    name, promised = remedies.model, {each.kind for each in remedies.promises}
    failed = bool(test and test.policy and test.policy.outcome == "contradicted")
    if operating := found.operating:
        if operating.tuned and operating.tuned.winner not in (None, name):
            yield condition("order_flips", name)
        elif operating.tuned and operating.tuned.verdict == "inconclusive" and _leads(found, name, operating.metric):
            yield condition("lead_is_cut_off", name)
        if operating.depends_on_costs:
            yield condition("depends_on_costs", name)
    if (scope := found.scope) and scope.auc and scope.auc.winner not in (None, name):
        yield condition("worse_at_turning_away", name)
    if failed:
        return
    if remedies.gains:
        yield Finding(kind="policy_gain", model=name)
    if found.noise_floor and found.noise_floor.metric == "recall_at_precision":
        yield Finding(kind="precision_promise", model=name, risk="precision" not in promised)
    if scope:
        yield Finding(kind="turns_away", model=name, risk="rejection" not in promised)
    elif remedies.gains and _has_gate(found, name) and not (remedies.accepted and remedies.accepted.coverage == 1):
        yield Finding(kind="policy_gate", model=name)


def _leads(found: Diagnostics, name: str, metric: str) -> bool:
    return found.noise_floor is not None and (found.noise_floor.winner, found.noise_floor.metric) == (name, metric)


def _has_gate(found: Diagnostics, name: str) -> bool:
    """One for a target accuracy, and not for declared costs of review."""
    gate = found.calibration.models[name].gate if found.calibration else None
    return gate is not None and not (gate.trivial or (gate.cheapest and gate.cheapest.kind == "review"))


def _about_slices(found: Diagnostics, name: str) -> Iterator[Finding]:
    if (slices := found.slices) is None:
        return
    signals = {axis: result for axis, result in slices.axes.items() if result.signal}
    for axis, result in sorted(signals.items(), key=lambda item: item[1].p or 0):
        behind = [each for each, figures in result.slices.items() if figures.behind == name]
        if behind:
            worst = max(behind, key=lambda each: abs(result.slices[each].accuracy_gap or 0))
            yield condition("behind_on_slice", name, axis=axis, slice=worst)
        else:
            yield Finding(kind="ahead_on_slice", axis=axis)
    spots = [(axis, at, spot) for axis, result in slices.axes.items() for at, spot in enumerate(result.weak)]
    for axis, at, spot in sorted(spots, key=lambda each: -each[2].shortfall):
        if spot.model == name and slices.axes[axis].slices[spot.slice].behind != name:
            yield Finding(kind="weak_slice", model=name, axis=axis, index=at, risk=True)
    for at, each in enumerate(slices.discovered):
        if each.model == name or each.both_weak:
            yield Finding(
                kind="discovered", model=name, index=at, risk=each.accuracy[name] < each.accuracy_elsewhere[name]
            )
    if not signals and slices.open_difference and found.pair:
        yield Finding(kind="no_slice_differs")
