"""Of two classes, which model is the better once each has its own best cut-off?"""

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

_CURVE_POINTS = 50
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
    """With the cost of a miss multiplied by `factor`, and the cut-offs chosen again."""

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
        """Each model is shown to be the cheaper at some cost."""
        return len({gap.winner for gap in (self.tuned, *(each.gap for each in self.costs)) if gap} - {None}) > 1


@about("pair")
def diagnose(evidence: Evidence, pair: Pair) -> Operating | None:
    decision, positive = evidence.settings.decision, evidence.task.positive
    if pair.broken or (evidence.watched_class is None and evidence.metric.reads != "ranking"):
        return None
    logits = {m.name: own for m in pair.models if (own := fitting.binary_logits(evidence, m)) is not None}
    sides = (count_groups(evidence.groups[(evidence.truth == positive) == side]) for side in (True, False))
    if len(logits) < len(pair.models) or min(sides) < MIN_GROUPS / 2:
        return None
    areas = replace(fitting.score_alone(evidence, pair.first, "average_precision"), pair=pair)
    known = {"positive": evidence.classes[positive], "average_precision": areas.gap}
    if evidence.metric.fixes_precision:
        models = {each.name: _for_precision(areas, each, logits[each.name]) for each in pair.models}
        return Operating(**known, metric=decision.metric, models=models, tuned=None, costs=[])

    def at_best_cuts(factor: float) -> tuple[list[tuple[DecisionThreshold, Model]], ScoreGap]:
        plain = replace(areas, metric=fitting.threshold_metric(evidence), miss_factor=factor)
        found = [
            fitting.best_threshold(replace(plain, pair=replace(pair, first=m)), logits[m.name]) for m in pair.models
        ]
        gap = replace(plain, pair=replace(pair, first=found[0][1], second=found[-1][1])).test("tuned")
        own = [
            fitting.answering(m, m.name, cut.apply(logits[m.name]))
            for m, (cut, _) in zip(pair.models, found, strict=True)
        ]
        return found, fitting.with_threshold_noise(
            gap, replace(plain, pair=replace(pair, first=own[0], second=own[-1]))
        )

    found, gap = at_best_cuts(1)
    factors = _COST_FACTORS if METRICS[gap.metric].requires == "costs" and not pair.alone else ()
    return Operating(
        **known,
        metric=gap.metric,
        models={m.name: _at_cut(areas, m, logits[m.name], *own) for m, own in zip(pair.models, found, strict=True)},
        tuned=gap,
        costs=[CostCase(factor=factor, gap=at_best_cuts(factor)[1]) for factor in factors],
    )


def _for_precision(areas: Comparison, model: Model, logits: Floats) -> ThresholdAnalysis:
    cut = fitting.threshold_for_precision(areas.evidence, model, logits)
    return _at_cut(areas, model, logits, cut, fitting.answering(model, model.name, cut.apply(logits)) if cut else None)


def _at_cut(
    areas: Comparison, model: Model, logits: Floats, cut: DecisionThreshold | None, tuned: Model | None
) -> ThresholdAnalysis:
    evidence, label, weights = areas.evidence, areas.evidence.task.positive, fitting.weights_of(areas)
    odds = log_odds(logits, int(model.outputs[1] == label))
    recall, precision = (each[::-1] for each in AveragePrecision(odds, evidence.truth == label).curve(weights))
    shown = np.unique(np.searchsorted(recall, np.linspace(1e-9, recall[-1], _CURVE_POINTS)))

    def point(answering: Model) -> OperatingPoint:
        (true, hits, flagged), weighted = (
            np.array(class_counts(evidence.truth, answering.predicted, 3, each))[:, label] for each in (None, weights)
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
    for at, each in enumerate(operating.costs):
        moves = "same" if tuned and each.gap.winner == tuned.winner else "moves"
        facts = {"model": each.gap.winner, "index": at, "reason": moves}
        yield say("cost_sensitivity", "lower" if each.factor < 1 else "higher", **facts)
    for name, own in operating.models.items() if tuned is None else ():
        figures = {"threshold": own.threshold, "recall": own.tuned and own.tuned.recall}
        yield say("cut_for_precision", "shown" if own.tuned else "none", model=name, **figures)
