"""Claims about confidence: which model is better calibrated, and what a threshold promises."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
from scipy.optimize import brentq

from benchmarks.verdicts import worlds
from benchmarks.verdicts.rates import Rate
from benchmarks.verdicts.worlds import ROWS, World
from reportgen.diagnostics.model.calibration import scale
from reportgen.diagnostics.model.gate import assess_gate
from reportgen.diagnostics.pair.calibration import rank
from reportgen.stats.ece import bin_of


@cache
def sharpening(world, wanted):
    """The factor on the logits that gives this true ECE."""
    truth, (noise, _) = world.draw(60_000, np.random.default_rng(1))
    logits = world.logits(truth, noise)
    # The posterior is exact, so a calibrated confidence is each row's true chance of being right.
    chance = worlds.scoring("a", logits).confidence
    return brentq(lambda by: np.mean(worlds.scoring("a", by * logits).confidence - chance) - wanted, 1, 5, xtol=1e-3)


def textbook_winner(evidence, rng):
    """The percentile bootstrap of the gap in raw ECE."""
    drawn = rng.integers(len(evidence.truth), size=(200, len(evidence.truth)))
    errors = []
    for model in evidence.models:
        residual, bins = model.confidence - evidence.correct(model), bin_of(model.confidence)
        errors.append([np.abs(np.bincount(bins[resample], residual[resample])).sum() for resample in drawn])
    low, high = np.percentile(np.diff(errors, axis=0), [2.5, 97.5])
    return not low <= 0 <= high


def ranking(task, world, rows, samples, rng, *, errors=(0, 0), skills=(1, 1), repeated=False):
    before, after, textbook = [], [], []
    for index in range(samples):
        truth, noises = world.draw(rows, rng)
        picked = groups = worlds.pick(rows, rows, rng, repeated)[1]
        models = [
            worlds.scoring(name, (sharpening(world, error) if error else 1) * world.logits(truth, noise, skill)[picked])
            for name, noise, error, skill in zip("ab", noises, errors, skills, strict=True)
        ]
        evidence = worlds.evidence(truth[picked], models, world.classes, rng, groups=groups)
        pair = worlds.pair_of(evidence)
        before.append(rank(evidence, pair, None).winner)
        if errors[0] == errors[1] or world.classes < 100:
            after.append(
                rank(evidence, pair, {model.name: scale(evidence, model) for model in models}).winner is not None
            )
        if index < samples // 4:
            textbook.append(textbook_winner(evidence, rng))
    if errors[0] == errors[1]:
        first = Rate([winner is not None for winner in before], at_most=0.06)
    else:
        first = Rate([winner == "a" for winner in before], at_least=0.95)
    return {
        "task": f"{world}, {task}",
        "rows": rows,
        "winner before": first,
        "winner after": Rate(after, at_most=0.06) if after else "",
        "textbook, before": Rate(textbook),
    }


def calibration():
    """Targets: a winner between equally calibrated models in at most 6%; ECE 0.03 ranked above 0.08 in 95% or more. The
    textbook is the percentile bootstrap of the gap in raw ECE, on a quarter of the samples."""
    unequal = partial(ranking, "both calibrated, unequal skill", skills=(0.8, 1.8))
    for world in (World(2), World(10)):
        yield from (partial(unequal, world, rows) for rows in ROWS)
    yield from (partial(unequal, World(113), rows) for rows in ROWS[:2])
    for world, rows in ((World(2, False), 300), (World(10), 1600), (World(113), 6430)):
        yield partial(ranking, "both at ECE 0.08", world, rows, errors=(0.08, 0.08))
    yield partial(ranking, "both calibrated, repeated rows", World(10), 1600, skills=(0.8, 1.8), repeated=True)
    for world in (World(10), World(113)):
        yield partial(ranking, "ECE 0.03 against 0.08", world, 6430, errors=(0.03, 0.08))


@cache
def _gated(world):
    """A population's confidence, in rising order, and whether each row is right."""
    rng = np.random.default_rng(2)
    if world is None:
        return np.linspace(0.5, 1, worlds.POPULATION), np.arange(worlds.POPULATION) * 0.105 % 1 >= 0.105
    truth, (noise, _) = world.draw(worlds.POPULATION // 2, rng)
    model = worlds.scoring("a", 1.3 * world.logits(truth, noise))
    order = np.argsort(model.confidence)
    return model.confidence[order], (model.predicted == truth)[order]


def promise(world, rows, samples, rng, *, repeated=False):
    confidence, right = _gated(world)
    above = np.cumsum(right[::-1])[::-1] / np.arange(len(right), 0, -1)

    def breaks(threshold):
        return threshold is not None and above[min(np.searchsorted(confidence, threshold), len(above) - 1)] < 0.9

    thresholds, textbook = [], []
    for _ in range(samples):
        picked, groups = worlds.pick(len(right), rows, rng, repeated)
        model = replace(worlds.answering("a", right[picked].astype(int), 2), confidence=confidence[picked])
        evidence = worlds.evidence(np.ones(rows, int), (model, model), 2, rng, groups=groups)
        target = assess_gate(evidence, model, None).target
        thresholds.append(target and target.threshold)
        # The lowest threshold at which the sample happens to reach the target.
        fit = np.sort(picked)[::-1]
        reached = np.flatnonzero(np.cumsum(right[fit]) / np.arange(1, len(fit) + 1) >= 0.9)
        textbook.append(breaks(confidence[fit[reached[-1]]] if len(reached) else None))
    return {
        "task": f"{world or '89.5% right at any confidence'}{', repeated rows' * repeated}",
        "rows": rows,
        "offers a threshold": Rate([threshold is not None for threshold in thresholds]),
        "misses 90%": Rate([breaks(threshold) for threshold in thresholds], at_most=0.06),
        "textbook": Rate(textbook),
    }


def gate():
    """Target: the true accuracy at the threshold offered is under the promised 90% in at most 6%. These models have a
    confidence and no temperature. The textbook takes the lowest threshold that reaches 90% in the sample."""
    for world in (World(2, False), World(10), World(113), None):
        yield from (partial(promise, world, rows) for rows in ROWS)
    yield partial(promise, None, 6430, repeated=True)
