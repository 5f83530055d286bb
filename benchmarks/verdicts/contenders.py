"""Which of several models could be the best, beside the model confidence set where it is installed."""

from functools import cache, partial
from importlib.util import find_spec

import numpy as np

from benchmarks.verdicts import worlds
from benchmarks.verdicts.memos.real import REAL
from benchmarks.verdicts.memos.simulated import several
from benchmarks.verdicts.memos.truth import Truth
from benchmarks.verdicts.rates import Rate
from benchmarks.verdicts.worlds import World
from reportgen.diagnostics.field.contest import among

BALANCED = World(10, long_tailed=False)
FIELDS = {
    "3 equal": lambda: several(BALANCED, [1.3] * 3, 0, 30_000).tied(),
    "10 equal": lambda: several(BALANCED, [1.3] * 10, 0, 10_000).tied(),
    "2 nearly equal and 8 far behind": lambda: several(BALANCED, [1.3] * 2 + [0.9] * 8, 0),
    "10 in small steps": lambda: several(BALANCED, np.linspace(1.15, 1.3, 10), 0),
    "5 in large steps": lambda: several(BALANCED, np.linspace(1.05, 1.3, 5), 0),
    "20 in small steps": lambda: several(BALANCED, np.linspace(1.1, 1.3, 20), 0, 50_000),
    "113 classes, 5 equal": lambda: several(World(113), [1] * 5, 0, 10_000).tied(),
}


@cache
def _truth(name):
    return Truth((FIELDS | REAL)[name]())


def confidence_set(right, rng):
    from model_confidence_set import ModelConfidenceSet

    np.random.seed(rng.integers(2**31))
    confidence_set = ModelConfidenceSet(1.0 - right, n_boot=500, alpha=0.05, block_len=1, bootstrap_variant="block")
    return int((confidence_set.results(as_dataframe=False)["status"] == "included").sum())


def field(name, metric, rows, samples, rng):
    truth = _truth(name)
    names, classes = truth.population.names, len(truth.population.labels)
    best = max(names, key=lambda name: round(truth.score(name, metric), 9))
    settings, kept, peer = worlds.Settings(decision={"metric": metric}), [], []
    for index in range(samples):
        drawn = truth.population.draw(rng, rows)[0]
        models = [worlds.answering(name, truth.predicted(name)[drawn], classes) for name in names]
        evidence = worlds.evidence(truth.truth[drawn], models, classes, rng, settings=settings)
        kept.append(among(evidence, names).contenders)
        if metric == "accuracy" and index < samples // 4 and find_spec("model_confidence_set"):
            peer.append(confidence_set(np.column_stack([evidence.correct(model) for model in models]), rng))
    ours = np.mean([len(contenders) for contenders in kept[: len(peer) or None]])
    return {
        "models": name,
        "metric": metric,
        "rows": rows,
        "one is proven best": Rate(
            [len(contenders) == 1 for contenders in kept], at_most=0.06 if name.endswith("equal") else None
        ),
        "the best is a contender": Rate([best in contenders for contenders in kept], at_least=0.94),
        "contenders": f"**{ours:.2f} (miss)**" if peer and ours > np.mean(peer) else f"{ours:.2f}",
        "model-confidence-set": f"{np.mean(peer):.2f}" if peer else "",
    }


def contenders():
    """Targets: among equal models, one proven best in at most 6%; the true best a contender in 94% or more; and no more
    contenders than `model-confidence-set` keeps at 5%. That needs a loss for each row, so it is compared on accuracy,
    on the same first quarter of the samples, with independent rows and 500 resamples."""
    yield from (partial(field, name, "macro_f1" if "classes" in name else "accuracy", 2000) for name in FIELDS)


def real_contenders():
    yield from (partial(field, "Banking77, five models", "accuracy", rows) for rows in (500, 2000))
