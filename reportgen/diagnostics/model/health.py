"""The health check: is a model broken, and in what way?"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Literal, get_args

import numpy as np

from reportgen.diagnostics.about import about
from reportgen.diagnostics.claim import Claim, Kind, declare
from reportgen.diagnostics.data.tiers import frequencies
from reportgen.diagnostics.model.repairs import (
    CLEAR_Z,
    Cause,
    OutputPositions,
    Repair,
    find_repair,
    repair_by_scores,
    usual_orders,
)
from reportgen.evidence import Evidence, Model
from reportgen.record import Record
from reportgen.stats.arrays import Ints
from reportgen.stats.means import cluster_robust_variance, count_groups, mean_estimate
from reportgen.stats.ranking import RocAuc

Signature = Literal["healthy", "shifted", "permuted", "partial", "collapsed", "uninformative", "undetermined"]
Symptom = Literal["row_offset", "flat", "like_the_labels", "confident", "no_confidence"]

# With fewer independent groups, a model's health is undetermined.
_MIN_GROUPS = 40
# Cohen's kappa that a model must be shown to fall short of before it is called uninformative.
_SOME_SKILL = 0.2
# Predictions are tried up to this many rows out of line with their labels.
_LARGEST_OFFSET = 100
# With more rows than this, the predictions alone find what the scores would.
_FEW_ROWS = 2000


class Moved(Record):
    says: str
    means: str


class SignaturePoint(Record):
    """A true class and its commonest prediction, as output positions."""

    true: int
    predicted: int
    rows: int


class Health(Record):
    """`labels` or `aliases` would apply the repair. Both accuracies are from the half that did not find it or, if it
    was `found_by_scores`, from all rows.

    A model that `needs_threshold` is sound: its scores rank two classes, though its predictions hardly tell them apart.
    """

    signature: Signature
    needs_threshold: bool = False
    shift: int | None = None
    recovered_accuracy: float | None = None
    unrepaired_accuracy: float | None = None
    cause: Cause | None = None
    found_by_scores: bool = False
    changed_share: float | None = None
    moved: list[Moved] = []
    labels: list[str] | None = None
    aliases: dict[str, str] | None = None
    collapsed_to: list[str] = []
    collapsed_share: float | None = None
    symptom: Symptom | None = None
    row_offset: int | None = None
    chance_accuracy: float | None = None
    outputs: int = 0
    points: list[SignaturePoint] = []

    @property
    def broken(self) -> bool:
        return self.signature not in ("healthy", "undetermined")


say = declare(
    "sentences/health.j2",
    all_healthy=Kind("audit.health"),
    model_health=Kind(
        ("health.answer", "audit.health"),
        *get_args(Signature),
        "needs_threshold",
        unrepaired_accuracy=float | None,
        recovered_accuracy=float | None,
    ),
)


def claims(health: Mapping[str, Health]) -> Iterator[Claim]:
    if all(result.signature == "healthy" and not result.needs_threshold for result in health.values()):
        yield say("all_healthy", names=list(health))
        return
    for name, result in health.items():
        if len(health) > 2 and result.signature == "healthy" and not result.needs_threshold:
            continue
        yield say(
            "model_health",
            "needs_threshold" if result.needs_threshold else result.signature,
            place="health.answer" if result.broken else "audit.health",
            model=name,
            reason=result.cause or result.symptom,
            unrepaired_accuracy=result.unrepaired_accuracy,
            recovered_accuracy=result.recovered_accuracy,
        )


@about("model")
def diagnose(evidence: Evidence, model: Model) -> Health:
    predicted = OutputPositions(
        model.position(evidence.truth), model.position(model.predicted), evidence.groups, len(model.outputs)
    )
    usable = (predicted.truth >= 0) & (predicted.predicted >= 0)
    search, judge = (predicted.take(half[usable[half]]) for half in evidence.halves)
    known = predicted.take(np.flatnonzero(usable))
    enough = min(count_groups(half.groups) for half in (search, judge)) >= _MIN_GROUPS / 2
    if not enough or len(np.unique(known.truth)) < 2:
        return Health(signature="undetermined")

    trained = [evidence.training.truth] if evidence.training and evidence.training.truth is not None else []
    names, counts = [evidence.classes[index] for index in model.outputs], frequencies(evidence)[model.outputs]
    orders = list(usual_orders(names, counts, [model.position(labels) for labels in (*trained, evidence.truth)]))
    repair, judged_on = find_repair(search, judge, orders), evidence.halves[1]
    if repair is None:
        # A fault in a small class may show on one half only.
        repair, judged_on = find_repair(judge, search, orders), evidence.halves[0]
    if repair is None and model.scores is not None and len(known.truth) <= _FEW_ROWS:
        logits = np.concatenate([block for _, block in model.scores.take(np.flatnonzero(usable)).logits()])
        repair, judged_on = repair_by_scores(logits, known, orders), np.arange(len(usable))
    # Renaming a collapsed model's few predictions to frequent classes gains accuracy, and repairs nothing.
    if repair is None or _collapsed_to(replace(known, predicted=repair.mapping[known.predicted]), informative=True):
        health = _unrepaired(evidence, model, known)
    else:
        health = _repaired(evidence, model, known, repair, judged_on)
    if not health.broken:
        return health
    return health.model_copy(update={"outputs": known.size, "points": _points(known)})


def _repaired(evidence: Evidence, model: Model, known: OutputPositions, repair: Repair, rows: Ints) -> Health:
    mapping = repair.mapping
    names = [evidence.classes[index] for index in model.outputs]
    changed = float((mapping[known.predicted] != known.predicted).mean())
    uses = np.bincount(known.predicted, minlength=known.size)
    moved = [
        Moved(says=names[index], means=names[mapping[index]])
        for index in np.argsort(-uses, kind="stable")
        if mapping[index] != index
    ]
    position = model.position(model.predicted[rows])
    return Health(
        signature="shifted" if repair.cause == "shift" else "permuted" if changed > 0.5 else "partial",
        shift=int(-mapping[0] % known.size) if repair.cause == "shift" else None,
        recovered_accuracy=((model.outputs[mapping[position]] == evidence.truth[rows]) & (position >= 0)).mean(),
        unrepaired_accuracy=evidence.correct(model)[rows].mean(),
        cause=repair.cause,
        found_by_scores=len(rows) == len(evidence.truth),
        changed_share=changed,
        moved=moved,
        labels=[names[index] for index in mapping] if model.relabel_by == "labels" else None,
        aliases={move.says: move.means for move in moved} if model.relabel_by == "aliases" else None,
    )


def _unrepaired(evidence: Evidence, model: Model, known: OutputPositions) -> Health:
    given, true = known.shares()
    chance = float(given @ true)
    skill = mean_estimate(known.beyond_chance(np.arange(known.size)), known.groups)
    informative = skill.z >= CLEAR_Z
    few = _collapsed_to(known, informative=informative)
    if (few or not informative) and _ranks_well(evidence, model):
        return Health(signature="healthy", needs_threshold=True)
    if few:
        return Health(
            signature="collapsed",
            collapsed_to=[evidence.classes[model.outputs[index]] for index in few],
            collapsed_share=given[few].sum(),
            symptom="flat" if _is_flat(model) else None,
        )
    if informative:
        return Health(signature="healthy")
    offset = _row_offset(evidence, model)
    if offset is None and skill.value + 2 * skill.variance**0.5 >= _SOME_SKILL * (1 - chance):
        return Health(signature="undetermined")
    rows = evidence.halves[1]
    return Health(
        signature="uninformative",
        symptom="row_offset" if offset else _symptom(model, float(np.abs(given - true).sum() / 2)),
        row_offset=offset,
        recovered_accuracy=_offset_hits(evidence, model, offset)[rows].mean() if offset else None,
        unrepaired_accuracy=evidence.correct(model)[rows].mean(),
        chance_accuracy=chance,
    )


def _ranks_well(evidence: Evidence, model: Model) -> bool:
    if len(model.outputs) != 2 or (scores := model.score_for(model.outputs[1])) is None:
        return False
    positive = evidence.truth == model.outputs[1]
    ranking, weights = RocAuc(scores, positive), np.ones(len(scores))
    # With few rows of one class, their spread says little: it is at least that of scores which know nothing.
    chance = sum(1 / count_groups(evidence.groups[side]) for side in (positive, ~positive)) / 12
    variance = max(cluster_robust_variance(ranking.influence(weights), evidence.groups), chance)
    return ranking.score(weights) - 0.5 >= CLEAR_Z * variance**0.5


def _collapsed_to(known: OutputPositions, *, informative: bool) -> list[int]:
    """The few classes that take nearly all predictions, where the labels are spread over far more."""
    (given, true), rows = known.shares(), len(known.truth)
    order = np.argsort(-given, kind="stable")

    def holding(share: float) -> list[int]:
        return order[: np.searchsorted(np.cumsum(given[order]), share - 1e-9) + 1].tolist()

    def spread(share: float) -> int:
        return int(np.searchsorted(np.cumsum(np.sort(true)[::-1]), share - 1e-9)) + 1

    few = holding(0.95)
    if (
        len(few) == 1
        and not informative
        and (1 - true[few[0]]) * rows >= 10
        and 1 - given[few[0]] <= (1 - true[few[0]]) / 5
    ):
        return few
    if not informative and len(few) <= 5 and 3 * len(few) <= spread(0.95):
        return few
    # A sound but weak model also favours frequent classes, so one that shows skill must be narrower still.
    narrow = holding(0.995)
    if len(narrow) <= max(3, spread(0.995) / 15) and 3 * len(narrow) <= spread(0.995) and true[narrow].sum() < 0.8:
        return narrow
    return []


def _is_flat(model: Model) -> bool:
    chance = 1 / len(model.outputs)
    return model.confidence is not None and model.confidence.mean() < chance + min(3 * chance, 0.1)


def _symptom(model: Model, distance: float) -> Symptom:
    if _is_flat(model):
        return "flat"
    if model.confidence is None:
        return "no_confidence"
    return "like_the_labels" if distance < 0.3 else "confident"


def _offset_hits(evidence: Evidence, model: Model, offset: int) -> np.ndarray:
    """Whether the prediction `offset` rows further down the table is this row's label."""
    place = evidence.table_positions
    predicted = np.full(place.max() + 1, -1)
    predicted[place] = model.predicted
    return np.roll(predicted, -offset)[place] == evidence.truth


def _row_offset(evidence: Evidence, model: Model) -> int | None:
    search, judge = evidence.halves
    furthest = min(_LARGEST_OFFSET, len(evidence.truth) // 2)
    offsets = [sign * size for size in range(1, furthest + 1) for sign in (1, -1)]
    best = max(offsets, key=lambda offset: _offset_hits(evidence, model, offset)[search].sum())
    gain = _offset_hits(evidence, model, best).astype(float) - evidence.correct(model)
    return best if mean_estimate(gain[judge], evidence.groups[judge]).z >= CLEAR_Z else None


def _points(known: OutputPositions) -> list[SignaturePoint]:
    pairs, counts = np.unique(known.truth * known.size + known.predicted, return_counts=True)
    commonest: Ints = pairs[np.lexsort((-counts, pairs // known.size))]
    labels, first = np.unique(commonest // known.size, return_index=True)
    sizes = np.bincount(known.truth)
    return [
        SignaturePoint(true=label, predicted=commonest[index] % known.size, rows=sizes[label])
        for label, index in zip(labels, first, strict=True)
    ]
