"""Run a loaded classifier over inputs, in batches of similar length."""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from reportgen.errors import InputError, first_line
from reportgen.predictions import kernels
from reportgen.predictions.cache import ScoredRow
from reportgen.predictions.loader import Classifier

# A CPU is at full rate while a batch still fits its caches; an accelerator needs far more to fill it.
_CPU_TOKENS = 1024
_ACCELERATOR_TOKENS = 32_768
_WINDOW = 20_000
# Only CUDA has an exception class for this.
_OUT_OF_MEMORY = re.compile("out of memory|enough memory|allocate memory|ALLOC_FAILED|Invalid buffer size")

Encoded = dict[str, list[int]]


def score(
    classifier: Classifier, inputs: Mapping[str, tuple[str, ...]], *, device: str, precision: str
) -> Iterator[dict[str, ScoredRow]]:
    """Yield each batch's rows under their keys."""
    target = kernels.choose_device(device)
    _place(classifier.model, target, precision)
    conditions = f"{kernels.describe(target)}, {precision}"
    budget = _CPU_TOKENS if target.type == "cpu" else _ACCELERATOR_TOKENS
    keys = list(inputs)
    pad = None
    for start in range(0, len(keys), _WINDOW):
        window = keys[start : start + _WINDOW]
        rows, truncated = _encode(classifier, [inputs[key] for key in window])
        if pad is None:
            pad = _warm_up(classifier, rows[0], target)
        lengths = [len(row["input_ids"]) for row in rows]
        order = sorted(range(len(rows)), key=lambda at: -lengths[at])
        done = 0
        while done < len(order):
            width = lengths[order[done]]
            batch = [at for at in order[done : done + max(budget // width, 1)] if pad or lengths[at] == width]
            began = time.perf_counter()
            try:
                logits = _forward(classifier, [rows[at] for at in batch], width, target)
            except MemoryError as error:
                if len(batch) == 1:
                    raise InputError(
                        "One row does not fit in memory. Lower `max_length`, or set `precision: bf16`."
                    ) from error
                budget = len(batch) // 2 * width
                continue
            per_token = (time.perf_counter() - began) / sum(lengths[at] for at in batch)
            yield {
                window[at]: ScoredRow(
                    row,
                    lengths[at],
                    truncated[at],
                    per_token * lengths[at],
                    conditions,
                    classifier.max_length,
                )
                for at, row in zip(batch, logits, strict=True)
            }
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
