"""A fitted scikit-learn estimator or pipeline, on texts or on columns of the table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from reportgen.dataset.classes import Vocabulary
from reportgen.dataset.rows import Rows
from reportgen.errors import InputError, listed, reading
from reportgen.evidence.models import Model, Source
from reportgen.predictions import estimators, models
from reportgen.predictions.categories import Categories, categories_of
from reportgen.predictions.checkpoint.files import fingerprint
from reportgen.predictions.features import feature_frame, stray_cell, with_plain_numbers
from reportgen.predictions.outputs import Outputs, names_of
from reportgen.predictions.predictor import Predictor, Request
from reportgen.predictions.user_code import require_extra, require_trust, running
from reportgen.reader.class_lookup import ClassLookup
from reportgen.reader.schema import InputSchema
from reportgen.spec import InMemory, ModelSpec
from reportgen.stats.arrays import Ints
from reportgen.stats.softmax import Scores
from reportgen.tables.frames import from_arrow, in_narwhals
from reportgen.tables.names import class_number, column_key
from reportgen.tables.table import Table

# Categories and stray cells are looked for in this many rows.
_SAMPLE = 1000
_CHECK_FEATURES = "Check that it gets the `features` of its training."


@dataclass(frozen=True)
class EstimatorPredictor(Predictor):
    """An estimator's classes may be `positions` in a list of `size` classes, of which it saw only some."""

    key = "estimator"
    libraries = ("scikit-learn",)

    estimator: Any
    source: Path | InMemory
    positions: list[int] | None
    size: int

    @classmethod
    def needs_text(cls, model: ModelSpec) -> bool:
        """Never demand texts in advance, because the estimator itself may say which columns it reads."""
        return False

    @classmethod
    def open(cls, request: Request) -> list[Self]:
        runs = []
        for name, model in request.models.items():
            for source in model.estimator:
                estimator = source.value if isinstance(source, InMemory) else _load(name, model, source)
                _require_classifier(name, estimator)
                classes, expected = estimator.classes_, request.classes[name]
                is_listed = request.spec.labels and not model.labels
                layout = (is_listed and _among(classes, expected)) or _layout(name, classes, expected)
                runs.append(cls(name, request.spec, model, None, estimator, source, *layout))
        return runs

    @classmethod
    def predict(cls, runs: Sequence[Self], rows: Rows, vocabulary: Vocabulary) -> Iterator[Model]:
        for run in runs:
            estimator, inputs = run.estimator, run._inputs(rows)
            given = (
                "the texts"
                if isinstance(inputs, list) and all(isinstance(item, str) for item in inputs)
                else "these rows"
            )
            stray = stray_cell(inputs.head(_SAMPLE)) if isinstance(inputs, pd.DataFrame) else ""
            with running(f"{run.name!r} cannot predict {given}", _CHECK_FEATURES + stray):
                predictions, scores = estimators.outputs(estimator, inputs)
            outputs = run.classes or rows.classes
            outputs = outputs if run.positions is None else tuple(outputs[index] for index in run.positions)
            classes = models.class_numbers(outputs, rows, vocabulary)
            if rows.is_labelled and not np.isin(classes, rows.truth).any():
                raise InputError(
                    f"No class of {run.name!r} ({listed(outputs, 3)}) is among the labels. "
                    "Give this model its own `labels`: a name for each of its `classes_`."
                )
            pairs = zip(map(str, estimator.classes_), (rows.classes[index] for index in classes), strict=True)
            key = ClassLookup(rows.classes, {prediction: name for prediction, name in pairs if prediction != name})
            if scores is None:
                model = Model(
                    run.name, classes[predictions], pd.unique(classes), schema=InputSchema.of_predictions(run.name, key)
                )
            else:
                model = _with_own_predictions(
                    models.from_scores(run.name, scores, outputs, rows, vocabulary), classes[predictions], scores, key
                )
            source = Source(kind="estimator", name=run.outputs.source)
            yield replace(models.with_threshold(model, run.model.threshold, run.spec, vocabulary), source=source)

    @property
    def outputs(self) -> Outputs:
        classes = self.estimator.classes_
        return Outputs(
            self.source.name,
            self.size,
            None if self.positions else names_of(classes),
            trained_on=tuple(map(str, classes)),
            is_learnt=True,
        )

    @property
    def fingerprint(self) -> str | None:
        return fingerprint([self.source], names=False) if isinstance(self.source, Path) else None

    @property
    def _given_features(self) -> Any:
        return self.source.features if isinstance(self.source, InMemory) else None

    @property
    def features(self) -> Sequence[str]:
        given = getattr(self._given_features, "column_names", getattr(self._given_features, "columns", ()))
        return [*map(str, given)] or self.model.features or estimators.feature_names(self.estimator)

    def _inputs(self, rows: Rows) -> Any:
        named = estimators.feature_names(self.estimator)
        if (given := self._given_features) is not None:
            return self._from_given(given, named, rows)
        if not self.features:
            if rows.texts is None:
                raise InputError(
                    f"{self.name!r} does not say which columns it reads. Give it texts, or its `features`."
                )
            return list(rows.texts)
        columns = self._in_fitted_order(self.features, named)
        # One that was fitted on an array warns of a frame, and takes the columns in the order given.
        if not named:
            return feature_frame(rows, columns).to_numpy()
        names = named if list(map(column_key, columns)) == list(map(column_key, named)) else columns
        table = rows.source.table.select(rows.source.table.require(column, "features") for column in columns)
        return self._restored(
            feature_frame(rows, columns).set_axis(names, axis=1), replace(table, frame=table.frame.iloc[rows.kept])
        )

    def _from_given(self, features: Any, named: Sequence[str], rows: Rows) -> Any:
        """Take the scored rows of features in memory.

        They stay in their library, unless only pandas can restore their categories.
        """
        from sklearn.utils import _safe_indexing

        if isinstance(features, pd.DataFrame):
            headers = list(map(str, features.columns))
            places = (
                [headers.index(header) for header in self._in_fitted_order(headers, named)] if named else slice(None)
            )
            frame = features.iloc[rows.kept, places]
            return self._restored(frame, Table("", frame), only_dtypes=True) if named else frame
        if not hasattr(features, "columns") or (frame := in_narwhals(features)) is None:
            return _safe_indexing(features, rows.kept)
        frame = frame.select(self._in_fitted_order(frame.columns, named))[rows.kept]
        table = from_arrow("", frame.to_arrow())
        known = self._categories(table.frame, table) if named else {}
        if any(
            categories.as_dtype or categories.values is None or table.frame[name].hasnans
            for name, categories in known.items()
        ):
            return self._restored(with_plain_numbers(table.frame), table)
        return frame.to_native()

    def _categories(self, frame: pd.DataFrame, table: Table) -> dict[str, Categories]:
        cells = {str(name): table.strings(index, _SAMPLE) for index, name in enumerate(frame.columns)}
        return categories_of(self.estimator, cells)

    def _restored(self, frame: pd.DataFrame, table: Table, *, only_dtypes: bool = False) -> pd.DataFrame:
        """Restore the frame's categories to what they were in training.

        `table` has the same cells, as they were saved.
        """
        with running(f"{self.name!r} cannot read these rows", _CHECK_FEATURES + stray_cell(frame.head(_SAMPLE))):
            known, frame = self._categories(frame, table), frame.copy()
            for index, name in enumerate(frame.columns):
                categories = known.get(name)
                if categories and (not only_dtypes or (categories.as_dtype and frame[name].dtype != "category")):
                    frame[name] = categories.restored(frame[name], table.strings(index).set_axis(frame.index))
            return frame

    def _in_fitted_order(self, columns: Sequence[str], named: Sequence[str]) -> list[str]:
        """Put the columns in the order of training, because LightGBM and CatBoost take them by position."""
        by_key = {column_key(column): column for column in columns}
        matches = [name if name in columns else by_key.get(column_key(name)) for name in named]
        if named and None not in matches:
            return list(filter(None, matches))
        if any(match is not None and list(columns).index(match) != index for index, match in enumerate(matches)):
            lacking = [name for name, match in zip(named, matches, strict=True) if match is None]
            raise InputError(f"{self.name!r} was fitted on {listed(lacking)}, which its `features` lack. Add them.")
        return list(columns)


def _with_own_predictions(model: Model, predicted: Ints, scores: Scores, key: ClassLookup) -> Model:
    """Give the model the estimator's own predictions, which a threshold of its own may move from its top scores."""
    assert model.schema is not None
    schema = model.schema.predicting_by(key).model_copy(update={"overruled": (predicted != model.predicted).mean()})
    if len(schema.columns) == 2 and schema.kind == "logits":
        # Of two classes, `decision_function` gives one score.
        schema = schema.of_one(1, scores.values[:, 1])
    model = models.with_predictions(model, predicted)
    return replace(model, schema=schema, scores_are_margins=not scores.are_probabilities)


def _load(name: str, model: ModelSpec, path: Path) -> Any:
    if path.suffix.lower() != ".skops":
        import joblib

        require_trust(name, model, f"{path.name} is read as a pickle")
        with reading(path, "a joblib or pickle file"):
            return joblib.load(path)
    require_extra("skops", path.name)
    import skops.io

    with reading(path, "a skops file"):
        if unknown := skops.io.get_untrusted_types(file=path):
            require_trust(name, model, f"{path.name} holds {listed(unknown, 3)}")
        return skops.io.load(path, trusted=unknown)


def _require_classifier(name: str, estimator: Any) -> None:
    classes = getattr(estimator, "classes_", None)
    if classes is None or not hasattr(estimator, "predict"):
        raise InputError(f"{name!r} is a {type(estimator).__name__} with no `classes_`. Give a fitted classifier.")
    if any(np.ndim(label) for label in classes):
        raise InputError(f"{name!r} predicts several labels for a row. Give a classifier of one.")


def _among(classes: Sequence[Any], listed: Sequence[str]) -> tuple[list[int], int] | None:
    """Return the positions of numeric classes in a list that contains them all, and its length; or None."""
    fitted, known = ([class_number(str(label)) for label in names] for names in (classes, listed))
    return (
        ([known.index(number) for number in fitted], len(known))
        if None not in fitted and {*fitted} <= {*known}
        else None
    )


def _layout(name: str, classes: Sequence[Any], expected: Sequence[str]) -> tuple[list[int] | None, int]:
    """Return the classes' positions (None if they are names) and the number of outputs.

    Numbers that count from 0 are positions, even where training had no row of some, unless they are too sparse for
    that.
    """
    fitted, known = ([class_number(str(label)) for label in names] for names in (classes, expected))
    numbers = [number for number in fitted if number is not None and number >= 0]
    is_named = None in known
    if is_named and len(numbers) == len(fitted) != len(known) and set(fitted).isdisjoint([0, *known]):
        raise InputError(
            f"The classes of {name!r} ({listed(numbers, 3)}) could count from 0 or from 1. "
            "Give this model its own `labels`: a name for each of its `classes_`."
        )
    if len(numbers) < len(fitted) or (0 not in fitted and 0 not in known) or (is_named and len(fitted) == len(known)):
        return None, len(fitted)
    size = len(known) if is_named else max([*numbers, *filter(None, known)]) + 1
    return (numbers, size) if max(numbers) < size <= 2 * len({*fitted, *known}) + len(known) else (None, len(fitted))
