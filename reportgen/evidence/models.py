"""A model as the diagnostics see it: its predictions and scores on some rows, and where they came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import scipy
from numpy.typing import NDArray

from reportgen.postprocessing.steps import DecisionThreshold
from reportgen.postprocessing.tfidf import TfidfModel
from reportgen.reader.schema import InputSchema
from reportgen.reader.scores import ScoreKind
from reportgen.record import Record
from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.scorers import LossScorer, RankingScorer, Scorer
from reportgen.stats.softmax import Scores

LabelForm = Literal["names", "yes_or_no", "from_0", "from_1", "from_minus_1", "outliers"]
NUMBERED_FROM: dict[int, LabelForm] = {0: "from_0", 1: "from_1", -1: "from_minus_1"}


class Reading(Record):
    """How one file of predictions was read: the columns of each part, and what their values were taken for.

    It counts the replies that were `restyled` (parsed through their formatting), `unread` (naming no class) and
    `overruled` (not the top score).
    """

    file: str
    answers: str | None = None
    answers_as: LabelForm | None = None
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
    """Where a model's predictions came from, and what it costs to run. `hardware` is what it was timed on."""

    kind: Literal["checkpoint", "estimator", "setfit", "function", "logits", "probabilities", "top_class"] = "logits"
    name: str = ""
    fingerprint: str | None = None
    precision: str | None = None
    max_length: int | None = None
    rows_truncated: int | None = None
    latency_ms: float | None = None
    latency_measured_on: str | None = None
    hardware: str | None = None
    cost_per_1k: float | None = None
    measures: dict[str, float] = {}
    in_production: bool = False
    properties: tuple[str, ...] = ()
    threshold: float | None = None
    readings: list[Reading] = []


class TuningTrial(Record):
    """Mean and standard deviation over the folds. `setting` is C for the linear model, alpha for naive Bayes."""

    family: Literal["majority", "linear", "naive_bayes"]
    setting: float | None = None
    mean: float
    spread: float
    tied_with_best: bool = False


class CurvePoint(Record):
    rows: int
    held_out: float
    spread: float
    training: float


class BaselineTuning(Record):
    """How a model that is trained here was tuned."""

    metric: Literal["macro_f1", "accuracy"]
    folds: int
    trials: list[TuningTrial]
    best: TuningTrial
    curve: list[CurvePoint]


@dataclass(frozen=True)
class Model:
    """One model's output on the rows.

    `predicted` has class indices; one past the last class stands for a prediction that is blank or no class.
    `outputs` is the class of each output position. `relabel_by` is the spec key that would reorder them.
    `ranking` orders the rows by the second of two outputs, where scores do that and are no probabilities.
    `off_list` gives the rows of each reply that is no class; those marked `unparsed` might have meant one.
    `logits` are to be saved: one line for each row of the table, NaN where it was not scored.
    `cut` is its declared decision threshold, by output position. `schema` says how it gives its output.
    `scores_are_margins` marks those of an estimator's `decision_function`, whose softmax is no probability.
    """

    name: str
    predicted: Ints
    outputs: Ints
    confidence: Floats | None = None
    scores: Scores | None = None
    other_runs: tuple[Model, ...] = ()
    off_list: Mapping[str, Ints] = field(default_factory=dict)
    unparsed: Bools | None = None
    ranking: Floats | None = None
    relabel_by: Literal["labels", "aliases"] | None = "labels"
    source: Source = field(default_factory=Source)
    logits: NDArray[np.float32] | None = None
    study: BaselineTuning | None = None
    words: TfidfModel | None = None
    schema: InputSchema | None = None
    cut: DecisionThreshold | None = None
    scores_are_margins: bool = False

    @property
    def gives_scores(self) -> bool:
        return self.schema is not None and self.schema.has_scores

    @property
    def gives_probabilities(self) -> bool:
        only_ranks = self.scores_are_margins or (self.schema is not None and self.schema.kind == "ranks")
        return self.scores is not None and not only_ranks

    def threshold_scale(self, positive: int, *, declared: bool) -> tuple[int, bool]:
        """The class that its `threshold` in a spec is on, and whether that is a probability.

        That is the positive class's probability, unless a file gives one score for each row. Then the threshold is in
        that score's units, and on the scored class unless another is `declared` positive.
        """
        schema = self.schema
        if schema is None or not (schema.is_one_score and schema.headers):
            return positive, schema is None or schema.kind != "ranks"
        label = positive if declared and schema.kind != "ranks" else schema.classes[1]
        return label, schema.kind not in ("logits", "ranks")

    def take(self, rows: Ints) -> Model:
        """The same model on some of its rows, which are given in order."""
        arrays = {name: getattr(self, name) for name in ("predicted", "confidence", "unparsed", "ranking")}
        off_list = {reply: np.flatnonzero(np.isin(rows, reply_rows)) for reply, reply_rows in self.off_list.items()}
        return replace(
            self,
            **{name: values[rows] for name, values in arrays.items() if values is not None},
            scores=self.scores and self.scores.take(rows),
            off_list={reply: reply_rows for reply, reply_rows in off_list.items() if len(reply_rows)},
            other_runs=tuple(run.take(rows) for run in self.other_runs),
        )

    def with_unparsed_correct(self, truth: Ints) -> Model | None:
        """The model as if every unparsed reply were correct, or None if it has no such reply."""
        if self.unparsed is None or not self.unparsed.any():
            return None
        return replace(self, predicted=np.where(self.unparsed, truth, self.predicted))

    def position(self, classes: Ints) -> Ints:
        """The output position of each class, or -1 where the model has none for it."""
        lookup = np.full(max(self.outputs.max(), classes.max(initial=0)) + 1, -1)
        lookup[self.outputs] = np.arange(len(self.outputs))
        return lookup[classes]

    def values_for(self, scorer: Scorer, truth: Ints) -> np.ndarray | None:
        """What the scorer reads for each row, or None if the model gives no such output."""
        if isinstance(scorer, RankingScorer):
            return self.score_for(scorer.positive)
        if isinstance(scorer, LossScorer):
            if self.scores is None or not self.gives_probabilities:
                return None
            return self.scores.row_losses(scorer.loss, self.position(truth))
        return self.predicted

    def score_for(self, label: int) -> Floats | None:
        """The log odds of one class, or None if the model gives none.

        A confidence implies them only for two classes.
        """
        output = int(self.position(np.array([label]))[0])
        if self.scores is not None and output >= 0:
            return self.scores.log_odds(output)
        if self.ranking is not None and output >= 0:
            return self.ranking if output else -self.ranking
        if self.scores is None and self.confidence is not None and len(self.outputs) == 2:
            odds = scipy.special.logit(self.confidence)
            return np.where(self.position(self.predicted) < 0, 0, np.where(self.predicted == label, odds, -odds))
        return None
