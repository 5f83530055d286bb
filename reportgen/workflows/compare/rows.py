"""The table of rows that `compare`'s arguments make. The user's own columns are never changed."""

from collections.abc import Mapping, Sized
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Self

import pandas as pd
import scipy

from reportgen.dataset.multilabel import ADVICE
from reportgen.errors import InputError, nearest
from reportgen.reader.alignment import counts_rows, require_same_order
from reportgen.reader.headers import Headers
from reportgen.tables.frames import as_table, from_frame, from_values, in_narwhals
from reportgen.tables.names import column_key
from reportgen.tables.table import Table, numbered

ROWS = "the given rows"


@dataclass(frozen=True)
class GivenRows:
    """`columns` name the table's column for the spec's `label`, `text`, `group` and `weight`.

    `features` are as the user gave them, less the true labels. Where they have named columns, `named` has those too.
    """

    table: Table
    columns: Mapping[str, str]
    features: Any
    named: pd.DataFrame | None

    @classmethod
    def of(cls, parts: Mapping[str, Any], frame: Any, features: Any) -> Self:
        """Build the table. `parts` gives each of those four keys its values, or the name of a column."""
        truth, named = parts["label"], _frame("features", features)
        table = _frame("frame", frame) if frame is not None else named
        if table is None and frame is not None:
            raise InputError("`frame` must be a data frame, of pandas or of another library, or a dict of columns.")
        if table is None and (isinstance(truth, str) or not isinstance(truth, Sized)):
            raise InputError("`truth` must be a list or array of labels, or the name of a column of `frame`.")
        if frame is None and named is not None and isinstance(truth, str) and named.find(truth) is None:
            raise InputError(f"`features` has no column {truth!r}. {nearest(truth, named.headers)}")
        rows = len(table) if table is not None and (frame is not None or isinstance(truth, str)) else len(truth)
        features = _checked(features, named, rows)
        if parts["text"] is None and named is None and (texts := as_texts(features)) is not None:
            parts = {**parts, "text": texts}
        table = Table(ROWS, numbered(pd.DataFrame(index=range(rows)))) if table is None else replace(table, name=ROWS)
        columns = {key: values for key, values in parts.items() if isinstance(values, str)}
        for key, values in parts.items():
            if values is not None and key not in columns:
                table, columns[key] = _with_column(table, key, column_of(values, key, rows))
        places = {key: table.require(columns[key], f"data.{key}") for key in ("label", "text") if key in columns}
        labels, name = table.strings(places["label"]), _name_of(truth)
        if named is None and _are_records(features):
            named = from_values("features", list(features))
        if named is not None:
            copies = [
                index
                for index, header in enumerate(named.headers)
                if (isinstance(truth, str) and index == named.find(truth))
                or (_may_be_truth(header, name) and named.strings(index).equals(labels))
            ]
            features = reduce(_without, (named.headers[index] for index in copies), features)
            named = (
                named.select(index for index in range(len(named.headers)) if index not in copies) if copies else named
            )
        return cls(table, columns, features, None if named is None else named.frame.rename(columns=str))


def require_paired(parts: Mapping[str, Any], features: Any, predictions: Mapping[str, Any]) -> None:
    """Refuse arguments whose pandas indexes show different orders of rows.

    Features and predictions with a default index are exempt: they are often computed from shuffled rows, and then put
    in a new frame.
    """
    indexes = [values.index for values in (*parts.values(), features) if isinstance(values, pd.Series | pd.DataFrame)]
    computed = {"`features`": features, **predictions}
    if indexes and not counts_rows(indexes[0]):
        computed = {name: values for name, values in computed.items() if not _has_default_index(values)}
    require_same_order({**parts, **computed})


def _has_default_index(values: Any) -> bool:
    return isinstance(index := getattr(values, "index", None), pd.RangeIndex) and counts_rows(index)


def column_of(values: Any, key: str, rows: int) -> pd.Series:
    table = as_table(key, values)
    if table.arrays or table.frame.shape != (rows, 1):
        shape = next(iter(table.arrays.values()), table.frame).shape
        several = f" {ADVICE}." if key == "label" and max(shape[1:]) > 1 else ""
        raise InputError(f"Expected one {key} for each of the {rows:,} rows, and got the shape {shape}.{several}")
    return table.frame.iloc[:, 0].set_axis(pd.RangeIndex(1, rows + 1))


def as_texts(values: Any) -> Any:
    """Return the values if they are one text for each row, and None otherwise."""
    if values is None or len(getattr(values, "shape", (0,))) != 1:
        return None
    cells = values.to_pylist() if hasattr(values, "to_pylist") else values
    return cells if all(isinstance(cell, str) for cell in cells) else None


def _may_be_truth(header: str, name: str) -> bool:
    return column_key(header) == column_key(name) or Headers((), "").role(header) == "truth"


def _name_of(truth: Any) -> str:
    name = truth if isinstance(truth, str) else getattr(truth, "name", None)
    return str(truth.columns[0] if isinstance(truth, pd.DataFrame) else name)


def _are_records(features: Any) -> bool:
    return isinstance(features, list) and bool(features) and all(isinstance(row, dict) for row in features)


def _frame(name: str, values: Any) -> Table | None:
    return (
        None if values is None or isinstance(values, str) or scipy.sparse.issparse(values) else from_frame(name, values)
    )


def _checked(features: Any, named: Table | None, rows: int) -> Any:
    """Validate `features`, and convert a frame that scikit-learn would not accept to one that it does."""
    if features is None:
        return None
    if named is not None and not isinstance(features, pd.DataFrame):
        features = named.frame if (frame := in_narwhals(features)) is None else frame.to_native()
    if isinstance(features, str) or not (hasattr(features, "shape") or isinstance(features, Sized)):
        raise InputError("`features` must be what the estimators take: a frame, an array, a matrix or a list of texts.")
    if (size := features.shape[0] if hasattr(features, "shape") else len(features)) != rows:
        raise InputError(f"`features` has {size:,} rows, and `truth` has {rows:,}. Pass the same rows in both.")
    return features.tocsr() if scipy.sparse.issparse(features) else features


def _with_column(table: Table, key: str, values: pd.Series) -> tuple[Table, str]:
    """Add the values as a column, and return its name: `key`, unless the user has another column called that."""
    name = key
    while column_key(name) in table.keys:
        if table.keys.count(column_key(name)) == 1 and table.frame.iloc[:, table.keys.index(column_key(name))].equals(
            values
        ):
            return table, name
        name += " (given)"
    return replace(table, frame=pd.concat([table.frame, values.rename(name)], axis=1)), name


def _without(features: Any, column: str) -> Any:
    if isinstance(features, list):
        return [{key: value for key, value in row.items() if str(key) != column} for row in features]
    if isinstance(features, pd.DataFrame):
        return features.loc[:, [str(header) != column for header in features.columns]]
    return in_narwhals(features).drop(column).to_native()
