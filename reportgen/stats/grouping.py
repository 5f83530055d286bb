"""What groups of rows do to the noise of a gap."""

from dataclasses import dataclass

import numpy as np

from reportgen.stats.arrays import Bools, Ints
from reportgen.stats.means import cluster_robust_variance, effective_groups


@dataclass(frozen=True)
class Grouping:
    """Measured on which rows each model gets right.

    `unseen` is the factor on a variance for large groups of a kind that only small ones show. `centred` is the part of
    the swaps' variance that is noise, the rest being the gap itself.
    `together` is the share of a group that moves as one.
    """

    dof: float
    unseen: float
    centred: float
    together: float


def grouping_of(first: Bools, second: Bools, groups: Ints) -> Grouping | None:
    """None where every row stands alone."""
    if (units := int(groups.max(initial=0)) + 1) >= len(groups):
        return None
    lead = second.astype(float) - first
    swapped, noise = (float((np.bincount(groups, each) ** 2).sum()) for each in (lead, lead - lead.mean()))
    effects = [
        cluster_robust_variance(right - right.mean(), groups) / (len(right) * right.var()) if right.var() else np.inf
        for right in (first, second)
    ]
    effective = max(effective_groups(groups), 2)
    return Grouping(
        dof=effective - 1,
        unseen=cluster_robust_variance(lead - lead.mean(), groups) / noise if noise else 1.0,
        centred=min(noise / swapped * effective / (effective - 1), 1.0) if swapped else 1.0,
        together=min(max(*effects, 1.0) * units / len(groups), 1.0),
    )
