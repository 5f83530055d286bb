"""Tables saved as a grid of cells: find the header, if there is one, then the rows under it."""

import io
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from reportgen.errors import InputError, nearest
from reportgen.tables.names import column_key, label_key
from reportgen.tables.numbers import MISSING, is_number
from reportgen.tables.table import Table, unnamed

Row = tuple[int, list[str]]
# The header is looked for in this many rows.
HEADER_SEARCH = 50
# A first row is compared with this many below it, to see whether it is a header.
_COMPARED_ROWS = 2000


def read_workbook(
    name: str, content: Path | io.BytesIO, sheet: str | None, wanted: Sequence[str], header: bool | None
) -> Table:
    sheets = pd.read_excel(content, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine")
    # The only missing values are error cells, such as #N/A. Line ends are read as a text file's are.
    grids = {
        str(title): [
            (number, ["" if pd.isna(cell) else str(cell).replace("\r\n", "\n") for cell in row])
            for number, row in enumerate(cells.to_numpy().tolist(), 1)
        ]
        for title, cells in sheets.items()
    }
    if sheet is None:
        matches = {title: first_row(rows, wanted)[0][0] for title, rows in grids.items() if rows}
        best = [title for title, count in matches.items() if count == max(matches.values())]
        if len(best) > 1 and matches[best[0]]:
            raise InputError(
                f"{name} has these columns on several sheets ({', '.join(best)}). "
                f"Name one, as in {{path: {name}, sheet: {best[0]}}}."
            )
        sheet = (best or list(grids))[0]
    if sheet not in grids:
        raise InputError(f"{name} has no sheet {sheet!r}. {nearest(sheet, grids)}")
    rows = grids[sheet][first_row(grids[sheet], [] if header is False else wanted)[1] :]
    return as_table(name, rows, has_header(rows, wanted) if header is None else header)


def first_row(rows: Sequence[Row], wanted: Sequence[str]) -> tuple[tuple[int, int], int]:
    """Find where the table starts: the first row that names the most wanted columns, or else the first of the usual
    width.

    Return how well it fits (the wanted columns that it names, and its filled cells), and its index.
    """
    opening = [cells for _, cells in rows[:HEADER_SEARCH]]
    filled = [sum(bool(cell.strip()) for cell in cells) for cells in opening]
    if not any(filled):
        return (0, 0), len(rows)
    named = [_named(cells, wanted) for cells in opening]
    usual = Counter(count for count in filled if count).most_common(1)[0][0]
    start = next(index for index, count in enumerate(filled) if count >= usual - 1 and count >= min(usual, 2))
    # A data row may contain a wanted word such as `answer` too. A header has no run of similar rows above it.
    best = named.index(max(named))
    if max(named) and not (best - start > 2 and not has_header(rows[start:], ())):
        return (max(named), filled[best]), best
    return (0, filled[start]), start


def has_header(rows: Sequence[Row], wanted: Sequence[str]) -> bool:
    """Whether the first row is a header.

    It is, unless its cells are like those below: numbers over numbers, or values that recur.
    """
    if len(rows) < 2 or _named(rows[0][1], wanted):
        return True
    top = [cell.strip() for cell in rows[0][1]]
    # Columns of scores may be headed by their classes' numbers.
    counted = len(set(top)) == len(top) and all(cell.lstrip("-").isdigit() for cell in top if cell)
    alike = False
    for index, cell in enumerate(top):
        below = [
            cells[index].strip() for _, cells in rows[1:_COMPARED_ROWS] if index < len(cells) and cells[index].strip()
        ]
        if below and all(is_number(value) or MISSING.fullmatch(value) for value in below[:HEADER_SEARCH]):
            if not (is_number(cell) or (cell and MISSING.fullmatch(cell))):
                return True
            if counted and not all(value.lstrip("-").isdigit() for value in below):
                return True
            alike = True
        elif cell and label_key(cell) in map(label_key, set(below)):
            alike = True
    return not alike


def as_table(name: str, rows: Sequence[Row], header: bool) -> Table:
    if not rows:
        return Table(name, pd.DataFrame())
    top = rows[0][1]
    width = len(top)
    # Files that were joined end to end repeat the header, with its byte-order mark.
    repeats = (top, [f"\ufeff{top[0]}", *top[1:]]) if header and width > 1 and not top[-1].isdigit() else ()
    # In a single column, a blank line may be a blank prediction.
    body = [(line, cells) for line, cells in rows[header:] if cells not in repeats and (cells or width == 1)]
    frame = pd.DataFrame(
        [cells if len(cells) == width else (cells + [""] * width)[:width] for _, cells in body],
        index=[line for line, _ in body],
        columns=_with_index_named(top) if header else unnamed(width),
        dtype="str",
    )
    return Table(name, frame, headless=not header, untyped=True)


def _with_index_named(header: list[str]) -> list[str]:
    """Call the first column `index` if its header is blank, as pandas and R leave it."""
    is_free = header[1:] and not header[0].strip() and not _named(header, ["index"])
    return ["index", *header[1:]] if is_free else header


def _named(cells: Sequence[str], wanted: Sequence[str]) -> int:
    """Count the wanted columns that these cells name."""
    # Thousands of scores in each row take long to tidy, and none is a header.
    words = (cell[:500] for cell in cells if len(cell) < 4 or not cell[2:].isdigit() or cell in wanted)
    return len({column_key(name) for name in wanted} & set(map(column_key, words)))
