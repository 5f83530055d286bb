"""Scoring the real complaints with both adapters."""

import json
import timeit
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.publish import SHARED
from benchmarks.speed.timing import build, result, timed, write_spec

CFPB = SHARED / "cfpb"
NAMES = ("encoder", "decoder")


@dataclass(frozen=True)
class Complaints:
    """Some rows of the real task in a folder, where a peer leaves its logits too."""

    folder: Path
    table: pd.DataFrame
    labels: list[str]

    @classmethod
    def last(cls, rows, parent):
        table = pd.read_parquet(CFPB / "val.parquet")
        merge, labels = (json.loads((CFPB / name).read_text()) for name in ("label_merge_mapping.json", "labels.json"))
        table = table.assign(label=table.issue.map(lambda label: merge.get(label, label)))
        table = table[table.label.isin(labels)].tail(rows)
        (folder := parent / str(rows)).mkdir(exist_ok=True)
        table.to_parquet(folder / "rows.parquet", index=False)
        return cls(folder, table, labels)

    def ours(self, device="cpu", repeats=1, options=()):
        models = {name: {"checkpoint": str(CFPB / name), "max_length": 128} for name in NAMES}
        return self._build(device, repeats, options, models=models, device=device)

    def theirs(self, peer):
        return timed("benchmarks.speed.peers", peer, CFPB, self.folder / "rows.parquet", self.folder)

    def from_their_logits(self, repeats=1):
        models = {name: {"predictions": f"{name}.npy"} for name in NAMES}
        return self._build("cpu", repeats, (), models=models, tokenizer="answerdotai/ModernBERT-base")

    def calibration(self):
        """Each model's ECE and temperature in the last memo."""
        models = json.loads((self.folder / "out/memo.json").read_text())["calibration"]["models"]
        return np.array([[model["ece"], model["temperature"]] for model in models.values()])

    def compared(self, ours, peer, title, target):
        theirs = self.theirs(peer)
        pairs = [
            [np.load(self.folder / inside / f"{name}.npy") for inside in (".", "out/predictions")] for name in NAMES
        ]
        changed = sum((one.argmax(1) != other.argmax(1)).sum() for one, other in pairs)
        error = max(np.abs(one - other).max() for one, other in pairs)
        export, ratio = self.folder / f"{peer}-export-seconds", theirs.seconds / ours.seconds
        return result(
            f"both adapters on {len(self.table):,} complaints, loading counted",
            f"{title}: {theirs}" + (f", of which export {export.read_text()} s" if export.exists() else ""),
            f"{ours}, {ratio:.2f}x; {changed} answers differ, logits by up to {error:.0e}",
            f"{target}x" if target else "none without bf16 instructions",
            target and ratio >= target and not changed,
        )

    def _build(self, cache, repeats, options, **spec):
        path = write_spec(self.folder / "memo.yaml", data={"eval": "rows.parquet"}, labels=self.labels, **spec)
        return build(path, "json", *options, repeats=repeats, cache=self.folder / f"cache-{cache}")


def inference(folder, rows):
    import torch

    has_bf16 = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))
    task = Complaints.last(rows, folder)
    ours = task.ours()
    yield task.compared(ours, "usual", "the usual way", 4 if has_bf16 else 1.3)
    yield from _predictions_and_rebuild(task)
    yield _share_of_peak(task.table.text.tolist(), ours.seconds)
    if not has_bf16:
        # With no target to judge, a tenth of the rows is enough.
        task = Complaints.last(rows // 10, folder)
        ours = task.ours()
    yield task.compared(ours, "onnx_runtime", "ONNX Runtime, fp32", 1.3 if has_bf16 else None)
    if torch.cuda.is_available():
        task = Complaints.last(rows, folder)
        yield task.compared(task.ours("cuda"), "trainer", f"`Trainer.predict`, {torch.cuda.get_device_name()}", 2)


def preview(folder, rows):
    task = Complaints.last(rows, folder)
    first, rest = task.ours(options=("--sample", 300)), task.ours()
    share = first.seconds / rest.seconds
    work, against = f"`--sample 300` of {rows:,} complaints, both adapters", f"the whole build after it: {rest}"
    yield result(work, against, f"{first}, {share:.3f} of its time", "0.1", share <= 0.1)


def _predictions_and_rebuild(task):
    direct, expected = task.from_their_logits(repeats=3), task.calibration()
    cached, measured = task.ours(repeats=3), task.calibration()
    ece, temperature = np.abs(measured - expected)[:, 0].max(), np.abs(measured / expected - 1)[:, 1].max()
    yield result(
        "ECE and temperature",
        "from the usual way's logits",
        f"differ by up to {ece:.0e} and a share of {temperature:.0e}",
        "0.001 and 0.5%",
        ece <= 0.001 and temperature <= 0.005,
    )
    extra = cached.seconds - direct.seconds
    yield result(
        "rebuild from the cache", f"from saved logits: {direct}", f"{cached}, {extra:+.1f} s", "within 1 s", extra <= 1
    )


def _share_of_peak(texts, seconds):
    """Return the linear layers' floating-point operations per second of the whole build."""
    import torch
    from transformers import AutoConfig, AutoModel, AutoTokenizer

    operations = 0
    for name in NAMES:
        base = json.loads((CFPB / name / "adapter_config.json").read_text())["base_model_name_or_path"]
        with torch.device("meta"):
            layers = AutoModel.from_config(AutoConfig.from_pretrained(base)).modules()
        weights = sum(layer.weight.numel() for layer in layers if isinstance(layer, torch.nn.Linear))
        encoded = AutoTokenizer.from_pretrained(base)(texts, truncation=True, max_length=128)
        operations += 2 * weights * sum(map(len, encoded.input_ids))
    rate, peak = operations / seconds / 1e9, _peak()
    return result(
        "share of the matrix-multiply rate",
        f"one large fp32 product: {peak:.0f} GFLOP/s",
        f"{rate:.0f} GFLOP/s, {rate / peak:.0%}",
        "",
        None,
    )


def _peak():
    """Estimate the machine's peak rate: one thread's best with either kernel, times the threads."""
    import torch

    threads, square = torch.get_num_threads(), torch.ones(2048, 2048)
    torch.set_num_threads(1)
    seconds = min(
        min(timeit.repeat(lambda matrix=matrix: torch.nn.functional.linear(matrix, matrix), number=1, repeat=8))
        for matrix in ([square, square.to_mkldnn()] if torch.backends.mkldnn.is_available() else [square])
    )
    torch.set_num_threads(threads)
    return threads * 2 * 2048**3 / seconds / 1e9
