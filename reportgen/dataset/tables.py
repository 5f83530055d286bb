"""Read a table of any supported kind."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.dataset.grid import read_delimited, read_workbook
from reportgen.dataset.names import column_key
from reportgen.errors import InputError, first_line, listed, nearest, reading
from reportgen.spec import TableSource

_NO_TEXT = "\ufffc(not text)"


@dataclass(frozen=True)
class Table:
    """Cells as they were saved. The index is the line or row at which the user finds each."""

    name: str
    frame: pd.DataFrame
    class_names: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def headers(self) -> list[str]:
        return [str(header).encode(errors="replace").decode() for header in self.frame.columns]

    @cached_property
    def _keys(self) -> list[str]:
        return [column_key(header) for header in self.headers]

    def find(self, column: str) -> int | None:
        key = column_key(column)
        alike = [index for index, each in enumerate(self._keys) if each == key]
        fits = [index for index in alike if self.headers[index] == column] or alike
        if len(fits) > 1:
            raise InputError(f"{self.name} has {len(fits)} columns called {column!r}. Rename all but one.")
        return fits[0] if fits else None

    def require(self, column: str, key: str) -> int:
        if (index := self.find(column)) is None:
            raise InputError(
                f"{self.name} has no column {column!r}, which `{key}` asks for. {nearest(column, self.headers)}"
            )
        return index

    def strings(self, index: int) -> pd.Series:
        """Any column as text, with "" for an empty cell and a mark for one that is no text, such as an image."""
        column = self.frame.iloc[:, index]
        if column.dtype == object:
            column = pd.Series(map(_printable, column.tolist()), column.index, object, column.name)
        return column.astype("str").where(column.notna(), "")

    def column(self, column: str, key: str) -> pd.Series:
        cells = self.strings(self.require(column, key))
        if len(faulty := cells.index[cells == _NO_TEXT]):
            raise InputError(
                f"{self.name}, row {faulty[0]}: {column!r} holds a list, a mapping or broken Unicode. "
                f"`{key}` needs one text or number in each row."
            )
        return cells

    def numbers(self, index: int) -> NDArray[np.float64]:
        """A column as numbers, with NaN where a cell holds none. Decimal commas and percentages are read."""
        if pd.api.types.is_numeric_dtype(column := self.frame.iloc[:, index]):
            return column.to_numpy(dtype=float, na_value=np.nan)
        with suppress(ValueError, TypeError, OverflowError):
            return column.to_numpy(dtype=object).astype(float)
        cells = self.strings(index).str.strip().str.replace(",", ".").str.replace("−", "-")
        values = pd.to_numeric(cells.str.removesuffix("%").str.strip(), errors="coerce")
        return values.to_numpy(dtype=float, na_value=np.nan) / np.where(cells.str.endswith("%"), 100, 1)

    def without_empty_rows(self) -> "Table":
        empty = np.arange(len(self))
        for index in range(self.frame.shape[1]):
            if not len(empty):
                return self
            cells = replace(self, frame=self.frame.iloc[empty, [index]]).strings(0)
            empty = empty[(cells.str.strip() == "").to_numpy(dtype=bool)]
        return replace(self, frame=self.frame.iloc[np.setdiff1d(np.arange(len(self)), empty, assume_unique=True)])


def _printable(cell: object) -> object:
    try:
        if isinstance(cell, str):
            return cell if cell.isascii() else cell.encode().decode()
        if isinstance(cell, bytes):
            return cell.decode()
    except UnicodeError:
        return _NO_TEXT
    return _NO_TEXT if isinstance(cell, list | tuple | dict | np.ndarray) else cell


def read_table(source: TableSource, *, folder: Path, encoding: str, wanted: Sequence[str]) -> Table:
    """Read the table that a spec names. `wanted` are column names by which its header is known."""
    if source.path is None:
        table = _read_hub(source, folder)
    else:
        table = read_file(source.path, sheet=source.sheet, encoding=source.encoding or encoding, wanted=wanted)
    if source.rows:
        # Positions count every record of a data set, as `datasets` does, but not a file's empty rows.
        table = table.without_empty_rows() if source.path else table
        table = replace(table, frame=table.frame.iloc[_read_positions(source.rows, table)])
    table = table.without_empty_rows()
    if not len(table):
        raise InputError(f"{table.name} has no rows. Check that it is the right file, and that it has a header.")
    return table


def read_file(path: Path, *, sheet: str | None, encoding: str, wanted: Sequence[str]) -> Table:
    suffix = path.suffix.lower()
    with reading(path, f"a {suffix} table"):
        match suffix:
            case ".csv" | ".tsv" | ".txt":
                frame = read_delimited(path, encoding, wanted)
            case ".xlsx":
                frame = read_workbook(path, sheet, wanted)
            case ".jsonl" | ".ndjson":
                frame = _read_json_lines(path, encoding)
            case ".parquet":
                frame = numbered(pd.read_parquet(path, dtype_backend="numpy_nullable"))
            case ".npy":
                frame = numbered(pd.DataFrame({wanted[0]: np.load(path)}))
            case ".npz":
                with np.load(path) as arrays:
                    frame = numbered(pd.DataFrame({key: row for key, row in arrays.items() if row.ndim == 1}))
            case _:
                raise InputError(
                    f"{path.name} is not a kind of table that can be read. "
                    "Save it as .csv, .tsv, .jsonl, .parquet or .xlsx."
                )
    return Table(path.name, frame)


def numbered(frame: pd.DataFrame) -> pd.DataFrame:
    """Number the rows from 1, keeping a named index as a column."""
    named = any(name is not None and name not in frame.columns for name in frame.index.names)
    return frame.reset_index(drop=not named).set_axis(pd.RangeIndex(1, len(frame) + 1))


def read_json(path: Path, encoding: str = "utf-8-sig") -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        values = dict(pairs)
        if clashes := [
            key for key, value in pairs if values[key] is not value and values[key] != value and not key.startswith("_")
        ]:
            raise InputError(f"{path.name} gives {listed(clashes)} two different values. Remove one.")
        return values

    with reading(path, "JSON"):
        value = json.loads(path.read_text(encoding=encoding), object_pairs_hook=without_repeats)
        # An escape can stand for half of a character, which no output could hold.
        json.dumps(value, ensure_ascii=False).encode()
        return value


def _read_json_lines(path: Path, encoding: str) -> pd.DataFrame:
    records = {}
    with path.open(encoding=encoding) as lines:
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                records[number] = json.loads(line)
            except json.JSONDecodeError as error:
                raise InputError(
                    f"{path.name}, line {number}: not valid JSON ({error.msg}). Each line must be one whole object."
                ) from error
            if not isinstance(records[number], dict):
                raise InputError(f"{path.name}, line {number}: each line must be one JSON object.")
    return pd.DataFrame(list(records.values()), index=list(records), dtype=object)


def _read_hub(source: TableSource, folder: Path) -> Table:
    local = folder / os.path.expanduser(str(source.hub))  # noqa: PTH111 (Path's raises on an unknown user)
    if str(source.hub).startswith((".", "/", "~")) and not local.is_dir():
        raise InputError(f"There is no data set folder {local}. Paths in a spec are relative to the spec.")
    import datasets

    name = f"{local.name if local.is_dir() else source.hub} ({source.split})"
    try:
        if (local / "dataset_dict.json").is_file():
            rows = datasets.load_from_disk(str(local))[source.split]
        elif (local / "state.json").is_file():
            rows = datasets.load_from_disk(str(local))
        else:
            where = str(local) if local.is_dir() else source.hub
            rows = datasets.load_dataset(where, source.config, split=source.split, revision=source.revision)
        frame = numbered(rows.to_pandas())
    except Exception as error:  # `datasets` passes on the errors of the hub, of fsspec and of each parser.
        raise InputError(
            f"The data set {name} cannot be loaded: {first_line(error).rstrip('.')}. "
            "Check `hub`, `split` and the connection."
        ) from error
    names = {key: kind.names for key, kind in rows.features.items() if isinstance(kind, datasets.ClassLabel)}
    for column, classes in names.items():
        frame[column] = frame[column].map(dict(enumerate(classes)))
    return Table(name, frame, names)


def _read_positions(path: Path, table: Table) -> list[int]:
    positions = read_json(path)
    if not isinstance(positions, list) or not all(type(at) is int and 0 <= at < len(table) for at in positions):
        raise InputError(f"{path.name} must be a JSON list of row positions from 0 to {len(table) - 1:,}.")
    if len(set(positions)) < len(positions):
        raise InputError(f"{path.name} lists a row more than once, so it would be scored twice. Remove the repeats.")
    return positions
