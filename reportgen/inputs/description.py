"""The parts of a memo that describe it: its cover, the rows, the terms and the provenance."""

import base64
import mimetypes
from importlib.metadata import version
from pathlib import Path

import numpy as np

from reportgen import limits
from reportgen.dataset.dates import Period, read_period
from reportgen.dataset.rows import Dataset, Rows
from reportgen.errors import InputError, reading
from reportgen.evidence import Evidence
from reportgen.evidence.models import NUMBERED_FROM
from reportgen.inputs import Inputs
from reportgen.memo.description import Cover, DataSummary, DecisionTerms, Provenance, TableReading
from reportgen.spec import Spec
from reportgen.spec.settings import MetricFunction
from reportgen.stats.function_scorer import function_name


def cover(spec: Spec, *, is_preview: bool = False) -> Cover:
    return Cover(
        title="Preview: " * is_preview + (spec.title or _title(list(spec.models))),
        authors=list(spec.authors),
        date=spec.date,
        logo=_logo(spec.logo) if spec.logo else None,
        accent=spec.accent,
        paper=spec.paper,
        noun=spec.noun,
        sections=list(spec.sections),
    )


def _title(names: list[str]) -> str:
    if len(names) == 2:
        return f"Which model to ship: {' or '.join(names)}?"
    return f"Which of {len(names)} models to ship?" if names[1:] else f"Is {names[0]} good enough to ship?"


def summarise_data(inputs: Inputs) -> DataSummary:
    data, dataset, split = inputs.spec.data, inputs.dataset, inputs.split
    rows, train = split.rows, dataset.train
    support = np.bincount(rows.truth)
    period = _period(rows, data.date) if data.date else None
    has_dates = data.date and train and train.source.table.find(data.date) is not None
    trained = _period(train, data.date) if has_dates and train and data.date else None
    return DataSummary(
        name=rows.source.table.name,
        about=data.about,
        rows=len(rows.kept),
        sampled_from=len(inputs.sampled_from.kept) if inputs.sampled_from else None,
        rows_in_table=len(rows.source.table),
        set_aside=rows.set_aside,
        out_of_scope_rows=len(rows.source.outside_rows),
        classes=len(rows.classes),
        groups=split.groups.max() + 1,
        grouped_by=split.grouped_by,
        training_rows=dataset.training.counts.sum() if dataset.training else None,
        commonest_class=dataset.trail.shown(rows.classes[support.argmax()]),
        commonest_share=support.max() / support.sum(),
        commonest_error_rate=1 - support.max() / support.sum(),
        period=period,
        overlaps_training_period=period[0] <= trained[1] if period and trained else None,
        chose_models=data.chose_models,
        reading=_reading(dataset, split.copies_by),
    )


def _reading(dataset: Dataset, copies_by: str | None) -> TableReading:
    source, numbering = dataset.eval.source, dataset.vocabulary.numbering
    return TableReading(
        headless=source.table.headless and source.table.frame.shape[1] > 1,
        labels=str(source.labels.name),
        labels_as=NUMBERED_FROM[numbering[0]] if numbering else "names",
        no_label=source.no_label,
        texts=[str(column.name) for column in source.text_columns],
        copies_by=copies_by,
        withheld=len(dataset.trail.stand_ins),
    )


def terms(spec: Spec, evidence: Evidence, margin: float, alpha: float) -> DecisionTerms:
    decision, costs = evidence.settings.decision, evidence.settings.gate.costs
    is_about_one = evidence.metric.reads == "ranking" or evidence.watched_class is not None
    return DecisionTerms(
        metric=decision.metric,
        positive=evidence.classes[evidence.task.positive] if is_about_one else None,
        function=function_name(decision.metric.function) if isinstance(decision.metric, MetricFunction) else None,
        confidence_level=round(1 - alpha, 6),
        margin=margin,
        margin_declared=decision.margin is not None,
        class_set=evidence.conventions.class_set,
        mix_axis=decision.mix.axis if decision.mix else None,
        mix=decision.mix.shares or None if decision.mix else None,
        mix_of_classes=bool(decision.mix and isinstance(decision.mix.classes, dict)),
        looks=decision.looks if decision.looks > 1 else None,
        weighted_by=spec.data.weight,
        required_precision=decision.required_precision if evidence.metric.fixes_precision else None,
        costs=costs.model_dump(exclude_none=True) if costs else None,
    )


def provenance(inputs: Inputs) -> Provenance:
    packages = ["reportgen", "numpy", "scipy", "pandas", *(name for run in inputs.shipped for name in run.libraries)]
    return Provenance(
        versions={name: version(name) for name in packages},
        seed=inputs.spec.seed,
        rows_fingerprint=inputs.split.rows.fingerprint,
    )


def _logo(path: Path) -> str:
    kind = mimetypes.guess_type(path)[0]
    with reading(path, "an image"):
        if kind not in ("image/png", "image/jpeg", "image/svg+xml") or path.stat().st_size > limits.LOGO_BYTES:
            raise InputError(f"The logo {path.name} must be a PNG, JPEG or SVG of up to {limits.LOGO_BYTES:,} bytes.")
        return f"data:{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"


def _period(rows: Rows, column: str) -> Period | None:
    return read_period(rows.column(column, "data.date"), f"{column!r} in {rows.source.table.name}")
