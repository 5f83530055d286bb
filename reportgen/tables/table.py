"""A table's cells, whatever kind of file they came from."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import InputError, listed, nearest, setting
from reportgen.stats.arrays import Floats
from reportgen.tables.names import column_key, tidy
from reportgen.tables.numbers import read_numbers

NO_TEXT = "\ufffc(not text)"
LISTS = (list, tuple, np.ndarray)
# Nested fields are looked for in this many rows, and down to this depth.
_ROWS_SEARCHED, _DEPTH = 100, 8


@dataclass(frozen=True)
class Table:
    """Cells as they were saved. The index is the line or row at which the user finds each.

    A `headless` file names no columns, so they are `column 1`, `column 2` and so on.
    `arrays` are those of a file's arrays that are not one value for each row.
    An `untyped` file, such as CSV, contains only text, even where that is a number. `above` are the cells of its
    lines over the header.
    """

    name: str
    frame: pd.DataFrame
    class_names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    headless: bool = False
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict)
    untyped: bool = False
    above: Sequence[Sequence[str]] = ()

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def headers(self) -> list[str]:
        return [str(header).encode(errors="replace").decode() for header in self.frame.columns]

    @cached_property
    def keys(self) -> list[str]:
        return [column_key(header) for header in self.headers]

    def head(self, rows: int) -> Table:
        return replace(self, frame=self.frame.iloc[:rows])

    def select(self, columns: Iterable[int]) -> Table:
        return replace(self, frame=self.frame.iloc[:, list(columns)])

    def find(self, column: str) -> int | None:
        key = column_key(column)
        alike = [index for index, other in enumerate(self.keys) if other == key]
        fits = [index for index in alike if self.headers[index] == column] or alike
        if len(fits) > 1:
            raise InputError(f"{self.name} has {len(fits)} columns called {column!r}. Rename all but one.")
        return fits[0] if fits else None

    def require(self, column: str, key: str) -> int:
        """Return the position of a column, or refuse. `key` is the setting that asks for it."""
        if (index := self.find(column)) is not None:
            return index
        if self.headless:
            raise InputError(
                f"{self.name} has no header, so it has no column {column!r}. Add a header, or set {setting(key)} "
                f"to one of `column 1` to `column {max(len(self.headers), 1)}`. "
                "If its first row is a header, add `header: true`."
            )
        raise InputError(
            f"{self.name} has no column {column!r}, which {setting(key)} asks for. {nearest(column, self.headers)}"
            + self.nested_hint()
        )

    def strings(self, index: int, rows: int | None = None) -> pd.Series:
        """Return a column, or its first `rows`, as text. An empty cell is "", and one such as an image is `NO_TEXT`."""
        column = self.frame.iloc[:rows, index]
        if column.dtype.kind in "iub" and len(column) > _ROWS_SEARCHED and not column.hasnans:
            codes, distinct = pd.factorize(column)
            return pd.Series(distinct.astype("str").take(codes), column.index, name=column.name)
        if column.dtype == object:
            column = pd.Series(map(_printable, column.tolist()), column.index, object, column.name)
        return column.astype("str").where(column.notna(), "") if column.hasnans else column.astype("str")

    def column(self, column: str, key: str) -> pd.Series:
        cells = self.strings(self.require(column, key))
        if len(faulty := cells.index[cells == NO_TEXT]):
            raise InputError(
                f"{self.name}, row {faulty[0]}: {column!r} holds a list, a mapping or broken Unicode. "
                f"{setting(key)} needs one text or number in each row. "
                "A field within a cell is named as in `reply.0.text`." + self.nested_hint()
            )
        return cells

    def ids(self, column: str) -> pd.Index:
        ids = pd.Index([tidy(value) for value in self.column(column, "data.id").tolist()], dtype=object)
        if len(blank := self.frame.index[ids == ""]):
            raise InputError(f"{self.name} has no {column!r} in rows {listed(blank)}. Give every row its own id.")
        if ids.has_duplicates:
            raise InputError(
                f"{self.name} repeats the ids {listed(ids[ids.duplicated()].unique())}. Give every row its own id; "
                f"rows that belong together go under {setting('data.group')}."
            )
        return ids

    def numbers(self, *indices: int) -> Floats:
        """Return these columns as a matrix, with NaN where a cell has no number. They share one decimal mark."""
        with suppress(ValueError, TypeError, OverflowError):
            return self.frame.iloc[:, list(indices)].to_numpy(dtype=float, na_value=np.nan)
        cells = np.column_stack([self.strings(index).to_numpy(dtype=object) for index in indices])
        where = f"the column {self.headers[indices[0]]!r} of {self.name}"
        return read_numbers(cells.ravel().tolist(), where).reshape(cells.shape)

    def with_fields(self, paths: Iterable[str]) -> Table:
        """Add a column for each path, such as `choices.0.text`, that leads into the cells of another."""
        fields = {}
        for path in (path for path in paths if re.search(r"[.\[]", path) and column_key(path) not in self.keys):
            first, *steps = re.findall(r"[^.\[\]]+", path) or [""]
            if self.keys.count(column_key(first)) == 1:
                cells = [_field(cell, steps) for cell in self.frame.iloc[:, self.keys.index(column_key(first))]]
                if any(cell is not None for cell in cells):
                    fields[path] = pd.Series(cells, self.frame.index, object)
        return replace(self, frame=pd.concat([self.frame, pd.DataFrame(fields)], axis=1)) if fields else self

    def nested_paths(self, columns: Iterable[int] | None = None) -> list[str]:
        """List the paths of the texts and whole numbers that are nested in mappings in the first row."""
        places = range(len(self.headers)) if columns is None else columns
        cells = {self.headers[index]: self.frame.iat[0, index] for index in places if len(self)}
        return [path for header, cell in cells.items() for path in _paths(cell, header, _DEPTH, named=False)]

    def nested_hint(self) -> str:
        """Return a sentence for a message, which names the nested fields whose values repeat as classes do."""
        opening = self.head(_ROWS_SEARCHED).with_fields(self.nested_paths())
        fields = range(len(self.headers), len(opening.headers))
        repeating = [
            opening.headers[index] for index in fields if 1 < opening.strings(index).nunique() <= len(opening) / 2
        ]
        return f" These nested fields could hold classes: {listed(repeating)}." if repeating else ""

    def without_empty_rows(self) -> Table:
        """Drop the blank rows. Nothing is dropped if arrays of scores or stored class names belong to the rows."""
        has_arrays = any(len(array) == len(self) for array in self.arrays.values())
        empty = np.arange(0 if self.class_names or has_arrays else len(self))
        for index in range(self.frame.shape[1]):
            if len(empty):
                cells = replace(self, frame=self.frame.iloc[empty, [index]]).strings(0)
                empty = empty[(cells.str.strip() == "").to_numpy(dtype=bool)]
        if not len(empty):
            return self
        return replace(self, frame=self.frame.iloc[np.setdiff1d(np.arange(len(self)), empty, assume_unique=True)])


def unnamed(width: int) -> list[str]:
    return [f"column {number}" for number in range(1, width + 1)]


def numbered(frame: pd.DataFrame) -> pd.DataFrame:
    """Number the rows from 1, keeping a named index as a column."""
    named = any(name is not None and name not in frame.columns for name in frame.index.names)
    return frame.reset_index(drop=not named).set_axis(pd.RangeIndex(1, len(frame) + 1))


def _field(cell: Any, steps: Sequence[str]) -> Any:
    for step in steps:
        if isinstance(cell, dict):
            cell = cell.get(step)
        elif isinstance(cell, LISTS) and re.fullmatch(r"-?[0-9]{1,9}", step) and -len(cell) <= int(step) < len(cell):
            cell = cell[int(step)]
        else:
            return None
    return cell


def _paths(cell: Any, path: str, depth: int, *, named: bool) -> Iterator[str]:
    if isinstance(cell, dict):
        for key, part in cell.items() if depth else ():
            yield from _paths(part, f"{path}.{key}", depth - 1, named=True)
    elif isinstance(cell, LISTS):
        for index, part in enumerate(cell[:2] if np.iterable(cell) and depth else ()):
            yield from _paths(part, f"{path}.{index}", depth - 1, named=named)
    elif named and isinstance(cell, str | int):
        yield path


def _printable(cell: object) -> object:
    """Prepare a cell for conversion to text. A list of one value stands for that value."""
    try:
        if isinstance(cell, str):
            return cell if cell.isascii() else cell.encode().decode()
        if isinstance(cell, bytes):
            return cell.decode()
    except UnicodeError:
        return NO_TEXT
    if isinstance(cell, np.ndarray):
        return _printable(cell.item()) if cell.size == 1 else NO_TEXT if cell.size else None
    if isinstance(cell, list | tuple):
        return _printable(cell[0]) if len(cell) == 1 else NO_TEXT if cell else None
    return NO_TEXT if isinstance(cell, dict | set) else cell
