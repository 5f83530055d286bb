"""Keep one batch from changing how a model treats the next."""

from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

_CONTAINERS = (dict, OrderedDict, list, set)
# Copying a module's dozen tables of hooks would take most of the time.
_NEVER_CHANGED = {name for name in vars(torch.nn.Module()) if "hook" in name} - {"_forward_hooks", "_forward_pre_hooks"}
# A larger buffer is a table or a packed weight, which is only read.
_SMALL_BUFFER = 2**14


@contextmanager
def as_loaded(model: torch.nn.Module) -> Iterator[None]:
    """Let the model work on copies of its attributes, and drop them afterwards.

    After one short row BigBird stays on full attention, and LongRoPE writes each batch's frequencies into a buffer
    that lanes share. Copying the whole model for each batch would be too slow.
    """
    modules = list(model.modules())
    configs = [config for module in modules if hasattr(config := vars(module).get("config"), "__dict__")]
    loaded = {id(owner): (owner, vars(owner)) for owner in (*modules, *configs)}
    weights = [(weight, weight._version) for module in modules for weight in _own_weights(module)]
    try:
        for owner, attributes in loaded.values():
            copies = attributes.copy()
            for name in attributes.keys() - _NEVER_CHANGED:
                if type(attributes[name]) in _CONTAINERS:
                    copies[name] = attributes[name].copy()
            _set_attributes(owner, copies)
        for module in modules:
            for name, buffer in module._buffers.items():
                if buffer is not None and buffer.numel() <= _SMALL_BUFFER:
                    module._buffers[name] = buffer.clone()
        yield
    finally:
        # A model that rescales its weights on first use, as RWKV does, must remember that it did.
        if all(weight._version == version for weight, version in weights):
            for owner, attributes in loaded.values():
                _set_attributes(owner, attributes)


def _own_weights(module: torch.nn.Module) -> list[torch.Tensor]:
    return [weight for weight in module._parameters.values() if weight is not None and not weight.is_inference()]


def _set_attributes(owner: object, attributes: dict[str, Any]) -> None:
    object.__setattr__(owner, "__dict__", attributes)
