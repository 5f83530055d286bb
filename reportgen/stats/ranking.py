"""Scores of how well rows of one class are ranked above the rest, for weighted rows."""

from typing import Self

import numpy as np
import scipy

from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.counts import safe_divide
from reportgen.stats.means import Estimate, cluster_robust_variance, effective_groups
from reportgen.stats.resampling import bootstrap_weights

_DRAWS = 200


class RocAuc:
    """Rows sorted once by score, so that the area under the ROC curve takes one pass under any weights."""

    method = "DeLong's variance"

    def __init__(self, scores: Floats, positive: Bools) -> None:
        self.rank = np.unique(scores, return_inverse=True)[1]
        self.positive = positive

    def area(self, weights: Floats) -> float:
        own = weights * self.positive
        if not own.any() or not (weights - own).any():
            return np.nan
        return float(own @ self._share_below(weights - own) / own.sum())

    def influence(self, weights: Floats) -> Floats:
        """Each row's term in DeLong's variance."""
        own, area = weights * self.positive, self.area(weights)
        others = weights - own
        return (
            own * (self._share_below(others) - area) / own.sum()
            + others * (1 - self._share_below(own) - area) / others.sum()
        )

    def _share_below(self, weights: Floats) -> Floats:
        at = np.bincount(self.rank, weights)
        return ((np.cumsum(at) - at / 2) / at.sum())[self.rank]

    def gap_half_widths(self, other: Self, weights: Floats, groups: Ints, alpha: float) -> tuple[float, float]:
        """How far the interval of the other's lead in area reaches below it, and above."""
        return _mover_half_widths(self, other, weights, groups, alpha)


class AveragePrecision(RocAuc):
    """Its area is the average precision."""

    method = "the influence of each row"

    def curve(self, weights: Floats) -> tuple[Floats, Floats]:
        """Recall and precision at each distinct score, from the lowest up."""
        hits, flagged = (_from_above(np.bincount(self.rank, each)) for each in (weights * self.positive, weights))
        return safe_divide(hits, hits[:1]), safe_divide(hits, flagged, 1.0)

    def area(self, weights: Floats) -> float:
        own = weights * self.positive
        return float(own @ self.curve(weights)[1][self.rank] / own.sum()) if own.any() else np.nan

    def influence(self, weights: Floats) -> Floats:
        own, precision = weights * self.positive, self.curve(weights)[1]
        reach = safe_divide(np.bincount(self.rank, own), _from_above(np.bincount(self.rank, weights)))
        lowers, raises = (np.cumsum(reach * each)[self.rank] for each in (precision, 1 - precision))
        effect = np.where(self.positive, precision[self.rank] - self.area(weights) + raises, -lowers)
        return weights * effect / own.sum()


class RecallAtPrecision(AveragePrecision):
    """Its area stands for the highest recall at which precision reaches `target`."""

    method = "a paired bootstrap"

    def __init__(self, scores: Floats, positive: Bools, target: float) -> None:
        super().__init__(scores, positive)
        self.target = target

    def area(self, weights: Floats) -> float:
        recall, precision = self.curve(weights)
        return float(recall[precision >= self.target - 1e-12].max(initial=0)) if recall[0] else np.nan

    def gap_half_widths(self, other: Self, weights: Floats, groups: Ints, alpha: float) -> tuple[float, float]:
        """It moves in steps, so it is resampled. Two rows of the class are added for those not seen."""
        rng, fewer = np.random.default_rng(0), max(effective_groups(groups[self.positive]), 2)
        drawn = (weights * bootstrap_weights(groups, rng) for _ in range(_DRAWS))
        variance = np.nanvar([other.area(each) - self.area(each) for each in drawn], ddof=1)
        reach = float(np.hypot(Estimate(0, float(variance), fewer - 1).half_width(alpha), 2 / fewer))
        return reach, reach


def _from_above(amounts: Floats) -> Floats:
    return np.cumsum(amounts[::-1])[::-1]


def _mover_half_widths(
    first: RocAuc, second: RocAuc, weights: Floats, groups: Ints, alpha: float
) -> tuple[float, float]:
    """An area near 1 is more often overstated than understated. So each is also bounded on the logit scale, and those
    bounds are joined (Zou's MOVER). For rows not seen, about one of the smaller class, ranked at random, is added.
    """
    fewer = min(max(effective_groups(groups[side]), 2) for side in (first.positive, ~first.positive))
    one, other = first.influence(weights), second.influence(weights)
    variances = (cluster_robust_variance(each, groups) * fewer / (fewer - 1) for each in (one, other, other - one))
    *own, plain = (Estimate(0, variance, fewer - 1).half_width(alpha) for variance in variances)
    correlation = np.clip((own[0] ** 2 + own[1] ** 2 - plain**2) / max(2 * own[0] * own[1], 1e-300), -1, 1)
    areas = np.clip([first.area(weights), second.area(weights)], 1e-9, 1 - 1e-9)
    odds, steps = scipy.special.logit(areas), own / (areas * (1 - areas))
    down, up = areas - scipy.special.expit(odds - steps), scipy.special.expit(odds + steps) - areas
    unseen = 0.6 / min(fewer, max(weights[first.positive].sum() * weights.sum() / (weights @ weights), 2))
    below, above = (
        float(np.sqrt(fall**2 + rise**2 - 2 * correlation * fall * rise + unseen**2))
        for fall, rise in ((down[1], up[0]), (down[0], up[1]))
    )
    return below, above
