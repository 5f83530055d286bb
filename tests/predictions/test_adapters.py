"""Adapters beyond plain LoRA give PEFT's logits, or are refused with the way out."""

import json

import peft
import pytest
import torch
import transformers

from tests.predictions import tiny
from tests.predictions.tiny import assert_close, logits, plain_logits

NEW = ["<new>", "<newer>", "<newest>", "<unused>"]
LORA = {"task_type": "SEQ_CLS", "target_modules": ["q_proj", "v_proj"]}


def trained(settings, base, tokens=None):
    torch.manual_seed(0)
    model = tiny.AutoClassifier.from_pretrained(base, num_labels=4)
    if tokens:
        model.resize_token_embeddings(tokens, mean_resizing=False)
    model = peft.get_peft_model(model, settings)
    for weight in model.parameters():
        weight.data += 0.1 * torch.randn_like(weight) * weight.requires_grad
    return model


def with_new_tokens(task):
    """A base that knows just its tokenizer's 257 tokens, and a tokenizer with four more."""
    tokenizer = tiny.tokenizer("qwen2")
    tokenizer.add_tokens(NEW)
    tokenizer.save_pretrained(task.folder / "model")
    tiny.with_texts(task, [f"{NEW[index % 3]} {text}" for index, text in enumerate(task.rows.text)])
    return tiny.whole("qwen2", kind=transformers.AutoModelForCausalLM, vocab_size=257)


def test_an_adapter_that_saves_the_embeddings(task):
    model = trained(peft.LoraConfig(**LORA, modules_to_save=["embed_tokens"]), tiny.base("qwen2"))
    model.save_pretrained(task.folder / "model")
    tiny.write(task, "model").build()
    assert_close(logits(task), plain_logits(task.folder / "model", task.rows.text))


@pytest.mark.parametrize(
    ("options", "table"),
    [
        ({}, True),
        ({"modules_to_save": ["embed_tokens"]}, "auto"),
        ({"target_modules": ["embed_tokens", "q_proj"]}, "auto"),
        ({"trainable_token_indices": [257, 258, 259]}, "auto"),
        ({"trainable_token_indices": [257, 258, 259]}, False),
        ({"trainable_token_indices": {"embed_tokens": [5, 257, 258, 259]}}, False),
    ],
    ids=str,
)
def test_an_adapter_with_new_tokens(task, options, table):
    base = with_new_tokens(task)
    model = trained(peft.LoraConfig(**LORA | options), base, tokens=261)
    model.save_pretrained(task.folder / "model", save_embedding_layers=table)
    tiny.write(task, "model").build()
    assert_close(logits(task), plain_logits(task.folder / "model", task.rows.text, tokens=261))


def test_a_new_token_whose_embedding_was_not_saved_is_refused(task):
    base = with_new_tokens(task)
    model = trained(peft.LoraConfig(**LORA, trainable_token_indices=[257, 259]), base, tokens=261)
    model.save_pretrained(task.folder / "model", save_embedding_layers=False)
    assert "token 258" in (message := tiny.write(task, "model").refusal()) and "save_embedding_layers=True" in message


@pytest.mark.parametrize(
    ("kind", "shape", "room"),
    [
        (peft.PromptTuningConfig, "bert", 252),
        (peft.PromptTuningConfig, "roberta", 251),
        (peft.PromptTuningConfig, "gpt2", 252),
        (peft.PromptTuningConfig, "qwen2", 256),
        (peft.PrefixTuningConfig, "bert", 252),
    ],
)
def test_a_learnt_prompt_leaves_a_long_row_the_other_positions(task, kind, shape, room):
    trained(kind(task_type="SEQ_CLS", num_virtual_tokens=4), tiny.whole(shape)).save_pretrained(task.folder / "model")
    memo = tiny.write(tiny.with_lengths(task, [5, 5, 9, 30, 300]), "model").build()
    assert_close(logits(task), plain_logits(task.folder / "model", task.rows.text, room))
    assert memo.models["a"].source.max_length == room


def test_fast_pissa_is_refused_and_the_conversion_that_the_message_names_works(task):
    model = trained(peft.LoraConfig(**LORA, init_lora_weights="pissa_niter_2"), tiny.base("qwen2"))
    model.save_pretrained(task.folder / "model")
    message = tiny.write(task, "model").refusal()
    assert "random SVD" in message and "merge_and_unload()" in message

    expected = tiny.one_at_a_time(model, tiny.tokenizer("qwen2"), task.rows.text)
    model.merge_and_unload().save_pretrained(task.folder / "whole")
    tiny.write(task, {"checkpoint": "whole", "base": tiny.base("qwen2")}).build()
    assert_close(logits(task), expected)


@pytest.mark.parametrize("start", ["corda", "lora_ga"])
def test_other_starts_that_loading_cannot_repeat_are_refused(task, start):
    tiny.edit_json(tiny.copy(tiny.adapter("qwen2"), task) / "adapter_config.json", init_lora_weights=start)
    assert "convert it to a whole model" in tiny.write(task, "model").refusal()


@pytest.mark.parametrize("task_type", ["TOKEN_CLS", None])
def test_a_taggers_adapter_is_refused(task, task_type):
    tagger = transformers.AutoModelForTokenClassification.from_pretrained(tiny.base("bert"), num_labels=4)
    settings = peft.LoraConfig(task_type=task_type, target_modules=["query"], modules_to_save=["classifier"])
    peft.get_peft_model(tagger, settings).save_pretrained(task.folder / "model")
    assert "is a token classification model" in tiny.write(task, "model").refusal()


@pytest.mark.parametrize("options", [{"lora_bias": True}, {"layer_replication": [[0, 1], [0, 1]]}], ids=str)
def test_an_adapter_that_cannot_be_merged_runs_as_it_is(task, options):
    base = tiny.whole("llama", kind=transformers.AutoModelForCausalLM, pad_token_id=0)
    trained(peft.LoraConfig(**LORA, **options), base).save_pretrained(task.folder / "model")
    tiny.write(task, "model").build()
    assert_close(logits(task), plain_logits(task.folder / "model", task.rows.text))


def four_bit_pair(task, shape, nested):
    """Two bases with the same random layers: one in bitsandbytes' 4-bit format, and one in full."""
    packed, full = (tiny.copy(tiny.base(shape), task, name) for name in ("packed", "full"))
    parts, weights = {}, {}
    torch.manual_seed(0)
    for name, stored in tiny.load_file(full / "model.safetensors").items():
        if stored.ndim == 2 and ("proj" in name or "c_" in name):
            size = stored.T.shape if shape == "gpt2" else stored.shape
            table, codes = torch.randn(16), torch.randint(16, (stored.numel() // 64, 64))
            state = {"quant_type": "nf4", "blocksize": 64, "dtype": "float32", "shape": list(size)}
            quantization = {"quant_map": table, "absmax": (scales := torch.rand(len(codes)) / 2)}
            if nested:
                small, inner = torch.randint(256, (len(codes),)), torch.rand(256)
                quantization |= {
                    "absmax": small.byte(),
                    "nested_quant_map": inner,
                    "nested_absmax": torch.tensor([0.25]),
                }
                state |= {"nested_blocksize": 256, "nested_dtype": "float32", "nested_offset": 0.125}
                scales = inner[small] * 0.25 + 0.125
            quantization["quant_state.bitsandbytes__nf4"] = torch.tensor(list(json.dumps(state).encode())).byte()
            parts |= {f"{name}.{part}": value for part, value in quantization.items()}
            parts[name] = (16 * codes[:, ::2] + codes[:, 1::2]).byte().reshape(-1, 1)
            weight = (table[codes] * scales[:, None]).reshape(size)
            weights[name] = weight.T.contiguous() if shape == "gpt2" else weight
    tiny.edit_weights(packed, lambda tensors: tensors | parts)
    tiny.edit_weights(full, lambda tensors: tensors | weights)
    tiny.edit_json(packed / "config.json", quantization_config={"quant_method": "bitsandbytes", "load_in_4bit": True})
    return packed, full


@pytest.mark.parametrize(("shape", "nested"), [("qwen2", True), ("gpt2", False)])
def test_an_adapter_on_a_four_bit_base(task, shape, nested):
    packed, full = four_bit_pair(task, shape, nested)
    lora = tiny.adapter(shape, on=full)
    tiny.write(task, {"checkpoint": lora, "base": packed}).build()
    assert_close(logits(task), plain_logits(lora, task.rows.text))


@pytest.mark.parametrize(("shape", "kind", "nested"), [("qwen2", "nf4", True), ("gpt2", "fp4", False)])
def test_a_qlora_adapter_gives_what_bitsandbytes_gives(task, shape, kind, nested):
    pytest.importorskip("bitsandbytes")
    four = transformers.BitsAndBytesConfig(
        load_in_4bit=True, bnb_4bit_quant_type=kind, bnb_4bit_use_double_quant=nested
    )
    base = tiny.whole(shape, kind=transformers.AutoModelForCausalLM, hidden_size=64, intermediate_size=64)
    packed = transformers.AutoModelForCausalLM.from_pretrained(base, quantization_config=four, device_map="cpu")
    packed.save_pretrained(task.folder / "packed")
    tiny.tokenizer(shape).save_pretrained(task.folder / "packed")
    lora = tiny.adapter(shape, on=task.folder / "packed")
    tiny.write(task, lora).build()
    assert_close(logits(task), plain_logits(lora, task.rows.text))


def test_a_base_in_another_quantized_format_is_refused_with_the_way_out(task):
    base = tiny.copy(tiny.base("qwen2"), task)
    tiny.edit_json(base / "config.json", quantization_config={"quant_method": "gptq", "bits": 4})
    message = tiny.write(task, {"checkpoint": tiny.adapter("qwen2"), "base": base}).refusal()
    assert "stored quantized" in message and "Set `base` to the full-precision model" in message
