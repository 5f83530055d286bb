"""Scores of how well rows of one class are ranked above the rest, for weighted rows."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
import scipy

from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.counts import safe_divide
from reportgen.stats.means import Estimate, cluster_robust_variance, effective_groups
from reportgen.stats.resampling import bootstrap_weights

# Bootstrap resamples, which estimate a standard error to about 5%.
_DRAWS = 200
# A row that is ranked at random misses a perfect rank by this much: the root mean square of a uniform, rounded.
_RANDOM_RANK_ERROR = 0.6


class RankingMetric(ABC):
    """A measure of how well scores rank the positive rows. They are ranked once, so any weights take one pass."""

    method: str

    def __init__(self, scores: Floats, positive: Bools) -> None:
        self.rank = np.unique(scores, return_inverse=True)[1]
        self.positive = positive

    @abstractmethod
    def score(self, weights: Floats) -> float: ...

    @abstractmethod
    def gap_half_widths(self, other: Self, weights: Floats, groups: Ints, alpha: float) -> tuple[float, float]:
        """How far the confidence interval of `other`'s lead extends below that lead, and above it."""

    def curve(self, weights: Floats) -> tuple[Floats, Floats]:
        """Recall and precision at each distinct score, from the lowest up."""
        hits, flagged = (_from_above(np.bincount(self.rank, amounts)) for amounts in (weights * self.positive, weights))
        return safe_divide(hits, hits[:1]), safe_divide(hits, flagged, 1.0)


class AreaUnderCurve(RankingMetric):
    @abstractmethod
    def influence(self, weights: Floats) -> Floats:
        """Each row's term in the variance of the score."""

    def gap_half_widths(self, other: Self, weights: Floats, groups: Ints, alpha: float) -> tuple[float, float]:
        return _mover_half_widths(self, other, weights, groups, alpha)


class RocAuc(AreaUnderCurve):
    method = "DeLong's variance"

    def score(self, weights: Floats) -> float:
        positives = weights * self.positive
        if not positives.any() or not (weights - positives).any():
            return np.nan
        return float(positives @ self._share_below(weights - positives) / positives.sum())

    def influence(self, weights: Floats) -> Floats:
        positives, area = weights * self.positive, self.score(weights)
        others = weights - positives
        return (
            positives * (self._share_below(others) - area) / positives.sum()
            + others * (1 - self._share_below(positives) - area) / others.sum()
        )

    def _share_below(self, weights: Floats) -> Floats:
        weight_at_rank = np.bincount(self.rank, weights)
        return ((np.cumsum(weight_at_rank) - weight_at_rank / 2) / weight_at_rank.sum())[self.rank]


class AveragePrecision(AreaUnderCurve):
    """The area under the precision-recall curve, as scikit-learn's `average_precision_score` computes it."""

    method = "the influence of each row"

    def score(self, weights: Floats) -> float:
        positives = weights * self.positive
        return float(positives @ self.curve(weights)[1][self.rank] / positives.sum()) if positives.any() else np.nan

    def influence(self, weights: Floats) -> Floats:
        positives, precision = weights * self.positive, self.curve(weights)[1]
        per_flagged = safe_divide(np.bincount(self.rank, positives), _from_above(np.bincount(self.rank, weights)))
        lowers, raises = (np.cumsum(per_flagged * factor)[self.rank] for factor in (precision, 1 - precision))
        effect = np.where(self.positive, precision[self.rank] - self.score(weights) + raises, -lowers)
        return weights * effect / positives.sum()


class RecallAtPrecision(RankingMetric):
    """The highest recall at which precision reaches `target`."""

    method = "a paired bootstrap"

    def __init__(self, scores: Floats, positive: Bools, target: float) -> None:
        super().__init__(scores, positive)
        self.target = target

    def score(self, weights: Floats) -> float:
        recall, precision = self.curve(weights)
        return float(recall[precision >= self.target - 1e-12].max(initial=0)) if recall[0] else np.nan

    def gap_half_widths(self, other: Self, weights: Floats, groups: Ints, alpha: float) -> tuple[float, float]:
        """This metric moves in steps, so it is bootstrapped.

        The effect of two positive rows is added in quadrature, to allow for those not sampled.
        """
        rng, minority_groups = np.random.default_rng(0), max(effective_groups(groups[self.positive]), 2)
        drawn = (weights * bootstrap_weights(groups, rng) for _ in range(_DRAWS))
        variance = np.nanvar([other.score(resample) - self.score(resample) for resample in drawn], ddof=1)
        half_width = float(
            np.hypot(Estimate(0, float(variance), minority_groups - 1).half_width(alpha), 2 / minority_groups)
        )
        return half_width, half_width


def _from_above(amounts: Floats) -> Floats:
    return np.cumsum(amounts[::-1])[::-1]


def _mover_half_widths(
    first: AreaUnderCurve, second: AreaUnderCurve, weights: Floats, groups: Ints, alpha: float
) -> tuple[float, float]:
    """Join the two areas' own intervals into one of their difference (Zou's MOVER method).

    An area near 1 is more often overstated than understated, so each interval is on the logit scale. To allow for rows
    not sampled, the effect of one more row of the smaller class is added in quadrature.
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
    areas = np.clip([first.score(weights), second.score(weights)], 1e-9, 1 - 1e-9)
    logits, steps = scipy.special.logit(areas), separate / (areas * (1 - areas))
    down, up = areas - scipy.special.expit(logits - steps), scipy.special.expit(logits + steps) - areas
    unseen = _RANDOM_RANK_ERROR / min(
        minority_groups, max(weights[first.positive].sum() * weights.sum() / (weights @ weights), 2)
    )
    below, above = (
        float(np.sqrt(fall**2 + rise**2 - 2 * correlation * fall * rise + unseen**2))
        for fall, rise in ((down[1], up[0]), (down[0], up[1]))
    )
    return below, above
