"""A measured rate beside its target."""

import zlib
from dataclasses import dataclass

import numpy as np
from scipy import special, stats


@dataclass(frozen=True)
class Rate:
    """It misses its target when its exact 95% interval lies wholly on the wrong side."""

    outcomes: list
    at_most: float | None = None
    at_least: float | None = None

    @classmethod
    def of(cls, count, total, **target):
        return cls([True] * count + [False] * (total - count), **target)

    @property
    def value(self):
        return float(np.mean(self.outcomes))

    @property
    def interval(self):
        count, total = int(np.sum(self.outcomes)), len(self.outcomes)
        low = special.betaincinv(count, total - count + 1, 0.025) if count else 0.0
        return low, special.betaincinv(count + 1, total - count, 0.975) if count < total else 1.0

    @property
    def missed(self):
        low, high = self.interval
        return (self.at_most is not None and low > self.at_most) or (self.at_least is not None and high < self.at_least)

    def __str__(self):
        return f"**{self.value:.1%} (miss)**" if self.missed else f"{self.value:.1%}"


class Mean(Rate):
    """Of outcomes that are shares themselves."""

    @property
    def interval(self):
        reach = 1.96 * stats.sem(self.outcomes)
        return self.value - reach, self.value + reach


@dataclass(frozen=True)
class Width:
    """The mean half-width over the one that would just hold 95% of the errors."""

    half_widths: list
    errors: list
    at_most: float

    @property
    def value(self):
        return float(np.mean(self.half_widths) / np.quantile(np.abs(self.errors), 0.95))

    @property
    def missed(self):
        rank = min(int(stats.binom.ppf(0.975, len(self.errors), 0.95)), len(self.errors) - 1)
        return np.mean(self.half_widths) / np.sort(np.abs(self.errors))[rank] > self.at_most

    def __str__(self):
        return f"**{self.value:.2f} (miss)**" if self.missed else f"{self.value:.2f}"


def misses(row):
    return [name for name, cell in row.items() if getattr(cell, "missed", False)]


def seeded(seed, name, index=0):
    """A stream for each setting, so that none depends on which others are run."""
    return np.random.default_rng([seed, zlib.crc32(name.encode()), index])
