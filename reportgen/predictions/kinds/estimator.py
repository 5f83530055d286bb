"""A fitted scikit-learn estimator or pipeline, on texts or on columns of the table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from reportgen.dataset.classes import Vocabulary
from reportgen.dataset.names import class_number
from reportgen.dataset.rows import UNLABELLED, Rows
from reportgen.errors import InputError, listed, reading
from reportgen.evidence.models import Model, Source
from reportgen.predictions import models
from reportgen.predictions.checkpoint.files import fingerprint
from reportgen.predictions.outputs import Outputs, names_of
from reportgen.predictions.predictor import Predictor, Request
from reportgen.predictions.user_code import feature_frame, require_extra, require_trust, running
from reportgen.spec import ModelSpec
from reportgen.stats.softmax import Scores


@dataclass(frozen=True)
class Fitted:
    """`features` are its input for every row of the table, where they are given apart from it."""

    estimator: Any
    features: Any = None
    path: Path | None = None


@dataclass(frozen=True)
class EstimatorPredictor(Predictor):
    """An estimator's classes may be `positions` in a list of `size` classes, of which it saw only some."""

    key = "estimator"
    libraries = ("scikit-learn",)

    fitted: Fitted
    positions: list[int] | None
    size: int

    @classmethod
    def needs_text(cls, model: ModelSpec) -> bool:
        """The estimator itself may say which columns it reads."""
        return False

    @classmethod
    def open(cls, request: Request) -> list[Self]:
        runs = []
        for name, model in request.models.items():
            for fitted in request.given.get(name) or (_load(name, model, path) for path in model.estimator):
                _require_classifier(name, fitted.estimator)
                classes, expected = fitted.estimator.classes_, request.classes[name]
                is_listed = request.spec.labels and not model.labels
                layout = (is_listed and _among(classes, expected)) or _layout(name, classes, expected)
                runs.append(cls(name, request.spec, model, None, fitted, *layout))
        return runs

    @classmethod
    def predict(cls, runs: Sequence[Self], rows: Rows, vocabulary: Vocabulary) -> Iterator[Model]:
        for run in runs:
            estimator, inputs = run.fitted.estimator, run._inputs(rows)
            given = (
                "the texts"
                if isinstance(inputs, list) and all(isinstance(each, str) for each in inputs)
                else "these rows"
            )
            with running(f"{run.name!r} cannot predict {given}", "Check that it gets the `features` of its training."):
                answers, scores = _outputs(estimator, inputs)
            outputs = run.classes or rows.classes
            outputs = outputs if run.positions is None else tuple(outputs[at] for at in run.positions)
            classes = models.class_numbers(outputs, rows, vocabulary)
            if rows.source.label_counts.keys() != {UNLABELLED} and not np.isin(classes, rows.truth).any():
                raise InputError(
                    f"No class of {run.name!r} ({listed(outputs, 3)}) is among the labels. "
                    "Give this model its own `labels`: a name for each of its `classes_`."
                )
            model = models.from_scores(run.name, scores, outputs, rows, vocabulary) if scores else None
            if model and model.raw and len(outputs) == 2 and model.raw.kind == "logits":
                model = replace(model, raw=model.raw.of_one(1))
            # An estimator may have a threshold of its own, so its answers need not be its top scores.
            model = models.answering(model, classes[answers]) if model else Model(run.name, classes[answers], classes)
            model = replace(model, aliases=dict(zip(map(str, estimator.classes_), outputs, strict=True)))
            source = Source(kind="estimator", name=run.outputs.source)
            yield replace(models.with_threshold(model, run.model, run.spec, rows), source=source)

    @property
    def outputs(self) -> Outputs:
        classes, path = self.fitted.estimator.classes_, self.fitted.path
        return Outputs(
            path.name if path else type(self.fitted.estimator).__name__,
            self.size,
            None if self.positions else names_of(classes),
            trained_on=tuple(map(str, classes)),
        )

    @property
    def fingerprint(self) -> str | None:
        return fingerprint([self.fitted.path], names=False) if self.fitted.path else None

    def _inputs(self, rows: Rows) -> Any:
        from sklearn.utils import _safe_indexing

        if self.fitted.features is not None:
            return _safe_indexing(self.fitted.features, rows.kept)
        named = list(getattr(self.fitted.estimator, "feature_names_in_", ()))
        if columns := self.model.features or named:
            frame = feature_frame(rows, columns)
            # One that was fitted on an array warns of a frame, and takes the columns in the order given.
            return frame if named else frame.to_numpy()
        if rows.texts is None:
            raise InputError(f"{self.name!r} does not say which columns it reads. Give it texts, or its `features`.")
        return list(rows.texts)


def _load(name: str, model: ModelSpec, path: Path) -> Fitted:
    if path.suffix.lower() != ".skops":
        import joblib

        require_trust(name, model, f"{path.name} is read as a pickle")
        with reading(path, "a joblib or pickle file"):
            return Fitted(joblib.load(path), path=path)
    require_extra("skops", path.name)
    import skops.io

    with reading(path, "a skops file"):
        if unknown := skops.io.get_untrusted_types(file=path):
            require_trust(name, model, f"{path.name} holds {listed(unknown, 3)}")
        return Fitted(skops.io.load(path, trusted=unknown), path=path)


def _require_classifier(name: str, estimator: Any) -> None:
    classes = getattr(estimator, "classes_", None)
    if classes is None or not hasattr(estimator, "predict"):
        raise InputError(f"{name!r} is a {type(estimator).__name__} with no `classes_`. Give a fitted classifier.")
    if any(np.ndim(each) for each in classes):
        raise InputError(f"{name!r} predicts several labels for a row. Give a classifier of one.")


def _among(classes: Sequence[Any], listed: Sequence[str]) -> tuple[list[int], int] | None:
    """A list of the very numbers that it answers with names them, in whatever order."""
    own, known = ([class_number(str(each)) for each in names] for names in (classes, listed))
    return ([known.index(each) for each in own], len(known)) if None not in own and {*own} <= {*known} else None


def _layout(name: str, classes: Sequence[Any], expected: Sequence[str]) -> tuple[list[int] | None, int]:
    """Numbers that count from 0 are positions, even where training had no row of some."""
    own, known = ([class_number(str(each)) for each in names] for names in (classes, expected))
    numbers = [each for each in own if each is not None and each >= 0]
    is_named = None in known
    if is_named and len(numbers) == len(own) != len(known) and set(own).isdisjoint([0, *known]):
        raise InputError(
            f"The classes of {name!r} ({listed(numbers, 3)}) could count from 0 or from 1. "
            "Give this model its own `labels`: a name for each of its `classes_`."
        )
    if len(numbers) < len(own) or (0 not in own and 0 not in known) or (is_named and len(own) == len(known)):
        return None, len(own)
    size = len(known) if is_named else max([*numbers, *filter(None, known)]) + 1
    return (numbers, size) if max(numbers) < size <= 2 * len({*own, *known}) + len(known) else (None, len(own))


def _outputs(estimator: Any, inputs: Any) -> tuple[np.ndarray, Scores | None]:
    """Its answers as output positions, and any scores."""
    from sklearn.pipeline import Pipeline

    # Transforming the rows is most of the work, so it is done once for the answers and the scores.
    if type(estimator) is Pipeline and len(estimator) > 1:
        return _outputs(estimator[-1], estimator[:-1].transform(inputs))
    answers = np.asarray(estimator.predict(inputs))
    if answers.ndim > 1 and answers.shape[1] > 1:
        raise TypeError("it predicts several labels for a row")
    positions = pd.Index(estimator.classes_).get_indexer(answers.ravel())
    if (positions < 0).any():
        raise ValueError("it answers with a class that is not among its `classes_`")
    if is_probability := hasattr(estimator, "predict_proba"):
        values = np.asarray(estimator.predict_proba(inputs))
    elif hasattr(estimator, "decision_function") and getattr(estimator, "decision_function_shape", "") != "ovo":
        values = np.asarray(estimator.decision_function(inputs))
        values = np.column_stack([np.zeros(len(values)), values]) if values.ndim == 1 else values
    else:
        return positions, None
    if not np.isfinite(values).all():
        raise ValueError("its scores hold NaN or infinity")
    scores = Scores(values, np.arange(len(values)))
    return positions, scores.as_probabilities() if is_probability else scores
