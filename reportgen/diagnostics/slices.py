"""Does the comparison change from one kind of row to another?"""

from itertools import combinations
from typing import Literal

import numpy as np

from reportgen.diagnostics.discovery import DiscoveredSlice, Search, discover
from reportgen.diagnostics.gaps import Comparison, GapReason
from reportgen.diagnostics.slice_tests import LEAST_SLICE, AxisTest, Split, TestedMetric, examine_axes
from reportgen.diagnostics.tiers import LEAST_CLASSES
from reportgen.evidence import Axis, AxisKind, Evidence
from reportgen.record import Interval, Record
from reportgen.stats.means import ALPHA, contrast, contrast_within, holm, mean

# A slice is a weak spot when a model's accuracy there is this far below its own average.
_MUCH_WEAKER = 0.05
_SAME_SPLIT = 0.6


class Slice(Record):
    """`gap` and `ci` are macro F1's. `behind` names a model that is shown to be less accurate here."""

    n: int
    macro_f1: dict[str, float | None]
    gap: float | None
    ci: Interval | None
    reason: GapReason | None
    accuracy: dict[str, float | None]
    accuracy_gap: float | None
    accuracy_ci: Interval | None
    tested: bool
    behind: str | None = None


class Signal(Record):
    """Where the gap differs most clearly: `difference` is the slice's gap less that of the other rows."""

    slice: str
    metric: TestedMetric
    difference: float
    ci: Interval
    favours: str
    accuracy_gap_elsewhere: float
    class_mix: Literal["explains", "does_not_explain", "unclear"]
    difference_within_classes: float | None
    carried_by: list[str]


class WeakSpot(Record):
    model: str
    slice: str
    accuracy: float
    accuracy_elsewhere: float
    shortfall: float


class AxisResult(Record):
    """`open_difference` is the largest difference in accuracy gap between slices that the rows allow."""

    kind: AxisKind
    cuts: list[float]
    slices: dict[str, Slice]
    verdict: Literal["signal", "null", "inconclusive", "not_testable"]
    reason: Literal["no_texts", "no_tokenizer", "one_slice", "too_few_rows", "broken_model"] | None = None
    p: float | None = None
    signal: Signal | None = None
    open_difference: float | None = None
    widest_gap: float | None = None
    weak: list[WeakSpot] = []
    same_split_as: list[str] = []


class Slices(Record):
    axes: dict[str, AxisResult]
    least_rows: int
    null_within: float
    discovered: list[DiscoveredSlice]
    search: Search


def diagnose(evidence: Evidence) -> Slices:
    tests = {} if evidence.broken else examine_axes(evidence)
    splits = [split for test in tests.values() for split in test.splits]
    weak, behind = weak_spots(evidence, splits), _behind(evidence, splits)
    axes = {}
    for axis in evidence.axes:
        test = tests.get(axis.name)
        tested = {split.slice for split in test.splits} if test else set()
        slices = {
            name: _measure(evidence, axis, name, name in tested, behind.get((axis.name, name)))
            for name, size in zip(axis.slices, np.bincount(axis.member), strict=False)
            if size
        }
        axes[axis.name] = AxisResult(
            kind=axis.kind,
            cuts=list(axis.cuts),
            slices=slices,
            widest_gap=max((abs(each.gap or 0) for each in slices.values()), default=None),
            weak=[spot for name, spot in weak if name == axis.name],
            same_split_as=[other.name for other in evidence.axes if other is not axis and _same_split(axis, other)],
            **_verdict(evidence, axis, len(slices), test),
        )
    discovered, search = discover(evidence)
    return Slices(
        axes=axes,
        least_rows=LEAST_SLICE,
        null_within=evidence.settings.null_within,
        discovered=discovered,
        search=search,
    )


def _measure(evidence: Evidence, axis: Axis, name: str, tested: bool, behind: str | None) -> Slice:
    rows = axis.rows(name)
    f1 = Comparison(evidence, "macro_f1", rows).measure(f"slice {axis.name} {name}")
    lead = mean(evidence.lead[rows], evidence.groups[rows])
    return Slice(
        n=len(rows),
        macro_f1=f1.scores,
        gap=f1.gap,
        ci=f1.ci,
        reason=f1.reason,
        accuracy={model.name: evidence.correct(model)[rows].mean() for model in evidence.models},
        accuracy_gap=lead.value,
        accuracy_ci=lead.ci if f1.ci else None,
        tested=tested,
        behind=behind,
    )


def _verdict(evidence: Evidence, axis: Axis, filled: int, test: AxisTest | None) -> dict:
    if test is None:
        reason = "broken_model" if evidence.broken else "one_slice" if filled < 2 else "too_few_rows"
        return {"verdict": "not_testable", "reason": axis.reason or reason}
    if test.signal:
        return {"verdict": "signal", "p": test.p, "signal": _explain(evidence, test)}
    open_difference = _open_difference(evidence, test.splits)
    verdict = "null" if open_difference <= evidence.settings.null_within else "inconclusive"
    return {"verdict": verdict, "p": test.p, "open_difference": open_difference}


def _open_difference(evidence: Evidence, splits: list[Split]) -> float:
    if len(splits) == 1:
        return max(map(abs, splits[0].contrast(evidence.lead).ci))
    rows = [split.inside for split in splits]
    if len(rows) > 8:
        # The widest interval is between slices whose own intervals reach furthest apart.
        ends = np.array([mean(evidence.lead[each], evidence.groups[each]).ci for each in rows])
        rows = [rows[at] for at in {*np.argsort(ends[:, 0])[:4], *np.argsort(ends[:, 1])[-4:]}]
    return max(max(map(abs, contrast(evidence.lead, evidence.groups, *pair).ci)) for pair in combinations(rows, 2))


def _explain(evidence: Evidence, test: AxisTest) -> Signal:
    split, lead, truth = test.split, evidence.lead, evidence.truth
    inside = split.axis.member == split.axis.slices.index(split.slice)
    plain, within = split.contrast(lead), contrast_within(lead, evidence.groups, inside, truth)
    class_mix: Literal["explains", "does_not_explain", "unclear"] = "unclear"
    if within is not None and plain.p < ALPHA:
        if within.p < ALPHA and within.value * plain.value > 0:
            class_mix = "does_not_explain"
        elif not within.ci[0] <= plain.value <= within.ci[1]:
            class_mix = "explains"
    share = np.bincount(truth, lead * np.where(inside, 1 / inside.sum(), -1 / (~inside).sum())) * np.sign(plain.value)
    largest = np.argsort(-share, kind="stable")[: 2 if len(evidence.classes) >= LEAST_CLASSES else 0]
    return Signal(
        slice=split.slice,
        metric=test.metric,
        difference=test.estimate.value,
        ci=test.estimate.ci,
        favours=evidence.names[int(test.estimate.value > 0)],
        accuracy_gap_elsewhere=lead[~inside].mean(),
        class_mix=class_mix,
        difference_within_classes=within.value if within else None,
        carried_by=[evidence.classes[at] for at in largest if share[at] >= abs(plain.value) / 4 and plain.p < ALPHA],
    )


def weak_spots(evidence: Evidence, splits: list[Split]) -> list[tuple[str, WeakSpot]]:
    """For each axis and model, its weakest slice, where that is shown and is large."""
    tried = [(split, model, split.contrast(evidence.correct(model))) for split in splits for model in evidence.models]
    spots: dict[tuple[str, str], WeakSpot] = {}
    for (split, model, drop), p in zip(tried, holm([drop.p for *_, drop in tried]), strict=True):
        correct = evidence.correct(model)
        accuracy = correct[split.inside].mean()
        shortfall, key = correct.mean() - accuracy, (split.axis.name, model.name)
        if p < ALPHA and shortfall >= (spots[key].shortfall if key in spots else _MUCH_WEAKER):
            spots[key] = WeakSpot(
                model=model.name,
                slice=split.slice,
                accuracy=accuracy,
                accuracy_elsewhere=accuracy - drop.value,
                shortfall=shortfall,
            )
    return [(axis, spot) for (axis, _), spot in spots.items()]


def _behind(evidence: Evidence, splits: list[Split]) -> dict[tuple[str, str], str]:
    leads = [mean(evidence.lead[split.inside], evidence.groups[split.inside]) for split in splits]
    return {
        (split.axis.name, split.slice): evidence.names[int(lead.value < 0)]
        for split, lead, p in zip(splits, leads, holm([lead.p for lead in leads]), strict=True)
        if p < ALPHA
    }


def _same_split(axis: Axis, other: Axis) -> bool:
    """Cramér's V between the two axes is high."""
    if axis.reason or other.reason:
        return False
    width = len(other.slices)
    table = np.bincount(axis.member * width + other.member, minlength=len(axis.slices) * width).reshape(-1, width)
    table = table[table.any(axis=1)][:, table.any(axis=0)].astype(float)
    if min(table.shape) < 2 or len(axis.member) < 5 * table.size:
        return False
    dependence = (table**2 / np.outer(table.sum(axis=1), table.sum(axis=0))).sum() - 1
    return bool(dependence / (min(table.shape) - 1) >= _SAME_SPLIT**2)
