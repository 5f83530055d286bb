"""Run a loaded classifier over inputs, in batches of similar length."""

import re
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch

from reportgen.errors import InputError, first_line
from reportgen.predictions import kernels, lanes
from reportgen.predictions.cache import ScoredRow
from reportgen.predictions.loader import Classifier

# A CPU is at full rate while a batch still fits its caches; an accelerator needs far more to fill it.
_CPU_TOKENS = 512
_ACCELERATOR_TOKENS = 32_768
_WINDOW = 20_000
# Only CUDA has an exception class for this.
_OUT_OF_MEMORY = re.compile("out of memory|enough memory|allocate memory|ALLOC_FAILED|Invalid buffer size")

Encoded = dict[str, list[int]]


class _Row(NamedTuple):
    key: str
    encoded: Encoded
    truncated: bool

    @property
    def tokens(self) -> int:
        return len(self.encoded["input_ids"])


def score(
    classifier: Classifier, inputs: Mapping[str, tuple[str, ...]], *, device: str, precision: str
) -> Iterator[dict[str, ScoredRow]]:
    """Yield each batch's rows under their keys."""
    target = kernels.choose_device(device)
    _place(classifier.model, target, precision)
    at_once = lanes.count(target)
    budget = _CPU_TOKENS if target.type == "cpu" else _ACCELERATOR_TOKENS
    keys = list(inputs)
    pad = None

    def timed(model: Any, batch: list[_Row]) -> tuple[Any, float]:
        began = time.perf_counter()
        logits = _forward(replace(classifier, model=model), [row.encoded for row in batch], batch[0].tokens, target)
        return logits, time.perf_counter() - began

    for start in range(0, len(keys), _WINDOW):
        window = keys[start : start + _WINDOW]
        rows = list(map(_Row, window, *_encode(classifier, [inputs[key] for key in window])))
        if pad is None:
            pad = _warm_up(classifier, rows[0].encoded, target)
        rows.sort(key=lambda row: -row.tokens)
        while rows:
            conditions = f"{kernels.describe(target, at_once)}, {precision}"
            waiting = deque(_batches(rows, budget, pad))
            try:
                for logits, seconds in lanes.run(timed, classifier.model, list(waiting), at_once):
                    batch = waiting.popleft()
                    per_token = seconds / at_once / sum(row.tokens for row in batch)
                    yield {
                        row.key: ScoredRow(
                            own, row.tokens, row.truncated, per_token * row.tokens, conditions, classifier.max_length
                        )
                        for row, own in zip(batch, logits, strict=True)
                    }
            except MemoryError as error:
                if len(failed := waiting[0]) > 1:
                    budget = len(failed) // 2 * failed[0].tokens
                elif at_once > 1:
                    at_once = 1
                else:
                    raise InputError(
                        "One row does not fit in memory. Lower `max_length`, or set `precision: bf16`."
                    ) from error
            rows = [row for batch in waiting for row in batch]


def _batches(longest_first: Sequence[_Row], budget: int, pad: bool) -> Iterator[list[_Row]]:
    done = 0
    while done < len(longest_first):
        width = longest_first[done].tokens
        batch = [row for row in longest_first[done : done + max(budget // width, 1)] if pad or row.tokens == width]
        yield batch
        done += len(batch)


def _encode(classifier: Classifier, inputs: Sequence[tuple[str, ...]]) -> tuple[list[Encoded], list[bool]]:
    tokenizer, limit = classifier.tokenizer, classifier.max_length
    columns = [list(column) for column in zip(*inputs, strict=True)]
    encoded = tokenizer(*columns, truncation=True, max_length=limit, return_attention_mask=True)
    rows = [{name: values[at] for name, values in encoded.items()} for at in range(len(inputs))]
    if not all(row["input_ids"] for row in rows):
        raise InputError("The tokenizer gives no tokens for some texts. Check that it belongs to this model.")
    if (largest := max(max(row["input_ids"]) for row in rows)) >= classifier.vocabulary:
        raise InputError(
            f"The tokenizer gives token {largest:,}, but the model knows {classifier.vocabulary:,} tokens. "
            "Save the tokenizer that it was trained with beside it."
        )
    # One token more tells a row that was cut from one that just fits.
    full = [at for at, row in enumerate(rows) if len(row["input_ids"]) == limit]
    truncated = [False] * len(rows)
    if full:
        longer = tokenizer(*([column[at] for at in full] for column in columns), truncation=True, max_length=limit + 1)
        for at, ids in zip(full, longer["input_ids"], strict=True):
            truncated[at] = len(ids) > limit
    return rows, truncated


def _place(model: Any, device: torch.device, precision: str) -> None:
    # Rotary frequencies rounded to bf16 would misplace the later tokens of a long text.
    exact = {name: buffer for name, buffer in model.named_buffers() if name.endswith("inv_freq")}
    try:
        model.to(device, torch.bfloat16 if precision == "bf16" else torch.float32)
    except RuntimeError as error:
        raise InputError(
            f"The model cannot be moved to {device}: {first_line(error)}. Set `precision: bf16` or `device: cpu`."
        ) from error
    for name, buffer in exact.items():
        owner, _, attribute = name.rpartition(".")
        setattr(model.get_submodule(owner), attribute, buffer.to(device))


def _warm_up(classifier: Classifier, row: Encoded, device: torch.device) -> bool:
    """Choose the kernel, and say whether rows may be padded: a few architectures read the padding."""
    size = min(len(row["input_ids"]), classifier.max_length - 2, 24)
    short = {name: values[: size - 1] + values[-1:] for name, values in row.items()}
    alone = _forward(classifier, [short], size, device)
    exact = classifier.model.dtype == torch.float32

    def same_at(width: int) -> bool:
        try:
            return bool(np.allclose(alone, _forward(classifier, [short], width, device), atol=1e-3 if exact else 0.25))
        except InputError:
            return False

    if device.type == "cpu" and exact and kernels.onednn_is_faster():
        kernels.use_onednn(classifier.model, lambda: same_at(size))
    # A pad token that was added to the tokenizer alone has no embedding, which CUDA does not survive.
    return classifier.tokenizer.pad_token_id < classifier.vocabulary and same_at(size + 2)


def _forward(classifier: Classifier, rows: Sequence[Encoded], width: int, device: torch.device) -> Any:
    fill = {"input_ids": classifier.tokenizer.pad_token_id}
    try:
        with torch.inference_mode():
            batch = {
                name: torch.tensor(
                    [row[name] + [fill.get(name, 0)] * (width - len(row[name])) for row in rows],
                    device=device,
                )
                for name in rows[0]
            }
            logits = classifier.model(**batch).logits.float().cpu().numpy()
    except (RuntimeError, IndexError, TypeError, ValueError) as error:
        if isinstance(error, torch.OutOfMemoryError) or _OUT_OF_MEMORY.search(str(error)):
            raise MemoryError from error
        raise InputError(
            f"The model fails on its input: {first_line(error)}. Check its tokenizer and `max_length`."
        ) from error
    # A binary head with one logit z stands for the two logits (0, z).
    return np.hstack([np.zeros_like(logits), logits]) if logits.shape[1] == 1 else logits
