"""Active testing: choose the rows of a pool whose labels say most about a gap, and estimate the gap from them.

docs/settle.md gives the method. Counts are the five of `Tally`: true rows, then each model's hits and predictions.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.counts import CountFormula

# Labels that are no class: the labeller skipped the row, or marked it as out of scope.
SKIPPED, OUTSIDE = -1, -2
# In case the label model is wrong: the share of the labels that is spread evenly, and that of the label model which is
# smoothed away.
_UNIFORM_SHARE, _SMOOTHING = 0.1, 0.1
# A sample can miss the few rows where the label model is far off, so its noise is at least this part of the smoothed
# label model's.
_MIN_NOISE = 0.6
# Rows times classes that are in memory at once.
_BLOCK_VALUES = 100_000


@dataclass(frozen=True)
class PoolEstimate:
    """The gap over a whole pool, estimated from its labelled rows.

    `noise` is the variance due to labelling only some rows, and `dof` its degrees of freedom.
    `sampling_variance` is due to the pool being a sample itself; `row_sampling_variance` is the same without groups.
    `unknown` is how far the skipped rows could move the gap, down and up.
    """

    gap: float
    noise: float
    dof: float
    sampling_variance: float
    row_sampling_variance: float
    unknown: tuple[float, float]


@dataclass(frozen=True)
class Pool:
    """Two models' predictions on unlabelled rows, where `size` stands for a prediction that is no class.

    `label_model` gives the probability of each class for some rows. `matters` marks the rows whose label can move the
    gap.
    """

    first: Ints
    second: Ints
    size: int
    label_model: Callable[[Ints], Floats]
    formula: CountFormula
    matters: Bools

    @cached_property
    def expected(self) -> Floats:
        return sum(
            (self._counts(rows, self._probabilities(rows)) for rows in self._blocks()), np.zeros((5, self.size + 1))
        )

    @cached_property
    def spread(self) -> Floats:
        """The standard deviation of each row's influence on the gap, over the labels that it may have."""
        slopes, parts = self._planned_slopes, []
        for rows in self._blocks():
            probabilities, effects = self._smoothed(rows, self._probabilities(rows)), self._effects(rows, slopes)
            parts.append(_row_dot(probabilities, (effects - _row_dot(probabilities, effects)[:, None]) ** 2) ** 0.5)
        return np.concatenate(parts) * self.matters

    @cached_property
    def priority(self) -> Floats:
        """Each row's share of the labelling effort, mostly in proportion to its spread (Neyman allocation)."""
        even = self.matters / self.matters.sum()
        return (
            (1 - _UNIFORM_SHARE) * self.spread / self.spread.sum() + _UNIFORM_SHARE * even
            if self.spread.any()
            else even
        )

    def waits(self, rng: np.random.Generator) -> Floats:
        """A random key for each row. Rows are labelled from the shortest wait up (priority sampling).

        Once all rows under some wait are taken, a row's inclusion probability is its priority times that wait.
        """
        draws = rng.random(len(self.first))
        return np.divide(draws, self.priority, out=np.full(len(draws), np.inf), where=self.matters)

    def planned(self, wait: float) -> tuple[float, float]:
        """The rows taken up to this wait, and the variance that remains if the label model is right."""
        probabilities = np.minimum(self.priority[self.matters] * wait, 1)
        return float(probabilities.sum()), float(self.spread[self.matters] ** 2 @ (1 / probabilities - 1))

    def variances(self, truth: Ints) -> tuple[float, float]:
        """The gap's variance times the number of labels, given every label: for random rows, and for chosen ones."""
        random, chosen = 0.0, 0.0
        for rows in (block[self.matters[block]] for block in self._blocks()):
            effects = self._effects(rows, self._planned_slopes)
            true_effects = effects[np.arange(len(rows)), truth[rows]]
            random += len(truth) * true_effects @ true_effects
            chosen += (true_effects - _row_dot(self._probabilities(rows), effects)) ** 2 @ (1 / self.priority[rows])
        return random, chosen

    def estimate(self, rows: Ints, labels: Ints, inclusion: Floats, groups: Ints) -> PoolEstimate:
        """Estimate the gap from the label model, corrected by its errors on the labelled rows (a doubly robust
        estimator).

        Each error is weighted by its inverse inclusion probability. A rare class's corrected counts are too noisy to
        divide by, so there the correction is one linear step.
        """
        probabilities, weights, skipped = self._probabilities(rows), 1 / inclusion, labels == SKIPPED
        known = np.where(skipped[:, None], probabilities, labels[:, None] == np.arange(self.size + 1))
        filled = self.expected + self._counts(rows, known - probabilities)
        corrected = filled + self._counts(rows, (known - probabilities) * (weights - 1)[:, None])
        is_steady = (probabilities * (1 - probabilities)).T @ (weights - 1) ** 2 < (filled[0] / 5) ** 2
        counts = np.where(is_steady & (corrected[0] > filled[0] / 5), corrected, filled).clip(0)
        present = np.where(known[~skipped].any(axis=0), 1, -np.expm1(-counts[0])).sum()
        slopes = self._slopes(counts, present)
        gap = self._gap(counts, present) + (slopes * (corrected - counts)).sum()

        effects, excess = self._effects(rows, slopes), weights**2 - weights
        true_effects, surprises = _row_dot(known, effects), effects - _row_dot(probabilities, effects)[:, None]
        smoothed = _row_dot(self._smoothed(rows, probabilities), surprises**2) @ excess
        misses = _row_dot(known, surprises) ** 2 * excess
        # A class's only row has no influence to first order, yet decides its score. Exchanging its predictions shows
        # that.
        swings = (true_effects - _row_dot(known, self._effects(rows, slopes[[0, 3, 4, 1, 2]]))) / 2
        sums = np.bincount(np.unique(groups[rows], return_inverse=True)[1], swings * weights)
        open_ends = (surprises[:, :-1] * weights[:, None])[skipped]
        return PoolEstimate(
            gap=float(gap),
            noise=float(noise := max(misses.sum(), _MIN_NOISE * smoothed)),
            dof=float(max(2 * noise**2 / (misses @ misses), 2)) if misses.any() else np.inf,
            sampling_variance=float(max(sums @ sums - swings**2 @ excess, swings**2 @ weights)),
            row_sampling_variance=float(true_effects**2 @ weights),
            unknown=(float(open_ends.min(axis=1).sum()), float(open_ends.max(axis=1).sum())),
        )

    def _gap(self, counts: Floats, present: float) -> float:
        first, second = (
            self.formula.class_terms(counts[model], np.arange(self.size + 1)) for model in ([0, 1, 2], [0, 3, 4])
        )
        scores = [
            numerator.sum() / (present if self.formula.averages_classes else max(denominator.sum(), 1e-9))
            for numerator, denominator in (first, second)
        ]
        return float(scores[1] - scores[0])

    @cached_property
    def _planned_slopes(self) -> Floats:
        """The slopes at the expected counts.

        Half a row is added to each class, since a rare one moves in whole rows.
        """
        return self._slopes(self.expected + 0.5 * (np.arange(5) == 0)[:, None], -np.expm1(-self.expected[0]).sum())

    def _slopes(self, counts: Floats, present: float) -> Floats:
        """The derivative of the gap with respect to each count, by finite differences."""
        counts, classes, slopes = counts.copy(), np.arange(self.size + 1), np.zeros_like(counts)
        counts[0] = np.append(np.maximum(counts[0, :-1], 1), 0)
        for sign, model in ((-1, [0, 1, 2]), (1, [0, 3, 4])):
            numerator, denominator = self.formula.class_terms(counts[model], classes)
            for index, count in enumerate(model):
                moved = self.formula.class_terms(counts[model] + 1e-4 * (np.arange(3) == index)[:, None], classes)
                rise, growth = 1e4 * (moved[0] - numerator), 1e4 * (moved[1] - denominator)
                if self.formula.averages_classes:
                    slopes[count] += sign * rise / present
                else:
                    slopes[count] += sign * (rise - growth * numerator.sum() / denominator.sum()) / denominator.sum()
        return slopes

    def _effects(self, rows: Ints, slopes: Floats) -> Floats:
        """Each row's influence on the gap, for each label."""
        first, second, positions = self.first[rows], self.second[rows], np.arange(len(rows))
        effects = slopes[0] + (slopes[2, first] + slopes[4, second])[:, None]
        effects[positions, first] += slopes[1, first]
        effects[positions, second] += slopes[3, second]
        return effects

    def _counts(self, rows: Ints, labels: Floats) -> Floats:
        """The five counts of each class over these rows. `labels` has each row's share of each class."""
        counts, whole = [labels.sum(axis=0)], labels.sum(axis=1)
        for predicted in (self.first[rows], self.second[rows]):
            counts += [
                np.bincount(predicted, amounts, self.size + 1)
                for amounts in (labels[np.arange(len(rows)), predicted], whole)
            ]
        return np.array(counts)

    def _probabilities(self, rows: Ints) -> Floats:
        return np.column_stack([self.label_model(rows), np.zeros(len(rows))])

    def _smoothed(self, rows: Ints, probabilities: Floats) -> Floats:
        """The probabilities, moved a little towards either model's prediction and towards the class frequencies."""
        smoothed, positions = (1 - _SMOOTHING) * probabilities, np.arange(len(rows))
        for predicted in (self.first[rows], self.second[rows]):
            smoothed[positions, predicted] += 0.45 * _SMOOTHING * (predicted < self.size)
        return smoothed + (1 - smoothed.sum(axis=1, keepdims=True)) * self.expected[0] / self.expected[0].sum()

    def _blocks(self) -> Iterator[Ints]:
        rows, step = len(self.first), max(_BLOCK_VALUES // self.size, 1)
        return (np.arange(start, min(start + step, rows)) for start in range(0, rows, step))


def _row_dot(left: Floats, right: Floats) -> Floats:
    return np.einsum("ij,ij->i", left, right)
