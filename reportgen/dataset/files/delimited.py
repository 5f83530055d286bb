"""Text files of rows: find what separates their cells."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from reportgen.dataset.files.fasttext import read_fasttext
from reportgen.dataset.files.grid import HEADER_SEARCH, Row, as_table, first_row, has_header
from reportgen.errors import InputError
from reportgen.tables.numbers import is_number
from reportgen.tables.table import Table

_DECIMAL_COMMA = re.compile(r"-?\d(,\d+(e-?\d+)?)?", re.I)


def read_delimited(name: str, text: str, kind: str, wanted: Sequence[str], header: bool | None) -> Table:
    if (table := read_fasttext(name, text)) is not None:
        return table
    # The module's own limit is below the longest text that is allowed.
    csv.field_size_limit(2**31 - 1)
    wanted = [] if header is False else wanted
    # `np.savetxt` writes its header as a comment.
    text = text.removeprefix("# ")
    delimiter = _delimiter(text, "\t,;|" if kind in (".tsv", ".tab") else ",;\t|", wanted)
    opening = _opening(text, delimiter)
    (named, width), start = first_row(opening, wanted)
    above: list[list[str]] = []
    if kind not in (".csv", ".tsv") and delimiter != " " and not (width > 1 and (named or _is_even(opening[start:]))):
        # A plain list, in which commas and quotes are text.
        rows = [(number, [_unquoted(line)]) for number, line in enumerate(text.removesuffix("\n").split("\n"), 1)]
        header = has_header(rows[start:], wanted) if header is None else header
        # With no header, a blank first line is a blank value.
        rows = rows[start:] if header else rows
    else:
        # A space after each delimiter is layout where the first row has it too; otherwise it belongs to the text.
        spaced = delimiter == " " or (start < len(opening) and f"{delimiter} " in text.split("\n", start + 1)[start])
        rows = list(_parse(name, text, delimiter, spaced))
        above, rows = [cells for _, cells in rows[:start]], _with_row_names(rows[start:])
        _require_equal_widths(name, rows)
    return replace(as_table(name, rows, has_header(rows, wanted) if header is None else header), above=above)


def _delimiter(text: str, usual: str, wanted: Sequence[str]) -> str:
    def fit(delimiter: str) -> tuple[int, ...]:
        """Rank a delimiter: by wanted headers found, by even rows, and then by width.

        Decimal commas give even rows too, so without a header any other delimiter that fits is preferred to the comma.
        """
        rows = _opening(text, delimiter)
        (named, filled), start = first_row(rows, wanted)
        return named, filled > 1, _is_even(rows[start:]), -start, not named and filled > 1 and delimiter != ",", filled

    best = max(usual, key=fit)
    # A single column of numbers with decimal commas must not be split at them.
    lines = [line for line in text[:100_000].split("\n")[:HEADER_SEARCH] if line.strip()]
    if all(map(_DECIMAL_COMMA.fullmatch, lines)) and sum(len(line) > 3 for line in lines) > len(lines) / 2:
        return ";"
    body = [cells for _, cells in _opening(text, " ")[1:] if cells]
    if body and not any(best in line for line in lines) and len({len(cells) for cells in body}) == 1:
        # Spaces separate cells only before scores, since they also stand within class names.
        filled = [[cell for cell in cells if cell] for cells in body]
        if all(cells[1:] and is_number(cells[-1]) for cells in filled) and (
            any("." in cells[-1] for cells in filled) or all(is_number(cell) for cells in filled for cell in cells)
        ):
            return " "
    return best


def _opening(text: str, delimiter: str) -> list[Row]:
    """Parse the first rows. Only the start of the text is read, which bounds the cost of trying each delimiter."""
    reader = csv.reader(io.StringIO(text[:2_000_000], newline=""), delimiter=delimiter, skipinitialspace=True)
    return list(enumerate(islice(reader, HEADER_SEARCH)))


def _is_even(rows: Sequence[Row]) -> bool:
    return len({len(cells) for _, cells in rows if any(map(str.strip, cells))}) == 1


def _unquoted(line: str) -> str:
    return line[1:-1].replace('""', '"') if re.fullmatch(r'"([^"]|"")*"', line) else line


def _with_row_names(rows: list[Row]) -> list[Row]:
    """Add a blank header for the row numbers that R's `write.table` writes without one."""
    body = [cells for _, cells in rows[1:] if cells]
    longer = len(body) > 1 and all(len(cells) == len(rows[0][1]) + 1 and cells[0].isdigit() for cells in body)
    if longer and len({cells[0] for cells in body}) == len(body) and any(cells[-1].strip() for cells in body):
        return [(rows[0][0], ["", *rows[0][1]]), *rows[1:]]
    return rows


def _parse(name: str, text: str, delimiter: str, spaced: bool) -> Iterator[Row]:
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
                f"{name} ends inside a quoted field, in the row that starts on line {line}. "
                "The file is cut off, or a quote is never closed. Export it again, or close the quote."
            ) from error
        raise InputError(
            f"{name}, line {line}: a stray quote in the row that starts here. "
            'Inside a quoted field, write a quote twice ("").'
        ) from error


def _quotes_are_text(text: str) -> bool:
    """Whether a TSV file quotes nothing: every line is a row, and some field opens a quote that it does not close."""
    lines = [line.split("\t") for line in text.split("\n") if line.strip()]
    if len({len(cells) for cells in lines}) > 1:
        return False
    opened = (cell for cells in lines for cell in cells if cell.startswith('"'))
    return any(len(cell) < 2 or not cell.endswith('"') or '"' in cell[1:-1].replace('""', "") for cell in opened)


def _require_equal_widths(name: str, rows: Sequence[Row]) -> None:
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
                f"{name}, line {line}: {len(cells)} fields, but the first row has {width}. Look for {cause}."
            )
