"""Which models may join the recommended one, at what cost, and what no post-processing may give up."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from reportgen.diagnostics import fitting
from reportgen.diagnostics.comparison import Comparison
from reportgen.diagnostics.data.traffic import training_mix
from reportgen.diagnostics.model.calibration import FittedTemperature, scale
from reportgen.diagnostics.pair import price
from reportgen.diagnostics.results import Results
from reportgen.evidence import Evidence, Model
from reportgen.evidence.models import Source
from reportgen.postprocessing.objective import WeightedScore
from reportgen.stats.arrays import Floats, Ints
from reportgen.stats.counts import ACCURACY, CountFormula, class_counts
from reportgen.stats.means import ALPHA, proportion_ci
from reportgen.tables.names import label_key

# The TF-IDF baseline's assumed milliseconds per row. The real figure is far lower, and too noisy to measure.
TFIDF_MS = 1.0
# The recall or accuracy that a policy may lose on a protected class or slice.
_PROTECTED_LOSS = 0.02
# A floor leaves room for a wider interval than the requirement's own, so that the policy is then shown to meet it.
_FLOOR_TAIL = ALPHA / 10


@dataclass(frozen=True)
class EnsembleMember:
    """`price` is what running it costs, as a multiple of the recommended model; it is None where that is not known."""

    model: Model
    scaling: FittedTemperature | None
    price: float | None = None

    @property
    def source(self) -> Source:
        return Source(latency_ms=TFIDF_MS, cost_per_1k=0) if self.model.words else self.model.source


def ensemble_members(results: Results, name: str) -> list[EnsembleMember]:
    """The recommended model, then any that can be averaged with it: the other of the pair, and the baseline."""
    evidence, scalings = results.evidence, results.of(scale)
    first = EnsembleMember(evidence.model(name), scalings[name])
    wanted = evidence.settings.decision.requirements.properties
    if first.scaling is None or not first.model.gives_scores:
        return [first]
    others = [
        EnsembleMember(model, scalings[model.name], _relative_price(evidence, first.model, model))
        for model in results.pair.models
        if model is not first.model and model.name not in results.pair.broken
    ]
    others += [EnsembleMember(model, scale(evidence, model), 0.0) for model in evidence.extras.values() if model.words]
    return [first] + [
        member
        for member in others
        if member.scaling and set(map(label_key, wanted)) <= set(map(label_key, member.source.properties))
    ]


def joint_source(members: Sequence[EnsembleMember], asked: float) -> Source:
    """The latency and cost of an ensemble. Its models run in turn, all but the first on the `asked` share of rows."""

    def total(key: str) -> float | None:
        first, *others = (getattr(member.source, key) for member in members)
        return None if None in (first, *others) else first + asked * sum(others)

    return members[0].source.model_copy(update={key: total(key) for key in ("latency_ms", "cost_per_1k")})


def affordable_share(evidence: Evidence, members: Sequence[EnsembleMember]) -> float:
    """The share of the rows on which the latency and cost requirements leave room to run the other models too."""
    wanted, shares = evidence.settings.decision.requirements, [1.0]
    for key, limit in (("latency_ms", wanted.max_latency_ms), ("cost_per_1k", wanted.max_cost_per_1k)):
        first, *others = (getattr(member.source, key) for member in members)
        if limit is not None and others and (None in others or sum(others)):
            shares.append(0.0 if None in (first, *others) else (limit - first) / sum(others))
    return max(min(shares), 0.0)


def constraints_of(results: Results, comparison: Comparison) -> Iterator[WeightedScore]:
    """The scores that a policy must keep above a floor.

    A floor is what a requirement asks, plus room for its confidence interval, or else what the model scores as it is.
    """
    evidence, model = comparison.evidence, comparison.pair.first
    settings, wanted = evidence.settings, evidence.settings.decision.requirements

    def current_score(metric: CountFormula, weights: Floats) -> WeightedScore:
        counts = class_counts(evidence.truth, model.predicted, len(evidence.classes) + 1, weights)
        return WeightedScore(metric, weights, float(np.nan_to_num(metric(*counts), nan=-np.inf)))

    def current_accuracy(rows: Ints) -> WeightedScore:
        return current_score(ACCURACY, 1.0 * np.bincount(rows, evidence.task.weights_within(rows), len(evidence.truth)))

    floors = [(np.arange(len(evidence.truth)), wanted.min_accuracy)] if wanted.min_accuracy else []
    floors += [
        (evidence.rows_of(label=floor.label, axis=floor.axis, slice=floor.slice), floor.at_least)
        for floor in wanted.floors
    ]
    for rows, least in (floor for floor in floors if len(floor[0])):
        current = current_accuracy(rows)
        correct, weights = evidence.correct(model)[rows], current.weights[rows]
        room = current.least - proportion_ci(correct, evidence.groups[rows], _FLOOR_TAIL, weights)[0]
        yield replace(current, least=min(current.least, least + room))
    for protected in settings.check.protect if settings.check else ():
        current = current_accuracy(evidence.rows_of(label=protected.label, axis=protected.axis, slice=protected.slice))
        yield replace(current, least=current.least - _PROTECTED_LOSS)
    if other := comparison.definition.counterpart:
        yield current_score(comparison.by(other).formula, fitting.weights_of(comparison))
    if (as_in_training := results.of(training_mix)) is not None:
        yield current_score(comparison.formula, as_in_training)


def _relative_price(evidence: Evidence, first: Model, other: Model) -> float | None:
    """The other model's cost as a multiple of the first's. A difference that timing noise could explain counts as 1."""
    pair = evidence.pair(first.name, other.name)
    if (compared := price.compare(pair, "cost") or price.compare(pair, "latency")) is None:
        return None
    return 1.0 if not compared.clear else compared.ratio if compared.lower == first.name else 1 / compared.ratio
