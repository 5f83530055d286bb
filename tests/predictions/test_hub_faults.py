"""Hub models that are laid out in older ways, and hubs that refuse or never answer."""

import io

import huggingface_hub
import pytest
import sentencepiece
import torch
import transformers
from huggingface_hub import constants

from reportgen.predictions.checkpoint import hub as client
from reportgen.predictions.checkpoint.files import fingerprint, locate
from reportgen.predictions.checkpoint.tokens import token_lengths
from reportgen.spec import ModelSpec
from tests.predictions import tiny
from tests.predictions.tiny import assert_close, logits, plain_logits
from tests.tasks import WORDS


def on_hub(task, base):
    lora = tiny.copy(tiny.adapter("gpt2"), task, "lora")
    tiny.edit_json(lora / "adapter_config.json", base_model_name_or_path=base)
    return lora


def sentencepiece_only(folder, texts):
    tiny.AutoClassifier.from_config(tiny.config("deberta-v2")).save_pretrained(folder)
    special = {"pad": "[PAD]", "bos": "[CLS]", "eos": "[SEP]", "unk": "[UNK]"}
    options = {f"{kind}_piece": piece for kind, piece in special.items()} | {
        f"{kind}_id": index for index, kind in enumerate(special)
    }
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts), model_writer=model, vocab_size=70, minloglevel=2, **options
    )
    (folder / "spm.model").write_bytes(model.getvalue())
    (folder / "tokenizer_config.json").write_text('{"do_lower_case": false, "vocab_type": "spm"}')


def bertweet(folder, texts):
    tiny.AutoClassifier.from_config(tiny.config("roberta", pad_token_id=1)).save_pretrained(folder)
    pieces = [f"{piece}{end}" for piece in (*sorted(set("".join(WORDS))), "io", "st") for end in ("", "@@")]
    (folder / "vocab.txt").write_text("".join(f"{piece} 1\n" for piece in pieces))
    (folder / "bpe.codes").write_text("i o 9\ns t</w> 8\n")
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "BertweetTokenizer", "model_max_length": 128}')


def characters(folder, texts):
    tiny.AutoClassifier.from_config(transformers.CanineConfig(**tiny.SIZES, num_labels=4)).save_pretrained(folder)
    transformers.CanineTokenizer(model_max_length=128).save_pretrained(folder)


@pytest.mark.parametrize("publish", [sentencepiece_only, bertweet, characters])
def test_tokenizers_with_no_tokenizer_json(task, hub, publish):
    publish(folder := task.folder / "published", texts := list(task.rows.text))
    hub.repositories["org/model"] = folder
    model = {"checkpoint": "org/model", "max_length": 128}
    tiny.write(task, model, sections=["slices"], slices=["token_length"]).build()
    assert_close(logits(task), plain_logits(folder, texts, 128))
    tokens = transformers.AutoTokenizer.from_pretrained(folder)(texts)["input_ids"]
    assert token_lengths(folder, texts, 128).tolist() == [min(len(token), 128) for token in tokens]


def test_other_merges_are_scored_again(task):
    bertweet(folder := task.folder / "model", task.rows.text)
    tiny.write(task, "model").build()
    (folder / "bpe.codes").write_text("i o 9\n")
    task.build()
    assert_close(logits(task), plain_logits(folder, task.rows.text, 128))


def test_a_silent_hub_is_given_up_on(task, hub, monkeypatch):
    monkeypatch.setattr(client, "_PATIENCE_SECONDS", 0.5, raising=False)
    hub.silent = True
    assert "did not answer in time" in tiny.write(task, "org/model").refusal()


def test_a_silent_hub_is_waited_for_once_and_cached_models_serve(task, hub, monkeypatch, caplog):
    hub.repositories |= {"org/base": tiny.base("gpt2"), "org/lora": on_hub(task, "org/base")}
    tiny.write(task, "org/lora").build()
    tiny.shutil.rmtree(task.folder / "cache")
    monkeypatch.setattr(client, "_PATIENCE_SECONDS", 0.5, raising=False)
    hub.silent = True
    task.build()
    assert_close(logits(task), plain_logits(tiny.adapter("gpt2"), task.rows.text))
    assert len(hub.ignored) == caplog.text.count("does not answer") == 1


def test_the_cause_of_a_refusal_is_named(task, hub):
    hub.repositories["org/base"], hub.gated = tiny.base("gpt2"), {"org/base"}
    message = tiny.write(task, on_hub(task, "org/base")).refusal()
    assert "'org/base' is gated" in message and "hf auth login" in message
    assert "does not exist, or is private" in tiny.write(task, "org/absent").refusal()
    assert "no revision 'v9'" in tiny.write(task, {"checkpoint": "org/base", "revision": "v9"}).refusal()


def test_a_subfolder_of_a_repository(task, hub):
    tiny.copy(tiny.whole("gpt2"), task, "published")
    tiny.copy(tiny.whole("bert"), task, "published/runs/best")
    hub.repositories["org/model"] = task.folder / "published"
    tiny.write(task, "org/model/runs/best").build()
    assert_close(logits(task), plain_logits(tiny.whole("bert"), task.rows.text))
    assert "no model in a subfolder 'worst'" in tiny.write(task, "org/model/worst").refusal()
    assert "There is no folder" in tiny.write(task, "published/runs/worst").refusal()


@pytest.mark.parametrize("role", ["whole", "base", "adapter", "tokenizer"])
def test_other_files_of_the_commit_leave_the_fingerprint(task, hub, role):
    published = tiny.copy(tiny.adapter("gpt2") if role == "adapter" else tiny.whole("gpt2"), task, "published")
    torch.save({}, published / "pytorch_model.bin")
    (published / "convert.py").write_text("pass")
    hub.repositories["org/model"] = published
    bare = tiny.copy(tiny.whole("gpt2"), task, "bare")
    for path in bare.glob("tokenizer*"):
        path.unlink()
    reference = {"base": str(tiny.adapter("gpt2")), "tokenizer": "bare"}.get(role, "org/model")
    model = ModelSpec(checkpoint=(reference,), base=None if reference == "org/model" else "org/model")
    before = locate(reference, model, task.folder).fingerprint
    huggingface_hub.snapshot_download("org/model")
    assert locate(reference, model, task.folder).fingerprint == before


def test_the_fingerprint_covers_the_files_that_stored_memos_were_made_with(task):
    base, lora = tiny.copy(tiny.base("gpt2"), task, "base"), on_hub(task, "base")
    for name in ("pytorch_model.bin", "code.py", "bpe.codes", "vocab.bpe", "results.json"):
        (base / name).write_text(name)
    covered = "code.py config.json generation_config.json model.safetensors pytorch_model.bin tokenizer.json"
    files = [base / name for name in (*covered.split(), "tokenizer_config.json")]
    files += [lora / "adapter_config.json", lora / "adapter_model.safetensors"]
    assert locate("lora", ModelSpec(checkpoint=("lora",)), task.folder).fingerprint == fingerprint(files)


def test_a_time_limit_that_means_none_is_no_fault(task, hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    hub.repositories["org/model"] = tiny.whole("bert")
    assert (client.download("org/model", ["config.json"], None) / "config.json").is_file()
