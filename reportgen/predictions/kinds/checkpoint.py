"""A transformers checkpoint or a PEFT adapter."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from reportgen.dataset.classes import Vocabulary
from reportgen.dataset.rows import Rows
from reportgen.errors import InputError
from reportgen.evidence.models import Model, Source
from reportgen.predictions.checkpoint.files import Checkpoint, locate_all
from reportgen.predictions.checkpoint.runs import Job, Scored, run_all
from reportgen.predictions.models import from_scores, with_threshold
from reportgen.predictions.outputs import Outputs
from reportgen.predictions.predictor import Predictor, Request
from reportgen.spec import ModelSpec
from reportgen.stats.softmax import Scores
from reportgen.tables.names import Names


@dataclass(frozen=True)
class CheckpointPredictor(Predictor):
    key = "checkpoint"
    saves_logits = True
    libraries = ("torch", "transformers", "peft")

    checkpoint: Checkpoint

    @classmethod
    def open(cls, request: Request) -> list[Self]:
        spec = request.spec
        for name, model in request.models.items():
            if "{text_pair}" in (model.input or "") and len(spec.data.text) == 1:
                raise InputError(f"The `input` of {name!r} holds {{text_pair}}. List two columns under `data.text`.")
        runs = [(name, reference, model) for name, model in request.models.items() for reference in model.checkpoint]
        # The embedding model runs last, so a wrong name for it would otherwise show only after all the scoring.
        later = [(embedder, ModelSpec(checkpoint=(embedder,))) for embedder in [spec.discover.embeddings] if embedder]
        located = locate_all([*(run[1:] for run in runs), *later], spec.folder)
        return [
            cls(name, spec, model, None, checkpoint)
            for (name, _, model), checkpoint in zip(runs, located, strict=False)
        ]

    @classmethod
    def predict(cls, runs: Sequence[Self], rows: Rows, vocabulary: Vocabulary) -> Iterator[Model]:
        spec, texts = runs[0].spec, rows.source.inputs(rows.kept)
        jobs = [
            Job(run.name, run.model, run.checkpoint, run.model.precision or spec.precision, texts, rows.numbers)
            for run in runs
        ]
        for run, job, scored in zip(runs, jobs, run_all(jobs, spec.device), strict=True):
            outputs = run.classes or rows.classes
            model = from_scores(run.name, Scores(scored.logits, np.arange(len(texts))), outputs, rows, vocabulary)
            model = with_threshold(model, run.model.threshold, spec, vocabulary)
            logits = _in_label_order(scored.logits, outputs, rows, vocabulary)
            yield replace(model, source=_source(job, scored), logits=logits)

    @property
    def outputs(self) -> Outputs:
        return Outputs(self.checkpoint.name, self.checkpoint.outputs, self.checkpoint.class_names)

    @property
    def fingerprint(self) -> str:
        return self.checkpoint.fingerprint

    @property
    def tokenizer(self) -> Path:
        return self.checkpoint.tokenizer


def _source(job: Job, scored: Scored) -> Source:
    return Source(
        kind="checkpoint",
        name=job.checkpoint.name,
        precision=job.precision,
        max_length=scored.max_length,
        rows_truncated=scored.truncated.sum(),
        latency_ms=scored.latency_ms,
        latency_measured_on=f"{scored.hardware}, {job.precision}",
        hardware=scored.hardware,
    )


def _in_label_order(
    logits: NDArray[np.float32], outputs: Sequence[str], rows: Rows, vocabulary: Vocabulary
) -> NDArray[np.float32]:
    """Return logits for the whole table, in the order of the top-level `labels` if the model has those classes."""
    output_names = Names(outputs)
    order = [output_names.index(name) for name in vocabulary.by_position or ()]
    same_classes = None not in order and len(set(order)) == len(outputs) == len(order)
    table = np.full((len(rows.source.table), logits.shape[1]), np.nan, np.float32)
    table[rows.kept] = logits[:, np.array(order)] if same_classes else logits
    return table
