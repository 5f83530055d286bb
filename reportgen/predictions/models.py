"""Express a model's scores in the memo's classes, and give it predictions other than its top scores."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import scipy

from reportgen.dataset.classes import Vocabulary
from reportgen.dataset.rows import Rows
from reportgen.errors import InputError, setting
from reportgen.evidence.models import Model
from reportgen.postprocessing.steps import DecisionThreshold
from reportgen.reader.by_schema import SchemaReader
from reportgen.reader.parts import Parts
from reportgen.reader.schema import InputSchema
from reportgen.reader.scores import ScoreKind, as_scores, as_shares
from reportgen.spec import Spec
from reportgen.stats.arrays import Ints
from reportgen.stats.softmax import Scores
from reportgen.tables.names import Names


def from_scores(
    name: str, scores: Scores, outputs: Sequence[str], rows: Rows, vocabulary: Vocabulary, kind: ScoreKind | None = None
) -> Model:
    schema = InputSchema(
        model=name,
        kind=kind or ("probabilities" if scores.are_probabilities else "logits"),
        columns=outputs,
        classes=class_numbers(outputs, rows, vocabulary).tolist(),
        floor=scores.floor * scores.unit,
    )
    return _scoring(name, *scores.merged(np.array(schema.classes)), schema.having_seen(scores))


def read_by(reader: SchemaReader, parts: Parts, rows: Rows) -> Model:
    """Read a model's output for new rows as it was read for the memo's. The reader's classes are the memo's."""
    schema, kept = reader.schema, replace(parts.order, rows=parts.order.rows[rows.kept])
    name, output = schema.model, reader.read(replace(parts, order=kept))
    predicted = (
        None if output.predicted is None else np.where(output.predicted < 0, len(rows.classes), output.predicted)
    )
    if output.scores is None or not schema.has_scores:
        assert predicted is not None
        return Model(name, predicted, output.classes, output.confidence, schema=schema)
    scores = output.scores
    if scores.are_probabilities:
        scores = as_scores(scores, "percentages" if schema.kind in ("percentages", "votes") else "probabilities")
    model = _scoring(name, scores, output.classes, schema)
    return model if predicted is None else with_predictions(model, predicted)


def _scoring(name: str, scores: Scores, classes: Ints, schema: InputSchema) -> Model:
    """Make a model that predicts its top score. Scores that only rank the rows give no confidence."""
    top, confidence = scores.top()
    by: Literal["labels"] | None = "labels" if len(classes) == len(schema.classes) else None
    if schema.kind != "ranks":
        return Model(name, classes[top], classes, confidence, scores, relabel_by=by, schema=schema)
    ranking = scores.log_odds(1) if len(classes) == 2 else None
    return Model(name, classes[top], classes, ranking=ranking, relabel_by=by, schema=schema)


def class_numbers(outputs: Sequence[str], rows: Rows, vocabulary: Vocabulary) -> Ints:
    known = Names(rows.classes)
    numbers = [known.index(vocabulary.merge.output(output)) for output in outputs]
    if None in numbers:
        raise InputError(f"The class {outputs[numbers.index(None)]!r} is not among the memo's. Add it to `labels`.")
    return np.array(numbers)


def with_predictions(model: Model, predicted: Ints) -> Model:
    """Replace the model's predictions. Its confidence becomes the probability of the class that it now predicts."""
    if np.array_equal(predicted, model.predicted):
        return model
    if model.scores is None:
        changed = predicted != model.predicted
        confidence = None if model.confidence is None else np.where(changed, 1 - model.confidence, model.confidence)
        return replace(model, predicted=predicted, confidence=confidence)
    scores = replace(model.scores, predicted=model.position(predicted))
    return replace(model, predicted=predicted, scores=scores, confidence=scores.top()[1])


def with_threshold(model: Model, threshold: float | None, spec: Spec, vocabulary: Vocabulary) -> Model:
    """Make the model predict a class from `threshold` up.

    `Model.threshold_scale` says which class, and on what scale.
    """
    if threshold is None:
        return model
    place, positive = f"The `threshold` of {model.name!r}", vocabulary.positive
    if len(model.outputs) != 2 or positive not in model.outputs:
        raise InputError(
            f"{place} is for a model of two classes, one of which is {setting('decision.positive')}. Remove it."
        )
    label, is_probability = model.threshold_scale(positive, declared=spec.decision.positive is not None)
    if (odds := model.score_for(label)) is None or (is_probability and model.confidence is None):
        raise InputError(f"{place} needs probabilities, logits, or one score for each row. Remove it.")
    if (schema := model.schema) and schema.is_one_score and not 0 < threshold <= 1:
        threshold = float(as_shares(np.array(threshold), schema.kind))
    if is_probability and not 0 <= threshold <= 1:
        raise InputError(f"{place} is on the probability of the positive class. Give a share from 0 to 1.")
    # A saved 0.7 must pass a threshold of 0.7, whatever precision it was saved in.
    least = threshold - 1e-7 * abs(threshold)
    # A threshold of 0 would give infinite log odds.
    least = max(scipy.special.logit(least), -1e30) if is_probability else least
    model = replace(model, cut=DecisionThreshold(positive=int(model.outputs[1] == label), odds=least))
    predicted = np.where(odds >= least, label, model.outputs[model.outputs != label][0])
    return with_predictions(model, np.where(model.position(model.predicted) < 0, model.predicted, predicted))


def agreement_with_scores(model: Model, predicted: Ints) -> float:
    """Return the share of predictions that agree with the top score or, for two classes, with the best threshold."""
    known = model.position(predicted) >= 0
    if not known.any():
        return 0.0
    if len(model.outputs) == 2 and (odds := model.score_for(model.outputs[1])) is not None:
        second = predicted[known] == model.outputs[1]
        # Rounded scores that tie at the threshold may have either prediction.
        second = second[np.lexsort((second, odds[known]))]
        below = np.concatenate([[0], np.cumsum(np.where(second, -1, 1))])
        return float((second.sum() + below.max()) / len(second))
    if model.scores is None or model.confidence is None:
        return float((predicted == model.predicted)[known].mean())
    confidence = replace(model.scores, predicted=model.position(predicted)).top()[1]
    return float((confidence >= model.confidence - 1e-9)[known].mean())
