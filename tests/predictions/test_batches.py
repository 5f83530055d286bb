"""Each row gets the logits that a freshly loaded model gives for it alone, whatever rows come with it."""

import numpy as np
import pytest
import torch
import transformers

from reportgen.predictions.cache import RowCache, ScoredRow, content_key
from reportgen.predictions.checkpoint import batches, kernels
from tests.predictions import tiny
from tests.predictions.tiny import assert_close, logits, plain_logits

SMALL = {"vocab_size": 260, "num_labels": 4, "initializer_range": 0.3, "d_model": 32, "n_head": 2, "d_inner": 32}
LONG_ROPE = {"rope_type": "longrope", "short_factor": [1.0] * 8, "long_factor": [6.0] * 8, "rope_theta": 1e4}
ENDS = {"pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3, "decoder_start_token_id": 3}
# All but the last two read their padding. Those choose their attention or their positions by the batch's width.
CONFIGS = {
    "canine": lambda: tiny.config("canine", num_hash_buckets=256),
    "convbert": lambda: tiny.config("convbert", embedding_size=32, pad_token_id=0, conv_kernel_size=17),
    "fnet": lambda: tiny.config("fnet", pad_token_id=0),
    "funnel": lambda: transformers.FunnelConfig(block_sizes=[1, 1, 1], d_head=16, **SMALL),
    "big_bird": lambda: tiny.config("big_bird", block_size=4, num_random_blocks=1, num_hidden_layers=2),
    "phi3": lambda: tiny.config("phi3", pad_token_id=0, original_max_position_embeddings=20, rope_parameters=LONG_ROPE),
}
needs_onednn = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN")


@pytest.fixture
def task(task):
    return tiny.with_lengths(task)


@pytest.mark.parametrize("shape", CONFIGS)
def test_architectures_that_heed_padding_or_width(task, two_lanes, shape):
    folder = tiny.saved(task, CONFIGS[shape]())
    tiny.write(task, folder).build()
    assert_close(logits(task), plain_logits(folder, task.rows.text))


@pytest.mark.parametrize("shape", batches.IGNORE_PADDING)
def test_architectures_that_are_padded_ignore_any_amount_of_it(shape):
    config = {"deberta-v2": {"conv_kernel_size": 3, "relative_attention": True, "position_buckets": 8}}.get(shape, {})
    windows = {"sliding_window": 8} if shape in ("mistral", "gemma2") else {}
    windows |= {"local_attention": 8, "classifier_pooling": "mean"} if shape == "modernbert" else {}
    torch.manual_seed(0)
    settings = tiny.config(shape, num_hidden_layers=2, num_key_value_heads=2, pad_token_id=1, **config, **windows)
    model = tiny.AutoClassifier.from_config(settings).eval()
    ids, mask = torch.randint(4, 200, (33, 33)), torch.ones(33, 33, dtype=torch.long).tril()
    with torch.no_grad():
        alone = [model(input_ids=row[None, : index + 1]).logits for index, row in enumerate(ids)]
        assert_close(model(input_ids=ids.where(mask > 0, 1), attention_mask=mask).logits, torch.cat(alone))


def test_a_padded_architecture_is_not_padded_under_long_rope(task):
    rope = LONG_ROPE | {"original_max_position_embeddings": 40, "factor": 4.0}
    folder = tiny.saved(task, tiny.config("llama", pad_token_id=0, rope_parameters=rope))
    # The batch that straddles the limit is neither the widest, the most padded nor the narrowest.
    tiny.write(
        tiny.with_lengths(task.task(rows=44), [150, *[60] * 2, *[50] * 9, *[39] * 6, *[37] * 26]), folder
    ).build()
    assert_close(logits(task), plain_logits(folder, task.rows.text))


def test_padding_ends_if_the_trial_finds_it_read(task, scored, on_forward):
    def reading(model, ids, logits):
        logits += (ids == 0).sum(1, keepdim=True) > 20

    on_forward(reading)
    tiny.write(task, tiny.whole("bert")).build()
    assert_close(logits(task), plain_logits(tiny.whole("bert"), task.rows.text))
    assert max(scored) > 1


def test_xlnet_in_bf16_is_read_at_its_last_real_token(task):
    folder = tiny.saved(task, transformers.XLNetConfig(n_layer=1, **SMALL | {"initializer_range": 0.03}))
    tiny.write(task, {"checkpoint": folder, "precision": "bf16"}).build()
    model = tiny.AutoClassifier.from_pretrained(folder).bfloat16()
    expected = tiny.one_at_a_time(model, tiny.tokenizer("words"), task.rows.text)
    np.testing.assert_allclose(logits(task), expected, atol=0.02 * np.abs(expected).max())


def test_bart_takes_a_text_that_contains_its_end_token(task):
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 32}
    halves = {f"{half}_{name}": size for half in ("encoder", "decoder") for name, size in sizes.items()}
    folder = tiny.saved(task, transformers.BartConfig(init_std=0.3, **SMALL, **halves, **ENDS))
    tokenizer = tiny.tokenizer("words")
    tokenizer.add_special_tokens({"eos_token": "[SEP]"})
    tokenizer.save_pretrained(folder)
    tiny.with_texts(task, [*task.rows.text[:-1], "ban ben [SEP] dan den"])
    tiny.write(task, folder).build()
    assert_close(logits(task), plain_logits(folder, task.rows.text))


@pytest.mark.parametrize(("shape", "least"), [("canine", 4), ("funnel", 5)])
def test_a_row_too_short_to_pool_gets_the_least_padding_that_works(task, shape, least):
    folder = tiny.saved(task, CONFIGS[shape]())
    tiny.write(tiny.with_texts(task, ["ban", *task.rows.text[1:]]), folder).build()
    padded = tiny.tokenizer("words")("ban", padding="max_length", max_length=least, return_tensors="pt")
    assert_close(logits(task)[:1], tiny.AutoClassifier.from_pretrained(folder)(**padded).logits.detach())


def test_a_row_that_fails_alone_is_named(task, on_forward):
    def fussy(model, ids, logits):
        assert 49 not in (ids > 0).sum(1), "No such length."

    on_forward(fussy)
    assert "fails on rows 16: No such length" in tiny.write(task, tiny.whole("bert")).refusal()


@pytest.mark.parametrize("widths", [range(40), range(70, 999)], ids=["short", "long"])
def test_a_model_that_mixes_its_rows_gets_one_at_a_time(task, scored, monkeypatch, on_forward, widths):
    def mixing(model, ids, logits):
        if ids.shape[1] in widths:
            logits += 0.01 * (logits.mean(0) - logits)

    on_forward(mixing)
    monkeypatch.setattr(batches, "IGNORE_PADDING", ())
    tiny.write(task, tiny.whole("bert")).build()
    assert_close(logits(task), plain_logits(tiny.whole("bert"), task.rows.text))
    assert set(scored) == {1}


def test_what_a_model_keeps_from_one_batch_does_not_reach_the_next(task, two_lanes, on_forward):
    def remembering(model, ids, logits):
        model.config.calls = getattr(model.config, "calls", 0) + 1
        model.calls = getattr(model, "calls", 0) + 1
        model.bert.embeddings.position_ids[0, 1] += 1
        logits += model.calls + model.config.calls

    on_forward(remembering)
    tiny.write(task, tiny.whole("bert")).build()
    assert_close(logits(task), plain_logits(tiny.whole("bert"), task.rows.text))


def test_a_model_that_rescales_its_weights_on_first_use_does_so_once(task, two_lanes, monkeypatch):
    def rescaling(self, **batch):
        if not hasattr(self, "rescaled"):
            self.rescaled = self.classifier.weight.mul_(2) is not None
        return forward(self, **batch)

    forward = transformers.BertForSequenceClassification.forward
    monkeypatch.setattr(transformers.BertForSequenceClassification, "forward", rescaling)
    tiny.write(task, tiny.whole("bert")).build()
    assert_close(logits(task), plain_logits(tiny.whole("bert"), task.rows.text))


@needs_onednn
@pytest.mark.parametrize(("width", "read"), [(49, torch.sum), (152, lambda weight: (weight > 0).float().mean())])
def test_onednn_is_undone_for_a_model_that_reads_its_weights_at_one_length(task, monkeypatch, on_forward, width, read):
    def reading(model, ids, logits):
        logits[(ids > 0).sum(1) == width] += read(model.bert.pooler.dense.weight)

    monkeypatch.setattr(kernels, "onednn_is_faster", lambda: True)
    on_forward(reading)
    tiny.write(task, tiny.whole("bert"), device="cpu").build()
    assert_close(logits(task), plain_logits(tiny.whole("bert"), task.rows.text))


def test_the_trial_costs_little_and_leaves_a_sound_model_its_batches(task, on_forward):
    shapes = []
    on_forward(lambda model, ids, logits: shapes.append(ids.shape))
    tiny.write(task.task(rows=300), tiny.whole("bert")).build()
    needed = sum(map(len, tiny.tokenizer("bert")(list(task.rows.text))["input_ids"]))
    assert sum(shape.numel() for shape in shapes if shape[0] == 1) < 0.02 * needed
    assert sum(shape[0] for shape in shapes) <= 300 + 5 and len(shapes) < 25


def test_logits_that_the_first_way_of_scoring_cached_are_not_served(task, scored):
    fingerprint = tiny.write(task, tiny.whole("bert")).build().models["a"].source.fingerprint
    tiny.shutil.rmtree(task.folder / "cache")
    wrong = ScoredRow(np.zeros(4, np.float32), 9, False, 0.1, "CPU", 256)
    RowCache(content_key(1, fingerprint, None, "fp32")).write({content_key(text): wrong for text in task.rows.text})
    task.build()
    assert_close(logits(task), plain_logits(tiny.whole("bert"), task.rows.text))


def test_a_decoder_is_read_where_its_own_config_says(task):
    """Its config has no pad token, so an end-of-text token that closes a row counts."""
    tiny.with_texts(task, [f"{text[:20]}<|endoftext|>" for text in task.rows.text])
    tiny.write(task, tiny.whole("gpt2")).build()
    assert_close(logits(task), plain_logits(tiny.whole("gpt2"), task.rows.text))
