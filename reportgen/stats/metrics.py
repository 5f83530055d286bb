"""Scores from per-class counts. Each is one sum over classes divided by another.

That shape lets one piece of code resample, swap and jackknife all of them.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from reportgen.stats.arrays import Floats, Ints

DecisionTerms = Callable[[Floats, Floats, Floats], tuple[Floats, Floats]]

# Weighted counts that cancel leave rounding dust, which must not count as a row.
_DUST = 1e-9


@dataclass(frozen=True)
class Metric:
    """`terms` maps (true, hits, predicted) counts to each class's share of the two sums.

    `prices` multiply each class's share of the upper one.
    """

    terms: DecisionTerms
    averages_classes: bool = False
    only_class: int | None = None
    prices: tuple[float, ...] = ()

    def parts(self, counts: Iterable[Floats], classes: Ints) -> tuple[Floats, Floats]:
        above, below = self.terms(*counts)
        if self.prices:
            return above * np.take(self.prices, classes, mode="clip"), below
        if self.only_class is None:
            return above, below
        return above * (classes == self.only_class), below * (classes == self.only_class)

    def __call__(self, true: Floats, hits: Floats, predicted: Floats) -> Floats:
        """The score over the last axis; NaN where it has no value."""
        above, below = self.parts((true, hits, predicted), np.arange(hits.shape[-1]))
        return safe_divide(above.sum(-1), below.sum(-1), np.nan)


def safe_divide(above: Floats, below: Floats, empty: float = 0.0) -> Floats:
    shape = np.broadcast_shapes(np.shape(above), np.shape(below))
    return np.divide(above, below, out=np.full(shape, empty), where=below > _DUST)


def class_f1(true: Floats, hits: Floats, predicted: Floats) -> Floats:
    return safe_divide(2 * hits, true + predicted)


def class_counts(
    truth: Ints, predicted: Ints, classes: int, weights: Floats | None = None
) -> tuple[Floats, Floats, Floats]:
    """True rows, hits and predictions of each class."""
    weights = np.ones(len(truth)) if weights is None else weights
    parts = ((truth, weights), (truth, weights * (truth == predicted)), (predicted, weights))
    true, hits, guesses = (np.bincount(values, amounts, classes) for values, amounts in parts)
    return true, hits, guesses


def _present(counts: Floats) -> Floats:
    return (counts > _DUST).astype(float)


ACCURACY = Metric(lambda true, hits, predicted: (hits, true))
BALANCED_ACCURACY = Metric(lambda true, hits, predicted: (safe_divide(hits, true), _present(true)), True)
MACRO_F1 = {
    "true": Metric(lambda true, hits, predicted: (class_f1(true, hits, predicted), _present(true)), True),
    "true_or_predicted": Metric(
        lambda true, hits, predicted: (class_f1(true, hits, predicted), _present(true + predicted)), True
    ),
}


def recall(positive: int) -> Metric:
    return Metric(ACCURACY.terms, only_class=positive)


def precision(positive: int) -> Metric:
    return Metric(lambda true, hits, predicted: (hits, predicted), only_class=positive)


def f1(positive: int) -> Metric:
    return Metric(lambda true, hits, predicted: (2 * hits, true + predicted), only_class=positive)


def cost(positive: int, miss: float, false_alarm: float) -> Metric:
    """The mean cost of a row, negated so that more is better, as with every other score."""
    prices = (*[false_alarm] * positive, miss, false_alarm)
    return Metric(lambda true, hits, predicted: (hits - true, true), prices=prices)
