"""Time whole processes, and make tasks to time them on."""

import os
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
import yaml

# A child's peak memory starts at its parent's, so the parent must be a small process.
_LAUNCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=sys.stderr)
print(status, time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    gibibytes: float

    def __str__(self):
        return f"{self.seconds:.{2 if self.seconds < 1 else 1}f} s"


def timed(module, *arguments, repeats=1, cache=None, statuses=(0,)):
    """The fastest of some runs of `python -m module`, with its peak memory."""
    env = os.environ | ({"REPORTGEN_CACHE": str(cache)} if cache else {})
    command = [sys.executable, "-c", _LAUNCHER, sys.executable, "-m", module, *map(str, arguments)]
    runs = []
    for _ in range(repeats):
        done = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
        status, seconds, peak = map(float, done.stdout.split())
        if status not in statuses:
            raise RuntimeError(done.stderr[-3000:])
        # `ru_maxrss` is in bytes on macOS, and in KiB elsewhere.
        runs.append(Timing(seconds, peak / 2 ** (30 if sys.platform == "darwin" else 20)))
    return min(runs, key=lambda run: run.seconds)


def build(spec, formats, *options, **settings):
    return timed("reportgen", "build", spec, "--out", spec.parent / "out", "--format", formats, *options, **settings)


def saved_task(folder, rows, classes, names="ab"):
    """A long-tailed task on which the models are about 60% accurate, as saved logits. Returns its spec."""
    folder.mkdir(exist_ok=True)
    rng = np.random.default_rng(rows)
    prior = 1 / np.arange(1, classes + 1) ** 1.1
    prior /= prior.sum()
    truth = np.concatenate([np.arange(classes), rng.choice(classes, rows - classes, p=prior)])
    files = [np.lib.format.open_memmap(folder / f"{name}.npy", "w+", np.float32, (rows, classes)) for name in names]
    for start in range(0, rows, 10_000):
        labels = truth[start : start + 10_000]
        shared, *separate = rng.standard_normal((1 + len(names), len(labels), classes), dtype=np.float32)
        # The true class's lead sets the accuracy, and the shared noise makes the models' errors overlap.
        shared[np.arange(len(labels)), labels] += 2.9
        for file, noise in zip(files, separate, strict=True):
            file[start : start + len(labels)] = 2.3 * (0.8 * shared + 0.6 * noise) + np.log(prior)
    pd.DataFrame({"label": truth, "region": rng.integers(4, size=rows)}).to_csv(folder / "rows.csv", index=False)
    models = {name: {"predictions": f"{name}.npy"} for name in names}
    return write_spec(
        folder / "memo.yaml", data={"eval": "rows.csv"}, models=models, slices=[{"name": "region", "column": "region"}]
    )


def write_spec(path, **spec):
    path.write_text(yaml.safe_dump(spec, sort_keys=False), encoding="utf-8")
    return path


def result(work, against, ours, target, met):
    return {
        "work": work,
        "against": against,
        "reportgen": ours,
        "target": target,
        "met": "" if met is None else "yes" if met else "**no**",
    }
