"""The parts of a memo that describe it: the author's front matter, the rows, the terms and the provenance."""

import base64
import mimetypes
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np
import xxhash

from reportgen import limits
from reportgen.dataset.dates import Period, read_period
from reportgen.dataset.rows import Dataset, Rows
from reportgen.errors import InputError, reading
from reportgen.evidence import NUMBERED_FROM, Evidence
from reportgen.memo import DataSummary, Front, Provenance, TableReading, Terms
from reportgen.spec import Spec


def front_matter(spec: Spec) -> Front:
    return Front(
        title=spec.title or "Which model to ship: {} or {}?".format(*spec.models),
        authors=list(spec.authors),
        date=spec.date,
        logo=_logo(spec.logo) if spec.logo else None,
        accent=spec.accent,
        paper=spec.paper,
        noun=spec.noun,
        sections=list(spec.sections),
    )


def summarise_data(spec: Spec, dataset: Dataset, groups: np.ndarray) -> DataSummary:
    data, rows, train = spec.data, dataset.eval, dataset.train
    support = np.bincount(rows.truth)
    period = _period(rows, data.date) if data.date else None
    has_dates = data.date and train and train.source.table.find(data.date) is not None
    trained = _period(train, data.date) if has_dates and train and data.date else None
    grouped_by = "column" if data.group else "near_duplicates" if data.group_near_duplicates else "text"
    return DataSummary(
        name=rows.source.table.name,
        about=data.about,
        rows=len(rows.kept),
        rows_in_table=len(rows.source.table),
        set_aside=rows.set_aside,
        classes=len(rows.classes),
        groups=groups.max() + 1,
        grouped_by=grouped_by if groups.max() + 1 < len(groups) else None,
        training_rows=dataset.training.counts.sum() if dataset.training else None,
        commonest_class=dataset.shown_classes[support.argmax()],
        commonest_share=support.max() / support.sum(),
        commonest_error_rate=1 - support.max() / support.sum(),
        period=period,
        overlaps_training_period=period[0] <= trained[1] if period and trained else None,
        chose_models=data.chose_models,
        reading=_reading(dataset),
    )


def _reading(dataset: Dataset) -> TableReading:
    source, numbering = dataset.eval.source, dataset.vocabulary.numbering
    return TableReading(
        headless=source.table.headless and source.table.frame.shape[1] > 1,
        labels=str(source.labels.name),
        labels_as=NUMBERED_FROM[numbering[0]] if numbering else "names",
        no_label=source.no_label,
        texts=[str(column.name) for column in source.text_columns],
        copies_by=dataset.copies_by,
        withheld=len(dataset.trail.stand_ins),
    )


def terms(evidence: Evidence) -> Terms:
    decision = evidence.settings.decision
    return Terms(
        metric=decision.metric,
        positive=evidence.classes[evidence.positive] if decision.metric == "auc" else decision.positive,
        margin=decision.margin,
        class_set=evidence.conventions.class_set,
        mix_axis=decision.mix.axis if decision.mix else None,
        mix=decision.mix.shares if decision.mix else None,
    )


def provenance(evidence: Evidence, classes: Sequence[str]) -> Provenance:
    """`classes` have their true names, so that the fingerprint does not depend on which are withheld."""
    packages = ["reportgen", "numpy", "scipy", "pandas"]
    if any(model.source.kind == "checkpoint" for model in evidence.models):
        packages += ["torch", "transformers", "peft"]
    digest = xxhash.xxh3_128(np.ascontiguousarray(evidence.truth, "<i8").data)
    for text in (*classes, *(evidence.texts or ())):
        digest.update(text.encode() + b"\0")
    return Provenance(
        versions={name: version(name) for name in packages},
        seed=evidence.settings.seed,
        rows_fingerprint=digest.hexdigest(),
    )


def _logo(path: Path) -> str:
    kind = mimetypes.guess_type(path)[0]
    with reading(path, "an image"):
        if kind not in ("image/png", "image/jpeg", "image/svg+xml") or path.stat().st_size > limits.LOGO_BYTES:
            raise InputError(f"The logo {path.name} must be a PNG, JPEG or SVG of up to {limits.LOGO_BYTES:,} bytes.")
        return f"data:{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"


def _period(rows: Rows, column: str) -> Period | None:
    return read_period(rows.column(column, "data.date"), f"{column!r} in {rows.source.table.name}")
