"""Real models' outputs as populations. A sample is drawn from their rows with replacement, and without the texts."""

from functools import partial

import numpy as np
import pandas as pd

from benchmarks.publish import SHARED
from benchmarks.verdicts import worlds
from benchmarks.verdicts.memos.population import Answers, Population

_CHECK = {"check": {"candidate": "b"}}


def _axes(texts):
    texts = pd.Series(texts)
    length = pd.qcut(texts.str.len(), 3, ["short", "middling", "long"]).to_numpy(str)
    return {"length": length, "digits": np.where(texts.str.contains(r"\d"), "some", "none")}


def _logits(path):
    values = np.load(path).astype(np.float32)
    return np.log(np.maximum(values, 1e-30)) if values.min() >= 0 else values


def task(name, models, size, split="val", **spec):
    folder = SHARED / "tasks" / name
    labels, table = tuple((folder / "labels.txt").read_text().split()), pd.read_csv(folder / f"{split}.csv")
    truth = pd.Index(labels).get_indexer(table.label) % (len(labels) + 1)
    files = (
        next(path for stem in (f"{model}-{split}", model) if (path := folder / f"{stem}.npy").exists())
        for model in models
    )
    counts = pd.read_csv(folder / "train.csv").label.value_counts()[list(labels)].to_numpy()
    return Population(
        truth,
        tuple(map(_logits, files)),
        labels,
        size,
        _CHECK | spec,
        None,
        _axes(table.text),
        counts,
        mislabelled=None,
    )


def clinc():
    made = partial(task, "clinc150", ("svm", "minilm"), 3000, gate={"target_accuracy": 0.95})
    return made().but(test=made(split="test"))


def urgent(**spec):
    table = pd.read_csv(SHARED / "tasks" / "urgent" / "val.csv")
    outputs = tuple(
        np.log(np.column_stack([1 - table[name], table[name]]).clip(1e-12), dtype=np.float32)
        for name in ("tfidf", "minilm")
    )
    truth, labels = (table.label == "urgent").to_numpy(int), ("other", "urgent")
    return Population(truth, outputs, labels, 3000, _CHECK | spec, None, _axes(table.text), mislabelled=None)


def cifar(classes, size, **spec):
    tables = [pd.read_csv(SHARED / "published" / f"{name}_c{classes}.csv") for name in ("densenet40", "resnet110")]
    outputs = tuple(Answers(table.pred_label.to_numpy(), table.confidence.to_numpy()) for table in tables)
    labels = tuple(f"c{index}" for index in range(classes))
    return Population(tables[0].true_label.to_numpy(), outputs, labels, size, _CHECK | spec, mislabelled=None)


def complaints(size):
    evidence = worlds.real()[1]
    outputs = tuple(np.asarray(model.scores.values[model.scores.rows], np.float32) for model in evidence.models)
    columns, counts = _axes(evidence.texts), evidence.training.counts
    return Population(evidence.truth, outputs, evidence.classes, size, _CHECK, None, columns, counts, mislabelled=None)


_BY_AUC = {"decision": {"metric": "auc", "positive": "urgent"}, "gate": {"costs": {"miss": 20, "false_alarm": 1}}}
REAL = {
    "complaints": partial(complaints, 1600),
    "complaints, the course's protocol": lambda: complaints(1600).asking(protocol="course").but(flawed_by=17),
    "Banking77": partial(task, "banking77", ("svm", "minilm"), 3000, gate={"target_accuracy": 0.98}),
    "Banking77, near-equal models": partial(task, "banking77", ("svm", "pooled"), 1000, gate={"target_accuracy": 0.98}),
    "Banking77, five models": partial(task, "banking77", ("svm", "pooled", "tfidf", "minilm", "fewshot"), 1500),
    "urgent queries": urgent,
    "urgent queries, by AUC": partial(urgent, **_BY_AUC),
    "CLINC150, with its test": clinc,
    "CIFAR-10": partial(cifar, 10, 2000, gate={"target_accuracy": 0.99}),
    "CIFAR-100": partial(cifar, 100, 2000),
}
