"""Find the categories that an estimator was fitted on, and restore its columns to them.

A file, or another library's frame, may have turned `01` into 1, True into text, or one kind of blank into another. An
encoder would silently take those for unknown categories.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from reportgen.predictions.estimators import library_of, own_feature_names
from reportgen.tables.names import column_key, label_key, tidy

# How deep to search for nested estimators. Each is a few lists and tuples below the one that contains it.
_DEPTH = 30


@dataclass(frozen=True)
class Categories:
    """The categories of one column. CatBoost keeps no `values`, and the other boosters need them `as_dtype`."""

    values: Sequence[Any] | None
    as_dtype: bool = False

    def restored(self, typed: pd.Series, cells: pd.Series) -> pd.Series:
        """Return the column with its values as they were in training.

        `typed` is the column as read, and `cells` its text.
        """
        if self.values is None:
            # CatBoost takes whole numbers as their text, and no NaN.
            return typed if typed.dtype.kind == "b" else cells.str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)
        present = [value for value in self.values if not pd.isna(value)]
        if any(isinstance(value, date | np.datetime64) for value in present):
            column = _as_dates(typed, present)
        elif all(isinstance(value, int | float | np.number) and not isinstance(value, bool) for value in present):
            column = typed if typed.dtype.kind in "iuf" else pd.to_numeric(cells.mask(typed.isna()))
        else:
            column = self._by_text(typed, cells, present)
        return column.where(column.isin(present)).astype(pd.CategoricalDtype(present)) if self.as_dtype else column

    def _by_text(self, typed: pd.Series, cells: pd.Series, present: Sequence[Any]) -> pd.Series:
        known = {str(value): value for value in present}
        # A spreadsheet writes True as TRUE, and a column of numbers with a blank has decimals.
        alike = {label_key(text): value for text, value in known.items() if text.lower() in ("true", "false")}
        blank = next((value for value in self.values or () if pd.isna(value)), np.nan)
        codes, distinct = pd.factorize(cells)
        is_blank = typed.isna().groupby(codes).first().tolist()
        restored = [
            known.get(cell, alike.get(label_key(cell), known.get(cell.removesuffix(".0"), blank if missing else cell)))
            for cell, missing in zip(distinct, is_blank, strict=True)
        ]
        return pd.Series(np.array(restored, object)[codes], cells.index, object)


def categories_of(estimator: Any, cells: Mapping[str, pd.Series]) -> dict[str, Categories]:
    """Return the categories of each column that any part of the estimator encodes.

    `cells` are the first rows, as text.
    """
    columns, by_column = {column_key(name): name for name in cells}, dict[str, Categories]()

    def column(name: object) -> str | None:
        """Find the column of a feature name, to which a `ColumnTransformer` may have prefixed its step's name."""
        return columns.get(column_key(str(name))) or columns.get(column_key(str(name).partition("__")[2]))

    for part in _parts(estimator, _DEPTH, set()):
        names = [column(name) for name in own_feature_names(part)]
        for name, categories in _of_part(part, names, cells):
            # The first part to see a column says what it held; a later one sees what the first made of it.
            if (name := column(name)) and (
                name not in by_column or (categories.as_dtype and _are_alike(categories, by_column[name]))
            ):
                by_column[name] = categories
    return by_column


def _of_part(
    part: Any, names: Sequence[str | None], cells: Mapping[str, pd.Series]
) -> Iterator[tuple[object, Categories]]:
    library = library_of(part) if names else ""
    if library == "catboost":
        yield from ((names[index], Categories(None)) for index in part.get_cat_feature_indices())
    elif library == "lightgbm":
        yield from _of_lightgbm(part.booster_, names, cells)
    elif library == "xgboost" and "c" in (part.get_booster().feature_types or ()):
        stored = zip(names, part.get_booster().get_categories(export_to_arrow=True).to_arrow(), strict=False)
        yield from (
            (name, Categories(stored_values.to_pylist(), as_dtype=True))
            for name, (_, stored_values) in stored
            if stored_values is not None
        )
    # An encoder behind an imputer gets an array, so only the step that contains both knows its columns.
    for _, transformer, columns in vars(part).get("transformers_", [("", part, names)]):
        steps = [step for _, step in getattr(transformer, "steps", [("", transformer)])]
        known = next(
            (vars(step)["categories_"] for step in steps if "categories_" in getattr(step, "__dict__", ())), ()
        )
        columns = own_feature_names(transformer) or columns
        if isinstance(columns, list | tuple | pd.Index | np.ndarray) and len(known) == len(columns):
            yield from (
                (name, Categories(list(values))) for name, values in zip(columns, known, strict=True) if _is_raw(steps)
            )


def _is_raw(steps: Sequence[Any]) -> bool:
    """Whether the pipeline's encoder sees the raw values, because only imputers come before it."""
    before = next(index for index, step in enumerate(steps) if "categories_" in getattr(step, "__dict__", ()))
    return all(isinstance(step, str) or "Imputer" in type(step).__name__ for step in steps[:before])


def _of_lightgbm(
    booster: Any, names: Sequence[str | None], cells: Mapping[str, pd.Series]
) -> Iterator[tuple[object, Categories]]:
    """Yield a LightGBM booster's categories.

    It lists the values of each `category` column, but names those columns only if they are unordered. Otherwise each
    list goes to the next column that has most of its cells in it.
    """
    stored = booster.pandas_categorical or []
    unordered, places = sorted(booster.params.get("categorical_column") or ()), list[int]()
    for values in stored if len(unordered) != len(stored) else ():
        known = {tidy(str(value)) for value in values} | {""}
        later = sorted(range(max(places, default=-1) + 1, len(names)), key=lambda index: index not in unordered)
        fits = [index for index in later if (name := names[index]) and cells[name].map(tidy).isin(known).mean() > 0.5]
        if not fits:
            return
        places.append(fits[0])
    for index, values in zip(places or unordered, stored, strict=False):
        yield names[index], Categories(values, as_dtype=True)


def _parts(value: Any, depth: int, seen: set[int]) -> Iterator[Any]:
    """Yield the estimator and all those within it, the outer ones first."""
    if not depth or id(value) in seen or isinstance(value, pd.DataFrame | pd.Series):
        return
    inner: Iterable[Any] = value if isinstance(value, list | tuple) else ()
    if hasattr(value, "__dict__") and any(hasattr(type(value), method) for method in ("predict", "transform")):
        seen.add(id(value))
        yield value
        inner = vars(value).values()
    for part in inner:
        yield from _parts(part, depth - 1, seen)


def _are_alike(one: Categories, other: Categories) -> bool:
    return {str(value) for value in one.values or ()} <= {str(value) for value in other.values or ()}


def _as_dates(typed: pd.Series, present: Sequence[Any]) -> pd.Series:
    # pandas writes a date in JSON as milliseconds.
    dates = pd.to_datetime(typed, unit="ms") if typed.dtype.kind in "iuf" else pd.to_datetime(typed, format="ISO8601")
    return dates.dt.date if type(present[0]) is date else dates.astype(pd.Series(present).dtype)
