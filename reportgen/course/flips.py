"""How far macro F1 moves when another device turns a near-tie the other way."""

import numpy as np

from reportgen.evidence import Evidence, Model
from reportgen.record import Record
from reportgen.stats.arrays import Floats, Ints
from reportgen.stats.counts import class_counts, class_f1

# Half precision moves the lead of a row's top class by less than this many logits.
_NEAR_TIE = 0.03
# A small set of rows has few near-ties, so at least this many of its closest rows are tried.
_CLOSEST = 20
# An assignment allows at most 20 flips, and the tolerance adds up the moves of half of them.
_KEPT = 10


class Flips(Record):
    """The largest changes in macro F1 that flipping one near-tie can cause, largest first."""

    all_rows: list[float]
    held_out: list[float]
    by_slice: dict[str, dict[str, list[float]]]


def flips_of(evidence: Evidence, model: Model) -> Flips | None:
    if model.scores is None or len(model.outputs) < 2:
        return None
    top_two = [np.argpartition(block, -2, axis=1)[:, -2:] for _, block in model.scores.logits()]
    leads = [-np.partition(block, -2, axis=1)[:, -2] for _, block in model.scores.logits()]
    runner_up, lead = model.outputs[np.concatenate(top_two)[:, 0]], np.concatenate(leads)

    def moves(rows: Ints) -> list[float]:
        closest = np.argsort(lead[rows], kind="stable")[: max(_CLOSEST, int((lead[rows] < _NEAR_TIE).sum()))]
        truth, predicted = evidence.truth[rows], model.predicted[rows]
        counts = class_counts(truth, predicted, len(evidence.classes) + 1)
        before = _macro_f1(*counts)
        flipped = set(zip(truth[closest], predicted[closest], runner_up[rows][closest], strict=True))
        moved = sorted((abs(_macro_f1(*_after(counts, *flip)) - before) for flip in flipped), reverse=True)
        return [round(move, 6) for move in moved[:_KEPT]]

    return Flips(
        all_rows=moves(np.arange(len(lead))),
        held_out=moves(evidence.halves[1]),
        by_slice={
            axis.name: {name: moves(rows) for name in axis.slices if len(rows := axis.rows(name))}
            for axis in evidence.axes
        },
    )


def _after(counts: tuple[Floats, Floats, Floats], truth: int, old: int, new: int) -> tuple[Floats, Floats, Floats]:
    """Return the class counts after one row's prediction changes from `old` to `new`."""
    true, hits, predicted = counts[0], counts[1].copy(), counts[2].copy()
    hits[truth] += int(new == truth) - int(old == truth)
    predicted[old] -= 1
    predicted[new] += 1
    return true, hits, predicted


def _macro_f1(true: Floats, hits: Floats, predicted: Floats) -> float:
    return float(class_f1(true, hits, predicted)[true + predicted > 0].mean())
