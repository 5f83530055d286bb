"""Score new, unlabelled rows and compare them with what a memo recorded."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from reportgen.course.conventions import conventions_of
from reportgen.dataset.files import read_table
from reportgen.dataset.rows import UNLABELLED, Labelled, Rows, SetAside, read_texts
from reportgen.dataset.tables import Table
from reportgen.diagnostics.pair import drift
from reportgen.errors import InputError, nearest
from reportgen.inputs import Inputs
from reportgen.memo import Memo
from reportgen.output import Folder, spec_files
from reportgen.predictions.candidates import needs_text
from reportgen.render.formats import check_formats
from reportgen.render.page import Page
from reportgen.render.pdf import to_pdf
from reportgen.render.templating import as_text
from reportgen.spec import Spec, TableSource, load_spec
from reportgen.spec.inputs import Baseline
from reportgen.stats.means import effective_groups


@dataclass(frozen=True)
class Note:
    drift: drift.Drift
    text: str
    written: list[Path]


def monitor_rows(
    spec_path: Path,
    memo_path: Path,
    rows_path: Path,
    predictions: Mapping[str, Path],
    *,
    out: Path,
    formats: Iterable[str],
) -> Note:
    spec, memo = load_spec(spec_path), Memo.load(memo_path)
    formats = check_formats(formats, spec.templates)
    if unsupported := set(formats) - {"html", "pdf", "json"}:
        raise InputError(f"The note cannot be written as {unsupported.pop()}. Choose from html, pdf and json.")
    folder = Folder(out, "monitor", [memo_path, rows_path, *predictions.values(), *spec_files(spec)])
    folder.require([f"monitor.{name}" for name in formats])
    found = measure_drift(spec, memo, rows_path, predictions)
    stored = json.dumps(found.model_dump(mode="json"), ensure_ascii=False, indent=1) + "\n"
    context = {"memo": memo, "names": memo.names, "drift": found}
    page = Page(memo.document, "monitor.html.j2", context, spec.templates)
    makers = {"html": page.html, "pdf": lambda: to_pdf(page.html(for_print=True)), "json": lambda: stored}
    written = folder.write({f"monitor.{name}": makers[name]() for name in formats}, stored)  # type: ignore[operator]
    return Note(found, as_text("terminal/monitor.j2", document=memo.document, **context), written)


def measure_drift(spec: Spec, memo: Memo, rows_path: Path, predictions: Mapping[str, Path]) -> drift.Drift:
    if memo.disagreements is None:
        raise InputError("`monitor` watches how often two models disagree, and this memo has one. Add a second model.")
    if memo.models.keys() != spec.models.keys() or memo.names != [name for name in spec.models if name in memo.names]:
        raise InputError("The memo compares other models than the spec. Name the memo.json built from this spec.")
    for name in predictions:
        if name not in spec.models:
            raise InputError(f"--predictions names no model {name!r}. {nearest(name, spec.models)}")
    inputs = Inputs.open(spec.model_copy(update={"baseline": Baseline(enabled=False)}), conventions_of(spec))
    # Of several models, only the deciding pair is watched.
    watched = [run for run in inputs.shipped if run.name in memo.names]
    pair = spec.model_copy(update={"models": {run.name: run.model for run in watched}})
    rows = _read_rows(pair, rows_path, inputs.split.rows.classes)
    for run in watched:
        if run.fingerprint not in (None, memo.models[run.name].source.fingerprint):
            raise InputError(f"The {run.key} of {run.name!r} is not the one in the memo. Build the memo again.")

    # New rows are grouped and sliced by whatever they have of the columns that the spec names.
    def has(column: str | None) -> bool:
        return not column or rows.source.table.find(column) is not None

    near = spec.data.group_near_duplicates if rows.texts else False
    data = spec.data.model_copy(
        update={"group": spec.data.group if has(spec.data.group) else None, "group_near_duplicates": near}
    )
    runs = [run.for_new_rows(rows, predictions.get(run.name)) for run in watched]
    new = inputs.on(rows, runs, data, [axis for axis in spec.slices if not axis.where and has(axis.column)])
    if effective_groups(new.split.groups) < drift.LEAST_GROUPS:
        raise InputError(
            f"{rows.source.table.name} has too few independent rows to test. Collect at least {drift.LEAST_GROUPS}."
        )
    evidence, axes = new.evidence(), memo.slices.axes if memo.slices else {}
    return drift.diagnose(
        evidence, evidence.pair(*memo.names), memo.disagreements, memo.data.rows, memo.data.groups, axes
    )


def _read_rows(spec: Spec, path: Path, classes: tuple[str, ...]) -> Rows:
    wanted = [*spec.data.text, *spec.models, spec.data.id or "id"]
    table: Table = read_table(
        TableSource.model_construct(path=path), folder=Path(), encoding=spec.data.encoding, wanted=wanted
    )
    table = table.with_fields(axis.column for axis in spec.slices if axis.column)
    unlabelled = Labelled(
        table, pd.Series(UNLABELLED, index=table.frame.index), read_texts(table, spec, needs_text(spec, spec.models))
    )
    if not len(kept := np.flatnonzero(unlabelled.usable)):
        raise InputError(f"No row of {table.name} has a text. Check the column that `data.text` names.")
    return Rows(unlabelled, classes, kept, np.zeros(len(kept), np.intp), SetAside())
