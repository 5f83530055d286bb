"""What a judge is given, and the register of judges."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from benchmarks.verdicts.memos.deployed import Deployed
from benchmarks.verdicts.memos.truth import Truth
from reportgen import Memo


class Judge(NamedTuple):
    topic: str
    is_true: Callable


JUDGES: dict[str, Judge] = {}


def judges(topic, *kinds):
    """Kinds of one `topic` share a row of the table in the docs."""

    def register(is_true):
        assert not JUDGES.keys() & set(kinds)
        JUDGES.update(dict.fromkeys(kinds, Judge(topic, is_true)))
        return is_true

    return register


def holds(interval, value):
    return interval[0] - 1e-9 <= value <= interval[1] + 1e-9


@dataclass(frozen=True)
class Case:
    """A memo, the `rows` of the population that it saw, and the truth. `rng` draws rows to follow advice on."""

    memo: Memo
    rows: np.ndarray
    truth: Truth
    rng: np.random.Generator

    @classmethod
    def of(cls, memo, rows, truth, rng):
        return cls(memo, rows, truth.about(memo.names), rng)

    @cached_property
    def policy(self):
        return Deployed(self.memo, self.truth)

    def declared(self, name):
        return self.truth.population.spec.get("models", {}).get(name, {})

    def is_usable(self, name, truth=None):
        truth = truth or self.truth
        needed = self.memo.recommendation.requirements[name]
        return name not in self.truth.population.broken and all(
            truth.meets(name, requirement) for requirement in needed
        )

    def usable(self, truth=None):
        return [name for name in self.truth.population.names if self.is_usable(name, truth)]

    def is_wrong(self, name, truth=None):
        """It cannot be used, or another can and is better by the margin, on the rows that will come."""
        truth = truth or self.truth.traffic
        best = max((truth.score(usable) for usable in self.usable(truth)), default=0)
        return not self.is_usable(name, truth) or truth.score(name) <= best - truth.margin

    def temperature(self, name):
        return self.memo.calibration.models[name].temperature
