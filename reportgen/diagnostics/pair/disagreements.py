"""Where the two models predict differently, who is right?"""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from reportgen.diagnostics.about import about
from reportgen.diagnostics.claim import Claim, Kind, declare
from reportgen.diagnostics.data.tiers import TIERS, Tier, assign_tiers
from reportgen.diagnostics.pair.suspects import Suspects, suspects
from reportgen.evidence import Evidence, Model, Pair
from reportgen.record import Interval, Record
from reportgen.stats.arrays import Bools, Ints
from reportgen.stats.means import mean_estimate

# How many pairs of predictions, suspect labels and row numbers are listed.
_SHOWN = 5
# A quoted text is cut off after this many characters.
_QUOTED_CHARACTERS = 240


class Outcome(Record):
    """Rows on which the models differ: how many each gets right, and how many neither does."""

    rows: int
    right: dict[str, int]
    neither: int


class PredictionPair(Outcome):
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


class Profile(Record):
    """What a model's predictions look like without their labels."""

    mean_confidence: float | None
    class_shares: dict[str, float]


class AllRows(Record):
    """Disagreement over all rows, those out of scope included. New rows have no labels by which to leave those out."""

    rows: int
    groups: int
    share: float
    share_variance: float
    profiles: dict[str, Profile]


class Disagreements(Outcome, extra="allow"):
    """A memo of version 0.2 or earlier also has a `cascade`, which is kept as it was stored."""

    share: float
    share_variance: float
    by_tier: dict[Tier, Outcome] | None
    pairs: list[PredictionPair]
    suspect_confidence: float
    suspect_rows: int | None
    suspects_expected: float | None = None
    too_many_suspects: bool = False
    suspects: list[Suspect]
    tags: dict[str, Outcome] | None
    profiles: dict[str, Profile]
    all_rows: AllRows | None = None


@about("pair", tiers=assign_tiers, suspected=suspects)
def diagnose(evidence: Evidence, pair: Pair, tiers: Ints | None, suspected: Suspects) -> Disagreements | None:
    if pair.alone:
        return None
    differ, suspect = pair.differ, suspected.rows
    first, second = (model.predicted for model in pair.models)
    names, size = (*evidence.classes, None), len(evidence.classes) + 1
    share = mean_estimate(differ, evidence.groups)
    return Disagreements(
        **_outcome(evidence, pair, differ),
        share=share.value,
        share_variance=share.variance,
        all_rows=_all_rows(evidence, pair),
        by_tier=None
        if tiers is None
        else {
            tier: Outcome(**_outcome(evidence, pair, differ & (tiers[evidence.truth] == index)))
            for index, tier in enumerate(TIERS)
        },
        pairs=[
            PredictionPair(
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
        parts = [part.confidence for part in (model, other) if part.confidence is not None]
        confidence = np.hstack(parts) if len(parts) == 2 else None
        return Model(model.name, np.hstack([model.predicted, other.predicted]), model.outputs, confidence)

    first, second = map(on_both, pair.models)
    groups = np.hstack([evidence.groups, outside.groups + evidence.groups.max() + 1])
    share = mean_estimate(first.predicted != second.predicted, groups)
    profiles = {model.name: profile(model, evidence.classes) for model in (first, second)}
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
        tag: Outcome(
            **_outcome(evidence, pair, np.array([row for row, row_tag in evidence.tags.items() if row_tag == tag]))
        )
        for tag, _ in Counter(evidence.tags.values()).most_common(4 * _SHOWN)
    }


say = declare(
    "sentences/appendix.j2",
    label_errors=Kind(
        "disagreements.labels",
        "too_many",
        "untested",
        "explained",
        "none",
        rows=int,
        expected=float | None,
        confidence=float,
    ),
    # Only a memo that version 0.2 or earlier stored has this one.
    cascade_verdict=Kind("disagreements.cascade", "helps", "not_shown", gain=float, ci=Interval),
)


def claims(disagreements: Disagreements, broken: Sequence[str]) -> Iterator[Claim]:
    if (rows := disagreements.suspect_rows) is not None and not broken:
        expected, sure = disagreements.suspects_expected, disagreements.suspect_confidence
        verdict = "too_many" if disagreements.too_many_suspects else "untested" if expected is None else "explained"
        counts = {"rows": rows, "expected": expected, "confidence": sure}
        yield say("label_errors", verdict if rows else "none", **counts)
    if cascade := (disagreements.model_extra or {}).get("cascade"):
        verdict = "helps" if cascade["helps"] else "not_shown"
        yield say("cascade_verdict", verdict, model=cascade["best_alone"], gain=cascade["gain"], ci=cascade["gain_ci"])
