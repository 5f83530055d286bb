"""Every metric that can decide a comparison. To add one, add an entry to `METRICS`; nothing else lists them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from reportgen.stats.arrays import Floats
from reportgen.stats.counts import ACCURACY, BALANCED_ACCURACY, MACRO_F1, CountFormula, class_f1, safe_divide
from reportgen.stats.function_scorer import FunctionScorer
from reportgen.stats.ranking import AveragePrecision, RecallAtPrecision, RocAuc
from reportgen.stats.scorers import CountScorer, LossScorer, RankingScorer, Reads, Scorer


@dataclass(frozen=True)
class Unit:
    """The unit of a metric.

    perfect: the best possible score. Where that is None, there is no default margin.
    scale: what page one multiplies a score by.
    in_points: whether a gap is in percentage points.
    """

    perfect: float | None
    scale: int
    in_points: bool = False


POINTS = Unit(perfect=1.0, scale=100, in_points=True)
LOSS = Unit(perfect=0.0, scale=1)
COST = Unit(perfect=None, scale=100)
UNKNOWN = Unit(perfect=None, scale=1)


@dataclass(frozen=True)
class MetricOptions:
    """What a scorer may need to know of the task and the spec. The defaults only stand in where there is no task.

    `labels` and `mean_weight` are for a user's `function`.
    """

    positive: int = 1
    classes: int = 2
    class_set: str = "true"
    miss_cost: float = 1.0
    false_alarm_cost: float = 1.0
    required_precision: float = 0.9
    function: Callable[..., Any] = max
    labels: Sequence[Any] = ()
    mean_weight: float = 1.0


@dataclass(frozen=True)
class Metric:
    """A metric's computation, direction, unit, requirements and words.

    scorer: makes the computation for a task. Where less is better, it returns the negated metric.
    label, plain_label: its name in the five sections, and on page one, where `gloss` explains it. Each may contain
        {positive}, {row}, {rows}, {precision} and {function}.
    requires: what the task or the spec must have.
    about_positive: the memo counts the misses and false alarms of the positive class.
    counterpart: the metric that can be traded for this one, and so must not collapse.
    slices_by_f1: the slices section leads with macro F1, and not with accuracy.
    fixes_precision: the policy's threshold is set for `decision.required_precision`.
    can_settle: `reportgen settle` can estimate it. Its formula must be one sum divided by another.
    """

    scorer: Callable[[MetricOptions], Scorer]
    label: str
    plain_label: str
    gloss: str = ""
    greater_is_better: bool = True
    unit: Unit = POINTS
    requires: Literal["two_classes", "positive", "two_classes_or_positive", "costs"] | None = None
    about_positive: bool = False
    counterpart: str | None = None
    slices_by_f1: bool = False
    fixes_precision: bool = False
    can_settle: bool = False

    @cached_property
    def default_scorer(self) -> Scorer:
        return self.scorer(MetricOptions())

    @property
    def reads(self) -> Reads:
        return self.default_scorer.reads

    @property
    def formula(self) -> CountFormula | None:
        """Its formula under the default options, if it is a function of per-class counts."""
        return self.default_scorer.formula if isinstance(self.default_scorer, CountScorer) else None

    @property
    def averages_classes(self) -> bool:
        return self.formula is not None and self.formula.averages_classes


def _one_class(terms: Callable, options: MetricOptions, *, of_flagged_rows: bool = False) -> Scorer:
    return CountScorer(CountFormula(terms, only_class=options.positive), options.positive, of_flagged_rows)


def _cost(options: MetricOptions) -> Scorer:
    costs = (*[options.false_alarm_cost] * options.positive, options.miss_cost, options.false_alarm_cost)
    return CountScorer(CountFormula(lambda true, hits, predicted: (hits - true, true), costs=costs), options.positive)


def _agreement(true: Floats, hits: Floats, predicted: Floats) -> tuple[Floats, ...]:
    return true, hits, true * predicted, true**2, predicted**2


def _kappa(rows: Floats, hits: Floats, by_chance: Floats, *_: Floats) -> Floats:
    observed, expected = safe_divide(hits, rows), safe_divide(by_chance, rows**2)
    return safe_divide(observed - expected, 1 - expected, np.nan)


def _mcc(rows: Floats, hits: Floats, by_chance: Floats, true_squares: Floats, predicted_squares: Floats) -> Floats:
    """Gorodkin's form for any number of classes. As in scikit-learn, it is 0 where either side has one class."""
    variances = (1 - safe_divide(true_squares, rows**2)) * (1 - safe_divide(predicted_squares, rows**2))
    covariance = safe_divide(hits, rows) - safe_divide(by_chance, rows**2)
    return safe_divide(covariance, np.sqrt(np.where(variances > 1e-14, variances, 0)))


def _log_loss(probabilities: Floats, of_true_class: Floats) -> Floats:
    """As in scikit-learn, a probability of 0 counts as the machine epsilon."""
    return -np.log(np.maximum(of_true_class, np.finfo(float).eps))


def _brier(options: MetricOptions) -> Scorer:
    """As in scikit-learn, it is summed over the classes, and halved where there are two."""
    scale = 0.5 if options.classes == 2 else 1.0
    return LossScorer(lambda probabilities, of_true: scale * ((probabilities**2).sum(axis=1) - 2 * of_true + 1))


_EVERY_CLASS = "a rare class counts as much as a common one"
_SORTING = "how well it sorts one class above the other"
_BEYOND_CHANCE = "guessing scores zero"
_PROBABILITIES = "it judges the probabilities, and lower is better"
# The name under which a function that is passed to `compare` is stored.
CUSTOM = "custom"

METRICS: dict[str, Metric] = {
    "macro_f1": Metric(
        lambda options: CountScorer(MACRO_F1[options.class_set]),
        label="macro F1",
        plain_label="class-balanced score",
        gloss=_EVERY_CLASS,
        slices_by_f1=True,
        can_settle=True,
    ),
    "accuracy": Metric(
        lambda options: CountScorer(ACCURACY), label="accuracy", plain_label="share of right answers", can_settle=True
    ),
    "balanced_accuracy": Metric(
        lambda options: CountScorer(BALANCED_ACCURACY),
        label="balanced accuracy",
        plain_label="class-balanced accuracy",
        gloss=_EVERY_CLASS,
        slices_by_f1=True,
        can_settle=True,
    ),
    "weighted_f1": Metric(
        lambda options: CountScorer(
            CountFormula(lambda true, hits, predicted: (true * class_f1(true, hits, predicted), true))
        ),
        label="weighted F1",
        plain_label="weighted F1 score",
        gloss="each class counts by its size",
    ),
    "mcc": Metric(
        lambda options: CountScorer(CountFormula(_agreement, _mcc, chance_corrected=True)),
        label="MCC",
        plain_label="Matthews correlation",
        gloss=_BEYOND_CHANCE,
    ),
    "kappa": Metric(
        lambda options: CountScorer(CountFormula(_agreement, _kappa, chance_corrected=True)),
        label="kappa",
        plain_label="kappa score",
        gloss=_BEYOND_CHANCE,
    ),
    "precision": Metric(
        partial(_one_class, lambda true, hits, predicted: (hits, predicted), of_flagged_rows=True),
        label="precision on {positive}",
        plain_label="share of {positive} answers that are right",
        requires="positive",
        about_positive=True,
        counterpart="recall",
    ),
    "recall": Metric(
        partial(_one_class, lambda true, hits, predicted: (hits, true)),
        label="recall on {positive}",
        plain_label="share of {positive} {rows} that are caught",
        requires="positive",
        about_positive=True,
        counterpart="precision",
    ),
    "f1": Metric(
        partial(_one_class, lambda true, hits, predicted: (2 * hits, true + predicted)),
        label="F1 on {positive}",
        plain_label="score for finding {positive} {rows}",
        requires="two_classes_or_positive",
        about_positive=True,
        slices_by_f1=True,
        can_settle=True,
    ),
    "cost": Metric(
        _cost,
        label="negated cost per {row}",
        plain_label="cost of mistakes per 100 {rows}",
        greater_is_better=False,
        unit=COST,
        requires="costs",
        about_positive=True,
    ),
    "auc": Metric(
        lambda options: RankingScorer(RocAuc, options.positive),
        label="AUC",
        plain_label="ranking score",
        gloss=_SORTING,
        requires="two_classes",
    ),
    "average_precision": Metric(
        lambda options: RankingScorer(AveragePrecision, options.positive),
        label="average precision",
        plain_label="ranking score",
        gloss=_SORTING,
        requires="two_classes",
        about_positive=True,
    ),
    "recall_at_precision": Metric(
        lambda options: RankingScorer(partial(RecallAtPrecision, target=options.required_precision), options.positive),
        label="recall at {precision} precision",
        plain_label="share caught when {precision} of alarms must be right",
        requires="two_classes",
        about_positive=True,
        fixes_precision=True,
    ),
    "log_loss": Metric(
        lambda options: LossScorer(_log_loss),
        label="negated log loss",
        plain_label="log loss",
        gloss=_PROBABILITIES,
        greater_is_better=False,
        unit=LOSS,
    ),
    "brier": Metric(
        _brier,
        label="negated Brier score",
        plain_label="Brier score",
        gloss=_PROBABILITIES,
        greater_is_better=False,
        unit=LOSS,
    ),
    CUSTOM: Metric(
        lambda options: FunctionScorer(options.function, options.labels, options.mean_weight),
        label="{function}",
        plain_label="{function} score",
        gloss="higher is better",
        unit=UNKNOWN,
    ),
}

if TYPE_CHECKING:
    MetricName = str
else:
    MetricName = Literal[*METRICS]
