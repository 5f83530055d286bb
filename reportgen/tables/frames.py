"""Convert any library's frame, an array, a tensor or a list to the table that a file of the same values would give."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Sized
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import InputError, first_line
from reportgen.tables.names import as_position
from reportgen.tables.table import Table, numbered, unnamed

# With an empty cell among them, NumPy's integers would turn into floats, in which large ids merge.
_NULLABLE_INTEGERS = {
    f"{sign}int{bits}".lower(): getattr(pd, f"{sign}Int{bits}Dtype")() for sign in ("", "U") for bits in (8, 16, 32, 64)
}


def as_table(name: str, values: Any, *, flat_batches: bool = False) -> Table:
    """Convert any values to a table.

    A list of matrices is batches of rows; with `flat_batches`, so is a list of vectors.
    """
    try:
        if (table := from_frame(name, values)) is not None:
            return table
        if (series := _as_series(values)) is not None:
            header = unnamed(1)[0] if series.name in (None, "") else series.name
            return Table(name, numbered(series.reset_index(drop=True).to_frame(header)), headless=True)
        if isinstance(values, Sequence | Iterator) and not isinstance(values, str | bytes):
            values = _unbatched(list(values), flat_batches)
        if isinstance(values, list) and not (values and all(map(_is_vector, values[:1] + values[-1:]))):
            return from_values(name, values) if values else from_arrays(name, np.empty(0))
        array = as_array(values)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"The values of {name!r} are not an array or a table: {first_line(error)}") from error
    if not array.ndim:
        raise InputError(f"The values of {name!r} are not an array. Give one answer, or one list of scores, a row.")
    if array.ndim == 2 and array.dtype.kind in "OU":
        return Table(name, numbered(pd.DataFrame(array, columns=unnamed(array.shape[1]))), headless=True)
    is_mixed = array.dtype == object and pd.api.types.infer_dtype(array, skipna=False) != "string"
    return from_values(name, array.tolist()) if is_mixed else from_arrays(name, array)


def from_frame(name: str, values: Any) -> Table | None:
    """Convert values that have named columns to a table, and return None for any others."""
    if isinstance(values, pd.DataFrame):
        return Table(name, numbered(values))
    if isinstance(values, np.ndarray):
        return from_arrays(name, values) if values.dtype.names else None
    if hasattr(values, "_asdict"):
        # What `Trainer.predict` returns. A model with several outputs gives its logits first.
        parts = {key: part[0] if isinstance(part, tuple) else part for key, part in values._asdict().items()}
        return from_arrays(name, {key: as_array(part) for key, part in parts.items()})
    if isinstance(values, Mapping):
        return _from_columns(name, values)
    if hasattr(values, "with_format"):
        # A `datasets.Dataset`.
        return from_arrow(name, values.with_format("arrow")[:])
    if isinstance(values, Sequence | pd.Series) or (frame := in_narwhals(values)) is None:
        return None
    return from_arrow(name, frame.to_arrow())


def in_narwhals(values: Any) -> Any:
    """Wrap a frame of any library that narwhals knows, collecting it if it is lazy. Return None for anything else."""
    import narwhals

    frame = narwhals.from_native(values, pass_through=True)
    frame = frame.collect() if isinstance(frame, narwhals.LazyFrame) else frame
    return frame if isinstance(frame, narwhals.DataFrame) else None


def as_array(values: Any) -> np.ndarray:
    if hasattr(values, "detach"):
        # NumPy has no bf16.
        values = values.detach().cpu()
        values = values.float() if "bfloat" in str(values.dtype) else values
    array = np.asarray(values)
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array


def _as_series(values: Any) -> pd.Series | None:
    if isinstance(values, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return pd.Series(values)
    if isinstance(values, Sequence | np.ndarray):
        return None
    import narwhals

    series = narwhals.from_native(values, series_only=True, pass_through=True)
    return from_arrow("", series.to_frame().to_arrow()).frame.iloc[:, 0] if series is not values else None


def _from_columns(name: str, values: Mapping[Any, Any]) -> Table:
    if not values or not all(isinstance(part, Sized) and not isinstance(part, str) for part in values.values()):
        raise InputError(f"{name!r} is a mapping, so each of its values must be a column, with one value for each row.")
    if all(isinstance(part, pd.Series) for part in values.values()):
        return Table(name, numbered(pd.DataFrame(values)))
    parts = {str(key): as_table(name, part) for key, part in values.items()}
    if len(sizes := {len(part) for part in parts.values()}) > 1:
        raise InputError(f"The columns of {name!r} have from {min(sizes):,} to {max(sizes):,} rows. Give all the same.")
    arrays = {key: array for key, part in parts.items() for array in part.arrays.values()}
    columns = {
        key: part.frame.iloc[:, 0] if part.frame.shape[1] == 1 else pd.Series(list(values[key]), part.frame.index)
        for key, part in parts.items()
        if key not in arrays
    }
    return Table(name, pd.DataFrame(columns, pd.RangeIndex(1, sizes.pop() + 1)).infer_objects(), arrays=arrays)


def _unbatched(items: list[Any], flat_batches: bool) -> list[Any] | np.ndarray:
    if not items:
        return items
    if isinstance(items[0], pd.DataFrame):
        return pd.concat(items).to_dict("records")
    if hasattr(items[0], "shape") and not isinstance(items[0], np.generic):
        items = [None if item is None else as_array(item) for item in items]
        if not any(item is None for item in items):
            is_batch = items[0].ndim > 1 or (items[0].ndim and flat_batches)
            return np.concatenate(items) if is_batch else np.stack(items)
    if flat_batches and all(isinstance(item, list) for item in items):
        return [row for batch in items for row in batch]
    return items


def _is_vector(item: Any) -> bool:
    return isinstance(item, list | tuple) and bool(item) and all(isinstance(value, float | int) for value in item)


def from_arrays(name: str, stored: np.ndarray | Mapping[str, np.ndarray], wanted: Sequence[str] = ()) -> Table:
    """Make a table of arrays. It has as many rows as the first `wanted` array, or else as most arrays have."""
    if isinstance(stored, np.ndarray) and stored.dtype.names:
        stored = {field: stored[field] for field in stored.dtype.names}
    headless = isinstance(stored, np.ndarray)
    named = {unnamed(1)[0]: stored} if isinstance(stored, np.ndarray) else stored
    arrays = {key: _without_lone_axes(array) for key, array in named.items() if array.ndim}
    if asked := [key for key in wanted if key in arrays]:
        rows = len(arrays[asked[0]])
    else:
        sizes = Counter(map(len, arrays.values()))
        rows = max(sizes, key=lambda size: (sizes[size], size), default=0)
    columns = {key: array for key, array in arrays.items() if array.shape == (rows,)}
    frame = pd.DataFrame({key: _native(array) for key, array in columns.items()}, index=range(rows))
    others = {key: array for key, array in arrays.items() if key not in columns}
    return Table(name, numbered(frame), headless=headless, arrays=others)


def _without_lone_axes(array: np.ndarray) -> np.ndarray:
    """Squeeze out axes of length 1, because rows scored one at a time are often stacked with their batch axis."""
    return array.squeeze(tuple(axis for axis in range(1, array.ndim) if array.shape[axis] == 1))


def _native(array: np.ndarray) -> np.ndarray:
    return array.astype(object if array.dtype.kind == "S" else array.dtype.newbyteorder("="))


def from_values(name: str, values: list[Any], numbers: list[int] | None = None) -> Table:
    index = numbers or range(1, len(values) + 1)
    if all(value is None or isinstance(value, dict) for value in values):
        return Table(name, pd.DataFrame([value or {} for value in values], index=index, dtype=object))
    if any(isinstance(value, dict) for value in values):
        odd = next(number for number, value in zip(index, values, strict=True) if not isinstance(value, dict))
        raise InputError(f"{name}, row {odd}: this has no named fields, as the other rows do. Correct or remove it.")
    return Table(name, pd.Series(values, index, object, unnamed(1)[0]).to_frame(), headless=True)


def from_arrow(name: str, rows: Any) -> Table:
    """Convert an Arrow table, with any class names that `datasets` stored in its metadata."""
    frame = rows.to_pandas(types_mapper=lambda kind: _NULLABLE_INTEGERS.get(str(kind)), integer_object_nulls=True)
    # An index that was saved as a column can show that rows are out of order.
    if "__index_level_0__" in rows.column_names and frame.index.names == [None]:
        frame = frame.rename_axis("index")
    stored = json.loads((rows.schema.metadata or {}).get(b"huggingface", "{}"))
    features = stored.get("info", {}).get("features", {})
    names = {
        column: kind["names"]
        for column, kind in features.items()
        if isinstance(kind, dict) and kind.get("_type") == "ClassLabel" and kind.get("names")
    }
    return with_class_names(Table(name, numbered(frame)), names)


def with_class_names(table: Table, names: Mapping[str, Sequence[str]]) -> Table:
    """Replace class numbers by their names. A negative number, which `datasets` uses for no label, becomes blank."""
    names = {column: classes for column, classes in names.items() if column in table.headers}
    frame = table.frame.copy() if names else table.frame
    for column, classes in names.items():
        cells = table.strings(table.headers.index(column))
        places = {
            cell: position
            for cell in cells.unique()
            if (position := as_position(cell)) is not None and position < len(classes)
        }
        frame[column] = cells.map(
            {cell: classes[index] if index >= 0 else "" for cell, index in places.items()}
        ).fillna(cells)
    return replace(table, frame=frame, class_names=names)
