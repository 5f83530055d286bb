"""Search for slices that nobody asked about: on one half of the rows, confirmed on the other."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

import numpy as np

from reportgen.dataset.words import contains_words
from reportgen.diagnostics.about import about
from reportgen.diagnostics.pair.slice_tests import MIN_SLICE
from reportgen.evidence import Evidence, Pair
from reportgen.evidence.rows import Features, SliceCondition
from reportgen.record import Interval, Record
from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.means import Estimate, effective_groups, holm, mean_difference, stratified_difference

# What goes on to be confirmed, for the gap and for each model's own errors.
_SHORTLIST = 3
# Pairs are tried among this many of the strongest single conditions.
_PAIRED = 25
# The z that a slice needs on the search half to be shortlisted.
_MIN_Z = 2.5
# The smallest difference in accuracy that is reported.
_MIN_EFFECT = 0.05
# Two slices are one finding if they share this much beyond chance.
_OVERLAP = 0.5


class DiscoveredSlice(Record):
    """Rows that meet all `conditions`. Every figure but `n` is from the half that did not find it.

    `difference` is the slice less the other rows: in the accuracy gap, or in `model`'s accuracy.
    """

    description: str
    spec: str
    conditions: list[SliceCondition]
    n: int
    finding: Literal["gap", "weak"]
    model: str
    both_weak: bool
    confirmed_on: int
    accuracy: dict[str, float]
    accuracy_elsewhere: dict[str, float]
    difference: float
    ci: Interval
    within_classes: bool
    p: float
    also: list[str]


class SliceSearch(Record):
    searched: int = 0
    shortlisted: int = 0
    words: bool = False
    reason: Literal["turned_off", "nothing_to_search", "too_few_rows", "broken_model"] | None = None


@dataclass(frozen=True)
class Discovery:
    """`rows` marks those of each slice."""

    search: SliceSearch
    slices: Sequence[DiscoveredSlice] = ()
    rows: Sequence[Bools] = ()


@dataclass(frozen=True)
class _Candidate:
    """A slice that stood out on the search half. `target` is 0 for the gap, else 1 + the weak model."""

    parts: tuple[int, ...]
    inside: Bools
    target: int
    z: float


@about("pair")
def discover(evidence: Evidence, pair: Pair) -> Discovery:
    search, confirm = evidence.halves
    if not evidence.settings.discover.enabled or pair.broken:
        return Discovery(SliceSearch(reason="broken_model" if pair.broken else "turned_off"))
    if evidence.features is None or not evidence.features.conditions:
        return Discovery(SliceSearch(reason="too_few_rows" if evidence.texts else "nothing_to_search"))
    if effective_groups(evidence.groups[confirm]) < 2 * MIN_SLICE:
        return Discovery(SliceSearch(reason="too_few_rows"))

    targets = [pair.lead, *(evidence.correct(model).astype(float) for model in pair.models)]
    leads: list[_Candidate] = []
    searched, sample = len(evidence.features.conditions), evidence.features.sample
    for target, values in list(enumerate(targets))[pair.alone :]:
        shortlist, pairs = _shortlist(evidence, evidence.features, values, search if sample is None else sample, target)
        leads, searched = leads + shortlist, searched + pairs
    leads = leads if sample is None else _on_all_rows(evidence, evidence.features, leads)
    leads = [lead for lead in leads if _large_enough(evidence, lead.inside, confirm)]

    estimates = [
        mean_difference(targets[lead.target], evidence.groups, *_sides(lead.inside, confirm)) for lead in leads
    ]
    # The direction was fixed on the other half, so each test is one-sided.
    p_values = holm(
        [
            estimate.p / 2 if estimate.value * lead.z > 0 else 1.0
            for lead, estimate in zip(leads, estimates, strict=True)
        ]
    )
    kept: list[tuple[_Candidate, DiscoveredSlice]] = []
    for lead, estimate, p in sorted(
        zip(leads, estimates, p_values, strict=True), key=lambda entry: (entry[0].target > 0, entry[2])
    ):
        if p >= 0.8 * pair.alpha or abs(estimate.value) < _MIN_EFFECT:
            continue
        described = _describe(evidence, pair, lead, estimate, p, targets[lead.target], confirm)
        same_rows = next((earlier_slice for other, earlier_slice in kept if _overlap(lead.inside, other.inside)), None)
        earlier = [other.inside for other, _ in kept if other.target == lead.target]
        if same_rows is None and _persists_without(evidence, pair, lead, earlier, targets[lead.target], confirm):
            kept.append((lead, described))
        elif same_rows and described.description not in (same_rows.description, *same_rows.also):
            same_rows.also.append(described.description)
    done = SliceSearch(searched=searched, shortlisted=len(leads), words=evidence.features.has_words)
    return Discovery(done, [described for _, described in kept], [lead.inside for lead, _ in kept])


def _shortlist(
    evidence: Evidence, features: Features, values: Floats, rows: Ints, target: int
) -> tuple[list[_Candidate], int]:
    """The strongest single conditions and pairs that do not repeat one another, and the number of pairs tried."""
    matrix, conditions = features.matrix, features.conditions
    # A form letter counts once, however many copies of it there are.
    weights = np.zeros(len(values))
    weights[rows] = 1 / np.bincount(evidence.groups[rows])[evidence.groups[rows]]
    centred = (values - np.average(values, weights=weights)) * weights
    total, variance = (weights.sum(), max(float(centred**2 @ (1 / np.maximum(weights, 1e-12))) / weights.sum(), 1e-12))

    def z_scores(sums: Floats, sizes: Floats) -> Floats:
        z = sums / np.sqrt(variance * np.maximum(sizes * (1 - sizes / total), 1))
        # A weak slice is a minority on which a model does worse.
        wanted = (target == 0) | ((z < 0) & (sizes <= total / 2))
        return np.where((sizes >= MIN_SLICE) & (total - sizes >= MIN_SLICE) & wanted, z, 0)

    single = z_scores(matrix.T @ centred, matrix.T @ weights)
    best = np.argsort(-np.abs(single), kind="stable")[:_PAIRED]
    columns = {int(index): _column(features, index) for index in best}
    if features.sample is not None:
        columns = {index: inside & (weights > 0) for index, inside in columns.items()}
    # An axis on its own is already tested, on all rows.
    leads = [
        _Candidate((index,), inside, target, single[index])
        for index, inside in columns.items()
        if not conditions[index].axis
    ]
    for one, other in combinations(columns, 2):
        both = columns[one] & columns[other]
        z = float(z_scores(centred[both].sum(), np.asarray(weights[both].sum())))
        # A pair is one of hundreds, so it must clearly beat both of its parts.
        if abs(z) > max(abs(single[one]), abs(single[other])) + 1.5:
            leads.append(_Candidate((one, other), both, target, z))

    chosen: list[_Candidate] = []
    for lead in sorted(leads, key=lambda lead: -abs(lead.z) + len(lead.parts)):
        if abs(lead.z) >= _MIN_Z and not any(_overlap(lead.inside, other.inside) for other in chosen):
            chosen.append(lead)
    return chosen[:_SHORTLIST], len(columns) * (len(columns) - 1) // 2


def _column(features: Features, index: int) -> Bools:
    return features.matrix[:, [index]].toarray().ravel() > 0


def _on_all_rows(evidence: Evidence, features: Features, leads: Sequence[_Candidate]) -> list[_Candidate]:
    """Mark the candidates' rows in the whole table, where they were found in a sample."""
    parts = {part for lead in leads for part in lead.parts}
    phrases = {part: words for part in parts if (words := features.conditions[part].words)}
    marks = dict(zip(phrases, contains_words(evidence.texts or (), *phrases.values()), strict=True)) if phrases else {}
    marks |= {part: _column(features, part) for part in parts - marks.keys()}
    return [replace(lead, inside=np.logical_and.reduce([marks[part] for part in lead.parts])) for lead in leads]


def _sides(inside: Bools, rows: Ints) -> tuple[Ints, Ints]:
    return rows[inside[rows]], rows[~inside[rows]]


def _large_enough(evidence: Evidence, inside: Bools, rows: Ints) -> bool:
    return all(effective_groups(evidence.groups[side]) >= MIN_SLICE for side in _sides(inside, rows))


def _persists_without(
    evidence: Evidence, pair: Pair, lead: _Candidate, earlier: list[Bools], values: Floats, rows: Ints
) -> bool:
    """Whether the slice still stands out once the `earlier` slices are left out.

    Rows outside a bad slice look good by contrast, which is the same finding seen from its other side.
    """
    rest = rows[~np.any([np.zeros_like(lead.inside), *earlier], axis=0)[rows]]
    if not earlier or not _large_enough(evidence, lead.inside, rest):
        return not earlier
    estimate = mean_difference(values, evidence.groups, *_sides(lead.inside, rest))
    return estimate.value * lead.z > 0 and estimate.p < pair.alpha


def _overlap(one: Bools, other: Bools) -> bool:
    """Whether most of the smaller slice lies in the larger one, beyond chance, or one is the other's complement."""
    small, large = sorted((one, other), key=np.count_nonzero)
    share, chance = large[small].mean(), large.mean()
    return bool((share - chance) / max(1 - chance, 1e-9) >= _OVERLAP or np.array_equal(small, ~large))


def _describe(
    evidence: Evidence, pair: Pair, lead: _Candidate, estimate: Estimate, p: float, values: Floats, rows: Ints
) -> DiscoveredSlice:
    assert evidence.features is not None
    conditions = [evidence.features.conditions[part] for part in lead.parts]
    inside, outside = _sides(lead.inside, rows)
    within = stratified_difference(values[rows], evidence.groups[rows], lead.inside[rows], evidence.truth[rows])
    drops = [mean_difference(evidence.correct(model), evidence.groups, inside, outside) for model in pair.models]
    description = " and ".join(map(_in_words, conditions))
    return DiscoveredSlice(
        description=description,
        spec=json.dumps(_as_axis(description, conditions), ensure_ascii=False),
        conditions=conditions,
        n=lead.inside.sum(),
        finding="weak" if lead.target else "gap",
        model=pair.names[lead.target - 1] if lead.target else pair.favoured_by(-estimate.value),
        both_weak=lead.target > 0
        and not pair.alone
        and all(drop.value <= -_MIN_EFFECT and drop.p < pair.alpha for drop in drops),
        confirmed_on=len(inside),
        accuracy={model.name: evidence.correct(model)[inside].mean() for model in pair.models},
        accuracy_elsewhere={model.name: evidence.correct(model)[outside].mean() for model in pair.models},
        difference=estimate.value,
        ci=estimate.ci,
        within_classes=within is not None and within.p < pair.alpha and within.value * estimate.value > 0,
        p=p,
        also=[],
    )


def _as_axis(description: str, conditions: list[SliceCondition]) -> dict[str, object]:
    """The axis that tracks the slice or, where a value is withheld, the one that would show it."""
    if column := next((condition.column for condition in conditions if condition.column), None):
        return {"name": column, "column": column}
    where = [condition.model_dump(exclude_none=True) for condition in conditions]
    return {"name": description.replace('"', "")[:500], "where": where}


def _in_words(condition: SliceCondition) -> str:
    if condition.words:
        return f'text holds "{condition.words}"'
    if condition.cluster is not None:
        return f"text is about {condition.about}"
    return f"{condition.column} has one value" if condition.column else f"{condition.axis} is {condition.slice}"
