"""Group sequential testing: several interim analyses of a growing sample, which share one alpha."""

from collections.abc import Sequence

import numpy as np

from reportgen.stats.means import ALPHA, critical_z

# The share of alpha that the first interim analysis spends.
_FIRST_SHARE = 0.4
# The rest is spent along this power of the share of the analyses done.
_SPENDING_POWER = 0.8
# Simulated paths from which a critical value is estimated.
_DRAWS = 100_000


def critical_value(variances: Sequence[float], analyses: int) -> float:
    """The critical z of the latest interim analysis, from the estimate's variance at each one so far (alpha spending).

    >>> round(critical_value([1], 1), 2), round(critical_value([1], 5), 2), round(critical_value([1, 1 / 2], 5), 1)
    (1.96, 2.33, 2.4)
    """
    spent = (
        ALPHA * (_FIRST_SHARE + (1 - _FIRST_SHARE) * np.linspace(0, 1, analyses) ** _SPENDING_POWER)
        if analyses > 1
        else [ALPHA]
    )
    if len(variances) == 1:
        return critical_z(spent[0])
    # An earlier analysis's error is a later one's plus independent noise.
    floored = np.maximum(variances, 1e-6 * max(variances) + 1e-300)
    steps = np.random.default_rng(0).standard_normal((len(floored), _DRAWS))
    later = np.append(floored[1:], 0)
    added = (floored - later).clip(min=0)
    steps *= np.sqrt(added)[:, None]
    crossed, critical = np.zeros(_DRAWS, bool), 0.0
    for errors, variance, share in zip(np.cumsum(steps[::-1], axis=0)[::-1], floored, spent, strict=False):
        sizes = np.where(crossed, np.inf, np.abs(errors) / variance**0.5)
        critical = float(np.quantile(sizes, 1 - share, method="lower"))
        crossed = sizes > critical
    return critical
