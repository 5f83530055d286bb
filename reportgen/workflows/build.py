"""Build the memo of a spec, and write it to a folder with the files that go with it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from reportgen.course.conventions import conventions_of, extra_models
from reportgen.course.files import student_files
from reportgen.errors import InputError
from reportgen.inputs import Inputs
from reportgen.memo import MemoData
from reportgen.output import Folder, is_same, spec_files
from reportgen.output.names import EXPORT, HOMEWORK, LAB, predictions_file
from reportgen.output.swap import Content
from reportgen.pipeline import make_memo
from reportgen.predictions.processes import is_main_process
from reportgen.render.formats import certain_files, check_formats, render_files
from reportgen.spec import Spec
from reportgen.workflows.final_test.ledger import Ledger
from reportgen.workflows.handover import Unstored, policy_files
from reportgen.workflows.review.export import Review
from reportgen.workflows.row_table import row_table

# The fewest rows that `--sample` accepts.
_MIN_SAMPLE = 20


@dataclass(frozen=True)
class Built:
    memo: MemoData
    written: list[Path]
    unstored: Unstored


def build_spec(
    spec: Spec,
    out: Path,
    formats: Iterable[str],
    *,
    final: bool = False,
    baseline: bool = False,
    sample: int | None = None,
) -> Built:
    if baseline:
        if spec.data.train is None:
            raise InputError("A baseline is trained on `data.train`. Name that table in the spec.")
        spec = spec.model_copy(update={"baseline": spec.baseline.model_copy(update={"enabled": True})})
    formats = check_formats(formats, spec.templates)
    if sample is not None and (sample < _MIN_SAMPLE or final or "policy" in formats):
        raise InputError(f"A preview takes {_MIN_SAMPLE} rows or more. It opens no sealed test and writes no policy.")
    inputs = Inputs.open(spec, conventions_of(spec), extra=extra_models(spec))
    return build_inputs(inputs.preview(sample) if sample else inputs, out, formats, final=final)


def build_inputs(inputs: Inputs, out: Path | None, formats: list[str], *, final: bool = False) -> Built:
    """Make the memo and, if `out` is given, write its files there."""
    spec = inputs.spec
    wanted = {*(section.name for section in spec.sections), *(["course"] if spec.protocol else [])}
    wanted |= {"recommendation"} if final or spec.protocol or "policy" in formats else set()
    is_whole = inputs.sampled_from is None
    export = out / EXPORT if out and spec.disagreements.export and is_whole else None
    review = Review.open(inputs, export)
    folder = _folder(inputs, out, certain_files(formats, wanted, inputs.split.axes)) if out else None
    ledger = Ledger.of(inputs, final=final) if is_whole else None

    additions = [*([review.with_tags] if is_whole else []), *([ledger.with_test] if ledger else [])]
    memo, results = make_memo(inputs, wanted, additions)
    unstored = Unstored.of(memo, results.evidence, spec.data.id)
    if not is_main_process():
        return Built(memo, [], unstored)
    if ledger:
        ledger.record()
    if folder is None:
        return Built(memo, [], unstored)

    stored = memo.to_json()
    files: dict[str, Content | Callable[[], str]] = {**render_files(memo, formats, spec.templates, stored)}
    for model in (*results.evidence.models, *results.evidence.extras.values()):
        if model.logits is not None and is_whole:
            files[predictions_file(model.name)] = model.logits
    if "policy" in formats:
        files |= policy_files(memo, unstored)
    if "rows" in formats:
        files["rows.csv"] = row_table(inputs, results, memo)
    if export:
        files[EXPORT] = partial(review.export, results)
    if memo.course and is_whole:
        files |= student_files(memo, memo.course)
    return Built(memo, folder.write(files, stored, built=True), unstored)


def _folder(inputs: Inputs, out: Path, names: list[str]) -> Folder:
    """Open the output folder, and refuse now if anything is in the way of a file that the build is sure to write."""
    spec = inputs.spec
    export, tags = [EXPORT] if spec.disagreements.export else [], spec.disagreements.tags
    # The tags may come from the export itself, which a rebuild carries over.
    tags_in_export = export and tags and is_same(tags, out / EXPORT)
    read = spec_files([part for key, part in spec if not (tags_in_export and key == "disagreements")])
    folder = Folder(out, "memo", list(read))
    logits = [predictions_file(run.name) for run in inputs.predictors if run.saves_logits]
    folder.require([*names, *logits, *export, *([HOMEWORK, LAB] if spec.protocol else [])], merged=export)
    return folder
