"""Which model to ship, on what evidence, and what would change that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

from reportgen.decision.final_test import SealedTest, judge_on_test
from reportgen.decision.findings import Finding, rank_findings
from reportgen.decision.release import Clause, Release, check_release
from reportgen.decision.requirements import Requirement, check_requirements
from reportgen.decision.rule import DECISIVE_RATIO, Choice, Facts, Rule, choose
from reportgen.decision.unread import at_best
from reportgen.diagnostics.pair.gaps import Comparison, deciding_comparison
from reportgen.diagnostics.registry import Diagnostics
from reportgen.diagnostics.results import Results
from reportgen.record import Interval, Record, other_of

Change = Literal["up", "down", "sideways"]
Hold = Literal["test_contradicts", "unread_answers", "check_failed"]
_CLAUSE_OF = {"test_contradicts": "test", "unread_answers": "unread"}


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
    results: Results, found: Diagnostics, *, recommending: bool
) -> tuple[Recommendation | None, Release | None, SealedTest | None]:
    """The recommendation, the release check and the sealed test, each of which can hold the model back."""
    evidence, check = results.evidence, results.evidence.settings.check
    weighed = _weigh(results, found) if recommending else None
    chosen = weighed.choice.model if weighed else None
    test = judge_on_test(evidence.test, results.pair, chosen, found.calibration) if evidence.test else None
    findings = rank_findings(found, weighed.choice, weighed.requirements, weighed.unread, test) if weighed else []
    held = (
        Clause(kind=_CLAUSE_OF[each.kind], name=each.model, passed=False)
        for each in findings
        if each.kind in _CLAUSE_OF and check and check.candidate == chosen
    )
    release = check_release(results, check, held) if check else None
    return _recommendation(weighed, found, findings, release) if weighed else None, release, test


def holds(model: str | None, findings: Sequence[Finding], check: Release | None) -> list[Hold]:
    kinds: set[str] = {finding.kind for finding in findings}
    if check and check.candidate == model and not check.passed:
        kinds.add("check_failed")
    return [reason for reason in get_args(Hold) if reason in kinds]


@dataclass(frozen=True)
class _Weighed:
    """`unread` are the models whose unread answers could change the choice."""

    choice: Choice
    prior: str | None
    requirements: Mapping[str, Sequence[Requirement]]
    unread: list[str]


def _weigh(results: Results, found: Diagnostics) -> _Weighed:
    facts = _facts(results.of(deciding_comparison), found)
    unread = [name for name, best in results.of(at_best).items() if _overturns(_facts(best, found), facts)]
    choice = choose(facts)
    return _Weighed(replace(choice, proven=choice.proven and not unread), facts.prior, facts.requirements, unread)


def _recommendation(
    weighed: _Weighed, found: Diagnostics, findings: list[Finding], check: Release | None
) -> Recommendation:
    assert found.noise_floor
    gap, choice, model = found.noise_floor, weighed.choice, weighed.choice.model
    return Recommendation(
        model=model,
        other=None if model is None else other_of(found.pair, model),
        basis="proven" if choice.proven else "provisional",
        rule=choice.rule,
        prior=weighed.prior,
        confidence_change=confidence_change(weighed.prior, choice, findings),
        lead=None if model is None else gap.lead(model),
        lead_ci=None if model is None else gap.lead_ci(model),
        accuracy_lead=None if model is None else gap.accuracy.lead(model),
        accuracy_lead_ci=None if model is None else gap.accuracy.lead_ci(model),
        decisive_ratio=DECISIVE_RATIO,
        requirements=weighed.requirements,
        findings=findings,
        hold=holds(model, findings, check),
    )


def _facts(comparison: Comparison, found: Diagnostics) -> Facts:
    assert found.noise_floor and found.calibration
    evidence, pair = comparison.evidence, comparison.pair
    decision, recipes = evidence.settings.decision, found.noise_floor.recipes
    return Facts(
        gap=comparison.gap,
        margin=decision.margin,
        broken=pair.broken,
        requirements={
            model.name: list(check_requirements(evidence, model, found.calibration.models[model.name]))
            for model in pair.models
        },
        cost=found.price.cost,
        latency=found.price.latency,
        production=next((model.name for model in pair.models if model.source.in_production), None),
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
