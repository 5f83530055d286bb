"""Is the gap larger than the noise in these rows?"""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from pydantic import field_validator

from reportgen.diagnostics.about import about
from reportgen.diagnostics.claim import GAP_VERDICTS, Claim, Kind, declare
from reportgen.diagnostics.comparison import (
    Comparison,
    against_guessing,
    counterpart,
    deciding_comparison,
    on_training_mix,
)
from reportgen.diagnostics.gap import ScoreGap
from reportgen.diagnostics.model.scores import ModelScores
from reportgen.diagnostics.pair.retraining import RetrainingGap, compare_retrained
from reportgen.diagnostics.pair.settling import POOL_FACTOR, chosen_share
from reportgen.evidence import Evidence, Pair
from reportgen.record import Histogram, Interval, Record
from reportgen.stats.arrays import Floats
from reportgen.stats.counts import class_f1
from reportgen.stats.means import effective_groups
from reportgen.stats.metrics import METRICS
from reportgen.stats.permutation import MAX_RARE_SUPPORT

_SIZE_BANDS = {"0": 0, "1": 1, "2": 2, "3-4": 4, "5-10": 10, "11-50": 50, "51+": np.inf}
# With fewer groups than this, a kind of group that matters may well be missing from the sample.
_FEW_GROUPS = 50
# Few would label more than this many times the rows that they have.
_OUT_OF_REACH = 25


class Resampled(Record):
    mean: float
    ci: Interval
    histogram: Histogram


class Bootstrap(Resampled):
    """The paired percentile bootstrap of the gap. The verdict does not rest on it."""

    resamples: int
    share_positive: float
    excludes_zero: bool
    models: dict[str, Resampled]


class NoiseFloor(ScoreGap):
    """The gap on the deciding metric. `rare_gap` is the part of macro F1's that rare classes make.

    `rows_needed` and `groups_needed` would settle an inconclusive gap, and so would `chosen_labels_needed` that
    `settle` takes from a pool of `pool_needed` rows. `on_training_mix` is the gap with the classes
    as frequent as in training, where that differs. `counterpart` is precision beside recall, or the reverse.
    A model alone has no gap, and is measured `against_guessing` the commonest class.
    """

    groups: int
    bootstrap: Bootstrap | None
    accuracy: ScoreGap
    macro_f1: ScoreGap
    unweighted: ScoreGap | None
    on_training_mix: ScoreGap | None = None
    counterpart: ScoreGap | None = None
    against_guessing: ScoreGap | None = None
    rows_needed: int | None
    groups_needed: int | None = None
    needed_for_gap_seen: bool = False
    chosen_labels_needed: int | None = None
    pool_needed: int | None = None
    effective_groups: float | None = None
    class_sizes: dict[str, int]
    rare_limit: int
    rare_classes: int
    unseen_classes: int
    rare_gap: float
    one_row_effect: float | None
    recipes: RetrainingGap | None

    def size_needed(self, grouped_by: str | None) -> dict[str, Any]:
        """The verdict and figures of a claim on how much more data would settle the gap.

        It counts groups where they are declared, since more rows of the same groups would not help.
        """
        unit = None if self.groups_needed is None else "groups" if grouped_by == "column" else "rows"
        reason = "gap_seen" if self.needed_for_gap_seen else "unseen_classes" if self.unseen_share else None
        chosen = {"chosen": self.chosen_labels_needed if unit == "rows" else None, "pool": self.pool_needed}
        return {"verdict": unit, "reason": reason, "rows": self.rows_needed, "groups": self.groups_needed, **chosen}

    @field_validator("class_sizes")
    @classmethod
    def _from_small_to_large(cls, sizes: dict[str, int]) -> dict[str, int]:
        return {band: sizes[band] for band in _SIZE_BANDS if band in sizes}


@about("pair", comparison=deciding_comparison, trained=on_training_mix, beside=counterpart, guessing=against_guessing)
def diagnose(
    evidence: Evidence,
    pair: Pair,
    comparison: Comparison,
    trained: ScoreGap | None,
    beside: ScoreGap | None,
    guessing: ScoreGap | None,
) -> NoiseFloor:
    gap, groups, (growth, for_seen) = comparison.gap, int(evidence.groups.max()) + 1, _growth_needed(comparison)
    f1, accuracy = comparison.by("macro_f1"), comparison.by("accuracy").gap
    support = evidence.task.support
    rare = (support > 0) & (support <= MAX_RARE_SUPPORT)
    totals = f1.sample.tally.totals[:, :-1]
    per_class = class_f1(totals[0], *totals[3:]) - class_f1(*totals[:3])
    bands = np.bincount(np.searchsorted(list(_SIZE_BANDS.values()), support), minlength=len(_SIZE_BANDS))
    needed = rounded_up(growth * len(evidence.truth)) if growth else None
    share = chosen_share(comparison) if needed else None
    return NoiseFloor(
        **dict(gap),
        groups=groups,
        effective_groups=effective_groups(evidence.groups),
        bootstrap=_bootstrap(comparison) if gap.ci else None,
        accuracy=accuracy,
        macro_f1=f1.gap,
        unweighted=None if comparison.weights is None else Comparison(evidence, pair, gap.metric).gap,
        on_training_mix=trained,
        counterpart=beside,
        against_guessing=guessing,
        rows_needed=needed,
        chosen_labels_needed=rounded_up(share * needed) if share and needed else None,
        pool_needed=rounded_up(POOL_FACTOR * needed) if share and needed else None,
        groups_needed=rounded_up(growth * groups) if growth else None,
        needed_for_gap_seen=for_seen,
        class_sizes=dict(zip(_SIZE_BANDS, bands.tolist(), strict=True)),
        rare_limit=MAX_RARE_SUPPORT,
        rare_classes=rare.sum(),
        unseen_classes=(support == 0).sum(),
        rare_gap=per_class[rare].sum() / np.count_nonzero(totals[0]),
        one_row_effect=2 / (support[rare].min() + 1) / np.count_nonzero(support) if rare.any() else None,
        recipes=compare_retrained(comparison),
    )


def _bootstrap(comparison: Comparison) -> Bootstrap:
    scores = comparison.bootstrap()
    scores = scores[:, np.isfinite(scores).all(axis=0)]
    gaps = scores[1] - scores[0]
    summary = _summarise(gaps, gaps)
    return Bootstrap(
        **dict(summary),
        resamples=len(gaps),
        share_positive=(gaps > 1e-12).mean(),
        excludes_zero=summary.ci[0] > 0 or summary.ci[1] < 0,
        models={name: _summarise(row, scores) for name, row in zip(comparison.pair.names, scores, strict=True)},
    )


def _summarise(values: Floats, span: Floats) -> Resampled:
    counts, edges = np.histogram(values, bins=30, range=(span.min() - 1e-4, span.max() + 1e-4))
    low, high = np.percentile(values, [2.5, 97.5])
    return Resampled(
        mean=values.mean(), ci=(low, high), histogram=Histogram(edges=edges.tolist(), counts=counts.tolist())
    )


def _growth_needed(comparison: Comparison) -> tuple[float | None, bool]:
    """How many times the rows would settle it, and whether that is so only for a gap as large as the one seen.

    An interval narrower than the margin either excludes 0 or lies inside the margin, whatever the gap is. One that is
    1.4 times as wide as a gap shows it four times in five. Both get some slack, since the width is itself an estimate.
    """
    gap, margin = comparison.gap, comparison.nominal_margin()
    if gap.verdict != "inconclusive" or gap.ci is None or not margin:
        return None, False
    width = gap.ci[1] - gap.ci[0]
    for_any, for_seen = (
        _growth_for((width / target) ** 2, comparison) if target else np.inf
        for target in (margin / 1.2, 1.2 * abs(gap.gap or 0))
    )
    return (for_seen, True) if for_any > max(_OUT_OF_REACH, for_seen) else (for_any, False)


def _growth_for(precision: float, comparison: Comparison) -> float:
    """The factor on the rows that divides the variance by `precision`. Very rare classes gain less from more rows."""
    if not comparison.definition.averages_classes:
        return max(precision, 2.0)
    rows = np.maximum(comparison.evidence.task.support, 0.5)
    return max(precision * float((1 / rows).sum() / (1 / (rows + 2)).sum()), 2.0)


def over_guessing(gap: ScoreGap) -> dict[str, Any]:
    """The verdict and figures of a claim on how a model compares with guessing."""
    guess, name = gap.pair
    verdict = "beats" if gap.winner == name else "loses" if gap.winner else "not_shown"
    return {"verdict": verdict, "model": name, "score": gap.scores[name], "guessing": gap.scores[guess]}


def rounded_up(size: float) -> int:
    step = 10 ** max(math.floor(math.log10(size)) - 1, 0)
    return int(math.ceil(size / step) * step)


# The figures of `NoiseFloor.size_needed`.
SAMPLE_SIZE_FIGURES = dict.fromkeys(("rows", "groups", "chosen", "pool"), int | None)
say = declare(
    "sentences/noise_floor.j2",
    few_groups=Kind("summary.caveats", groups=int, effective=float),
    own_accuracy=Kind("noise_floor.answer", accuracy=float, ci=Interval),
    beats_guessing=Kind("noise_floor.answer", "beats", "loses", "not_shown", score=float | None, guessing=float | None),
    gap_verdict=Kind("noise_floor.answer", *GAP_VERDICTS, gap=float | None, ci=Interval | None),
    gap_size=Kind("noise_floor.answer", "beyond_luck", "under_margin", gap=float, ci=Interval),
    gap_bound=Kind("noise_floor.bound", *GAP_VERDICTS, bound=float, gap=float, ci=Interval),
    rows_needed=Kind("noise_floor.bound", "rows", "groups", **SAMPLE_SIZE_FIGURES),
    bootstrap_differs=Kind("noise_floor.bootstrap", "winner", "no_winner", ci=Interval),
    bootstrap_narrow=Kind("noise_floor.bootstrap", rare_classes=int),
    guesses_rare_classes=Kind("noise_floor.bootstrap"),
    recipe_verdict=Kind("noise_floor.recipes", *GAP_VERDICTS, gap=float, ci=Interval | None),
)


def claims(noise_floor: NoiseFloor, models: Mapping[str, ModelScores], grouped_by: str | None) -> Iterator[Claim]:
    noise = noise_floor
    if grouped_by == "column" and (noise.effective_groups or _FEW_GROUPS) < _FEW_GROUPS:
        yield say("few_groups", groups=noise.groups, effective=noise.effective_groups)
    if guessing := noise.against_guessing:
        name, scores = noise.pair[0], models[noise.pair[0]]
        yield say("own_accuracy", model=name, accuracy=scores.accuracy, ci=scores.accuracy_ci)
        yield say("beats_guessing", **over_guessing(guessing))
        return
    facts = {"model": noise.winner, "names": list(noise.pair), "gap": noise.gap, "ci": noise.ci}
    yield say("gap_verdict", noise.verdict, reason=noise.reason, **facts)
    if noise.winner:
        yield say("gap_size", "beyond_luck" if not noise.under_margin else "under_margin", **facts)
    if bootstrap := noise.bootstrap:
        bound = ci[0] if noise.winner and (ci := noise.lead_ci(noise.winner)) else noise.supported_margin
        reason = "unseen_classes" if noise.unseen_share else None
        yield say("gap_bound", noise.verdict, reason=reason, bound=bound, **facts)
        if noise.groups_needed:
            yield say("rows_needed", **noise.size_needed(grouped_by))
        if bootstrap.excludes_zero != (noise.verdict == "different"):
            verdict = "winner" if bootstrap.excludes_zero else "no_winner"
            yield say("bootstrap_differs", verdict, ci=bootstrap.ci)
        elif METRICS[noise.metric].averages_classes and noise.rare_classes:
            yield say("bootstrap_narrow", rare_classes=noise.rare_classes)
        if noise.guesses_rare_classes:
            yield say("guesses_rare_classes", model=noise.guesses_rare_classes)
    if runs := noise.recipes:
        facts |= {"model": runs.winner, "gap": runs.gap, "ci": runs.ci}
        yield say("recipe_verdict", runs.verdict, reason=runs.reason, **facts)
