"""What is loaded, and what happens when memory runs out."""

import numpy as np
import pytest
import torch

from tests.predictions import tiny
from tests.predictions.tiny import assert_close, logits, plain_logits

ERRORS = [torch.OutOfMemoryError(), RuntimeError("MPS backend out of memory"), MemoryError()]


def failing(error, when=lambda ids: True):
    def fail(model, ids, logits):
        if when(ids):
            raise error

    return fail


@pytest.mark.parametrize("make", [tiny.whole, tiny.adapter])
def test_bf16_is_loaded_as_such(task, monkeypatch, make):
    folder, loaded, load = make("qwen2"), set(), tiny.AutoClassifier.from_pretrained
    expected = plain_logits(folder, task.rows.text, dtype=torch.bfloat16)

    def watched(*arguments, **options):
        model, info = load(*arguments, **options)
        loaded.update(weight.dtype for weight in model.parameters())
        return model, info

    monkeypatch.setattr(tiny.AutoClassifier, "from_pretrained", watched)
    tiny.write(task, folder, precision="bf16").build()
    assert loaded == {torch.bfloat16}
    np.testing.assert_allclose(logits(task), expected, atol=0.1)


@pytest.mark.parametrize("error", ERRORS)
def test_batches_shrink_after_running_out_of_memory(task, scored, on_forward, error):
    expected = plain_logits(tiny.whole("bert"), tiny.with_lengths(task, [9, 20]).rows.text)
    on_forward(failing(error, lambda ids: len(ids) > 3))
    tiny.write(task, tiny.whole("bert")).build()
    assert_close(logits(task), expected)
    assert 1 < max(scored) <= 3


def test_a_row_too_large_for_memory_is_refused(task, on_forward):
    on_forward(failing(torch.OutOfMemoryError, lambda ids: ids.shape[1] > 30))
    assert "Lower `max_length`" in tiny.write(task, tiny.whole("bert")).refusal()


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_a_model_that_leaves_no_memory_is_blamed_and_not_the_rows(task, on_forward, precision):
    on_forward(failing(torch.OutOfMemoryError))
    message = tiny.write(task, tiny.whole("bert"), precision=precision).refusal()
    assert "model itself does not fit" in message and "rows" not in message
    assert ("precision: bf16" in message) == (precision == "fp32")


@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("DefaultCPUAllocator: can't allocate memory")])
def test_a_model_too_large_to_load_is_blamed(task, monkeypatch, error):
    def load(*arguments, **options):
        raise error

    tiny.write(task, tiny.whole("bert"))
    monkeypatch.setattr(tiny.AutoClassifier, "from_pretrained", load)
    assert "model itself does not fit in memory. Set `precision: bf16`" in task.refusal()
