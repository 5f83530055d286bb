"""Which model's confidence is the better, and does rescaling change that?"""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Literal

import numpy as np

from reportgen.diagnostics.about import about
from reportgen.diagnostics.model.calibration import ModelCalibration, Reason, Scaling, calibrate, scale
from reportgen.diagnostics.model.gate import GateResult
from reportgen.evidence import Evidence, Pair
from reportgen.record import Claim, Interval, Record, Verdict
from reportgen.stats import ece
from reportgen.stats.arrays import Floats
from reportgen.stats.means import count_groups, critical_z
from reportgen.stats.resampling import bootstrap_counts, renumber
from reportgen.stats.softmax import TEMPERATURE_BOUNDS

_LEAST_HALF = 50
_RESAMPLES = 200

Fate = Literal["survives", "flips", "vanishes", "appears", "none", "not_testable"]
Scalings = Mapping[str, Scaling | None]


class Ranking(Record):
    """`gap` is the second model's debiased ECE less the first's, so the lower is the better."""

    verdict: Verdict = "not_testable"
    winner: str | None = None
    reason: Reason | None = None
    gap: float | None = None
    ci: Interval | None = None
    open_difference: float | None = None


class Calibration(Record):
    models: dict[str, ModelCalibration]
    before: Ranking
    after: Ranking
    ranking: Fate
    fitting_rows: int
    held_out_rows: int
    bins: int


@about("pair", scalings=scale)
def diagnose(evidence: Evidence, pair: Pair, scalings: Scalings) -> Calibration:
    before, after = rank(evidence, pair, None), rank(evidence, pair, scalings)
    return Calibration(
        models={
            model.name: calibrate(evidence, model, scalings[model.name], gated=not pair.broken)
            for model in evidence.models
        },
        before=before,
        after=after,
        ranking=_fate(before, after),
        fitting_rows=len(evidence.halves[0]),
        held_out_rows=len(evidence.halves[1]),
        bins=ece.BINS,
    )


def rank(evidence: Evidence, pair: Pair, scalings: Scalings | None) -> Ranking:
    """Compare the models on the held-out half: as they are, or with `scalings` after rescaling."""
    fit, held_out = evidence.halves
    if reason := _obstacle(evidence, pair, scalings):
        return Ranking(reason=reason)
    fit_groups, groups = (renumber(evidence.groups[rows]) for rows in (fit, held_out))
    residuals, slopes = [], []
    for model in pair.models:
        scaling = scalings[model.name] if scalings else None
        confidence = scaling.softmax.confidence if scaling else model.confidence
        assert confidence is not None
        odds_slope = scaling.softmax.odds_slope[held_out] if scaling else None
        residuals.append(ece.Residuals(confidence[held_out], evidence.correct(model)[held_out], groups, odds_slope))
        refits = scaling and scaling.temperature not in TEMPERATURE_BOUNDS
        slopes.append(
            np.stack([scaling.softmax.gradient[fit], scaling.softmax.curvature[fit]]) if scaling and refits else None
        )

    rng, gaps = evidence.rng("calibration"), []
    for _ in range(_RESAMPLES):
        weights = bootstrap_counts(groups.max() + 1, rng)[groups]
        refit = bootstrap_counts(fit_groups.max() + 1, rng)[fit_groups] if scalings else None
        first, second = (
            each.debiased(weights, _newton_step(slope, refit)) for each, slope in zip(residuals, slopes, strict=True)
        )
        gaps.append(second - first)
    debiased = [each.debiased(np.ones(len(groups))) for each in residuals]
    gap = debiased[1] - debiased[0]
    worse = residuals[int(gap > 0)]
    reach = (
        critical_z(pair.level) * float(np.std(gaps, ddof=1))
        + (ece.ece(worse.confidence, worse.correct) - max(debiased)) / 2
    )
    winner = pair.favoured_by(-gap) if abs(gap) > reach + 1e-9 else None
    return Ranking(
        verdict="inconclusive" if winner is None else "different",
        winner=winner,
        gap=gap,
        ci=(gap - reach, gap + reach),
        open_difference=abs(gap) + reach,
    )


def _obstacle(evidence: Evidence, pair: Pair, scalings: Scalings | None) -> Reason | None:
    if pair.broken:
        return "broken_model"
    if any(model.confidence is None for model in pair.models):
        return "no_confidence"
    if scalings and any(model.scores is None for model in pair.models):
        return "no_scores"
    few = min(count_groups(evidence.groups[half]) for half in evidence.halves) < _LEAST_HALF
    return "too_few_rows" if few or (scalings and not all(map(scalings.get, pair.names))) else None


def _newton_step(slopes: Floats | None, weights: Floats | None) -> float:
    """How far refitting on a resample would move 1 / T."""
    if slopes is None or weights is None:
        return 0.0
    gradient, curvature = slopes @ weights
    return float(-gradient / curvature) if curvature > 1e-9 else 0.0


def _fate(before: Ranking, after: Ranking) -> Fate:
    if "not_testable" in (before.verdict, after.verdict):
        return "not_testable"
    if before.winner is None:
        return "none" if after.winner is None else "appears"
    return "vanishes" if after.winner is None else "survives" if after.winner == before.winner else "flips"


_OfRescaling = Literal["miscalibrated", "calibration_ranking", "calibration_before_only", "rescaling_advice"]
_OfTarget = Literal["target_reached", "target_reached_alone", "target_not_reached"]
_OfActing = Literal["trust_at_gate", "cheapest_review", "cheapest_alarm", "risk_at_coverage"]


class CalibrationClaim(Claim):
    wording = "sentences/calibration.j2"
    kind: Literal[_OfRescaling, _OfTarget, _OfActing]


def claims(calibration: Calibration, broken: Sequence[str], chosen: str | None) -> Iterator[Claim]:
    answer, models = partial(CalibrationClaim.at, "calibration.answer"), calibration.models
    improved = {name: own.leaning for name, own in models.items() if own.worth_rescaling and not broken}
    for leaning in dict.fromkeys(improved.values()):
        yield answer("miscalibrated", leaning, names=[name for name in improved if improved[name] == leaning])
    before, after = calibration.before, calibration.after
    unranked = [each.open_difference or 0 for each in (before, after) if each.verdict == "inconclusive"]
    facts = {"model": after.winner or before.winner, "open_difference": max(unranked, default=None)}
    if calibration.ranking == "not_testable":
        yield answer("calibration_before_only", before.verdict, reason=before.reason or after.reason, **facts)
    else:
        yield answer("calibration_ranking", calibration.ranking, **facts)
    if not broken and any(own.temperature for own in models.values()):
        verdict = "apply" if improved else "skip"
        yield CalibrationClaim.at("calibration.advice", "rescaling_advice", verdict, names=list(improved))
    if gates := {name: own.gate for name, own in models.items() if own.gate}:
        yield from _target_claims(gates)
        yield from _gate_claims(gates, chosen if chosen in gates else next(iter(gates)))


def _target_claims(gates: Mapping[str, GateResult]) -> Iterator[Claim]:
    say = partial(CalibrationClaim.at, "calibration.target", target=next(iter(gates.values())).target_accuracy)
    reached = {name: gate.target for name, gate in gates.items() if gate.target}
    for name, passed in reached.items():
        scale = "rescaled" if gates[name].after else "raw"
        yield say("target_reached", scale, model=name, threshold=passed.threshold, coverage=passed.coverage)
    if not reached:
        yield say("target_not_reached", names=list(gates))
    elif len(reached) == 1 < len(gates):
        yield say("target_reached_alone", model=next(iter(reached)))


def _gate_claims(gates: Mapping[str, GateResult], drawn: str) -> Iterator[Claim]:
    ranges = sorted((gate.before.accuracy_ci, name) for name, gate in gates.items() if gate.before.accuracy_ci)
    if len(ranges) > 1:
        (lower, _), (higher, name) = ranges[-2:]
        trust = partial(CalibrationClaim.at, "calibration.trust", "trust_at_gate", higher=higher, lower=lower)
        yield trust("different", model=name) if higher[0] > lower[1] else trust("inconclusive")
    for name, gate in gates.items():
        if cheapest := gate.cheapest:
            scale = (
                "none"
                if cheapest.threshold is None
                else "rescaled"
                if gate.after and cheapest.kind == "review"
                else "raw"
            )
            figures = cheapest.model_dump(exclude={"kind"})
            yield CalibrationClaim.at("calibration.costs", f"cheapest_{cheapest.kind}", scale, model=name, **figures)
    risk, coverage = gates[drawn].risk, gates[drawn].coverage
    surest = {"coverage": coverage[len(risk) // 5], "surest": risk[len(risk) // 5]} if len(risk) > 1 else {}
    yield CalibrationClaim.at("calibration.risk", "risk_at_coverage", model=drawn, overall=risk[-1], **surest)
