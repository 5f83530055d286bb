"""What scikit-learn, LightGBM, XGBoost and CatBoost each keep of their training, and how each must be called."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from reportgen.predictions.features import Categories
from reportgen.stats.softmax import Scores
from reportgen.tables.names import tidy


def feature_names(estimator: Any) -> list[str]:
    """The columns that it was fitted on, in order; none if that was an array."""
    for part in _first_parts(estimator):
        names = getattr(part, "feature_names_in_", None)
        names = list(getattr(part, "feature_names_", None) or () if names is None else names)
        # CatBoost and LightGBM make up names for the columns of an array.
        if names and not any(name in (str(at), f"Column_{at}") for at, name in enumerate(names)):
            return list(map(str, names))
    return []


def categories(estimator: Any, cells: Mapping[str, pd.Series]) -> Categories:
    """`cells` are the first of each column that it gets, as text."""
    first, columns = list(_first_parts(estimator))[-1], list(cells)
    if _library(first) == "catboost":
        return dict.fromkeys(columns[at] for at in first.get_cat_feature_indices())
    if _library(first) == "lightgbm":
        return _of_lightgbm(first.booster_, cells)
    if _library(first) == "xgboost" and "c" in (first.get_booster().feature_types or ()):
        stored = first.get_booster().get_categories(export_to_arrow=True).to_arrow()
        return {column: own.to_pylist() for column, (_, own) in zip(columns, stored, strict=False) if own is not None}
    found: Categories = {}
    for _, transformer, own in getattr(first, "transformers_", [("", first, columns)]):
        steps = [step for _, step in getattr(transformer, "steps", [("", transformer)])]
        known = next((step.categories_ for step in steps if hasattr(step, "categories_")), ())
        if isinstance(own, list | tuple | pd.Index | np.ndarray) and len(known) == len(own):
            found |= {str(column): values for column, values in zip(own, known, strict=True)}
    return found


def with_categories(estimator: Any, frame: pd.DataFrame, known: Categories) -> pd.DataFrame:
    """A file keeps no `category` type, and the boosters need it."""
    first = list(_first_parts(estimator))[-1]
    if _library(first) in ("lightgbm", "xgboost"):
        kinds = {column: pd.CategoricalDtype(values) for column, values in known.items()}
        return frame.assign(
            **{
                column: frame[column].where(frame[column].isin(kind.categories)).astype(kind)
                for column, kind in kinds.items()
            }
        )
    if _library(first) == "catboost":
        # It takes whole numbers as their text there, and no NaN.
        return frame.assign(
            **{column: frame[column].fillna("nan").str.replace(r"^(-?\d+)\.0$", r"\1", regex=True) for column in known}
        )
    return frame


def outputs(estimator: Any, inputs: Any) -> tuple[np.ndarray, Scores | None]:
    """Its answers as output positions, and any scores."""
    from sklearn.pipeline import Pipeline

    # Transforming the rows is most of the work, so it is done once for the answers and the scores.
    if type(estimator) is Pipeline:
        for _, step in estimator.steps[:-1]:
            inputs = inputs if step is None or isinstance(step, str) else step.transform(inputs)
        return outputs(estimator[-1], inputs)
    answers = np.asarray(estimator.predict(inputs))
    if answers.ndim > 1 and answers.shape[1] > 1:
        raise TypeError("it predicts several labels for a row")
    classes = pd.Index(estimator.classes_)
    positions = classes.get_indexer(answers.ravel())
    # CatBoost answers True as text.
    if (positions < 0).any() and (
        (positions := classes.astype(str).get_indexer(answers.ravel().astype(str))) < 0
    ).any():
        raise ValueError("it answers with a class that is not among its `classes_`")
    if is_probability := hasattr(estimator, "predict_proba"):
        values = np.asarray(estimator.predict_proba(inputs))
    elif hasattr(estimator, "decision_function") and (len(classes) == 2 or not _is_one_against_one(estimator)):
        values = np.asarray(estimator.decision_function(inputs))
        values = np.column_stack([np.zeros(len(values)), values]) if values.ndim == 1 else values
    else:
        return positions, None
    if not np.isfinite(values).all():
        raise ValueError("its scores hold NaN or infinity")
    scores = Scores(values, np.arange(len(values)))
    return positions, scores.as_probabilities() if is_probability else scores


def _is_one_against_one(estimator: Any) -> bool:
    """Its columns are then pairs of classes."""
    inner = estimator.steps[-1][1] if hasattr(estimator, "steps") else getattr(estimator, "final_estimator_", None)
    inner = _wrapped(estimator) if inner is None else inner
    return getattr(estimator, "decision_function_shape", "") == "ovo" or (
        inner is not None and _is_one_against_one(inner)
    )


def _first_parts(estimator: Any) -> Iterator[Any]:
    """The estimator, then each within it that gets the rows as they are."""
    while estimator is not None:
        yield estimator
        if hasattr(estimator, "steps"):
            estimator = next(step for _, step in estimator.steps if step is not None and not isinstance(step, str))
        elif hasattr(estimator, "calibrated_classifiers_"):
            estimator = estimator.calibrated_classifiers_[0].estimator
        else:
            estimator = _wrapped(estimator)


def _wrapped(estimator: Any) -> Any:
    """The fitted estimator within a search, a tuned threshold or a frozen one."""
    inner = (vars(estimator).get(name) for name in ("best_estimator_", "estimator_", "estimator"))
    return next((each for each in inner if hasattr(each, "classes_")), None)


def _library(estimator: Any) -> str:
    libraries = (each.__module__.partition(".")[0] for each in type(estimator).__mro__)
    return next((each for each in libraries if each in ("lightgbm", "xgboost", "catboost")), "")


def _of_lightgbm(booster: Any, cells: Mapping[str, pd.Series]) -> Categories:
    """It lists the values of each `category` column, and says which columns those are only if they are unordered."""
    stored, columns = booster.pandas_categorical or [], list(cells)
    unordered, places = sorted(booster.params.get("categorical_column") or ()), list[int]()
    for values in stored if len(unordered) != len(stored) else ():
        known = {tidy(str(value)) for value in values} | {""}
        later = sorted(range(max(places, default=-1) + 1, len(columns)), key=lambda at: at not in unordered)
        fits = [at for at in later if cells[columns[at]].map(tidy).isin(known).mean() > 0.5]
        if not fits:
            raise ValueError(f"no column holds the categories {values[:3]} of its training")
        places.append(fits[0])
    return {columns[at]: values for at, values in zip(places or unordered, stored, strict=False)}
