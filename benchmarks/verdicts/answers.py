"""Models whose answers understate them: scores that need a threshold, and answers that cannot be read."""

from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.verdicts import worlds
from benchmarks.verdicts.rates import Rate
from benchmarks.verdicts.worlds import World, population
from reportgen.decision.recommendation import decide
from reportgen.diagnostics.model.health import diagnose
from reportgen.diagnostics.registry import Diagnostics
from reportgen.diagnostics.results import Results


def needs_threshold(rows, separation, samples, rng):
    """One row in ten is positive, and no score passes 0.5. The classes' scores are `separation` deviations apart."""
    said = []
    for _ in range(samples):
        truth = (rng.random(rows) < 0.1).astype(np.intp)
        model = worlds.scoring("a", np.column_stack([np.zeros(rows), rng.normal(separation * truth) - 8]))
        said.append(diagnose(worlds.evidence(truth, (model, model), 2, rng), model).needs_threshold)
    return {
        "models": "scores with an AUC of 0.8" if separation else "scores of pure noise",
        "rows": rows,
        "claim": "sound, but needs a threshold",
        "rate": Rate(said, at_least=0.9) if separation else Rate(said, at_most=0.06),
    }


def unread(rows, gap, share, samples, rng):
    """The second model is truly `gap` ahead, and that `share` of its answers, drawn at random, cannot be read."""
    proven = []
    for _ in range(samples):
        evidence = population(World(10), gap).sample(rows, rng)
        first, second = evidence.models
        lost = rng.random(rows) < share
        second = replace(second, predicted=np.where(lost, len(evidence.classes), second.predicted), unparsed=lost)
        results = Results(replace(evidence, models=(first, second)))
        diagnostics = Diagnostics(**Diagnostics.parts(results, ["slices", "calibration", "confusion", "noise_floor"]))
        recommendation = decide(results, diagnostics, recommending=True).recommendation
        proven.append((recommendation.model, recommendation.basis) == (first.name, "proven"))
    return {
        "models": f"the second {'ahead' if gap > 0 else 'behind'} by {abs(gap)}, {share:.0%} of its answers unread",
        "rows": rows,
        "claim": "the first is proven",
        "rate": Rate(proven, at_most=0.06) if gap > 0 else Rate(proven),
    }


def answers():
    """Scores of two classes that never pass 0.5, and a model of ten classes with answers that name none. Targets: a
    false claim in at most 6%, and scores that rank recognised in 90%. The last row shows what the hold on unread
    answers leaves proven."""
    yield from (partial(needs_threshold, rows, separation) for separation in (0, 1.19) for rows in (300, 1600))
    yield from (partial(unread, 1600, gap, share) for gap, share in ((0.03, 0.3), (-0.08, 0.02)))
