"""What is true of a population. The figures are computed here, and not by the product."""

import tempfile
from copy import copy
from functools import cache
from pathlib import Path

import numpy as np
from scipy import special
from sklearn.metrics import average_precision_score, precision_recall_curve, roc_auc_score

from benchmarks.verdicts.memos.population import NOISE_AXES, Answers
from reportgen.inputs import Inputs
from reportgen.spec import load_spec
from reportgen.stats.metrics import METRICS

# ruff: noqa: B019  (a Truth lives as long as the process that measures its population)

_BINS = 15
# Confidence is computed at temperatures this far apart, on a log scale, and interpolated between them.
_STEP = 0.04


class Truth:
    """`weights` make the rows stand for another mix. A lead is over the other of the two `names`."""

    def __init__(self, population, weights=None):
        self.population, self.truth = population, population.truth
        weights = population.weights if weights is None else weights
        self.weights = np.ones(len(self.truth)) if weights is None else weights
        self.outputs = dict(zip(population.names, population.outputs, strict=True))
        self.names = population.names
        decision = population.spec.get("decision", {})
        self.metric, self.declared_margin = decision.get("metric", "macro_f1"), decision.get("margin")
        self.positive = self.label(decision["positive"]) if "positive" in decision else 1
        self.costs = population.spec.get("gate", {}).get("costs")
        self.everywhere = np.ones(len(self.truth), bool)

    def __hash__(self):
        return id(self.weights)

    def __eq__(self, other):
        """Views of one truth share what has been computed."""
        return self.weights is other.weights

    def about(self, names):
        view = copy(self)
        view.names = tuple(names)
        return view

    def other(self, name):
        return next(other for other in self.names if other != name)

    @property
    def traffic(self):
        """The rows as they will come in use."""
        return self if self.population.traffic is None else self._traffic().about(self.names)

    @property
    def test(self):
        return self._test().about(self.names)

    @cache
    def _traffic(self):
        return Truth(self.population, (self.population.traffic / np.bincount(self.truth))[self.truth])

    @cache
    def _test(self):
        return Truth(self.population.test)

    def label(self, name):
        return self.population.labels.index(name) if name in self.population.labels else len(self.population.labels)

    def mean(self, values, rows=slice(None)):
        return float(np.average(values[rows], weights=self.weights[rows])) if len(values[rows]) else np.nan

    # Answers

    @cache
    def predicted(self, name):
        if name == "baseline":
            return self.baseline(self.population.training)
        outputs = self.outputs[name]
        return outputs.predicted if isinstance(outputs, Answers) else outputs.argmax(1)

    def baseline(self, training):
        """The answers of the product's baseline, trained on that table."""
        rows = np.arange(len(self.truth))
        with tempfile.TemporaryDirectory() as folder:
            spec = self.population.but(training=training).write(Path(folder), rows, rows, np.random.default_rng(0))
            return Inputs.open(load_spec(spec)).evidence().extras["baseline"].predicted

    @cache
    def right(self, name):
        return self.predicted(name) == self.truth

    def accuracy(self, name, rows=slice(None)):
        return self.mean(self.right(name), rows)

    def accuracy_lead(self, name, rows=slice(None)):
        return self.accuracy(name, rows) - self.accuracy(self.other(name), rows)

    def by_class(self, predicted, rows=slice(None)):
        """Each class's true rows, hits and predictions."""
        truth, predicted, weights = self.truth[rows], predicted[rows], self.weights[rows]
        size = len(self.population.labels) + 2
        return (
            np.bincount(truth, weights, size),
            np.bincount(truth, weights * (truth == predicted), size),
            np.bincount(predicted % size, weights, size),
        )

    def score_of(self, predicted, metric, rows=slice(None)):
        true, hits, guesses = self.by_class(predicted, rows)
        seen, positive = true > 0, self.positive
        return {
            "accuracy": lambda: hits.sum() / true.sum(),
            "macro_f1": lambda: np.mean(2 * hits[seen] / (true + guesses)[seen]),
            "balanced_accuracy": lambda: np.mean(hits[seen] / true[seen]),
            "precision": lambda: hits[positive] / max(guesses[positive], 1e-9),
            "recall": lambda: hits[positive] / true[positive],
            "f1": lambda: 2 * hits[positive] / (true + guesses)[positive],
            "cost": lambda: (
                -np.dot([self.costs["miss"], self.costs["false_alarm"]], (true - hits)[[positive, 1 - positive]])
                / true.sum()
            ),
        }[metric]()

    def rank_score(self, odds, metric, rows=slice(None)):
        arguments, weights = (self.truth[rows] == self.positive, odds[rows]), self.weights[rows]
        if metric == "recall_at_precision":
            precision, recall, _ = precision_recall_curve(*arguments, sample_weight=weights)
            return recall[precision >= self.population.spec["decision"].get("required_precision", 0.9)].max()
        return (roc_auc_score if metric == "auc" else average_precision_score)(*arguments, sample_weight=weights)

    def odds(self, name):
        """Of the positive class, where there are two."""
        return self.outputs[name][:, self.positive] - self.outputs[name][:, 1 - self.positive]

    def score_on(self, name, metric, rows):
        if METRICS[metric].reads == "ranking":
            return self.rank_score(self.odds(name), metric, rows)
        return self.score_of(self.predicted(name), metric, rows)

    @cache
    def score(self, name, metric=None):
        return float(self.score_on(name, metric or self.metric, self.everywhere))

    def lead(self, name, metric=None):
        return round(self.score(name, metric) - self.score(self.other(name), metric), 9)

    @cache
    def least_cost(self, name, miss_factor):
        order = np.argsort(self.odds(name))
        misses, alarms = ((self.weights * (self.truth == label))[order] for label in (self.positive, 1 - self.positive))
        costs = miss_factor * self.costs["miss"] * misses.cumsum() + self.costs["false_alarm"] * (
            alarms.sum() - alarms.cumsum()
        )
        return costs.min() / self.weights.sum()

    @cache
    def recipe(self, name):
        """The mean score of its runs."""
        runs = self.population.runs[self.population.names.index(name)]
        return np.mean([self.score_of(run.argmax(1), self.metric) for run in runs])

    # Confidence

    def confidence(self, name, temperature=None):
        if isinstance(outputs := self.outputs[name], Answers):
            return outputs.confidence
        step, part = divmod(np.log(temperature or 1) / _STEP, 1)
        low, high = (self._log_odds(name, int(step) + offset) for offset in (0, int(part > 0)))
        return special.expit(low + part * (high - low))

    @cache
    def _log_odds(self, name, step):
        logits = self.outputs[name] / np.float32(np.exp(step * _STEP))
        rows, top = np.arange(len(logits)), self.predicted(name)
        rest = np.exp(np.maximum(logits - logits[rows, top, None], -80))
        rest[rows, top] = 0
        return -np.log(rest.sum(1), dtype=float)

    @cache
    def ece(self, name, temperature=None):
        confidence = self.confidence(name, temperature)
        bins = np.minimum((confidence * _BINS).astype(int), _BINS - 1)
        return np.abs(np.bincount(bins, self.weights * (confidence - self.right(name)))).sum() / self.weights.sum()

    # Slices

    @cache
    def sides(self, axis, name):
        """The rows of a slice, and the others. Both are like all rows where the axis is noise."""
        if axis in NOISE_AXES:
            return self.everywhere, self.everywhere
        inside = self.population.columns[axis] == name
        return inside, ~inside

    @cache
    def accuracy_in(self, name, axis, slice):
        return self.accuracy(name, self.sides(axis, slice)[0])

    @cache
    def saying(self, words):
        return np.array([f" {words} " in f" {text} " for text in self.population.columns["text"]])

    def meeting(self, conditions):
        """The rows of a discovered slice."""
        parts = [
            self.saying(condition.words) if condition.words else self.sides(condition.axis, condition.slice)[0]
            for condition in conditions
        ]
        return np.logical_and.reduce(parts)

    def within_classes(self, values, inside):
        """How much higher the values are inside than on other rows of the same class."""
        sizes = np.bincount(self.truth)[self.truth]
        side, outcome = (
            column - np.bincount(self.truth, column)[self.truth] / sizes for column in (1.0 * inside, values)
        )
        return float(side @ outcome / max(side @ side, 1e-9))

    # The decision

    @property
    def margin(self):
        if self.metric == "cost":
            return self.declared_margin or 1e-9
        return self.declared_margin or min(0.02, (1 - max(map(self.score, self.population.names))) / 5)

    def meets(self, name, requirement):
        declared = self.population.spec.get("models", {}).get(name, {})
        match requirement.kind:
            case "latency" | "cost":
                return declared["latency_ms" if requirement.kind == "latency" else "cost_per_1k"] <= requirement.limit
            case "property":
                return requirement.name in declared.get("properties", ())
            case "ece":
                return self.ece(name) <= requirement.limit
        return self.accuracy(name, self.part(requirement)) >= requirement.limit

    def part(self, about):
        """The rows that a requirement or a clause of the check is about."""
        if about.kind == "class":
            return self.truth == self.label(about.name)
        return self.sides(about.axis, about.name)[0] if about.axis else self.everywhere
