"""Try each sensible configuration of post-processing, and keep the simplest that does about as well as the best."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from reportgen.decision.policy.constraints import EnsembleMember, affordable_share
from reportgen.diagnostics import fitting
from reportgen.diagnostics.comparison import Comparison
from reportgen.diagnostics.data.tiers import frequencies, has_tail
from reportgen.evidence import Evidence, Model
from reportgen.postprocessing.objective import Objective, WeightedScore
from reportgen.postprocessing.rules import PolicyRules
from reportgen.postprocessing.steps import (
    Cascade,
    DecisionThreshold,
    Ensemble,
    PriorCorrection,
    TemperatureScaling,
    confidence_in,
    log_odds,
)
from reportgen.spec.settings import MIN_TIERED_CLASSES
from reportgen.stats.arrays import Floats, Ints
from reportgen.stats.counts import class_counts
from reportgen.stats.means import proportion
from reportgen.stats.resampling import bootstrap_weights
from reportgen.stats.tally import Tally

# Few parameters are fitted, so the search uses a subsample: so many rows times classes, within these bounds on the
# rows, and never too few groups. The other rows are scored with the final policy.
_MAX_VALUES, _MIN_ROWS, _MAX_ROWS, _MIN_GROUPS = 2_000_000, 5000, 50_000, 100
# A more complex candidate must lead by this many standard errors.
_ONE_SIDED_Z = 1.645
# Bootstrap resamples for the standard error of a gap in a ranking metric.
_DRAWS = 30
# A cascade uses at most this share of its budget, since new rows may need the other models more often.
_MAX_ASKED = 0.9
# Among few classes, a class-prior correction is tried if the largest is this many times the smallest.
_MIN_IMBALANCE = 2


class PolicyConfig(NamedTuple):
    """Which `members` form the ensemble, and whether its predictions are `tuned` by class priors or a threshold."""

    members: tuple[int, ...] = (0,)
    cascade: bool = False
    tuned: bool = False


@dataclass(frozen=True)
class FittedConfig:
    """A configuration fitted on some rows. `output` is its predictions there or, for a ranking metric, its log odds.

    `utility` is its score less a penalty for its cost.
    """

    config: PolicyConfig
    rules: PolicyRules
    output: np.ndarray
    utility: float


@dataclass(frozen=True)
class SearchResult:
    """The configuration that won, with out-of-fold results on the `rows` that were searched.

    `out_of_fold` has the predictions and log odds of each fold's own choice. `tried` has each configuration's score and
    accuracy, leaving out those that break a constraint in some fold.
    """

    config: PolicyConfig
    rules: PolicyRules
    rows: Ints
    out_of_fold: tuple[Ints, Floats]
    tried: dict[PolicyConfig, tuple[float, float]]


@dataclass(frozen=True)
class PolicySearch:
    """Nested cross-validation over configurations.

    `comparison` scores the recommended model alone on the metric to raise, and `plain` are its rules with no
    post-processing.
    """

    comparison: Comparison
    members: Sequence[EnsembleMember]
    plain: PolicyRules
    constraints: Sequence[WeightedScore]

    @property
    def evidence(self) -> Evidence:
        return self.comparison.evidence

    @property
    def first(self) -> Model:
        return self.members[0].model

    @cached_property
    def configs(self) -> list[PolicyConfig]:
        """The configurations to try, from the simplest up. The baseline is simpler than a second model."""
        others = sorted(range(1, len(self.members)), key=lambda index: not self.members[index].model.words)
        ensembles = [(0, *sorted(extra)) for size in range(len(others) + 1) for extra in combinations(others, size)]
        tunings = [True] if self._by_ranking and self._can_tune else [False, True][: 1 + self._can_tune]
        return [
            PolicyConfig(members, cascade, tuned)
            for members, cascade, tuned in product(ensembles, (True, False), tunings)
            if (not cascade or any(self.members[index].price for index in members))
            and (members[1:] or (tuned and not self._by_ranking))
        ]

    def run(self) -> SearchResult | None:
        """Choose a configuration in each fold. The one that most folds choose is fitted again on all rows."""
        if not self.configs:
            return None
        folds, votes, size = self.evidence.folds[self._rows], Counter[PolicyConfig](), len(self._rows)
        predicted, odds = ({config: np.full(size, blank) for config in self.configs} for blank in (-1, 0.0))
        out_of_fold = np.full(size, -1), log_odds(self.plain.mixed(self._logits[:1]), 1)
        for fold in np.unique(folds):
            train, held_out = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            candidates = list(self._fitted(train, self.configs))
            for candidate in candidates:
                mixed = candidate.rules.mixed([self._logits[index][held_out] for index in candidate.config.members])
                predicted[candidate.config][held_out], odds[candidate.config][held_out] = (
                    candidate.rules.predict(mixed),
                    log_odds(mixed, 1),
                )
            votes[config := self._choose(candidates, train)] += 1
            if config in predicted:
                out_of_fold[0][held_out], out_of_fold[1][held_out] = predicted[config][held_out], odds[config][held_out]
        tried = {PolicyConfig(): self._scores(self.first)}
        for config in (config for config in self.configs if (predicted[config] >= 0).all()):
            tried[config] = self._scores(self._as_model(predicted[config], odds[config]))
        config = max([PolicyConfig(), *self.configs], key=votes.__getitem__)
        final = next(self._fitted(np.arange(size), [config] if config in predicted else []), None)
        return SearchResult(
            final.config if final else PolicyConfig(),
            final.rules if final else self.plain,
            self._rows,
            out_of_fold,
            tried,
        )

    def _as_model(self, predicted: Ints, odds: Floats) -> Model:
        whole = np.full(len(self.evidence.truth), -1), np.zeros(len(self.evidence.truth))
        whole[0][self._rows], whole[1][self._rows] = predicted, odds
        return fitting.with_predictions(self.first, "", *whole)

    def _scores(self, model: Model, train: Ints | slice = slice(None)) -> tuple[float, float]:
        """The model's score on the metric, and its accuracy."""
        objective, rows = self._objective.take(train), self._rows[train]
        weights, predicted = objective.measures[0].weights, model.predicted[rows]
        if self._by_ranking and (odds := model.score_for(self.evidence.task.positive)) is not None:
            score = self.comparison.scorer.prepare(objective.truth, odds[rows])(weights)
        else:
            score = float(self.comparison.formula(*class_counts(objective.truth, predicted, objective.size, weights)))
        return score, proportion(predicted == objective.truth, weights)

    def _fitted(self, train: Ints, configs: Sequence[PolicyConfig]) -> Iterator[FittedConfig]:
        """Fit each configuration, and yield those that meet the constraints."""
        objective, logits, rows = (
            self._objective.take(train),
            [values[train] for values in self._logits],
            self._rows[train],
        )
        scaled = [member.scaling.refitted(rows) if member.scaling else TemperatureScaling() for member in self.members]
        for untuned in dict.fromkeys(config._replace(tuned=False) for config in configs):
            member_logits = [logits[index] for index in untuned.members]
            members = [self.members[index] for index in untuned.members]
            max_asked = affordable_share(self.evidence, members)
            rules = self._ensemble_rules(
                untuned, [scaled[index] for index in untuned.members], member_logits, objective, max_asked
            )
            asked = float(rules.asks(member_logits[0]).mean())
            if asked > max_asked or not asked:
                continue
            mixed = rules.mixed(member_logits)
            for config in (config for config in configs if config._replace(tuned=False) == untuned):
                fitted = self._tuned_rules(rules, mixed, objective, rows) if config.tuned else rules
                score = objective.of(output := fitted.predict(mixed))
                if np.isfinite(score) and self._by_ranking:
                    output = log_odds(mixed, self._positive)
                    score = self.comparison.scorer.prepare(objective.truth, output)(objective.measures[0].weights)
                if np.isfinite(score):
                    yield FittedConfig(config, fitted, output, score - self._cost_penalty(untuned, asked))

    def _ensemble_rules(
        self,
        untuned: PolicyConfig,
        temperatures: list[TemperatureScaling],
        logits: list[Floats],
        objective: Objective,
        max_asked: float,
    ) -> PolicyRules:
        average = Ensemble() if untuned.members[1:] else None
        rules = self.plain.model_copy(update={"temperatures": temperatures, "average": average, "cut": None})
        if not untuned.cascade:
            return rules
        first_correct, ensemble_correct = (
            objective.outputs[values.argmax(axis=1)] == objective.truth for values in (logits[0], rules.mixed(logits))
        )
        confidence = confidence_in(temperatures[0].apply(logits[0]), logits[0].argmax(axis=1))
        price = 0.0 if self.comparison.definition.unit.perfect is None else self._cost_penalty(untuned, 1)
        return rules.model_copy(
            update={"cascade": Cascade.fit(confidence, first_correct, ensemble_correct, price, _MAX_ASKED * max_asked)}
        )

    def _tuned_rules(self, rules: PolicyRules, mixed: Floats, objective: Objective, rows: Ints) -> PolicyRules:
        if len(self.plain.classes) == 2:
            return rules.model_copy(update={"cut": DecisionThreshold.fit(mixed, self._positive, objective)})
        evidence = self.evidence
        counts = (
            evidence.training.counts if evidence.training else np.bincount(objective.truth, minlength=objective.size)
        )
        # Half a row is added to each class (Jeffreys' prior), so that none has a frequency of 0.
        adjustment = PriorCorrection.fit(mixed, counts[self.first.outputs] + 0.5, objective)
        return rules.model_copy(update={"adjustment": adjustment})

    def _choose(self, candidates: list[FittedConfig], train: Ints) -> PolicyConfig:
        """The simplest configuration that is not clearly worse than the best. Held-out rows then judge it."""
        best = max(candidates, key=lambda candidate: candidate.utility, default=None)
        if best is None or best.utility <= self._scores(self.first, train)[0]:
            return PolicyConfig()
        close = (
            candidate
            for candidate in candidates
            if candidate is best
            or best.utility - candidate.utility <= _ONE_SIDED_Z * self._standard_error(candidate, best, train)
        )
        return next(close).config

    def _standard_error(self, one: FittedConfig, other: FittedConfig, train: Ints) -> float:
        objective, groups = self._objective.take(train), self.evidence.groups[self._rows[train]]
        weights = objective.measures[0].weights
        if not self._by_ranking:
            predicted = (objective.outputs[candidate.output] for candidate in (one, other))
            tally = Tally.of(objective.truth, *predicted, groups=groups, classes=objective.size, weights=weights)
            return tally.jackknife_variance(self.comparison.formula) ** 0.5
        rng = self.evidence.rng("search")
        rankings = [self.comparison.scorer.prepare(objective.truth, candidate.output) for candidate in (one, other)]
        drawn = (weights * bootstrap_weights(groups, rng) for _ in range(_DRAWS))
        return float(np.nanstd([rankings[0](resample) - rankings[1](resample) for resample in drawn]))

    def _cost_penalty(self, untuned: PolicyConfig, asked: float) -> float:
        """Each doubling of what a row costs must earn half the margin. A model of unknown cost doubles it."""
        extra = sum(1.0 if (price := self.members[index].price) is None else price for index in untuned.members[1:])
        return float(self._margin / 2 * np.log2(1 + asked * extra))

    @cached_property
    def _margin(self) -> float:
        return self.comparison.nominal_margin()

    @cached_property
    def _by_ranking(self) -> bool:
        return self.comparison.definition.reads == "ranking"

    @cached_property
    def _can_tune(self) -> bool:
        """Whether there is a threshold to move, or classes that differ enough in size for a class-prior correction."""
        counts = frequencies(self.evidence)[self.first.outputs]
        if len(counts) == 2:
            return len(self.evidence.classes) == 2
        return (
            has_tail(counts)
            if len(counts) >= MIN_TIERED_CLASSES
            else bool(counts.max() >= _MIN_IMBALANCE * counts.min())
        )

    @cached_property
    def _positive(self) -> int:
        return int(self.first.outputs[1] == self.evidence.task.positive)

    @cached_property
    def _rows(self) -> Ints:
        groups, most = self.evidence.groups, np.clip(_MAX_VALUES / len(self.plain.classes), _MIN_ROWS, _MAX_ROWS)
        order = self.evidence.rng("searched rows").permutation(groups.max() + 1)
        size = max(int(np.searchsorted(np.cumsum(np.bincount(groups)[order]), most)) + 1, _MIN_GROUPS)
        return np.flatnonzero(np.isin(groups, order[:size]))

    @cached_property
    def _logits(self) -> list[Floats]:
        size = len(self.plain.classes)
        outputs = (fitting.output_of(member.model, self.first) for member in self.members)
        return [output.logits(self._rows, size).astype(float if size == 2 else np.float32) for output in outputs]

    @cached_property
    def _objective(self) -> Objective:
        metric = fitting.threshold_metric(self.evidence) if self._by_ranking else self.comparison.metric
        return fitting.objective_of(fitting.score_alone(self.evidence, self.first, metric), *self.constraints).take(
            self._rows
        )
