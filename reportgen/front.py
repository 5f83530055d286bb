"""The parts of a memo that describe it: the author's front matter, the rows, the terms and the provenance."""

import base64
import mimetypes
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import xxhash

from reportgen import limits
from reportgen.dataset.rows import Dataset, Rows
from reportgen.errors import InputError, listed, reading
from reportgen.evidence import Evidence
from reportgen.memo import DataSummary, Front, Provenance, Terms
from reportgen.spec import Spec

Period = tuple[str, str]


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
        commonest_class=rows.classes[support.argmax()],
        commonest_share=support.max() / support.sum(),
        commonest_error_rate=1 - support.max() / support.sum(),
        period=period,
        overlaps_training_period=period[0] <= trained[1] if period and trained else None,
        chose_models=data.chose_models,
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


def provenance(evidence: Evidence) -> Provenance:
    packages = ["reportgen", "numpy", "scipy", "pandas"]
    if any(model.source.kind == "checkpoint" for model in evidence.models):
        packages += ["torch", "transformers", "peft"]
    digest = xxhash.xxh3_128(np.ascontiguousarray(evidence.truth, "<i8").data)
    for text in (*evidence.classes, *(evidence.texts or ())):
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
    """Dates are read as ISO, or day first or month first where only one of the two fits every row."""
    cells = pd.Series(rows.column(column, "data.date").str.strip().unique())
    if not len(cells := cells[cells != ""]):
        return None
    short = cells.str.replace(r"^(\d{1,2})[-./](\d{1,2})[-./](\d{4}).*", r"\1/\2/\3", regex=True)
    iso = cells.str.replace(r"^(\d{4})[./](\d\d?)[./]", r"\1-\2-", regex=True)
    readings = [
        pd.to_datetime(values, format=form, errors="coerce", utc=True)
        for values, form in ((iso, "ISO8601"), (short, "%d/%m/%Y"), (short, "%m/%d/%Y"))
    ]
    periods = {(str(each.min()).split()[0], str(each.max()).split()[0]) for each in readings if each.notna().all()}
    if len(periods) != 1:
        problem = "could be day first or month first" if periods else "are not all dates"
        examples = cells if periods else cells[max(readings, key=lambda each: each.notna().sum()).isna()]
        raise InputError(
            f"The values of {column!r} in {rows.source.table.name} {problem} ({listed(examples, 3)}). "
            "Write them as YYYY-MM-DD, or remove `data.date`."
        )
    return periods.pop()
