"""Tiny random checkpoints, and their logits from plain transformers and PEFT, one row at a time."""

import json
import shutil
import tempfile
from copy import deepcopy
from functools import cache
from pathlib import Path

import numpy as np
import peft
import torch
import transformers
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from tests.tasks import WORDS

SHAPES = ("bert", "modernbert", "gpt2", "qwen2")
CLASSES = 4
SIZES = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
_SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
_VOCABULARY = [*_SPECIAL, *WORDS, "I", "The", "XXXX", "URGENT", "Complaint"]
_LORA_TARGETS = {"bert": ["query", "value"], "modernbert": ["Wqkv"], "gpt2": ["c_attn"], "qwen2": ["q_proj", "v_proj"]}
_FOLDER = tempfile.TemporaryDirectory()
AutoClassifier = transformers.AutoModelForSequenceClassification


def tokenizer(shape):
    """Encoders get words and special tokens. Decoders get bytes and, like the real ones, no pad token."""
    if shape in ("gpt2", "qwen2"):
        tokens = ["<|endoftext|>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
        kind = transformers.GPT2Tokenizer if shape == "gpt2" else transformers.Qwen2Tokenizer
        return kind(vocab={token: index for index, token in enumerate(tokens)}, merges=[], pad_token=None)
    words = Tokenizer(models.WordLevel({word: index for index, word in enumerate(_VOCABULARY)}, "[UNK]"))
    words.pre_tokenizer = pre_tokenizers.Whitespace()
    words.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    inputs = ["input_ids", "attention_mask", *(["token_type_ids"] if shape == "bert" else [])]
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=words, pad_token="[PAD]", unk_token="[UNK]", model_input_names=inputs
    )


def config(shape, **settings):
    tokens = {"vocab_size": 260, "max_position_embeddings": 256, "bos_token_id": 0, "eos_token_id": 0}
    sizes = {
        "modernbert": {"pad_token_id": 0, "cls_token_id": 2, "sep_token_id": 3, "num_hidden_layers": 2},
        "qwen2": {"num_key_value_heads": 1},
        "roberta": {"pad_token_id": 0},
    }
    # Large weights make the logits depend strongly on the text, so that a wrong input shows.
    shared = {"initializer_range": 0.3, "num_labels": CLASSES}
    return transformers.AutoConfig.for_model(shape, **SIZES | tokens | shared | sizes.get(shape, {}) | settings)


@cache
def whole(shape, seed=0, kind=AutoClassifier, **settings):
    folder = Path(tempfile.mkdtemp(dir=_FOLDER.name)) / shape
    torch.manual_seed(seed)
    kind.from_config(config(shape, **settings)).save_pretrained(folder)
    tokenizer(shape).save_pretrained(folder)
    return folder


def base(shape):
    """As published: a language model with no classifier, and BERT with its pooler."""
    kinds = {"bert": transformers.AutoModel, "modernbert": transformers.AutoModelForMaskedLM}
    return whole(shape, kind=kinds.get(shape, transformers.AutoModelForCausalLM), num_labels=2)


@cache
def adapter(shape, seed=0, on=None, classes=CLASSES):
    folder = Path(tempfile.mkdtemp(dir=_FOLDER.name)) / f"{shape}-lora"
    torch.manual_seed(seed)
    lora = peft.LoraConfig(
        task_type="SEQ_CLS",
        target_modules=_LORA_TARGETS[shape],
        init_lora_weights=False,
        fan_in_fan_out=shape == "gpt2",
    )
    model = AutoClassifier.from_pretrained(on or base(shape), num_labels=classes, ignore_mismatched_sizes=True)
    peft.get_peft_model(model, lora).save_pretrained(folder)
    return folder


def plain_logits(folder, texts, max_length=256, dtype=torch.float32, classes=CLASSES, tokens=None):
    """`texts` contains strings, or pairs of them. `tokens` is the size to which training grew an adapter's base."""
    if (folder / "adapter_config.json").exists():
        source = json.loads((folder / "adapter_config.json").read_text())["base_model_name_or_path"]
        model = AutoClassifier.from_pretrained(source, num_labels=classes, ignore_mismatched_sizes=True, dtype=dtype)
        if tokens:
            model.resize_token_embeddings(tokens, mean_resizing=False)
        model = peft.PeftModel.from_pretrained(model, folder)
    else:
        source, model = folder, AutoClassifier.from_pretrained(folder, dtype=dtype)
    encode = transformers.AutoTokenizer.from_pretrained(folder if any(folder.glob("tokenizer*")) else source)
    return one_at_a_time(model, encode, texts, max_length)


def one_at_a_time(model, encode, texts, max_length=256):
    """Each row meets a model that has seen no other."""
    rows = [(text,) if isinstance(text, str) else text for text in texts]
    inputs = [encode(*row, truncation=True, max_length=max_length, return_tensors="pt") for row in rows]
    with torch.no_grad():
        return np.vstack([deepcopy(model.eval())(**encoded).logits.float().numpy() for encoded in inputs])


def with_texts(project, texts):
    project.rows["text"] = texts
    project.rows.to_csv(project.folder / "rows.csv", index=False)
    return project


def with_lengths(project, lengths=(30, 5, 5, 6, 7, 8, 9, 14, 14, 21, 5, 31, 33, 33, 47, 60, 75, 75, 110, 150)):
    """Long and short texts, counted in words. Some lengths recur, so that there are batches."""
    rng = np.random.default_rng(0)
    return with_texts(project, [" ".join(rng.choice(WORDS, size)) for size in np.resize(lengths, len(project.rows))])


def saved(project, settings, name="model"):
    """A classifier of any architecture, with the encoders' tokenizer."""
    torch.manual_seed(0)
    AutoClassifier.from_config(settings).save_pretrained(project.folder / name)
    tokenizer("words").save_pretrained(project.folder / name)
    return project.folder / name


def copy(folder, project, name="model"):
    return Path(shutil.copytree(folder, project.folder / name))


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def edit_weights(folder, change):
    [path] = folder.glob("*.safetensors")
    tensors = change({key: tensor.clone() for key, tensor in load_file(path).items()})
    save_file(tensors, path, metadata={"format": "pt"})


def write(project, a, b=None, **spec):
    """A spec for two models, each a folder or a mapping. Without `b`, the second is the project's saved logits."""

    def entry(model):
        settings = model if isinstance(model, dict) else {"checkpoint": model}
        return json.loads(json.dumps(settings, default=str))

    models = {"a": entry(a), "b": entry(b or {"predictions": "b.npy"})}
    return project.write(**{"models": models, "sections": ["noise_floor"], **spec})


def logits(project, name="a"):
    return np.load(project.out / "predictions" / f"{name}.npy")


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=2e-4)
