"""The figures that the course asks for and the diagnostics do not give."""

from dataclasses import replace

import numpy as np

from reportgen.course.conventions import DISAGREEMENT_SAMPLE, DISAGREEMENT_SEED
from reportgen.diagnostics.health import Health, examine
from reportgen.diagnostics.registry import Diagnostics
from reportgen.diagnostics.scores import score_model
from reportgen.evidence import Evidence, Model
from reportgen.record import Record


class Flawed(Record):
    """The third model, on all rows, before and after undoing its shift."""

    health: Health
    shift_k: int | None
    accuracy_before_fix: float
    macro_f1_before_fix: float
    accuracy_after_fix: float | None
    macro_f1_after_fix: float | None


class CourseFigures(Record):
    """`only_right` samples table positions that each model alone gets right."""

    axes_by_widest_gap: list[str]
    lower_ece_before: str | None
    lower_ece_after: str | None
    only_right: dict[str, list[int]]
    flawed: Flawed | None


def course_figures(evidence: Evidence, found: Diagnostics, flawed: Model | None) -> CourseFigures:
    assert found.slices and found.calibration
    axes = {name: axis.widest_gap for name, axis in found.slices.axes.items() if axis.widest_gap is not None}
    calibration = found.calibration.models
    rng, only_right = np.random.RandomState(DISAGREEMENT_SEED), {}
    for name, sign in zip(evidence.names, (-1, 1), strict=True):
        rows = evidence.table_positions[evidence.lead == sign]
        only_right[name] = rng.choice(rows, min(DISAGREEMENT_SAMPLE, len(rows)), replace=False).tolist()
    return CourseFigures(
        axes_by_widest_gap=sorted(axes, key=lambda name: -axes[name]),
        lower_ece_before=_lower({name: each.ece_before for name, each in calibration.items()}),
        lower_ece_after=_lower({name: each.ece_after for name, each in calibration.items()}),
        only_right=only_right,
        flawed=_flawed(evidence, flawed) if flawed else None,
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
