"""Do the models disagree more on new rows than they did on validation? No labels are needed."""

from collections.abc import Mapping, Sequence

import numpy as np

from reportgen.diagnostics.disagreements import Disagreements, profile
from reportgen.diagnostics.slices import AxisResult
from reportgen.evidence import Axis, Model
from reportgen.record import Interval, Record
from reportgen.stats.arrays import Ints
from reportgen.stats.means import ALPHA, Estimate, effective_groups, mean

LEAST_GROUPS = 30
_SHOWN = 4


class Shift(Record):
    """A share or mean then and now. These describe the change; only disagreement raises the alarm."""

    name: str
    within: str
    then: float
    now: float


class Drift(Record):
    rows: int
    alarm: bool
    disagreement_then: float
    disagreement_now: float
    change: float
    ci: Interval
    p: float
    confidence: list[Shift]
    classes: list[Shift]
    slices: list[Shift]


def diagnose(
    then: Disagreements,
    then_rows: int,
    then_axes: Mapping[str, AxisResult],
    models: Sequence[Model],
    classes: tuple[str, ...],
    groups: Ints,
    axes: Sequence[Axis],
) -> Drift:
    now = mean(models[0].predicted != models[1].predicted, groups)
    # Were nothing changed, the new rows would vary at least as independent rows at the old rate do.
    variance = max(now.variance, then.share * (1 - then.share) / len(groups))
    change = Estimate(now.value - then.share, variance + then.share_variance, effective_groups(groups) - 1)
    p = change.p / 2 if change.value > 0 else 1 - change.p / 2
    confidence, answers, slices = [], [], []
    for model in models:
        old, new = then.profiles[model.name], profile(model, classes)
        if old.mean_confidence is not None and new.mean_confidence is not None:
            confidence.append(
                Shift(name=model.name, within=model.name, then=old.mean_confidence, now=new.mean_confidence)
            )
        answers += _largest(_shifts(model.name, old.class_shares, new.class_shares), _SHOWN // 2 + 1)
    for axis in axes:
        if not axis.reason and axis.name in then_axes and then_axes[axis.name].slices:
            shares = dict(zip(axis.slices, np.bincount(axis.member) / len(groups), strict=False))
            before = {name: each.n / then_rows for name, each in then_axes[axis.name].slices.items()}
            slices += _largest(_shifts(axis.name, before, shares), 1)
    return Drift(
        rows=len(groups),
        alarm=p < ALPHA,
        disagreement_then=then.share,
        disagreement_now=now.value,
        change=change.value,
        ci=change.ci,
        p=p,
        confidence=confidence,
        classes=answers,
        slices=_largest(slices, _SHOWN),
    )


def _shifts(within: str, then: Mapping[str, float], now: Mapping[str, float]) -> list[Shift]:
    return [Shift(name=name, within=within, then=then.get(name, 0), now=now.get(name, 0)) for name in {**then, **now}]


def _largest(shifts: list[Shift], most: int) -> list[Shift]:
    return sorted(shifts, key=lambda shift: -abs(shift.now - shift.then))[:most]
