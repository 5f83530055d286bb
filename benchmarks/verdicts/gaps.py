"""Claims about the overall gap: a winner, its interval, equivalence, the release check and recipes."""

from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.verdicts import worlds
from benchmarks.verdicts.rates import Rate, Width
from benchmarks.verdicts.worlds import ROWS, World, population, silent_on_rare
from reportgen.decision.release import check_release
from reportgen.diagnostics.comparison import deciding_comparison
from reportgen.diagnostics.model import health
from reportgen.diagnostics.pair.retraining import compare_retrained
from reportgen.diagnostics.results import Results
from reportgen.spec.settings import Check
from reportgen.stats.counts import ACCURACY

MARGIN = 0.02
LONG = World(113)


def textbook_interval(evidence, rng, metric="macro_f1"):
    """The percentile bootstrap over rows."""
    comparison = worlds.comparing(replace(evidence, groups=np.arange(len(evidence.truth))), metric)
    return np.nanpercentile(
        np.diff(comparison.sample.tally.bootstrap(comparison.formula, 400, rng), axis=0), [2.5, 97.5]
    )


def interval(task, make, rows, samples, rng, *, one_kind=True, repeated=False, power=None):
    source = make()
    truth, gaps, textbook = source.gap(), [], []
    for index in range(samples):
        evidence = source.sample(rows, rng, repeated=repeated)
        gaps.append(worlds.comparing(evidence, "macro_f1").gap)
        if index < samples // 4:
            textbook.append(textbook_interval(evidence, rng))
    winners = [gap.winner is not None for gap in gaps]
    widths = [(gap.ci[1] - gap.ci[0]) / 2 for gap in gaps]
    return {
        "task": task,
        "rows": rows,
        "true gap": f"{round(truth, 3) + 0:+.3f}",
        "names a winner": Rate(winners, at_most=0.06) if abs(truth) < 1e-3 else Rate(winners, at_least=power),
        "holds the truth": Rate([gap.ci[0] <= truth <= gap.ci[1] for gap in gaps], at_least=0.93),
        "width": Width(widths, [gap.gap - truth for gap in gaps], 1.15) if one_kind else "",
        "textbook: winner": Rate([not low <= 0 <= high for low, high in textbook]),
        "textbook: holds": Rate([low <= truth <= high for low, high in textbook]),
    }


def one_kind():
    """Targets: a winner between equal models in at most 6% of samples; the truth inside the interval in 93% or more; a
    width of at most 1.15 times what would just hold 95% of the errors. The textbook is the percentile bootstrap, on a
    quarter of the samples. "Swapped at random" exchanges each complaint's two predictions, which makes the true gap
    0."""
    every = [World(classes, tailed) for classes in (2, 10, 113) for tailed in (False, True)]
    for world in (*every, World(2, alike=0.95), World(10, alike=0.2), World(113, alike=0.95)):
        yield from (partial(interval, str(world), partial(population, world), rows) for rows in ROWS)
    for world in (World(10), LONG):
        yield partial(interval, f"{world}, repeated rows", partial(population, world), 1600, repeated=True)
    yield partial(interval, f"{LONG}, both adjusted", partial(population, LONG, 0.0, (0.7, 0.7)), 1600)
    yield from (partial(interval, str(LONG), partial(population, LONG, 0.067), rows) for rows in ROWS[1:])


def real_logits():
    yield from (partial(interval, "real, swapped at random", worlds.real_swapped, rows) for rows in (300, 1600, 5000))


def different_kinds():
    """The same targets, without the width. Where the true gap is not 0, naming a winner is power, and a gap of 0.065
    between models that differ only slightly in their lean to rare classes must be found in 70%."""
    measure = partial(interval, one_kind=False)
    for world, adjusted in ((World(2), 1.0), (World(10), 1.0), (LONG, 0.5), (LONG, 1.0)):
        make = partial(population, world, 0.0, (0.0, adjusted))
        yield from (partial(measure, f"{world}, adjusted by {adjusted:g}", make, rows) for rows in ROWS)
    for gap in (0.067, -0.067):
        yield partial(measure, f"{LONG}, adjusted by 0.5", partial(population, LONG, gap, (0.0, 0.5)), 1600)
    for adjusted in ((0.55, 0.67), (0.0, 0.2)):
        task = f"{LONG}, adjusted by {adjusted[0]:g} and {adjusted[1]:g}"
        yield partial(measure, task, partial(population, LONG, 0.0, adjusted), 1600)
        for gap in (0.065, -0.065):
            yield partial(measure, task, partial(population, LONG, gap, adjusted), 1600, power=0.7)
    for copy, name in ((True, "a copy"), (False, "a twin")):
        make = partial(silent_on_rare, LONG, -0.024, copy)
        yield from (partial(measure, f"{LONG}, {name} silent on rare classes", make, rows) for rows in ROWS)


def unhunted(evidence):
    """The bug hunt is measured apart, so here both models count as sound."""
    return Results(evidence, {health.diagnose: dict.fromkeys(evidence.names, health.Health(signature="healthy"))})


def at_margin(task, make, rows, samples, rng, *, metric="macro_f1", repeated=False):
    source, settings = make(), worlds.Settings(decision={"metric": metric, "margin": MARGIN})
    equivalent, passes, tied, point = [], [], [], []
    for index in range(samples):
        evidence = source.sample(rows, rng, repeated=repeated, settings=settings)
        results = unhunted(evidence)
        gap = results.of(deciding_comparison).gap
        equivalent.append(gap.verdict == "equivalent")
        passes.append(check_release(results, Check(candidate="b")).passed)
        if index < samples // 4:
            low, high = textbook_interval(evidence, rng, metric)
            tied.append(low <= 0 <= high)
            point.append(gap.gap > -MARGIN)
    return {
        "task": task,
        "rows": rows,
        "equivalent": Rate(equivalent, at_most=0.06),
        "check passes": Rate(passes, at_most=0.06),
        "textbook: tied": Rate(tied),
        "textbook: passes": Rate(point),
    }


def margin():
    """The second model's true gap is -0.02, the declared margin. Targets: `equivalent` in at most 6%, and `check`
    passing in at most 6%. The textbook calls two models tied when the interval holds 0, and passes a candidate on its
    point estimate."""
    for world in (World(2, False, 0.95), World(2), World(10, False, 0.95), LONG):
        yield from (partial(at_margin, str(world), partial(population, world, -MARGIN), rows) for rows in ROWS)
    silent = partial(silent_on_rare, LONG, -MARGIN, True)
    yield from (partial(at_margin, f"{LONG}, a copy silent on rare classes", silent, rows) for rows in ROWS)
    world = World(10, alike=0.95)
    by_accuracy = partial(population, world, -MARGIN, metric=ACCURACY)
    yield from (partial(at_margin, f"{world}, accuracy", by_accuracy, rows, metric="accuracy") for rows in ROWS)
    yield partial(at_margin, f"{world}, accuracy, repeated rows", by_accuracy, 6430, metric="accuracy", repeated=True)


def recipes(spread, samples, rng):
    world, rows, winners = World(10), 1600, []
    for _ in range(samples):
        truth, (noise, _) = world.draw(rows, rng)
        by_run = 0.8 * noise + 0.6 * rng.standard_normal((6, *noise.shape), dtype=np.float32)
        runs = [world.logits(truth, run_noise, 1 + spread * rng.standard_normal()).argmax(1) for run_noise in by_run]
        first, second = (
            [worlds.answering(name, predicted, 10) for predicted in runs[index::2]] for index, name in enumerate("ab")
        )
        models = [replace(trained[0], other_runs=tuple(trained[1:])) for trained in (first, second)]
        comparison = worlds.comparing(worlds.evidence(truth, models, 10, rng), "macro_f1")
        winners.append(compare_retrained(comparison).winner is not None)
    task = f"{world}, 3 runs each, skill varies by {spread:.0%}"
    return {"claim": "a better recipe", "task": task, "rows": rows, "wrong": Rate(winners, at_most=0.06)}


def retraining():
    """A winner between equal models. Target: at most 6%."""
    yield from (partial(recipes, spread) for spread in (0.02, 0.15))
