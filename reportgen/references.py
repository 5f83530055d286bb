"""Check the classes and slices that the settings name against the data, and spell them as the data does."""

from collections.abc import Sequence

import numpy as np

from reportgen.dataset.axes import find_slice
from reportgen.dataset.names import Names
from reportgen.diagnostics.tiers import LEAST_CLASSES
from reportgen.errors import InputError, listed, nearest
from reportgen.evidence import Axis
from reportgen.spec.settings import Floor, Mix, Protected, Settings


def resolve(settings: Settings, classes: Sequence[str], axes: Sequence[Axis]) -> Settings:
    known, decision, check = _Known(classes, axes), settings.decision, settings.check
    tiers, costs = settings.tiers, settings.gate.costs
    if tiers and len(classes) >= LEAST_CLASSES and tiers.head + tiers.mid >= len(classes):
        raise InputError(f"`tiers` leaves none of the {len(classes)} classes for the tail. Lower `head` or `mid`.")
    if len(classes) != 2 and (decision.metric == "auc" or (costs and costs.miss)):
        what = "`decision.metric: auc`" if decision.metric == "auc" else "`gate.costs.miss`"
        raise InputError(f"{what} is for two classes, and this task has {len(classes)}. Remove it.")
    floors = tuple(known.target(floor, "decision.requirements.floors") for floor in decision.requirements.floors)
    decision = decision.model_copy(
        update={
            "positive": decision.positive and known.label(decision.positive, "decision.positive"),
            "requirements": decision.requirements.model_copy(update={"floors": floors}),
            "mix": decision.mix and known.mix(decision.mix),
        }
    )
    if check:
        check = check.model_copy(
            update={"protect": tuple(part for each in check.protect for part in known.protected(each))}
        )
    plain = Settings(**{name: getattr(settings, name) for name in Settings.model_fields})
    return plain.model_copy(update={"decision": decision, "check": check})


class _Known:
    def __init__(self, classes: Sequence[str], axes: Sequence[Axis]) -> None:
        self.classes, self.axes = Names(classes), {axis.name: axis for axis in axes}

    def label(self, name: str, key: str) -> str:
        if (found := self.classes.spelling(name)) is None:
            raise InputError(f"`{key}`: there is no class {name!r}. {nearest(name, self.classes.names)}")
        return found

    def axis(self, name: str, key: str) -> Axis:
        if name not in self.axes:
            raise InputError(f"`{key}`: {name!r} is not among `slices`. Add it there. {nearest(name, self.axes)}")
        if self.axes[name].reason:
            raise InputError(f"`{key}`: the axis {name!r} needs `data.text` and, to count tokens, `tokenizer`.")
        return self.axes[name]

    def target(self, part: Floor | Protected, key: str) -> Floor | Protected:
        if part.label is not None:
            return part.model_copy(update={"label": self.label(part.label, key)})
        return part.model_copy(update={"slice": find_slice(self.axis(str(part.axis), key), str(part.slice), key)})

    def protected(self, part: Protected) -> list[Floor | Protected]:
        """A bare name is a class, a slice (`axis.slice` if need be) or a whole axis."""
        key = "check.protect"
        if part.label is not None or (part.axis and part.slice):
            return [self.target(part, key)]
        name = str(part.name or part.slice or part.axis)
        if part.axis or (part.name in self.axes and self.classes.index(name) is None):
            axis = self.axis(name, key)
            return [Protected(axis=axis.name, slice=axis.slices[at]) for at in np.unique(axis.member)]
        fits = [
            Protected.model_validate({"class": label}) for label in [self.classes.spelling(name)] if label and part.name
        ]
        fits += [
            Protected(axis=axis.name, slice=each)
            for axis in self.axes.values()
            for each in axis.slices
            if Names([each, *(f"{axis.name}{mark}{each}" for mark in ".:/=")]).index(name) is not None
        ]
        if len(fits) > 1:
            raise InputError(
                f"`{key}`: {name!r} has several meanings. Write {{class: ...}} or {{axis: ..., slice: ...}}."
            )
        if not fits:
            choices = [*self.classes.names, *(each for axis in self.axes.values() for each in axis.slices)]
            raise InputError(f"`{key}`: {name!r} is neither a class nor a slice. {nearest(name, choices)}")
        return [fits[0]]

    def mix(self, mix: Mix) -> Mix:
        axis = self.axis(mix.axis, "decision.mix")
        shares = {find_slice(axis, name, "decision.mix"): share for name, share in mix.shares.items()}
        filled = {axis.slices[at] for at in np.unique(axis.member)}
        if empty := [name for name, share in shares.items() if share and name not in filled]:
            raise InputError(f"`decision.mix` expects traffic in {listed(empty)}, where there are no rows. Remove it.")
        if (left_out := sorted(filled - set(shares))) or not any(shares.values()):
            raise InputError(f"`decision.mix` needs a share for every slice; 0 is allowed. Add {listed(left_out)}.")
        total = sum(shares.values())
        return Mix(axis=axis.name, shares={name: share / total for name, share in shares.items()})
