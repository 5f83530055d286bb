"""Settle a comparison on a pool of rows by labelling those that matter."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal

import numpy as np

from reportgen.diagnostics.comparison import Comparison
from reportgen.diagnostics.gap import Gap
from reportgen.diagnostics.pair.label_model import LabelModel
from reportgen.record import Interval
from reportgen.stats.active_testing import SKIPPED, Pool, PoolEstimate
from reportgen.stats.arrays import Floats, Ints
from reportgen.stats.interim import critical_value
from reportgen.stats.means import ALPHA, Estimate, critical_z, effective_groups
from reportgen.stats.metrics import MetricName

# The interim analyses that `settle` allows for, unless the spec sets `decision.looks`.
INTERIM_ANALYSES = 5
# The memo's estimate is for a pool of this many times the random rows that would be needed.
POOL_FACTOR = 5
# The label model is fitted again once the pool has this many labels.
_MIN_TO_REFIT = 30
# Past the wait of any row that can be drawn.
_EVERY_ROW = 1e300


class InterimResult(Gap):
    """The gap on the whole pool, at one interim analysis. `ci` is valid across all of them.

    The verdict rests on `ci_beyond_pool`, which also allows for the pool being a sample of rows or groups.
    `random_labels` would give as narrow a `ci`. `more_labels` are likely to settle it if the gap is as it now seems;
    it is null where it is settled, or where this pool could not.
    """

    metric: MetricName
    ci_beyond_pool: Interval
    rows: int
    groups: int
    labels: int
    skipped: int
    look: int
    looks: int
    random_labels: int
    more_labels: int | None
    state: Literal["settled", "open", "out_of_looks", "out_of_rows"]


def fit_label_model(comparison: Comparison) -> LabelModel:
    """Fit the label model on the memo's own labelled rows."""
    evidence = comparison.evidence
    rows = evidence.rng("guess").permutation(len(evidence.truth))
    return LabelModel.fit(comparison.pair, rows, evidence.truth[rows], (evidence.task.support + 0.5).tolist())


def pool_of(comparison: Comparison, guess: LabelModel) -> Pool:
    """The comparison's rows as a pool. Where the models agree, no label moves a gap in accuracy, unless it takes the
    row out of scope.
    """
    pair, evidence = comparison.pair, comparison.evidence
    is_idle = comparison.metric == "accuracy" and evidence.settings.decision.out_of_scope is None
    can_move_gap = pair.differ if is_idle else np.ones(len(pair.differ), bool)
    first, second = (model.predicted for model in pair.models)
    return Pool(first, second, len(evidence.classes), partial(guess.chances, pair), comparison.formula, can_move_gap)


def chosen_share(comparison: Comparison) -> float | None:
    """How many labels `settle` needs for each random label, allowing for its interim analyses and a finite pool."""
    if not comparison.definition.can_settle or comparison.weights is not None or not comparison.pair.differ.any():
        return None
    random, chosen = pool_of(comparison, fit_label_model(comparison)).variances(comparison.evidence.truth)
    stricter = (critical_value([1], INTERIM_ANALYSES) / critical_z(ALPHA)) ** 2
    return min(chosen / random * stricter / (1 - stricter / POOL_FACTOR), 1.0) if random and chosen else None


def _widened(variance: float, dof: float) -> float:
    """Inflate a variance for being an estimate itself: by Student's t, at about the alpha of one interim analysis."""
    return variance * (Estimate(0, 1, dof).half_width(ALPHA / 3) / critical_z(ALPHA / 3)) ** 2


@dataclass(frozen=True)
class Settling:
    """`comparison` is on the pool, whose labels it does not know."""

    comparison: Comparison
    guess: LabelModel
    margin: float
    looks: int = INTERIM_ANALYSES

    @cached_property
    def pool(self) -> Pool:
        return pool_of(self.comparison, self.guess)

    def next_round(self, taken: Ints, size: int, rng: np.random.Generator) -> tuple[Ints, float]:
        """More rows in random order, and the wait by which all are taken. Every round must get the same `rng`."""
        waits = self.pool.sampling_keys(rng)
        waits[taken] = np.inf
        order = np.argsort(waits)[: size + 1]
        order = order[np.isfinite(waits[order])]
        return rng.permutation(order[:size]), float(waits[order[size]]) if len(order) > size else _EVERY_ROW

    def analyse(self, rows: Ints, labels: Ints, waits: Sequence[float]) -> InterimResult:
        """Analyse the labels so far. `waits` has the wait at which each round ended."""
        comparison, known, groups = self.comparison, labels >= 0, self.comparison.evidence.groups
        guess = self.guess
        if known.sum() >= _MIN_TO_REFIT:
            guess = LabelModel.fit(comparison.pair, rows[known], labels[known], guess.frequencies)
        chances = np.minimum(self.pool.priority[rows] * waits[-1], 1)
        estimate = pool_of(comparison, guess).estimate(rows, labels, chances, groups)
        z = critical_value([self.pool.labels_and_variance(wait)[1] for wait in waits], self.looks)
        # Few groups show their spread poorly, and no pool rules out a difference on the next three rows.
        sampling_variance = (
            _widened(estimate.sampling_variance, max(effective_groups(groups), 2) - 1) + (3 / z / len(groups)) ** 2
        )
        estimate = replace(estimate, labelling_variance=_widened(estimate.labelling_variance, estimate.dof))
        ci, beyond = (
            (
                estimate.gap + estimate.skipped_bounds[0] - z * variance**0.5,
                estimate.gap + estimate.skipped_bounds[1] + z * variance**0.5,
            )
            for variance in (estimate.labelling_variance, estimate.labelling_variance + sampling_variance)
        )
        gap = Gap(pair=comparison.pair.names, gap=estimate.gap, margin=self.margin).with_interval(*beyond, ALPHA)
        is_last = len(waits) >= self.looks
        is_open = gap.verdict == "inconclusive"
        return InterimResult(
            **dict(gap) | {"ci": ci},
            metric=comparison.metric,
            rows=len(groups),
            ci_beyond_pool=beyond,
            groups=groups.max() + 1,
            labels=(labels != SKIPPED).sum(),
            skipped=(labels == SKIPPED).sum(),
            look=len(waits),
            looks=self.looks,
            random_labels=round(
                len(groups)
                * (estimate.row_sampling_variance + 1e-300)
                / (estimate.row_sampling_variance + estimate.labelling_variance + 1e-300)
            ),
            more_labels=self._more_labels(estimate, sampling_variance, z, waits[-1]) if is_open else None,
            state="settled"
            if not is_open
            else "out_of_rows"
            if waits[-1] == _EVERY_ROW
            else "out_of_looks"
            if is_last
            else "open",
        )

    def _more_labels(self, estimate: PoolEstimate, sampling_variance: float, z: float, wait: float) -> int | None:
        """How many more labels would put the interval clear of 0 or inside the margin, with a sixth to spare."""
        room = (max(abs(estimate.gap), self.margin - abs(estimate.gap)) / 1.2 / z) ** 2 - sampling_variance
        now, noise = self.pool.labels_and_variance(wait)
        if room <= 0 or not noise:
            return None
        waits: Floats = wait * 1.15 ** np.arange(1, 80)
        later = (self.pool.labels_and_variance(wait) for wait in waits)
        return next(
            (max(round(rows - now), 1) for rows, left in later if estimate.labelling_variance * left / noise <= room),
            None,
        )
