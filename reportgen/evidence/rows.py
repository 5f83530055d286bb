"""What is known of the rows, apart from any model's predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import scipy

from reportgen.record import Record
from reportgen.stats.arrays import Bools, Ints

AxisKind = Literal[
    "char_length", "token_length", "redaction", "numeric", "opener", "all_caps", "column", "pattern", "where"
]


@dataclass(frozen=True)
class Axis:
    """A split of the rows. `cuts` are the boundaries of slices that are ranges."""

    name: str
    kind: AxisKind
    slices: tuple[str, ...] = ()
    member: Ints = field(default_factory=lambda: np.empty(0, np.intp))
    cuts: tuple[float, ...] = ()
    reason: Literal["no_texts", "no_tokenizer"] | None = None

    def rows(self, name: str) -> Ints:
        return np.flatnonzero(self.member == self.slices.index(name))


@dataclass(frozen=True)
class Training:
    """Rows per class and, where the spec names a training table, its kept rows."""

    counts: Ints
    truth: Ints | None = None
    texts: Sequence[str] | None = None
    groups: Ints | None = None


@dataclass(frozen=True)
class Overlap:
    """Which rows share their wording. `text` numbers distinct texts: these rows first, then training's.

    `family` joins near-duplicates.
    """

    text: Ints
    family: Ints
    in_training: Bools | None
    near_training: Bools | None


class SliceCondition(Record):
    """What some rows share: words, a slice of an axis, a cluster, or a value in a column.

    The spec does not name that column, so its value is withheld. Only a memo of version 1 may hold one.
    """

    words: str | None = None
    column: str | None = None
    value: str | None = None
    axis: str | None = None
    slice: str | None = None
    cluster: int | None = None
    about: str | None = None


@dataclass(frozen=True)
class Features:
    """What slice discovery may search: column j of `matrix` marks the rows that meet `conditions[j]`.

    Where there is a `sample`, words are marked on those rows alone.
    """

    conditions: Sequence[SliceCondition]
    matrix: "scipy.sparse.csc_array"
    has_words: bool
    sample: Ints | None = None


@dataclass(frozen=True)
class LabelTrail:
    """Each raw label's rows in training and evaluation together, and what merging made of it.

    These are true names. `stand_ins` replace those that may not appear in the output.
    """

    raw_counts: Mapping[str, int] = field(default_factory=dict)
    merged: Mapping[str, str] = field(default_factory=dict)
    entries: Mapping[str, str] = field(default_factory=dict)
    min_class_count: int = 1
    stand_ins: Mapping[str, str] = field(default_factory=dict)

    def shown(self, name: str) -> str:
        return self.stand_ins.get(name, name)
