"""What scikit-learn, LightGBM, XGBoost and CatBoost each keep of their training, and how each must be called."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from reportgen.stats.softmax import Scores


def feature_names(estimator: Any) -> list[str]:
    """Return the columns that the estimator was fitted on, in order, or none if it was fitted on an array."""
    return next(filter(None, map(own_feature_names, _first_parts(estimator))), [])


def own_feature_names(part: Any) -> list[str]:
    names = getattr(part, "feature_names_in_", None)
    names = list(getattr(part, "feature_names_", None) or () if names is None else names)
    # CatBoost and LightGBM make up names for the columns of an array.
    is_made_up = all(name in (str(index), f"Column_{index}") for index, name in enumerate(names))
    return [] if is_made_up else list(map(str, names))


def outputs(estimator: Any, inputs: Any) -> tuple[np.ndarray, Scores | None]:
    """Run the estimator, and return its predictions as positions in `classes_`, and its scores if it has any."""
    from sklearn.pipeline import Pipeline

    # Transforming the rows is most of the work, so it is done once for the predictions and the scores.
    if type(estimator) is Pipeline:
        for _, step in estimator.steps[:-1]:
            inputs = inputs if step is None or isinstance(step, str) else step.transform(inputs)
        return outputs(estimator[-1], inputs)
    predictions = np.asarray(estimator.predict(inputs))
    if predictions.ndim > 1 and predictions.shape[1] > 1:
        raise TypeError("it predicts several labels for a row")
    classes = pd.Index(estimator.classes_)
    positions = classes.get_indexer(predictions.ravel())
    # CatBoost predicts True as text.
    if (positions < 0).any() and (
        (positions := classes.astype(str).get_indexer(predictions.ravel().astype(str))) < 0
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
    """Whether `decision_function` is one-vs-one, so that its columns are pairs of classes."""
    inner = estimator.steps[-1][1] if hasattr(estimator, "steps") else getattr(estimator, "final_estimator_", None)
    inner = _wrapped(estimator) if inner is None else inner
    return getattr(estimator, "decision_function_shape", "") == "ovo" or (
        inner is not None and _is_one_against_one(inner)
    )


def _first_parts(estimator: Any) -> Iterator[Any]:
    """Yield the estimator, then each one within it that gets the rows untransformed."""
    while estimator is not None:
        yield estimator
        if hasattr(estimator, "steps"):
            estimator = next(step for _, step in estimator.steps if step is not None and not isinstance(step, str))
        elif hasattr(estimator, "calibrated_classifiers_"):
            estimator = estimator.calibrated_classifiers_[0].estimator
        else:
            estimator = _wrapped(estimator)


def _wrapped(estimator: Any) -> Any:
    """Return the fitted estimator within a search, a tuned threshold or a frozen estimator, or None."""
    inner = (vars(estimator).get(name) for name in ("best_estimator_", "estimator_", "estimator"))
    return next((candidate for candidate in inner if hasattr(candidate, "classes_")), None)


def library_of(estimator: Any) -> str:
    libraries = (base.__module__.partition(".")[0] for base in type(estimator).__mro__)
    return next((library for library in libraries if library in ("lightgbm", "xgboost", "catboost")), "")
