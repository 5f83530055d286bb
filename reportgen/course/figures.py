"""The figures that the course asks for and the diagnostics do not give."""

from dataclasses import replace

import numpy as np

from reportgen.course.conventions import DISAGREEMENT_SAMPLE, DISAGREEMENT_SEED, course_order
from reportgen.diagnostics.health import Health, examine
from reportgen.diagnostics.registry import Diagnostics
from reportgen.diagnostics.scores import score_model
from reportgen.evidence import Evidence, Model
from reportgen.record import Record
from reportgen.stats.arrays import Ints
from reportgen.stats.ece import ece
from reportgen.stats.metrics import class_counts, class_f1


class Flawed(Record):
    """The third model, on all rows, before and after undoing its shift."""

    health: Health
    shift_k: int | None
    accuracy_before_fix: float
    macro_f1_before_fix: float
    accuracy_after_fix: float | None
    macro_f1_after_fix: float | None


class Mistaken(Record):
    """What one model's figures become after a common slip. Grading knows the slip by them."""

    weighted_f1: float
    weighted_f1_held_out: float
    weighted_f1_by_slice: dict[str, dict[str, float]]
    temperature_on_judged_half: float | None
    ece_after_on_judged_half: float | None


class CourseFigures(Record):
    """`classes` are in label order. `only_right` samples table positions that each model alone gets right."""

    classes: list[str]
    axes_by_widest_gap: list[str]
    lower_ece_before: str | None
    lower_ece_after: str | None
    only_right: dict[str, list[int]]
    flawed: Flawed | None
    mistaken: dict[str, Mistaken]


def course_figures(evidence: Evidence, found: Diagnostics, flawed: Model | None) -> CourseFigures:
    assert found.slices and found.calibration
    axes = {name: axis.widest_gap for name, axis in found.slices.axes.items() if axis.widest_gap is not None}
    calibration = found.calibration.models
    rng, only_right = np.random.RandomState(DISAGREEMENT_SEED), {}
    for name in course_order(evidence.names):
        rows = evidence.table_positions[evidence.lead == (-1 if name == evidence.names[0] else 1)]
        only_right[name] = rng.choice(rows, min(DISAGREEMENT_SAMPLE, len(rows)), replace=False).tolist()
    return CourseFigures(
        classes=list(evidence.classes),
        axes_by_widest_gap=sorted(axes, key=lambda name: -axes[name]),
        lower_ece_before=_lower({name: each.ece_before for name, each in calibration.items()}),
        lower_ece_after=_lower({name: each.ece_after for name, each in calibration.items()}),
        only_right=only_right,
        flawed=_flawed(evidence, flawed) if flawed else None,
        mistaken={model.name: _mistaken(evidence, model) for model in evidence.models},
    )


def _mistaken(evidence: Evidence, model: Model) -> Mistaken:
    def weighted_f1(rows: Ints | slice) -> float:
        counts = class_counts(evidence.truth[rows], model.predicted[rows], len(evidence.classes) + 1)
        return float(np.average(class_f1(*counts), weights=counts[0]))

    judged, target = evidence.halves[1], model.position(evidence.truth)
    temperature = after = None
    if model.scores is not None and (target[judged] >= 0).any():
        scores = model.scores.take(judged)
        temperature = scores.fit_temperature(target[judged])
        after = ece(scores.at(temperature, target[judged]).confidence, evidence.correct(model)[judged])
    return Mistaken(
        weighted_f1=weighted_f1(slice(None)),
        weighted_f1_held_out=weighted_f1(judged),
        weighted_f1_by_slice={
            axis.name: {name: weighted_f1(rows) for name in axis.slices if len(rows := axis.rows(name))}
            for axis in evidence.axes
        },
        temperature_on_judged_half=temperature,
        ece_after_on_judged_half=after,
    )


def _lower(values: dict[str, float | None]) -> str | None:
    return None if None in values.values() else min(values, key=lambda name: values[name] or 0)


def _flawed(evidence: Evidence, model: Model) -> Flawed:
    health, before, after = examine(evidence, model), score_model(evidence, model), None
    if health.shift is not None:
        fixed = model.outputs[(model.position(model.predicted) - health.shift) % len(model.outputs)]
        after = score_model(evidence, replace(model, predicted=fixed))
    return Flawed(
        health=health,
        shift_k=health.shift,
        accuracy_before_fix=before.accuracy,
        macro_f1_before_fix=before.macro_f1,
        accuracy_after_fix=after.accuracy if after else None,
        macro_f1_after_fix=after.macro_f1 if after else None,
    )
