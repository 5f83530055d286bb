"""The area under the ROC curve, for weighted rows."""

import numpy as np
import scipy

from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.means import Estimate, effective_groups, grouped_variance


class Ranking:
    """Rows sorted once by score, so that the area under any weights takes one pass."""

    def __init__(self, scores: Floats, positive: Bools) -> None:
        self.level = np.unique(scores, return_inverse=True)[1]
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
        at = np.bincount(self.level, weights)
        return ((np.cumsum(at) - at / 2) / at.sum())[self.level]


def gap_reach(first: Ranking, second: Ranking, weights: Floats, groups: Ints, level: float) -> tuple[float, float]:
    """How far the interval of the gap in area reaches below it, and above.

    An area near 1 is more often overstated than understated. So each is also bounded on the logit scale, and those
    bounds are joined (Zou's MOVER). For rows not seen, about one of the smaller class, ranked at random, is added.
    """
    fewer = min(max(effective_groups(groups[side]), 2) for side in (first.positive, ~first.positive))
    one, other = first.influence(weights), second.influence(weights)
    variances = (grouped_variance(each, groups) * fewer / (fewer - 1) for each in (one, other, other - one))
    *own, plain = (Estimate(0, variance, fewer - 1).half_width(level) for variance in variances)
    correlation = np.clip((own[0] ** 2 + own[1] ** 2 - plain**2) / max(2 * own[0] * own[1], 1e-300), -1, 1)
    areas = np.clip([first.area(weights), second.area(weights)], 1e-9, 1 - 1e-9)
    odds, steps = scipy.special.logit(areas), own / (areas * (1 - areas))
    down, up = areas - scipy.special.expit(odds - steps), scipy.special.expit(odds + steps) - areas
    below, above = (
        float(np.sqrt(fall**2 + rise**2 - 2 * correlation * fall * rise + (0.6 / fewer) ** 2))
        for fall, rise in ((down[1], up[0]), (down[0], up[1]))
    )
    return below, above
