"""Read a table from any supported kind of file. Each kind has one reader, however the spec leads to it."""

from dataclasses import replace
from pathlib import Path

from reportgen.dataset.files.hub import read_hub
from reportgen.dataset.files.kinds import read_file
from reportgen.dataset.files.records import read_json
from reportgen.errors import InputError
from reportgen.spec import TableInMemory, TableSource
from reportgen.tables.table import Table

__all__ = ["read_file", "read_json", "read_table"]


def read_table(source: TableSource, *, folder: Path, encoding: str, wanted: list[str]) -> Table:
    """Read the table that a spec names. `wanted` are column names by which its header is known."""
    if isinstance(source, TableInMemory):
        return source.table
    encoding = source.encoding or encoding
    if source.path is None:
        table = read_hub(source, folder, encoding, wanted).with_fields(wanted)
    else:
        table = read_file(source.path, sheet=source.sheet, encoding=encoding, wanted=wanted, header=source.header)
    if source.rows:
        # Positions count every record of a data set, as `datasets` does, but not a file's empty rows.
        table = table.without_empty_rows() if source.path else table
        table = replace(table, frame=table.frame.iloc[_read_positions(source.rows, table)])
    table = table.without_empty_rows()
    if not len(table):
        raise InputError(f"{table.name} has no rows. Check that it is the right file.")
    return table


def _read_positions(path: Path, table: Table) -> list[int]:
    positions = read_json(path)
    if not isinstance(positions, list) or not all(
        type(position) is int and 0 <= position < len(table) for position in positions
    ):
        raise InputError(f"{path.name} must be a JSON list of row positions from 0 to {len(table) - 1:,}.")
    if len(set(positions)) < len(positions):
        raise InputError(f"{path.name} lists a row more than once, so it would be scored twice. Remove the repeats.")
    return positions
