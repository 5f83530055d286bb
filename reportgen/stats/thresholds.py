"""Choose a threshold on a score. A row passes at or above it."""

from bisect import bisect_left

import numpy as np

from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.means import ALPHA, proportion_ci

# Thresholds are tried at this many quantiles of the confidence.
_STEPS = 100
# The coverages, in percent, at which a sequence of tests may start. They share alpha equally.
_STARTS = (5, 15, 30, 60)
# A start needs this many times the rows with which a faultless run would just pass.
_ROW_MARGIN = 1.5


def threshold_for_accuracy(
    confidence: Floats, correct: Bools, groups: Ints, target: float, weights: Floats | None = None
) -> float | None:
    """The lowest threshold whose accuracy is shown to reach the target (Learn then Test, in a fixed order).

    Thresholds are tested from the highest down. One that passes hands its share of the error rate on to the next.
    """
    order = np.argsort(-confidence, kind="stable")
    ranked, correct, groups = confidence[order], correct[order], groups[order]
    weights = None if weights is None else weights[order]
    thresholds = rounded_down(ranked[np.ceil(np.arange(1, _STEPS + 1) * len(ranked) / _STEPS).astype(np.intp) - 1])
    sizes = np.searchsorted(-ranked, -thresholds, side="right")
    effective_rows = sizes if weights is None else np.cumsum(weights)[sizes - 1]
    enough = effective_rows >= _ROW_MARGIN * np.log(ALPHA / len(_STARTS)) / np.log(target)
    first_possible = int(np.searchsorted(effective_rows, min(np.log(ALPHA) / np.log(target), effective_rows[-1])))
    starts = [percent - 1 for percent in _STARTS if enough[percent - 1]] or [first_possible]
    best, alpha = None, 0.0
    for index, (threshold, size) in enumerate(zip(thresholds, sizes, strict=True)):
        alpha += ALPHA * (index in starts) / len(starts)
        accepted = None if weights is None else weights[:size]
        if alpha and proportion_ci(correct[:size], groups[:size], alpha, accepted)[0] >= target:
            best = float(threshold)
        else:
            alpha = 0.0
    return best


def threshold_for_rejection(
    confidence: Floats, groups: Ints, target: float, weights: Floats | None = None
) -> float | None:
    """The lowest threshold that is shown to reject the target share of rows like these."""
    thresholds = np.unique(confidence) + 1e-9

    def is_shown(threshold: float) -> bool:
        return proportion_ci(confidence < threshold, groups, ALPHA, weights)[0] >= target

    index = bisect_left(thresholds.tolist(), True, key=is_shown)
    return float(thresholds[index]) if index < len(thresholds) and thresholds[index] <= 1 else None


def rounded_down(confidence: Floats) -> Floats:
    """Round down to four decimals or, near 1, to as many as keep three digits of the distance from 1.

    >>> rounded_down(np.array([0.123456, 0.99991234, 1.0])).tolist()
    [0.1234, 0.9999123, 1.0]
    """
    scale = 10.0 ** np.clip(2 - np.floor(np.log10(np.maximum(1 - confidence, 1e-10))), 4, 12)
    return np.minimum(np.floor(confidence * scale) / scale, confidence)


def threshold_costs(score: Floats, cost_if_accepted: Floats, cost_if_rejected: Floats, thresholds: Floats) -> Floats:
    """The total cost at each threshold, given each row's cost when it passes and when it does not.

    >>> score, positive = np.array([0.2, 0.4, 0.5, 0.8]), np.array([0, 1, 0, 1])
    >>> threshold_costs(score, 1.0 * (1 - positive), 3.0 * positive, np.array([0.3, 0.5, 0.7])).tolist()
    [1.0, 4.0, 3.0]
    >>> threshold_costs(score, 5.0 * (1 - positive), 1.0 * positive, np.array([0.3, 0.5, 0.7])).tolist()
    [5.0, 6.0, 1.0]
    """
    order = np.argsort(score)
    extra = np.concatenate([[0], np.cumsum((cost_if_rejected - cost_if_accepted)[order])])
    return cost_if_accepted.sum() + extra[np.searchsorted(score[order], thresholds)]


def cheapest_threshold(score: Floats, cost_if_accepted: Floats, cost_if_rejected: Floats) -> float | None:
    """The smallest of the cheapest thresholds with four decimals; None when it is cheapest to pass nothing."""
    thresholds = np.append(np.unique(np.floor(score * 1e4 + 1e-9) / 1e4), np.inf)
    costs = threshold_costs(score, cost_if_accepted, cost_if_rejected, thresholds)
    best = thresholds[np.isclose(costs, costs.min(), rtol=1e-12, atol=1e-9).argmax()]
    return float(best) if np.isfinite(best) else None
