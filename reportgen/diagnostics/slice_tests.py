"""Does the gap differ between the slices of an axis? The tests, corrected over all axes."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from reportgen.diagnostics.gaps import Comparison
from reportgen.evidence import Axis, Evidence
from reportgen.stats.arrays import Ints
from reportgen.stats.means import ALPHA, Estimate, contrast, effective_groups, holm

LEAST_SLICE = 30
# Accuracy has far more power, so it gets most of the chance of a false alarm.
_SHARE_OF_ALPHA = {"accuracy": 0.8, "macro_f1": 0.2}
_SUBSAMPLES = 50
_SUBSAMPLED_ROWS = 250_000

TestedMetric = Literal["accuracy", "macro_f1"]


@dataclass(frozen=True)
class Split:
    """One slice against the rest of its axis."""

    evidence: Evidence
    axis: Axis
    slice: str

    @property
    def inside(self) -> Ints:
        return self.axis.rows(self.slice)

    @property
    def outside(self) -> Ints:
        return np.flatnonzero(self.axis.member != self.axis.slices.index(self.slice))

    @property
    def testable(self) -> bool:
        return all(effective_groups(self.evidence.groups[rows]) >= LEAST_SLICE for rows in (self.inside, self.outside))

    def contrast(self, values: np.ndarray) -> Estimate:
        return contrast(values, self.evidence.groups, self.inside, self.outside)

    def macro_f1_contrast(self) -> Estimate:
        """Macro F1 moves with the number of rows, so the larger side is cut down to the smaller one's size."""
        small, large = (
            Comparison(self.evidence, "macro_f1", rows) for rows in sorted((self.inside, self.outside), key=len)
        )
        metric, tally = small.counted, large.tally
        rng = self.evidence.rng(f"subsamples {self.axis.name} {self.slice}")
        groups = min(max(round(tally.groups * len(small.truth) / len(large.truth)), 2), tally.groups)
        draws = int(np.clip(_SUBSAMPLED_ROWS // groups, 2, _SUBSAMPLES))
        repeats = rng.multivariate_hypergeometric(tally.repeats, groups, draws, method="count")
        difference = float(np.diff(small.scores())[0] - np.diff(tally.redrawn(metric, [repeats]), axis=0).mean())
        variance = small.tally.jackknife_variance(metric) + float(
            np.mean([tally.jackknife_variance(metric, each) for each in repeats[:4]])
        )
        sign = 1 if len(self.inside) <= len(self.outside) else -1
        # As for a mean, one imagined row keeps the variance above 0.
        return Estimate(sign * difference, variance + 1 / groups**2, small.tally.groups - 1)


@dataclass(frozen=True)
class AxisTest:
    """The slice and metric with the strongest evidence. `p` allows for every slice, metric and axis tried."""

    splits: list[Split]
    split: Split
    metric: TestedMetric
    estimate: Estimate
    p: float

    @property
    def signal(self) -> bool:
        return self.p < ALPHA


def examine_axes(evidence: Evidence) -> dict[str, AxisTest]:
    """One test for each axis that has slices large enough to compare."""
    found = {axis.name: test for axis in evidence.axes if (test := _examine(evidence, axis))}
    adjusted = holm([test.p for test in found.values()])
    return {name: replace(test, p=p) for (name, test), p in zip(found.items(), adjusted, strict=True)}


def _examine(evidence: Evidence, axis: Axis) -> AxisTest | None:
    splits = [split for name in axis.slices if (split := Split(evidence, axis, name)).testable]
    # Two slices that make up the whole axis are one comparison.
    distinct = splits[:1] if len(splits) == 2 and len(splits[0].outside) == len(splits[1].inside) else splits
    tests = []
    for split in distinct:
        estimates: dict[TestedMetric, Estimate] = {
            "accuracy": split.contrast(evidence.lead),
            "macro_f1": split.macro_f1_contrast(),
        }
        tests += [
            AxisTest(splits, split, metric, estimate, estimate.p * len(distinct) / _SHARE_OF_ALPHA[metric])
            for metric, estimate in estimates.items()
        ]
    return min(tests, key=lambda test: test.p, default=None)
