"""Choose the device and, on a CPU, the faster of torch's two fp32 matrix kernels."""

import timeit
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

import torch
from torch.nn import Parameter
from torch.nn.functional import linear
from transformers.pytorch_utils import Conv1D

from reportgen.errors import InputError
from reportgen.predictions.processes import local_rank

# oneDNN is used only if it is at least this much faster, and only for layers with both sides at least this long.
_MIN_SPEED_UP, _MIN_LAYER_SIZE = 1.2, 16


def choose_device(wanted: str) -> torch.device:
    if wanted == "auto":
        wanted = "cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else "cpu"
    kind, _, number = wanted.partition(":")
    count = torch.get_device_module(kind).device_count()
    if int(number or 0) >= count:
        raise InputError(f"This machine has no {wanted} device that torch can use. Set `device: auto`.")
    return torch.device(kind, int(number or local_rank() % count)) if kind == "cuda" else torch.device(kind)


@contextmanager
def full_precision() -> Iterator[None]:
    """Force IEEE fp32 products. The caller may allow TF32 or bf16, and cuDNN allows TF32 by default."""
    backends = torch.backends
    parts = (backends.cuda.matmul, backends.cudnn.conv, backends.cudnn.rnn, backends.mkldnn.matmul)
    before = [part.fp32_precision for part in parts]
    try:
        for part in parts:
            part.fp32_precision = "ieee"
        yield
    finally:
        for part, precision in zip(parts, before, strict=True):
            part.fp32_precision = precision


def describe(device: torch.device, lanes: int) -> str:
    if device.type == "cuda":
        return str(torch.cuda.get_device_name(device))
    if device.type != "cpu":
        return device.type.upper()
    return f"CPU, {torch.get_num_threads()} threads" + (f", {lanes} batches at once" if lanes > 1 else "")


@cache
def onednn_is_faster() -> bool:
    """Time oneDNN on a layer of BERT-like size. It is twice as fast on some processors, and slower on others."""
    if not torch.backends.mkldnn.is_available():
        return False
    inputs, weight = torch.ones(1024, 768), torch.ones(1536, 768)
    packed = weight.to_mkldnn()

    def seconds(product: Callable[[], torch.Tensor]) -> float:
        return min(timeit.repeat(product, number=1, repeat=6))

    return _MIN_SPEED_UP * seconds(lambda: _onednn_linear(packed, None, inputs)) < seconds(
        lambda: linear(inputs, weight)
    )


def use_onednn(model: torch.nn.Module) -> Callable[[], None]:
    """Run the large linear layers through oneDNN. Returns the function that undoes it."""
    layers = [module for module in model.modules() if type(module) in (torch.nn.Linear, Conv1D)]
    packed = {}
    for layer in (
        layer for layer in layers if min(layer.weight.shape) >= _MIN_LAYER_SIZE and layer.weight.dtype == torch.float32
    ):
        packed[layer] = _by_output(layer, layer.weight.detach()).to_mkldnn()
        layer.forward = _product_with(packed[layer], None if layer.bias is None else layer.bias.detach().to_mkldnn())
        # This frees the weight and keeps its shape. Any batch for which the model reads its values comes out as NaN.
        layer.weight = Parameter(torch.tensor(torch.nan).expand(layer.weight.shape))

    def undo() -> None:
        for layer in list(packed):
            del layer.forward
            layer.weight = Parameter(_by_output(layer, packed.pop(layer).to_dense()))

    return undo


def _by_output(layer: torch.nn.Module, weight: torch.Tensor) -> torch.Tensor:
    """Return the weight with a row for each output. GPT-2's layers store theirs transposed."""
    return weight.T.contiguous() if isinstance(layer, Conv1D) else weight


def _product_with(weight: torch.Tensor, bias: torch.Tensor | None) -> Callable[[torch.Tensor], torch.Tensor]:
    """Return a layer's forward function as a closure, which copies of the model share. A `partial` would be copied."""
    return lambda inputs: _onednn_linear(weight, bias, inputs)


def _onednn_linear(weight: torch.Tensor, bias: torch.Tensor | None, inputs: torch.Tensor) -> torch.Tensor:
    return linear(inputs.contiguous().to_mkldnn(), weight, bias).to_dense()
