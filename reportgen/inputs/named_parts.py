"""Check the classes and slices that the settings name against the data, and spell them as the data does."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reportgen.dataset.axes import find_slice
from reportgen.errors import InputError, listed, nearest, setting
from reportgen.evidence import Axis
from reportgen.spec import Spec
from reportgen.spec.places import Places
from reportgen.spec.settings import MIN_TIERED_CLASSES, Floor, Mix, Protected, Settings
from reportgen.stats.arrays import Ints
from reportgen.stats.metrics import METRICS
from reportgen.tables.names import Names


class ClassCounts(NamedTuple):
    evaluation: Ints
    training: Ints | None


def resolve(
    settings: Settings, classes: Sequence[str], axes: Sequence[Axis], counts: ClassCounts | None = None
) -> Settings:
    """A mix of classes gets a share for every class, in their order. Without `counts` it already has."""
    known, decision, check = _Known(classes, axes), settings.decision, settings.check
    places = settings.places if isinstance(settings, Spec) else Places()
    place_of, tiers = places.of, settings.tiers
    if tiers and len(classes) >= MIN_TIERED_CLASSES and tiers.head + tiers.mid >= len(classes):
        raise InputError(
            f"{place_of('tiers')}: none of the {len(classes)} classes is left for the tail. Lower `head` or `mid`."
        )
    require_two_classes(settings, len(classes), places)
    positive = decision.positive and known.label(decision.positive, place_of("decision", "positive"))
    floors = tuple(
        known.target(floor, place_of("decision", "requirements", "floors", index))
        for index, floor in enumerate(decision.requirements.floors)
    )
    decision = decision.model_copy(
        update={
            "positive": positive,
            "out_of_scope": (name := decision.out_of_scope) and (known.classes.spelling(name) or name),
            "requirements": decision.requirements.model_copy(update={"floors": floors}),
            "mix": decision.mix and known.mix(decision.mix, counts, place_of("decision", "mix")),
        }
    )
    if check:
        parts = (
            known.protected(protected, place_of("check", "protect", index))
            for index, protected in enumerate(check.protect)
        )
        check = check.model_copy(update={"protect": tuple(part for resolved in parts for part in resolved)})
    plain = Settings(**{name: getattr(settings, name) for name in Settings.model_fields})
    return plain.model_copy(update={"decision": decision, "check": check})


def require_two_classes(settings: Settings, size: int, places: Places) -> None:
    """Where the metric or the costs are for two."""
    decision, costs, index = settings.decision, settings.gate.costs, places.of
    requires = METRICS[decision.metric].requires
    lacks_positive = requires == "two_classes_or_positive" and not decision.positive
    is_binary = requires == "two_classes" or lacks_positive
    if size != 2 and (is_binary or (costs and costs.miss)):
        what = (
            f"{index('decision', 'metric')}: {decision.metric}"
            if is_binary
            else f"{index('gate', 'costs', 'miss')}: this"
        )
        fix = "Name `positive`, or use macro_f1." if lacks_positive else "Remove it."
        raise InputError(f"{what} is for two classes, and this task has {size}. {fix}")


class _Known:
    def __init__(self, classes: Sequence[str], axes: Sequence[Axis]) -> None:
        self.classes, self.axes = Names(classes), {axis.name: axis for axis in axes}

    def label(self, name: str, place: str) -> str:
        if (spelling := self.classes.spelling(name)) is None:
            raise InputError(f"{place}: there is no class {name!r}. {nearest(name, self.classes.names)}")
        return spelling

    def axis(self, name: str, place: str) -> Axis:
        if name not in self.axes:
            raise InputError(f"{place}: {name!r} is not among `slices`. Add it there. {nearest(name, self.axes)}")
        if self.axes[name].reason:
            raise InputError(
                f"{place}: the axis {name!r} needs {setting('data.text')} and, to count tokens, `tokenizer`."
            )
        return self.axes[name]

    def target(self, part: Floor | Protected, place: str) -> Floor | Protected:
        if part.label is not None:
            return part.model_copy(update={"label": self.label(part.label, place)})
        return part.model_copy(update={"slice": find_slice(self.axis(str(part.axis), place), str(part.slice), place)})

    def protected(self, part: Protected, place: str) -> list[Floor | Protected]:
        """A bare name is a class, a slice (`axis.slice` if need be) or a whole axis."""
        if part.label is not None or (part.axis and part.slice):
            return [self.target(part, place)]
        name = str(part.name or part.slice or part.axis)
        if part.axis or (part.name in self.axes and self.classes.index(name) is None):
            axis = self.axis(name, place)
            return [
                Protected.model_construct(axis=axis.name, slice=axis.slices[index]) for index in np.unique(axis.member)
            ]
        fits = [
            Protected.model_validate({"class": label}) for label in [self.classes.spelling(name)] if label and part.name
        ]
        fits += [
            Protected.model_construct(axis=axis.name, slice=slice_name)
            for axis in self.axes.values()
            for slice_name in axis.slices
            if Names([slice_name, *(f"{axis.name}{mark}{slice_name}" for mark in ".:/=")]).index(name) is not None
        ]
        if len(fits) > 1:
            raise InputError(
                f"{place}: {name!r} has several meanings. Write {{class: ...}} or {{axis: ..., slice: ...}}."
            )
        if not fits:
            choices = [*self.classes.names, *(slice_name for axis in self.axes.values() for slice_name in axis.slices)]
            raise InputError(f"{place}: {name!r} is neither a class nor a slice. {nearest(name, choices)}")
        return [fits[0]]

    def mix(self, mix: Mix, counts: ClassCounts | None, place: str) -> Mix:
        if mix.axis is None:
            return self._class_mix(mix, counts, place) if counts and mix.classes != "evaluation" else mix
        axis = self.axis(mix.axis, place)
        shares = {find_slice(axis, name, place): share for name, share in mix.shares.items()}
        filled = {axis.slices[index] for index in np.unique(axis.member)}
        if empty := [name for name, share in shares.items() if share and name not in filled]:
            raise InputError(f"{place}: traffic is expected in {listed(empty)}, where there are no rows. Remove it.")
        if left_out := sorted(filled - set(shares)):
            raise InputError(f"{place}: every slice needs a share; 0 is allowed. Add {listed(left_out)}.")
        if not (total := sum(shares.values())):
            raise InputError(f"{place}: the shares are all 0. Give the share of traffic in each slice.")
        return Mix(axis=axis.name, shares={name: share / total for name, share in shares.items()})

    def _class_mix(self, mix: Mix, counts: ClassCounts, place: str) -> Mix:
        seen = [name for name, rows in zip(self.classes.names, counts.evaluation, strict=False) if rows]
        if isinstance(mix.classes, dict):
            shares = {self.label(name, place): share for name, share in mix.classes.items()}
            if left_out := [name for name in seen if name not in shares]:
                raise InputError(f"{place}: every class needs a share; 0 is allowed. Add {listed(left_out)}.")
        elif counts.training is None:
            raise InputError(
                f"{place}: the mix of training needs {setting('data.train')} or {setting('data.train_counts')}."
            )
        else:
            shares = dict(zip(self.classes.names, counts.training.tolist(), strict=True))
        if not any(shares[name] for name in seen):
            raise InputError(f"{place}: no class with a row has a share. Give the share of traffic in each class.")
        return Mix(classes={name: shares.get(name, 0) for name in self.classes.names})
