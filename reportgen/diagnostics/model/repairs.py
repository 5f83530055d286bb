"""Find a relabelling of a model's outputs that restores its accuracy.

A mapping gives, for each output position, the position of the class that it really stands for.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import scipy

from reportgen.stats.arrays import Floats, Ints
from reportgen.stats.graph import components
from reportgen.stats.means import Estimate, mean_estimate
from reportgen.stats.resampling import renumber

Cause = Literal[
    "shift",
    "sorted_by_name",
    "numbers_sorted_as_text",
    "sorted_by_frequency",
    "first_appearance",
    "slide",
    "swap",
    "unknown",
]

# In standard errors, tuned by simulation. Relabelling a sound model loses rows, so a repair needs fewer.
CLEAR_Z = 3.0
# The z that a repair needs on the half that did not find it: one-sided, at 10%.
_CONFIRMED_Z = 1.28
# The z that it needs on both halves together.
_AFTER_SEARCH_Z = 2.3
# A simpler repair is preferred unless it is this many standard errors worse.
_WORSE_Z = 2.0
# The z that a repair needs when it was found from the scores.
_BY_SCORES_Z = 3.5
# The fewest rows that such a repair must move.
_MIN_MOVED = 5


@dataclass(frozen=True)
class OutputPositions:
    """Output positions of the true and predicted class on some rows."""

    truth: Ints
    predicted: Ints
    groups: Ints
    size: int

    def take(self, rows: Ints) -> OutputPositions:
        return OutputPositions(self.truth[rows], self.predicted[rows], self.groups[rows], self.size)

    def joined(self, other: OutputPositions) -> OutputPositions:
        pairs = ((self.truth, other.truth), (self.predicted, other.predicted), (self.groups, other.groups))
        truth, predicted, groups = map(np.concatenate, pairs)
        return OutputPositions(truth, predicted, groups, self.size)

    def shares(self) -> tuple[Floats, Floats]:
        """Each position's share of the predictions, and of the labels."""
        given, true = (
            np.bincount(labels, minlength=self.size) / len(labels) for labels in (self.predicted, self.truth)
        )
        return given, true

    def hits(self, mapping: Ints) -> Floats:
        return (mapping[self.predicted] == self.truth).astype(float)

    def beyond_chance(self, mapping: Ints) -> Floats:
        """Each row's contribution to the accuracy above chance agreement, as in Cohen's kappa."""
        predicted_class = mapping[self.predicted]
        given, true = replace(self, predicted=predicted_class).shares()
        return self.hits(mapping) - true[predicted_class] - given[self.truth] + true @ given

    def lead(self, mapping: Ints, other: Ints) -> Estimate:
        return mean_estimate(self.hits(mapping) - self.hits(other), self.groups)


@dataclass(frozen=True)
class Repair:
    cause: Cause
    mapping: Ints


def find_repair(search: OutputPositions, judge: OutputPositions, usual: Sequence[Repair]) -> Repair | None:
    """The simplest repair that is confirmed on the rows that did not find it."""
    size = search.size
    counts = np.bincount(search.predicted * size + search.truth, minlength=size * size).reshape(size, size)
    simple = _simple(counts, usual)
    best = max(simple, key=lambda repair: search.hits(repair.mapping).sum())
    simplest = next(repair for repair in simple if search.lead(best.mapping, repair.mapping).z < _WORSE_Z)
    holding = [
        repair
        for repair in (simplest, best, _assignment(counts, search))
        if _is_confirmed(repair.mapping, search, judge)
    ]
    if not holding:
        return None
    strongest = max(holding, key=lambda repair: judge.hits(repair.mapping).sum())
    return next(repair for repair in holding if judge.lead(strongest.mapping, repair.mapping).z < _WORSE_Z)


def repair_by_scores(logits: Floats, known: OutputPositions, usual: Sequence[Repair]) -> Repair | None:
    """Find a repair from the scores, for classes that are too rare to show in the predictions.

    Each row of a class still lifts the score of the output that stands for it.
    """
    apart = np.unique(known.groups, return_index=True)[1]
    lift = logits[apart] - logits[apart].mean(axis=1, keepdims=True)
    truth = known.truth[apart]
    same = np.arange(known.size)
    # Scores have long tails, and no single row may decide.
    lift = np.clip((lift - lift.mean(axis=0)) / np.maximum(lift.std(axis=0), 1e-9), -CLEAR_Z, CLEAR_Z)
    lift -= lift.mean(axis=0)
    sums = np.zeros((known.size, known.size))
    np.add.at(sums.T, truth, lift)
    best = max(_simple(sums, usual), key=lambda repair: sums[same, repair.mapping].sum())
    moved, output, shares = best.mapping != same, np.argsort(best.mapping), np.bincount(truth, minlength=known.size)

    def evidence(values: Floats) -> float:
        """The sum of each row's value for its true class, in standard errors of what shuffled labels would give."""
        variance = (values**2 @ shares / len(truth) - (values @ shares / len(truth)) ** 2).sum()
        return float(values[np.arange(len(truth)), truth].sum() / np.sqrt(variance + 1e-9))

    gain, elsewhere = evidence(lift[:, output] - lift), evidence(lift[:, output] * moved)
    searched = np.sqrt(2 * np.log(known.size**2 / 2))
    holds = gain >= _BY_SCORES_Z and elsewhere >= max(searched, CLEAR_Z) and evidence(lift * moved) < elsewhere / 3
    return best if holds and moved[truth].sum() >= _MIN_MOVED and known.lead(best.mapping, same).value > 0 else None


def usual_orders(names: Sequence[str], counts: Ints, sequences: Sequence[Ints]) -> Iterator[Repair]:
    """Orders in which training code commonly numbers its classes."""
    positions = range(len(names))
    as_text = np.array(sorted(positions, key=str))
    yield Repair("numbers_sorted_as_text", as_text)
    yield Repair("numbers_sorted_as_text", np.argsort(as_text))
    yield Repair("sorted_by_name", np.array(sorted(positions, key=lambda index: names[index])))
    yield Repair("sorted_by_name", np.array(sorted(positions, key=lambda index: names[index].casefold())))
    yield Repair("sorted_by_frequency", np.argsort(-counts, kind="stable"))
    for sequence in sequences:
        seen = np.argsort(renumber(np.concatenate([sequence[sequence >= 0], positions]))[-len(names) :])
        yield Repair("sorted_by_frequency", seen[np.argsort(-counts[seen], kind="stable")])
        yield Repair("first_appearance", seen)


def _is_confirmed(mapping: Ints, search: OutputPositions, judge: OutputPositions) -> bool:
    """Whether the mapping beats both the model as it is and chance: on the judging half, and clearly on both."""
    same, both = np.arange(judge.size), search.joined(judge)
    for rows, needed in ((judge, _CONFIRMED_Z), (both, _AFTER_SEARCH_Z)):
        gain, skill = rows.hits(mapping) - rows.hits(same), rows.beyond_chance(mapping)
        if (
            min(mean_estimate(values, rows.groups).z for values in (gain, skill, skill - rows.beyond_chance(same)))
            < needed
        ):
            return False
    if mean_estimate(both.beyond_chance(same), both.groups).z < CLEAR_Z:
        return mean_estimate(judge.beyond_chance(mapping), judge.groups).z >= CLEAR_Z
    # A sound model that leans towards a neighbouring class loses many rows under the same relabelling.
    return bool(2 * (gain < 0).sum() <= (gain > 0).sum())


def _simple(counts: Ints | Floats, usual: Sequence[Repair]) -> list[Repair]:
    """The repairs that have a usual cause. Entry (i, j) of `counts` is the evidence that output i means class j."""
    return [_best_shift(counts), *usual, _best_swap(counts), _best_slide(counts)]


def _best_shift(counts: Ints | Floats) -> Repair:
    same = np.arange(len(counts))
    shifts = np.bincount(((same[:, None] - same) % len(same)).ravel(), counts.ravel())
    return Repair("shift", (same - 1 - shifts[1:].argmax()) % len(same))


def _best_swap(counts: Ints | Floats) -> Repair:
    gains = counts - np.diag(counts)[:, None]
    one, other = np.unravel_index((gains + gains.T).argmax(), gains.shape)
    mapping = np.arange(len(counts))
    mapping[[one, other]] = other, one
    return Repair("swap", mapping)


def _best_slide(counts: Ints | Floats) -> Repair:
    """One class stands in another place, and those between move along by one."""
    size, right = len(counts), np.diag(counts)
    above, below = np.diag(counts, 1) - right[:-1], np.diag(counts, -1) - right[1:]
    up, down = (np.cumulative_sum(gains_along, include_initial=True) for gains_along in (above, below))
    later, earlier = up[:, None] - up, down - down[:, None]
    # Entry (i, j) is the gain when output i really stands for class j.
    gains = counts - right[:, None] + np.tril(later) + np.triu(earlier)
    output, label = np.unravel_index(gains.argmax(), gains.shape)
    mapping = np.insert(np.delete(np.arange(size), label), output, label)
    return Repair("slide" if abs(output - label) > 1 else "swap", mapping)


def _assignment(counts: Ints, search: OutputPositions) -> Repair:
    """The best mapping of all (the Hungarian method).

    Where most outputs stay, cycles that only fit noise are dropped.
    """
    size = len(counts)
    same = np.arange(size)
    mapping = scipy.optimize.linear_sum_assignment(counts + 0.5 * np.eye(size), maximize=True)[1]
    cycle = components(same, mapping, size)
    won, lost = (np.bincount(cycle, counts[same, targets]) for targets in (mapping, same))
    pruned = np.where(((won - lost) >= _WORSE_Z * np.sqrt(won + lost + 1))[cycle], mapping, same)
    if (
        mean_estimate(search.beyond_chance(same), search.groups).z >= CLEAR_Z
        or (pruned != same)[search.predicted].mean() < 0.25
    ):
        mapping = pruned
    return Repair("swap" if np.array_equal(mapping[mapping], same) else "unknown", mapping)
