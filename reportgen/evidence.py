"""All that the diagnostics may see. Every array has one entry for each row that is scored."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import scipy

from reportgen.record import Record
from reportgen.spec.settings import ClassSet, Settings
from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.resampling import split_halves
from reportgen.stats.softmax import Scores

AxisKind = Literal[
    "char_length", "token_length", "redaction", "numeric", "opener", "all_caps", "column", "pattern", "where"
]
AnswerForm = Literal["names", "yes_or_no", "from_0", "from_1", "from_minus_1"]
NUMBERED_FROM: dict[int, AnswerForm] = {0: "from_0", 1: "from_1", -1: "from_minus_1"}
ScoreKind = Literal["logits", "log_probabilities", "probabilities", "percentages", "votes", "one_vs_rest", "ranks"]


class Reading(Record):
    """How one file of predictions was read: the columns of each part, and what their values were taken for.

    `restyled` answers were read through their formatting, `unread` ones name no class, and `overruled` ones
    are not the top score.
    """

    file: str
    answers: str | None = None
    answers_as: AnswerForm | None = None
    restyled: int = 0
    unread: int = 0
    overruled: int = 0
    scores: tuple[str, ...] = ()
    scores_as: ScoreKind | None = None
    by_name: bool = False
    scored_class: str | None = None
    threshold: float | None = None
    confidence: str | None = None
    labels: str | None = None
    left_out: tuple[str, ...] = ()
    joined_on: str | None = None
    confirmed_by: str | None = None
    extra_rows: int = 0


class Source(Record):
    """Where a model's predictions came from, and what it costs to run."""

    kind: Literal["checkpoint", "logits", "probabilities", "top_class"] = "logits"
    name: str = ""
    fingerprint: str | None = None
    precision: str | None = None
    max_length: int | None = None
    rows_truncated: int | None = None
    latency_ms: float | None = None
    latency_measured_on: str | None = None
    cost_per_1k: float | None = None
    in_production: bool = False
    properties: tuple[str, ...] = ()
    threshold: float | None = None
    readings: list[Reading] = []


@dataclass(frozen=True)
class Model:
    """`predicted` holds class numbers; one past the last class stands for a blank or off-list answer.

    `outputs` is the class of each output position. `relabel_by` is the spec key that would reorder them.
    `ranking` orders the rows by the second of two outputs, where scores do that and are no probabilities.
    `off_list` gives the rows of each answer that is no class; those marked `unread` might have meant one.
    """

    name: str
    predicted: Ints
    outputs: Ints
    confidence: Floats | None = None
    scores: Scores | None = None
    other_runs: tuple["Model", ...] = ()
    off_list: Mapping[str, Ints] = field(default_factory=dict)
    unread: Bools | None = None
    ranking: Floats | None = None
    relabel_by: Literal["labels", "aliases"] | None = "labels"
    source: Source = field(default_factory=Source)

    def position(self, classes: Ints) -> Ints:
        """The output position of each class, or -1 where the model has none for it."""
        lookup = np.full(max(self.outputs.max(), classes.max(initial=0)) + 1, -1)
        lookup[self.outputs] = np.arange(len(self.outputs))
        return lookup[classes]

    def score_for(self, label: int) -> Floats | None:
        """The log odds of one class. A top class and its confidence give them only where there are two."""
        output = int(self.position(np.array([label]))[0])
        if self.scores is not None and output >= 0:
            return self.scores.log_odds(output)
        if self.ranking is not None and output >= 0:
            return self.ranking if output else -self.ranking
        if self.scores is None and self.confidence is not None and len(self.outputs) == 2:
            odds = scipy.special.logit(self.confidence)
            return np.where(self.position(self.predicted) < 0, 0, np.where(self.predicted == label, odds, -odds))
        return None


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

    `family` joins near-duplicates; it and `near_training` are None where there are too many texts to search.
    """

    text: Ints
    family: Ints | None
    in_training: Bools | None
    near_training: Bools | None


class Trait(Record):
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
    """What slice discovery may search: column j of `matrix` marks the rows that meet `conditions[j]`."""

    conditions: Sequence[Trait]
    matrix: "scipy.sparse.csc_array"
    has_words: bool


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


@dataclass(frozen=True)
class Conventions:
    """Choices that a protocol may fix. With a seed, rows are drawn by NumPy's legacy generator."""

    class_set: ClassSet = "true"
    halves_seed: int | None = None
    bootstrap_seed: int | None = None
    apostrophes: str = "'’"
    tier_sizes: tuple[int, int] | None = None
    tier_ties: Literal["label_order", "first_appearance"] = "label_order"
    worst_ties: Literal["larger_first", "label_order"] = "larger_first"


@dataclass(frozen=True)
class Evidence:
    """`groups` numbers the independent units in order of first appearance.

    `row_numbers` are where the user finds each row in the file; `table_positions` count its rows from 0.
    `broken` names the models that the bug hunt faulted; while there are any, nothing is ranked.
    """

    classes: tuple[str, ...]
    truth: Ints
    groups: Ints
    models: tuple[Model, Model]
    row_numbers: Ints
    table_positions: Ints
    ids: Sequence[str] | None = None
    features: Features | None = None
    tags: Mapping[int, str] | None = None
    axes: tuple[Axis, ...] = ()
    texts: Sequence[str] | None = None
    overlap: Overlap | None = None
    training: Training | None = None
    trail: LabelTrail = field(default_factory=LabelTrail)
    settings: Settings = field(default_factory=Settings)
    conventions: Conventions = field(default_factory=Conventions)
    broken: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, str]:
        return self.models[0].name, self.models[1].name

    @cached_property
    def support(self) -> Ints:
        return np.bincount(self.truth, minlength=len(self.classes))

    @cached_property
    def halves(self) -> tuple[Ints, Ints]:
        """The rows to fit or search on, and the rows to judge on."""
        if (seed := self.conventions.halves_seed) is not None:
            order = np.random.RandomState(seed).permutation(len(self.truth))
            return order[: len(order) // 2], order[len(order) // 2 :]
        return split_halves(self.groups, self.rng("halves"))

    @cached_property
    def lead(self) -> Floats:
        """+1 where only the second model is right, -1 where only the first is."""
        return self.correct(self.models[1]).astype(float) - self.correct(self.models[0])

    @property
    def positive(self) -> int:
        name = self.settings.decision.positive
        return int(np.flatnonzero(self.support)[-1]) if name is None else self.classes.index(name)

    def correct(self, model: Model) -> Bools:
        return model.predicted == self.truth

    def axis(self, name: str) -> Axis:
        return next(axis for axis in self.axes if axis.name == name)

    def rows_of(self, *, label: str | None, axis: str | None, slice: str | None) -> Ints:
        """The rows of one class, or of one slice."""
        if label is not None:
            return np.flatnonzero(self.truth == self.classes.index(label))
        return self.axis(str(axis)).rows(str(slice))

    def rng(self, purpose: str) -> np.random.Generator:
        """A stream for each purpose, so that no figure depends on which others were computed."""
        return np.random.default_rng([self.settings.seed, zlib.crc32(purpose.encode())])
