"""What groups of rows do to the noise of a gap."""

from dataclasses import dataclass

import numpy as np

from reportgen.stats.arrays import Bools, Ints
from reportgen.stats.means import cluster_robust_variance, effective_groups


@dataclass(frozen=True)
class DesignEffect:
    """How groups change the variance of a gap, measured on which rows each model gets right.

    `inflation` multiplies a variance, for large groups whose spread only the small ones reveal.
    `noise_share` is the part of the permutation variance that is noise; the rest is the gap itself.
    `correlated_share` is the share of a group's rows that are right or wrong together.
    """

    dof: float
    inflation: float
    noise_share: float
    correlated_share: float


def design_effect(first: Bools, second: Bools, groups: Ints) -> DesignEffect | None:
    """The design effect of these groups, or None where every row is its own group."""
    if (count := int(groups.max(initial=0)) + 1) >= len(groups):
        return None
    lead = second.astype(float) - first
    permuted, noise = (float((np.bincount(groups, values) ** 2).sum()) for values in (lead, lead - lead.mean()))
    effects = [
        cluster_robust_variance(right - right.mean(), groups) / (len(right) * right.var()) if right.var() else np.inf
        for right in (first, second)
    ]
    effective = max(effective_groups(groups), 2)
    return DesignEffect(
        dof=effective - 1,
        inflation=cluster_robust_variance(lead - lead.mean(), groups) / noise if noise else 1.0,
        noise_share=min(noise / permuted * effective / (effective - 1), 1.0) if permuted else 1.0,
        correlated_share=min(max(*effects, 1.0) * count / len(groups), 1.0),
    )
