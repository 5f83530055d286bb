"""Tasks in the course's shape: what a student starts from, and the spec that builds the reference."""

import json

import numpy as np
import pandas as pd
import yaml
from tokenizers import Tokenizer, models, pre_tokenizers, processors

import reportgen
from tests.course.student import MODELS, Task
from tests.tasks import WORDS, draw_truth

PREDICTIONS = "week4_lab_predictions.npz"


def made_up(folder, rows=1201, classes=70, seed=0, lead=0.1, flawed=False):
    """Long-tailed classes, and two overconfident models that share most of their mistakes."""
    rng = np.random.default_rng(seed)
    labels = [f"issue {word}" for word in rng.permutation(WORDS)[:classes]]
    truth = draw_truth(rows, classes, rng, 1.2)
    train = rng.permutation(np.concatenate([np.arange(classes), draw_truth(rows, classes, rng, 1.2)]))
    prior, shared = -1.2 * np.log(np.arange(1, classes + 1)), rng.standard_normal((rows, classes))
    logits = {}
    for model, skill in zip(MODELS, (1.8, 1.8 + lead), strict=True):
        noise = 0.95 * shared + 0.31 * rng.standard_normal((rows, classes))
        noise[np.arange(rows), truth] += skill
        logits[model] = (1.3 * (skill * noise + prior)).astype(np.float32)
    texts = _texts(rows, rng)
    for name, values, column in (("val", truth, texts), ("train", train, _texts(len(train), rng))):
        pd.DataFrame({"text": column, "label": np.array(labels)[values]}).to_csv(folder / f"{name}.csv", index=False)
    arrays = {}
    for model, values in logits.items():
        shares = np.exp(values) / np.exp(values).sum(axis=1, keepdims=True)
        parts = {"logits": values, "labels": truth, "preds": values.argmax(axis=1), "max_conf": shares.max(axis=1)}
        arrays |= {f"{model}_{name}": part for name, part in parts.items()}
    np.savez(folder / PREDICTIONS, **arrays)
    spec = {
        "data": {"eval": "val.csv", "train": "train.csv"},
        "labels": labels,
        "models": {model: {"predictions": PREDICTIONS} for model in MODELS},
        "decision": {"prior": "decoder"},
    }
    if flawed:
        logits["flawed"] = np.roll(logits["encoder"], 17, axis=1)
        np.save(folder / "flawed.npy", logits["flawed"])
        spec["course"] = {"flawed": {"predictions": "flawed.npy"}}
    return Task(labels, texts, _word_counts(texts), truth, train, logits), spec


def complaints(cfpb):
    """The real complaints with their saved logits."""
    merge, labels = (
        json.loads((cfpb / name).read_text(encoding="utf-8")) for name in ("label_merge_mapping.json", "labels.json")
    )
    val, train = (pd.read_parquet(cfpb / f"{name}.parquet") for name in ("val", "train"))
    truth, trained = (
        pd.Index(labels).get_indexer([merge.get(raw, raw) for raw in table.issue]) for table in (val, train)
    )
    kept = truth >= 0
    texts, logits = val.text[kept].tolist(), {model: np.load(cfpb / f"{model}-val.npy")[kept] for model in MODELS}
    files = {"eval": "val.parquet", "train": "train.parquet", "merge": "label_merge_mapping.json"}
    spec = {
        "data": {key: str(cfpb / name) for key, name in files.items()} | {"label": "issue", "min_class_count": 5},
        "labels": labels,
        "models": {model: {"predictions": str(cfpb / f"{model}-val.npy")} for model in MODELS},
        "tiers": {"head": 14, "mid": 28},
    }
    return Task(labels, texts, _word_counts(texts), truth[kept], trained[trained >= 0], logits, (14, 28)), spec


def build_reference(folder, spec, out="reference"):
    """Tokens are words and two special tokens, so that nothing is downloaded."""
    tokenizer = Tokenizer(models.WordLevel({"?": 0, "<": 1, ">": 2}, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.post_processor = processors.TemplateProcessing("< $A >", special_tokens=[("<", 1), (">", 2)])
    (folder / "tokenizer").mkdir(exist_ok=True)
    tokenizer.save(str(folder / "tokenizer" / "tokenizer.json"))
    whole = {"protocol": "course", "tokenizer": "tokenizer", "discover": False} | spec
    kept = {key: value for key, value in whole.items() if value is not None}
    (folder / "memo.yaml").write_text(yaml.safe_dump(kept, sort_keys=False), encoding="utf-8")
    reportgen.build(folder / "memo.yaml", out=folder / out, formats=["json"])
    return folder / out


def _word_counts(texts):
    return np.array([len(text.split()) + 2 for text in texts])


def _texts(rows, rng):
    words, texts = np.array(WORDS), []
    for _ in range(rows):
        extras = [extra for extra in ("XXXX", "$40", "2019", "a2019", "URGENT", "OK") if rng.random() < 0.3]
        opener = ("I", "I've", "I’ve", "It", "The")[rng.integers(5)]
        texts.append(" ".join([opener, *rng.choice(words, rng.integers(8, 160)), *extras]))
    return texts
