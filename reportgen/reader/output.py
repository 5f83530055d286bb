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


@dataclass(frozen=True)
class ModelOutput:
    """`classes` gives the class of each column of `scores`, or -1. An answer of -1 names no class.

    A model with only `answers` has scores where a `confidence` in one of two classes implies them.
    """

    scores: Scores | None
    classes: Ints
    answers: Ints | None = None
    confidence: Floats | None = None

    @classmethod
    def of_answers(cls, answers: Ints, confidence: Floats | None, size: int) -> Self:
        scores = None
        if size == 2 and confidence is not None:
            odds = scipy.special.logit(confidence).clip(-100, 100)
            scores = two_columns(np.where(answers < 0, 0, np.where(answers == 1, odds, -odds)), "logits")
        return cls(scores, np.arange(size), answers, confidence)

    def __len__(self) -> int:
        return len(self.scores.rows) if self.scores else 0 if self.answers is None else len(self.answers)

    def logits(self, rows: Ints, size: int) -> Floats:
        """By the policy's classes. One for which the model has no output gets its lowest."""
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
        """Runs of rows whose logits fit in the processor's cache."""
        rows, step = len(self), max(100_000 // size, 1)
        return (np.arange(start, min(start + step, rows)) for start in range(0, rows, step))
