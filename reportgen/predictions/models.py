"""Express a model's scores in the memo's classes, and give it answers other than its top scores."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import scipy

from reportgen.dataset.classes import Vocabulary
from reportgen.dataset.names import Names
from reportgen.dataset.rows import Rows
from reportgen.errors import InputError
from reportgen.evidence.models import Model, Raw
from reportgen.remedies.forms import ScoreKind
from reportgen.remedies.steps import Cut
from reportgen.spec import ModelSpec, Spec
from reportgen.stats.arrays import Floats, Ints
from reportgen.stats.softmax import Scores


def from_scores(
    name: str, scores: Scores, outputs: Sequence[str], rows: Rows, vocabulary: Vocabulary, kind: ScoreKind | None = None
) -> Model:
    kind = kind or ("probabilities" if scores.probabilities else "logits")
    raw = Raw(kind, tuple(outputs), class_numbers(outputs, rows, vocabulary), scores.floor * scores.unit)
    scores, classes = scores.merged(raw.classes)
    top, confidence = scores.top()
    by: Literal["labels"] | None = "labels" if len(classes) == len(outputs) else None
    return Model(name, classes[top], classes, confidence, scores, relabel_by=by, raw=raw)


def class_numbers(outputs: Sequence[str], rows: Rows, vocabulary: Vocabulary) -> Ints:
    known = Names(rows.classes)
    numbers = [known.index(vocabulary.merge.output(output)) for output in outputs]
    if None in numbers:
        raise InputError(f"The class {outputs[numbers.index(None)]!r} is not among the memo's. Add it to `labels`.")
    return np.array(numbers)


def answering(model: Model, predicted: Ints) -> Model:
    """The model with these answers. Its confidence is then the probability of the class that it answers."""
    if np.array_equal(predicted, model.predicted):
        return model
    if model.scores is None:
        changed = predicted != model.predicted
        confidence = None if model.confidence is None else np.where(changed, 1 - model.confidence, model.confidence)
        return replace(model, predicted=predicted, confidence=confidence)
    scores = replace(model.scores, answered=model.position(predicted))
    return replace(model, predicted=predicted, scores=scores, confidence=scores.top()[1])


def positive_of(rows: Rows, name: str | None) -> int:
    found = None if name is None else Names(rows.classes).index(name)
    return int(rows.truth.max()) if found is None else found


def with_threshold(model: Model, own: ModelSpec, spec: Spec, rows: Rows) -> Model:
    return model if own.threshold is None else cut_at(model, own.threshold, positive_of(rows, spec.decision.positive))


def cut_at(model: Model, threshold: float, positive: int, scores: Floats | None = None) -> Model:
    """Answer `positive` from `threshold` up: on `scores`, or else on that class's probability."""
    place = f"The `threshold` of {model.name!r}"
    if len(model.outputs) != 2 or positive not in model.outputs:
        raise InputError(f"{place} is for a model of two classes, one of which is `decision.positive`. Remove it.")
    # A saved 0.7 must pass a threshold of 0.7, whatever precision it was saved in.
    least = as_odds = threshold - 1e-7 * abs(threshold)
    if scores is None:
        if (odds := model.score_for(positive)) is None or model.confidence is None:
            raise InputError(f"{place} needs probabilities, logits, or one score for each row. Remove it.")
        if not 0 <= threshold <= 1:
            raise InputError(f"{place} is on the probability of the positive class. Give a share from 0 to 1.")
        scores, as_odds = scipy.special.expit(odds), max(scipy.special.logit(least), -1e30)
    model = replace(model, cut=Cut(positive=int(model.outputs[1] == positive), odds=as_odds))
    predicted = np.where(scores >= least, positive, model.outputs[model.outputs != positive][0])
    return answering(model, np.where(model.position(model.predicted) < 0, model.predicted, predicted))


def following(model: Model, predicted: Ints) -> float:
    """The share of answers that are the top score or, with two classes, that the best threshold gives."""
    known = model.position(predicted) >= 0
    if not known.any():
        return 0.0
    if len(model.outputs) == 2 and (odds := model.score_for(model.outputs[1])) is not None:
        second = predicted[known] == model.outputs[1]
        # Rounded scores that tie at the threshold may have either answer.
        second = second[np.lexsort((second, odds[known]))]
        below = np.concatenate([[0], np.cumsum(np.where(second, -1, 1))])
        return float((second.sum() + below.max()) / len(second))
    if model.scores is None or model.confidence is None:
        return float((predicted == model.predicted)[known].mean())
    own = replace(model.scores, answered=model.position(predicted)).top()[1]
    return float((own >= model.confidence - 1e-9)[known].mean())
