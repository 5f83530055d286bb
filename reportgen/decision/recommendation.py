"""Which model to ship, on what evidence, and what would change that."""

from dataclasses import replace
from typing import Literal, get_args

from reportgen.decision.findings import Finding, rank_findings
from reportgen.decision.release import Release, check_release
from reportgen.decision.requirements import Requirement, check_requirements
from reportgen.decision.rule import DECISIVE_RATIO, Choice, Facts, Rule, choose
from reportgen.decision.unread import at_best
from reportgen.diagnostics.gaps import Gap, deciding_comparison
from reportgen.diagnostics.registry import Diagnostics
from reportgen.evidence import Evidence
from reportgen.record import Interval, Record

Change = Literal["up", "down", "sideways"]
Hold = Literal["test_contradicts", "unread_answers", "check_failed"]


class Recommendation(Record):
    """Leads are the recommended model's over the other. `findings` run from the weightiest down.

    `hold` gives the reasons not to release that model yet.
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


def decide(
    evidence: Evidence, found: Diagnostics, *, recommending: bool
) -> tuple[Recommendation | None, Release | None]:
    """The recommendation and the release check, each of which holds the other back."""
    check, pick = evidence.settings.check, recommend(evidence, found) if recommending else None
    if check is None:
        return pick, None
    is_candidate = pick is not None and pick.model == check.candidate
    unread = [
        str(each.model) for each in (pick.findings if pick and is_candidate else ()) if each.kind == "unread_answers"
    ]
    release = check_release(evidence, check, unread)
    if pick and is_candidate and not release.passed:
        pick = pick.model_copy(update={"hold": [*pick.hold, "check_failed"]})
    return pick, release


def recommend(evidence: Evidence, found: Diagnostics) -> Recommendation:
    assert found.noise_floor
    gap, decision = found.noise_floor, evidence.settings.decision
    facts = _facts(evidence, found, gap)
    choice, requirements = choose(facts), facts.requirements
    unread = [
        name
        for name, best in at_best(evidence)
        if _overturns(_facts(best, found, deciding_comparison(best).measure("gap")), facts)
    ]
    choice = replace(choice, proven=choice.proven and not unread)
    findings, model = rank_findings(found, choice, requirements, unread), choice.model
    return Recommendation(
        model=model,
        other=None if model is None else next(name for name in evidence.names if name != model),
        basis="proven" if choice.proven else "provisional",
        rule=choice.rule,
        prior=decision.prior,
        confidence_change=confidence_change(decision.prior, choice, findings),
        lead=None if model is None else gap.lead(model),
        lead_ci=None if model is None else gap.lead_ci(model),
        accuracy_lead=None if model is None else gap.accuracy.lead(model),
        accuracy_lead_ci=None if model is None else gap.accuracy.lead_ci(model),
        decisive_ratio=DECISIVE_RATIO,
        requirements=requirements,
        findings=findings,
        hold=[kind for kind in get_args(Hold) if any(finding.kind == kind for finding in findings)],
    )


def _facts(evidence: Evidence, found: Diagnostics, gap: Gap) -> Facts:
    assert found.noise_floor and found.calibration
    decision, recipes = evidence.settings.decision, found.noise_floor.recipes
    return Facts(
        gap=gap,
        margin=decision.margin,
        broken=evidence.broken,
        requirements={
            model.name: list(check_requirements(evidence, model, found.calibration.models[model.name]))
            for model in evidence.models
        },
        cost=found.price.cost,
        latency=found.price.latency,
        production=next((model.name for model in evidence.models if model.source.in_production), None),
        steadier=recipes.steadier if recipes else None,
        prior=decision.prior,
    )


def _overturns(best: Facts, facts: Facts) -> bool:
    """A proven choice no longer is, or another is made. A toss-up that a few rows tip has not changed."""
    other, choice = choose(best), choose(facts)
    moves = abs((best.gap.gap or 0) - (facts.gap.gap or 0)) > facts.margin
    return (choice.proven and not other.proven) or (other.model != choice.model and (other.proven or moves))


def confidence_change(prior: str | None, choice: Choice, findings: list[Finding]) -> Change | None:
    if prior is None:
        return None
    if choice.model != prior or not choice.proven:
        return "down"
    return "sideways" if any(finding.condition for finding in findings) else "up"
