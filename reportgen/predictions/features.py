"""The table's columns as a model's features, with the same types whatever kind of file held them."""

import io
import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from reportgen.dataset.rows import Rows
from reportgen.errors import InputError
from reportgen.tables.numbers import MISSING, is_number
from reportgen.tables.table import Table

# The values that a model knows in each of its categorical columns; None where it takes any as text.
Categories = dict[str, Sequence[Any] | None]


def feature_frame(rows: Rows, columns: Sequence[str], categories: Categories | None = None) -> pd.DataFrame:
    """Under those names. `categories` show which columns are text although they look like numbers."""
    table = rows.source.table
    places = [table.require(column, "features") for column in columns]
    if rows.is_labelled and (label := table.find(str(rows.source.labels.name))) in places:
        raise InputError(
            f"A model would get the true labels, {table.headers[label]!r}, among its `features`. "
            "Leave that column out, and fit the model again if it was trained on it."
        )
    frame = _typed(table, places) if table.untyped else table.frame.iloc[:, places].infer_objects()
    frame = frame.set_axis(list(columns), axis=1)
    for column, at in zip(columns, places, strict=True):
        known = (categories or {}).get(column, ())
        if known is None or any(isinstance(each, str) for each in known):
            # `01` and `None` are as the file has them, if the model knows them so.
            cells = table.strings(at)
            frame[column] = cells.where(cells != "" if known is None else cells.isin(known) | frame[column].notna())
        elif frame[column].dtype.name.startswith(("Int", "UInt")):
            frame[column] = frame[column].astype(float if frame[column].hasnans else "int64")
    return frame.iloc[rows.kept].reset_index(drop=True)


def _typed(table: Table, places: Sequence[int]) -> pd.DataFrame:
    """As `pandas.read_csv` would type them, and with decimal commas as numbers."""
    text = table.frame.iloc[:, list(places)].to_csv(index=False, header=False)
    frame = pd.read_csv(io.StringIO(text), header=None, skip_blank_lines=False, low_memory=False)
    frame = frame.set_axis(table.frame.index)
    for column, at in zip(frame.columns, places, strict=True):
        if not pd.api.types.is_string_dtype(frame[column].dtype):
            continue
        cells = (cell for cell in table.strings(at).unique() if not MISSING.fullmatch(cell.strip()))
        are_numbers = all(is_number(cell) and not re.search(r"[$€£¥%]", cell) for cell in cells)
        if are_numbers and table.strings(at).str.contains(",").any():
            frame[column] = table.numbers(at)[:, 0]
    return frame
