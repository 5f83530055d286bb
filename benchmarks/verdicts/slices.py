"""Claims about slices: false signals on noise, and the power to find a real one."""

from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.verdicts import worlds
from benchmarks.verdicts.rates import Rate
from benchmarks.verdicts.worlds import ROWS, World, population
from reportgen.diagnostics.pair.slice_tests import examine_axes, testable_slices, weak_spots
from reportgen.evidence import Axis

# The shapes of the six built-in axes on real complaints, small slices among them.
SHARES = ([0.25] * 4, [0.05, 0.15, 0.15, 0.65], [0.1, 0.9], [0.5, 0.5], [0.3, 0.7], [0.5, 0.5])
SMALL, PLANTED = 2, 4


def with_noise_axes(evidence, rng):
    units = evidence.groups.max() + 1
    axes = tuple(
        Axis(
            f"axis {index}",
            "column",
            tuple("wxyz"[: len(shares)]),
            rng.choice(len(shares), units, p=shares)[evidence.groups],
        )
        for index, shares in enumerate(SHARES)
    )
    return replace(evidence, axes=axes)


def spoil(evidence, model, rows, rng):
    """Give these rows a wrong answer, as frequent as the model's own answers are."""
    predicted, classes = model.predicted.copy(), len(evidence.classes)
    drawn = rng.choice(model.predicted, len(rows))
    predicted[rows] = np.where(drawn == evidence.truth[rows], (drawn + 1) % classes, drawn)
    return replace(model, predicted=predicted)


def lose_points(evidence, model, inside, points, rng):
    right = evidence.correct(model)
    return spoil(
        evidence, model, np.flatnonzero(inside & right & (rng.random(len(right)) < points / right.mean())), rng
    )


def textbook_signal(evidence, rng):
    """On any axis, the best slice against the worst, by bootstrap, with no correction."""
    alone = replace(evidence, groups=np.arange(len(evidence.truth)))
    for axis in evidence.axes:
        parts = [worlds.comparing(alone, "macro_f1", rows) for name in axis.slices if len(rows := axis.rows(name))]
        parts.sort(key=lambda part: np.diff(part.scores)[0])
        worst, best = (
            np.diff(part.sample.tally.bootstrap(part.formula, 200, rng), axis=0) for part in (parts[0], parts[-1])
        )
        if np.percentile(best - worst, 2.5) > 0:
            return True
    return False


def signals(task, make, rows, samples, rng, *, harder=False, repeated=False, planted=False):
    source, signals_found, weak, textbook = make(), [], [], []
    for index in range(samples):
        evidence = with_noise_axes(source.sample(rows, rng, repeated=repeated), rng)
        first, second = evidence.models
        if harder:
            # Each model alone loses 25 points on a small slice: the gap stays, and its variance grows.
            inside = evidence.axes[SMALL].member == 0
            first, second = (lose_points(evidence, model, inside, 0.25, rng) for model in evidence.models)
        if planted:
            second = lose_points(evidence, second, evidence.axes[PLANTED].member == 0, 0.05, rng)
        evidence = replace(evidence, models=(first, second))
        pair = worlds.pair_of(evidence)
        tests = examine_axes(testable_slices(evidence, pair))
        signals_found.append(
            tests[f"axis {PLANTED}"].signal if planted else any(test.signal for test in tests.values())
        )
        if not (harder or planted):
            weak.append(bool(weak_spots(evidence, pair, [side for test in tests.values() for side in test.sides])))
        if index < samples // 10 and not planted:
            textbook.append(textbook_signal(evidence, rng))
    if planted:
        return {"task": task, "rows": rows, "finds 5 points": Rate(signals_found, at_least=0.85)}
    return {
        "task": task,
        "rows": rows,
        "any signal": Rate(signals_found, at_most=0.06),
        "any weak slice": Rate(weak, at_most=0.06) if weak else "",
        "textbook": Rate(textbook),
    }


def slices():
    """Six axes of pure noise, with slices of 5% to 90% of the rows. Targets: any signal in at most 6% of memos; a
    5-point accuracy difference on a 30% slice found in 85% or more. The textbook compares each axis's best slice with
    its worst, on a tenth of the samples."""
    for world in (World(2), World(10), World(113)):
        yield from (partial(signals, str(world), partial(population, world), rows) for rows in ROWS)
    long = partial(population, World(113))
    yield partial(signals, "113 long-tailed, a harder slice", long, 1600, harder=True)
    yield partial(signals, "10 balanced, a harder slice", partial(population, World(10, False)), 6430, harder=True)
    yield partial(signals, "113 long-tailed, repeated rows", long, 1600, repeated=True)
    yield partial(signals, "113 long-tailed, second adjusted", partial(population, World(113), 0.0, (0.0, 1.0)), 1600)
    yield partial(signals, "113 long-tailed, true gap 0.067", partial(population, World(113), 0.067), 1600)
    for world in (World(10), World(113)):
        yield partial(signals, str(world), partial(population, world), 6430, planted=True)


def real_slices():
    yield partial(signals, "real, swapped at random", worlds.real_swapped, 5000)
