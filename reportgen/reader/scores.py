"""The kinds of score, and how each becomes a probability or a logit."""

from typing import Literal

import numpy as np

from reportgen.stats.arrays import Floats
from reportgen.stats.softmax import Scores

ScoreKind = Literal["logits", "log_probabilities", "probabilities", "percentages", "votes", "one_vs_rest", "ranks"]
ConfidenceKind = Literal["probabilities", "percentages", "log_probabilities"]
# How far a probability may stray outside 0 to 1.
ROUNDING = 1e-4


def two_columns(values: Floats, kind: ScoreKind) -> Scores:
    """Expand one class's score to two columns: the other class's, then this one's."""
    if kind in ("logits", "ranks"):
        return Scores(np.column_stack([np.zeros(len(values)), values]), np.arange(len(values)))
    shares = np.clip(as_shares(values, kind), 0, 1)
    return Scores(np.column_stack([1 - shares, shares]), np.arange(len(values))).as_probabilities()


def as_scores(scores: Scores, kind: ScoreKind) -> Scores:
    if kind in ("logits", "log_probabilities", "ranks"):
        return scores
    if kind in ("percentages", "votes"):
        values = scores.values[scores.rows].astype(float)
        unit = values.sum(axis=1).mean()
        scores = Scores(values / unit, np.arange(len(values)), unit=unit)
    return scores.as_probabilities()


def as_shares(values: Floats, kind: str) -> Floats:
    if kind == "log_probabilities":
        return np.exp(np.minimum(values, 0))
    return values / 100 if kind == "percentages" else values


def as_confidence(values: Floats, kind: ConfidenceKind) -> Floats:
    """Convert a confidence to a share.

    Values from 0 to 1 are kept whatever the kind, as no model is always under 1% sure.
    """
    known = values[np.isfinite(values)]
    is_converted = (known <= 0).all() if kind == "log_probabilities" else (known > 1 + ROUNDING).any()
    return as_shares(values, kind) if is_converted else values


def share_in_unit_interval(matrix: np.ndarray) -> float:
    """Return the share of rows whose scores are all from 0 to 1."""
    return float(((matrix >= -ROUNDING) & (matrix <= 1 + ROUNDING)).all(axis=1).mean())
