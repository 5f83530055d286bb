"""The confidence interval of a gap in a count metric: a paired permutation test, inverted.

docs/methods.md gives the reasons for each widening. Models are numbered 0 and 1, and the gap is 1 less 0.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from reportgen.stats.arrays import Floats
from reportgen.stats.counts import MACRO_F1, CountFormula, class_f1, safe_divide
from reportgen.stats.grouping import DesignEffect
from reportgen.stats.means import Estimate, critical_z
from reportgen.stats.tally import OF_MODEL, PREDICTED, TRUE, Tally

# A class with this many rows or fewer is rare.
MAX_RARE_SUPPORT = 4
# No sample rules out a difference on the next three rows (the rule of three).
UNSEEN_ROWS = 3
# Two tests of whether one model predicts rarer classes share a 5% chance of a false alarm (Bonferroni).
_RARITY_Z = 2.24
# Models that differ on a smaller share of the groups are near copies of each other.
_NEAR_COPY = 0.02


@dataclass(frozen=True)
class GapInterval:
    """`half_width` is the sampling error alone. `guesses_rare` is the model that predicts rare classes more freely."""

    low: float
    high: float
    half_width: float
    guesses_rare: int | None = None


def permutation_interval(
    tally: Tally, formula: CountFormula, design: DesignEffect | None, alpha: float, draws: int, rng: np.random.Generator
) -> GapInterval:
    gap = float(np.diff(tally.scores(formula))[0])
    null = np.abs(np.nan_to_num(tally.permutation_null(formula, draws, rng)))
    half_width = float(np.quantile(null, 1 - alpha, method="higher"))
    rarity_sign = _predicts_rarer_classes(tally)
    if design:
        variance = max(design.noise_share * (half_width / critical_z(alpha)) ** 2, tally.jackknife_variance(formula))
        half_width = Estimate(gap, design.inflation * variance, design.dof).half_width(alpha)
    elif rarity_sign or formula.only_class is not None or formula.costs or formula.chance_corrected:
        # Permuting mixes the two models, which hides the variance of models that make different kinds of error.
        critical = scipy.special.stdtrit(tally.n_groups - 1, 1 - alpha / 2)
        half_width = max(half_width, float(critical * tally.jackknife_variance(formula) ** 0.5))
    half_width = float(np.hypot(half_width, UNSEEN_ROWS * row_effect(tally, formula, design)))
    if not formula.averages_classes:
        return GapInterval(gap - half_width, gap + half_width, half_width)

    totals, rare_predictor = _class_totals(tally), int(rarity_sign > 0)
    rare = totals[TRUE] <= MAX_RARE_SUPPORT
    overpredicts = totals[PREDICTED[rare_predictor], rare].sum() > totals[TRUE, rare].sum()
    if (
        rarity_sign
        and formula in MACRO_F1.values()
        and (overpredicts or _predicts_rare_alone(tally, 1 - rare_predictor))
    ):
        # Averaging over the true classes favours the model that predicts rare ones, and adding the predicted classes
        # penalises it. The interval is centred between the two.
        over_true, over_all = (np.diff(tally.scores(variant))[0] for variant in MACRO_F1.values())
        centre = float(over_true + over_all) / 2 + _macro_f1_bias(tally, 1) - _macro_f1_bias(tally, 0)
        wider = float(np.hypot(half_width, (over_true - over_all) / 2))
        return GapInterval(min(centre - wider, gap), max(centre + wider, gap), half_width, rare_predictor)
    below, above = (np.hypot(half_width, _lead_on_unseen_classes(tally, model, rarity_sign)) for model in (0, 1))
    return GapInterval(gap - float(below), gap + float(above), half_width)


def row_effect(tally: Tally, formula: CountFormula, design: DesignEffect | None) -> float:
    """About how far one row moves the score, together with the rows of its group that move with it."""
    n_groups: float = tally.n_groups
    if formula.only_class is not None:
        containing = np.unique(tally.pattern[(tally.label == formula.only_class) & (tally.counts[TRUE] > 0)])
        n_groups = tally.repeats[containing].sum()
    elif formula.chance_corrected:
        n_groups *= 1 - tally.totals[TRUE].max() / tally.totals[TRUE].sum()
    return max(formula.costs, default=1) * (design.correlated_share if design else 1) / max(float(n_groups), 1)


def _class_totals(tally: Tally) -> Floats:
    """The totals without the last class, which stands for "no prediction" and so is not a rare class."""
    return tally.totals[:, :-1]


def _predicts_rarer_classes(tally: Tally) -> int:
    """+1 if the second model clearly predicts rarer classes than the first, -1 if the reverse, else 0."""
    for rarity in (1 / (1 + tally.totals[TRUE]), -np.log1p(tally.totals[TRUE])):
        extra = np.bincount(
            tally.pattern, rarity[tally.label] * (tally.counts[PREDICTED[1]] - tally.counts[PREDICTED[0]])
        )
        if abs(total := tally.repeats @ extra) > _RARITY_Z * np.sqrt(tally.repeats @ extra**2) + 1e-9:
            return int(np.sign(total))
    return 0


def _macro_f1_bias(tally: Tally, model: int) -> float:
    """How far a sample's macro F1 falls short on average (the delta method: F1 is concave in the share of hits)."""
    true, hits, predicted = _class_totals(tally)[OF_MODEL[model]]
    events = true + predicted - hits
    share = safe_divide(hits, events)
    return float(safe_divide(2 * share * (1 - share) / (1 + share) ** 3, events - 1)[events > 0].mean())


def _predicts_rare_alone(tally: Tally, model: int) -> bool:
    """Whether this model predicts a rare class on some row where the other does not."""
    rare = np.append(tally.totals[TRUE, :-1] <= MAX_RARE_SUPPORT, False)
    return bool((tally.counts[PREDICTED[model]] > tally.counts[PREDICTED[1 - model]])[rare[tally.label]].any())


def _lead_on_unseen_classes(tally: Tally, model: int, rarity_sign: int) -> float:
    """What a model may gain on classes that the sample lacks, where the other model seems to avoid rare classes."""
    true, hits, predicted = tally.totals[OF_MODEL[model]]
    sign = 2 * model - 1
    rare = np.append(true[:-1] <= MAX_RARE_SUPPORT, False)
    other_predicts_rare = _predicts_rare_alone(tally, 1 - model)
    if rarity_sign != sign and other_predicts_rare:
        return 0.0
    hidden = true == 0
    if not other_predicts_rare and (rarity_sign == sign or _differing_groups(tally) < _NEAR_COPY * tally.n_groups):
        # Beside a model that never predicts it, a rare class also hides a lead until one of its rows is a hit.
        hidden = hits == 0
    scores, seen = class_f1(true, hits, predicted), true > 0
    # A rare class is taken to score what the rare ones seen do, and at least half the mean F1.
    typical = max(scores[seen].mean() / 2, scores[seen & rare].sum() / max((seen & rare).sum(), 1))
    return float((hidden & rare).sum() / (len(true) - 1) * typical)


def _differing_groups(tally: Tally) -> int:
    differs = tally.counts[PREDICTED[0]] != tally.counts[PREDICTED[1]]
    return int(tally.repeats[np.unique(tally.pattern[differs])].sum())
