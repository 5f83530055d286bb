"""What `compare` is given for a model: predictions, estimators or functions, for one run or for several."""

from collections.abc import Sized
from typing import Any

import numpy as np
import pandas as pd

from reportgen.dataset.files.arrays import from_arrays
from reportgen.dataset.files.records import from_values
from reportgen.dataset.tables import Table, numbered
from reportgen.errors import InputError
from reportgen.predictions.kinds.estimator import Fitted


def runs_of(value: Any, rows: int) -> list[Any]:
    """A list is one run's rows, unless its items are models or are each as long as the table."""
    if not isinstance(value, list | tuple) or hasattr(value, "_asdict") or not value:
        return [value]
    is_whole = [hasattr(each, "_asdict") or kind_of(each) != "predictions" for each in value[:21]]
    is_long = [isinstance(each, Sized) and not isinstance(each, str) and len(each) == rows for each in value[:21]]
    return list(value) if all(is_whole) or (len(value) != rows and all(is_long)) else [value]


def kind_of(value: Any) -> str:
    """The spec's key for it."""
    if isinstance(value, pd.DataFrame | pd.Series):
        return "predictions"
    if hasattr(value, "model_head"):
        return "setfit"
    return "estimator" if hasattr(value, "fit") else "function" if callable(value) else "predictions"


def opened(name: str, value: Any, table: Table, index: pd.Index | None, features: Any) -> Any:
    """As its kind of predictor takes it."""
    match kind_of(value):
        case "estimator":
            return Fitted(value, features)
        case "predictions":
            return _predictions(name, value, table, index)
    return value


def _predictions(name: str, values: Any, table: Table, index: pd.Index | None) -> Table:
    """As the table that a file of the same values would give."""
    if isinstance(values, str):
        column = table.frame.iloc[:, [table.require(values, f"predictions of {name}")]]
        return Table(name, column, headless=True)
    if isinstance(values, pd.Series | pd.DataFrame) and index is not None and is_reordered(values.index, index):
        raise InputError(
            f"The predictions of {name!r} have the labels' index in another order. To match rows by it, pass "
            "`predictions.loc[labels.index]`; to take them as they stand, `predictions.reset_index(drop=True)`."
        )
    if isinstance(values, pd.DataFrame):
        return Table(name, numbered(values))
    if isinstance(values, pd.Series):
        return Table(name, numbered(values.reset_index(drop=True).to_frame(values.name or "column 1")), headless=True)
    try:
        if hasattr(values, "_asdict"):
            # What `Trainer.predict` returns.
            # A model with several outputs gives its logits first.
            parts = {key: part[0] if isinstance(part, tuple) else part for key, part in values._asdict().items()}
            return from_arrays(name, {key: np.asarray(part) for key, part in parts.items()})
        if isinstance(values, list | tuple) and not all(np.ndim(each) for each in values[:1]):
            return from_values(name, list(values))
        array = np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"The predictions of {name!r} are not an array: {error}") from error
    if not array.ndim:
        raise InputError(
            f"The predictions of {name!r} are not an array. Give one answer, or one list of scores, a row."
        )
    return from_values(name, array.tolist()) if array.dtype == object else from_arrays(name, array)


def is_reordered(own: pd.Index, index: pd.Index) -> bool:
    """An index that merely counts the rows says nothing about them."""
    if own.equals(index) or own.equals(pd.RangeIndex(len(own))):
        return False
    return len(own) == len(index) and own.is_unique and bool(own.isin(index).all())
