"""Do the evaluation rows repeat one another or the training rows, and does that flatter the scores?"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from reportgen.diagnostics.about import about
from reportgen.diagnostics.claim import Claim, Kind, declare
from reportgen.diagnostics.comparison import Comparison, deciding_comparison
from reportgen.diagnostics.gap import ScoreGap
from reportgen.evidence import Evidence, Pair
from reportgen.record import Interval, Record
from reportgen.stats.arrays import Bools, Ints
from reportgen.stats.means import proportion_ci, stratified_difference


class Leak(Record):
    """The rows that have a near-duplicate in training, and the comparison without them.

    For each model that they flatter, `error_range` runs from traffic like these rows to traffic with no such rows.
    """

    rows: int
    share: float
    exact_rows: int
    accuracy_with_twin: dict[str, float]
    accuracy: ScoreGap
    error_rate: dict[str, float | None]
    gap: ScoreGap
    flatters: bool
    error_range: dict[str, Interval] = {}
    changes_verdict: bool


class Leakage(Record):
    """`training` is null where no row has a near-duplicate there, or for the `reason`.

    `ungrouped_share` of the rows have a repeat or a near-duplicate in another group.
    """

    reason: Literal["no_texts", "no_training_texts"] | None = None
    near_duplicates_searched: bool = False
    repeated_rows: int | None = None
    near_duplicate_rows: int | None = None
    near_duplicate_share: float | None = None
    ungrouped_share: float | None = None
    training: Leak | None = None


@about("pair", whole=deciding_comparison)
def diagnose(evidence: Evidence, pair: Pair, whole: Comparison) -> Leakage:
    if (overlap := evidence.overlap) is None:
        return Leakage(reason="no_texts")
    near = _in_company(overlap.family)
    return Leakage(
        reason="no_training_texts" if overlap.in_training is None else None,
        near_duplicates_searched=True,
        repeated_rows=_in_company(overlap.text[: len(evidence.truth)]),
        near_duplicate_rows=near,
        near_duplicate_share=near / len(evidence.truth),
        ungrouped_share=_across_groups(overlap.family, evidence.groups).mean(),
        training=_leak(evidence, pair, whole),
    )


def _in_company(groups: Ints) -> int:
    return int((np.bincount(groups)[groups] > 1).sum())


def _across_groups(family: Ints, groups: Ints) -> Bools:
    group_of = np.empty(family.max() + 1, groups.dtype)
    group_of[family] = groups
    is_elsewhere = groups != group_of[family]
    return np.isin(family, family[is_elsewhere])


def _leak(evidence: Evidence, pair: Pair, whole: Comparison) -> Leak | None:
    overlap = evidence.overlap
    if overlap is None or overlap.in_training is None or (copies := overlap.near_training) is None or not copies.any():
        return None
    fresh = ~copies[whole.rows]
    rows = np.arange(len(copies))[whole.rows][fresh]
    without = replace(whole, rows=rows, weights=None if whole.weights is None else whole.weights[fresh])
    gap = without.test("leak")
    accuracy = gap if gap.metric == "accuracy" else without.by("accuracy").test("leak")
    # Near-duplicates may be of easier classes, so they are compared with the other rows of their own.
    right = {model.name: evidence.correct(model) for model in pair.models}
    lifts = [
        stratified_difference(correct.astype(float), evidence.groups, copies, evidence.truth)
        for correct in right.values()
    ]
    flattered = [
        name
        for name, lift in zip(right, lifts, strict=True)
        if lift and lift.p < pair.alpha / 2 and lift.value * copies.mean() >= 0.01
    ]
    return Leak(
        rows=copies.sum(),
        share=copies.mean(),
        exact_rows=overlap.in_training.sum(),
        accuracy_with_twin={model.name: evidence.correct(model)[copies].mean() for model in pair.models},
        accuracy=accuracy,
        error_rate={name: None if score is None else 1 - score for name, score in accuracy.scores.items()},
        gap=gap,
        flatters=bool(flattered),
        error_range={
            name: (
                1 - proportion_ci(right[name], evidence.groups)[1],
                proportion_ci(~right[name][~copies], evidence.groups[~copies])[1],
            )
            for name in flattered
        },
        changes_verdict=(gap.verdict, gap.winner) != (whole.gap.verdict, whole.gap.winner),
    )


say = declare(
    "sentences/noise_floor.j2",
    near_duplicates_ungrouped=Kind("noise_floor.limits", share=float),
    verdict_without_twins=Kind("noise_floor.limits", "changes", "stays", rows=int),
)


def claims(leakage: Leakage, pair: Sequence[str] | None) -> Iterator[Claim]:
    if leakage.ungrouped_share:
        yield say("near_duplicates_ungrouped", share=leakage.ungrouped_share)
    if (leak := leakage.training) and pair:
        yield say("verdict_without_twins", "changes" if leak.changes_verdict else "stays", rows=leak.rows)
