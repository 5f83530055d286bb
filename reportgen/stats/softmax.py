"""Per-row quantities from a matrix of scores, read in blocks so that it can stay on disk."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import scipy

from reportgen.stats.arrays import Bools, Floats, Ints, row_dot

# The range in which a temperature is searched for.
TEMPERATURE_BOUNDS = (0.05, 20.0)
# A logit this far under the top is a mask, such as -inf. One bounded value replaces it, or a single such row would
# decide the temperature.
_MASKED, _FOR_MASKED = -1e4, -100.0
# Rows times outputs that are in memory at once.
_BLOCK_VALUES = 250_000


@dataclass(frozen=True)
class Softmax:
    """A model's softmax at one temperature, with one value for each row. Derivatives are with respect to 1 / T."""

    top: Ints
    confidence: Floats
    loss: Floats
    brier: Floats
    gradient: Floats
    curvature: Floats
    log_odds_slope: Floats


@dataclass(frozen=True)
class Scores:
    """A matrix of scores, of which `rows` are in use.

    `values` are logits or, where `floor` is above 0, probabilities. `floor` then stands in for a probability of 0.
    `predicted` is each row's predicted output, or -1 for none, where the model does not predict its highest score.
    `unit` is what the model's own numbers were divided by.
    """

    values: np.ndarray
    rows: Ints
    floor: float = 0.0
    predicted: Ints | None = None
    unit: float = 1.0

    @property
    def are_probabilities(self) -> bool:
        return self.floor > 0

    def as_probabilities(self) -> Scores:
        """Mark the values as probabilities. A 0 counts as half the smallest value, and at most 1% of uniform."""
        smallest = min(float(block[block > 0].min(initial=1)) for _, block in self.blocks())
        return replace(self, floor=max(min(smallest / 2, 0.01 / self.values.shape[1]), 1e-300))

    def take(self, rows: Ints) -> Scores:
        return replace(self, rows=self.rows[rows], predicted=None if self.predicted is None else self.predicted[rows])

    def merged(self, classes: Ints) -> tuple[Scores, Ints]:
        """Outputs of one class become one, with the sum of their probabilities. Also gives each one's class."""
        order = np.argsort(classes, kind="stable")
        kept, starts = np.unique(classes[order], return_index=True)
        if len(kept) == len(classes):
            return self, classes
        logits = np.vstack([np.logaddexp.reduceat(block[:, order], starts, axis=1) for _, block in self.logits()])
        return Scores(logits, np.arange(len(logits))), kept

    def blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        step = max(_BLOCK_VALUES // self.values.shape[1], 1)
        for start in range(0, len(self.rows), step):
            where = slice(start, start + step)
            rows = self.rows[where]
            block = self.values[rows]
            yield where, np.asarray(block)

    def logits(self) -> Iterator[tuple[slice, Floats]]:
        """Blocks of finite logits whose largest in each row is 0."""
        for where, block in self.blocks():
            logits = (
                np.log(np.maximum(block, self.floor, dtype=float)) if self.are_probabilities else block.astype(float)
            )
            logits -= logits.max(axis=1, keepdims=True)
            if not self.are_probabilities and logits.min() < _MASKED:
                logits[logits < _MASKED] = _FOR_MASKED
            yield where, logits

    def top(self) -> tuple[Ints, Floats]:
        """Each row's predicted output, and its probability."""
        top = self.predicted
        if top is None:
            top = np.concatenate([block.argmax(axis=1) for _, block in self.blocks()])
        if self.are_probabilities:
            shares = [
                _pick(block, top[where]) / np.maximum(block.sum(axis=1, dtype=float), self.floor)
                for where, block in self.blocks()
            ]
            # A saved 0.9 must pass a threshold of 0.9, whatever precision it was saved in.
            return top, np.concatenate(shares).round(7).clip(0, 1) * (top >= 0)
        shares = [np.exp(_pick(logits, top[where])) / np.exp(logits).sum(axis=1) for where, logits in self.logits()]
        return top, np.concatenate(shares) * (top >= 0)

    def row_losses(self, loss: Callable[[Floats, Floats], Floats], target: Ints) -> Floats:
        """`loss` of each row's probabilities and that of its true output, which is 0 where `target` is -1."""
        losses = []
        for where, block in self.blocks():
            shares = block.astype(float)
            shares = shares if self.are_probabilities else np.exp(shares - shares.max(axis=1, keepdims=True))
            shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-300)
            losses.append(loss(shares, _pick(shares, target[where]) * (target[where] >= 0)))
        return np.concatenate(losses)

    def log_odds(self, output: int) -> Floats:
        """The log odds of one output. They rank rows as its probability does, without the ties at 0 and 1."""
        blocks = (
            self.logits()
            if self.are_probabilities
            else ((index, block.astype(float)) for index, block in self.blocks())
        )
        return np.concatenate(
            [logits[:, output] - np.logaddexp.reduce(np.delete(logits, output, axis=1), axis=1) for _, logits in blocks]
        )

    def impossible(self, target: Ints) -> Bools:
        """Rows whose true class was given a probability of exactly 0."""
        zero = 0.0 if self.are_probabilities else -np.inf
        return (self.values[self.rows, target] == zero) & (target >= 0)

    def at(self, temperature: float, target: Ints) -> Softmax:
        """The softmax at this temperature. `target` is each row's true output, or -1 for a row with no loss."""
        parts = []
        for where, logits in self.logits():
            known, true_logit = target[where] >= 0, _pick(logits, target[where])
            shares = np.exp(logits / temperature)
            top = (logits / temperature).argmax(axis=1) if self.predicted is None else self.predicted[where]
            total = shares.sum(axis=1)
            shares /= total[:, None]
            confidence = _pick(shares, top) * (top >= 0)
            weighted = shares * logits
            mean_logit = weighted.sum(axis=1)
            parts.append(
                (
                    top,
                    confidence,
                    known * (np.log(total) - true_logit / temperature),
                    row_dot(shares, shares) - 2 * known * _pick(shares, target[where]) + 1,
                    known * (mean_logit - true_logit),
                    known * (row_dot(weighted, logits) - mean_logit**2),
                    (top >= 0) * (_pick(logits, top) - mean_logit) / np.maximum(1 - confidence, 1e-12),
                )
            )
        return Softmax(*(np.concatenate(column) for column in zip(*parts, strict=True)))

    def fit_to_confidence(self, correct: Bools) -> float:
        """The temperature with the least log loss of the confidence alone. Rows without a true output count too."""

        def loss(log_temperature: float) -> float:
            confidence = self.at(float(np.exp(log_temperature)), np.full(len(correct), -1)).confidence
            return float(-np.log(np.maximum(np.where(correct, confidence, 1 - confidence), 1e-12)).mean())

        best = scipy.optimize.minimize_scalar(loss, bounds=np.log(TEMPERATURE_BOUNDS), options={"xatol": 2e-3}).x
        return next((bound for bound in TEMPERATURE_BOUNDS if abs(best - np.log(bound)) < 0.01), float(np.exp(best)))

    def fit_temperature(self, target: Ints) -> float:
        """The temperature with the least log loss.

        That is convex in 1 / T, so this is Newton's method with bisection.
        """
        known, target = self.take(np.flatnonzero(target >= 0)), target[target >= 0]
        (low, high), temperature, step, rising = TEMPERATURE_BOUNDS, 1.0, np.inf, None
        while step > 1e-4:
            slope, curvature = known._derivatives(temperature, target)
            if not slope and rising is None:
                return 1.0
            # If the gradient underflows to 0, it keeps its last sign.
            rising = slope > 0 if slope else rising
            low, high = (temperature, high) if rising else (low, temperature)
            inverse = 1 / temperature - slope / curvature if slope and curvature > 0 else 0.0
            is_sound = 1 / high <= inverse <= 1 / low and abs(np.log(inverse * temperature)) <= step / 2
            after = 1 / inverse if is_sound else float(np.sqrt(low * high))
            temperature, step = after, abs(np.log(after / temperature))
        return next((bound for bound in TEMPERATURE_BOUNDS if abs(np.log(temperature / bound)) < 1e-3), temperature)

    def _derivatives(self, temperature: float, target: Ints) -> tuple[float, float]:
        """The first and second derivatives of the log loss with respect to 1 / T."""
        slope = curvature = 0.0
        for where, logits in self.logits():
            weights = np.exp(logits / temperature)
            total = weights.sum(axis=1)
            weights *= logits
            mean_logit = weights.sum(axis=1) / total
            slope += float((mean_logit - _pick(logits, target[where])).sum())
            curvature += float((row_dot(weights, logits) / total - mean_logit**2).sum())
        return slope, curvature


def _pick(block: np.ndarray, columns: Ints) -> Floats:
    return block[np.arange(len(block)), columns].astype(float)
