"""Load a checkpoint so that every weight is known to come from its files."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
import transformers

from reportgen.errors import InputError, first_line, listed
from reportgen.predictions.checkpoint import four_bit
from reportgen.predictions.checkpoint.files import Checkpoint, adapter_file
from reportgen.predictions.checkpoint.memory import is_exhausted, way_to_fit
from reportgen.predictions.checkpoint.tensors import PICKLED, read_tensors
from reportgen.spec import ModelSpec

# BERT's limit in tokens, for a tokenizer that declares none. Such a one gives about 1e30, far over `_NO_LIMIT`.
_DEFAULT_LIMIT, _NO_LIMIT = 512, 10**8
_DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16}
# A pad id that matches no token.
_NO_TOKEN = -1


@dataclass(frozen=True)
class Classifier:
    model: Any
    tokenizer: Any
    max_length: int
    unsaved_tokens: frozenset[int] = frozenset()

    @property
    def vocabulary(self) -> int:
        return getattr(self.model.config.get_text_config(), "vocab_size", None) or sys.maxsize

    @property
    def pad_token(self) -> int | None:
        """The pad token's id, or None unless it has an embedding. One that only the tokenizer has would crash CUDA."""
        declared = (getattr(self.model.config, "pad_token_id", None), self.tokenizer.pad_token_id)
        return next((pad for pad in declared if pad is not None and 0 <= pad < self.vocabulary), None)


def load(checkpoint: Checkpoint, spec: ModelSpec, precision: str = "fp32") -> Classifier:
    """Load on the CPU, with any adapter merged in."""
    with _loading(checkpoint, precision):
        tokenizer = load_tokenizer(checkpoint.tokenizer, spec.trust_remote_code)
        model, unsaved_tokens = _assembled(checkpoint, spec, _DTYPES[precision])
        if checkpoint.adapter:
            from reportgen.predictions.checkpoint.adapters import merged

            model = merged(model)
            if model is None:
                model, _ = _assembled(checkpoint, spec, _DTYPES[precision])
        _cast(model, _DTYPES[precision])
        _declare_pad_token(model, tokenizer, checkpoint)
        model.config.use_cache = False
        return Classifier(model.eval(), tokenizer, _max_length(model, tokenizer, checkpoint, spec), unsaved_tokens)


def load_embedder(checkpoint: Checkpoint, spec: ModelSpec) -> Classifier:
    with _loading(checkpoint, "fp32"):
        tokenizer = load_tokenizer(checkpoint.tokenizer)
        model = transformers.AutoModel.from_pretrained(checkpoint.model, dtype=torch.float32, trust_remote_code=False)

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


@contextmanager
def quietly() -> Iterator[None]:
    """Silence the library's reports of missing weights and of padding, which are both seen to here."""
    verbosity = transformers.logging.get_verbosity()
    bars = transformers.logging.is_progress_bar_enabled()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    finally:
        transformers.logging.set_verbosity(verbosity)
        if bars:
            transformers.logging.enable_progress_bar()


@contextmanager
def _loading(checkpoint: Checkpoint, precision: str) -> Iterator[None]:
    """Turn the libraries' errors into an InputError with a cause and a fix."""
    try:
        with quietly(), warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        cause = first_line(error).rstrip(".")
        if is_exhausted(error):
            fix = f"The model itself does not fit in memory. {way_to_fit(precision, 'cpu')}"
        elif "trust_remote_code" in str(error):
            fix = "It ships its own code. If you trust that code, set `trust_remote_code: true` on this model."
        elif "weights_only" in str(error).lower().replace(" ", "_"):
            fix = PICKLED
        elif checkpoint.config.get("quantization_config"):
            fix = (
                f"Its base is stored quantized: {cause}. Set `base` to the full-precision model."
                if checkpoint.adapter
                else f"It is stored quantized: {cause}. Name the full-precision model."
            )
        else:
            fix = f"{cause}. Check that it is a whole classifier, or an adapter for its base."
        raise InputError(f"{checkpoint.name} cannot be loaded. {fix}") from error


def _assembled(checkpoint: Checkpoint, spec: ModelSpec, dtype: torch.dtype) -> tuple[Any, frozenset[int]]:
    """Return the model with any adapter on it, and the tokens whose embeddings no file contains."""
    model, unset = _base(checkpoint, spec, dtype)
    unsaved_tokens = frozenset[int]()
    if checkpoint.adapter:
        from reportgen.predictions.checkpoint import adapters

        saved = read_tensors(adapter_file(checkpoint.adapter))
        _require_weights(checkpoint, unset - set(adapters.unwrapped(saved)))
        unsaved_tokens = adapters.make_room_for_tokens(model, checkpoint, saved)
        model, unset = adapters.with_adapter(model, checkpoint, saved)
    _require_weights(checkpoint, unset)
    return model, unsaved_tokens


def _base(checkpoint: Checkpoint, spec: ModelSpec, dtype: torch.dtype) -> tuple[Any, set[str]]:
    """Return the model without any adapter, and the names of the weights that its files do not supply."""
    auto = transformers.AutoModelForSequenceClassification
    own_code = {"trust_remote_code": spec.trust_remote_code}
    head = {"num_labels": checkpoint.adapter_head} if checkpoint.adapter_head else {}
    options = {"dtype": dtype, "output_loading_info": True, "ignore_mismatched_sizes": True}
    if four_bit.is_four_bit(checkpoint.config):
        config = transformers.AutoConfig.from_pretrained(checkpoint.model, **own_code, **head)
        del config.quantization_config
        with torch.device("meta"):
            outline = auto.from_config(config, **own_code)
        packed = {key: value for path in checkpoint.weights for key, value in read_tensors(path).items()}
        tensors = four_bit.unpacked(packed, outline, dtype)
        model, info = type(outline).from_pretrained(None, config=config, state_dict=tensors, **options)
    else:
        model, info = auto.from_pretrained(checkpoint.model, weights_only=True, **options, **own_code, **head)
    return model, {*info["missing_keys"], *(key for key, *_ in info["mismatched_keys"])}


def _cast(model: Any, dtype: torch.dtype) -> None:
    """Cast the whole model. XLNet and some others make a few tensors in fp32 regardless, then fail on the mixture."""
    # Rotary frequencies rounded to bf16 would misplace the later tokens of a long text.
    exact = {name: buffer for name, buffer in model.named_buffers() if name.endswith("inv_freq")}
    model.to(dtype)
    for name, buffer in exact.items():
        owner, _, attribute = name.rpartition(".")
        setattr(model.get_submodule(owner), attribute, buffer)


def _require_weights(checkpoint: Checkpoint, unset: set[str]) -> None:
    if unset:
        fix = (
            "Save the adapter again with those modules in `modules_to_save`."
            if checkpoint.adapter
            else "Name the fine-tuned classifier, not its base."
        )
        raise InputError(f"{checkpoint.name} lacks the weights {listed(sorted(unset))}, which would be random. {fix}")


def _declare_pad_token(model: Any, tokenizer: Any, checkpoint: Checkpoint) -> None:
    """Set the config's pad token. A decoder needs one to take a batch, and is scored at its last other token."""
    text = model.config.get_text_config()
    declared = [getattr(config, "pad_token_id", None) for config in (text, model.config)]
    if checkpoint.adapter:
        # The config is the base's, so it does not show what training set: the tokenizer's, or else the usual stand-in.
        known = [token for token in declared if token in range(len(tokenizer))]
        declared = [tokenizer.pad_token_id, *known, tokenizer.eos_token_id]
    model.config.pad_token_id = text.pad_token_id = next((token for token in declared if token is not None), _NO_TOKEN)


def _max_length(model: Any, tokenizer: Any, checkpoint: Checkpoint, spec: ModelSpec) -> int:
    inner = model.get_base_model() if hasattr(model, "get_base_model") else model
    positions = max(getattr(inner.config, "max_position_embeddings", None) or 0, 0)
    # RoBERTa and its kin number their positions from after the pad id.
    table = getattr(getattr(inner.base_model, "embeddings", None), "position_embeddings", None)
    if positions and (reserved := getattr(table, "padding_idx", None)) is not None:
        positions -= reserved + 1
    if positions and (spec.max_length or 0) > positions:
        raise InputError(f"{checkpoint.name} takes at most {positions} tokens. Lower its `max_length`.")
    declared = tokenizer.model_max_length if tokenizer.model_max_length < _NO_LIMIT else _DEFAULT_LIMIT
    limit = spec.max_length or declared
    return int(min(limit, positions - _prompt_positions(inner.config, checkpoint)) if positions else limit)


def _prompt_positions(config: Any, checkpoint: Checkpoint) -> int:
    """Return how many positions a learnt prompt uses up. Rotary and relative positions have no table to overrun."""
    no_table = getattr(config, "rope_parameters", None) or not getattr(config, "position_biased_input", True)
    return 0 if no_table else int(checkpoint.adapter_config.get("num_virtual_tokens") or 0)
