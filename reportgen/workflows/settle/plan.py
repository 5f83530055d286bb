"""What `settle` remembers between runs: how the rows were chosen, and every label that it has read."""

import logging
from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import Literal, Self

import numpy as np
import xxhash

from reportgen.dataset.files import read_json
from reportgen.dataset.rows import Rows
from reportgen.diagnostics.pair.label_model import LabelModel
from reportgen.errors import InputError, reading
from reportgen.record import Record
from reportgen.stats.metrics import MetricName
from reportgen.tables.names import label_key, tidy

log = logging.getLogger("reportgen")


class Round(Record):
    """`rows` are positions among the pool's scored rows, each with its `priorities`. All under `wait` are now taken."""

    rows: list[int]
    priorities: list[float]
    wait: float


class Plan(Record):
    """`pool` and `answers` are fingerprints. `labels` are as typed, for the rows of all rounds in order.

    `corrected` are the earlier labels of rows that were labelled again.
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
    guess: LabelModel
    pool: str = ""
    answers: dict[str, str] = {}
    rounds: list[Round] = []
    labels: list[str] = []
    corrected: dict[int, list[str]] = {}
    marks: list[str] = []
    marked_share: float = 0.0

    @classmethod
    def load(cls, path: Path) -> Self:
        with reading(path, "the plan of an earlier run"):
            stored = read_json(path)
            if stored["settle_plan"] > 1:
                raise InputError(f"{path.name} was written by a later reportgen. Upgrade reportgen.")
            return cls.model_validate(stored)

    def with_labels(self, typed: Mapping[int, str]) -> Self:
        """A row that is not among them keeps its label: a second labeller's copy has blanks for the first's."""
        changed = [
            index
            for index, label in typed.items()
            if self.labels[index] and label_key(self.labels[index]) != label_key(label)
        ]
        if changed:
            log.warning(
                "%d labels differ from the last run's. The new ones count, and the plan keeps both.", len(changed)
            )
        corrected = self.corrected | {index: [*self.corrected.get(index, ()), self.labels[index]] for index in changed}
        labels = [typed.get(index, label) for index, label in enumerate(self.labels)]
        return self.model_copy(update={"labels": labels, "corrected": corrected})

    def rows(self, rounds: int | None = None) -> np.ndarray:
        return np.array([row for done in self.rounds[:rounds] for row in done.rows], np.intp)


def pool_fingerprint(rows: Rows, names: list[str], groups: np.ndarray) -> str:
    """A hash of the rows in their order, however the file is saved and whatever other columns it gains."""
    digest = xxhash.xxh3_128(np.ascontiguousarray(groups, "<i8").data)
    for cell in chain(names, rows.texts or ()):
        digest.update(tidy(cell).encode() + b"\0")
    return digest.hexdigest()
