"""Does a model's confidence detect the rows that are out of scope, and what does rejecting them cost?"""

from collections.abc import Iterator, Mapping

import numpy as np

from reportgen.diagnostics.about import about
from reportgen.diagnostics.claim import GAP_VERDICTS, Claim, Kind, declare
from reportgen.diagnostics.gap import ScoreGap
from reportgen.diagnostics.model.calibration import FittedTemperature, scale
from reportgen.evidence import Evidence, Model, Pair
from reportgen.postprocessing.steps import ReviewThreshold
from reportgen.record import Interval, Record
from reportgen.stats.arrays import Floats
from reportgen.stats.means import count_groups, proportion, proportion_ci
from reportgen.stats.ranking import RocAuc

# The models are not compared with fewer independent groups in scope, or out of it.
_MIN_GROUPS = 10
# The loss is stated with the guarantee, which uses most of their one chance in twenty of being wrong.
_LOSS_TAIL = 0.005


class Rejection(Record):
    """`auc` is the chance that a row in scope has the higher confidence, rescaled where it can be.

    The `threshold` is shown to turn away the target share of rows outside, and with them the `loss` of those in scope.
    """

    auc: float | None = None
    threshold: float | None = None
    let_through: int | None = None
    loss: float | None = None
    loss_ci: Interval | None = None


class Scope(Record):
    label: str
    rows: int
    target: float
    models: dict[str, Rejection]
    auc: ScoreGap | None


@about("pair", scalings=scale)
def diagnose(evidence: Evidence, pair: Pair, scalings: Mapping[str, FittedTemperature | None]) -> Scope | None:
    if (outside := evidence.outside) is None:
        return None
    groups = np.concatenate([evidence.groups, evidence.groups.max() + 1 + outside.groups])
    inside, weights = np.arange(len(groups)) < len(evidence.groups), np.ones(len(groups))
    if evidence.task.weights is not None and outside.task.weights is not None:
        weights = np.concatenate([evidence.task.weights, outside.task.weights])
    target, models, rankings = evidence.settings.gate.target_rejection, {}, {}
    for model in evidence.models:
        if model.confidence is None:
            models[model.name] = Rejection()
            continue
        here, there = (
            _confidence(table, table.model(model.name), scalings[model.name]) for table in (evidence, outside)
        )
        ranking = rankings[model.name] = RocAuc(np.concatenate([here, there]), inside)
        deferral, figures = ReviewThreshold.rejecting(there, outside.groups, target, outside.task.weights), {}
        if deferral.threshold is not None:
            lost = ~deferral.apply(here)
            figures = {"let_through": deferral.apply(there).sum(), "loss": proportion(lost, evidence.task.weights)}
            figures["loss_ci"] = proportion_ci(lost, evidence.groups, _LOSS_TAIL, evidence.task.weights)
        models[model.name] = Rejection(auc=ranking.score(weights), threshold=deferral.threshold, **figures)

    gap = None
    is_testable = min(count_groups(table.groups) for table in (evidence, outside)) >= _MIN_GROUPS
    if is_testable and not (pair.alone or pair.broken) and rankings.keys() >= set(pair.names):
        first, second = map(rankings.__getitem__, pair.names)
        lead, (below, above) = (
            second.score(weights) - first.score(weights),
            first.gap_half_widths(second, weights, groups, pair.alpha),
        )
        scores = {name: models[name].auc for name in pair.names}
        gap = ScoreGap(pair=pair.names, metric="auc", rows=len(groups), scores=scores, gap=lead, margin=0)
        gap = gap.with_interval(lead - below, lead + above, pair.alpha)
    label = str(evidence.settings.decision.out_of_scope)
    return Scope(label=label, rows=len(outside.truth), target=target, models=models, auc=gap)


def _confidence(evidence: Evidence, model: Model, scaling: FittedTemperature | None) -> Floats:
    """The confidence after temperature scaling. It is 0 where the model itself predicts no class in scope."""
    confidence = model.confidence
    if scaling and model.scores:
        confidence = model.scores.at(scaling.temperature, np.full(len(model.predicted), -1)).confidence
    assert confidence is not None
    return confidence * ((model.predicted != evidence.task.out_of_scope) & (model.predicted < len(evidence.classes)))


say = declare(
    "sentences/operating.j2",
    rejection=Kind(
        "calibration.scope", "no_confidence", "not_shown", "shown", target=float, loss=float | None, ci=Interval | None
    ),
    rejection_gap=Kind("calibration.scope", *GAP_VERDICTS, ci=Interval),
)


def claims(scope: Scope, names: list[str], broken: list[str]) -> Iterator[Claim]:
    for name in () if broken else names:
        rejection = scope.models[name]
        verdict = "no_confidence" if rejection.auc is None else "not_shown" if rejection.threshold is None else "shown"
        figures = {"target": scope.target, "loss": rejection.loss, "ci": rejection.loss_ci}
        yield say("rejection", verdict, model=name, **figures)
    if gap := scope.auc:
        name = gap.winner or gap.pair[1]
        yield say("rejection_gap", gap.verdict, model=name, ci=gap.lead_ci(name))
