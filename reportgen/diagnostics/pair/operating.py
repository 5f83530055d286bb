"""Of two classes, which model is the better once each has its own best threshold?"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import scipy

from reportgen.diagnostics import fitting
from reportgen.diagnostics.about import about
from reportgen.diagnostics.claim import GAP_VERDICTS, Claim, Kind, declare
from reportgen.diagnostics.comparison import MIN_GROUPS, Comparison
from reportgen.diagnostics.gap import ScoreGap
from reportgen.evidence import Evidence, Model, Pair
from reportgen.postprocessing.steps import DecisionThreshold, log_odds
from reportgen.record import Interval, Record
from reportgen.stats.arrays import Floats
from reportgen.stats.counts import class_counts, safe_divide
from reportgen.stats.means import count_groups
from reportgen.stats.metrics import METRICS, MetricName
from reportgen.stats.ranking import AveragePrecision

# Points on the precision-recall curve.
_CURVE_POINTS = 50
# The cost of a miss is multiplied by each, to see whether the choice depends on it.
_COST_FACTORS = (1 / 3, 3.0)


class OperatingPoint(Record):
    misses: int
    false_alarms: int
    recall: float
    precision: float | None


class ThresholdAnalysis(Record):
    """`threshold` is in the units of a model's `threshold` in the spec. It is null where none gives the precision."""

    recall: list[float]
    precision: list[float]
    as_it_is: OperatingPoint
    threshold: float | None = None
    tuned: OperatingPoint | None = None


class CostCase(Record):
    """With the cost of a miss multiplied by `factor`, and the thresholds chosen again."""

    factor: float
    gap: ScoreGap


class Operating(Record):
    """Cut-offs are chosen for `metric`. What is `tuned` is cross-fitted, except for a required precision."""

    positive: str
    metric: MetricName
    models: dict[str, ThresholdAnalysis]
    average_precision: ScoreGap
    tuned: ScoreGap | None
    costs: list[CostCase]

    @property
    def depends_on_costs(self) -> bool:
        """Whether each model is shown to be the cheaper at some cost of a miss."""
        return len({gap.winner for gap in (self.tuned, *(cost.gap for cost in self.costs)) if gap} - {None}) > 1


@about("pair")
def diagnose(evidence: Evidence, pair: Pair) -> Operating | None:
    decision, positive = evidence.settings.decision, evidence.task.positive
    if pair.broken or (evidence.watched_class is None and evidence.metric.reads != "ranking"):
        return None
    logits = {
        model.name: values for model in pair.models if (values := fitting.binary_logits(evidence, model)) is not None
    }
    sides = (count_groups(evidence.groups[(evidence.truth == positive) == side]) for side in (True, False))
    if len(logits) < len(pair.models) or min(sides) < MIN_GROUPS / 2:
        return None
    areas = replace(fitting.score_alone(evidence, pair.first, "average_precision"), pair=pair)
    known = {"positive": evidence.classes[positive], "average_precision": areas.gap}
    if evidence.metric.fixes_precision:
        models = {model.name: _for_precision(areas, model, logits[model.name]) for model in pair.models}
        return Operating(**known, metric=decision.metric, models=models, tuned=None, costs=[])

    def at_best_cuts(factor: float) -> tuple[list[tuple[DecisionThreshold, Model]], ScoreGap]:
        plain = replace(areas, metric=fitting.threshold_metric(evidence), miss_factor=factor)
        fitted = [
            fitting.best_threshold(replace(plain, pair=replace(pair, first=model)), logits[model.name])
            for model in pair.models
        ]
        gap = replace(plain, pair=replace(pair, first=fitted[0][1], second=fitted[-1][1])).test("tuned")
        on_all_rows = [
            fitting.with_predictions(model, model.name, cut.apply(logits[model.name]))
            for model, (cut, _) in zip(pair.models, fitted, strict=True)
        ]
        return fitted, fitting.with_threshold_noise(
            gap, replace(plain, pair=replace(pair, first=on_all_rows[0], second=on_all_rows[-1]))
        )

    thresholds, gap = at_best_cuts(1)
    factors = _COST_FACTORS if METRICS[gap.metric].requires == "costs" and not pair.alone else ()
    return Operating(
        **known,
        metric=gap.metric,
        models={
            model.name: _at_cut(areas, model, logits[model.name], *result)
            for model, result in zip(pair.models, thresholds, strict=True)
        },
        tuned=gap,
        costs=[CostCase(factor=factor, gap=at_best_cuts(factor)[1]) for factor in factors],
    )


def _for_precision(areas: Comparison, model: Model, logits: Floats) -> ThresholdAnalysis:
    cut = fitting.threshold_for_precision(areas.evidence, model, logits)
    return _at_cut(
        areas, model, logits, cut, fitting.with_predictions(model, model.name, cut.apply(logits)) if cut else None
    )


def _at_cut(
    areas: Comparison, model: Model, logits: Floats, cut: DecisionThreshold | None, tuned: Model | None
) -> ThresholdAnalysis:
    evidence, label, weights = areas.evidence, areas.evidence.task.positive, fitting.weights_of(areas)
    odds = log_odds(logits, int(model.outputs[1] == label))
    recall, precision = (values[::-1] for values in AveragePrecision(odds, evidence.truth == label).curve(weights))
    shown = np.unique(np.searchsorted(recall, np.linspace(1e-9, recall[-1], _CURVE_POINTS)))

    def point(decided: Model) -> OperatingPoint:
        (true, hits, flagged), weighted = (
            np.array(class_counts(evidence.truth, decided.predicted, 3, row_weights))[:, label]
            for row_weights in (None, weights)
        )
        shares = safe_divide(weighted[1], weighted[[0, 2]])
        precision = shares[1] if flagged else None
        return OperatingPoint(misses=true - hits, false_alarms=flagged - hits, recall=shares[0], precision=precision)

    on, is_probability = model.threshold_scale(label, declared=evidence.settings.decision.positive is not None)
    least = cut and (cut.odds if on == label else -cut.odds)
    return ThresholdAnalysis(
        recall=recall[shown].tolist(),
        precision=precision[shown].tolist(),
        as_it_is=point(model),
        threshold=scipy.special.expit(least) if cut and is_probability else least,
        tuned=tuned and point(tuned),
    )


say = declare(
    "sentences/operating.j2",
    at_best_cuts=Kind("confusion.cuts", *GAP_VERDICTS, lead=float, ci=Interval),
    precision_area=Kind("confusion.cuts", *GAP_VERDICTS, lead=float, ci=Interval),
    cost_sensitivity=Kind("confusion.cuts", "lower", "higher"),
    cut_for_precision=Kind("confusion.cuts", "shown", "none", threshold=float | None, recall=float | None),
)


def claims(operating: Operating) -> Iterator[Claim]:
    area, tuned = operating.average_precision, operating.tuned
    for kind, gap in (("at_best_cuts", tuned), ("precision_area", area)):
        if gap and gap.ci:
            name = gap.winner or gap.pair[1]
            yield say(kind, gap.verdict, model=name, lead=gap.lead(name), ci=gap.lead_ci(name))
    for index, cost in enumerate(operating.costs):
        moves = "same" if tuned and cost.gap.winner == tuned.winner else "moves"
        facts = {"model": cost.gap.winner, "index": index, "reason": moves}
        yield say("cost_sensitivity", "lower" if cost.factor < 1 else "higher", **facts)
    for name, analysis in operating.models.items() if tuned is None else ():
        figures = {"threshold": analysis.threshold, "recall": analysis.tuned and analysis.tuned.recall}
        yield say("cut_for_precision", "shown" if analysis.tuned else "none", model=name, **figures)
