"""Read the 4-bit weights that bitsandbytes saves, which are the base of many a QLoRA adapter.

That library is large, and PEFT imports it in every build once it is installed. Reading its format needs only a table
look-up and a scale for each block (Dettmers et al. 2023, "QLoRA", section 3).
"""

import json
import math
from collections.abc import Mapping
from typing import Any

import torch
from transformers.pytorch_utils import Conv1D

_STATE = ".quant_state.bitsandbytes__"


def is_four_bit(config: Mapping[str, Any]) -> bool:
    stored = config.get("quantization_config")
    return isinstance(stored, dict) and bool(stored.get("load_in_4bit") or stored.get("_load_in_4bit"))


def unpacked(tensors: dict[str, torch.Tensor], outline: torch.nn.Module, dtype: torch.dtype) -> dict[str, torch.Tensor]:
    """Dequantize the 4-bit tensors in place.

    `outline` is the model without its weights. It shows which are GPT-2's transposed layers, which are packed as linear
    ones.
    """
    transposed = [f".{name}.weight" for name, layer in outline.named_modules() if isinstance(layer, Conv1D)]
    for key in [key for key in tensors if _STATE in key]:
        name = key.partition(_STATE)[0]
        state = json.loads(bytes(tensors.pop(key).tolist()))
        scales = tensors.pop(f"{name}.absmax")
        if "nested_blocksize" in state:
            table, outer = (tensors.pop(f"{name}.nested_{part}") for part in ("quant_map", "absmax"))
            scales = _scaled(table[scales.int()], outer, state["nested_blocksize"]) + state["nested_offset"]
        pairs = tensors[name].flatten().view(torch.uint8)
        # Each byte packs two 4-bit codes, the high one first.
        codes = torch.stack([pairs >> 4, pairs & 15], dim=1).flatten()[: math.prod(state["shape"])]
        values = _scaled(tensors.pop(f"{name}.quant_map")[codes.int()], scales, state["blocksize"])
        weight = values.view(state["shape"]).to(getattr(torch, state["dtype"])).to(dtype)
        tensors[name] = (
            weight.T.contiguous() if any(layer_name.endswith(f".{name}") for layer_name in transposed) else weight
        )
    return tensors


def _scaled(values: torch.Tensor, scales: torch.Tensor, block: int) -> torch.Tensor:
    return values.float() * scales.float().repeat_interleave(block)[: len(values)]
