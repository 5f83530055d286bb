"""Compare two models on any rows, under any weights and by any metric."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from reportgen.diagnostics.about import about
from reportgen.diagnostics.data.traffic import training_mix
from reportgen.diagnostics.gap import GapReason, ScoreGap
from reportgen.evidence import Evidence, Model, Pair
from reportgen.stats.arrays import Floats, Ints
from reportgen.stats.counts import CountFormula
from reportgen.stats.means import count_groups
from reportgen.stats.metrics import METRICS, Metric, MetricName
from reportgen.stats.resampling import renumber
from reportgen.stats.scorers import CountScorer, PairedSample, Scorer
from reportgen.stats.softmax import Scores

GUESSING = "the commonest class"
# No gap is tested on fewer independent groups, or with fewer than half as many among the rows that a metric requires.
MIN_GROUPS = 20
# Enough for the interval's ends to be within about 2% of where endless permutations would put them.
PERMUTATIONS = 2000
# The default margin is this share of what the better model lacks of a perfect score, up to a limit.
_MARGIN_SHARE, _MAX_MARGIN = 0.2, 0.02
# An interval is at least three rows wide, so a margin of four lets a model's own copy pass.
_MARGIN_ROWS = 4


@dataclass(frozen=True)
class Comparison:
    """A pair of models on some `rows`, by default all. `weights` has one for each of those rows, and averages 1.

    `miss_factor` multiplies the declared cost of a miss.
    """

    evidence: Evidence
    pair: Pair
    metric: MetricName
    rows: Ints | slice = field(default_factory=lambda: slice(None))
    weights: Floats | None = None
    miss_factor: float = 1.0
    permutations: int = PERMUTATIONS

    @property
    def definition(self) -> Metric:
        return METRICS[self.metric]

    @cached_property
    def scorer(self) -> Scorer:
        options = self.evidence.metric_options
        return self.definition.scorer(replace(options, miss_cost=options.miss_cost * self.miss_factor))

    @property
    def formula(self) -> CountFormula:
        if not isinstance(self.scorer, CountScorer):
            raise TypeError(f"{self.metric} is not a function of per-class counts")
        return self.scorer.formula

    @cached_property
    def sample(self) -> PairedSample:
        """A model without the output that the metric reads has no values."""
        evidence, rows, models = self.evidence, self.rows, (self.pair.first, self.pair.second)
        outputs = [model.values_for(self.scorer, evidence.truth) for model in self.pair.models]
        first, second = (np.empty(0) if values is None else values[rows] for values in (outputs[0], outputs[-1]))
        predicted, groups = (models[0].predicted[rows], models[1].predicted[rows]), renumber(evidence.groups[rows])
        classes = len(evidence.classes) + 1
        return PairedSample(evidence.truth[rows], predicted, (first, second), groups, classes, self.weights)

    @cached_property
    def scores(self) -> Floats:
        """Both models' scores, each NaN where it has no value."""
        sample = self.sample
        if all(map(len, sample.values)):
            return self.scorer.scores(sample)
        scorers = (self.scorer.prepare(sample.truth, values) if len(values) else None for values in sample.values)
        return np.array([score(sample.sample_weight) if score else np.nan for score in scorers])

    @cached_property
    def gap(self) -> ScoreGap:
        return self.test("gap")

    def by(self, metric: MetricName) -> Comparison:
        """The same comparison by another metric. Two metrics of the predictions share their counts."""
        if metric == self.metric:
            return self
        other = replace(self, metric=metric)
        if self.definition.reads == other.definition.reads == "predictions":
            vars(other)["sample"] = self.sample
        return other

    def untested(self) -> ScoreGap:
        """The scores and their gap, with no interval."""
        first, second = (None if np.isnan(score) else float(score) for score in self.scores)
        return ScoreGap(
            pair=self.pair.names,
            metric=self.metric,
            rows=len(self.sample.truth),
            scores=dict(zip(self.pair.names, (first, second), strict=False)),
            gap=None if first is None or second is None or self.pair.alone else second - first,
            margin=max(self.nominal_margin(), self._min_margin()),
        )

    def test(self, purpose: str, *, with_interval: bool = True) -> ScoreGap:
        """The gap with its interval and verdict. `purpose` names the stream of random numbers."""
        gap, task = self.untested(), self.evidence.task
        if (reason := self._obstacle(gap.gap)) or not with_interval:
            return gap.model_copy(update={"reason": reason or "many_slices"})
        interval = self.scorer.interval(self.sample, self.pair.alpha, self.permutations, self.evidence.rng(purpose))
        classes = len(task.classes) - (task.out_of_scope is not None)
        seen = len(np.unique(self.sample.truth)) if self.definition.averages_classes else classes
        freer = None if interval.guesses_rare is None else gap.pair[interval.guesses_rare]
        details = {"half_width": interval.half_width, "unseen_share": 1 - seen / classes, "guesses_rare_classes": freer}
        return gap.model_copy(update=details).with_interval(interval.low, interval.high, self.pair.alpha)

    def nominal_margin(self) -> float:
        """The declared margin or the default one, before it is raised to what so few rows could show."""
        if self._fixed_margin is not None:
            return self._fixed_margin
        shortfall = (self.definition.unit.perfect or 0) - np.nan_to_num(self.scores).max()
        return min(float(shortfall) * _MARGIN_SHARE, _MAX_MARGIN)

    def bootstrap(self) -> Floats:
        """Both models' scores, as 2 by resamples, on paired resamples of whole groups."""
        draws, seed = self.evidence.settings.resamples, self.evidence.conventions.bootstrap_seed
        if seed is None or not isinstance(self.scorer, CountScorer):
            return self.scorer.bootstrap(self.sample, draws, self.evidence.rng("bootstrap"))
        # A protocol's seed resamples single rows, with NumPy's legacy generator.
        legacy, rows = np.random.RandomState(seed), len(self.sample.truth)
        tally = replace(self.sample, groups=np.arange(rows)).tally
        drawn = (tally.pattern_of_group[legacy.randint(0, rows, size=rows)] for _ in range(draws))
        repeats = (np.bincount(patterns, minlength=len(tally.repeats))[None] for patterns in drawn)
        return tally.resampled_scores(self.formula, repeats)

    @property
    def _fixed_margin(self) -> float | None:
        """The declared margin applies to metrics in the deciding metric's unit. Some units have no default."""
        unit, declared = self.definition.unit, self.evidence.settings.decision.margin
        if declared and unit is self.evidence.metric.unit:
            return declared
        return 0.0 if unit.perfect is None else None

    def _min_margin(self) -> float:
        if self._fixed_margin is not None:
            return 0.0
        return _MARGIN_ROWS * self.scorer.row_effect(self.sample) if len(self.sample.truth) else _MAX_MARGIN

    def _obstacle(self, gap: float | None) -> GapReason | None:
        sample = self.sample
        if self.pair.broken:
            return "broken_model"
        if self.pair.alone:
            return "one_model"
        if len(sample.truth) and not all(map(len, sample.values)):
            return "no_scores"
        if count_groups(sample.groups) < MIN_GROUPS:
            return "too_few_rows"
        if self.definition.averages_classes and np.count_nonzero(self.evidence.task.support) < 2:
            return "one_class"
        if gap is None:
            return "undefined"
        sizes = (count_groups(sample.groups[rows]) for rows in self.scorer.required_rows(sample))
        return "too_few_rows" if any(size < MIN_GROUPS / 2 for size in sizes) else None


def weighted_comparison(evidence: Evidence, pair: Pair, metric: MetricName, weights: Floats | None) -> Comparison:
    """`weights` has one for every row of the evidence. Rows without weight are left out."""
    if weights is None:
        return Comparison(evidence, pair, metric)
    return Comparison(evidence, pair, metric, np.flatnonzero(weights), weights[weights > 0] / weights.mean())


@about("pair")
def deciding_comparison(evidence: Evidence, pair: Pair, metric: MetricName | None = None) -> Comparison:
    """The comparison that the decision rests on: the user's metric, under the task's weights."""
    return weighted_comparison(evidence, pair, metric or evidence.settings.decision.metric, evidence.task.weights)


@about("pair", weights=training_mix)
def on_training_mix(evidence: Evidence, pair: Pair, weights: Floats | None) -> ScoreGap | None:
    """The gap with the classes as frequent as in training, where that differs from these rows."""
    if weights is None or pair.alone:
        return None
    return weighted_comparison(evidence, pair, evidence.settings.decision.metric, weights).gap


@about("pair", deciding=deciding_comparison)
def counterpart(evidence: Evidence, pair: Pair, deciding: Comparison) -> ScoreGap | None:
    """The gap in precision where recall decides, and the reverse, since either can be traded for the other."""
    other = deciding.definition.counterpart
    return deciding.by(other).gap if other and not pair.alone else None


@about("pair")
def against_guessing(evidence: Evidence, pair: Pair) -> ScoreGap | None:
    """For a single model, its lead over always predicting the commonest class, or each class's share of the rows."""
    if not pair.alone:
        return None
    task, size = evidence.task, len(evidence.truth)
    shares = Scores(
        np.bincount(task.truth, task.weights, len(task.classes))[None].astype(float), np.zeros(size, np.intp)
    )
    guess = Model(
        GUESSING if pair.first.name != GUESSING else f"{GUESSING}.",
        np.full(size, task.support.argmax()),
        np.arange(len(task.classes)),
        scores=shares.as_probabilities() if evidence.metric.reads == "probabilities" else None,
    )
    # Guessing ranks no rows, and has no precision on any other class.
    formula = evidence.metric.formula
    applies = evidence.metric.reads != "ranking" and not (formula and formula.only_class is not None)
    comparison = deciding_comparison(evidence, replace(pair, first=guess), None if applies else "balanced_accuracy")
    return comparison.test("guessing")
