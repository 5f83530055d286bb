"""Load a checkpoint so that every weight is known to come from its files."""

import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from pickle import UnpicklingError
from types import SimpleNamespace
from typing import Any

import torch
import transformers
from safetensors.torch import load_file

from reportgen.errors import InputError, first_line, listed, reading
from reportgen.predictions.checkpoint import Checkpoint, adapter_file
from reportgen.spec import ModelSpec

_DEFAULT_LIMIT = 512
# Prompt tuning wraps a model in one layer fewer than LoRA does.
_WRAPPERS = re.compile(r"^base_model\.(model\.)?|\.base_layer")
_PICKLED = "Its pickled weights hold more than tensors, and code in them is never run. Save it as safetensors."


@dataclass(frozen=True)
class Classifier:
    model: Any
    tokenizer: Any
    max_length: int

    @property
    def vocabulary(self) -> int:
        return getattr(self.model.config.get_text_config(), "vocab_size", None) or sys.maxsize


def load(checkpoint: Checkpoint, spec: ModelSpec) -> Classifier:
    """Load in fp32 on the CPU, with any adapter merged in."""
    with _loading(checkpoint):
        tokenizer = load_tokenizer(checkpoint.tokenizer, spec.trust_remote_code)
        head = {"num_labels": checkpoint.adapter_head} if checkpoint.adapter_head else {}
        model, info = transformers.AutoModelForSequenceClassification.from_pretrained(
            checkpoint.model,
            dtype=torch.float32,
            weights_only=True,
            trust_remote_code=spec.trust_remote_code,
            output_loading_info=True,
            ignore_mismatched_sizes=True,
            **head,
        )
        unset = {*info["missing_keys"], *(key for key, *_ in info["mismatched_keys"])}
        if checkpoint.adapter is None:
            _require_weights(checkpoint, unset)
        else:
            model = _with_adapter(model, checkpoint, checkpoint.adapter, unset)
        _align_padding(model, tokenizer, checkpoint)
        model.config.use_cache = False
        return Classifier(model.eval(), tokenizer, _max_length(model, tokenizer, checkpoint, spec))


def load_embedder(checkpoint: Checkpoint, spec: ModelSpec) -> Classifier:
    with _loading(checkpoint):
        tokenizer = load_tokenizer(checkpoint.tokenizer)
        model = transformers.AutoModel.from_pretrained(checkpoint.model, dtype=torch.float32, trust_remote_code=False)
        _align_padding(model, tokenizer, checkpoint)

    def pool(_: Any, __: Any, inputs: dict[str, torch.Tensor], output: Any) -> SimpleNamespace:
        mask = inputs["attention_mask"].unsqueeze(-1)
        return SimpleNamespace(logits=(output.last_hidden_state * mask).sum(1) / mask.sum(1))

    model.register_forward_hook(pool, with_kwargs=True)
    return Classifier(model.eval(), tokenizer, _max_length(model, tokenizer, checkpoint, spec))


def load_tokenizer(folder: Path, trust_remote_code: bool = False) -> Any:
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=trust_remote_code)
    # Without the files that its class reads, a tokenizer is made of special tokens and at most a space.
    if len(tokenizer) <= len({*tokenizer.all_special_tokens, *tokenizer.get_added_vocab()}) + 1:
        raise InputError(
            f"The tokenizer in {folder.name} has no vocabulary, so every word would be unknown. "
            "Save it again with `tokenizer.save_pretrained`."
        )
    return tokenizer


def read_tensors(path: Path) -> dict[str, torch.Tensor]:
    with reading(path, "plain tensors"):
        try:
            return load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True)
        except UnpicklingError as error:
            raise InputError(f"{path.name} cannot be loaded. {_PICKLED}") from error


@contextmanager
def _loading(checkpoint: Checkpoint) -> Iterator[None]:
    """Silence the libraries' reports of missing weights, which are checked here, and word their errors."""
    verbosity = transformers.logging.get_verbosity()
    bars = transformers.logging.is_progress_bar_enabled()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        if "trust_remote_code" in str(error):
            fix = "It ships its own code. If you trust that code, set `trust_remote_code: true` on this model."
        elif "weights_only" in str(error).lower().replace(" ", "_"):
            fix = _PICKLED
        else:
            fix = f"{first_line(error).rstrip('.')}. Check that it is a whole classifier, or an adapter for its base."
        raise InputError(f"{checkpoint.name} cannot be loaded. {fix}") from error
    finally:
        transformers.logging.set_verbosity(verbosity)
        if bars:
            transformers.logging.enable_progress_bar()


def _require_weights(checkpoint: Checkpoint, unset: set[str]) -> None:
    if unset:
        fix = (
            "Save the adapter again with those modules in `modules_to_save`."
            if checkpoint.adapter
            else "Name the fine-tuned classifier, not its base."
        )
        raise InputError(f"{checkpoint.name} lacks the weights {listed(sorted(unset))}, which would be random. {fix}")


def _with_adapter(base: Any, checkpoint: Checkpoint, folder: Path, unset: set[str]) -> Any:
    import peft

    saved = read_tensors(adapter_file(folder))
    plain = {_WRAPPERS.sub("", key): value for key, value in saved.items()}
    _require_weights(checkpoint, unset - set(plain))

    # An adapter whose training added tokens carries a larger embedding table than its base.
    table = base.get_input_embeddings().weight
    embeddings = plain.get(next(key for key, value in base.named_parameters() if value is table))
    if embeddings is not None and len(embeddings) != len(table):
        base.resize_token_embeddings(len(embeddings), mean_resizing=False)

    model = peft.PeftModel.from_pretrained(base, folder, torch_device="cpu")
    loaded = peft.get_peft_model_state_dict(model, save_embedding_layers=embeddings is not None)
    stray = {key for key, value in saved.items() if key not in loaded or not _same(loaded[key], value)}
    if stray:
        raise InputError(
            f"The adapter {checkpoint.name} holds weights that match nothing in its base: {listed(sorted(stray), 3)}. "
            "Set `base` to the model that it was trained on."
        )
    _require_weights(checkpoint, set(loaded) - set(saved))
    return model if model.active_peft_config.is_prompt_learning else model.merge_and_unload()


def _same(loaded: torch.Tensor, saved: torch.Tensor) -> bool:
    return loaded.shape == saved.shape and bool(
        torch.allclose(loaded.float(), saved.float(), rtol=0, atol=0, equal_nan=True)
    )


def _align_padding(model: Any, tokenizer: Any, checkpoint: Checkpoint) -> None:
    """A decoder is scored at its last token that is not the config's pad token, so the two must agree."""
    if tokenizer.pad_token_id is None:
        declared = getattr(model.config, "pad_token_id", None)
        pad = declared if declared in range(len(tokenizer)) else tokenizer.eos_token_id
        if pad is None:
            raise InputError(f"{checkpoint.name} has no pad or end-of-text token. Save its tokenizer with one.")
        tokenizer.pad_token = tokenizer.convert_ids_to_tokens(pad)
    model.config.pad_token_id = model.config.get_text_config().pad_token_id = tokenizer.pad_token_id
    tokenizer.padding_side = "right"


def _max_length(model: Any, tokenizer: Any, checkpoint: Checkpoint, spec: ModelSpec) -> int:
    positions = max(getattr(model.config, "max_position_embeddings", None) or 0, 0)
    # RoBERTa and its kin number their positions from after the pad id.
    table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    if positions and (reserved := getattr(table, "padding_idx", None)) is not None:
        positions -= reserved + 1
    if spec.max_length is None:
        # A tokenizer with no limit declares about 1e30.
        declared = tokenizer.model_max_length if tokenizer.model_max_length < 10**8 else _DEFAULT_LIMIT
        return int(min(declared, positions or declared))
    if positions and spec.max_length > positions:
        raise InputError(f"{checkpoint.name} takes at most {positions} tokens. Lower its `max_length`.")
    return spec.max_length
