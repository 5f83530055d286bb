"""What `settle` remembers between runs: how the rows were chosen, and every label that it has read."""

from itertools import chain
from pathlib import Path
from typing import Literal, Self

import numpy as np
import xxhash

from reportgen.dataset.files import read_json
from reportgen.dataset.names import tidy
from reportgen.dataset.rows import Rows
from reportgen.diagnostics.pair.guess import Guess
from reportgen.errors import InputError, reading
from reportgen.record import Record
from reportgen.spec.settings import MetricName


class Round(Record):
    """`rows` are positions among the pool's scored rows, each with its `priorities`. All under `wait` are now taken."""

    rows: list[int]
    priorities: list[float]
    wait: float


class Plan(Record):
    """`pool` and `answers` are fingerprints. `labels` are as typed, for the rows of all rounds in order.

    `marks` are hashes by which the chosen rows are known in another table; `marked_share` of the pool has one.
    """

    settle_plan: Literal[1] = 1
    pair: tuple[str, str]
    metric: MetricName
    positive: str | None
    classes: list[str]
    margin: float
    looks: int
    seed: int
    guess: Guess
    pool: str = ""
    answers: dict[str, str] = {}
    rounds: list[Round] = []
    labels: list[str] = []
    marks: list[str] = []
    marked_share: float = 0.0

    @classmethod
    def load(cls, path: Path) -> Self:
        with reading(path, "the plan of an earlier run"):
            stored = read_json(path)
            if stored["settle_plan"] > 1:
                raise InputError(f"{path.name} was written by a later reportgen. Upgrade reportgen.")
            return cls.model_validate(stored)

    def rows(self, rounds: int | None = None) -> np.ndarray:
        return np.array([row for each in self.rounds[:rounds] for row in each.rows], np.intp)


def pool_fingerprint(rows: Rows, names: list[str], groups: np.ndarray) -> str:
    """Of the rows in their order, however the file is saved and whatever other columns it gains."""
    digest = xxhash.xxh3_128(np.ascontiguousarray(groups, "<i8").data)
    for cell in chain(names, rows.texts or ()):
        digest.update(tidy(cell).encode() + b"\0")
    return digest.hexdigest()
