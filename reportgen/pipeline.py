"""The order of the work: check, score, diagnose, decide, render, write."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from reportgen import front, review
from reportgen.course.figures import course_figures
from reportgen.course.files import student_files
from reportgen.decision.recommendation import recommend
from reportgen.decision.release import check_release
from reportgen.diagnostics.registry import Diagnostics, run_diagnostics
from reportgen.diagnostics.sealed import SealedTest, judge_on_test
from reportgen.errors import InputError
from reportgen.evidence import Evidence
from reportgen.floor import compare_with_floor, train_floor
from reportgen.inputs import Inputs
from reportgen.memo import Memo
from reportgen.output import Files, file_name, require_writable, write_files
from reportgen.predictions.processes import is_main_process
from reportgen.render.formats import DEFAULT_FORMATS, check_formats, render_files
from reportgen.render.worker import Worker
from reportgen.sealed import Ledger, TestRows, choices_key
from reportgen.spec import Spec, load_spec

_FLAWED = "flawed checkpoint"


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
    inputs = Inputs.open(spec, extra={_FLAWED: spec.course.flawed} if spec.course.flawed else None)
    require_writable(out)
    memo, files = make_memo(inputs, out=out, final=final)
    if not is_main_process():
        return Built(memo, [])
    rendered = (worker and worker.render(memo, formats, spec.templates)) or render_files(memo, formats, spec.templates)
    return Built(memo, write_files(out, {**rendered, **files}))


def render(
    memo: Memo | str | Path,
    *,
    out: str | Path = "out",
    formats: Iterable[str] = ("html", "pdf"),
    templates: str | Path | None = None,
) -> list[Path]:
    """Write a memo, or a saved memo.json, in other forms. It needs no data and no model."""
    folder = None if templates is None else Path(templates)
    formats = check_formats(formats, folder)
    return write_files(Path(out), render_files(memo if isinstance(memo, Memo) else Memo.load(memo), formats, folder))


def make_memo(inputs: Inputs, *, out: Path | None = None, final: bool = False) -> tuple[Memo, Files]:
    """The memo, and the files that are written whatever the formats are."""
    spec = inputs.spec
    document, data = front.front_matter(spec), front.summarise_data(spec, inputs.dataset, inputs.groups)
    ledger, test = Ledger.of(spec), TestRows.open(inputs) if final else None
    tags, tags_to_keep = _read_tags(inputs, out)
    floor = train_floor(inputs) if spec.baseline.enabled else None

    models, logits = inputs.score()
    evidence = replace(inputs.evidence(*(models[name] for name in spec.models)), tags=tags)
    sections: set[str] = {section.name for section in spec.sections} | (
        {"recommendation"} if final or spec.protocol else set()
    )
    if spec.discover.enabled and sections & {"slices", "recommendation"}:
        evidence = inputs.with_features(evidence)
    evidence, found = run_diagnostics(evidence, sections)
    provenance = front.provenance(evidence)
    if floor:
        found = found.model_copy(update={"baseline": compare_with_floor(inputs, evidence, floor)})
    if ledger:
        choices = choices_key(evidence, spec, provenance.rows_fingerprint)
        found = found.model_copy(update={"test": _sealed_test(ledger, choices, test, evidence, found)})

    check = evidence.settings.check
    memo = Memo(
        **dict(found),
        document=document,
        data=data,
        decision=front.terms(evidence),
        recommendation=recommend(evidence, found) if "recommendation" in sections else None,
        check=check_release(evidence, check) if check else None,
        course=course_figures(evidence, found, models.get(_FLAWED)) if spec.protocol else None,
        provenance=provenance,
    )
    files: dict = {f"predictions/{file_name(name)}.npy": values for name, values in logits.items()}
    if spec.disagreements.export:
        files[review.FILE_NAME] = review.export(evidence, tags_to_keep)
    if spec.protocol:
        files |= {name: json.dumps(value, indent=2) + "\n" for name, value in student_files(memo).items()}
    return memo, files


def _read_tags(inputs: Inputs, out: Path | None) -> tuple[dict[int, str] | None, dict[int, str]]:
    """The tags for the memo, and those with any that were typed into an earlier export, which must not be lost."""
    wanted, encoding = inputs.spec.disagreements, inputs.spec.data.encoding
    earlier = out / review.FILE_NAME if out and wanted.export else None
    if not (wanted.tags or earlier):
        return None, {}
    keys = review.row_keys(inputs.ids, inputs.dataset.eval.numbers)
    tags = review.read_tags(wanted.tags, *keys, encoding) if wanted.tags else None
    typed = review.read_tags(earlier, *keys, "utf-8-sig") if earlier and earlier.exists() else {}
    return tags, (tags or {}) | typed


def _sealed_test(
    ledger: Ledger, choices: str, test: TestRows | None, evidence: Evidence, found: Diagnostics
) -> SealedTest:
    earlier = [opening.choices for opening in ledger.openings()]
    # Openings after the first one with these choices cannot have shaped them.
    others = earlier.index(choices) if choices in earlier else len(earlier)
    final = None
    if test:
        assert found.calibration
        final = judge_on_test(test.evidence(evidence), recommend(evidence, found).model, found.calibration)
        if is_main_process():
            ledger.record(choices, list(evidence.names))
    state = "stale" if others else "opened" if final or earlier else "sealed"
    return SealedTest(state=state, other_openings=others, final=final)
