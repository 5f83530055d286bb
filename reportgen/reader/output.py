"""A model's output for some rows, once it has been read."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from reportgen.reader.scores import two_columns
from reportgen.stats.arrays import Floats, Ints
from reportgen.stats.softmax import Scores

# Log odds are kept finite, so that they can be averaged.
_CERTAIN = 1e30
# A block of this many logits fits in the processor's cache.
_VALUES_AT_ONCE = 100_000


@dataclass(frozen=True)
class ModelOutput:
    """`classes` gives the class of each column of `scores`, or -1. A prediction of -1 names no class.

    A model with only `predicted` has scores where a `confidence` in one of two classes implies them.
    """

    scores: Scores | None
    classes: Ints
    predicted: Ints | None = None
    confidence: Floats | None = None

    @classmethod
    def of_predictions(cls, predictions: Ints, confidence: Floats | None, size: int) -> Self:
        scores = None
        if size == 2 and confidence is not None:
            # A confidence of exactly 0 or 1 would give infinite log odds.
            odds = scipy.special.logit(confidence).clip(-100, 100)
            scores = two_columns(np.where(predictions < 0, 0, np.where(predictions == 1, odds, -odds)), "logits")
        return cls(scores, np.arange(size), predictions, confidence)

    def __len__(self) -> int:
        return len(self.scores.rows) if self.scores else 0 if self.predicted is None else len(self.predicted)

    def logits(self, rows: Ints, size: int) -> Floats:
        """Return these rows' logits in the policy's class order.

        A class that the model lacks gets the row's lowest logit.
        """
        assert self.scores is not None
        scores = self.scores.take(rows)
        if len(self.classes) == 2:
            logits = np.column_stack([np.zeros(len(rows)), scores.log_odds(1).clip(-_CERTAIN, _CERTAIN)])
        else:
            logits = np.vstack([block for _, block in scores.logits()])
        if np.array_equal(self.classes, np.arange(size)):
            return logits
        placed = np.repeat(logits.min(axis=1, keepdims=True), size + 1, axis=1)
        placed[:, self.classes] = logits
        return placed[:, :size]

    def blocks(self, size: int) -> Iterator[Ints]:
        """Yield the row indices in blocks that fit in the processor's cache."""
        rows, step = len(self), max(_VALUES_AT_ONCE // size, 1)
        return (np.arange(start, min(start + step, rows)) for start in range(0, rows, step))
