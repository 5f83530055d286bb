"""Open each model's checkpoints or files, then turn them into predictions on the kept rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import xxhash
from numpy.typing import NDArray

from reportgen.dataset.classes import Vocabulary
from reportgen.dataset.labels import read_labels, read_merge
from reportgen.dataset.multilabel import require_one_label
from reportgen.dataset.names import Names, class_number
from reportgen.dataset.rows import Labelled, Rows
from reportgen.dataset.tables import Table
from reportgen.errors import InputError, listed
from reportgen.evidence import Model, Source
from reportgen.predictions.checkpoint import Checkpoint, locate_all
from reportgen.predictions.models import cut_at, from_scores, positive_of
from reportgen.predictions.outputs import ClassNames, Outputs, name_outputs
from reportgen.predictions.runs import Job, Scored, run_all
from reportgen.predictions.saved import Saved, from_table, read_saved
from reportgen.predictions.saved.model import from_saved
from reportgen.predictions.saved.scoring import Scoring
from reportgen.spec import ModelSpec, Spec
from reportgen.stats.softmax import Scores


@dataclass(frozen=True)
class Run:
    """One training run of one model. `outputs` are its class names in output order."""

    model: str
    spec: ModelSpec
    origin: Checkpoint | Saved
    outputs: ClassNames | None = None

    def on(self, saved: Saved) -> "Run":
        """The same run, with its saved predictions for other rows."""
        if saved.outputs and saved.needs_order and saved.outputs != len(saved.names or self.outputs or ()):
            raise InputError(
                f"{saved.file.path.name} has {saved.outputs} columns of scores, unlike the predictions of "
                f"{self.model!r} in the spec. Save both in the same way."
            )
        return replace(self, origin=saved, outputs=saved.names or self.outputs)

    def job(self, spec: Spec, rows: Rows) -> Job:
        assert isinstance(self.origin, Checkpoint)
        precision = self.spec.precision or spec.precision
        return Job(self.model, self.spec, self.origin, precision, rows.source.inputs(rows.kept), rows.numbers)


def open_runs(
    spec: Spec,
    models: Mapping[str, ModelSpec],
    evaluation: Labelled,
    given: Mapping[str, Table] | None = None,
) -> tuple[list[Run], Vocabulary]:
    """`given` are predictions that are already in memory."""
    data, table = spec.data, evaluation.table
    shared = read_labels(spec.labels, data.encoding, evaluation.label_counts) if spec.labels else None
    shared = shared or evaluation.stored_classes or None
    seen = [label for label in evaluation.label_counts if class_number(label) != -100]
    # Beside 0 and 1, -1 is more often no label than a third class.
    seen = [label for label in seen if class_number(label) != -1 or len(seen) == 2]
    located, merge = _checkpoints(spec, models), read_merge(data.merge, data.encoding)
    own_lists = {
        name: read_labels(model.labels, data.encoding, evaluation.label_counts)
        for name, model in models.items()
        if model.labels
    }
    lists = [shared, merge.entries, *own_lists.values(), *(each.class_names for each in located)]
    require_one_label(evaluation.label_counts, [name for each in lists for name in each or ()], table.name)
    checkpoints, runs, outputs = iter(located), [], []
    for name, model in models.items():
        declared = own_lists.get(name)
        for _ in model.checkpoint:
            checkpoint = next(checkpoints)
            runs.append(Run(name, model, checkpoint))
            outputs.append(Outputs(checkpoint.name, checkpoint.outputs, checkpoint.class_names, declared))
        for file in model.predictions:
            classes = declared or shared or seen
            if given:
                saved = from_table(
                    file.model_copy(update={"path": Path(name)}), name, spec, given[name], table, classes
                )
            else:
                saved = read_saved(file, name, spec, table, classes)
            runs.append(Run(name, model, saved))
            outputs.append(
                Outputs(
                    saved.file.path.name,
                    saved.outputs,
                    saved.names,
                    declared,
                    saved.needs_order,
                    saved.numbers_answered,
                )
            )
    _require_own_columns(runs)
    names, vocabulary = name_outputs(outputs, shared, evaluation.label_counts, merge)
    return [replace(run, outputs=each) for run, each in zip(runs, names, strict=True)], vocabulary


def predict(
    spec: Spec, runs: Sequence[Run], rows: Rows, vocabulary: Vocabulary
) -> tuple[dict[str, Model], dict[str, NDArray[np.float32]]]:
    """Each model, and each checkpoint's logits for every row of the table (NaN where it was not scored)."""
    # Saved predictions come first, so that a fault in them is found before any model runs.
    positive = spec.decision.positive
    done = {
        at: _fingerprinted(
            from_saved(Scoring(run.model, run.spec, run.origin, run.outputs, rows, vocabulary, positive))
        )
        for at, run in enumerate(runs)
        if isinstance(run.origin, Saved)
    }
    jobs = {at: run.job(spec, rows) for at, run in enumerate(runs) if at not in done}
    logits: dict[str, NDArray[np.float32]] = {}
    for (at, job), scored in zip(jobs.items(), run_all(list(jobs.values()), spec.device), strict=True):
        scores = Scores(scored.logits, np.arange(len(rows.kept)))
        outputs = runs[at].outputs or rows.classes
        done[at] = replace(from_scores(job.model, scores, outputs, rows, vocabulary), source=_source(job, scored))
        if job.spec.threshold is not None:
            done[at] = cut_at(done[at], job.spec.threshold, positive_of(rows, positive))
        if job.model not in logits:
            logits[job.model] = _in_label_order(scored.logits, outputs, rows, vocabulary)

    models = {}
    for name, model in {run.model: run.spec for run in runs}.items():
        first, *others = (done[at] for at, run in enumerate(runs) if run.model == name)
        readings = [reading for each in (first, *others) for reading in each.source.readings]
        source = _with_declared(first.source, model).model_copy(update={"readings": readings})
        models[name] = replace(first, other_runs=tuple(others), source=source)
    return models, logits


def _checkpoints(spec: Spec, models: Mapping[str, ModelSpec]) -> list[Checkpoint]:
    for name, model in models.items():
        if "{text_pair}" in (model.input or "") and len(spec.data.text) == 1:
            raise InputError(f"The `input` of {name!r} holds {{text_pair}}. List two columns under `data.text`.")
    wanted = [(reference, model) for model in models.values() for reference in model.checkpoint]
    # The embedding model runs last, so a wrong name for it would otherwise show only after all the scoring.
    embeddings = (spec.discover.embeddings,) if wanted and spec.discover.embeddings else ()
    later = [(reference, ModelSpec(checkpoint=embeddings)) for reference in embeddings]
    return locate_all(wanted + later, spec.folder)[: len(wanted)]


def _require_own_columns(runs: Sequence[Run]) -> None:
    """Two models that read the same columns are one model, which is a mistake where the file holds another."""
    seen: dict[tuple, str] = {}
    for run in runs:
        if isinstance(saved := run.origin, Saved):
            file = saved.file
            other = seen.setdefault((file.path, file.sheet, saved.columns, run.spec.threshold), run.model)
            if other != run.model and saved.rivals and not (file.key or file.prediction):
                raise InputError(
                    f"{other!r} and {run.model!r} would read the same predictions, {listed(saved.columns, 2)} of "
                    f"{file.path.name}, which also holds {listed(saved.rivals)}. Name each model's column: answers as "
                    f"in {saved.line(prediction='COLUMN')}, or scores as in {saved.line(key='COLUMN')}."
                )


def _source(job: Job, scored: Scored) -> Source:
    return Source(
        kind="checkpoint",
        name=job.checkpoint.name,
        fingerprint=job.checkpoint.fingerprint,
        precision=job.precision,
        max_length=scored.max_length,
        rows_truncated=scored.truncated.sum(),
        latency_ms=scored.latency_ms,
        latency_measured_on=scored.conditions,
    )


def _fingerprinted(model: Model) -> Model:
    """By what the file says, so that the way it was saved makes no difference."""
    digest = xxhash.xxh3_128(np.ascontiguousarray(model.predicted, "<i8").data)
    if model.confidence is not None:
        digest.update(np.ascontiguousarray(model.confidence.round(4)).data)
    if model.ranking is not None:
        digest.update(np.ascontiguousarray(model.ranking.round(4)).data)
    return replace(model, source=model.source.model_copy(update={"fingerprint": digest.hexdigest()}))


def _with_declared(source: Source, model: ModelSpec) -> Source:
    declared = {
        "cost_per_1k": model.cost_per_1k,
        "in_production": model.in_production,
        "properties": model.properties,
        "threshold": model.threshold,
    }
    latency = {"latency_ms": model.latency_ms, "latency_measured_on": None} if model.latency_ms else {}
    return source.model_copy(update=declared | latency)


def _in_label_order(
    logits: NDArray[np.float32], outputs: Sequence[str], rows: Rows, vocabulary: Vocabulary
) -> NDArray[np.float32]:
    """Columns follow the top-level label list where the model has the same classes, else its own order."""
    own = Names(outputs)
    order = [own.index(name) for name in vocabulary.by_position or ()]
    same_classes = None not in order and len(set(order)) == len(outputs) == len(order)
    table = np.full((len(rows.source.table), logits.shape[1]), np.nan, np.float32)
    table[rows.kept] = logits[:, np.array(order)] if same_classes else logits
    return table
