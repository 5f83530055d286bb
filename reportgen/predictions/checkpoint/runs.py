"""Logits for checkpoints: from the cache where it has them, else by running the model."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from reportgen.errors import InputError, listed
from reportgen.predictions import processes, progress
from reportgen.predictions.cache import RowCache, ScoredRow, content_key
from reportgen.predictions.checkpoint.files import Checkpoint
from reportgen.spec import ModelSpec

if TYPE_CHECKING:
    from reportgen.predictions.checkpoint.loader import Classifier

# Raise this when a change to loading or scoring changes the logits, or what is kept with them.
_SCORING_VERSION = 3
# A rough count of a row's tokens, for the forecast of the time left.
_CHARACTERS_PER_TOKEN, _SPECIAL_TOKENS = 4, 2


@dataclass(frozen=True)
class Scored:
    logits: NDArray[np.float32]
    latency_ms: float
    hardware: str
    truncated: NDArray[np.bool_]
    max_length: int


@dataclass(frozen=True)
class Job:
    """One checkpoint on some rows. `row_numbers` are what messages call those rows.

    With `embed`, the outputs are the mean of the last hidden states instead of logits.
    """

    model: str
    spec: ModelSpec
    checkpoint: Checkpoint
    precision: str
    texts: Sequence[tuple[str, ...]]
    row_numbers: NDArray[np.intp]
    embed: bool = False

    @cached_property
    def inputs(self) -> list[tuple[str, ...]]:
        template = self.spec.input
        if template is None:
            return list(self.texts)
        if "{text_pair}" in template:
            parts = template.split("{text_pair}")
            return [(row[-1].join(part.replace("{text}", row[0]) for part in parts),) for row in self.texts]
        return [(template.replace("{text}", row[0]), *row[1:]) for row in self.texts]

    @cached_property
    def keys(self) -> list[str]:
        return [content_key(*row) for row in self.inputs]

    @cached_property
    def cache(self) -> RowCache:
        settings = (_SCORING_VERSION, self.checkpoint.content, self.spec.max_length, self.precision)
        return RowCache(content_key(*settings, "embed") if self.embed else content_key(*settings))

    @cached_property
    def known(self) -> dict[str, ScoredRow]:
        wanted = set(self.keys)
        return {key: row for key, row in self.cache.read().items() if key in wanted}

    def adopt(self, rows: dict[str, ScoredRow]) -> None:
        """Take rows that another process or job scored."""
        if new := {key: rows[key] for key in self.missing() if key in rows}:
            self.cache.write(new)
            self.known.update(new)

    def missing(self) -> dict[str, tuple[str, ...]]:
        return {key: row for key, row in zip(self.keys, self.inputs, strict=True) if key not in self.known}

    def rows_with(self, keys: set[str]) -> str:
        return listed(int(number) for number, key in zip(self.row_numbers, self.keys, strict=True) if key in keys)


def run_all(jobs: Sequence[Job], device: str) -> list[Scored]:
    for job in jobs:
        job.adopt(processes.pooled(job.known))
    if pending := [job for job in jobs if job.missing()]:
        from reportgen.predictions.checkpoint import kernels

        kernels.choose_device(device)
        # A fault in the last checkpoint must not wait for the first to finish; one at a time saves memory.
        for job in pending[1:]:
            longest = max(job.missing().items(), key=lambda item: sum(map(len, item[1])))
            list(_batches(job, _load(job), dict([longest]), device))
        forecast = progress.Forecast()
        for index, job in enumerate(pending):
            if job.missing():
                _run(job, device, forecast, pending[index + 1 :])
            rows = processes.pooled(job.known)
            # One checkpoint may be named twice.
            for other in pending:
                if other.cache.path == job.cache.path:
                    other.adopt(rows)
    return [_collect(job) for job in jobs]


def _run(job: Job, device: str, forecast: progress.Forecast, later: Sequence[Job]) -> None:
    classifier = _load(job)
    missing = processes.own_share(job.missing())
    left = None
    with progress.scoring(job.model, len(set(job.keys)), len(job.known)) as advance:
        for batch in _batches(job, classifier, missing, device):
            job.cache.write(batch)
            job.known.update(batch)
            advance(len(batch) * processes.process_count())
            limit = next(iter(batch.values())).max_length
            if left is None:
                waiting = (_tokens(other.missing().values(), other.spec.max_length or limit) for other in later)
                left = _tokens(missing.values(), limit) + sum(waiting) / processes.process_count()
            forecast.note(left := left - _tokens((missing[key] for key in batch), limit))


def _tokens(rows: Iterable[tuple[str, ...]], limit: int) -> float:
    """Estimate the rows' tokens. Long rows are scored first, so a count of rows would say little of the time."""
    return sum(min(sum(map(len, row)) / _CHARACTERS_PER_TOKEN + _SPECIAL_TOKENS, limit) for row in rows)


def _load(job: Job) -> Classifier:
    from reportgen.predictions.checkpoint import loader

    if job.embed:
        return loader.load_embedder(job.checkpoint, job.spec)
    return loader.load(job.checkpoint, job.spec, job.precision)


def _batches(
    job: Job, classifier: Classifier, inputs: Mapping[str, tuple[str, ...]], device: str
) -> Iterator[dict[str, ScoredRow]]:
    from reportgen.predictions.checkpoint import inference

    try:
        for batch in inference.score(classifier, inputs, device=device, precision=job.precision):
            if broken := {key for key, row in batch.items() if not np.isfinite(row.logits).all()}:
                raise InputError(
                    f"It gives NaN or infinite logits for rows {job.rows_with(broken)}, and was stopped there. "
                    "Its weights are damaged or its training diverged: use an earlier checkpoint."
                )
            yield batch
    except inference.RowError as error:
        raise InputError(
            f"{job.checkpoint.name} cannot be scored. It fails on rows {job.rows_with({error.key})}: "
            f"{str(error).rstrip('.')}. Check its tokenizer and `max_length`."
        ) from error
    except InputError as error:
        raise InputError(f"{job.checkpoint.name} cannot be scored. {error}") from error


def _collect(job: Job) -> Scored:
    rows = [job.known[key] for key in job.keys]
    hardware = Counter(row.hardware for row in rows).most_common(1)[0][0]
    # Other programs can only slow a batch down, so the fastest tenth shows the model's own rate.
    per_token = np.quantile([row.seconds / row.tokens for row in rows if row.hardware == hardware], 0.1)
    return Scored(
        logits=np.stack([row.logits for row in rows]),
        latency_ms=float(1000 * per_token * np.mean([row.tokens for row in rows])),
        hardware=hardware,
        truncated=np.array([row.truncated for row in rows]),
        max_length=rows[0].max_length,
    )
