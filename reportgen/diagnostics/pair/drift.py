"""Do the models disagree more, or predict no class more often, on new rows than on validation? It needs no labels."""

from collections.abc import Mapping

import numpy as np
import scipy

from reportgen.diagnostics.pair.disagreements import Disagreements, profile
from reportgen.diagnostics.pair.slices import AxisResult
from reportgen.evidence import Evidence, Pair
from reportgen.evidence.models import Reading
from reportgen.record import Interval, Record
from reportgen.stats.means import ALPHA, Estimate, effective_groups, mean_estimate

# The fewest independent groups of new rows that can be monitored.
MIN_GROUPS = 30
# How many of the largest shifts are listed.
_SHOWN = 4
# Each model's part of ALPHA. Replies tend to fail in bulk, which a small part finds as surely as a large one.
_UNPARSED_ALPHA = ALPHA / 10


class Shift(Record):
    """A share or mean then and now. These describe the change; none of them raises the alarm."""

    name: str
    within: str
    then: float
    now: float


class UnparsedShare(Record):
    """The share of a model's predictions that are blank or name no class."""

    then: float
    now: float
    p: float
    rose: bool


class Drift(Record):
    """`change`, `ci` and `p` are about disagreement. `unanswered` has the models that ever gave no class."""

    rows: int
    alarm: bool
    disagreement_rose: bool
    unanswered: dict[str, UnparsedShare]
    disagreement_then: float
    disagreement_now: float
    change: float
    ci: Interval
    p: float
    confidence: list[Shift]
    classes: list[Shift]
    slices: list[Shift]
    readings: dict[str, Reading]

    @property
    def unseen_rise(self) -> float:
        """The largest rise in disagreement that these rows allow."""
        return max(self.ci[1], 0.0)


def diagnose(
    evidence: Evidence,
    pair: Pair,
    then: Disagreements,
    then_rows: int,
    then_groups: int,
    then_axes: Mapping[str, AxisResult],
) -> Drift:
    """`evidence` is that of the new rows, and the rest is what a memo recorded."""
    models, classes, groups, axes = pair.models, evidence.classes, evidence.groups, evidence.axes
    now = mean_estimate(pair.differ, groups)
    # Were nothing changed, the new rows would vary at least as independent rows at the old rate do.
    variance = max(now.variance, then.share * (1 - then.share) / len(groups))
    change = Estimate(now.value - then.share, variance + then.share_variance, effective_groups(groups) - 1)
    p = change.p / 2 if change.value > 0 else 1 - change.p / 2
    # A memo does not say how its blank predictions cluster, so its rows count for no more than they do for
    # disagreement.
    then_units = min(then_groups, then.share * (1 - then.share) / then.share_variance or then_rows)
    confidence, predicted, slices, unanswered = [], [], [], {}
    for model in models:
        old, new = then.profiles[model.name], profile(model, classes)
        blank_then = round(then_rows * (1 - sum(old.class_shares.values()))) / then_rows
        if (blank_now := float(np.mean(model.predicted == len(classes)))) or blank_then:
            unanswered[model.name] = _unparsed_share(blank_then, then_units, blank_now, effective_groups(groups))
        if old.mean_confidence is not None and new.mean_confidence is not None:
            confidence.append(
                Shift(name=model.name, within=model.name, then=old.mean_confidence, now=new.mean_confidence)
            )
        predicted += _largest(_shifts(model.name, old.class_shares, new.class_shares), _SHOWN // 2 + 1)
    for axis in axes:
        if not axis.reason and axis.name in then_axes and then_axes[axis.name].slices:
            shares = dict(zip(axis.slices, np.bincount(axis.member) / len(groups), strict=False))
            sliced = sum(part.n for part in then_axes[axis.name].slices.values())
            before = {name: part.n / sliced for name, part in then_axes[axis.name].slices.items()}
            slices += _largest(_shifts(axis.name, before, shares), 1)
    # A model that always gave a class cannot raise a false alarm, so it takes no part of ALPHA.
    disagreement_rose = p < ALPHA - _UNPARSED_ALPHA * len(unanswered)
    return Drift(
        rows=len(groups),
        alarm=disagreement_rose or any(share.rose for share in unanswered.values()),
        disagreement_rose=disagreement_rose,
        unanswered=unanswered,
        disagreement_then=then.share,
        disagreement_now=now.value,
        change=change.value,
        ci=change.ci,
        p=p,
        confidence=confidence,
        classes=predicted,
        slices=_largest(slices, _SHOWN),
        readings={model.name: reading for model in models for reading in model.source.readings},
    )


def _unparsed_share(then: float, then_units: float, now: float, now_units: float) -> UnparsedShare:
    """Fisher's exact test on as many rows as the groups are worth: the shares are often too near 0 for a t test."""
    shares = ((now, now_units), (then, then_units))
    counts = [[round(share * group_count), round((1 - share) * group_count)] for share, group_count in shares]
    p = float(scipy.stats.fisher_exact(counts, alternative="greater").pvalue)
    return UnparsedShare(then=then, now=now, p=p, rose=p < _UNPARSED_ALPHA)


def _shifts(within: str, then: Mapping[str, float], now: Mapping[str, float]) -> list[Shift]:
    return [Shift(name=name, within=within, then=then.get(name, 0), now=now.get(name, 0)) for name in {**then, **now}]


def _largest(shifts: list[Shift], most: int) -> list[Shift]:
    return sorted(shifts, key=lambda shift: -abs(shift.now - shift.then))[:most]
