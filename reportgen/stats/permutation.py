"""The interval of the gap between two models. docs/methods.md gives the reasoning."""

from dataclasses import dataclass

import numpy as np
import scipy

from reportgen.stats.arrays import Floats
from reportgen.stats.grouping import Grouping
from reportgen.stats.means import Estimate, critical_z
from reportgen.stats.metrics import MACRO_F1, Metric, class_f1, safe_divide
from reportgen.stats.tally import Tally

RARE = 4
# Two tests of whether the models differ in kind share a 5% chance of a false alarm.
_KIND_Z = 2.24
# No sample rules out a difference on the next three rows (the rule of three).
_UNSEEN_ROWS = 3
_NEAR_COPY = 0.02


@dataclass(frozen=True)
class GapInterval:
    """`half_width` is the rows' noise alone. `freer` is the model (0 or 1) that guesses rare classes more freely."""

    low: float
    high: float
    half_width: float
    freer: int | None = None


def gap_interval(
    tally: Tally, metric: Metric, draws: int, rng: np.random.Generator, alpha: float, grouping: Grouping | None
) -> GapInterval:
    gap = _gap(tally, metric)
    swapped = np.abs(np.nan_to_num(tally.permutation_null(metric, draws, rng)))
    half = float(np.quantile(swapped, 1 - alpha, method="higher"))
    lean = _lean_to_rare(tally)
    if grouping:
        variance = max(grouping.centred * (half / critical_z(alpha)) ** 2, tally.jackknife_variance(metric))
        half = Estimate(gap, grouping.unseen * variance, grouping.dof).half_width(alpha)
    elif lean or metric.only_class is not None or metric.prices:
        # Swapping mixes the two models, which hides the noise of models that differ in kind.
        critical = scipy.special.stdtrit(tally.groups - 1, 1 - alpha / 2)
        half = max(half, float(critical * tally.jackknife_variance(metric) ** 0.5))
    half = float(np.hypot(half, _UNSEEN_ROWS * one_row(tally, metric, grouping)))
    if not metric.averages_classes:
        return GapInterval(gap - half, gap + half, half)

    totals, freer = _of_classes(tally), int(lean > 0)
    rare = totals[0] <= RARE
    guesses_freely = _ventures(tally, 1 - freer) or totals[2 + 2 * freer, rare].sum() > totals[0, rare].sum()
    if lean and metric in MACRO_F1.values() and guesses_freely:
        # Counting only classes with a true row flatters the freer model; counting its guesses too is unfair to it.
        flattering, unfair = (rule(totals[0], *totals[3:]) - rule(*totals[:3]) for rule in MACRO_F1.values())
        centre = float(flattering + unfair) / 2 + _shortfall(tally, 1) - _shortfall(tally, 0)
        half_width = float(np.hypot(half, (flattering - unfair) / 2))
        return GapInterval(min(centre - half_width, gap), max(centre + half_width, gap), half, freer)
    below, above = (np.hypot(half, _hidden_lead(tally, model, lean)) for model in (0, 1))
    return GapInterval(gap - float(below), gap + float(above), half)


def _gap(tally: Tally, metric: Metric) -> float:
    first, second = tally.scores(metric)
    return float(second - first)


def _of_classes(tally: Tally) -> Floats:
    """The totals without the last class, which stands for no answer and is no guess at a rare one."""
    return tally.totals[:, :-1]


def one_row(tally: Tally, metric: Metric, grouping: Grouping | None) -> float:
    """About how far one row moves the score, with the rows of its group that move with it."""
    groups = tally.groups
    if metric.only_class is not None:
        touched = np.unique(tally.kind[(tally.label == metric.only_class) & (tally.counts[0] > 0)])
        groups = max(int(tally.repeats[touched].sum()), 1)
    return max(metric.prices, default=1) * (grouping.together if grouping else 1) / groups


def _extra_guesses(tally: Tally, class_weights: Floats) -> Floats:
    """For each kind of group, the second model's predictions less the first's, weighted by class."""
    return np.bincount(tally.kind, class_weights[tally.label] * (tally.counts[4] - tally.counts[2]))


def _lean_to_rare(tally: Tally) -> int:
    """+1 if the second model clearly answers with rarer classes than the first, -1 if the reverse, else 0."""
    for rarity in (1 / (1 + tally.totals[0]), -np.log1p(tally.totals[0])):
        extra = _extra_guesses(tally, rarity)
        if abs(total := tally.repeats @ extra) > _KIND_Z * np.sqrt(tally.repeats @ extra**2) + 1e-9:
            return int(np.sign(total))
    return 0


def _shortfall(tally: Tally, model: int) -> float:
    """How far a sample's macro F1 falls short on average: F1 is concave in a class's share of hits."""
    true, hits, predicted = _of_classes(tally)[[0, 1 + 2 * model, 2 + 2 * model]]
    events = true + predicted - hits
    share = safe_divide(hits, events)
    return float(safe_divide(2 * share * (1 - share) / (1 + share) ** 3, events - 1)[events > 0].mean())


def _ventures(tally: Tally, model: int) -> bool:
    """Somewhere it answers with a rare class where the other model does not."""
    rare = np.append(tally.totals[0, :-1] <= RARE, False)
    return bool((tally.counts[2 + 2 * model] > tally.counts[4 - 2 * model])[rare[tally.label]].any())


def _hidden_lead(tally: Tally, model: int, lean: int) -> float:
    """What a model may gain on classes that the sample hides, where the other one seems to shun rare classes."""
    true, hits, predicted = tally.totals[[0, 1 + 2 * model, 2 + 2 * model]]
    side = 2 * model - 1
    rare = np.append(true[:-1] <= RARE, False)
    other_ventures = _ventures(tally, 1 - model)
    if lean != side and other_ventures:
        return 0.0
    hidden = true == 0
    if not other_ventures and (lean == side or _differing_groups(tally) < _NEAR_COPY * tally.groups):
        # Beside a model that is silent on them, a rare class also hides a lead until one of its rows is a hit.
        hidden = hits == 0
    scores, seen = class_f1(true, hits, predicted), true > 0
    typical = max(scores[seen].mean() / 2, scores[seen & rare].sum() / max((seen & rare).sum(), 1))
    return float((hidden & rare).sum() / (len(true) - 1) * typical)


def _differing_groups(tally: Tally) -> int:
    differs = tally.counts[2] != tally.counts[4]
    kinds = np.unique(tally.kind[differs])
    return int(tally.repeats[kinds].sum())
