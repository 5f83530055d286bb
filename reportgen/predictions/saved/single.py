"""One number for each row: is it the confidence in the prediction or the score of a class, and of which?"""

from dataclasses import replace
from typing import Any

import numpy as np

from reportgen.dataset.classes import numbering_of
from reportgen.errors import InputError, nearest
from reportgen.evidence import Model
from reportgen.predictions.models import class_numbers, from_scores
from reportgen.predictions.saved import kinds
from reportgen.predictions.saved.scoring import Scoring
from reportgen.reader.parts import Number
from reportgen.reader.scores import ROUNDING, as_confidence, two_columns
from reportgen.stats.arrays import Bools, Floats, Ints
from reportgen.stats.ranking import RocAuc
from reportgen.tables.names import Names

# A number is one class's score if its AUC against the predictions is more than this far from a half.
_CLEAR_AUC_GAP = 0.45
# The true labels rule out a class as the scored one if its AUC is below this.
_MIN_AUC = 0.4


def confidence_of(scoring: Scoring, number: Number) -> Floats:
    values = number.values[scoring.order]
    return as_confidence(values, kinds.confidence_kind(scoring.saved, number, values))


def is_like_confidence(scoring: Scoring, number: Number, predictions: Ints | None = None) -> bool:
    """Whether the number looks like the confidence in each prediction, and not like one class's score.

    With two classes, a confidence is at least a half, unless the threshold was moved. In that case one threshold
    separates the predictions on the probability that the confidence implies, and none does on the number itself.
    """
    values = confidence_of(scoring, number)
    if len(scoring.classes) != 2 or ((values >= 0.5) & (values <= 1 + ROUNDING) | np.isnan(values)).all():
        return True
    if predictions is None or not ((values >= 0) & (values <= 1 + ROUNDING)).all() or len(np.unique(predictions)) != 2:
        return False
    second = predictions == predictions.max()
    return _separates(np.where(second, values, 1 - values), second) and not (
        _separates(values, second) or _separates(-values, second)
    )


def _separates(values: Floats, above: Bools) -> bool:
    return bool(values[above].min() >= values[~above].max() - ROUNDING)


def as_class_score(scoring: Scoring, number: Number, predictions: Ints | None) -> tuple[Model, dict[str, Any]] | None:
    """Read the number as one class's score. Return the model and how it was read, or None if it is no such score."""
    values, saved, side = number.values[scoring.order], scoring.saved, None
    if len(scoring.classes) != 2:
        return None
    if predictions is not None and not saved.file.scored_class:
        if is_like_confidence(scoring, number, predictions) or not (number.named or np.isfinite(values).all()):
            return None
        if (side := _side_by_predictions(scoring, number, predictions)) is None and number.is_confidence:
            return None
    scoring.refuse(~np.isfinite(values), f"{scoring.file} has NaN, infinite or missing scores for", kinds.SCORE_AGAIN)
    side = _side_by_name(scoring, number) if side is None else side
    kind = kinds.number_kind(
        saved, number, values, has_cut=predictions is not None or scoring.model.threshold is not None
    )
    scores = two_columns(values, kind)
    scores = scores if side else replace(scores, values=scores.values[:, ::-1])
    model = from_scores(scoring.name, scores, scoring.classes, scoring.rows, scoring.vocabulary, kind)
    model = replace(model, schema=model.schema and model.schema.of_one(side, values))
    return model, {"scores": (number.column,), "scores_as": kind, "scored_class": scoring.classes[side]}


def _side_by_predictions(scoring: Scoring, number: Number, predictions: Ints) -> int | None:
    """Return the output that is predicted where the number is high, or None: a confidence is high for both."""
    values, classes = number.values[scoring.order], class_numbers(scoring.classes, scoring.rows, scoring.vocabulary)
    known = np.isin(predictions, classes) & np.isfinite(values)
    if not known.any():
        return None
    second = predictions[known] == classes[1]
    is_low = confidence_of(scoring, number)[known] < 0.5
    if second.all() or not second.any():
        return int(not second.any()) if is_low.all() else None
    area = RocAuc(values[known], second).score(np.ones(len(second)))
    # A stated confidence can be lower for one class, but is then seldom under a half for most of its rows.
    is_plausible = not number.is_confidence or is_low[second if area < 0.5 else ~second].mean() > 0.5
    return int(area > 0.5) if abs(area - 0.5) > _CLEAR_AUC_GAP and is_plausible else None


def _side_by_name(scoring: Scoring, number: Number) -> int:
    """Return the output that the number scores: the second, unless the spec or the header names the first."""
    classes, known = scoring.classes, Names(scoring.classes)
    if declared := scoring.saved.file.scored_class:
        if (side := known.index(declared)) is None:
            raise InputError(f"The `class` of {scoring.file}, {declared!r}, is no class. {nearest(declared, classes)}")
        return side
    named = known.index(number.of_class) if number.of_class else None
    side = 1 if named is None else named
    is_open = named is None and not (scoring.listed_order or numbering_of(classes, 2))
    is_positive = known.index(scoring.positive) == 0
    if scoring.labelled and (named == 0 or (named is None and (is_positive or number.is_headed))):
        # Both classes are plausible. The labels may rule the likelier out, and never choose the other.
        is_it = scoring.rows.truth == class_numbers(classes, scoring.rows, scoring.vocabulary)[side]
        is_open |= RocAuc(number.values[scoring.order], is_it).score(np.ones(len(is_it))) < _MIN_AUC
    if is_open:
        lines = " or ".join(scoring.saved.line(class_=name) for name in classes)
        raise InputError(f"{number.column!r} in {scoring.file} could score either class. Say which: {lines}.")
    return side
