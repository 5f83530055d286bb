"""Which model to ship, on what evidence, and what would change that."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from reportgen.decision.choice import DECISIVE_RATIO, Choice, Rule, RuleInputs, choose
from reportgen.decision.finalists import finalists, gaps_to_contenders, with_incumbent
from reportgen.decision.findings import FINDINGS, Case, Finding, detect, ranked
from reportgen.decision.policy.outcome import PolicyResult, find_policy
from reportgen.decision.release import ReleaseCheck, check_release
from reportgen.decision.requirements import Requirement, check_requirements
from reportgen.decision.sealed_test import SealedTest, judge_on_test
from reportgen.diagnostics.comparison import deciding_comparison
from reportgen.diagnostics.registry import Diagnostics
from reportgen.diagnostics.results import Results
from reportgen.record import Interval, Record, other_of
from reportgen.spec.settings import Check

Change = Literal["up", "down", "sideways"]
# The kinds of finding that block a release, and a failed release check.
if TYPE_CHECKING:
    Blocker = str
else:
    Blocker = Literal[*(kind for kind, declared in FINDINGS.items() if declared.blocks), "check_failed"]


class Recommendation(Record):
    """The model to ship. Leads are its leads over the `other` model, and `findings` run from the most important down.

    `prior` is the model that the user had picked, and `confidence_change` says whether trust in that pick has risen.
    `basis` says whether the rows prove the choice. `decisive_ratio` is the saving in cost or time that breaks a tie.
    `hold` lists the blockers: the reasons not to release it yet. Of three or more models, each of `contenders` could be
    the best of those that are not ruled out.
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
    hold: list[Blocker] = []
    contenders: list[str] = []
    prior_reasons: list[str] = []


class DecisionRecords(Record):
    """The parts of memo.json that the decision adds. `remedies` is the policy and what it gains."""

    recommendation: Recommendation | None = None
    remedies: PolicyResult | None = None
    check: ReleaseCheck | None = None
    test: SealedTest | None = None


def decide(results: Results, diagnostics: Diagnostics, *, recommending: bool) -> DecisionRecords:
    evidence, requirements = results.evidence, results.of(check_requirements)
    choice = choose(RuleInputs.of(results.of(deciding_comparison), diagnostics, requirements)) if recommending else None
    policy = find_policy(results, choice.model) if choice and choice.model else None
    test = judge_on_test(evidence.test, results, choice, diagnostics.calibration, policy) if evidence.test else None
    case = Case(diagnostics, (choice and choice.model) or "", requirements, test, choice, policy, results)
    blocking = detect(case, blocking=True) if choice else []
    check = _release_check(case, evidence.settings.check, blocking) if evidence.settings.check else None
    if choice is None:
        return DecisionRecords(check=check, test=test)

    choice = replace(choice, proven=_stays_proven(results, choice, blocking))
    findings = ranked([*blocking, *detect(replace(case, choice=choice), blocking=False)])
    recommendation = _recommendation(case, choice, findings, check)
    return DecisionRecords(recommendation=recommendation, remedies=policy, check=check, test=test)


def blockers(model: str | None, findings: Sequence[Finding], check: ReleaseCheck | None) -> list[Blocker]:
    """The reasons not to release the model yet."""
    failed = ["check_failed"] if check and check.candidate == model and not check.passed else []
    return [*dict.fromkeys(finding.kind for finding in findings if finding.blocks), *failed]


def _release_check(case: Case, check: Check, blocking: Sequence[Finding]) -> ReleaseCheck:
    """The candidate faces every blocker, whether or not it is the recommended model."""
    results = with_incumbent(case.results, check.candidate)
    as_candidate = detect(replace(case, model=check.candidate, choice=None, live_results=results), blocking=True)
    findings = [*(blocking if case.model == check.candidate else ()), *as_candidate]
    return check_release(results, check, [finding for finding in findings if finding.blocks])


def _stays_proven(results: Results, choice: Choice, blocking: Sequence[Finding]) -> bool:
    """Whether the rule's proof survives the blockers, and the contenders outside the deciding pair."""
    if not choice.proven or any(finding.casts_doubt for finding in blocking):
        return False
    if (name := choice.model) is None:
        return True
    gaps = gaps_to_contenders(results, name, results.evidence)
    return all(gap.winner == name or gap.is_non_inferior(name) for gap in gaps)


def _recommendation(case: Case, choice: Choice, findings: list[Finding], check: ReleaseCheck | None) -> Recommendation:
    gap, pair, model = case.diagnostics.noise_floor, case.diagnostics.pair, choice.model
    decision, competing = case.results.evidence.settings.decision, case.results.of(finalists)
    assert gap
    return Recommendation(
        model=model,
        other=None if model is None or pair is None else other_of(pair, model),
        basis="proven" if choice.proven else "provisional",
        rule=choice.rule,
        prior=decision.prior,
        prior_reasons=decision.prior_reasons,
        confidence_change=confidence_change(decision.prior, choice, findings),
        lead=None if model is None else gap.lead(model),
        lead_ci=None if model is None else gap.lead_ci(model),
        accuracy_lead=None if model is None else gap.accuracy.lead(model),
        accuracy_lead_ci=None if model is None else gap.accuracy.lead_ci(model),
        decisive_ratio=DECISIVE_RATIO,
        requirements=case.requirements,
        findings=findings,
        hold=blockers(model, findings, check),
        contenders=competing.contenders if competing else [],
    )


def confidence_change(earlier_pick: str | None, choice: Choice, findings: list[Finding]) -> Change | None:
    if earlier_pick is None:
        return None
    if choice.model != earlier_pick or not choice.proven:
        return "down"
    return "sideways" if any(finding.condition for finding in findings) else "up"
