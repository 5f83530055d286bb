"""Score new, unlabelled rows and compare them with what a memo recorded."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from reportgen.diagnostics.pair import drift
from reportgen.errors import InputError
from reportgen.memo import MemoData
from reportgen.output import Folder, spec_files
from reportgen.render.formats import check_note_formats
from reportgen.render.page import Page, note_files
from reportgen.render.templating import as_text
from reportgen.spec import Spec, load_spec
from reportgen.stats.means import effective_groups
from reportgen.workflows.new_rows import on_new_rows, open_spec, read_new_rows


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
    spec, memo = load_spec(spec_path), MemoData.load(memo_path)
    formats = check_note_formats(formats, spec.templates)
    folder = Folder(out, "monitor", [memo_path, rows_path, *predictions.values(), *spec_files(spec)])
    folder.require([f"monitor.{name}" for name in formats])
    measured = measure_drift(spec, memo, rows_path, predictions)
    stored = json.dumps(measured.model_dump(mode="json"), ensure_ascii=False, indent=1) + "\n"
    context = {"memo": memo, "names": memo.names, "drift": measured}
    page = Page(memo.document, "monitor.html.j2", context, spec.templates)
    written = folder.write(note_files("monitor", page, formats, stored), stored)
    return Note(measured, as_text("terminal/monitor.j2", document=memo.document, **context), written)


def measure_drift(spec: Spec, memo: MemoData, rows_path: Path, predictions: Mapping[str, Path]) -> drift.Drift:
    if memo.disagreements is None:
        raise InputError("`monitor` watches how often two models disagree, and this memo has one. Add a second model.")
    if memo.models.keys() != spec.models.keys() or memo.names != [name for name in spec.models if name in memo.names]:
        raise InputError("The memo compares other models than the spec. Name the memo.json built from this spec.")
    inputs = open_spec(spec, predictions)
    # Of several models, only the deciding pair is watched.
    rows = read_new_rows(inputs, rows_path, memo.names)
    for run in (shipped for shipped in inputs.shipped if shipped.name in memo.names):
        if run.fingerprint not in (None, memo.models[run.name].source.fingerprint):
            raise InputError(f"The {run.key} of {run.name!r} is not the one in the memo. Build the memo again.")
    new = on_new_rows(
        inputs, rows, memo.names, predictions, memo.remedies.policy if memo.remedies else None, sliced=True
    )
    if effective_groups(new.split.groups) < drift.MIN_GROUPS:
        raise InputError(
            f"{rows.source.table.name} has too few independent rows to test. Collect at least {drift.MIN_GROUPS}."
        )
    evidence, axes = new.evidence(), memo.slices.axes if memo.slices else {}
    then, rows_then, groups_then = memo.disagreements, memo.data.rows, memo.data.groups
    if whole := then.all_rows:
        then = then.model_copy(update={key: getattr(whole, key) for key in ("share", "share_variance", "profiles")})
        rows_then, groups_then = whole.rows, whole.groups
    return drift.diagnose(evidence, evidence.pair(*memo.names), then, rows_then, groups_then, axes)
