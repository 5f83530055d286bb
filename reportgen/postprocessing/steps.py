"""The post-processing steps. Each is plain data, which `fit` makes from labelled rows and `apply` uses on any."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import scipy
from pydantic import Field, PositiveFloat

from reportgen.postprocessing.objective import Objective
from reportgen.record import Record
from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.softmax import Scores
from reportgen.stats.thresholds import cheapest_threshold, threshold_for_accuracy, threshold_for_rejection

# Shares of the log frequency to take off, and those to put back on for a model that was trained with class weights.
_SHARES = ((0.25, 0.5, 0.75, 1.0), (-0.25, -0.5, -1.0))


class TemperatureScaling(Record):
    """Divides the logits, which changes no prediction."""

    value: PositiveFloat = 1.0

    @classmethod
    def fit(cls, scores: Scores, target: Ints, correct: Bools) -> Self:
        """Fit by log loss. Where some rows have a class that the model cannot output, fit to the confidence alone."""
        return cls(value=scores.fit_temperature(target) if (target >= 0).all() else scores.fit_to_confidence(correct))

    def apply(self, logits: Floats) -> Floats:
        return logits / self.value


class Ensemble(Record):
    """The mean of the models' logits after temperature scaling. Its confidence needs a temperature of its own."""

    temperature: TemperatureScaling = TemperatureScaling()

    @classmethod
    def fit(cls, mean: Floats, target: Ints) -> Self:
        scores = Scores(mean, np.arange(len(mean)))
        return cls(temperature=TemperatureScaling.fit(scores, target, mean.argmax(axis=1) == target))

    def apply(self, logits: Sequence[Floats]) -> Floats:
        return sum(logits[1:], logits[0]) / len(logits)


class Cascade(Record):
    """Runs the other models only where the first one's confidence is under `threshold`, or always if that is null."""

    threshold: float | None = Field(ge=0, le=1)

    @classmethod
    def fit(cls, confidence: Floats, right_alone: Bools, right_if_asked: Bools, price: float, most: float) -> Self:
        """Fit for the fewest mistakes, where asking costs `price` mistakes and is allowed for `most` of the rows."""
        best = cheapest_threshold(confidence, 1.0 - right_alone, 1.0 - right_if_asked + price)
        if most < 1:
            best = min(np.inf if best is None else best, float(np.quantile(confidence, most, method="lower")))
        return cls(threshold=best)

    def apply(self, confidence: Floats) -> Bools:
        return confidence < (np.inf if self.threshold is None else self.threshold)


class PriorCorrection(Record):
    """Logit adjustment: takes a `share` of each class's log frequency off its logit."""

    share: float
    frequencies: list[PositiveFloat]

    @classmethod
    def fit(cls, logits: Floats, frequencies: Floats, objective: Objective) -> Self:
        as_it_is, scores = objective.of(logits.argmax(axis=1)), dict[float, float]()
        plain = cls(share=0, frequencies=frequencies.tolist())
        for shares in _SHARES:
            scores |= {share: objective.of(plain.model_copy(update={"share": share}).apply(logits)) for share in shares}
            if max(scores.values()) > as_it_is:
                break
        return plain.model_copy(update={"share": max(scores, key=scores.__getitem__)})

    def apply(self, logits: Floats) -> Ints:
        return (logits - (self.share * np.log(self.frequencies)).astype(logits.dtype)).argmax(axis=1)


class DecisionThreshold(Record):
    """Of two classes, predictions `positive` where its log odds reach `odds`."""

    positive: int = Field(ge=0, le=1)
    odds: float

    @classmethod
    def fit(cls, logits: Floats, positive: int, objective: Objective) -> Self:
        """Take the middle one of the thresholds that score highest."""
        cuts, scores = objective.at_cuts(log_odds(logits, positive), positive)
        best = cuts[scores >= scores.max() - 1e-12]
        return cls(positive=positive, odds=best[len(best) // 2])

    @classmethod
    def for_precision(
        cls, logits: Floats, positive: int, hits: Bools, groups: Ints, weights: Floats, target: float
    ) -> Self | None:
        """The lowest threshold that is shown to reach the `target` precision, or None.

        Only the top rows are searched, since flagging more than so many must fall short of the target.
        """
        odds = log_odds(logits, positive)
        order = np.argsort(-odds, kind="stable")
        within = np.searchsorted(np.cumsum(weights[order]), weights @ hits / target)
        rows = np.flatnonzero(odds >= odds[order[min(within, len(order) - 1)]])
        distinct, rank = np.unique(odds[rows], return_inverse=True)
        lowest_rank = threshold_for_accuracy(rank / len(distinct), hits[rows], groups[rows], target, weights[rows])
        if lowest_rank is None:
            return None
        lowest = odds[rows][rank / len(distinct) >= lowest_rank].min()
        return cls(positive=positive, odds=lowest - 1e-6 * max(abs(lowest), 1e-3))

    def apply(self, logits: Floats) -> Ints:
        return np.where(log_odds(logits, self.positive) >= self.odds, self.positive, 1 - self.positive)


class ReviewThreshold(Record):
    """Selective prediction: accepts from this confidence up, and sends the rest to review. A null accepts nothing."""

    threshold: float | None = Field(ge=0, le=1)

    @classmethod
    def fit(cls, confidence: Floats, correct: Bools, groups: Ints, target: float, weights: Floats | None) -> Self:
        """Fit so that the accepted predictions are shown to reach the `target` accuracy."""
        return cls(threshold=threshold_for_accuracy(confidence, correct, groups, target, weights))

    @classmethod
    def cheapest(cls, confidence: Floats, if_accepted: Floats, if_deferred: Floats) -> Self:
        return cls(threshold=cheapest_threshold(confidence, if_accepted, if_deferred))

    @classmethod
    def rejecting(cls, confidence: Floats, groups: Ints, target: float, weights: Floats | None) -> Self:
        """Fit so that the `target` share of rows like these is shown to be rejected."""
        return cls(threshold=threshold_for_rejection(confidence, groups, target, weights))

    def apply(self, confidence: Floats) -> Bools:
        return confidence >= (np.inf if self.threshold is None else self.threshold)


def log_odds(logits: Floats, positive: int) -> Floats:
    return logits[:, positive].astype(float) - logits[:, 1 - positive]


def confidence_in(logits: Floats, predicted: Ints) -> Floats:
    return np.take_along_axis(scipy.special.softmax(logits, axis=1), predicted[:, None], axis=1)[:, 0].astype(float)
