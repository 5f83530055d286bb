"""Choose a threshold on a score. A row passes at or above it."""

import numpy as np

from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.means import ALPHA, share_bounds

_COVERAGES = np.array([0.01, 0.02, *np.arange(1, 21) / 20])


def threshold_for_accuracy(confidence: Floats, correct: Bools, groups: Ints, target: float) -> float | None:
    """The lowest of a few thresholds whose accuracy is shown to reach the target, allowing for their number."""
    candidates = np.unique(np.floor(np.quantile(confidence, 1 - _COVERAGES, method="lower") * 1e4) / 1e4)
    for threshold in candidates:
        passed = confidence >= threshold
        if passed.any() and share_bounds(correct[passed], groups[passed], ALPHA / len(candidates))[0] >= target:
            return float(threshold)
    return None


def threshold_costs(score: Floats, if_passed: Floats, if_held: Floats, thresholds: Floats) -> Floats:
    """The total cost at each threshold, given each row's cost when it passes and when it does not.

    >>> score, positive = np.array([0.2, 0.4, 0.5, 0.8]), np.array([0, 1, 0, 1])
    >>> threshold_costs(score, 1.0 * (1 - positive), 3.0 * positive, np.array([0.3, 0.5, 0.7])).tolist()
    [1.0, 4.0, 3.0]
    >>> threshold_costs(score, 5.0 * (1 - positive), 1.0 * positive, np.array([0.3, 0.5, 0.7])).tolist()
    [5.0, 6.0, 1.0]
    """
    order = np.argsort(score)
    extra = np.concatenate([[0], np.cumsum((if_held - if_passed)[order])])
    return if_passed.sum() + extra[np.searchsorted(score[order], thresholds)]


def cheapest_threshold(score: Floats, if_passed: Floats, if_held: Floats) -> float | None:
    """The smallest of the cheapest thresholds with four decimals; None when it is cheapest to pass nothing."""
    thresholds = np.append(np.unique(np.floor(score * 1e4 + 1e-9) / 1e4), np.inf)
    costs = threshold_costs(score, if_passed, if_held, thresholds)
    best = thresholds[np.isclose(costs, costs.min(), rtol=1e-12, atol=1e-9).argmax()]
    return float(best) if np.isfinite(best) else None
