"""Metrics that are a function of per-class counts: true rows, correct predictions ("hits") and predictions.

Each is written as a few sums over the classes, and a rule that combines those sums. In that form one piece of code
can bootstrap, permute and jackknife all of them.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from reportgen.stats.arrays import Floats, Ints

# Weighted counts that cancel leave a rounding error, which must not count as a row.
_EPSILON = 1e-9


def safe_divide(numerator: Floats, denominator: Floats, empty: float = 0.0) -> Floats:
    """The quotient, or `empty` where the denominator is 0."""
    shape = np.broadcast_shapes(np.shape(numerator), np.shape(denominator))
    return np.divide(numerator, denominator, out=np.full(shape, empty), where=denominator > _EPSILON)


@dataclass(frozen=True)
class CountFormula:
    """`terms` maps (true, hits, predicted) counts to each class's term of every sum. `combine` takes the sums.

    `only_class` restricts the sums to one class. `costs` multiply each class's term of the first sum.
    A `chance_corrected` formula, such as Cohen's kappa, gives no credit for always predicting the commonest class.
    """

    terms: Callable[[Floats, Floats, Floats], tuple[Floats, ...]]
    combine: Callable[..., Floats] = lambda numerator, denominator: safe_divide(numerator, denominator, np.nan)
    averages_classes: bool = False
    chance_corrected: bool = False
    only_class: int | None = None
    costs: tuple[float, ...] = ()

    def class_terms(self, counts: Iterable[Floats], classes: Ints) -> tuple[Floats, ...]:
        terms = self.terms(*counts)
        if self.costs:
            return terms[0] * np.take(self.costs, classes, mode="clip"), *terms[1:]
        return terms if self.only_class is None else tuple(term * (classes == self.only_class) for term in terms)

    def __call__(self, true: Floats, hits: Floats, predicted: Floats) -> Floats:
        """The score, with classes along the last axis. It is NaN where the metric is undefined."""
        terms = self.class_terms((true, hits, predicted), np.arange(hits.shape[-1]))
        return self.combine(*(term.sum(-1) for term in terms))


def class_f1(true: Floats, hits: Floats, predicted: Floats) -> Floats:
    return safe_divide(2 * hits, true + predicted)


def class_counts(
    truth: Ints, predicted: Ints, classes: int, weights: Floats | None = None
) -> tuple[Floats, Floats, Floats]:
    """The true rows, hits and predictions of each class."""
    weights = np.ones(len(truth)) if weights is None else weights
    columns = ((truth, weights), (truth, weights * (truth == predicted)), (predicted, weights))
    true, hits, predictions = (np.bincount(labels, amounts, classes) for labels, amounts in columns)
    return true, hits, predictions


def _present(counts: Floats) -> Floats:
    return (counts > _EPSILON).astype(float)


ACCURACY = CountFormula(lambda true, hits, predicted: (hits, true))
BALANCED_ACCURACY = CountFormula(
    lambda true, hits, predicted: (safe_divide(hits, true), _present(true)), averages_classes=True
)
# By `decision.class_set`: the mean over the classes with a true row, or also over those that are only predicted.
MACRO_F1 = {
    "true": CountFormula(
        lambda true, hits, predicted: (class_f1(true, hits, predicted), _present(true)), averages_classes=True
    ),
    "true_or_predicted": CountFormula(
        lambda true, hits, predicted: (class_f1(true, hits, predicted), _present(true + predicted)),
        averages_classes=True,
    ),
}
