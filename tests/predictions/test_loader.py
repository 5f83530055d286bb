"""Checkpoints that would load without complaint and give wrong logits: each is put right or refused."""

import numpy as np
import peft
import pytest
import torch
import transformers
from safetensors.torch import load_file

from tests.predictions import tiny
from tests.predictions.tiny import assert_close, edit_json, edit_weights, logits, plain_logits


class Touch:
    """Makes a file when it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def without(part):
    return lambda tensors: {key: value for key, value in tensors.items() if part not in key}


def pickled(folder, **extra):
    [path] = folder.glob("*.safetensors")
    torch.save(
        load_file(path) | extra, folder / ("adapter_model.bin" if "adapter" in path.name else "pytorch_model.bin")
    )
    path.unlink()


def remove_tokenizer(folder):
    for path in folder.glob("tokenizer*"):
        path.unlink()


def empty_vocabulary(folder):
    remove_tokenizer(folder)
    (folder / "vocab.txt").touch()


def add_remote_code(folder):
    (folder / "custom.py").write_text(
        "from transformers import BertConfig, BertForSequenceClassification\n"
        f"open({str(folder / 'ran')!r}, 'w').close()\n"
        "class Config(BertConfig):\n    model_type = 'custom'\n"
        "class Model(BertForSequenceClassification):\n    config_class = Config\n"
    )
    classes = {"AutoConfig": "custom.Config", "AutoModelForSequenceClassification": "custom.Model"}
    edit_json(folder / "config.json", model_type="custom", auto_map=classes)


def weights(change):
    return lambda folder: edit_weights(folder, change)


def config(name="config.json", **changes):
    return lambda folder: edit_json(folder / name, **changes)


def base_without(shape, part):
    def damage(folder):
        base = tiny.Path(tiny.shutil.copytree(tiny.base(shape), folder.with_name("base")))
        edit_weights(base, without(part))
        edit_json(folder / "adapter_config.json", base_model_name_or_path=str(base))

    return damage


def stray_keys(tensors):
    return {key.replace("layers.0", "blocks.0"): value for key, value in tensors.items()}


def diverged(tensors):
    return {key: value * torch.nan if "classifier" in key else value for key, value in tensors.items()}


def merged_beside(folder):
    tiny.shutil.copytree(tiny.whole("gpt2"), folder, dirs_exist_ok=True)


def cut_short(folder):
    [path] = folder.glob("*.safetensors")
    path.write_bytes(path.read_bytes()[:-100])


def small_vocabulary(shape):
    return tiny.whole(shape, vocab_size=50)


def on_classifier(shape):
    return tiny.adapter(shape, on=tiny.whole(shape))


def tagger(shape):
    return tiny.whole(shape, kind=transformers.AutoModelForTokenClassification)


GONE = config("adapter_config.json", base_model_name_or_path="/gone/base")
FAULTS = {
    "adapter without head": (tiny.adapter, "qwen2", weights(without("score")), "score.weight", "modules_to_save"),
    "head only in the base": (on_classifier, "qwen2", weights(without("score")), "score.weight", "modules_to_save"),
    "no pooler": (tiny.adapter, "bert", base_without("bert", "pooler"), "pooler.dense", "modules_to_save"),
    "no head layer": (tiny.adapter, "modernbert", base_without("modernbert", "head."), "head.dense", "modules_to_save"),
    "stray keys": (tiny.adapter, "qwen2", weights(stray_keys), "match nothing", "Set `base`"),
    "missing lora keys": (tiny.adapter, "qwen2", weights(without("v_proj")), "v_proj.lora_A", "Save the adapter"),
    "merged beside adapter": (tiny.adapter, "gpt2", merged_beside, "applied twice", "remove adapter_config.json"),
    "base gone": (tiny.adapter, "gpt2", GONE, "/gone/base", "Set `base`"),
    "base as classifier": (tiny.base, "gpt2", None, "score.weight", "fine-tuned classifier"),
    "no tokenizer": (tiny.whole, "bert", remove_tokenizer, "no tokenizer files", "set `base`"),
    "stub tokenizer": (tiny.whole, "bert", empty_vocabulary, "no vocabulary", "save_pretrained"),
    "wrong tokenizer": (small_vocabulary, "bert", None, "knows 50 tokens", "Save the tokenizer"),
    "NaN": (tiny.whole, "bert", weights(diverged), "NaN or infinite logits for rows", "earlier checkpoint"),
    "regression": (tiny.whole, "bert", config(problem_type="regression"), "regression", "one class"),
    "multi-label": (tiny.whole, "bert", config(problem_type="multi_label_classification"), "multi label", "one class"),
    "tagger": (tagger, "modernbert", None, "token classification", "one class"),
    "pickle": (tiny.whole, "bert", lambda index: pickled(index, x=Touch(index / "ran")), "pickled", "safetensors"),
    "adapter pickle": (
        tiny.adapter,
        "bert",
        lambda index: pickled(index, x=Touch(index / "ran")),
        "pickled",
        "safetensors",
    ),
    "remote code": (tiny.whole, "bert", add_remote_code, "its own code", "trust_remote_code: true"),
    "cut-off weights": (tiny.whole, "bert", cut_short, "cannot be loaded", "Check"),
    "cut-off adapter": (tiny.adapter, "bert", cut_short, "cannot be read", "save it again"),
    "no weights": (
        tiny.whole,
        "bert",
        lambda index: (index / "model.safetensors").unlink(),
        "not a checkpoint",
        "Name the",
    ),
    "malformed config": (tiny.whole, "bert", config(id2label=["a", "b"]), "id2label", "Correct"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_broken_second_checkpoint_is_refused_before_the_first_is_scored(task, scored, fault):
    make, shape, damage, cause, fix = FAULTS[fault]
    folder = tiny.copy(make(shape), task)
    if damage:
        damage(folder)
    message = tiny.write(task, tiny.whole("gpt2"), folder).refusal()
    assert cause in message
    assert fix in message
    assert "Scoring with" not in message
    assert sum(scored) <= 1
    assert not (folder / "ran").exists()


def test_nan_logits_are_refused_with_their_rows(task):
    task.rows.loc[5, "text"] = "Complaint"
    task.rows.to_csv(task.folder / "rows.csv", index=False)
    folder, token = tiny.copy(tiny.whole("bert"), task), tiny.tokenizer("bert").vocab["Complaint"]

    def damage(tensors):
        tensors["bert.embeddings.word_embeddings.weight"][token] = torch.nan
        return tensors

    edit_weights(folder, damage)
    assert "for rows 7," in tiny.write(task, folder).refusal()


def test_an_adapter_takes_its_class_names_from_the_spec_alone(task):
    base = tiny.copy(tiny.whole("bert"), task)
    edit_json(base / "config.json", id2label=dict(enumerate(task.labels[::-1])))
    lora = tiny.adapter("bert", on=base)
    assert "Add `labels`" in tiny.write(task, lora, lora, labels=None).refusal()
    tiny.write(task, lora).build()
    assert_close(logits(task), plain_logits(lora, task.rows.text))
    assert "4 outputs, but 3 class names" in tiny.write(task, {"checkpoint": lora, "labels": task.labels[:3]}).refusal()


def test_two_adapters_on_one_base_stay_apart(task):
    first, second = tiny.adapter("qwen2"), tiny.adapter("qwen2", seed=1)
    tiny.write(task, first, second).build()
    assert_close(logits(task, "a"), plain_logits(first, task.rows.text))
    assert_close(logits(task, "b"), plain_logits(second, task.rows.text))


def test_a_prompt_tuned_adapter_loads(task):
    model = tiny.AutoClassifier.from_pretrained(tiny.base("bert"), num_labels=4)
    tuning = peft.PromptTuningConfig(task_type="SEQ_CLS", num_virtual_tokens=4)
    peft.get_peft_model(model, tuning).save_pretrained(task.folder / "model")
    tiny.write(task, "model").build()
    assert_close(logits(task), plain_logits(task.folder / "model", task.rows.text))


def test_base_supplies_a_moved_base_or_a_missing_tokenizer(task):
    lora, bare = tiny.copy(tiny.adapter("gpt2"), task, "lora"), tiny.copy(tiny.whole("bert"), task)
    GONE(lora)
    remove_tokenizer(bare)
    tiny.write(task, {"checkpoint": "lora", "base": tiny.base("gpt2")}, {"checkpoint": bare, "base": tiny.base("bert")})
    task.build()
    assert_close(logits(task, "a"), plain_logits(tiny.adapter("gpt2"), task.rows.text))
    assert_close(logits(task, "b"), plain_logits(tiny.whole("bert"), task.rows.text))


def other_pad_id(folder):
    edit_json(folder / "config.json", pad_token_id=259)
    edit_json(folder / "tokenizer_config.json", pad_token="<|endoftext|>")


def pad_token_without_embedding(folder):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokenizer.add_tokens(["<one>", "<two>", "<three>"])
    tokenizer.add_special_tokens({"pad_token": "<pad>"})
    tokenizer.save_pretrained(folder)


LEFT = config("tokenizer_config.json", padding_side="left")


@pytest.mark.parametrize(
    ("shape", "change"),
    [
        *((shape, LEFT) for shape in ("bert", "modernbert", "gpt2")),
        ("gpt2", other_pad_id),
        ("gpt2", pad_token_without_embedding),
        ("bert", pickled),
    ],
)
def test_the_way_a_model_was_saved_does_not_move_its_logits(task, shape, change):
    change(tiny.copy(tiny.whole(shape), task))
    tiny.write(task, "model").build()
    assert_close(logits(task), plain_logits(tiny.whole(shape), task.rows.text))


def test_remote_code_runs_when_the_spec_allows_it(task, monkeypatch):
    monkeypatch.setattr(transformers.dynamic_module_utils, "HF_MODULES_CACHE", str(task.folder / "modules"))
    add_remote_code(tiny.copy(tiny.whole("bert"), task))
    tiny.write(task, {"checkpoint": "model", "trust_remote_code": True}).build()
    assert (task.folder / "model" / "ran").exists()
    assert_close(logits(task), plain_logits(tiny.whole("bert"), task.rows.text))


def test_long_texts_are_cut_at_a_stated_limit_and_counted(task):
    unlimited = tiny.whole("qwen2", max_position_embeddings=32768)
    task.rows.loc[0, "text"] = "x" * 513
    task.rows.loc[1, "text"] = "x" * 512
    task.rows.to_csv(task.folder / "rows.csv", index=False)
    memo = tiny.write(task, unlimited, {"checkpoint": unlimited, "max_length": 100}).build()
    limits = [(model.source.max_length, model.source.rows_truncated) for model in memo.models.values()]
    assert limits == [(512, 1), (100, (task.rows.text.str.len() > 100).sum())]
    assert_close(logits(task, "b"), plain_logits(unlimited, task.rows.text, 100))


@pytest.mark.parametrize(("shape", "positions"), [("bert", 256), ("roberta", 255)])
def test_a_limit_beyond_the_models_positions_is_refused(task, shape, positions):
    tiny.write(task, {"checkpoint": tiny.whole(shape), "max_length": positions + 1})
    assert f"at most {positions} tokens" in task.refusal()


def test_stored_class_names_are_joined_by_name(task):
    edit_json(tiny.copy(tiny.whole("bert"), task) / "config.json", id2label=dict(enumerate(task.labels[::-1])))
    tiny.write(task, "model").build()
    assert_close(logits(task), plain_logits(tiny.whole("bert"), task.rows.text)[:, ::-1])


def test_one_logit_stands_for_two(task):
    folders = {"a": tiny.whole("bert", num_labels=1), "b": tiny.adapter("gpt2", classes=1)}
    tiny.write(task.task(rows=24, classes=2), *folders.values()).build()
    for name, folder in folders.items():
        assert_close(
            logits(task, name), np.hstack([np.zeros((24, 1)), plain_logits(folder, task.rows.text, classes=1)])
        )
