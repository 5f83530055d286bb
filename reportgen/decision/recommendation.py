"""Which model to ship, on what evidence, and what would change that."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal, get_args

from reportgen.decision.final_test import SealedTest, judge_on_test
from reportgen.decision.finalists import finalists, gaps_to_contenders, with_incumbent
from reportgen.decision.findings import Finding, Requirements, condition, rank_findings
from reportgen.decision.objections import objections, unproven_on_training_mix
from reportgen.decision.policy.outcome import PolicyResult, find_policy
from reportgen.decision.release import ReleaseCheck, check_release
from reportgen.decision.requirements import Requirement, check_requirements
from reportgen.decision.rule import DECISIVE_RATIO, Choice, Rule, RuleInputs, choose
from reportgen.decision.unparsed import if_unparsed_correct
from reportgen.diagnostics.gaps import Comparison, deciding_comparison
from reportgen.diagnostics.registry import Diagnostics
from reportgen.diagnostics.results import Results
from reportgen.record import Interval, Record, other_of

Change = Literal["up", "down", "sideways"]
Hold = Literal[
    "test_contradicts",
    "promise_failed",
    "policy_failed",
    "unread_answers",
    "counterpart_collapses",
    "worse_on_training_mix",
    "unproven_on_training_mix",
    "needs_threshold",
    "no_better_than_guessing",
    "requirement_unsure",
    "check_failed",
]


class Recommendation(Record):
    """Leads are the recommended model's over the other. `findings` run from the weightiest down.

    `hold` gives the reasons not to release that model yet. Of three or more models, `contenders` could each be the
    best of those that are not ruled out.
    """

    model: str | None
    other: str | None
    basis: Literal["proven", "provisional"]
    rule: Rule
    prior: str | None
    confidence_change: Change | None
    lead: float | None
    lead_ci: Interval | None
    accuracy_lead: float | None
    accuracy_lead_ci: Interval | None
    decisive_ratio: float
    requirements: dict[str, list[Requirement]]
    findings: list[Finding]
    hold: list[Hold] = []
    contenders: list[str] = []
    prior_reasons: list[str] = []


class DecisionRecords(Record):
    """The release check and the sealed test can each hold the recommended model back."""

    recommendation: Recommendation | None = None
    remedies: PolicyResult | None = None
    check: ReleaseCheck | None = None
    test: SealedTest | None = None


def decide(results: Results, found: Diagnostics, *, recommending: bool) -> DecisionRecords:
    evidence, check = results.evidence, results.evidence.settings.check
    facts = _facts(results.of(deciding_comparison), found, results.of(check_requirements)) if recommending else None
    choice = choose(facts) if facts else None
    remedies = find_policy(results, choice.model) if choice and choice.model else None
    test = judge_on_test(evidence.test, results, choice, found.calibration, remedies) if evidence.test else None
    against = list(_against(results, found, facts, choice, test)) if facts and choice else []
    release = None
    if check:
        is_chosen = choice is not None and choice.model == check.candidate
        checked = with_incumbent(results, check.candidate)
        held = [*(against if is_chosen else ()), *objections(checked, check.candidate, test)]
        release = check_release(checked, check, [*held, *unproven_on_training_mix(checked, check.candidate)])
    if not (facts and choice):
        return DecisionRecords(check=release, test=test)
    # A promise or a policy that failed holds a model back, and leaves it the better one.
    proven = choice.proven and all(each.kind in ("promise_failed", "policy_failed") for each in against)
    if proven and (name := choice.model):
        proven = all(gap.winner == name or gap.is_as_good(name) for gap in gaps_to_contenders(results, name, evidence))
    choice, field = replace(choice, proven=proven), results.of(finalists)
    findings = rank_findings(found, choice, facts.requirements, against, test, remedies)
    pick = _recommendation(facts, choice, found, findings, release)
    pick = pick.model_copy(update={"contenders": field.contenders if field else []})
    return DecisionRecords(recommendation=pick, remedies=remedies, check=release, test=test)


def holds(model: str | None, findings: Sequence[Finding], check: ReleaseCheck | None) -> list[Hold]:
    kinds: set[str] = {finding.kind for finding in findings}
    if check and check.candidate == model and not check.passed:
        kinds.add("check_failed")
    return [reason for reason in get_args(Hold) if reason in kinds]


def _against(
    results: Results, found: Diagnostics, facts: RuleInputs, choice: Choice, test: SealedTest | None
) -> Iterator[Finding]:
    for name, best in results.of(if_unparsed_correct).items():
        mended = {model.name: check_requirements(best.evidence, model) for model in best.pair.models}
        if _overturns(_facts(best, found, mended), facts):
            yield condition("unread_answers", name)
    if choice.model is None:
        return
    yield from objections(results, choice.model, test)
    if test and test.final and test.final.outcome == "contradicted":
        yield condition("test_contradicts")
    if choice.proven and choice.rule not in ("other_fails", "other_broken"):
        yield from unproven_on_training_mix(results, choice.model)


def _recommendation(
    facts: RuleInputs, choice: Choice, found: Diagnostics, findings: list[Finding], check: ReleaseCheck | None
) -> Recommendation:
    assert found.noise_floor
    gap, model = found.noise_floor, choice.model
    return Recommendation(
        model=model,
        other=None if model is None or found.pair is None else other_of(found.pair, model),
        basis="proven" if choice.proven else "provisional",
        rule=choice.rule,
        prior=facts.prior,
        prior_reasons=facts.prior_reasons,
        confidence_change=confidence_change(facts.prior, choice, findings),
        lead=None if model is None else gap.lead(model),
        lead_ci=None if model is None else gap.lead_ci(model),
        accuracy_lead=None if model is None else gap.accuracy.lead(model),
        accuracy_lead_ci=None if model is None else gap.accuracy.lead_ci(model),
        decisive_ratio=DECISIVE_RATIO,
        requirements=facts.requirements,
        findings=findings,
        hold=holds(model, findings, check),
    )


def _facts(comparison: Comparison, found: Diagnostics, requirements: Requirements) -> RuleInputs:
    assert found.noise_floor
    evidence, pair = comparison.evidence, comparison.pair
    decision, recipes = evidence.settings.decision, found.noise_floor.recipes
    return RuleInputs(
        gap=comparison.gap,
        broken=pair.broken,
        requirements=requirements,
        cost=found.price.cost,
        latency=found.price.latency,
        production=next((model.name for model in pair.models if model.source.in_production), None),
        steadier=recipes.steadier if recipes else None,
        prior=decision.prior,
        prior_reasons=decision.prior_reasons,
    )


def _overturns(best: RuleInputs, facts: RuleInputs) -> bool:
    """A proven choice no longer is, or another is made. A toss-up that a few rows tip has not changed."""
    other, choice = choose(best), choose(facts)
    moves = abs((best.gap.gap or 0) - (facts.gap.gap or 0)) > facts.gap.margin
    return (choice.proven and not other.proven) or (other.model != choice.model and (other.proven or moves))


def confidence_change(prior: str | None, choice: Choice, findings: list[Finding]) -> Change | None:
    if prior is None:
        return None
    if choice.model != prior or not choice.proven:
        return "down"
    return "sideways" if any(finding.condition for finding in findings) else "up"
