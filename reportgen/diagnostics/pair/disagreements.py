"""Where the two models answer differently, who is right, and could they share the work?"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from reportgen.diagnostics.about import about
from reportgen.diagnostics.data.tiers import TIERS, Tier, assign_tiers
from reportgen.diagnostics.pair import price
from reportgen.diagnostics.pair.suspects import Suspects, suspects
from reportgen.evidence import Evidence, Model, Pair
from reportgen.postprocessing import steps
from reportgen.record import Claim, Interval, Record
from reportgen.stats.arrays import Bools, Ints
from reportgen.stats.means import mean_estimate

_SHOWN = 5
_QUOTED_CHARACTERS = 240
_MIN_HALF = 50


class Outcome(Record):
    """Rows on which the models differ: how many each gets right, and how many neither does."""

    rows: int
    right: dict[str, int]
    neither: int


class AnswerPair(Outcome):
    answers: dict[str, str | None]


class Suspect(Record):
    """Both models confidently give `answer` where the label is `label`."""

    label: str
    answer: str
    rows: int
    row_numbers: list[int]
    quote: str | None

    @property
    def lists_all(self) -> bool:
        return self.rows == len(self.row_numbers)


class Cascade(Record):
    """`first` answers at or above the threshold, and the other model below it. Figures are held out."""

    first: str
    threshold: float | None
    escalated: float
    accuracy: float
    best_alone: str
    gain: float
    gain_ci: Interval
    helps: bool
    relative_cost: float


class Profile(Record):
    """What a model's answers look like without their labels."""

    mean_confidence: float | None
    class_shares: dict[str, float]


class AllRows(Record):
    """With the rows that are out of scope. New rows have no labels by which those could be left out."""

    rows: int
    groups: int
    share: float
    share_variance: float
    profiles: dict[str, Profile]


class Disagreements(Outcome):
    share: float
    share_variance: float
    by_tier: dict[Tier, Outcome] | None
    pairs: list[AnswerPair]
    suspect_confidence: float
    suspect_rows: int | None
    suspects_expected: float | None = None
    too_many_suspects: bool = False
    suspects: list[Suspect]
    cascade: Cascade | None
    cascade_reason: Literal["no_speeds", "no_confidence", "too_few_rows", "broken_model"] | None
    tags: dict[str, Outcome] | None
    profiles: dict[str, Profile]
    all_rows: AllRows | None = None


@about("pair", tiers=assign_tiers, prices=price.diagnose, suspected=suspects)
def diagnose(
    evidence: Evidence, pair: Pair, tiers: Ints | None, prices: price.Prices, suspected: Suspects
) -> Disagreements | None:
    if pair.alone:
        return None
    differ, suspect = pair.differ, suspected.rows
    first, second = (model.predicted for model in pair.models)
    names, size = (*evidence.classes, None), len(evidence.classes) + 1
    share, cascade = mean_estimate(differ, evidence.groups), _cascade(evidence, pair, prices)
    return Disagreements(
        **_outcome(evidence, pair, differ),
        share=share.value,
        share_variance=share.variance,
        all_rows=_all_rows(evidence, pair),
        by_tier=None
        if tiers is None
        else {
            tier: Outcome(**_outcome(evidence, pair, differ & (tiers[evidence.truth] == at)))
            for at, tier in enumerate(TIERS)
        },
        pairs=[
            AnswerPair(
                **_outcome(evidence, pair, first * size + second == key),
                answers=dict(zip(pair.names, (names[key // size], names[key % size]), strict=True)),
            )
            for key in _commonest((first * size + second)[differ])
        ],
        suspect_confidence=evidence.settings.gate.threshold,
        suspect_rows=None if suspect is None else suspect.sum(),
        suspects_expected=suspected.expected,
        too_many_suspects=suspected.too_many,
        suspects=[] if suspect is None else _suspects(evidence, pair, suspect),
        cascade=cascade if isinstance(cascade, Cascade) else None,
        cascade_reason=None if isinstance(cascade, Cascade) else cascade,
        tags=_tagged(evidence, pair),
        profiles={model.name: profile(model, evidence.classes) for model in pair.models},
    )


def profile(model: Model, classes: tuple[str, ...]) -> Profile:
    shares = np.bincount(model.predicted, minlength=len(classes)) / len(model.predicted)
    return Profile(
        mean_confidence=None if model.confidence is None else model.confidence.mean(),
        class_shares={name: share for name, share in zip(classes, shares, strict=False) if share},
    )


def _all_rows(evidence: Evidence, pair: Pair) -> AllRows | None:
    if (outside := evidence.outside) is None:
        return None

    def on_both(model: Model) -> Model:
        other = outside.model(model.name)
        parts = [each.confidence for each in (model, other) if each.confidence is not None]
        confidence = np.hstack(parts) if len(parts) == 2 else None
        return Model(model.name, np.hstack([model.predicted, other.predicted]), model.outputs, confidence)

    first, second = map(on_both, pair.models)
    groups = np.hstack([evidence.groups, outside.groups + evidence.groups.max() + 1])
    share = mean_estimate(first.predicted != second.predicted, groups)
    profiles = {each.name: profile(each, evidence.classes) for each in (first, second)}
    return AllRows(
        rows=len(groups), groups=groups.max() + 1, share=share.value, share_variance=share.variance, profiles=profiles
    )


def _outcome(evidence: Evidence, pair: Pair, rows: Bools | Ints) -> dict:
    correct = {model.name: evidence.correct(model)[rows] for model in pair.models}
    first, second = correct.values()
    return {
        "rows": len(first),
        "right": {name: right.sum() for name, right in correct.items()},
        "neither": (~first & ~second).sum(),
    }


def _commonest(keys: Ints) -> list[int]:
    return [key for key, _ in Counter(keys.tolist()).most_common(_SHOWN)]


def _suspects(evidence: Evidence, pair: Pair, suspect: Bools) -> list[Suspect]:
    size = len(evidence.classes)
    keys = evidence.truth * size + pair.first.predicted
    quotes = evidence.texts if evidence.settings.quotes else None
    return [
        Suspect(
            label=evidence.classes[key // size],
            answer=evidence.classes[key % size],
            rows=len(rows),
            row_numbers=evidence.row_numbers[rows[:_SHOWN]].tolist(),
            quote=quotes[int(rows[0])][:_QUOTED_CHARACTERS] if quotes else None,
        )
        for key in _commonest(keys[suspect])
        for rows in [np.flatnonzero(suspect & (keys == key))]
    ]


def _tagged(evidence: Evidence, pair: Pair) -> dict[str, Outcome] | None:
    if evidence.tags is None:
        return None
    return {
        tag: Outcome(**_outcome(evidence, pair, np.array([row for row, each in evidence.tags.items() if each == tag])))
        for tag, _ in Counter(evidence.tags.values()).most_common(4 * _SHOWN)
    }


def _cascade(
    evidence: Evidence, pair: Pair, prices: price.Prices
) -> Cascade | Literal["no_speeds", "no_confidence", "too_few_rows", "broken_model"]:
    known = list(filter(None, (prices.latency, prices.cost)))
    if pair.broken or not known:
        return "broken_model" if pair.broken else "no_speeds"
    # Timing noise must not choose the order, or two builds of one spec would report different accuracies.
    first, ratio = next(((each.lower, each.ratio) for each in known if each.clear), (pair.first.name, 1.0))
    fast, slow = sorted(pair.models, key=lambda model: model.name != first)
    fit, rows = evidence.halves
    if fast.confidence is None or len(rows) < _MIN_HALF:
        return "no_confidence" if fast.confidence is None else "too_few_rows"
    quick, careful = evidence.correct(fast), evidence.correct(slow)
    fitted = steps.Cascade.fit(fast.confidence[fit], quick[fit], careful[fit])
    escalated = fitted.apply(fast.confidence)
    right = np.where(escalated, careful, quick)
    best = max((fast, slow), key=lambda model: evidence.correct(model)[rows].mean())
    gain = mean_estimate(right[rows].astype(float) - evidence.correct(best)[rows], evidence.groups[rows])
    return Cascade(
        first=fast.name,
        threshold=fitted.threshold,
        escalated=escalated[rows].mean(),
        accuracy=right[rows].mean(),
        best_alone=best.name,
        gain=gain.value,
        gain_ci=gain.ci,
        helps=gain.value > 0 and gain.p < pair.alpha,
        relative_cost=1 + escalated[rows].mean() * ratio,
    )


class DisagreementClaim(Claim):
    wording = "sentences/appendix.j2"
    kind: Literal["label_errors", "cascade_verdict"]


def claims(disagreements: Disagreements, broken: Sequence[str]) -> Iterator[Claim]:
    say = DisagreementClaim.at
    if (rows := disagreements.suspect_rows) is not None and not broken:
        expected, sure = disagreements.suspects_expected, disagreements.suspect_confidence
        verdict = "too_many" if disagreements.too_many_suspects else "untested" if expected is None else "explained"
        counts = {"rows": rows, "expected": expected, "confidence": sure}
        yield say("disagreements.labels", "label_errors", verdict if rows else "none", **counts)
    if cascade := disagreements.cascade:
        facts = {"model": cascade.best_alone, "gain": cascade.gain, "ci": cascade.gain_ci}
        yield say("disagreements.cascade", "cascade_verdict", "helps" if cascade.helps else "not_shown", **facts)
