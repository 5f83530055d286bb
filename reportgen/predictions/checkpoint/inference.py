"""Run a loaded classifier so that each row gets the logits that it would get alone."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch

from reportgen.errors import InputError, first_line
from reportgen.predictions.cache import ScoredRow
from reportgen.predictions.checkpoint import kernels, lanes
from reportgen.predictions.checkpoint.batches import batched, may_pad, spread
from reportgen.predictions.checkpoint.encoding import Encoded, Row, encode
from reportgen.predictions.checkpoint.loader import Classifier, quietly
from reportgen.predictions.checkpoint.memory import is_exhausted, way_to_fit
from reportgen.predictions.checkpoint.state import as_loaded

# A CPU is at full rate while a batch still fits its caches; an accelerator needs far more to fill it.
_CPU_TOKENS = 512
_ACCELERATOR_TOKENS = 32_768
# Rows are tokenized and sorted by length this many at a time, which bounds the memory.
_WINDOW = 20_000
# The length of the row that is run first, to load the model onto its device.
_WARM_UP_TOKENS = 8
# CANINE and Funnel pool their tokens, and fail on a row too short to pool. None needs more than this.
_POOLABLE = 32
# What rounding may move a logit by, as a share of the row's largest.
_ROUNDING = {"fp32": 5e-5, "bf16": 5e-2}

Batch = dict[str, ScoredRow]


class RowError(InputError):
    """The model fails on this row even alone."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


def score(
    classifier: Classifier, inputs: Mapping[str, tuple[str, ...]], *, device: str, precision: str
) -> Iterator[Batch]:
    """Yield each batch's rows under their keys."""
    target = kernels.choose_device(device)
    budget = _CPU_TOKENS if target.type == "cpu" else _ACCELERATOR_TOKENS
    scorer = _Scorer(classifier, target, precision, budget, lanes.count(target), may_pad(classifier))
    keys = list(inputs)
    with quietly(), kernels.full_precision():
        for start in range(0, len(keys), _WINDOW):
            rows = encode(classifier, {key: inputs[key] for key in keys[start : start + _WINDOW]})
            rows.sort(key=lambda row: -row.tokens)
            if start == 0:
                scorer.warm_up(rows[0].encoded)
                onednn = target.type == "cpu" and precision == "fp32" and kernels.onednn_is_faster()
                yield from scorer.run_with_trial(rows, onednn=onednn)
            else:
                yield from scorer.run(rows)


@dataclass
class _Scorer:
    """Scores rows. It starts with every speed-up, and gives up each that the model or the memory does not allow."""

    classifier: Classifier
    device: torch.device
    precision: str
    budget: int
    at_once: int
    pad: bool
    undo_onednn: Callable[[], None] | None = None

    def warm_up(self, row: Encoded) -> None:
        """Run one very short row. If memory runs out on so few tokens, the model is too large, whatever the rows."""
        short = {name: values[:-1][: _WARM_UP_TOKENS - 1] + values[-1:] for name, values in row.items()}
        try:
            self.classifier.model.to(self.device)
            with suppress(InputError):
                _forward(self.classifier, [short], self.device)
        except (MemoryError, RuntimeError) as error:
            cause = "does not fit in memory" if is_exhausted(error) else f"fails ({first_line(error)})"
            raise InputError(
                f"The model itself {cause} on {self.device}. {way_to_fit(self.precision, self.device.type)}"
            ) from error

    def run_with_trial(self, rows: list[Row], *, onednn: bool = False) -> Iterator[Batch]:
        """Score the rows, after checking that a row of each trial batch gets the logits that it gets alone.

        If one does not, a speed-up is dropped and the trial is repeated.
        """
        trial = spread(list(batched(rows, self.budget, pad=self.pad)), longest=onednn)
        tried = {row.key: row for row in (*rows[: int(onednn)], *(batch[-1] for batch in trial if len(batch) > 1))}
        singles = self.run(list(tried.values()), singly=True)
        alone = {key: row.logits for batch in singles for key, row in batch.items()}
        first = {row.key: row for batch in trial for row in batch}
        if onednn:
            self.undo_onednn = kernels.use_onednn(self.classifier.model)
        with closing(self.run([*first.values(), *(row for row in rows if row.key not in first)])) as batches:
            withheld: list[Batch] = []
            while sum(map(len, withheld)) < len(first):
                withheld.append(next(batches))
            if all(self._agree(alone[key], batch[key].logits) for batch in withheld for key in batch if key in alone):
                yield from withheld
                yield from batches
                return
        # With no speed-up left there is nothing to try, so this ends.
        if onednn:
            self._leave_onednn()
        elif self.pad:
            self.pad = False
        else:
            self.budget = 0
        yield from self.run_with_trial(rows)

    def run(self, rows: list[Row], *, singly: bool = False) -> Generator[Batch]:
        while rows:
            waiting = deque(batched(rows, 0 if singly else self.budget, pad=self.pad))
            timed = partial(self._timed, kernels.describe(self.device, self.at_once))
            try:
                for batch in lanes.run(timed, self.classifier.model, list(waiting), self.at_once):
                    waiting.popleft()
                    yield batch
            except MemoryError as error:
                self._use_less_memory(waiting[0], error)
            except RowError, FloatingPointError:
                if not self._leave_onednn():
                    raise
            rows = [row for batch in waiting for row in batch]

    def _timed(self, hardware: str, model: Any, batch: list[Row]) -> Batch:
        began = time.perf_counter()
        logits = _logits(replace(self.classifier, model=model), batch, self.device)
        per_token = (time.perf_counter() - began) / self.at_once / sum(row.tokens for row in batch)
        if self.undo_onednn and not np.isfinite(logits).all():
            raise FloatingPointError
        limit = self.classifier.max_length
        return {
            row.key: ScoredRow(row_logits, row.tokens, row.truncated, per_token * row.tokens, hardware, limit)
            for row, row_logits in zip(batch, logits, strict=True)
        }

    def _agree(self, alone: Any, together: Any) -> bool:
        allowed = _ROUNDING[self.precision] * np.abs(np.nan_to_num(alone)).max()
        return bool(np.allclose(alone, together, rtol=0, atol=allowed, equal_nan=True))

    def _leave_onednn(self) -> bool:
        undo, self.undo_onednn = self.undo_onednn, None
        if undo:
            undo()
        return undo is not None

    def _use_less_memory(self, failed: list[Row], error: MemoryError) -> None:
        if len(failed) > 1:
            self.budget = len(failed) // 2 * failed[0].tokens
        elif self.at_once > 1:
            self.at_once = 1
        else:
            bf16 = ", or set `precision: bf16`" if self.precision == "fp32" else ""
            raise InputError(
                f"A row of {failed[0].tokens:,} tokens does not fit in memory. Lower `max_length`{bf16}."
            ) from error


def _logits(classifier: Classifier, batch: list[Row], device: torch.device) -> Any:
    try:
        return _forward(classifier, [_padded(classifier, row, batch[0].tokens) for row in batch], device)
    except InputError as error:
        # BART takes only rows with equally many end-of-text tokens together.
        if len(batch) > 1:
            return np.vstack([_logits(classifier, [row], device) for row in batch])
        # A very short row gets the least padding that works, since it was padded in training too.
        for width in range(batch[0].tokens + 1, _POOLABLE + 1) if classifier.pad_token is not None else ():
            with suppress(InputError):
                return _forward(classifier, [_padded(classifier, batch[0], width)], device)
        raise RowError(batch[0].key, str(error)) from error


def _padded(classifier: Classifier, row: Row, width: int) -> Encoded:
    fill = {"input_ids": classifier.pad_token or 0}
    return {name: values + [fill.get(name, 0)] * (width - row.tokens) for name, values in row.encoded.items()}


def _forward(classifier: Classifier, rows: Sequence[Encoded], device: torch.device) -> Any:
    try:
        with as_loaded(classifier.model), torch.inference_mode():
            batch = {name: torch.tensor([row[name] for row in rows], device=device) for name in rows[0]}
            logits = classifier.model(**batch).logits.float().cpu().numpy()
    except Exception as error:  # Each architecture rejects an input in its own way.
        if is_exhausted(error):
            raise MemoryError from error
        raise InputError(first_line(error)) from error
    # A binary head with one logit z stands for the two logits (0, z).
    return np.hstack([np.zeros_like(logits), logits]) if logits.shape[1] == 1 else logits
