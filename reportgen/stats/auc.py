"""The area under the ROC curve, for weighted rows."""

import numpy as np

from reportgen.stats.arrays import Bools, Floats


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
