"""Which model to ship, on what evidence, and what would change that."""

from typing import Literal

from reportgen.decision.findings import Finding, rank_findings
from reportgen.decision.requirements import Requirement, check_requirements
from reportgen.decision.rule import DECISIVE_RATIO, Choice, Facts, Rule, choose
from reportgen.diagnostics.registry import Diagnostics
from reportgen.evidence import Evidence
from reportgen.record import Interval, Record

Change = Literal["up", "down", "sideways"]


class Recommendation(Record):
    """Leads are the recommended model's over the other. `findings` run from the weightiest down."""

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


def recommend(evidence: Evidence, found: Diagnostics) -> Recommendation:
    assert found.noise_floor and found.calibration
    gap, decision = found.noise_floor, evidence.settings.decision
    requirements = {
        model.name: list(check_requirements(evidence, model, found.calibration.models[model.name]))
        for model in evidence.models
    }
    choice = choose(
        Facts(
            gap=gap,
            margin=decision.margin,
            broken=evidence.broken,
            requirements=requirements,
            cost=found.price.cost,
            latency=found.price.latency,
            production=next((model.name for model in evidence.models if model.source.in_production), None),
            steadier=gap.recipes.steadier if gap.recipes else None,
            prior=decision.prior,
        )
    )
    findings, model = rank_findings(found, choice, requirements), choice.model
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
    )


def confidence_change(prior: str | None, choice: Choice, findings: list[Finding]) -> Change | None:
    if prior is None:
        return None
    if choice.model != prior or not choice.proven:
        return "down"
    return "sideways" if any(finding.condition for finding in findings) else "up"
