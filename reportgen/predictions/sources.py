"""Open each model's checkpoints or files, then turn them into predictions on the kept rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import xxhash
from numpy.typing import NDArray

from reportgen.dataset.classes import Vocabulary
from reportgen.dataset.labels import read_labels, read_merge
from reportgen.dataset.names import Names
from reportgen.dataset.rows import Labelled, Rows
from reportgen.dataset.tables import Table
from reportgen.errors import InputError
from reportgen.evidence import Model, Source
from reportgen.predictions.answers import from_saved, from_scores
from reportgen.predictions.checkpoint import Checkpoint, locate_all
from reportgen.predictions.outputs import ClassNames, Outputs, name_outputs
from reportgen.predictions.runs import Job, Scored, run_all
from reportgen.predictions.saved import Saved, read_saved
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
        if saved.outputs and saved.outputs != len(saved.names or self.outputs or ()):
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
    given: Mapping[str, Saved] | None = None,
) -> tuple[list[Run], Vocabulary]:
    """`given` are predictions that are already in memory."""
    data, table = spec.data, evaluation.table
    shared = read_labels(spec.labels, data.encoding) if spec.labels else None
    checkpoints = iter(_checkpoints(spec, models))
    runs, outputs = [], []
    for name, model in models.items():
        declared = read_labels(model.labels, data.encoding) if model.labels else None
        classes = declared or shared or list(evaluation.label_counts)
        origins: list[Checkpoint | Saved] = [next(checkpoints) for _ in model.checkpoint]
        origins += (
            [given[name]] if given else [read_saved(file, name, data, table, classes) for file in model.predictions]
        )
        for origin in origins:
            stored = origin.class_names if isinstance(origin, Checkpoint) else origin.names
            source = origin.name if isinstance(origin, Checkpoint) else origin.file.path.name
            runs.append(Run(name, model, origin))
            outputs.append(Outputs(source, origin.outputs, stored, declared))
    shared = shared or _stored_with(table, data.label)
    names, vocabulary = name_outputs(outputs, shared, evaluation.label_counts, read_merge(data.merge, data.encoding))
    return [replace(run, outputs=each) for run, each in zip(runs, names, strict=True)], vocabulary


def predict(
    spec: Spec, runs: Sequence[Run], rows: Rows, vocabulary: Vocabulary
) -> tuple[dict[str, Model], dict[str, NDArray[np.float32]]]:
    """Each model, and each checkpoint's logits for every row of the table (NaN where it was not scored)."""
    # Saved predictions come first, so that a fault in them is found before any model runs.
    done = {
        at: _fingerprinted(from_saved(run.model, run.origin, run.outputs, rows, vocabulary, run.spec.aliases))
        for at, run in enumerate(runs)
        if isinstance(run.origin, Saved)
    }
    jobs = {at: run.job(spec, rows) for at, run in enumerate(runs) if at not in done}
    logits: dict[str, NDArray[np.float32]] = {}
    for (at, job), scored in zip(jobs.items(), run_all(list(jobs.values()), spec.device), strict=True):
        scores = Scores(scored.logits, np.arange(len(rows.kept)))
        outputs = runs[at].outputs or rows.classes
        done[at] = from_scores(job.model, scores, outputs, rows, vocabulary, _source(job, scored))
        if job.model not in logits:
            logits[job.model] = _in_label_order(scored.logits, outputs, rows, vocabulary)

    models = {}
    for name, model in {run.model: run.spec for run in runs}.items():
        first, *others = (done[at] for at, run in enumerate(runs) if run.model == name)
        models[name] = replace(first, other_runs=tuple(others), source=_with_declared(first.source, model))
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


def _stored_with(table: Table, label: str) -> ClassNames | None:
    names = table.class_names.get(table.headers[table.require(label, "data.label")])
    return tuple(names) if names else None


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
    return replace(model, source=model.source.model_copy(update={"fingerprint": digest.hexdigest()}))


def _with_declared(source: Source, model: ModelSpec) -> Source:
    declared = {
        "cost_per_1k": model.cost_per_1k,
        "in_production": model.in_production,
        "properties": model.properties,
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
