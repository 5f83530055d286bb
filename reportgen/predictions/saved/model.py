"""Make a model from all that its file contains. Predictions are what is judged; scores give calibration and ranking."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from reportgen.errors import InputError, listed
from reportgen.evidence import Model
from reportgen.evidence.models import Reading, Source
from reportgen.predictions import models
from reportgen.predictions.saved import kinds, single, truth
from reportgen.predictions.saved.predicted import PredictedClasses, read_predictions
from reportgen.predictions.saved.scoring import Scoring
from reportgen.reader.parts import Cells, Matrix
from reportgen.reader.schema import InputSchema
from reportgen.reader.scores import ROUNDING, as_scores
from reportgen.stats.arrays import Floats, Ints
from reportgen.stats.softmax import Scores
from reportgen.tables.names import class_number
from reportgen.tables.numbers import is_number

# A model, and the fields of its `Reading`.
ModelRead = tuple[Model, dict[str, Any]]
# The share of predictions that must agree with the scores for both to be one model's: with two classes, with more,
# and where only that agreement shows the order of the score columns.
_AGREE_BINARY, _AGREE_MULTICLASS, _AGREE_UNCONFIRMED = 0.8, 0.5, 0.95


def from_saved(scoring: Scoring) -> Model:
    saved, threshold = scoring.saved, scoring.model.threshold
    scoring.refuse(scoring.order < 0, f"{scoring.file} has no prediction for the ids of", "Score every row.")
    cells = _prediction_column(scoring)
    predictions = read_predictions(scoring, cells) if cells else None
    scored = _scored(scoring, predictions)
    if cells and predictions and scored:
        predictions, scored = _paired(scoring, cells, predictions, scored)
    if saved.labels and not (predictions and cells and cells.column == saved.labels.column):
        truth.require_same_labels(
            scoring, saved.labels, positional=not saved.names and (not predictions or predictions.by_position)
        )

    if cells and predictions and not (scored and threshold is not None):
        model, read = _from_predictions(scoring, cells, predictions, scored)
    elif scored:
        model, read = scored
    else:
        raise _nothing_to_score(scoring)
    headers = read.get("scores") or [header for header in (read["answers"], read["confidence"]) if header]
    model = replace(model, schema=model.schema and model.schema.model_copy(update={"headers": list(headers)}))
    model = models.with_threshold(model, threshold, scoring.spec, scoring.vocabulary)
    return replace(model, source=_source(scoring, model, read))


def _prediction_column(scoring: Scoring) -> Cells | None:
    saved = scoring.saved
    if saved.unsure is None or not scoring.labelled or truth.disagreeing(scoring, saved.unsure).any():
        return saved.predicted or saved.unsure
    if saved.scores or (saved.number and not single.is_like_confidence(scoring, saved.number)):
        return None
    raise InputError(
        f"{saved.unsure.column!r} in {scoring.file} is the true label in every row. Name the column of answers: "
        f"{saved.line(prediction='COLUMN')}. If the model is right in every row, name that one."
    )


def _scored(scoring: Scoring, predictions: PredictedClasses | None) -> ModelRead | None:
    saved = scoring.saved
    if saved.scores is None:
        predicted = predictions.predicted if predictions else None
        return single.as_class_score(scoring, saved.number, predicted) if saved.number else None
    try:
        return _from_matrix(scoring, saved.scores)
    except InputError:
        # The spec asks for the predictions, so faulty scores beside them stop nothing.
        if saved.file.prediction and not saved.scores.named:
            return None
        raise


def _from_matrix(scoring: Scoring, matrix: Matrix) -> ModelRead | None:
    if scoring.outputs is None or len(scoring.outputs) != matrix.values.shape[1]:
        return None
    scores = Scores(matrix.values, scoring.order)
    kind = kinds.matrix_kind(scoring, matrix, scores)
    read = {"scores": matrix.columns, "scores_as": kind, "by_name": matrix.names is not None}
    scores = as_scores(scores, kind)
    return models.from_scores(scoring.name, scores, scoring.classes, scoring.rows, scoring.vocabulary, kind), read


def _paired(
    scoring: Scoring, cells: Cells, predictions: PredictedClasses, scored: ModelRead
) -> tuple[PredictedClasses | None, ModelRead | None]:
    """Return which of the predictions and scores to use: both if the spec names both, or if they agree."""
    saved, model = scoring.saved, scored[0]
    named = bool((part := saved.scores or saved.number) and part.named)
    share = models.agreement_with_scores(model, predictions.predicted)
    # Where the column may be another model's, or the truth, it has to follow them in every row.
    enough = 1 if saved.shared or saved.unsure else _AGREE_BINARY if len(model.outputs) == 2 else _AGREE_MULTICLASS
    if saved.scores and saved.scores.unconfirmed:
        enough = max(enough, _AGREE_UNCONFIRMED)
    if (cells.named and named) or share >= enough:
        return predictions, scored
    pairs = dict.fromkeys(zip(model.position(model.predicted).tolist(), predictions.predicted.tolist(), strict=True))
    if saved.scores and not cells.named and len(pairs) == len(model.outputs) == len(set(dict(list(pairs)).values())):
        order = [(*scoring.rows.classes, "")[prediction] for _, prediction in sorted(pairs)]
        raise InputError(
            f"The answers in {cells.column!r} of {scoring.file} show that its scores are in another order: "
            f"{listed(order, 8)}. Give this model its own `labels`, in that order."
        )
    if saved.unsure or named:
        return None, scored
    if cells.named or not saved.scores:
        return predictions, None
    raise InputError(
        f"Only {share:.0%} of the answers in {cells.column!r} of {scoring.file} follow its scores. Check that `labels` "
        f"is in the order of the scores. To ship these answers: {saved.line(prediction=cells.column)}. "
        f"To go by the scores: {saved.line(ignore=cells.column)}."
    )


def _from_predictions(
    scoring: Scoring, cells: Cells, predictions: PredictedClasses, scored: ModelRead | None
) -> ModelRead:
    rows, number = scoring.rows, scoring.saved.number
    read: dict[str, Any] = {"answers": cells.column, "answers_as": predictions.form, "restyled": predictions.restyled}
    is_parsed = predictions.predicted < len(rows.classes)
    read["unread"] = (~is_parsed).sum()
    fractions = [
        prediction for prediction in predictions.off_list if is_number(prediction) and class_number(prediction) is None
    ]
    if sum(len(predictions.off_list[prediction]) for prediction in fractions) > len(is_parsed) / 2:
        raise InputError(
            f"The answers in {scoring.file} look like scores ({listed(fractions, 3)}), not classes. Name the column of "
            "classes as `prediction`. With more than two classes, scores need a column for each."
        )
    if scoring.labelled and not is_parsed.any():
        raise InputError(
            f"No answer in {scoring.file} ({listed(predictions.off_list, 3)}) is one of the classes "
            f"({listed(rows.classes, 3)}). Check `prediction` and `labels`, or translate them with `aliases`."
        )
    if scored:
        read |= scored[1] | {"overruled": (is_parsed & (predictions.predicted != scored[0].predicted)).sum()}
        beside = {"answers_header": cells.column, "overruled": (predictions.predicted != scored[0].predicted).mean()}
        schema = scored[0].schema and scored[0].schema.predicting_by(predictions.key).model_copy(update=beside)
        model = replace(models.with_predictions(scored[0], predictions.predicted), schema=schema)
        # Reordering the outputs would not move predictions that are names.
        model = model if predictions.by_position else replace(model, relabel_by=None)
    else:
        classes = models.class_numbers(scoring.classes, rows, scoring.vocabulary)
        # A model that replies in words can give any class, listed for it or not.
        can_give = classes if predictions.by_position else np.concatenate([classes, np.arange(len(rows.classes))])
        confidence = _confidence(scoring, predictions.predicted)
        read["confidence"] = number.column if number and confidence is not None else None
        by: Literal["labels", "aliases"] = "labels" if predictions.by_position else "aliases"
        schema = InputSchema.of_predictions(scoring.name, predictions.key, has_confidence=confidence is not None)
        if number and confidence is not None:
            kind = kinds.confidence_kind(scoring.saved, number, number.values[scoring.order])
            schema = schema.model_copy(update={"confidence_kind": kind})
        model = Model(
            scoring.name, predictions.predicted, pd.unique(can_give), confidence, relabel_by=by, schema=schema
        )
    unparsed = ~is_parsed if scoring.model.unread_answers == "hold" else None
    return replace(model, off_list=predictions.off_list, unparsed=unparsed), read


def _confidence(scoring: Scoring, predictions: Ints) -> Floats | None:
    saved, number, is_parsed = scoring.saved, scoring.saved.number, predictions < len(scoring.rows.classes)
    if number is None or not (number.is_confidence or single.is_like_confidence(scoring, number, predictions)):
        return None
    values = single.confidence_of(scoring, number)
    # A row with no prediction and no confidence was given none.
    values = np.where(np.isnan(values) & ~is_parsed, 0.0, values)
    faulty = ~((values >= 0) & (values <= 1 + ROUNDING))
    if faulty.any() and not number.named and (saved.file.prediction or not number.is_confidence):
        return None
    scoring.refuse(
        faulty,
        f"{scoring.file} has a confidence that is missing or not from 0 to 1 for",
        "Give shares such as 0.85 or 85%, or "
        + (
            "do not name that column."
            if number.named
            else f"leave that column out: {saved.line(ignore=number.column)}."
        ),
    )
    return np.minimum(values, 1.0)


def _nothing_to_score(scoring: Scoring) -> InputError:
    if scoring.saved.scores:
        return InputError(f"The scores in {scoring.file} have no class names. Add `labels`: the names in output order.")
    return InputError(
        f"{scoring.file} has one score for each row, but the task has {len(scoring.classes)} classes. "
        "Give a score for each class, or the answers."
    )


def _source(scoring: Scoring, model: Model, read: dict[str, Any]) -> Source:
    saved, order = scoring.saved, scoring.saved.order
    used = {read.get("answers"), read.get("confidence"), *read.get("scores", ())}
    labels = saved.labels.column if saved.labels and saved.labels.column not in used else None
    used.add(labels)
    reading = Reading(
        **read,
        file=scoring.file,
        threshold=scoring.model.threshold,
        labels=labels,
        left_out=[column for column in (*saved.columns, *(() if saved.shared else saved.rivals)) if column not in used],
        joined_on=order.joined_on,
        confirmed_by=order.confirmed_by,
        extra_rows=order.extra,
    )
    kind = "top_class" if model.scores is None else "logits" if "log" in str(reading.scores_as) else "probabilities"
    return Source(kind=kind, name=scoring.file, readings=[reading])
