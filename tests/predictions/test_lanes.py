"""Batches that run side by side give what they give one at a time."""

import threading

import pytest
import torch

from reportgen.predictions.checkpoint import inference, kernels, lanes
from tests.predictions import tiny
from tests.predictions.tiny import assert_close, logits, plain_logits


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch):
    """So that the tiny task fills both lanes."""
    monkeypatch.setattr(inference, "_CPU_TOKENS", 64)


@pytest.mark.parametrize(("threads", "expected"), [(1, 1), (2, 2), (6, 3), (7, 1), (64, 4)])
def test_lanes_divide_the_threads_evenly(monkeypatch, threads, expected):
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    assert lanes.count(torch.device("cpu")) == expected
    assert lanes.count(torch.device("cuda")) == 1


def test_lanes_share_weights_but_not_state(two_lanes):
    model, both = torch.nn.Linear(2, 2), threading.Barrier(2, timeout=30)

    def work(lane_model, batch):
        lane_model.state = batch
        both.wait()
        return lane_model.state, lane_model.weight is model.weight, torch.get_num_threads()

    assert list(lanes.run(work, model, range(6), 2)) == [(batch, True, 1) for batch in range(6)]
    assert torch.get_num_threads() == 2


@pytest.mark.parametrize("onednn", [False, True])
@pytest.mark.parametrize("shape", tiny.SHAPES)
def test_two_lanes_give_the_plain_logits(task, two_lanes, monkeypatch, shape, onednn):
    monkeypatch.setattr(kernels, "onednn_is_faster", lambda: onednn and torch.backends.mkldnn.is_available())
    memo = tiny.write(task, tiny.adapter(shape), device="cpu").build()
    assert_close(logits(task), plain_logits(tiny.adapter(shape), task.rows.text))
    assert memo.models["a"].source.latency_measured_on == "CPU, 2 threads, 2 batches at once, fp32"


def test_rows_that_fit_only_one_at_a_time_are_scored_so(task, two_lanes, monkeypatch):
    forward = inference._forward

    def crowded(*arguments):
        if torch.get_num_threads() == 1:
            raise MemoryError
        return forward(*arguments)

    monkeypatch.setattr(inference, "_forward", crowded)
    memo = tiny.write(task, tiny.whole("bert"), device="cpu").build()
    assert_close(logits(task), plain_logits(tiny.whole("bert"), task.rows.text))
    assert memo.models["a"].source.latency_measured_on == "CPU, 2 threads, fp32"
