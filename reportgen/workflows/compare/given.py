"""What `compare` is given for a model: predictions, estimators or functions, for one run or for several."""

from collections.abc import Sized
from dataclasses import replace
from typing import Any

import pandas as pd

from reportgen.tables.frames import as_table
from reportgen.tables.table import Table

# So many items of a list are enough to tell a list of runs from a list of rows.
_ITEMS_CHECKED = 21


def runs_of(value: Any, rows: int) -> list[Any]:
    """Split a model's value into its training runs.

    A list is one run's rows or batches, unless its items are models or are each as long as the table.
    """
    if not isinstance(value, list | tuple) or hasattr(value, "_asdict") or not value:
        return [value]
    is_whole = [hasattr(item, "_asdict") or kind_of(item) != "predictions" for item in value[:_ITEMS_CHECKED]]
    is_long = len(value) != rows and all(_length(item) == rows for item in value[:_ITEMS_CHECKED])
    return list(value) if all(is_whole) or is_long else [value]


def kind_of(value: Any) -> str:
    """Return the key under which a spec would name this kind of model."""
    if isinstance(value, pd.DataFrame | pd.Series):
        return "predictions"
    if hasattr(value, "model_head"):
        return "setfit"
    return "estimator" if hasattr(value, "fit") else "function" if callable(value) else "predictions"


def predictions(name: str, values: Any, table: Table) -> Table:
    """Convert predictions, or the name of their column, to the table that a file of the same values would give."""
    if isinstance(values, str):
        column = table.select([table.require(values, f"predictions of {name}")])
        return replace(column, name=name, headless=True)
    are_batches = isinstance(values, list | tuple) and len(values) != len(table) == sum(map(_length, values))
    return as_table(name, values, flat_batches=are_batches)


def function_name(function: Any, run: int) -> str:
    """Later runs are numbered, because all lambdas have the same name."""
    name = getattr(function, "__qualname__", type(function).__name__)
    return f"{name} {run + 1}" if run else name


def _length(value: Any) -> int:
    is_sized = isinstance(value, Sized) and not isinstance(value, str) and getattr(value, "ndim", None) != 0
    return len(value) if is_sized else 0
