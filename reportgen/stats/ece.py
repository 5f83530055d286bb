"""Expected calibration error, and how much of it is noise."""

import numpy as np
import scipy

from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.means import ALPHA, mean_estimate
from reportgen.stats.resampling import renumber

# The usual number of bins for ECE (Guo et al., 2017).
BINS = 15
# Smooth ECE is computed on a grid of this many points.
_FINE_BINS = 500


def bin_of(confidence: Floats, bins: int = BINS) -> Ints:
    """Each row's bin. Bins have equal widths and are closed on the left, with 1.0 in the last."""
    return np.minimum((confidence * bins).astype(np.intp), bins - 1)


def ece(confidence: Floats, correct: Bools) -> float:
    """
    >>> ece(np.array([1.0, 1.0, 0.5, 0.5]), np.array([True, False, True, False]))
    0.25
    """
    return float(np.abs(np.bincount(bin_of(confidence), confidence - correct)).sum() / len(correct))


def perfect_ece(confidence: Floats) -> float:
    """The ECE expected of a perfectly calibrated model that states these confidences."""
    spread = np.bincount(bin_of(confidence), confidence * (1 - confidence))
    return float(np.sqrt(2 / np.pi * spread).sum() / len(confidence))


def debiased_ece_with_ci(
    confidence: Floats, correct: Bools, groups: Ints, alpha: float = ALPHA
) -> tuple[float, tuple[float, float]]:
    """The debiased ECE and its confidence interval.

    Debiasing can take off too much, so the upper end keeps part of the bias. Whether a bin is over- or underconfident
    is read from the same rows, so alpha is halved.
    """
    value, residuals = Residuals(confidence, correct, groups).debiased(np.ones(len(groups))), confidence - correct
    sides = np.sign(np.bincount(bin_of(confidence), residuals))[bin_of(confidence)]
    half_width = mean_estimate(sides * residuals, groups).half_width(alpha / 2)
    return value, (max(value - half_width, 0.0), (value + ece(confidence, correct)) / 2 + half_width)


def smooth_ece(confidence: Floats, correct: Bools) -> float:
    """Smooth ECE (Błasiok and Nakkiran): residuals under a reflected Gaussian kernel as wide as the error itself."""
    residuals = np.bincount(bin_of(confidence, _FINE_BINS), confidence - correct, _FINE_BINS) / len(correct)
    spectrum = np.fft.rfft(np.concatenate([residuals, residuals[::-1]]))
    frequencies = np.pi * np.arange(len(spectrum))
    low, high = 0.0, 1.0
    # Bisection for the width at which the error equals the width, to about 1e-6.
    for _ in range(20):
        width = (low + high) / 2
        error = np.abs(np.fft.irfft(spectrum * np.exp(-((frequencies * width) ** 2) / 2))).sum() / 2
        low, high = (width, high) if error > width else (low, width)
    return float(error)


class Residuals:
    """A model's rows, ready to have their debiased ECE resampled.

    `log_odds_slope` says how each row's confidence moves when the temperature is refitted.
    """

    def __init__(self, confidence: Floats, correct: Bools, groups: Ints, log_odds_slope: Floats | None = None) -> None:
        self.confidence, self.correct, self.log_odds_slope = confidence, correct, log_odds_slope
        # Rows of a group share their noise, so each is squared against its group's sum in that bin.
        self._bins, self._residuals = bin_of(confidence), confidence - correct
        cell = renumber(groups * BINS + self._bins)
        self._squares = self._residuals * np.bincount(cell, self._residuals)[cell]
        self._log_odds = scipy.special.logit(np.clip(confidence, 1e-12, 1 - 1e-12))

    def debiased(self, weights: Floats, step: float = 0.0) -> float:
        """The ECE with the part that noise adds to each bin's squared sum removed. `step` is a change in 1 / T."""
        bins, residuals = self._bins, self._residuals
        if self.log_odds_slope is not None and step:
            confidence = scipy.special.expit(self._log_odds + step * self.log_odds_slope)
            bins, residuals = bin_of(confidence), confidence - self.correct
        sums = np.bincount(bins, weights * residuals)
        squares = np.bincount(bins, weights * self._squares)
        return float(np.sqrt(np.maximum(sums**2 - squares, 0)).sum() / weights.sum())
