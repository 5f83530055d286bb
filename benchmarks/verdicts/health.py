"""The bug hunt, on sound models and on the same models broken in known ways."""

from functools import partial

import numpy as np

from benchmarks.verdicts import worlds
from benchmarks.verdicts.rates import Rate
from benchmarks.verdicts.worlds import ROWS, World
from reportgen.diagnostics.model.health import diagnose


def simulated(rows, rng):
    """Weak, ordinary and strong models on 2 to 113 classes, some with logit adjustment."""
    world = World(int(rng.choice([2, 3, 10, 40, 113])), bool(rng.integers(2)))
    truth, (noise, _) = world.draw(rows, rng)
    return truth, world.logits(truth, noise, rng.choice([0.6, 1.0, 1.5]), rng.choice([0.0, 0.0, 0.5, 1.0]))


def from_real_logits(rows, rng):
    evidence = worlds.real()[1]
    scores = evidence.models[rng.integers(2)].scores
    picked = rng.permutation(len(evidence.truth))[:rows]
    return evidence.truth[picked], np.asarray(scores.values[scores.rows[picked]])


def reorder(order, logits):
    """Output j now stands for class order[j]. The signature follows from how the methods define each."""
    size = len(order)
    if np.array_equal(order, np.roll(np.arange(size), -order[0])):
        return logits[:, order], "shifted"
    changed = (order != np.arange(size))[logits.argmax(1)].mean()
    return logits[:, order], "permuted" if changed > 0.5 else "partial"


def shift(truth, logits, rng):
    return reorder(np.roll(np.arange(logits.shape[1]), rng.integers(1, logits.shape[1])), logits)


def permute(truth, logits, rng):
    while np.array_equal(order := rng.permutation(logits.shape[1]), np.arange(logits.shape[1])):
        pass
    return reorder(order, logits)


def two_classes(truth, rng):
    """The classes of two random rows, so that a class is hit as often as it matters."""
    one = rng.choice(truth)
    return one, rng.choice(truth[truth != one])


def swap(truth, logits, rng):
    order, (one, other) = np.arange(logits.shape[1]), two_classes(truth, rng)
    order[[one, other]] = other, one
    return reorder(order, logits)


def insert(truth, logits, rng):
    one, other = two_classes(truth, rng)
    return reorder(np.insert(np.delete(np.arange(logits.shape[1]), one), other, one), logits)


def collapse(truth, logits, rng):
    size = logits.shape[1]
    favoured = rng.choice(size, rng.integers(1, 4) if size >= 40 else 1, replace=False)
    # Two classes' scores that still rank need a threshold, and are not broken. These no longer follow the rows.
    logits = rng.permutation(logits) if size == 2 else logits
    return logits + 1000 * np.isin(np.arange(size), favoured), "collapsed"


def untrain(truth, logits, rng):
    return 0.1 * rng.standard_normal(logits.shape), "uninformative"


def misalign(truth, logits, rng):
    return rng.permutation(logits) if rng.integers(2) else np.roll(logits, rng.integers(1, 4), axis=0), "uninformative"


FAULTS = (shift, permute, swap, insert, collapse, untrain, misalign)


def _signature(truth, logits, rng):
    model = worlds.scoring("a", logits)
    return diagnose(worlds.evidence(truth, (model, model), logits.shape[1], rng), model)


def hunt(task, draw, rows, samples, rng):
    needed = 0.96 if rows <= 300 else 0.98
    alarms, named, caught = [], {fault.__name__: [] for fault in FAULTS}, []
    for index in range(samples):
        truth, logits = draw(rows, rng)
        alarms.append(_signature(truth, logits, rng).broken)
        fault = FAULTS[index % len(FAULTS)]
        spoiled, expected = fault(truth, logits, rng)
        signature = _signature(truth, spoiled, rng)
        named[fault.__name__].append(signature.signature == expected)
        caught.append(signature.broken)
    return {
        "task": task,
        "rows": rows,
        "alarm on sound": Rate(alarms, at_most=0.005),
        "right signature": Rate([outcome for outcomes in named.values() for outcome in outcomes], at_least=needed),
        "any alarm": Rate(caught),
        **{name: f"{np.mean(outcomes):.0%}" for name, outcomes in named.items()},
    }


def health():
    """Sound models, and the same models with one of seven faults. Simulated models are weak, ordinary or strong, on 2
    to 113 classes. A swap or an insertion hits the classes of two random rows. A collapse of two classes also loses
    their ranking. Targets: an alarm on at most 0.5% of sound models, and the right signature for 98% of broken ones
    (96% at 300 rows). The last seven columns split the latter by fault."""
    yield from (partial(hunt, "simulated", simulated, rows) for rows in ROWS)


def real_health():
    yield from (partial(hunt, "real logits", from_real_logits, rows) for rows in (300, 1600, 5000))
