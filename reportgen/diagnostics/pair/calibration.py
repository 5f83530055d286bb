"""Which model's confidence is the better, and does temperature scaling change that?"""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Literal, get_args

import numpy as np

from reportgen.diagnostics.about import about
from reportgen.diagnostics.claim import GAP_VERDICTS, Claim, Kind, declare
from reportgen.diagnostics.data.traffic import training_mix
from reportgen.diagnostics.gap import Gap
from reportgen.diagnostics.model import health
from reportgen.diagnostics.model.calibration import (
    MIN_ERRORS,
    FittedTemperature,
    ModelCalibration,
    Reason,
    calibrate,
    scale,
)
from reportgen.diagnostics.model.gate import GateResult
from reportgen.evidence import Evidence, Pair
from reportgen.record import Interval, Record
from reportgen.stats import ece
from reportgen.stats.arrays import Floats
from reportgen.stats.means import Estimate, cluster_robust_variance, count_groups, effective_groups
from reportgen.stats.resampling import bootstrap_weights, renumber

# Two models' calibration is not compared on fewer independent groups.
_MIN_GROUPS = 100
# Nor is their accuracy above the threshold, with fewer groups above it.
_MIN_PASSED = 30
# Bootstrap resamples for the standard error of a gap in ECE.
_RESAMPLES = 100
# A smaller gap is a rounding error, as between two copies of one model.
_ROUNDING = 1e-9

Fate = Literal["survives", "flips", "vanishes", "appears", "none", "not_testable"]
Scalings = Mapping[str, FittedTemperature | None]


class CalibrationGap(Gap):
    """A gap in debiased ECE, of which less is better. `open_difference` is the largest gap that the rows allow."""

    open_difference: float | None = None


class Calibration(Record):
    """The gap `at_gate` is in the accuracy of the predictions above the threshold, of which more is better.

    With `weighted_shares`, the share that passes a threshold and its accuracy are under the rows' weights.
    """

    models: dict[str, ModelCalibration]
    before: CalibrationGap
    after: CalibrationGap
    ranking: Fate
    fitting_rows: int
    held_out_rows: int
    bins: int
    in_halves: bool = True
    weighted_shares: bool = False
    at_gate: CalibrationGap | None = None


@about("pair", scalings=scale, trained=training_mix, health_of=health.diagnose)
def diagnose(
    evidence: Evidence, pair: Pair, scalings: Scalings, trained: Floats | None, health_of: Mapping[str, health.Health]
) -> Calibration:
    traffic = evidence.task.weights if trained is None else trained
    before, after = rank(evidence, pair, None), rank(evidence, pair, scalings)
    return Calibration(
        models={
            model.name: calibrate(
                evidence, model, scalings[model.name], traffic, gated=not (pair.broken or health_of[model.name].broken)
            )
            for model in evidence.models
        },
        before=before,
        after=after,
        ranking=_fate(before, after),
        fitting_rows=len(evidence.calibration_rows[0]),
        held_out_rows=len(evidence.calibration_rows[1]),
        bins=ece.BINS,
        in_halves=len(evidence.calibration_rows[0]) < len(evidence.truth),
        weighted_shares=evidence.task.weights is not None,
        at_gate=_rank_at_gate(evidence, pair),
    )


def rank(evidence: Evidence, pair: Pair, scalings: Scalings | None) -> CalibrationGap:
    """Compare the models as they are on all rows or, with `scalings`, after temperature scaling on the judged ones."""
    if reason := _obstacle(evidence, pair, scalings):
        return CalibrationGap(reason=reason)
    rows = evidence.calibration_rows[1] if scalings else np.arange(len(evidence.truth))
    fitted = np.bincount(evidence.calibration_rows[0], minlength=len(evidence.truth))
    groups, scaled, residuals = renumber(evidence.groups[rows]), [(scalings or {}).get(name) for name in pair.names], []
    for model, scaling in zip(pair.models, scaled, strict=True):
        confidence = scaling.softmax.confidence if scaling else model.confidence
        assert confidence is not None
        log_odds_slope = scaling.softmax.log_odds_slope[rows] if scaling else None
        residuals.append(ece.Residuals(confidence[rows], evidence.correct(model)[rows], groups, log_odds_slope))

    rng, gaps = evidence.rng("calibration"), []
    for _ in range(_RESAMPLES):
        weights = bootstrap_weights(evidence.groups, rng)
        first, second = (
            residual.debiased(weights[rows], scaling.step(weights * fitted) if scaling else 0)
            for residual, scaling in zip(residuals, scaled, strict=True)
        )
        gaps.append(second - first)
    debiased = [residual.debiased(np.ones(len(groups))) for residual in residuals]
    gap = debiased[1] - debiased[0]
    worse = residuals[int(gap > 0)]
    # Debiasing can take off too much. Half of what it took is allowed for, and all of it in what is left open.
    half_bias = (ece.ece(worse.confidence, worse.correct) - max(debiased)) / 2
    noise = Estimate(gap, float(np.var(gaps, ddof=1)), effective_groups(groups) - 1).half_width(pair.alpha)
    untested = CalibrationGap(pair=pair.names, gap=gap, open_difference=abs(gap) + noise + 2 * half_bias)
    half_width = max(noise + half_bias, _ROUNDING)
    return untested.with_interval(gap - half_width, gap + half_width, pair.alpha, greater_is_better=False)


def _obstacle(evidence: Evidence, pair: Pair, scalings: Scalings | None) -> Reason | None:
    if pair.broken:
        return "broken_model"
    if pair.alone:
        return "one_model"
    if any(model.confidence is None for model in pair.models):
        return "no_confidence"
    if scalings and any(model.scores is None for model in pair.models):
        return "no_scores"
    if count_groups(evidence.groups) < _MIN_GROUPS or (scalings and not all(map(scalings.get, pair.names))):
        return "too_few_rows"
    errors = (count_groups(evidence.groups[~evidence.correct(model)]) for model in pair.models)
    return "no_errors" if min(errors) < MIN_ERRORS else None


def _rank_at_gate(evidence: Evidence, pair: Pair) -> CalibrationGap | None:
    """The gap in accuracy above the threshold. Most rows above it are the same for both models, so it is paired."""
    accuracy, influence, floor = [], [], 0.0
    for model in () if pair.broken or pair.alone else pair.models:
        if model.confidence is None:
            return None
        passed, right = model.confidence >= evidence.settings.gate.threshold, evidence.correct(model)
        if (group_count := count_groups(evidence.groups[passed])) < _MIN_PASSED:
            return None
        accuracy.append(float(right[passed].mean()))
        influence.append(passed * (right - accuracy[-1]) / passed.sum())
        floor += 1 / group_count**2
    if not accuracy:
        return None
    gap, variance = accuracy[1] - accuracy[0], cluster_robust_variance(influence[1] - influence[0], evidence.groups)
    half_width = Estimate(gap, variance + floor, max(effective_groups(evidence.groups), 2) - 1).half_width(pair.alpha)
    untested = CalibrationGap(pair=pair.names, gap=gap, open_difference=abs(gap) + half_width)
    return untested.with_interval(gap - half_width, gap + half_width, pair.alpha)


def _fate(before: CalibrationGap, after: CalibrationGap) -> Fate:
    if "not_testable" in (before.verdict, after.verdict):
        return "not_testable"
    if before.winner is None:
        return "none" if after.winner is None else "appears"
    return "vanishes" if after.winner is None else "survives" if after.winner == before.winner else "flips"


_CHEAPEST = Kind(
    "calibration.costs",
    "none",
    "rescaled",
    "raw",
    threshold=float | None,
    passed=int,
    held=int,
    wrong=int,
    missed=int,
    cost_per_1k=float,
    cost_per_1k_without_gate=float,
)
say = declare(
    "sentences/calibration.j2",
    miscalibrated=Kind("calibration.answer", "overconfident", "underconfident"),
    own_calibration=Kind("calibration.answer", ece=float | None, perfect=float | None),
    calibration_before_only=Kind("calibration.answer", *GAP_VERDICTS, open_difference=float | None),
    calibration_ranking=Kind("calibration.answer", *get_args(Fate), open_difference=float | None),
    rescaling_advice=Kind("calibration.advice", "apply", "mix", "failed", "skip"),
    trust_at_gate=Kind("calibration.trust", *GAP_VERDICTS, ci=Interval, bound=float),
    target_reached=Kind(
        "calibration.target", "rescaled", "raw", target=float, threshold=float, coverage=float, ci=Interval | None
    ),
    target_trivial=Kind("calibration.target", target=float),
    target_not_reached=Kind("calibration.target", target=float),
    cheapest_review=_CHEAPEST,
    cheapest_alarm=_CHEAPEST,
    risk_at_coverage=Kind("calibration.risk", overall=float, coverage=float | None, surest=float | None),
)


def claims(
    calibration: Calibration,
    names: Sequence[str],
    broken: Sequence[str],
    chosen: str | None,
    failed_on_test: Mapping[str, Sequence[str]],
    operating: object,
) -> Iterator[Claim]:
    models = {name: calibration.models[name] for name in names}
    improved = {name: figures.leaning for name, figures in models.items() if figures.worth_rescaling and not broken}
    for leaning in dict.fromkeys(improved.values()):
        yield say("miscalibrated", leaning, names=[name for name in improved if improved[name] == leaning])
    before, after = calibration.before, calibration.after
    unranked = [gap.open_difference or 0 for gap in (before, after) if gap.verdict == "inconclusive"]
    facts = {"model": after.winner or before.winner, "open_difference": max(unranked, default=None)}
    if len(models) == 1:
        only = models[names[0]]
        yield say("own_calibration", model=names[0], ece=only.ece, perfect=only.perfect_ece)
    elif calibration.ranking == "not_testable":
        yield say("calibration_before_only", before.verdict, reason=before.reason or after.reason, **facts)
    else:
        yield say("calibration_ranking", calibration.ranking, **facts)
    if not broken and any(figures.temperature for figures in models.values()):
        advise = partial(say, "rescaling_advice")
        doubtful = [name for name, figures in models.items() if figures.depends_on_mix]
        failed = [name for name in improved if name in failed_on_test["temperature"]]
        advice = {"apply": [name for name in improved if name not in failed], "mix": doubtful, "failed": failed}
        yield from [advise(verdict, names=some) for verdict, some in advice.items() if some] or [advise("skip")]
    if trust := calibration.at_gate:
        tested = {"model": trust.winner, "ci": trust.ci, "bound": trust.open_difference}
        right = {name: figures.gate.before.accuracy or 0 for name, figures in models.items() if figures.gate}
        ahead = [name for name in right if right[name] > min(right.values()) > 0]
        yield say("trust_at_gate", trust.verdict, names=ahead, **tested)
    if gates := {name: figures.gate for name, figures in models.items() if figures.gate}:
        yield from _target_claims(gates, failed_on_test["threshold"])
        yield from _gate_claims(gates, chosen if chosen in gates else next(iter(gates)), has_cuts=bool(operating))


def _target_claims(gates: Mapping[str, GateResult], failed: Sequence[str]) -> Iterator[Claim]:
    target = next(iter(gates.values())).target_accuracy
    for name, gate in gates.items():
        if (passed := gate.target) and not gate.trivial:
            facts = {"threshold": passed.threshold, "coverage": passed.coverage, "ci": passed.coverage_ci}
            reason = "failed_on_test" if name in failed else None
            yield say(
                "target_reached", "rescaled" if gate.after else "raw", model=name, reason=reason, target=target, **facts
            )
    if names := [name for name, gate in gates.items() if gate.trivial]:
        yield say("target_trivial", names=names, target=target)
    if names := [name for name, gate in gates.items() if not (gate.target or gate.trivial)]:
        yield say("target_not_reached", names=names, target=target)


def _gate_claims(gates: Mapping[str, GateResult], drawn: str, *, has_cuts: bool) -> Iterator[Claim]:
    """Claims about the cheapest thresholds and the risk-coverage curve of the model that is `drawn`.

    A memo that `has_cuts` states the cheapest decision threshold in its section on thresholds instead.
    """
    for name, gate in gates.items():
        if (cheapest := gate.cheapest) and not (has_cuts and cheapest.kind == "alarm"):
            scale = (
                "none"
                if cheapest.threshold is None
                else "rescaled"
                if gate.after and cheapest.kind == "review"
                else "raw"
            )
            figures = cheapest.model_dump(exclude={"kind", "saves"}) | {"reason": "saves" if cheapest.saves else None}
            yield say(f"cheapest_{cheapest.kind}", scale, model=name, **figures)
    risk, coverage = gates[drawn].risk, gates[drawn].coverage
    surest = {"coverage": coverage[len(risk) // 5], "surest": risk[len(risk) // 5]} if len(risk) > 1 else {}
    yield say("risk_at_coverage", model=drawn, overall=risk[-1], **surest)
