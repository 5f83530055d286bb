"""The table's columns as a model's features, with the same types whatever kind of file held them."""

import io
import re
from collections.abc import Sequence

import pandas as pd

from reportgen.dataset.rows import Rows
from reportgen.errors import InputError
from reportgen.tables.numbers import is_number
from reportgen.tables.table import Table


def feature_frame(rows: Rows, columns: Sequence[str]) -> pd.DataFrame:
    """Return these columns of the scored rows, under the given names. Refuse if one of them is the label."""
    table = rows.source.table
    places = [table.require(column, "features") for column in columns]
    if rows.is_labelled and (label := table.find(str(rows.source.labels.name))) in places:
        raise InputError(
            f"A model would get the true labels, {table.headers[label]!r}, among its `features`. "
            "Leave that column out, and fit the model again if it was trained on it."
        )
    frame = _typed(table, places) if table.untyped else table.frame.iloc[:, places].infer_objects()
    frame = frame.set_axis(list(columns), axis=1)
    frame = with_plain_numbers(frame)
    return frame.iloc[rows.kept].reset_index(drop=True)


def with_plain_numbers(frame: pd.DataFrame) -> pd.DataFrame:
    """Convert nullable integers as `pandas.read_csv` would: to floats if any is missing, and else to int64."""
    whole = [column for column, kind in frame.dtypes.items() if kind.name.startswith(("Int", "UInt"))]
    return frame.astype({column: float if frame[column].hasnans else "int64" for column in whole})


def stray_cell(frame: pd.DataFrame) -> str:
    """Return a sentence for a message, on a column that is numbers but for under a tenth of its cells; or ""."""
    for column in frame.select_dtypes(exclude="number"):
        cells = frame[column].dropna().astype(str)
        if 0 < len(strays := cells[~cells.map(is_number).astype(bool)]) < len(cells) / 10:
            return f" {column!r} holds numbers, and also {strays.iloc[0][:40]!r}."
    return ""


def _typed(table: Table, places: Sequence[int]) -> pd.DataFrame:
    """Type text columns as `pandas.read_csv` would, and also read decimal commas and a spreadsheet's error cells."""
    text = table.frame.iloc[:, list(places)].to_csv(index=False, header=False)
    frame = pd.read_csv(io.StringIO(text), header=None, skip_blank_lines=False, low_memory=False)
    frame = frame.set_axis(table.frame.index)
    for column, index in zip(frame.columns, places, strict=True):
        if not pd.api.types.is_string_dtype(frame[column].dtype):
            continue
        # A dash or a question mark stays text, as it was if the model was fitted on this file.
        cells = [cell for cell in frame[column].dropna().unique() if not str(cell).startswith("#")]
        if cells and all(
            isinstance(cell, str) and is_number(cell) and not re.search(r"[$€£¥%]", cell) for cell in cells
        ):
            frame[column] = table.numbers(index)[:, 0]
    return frame
