"""Hold each model to the spec's hard requirements."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

import numpy as np

from reportgen.diagnostics.about import about
from reportgen.evidence import Evidence, Model
from reportgen.record import Interval, Record
from reportgen.stats.arrays import Ints
from reportgen.stats.ece import debiased_ece_with_ci
from reportgen.stats.means import proportion, proportion_ci
from reportgen.tables.names import label_key

RequirementKind = Literal["latency", "cost", "ece", "accuracy", "slice", "class", "property"]


class Requirement(Record):
    """One requirement for one model.

    It is "open" where its interval contains the limit, and then it is not `certain`.
    """

    kind: RequirementKind
    name: str | None = None
    axis: str | None = None
    limit: float | None = None
    value: float | None = None
    ci: Interval | None = None
    status: Literal["met", "failed", "open", "not_testable"]
    certain: bool = True


RequirementsByModel = Mapping[str, Sequence[Requirement]]


@about("model")
def check_requirements(evidence: Evidence, model: Model) -> list[Requirement]:
    return list(_requirements(evidence, model))


def _requirements(evidence: Evidence, model: Model) -> Iterator[Requirement]:
    wanted, source = evidence.settings.decision.requirements, model.source
    if wanted.max_latency_ms is not None:
        yield _judged("latency", wanted.max_latency_ms, source.latency_ms)
    if wanted.max_cost_per_1k is not None:
        yield _judged("cost", wanted.max_cost_per_1k, source.cost_per_1k)
    if wanted.max_ece is not None:
        confidence, correct = model.confidence, evidence.correct(model)
        yield _judged(
            "ece",
            wanted.max_ece,
            *(
                (None,)
                if confidence is None
                else debiased_ece_with_ci(confidence, correct, evidence.groups, evidence.model_alpha)
            ),
        )
    if wanted.min_accuracy is not None:
        yield _accuracy_requirement(evidence, model, np.arange(len(evidence.truth)), "accuracy", wanted.min_accuracy)
    for floor in wanted.floors:
        rows = evidence.rows_of(label=floor.label, axis=floor.axis, slice=floor.slice)
        result = _accuracy_requirement(evidence, model, rows, "slice" if floor.axis else "class", floor.at_least)
        yield result.model_copy(update={"name": floor.label or floor.slice, "axis": floor.axis})
    for name in wanted.properties:
        has = label_key(name) in map(label_key, source.properties)
        yield Requirement(kind="property", name=name, status="met" if has else "failed")


def _accuracy_requirement(
    evidence: Evidence, model: Model, rows: Ints, kind: RequirementKind, limit: float
) -> Requirement:
    if not len(correct := evidence.correct(model)[rows]):
        return _judged(kind, limit, None)
    weights = evidence.task.weights_within(rows)
    ci = proportion_ci(correct, evidence.groups[rows], evidence.model_alpha / 2, weights)
    return _judged(kind, limit, proportion(correct, weights), ci)


def _judged(kind: RequirementKind, limit: float, value: float | None, ci: Interval | None = None) -> Requirement:
    if value is None:
        return Requirement(kind=kind, limit=limit, status="not_testable", certain=False)
    within = [end <= limit if kind in ("latency", "cost", "ece") else end >= limit for end in ci or (value,)]
    status: Literal["met", "failed", "open"] = "met" if all(within) else "open" if any(within) else "failed"
    return Requirement(kind=kind, limit=limit, value=value, ci=ci, status=status, certain=status != "open")
