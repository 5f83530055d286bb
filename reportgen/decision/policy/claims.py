"""What the memo says of the policy."""

from collections.abc import Iterator
from typing import get_args

from reportgen.decision.policy.outcome import Outcome, PolicyResult
from reportgen.decision.policy.sealed import PolicyOnTest, TestOutcome
from reportgen.diagnostics.claim import Claim, Kind, declare
from reportgen.diagnostics.registry import Diagnostics
from reportgen.record import Interval

say = declare(
    "sentences/policy.j2",
    remedy_outcome=Kind("recommendation.policy", *get_args(Outcome), gain=float | None, ci=Interval | None),
    policy_price=Kind(
        "recommendation.policy",
        "known",
        "unknown",
        None,
        changed=int,
        mended=int,
        spoilt=int,
        asked=float,
        relative_cost=float | None,
    ),
    policy_promise=Kind("recommendation.promises", "accuracy", "rejection", "precision", target=float),
    adjustment_tried=Kind(
        "confusion.tried", "used", "unused", before=float | None, after=float | None, first=float, second=float
    ),
    policy_on_test=Kind("test.policy", *get_args(TestOutcome), gain=float | None, ci=Interval | None),
)


def policy_claims(remedies: PolicyResult, found: Diagnostics, tested: PolicyOnTest | None) -> Iterator[Claim]:
    name, search = remedies.model, remedies.search
    figures = {"gain": search.gap, "ci": search.ci if remedies.gains else None} if search else {}
    yield say("remedy_outcome", remedies.outcome, model=name, **figures)
    if remedies.changed:
        others = remedies.policy.models[1:]
        cost = None if not others else "unknown" if remedies.relative_cost is None else "known"
        counts = remedies.model_dump(include={"changed", "mended", "spoilt", "asked", "relative_cost"})
        yield say("policy_price", cost, model=name, names=others, **counts)
    for at, each in enumerate(remedies.promises):
        yield say("policy_promise", each.kind, index=at, target=each.target)
    plain, adjusted = (
        [each for each in remedies.tried if not each.averaged and each.tuned == t] for t in (False, True)
    )
    if adjusted and len(remedies.policy.classes) > 2 and found.confusion and found.confusion.tiers:
        verdict = "used" if remedies.policy.adjustment else "unused"
        scores = {"before": plain[0].score, "after": adjusted[0].score}
        scores |= {"first": plain[0].accuracy, "second": adjusted[0].accuracy}
        yield say("adjustment_tried", verdict, model=name, **scores)
    if tested:
        gain = {"gain": tested.gain.gap, "ci": tested.gain.ci} if tested.gain and tested.gain.ci else {"gain": None}
        yield say("policy_on_test", tested.outcome, model=name, **gain)
