"""Which classes does each model get wrong, and what does it predict instead?"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, get_args

import numpy as np

from reportgen.dataset.wording import near_duplicates, related
from reportgen.diagnostics.about import about
from reportgen.diagnostics.claim import Claim, Kind, declare
from reportgen.diagnostics.comparison import Comparison
from reportgen.diagnostics.data.audit import PipelineCause, pipeline_causes
from reportgen.diagnostics.data.tiers import TIERS, Tier, assign_tiers, frequencies, has_tail
from reportgen.diagnostics.gap import Gap
from reportgen.evidence import Evidence, Model, Pair
from reportgen.record import Interval, Record
from reportgen.spec.settings import MIN_TIERED_CLASSES
from reportgen.stats.arrays import Floats, Ints
from reportgen.stats.counts import class_counts, class_f1
from reportgen.stats.means import ALPHA, mean_difference, proportion_ci

# A class with fewer rows is not listed among the worst.
_MIN_ROWS = 5
# How many worst classes are listed, and how many confusers for each.
_SHOWN = 3
# A class absorbs another when it is this many times as frequent.
_ABSORBS = 5
# A main confuser is shown to take at least this share of a class's errors.
_MAIN = 0.1

Link = Literal["near_duplicate", "related_wording", "absorbed", "none"]


class TierScores(Record):
    accuracy: float | None
    macro_f1: float | None
    reason: Literal["no_rows"] | None = None


class TierSize(Record):
    classes: int
    rows: int


class ErrorTiers(Record):
    """Where errors that name a class land. `mostly` is null where no tier is shown to take over half of them."""

    errors: int
    shares: dict[Tier, float]
    ci: dict[Tier, Interval]
    mostly: Tier | None


class Confuser(Record):
    """`name` is null for a blank or off-list prediction. A `main` one is shown to take a fair part of the errors."""

    name: str | None
    rows: int
    link: Link
    pipeline: PipelineCause | None
    main: bool = False


class WorstClass(Record):
    class_id: int
    name: str
    rows: int
    f1: float
    confusers: list[Confuser]


class ModelConfusion(Record):
    """`failing` are the classes at F1 zero that have rows enough to show that most of theirs are missed."""

    tiers: dict[Tier, TierScores] | None = None
    tail_errors: dict[Tier, int] | None = None
    tail_landing: ErrorTiers | None = None
    all_landing: ErrorTiers | None = None
    classes_at_zero: int
    rows_at_zero: int
    failing: list[str] = []
    failing_rows: int = 0
    tail_is_weaker: bool = False
    worst: list[WorstClass]


class TailGap(Gap):
    """The gap in accuracy on the rows of the tail's classes, with each model's errors there."""

    errors: dict[str, int]


class ClassRow(Record):
    name: str
    tier: Tier | None
    training_rows: int | None
    rows: int
    f1: dict[str, float | None]


class Confusion(Record):
    tiers: dict[Tier, TierSize] | None
    reason: Literal["few_classes", "no_tail"] | None
    tiers_by: Literal["training", "evaluation"]
    least_rows: int
    worst_ties: Literal["larger_first", "label_order"]
    classes_seen: int
    models: dict[str, ModelConfusion]
    classes: list[ClassRow]
    tail_gap: TailGap | None = None

    def untold_ties(self, model: str) -> int:
        """How many classes tie at F1 zero, where they are more than the worst that are listed."""
        tied = sum(label.rows >= self.least_rows and label.f1[model] == 0 for label in self.classes)
        return tied if tied > len(self.models[model].worst) else 0


@about("model")
def f1_by_class(evidence: Evidence, model: Model) -> Floats:
    return class_f1(*class_counts(evidence.truth, model.predicted, len(evidence.classes) + 1))[:-1]


@about("pair", f1=f1_by_class, tiers=assign_tiers, causes=pipeline_causes)
def diagnose(
    evidence: Evidence,
    pair: Pair,
    f1: Mapping[str, Floats],
    tiers: Ints | None,
    causes: dict[frozenset[str], PipelineCause],
) -> Confusion:
    support = evidence.task.support
    return Confusion(
        tiers=None
        if tiers is None
        else {
            tier: TierSize(classes=(tiers == index).sum(), rows=support[tiers == index].sum())
            for index, tier in enumerate(TIERS)
        },
        reason=None if tiers is not None else "few_classes" if len(support) < MIN_TIERED_CLASSES else "no_tail",
        tiers_by="training" if evidence.training else "evaluation",
        least_rows=_MIN_ROWS,
        worst_ties=evidence.conventions.worst_ties,
        classes_seen=np.count_nonzero(support),
        models={
            model.name: ModelConfusion(
                classes_at_zero=((f1[model.name] == 0) & (support > 0)).sum(),
                rows_at_zero=support[f1[model.name] == 0].sum(),
                **_failing(evidence, f1[model.name]),
                worst=_worst(evidence, model, f1[model.name], causes),
                **({} if tiers is None else _by_tier(evidence, model, f1[model.name], tiers)),
            )
            for model in evidence.models
        },
        tail_gap=None if tiers is None or pair.broken or pair.alone else _tail_gap(evidence, pair, tiers),
        classes=[
            ClassRow(
                name=evidence.classes[index],
                tier=None if tiers is None else TIERS[tiers[index]],
                training_rows=evidence.training.counts[index] if evidence.training else None,
                rows=support[index],
                f1={name: scores[index] if support[index] else None for name, scores in f1.items()},
            )
            for index in np.argsort(-frequencies(evidence), kind="stable")
        ],
    )


def _failing(evidence: Evidence, f1: Floats) -> dict:
    """The classes at F1 zero whose recall is shown to be under one half, after Bonferroni's correction.

    At a recall of one half, missing n independent rows has a chance of 2 to the power of -n.
    """
    group_count = np.bincount(np.unique(evidence.groups * len(f1) + evidence.truth) % len(f1), minlength=len(f1))
    testable = 0.5**group_count < ALPHA
    failing = np.flatnonzero((f1 == 0) & (0.5**group_count * max(int(testable.sum()), 1) < ALPHA))
    return {
        "failing": [evidence.classes[index] for index in failing],
        "failing_rows": evidence.task.support[failing].sum(),
    }


def _tail_gap(evidence: Evidence, pair: Pair, tiers: Ints) -> TailGap | None:
    rows = tiers[evidence.truth] == TIERS.index("tail")
    gap = Comparison(evidence, pair, "accuracy", np.flatnonzero(rows)).test("tail")
    errors = {model.name: (~evidence.correct(model))[rows].sum() for model in pair.models}
    return TailGap(**dict(gap), errors=errors) if gap.ci else None


def _by_tier(evidence: Evidence, model: Model, f1: Floats, tiers: Ints) -> dict:
    correct, tier_of_row = evidence.correct(model), tiers[evidence.truth]
    scores = {
        tier: TierScores(
            accuracy=correct[rows].mean(), macro_f1=f1[(tiers == index) & (evidence.task.support > 0)].mean()
        )
        if (rows := tier_of_row == index).any()
        else TierScores(accuracy=None, macro_f1=None, reason="no_rows")
        for index, tier in enumerate(TIERS)
    }
    errors = np.flatnonzero(~correct & (model.predicted < len(tiers)))
    tail = errors[tier_of_row[errors] == TIERS.index("tail")]
    counts = np.bincount(tiers[model.predicted[tail]], minlength=len(TIERS))
    sides = [np.flatnonzero((tier_of_row == TIERS.index("tail")) == inside) for inside in (True, False)]
    drop = mean_difference(correct, evidence.groups, *sides) if min(map(len, sides)) > 1 else None
    return {
        "tiers": scores,
        "tail_is_weaker": drop is not None and drop.ci[1] < 0,
        "tail_errors": dict(zip(TIERS, counts.tolist(), strict=True)),
        "tail_landing": _landing(tiers[model.predicted[tail]], evidence.groups[tail]),
        "all_landing": _landing(tiers[model.predicted[errors]], evidence.groups[errors]),
    }


def _landing(landed: Ints, groups: Ints) -> ErrorTiers | None:
    if not len(landed):
        return None
    shares = np.bincount(landed, minlength=len(TIERS)) / len(landed)
    bounds = {tier: proportion_ci(landed == index, groups) for index, tier in enumerate(TIERS)}
    return ErrorTiers(
        errors=len(landed),
        shares=dict(zip(TIERS, shares.tolist(), strict=True)),
        ci=bounds,
        mostly=next((tier for tier, (low, _) in bounds.items() if low > 0.5), None),
    )


def _worst(
    evidence: Evidence, model: Model, f1: Floats, causes: dict[frozenset[str], PipelineCause]
) -> list[WorstClass]:
    support = evidence.task.support
    ties = np.zeros(len(f1)) if evidence.conventions.worst_ties == "label_order" else -support
    worst = [index for index in np.lexsort((ties, f1)).tolist() if support[index] >= _MIN_ROWS][:_SHOWN]
    return [
        WorstClass(
            class_id=index,
            name=evidence.classes[index],
            rows=support[index],
            f1=f1[index],
            confusers=_confusers(evidence, model, index, causes),
        )
        for index in worst
    ]


def _confusers(
    evidence: Evidence, model: Model, label: int, causes: dict[frozenset[str], PipelineCause]
) -> list[Confuser]:
    errors = (evidence.truth == label) & (model.predicted != label)
    predicted = np.bincount(model.predicted[errors])
    confusers = []
    for predicted_class in np.argsort(-predicted, kind="stable")[: min(_SHOWN, np.count_nonzero(predicted))].tolist():
        name = evidence.classes[predicted_class] if predicted_class < len(evidence.classes) else None
        link = "none" if name is None else _link(evidence, label, predicted_class)
        cause = None if name is None else causes.get(frozenset((evidence.classes[label], name)))
        least = proportion_ci(model.predicted[errors] == predicted_class, evidence.groups[errors], ALPHA / 10)[0]
        confusers.append(
            Confuser(name=name, rows=predicted[predicted_class], link=link, pipeline=cause, main=least >= _MAIN)
        )
    return confusers


def _link(evidence: Evidence, label: int, predicted_class: int) -> Link:
    names, sizes = (evidence.classes[label], evidence.classes[predicted_class]), frequencies(evidence)
    if near_duplicates(*names):
        return "near_duplicate"
    if related(*names, evidence.classes):
        return "related_wording"
    is_frequent = sizes[predicted_class] >= max(_ABSORBS * max(sizes[label], 1), 1.5 * sizes.mean())
    return "absorbed" if is_frequent and (len(sizes) < MIN_TIERED_CLASSES or has_tail(sizes)) else "none"


say = declare(
    "sentences/confusion.j2",
    all_broken=Kind("confusion.answer"),
    no_class_judged=Kind("confusion.answer", least_rows=int),
    weakest_class=Kind("confusion.answer", "missed", "never_missed", f1=float),
    tail_errors_land=Kind("confusion.answer", *TIERS, "diffuse"),
    tail_share=Kind("confusion.remedy", *TIERS, share=float, of_all=float),
    tail_remedy=Kind("confusion.remedy", *TIERS, "diffuse"),
    tail_gap=Kind("confusion.remedy", "different", "inconclusive", ci=Interval, first=int, second=int),
    worst_in_common=Kind(
        "confusion.worst",
        "frequency",
        "meaning",
        "pipeline",
        "mixed",
        wrong=int,
        frequency=int,
        meaning=int,
        pipeline=int,
        largest=int | None,
    ),
    confuser_advice=Kind("confusion.worst", *get_args(Link)),
)


def claims(confusion: Confusion, names: Sequence[str], broken: Sequence[str]) -> Iterator[Claim]:
    sound = {name: confusion.models[name] for name in names if name not in broken}
    worst = {name: errors.worst[0] for name, errors in sound.items() if errors.worst}
    if any(errors.tail_landing for errors in sound.values()):
        yield from _tail_claims(sound)
        if tail := confusion.tail_gap:
            first, second = tail.errors.values()
            facts = {"model": tail.winner, "ci": tail.ci, "first": first, "second": second}
            yield say("tail_gap", "different" if tail.winner else "inconclusive", **facts)
    elif not worst:
        yield say("no_class_judged", least_rows=confusion.least_rows) if sound else say("all_broken")
    else:
        for name, weakest in worst.items():
            verdict = "missed" if weakest.confusers else "never_missed"
            yield say("weakest_class", verdict, model=name, names=[weakest.name], f1=weakest.f1)
    yield from _in_common(confusion, [weakest for errors in sound.values() for weakest in errors.worst])
    links = {
        top.link for errors in sound.values() for weakest in errors.worst for top in weakest.confusers[:1] if top.main
    }
    for link in get_args(Link) if len(confusion.classes) > 2 else ():
        if link in links and (link != "none" or len(links) == 1):
            yield say("confuser_advice", link)


def _in_common(confusion: Confusion, worst: Sequence[WorstClass]) -> Iterator[Claim]:
    """Which kind of confuser takes most of the listed mistakes, and whether the classes are all short of examples."""
    kinds = {"absorbed": "frequency", "near_duplicate": "meaning", "related_wording": "meaning", "none": "none"}
    counts = dict.fromkeys(("frequency", "meaning", "pipeline", "none"), 0)
    for confuser in (confuser for weakest in worst for confuser in weakest.confusers):
        counts["pipeline" if confuser.pipeline else kinds[confuser.link]] += confuser.rows
    wrong, unlinked = sum(counts.values()), counts.pop("none")
    if len(confusion.classes) > 2 and wrong > unlinked:
        listed = [label for label in confusion.classes if label.name in {one.name for one in worst}]
        are_small = confusion.tiers_by == "training" and all(row.tier in ("mid", "tail") for row in listed)
        verdict = next((kind for kind, count in counts.items() if 2 * count > wrong), "mixed")
        size = {"reason": "small", "largest": max(row.training_rows or 0 for row in listed)} if are_small else {}
        yield say("worst_in_common", verdict, wrong=wrong, **counts, **size)


def _tail_claims(sound: Mapping[str, ModelConfusion]) -> Iterator[Claim]:
    landings = {name: errors.tail_landing for name, errors in sound.items() if errors.tail_landing}
    first, landing = next(iter(landings.items()))
    if (tier := landing.mostly) and (overall := sound[first].all_landing):
        shares = {"share": landing.shares[tier], "of_all": overall.shares[tier]}
        yield say("tail_share", tier, model=first, reason="general" if overall.mostly == tier else None, **shares)
    alike = all(other.mostly == tier for other in landings.values())
    for names in [list(landings)] if alike else [[name] for name in landings]:
        verdict = landings[names[0]].mostly or "diffuse"
        yield say("tail_errors_land", verdict, names=names)
        if weaker := [name for name in names if sound[name].tail_is_weaker]:
            yield say("tail_remedy", verdict, names=weaker, model=None if weaker == list(landings) else weaker[0])
