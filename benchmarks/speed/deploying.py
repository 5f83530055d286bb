"""From a verdict to action, and the kinds of model that run in Python, each on a small and a large input."""

import timeit
from functools import partial

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, RidgeClassifier

import reportgen
from benchmarks.publish import SHARED
from benchmarks.speed.timing import build, saved_task, timed
from reportgen.decision.policy.outcome import find_policy
from reportgen.inputs import Inputs
from reportgen.pipeline import make_memo
from reportgen.spec import load_spec

# The numbers of rows that each piece of work is timed on.
SIZES = (5000, 1_000_000)


def seconds(work, repeats=1):
    return f"{min(timeit.repeat(work, number=1, repeat=repeats)):.2f} s"


def with_memory(timing):
    return f"{timing}, {timing.gibibytes:.1f} GiB"


def search(spec):
    _, results = make_memo(Inputs.open(load_spec(spec)), ["recommendation"])
    return seconds(partial(find_policy, results, results.pair.names[-1]))


def of_size(folder, rows, small):
    """The policy and the plan come from the task `small`, and are applied to so many rows."""
    spec, out = saved_task(folder, rows, 113), folder / "out"
    table = pd.read_csv(folder / "rows.csv")
    table.drop(columns="label").assign(id=table.index).to_csv(folder / "pool.csv", index=False)
    given = ["--rows", folder / "pool.csv", *(f"--predictions={name}={folder / name}.npy" for name in "ab")]
    policy = reportgen.build(small, out=small.parent / "deployed", formats=["policy"]).policy()
    scores = {name: np.load(folder / f"{name}.npy") for name in "ab"}
    yield "the search for a policy, within a build", search(spec)
    yield "`build --format json,rows`", with_memory(build(spec, "json,rows"))
    yield "`Policy.apply`", seconds(partial(policy.apply, scores=scores))
    yield "`apply`", with_memory(timed("reportgen", "apply", small.parent / "deployed/policy", *given, "--out", out))
    planned = timed("reportgen", "settle", small, *given, "--budget", 300, "--out", folder / "labelling")
    yield "`settle`, the first round", with_memory(planned)
    yield from in_python(rows)


def in_python(rows):
    rng = np.random.default_rng(0)
    truth = rng.integers(10, size=rows)
    features = rng.standard_normal((rows, 20)) + 2 * np.eye(20)[truth]
    models = {"logistic": LogisticRegression(), "ridge": RidgeClassifier()}
    for model in models.values():
        model.fit(features[:2000], truth[:2000])
    yield (
        "`compare` of two estimators, 10 classes",
        seconds(partial(reportgen.compare, truth, models, features=features)),
    )
    texts = [f"{label} {index}" for index, label in enumerate(truth)]
    function = {"rule": lambda batch: [int(text[0]) for text in batch]}
    yield "`compare` of one function", seconds(partial(reportgen.compare, truth, function, texts=texts))


def deploying(folder):
    small = saved_task(folder / "fitted", 6430, 113)
    columns = {f"{rows:,} rows": dict(of_size(folder / str(rows), rows, small)) for rows in SIZES}
    rows = [
        {"work": name, **{size: timings[name] for size, timings in columns.items()}}
        for name in next(iter(columns.values()))
    ]
    if SHARED.is_dir():
        spec = folder / "complaints.yaml"
        text = (SHARED / "cfpb/memo-saved.yaml").read_text(encoding="utf-8")
        for file in (SHARED / "cfpb").iterdir():
            (folder / file.name).symlink_to(file)
        spec.write_text(text + "\nbaseline: true\n", encoding="utf-8")
        rows.append({"work": "the search on the real complaints, with the baseline", "5,000 rows": search(spec)})
    return rows
