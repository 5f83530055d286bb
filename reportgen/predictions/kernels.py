"""Choose the device and, on a CPU, the faster of torch's two fp32 matrix kernels."""

import timeit
from functools import cache
from typing import Any

import torch
from torch.nn.functional import linear

from reportgen.errors import InputError
from reportgen.predictions.processes import local_rank


def choose_device(wanted: str) -> torch.device:
    if wanted == "auto":
        wanted = "cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else "cpu"
    device = torch.device("cuda", local_rank()) if wanted == "cuda" else torch.device(wanted)
    if (device.index or 0) >= torch.get_device_module(device).device_count():
        raise InputError(f"This machine has no {wanted} device that torch can use. Set `device: auto`.")
    return device


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return str(torch.cuda.get_device_name(device))
    return f"CPU, {torch.get_num_threads()} threads" if device.type == "cpu" else device.type.upper()


class OneDnnLinear(torch.nn.Module):
    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        self.packed = layer.weight.detach().to_mkldnn()
        self.offset = None if layer.bias is None else layer.bias.detach().to_mkldnn()
        # Some architectures read a layer's dtype or shape from its weight.
        self.weight = torch.empty(1).expand(layer.weight.shape)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return linear(inputs.contiguous().to_mkldnn(), self.packed, self.offset).to_dense()


@cache
def onednn_is_faster() -> bool:
    """It is twice as fast on some processors and slower on others, so time it."""
    if not torch.backends.mkldnn.is_available():
        return False
    inputs = torch.ones(1024, 768)
    with torch.random.fork_rng(devices=[]):
        default = torch.nn.Linear(768, 1536)

    def seconds(layer: Any) -> float:
        with torch.inference_mode():
            return min(timeit.repeat(lambda: layer(inputs), number=1, repeat=6))

    return 1.2 * seconds(OneDnnLinear(default)) < seconds(default)


def use_onednn(model: torch.nn.Module) -> None:
    """Swap the large linear layers of architectures that only ever call them."""
    for parent in list(model.modules()):
        # These read their layers' weights directly.
        if isinstance(parent, torch.nn.MultiheadAttention) or "Mamba" in type(parent).__name__:
            continue
        for name, layer in parent.named_children():
            if type(layer) is torch.nn.Linear and min(layer.weight.shape) >= 16:
                setattr(parent, name, OneDnnLinear(layer))
