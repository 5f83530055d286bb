"""What the memo says of the policy."""

from collections.abc import Iterator
from typing import get_args

from reportgen.decision.policy.outcome import Outcome, PolicyResult
from reportgen.decision.policy.sealed_test import PolicyOnTest, TestOutcome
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


def policy_claims(validated: PolicyResult, diagnostics: Diagnostics, tested: PolicyOnTest | None) -> Iterator[Claim]:
    name, search = validated.model, validated.search
    figures = {"gain": search.gap, "ci": search.ci if validated.gains else None} if search else {}
    yield say("remedy_outcome", validated.outcome, model=name, **figures)
    if validated.changed:
        others = validated.policy.models[1:]
        cost = None if not others else "unknown" if validated.relative_cost is None else "known"
        counts = validated.model_dump(include={"changed", "mended", "spoilt", "asked", "relative_cost"})
        yield say("policy_price", cost, model=name, names=others, **counts)
    for index, guarantee in enumerate(validated.promises):
        yield say("policy_promise", guarantee.kind, index=index, target=guarantee.target)
    plain, adjusted = (
        [trial for trial in validated.tried if not trial.averaged and trial.tuned == tuned] for tuned in (False, True)
    )
    if adjusted and len(validated.policy.classes) > 2 and diagnostics.confusion and diagnostics.confusion.tiers:
        verdict = "used" if validated.policy.adjustment else "unused"
        scores = {"before": plain[0].score, "after": adjusted[0].score}
        scores |= {"first": plain[0].accuracy, "second": adjusted[0].accuracy}
        yield say("adjustment_tried", verdict, model=name, **scores)
    if tested:
        gain = {"gain": tested.gain.gap, "ci": tested.gain.ci} if tested.gain and tested.gain.ci else {"gain": None}
        yield say("policy_on_test", tested.outcome, model=name, **gain)
