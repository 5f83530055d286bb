"""The order of the work: check, score, diagnose, decide, render, write."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from reportgen import front
from reportgen.course.figures import course_figures
from reportgen.course.files import HOMEWORK, LAB, student_files
from reportgen.decision.recommendation import decide, recommend
from reportgen.diagnostics.registry import run_diagnostics
from reportgen.diagnostics.sealed import judge_on_test
from reportgen.errors import InputError
from reportgen.floor import compare_with_floor, train_floor
from reportgen.inputs import Inputs
from reportgen.memo import Memo
from reportgen.output import Files, Folder, is_same, require_writable, spec_files
from reportgen.output.names import EXPORT, FLAWED, predictions_file
from reportgen.predictions.checkpoint import Checkpoint
from reportgen.predictions.processes import is_main_process
from reportgen.render.formats import DEFAULT_FORMATS, certain_files, check_formats, render_files
from reportgen.render.worker import Worker
from reportgen.review import Review
from reportgen.sealed import Ledger, TestRows
from reportgen.spec import Spec, load_spec


@dataclass(frozen=True)
class Built:
    memo: Memo
    written: list[Path]


def build(
    spec_path: str | Path = "memo.yaml",
    *,
    out: str | Path = "out",
    formats: Iterable[str] = DEFAULT_FORMATS,
    final: bool = False,
    baseline: bool = False,
) -> Memo:
    """Build the memo of a spec into `out`. Raises InputError where the input cannot be used.

    `final` also scores the sealed test split. `baseline` trains one although the spec does not ask for it.
    """
    return build_spec(load_spec(Path(spec_path)), Path(out), formats, final=final, baseline=baseline).memo


def build_spec(
    spec: Spec,
    out: Path,
    formats: Iterable[str],
    *,
    final: bool = False,
    baseline: bool = False,
    worker: Worker | None = None,
) -> Built:
    if baseline:
        if spec.data.train is None:
            raise InputError("A baseline is trained on `data.train`. Name that table in the spec.")
        spec = spec.model_copy(update={"baseline": spec.baseline.model_copy(update={"enabled": True})})
    formats = check_formats(formats, spec.templates, worker)
    inputs = Inputs.open(spec, extra={FLAWED: spec.course.flawed} if spec.course.flawed else None)
    folder = open_folder(inputs, out, formats)
    memo, files = make_memo(inputs, out=out, final=final)
    if not is_main_process():
        return Built(memo, [])
    rendered = (worker and worker.render(memo, formats, spec.templates)) or render_files(memo, formats, spec.templates)
    return Built(memo, folder.write({**rendered, **files}, memo.to_json(), built=True))


def render(
    memo: Memo | str | Path,
    *,
    out: str | Path = "out",
    formats: Iterable[str] = ("html", "pdf"),
    templates: str | Path | None = None,
) -> list[Path]:
    """Write a memo, or a saved memo.json, in other forms. It needs no data and no model."""
    overrides = None if templates is None else Path(templates)
    formats = check_formats(formats, overrides)
    folder = Folder(Path(out), "memo", [] if isinstance(memo, Memo) else [Path(memo)], overrides)
    memo = memo if isinstance(memo, Memo) else Memo.load(memo)
    # The memo.json that is being read is already that form.
    there = [folder.path / "memo.json"] if "json" in formats and folder.reads("memo.json") else []
    formats = [name for name in formats if name != "json" or not there]
    folder.require(certain_files(formats))
    return [*folder.write(render_files(memo, formats, overrides), memo.to_json()), *there]


def open_folder(inputs: Inputs, out: Path, formats: Iterable[str], *, in_memory: bool = False) -> Folder:
    """The folder for a build. What is in the way of a file that is sure to be written is refused now.

    The predictions of a spec that is `in_memory` have names that are no files.
    """
    spec = inputs.spec
    export, tags = [EXPORT] if spec.disagreements.export else [], spec.disagreements.tags
    # The tags may come from the export itself, which a rebuild carries over.
    own_tags = export and tags and is_same(tags, out / EXPORT)
    unread = {*(["disagreements"] if own_tags else []), *(["models"] if in_memory else [])}
    read = spec_files([part for key, part in spec if key not in unread])
    folder = Folder(out, "memo", list(read), spec.templates)
    names = certain_files(formats, _sections(spec), inputs.axes)
    names += [predictions_file(run.model) for run in inputs.runs if isinstance(run.origin, Checkpoint)]
    Review.check(inputs, out / EXPORT if export else None)
    folder.require([*names, *export, *([HOMEWORK, LAB] if spec.protocol else [])], merged=export)
    return folder


def make_memo(inputs: Inputs, *, out: Path | None = None, final: bool = False) -> tuple[Memo, Files]:
    """The memo, and the files that are written whatever the formats are."""
    spec = inputs.spec
    document, data = front.front_matter(spec), front.summarise_data(spec, inputs.dataset, inputs.groups)
    if test := TestRows.open(inputs) if final else None:
        require_writable(spec.folder)
    ledger = Ledger.of(inputs, test)
    floor = train_floor(inputs) if spec.baseline.enabled else None

    models, logits = inputs.score()
    evidence = inputs.evidence(*(models[name] for name in spec.models))
    review = Review(inputs, evidence, out / EXPORT if out and spec.disagreements.export else None)
    evidence = replace(evidence, tags=review.tags)
    sections = _sections(spec) | ({"recommendation"} if final else set())
    if spec.discover.enabled and sections & {"slices", "recommendation"}:
        evidence = inputs.with_features(evidence)
    evidence, found = run_diagnostics(evidence, sections)
    provenance = front.provenance(evidence, inputs.dataset.eval.classes)
    if floor:
        found = found.model_copy(update={"baseline": compare_with_floor(inputs, evidence, floor)})
    if ledger:
        outcome = None
        if test:
            assert found.calibration
            outcome = judge_on_test(test.evidence(evidence), recommend(evidence, found).model, found.calibration)
        found = found.model_copy(update={"test": ledger.judge(evidence, provenance.rows_fingerprint, outcome)})

    recommendation, check = decide(evidence, found, recommending="recommendation" in sections)
    memo = Memo(
        **dict(found),
        document=document,
        data=data,
        decision=front.terms(evidence),
        recommendation=recommendation,
        check=check,
        course=course_figures(evidence, found, models.get(FLAWED)) if spec.protocol else None,
        provenance=provenance,
    )
    files: dict = {predictions_file(name): values for name, values in logits.items()}
    if spec.disagreements.export:
        files[EXPORT] = review.export
    if spec.protocol:
        files |= {name: json.dumps(value, indent=2) + "\n" for name, value in student_files(memo).items()}
    return memo, files


def _sections(spec: Spec) -> set[str]:
    return {*(section.name for section in spec.sections), *(["recommendation"] if spec.protocol else [])}
