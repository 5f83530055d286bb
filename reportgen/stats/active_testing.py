"""Active testing: choose the rows of a pool whose labels say most about a gap, and estimate the gap from them.

docs/settle.md gives the method. Counts are the five of `Tally`: true rows, then each model's hits and predictions.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.stats.arrays import Bools, Floats, Ints, row_dot
from reportgen.stats.counts import CountFormula
from reportgen.stats.tally import HITS, OF_MODEL, PREDICTED, TRUE

# Labels that are no class: the labeller skipped the row, or marked it as out of scope.
SKIPPED, OUTSIDE = -1, -2
# In case the label model is wrong, this share of the labelling effort is spread uniformly over the rows.
_UNIFORM_SHARE = 0.1
# The weight with which its probabilities are smoothed, and the part of that which goes to each model's prediction.
_SMOOTHING, _TO_PREDICTION = 0.1, 0.45
# A sample can miss the few rows where it is far off, so the variance is at least this share of what it implies.
_MIN_VARIANCE_SHARE = 0.6
# A class's corrected count is used only if its standard error is under this share of it.
_MAX_RELATIVE_ERROR = 0.2
# Rows times classes that are in memory at once.
_BLOCK_VALUES = 100_000


@dataclass(frozen=True)
class PoolEstimate:
    """The gap over a whole pool, estimated from its labelled rows.

    `labelling_variance` is the variance due to labelling only some rows, and `dof` its degrees of freedom.
    `sampling_variance` is due to the pool being a sample itself; `row_sampling_variance` is the same without groups.
    `skipped_bounds` is how far the skipped rows could move the gap, down and up.
    """

    gap: float
    labelling_variance: float
    dof: float
    sampling_variance: float
    row_sampling_variance: float
    skipped_bounds: tuple[float, float]


@dataclass(frozen=True)
class Pool:
    """Two models' predictions on unlabelled rows, where `n_classes` stands for a prediction that is no class.

    `label_model` gives the probability of each class for some rows. `can_move_gap` marks the rows whose label can move
    the
    gap.
    """

    first: Ints
    second: Ints
    n_classes: int
    label_model: Callable[[Ints], Floats]
    formula: CountFormula
    can_move_gap: Bools

    @cached_property
    def expected_counts(self) -> Floats:
        return sum(
            (self._counts(rows, self._probabilities(rows)) for rows in self._blocks()),
            np.zeros((5, self.n_classes + 1)),
        )

    @cached_property
    def spread(self) -> Floats:
        """The standard deviation of each row's influence on the gap, over the labels that it may have."""
        slopes, parts = self._planned_slopes, []
        for rows in self._blocks():
            probabilities, effects = self._smoothed(rows, self._probabilities(rows)), self._effects(rows, slopes)
            parts.append(row_dot(probabilities, (effects - row_dot(probabilities, effects)[:, None]) ** 2) ** 0.5)
        return np.concatenate(parts) * self.can_move_gap

    @cached_property
    def priority(self) -> Floats:
        """Each row's share of the labelling effort, mostly in proportion to its spread (Neyman allocation)."""
        uniform = self.can_move_gap / self.can_move_gap.sum()
        return (
            (1 - _UNIFORM_SHARE) * self.spread / self.spread.sum() + _UNIFORM_SHARE * uniform
            if self.spread.any()
            else uniform
        )

    def sampling_keys(self, rng: np.random.Generator) -> Floats:
        """A random key for each row. Rows are labelled from the smallest key up (priority sampling).

        Once all keys under a cutoff are taken, a row's inclusion probability is its priority times that cutoff.
        """
        draws = rng.random(len(self.first))
        return np.divide(draws, self.priority, out=np.full(len(draws), np.inf), where=self.can_move_gap)

    def labels_and_variance(self, cutoff: float) -> tuple[float, float]:
        """The rows taken up to this cutoff, and the variance that remains if the label model is right."""
        probabilities = np.minimum(self.priority[self.can_move_gap] * cutoff, 1)
        return float(probabilities.sum()), float(self.spread[self.can_move_gap] ** 2 @ (1 / probabilities - 1))

    def variances(self, truth: Ints) -> tuple[float, float]:
        """The gap's variance times the number of labels, given every label: for random rows, and for chosen ones."""
        random, chosen = 0.0, 0.0
        for rows in (block[self.can_move_gap[block]] for block in self._blocks()):
            effects = self._effects(rows, self._planned_slopes)
            true_effects = effects[np.arange(len(rows)), truth[rows]]
            random += len(truth) * true_effects @ true_effects
            chosen += (true_effects - row_dot(self._probabilities(rows), effects)) ** 2 @ (1 / self.priority[rows])
        return random, chosen

    def estimate(self, rows: Ints, labels: Ints, inclusion: Floats, groups: Ints) -> PoolEstimate:
        """A doubly robust estimate: the label model's gap, corrected by its errors on the labelled rows.

        Each error is weighted by its inverse inclusion probability. A rare class's corrected counts are too noisy to
        divide by, so there the correction is one linear step.
        """
        probabilities, weights, skipped = self._probabilities(rows), 1 / inclusion, labels == SKIPPED
        observed = np.where(skipped[:, None], probabilities, labels[:, None] == np.arange(self.n_classes + 1))
        filled = self.expected_counts + self._counts(rows, observed - probabilities)
        corrected = filled + self._counts(rows, (observed - probabilities) * (weights - 1)[:, None])
        is_steady = (probabilities * (1 - probabilities)).T @ (weights - 1) ** 2 < (
            filled[TRUE] * _MAX_RELATIVE_ERROR
        ) ** 2
        counts = np.where(is_steady & (corrected[TRUE] > filled[TRUE] * _MAX_RELATIVE_ERROR), corrected, filled).clip(0)
        classes_present = np.where(observed[~skipped].any(axis=0), 1, -np.expm1(-counts[TRUE])).sum()
        slopes = self._slopes(counts, classes_present)
        gap = self._gap(counts, classes_present) + (slopes * (corrected - counts)).sum()

        effects, excess = self._effects(rows, slopes), weights**2 - weights
        true_effects, residuals = row_dot(observed, effects), effects - row_dot(probabilities, effects)[:, None]
        smoothed = row_dot(self._smoothed(rows, probabilities), residuals**2) @ excess
        variance_terms = row_dot(observed, residuals) ** 2 * excess
        # A class's only row has no first-order influence, so the two models' slopes are exchanged to show its variance.
        permuted_effects = (
            true_effects - row_dot(observed, self._effects(rows, slopes[[*OF_MODEL[1], *OF_MODEL[0][1:]]]))
        ) / 2
        sums = np.bincount(np.unique(groups[rows], return_inverse=True)[1], permuted_effects * weights)
        skipped_effects = (residuals[:, :-1] * weights[:, None])[skipped]
        return PoolEstimate(
            gap=float(gap),
            labelling_variance=float(labelling_variance := max(variance_terms.sum(), _MIN_VARIANCE_SHARE * smoothed)),
            dof=float(max(2 * labelling_variance**2 / (variance_terms @ variance_terms), 2))
            if variance_terms.any()
            else np.inf,
            sampling_variance=float(max(sums @ sums - permuted_effects**2 @ excess, permuted_effects**2 @ weights)),
            row_sampling_variance=float(true_effects**2 @ weights),
            skipped_bounds=(float(skipped_effects.min(axis=1).sum()), float(skipped_effects.max(axis=1).sum())),
        )

    def _gap(self, counts: Floats, classes_present: float) -> float:
        first, second = (self.formula.class_terms(counts[model], np.arange(self.n_classes + 1)) for model in OF_MODEL)
        scores = [
            numerator.sum() / (classes_present if self.formula.averages_classes else max(denominator.sum(), 1e-9))
            for numerator, denominator in (first, second)
        ]
        return float(scores[1] - scores[0])

    @cached_property
    def _planned_slopes(self) -> Floats:
        """The slopes at the expected counts.

        Half a row is added to each class, since a rare one moves in whole rows.
        """
        return self._slopes(
            self.expected_counts + 0.5 * (np.arange(5) == TRUE)[:, None], -np.expm1(-self.expected_counts[TRUE]).sum()
        )

    def _slopes(self, counts: Floats, classes_present: float) -> Floats:
        """The derivative of the gap with respect to each count, by finite differences."""
        counts, classes, slopes = counts.copy(), np.arange(self.n_classes + 1), np.zeros_like(counts)
        counts[TRUE] = np.append(np.maximum(counts[TRUE, :-1], 1), 0)
        for sign, model in zip((-1, 1), OF_MODEL, strict=True):
            numerator, denominator = self.formula.class_terms(counts[model], classes)
            for index, count in enumerate(model):
                moved = self.formula.class_terms(counts[model] + 1e-4 * (np.arange(3) == index)[:, None], classes)
                rise, growth = 1e4 * (moved[0] - numerator), 1e4 * (moved[1] - denominator)
                if self.formula.averages_classes:
                    slopes[count] += sign * rise / classes_present
                else:
                    slopes[count] += sign * (rise - growth * numerator.sum() / denominator.sum()) / denominator.sum()
        return slopes

    def _effects(self, rows: Ints, slopes: Floats) -> Floats:
        """Each row's influence on the gap, for each label."""
        first, second, positions = self.first[rows], self.second[rows], np.arange(len(rows))
        effects = slopes[TRUE] + (slopes[PREDICTED[0], first] + slopes[PREDICTED[1], second])[:, None]
        effects[positions, first] += slopes[HITS[0], first]
        effects[positions, second] += slopes[HITS[1], second]
        return effects

    def _counts(self, rows: Ints, labels: Floats) -> Floats:
        """The five counts of each class over these rows. `labels` has each row's share of each class."""
        counts, whole = [labels.sum(axis=0)], labels.sum(axis=1)
        for predicted in (self.first[rows], self.second[rows]):
            counts += [
                np.bincount(predicted, amounts, self.n_classes + 1)
                for amounts in (labels[np.arange(len(rows)), predicted], whole)
            ]
        return np.array(counts)

    def _probabilities(self, rows: Ints) -> Floats:
        return np.column_stack([self.label_model(rows), np.zeros(len(rows))])

    def _smoothed(self, rows: Ints, probabilities: Floats) -> Floats:
        """The probabilities, moved a little towards either model's prediction and towards the class frequencies."""
        smoothed, positions = (1 - _SMOOTHING) * probabilities, np.arange(len(rows))
        for predicted in (self.first[rows], self.second[rows]):
            smoothed[positions, predicted] += _TO_PREDICTION * _SMOOTHING * (predicted < self.n_classes)
        return (
            smoothed
            + (1 - smoothed.sum(axis=1, keepdims=True)) * self.expected_counts[TRUE] / self.expected_counts[TRUE].sum()
        )

    def _blocks(self) -> Iterator[Ints]:
        rows, step = len(self.first), max(_BLOCK_VALUES // self.n_classes, 1)
        return (np.arange(start, min(start + step, rows)) for start in range(0, rows, step))
