"""Parquet, Arrow and ORC files, with the class names that `datasets` stores in them."""

import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from reportgen.dataset.names import as_position
from reportgen.dataset.tables import Table, numbered

KINDS = (".parquet", ".pq", ".arrow", ".feather", ".ipc", ".orc")
# With an empty cell among them, NumPy's integers would turn into floats, in which large ids merge.
_WHOLE = {
    getattr(pa, f"{sign}int{bits}".lower())(): getattr(pd, f"{sign}Int{bits}Dtype")()
    for sign in ("", "U")
    for bits in (8, 16, 32, 64)
}


def read_arrow(name: str, content: Path | io.BytesIO, kind: str) -> Table:
    with content.open("rb") if isinstance(content, Path) else content as stream:
        if kind in (".parquet", ".pq"):
            from pyarrow.parquet import ParquetFile

            return from_arrow(name, ParquetFile(stream).read())
        if kind == ".orc":
            from pyarrow.orc import ORCFile

            return from_arrow(name, ORCFile(stream).read())
        # One suffix serves both of Arrow's layouts.
        is_file = stream.read(6) == b"ARROW1"
        stream.seek(0)
        return from_arrow(name, (pa.ipc.open_file if is_file else pa.ipc.open_stream)(stream).read_all())


def from_arrow(name: str, rows: pa.Table) -> Table:
    frame = rows.to_pandas(types_mapper=_WHOLE.get, integer_object_nulls=True)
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
    """Positions become names. A negative one is how `datasets` marks a row with no label."""
    names = {column: classes for column, classes in names.items() if column in table.headers}
    frame = table.frame.copy() if names else table.frame
    for column, classes in names.items():
        cells = table.strings(table.headers.index(column))
        places = {cell: at for cell in cells.unique() if (at := as_position(cell)) is not None and at < len(classes)}
        frame[column] = cells.map({cell: classes[at] if at >= 0 else "" for cell, at in places.items()}).fillna(cells)
    return replace(table, frame=frame, class_names=names)
