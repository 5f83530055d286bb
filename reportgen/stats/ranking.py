"""Scores of how well rows of one class are ranked above the rest, for weighted rows."""

from typing import Self

import numpy as np
import scipy

from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.counts import safe_divide
from reportgen.stats.means import Estimate, cluster_robust_variance, effective_groups
from reportgen.stats.resampling import bootstrap_weights

# Bootstrap resamples, which estimate a standard error to about 5%.
_DRAWS = 200


class RocAuc:
    """The area under the ROC curve. Rows are ranked once, so that it takes one pass under any weights."""

    method = "DeLong's variance"

    def __init__(self, scores: Floats, positive: Bools) -> None:
        self.rank = np.unique(scores, return_inverse=True)[1]
        self.positive = positive

    def area(self, weights: Floats) -> float:
        positives = weights * self.positive
        if not positives.any() or not (weights - positives).any():
            return np.nan
        return float(positives @ self._share_below(weights - positives) / positives.sum())

    def influence(self, weights: Floats) -> Floats:
        """Each row's term in DeLong's variance."""
        positives, area = weights * self.positive, self.area(weights)
        others = weights - positives
        return (
            positives * (self._share_below(others) - area) / positives.sum()
            + others * (1 - self._share_below(positives) - area) / others.sum()
        )

    def _share_below(self, weights: Floats) -> Floats:
        index = np.bincount(self.rank, weights)
        return ((np.cumsum(index) - index / 2) / index.sum())[self.rank]

    def gap_half_widths(self, other: Self, weights: Floats, groups: Ints, alpha: float) -> tuple[float, float]:
        """How far the confidence interval of `other`'s lead in area extends below that lead, and above it."""
        return _mover_half_widths(self, other, weights, groups, alpha)


class AveragePrecision(RocAuc):
    """The area under the precision-recall curve, as scikit-learn's `average_precision_score` computes it."""

    method = "the influence of each row"

    def curve(self, weights: Floats) -> tuple[Floats, Floats]:
        """Recall and precision at each distinct score, from the lowest up."""
        hits, flagged = (_from_above(np.bincount(self.rank, amounts)) for amounts in (weights * self.positive, weights))
        return safe_divide(hits, hits[:1]), safe_divide(hits, flagged, 1.0)

    def area(self, weights: Floats) -> float:
        positives = weights * self.positive
        return float(positives @ self.curve(weights)[1][self.rank] / positives.sum()) if positives.any() else np.nan

    def influence(self, weights: Floats) -> Floats:
        positives, precision = weights * self.positive, self.curve(weights)[1]
        per_flagged = safe_divide(np.bincount(self.rank, positives), _from_above(np.bincount(self.rank, weights)))
        lowers, raises = (np.cumsum(per_flagged * factor)[self.rank] for factor in (precision, 1 - precision))
        effect = np.where(self.positive, precision[self.rank] - self.area(weights) + raises, -lowers)
        return weights * effect / positives.sum()


class RecallAtPrecision(AveragePrecision):
    """The highest recall at which precision reaches `target`. `area` returns it."""

    method = "a paired bootstrap"

    def __init__(self, scores: Floats, positive: Bools, target: float) -> None:
        super().__init__(scores, positive)
        self.target = target

    def area(self, weights: Floats) -> float:
        recall, precision = self.curve(weights)
        return float(recall[precision >= self.target - 1e-12].max(initial=0)) if recall[0] else np.nan

    def gap_half_widths(self, other: Self, weights: Floats, groups: Ints, alpha: float) -> tuple[float, float]:
        """This metric moves in steps, so it is bootstrapped.

        Two positive rows are added, to allow for those not seen.
        """
        rng, minority_groups = np.random.default_rng(0), max(effective_groups(groups[self.positive]), 2)
        drawn = (weights * bootstrap_weights(groups, rng) for _ in range(_DRAWS))
        variance = np.nanvar([other.area(resample) - self.area(resample) for resample in drawn], ddof=1)
        per_flagged = float(
            np.hypot(Estimate(0, float(variance), minority_groups - 1).half_width(alpha), 2 / minority_groups)
        )
        return per_flagged, per_flagged


def _from_above(amounts: Floats) -> Floats:
    return np.cumsum(amounts[::-1])[::-1]


def _mover_half_widths(
    first: RocAuc, second: RocAuc, weights: Floats, groups: Ints, alpha: float
) -> tuple[float, float]:
    """Join the two areas' own intervals into one of their difference (Zou's MOVER method).

    An area near 1 is more often overstated than understated, so each interval is on the logit scale. To allow for rows
    not seen, about one row of the smaller class is added, ranked at random.
    """
    minority_groups = min(max(effective_groups(groups[side]), 2) for side in (first.positive, ~first.positive))
    one, other = first.influence(weights), second.influence(weights)
    variances = (
        cluster_robust_variance(influence, groups) * minority_groups / (minority_groups - 1)
        for influence in (one, other, other - one)
    )
    *separate, of_gap = (Estimate(0, variance, minority_groups - 1).half_width(alpha) for variance in variances)
    correlation = np.clip(
        (separate[0] ** 2 + separate[1] ** 2 - of_gap**2) / max(2 * separate[0] * separate[1], 1e-300), -1, 1
    )
    areas = np.clip([first.area(weights), second.area(weights)], 1e-9, 1 - 1e-9)
    odds, steps = scipy.special.logit(areas), separate / (areas * (1 - areas))
    down, up = areas - scipy.special.expit(odds - steps), scipy.special.expit(odds + steps) - areas
    unseen = 0.6 / min(minority_groups, max(weights[first.positive].sum() * weights.sum() / (weights @ weights), 2))
    below, above = (
        float(np.sqrt(fall**2 + rise**2 - 2 * correlation * fall * rise + unseen**2))
        for fall, rise in ((down[1], up[0]), (down[0], up[1]))
    )
    return below, above
