"""What the product is timed against. Each runs as its own process: `python -m benchmarks.speed.peers NAME ARGS...`."""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd


def _adapters(folder):
    from peft import PeftConfig, PeftModel
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    for name in ("encoder", "decoder"):
        path = Path(folder) / name
        base = PeftConfig.from_pretrained(path).base_model_name_or_path
        tokenizer = AutoTokenizer.from_pretrained(base)
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        model = AutoModelForSequenceClassification.from_pretrained(
            base, num_labels=78, dtype="float32", pad_token_id=tokenizer.pad_token_id
        )
        yield name, tokenizer, PeftModel.from_pretrained(model, path).eval()


def usual(adapters, rows, out):
    """fp32, adapter unmerged, file order, batches of 64."""
    import torch

    texts = pd.read_parquet(rows).text.tolist()
    for name, tokenizer, model in _adapters(adapters):
        batches = (
            tokenizer(texts[start : start + 64], truncation=True, max_length=128, padding=True, return_tensors="pt")
            for start in range(0, len(texts), 64)
        )
        with torch.inference_mode():
            np.save(Path(out) / f"{name}.npy", np.vstack([model(**batch).logits.numpy() for batch in batches]))


def onnx_runtime(adapters, rows, out):
    """fp32, adapter merged, sorted by length, batches of 8. It leaves the seconds spent exporting in a file."""
    import onnxruntime
    import torch

    texts, exporting = pd.read_parquet(rows).text.tolist(), 0.0
    for name, tokenizer, model in _adapters(adapters):
        began = time.perf_counter()
        model = model.merge_and_unload()
        model.config.use_cache = False
        path, inputs = Path(out) / f"{name}.onnx", ["input_ids", "attention_mask"]
        example = tokenizer(["a", texts[0]], truncation=True, max_length=128, padding=True, return_tensors="pt")
        shape = {0: torch.export.Dim("rows"), 1: torch.export.Dim("tokens", max=128)}
        torch.onnx.export(
            model, (), path, kwargs={key: example[key] for key in inputs}, dynamic_shapes=dict.fromkeys(inputs, shape)
        )
        session = onnxruntime.InferenceSession(path)
        exporting += time.perf_counter() - began
        (Path(out) / "onnx_runtime-export-seconds").write_text(f"{exporting:.0f}")
        order = np.argsort([len(ids) for ids in tokenizer(texts, truncation=True, max_length=128).input_ids])
        logits = np.empty((len(texts), 78), np.float32)
        for start in range(0, len(texts), 8):
            batch = [texts[row] for row in order[start : start + 8]]
            encoded = tokenizer(batch, truncation=True, max_length=128, padding=True, return_tensors="np")
            logits[order[start : start + 8]] = session.run(None, {key: encoded[key] for key in inputs})[0]
        np.save(Path(out) / f"{name}.npy", logits)


def trainer(adapters, rows, out):
    """`Trainer.predict` in fp32, in batches of 64, on the GPU if there is one."""
    from transformers import Trainer, TrainingArguments

    texts = pd.read_parquet(rows).text.tolist()
    for name, tokenizer, model in _adapters(adapters):
        model.config.use_cache = False
        settings = TrainingArguments(out, per_device_eval_batch_size=64, report_to=[])
        encoded = [tokenizer(text, truncation=True, max_length=128) for text in texts]
        logits = Trainer(model, settings, processing_class=tokenizer).predict(encoded).predictions
        np.save(Path(out) / f"{name}.npy", logits)


def skore_report(folder):
    """skore's HTML comparison of the same saved scores."""
    from scipy.special import softmax
    from sklearn.base import BaseEstimator, ClassifierMixin
    from skore import ComparisonReport, EstimatorReport

    class Saved(ClassifierMixin, BaseEstimator):
        def __init__(self, path):
            self.path = path

        def fit(self, X, y):
            self.shares_ = softmax(np.load(self.path).astype(float), axis=1)
            self.classes_ = np.arange(self.shares_.shape[1])
            return self

        def predict_proba(self, X):
            return self.shares_[np.asarray(X)[:, 0]]

        def predict(self, X):
            return self.predict_proba(X).argmax(axis=1)

    folder = Path(folder)
    truth = pd.read_csv(folder / "rows.csv").label
    rows = pd.DataFrame({"row": truth.index})
    reports = {
        name: EstimatorReport(Saved(folder / f"{name}.npy").fit(rows, truth), X_test=rows, y_test=truth)
        for name in "ab"
    }
    (folder / "skore.html").write_text(ComparisonReport(reports)._repr_html_(), encoding="utf-8")


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
