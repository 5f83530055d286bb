"""Parquet, Arrow and ORC files."""

import io
from pathlib import Path

import pyarrow as pa

from reportgen.errors import InputError
from reportgen.tables.frames import from_arrow
from reportgen.tables.table import Table

KINDS = (".parquet", ".pq", ".arrow", ".feather", ".ipc", ".orc")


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
        # A stream that is cut off between two batches reads without complaint. A whole one ends in an 8-byte marker.
        stream.seek(-8, io.SEEK_END)
        if not is_file and stream.read() != b"\xff" * 4 + bytes(4):
            raise InputError(f"{name} lacks the mark that ends an Arrow stream, so it is cut off. Save it again.")
        stream.seek(0)
        return from_arrow(name, (pa.ipc.open_file if is_file else pa.ipc.open_stream)(stream).read_all())
