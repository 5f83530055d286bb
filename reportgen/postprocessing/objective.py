"""What a step is fitted for: a score on some labelled rows, under constraints on other scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from reportgen.stats.arrays import Floats, Ints
from reportgen.stats.counts import CountFormula, class_counts

Counts = tuple[Floats, Floats, Floats]


@dataclass(frozen=True)
class WeightedScore:
    formula: CountFormula
    weights: Floats
    least: float = -np.inf


@dataclass(frozen=True)
class Objective:
    """Maximise the first of `measures`. Predictions that take any of them under its `least` score minus infinity.

    `truth` is in the task's `size` classes, and `outputs` gives the task's class for each of the policy's.
    """

    truth: Ints
    size: int
    outputs: Ints
    measures: Sequence[WeightedScore]

    def take(self, rows: Ints | slice) -> Self:
        measures = [replace(measure, weights=measure.weights[rows]) for measure in self.measures]
        return replace(self, truth=self.truth[rows], measures=measures)

    def of(self, predicted: Ints) -> float:
        return float(self._value(lambda weights: class_counts(self.truth, self.outputs[predicted], self.size, weights)))

    def at_cuts(self, odds: Floats, positive: int) -> tuple[Floats, Floats]:
        """For two classes: a threshold between all distinct log odds, from the lowest up, and the score at each."""
        distinct, rank = np.unique(odds, return_inverse=True)
        flagged, other = self.outputs[[positive, 1 - positive]]

        def counts(weights: Floats) -> Counts:
            under = np.zeros((len(distinct) + 1, self.size))
            np.add.at(under, (rank + 1, self.truth), weights)
            under = under.cumsum(axis=0)
            over, hits, guesses = under[-1] - under, np.zeros_like(under), np.zeros_like(under)
            hits[:, flagged], hits[:, other] = over[:, flagged], under[:, other]
            guesses[:, flagged], guesses[:, other] = over.sum(axis=1), under.sum(axis=1)
            return under + over, hits, guesses

        return np.concatenate([distinct[:1] - 1, (distinct[:-1] + distinct[1:]) / 2, distinct[-1:] + 1]), self._value(
            counts
        )

    def _value(self, counts: Callable[[Floats], Counts]) -> Floats:
        scores = [measure.formula(*counts(measure.weights)) for measure in self.measures]
        kept = np.all(
            [~(score < measure.least - 1e-9) for score, measure in zip(scores, self.measures, strict=True)], axis=0
        )
        return np.where(kept & ~np.isnan(scores[0]), scores[0], -np.inf)
