"""Choose the rows of a pool whose labels say most about a gap, and estimate the gap from them.

docs/settle.md gives the method. Counts are the five of `Tally`: true rows, then each model's hits and predictions.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.counts import CountFormula

SKIPPED, OUTSIDE = -1, -2
# In case the guess is wrong: the share of the labels that is spread evenly, and that of the guess which is doubted.
_EVEN, _DOUBT = 0.1, 0.1
# A sample can miss the few rows where the guess is far off, so its noise is at least this part of the doubted guess's.
_MIN_NOISE = 0.6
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
    """Two models' answers, with `size` for one that is no class. `guess` gives some rows' chances of each class.

    `matters` marks the rows whose label can move the gap.
    """

    first: Ints
    second: Ints
    size: int
    guess: Callable[[Ints], Floats]
    formula: CountFormula
    matters: Bools

    @cached_property
    def expected(self) -> Floats:
        return sum((self._counts(rows, self._chances(rows)) for rows in self._blocks()), np.zeros((5, self.size + 1)))

    @cached_property
    def spread(self) -> Floats:
        """Of each row's influence on the gap, over the labels that it may have."""
        slopes, parts = self._planned_slopes, []
        for rows in self._blocks():
            chances, effects = self._doubted(rows, self._chances(rows)), self._effects(rows, slopes)
            parts.append(_row_dot(chances, (effects - _row_dot(chances, effects)[:, None]) ** 2) ** 0.5)
        return np.concatenate(parts) * self.matters

    @cached_property
    def priority(self) -> Floats:
        """They add up to 1."""
        even = self.matters / self.matters.sum()
        return (1 - _EVEN) * self.spread / self.spread.sum() + _EVEN * even if self.spread.any() else even

    def waits(self, rng: np.random.Generator) -> Floats:
        """Rows are labelled from the shortest wait up (priority sampling).

        Once all under some wait are taken, a row's chance of being among them was its priority times that wait.
        """
        draws = rng.random(len(self.first))
        return np.divide(draws, self.priority, out=np.full(len(draws), np.inf), where=self.matters)

    def planned(self, wait: float) -> tuple[float, float]:
        """The rows that are taken by then, and the noise that they leave if the guess is right."""
        chances = np.minimum(self.priority[self.matters] * wait, 1)
        return float(chances.sum()), float(self.spread[self.matters] ** 2 @ (1 / chances - 1))

    def variances(self, truth: Ints) -> tuple[float, float]:
        """With every label known: the gap's variance times the labels, for random rows and for chosen ones."""
        random, chosen = 0.0, 0.0
        for rows in (each[self.matters[each]] for each in self._blocks()):
            effects = self._effects(rows, self._planned_slopes)
            own = effects[np.arange(len(rows)), truth[rows]]
            random += len(truth) * own @ own
            chosen += (own - _row_dot(self._chances(rows), effects)) ** 2 @ (1 / self.priority[rows])
        return random, chosen

    def estimate(self, rows: Ints, labels: Ints, chances_taken: Floats, groups: Ints) -> PoolEstimate:
        """The guess for every row, corrected by its errors on the labelled ones, each weighted by its inverse chance.

        A rare class's corrected counts are too noisy to divide by, so there the correction is one linear step.
        """
        chances, weights, skipped = self._chances(rows), 1 / chances_taken, labels == SKIPPED
        known = np.where(skipped[:, None], chances, labels[:, None] == np.arange(self.size + 1))
        filled = self.expected + self._counts(rows, known - chances)
        corrected = filled + self._counts(rows, (known - chances) * (weights - 1)[:, None])
        is_steady = (chances * (1 - chances)).T @ (weights - 1) ** 2 < (filled[0] / 5) ** 2
        counts = np.where(is_steady & (corrected[0] > filled[0] / 5), corrected, filled).clip(0)
        present = np.where(known[~skipped].any(axis=0), 1, -np.expm1(-counts[0])).sum()
        slopes = self._slopes(counts, present)
        gap = self._gap(counts, present) + (slopes * (corrected - counts)).sum()

        effects, excess = self._effects(rows, slopes), weights**2 - weights
        own, surprises = _row_dot(known, effects), effects - _row_dot(chances, effects)[:, None]
        doubted = _row_dot(self._doubted(rows, chances), surprises**2) @ excess
        misses = _row_dot(known, surprises) ** 2 * excess
        # A class's only row has no influence to first order, yet decides its score. Swapping its answers shows that.
        swings = (own - _row_dot(known, self._effects(rows, slopes[[0, 3, 4, 1, 2]]))) / 2
        sums = np.bincount(np.unique(groups[rows], return_inverse=True)[1], swings * weights)
        open_ends = (surprises[:, :-1] * weights[:, None])[skipped]
        return PoolEstimate(
            gap=float(gap),
            noise=float(noise := max(misses.sum(), _MIN_NOISE * doubted)),
            dof=float(max(2 * noise**2 / (misses @ misses), 2)) if misses.any() else np.inf,
            sampling_variance=float(max(sums @ sums - swings**2 @ excess, swings**2 @ weights)),
            row_sampling_variance=float(own**2 @ weights),
            unknown=(float(open_ends.min(axis=1).sum()), float(open_ends.max(axis=1).sum())),
        )

    def _gap(self, counts: Floats, present: float) -> float:
        first, second = (
            self.formula.class_terms(counts[own], np.arange(self.size + 1)) for own in ([0, 1, 2], [0, 3, 4])
        )
        scores = [
            above.sum() / (present if self.formula.averages_classes else max(below.sum(), 1e-9))
            for above, below in (first, second)
        ]
        return float(scores[1] - scores[0])

    @cached_property
    def _planned_slopes(self) -> Floats:
        """Half a row is added to each class, since a rare one's score moves in whole rows."""
        return self._slopes(self.expected + 0.5 * (np.arange(5) == 0)[:, None], -np.expm1(-self.expected[0]).sum())

    def _slopes(self, counts: Floats, present: float) -> Floats:
        """Of the gap, in each count."""
        counts, classes, slopes = counts.copy(), np.arange(self.size + 1), np.zeros_like(counts)
        counts[0] = np.append(np.maximum(counts[0, :-1], 1), 0)
        for sign, own in ((-1, [0, 1, 2]), (1, [0, 3, 4])):
            above, below = self.formula.class_terms(counts[own], classes)
            for at, count in enumerate(own):
                moved = self.formula.class_terms(counts[own] + 1e-4 * (np.arange(3) == at)[:, None], classes)
                rise, growth = 1e4 * (moved[0] - above), 1e4 * (moved[1] - below)
                if self.formula.averages_classes:
                    slopes[count] += sign * rise / present
                else:
                    slopes[count] += sign * (rise - growth * above.sum() / below.sum()) / below.sum()
        return slopes

    def _effects(self, rows: Ints, slopes: Floats) -> Floats:
        """Each row's influence on the gap, for each label."""
        first, second, each = self.first[rows], self.second[rows], np.arange(len(rows))
        effects = slopes[0] + (slopes[2, first] + slopes[4, second])[:, None]
        effects[each, first] += slopes[1, first]
        effects[each, second] += slopes[3, second]
        return effects

    def _counts(self, rows: Ints, labels: Floats) -> Floats:
        """`labels` has each row's share of each class."""
        counts, whole = [labels.sum(axis=0)], labels.sum(axis=1)
        for answers in (self.first[rows], self.second[rows]):
            counts += [
                np.bincount(answers, each, self.size + 1) for each in (labels[np.arange(len(rows)), answers], whole)
            ]
        return np.array(counts)

    def _chances(self, rows: Ints) -> Floats:
        return np.column_stack([self.guess(rows), np.zeros(len(rows))])

    def _doubted(self, rows: Ints, chances: Floats) -> Floats:
        """Moved a little towards either model's answer, and towards any class."""
        doubted, each = (1 - _DOUBT) * chances, np.arange(len(rows))
        for answers in (self.first[rows], self.second[rows]):
            doubted[each, answers] += 0.45 * _DOUBT * (answers < self.size)
        return doubted + (1 - doubted.sum(axis=1, keepdims=True)) * self.expected[0] / self.expected[0].sum()

    def _blocks(self) -> Iterator[Ints]:
        rows, step = len(self.first), max(_BLOCK_VALUES // self.size, 1)
        return (np.arange(start, min(start + step, rows)) for start in range(0, rows, step))


def _row_dot(left: Floats, right: Floats) -> Floats:
    return np.einsum("ij,ij->i", left, right)
