"""Two models' predictions reduced to counts, from which every resample is one sparse product."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import scipy

from reportgen.stats.arrays import Floats, Ints
from reportgen.stats.counts import CountFormula
from reportgen.stats.resampling import chunks, coin_flips, hash_codes, renumber

# The five counts of a class are its true rows, then each model's hits and predictions. These are their positions.
TRUE, HITS, PREDICTED = 0, (1, 3), (2, 4)
# For each model, the three counts that a formula takes.
OF_MODEL = ([TRUE, HITS[0], PREDICTED[0]], [TRUE, HITS[1], PREDICTED[1]])


@dataclass(frozen=True)
class Tally:
    """Two models' counts for each class, by group.

    Groups whose rows have the same true classes, predictions and weights share a pattern, and `repeats` counts the
    groups of each. Entry i says that a group with `pattern[i]` adds `counts[:, i]` to the class `label[i]`.
    """

    classes: int
    repeats: Ints
    pattern_of_group: Ints
    pattern: Ints
    label: Ints
    counts: Floats

    @classmethod
    def of(
        cls, truth: Ints, first: Ints, second: Ints, *, groups: Ints, classes: int, weights: Floats | None = None
    ) -> Tally:
        groups = renumber(groups)
        cell = renumber((truth * classes + first) * classes + second)
        if weights is None:
            weights = np.ones(len(truth))
        else:
            cell = renumber(renumber(weights) * len(truth) + cell)
        signature = np.zeros(groups.max() + 1, np.uint64)
        np.add.at(signature, groups, hash_codes(cell))
        pattern_of_group = renumber(signature)
        repeats = np.bincount(pattern_of_group)
        example = np.empty(len(repeats), np.intp)
        example[pattern_of_group] = np.arange(len(signature))

        rows = np.flatnonzero(example[pattern_of_group[groups]] == groups)
        labels = np.stack([truth[rows], first[rows], second[rows]])
        flat, keys = pd.factorize((pattern_of_group[groups[rows]] * classes + labels).ravel())
        entry, weight = flat.reshape(3, -1), weights[rows]
        additions = (
            (entry[0], weight),
            (entry[0], weight * (labels[1] == labels[0])),
            (entry[1], weight),
            (entry[0], weight * (labels[2] == labels[0])),
            (entry[2], weight),
        )
        counts = np.stack([np.bincount(index, amount, len(keys)) for index, amount in additions])
        return cls(classes, repeats, pattern_of_group, keys // classes, keys % classes, counts)

    @property
    def n_groups(self) -> int:
        return len(self.pattern_of_group)

    @cached_property
    def totals(self) -> Floats:
        """The five counts of every class."""
        return self._totals(self.repeats)

    def scores(self, formula: CountFormula) -> Floats:
        return _both(formula, self.totals)

    def resampled_scores(self, formula: CountFormula, repeats: Iterable[np.ndarray]) -> Floats:
        """Both scores, as 2 by draws, for other numbers of each pattern.

        `repeats` yields batches of draws by patterns.
        """
        matrix = self._matrix(self.counts)
        batches = ((matrix @ batch.T).T.reshape(len(batch), 5, -1).swapaxes(0, 1) for batch in repeats)
        return np.hstack([_both(formula, totals) for totals in batches])

    def bootstrap(self, formula: CountFormula, draws: int, rng: np.random.Generator) -> Floats:
        patterns = len(self.repeats)

        def resamples(size: int) -> Ints:
            # Drawing a pattern's count costs about as much as drawing ten groups.
            if self.n_groups > 10 * patterns:
                return rng.multinomial(self.n_groups, self.repeats / self.n_groups, size)
            drawn = (self.pattern_of_group[rng.integers(self.n_groups, size=self.n_groups)] for _ in range(size))
            return np.array([np.bincount(patterns_drawn, minlength=patterns) for patterns_drawn in drawn], dtype=float)

        return self.resampled_scores(formula, map(resamples, chunks(draws, patterns + 5 * self.classes)))

    def permutation_null(self, formula: CountFormula, draws: int, rng: np.random.Generator) -> Floats:
        """Draws of the gap when each group's two sets of predictions are exchanged at random (a paired permutation
        test).
        """
        change = self.counts[OF_MODEL[1][1:]] - self.counts[OF_MODEL[0][1:]]
        differ = np.unique(self.pattern[change.any(axis=0)])
        # The classes that no swap touches add the same to every draw.
        moving = np.unique(self.label[change.any(axis=0)])
        still = np.setdiff1d(np.arange(self.classes), moving, assume_unique=True)
        matrix = self._matrix(change)[np.concatenate([moving, moving + self.classes])][:, differ]

        def score(model: list[int], moved: Floats) -> Floats:
            totals = self.totals[model]
            counts = (totals[0, moving, None], *(totals[1:, moving, None] + moved))
            varied, fixed = formula.class_terms(counts, moving[:, None]), formula.class_terms(totals[:, still], still)
            return formula.combine(*(one.sum(axis=0) + other.sum() for one, other in zip(varied, fixed, strict=True)))

        gaps = []
        for size in chunks(draws, len(differ) + 2 * self.classes):
            moved = (matrix @ coin_flips(self.repeats[differ], size, rng)).reshape(2, len(moving), size)
            gaps.append(score(OF_MODEL[1], -moved) - score(OF_MODEL[0], moved))
        return np.concatenate(gaps)

    def jackknife_variance(self, formula: CountFormula, repeats: Ints | None = None) -> float:
        """The variance of the gap, by leaving out one group at a time. `repeats` restricts it to a subsample."""
        totals = self.totals if repeats is None else self._totals(repeats)
        repeats = self.repeats if repeats is None else repeats
        without = np.maximum(totals[:, self.label] - self.counts, 0)
        scores = []
        for model in OF_MODEL:
            whole = formula.class_terms(totals[model], np.arange(self.classes))
            less = formula.class_terms(without[model], self.label)
            sums = (
                part.sum() + np.bincount(self.pattern, reduced - part[self.label], len(repeats))
                for part, reduced in zip(whole, less, strict=True)
            )
            scores.append(np.nan_to_num(formula.combine(*sums)))
        gaps, groups = scores[1] - scores[0], repeats.sum()
        return float((groups - 1) / groups * repeats @ (gaps - repeats @ gaps / groups) ** 2)

    def _totals(self, repeats: Ints) -> Floats:
        return np.stack([np.bincount(self.label, row * repeats[self.pattern], self.classes) for row in self.counts])

    def _matrix(self, counts: Floats) -> scipy.sparse.csr_array:
        part, entry = np.nonzero(counts)
        return scipy.sparse.csr_array(
            (counts[part, entry], (part * self.classes + self.label[entry], self.pattern[entry])),
            shape=(len(counts) * self.classes, len(self.repeats)),
        )


def _both(formula: CountFormula, totals: Floats) -> Floats:
    return np.stack([formula(*(totals[count] for count in model)) for model in OF_MODEL])
