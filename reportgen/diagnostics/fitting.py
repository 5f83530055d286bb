"""The evidence in the form that post-processing is fitted on. A policy's classes are its first model's outputs."""

from dataclasses import replace

import numpy as np

from reportgen.diagnostics.comparison import Comparison, weighted_comparison
from reportgen.diagnostics.gap import ScoreGap
from reportgen.evidence import Evidence, Model
from reportgen.postprocessing.objective import Objective, WeightedScore
from reportgen.postprocessing.steps import DecisionThreshold
from reportgen.reader.output import ModelOutput
from reportgen.reader.scores import two_columns
from reportgen.stats.arrays import Floats, Ints
from reportgen.stats.metrics import MetricName


def output_of(model: Model, first: Model) -> ModelOutput:
    if not model.gives_scores or (model.scores is None and model.ranking is None):
        return ModelOutput.of_predictions(first.position(model.predicted), model.confidence, len(first.outputs))
    scores = model.scores if model.ranking is None else two_columns(model.ranking, "ranks")
    return ModelOutput(scores, first.position(model.outputs))


def with_predictions(model: Model, name: str, positions: Ints, odds: Floats | None = None) -> Model:
    """A copy of the model with other predictions, given as output positions. `odds` are those of the second output."""
    predicted = np.where(positions < 0, model.predicted, model.outputs[positions])
    return Model(name, predicted, model.outputs, ranking=odds, source=model.source)


def score_alone(evidence: Evidence, model: Model, metric: MetricName) -> Comparison:
    """A comparison of one model with itself, which gives its score under the task's weights."""
    alone = replace(evidence.pair(evidence.names[0]), first=model, second=model)
    return weighted_comparison(evidence, alone, metric, evidence.task.weights)


def weights_of(comparison: Comparison) -> Floats:
    weights = np.zeros(len(comparison.evidence.truth))
    weights[comparison.rows] = 1 if comparison.weights is None else comparison.weights
    return weights


def objective_of(comparison: Comparison, *limits: WeightedScore) -> Objective:
    evidence, measure = comparison.evidence, WeightedScore(comparison.formula, weights_of(comparison))
    return Objective(evidence.truth, len(evidence.classes) + 1, comparison.pair.first.outputs, [measure, *limits])


def threshold_metric(evidence: Evidence) -> MetricName:
    """The metric that a decision threshold is tuned for.

    That is the deciding metric if it has a best threshold. A metric of scores has none, nor has precision or recall
    alone.
    """
    metric, costs = evidence.settings.decision.metric, evidence.settings.gate.costs
    if evidence.metric.formula is None or evidence.metric.counterpart:
        return "cost" if costs and costs.miss else "f1"
    return metric


def binary_logits(evidence: Evidence, model: Model) -> Floats | None:
    output = output_of(model, model)
    has_two = len(evidence.classes) == len(model.outputs) == 2 and output.scores is not None
    return output.logits(np.arange(len(evidence.truth)), 2) if has_two else None


def best_threshold(comparison: Comparison, logits: Floats) -> tuple[DecisionThreshold, Model]:
    """The best decision threshold for the comparison's one model, and that model with out-of-fold predictions."""
    evidence, model, objective = comparison.evidence, comparison.pair.first, objective_of(comparison)
    positive = int(model.outputs[1] == evidence.task.positive)
    predicted = evidence.cross_fitted(
        lambda fit, held: DecisionThreshold.fit(logits[fit], positive, objective.take(fit)).apply(logits[held])
    )
    return DecisionThreshold.fit(logits, positive, objective), with_predictions(model, model.name, predicted)


def with_threshold_noise(gap: ScoreGap, on_own_rows: Comparison) -> ScoreGap:
    """Widen an out-of-fold gap's interval by how far it lies from the gap under the thresholds fitted on all rows."""
    if gap.ci is None or gap.gap is None:
        return gap
    below, above = np.hypot(np.subtract(gap.ci, gap.gap), np.diff(on_own_rows.scores)[0] - gap.gap)
    return gap.with_interval(gap.gap - below, gap.gap + above, on_own_rows.pair.alpha)


def threshold_for_precision(evidence: Evidence, model: Model, logits: Floats) -> DecisionThreshold | None:
    label, target = evidence.task.positive, evidence.settings.decision.required_precision
    positive, hits = int(model.outputs[1] == label), evidence.truth == label
    return DecisionThreshold.for_precision(logits, positive, hits, evidence.groups, evidence.task.sample_weight, target)
