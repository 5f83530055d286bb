"""Is the gap larger than the noise in these rows?"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import field_validator

from reportgen.diagnostics.about import about
from reportgen.diagnostics.pair.gaps import Comparison, Gap, deciding_comparison
from reportgen.diagnostics.pair.recipes import Recipes, compare_recipes
from reportgen.evidence import Evidence, Pair
from reportgen.record import Claim, Histogram, Interval, Record
from reportgen.stats.arrays import Floats
from reportgen.stats.gap import RARE
from reportgen.stats.means import critical_z
from reportgen.stats.metrics import class_f1

_SIZE_BANDS = {"0": 0, "1": 1, "2": 2, "3-4": 4, "5-10": 10, "11-50": 50, "51+": np.inf}
# A two-sided 5% test has 80% power at this many standard errors.
_DETECTABLE = 2.8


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


class NoiseFloor(Gap):
    """The gap on the deciding metric. `rare_gap` is the part of macro F1's that rare classes make."""

    groups: int
    bootstrap: Bootstrap | None
    accuracy: Gap
    macro_f1: Gap
    unweighted: Gap | None
    rows_needed: int | None
    class_sizes: dict[str, int]
    rare_limit: int
    rare_classes: int
    unseen_classes: int
    rare_gap: float
    one_row_effect: float | None
    recipes: Recipes | None

    @field_validator("class_sizes")
    @classmethod
    def _from_small_to_large(cls, sizes: dict[str, int]) -> dict[str, int]:
        return {band: sizes[band] for band in _SIZE_BANDS if band in sizes}


@about("pair", comparison=deciding_comparison)
def diagnose(evidence: Evidence, pair: Pair, comparison: Comparison) -> NoiseFloor:
    gap = comparison.gap
    f1 = comparison if comparison.metric == "macro_f1" else replace(comparison, metric="macro_f1")
    accuracy = gap if gap.metric == "accuracy" else replace(comparison, metric="accuracy").gap
    support = evidence.support
    rare = (support > 0) & (support <= RARE)
    totals = f1.tally.totals[:, :-1]
    per_class = class_f1(totals[0], *totals[3:]) - class_f1(*totals[:3])
    bands = np.bincount(np.searchsorted(list(_SIZE_BANDS.values()), support), minlength=len(_SIZE_BANDS))
    return NoiseFloor(
        **dict(gap),
        groups=evidence.groups.max() + 1,
        bootstrap=_bootstrap(comparison) if gap.ci else None,
        accuracy=accuracy,
        macro_f1=f1.gap,
        unweighted=None if comparison.weights is None else Comparison(evidence, pair, gap.metric).gap,
        rows_needed=_rows_needed(gap, evidence.settings.decision.margin, pair.level),
        class_sizes=dict(zip(_SIZE_BANDS, bands.tolist(), strict=True)),
        rare_limit=RARE,
        rare_classes=rare.sum(),
        unseen_classes=(support == 0).sum(),
        rare_gap=per_class[rare].sum() / np.count_nonzero(totals[0]),
        one_row_effect=2 / (support[rare].min() + 1) / np.count_nonzero(support) if rare.any() else None,
        recipes=compare_recipes(comparison),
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


def _rows_needed(gap: Gap, margin: float, level: float) -> int | None:
    """A lower bound: rare classes make the noise shrink more slowly than the square root of the rows."""
    if gap.verdict != "inconclusive" or gap.half_width is None:
        return None
    rows = gap.rows * (_DETECTABLE * gap.half_width / critical_z(level) / max(margin, 1e-6)) ** 2
    step = 10 ** max(math.floor(math.log10(rows)) - 1, 0)
    return math.ceil(rows / step) * step if rows > gap.rows else None


_OfGap = Literal["gap_verdict", "gap_size", "gap_bound", "rows_needed"]
_OfMethod = Literal["bootstrap_differs", "bootstrap_narrow", "guesses_rare_classes", "recipe_verdict"]


class NoiseClaim(Claim):
    wording = "sentences/noise_floor.j2"
    kind: Literal[_OfGap, _OfMethod]


def claims(noise_floor: NoiseFloor) -> Iterator[Claim]:
    noise, say = noise_floor, NoiseClaim.at
    facts = {"model": noise.winner, "names": list(noise.pair), "gap": noise.gap, "ci": noise.ci}
    yield say("noise_floor.answer", "gap_verdict", noise.verdict, reason=noise.reason, **facts)
    if noise.winner:
        yield say("noise_floor.answer", "gap_size", "under_margin" if noise.under_margin else "beyond_luck", **facts)
    if bootstrap := noise.bootstrap:
        bound = ci[0] if noise.winner and (ci := noise.lead_ci(noise.winner)) else noise.supported_margin
        reason = "unseen_classes" if noise.unseen_share else None
        yield say("noise_floor.bound", "gap_bound", noise.verdict, reason=reason, bound=bound, **facts)
        if noise.rows_needed:
            yield say("noise_floor.bound", "rows_needed", rows=noise.rows_needed)
        if bootstrap.excludes_zero != (noise.verdict == "different"):
            verdict = "winner" if bootstrap.excludes_zero else "no_winner"
            yield say("noise_floor.bootstrap", "bootstrap_differs", verdict, ci=bootstrap.ci)
        elif noise.metric in ("macro_f1", "balanced_accuracy") and noise.rare_classes:
            yield say("noise_floor.bootstrap", "bootstrap_narrow", rare_classes=noise.rare_classes)
        if noise.guesses_rare_classes:
            yield say("noise_floor.bootstrap", "guesses_rare_classes", model=noise.guesses_rare_classes)
    if runs := noise.recipes:
        facts |= {"model": runs.winner, "gap": runs.gap, "ci": runs.ci}
        yield say("noise_floor.recipes", "recipe_verdict", runs.verdict, reason=runs.reason, **facts)
