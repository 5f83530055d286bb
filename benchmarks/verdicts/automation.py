"""The share of rows that a threshold lets skip review, beside MAPIE's where it is installed."""

import warnings
from dataclasses import replace
from functools import cache, partial
from importlib.util import find_spec

import numpy as np
from scipy import special

from benchmarks.verdicts import worlds
from benchmarks.verdicts.memos.real import REAL
from benchmarks.verdicts.memos.truth import Truth
from benchmarks.verdicts.rates import Mean, Rate
from reportgen.diagnostics.model.gate import assess_gate

ROWS = 2000
TARGETS = {
    "CIFAR-10": (0.99,),
    "CIFAR-100": (0.9, 0.95),
    "Banking77": (0.98,),
    "CLINC150, with its test": (0.95, 0.98),
    "complaints": (0.8,),
    "urgent queries": (0.995,),
}
# MAPIE's default, and a grid that reaches the confidence of very sure models.
GRIDS = (np.linspace(0, 0.99, 100), special.expit(np.linspace(-3, 14, 100)))


@cache
def _second_model(name):
    truth = Truth(REAL[name]())
    return truth.confidence("b"), truth.right("b")


def mapie_threshold(confidence, right, target, grid):
    from mapie.risk_control import BinaryClassificationController

    controller = BinaryClassificationController(
        lambda sure: np.column_stack([1 - sure, sure]), "precision", target, 0.95, list_predict_params=grid
    )
    with warnings.catch_warnings(action="ignore"):
        return min(controller.calibrate(confidence, right.astype(int)).valid_predict_params, default=np.inf)


def automated(name, target, samples, rng):
    confidence, right = _second_model(name)
    settings, ours, peer = worlds.Settings(gate={"target_accuracy": target}), [], []
    for _ in range(samples):
        rows = rng.integers(len(right), size=ROWS)
        model = replace(worlds.answering("a", right[rows].astype(int), 2), confidence=confidence[rows])
        gate = assess_gate(worlds.evidence(np.ones(ROWS, int), (model, model), 2, rng, settings=settings), model, None)
        ours.append(confidence >= (gate.target.threshold if gate.target else np.inf))
        if find_spec("mapie"):
            peer.append(
                [np.mean(confidence >= mapie_threshold(confidence[rows], right[rows], target, grid)) for grid in GRIDS]
            )
    best = np.mean(peer, axis=0).max() if peer else 0
    return {
        "population": name,
        "target": f"{target:.1%}",
        "misses it": Rate([passed.any() and right[passed].mean() < target for passed in ours], at_most=0.06),
        "automated": Mean(np.mean(ours, axis=1), at_least=max(best, 0.5 * (name == "CIFAR-10"))),
        "MAPIE": f"{best:.1%}" if peer else "not run",
    }


def automation():
    """The second model of each real population, as it is, on 2,000 rows. Targets: the promised accuracy missed in at
    most 6%; half of CIFAR-10 (ResNet-110) automated; and everywhere at least MAPIE's share. MAPIE controls precision
    at 95% confidence on the same rows, with the better of two grids of 100 thresholds."""
    yield from (partial(automated, name, target) for name, targets in TARGETS.items() for target in targets)
