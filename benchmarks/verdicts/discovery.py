"""Slice discovery on made-up texts, beside sliceline where it is installed."""

from dataclasses import replace
from functools import cache, partial
from importlib.util import find_spec

import numpy as np

from benchmarks.verdicts.rates import Rate
from benchmarks.verdicts.slices import lose_points
from benchmarks.verdicts.worlds import World, pair_of, population
from reportgen.dataset.features import find_features
from reportgen.diagnostics.pair.discovery import discover

ROWS, WORD = 5000, "zebra"


@cache
def corpus():
    """Texts of 60 words from a long-tailed vocabulary of 3,000; the planted word is in 8% of them."""
    rng = np.random.default_rng(3)
    shares = 1 / np.arange(10, 3010)
    planted = rng.permutation(ROWS) < 0.08 * ROWS
    words = rng.choice(3000, (ROWS, 60), p=shares / shares.sum())
    texts = [
        " ".join([*(f"w{word}" for word in row), WORD * bool(has)]) for row, has in zip(words, planted, strict=True)
    ]
    return texts, planted, find_features(population(World(2)).sample(ROWS, rng, texts=texts))


def sliceline_words(evidence):
    """Its five best slices of up to two conditions for the second model's errors, over the words of 5% to 12% of rows.

    Its time grows with the square of the words. Pruning them this way favours it: the planted word stays.
    """
    from sliceline.slicefinder import Slicefinder

    matrix, conditions = evidence.features.matrix, evidence.features.conditions
    kept = np.flatnonzero(np.abs(matrix.mean(axis=0) - 0.085) <= 0.035)
    finder = Slicefinder(alpha=0.99, k=5, max_l=2, min_sup=60, verbose=False)
    finder.fit(matrix[:, kept].toarray().astype(int), 1.0 - evidence.correct(evidence.models[1]))
    return [
        {conditions[index].words for index, value in zip(kept, top, strict=True) if value == 1}
        for top in finder.top_slices_
    ]


def search(world, points, samples, rng):
    texts, planted, features = corpus()
    ours, peer = [], []
    for index in range(samples):
        evidence = population(world).sample(ROWS, rng, texts=texts, features=features)
        first, second = evidence.models
        evidence = replace(evidence, models=(first, lose_points(evidence, second, planted, points, rng)))
        discovered = discover(evidence, pair_of(evidence)).slices
        ours.append(any(WORD in part.description for part in discovered) if points else bool(discovered))
        if index < samples // 100 and find_spec("sliceline"):
            theirs = sliceline_words(evidence)
            peer.append(any(WORD in words for words in theirs) if points else bool(theirs))
    return {
        "task": world,
        "claim": "finds the word" if points else "reports anything on noise",
        "rate": Rate(ours, at_least=0.9) if points else Rate(ours, at_most=0.06),
        "sliceline": Rate(peer) if peer else "not run",
    }


def discovery():
    """5,000 made-up texts. A word in 8% of them costs one model 15 points, or nothing does. Targets: the word found in
    90% or more; anything reported on noise in at most 6%. sliceline runs on one sample in a hundred where it is
    installed, and is given only the words of 5% to 12% of rows. It ranks slices and tests none."""
    yield from (partial(search, world, points) for world in (World(2, False), World(113)) for points in (0.15, 0.0))
