"""Tables saved as a grid of cells (CSV, TSV, xlsx): find the header, then the rows under it."""

import csv
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import pandas as pd

from reportgen.dataset.names import column_key
from reportgen.errors import InputError, nearest

Row = tuple[int, list[str]]
_HEADER_SEARCH = 50


def read_delimited(path: Path, encoding: str, wanted: Sequence[str]) -> pd.DataFrame:
    text = path.read_text(encoding=encoding)
    if "\0" in text[:1000]:
        raise UnicodeError
    # The module's own limit is below the longest text that is allowed.
    csv.field_size_limit(2**31 - 1)
    delimiters = "\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|"
    delimiter = max(delimiters, key=lambda each: _fit(_opening(text, each), wanted))
    opening = _opening(text, delimiter)
    start = _find_header(opening, wanted)[1]
    # A space after each delimiter is layout where the header has it too; otherwise it belongs to the text.
    spaced = start < len(opening) and f"{delimiter} " in text.split("\n", start + 1)[start]
    rows = list(_parse(path, text, delimiter, spaced))
    _require_equal_widths(path, rows[start:])
    return _frame(rows[start:])


def read_workbook(path: Path, sheet: str | None, wanted: Sequence[str]) -> pd.DataFrame:
    sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="openpyxl")
    # The only missing values are error cells, such as #N/A.
    grids = {
        str(name): [(number, list(map(str, row))) for number, row in enumerate(cells.fillna("").to_numpy().tolist(), 1)]
        for name, cells in sheets.items()
    }
    if sheet is None:
        found = {name: _find_header(rows, wanted)[0][0] for name, rows in grids.items() if rows}
        best = [name for name, count in found.items() if count == max(found.values())]
        if len(best) > 1 and found[best[0]]:
            raise InputError(
                f"{path.name} has these columns on several sheets ({', '.join(best)}). "
                f"Name one, as in {{path: {path.name}, sheet: {best[0]}}}."
            )
        sheet = (best or list(grids))[0]
    if sheet not in grids:
        raise InputError(f"{path.name} has no sheet {sheet!r}. {nearest(sheet, grids)}")
    return _frame(grids[sheet][_find_header(grids[sheet], wanted)[1] :])


def _opening(text: str, delimiter: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text[:2_000_000], newline=""), delimiter=delimiter, skipinitialspace=True)
    return list(enumerate(islice(reader, _HEADER_SEARCH)))


def _fit(rows: Sequence[Row], wanted: Sequence[str]) -> tuple[int, ...]:
    """How well a delimiter explains the rows. Decimal commas give even rows too, but no header over them."""
    (named, filled), start = _find_header(rows, wanted)
    even = len({len(cells) for _, cells in rows[start:] if any(map(str.strip, cells))}) == 1
    return named, filled > 1, even, -start, filled


def _find_header(rows: Sequence[Row], wanted: Sequence[str]) -> tuple[tuple[int, int], int]:
    """The first row that names the most wanted columns, else the first of the usual width; with its fit."""
    keys = {column_key(name) for name in wanted}
    opening = [cells for _, cells in rows[:_HEADER_SEARCH]]
    filled = [sum(bool(cell.strip()) for cell in cells) for cells in opening]
    if not any(filled):
        return (0, 0), len(rows)
    named = [len(keys & {column_key(cell[:500]) for cell in cells}) for cells in opening]
    if max(named):
        start = named.index(max(named))
    else:
        usual = Counter(count for count in filled if count).most_common(1)[0][0]
        start = next(index for index, count in enumerate(filled) if count >= usual - 1 and count >= min(usual, 2))
    return (max(named), filled[start]), start


def _parse(path: Path, text: str, delimiter: str, spaced: bool) -> Iterator[Row]:
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=delimiter,
        strict=True,
        skipinitialspace=spaced,
        quoting=csv.QUOTE_NONE if delimiter == "\t" and _quotes_are_text(text) else csv.QUOTE_MINIMAL,
    )
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if "unexpected end" in str(error):
            raise InputError(
                f"{path.name} ends inside a quoted field, in the row that starts on line {line}. "
                "The file is cut off, or a quote is never closed. Export it again, or close the quote."
            ) from error
        raise InputError(
            f"{path.name}, line {line}: a stray quote in the row that starts here. "
            'Inside a quoted field, write a quote twice ("").'
        ) from error


def _quotes_are_text(text: str) -> bool:
    """Many TSV files quote nothing: every line is a row, and some field opens a quote that it does not close."""
    lines = [line.split("\t") for line in text.split("\n") if line.strip()]
    if len({len(cells) for cells in lines}) > 1:
        return False
    opened = (cell for cells in lines for cell in cells if cell.startswith('"'))
    return any(len(cell) < 2 or not cell.endswith('"') or '"' in cell[1:-1].replace('""', "") for cell in opened)


def _require_equal_widths(path: Path, rows: Sequence[Row]) -> None:
    body = [(line, cells) for line, cells in rows[1:] if any(map(str.strip, cells))]
    if not body:
        return
    width = len(rows[0][1])
    if len({len(cells) for _, cells in body}) == 1:
        # A delimiter that closes every row, or the header alone, shifts nothing.
        shared = min(width, len(body[0][1]))
        if not any(any(map(str.strip, cells[shared:])) for _, cells in rows):
            return
    for line, cells in body:
        if len(cells) != width:
            cause = (
                "a stray delimiter: put that field in quotes"
                if len(cells) > width
                else "a row cut short: complete or remove it"
            )
            raise InputError(
                f"{path.name}, line {line}: {len(cells)} fields, but the header has {width}. Look for {cause}."
            )


def _frame(rows: Sequence[Row]) -> pd.DataFrame:
    if not rows:
        return pd.DataFrame()
    header = rows[0][1]
    width = len(header)
    # Files that were joined end to end repeat the header, with its byte-order mark.
    repeats = (header, [f"\ufeff{header[0]}", *header[1:]]) if width > 1 and not header[-1].isdigit() else ()
    body = [(line, cells) for line, cells in rows[1:] if cells not in repeats]
    return pd.DataFrame(
        [cells if len(cells) == width else (cells + [""] * width)[:width] for _, cells in body],
        index=[line for line, _ in body],
        columns=header,
        dtype="str",
    )
