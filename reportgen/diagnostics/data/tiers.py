"""Sort classes into head, mid and tail by how often they occur."""

from typing import Literal

import numpy as np

from reportgen.diagnostics.about import about
from reportgen.evidence import Evidence
from reportgen.spec.settings import MIN_TIERED_CLASSES
from reportgen.stats.arrays import Ints

Tier = Literal["head", "mid", "tail"]
TIERS: tuple[Tier, ...] = ("head", "mid", "tail")
# The shares of the classes in the head and the middle tier: those of the course's 113 classes.
_SHARES = (20 / 113, 40 / 113)
# How many times as frequent a class of the head must be as one of the tail, on average.
_SKEW = 3


def frequencies(evidence: Evidence) -> Ints:
    return evidence.training.counts if evidence.training else evidence.task.support


@about("data")
def assign_tiers(evidence: Evidence) -> Ints | None:
    """Each class's position in TIERS, or None where there are too few classes, or no tail."""
    classes, declared = len(evidence.classes), evidence.settings.tiers
    if classes < MIN_TIERED_CLASSES:
        return None
    if declared:
        head, mid = declared.head, declared.mid
    elif (fixed := evidence.conventions.tier_sizes) and sum(fixed) < classes:
        head, mid = fixed
    elif has_tail(frequencies(evidence)):
        head, mid = (round(share * classes) for share in _SHARES)
    else:
        return None
    ties = np.arange(classes)
    if (
        evidence.conventions.tier_ties == "first_appearance"
        and evidence.training
        and evidence.training.truth is not None
    ):
        seen, first = np.unique(evidence.training.truth, return_index=True)
        ties[seen] = first
    rank = np.argsort(np.lexsort((ties, -frequencies(evidence))))
    return np.searchsorted([head, head + mid], rank, side="right")


def has_tail(counts: Ints) -> bool:
    """Whether the class sizes have a long tail. Their variance must also be well above what Poisson noise gives."""
    ranked, head = np.sort(counts)[::-1], round(_SHARES[0] * len(counts))
    tail = ranked[head + round(_SHARES[1] * len(counts)) :]
    return bool(ranked[:head].mean() >= _SKEW * tail.mean() and counts.var() > 2 * counts.mean())
