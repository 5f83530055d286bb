"""Try each sensible combination of remedies, and keep the simplest that does about as well as the best."""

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

# A few numbers are fitted, so rows beyond these add only time. They are judged, under the policy itself.
_MAX_VALUES, _MIN_ROWS, _MAX_ROWS = 2_000_000, 5000, 50_000
# A more complex candidate must lead by this many standard errors.
_SHOWN = 1.645
_DRAWS = 30
# A cascade keeps clear of its limit, since other rows will ask a little more or less.
_MAX_ASKED = 0.9


class PolicyConfig(NamedTuple):
    """The `members` that are averaged, and whether the answers are `tuned`: adjusted for frequency, or cut."""

    members: tuple[int, ...] = (0,)
    cascade: bool = False
    tuned: bool = False


@dataclass(frozen=True)
class Candidate:
    """Fitted on some rows. `output` is its answers there or, for a metric of the ranking, its odds."""

    shape: PolicyConfig
    rules: PolicyRules
    output: np.ndarray
    worth: float


@dataclass(frozen=True)
class SearchResult:
    """`chosen` holds the answers and odds of `rows`, and `tried` each shape's score and accuracy: all cross-fitted.

    A shape that breaks a limit in some fold is not among them.
    """

    shape: PolicyConfig
    rules: PolicyRules
    rows: Ints
    chosen: tuple[Ints, Floats]
    tried: dict[PolicyConfig, tuple[float, float]]


@dataclass(frozen=True)
class PolicySearch:
    """`judged` is the recommended model alone, on the metric to raise. `plain` are its rules with no remedy."""

    judged: Comparison
    team: Sequence[EnsembleMember]
    plain: PolicyRules
    limits: Sequence[WeightedScore]

    @property
    def evidence(self) -> Evidence:
        return self.judged.evidence

    @property
    def first(self) -> Model:
        return self.team[0].model

    @cached_property
    def shapes(self) -> list[PolicyConfig]:
        """From the simplest up. The baseline is simpler than a second model."""
        others = sorted(range(1, len(self.team)), key=lambda at: not self.team[at].model.words)
        teams = [(0, *sorted(extra)) for size in range(len(others) + 1) for extra in combinations(others, size)]
        tunings = [True] if self._ranks and self._can_tune else [False, True][: 1 + self._can_tune]
        return [
            PolicyConfig(members, cascade, tuned)
            for members, cascade, tuned in product(teams, (True, False), tunings)
            if (not cascade or any(self.team[at].price for at in members))
            and (members[1:] or (tuned and not self._ranks))
        ]

    def run(self) -> SearchResult | None:
        """The shape that most folds choose is fitted again on all rows."""
        if not self.shapes:
            return None
        folds, votes, size = self.evidence.folds[self._rows], Counter[PolicyConfig](), len(self._rows)
        answers, odds = ({shape: np.full(size, each) for shape in self.shapes} for each in (-1, 0.0))
        chosen = np.full(size, -1), log_odds(self.plain.mixed(self._logits[:1]), 1)
        for fold in np.unique(folds):
            fit, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            candidates = list(self._fitted(fit, self.shapes))
            for each in candidates:
                mixed = each.rules.mixed([self._logits[at][held] for at in each.shape.members])
                answers[each.shape][held], odds[each.shape][held] = each.rules.answers(mixed), log_odds(mixed, 1)
            votes[shape := self._choose(candidates, fit)] += 1
            if shape in answers:
                chosen[0][held], chosen[1][held] = answers[shape][held], odds[shape][held]
        tried = {PolicyConfig(): self._scores(self.first)}
        for shape in (each for each in self.shapes if (answers[each] >= 0).all()):
            tried[shape] = self._scores(self._answering(answers[shape], odds[shape]))
        shape = max([PolicyConfig(), *self.shapes], key=votes.__getitem__)
        final = next(self._fitted(np.arange(size), [shape] if shape in answers else []), None)
        return SearchResult(
            final.shape if final else PolicyConfig(), final.rules if final else self.plain, self._rows, chosen, tried
        )

    def _answering(self, answers: Ints, odds: Floats) -> Model:
        whole = np.full(len(self.evidence.truth), -1), np.zeros(len(self.evidence.truth))
        whole[0][self._rows], whole[1][self._rows] = answers, odds
        return fitting.answering(self.first, "", *whole)

    def _scores(self, model: Model, fit: Ints | slice = slice(None)) -> tuple[float, float]:
        """On the metric, and in accuracy."""
        goal, rows = self._goal.take(fit), self._rows[fit]
        weights, predicted = goal.measures[0].weights, model.predicted[rows]
        if self._ranks and (odds := model.score_for(self.evidence.task.positive)) is not None:
            score = self.judged.scorer.prepare(goal.truth, odds[rows])(weights)
        else:
            score = float(self.judged.formula(*class_counts(goal.truth, predicted, goal.size, weights)))
        return score, proportion(predicted == goal.truth, weights)

    def _fitted(self, fit: Ints, shapes: Sequence[PolicyConfig]) -> Iterator[Candidate]:
        """Those that keep within the limits."""
        goal, logits, rows = self._goal.take(fit), [each[fit] for each in self._logits], self._rows[fit]
        scaled = [each.scaling.refitted(rows) if each.scaling else TemperatureScaling() for each in self.team]
        for mix in dict.fromkeys(shape._replace(tuned=False) for shape in shapes):
            own, team = [logits[at] for at in mix.members], [self.team[at] for at in mix.members]
            room = affordable_share(self.evidence, team)
            rules = self._mixing(mix, [scaled[at] for at in mix.members], own, goal, room)
            asked = float(rules.asks(own[0]).mean())
            if asked > room or not asked:
                continue
            mixed = rules.mixed(own)
            for shape in (each for each in shapes if each._replace(tuned=False) == mix):
                fitted = self._tuning(rules, mixed, goal, rows) if shape.tuned else rules
                score = goal.of(output := fitted.answers(mixed))
                if np.isfinite(score) and self._ranks:
                    output = log_odds(mixed, self._positive)
                    score = self.judged.scorer.prepare(goal.truth, output)(goal.measures[0].weights)
                if np.isfinite(score):
                    yield Candidate(shape, fitted, output, score - self._price(mix, asked))

    def _mixing(
        self,
        mix: PolicyConfig,
        temperatures: list[TemperatureScaling],
        logits: list[Floats],
        goal: Objective,
        room: float,
    ) -> PolicyRules:
        average = Ensemble() if mix.members[1:] else None
        rules = self.plain.model_copy(update={"temperatures": temperatures, "average": average, "cut": None})
        if not mix.cascade:
            return rules
        alone, asked = (goal.outputs[each.argmax(axis=1)] == goal.truth for each in (logits[0], rules.mixed(logits)))
        confidence = confidence_in(temperatures[0].apply(logits[0]), logits[0].argmax(axis=1))
        price = 0.0 if self.judged.definition.unit.perfect is None else self._price(mix, 1)
        return rules.model_copy(update={"cascade": Cascade.fit(confidence, alone, asked, price, _MAX_ASKED * room)})

    def _tuning(self, rules: PolicyRules, mixed: Floats, goal: Objective, rows: Ints) -> PolicyRules:
        if len(self.plain.classes) == 2:
            return rules.model_copy(update={"cut": DecisionThreshold.fit(mixed, self._positive, goal)})
        evidence = self.evidence
        counts = evidence.training.counts if evidence.training else np.bincount(goal.truth, minlength=goal.size)
        adjustment = PriorCorrection.fit(mixed, counts[self.first.outputs] + 0.5, goal)
        return rules.model_copy(update={"adjustment": adjustment})

    def _choose(self, candidates: list[Candidate], fit: Ints) -> PolicyConfig:
        """Whether any is better than the model as it is, only the rows that are held out can say."""
        best = max(candidates, key=lambda each: each.worth, default=None)
        if best is None or best.worth <= self._scores(self.first, fit)[0]:
            return PolicyConfig()
        close = (c for c in candidates if c is best or best.worth - c.worth <= _SHOWN * self._noise(c, best, fit))
        return next(close).shape

    def _noise(self, one: Candidate, other: Candidate, fit: Ints) -> float:
        goal, groups = self._goal.take(fit), self.evidence.groups[self._rows[fit]]
        weights = goal.measures[0].weights
        if not self._ranks:
            answers = (goal.outputs[each.output] for each in (one, other))
            tally = Tally.of(goal.truth, *answers, groups=groups, classes=goal.size, weights=weights)
            return tally.jackknife_variance(self.judged.formula) ** 0.5
        rng, rankings = (
            self.evidence.rng("search"),
            [self.judged.scorer.prepare(goal.truth, c.output) for c in (one, other)],
        )
        drawn = (weights * bootstrap_weights(groups, rng) for _ in range(_DRAWS))
        return float(np.nanstd([rankings[0](each) - rankings[1](each) for each in drawn]))

    def _price(self, mix: PolicyConfig, asked: float) -> float:
        """Each doubling of what a row costs must earn half the margin. A model of unknown cost doubles it."""
        extra = sum(1.0 if (price := self.team[at].price) is None else price for at in mix.members[1:])
        return float(self._margin / 2 * np.log2(1 + asked * extra))

    @cached_property
    def _margin(self) -> float:
        return self.judged.nominal_margin()

    @cached_property
    def _ranks(self) -> bool:
        return self.judged.definition.reads == "ranking"

    @cached_property
    def _can_tune(self) -> bool:
        """Classes of about one size leave nothing to adjust for."""
        counts = frequencies(self.evidence)[self.first.outputs]
        if len(counts) == 2:
            return len(self.evidence.classes) == 2
        return has_tail(counts) if len(counts) >= MIN_TIERED_CLASSES else bool(counts.max() >= 2 * counts.min())

    @cached_property
    def _positive(self) -> int:
        return int(self.first.outputs[1] == self.evidence.task.positive)

    @cached_property
    def _rows(self) -> Ints:
        groups, most = self.evidence.groups, np.clip(_MAX_VALUES / len(self.plain.classes), _MIN_ROWS, _MAX_ROWS)
        order = self.evidence.rng("searched rows").permutation(groups.max() + 1)
        size = max(int(np.searchsorted(np.cumsum(np.bincount(groups)[order]), most)) + 1, 100)
        return np.flatnonzero(np.isin(groups, order[:size]))

    @cached_property
    def _logits(self) -> list[Floats]:
        size = len(self.plain.classes)
        outputs = (fitting.output_of(each.model, self.first) for each in self.team)
        return [each.logits(self._rows, size).astype(float if size == 2 else np.float32) for each in outputs]

    @cached_property
    def _goal(self) -> Objective:
        metric = fitting.threshold_metric(self.evidence) if self._ranks else self.judged.metric
        return fitting.objective_of(fitting.score_alone(self.evidence, self.first, metric), *self.limits).take(
            self._rows
        )
