"""A memo's policy, applied to every row of the population as its user would apply it."""

from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.stats.metrics import METRICS


class Deployed:
    def __init__(self, memo, truth):
        self.memo, self.truth, self.found, self.rules = memo, truth, memo.remedies, memo.remedies.policy

    def on(self, outputs, texts=None):
        table = self.memo.policy().apply(dict(zip(self.truth.population.names, outputs, strict=True)), texts)
        return (
            pd.Index(self.truth.population.labels).get_indexer(table.prediction),
            table.confidence.to_numpy(),
            table.accepted.to_numpy(),
        )

    @cached_property
    def answers(self):
        """The predictions, confidence and acceptance. Those of the model as it is are known already."""
        truth, rules, name = self.truth, self.rules, self.found.model
        if rules.average or rules.adjustment or rules.cut:
            return self.on(truth.population.outputs, truth.population.columns.get("text"))
        confidence = truth.confidence(name, rules.temperatures[0].value)
        accepted = rules.deferral.apply(confidence) if rules.deferral else truth.everywhere
        return truth.predicted(name), confidence, accepted

    @cached_property
    def gain(self):
        truth, metric, (predicted, confidence, _) = self.truth, self.found.metric, self.answers
        if METRICS[metric].reads != "ranking":
            return truth.score_of(predicted, metric) - truth.score(self.found.model, metric)
        if not self.rules.average:
            return 0.0
        chance = np.where(predicted == truth.positive, confidence, 1 - confidence)
        return truth.rank_score(chance, metric) - truth.score(self.found.model, metric)

    def value(self, kind):
        """Of a promise."""
        truth, (predicted, _, accepted) = self.truth, self.answers
        if kind == "rejection":
            return 1 - self.on(truth.population.outside)[2].mean()
        return truth.mean(predicted == truth.truth, accepted if kind == "accuracy" else predicted == truth.positive)

    @cached_property
    def kept(self):
        return {promise.kind: not self.value(promise.kind) < promise.target for promise in self.found.promises}

    @property
    def coverage(self):
        return self.truth.mean(self.answers[2])
