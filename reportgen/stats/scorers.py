"""How each family of metrics is computed, and how a gap in it gets its confidence interval.

Every scorer returns a score of which more is better. `metrics.py` says which metric uses which scorer.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np

from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.counts import ACCURACY, CountFormula, class_counts
from reportgen.stats.grouping import DesignEffect, design_effect
from reportgen.stats.means import Estimate, cluster_robust_variance, effective_groups
from reportgen.stats.permutation import UNSEEN_ROWS, GapInterval, permutation_interval, row_effect
from reportgen.stats.ranking import RankingMetric
from reportgen.stats.resampling import bootstrap_weights
from reportgen.stats.tally import Tally

Reads = Literal["predictions", "ranking", "probabilities"]


@dataclass(frozen=True)
class PairedSample:
    """Two models on the same rows. `classes` counts one more than the task has, for a prediction that is no class.

    `values` are what the scorer reads of each model: its predictions, its log odds, or its loss on each row.
    """

    truth: Ints
    predicted: tuple[Ints, Ints]
    values: tuple[np.ndarray, np.ndarray]
    groups: Ints
    classes: int
    weights: Floats | None = None

    @property
    def sample_weight(self) -> Floats:
        return np.ones(len(self.truth)) if self.weights is None else self.weights

    @cached_property
    def tally(self) -> Tally:
        return Tally.of(self.truth, *self.predicted, groups=self.groups, classes=self.classes, weights=self.weights)

    @cached_property
    def design(self) -> DesignEffect | None:
        return design_effect(self.predicted[0] == self.truth, self.predicted[1] == self.truth, self.groups)


class Scorer(ABC):
    """`method` completes the sentence "A gap's interval rests on ..." in the memo's appendix."""

    reads: ClassVar[Reads] = "predictions"

    @property
    @abstractmethod
    def method(self) -> str: ...

    @abstractmethod
    def prepare(self, truth: Ints, values: np.ndarray) -> Callable[[Floats], float]:
        """One model's score as a function of the rows' weights."""

    @abstractmethod
    def interval(self, sample: PairedSample, alpha: float, draws: int, rng: np.random.Generator) -> GapInterval:
        """The confidence interval of the second model's score less the first's."""

    def scores(self, sample: PairedSample) -> Floats:
        return np.array([self.prepare(sample.truth, values)(sample.sample_weight) for values in sample.values])

    def bootstrap(self, sample: PairedSample, draws: int, rng: np.random.Generator) -> Floats:
        """Both models' scores, as 2 by `draws`, on paired resamples of whole groups."""
        first, second = (self.prepare(sample.truth, values) for values in sample.values)
        resamples = (sample.sample_weight * bootstrap_weights(sample.groups, rng) for _ in range(draws))
        return np.array([(first(weights), second(weights)) for weights in resamples]).T

    def row_effect(self, sample: PairedSample) -> float:
        """About how far one row moves the score."""
        return (sample.design.correlated_share if sample.design else 1) / (sample.groups.max() + 1)

    def required_rows(self, sample: PairedSample) -> list[Bools]:
        """Subsets of the rows that must each be large enough for an interval, such as the positive class."""
        return []

    def row_scores(self, truth: Ints, predicted: Ints, values: np.ndarray) -> Floats:
        """A score for each row, which correlates between models about as the metric does.

        By default that is being correct, with rare classes weighted half way between accuracy and balanced accuracy.
        """
        return (predicted == truth) / np.bincount(truth)[truth] ** 0.5


@dataclass(frozen=True)
class CountScorer(Scorer):
    """A function of per-class counts. `positive` is the class whose rows it mostly depends on, if there is one."""

    formula: CountFormula
    positive: int | None = None
    of_flagged_rows: bool = False
    method = "a paired permutation test, and is widened where the models treat rare classes differently"

    def prepare(self, truth: Ints, values: np.ndarray) -> Callable[[Floats], float]:
        classes = max(truth.max(), values.max()) + 1
        return lambda weights: float(self.formula(*class_counts(truth, values, classes, weights)))

    def interval(self, sample: PairedSample, alpha: float, draws: int, rng: np.random.Generator) -> GapInterval:
        return permutation_interval(sample.tally, self.formula, sample.design, alpha, draws, rng)

    def scores(self, sample: PairedSample) -> Floats:
        return sample.tally.scores(self.formula)

    def bootstrap(self, sample: PairedSample, draws: int, rng: np.random.Generator) -> Floats:
        return sample.tally.bootstrap(self.formula, draws, rng)

    def row_effect(self, sample: PairedSample) -> float:
        return row_effect(sample.tally, self.formula, sample.design)

    def required_rows(self, sample: PairedSample) -> list[Bools]:
        columns = sample.predicted if self.of_flagged_rows else [sample.truth]
        return [] if self.positive is None else [labels == self.positive for labels in columns]

    def row_scores(self, truth: Ints, predicted: Ints, values: np.ndarray) -> Floats:
        return 1.0 * (predicted == truth) if self.formula is ACCURACY else super().row_scores(truth, predicted, values)


@dataclass(frozen=True)
class RankingScorer(Scorer):
    """How well the log odds of the `positive` class rank its rows above the others."""

    curve: Callable[[Floats, Bools], RankingMetric]
    positive: int
    reads = "ranking"

    @property
    def method(self) -> str:
        return self.curve(np.empty(0), np.empty(0, bool)).method

    def prepare(self, truth: Ints, values: np.ndarray) -> Callable[[Floats], float]:
        return self.curve(values, truth == self.positive).score

    def interval(self, sample: PairedSample, alpha: float, draws: int, rng: np.random.Generator) -> GapInterval:
        first, second = (self.curve(values, sample.truth == self.positive) for values in sample.values)
        gap = second.score(sample.sample_weight) - first.score(sample.sample_weight)
        below, above = first.gap_half_widths(second, sample.sample_weight, sample.groups, alpha)
        return GapInterval(gap - below, gap + above, (below + above) / 2)

    def required_rows(self, sample: PairedSample) -> list[Bools]:
        return [sample.truth == self.positive, sample.truth != self.positive]


@dataclass(frozen=True)
class LossScorer(Scorer):
    """The mean loss of the rows, negated. `loss` takes all probabilities, and those of the true classes."""

    loss: Callable[[Floats, Floats], Floats]
    reads = "probabilities"
    method = "a paired t test of the loss on each row"

    def prepare(self, truth: Ints, values: np.ndarray) -> Callable[[Floats], float]:
        return lambda weights: -float(weights @ values / weights.sum()) if weights.any() else np.nan

    def interval(self, sample: PairedSample, alpha: float, draws: int, rng: np.random.Generator) -> GapInterval:
        shares, gains = sample.sample_weight / sample.sample_weight.sum(), sample.values[0] - sample.values[1]
        gap = float(shares @ gains)
        influence = shares * (gains - gap)
        groups = max(effective_groups(sample.groups, shares), 2)
        variance = cluster_robust_variance(influence, sample.groups) * groups / (groups - 1)
        # Losses have long tails, so the next few rows could each matter as much as the most extreme one seen.
        unseen = UNSEEN_ROWS * np.abs(influence).max()
        half_width = float(np.hypot(Estimate(gap, variance, groups - 1).half_width(alpha), unseen))
        return GapInterval(gap - half_width, gap + half_width, half_width)

    def row_scores(self, truth: Ints, predicted: Ints, values: np.ndarray) -> Floats:
        return -values
