"""Which classes confuse each other, and what would merging them gain?"""

from collections.abc import Iterator, Sequence

import numpy as np
import scipy

from reportgen.diagnostics.about import about
from reportgen.diagnostics.claim import Claim, Kind, declare
from reportgen.evidence import Evidence, Model, Pair
from reportgen.record import Record
from reportgen.stats.arrays import Floats, Ints
from reportgen.stats.counts import MACRO_F1, class_counts
from reportgen.stats.means import holm, mean_estimate

# With fewer classes, a merge would leave too little of the task.
_MIN_CLASSES = 4
# Two classes are linked only if they are confused this often.
_MIN_ERRORS = 10
# Two sets of classes join while their confusion beyond chance is this share of their rows.
_MIN_AFFINITY = 0.05
# The most classes in one set.
_LARGEST = 6
# How many sets the memo stores.
_SHOWN = 5


class MergeGain(Record):
    """`by_chance` is what merging would gain if wrong predictions ignored the true class."""

    accuracy: float
    by_chance: float
    beyond_chance: float
    macro_f1: float


class Community(Record):
    """A set of classes that are confused with each other. It is found on one half, and its gains are from the other."""

    classes: list[str]
    rows: int
    gain: dict[str, MergeGain]


@about("pair")
def diagnose(evidence: Evidence, pair: Pair) -> list[Community]:
    search, confirm = evidence.halves
    if pair.broken or len(evidence.classes) < _MIN_CLASSES or not len(confirm):
        return []
    candidates = _grow(evidence, pair, search)
    excess = [
        mean_estimate(
            np.mean(
                [np.subtract(*_fixed_by_merging(evidence, model, members, confirm)) for model in pair.models], axis=0
            ),
            evidence.groups[confirm],
        )
        for members in candidates
    ]
    p_values = holm([estimate.p if estimate.value > 0 else 1.0 for estimate in excess])
    confirmed = [
        (estimate.value, members)
        for estimate, members, p in zip(excess, candidates, p_values, strict=True)
        if p < pair.alpha
    ]
    return [
        Community(
            classes=[evidence.classes[index] for index in members],
            rows=evidence.task.support[members].sum(),
            gain={model.name: _gain(evidence, model, members, confirm) for model in pair.models},
        )
        for _, members in sorted(confirmed, key=lambda item: -item[0])[:_SHOWN]
    ]


def _grow(evidence: Evidence, pair: Pair, rows: Ints) -> list[list[int]]:
    """Agglomerative clustering: join the two sets with the highest affinity until none is left. Both models count."""
    size = len(evidence.classes) + 1
    truth = np.tile(evidence.truth[rows], len(pair.models))
    predicted = np.concatenate([model.predicted[rows] for model in pair.models])
    wrong = (truth != predicted) & (predicted < size - 1)
    made, attracted = (np.bincount(values[wrong], minlength=size).astype(float) for values in (truth, predicted))
    pairs = scipy.sparse.coo_array((np.ones(wrong.sum()), (truth[wrong], predicted[wrong])), shape=(size, size))
    links = scipy.sparse.triu(pairs + pairs.T).tocoo()
    per_error = made / np.maximum(attracted.sum() - attracted, 1)
    excess = links.data - per_error[links.row] * attracted[links.col] - per_error[links.col] * attracted[links.row]
    support, owner = np.bincount(truth, minlength=size), np.arange(size)
    strong = np.flatnonzero(links.data >= _MIN_ERRORS)
    left, right, excess = links.row[strong], links.col[strong], excess[strong]
    while len(apart := np.flatnonzero(owner[left] != owner[right])):
        ends = np.sort([owner[left[apart]], owner[right[apart]]], axis=0)
        keys, which = np.unique(ends[0] * size + ends[1], return_inverse=True)
        one, other = keys // size, keys % size
        rows_of, classes_of = np.bincount(owner, support), np.bincount(owner)
        affinity = np.bincount(which, excess[apart]) / (rows_of[one] + rows_of[other])
        affinity[classes_of[one] + classes_of[other] > min(_LARGEST, (size - 1) // 2)] = 0
        if affinity.max() < _MIN_AFFINITY:
            break
        owner[owner == other[affinity.argmax()]] = one[affinity.argmax()]
    return [np.flatnonzero(owner == number).tolist() for number in np.flatnonzero(np.bincount(owner) > 1)]


def _fixed_by_merging(evidence: Evidence, model: Model, members: list[int], rows: Ints) -> tuple[Floats, Floats]:
    """For each row: whether merging would correct it, and the chance of that for a random wrong prediction."""
    truth, predicted = evidence.truth[rows], model.predicted[rows]
    wrong = truth != predicted
    attracted = np.bincount(predicted[wrong], minlength=len(evidence.classes) + 1)
    at_stake = wrong & np.isin(truth, members)
    chance = (attracted[members].sum() - attracted[truth]) / np.maximum(attracted.sum() - attracted[truth], 1)
    return (at_stake & np.isin(predicted, members)).astype(float), at_stake * chance


def _gain(evidence: Evidence, model: Model, members: list[int], rows: Ints) -> MergeGain:
    fixed, chance = (values.mean() for values in _fixed_by_merging(evidence, model, members, rows))
    size, metric = len(evidence.classes) + 1, MACRO_F1[evidence.conventions.class_set]
    merged = np.arange(size)
    merged[members] = members[0]
    before, after = (
        float(metric(*class_counts(rename[evidence.truth[rows]], rename[model.predicted[rows]], size)))
        for rename in (np.arange(size), merged)
    )
    return MergeGain(accuracy=fixed, by_chance=chance, beyond_chance=fixed - chance, macro_f1=after - before)


say = declare(
    "sentences/confusion.j2",
    costliest_confusion=Kind("confusion.notes", accuracy=float, by_chance=float, beyond_chance=float, macro_f1=float),
)


def claims(communities: Sequence[Community], names: Sequence[str], chosen: str | None) -> Iterator[Claim]:
    largest, name = communities[0], chosen or names[0]
    gain = dict(largest.gain[name])
    yield say("costliest_confusion", model=name, names=largest.classes, **gain)
