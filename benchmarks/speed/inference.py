"""Scoring the real complaints with both adapters."""

import json
import time

import numpy as np
import pandas as pd

from benchmarks.publish import SHARED
from benchmarks.speed.timing import build, result, timed, write_spec

CFPB = SHARED / "cfpb"
NAMES = ("encoder", "decoder")


def inference(folder, rows):
    import torch

    table = pd.read_parquet(CFPB / "val.parquet")
    merge, labels = (json.loads((CFPB / name).read_text()) for name in ("label_merge_mapping.json", "labels.json"))
    table = table.assign(label=table.issue.map(lambda label: merge.get(label, label)))
    table[table.label.isin(labels)].tail(rows).to_parquet(path := folder / "rows.parquet", index=False)
    models = {name: {"checkpoint": str(CFPB / name), "max_length": 128} for name in NAMES}
    spec = write_spec(folder / "memo.yaml", data={"eval": path.name}, labels=labels, models=models)

    ours = build(spec, "json", cache=folder / "cache")
    logits = {name: np.load(folder / "out/predictions" / f"{name}.npy") for name in NAMES}
    has_bf16 = torch.ops.mkldnn._is_mkldnn_bf16_supported()
    for peer, title, target in (
        ("usual", "the usual way", 4 if has_bf16 else 1.3),
        ("onnx_runtime", "ONNX Runtime, fp32", 1.3 if has_bf16 else None),
    ):
        theirs = timed("benchmarks.speed.peers", peer, CFPB, path, folder)
        same = [(np.load(folder / f"{name}.npy"), own) for name, own in logits.items()]
        changed = sum((one.argmax(1) != other.argmax(1)).sum() for one, other in same)
        error = max(np.abs(one - other).max() for one, other in same)
        export = folder / "export-seconds"
        ratio = theirs.seconds / ours.seconds
        yield result(
            f"both adapters on {rows:,} complaints, loading counted",
            f"{title}: {theirs}" + (f", of which export {export.read_text()} s" if export.exists() else ""),
            f"{ours}, {ratio:.2f}x; {changed} answers differ, logits by up to {error:.0e}",
            f"{target}x" if target else "none without bf16 instructions",
            target and ratio >= target,
        )
    yield _share_of_peak(json.loads((folder / "out/memo.json").read_text()), pd.read_parquet(path).text.tolist())

    (folder / "logits").mkdir()
    for name, values in logits.items():
        np.save(folder / "logits" / f"{name}.npy", values)
    saved = {name: {"predictions": f"logits/{name}.npy"} for name in NAMES}
    plain = write_spec(
        folder / "saved.yaml",
        data={"eval": path.name},
        labels=labels,
        models=saved,
        tokenizer="answerdotai/ModernBERT-base",
    )
    cached, direct = (build(each, "json", repeats=3, cache=folder / "cache") for each in (spec, plain))
    extra = cached.seconds - direct.seconds
    yield result(
        "rebuild from the cache", f"from saved logits: {direct}", f"{cached}, {extra:+.1f} s", "within 1 s", extra <= 1
    )


def _share_of_peak(memo, texts):
    """The linear layers' arithmetic over the time spent scoring, against one large matrix product."""
    import torch
    from transformers import AutoConfig, AutoModel, AutoTokenizer

    left, right, rates = torch.ones(2048, 2048), torch.ones(2048, 2048), []
    for _ in range(8):
        began = time.perf_counter()
        left @ right
        rates.append(2 * 2048**3 / (time.perf_counter() - began) / 1e9)
    reached = []
    for name in NAMES:
        base = json.loads((CFPB / name / "adapter_config.json").read_text())["base_model_name_or_path"]
        with torch.device("meta"):
            layers = AutoModel.from_config(AutoConfig.from_pretrained(base)).modules()
        weights = sum(layer.weight.numel() for layer in layers if isinstance(layer, torch.nn.Linear))
        tokens = np.mean(
            [len(ids) for ids in AutoTokenizer.from_pretrained(base)(texts, truncation=True, max_length=128).input_ids]
        )
        reached.append(2 * weights * tokens / memo["models"][name]["source"]["latency_ms"] / 1e6)
    shares = " and ".join(f"{rate / max(rates):.0%}" for rate in reached)
    return result(
        "share of the matrix-multiply rate, encoder and decoder",
        f"one fp32 product: {max(rates):.0f} GFLOP/s",
        shares,
        "",
        None,
    )
