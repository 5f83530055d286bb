"""The gap between the two models on any rows and metric, with its interval and verdict."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from reportgen.diagnostics.about import about
from reportgen.diagnostics.data.traffic import training_mix
from reportgen.evidence import Evidence, Model, Pair
from reportgen.record import Interval, Record, Verdict
from reportgen.spec.settings import RANKING_METRICS, MetricName
from reportgen.stats import metrics
from reportgen.stats.arrays import Floats, Ints
from reportgen.stats.grouping import Grouping, grouping_of
from reportgen.stats.means import count_groups
from reportgen.stats.permutation import GapInterval, gap_interval, one_row
from reportgen.stats.ranking import AveragePrecision, RecallAtPrecision, RocAuc
from reportgen.stats.resampling import bootstrap_counts, renumber
from reportgen.stats.tally import Tally

GUESSING = "the commonest class"
MIN_GROUPS = 20
_MIN_PER_SIDE = 10
# Enough for the interval's ends to be within about 2% of where endless swaps would put them.
PERMUTATIONS = 2000
_LARGEST_MARGIN = 0.02
# An interval is at least three rows wide, so a margin of four lets a model's own copy pass.
_MARGIN_ROWS = 4
_COUNTERPARTS: dict[MetricName, MetricName] = {"precision": "recall", "recall": "precision"}

GapReason = Literal["broken_model", "too_few_rows", "no_scores", "undefined", "one_class", "one_model", "many_slices"]


class Gap(Record):
    """The score of the second of `pair` less that of the first.

    `margin` is the smallest gap that matters.
    `supported_margin` is the smallest margin within which the two are shown to be equivalent.
    """

    pair: tuple[str, ...]
    metric: MetricName
    rows: int
    scores: dict[str, float | None]
    gap: float | None
    margin: float
    ci: Interval | None = None
    verdict: Verdict = "not_testable"
    winner: str | None = None
    reason: GapReason | None = None
    half_width: float | None = None
    under_margin: bool = False
    unseen_share: float = 0.0
    supported_margin: float | None = None
    guesses_rare_classes: str | None = None

    def lead(self, model: str) -> float | None:
        return None if self.gap is None else self._sign(model) * self.gap

    def lead_ci(self, model: str) -> Interval | None:
        if self.ci is None:
            return None
        return self.ci if self._sign(model) > 0 else (-self.ci[1], -self.ci[0])

    def worst_lead(self, model: str) -> float | None:
        """The least lead that the rows allow, counting classes without a row as lost."""
        return None if (ci := self.lead_ci(model)) is None else ci[0] - self.unseen_share

    def is_as_good(self, model: str) -> bool:
        """It is shown to lose less than the margin."""
        return (worst := self.worst_lead(model)) is not None and worst > -self.margin

    def is_worse(self, model: str) -> bool:
        """It is shown to be behind, and not by less than the margin."""
        return self.winner not in (None, model) and not self.is_as_good(model)

    def _sign(self, model: str) -> int:
        return -1 if model == self.pair[0] else 1


@dataclass(frozen=True)
class Comparison:
    """A pair on some rows; by default on all of them. `miss_factor` multiplies the declared cost of a miss."""

    evidence: Evidence
    pair: Pair
    metric: MetricName
    rows: Ints | slice = field(default_factory=lambda: slice(None))
    weights: Floats | None = None
    miss_factor: float = 1.0
    swaps: int = PERMUTATIONS

    @cached_property
    def gap(self) -> Gap:
        return self.measure("gap")

    @cached_property
    def truth(self) -> Ints:
        return self.evidence.truth[self.rows]

    @cached_property
    def groups(self) -> Ints:
        return renumber(self.evidence.groups[self.rows])

    @cached_property
    def tally(self) -> Tally:
        first, second = self.pair.first.predicted[self.rows], self.pair.second.predicted[self.rows]
        classes = len(self.evidence.classes) + 1
        return Tally.of(self.truth, first, second, groups=self.groups, classes=classes, weights=self.weights)

    @cached_property
    def counted(self) -> metrics.Metric:
        """The metric as a function of counts; every metric that is not about a ranking is one."""
        match self.metric:
            case "macro_f1":
                return metrics.MACRO_F1[self.evidence.conventions.class_set]
            case "balanced_accuracy":
                return metrics.BALANCED_ACCURACY
            case "precision" | "recall" | "f1":
                return getattr(metrics, self.metric)(self.evidence.task.positive)
            case "cost" if (costs := self.evidence.settings.gate.costs) and costs.miss and costs.false_alarm:
                return metrics.cost(self.evidence.task.positive, costs.miss * self.miss_factor, costs.false_alarm)
        return metrics.ACCURACY

    def ranking(self, odds: Floats, truth: Ints) -> RocAuc:
        positive = truth == self.evidence.task.positive
        if self.metric == "recall_at_precision":
            return RecallAtPrecision(odds, positive, self.evidence.settings.decision.required_precision)
        return (RocAuc if self.metric == "auc" else AveragePrecision)(odds, positive)

    @cached_property
    def scores(self) -> Floats:
        if not len(self.truth):
            return np.full(2, np.nan)
        if self.metric not in RANKING_METRICS:
            return self.tally.scores(self.counted)
        return np.array([ranking.area(self._weights) if ranking else np.nan for ranking in self._rankings])

    def untested(self) -> Gap:
        first, second = (None if np.isnan(score) else float(score) for score in self.scores)
        names = self.pair.names
        gap = None if first is None or second is None or self.pair.alone else second - first
        scores, margin = (
            dict(zip(names, (first, second), strict=False)),
            max(self.wanted_margin(), self._least_margin()),
        )
        return Gap(pair=names, metric=self.metric, rows=len(self.truth), scores=scores, gap=gap, margin=margin)

    def without_interval(self) -> Gap:
        """For one of very many slices."""
        classes, names = len(self.evidence.classes) + 1, self.pair.names
        counts = (metrics.class_counts(self.truth, each.predicted[self.rows], classes) for each in self.pair.models)
        scores = [float(self.counted(*each)) for each in counts]
        gap = scores[1] - scores[0] if scores[1:] else None
        known = {"pair": names, "metric": self.metric, "rows": len(self.truth), "margin": _LARGEST_MARGIN}
        return Gap(
            **known, scores=dict(zip(names, scores, strict=True)), gap=gap, reason=self._obstacle(gap) or "many_slices"
        )

    def measure(self, purpose: str) -> Gap:
        known = self.untested()
        gap, names = known.gap, known.pair
        if (reason := self._obstacle(gap)) or gap is None:
            return known.model_copy(update={"reason": reason})
        interval = self._interval(gap, self.evidence.rng(purpose))
        classes = len(self.evidence.classes) - (self.evidence.task.out_of_scope is not None)
        unseen = 1 - len(np.unique(self.truth)) / classes if self.counted.averages_classes else 0.0
        return judge(
            known.model_copy(
                update={
                    "half_width": interval.half_width,
                    "unseen_share": unseen,
                    "guesses_rare_classes": None if interval.freer is None else names[interval.freer],
                }
            ),
            (interval.low, interval.high),
        )

    def wanted_margin(self) -> float:
        """As declared, or else a fifth of what the better model lacks of a perfect score, up to a limit."""
        lacking = 1 - np.nan_to_num(self.scores).max()
        return min(float(lacking) / 5, _LARGEST_MARGIN) if self._fixed_margin is None else self._fixed_margin

    @property
    def _fixed_margin(self) -> float | None:
        """A cost has units of its own, so only the spec can say what cost matters, and that says nothing of a share."""
        decision = self.evidence.settings.decision
        if (self.metric == "cost") == (decision.metric == "cost") and decision.margin:
            return decision.margin
        return 0.0 if self.metric == "cost" else None

    def _least_margin(self) -> float:
        if self._fixed_margin is not None:
            return 0.0
        return _MARGIN_ROWS * one_row(self.tally, self.counted, self._grouping) if len(self.truth) else _LARGEST_MARGIN

    def bootstrap(self) -> Floats:
        """Both scores (2 by resamples) on paired resamples of whole groups."""
        draws, seed = self.evidence.settings.resamples, self.evidence.conventions.bootstrap_seed
        rng, units = self.evidence.rng("bootstrap"), self.groups.max() + 1
        if self.metric in RANKING_METRICS:
            weights = (self._weights * bootstrap_counts(units, rng)[self.groups] for _ in range(draws))
            return np.array([[ranking.area(each) for ranking in self._rankings if ranking] for each in weights]).T
        if seed is None:
            return self.tally.bootstrap(self.counted, draws, rng)
        legacy, rows = np.random.RandomState(seed), len(self.truth)
        alone = replace(self, evidence=replace(self.evidence, groups=np.arange(rows))).tally
        drawn = (alone.kind_of_group[legacy.randint(0, rows, size=rows)] for _ in range(draws))
        return alone.redrawn(self.counted, (np.bincount(kinds, minlength=len(alone.repeats))[None] for kinds in drawn))

    @property
    def _weights(self) -> Floats:
        return np.ones(len(self.truth)) if self.weights is None else self.weights

    @cached_property
    def _grouping(self) -> Grouping | None:
        first, second = (model.predicted[self.rows] == self.truth for model in (self.pair.first, self.pair.second))
        return grouping_of(first, second, self.groups)

    @cached_property
    def _rankings(self) -> list[RocAuc | None]:
        scores = (model.score_for(self.evidence.task.positive) for model in (self.pair.first, self.pair.second))
        return [None if each is None else self.ranking(each[self.rows], self.truth) for each in scores]

    def _obstacle(self, gap: float | None) -> GapReason | None:
        if self.pair.broken:
            return "broken_model"
        if self.pair.alone:
            return "one_model"
        if self.metric in RANKING_METRICS and not all(self._rankings):
            return "no_scores"
        if count_groups(self.groups) < MIN_GROUPS:
            return "too_few_rows"
        if self.counted.averages_classes and np.count_nonzero(self.evidence.task.support) < 2:
            return "one_class"
        if gap is None:
            return "undefined"
        positive = self.truth == self.evidence.task.positive
        sides = [positive, ~positive] if self.metric in RANKING_METRICS else []
        if self.metric == "precision":
            sides = [model.predicted[self.rows] == self.evidence.task.positive for model in self.pair.models]
        elif self.metric in ("recall", "f1", "cost"):
            sides = [positive]
        return "too_few_rows" if any(count_groups(self.groups[side]) < _MIN_PER_SIDE for side in sides) else None

    def _interval(self, gap: float, rng: np.random.Generator) -> GapInterval:
        if self.metric not in RANKING_METRICS:
            return gap_interval(self.tally, self.counted, self.swaps, rng, self.pair.alpha, self._grouping)
        first, second = filter(None, self._rankings)
        below, above = first.gap_half_widths(second, self._weights, self.groups, self.pair.alpha)
        return GapInterval(gap - below, gap + above, (below + above) / 2)


def judge(gap: Gap, ci: Interval) -> Gap:
    """Give a measured gap its interval, and the verdict that follows."""
    low, high = map(float, ci)
    first, second = gap.pair
    winner = second if low > 0 else first if high < 0 else None
    supported = max(-low, high) + gap.unseen_share
    verdict = "different" if winner is not None else "equivalent" if supported < gap.margin else "inconclusive"
    return gap.model_copy(
        update={
            "ci": (low, high),
            "verdict": verdict,
            "winner": winner,
            "supported_margin": supported,
            "under_margin": winner is not None and supported < gap.margin,
        }
    )


@about("pair")
def deciding_comparison(evidence: Evidence, pair: Pair, metric: MetricName | None = None) -> Comparison:
    """The comparison that the decision rests on: the user's metric, under the expected traffic."""
    return under_weights(evidence, pair, metric or evidence.settings.decision.metric, evidence.task.weights)


@about("pair", weights=training_mix)
def on_training_mix(evidence: Evidence, pair: Pair, weights: Floats | None) -> Gap | None:
    return (
        None
        if weights is None or pair.alone
        else under_weights(evidence, pair, evidence.settings.decision.metric, weights).gap
    )


@about("pair", deciding=deciding_comparison)
def counterpart(evidence: Evidence, pair: Pair, deciding: Comparison) -> Gap | None:
    """Precision where recall decides, and the reverse. Either can be bought with the other."""
    other = _COUNTERPARTS.get(deciding.metric)
    return replace(deciding, metric=other).gap if other and not pair.alone else None


def under_weights(evidence: Evidence, pair: Pair, metric: MetricName, weights: Floats | None) -> Comparison:
    if weights is None:
        return Comparison(evidence, pair, metric)
    return Comparison(evidence, pair, metric, np.flatnonzero(weights), weights[weights > 0] / weights.mean())


@about("pair")
def against_guessing(evidence: Evidence, pair: Pair) -> Gap | None:
    """For a model alone, its lead over always answering with the commonest class."""
    if not pair.alone:
        return None
    commonest = np.full(len(evidence.truth), evidence.task.support.argmax())
    guess = Model(
        GUESSING if pair.first.name != GUESSING else f"{GUESSING}.", commonest, np.arange(len(evidence.classes))
    )
    # Guessing has no scores, and no precision on any other class.
    metric = evidence.settings.decision.metric
    metric = "balanced_accuracy" if metric in (*RANKING_METRICS, "f1", *_COUNTERPARTS) else metric
    return deciding_comparison(evidence, replace(pair, first=guess), metric).measure("guessing")
