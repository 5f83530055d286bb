"""Put a PEFT adapter on its base, so that every weight is known to come from one of the two."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

import peft
import torch
from peft.tuners.tuners_utils import BaseTunerLayer

from reportgen.errors import InputError, listed
from reportgen.predictions.checkpoint.files import Checkpoint
from reportgen.predictions.checkpoint.memory import is_exhausted

# Prompt tuning wraps a model in one layer fewer than LoRA does.
_WRAPPERS = re.compile(r"^base_model\.(model\.)?|\.(base_layer|original_module|token_adapter|modules_to_save)\b")

Tensors = Mapping[str, torch.Tensor]


def unwrapped(saved: Tensors) -> Tensors:
    """Return the adapter's tensors under the names that its base has for them."""
    return {_WRAPPERS.sub("", key): value for key, value in saved.items()}


def make_room_for_tokens(base: Any, checkpoint: Checkpoint, saved: Tensors) -> frozenset[int]:
    """Size the embedding table as it was in training. Returns the tokens whose rows no file contains."""
    try:
        table = base.get_input_embeddings().weight
    except NotImplementedError, AttributeError:  # CANINE hashes its characters.
        return frozenset()
    names = [name for name, weight in base.named_parameters(remove_duplicate=False) if weight is table]
    plain = unwrapped(saved)
    if (whole := next((plain[name] for name in names if name in plain), None)) is not None:
        size, unsaved = len(whole), frozenset[int]()
    else:
        trained = _trained_tokens(checkpoint.adapter_config, names)
        size = max(len(table), max(trained, default=0) + 1)
        unsaved = frozenset(range(len(table), size)) - trained
    if size != len(table):
        base.resize_token_embeddings(size, mean_resizing=False)
    return unsaved


def with_adapter(base: Any, checkpoint: Checkpoint, saved: Tensors) -> tuple[Any, set[str]]:
    """Return the base with the adapter on it, and the names of the adapter's weights that its file lacks."""
    try:
        model = peft.PeftModel.from_pretrained(base, checkpoint.adapter, torch_device="cpu")
    except KeyError as error:
        if str(lacking := error.args[0]).startswith("base_model."):
            return base, {lacking}
        raise
    needed = peft.get_peft_model_state_dict(model, save_embedding_layers=False)
    # PEFT may also save the embedding table, under the names that it has in the wrapped model.
    loaded = {key.replace(".default", ""): value for key, value in model.state_dict().items()} | needed
    stray = {key for key, value in saved.items() if key not in loaded or not _same(loaded[key], value)}
    if stray:
        raise InputError(
            f"The adapter {checkpoint.name} holds weights that match nothing in its base: {listed(sorted(stray), 3)}. "
            "Set `base` to the model that it was trained on."
        )
    return model, set(needed) - set(saved)


def merged(model: Any) -> Any | None:
    """Merge the adapter for speed, unless that would change the model. Return None if a failed merge has spoilt it."""
    if model.active_peft_config.is_prompt_learning or _adapts_a_shared_weight(model):
        return model
    try:
        return model.merge_and_unload()
    except Exception as error:  # Each method that cannot be merged says so in its own way.
        if is_exhausted(error):
            raise
        return None


def _adapts_a_shared_weight(model: Any) -> bool:
    """Whether an adapted weight is tied or replicated, so that merging would change its other uses too."""
    uses = Counter(weight.data_ptr() for _, weight in model.named_parameters(remove_duplicate=False))
    layers = (module.get_base_layer() for module in model.modules() if isinstance(module, BaseTunerLayer))
    return any(uses[weight.data_ptr()] > 1 for layer in layers for weight in layer.parameters(recurse=False))


def _trained_tokens(config: Mapping[str, Any], table_names: list[str]) -> frozenset[int]:
    indices = config.get("trainable_token_indices") or config.get("token_indices") or []
    if isinstance(indices, dict):
        of_table = (
            tokens for layer, tokens in indices.items() if any(name.endswith(f"{layer}.weight") for name in table_names)
        )
        indices = next(of_table, [])
    return frozenset(indices)


def _same(loaded: torch.Tensor, saved: torch.Tensor) -> bool:
    return loaded.shape == saved.shape and bool(
        torch.allclose(loaded, saved.to(loaded.dtype), rtol=0, atol=0, equal_nan=True)
    )
