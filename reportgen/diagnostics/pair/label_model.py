"""A model of each row's true label, stacked on the outputs of the two models."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import scipy

from reportgen.evidence import Model, Pair
from reportgen.reader.output import ModelOutput
from reportgen.record import Record
from reportgen.stats.arrays import Floats, Ints

# The fit uses at most this many rows times classes, but no fewer than this many rows.
_MAX_VALUES, _MIN_ROWS = 100_000, 500
# Newton steps, and the L2 penalty on the three weights.
_STEPS, _RIDGE = 12, 0.1
# No model is believed beyond these log odds.
_LOWEST = -30


class LabelModel(Record):
    """A softmax of the two models' logits and the log `frequencies`, with `weights` fitted on labelled rows."""

    weights: list[float]
    frequencies: list[float]

    @classmethod
    def fit(cls, pair: Pair, rows: Ints, truth: Ints, frequencies: Sequence[float]) -> Self:
        """Newton's method on the log loss. Rows may be chosen by the models' outputs, which biases no such fit."""
        step = max(len(rows) // max(_MAX_VALUES // len(frequencies), _MIN_ROWS), 1)
        parts, weights = _parts(pair, rows[::step], frequencies), np.zeros(3)
        of_true_class = parts[:, np.arange(parts.shape[1]), truth[::step]].sum(axis=1)

        def loss(weights: Floats) -> float:
            total = scipy.special.logsumexp(np.tensordot(weights, parts, 1), axis=1).sum()
            return float(total - weights @ of_true_class + _RIDGE * weights @ weights / 2)

        for _ in range(_STEPS):
            weighted = parts * scipy.special.softmax(np.tensordot(weights, parts, 1), axis=1)
            means = weighted.sum(axis=2)
            curvature = np.tensordot(weighted, parts, ((1, 2), (1, 2))) - means @ means.T + _RIDGE * np.eye(3)
            slope = means.sum(axis=1) - of_true_class + _RIDGE * weights
            if slope @ (move := np.linalg.solve(curvature, slope)) < 0.01:
                break
            now = loss(weights)
            weights = next((new for half in range(9) if loss(new := weights - move / 2**half) < now), weights)
        return cls(weights=weights.tolist(), frequencies=list(frequencies))

    def chances(self, pair: Pair, rows: Ints) -> Floats:
        return scipy.special.softmax(np.tensordot(self.weights, _parts(pair, rows, self.frequencies), 1), axis=1)


def _parts(pair: Pair, rows: Ints, frequencies: Sequence[float]) -> Floats:
    prior = np.broadcast_to(np.log(frequencies), (len(rows), len(frequencies)))
    return np.stack([*(_logits(model, rows, len(frequencies)) for model in pair.models), prior])


def _logits(model: Model, rows: Ints, size: int) -> Floats:
    """The model's logits. One without scores gives its prediction the odds of its confidence, or else fixed odds."""
    if model.scores is not None and len(rows):
        logits = ModelOutput(model.scores, model.outputs).logits(rows, size)
        return np.maximum(logits - logits.max(axis=1, keepdims=True), _LOWEST)
    odds = 1.0 if model.confidence is None else scipy.special.logit(model.confidence[rows].clip(0.01, 0.9999))
    return (model.predicted[rows, None] == np.arange(size)) * np.reshape(odds + np.log(size - 1), (-1, 1))
