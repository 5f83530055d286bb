"""Hold each model to the spec's hard requirements."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from reportgen.dataset.names import label_key
from reportgen.diagnostics.pair.calibration import ModelCalibration
from reportgen.evidence import Evidence, Model
from reportgen.record import Interval, Record
from reportgen.stats.arrays import Ints
from reportgen.stats.means import share_bounds

Kind = Literal["latency", "cost", "ece", "accuracy", "slice", "class", "property"]


class Requirement(Record):
    """The measured value decides `status`. It is `certain` when its interval lies on one side of the limit."""

    kind: Kind
    name: str | None = None
    axis: str | None = None
    limit: float | None = None
    value: float | None = None
    ci: Interval | None = None
    status: Literal["met", "failed", "not_testable"]
    certain: bool = True


def check_requirements(evidence: Evidence, model: Model, calibration: ModelCalibration) -> Iterator[Requirement]:
    wanted, source = evidence.settings.decision.requirements, model.source
    if wanted.max_latency_ms is not None:
        yield _at_most("latency", wanted.max_latency_ms, source.latency_ms)
    if wanted.max_cost_per_1k is not None:
        yield _at_most("cost", wanted.max_cost_per_1k, source.cost_per_1k)
    if wanted.max_ece is not None:
        yield _at_most("ece", wanted.max_ece, calibration.ece, noise=calibration.perfect_ece or 0)
    if wanted.min_accuracy is not None:
        yield _at_least(evidence, model, np.arange(len(evidence.truth)), "accuracy", wanted.min_accuracy)
    for floor in wanted.floors:
        rows = evidence.rows_of(label=floor.label, axis=floor.axis, slice=floor.slice)
        result = _at_least(evidence, model, rows, "slice" if floor.axis else "class", floor.at_least)
        yield result.model_copy(update={"name": floor.label or floor.slice, "axis": floor.axis})
    for name in wanted.properties:
        has = label_key(name) in map(label_key, source.properties)
        yield Requirement(kind="property", name=name, status="met" if has else "failed")


def _at_most(kind: Kind, limit: float, value: float | None, noise: float = 0) -> Requirement:
    if value is None:
        return Requirement(kind=kind, limit=limit, status="not_testable", certain=False)
    status: Literal["met", "failed"] = "met" if value <= limit else "failed"
    return Requirement(kind=kind, limit=limit, value=value, status=status, certain=abs(value - limit) >= noise)


def _at_least(evidence: Evidence, model: Model, rows: Ints, kind: Kind, limit: float) -> Requirement:
    if not len(rows):
        return Requirement(kind=kind, limit=limit, status="not_testable", certain=False)
    right = evidence.correct(model)[rows]
    low, high = share_bounds(right, evidence.groups[rows])
    return Requirement(
        kind=kind,
        limit=limit,
        value=right.mean(),
        ci=(low, high),
        status="met" if right.mean() >= limit else "failed",
        certain=low >= limit or high < limit,
    )
