"""Score new, unlabelled rows and compare them with what a memo recorded."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from reportgen.dataset.axes import build_axes
from reportgen.dataset.duplicates import find_overlap, join_groups
from reportgen.dataset.files import read_table
from reportgen.dataset.rows import UNLABELLED, Labelled, Rows, SetAside, find_groups, read_texts
from reportgen.dataset.tables import Table
from reportgen.diagnostics import drift
from reportgen.errors import InputError, nearest
from reportgen.inputs import Inputs, axis_inputs, needs_text
from reportgen.memo import Memo
from reportgen.output import Folder, spec_files
from reportgen.predictions.checkpoint import Checkpoint
from reportgen.predictions.saved import from_table, read_saved
from reportgen.predictions.sources import Run, predict
from reportgen.render.formats import check_formats
from reportgen.render.page import Page
from reportgen.render.pdf import to_pdf
from reportgen.render.templating import as_text
from reportgen.spec import PredictionFile, Spec, TableSource, load_spec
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
    context = {"memo": memo, "names": list(memo.models), "drift": found}
    page = Page(memo.document, "monitor.html.j2", context, spec.templates)
    makers = {
        "html": page.html,
        "pdf": lambda: to_pdf(page.html(for_print=True)),
        "json": lambda: stored,
    }
    written = folder.write({f"monitor.{name}": makers[name]() for name in formats}, stored)  # type: ignore[operator]
    return Note(found, as_text("terminal/monitor.j2", document=memo.document, **context), written)


def measure_drift(spec: Spec, memo: Memo, rows_path: Path, predictions: Mapping[str, Path]) -> drift.Drift:
    if list(memo.models) != list(spec.models):
        raise InputError("The memo compares other models than the spec. Name the memo.json built from this spec.")
    for name in predictions:
        if name not in spec.models:
            raise InputError(f"--predictions names no model {name!r}. {nearest(name, spec.models)}")
    inputs = Inputs.open(spec)
    rows = _read_rows(spec, rows_path, inputs.dataset.eval.classes)
    table = rows.source.table
    runs = [_on_new_rows(run, spec, memo, rows, predictions.get(run.model)) for run in inputs.shipped_runs]
    groups = find_groups(rows, spec.data.group if spec.data.group and table.find(spec.data.group) is not None else None)
    if spec.data.group_near_duplicates and rows.texts and (family := find_overlap(rows.texts, None).family) is not None:
        groups = join_groups(groups, family)
    if effective_groups(groups) < drift.LEAST_GROUPS:
        raise InputError(f"{table.name} has too few independent rows to test. Collect at least {drift.LEAST_GROUPS}.")
    wanted = [
        axis for axis in spec.slices if not axis.where and (not axis.column or table.find(axis.column) is not None)
    ]
    axes = build_axes(
        wanted, replace(axis_inputs(spec, rows, runs), cuts={axis.name: axis.cuts for axis in inputs.axes})
    )
    models = predict(spec, runs, rows, inputs.vocabulary)[0]
    then_axes = memo.slices.axes if memo.slices else {}
    both, then = [models[name] for name in spec.models], memo.data
    return drift.diagnose(
        memo.disagreements,
        then.rows,
        then_axes,
        both,
        inputs.dataset.shown_classes,
        groups,
        axes,
        then_groups=then.groups,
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


def _on_new_rows(run: Run, spec: Spec, memo: Memo, rows: Rows, path: Path | None) -> Run:
    origin, table, classes = run.origin, rows.source.table, run.outputs or rows.classes
    if isinstance(origin, Checkpoint):
        if origin.fingerprint != memo.models[run.model].source.fingerprint:
            raise InputError(f"The checkpoint of {run.model!r} is not the one in the memo. Build the memo again.")
        return run
    if path is None:
        if (column := table.find(run.model)) is None:
            raise InputError(
                f"{run.model!r} has no checkpoint to run on the new rows. Add --predictions {run.model}=FILE, "
                f"or a column {run.model!r} of its answers to {table.name}."
            )
        kept = origin.file.model_dump(include={"kind", "scored_class", "aliases"})
        file = PredictionFile.model_construct(path=Path(table.name), prediction=run.model, **kept)
        own = replace(table, frame=table.frame.iloc[:, [column]])
        saved = from_table(file, run.model, spec, own, table, classes)
    else:
        saved = read_saved(origin.file.model_copy(update={"path": path}), run.model, spec, table, classes)
    return run.on(replace(saved, labels=None))
