"""What the memo says of its decision: what to do, why, how sure it is, what comes next, and what would change it."""

from collections.abc import Iterator

from reportgen.decision.claims.kinds import say_outcome
from reportgen.decision.claims.one_model import OneModelSummary
from reportgen.decision.claims.summary import Summary
from reportgen.decision.finding_details import finding_details
from reportgen.decision.policy.claims import policy_claims
from reportgen.decision.recommendation import DecisionRecords
from reportgen.diagnostics.claim import Claim
from reportgen.diagnostics.registry import Diagnostics


def decision_claims(diagnostics: Diagnostics, decided: DecisionRecords, grouped_by: str | None) -> Iterator[Claim]:
    recommendation, check, test, policy = decided.recommendation, decided.check, decided.test, decided.remedies
    if recommendation and diagnostics.noise_floor:
        summary = Summary if diagnostics.pair else OneModelSummary
        yield from summary(recommendation, diagnostics, diagnostics.noise_floor, check, policy, grouped_by).claims()
        yield from finding_details(recommendation, diagnostics)
    if policy:
        yield from policy_claims(policy, diagnostics, test.policy if test else None)
    if check:
        yield say_outcome(
            "release_check", "passed" if check.passed else "failed", model=check.candidate, reason=check.rule
        )
    if test and (final := test.final):
        model = recommendation and recommendation.model
        yield say_outcome(
            "test_outcome", final.outcome, model=model, reason=final.rests_on, gap=final.gap.gap, ci=final.gap.ci
        )
