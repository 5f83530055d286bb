"""All that the diagnostics may see. Every array has one entry for each row that is scored."""

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from reportgen.errors import InputError
from reportgen.evidence.models import Model
from reportgen.evidence.pair import Pair
from reportgen.evidence.rows import Axis, Features, LabelTrail, Overlap, Training
from reportgen.evidence.task import Task
from reportgen.spec.settings import ClassSet, MetricFunction, Settings
from reportgen.stats.arrays import Bools, Ints
from reportgen.stats.function_scorer import FunctionScorer
from reportgen.stats.means import ALPHA
from reportgen.stats.metrics import METRICS, Metric, MetricOptions
from reportgen.stats.resampling import split_halves, stratified_group_folds
from reportgen.stats.scorers import Scorer

__all__ = ["Axis", "Conventions", "Evidence", "Model", "Pair", "SealedRows", "Task"]

# Folds of the cross-validation that judges post-processing.
FOLDS = 5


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
class SealedRows:
    """What the ledger says of the test split and, where this build opens it, its evidence."""

    state: Literal["sealed", "opened", "stale"]
    other_openings: int = 0
    evidence: Evidence | None = None


@dataclass(frozen=True)
class Evidence:
    """One table's task, the models' outputs on it, and the settings.

    `groups` numbers the independent groups in order of first appearance.
    `row_numbers` are where the user finds each row in the file; `table_positions` count its rows from 0.
    `models` are the candidates. `extras`, such as the baseline, were scored on the same rows and are not ranked.
    `on_training` is the evidence of a sample of training rows, and `outside` that of the rows that are out of scope.
    """

    task: Task
    groups: Ints
    models: tuple[Model, ...]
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
    extras: Mapping[str, Model] = field(default_factory=dict)
    on_training: Evidence | None = None
    outside: Evidence | None = None
    test: SealedRows | None = None

    @property
    def classes(self) -> tuple[str, ...]:
        return self.task.classes

    @property
    def truth(self) -> Ints:
        return self.task.truth

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(model.name for model in self.models)

    def model(self, name: str) -> Model:
        return self.models[self.names.index(name)]

    def pair(self, *names: str, alpha: float = ALPHA) -> Pair:
        """Two of the models in the spec's order, or one alone."""
        ordered = sorted(names, key=self.names.index)
        return Pair(self.model(ordered[0]), self.model(ordered[-1]), self.truth, alpha / self.settings.decision.looks)

    @property
    def model_alpha(self) -> float:
        """The alpha for one model's own figure. It shrinks with more models, since chance flatters the best of many."""
        return ALPHA * min(2 / len(self.models), 1)

    @cached_property
    def halves(self) -> tuple[Ints, Ints]:
        """The rows to fit or search on, and the rows to judge on."""
        if (seed := self.conventions.halves_seed) is not None:
            order = np.random.RandomState(seed).permutation(len(self.truth))
            return order[: len(order) // 2], order[len(order) // 2 :]
        return split_halves(self.groups, self.rng("halves"))

    @cached_property
    def folds(self) -> Ints:
        return stratified_group_folds(self.groups, self.truth, FOLDS, self.rng("folds"))

    def cross_fitted(self, predict: Callable[[Ints, Ints], np.ndarray]) -> np.ndarray:
        """Out-of-fold values: `predict(rows to fit on, rows to predict)` is called once for each fold."""
        held = [np.flatnonzero(self.folds == fold) for fold in np.unique(self.folds)]
        parts = [predict(np.flatnonzero(self.folds != self.folds[rows[0]]), rows) for rows in held]
        return np.concatenate(parts)[np.argsort(np.concatenate(held))]

    @cached_property
    def calibration_rows(self) -> tuple[Ints, Ints]:
        """The rows that fit a temperature, and those that judge it: all of them, unless a protocol fixes halves."""
        rows = np.arange(len(self.truth))
        return (rows, rows) if self.conventions.halves_seed is None else self.halves

    @property
    def metric(self) -> Metric:
        """The metric that decides."""
        return METRICS[self.settings.decision.metric]

    @cached_property
    def metric_options(self) -> MetricOptions:
        decision, costs = self.settings.decision, self.settings.gate.costs
        options = MetricOptions(self.task.positive, len(self.classes), self.conventions.class_set)
        if costs and costs.miss and costs.false_alarm:
            options = replace(options, miss_cost=costs.miss, false_alarm_cost=costs.false_alarm)
        if isinstance(decision.metric, MetricFunction):
            function, labels = decision.metric.function, self.task.function_labels
            options = replace(options, function=function, labels=labels, mean_weight=self.task.mean_weight)
        return replace(options, required_precision=decision.required_precision)

    @cached_property
    def scorer(self) -> Scorer:
        """The deciding metric's computation for this task."""
        return self.metric.scorer(self.metric_options)

    @cached_property
    def watched_class(self) -> int | None:
        """The positive class, if its misses and false alarms matter: the spec or the metric names it, or it is rare."""
        is_named = self.settings.decision.positive is not None or self.metric.about_positive
        return self.task.positive if is_named or self.task.is_imbalanced_binary else None

    def require_metric_applies(self) -> None:
        """Refuse a deciding metric that cannot be computed from what the models give."""
        scorer, name = self.scorer, self.settings.decision.metric
        for model in (run for shipped in self.models for run in (shipped, *shipped.other_runs)):
            if scorer.reads == "probabilities" and not model.gives_probabilities:
                raise InputError(
                    f"The metric {name} needs a probability for every class, and {model.name!r} gives none. "
                    "Give its probabilities or logits, or choose another metric."
                )
            if isinstance(scorer, FunctionScorer):
                scorer.require_usable(self.truth, model.predicted)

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
        """A random stream for each purpose, so that no figure depends on which others were computed."""
        return np.random.default_rng([self.settings.seed, zlib.crc32(purpose.encode())])
