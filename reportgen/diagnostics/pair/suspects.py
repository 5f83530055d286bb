"""Do both models give the same wrong prediction more often than their confidence explains?"""

from dataclasses import dataclass

import numpy as np
import scipy

from reportgen.diagnostics.about import about
from reportgen.diagnostics.model.calibration import FittedTemperature, scale
from reportgen.evidence import Evidence, Pair
from reportgen.stats.arrays import Bools, Floats, Ints

# Rows from this confidence up are also tested on their own.
_VERY_CONFIDENT = 0.99


@dataclass(frozen=True)
class Suspects:
    """Rows on which both models confidently make the same mistake.

    `expected` is how many such rows correct labels would give. It needs both models' confidence after temperature
    scaling.
    """

    rows: Bools | None
    expected: float | None = None
    too_many: bool = False


@about("pair", scalings=scale)
def suspects(evidence: Evidence, pair: Pair, scalings: dict[str, FittedTemperature | None]) -> Suspects:
    if pair.alone:
        return Suspects(None)
    scaled = [scalings[name] for name in pair.names]
    first, second = (
        scaling.softmax.confidence if scaling else model.confidence
        for model, scaling in zip(pair.models, scaled, strict=True)
    )
    if first is None or second is None:
        return Suspects(None)
    sure = np.where(~pair.differ & (pair.first.predicted < len(evidence.classes)), np.minimum(first, second), 0)
    wrong, agreed = ~evidence.correct(pair.first), sure >= evidence.settings.gate.threshold
    if not all(scaled):
        return Suspects(agreed & wrong)
    # Noise in the labels lowers the fitted confidence, and still shows among the surest rows.
    tails = [
        _poisson_p(wrong[rows], 1 - sure[rows], evidence.groups[rows]) for rows in (agreed, sure >= _VERY_CONFIDENT)
    ]
    return Suspects(agreed & wrong, float((1 - sure[agreed]).sum()), min(tails) < pair.alpha / 2)


def _poisson_p(wrong: Bools, chances: Floats, groups: Ints) -> float:
    """The Poisson p-value of so many mistakes, counting one row of each group."""
    apart = np.unique(groups, return_index=True)[1]
    return float(scipy.special.gammainc(seen, chances[apart].sum())) if (seen := wrong[apart].sum()) else 1.0
