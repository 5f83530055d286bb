"""Means and proportions with their confidence intervals, where the rows of one group are not independent."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import scipy

from reportgen.stats.arrays import Bools, Floats, Ints

# The chance of a false verdict that each kind of claim may take.
ALPHA = 0.05
# In the typical correlation within groups, no group counts for more than one of about this many rows.
_MAX_GROUP_WEIGHT = 10
# The least sum of squares of a slice's indicator within strata: about 20 rows in strata that are evenly split.
_MIN_WITHIN_STRATA = 5
# The groups with a hit, and those with a miss, that it takes to estimate how far groups differ.
_MIN_GROUPS_PER_OUTCOME = 20


def critical_z(alpha: float) -> float:
    return NormalDist().inv_cdf(1 - alpha / 2)


@dataclass(frozen=True)
class Estimate:
    value: float
    variance: float
    dof: float = np.inf

    @property
    def z(self) -> float:
        return self.value / self.variance**0.5 if self.variance > 0 else 0.0

    @property
    def p(self) -> float:
        return float(2 * scipy.special.stdtr(self.dof, -abs(self.z)))

    def half_width(self, alpha: float) -> float:
        return float(scipy.special.stdtrit(self.dof, 1 - alpha / 2) * self.variance**0.5)

    @property
    def ci(self) -> tuple[float, float]:
        half_width = self.half_width(ALPHA)
        return self.value - half_width, self.value + half_width


def count_groups(groups: Ints) -> int:
    return int(np.count_nonzero(np.bincount(groups)))


def effective_groups(groups: Ints, weights: Floats | None = None) -> float:
    """Kish's effective number of groups, which is small when a few large ones contain most rows."""
    sizes = np.bincount(groups, weights).astype(float)
    return float(sizes.sum() ** 2 / (sizes @ sizes)) if len(groups) else 0.0


def cluster_robust_variance(influence: Floats, groups: Ints) -> float:
    """The variance of a sum of centred per-row terms, where the rows of a group are correlated.

    Where a few groups are large, their sums show little of how far groups can differ. So the variance is at least what
    follows if the rows of every group are as correlated as those of the typical one.
    """
    sums, sizes = np.bincount(groups, influence), np.bincount(groups)
    if not (several := sizes > 1).any():
        return float(sums @ sums)
    squares, pairs = np.bincount(groups, influence**2), sizes[several] * (sizes[several] - 1.0)
    covariance = np.average(
        (sums**2 - squares)[several] / pairs, weights=np.minimum(sizes[several] - 1, _MAX_GROUP_WEIGHT)
    )
    return float(max(sums @ sums, squares.sum() + covariance * pairs.sum()))


def mean_estimate(values: Floats | Bools, groups: Ints) -> Estimate:
    """The mean of values from -1 to 1, with a cluster-robust variance. One pseudo-row keeps that above 0."""
    centre, rows, group_count = float(values.mean()), len(values), max(effective_groups(groups), 2)
    variance = cluster_robust_variance((values - centre) / rows, groups) * group_count / (group_count - 1)
    return Estimate(centre, variance + 1 / rows**2, group_count - 1)


def mean_difference(values: Floats | Bools, groups: Ints, inside: Ints, outside: Ints) -> Estimate:
    """The mean of the rows `inside` less that of the rows `outside` (Welch's test). A group may span both."""
    one, other = (mean_estimate(values[rows], groups[rows]) for rows in (inside, outside))
    size = groups.max() + 1
    sums = [
        np.bincount(groups[rows], (values[rows] - part.value) / len(rows), size)
        for rows, part in ((inside, one), (outside, other))
    ]
    variance = one.variance + other.variance - 2 * float(sums[0] @ sums[1])
    shares = one.variance**2 / one.dof + other.variance**2 / other.dof
    return Estimate(one.value - other.value, variance, (one.variance + other.variance) ** 2 / shares)


def stratified_difference(values: Floats, groups: Ints, inside: Bools, strata: Ints) -> Estimate | None:
    """The difference in means within strata, by a regression with one intercept for each stratum.

    It is None where too few strata have rows on both sides.
    """
    sizes = np.bincount(strata)[strata]
    side, outcome = (column - np.bincount(strata, column)[strata] / sizes for column in (inside.astype(float), values))
    if (spread := float(side @ side)) < _MIN_WITHIN_STRATA:
        return None
    slope = float(side @ outcome) / spread
    variance = cluster_robust_variance(side * (outcome - slope * side) / spread, groups)
    return Estimate(slope, variance, max(effective_groups(groups[inside]), 2) - 1)


def effective_sample_size(hits: Bools, groups: Ints) -> float:
    """How many independent rows would estimate the proportion of hits as precisely as these grouped rows do."""
    if count_groups(groups) == (rows := len(hits)):
        return rows
    share, group_count = float(hits.mean()), effective_groups(groups)
    variance = cluster_robust_variance((hits - share) / rows, groups)
    # With few hits or few misses the spread between groups cannot be seen, so assume the worst.
    if (
        min(count_groups(groups[hits]), count_groups(groups[~hits])) < _MIN_GROUPS_PER_OUTCOME
        or not variance
        or group_count < 3
    ):
        return group_count
    # Korn and Graubard's allowance for a variance that few groups estimate.
    widening = (
        Estimate(0, group_count / (group_count - 1), group_count - 1).half_width(ALPHA) / critical_z(ALPHA)
    ) ** 2
    return max(min(rows, share * (1 - share) / variance) / widening, group_count / widening)


def effective_weights(weights: Floats) -> Floats:
    """Rescale weights so that they add up to Kish's effective sample size. Weights that are all 0 become equal.

    >>> effective_weights(np.array([3.0, 3.0, 0.0])).tolist()
    [1.0, 1.0, 0.0]
    """
    if not weights.any():
        return np.ones(len(weights))
    weights = weights / weights.max()
    return weights * weights.sum() / (weights @ weights)


def proportion(hits: Bools, weights: Floats | None) -> float:
    return float(hits.mean() if weights is None else min(weights @ hits / max(weights.sum(), 1e-300), 1))


def proportion_ci(
    hits: Bools, groups: Ints, tail: float = ALPHA / 2, weights: Floats | None = None
) -> tuple[float, float]:
    """The Clopper-Pearson interval of a proportion, on the effective sample size. Each end misses with chance `tail`.

    `weights` are on the scale of `effective_weights` over the whole table.
    """
    share = proportion(hits, weights)
    rows = effective_sample_size(hits, groups) * (
        1 if weights is None else min(weights.mean(), effective_weights(weights).mean())
    )
    successes, failures = share * rows, (1 - share) * rows
    low = scipy.special.betaincinv(successes, failures + 1, tail) if successes else 0.0
    high = scipy.special.betaincinv(successes + 1, failures, 1 - tail) if failures else 1.0
    return float(low), float(high)


def holm(p_values: list[float]) -> list[float]:
    """Holm's correction: adjusted p-values, so that any false finding among them has at most the stated chance.

    >>> holm([0.01, 0.5, 0.02])
    [0.03, 0.5, 0.04]
    """
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return [float(min(p, 1.0)) for p in adjusted]
