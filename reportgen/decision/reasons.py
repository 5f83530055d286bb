"""Weigh the reasons for the earlier pick against what was found."""

from collections.abc import Iterator

from reportgen.decision.recommendation import Recommendation
from reportgen.diagnostics.claim import Claim, Kind, declare
from reportgen.diagnostics.registry import Diagnostics

# `reason` is null for free text. `index` is its position in `prior_reasons`.
say = declare(
    "sentences/bearings.j2",
    prior_reason=Kind("recommendation.reasons", "holds", "reversed", "not_shown", "unmeasured"),
)


def weighed_reasons(recommendation: Recommendation, diagnostics: Diagnostics) -> Iterator[Claim]:
    leaders = (
        _leaders(diagnostics) if recommendation.prior in (diagnostics.pair or ()) and not diagnostics.broken else {}
    )
    for index, written in enumerate(recommendation.prior_reasons):
        key = "_".join(written.casefold().split())
        verdict = (
            "unmeasured" if key not in leaders else {recommendation.prior: "holds", None: "not_shown"}.get(leaders[key])
        )
        reason = key if key in ("score", "accuracy", "rare_classes", "calibration", "speed", "cost") else None
        yield say("prior_reason", verdict or "reversed", model=recommendation.prior, reason=reason, index=index)


def _leaders(diagnostics: Diagnostics) -> dict[str, str | None]:
    """For each reason that could be tested, the model that is shown to be ahead in it, if either is."""
    leaders: dict[str, str | None] = {}
    if score_gap := diagnostics.noise_floor:
        leaders |= {key: gap.winner for key, gap in (("score", score_gap), ("accuracy", score_gap.accuracy)) if gap.ci}
    if diagnostics.confusion and (tail := diagnostics.confusion.tail_gap):
        leaders["rare_classes"] = tail.winner
    if diagnostics.calibration and diagnostics.calibration.before.verdict != "not_testable":
        leaders["calibration"] = diagnostics.calibration.before.winner
    prices = {"speed": diagnostics.price.latency, "cost": diagnostics.price.cost}
    return leaders | {key: price.lower if price.clear else None for key, price in prices.items() if price}
