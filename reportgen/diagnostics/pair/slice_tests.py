"""Does the gap differ between the slices of an axis? The tests, corrected over all axes, and what they find."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Literal

import numpy as np

from reportgen.diagnostics.about import about
from reportgen.diagnostics.comparison import PERMUTATIONS, Comparison
from reportgen.diagnostics.gap import ScoreGap
from reportgen.evidence import Axis, Evidence, Pair
from reportgen.record import Interval, Record
from reportgen.spec.settings import MIN_TIERED_CLASSES
from reportgen.stats.arrays import Ints
from reportgen.stats.means import (
    Estimate,
    effective_groups,
    holm,
    mean_difference,
    mean_estimate,
    stratified_difference,
)

# A slice is tested only if it and the rest each have this many independent rows.
MIN_SLICE = 30
# Among more slices than this, each interval gets fewer permutations, and only the largest get one for macro F1.
_MANY_SLICES = 300
# Accuracy has far more power, so it gets most of the chance of a false alarm.
_SHARE_OF_ALPHA = {"accuracy": 0.8, "macro_f1": 0.2}
# A slice is a weak spot when a model's accuracy there is this far below its own average.
_MUCH_WEAKER = 0.05
# A signal was picked for being large, so its interval needs a smaller alpha to cover the truth.
_SELECTED_ALPHA = 0.01
# Among more slices than this, the test of macro F1 is slow, and has next to no power on the smaller ones.
_MAX_BY_F1 = 100
# The most subsamples that the larger side's macro F1 is averaged over.
_SUBSAMPLES = 50
# The most groups in all of those subsamples together.
_SUBSAMPLED_ROWS = 250_000

TestedMetric = Literal["accuracy", "macro_f1"]


class Signal(Record):
    """Where the gap differs most clearly: `difference` is the slice's gap less that of the other rows."""

    slice: str
    metric: TestedMetric
    difference: float
    ci: Interval
    favours: str
    accuracy_gap_elsewhere: float
    class_mix: Literal["explains", "does_not_explain", "unclear"]
    difference_within_classes: float | None
    carried_by: list[str]


class WeakSpot(Record):
    model: str
    slice: str
    accuracy: float
    accuracy_elsewhere: float
    shortfall: float


@dataclass(frozen=True)
class SliceVsRest:
    """One slice against the rest of its axis."""

    evidence: Evidence
    pair: Pair
    axis: Axis
    slice: str

    @cached_property
    def inside(self) -> Ints:
        return self.axis.rows(self.slice)

    @property
    def size(self) -> int:
        return len(self.inside)

    @property
    def outside(self) -> Ints:
        return np.flatnonzero(self.axis.member != self.axis.slices.index(self.slice))

    @property
    def testable(self) -> bool:
        return all(effective_groups(self.evidence.groups[rows]) >= MIN_SLICE for rows in (self.inside, self.outside))

    @cached_property
    def comparison(self) -> Comparison:
        """The two models on the slice's rows, by macro F1."""
        permutations = PERMUTATIONS // 4 if has_many_slices(self.evidence) else PERMUTATIONS
        return Comparison(self.evidence, self.pair, "macro_f1", self.inside, permutations=permutations)

    @cached_property
    def accuracy_gap(self) -> ScoreGap:
        return self.comparison.by("accuracy").test(f"accuracy {self.axis.name} {self.slice}")

    def contrast(self, values: np.ndarray) -> Estimate:
        return mean_difference(values, self.evidence.groups, self.inside, self.outside)

    def macro_f1_contrast(self) -> Estimate:
        """The slice's gap in macro F1 less that of the rest.

        Macro F1 moves with the number of rows, so the larger side is subsampled to the smaller one's size.
        """
        rest = replace(self.comparison, rows=self.outside)
        small, large = sorted((self.comparison, rest), key=lambda side: len(side.sample.truth))
        metric, tally = small.formula, large.sample.tally
        rng = self.evidence.rng(f"subsamples {self.axis.name} {self.slice}")
        groups = min(max(round(tally.n_groups * len(small.sample.truth) / len(large.sample.truth)), 2), tally.n_groups)
        draws = int(np.clip(_SUBSAMPLED_ROWS // groups, 2, _SUBSAMPLES))
        repeats = rng.multivariate_hypergeometric(tally.repeats, groups, draws, method="count")
        difference = float(np.diff(small.scores)[0] - np.diff(tally.resampled_scores(metric, [repeats]), axis=0).mean())
        variance = small.sample.tally.jackknife_variance(metric) + float(
            np.mean([tally.jackknife_variance(metric, repeat) for repeat in repeats[:4]])
        )
        sign = 1 if len(self.inside) <= len(self.outside) else -1
        # As for a mean, one imagined row keeps the variance above 0.
        return Estimate(sign * difference, variance + 1 / groups**2, small.sample.tally.n_groups - 1)


@dataclass(frozen=True)
class AxisTest:
    """The slice and metric with the strongest evidence. `p` allows for every slice, metric and axis tried."""

    sides: list[SliceVsRest]
    side: SliceVsRest
    metric: TestedMetric
    estimate: Estimate
    p: float

    @property
    def signal(self) -> bool:
        return self.p < self.side.pair.alpha


def has_many_slices(evidence: Evidence) -> bool:
    return sum(len(axis.slices) for axis in evidence.axes) > _MANY_SLICES


@about("pair")
def testable_slices(evidence: Evidence, pair: Pair) -> dict[str, list[SliceVsRest]]:
    """By axis, the slices that are large enough to compare with the rest."""
    return {
        axis.name: [side for name in axis.slices if (side := SliceVsRest(evidence, pair, axis, name)).testable]
        for axis in (() if pair.broken else evidence.axes)
    }


def examine_axes(sides: Mapping[str, list[SliceVsRest]]) -> dict[str, AxisTest]:
    """The strongest test of each axis that has one, after Holm's correction over the axes."""
    sizes = sorted((side.size for of_axis in sides.values() for side in of_axis), reverse=True)
    too_small = sizes[_MAX_BY_F1] if sizes[_MAX_BY_F1:] else 0
    tests = {axis: test for axis, of_axis in sides.items() if (test := _examine(of_axis, too_small))}
    adjusted = holm([test.p for test in tests.values()])
    return {name: replace(test, p=p) for (name, test), p in zip(tests.items(), adjusted, strict=True)}


def _examine(sides: list[SliceVsRest], too_small: int) -> AxisTest | None:
    # Two slices that make up the whole axis are one comparison.
    distinct = sides[:1] if len(sides) == 2 and len(sides[0].outside) == len(sides[1].inside) else sides
    tests = []
    for side in distinct:
        estimates: dict[TestedMetric, Estimate] = {"accuracy": side.contrast(side.pair.lead)}
        if side.size > too_small:
            estimates["macro_f1"] = side.macro_f1_contrast()
        tests += [
            AxisTest(sides, side, metric, estimate, estimate.p * len(distinct) / _SHARE_OF_ALPHA[metric])
            for metric, estimate in estimates.items()
        ]
    return min(tests, key=lambda test: test.p, default=None)


def open_difference_of(evidence: Evidence, values: np.ndarray, sides: list[SliceVsRest]) -> float:
    if len(sides) == 1:
        return max(map(abs, sides[0].contrast(values).ci))
    rows = [side.inside for side in sides]
    if len(rows) > 8:
        # The widest interval is between slices whose own intervals reach furthest apart.
        ends = np.array([mean_estimate(values[inside], evidence.groups[inside]).ci for inside in rows])
        rows = [rows[index] for index in {*np.argsort(ends[:, 0])[:4], *np.argsort(ends[:, 1])[-4:]}]
    return max(max(map(abs, mean_difference(values, evidence.groups, *two).ci)) for two in combinations(rows, 2))


def explain(evidence: Evidence, pair: Pair, test: AxisTest) -> Signal:
    side, lead, truth = test.side, pair.lead, evidence.truth
    inside = side.axis.member == side.axis.slices.index(side.slice)
    plain, within = side.contrast(lead), stratified_difference(lead, evidence.groups, inside, truth)
    class_mix: Literal["explains", "does_not_explain", "unclear"] = "unclear"
    if within is not None and plain.p < pair.alpha:
        if within.p < pair.alpha and within.value * plain.value > 0:
            class_mix = "does_not_explain"
        elif not within.ci[0] <= plain.value <= within.ci[1]:
            class_mix = "explains"
    share = np.bincount(truth, lead * np.where(inside, 1 / inside.sum(), -1 / (~inside).sum())) * np.sign(plain.value)
    largest = np.argsort(-share, kind="stable")[: 2 if len(evidence.classes) >= MIN_TIERED_CLASSES else 0]
    half_width = test.estimate.half_width(_SELECTED_ALPHA)
    return Signal(
        slice=side.slice,
        metric=test.metric,
        difference=test.estimate.value,
        ci=(test.estimate.value - half_width, test.estimate.value + half_width),
        favours=pair.favoured_by(test.estimate.value),
        accuracy_gap_elsewhere=lead[~inside].mean(),
        class_mix=class_mix,
        difference_within_classes=within.value if within else None,
        carried_by=[
            evidence.classes[index]
            for index in largest
            if share[index] >= abs(plain.value) / 4 and plain.p < pair.alpha
        ],
    )


def weak_spots(evidence: Evidence, pair: Pair, sides: list[SliceVsRest]) -> list[tuple[str, WeakSpot]]:
    """For each axis and model, its weakest slice, where that is shown and is large."""
    tried = []
    for model in pair.models:
        correct = evidence.correct(model)
        limit = correct.mean() - _MUCH_WEAKER + 1e-12
        tried += [(side, model, side.contrast(correct)) for side in sides if correct[side.inside].mean() <= limit]
    # The slices that are not weaker count as tests too.
    p_values = holm([drop.p for *_, drop in tried] + [1.0] * (len(sides) * len(pair.models) - len(tried)))
    spots: dict[tuple[str, str], WeakSpot] = {}
    for (side, model, drop), p in zip(tried, p_values, strict=False):
        correct = evidence.correct(model)
        accuracy = correct[side.inside].mean()
        shortfall, key = correct.mean() - accuracy, (side.axis.name, model.name)
        if p < pair.alpha and shortfall >= (spots[key].shortfall if key in spots else _MUCH_WEAKER):
            spots[key] = WeakSpot(
                model=model.name,
                slice=side.slice,
                accuracy=accuracy,
                accuracy_elsewhere=accuracy - drop.value,
                shortfall=shortfall,
            )
    return [(axis, spot) for (axis, _), spot in spots.items()]


def models_behind(pair: Pair, sides: list[SliceVsRest]) -> dict[tuple[str, str], str]:
    """By axis and slice, the model that is shown to be the less accurate there, after Holm's correction."""
    p_values = holm([side.accuracy_gap.p_value for side in sides])
    return {
        (side.axis.name, side.slice): pair.favoured_by(-(side.accuracy_gap.gap or 0))
        for side, p in zip(sides, p_values, strict=True)
        if p < pair.alpha
    }
