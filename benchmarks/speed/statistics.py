"""Statistics and rendering from saved scores."""

import time
import timeit
from functools import partial
from string import ascii_lowercase

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

import reportgen
from benchmarks.speed.timing import build, result, saved_task, timed
from reportgen.stats.counts import MACRO_F1
from reportgen.stats.tally import Tally


def resampling(folder):
    saved_task(folder, 6430, 113)
    truth = pd.read_csv(folder / "rows.csv").label.to_numpy()
    predictions, rng = [np.load(folder / f"{name}.npy").argmax(1) for name in "ab"], np.random.default_rng(0)
    began = time.perf_counter()
    for _ in range(1000):
        rows = rng.integers(len(truth), size=len(truth))
        for predicted in predictions:
            f1_score(truth[rows], predicted[rows], labels=np.unique(truth[rows]), average="macro")
    loop = time.perf_counter() - began

    def ours():
        Tally.of(truth, *predictions, groups=np.arange(len(truth)), classes=113).bootstrap(MACRO_F1["true"], 1000, rng)

    seconds = min(timeit.repeat(ours, number=1, repeat=3))
    work = "1,000 paired resamples, 6,430 x 113"
    yield result(
        work,
        f"a scikit-learn loop: {loop:.1f} s",
        f"{seconds:.2f} s, {loop / seconds:.0f}x",
        "50x",
        loop / seconds >= 50,
    )


def whole_memo(folder):
    spec = saved_task(folder, 6430, 113)
    theirs = timed("benchmarks.speed.peers", "skore_report", folder, repeats=5)
    for formats, title, most in (("html", "HTML memo", 0.5), ("html,pdf,json", "HTML, PDF and JSON", 1)):
        ours = build(spec, formats, repeats=5)
        share = ours.seconds / theirs.seconds
        yield result(
            f"{title}, 6,430 x 113",
            f"skore's HTML: {theirs}",
            f"{ours}, {share:.2f} of its time",
            f"under {most}",
            share < most,
        )


def scale(folder):
    small, large = (build(saved_task(folder, rows, 113), "html,json") for rows in (100_000, 1_000_000))
    ratio = large.seconds / small.seconds
    ours = f"{large}, {ratio:.1f}x; {large.gibibytes:.1f} GiB"
    yield result("1,000,000 x 113", f"100,000 rows: {small}", ours, "11x, 4 GiB", ratio <= 11 and large.gibibytes < 4)
    wide = build(saved_task(folder, 50_000, 1000), "html,pdf,json")
    yield result(
        "50,000 x 1,000, with the PDF",
        "",
        f"{wide}; {wide.gibibytes:.1f} GiB",
        "60 s, 4 GiB",
        wide.seconds < 60 and wide.gibibytes < 4,
    )


def many_models(folder):
    """Time comparisons of equally good models, which are the slowest because none is ruled out early."""
    two, twenty = (saved_task(folder / str(count), 6430, 113, ascii_lowercase[:count]) for count in (2, 20))

    def in_python(spec):
        work = partial(reportgen.build, spec, out=spec.parent / "out", formats=["json"])
        return min(timeit.repeat(work, number=1, repeat=3))

    ways = {
        "HTML, PDF and JSON": lambda spec: build(spec, "html,pdf,json", repeats=3).seconds,
        "JSON": lambda spec: build(spec, "json", repeats=3).seconds,
        "JSON from Python, after the imports": in_python,
    }
    for way, seconds in ways.items():
        few, many = seconds(two), seconds(twenty)
        yield result(
            f"20 models, {way}", f"2 models: {few:.1f} s", f"{many:.1f} s, {many / few:.1f}x", "5x", many < 5 * few
        )
