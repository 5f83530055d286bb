"""What the memo says of the policy."""

from collections.abc import Iterator
from typing import Any, Literal

from reportgen.decision.policy.outcome import PolicyResult
from reportgen.decision.policy.sealed import PolicyOnTest
from reportgen.diagnostics.registry import Diagnostics
from reportgen.record import Claim


class PolicyClaim(Claim):
    wording = "sentences/policy.j2"
    kind: Literal["remedy_outcome", "policy_price", "adjustment_tried", "policy_promise", "policy_on_test"]


def policy_claims(remedies: PolicyResult, found: Diagnostics, tested: PolicyOnTest | None) -> Iterator[Claim]:
    say, name, search = PolicyClaim.at, remedies.model, remedies.search
    figures = {"gain": search.gap, "ci": search.ci if remedies.gains else None} if search else {}
    yield say("recommendation.policy", "remedy_outcome", remedies.outcome, model=name, **figures)
    if remedies.changed:
        others = remedies.policy.models[1:]
        cost = None if not others else "unknown" if remedies.relative_cost is None else "known"
        counts = remedies.model_dump(include={"changed", "mended", "spoilt", "asked", "relative_cost"})
        yield say("recommendation.policy", "policy_price", cost, model=name, names=others, **counts)
    for at, each in enumerate(remedies.promises):
        yield say("recommendation.promises", "policy_promise", each.kind, index=at, target=each.target)
    plain, adjusted = (
        [each for each in remedies.tried if not each.averaged and each.tuned == t] for t in (False, True)
    )
    if adjusted and len(remedies.policy.classes) > 2 and found.confusion and found.confusion.tiers:
        verdict = "used" if remedies.policy.adjustment else "unused"
        scores = {"before": plain[0].score, "after": adjusted[0].score}
        scores |= {"first": plain[0].accuracy, "second": adjusted[0].accuracy}
        yield say("confusion.tried", "adjustment_tried", verdict, model=name, **scores)
    if tested:
        gain = {"gain": tested.gain.gap, "ci": tested.gain.ci} if tested.gain and tested.gain.ci else {"gain": None}
        yield say("test.policy", "policy_on_test", tested.outcome, model=name, **gain)


def policy_support(
    kind: str, found: Diagnostics, remedies: PolicyResult, tested: PolicyOnTest | None
) -> dict[str, Any] | None:
    """The verdict and the figures of a finding about the policy or an operating point."""
    promises, accepted, name = {each.kind: each for each in remedies.promises}, remedies.accepted, remedies.model
    match kind:
        case "policy_gain":
            verdict = (
                "watched" if found.models[name].detection else "accuracy" if remedies.metric == "accuracy" else None
            )
            reason = tested.outcome if tested and tested.gain and tested.gain.winner else None
            figures = {"gain": remedies.gap, "ci": remedies.ci, "accuracy_lead": remedies.accuracy.gap}
            return figures | {"verdict": verdict, "reason": reason}
        case "policy_gate" if found.calibration and (gate := found.calibration.models[name].gate):
            share = {"coverage": accepted and accepted.coverage, "ci": accepted and accepted.coverage_ci}
            return share | {"verdict": "reached" if accepted else "not_reached", "target": gate.target_accuracy}
        case "turns_away" if found.scope:
            verdict = "not_shown" if "rejection" not in promises else "shown" if accepted else "all"
            return {"verdict": verdict, "target": found.scope.target, "coverage": accepted and accepted.coverage}
        case "precision_promise":
            recall = remedies.detection and remedies.detection.recall
            return {"verdict": "shown" if "precision" in promises else "not_shown", "recall": recall}
        case "policy_failed" if tested:
            broken = tested.broken
            return (
                {"verdict": broken.kind, "target": broken.target, "value": broken.value}
                if broken
                else {"verdict": "gain"}
            )
        case "order_flips" if found.operating and (gap := found.operating.tuned):
            return {"lead": gap.lead(str(gap.winner)), "ci": gap.lead_ci(str(gap.winner))}
        case "lead_is_cut_off" | "depends_on_costs" | "worse_at_turning_away":
            return {"verdict": "shown"}
    return None
