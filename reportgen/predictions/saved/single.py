"""One number for each row: is it the confidence in the answer or the score of a class, and of which?"""

from dataclasses import replace
from typing import Any

import numpy as np

from reportgen.dataset.classes import numbering_of
from reportgen.dataset.names import Names
from reportgen.errors import InputError, nearest
from reportgen.evidence import Model
from reportgen.predictions.models import class_numbers, cut_at, positive_of
from reportgen.predictions.saved import kinds
from reportgen.predictions.saved.contents import Number
from reportgen.predictions.saved.scoring import Scoring
from reportgen.remedies.forms import ScoreKind, as_shares, two_columns
from reportgen.stats.arrays import Floats, Ints
from reportgen.stats.ranking import Ranking


def confidence_of(scoring: Scoring, number: Number) -> Floats:
    return kinds.as_confidence(scoring.saved, number, number.values[scoring.order])


def is_like_confidence(scoring: Scoring, number: Number) -> bool:
    """Of two classes, the one that is answered has a probability of a half or more."""
    values = confidence_of(scoring, number)
    return len(scoring.classes) != 2 or bool(((values >= 0.5) & (values <= 1 + 1e-4) | np.isnan(values)).all())


def as_class_score(scoring: Scoring, number: Number, answers: Ints | None) -> tuple[Model, dict[str, Any]] | None:
    """The model and how it was read; None where the number is no class's score."""
    values, saved, side = number.values[scoring.order], scoring.saved, None
    if len(scoring.classes) != 2:
        return None
    if answers is not None and not saved.file.scored_class:
        if is_like_confidence(scoring, number) or not (number.named or np.isfinite(values).all()):
            return None
        if (side := _side_by_answers(scoring, number, answers)) is None and number.is_confidence:
            return None
    scoring.refuse(~np.isfinite(values), f"{scoring.file} has NaN, infinite or missing scores for", kinds.SCORE_AGAIN)
    side = _side_by_name(scoring, number) if side is None else side
    threshold = scoring.spec.threshold
    kind = kinds.number_kind(saved, number, values, has_cut=answers is not None or threshold is not None)
    scores = two_columns(values, kind)
    model = scoring.model(scores if side else replace(scores, values=scores.values[:, ::-1]), kind)
    model = replace(model, raw=model.raw and model.raw.of_one(side))
    if threshold is not None:
        model = _cut(scoring, model, threshold, values, kind, side)
    return model, {"scores": (number.column,), "scores_as": kind, "scored_class": scoring.classes[side]}


def _cut(scoring: Scoring, model: Model, threshold: float, values: Floats, kind: ScoreKind, side: int) -> Model:
    """The threshold is in the file's own units. Unless the spec names another, the scored class is the positive."""
    scored = int(model.outputs[side])
    positive = scored if scoring.positive is None else positive_of(scoring.rows, scoring.positive)
    if kind == "ranks" and positive != scored:
        raise InputError(
            f"The `threshold` of {scoring.name!r} is for {scoring.positive!r}, but {scoring.file} is taken to score "
            f"{scoring.classes[side]!r}. If it scores the former: {scoring.saved.line(class_=str(scoring.positive))}."
        )
    if kind in ("logits", "ranks"):
        return cut_at(model, threshold, positive, values if positive == scored else -values)
    is_share = 0 < threshold <= 1
    return cut_at(model, threshold if is_share else float(as_shares(np.array(threshold), kind)), positive)


def _side_by_answers(scoring: Scoring, number: Number, answers: Ints) -> int | None:
    """The output that is answered where the number is high. A confidence is high for both."""
    values, classes = number.values[scoring.order], class_numbers(scoring.classes, scoring.rows, scoring.vocabulary)
    known = np.isin(answers, classes) & np.isfinite(values)
    if not known.any():
        return None
    second = answers[known] == classes[1]
    is_low = confidence_of(scoring, number)[known] < 0.5
    if second.all() or not second.any():
        return int(not second.any()) if is_low.all() else None
    area = Ranking(values[known], second).area(np.ones(len(second)))
    # A stated confidence can be lower for one class, but is then seldom under a half for most of its rows.
    is_plausible = not number.is_confidence or is_low[second if area < 0.5 else ~second].mean() > 0.5
    return int(area > 0.5) if abs(area - 0.5) > 0.45 and is_plausible else None


def _side_by_name(scoring: Scoring, number: Number) -> int:
    """The second output, unless the spec or the header names the first."""
    classes, known = scoring.classes, Names(scoring.classes)
    if declared := scoring.saved.file.scored_class:
        if (side := known.index(declared)) is None:
            raise InputError(f"The `class` of {scoring.file}, {declared!r}, is no class. {nearest(declared, classes)}")
        return side
    named = known.index(number.of_class) if number.of_class else None
    side = 1 if named is None else named
    is_open = named is None and not (scoring.listed_order or numbering_of(classes, 2))
    is_positive = bool(scoring.positive) and known.index(str(scoring.positive)) == 0
    if named == 0 or (named is None and (is_positive or number.is_headed)):
        # Both classes are plausible. The labels may rule the likelier out, and never choose the other.
        is_it = scoring.rows.truth == class_numbers(classes, scoring.rows, scoring.vocabulary)[side]
        is_open |= Ranking(number.values[scoring.order], is_it).area(np.ones(len(is_it))) < 0.4
    if is_open:
        lines = " or ".join(scoring.saved.line(class_=name) for name in classes)
        raise InputError(f"{number.column!r} in {scoring.file} could score either class. Say which: {lines}.")
    return side
