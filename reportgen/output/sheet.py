"""A CSV file that people edit: the disagreements, the rows to label, the gradebook. All that they type is kept.

Its owner reads it, changes its own cells, and gives `Folder.write` a function that does so. The folder calls that under
its lock, and again if the file is saved meanwhile.
"""

import re
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import pandas as pd
import xxhash

from reportgen.dataset.files import read_file
from reportgen.errors import InputError
from reportgen.tables.csv_text import Verbatim, as_csv, from_cell
from reportgen.tables.table import Table

_CELL = r"(\$?)([A-Z]{1,3})(\$?)([0-9]{1,7})"
_QUOTED_OR_RANGE = re.compile(rf'"[^"]*"|(?<![\w.!]){_CELL}(?::{_CELL})?(?![\w(])')
# After its `=`, a formula has only texts in quotes, functions, cells, numbers and signs.
_FORMULA = re.compile(r'=(?>"[^"]*"|[^\W\d][\w.]*\(|\$?[A-Z]{1,3}\$?\d*\b|TRUE|FALSE|[\d\s.,;:%&^*/+<>=()$-])+')
_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"


class Formula(str):
    """A cell that is a spreadsheet formula, which is written back unescaped."""


@dataclass(frozen=True)
class Sheet:
    """A CSV file as it was read. `above` are the lines over the header.

    `numbers` are the line numbers of `lines` in the file. `rows` are their row numbers in a spreadsheet, which differ
    after a cell with a line break.
    """

    name: str = ""
    above: Sequence[Sequence[str]] = ()
    header: Sequence[str] = ()
    lines: Sequence[Sequence[str]] = ()
    numbers: Sequence[int] = ()
    rows: Sequence[int] = ()

    @classmethod
    def read(cls, path: Path, wanted: Sequence[str], encoding: str = "utf-8-sig") -> Self:
        """Read the file, however a spreadsheet saved it. The header is the line that has the `wanted` columns."""
        table = read_file(path, sheet=None, encoding=encoding, wanted=wanted)
        columns = [table.strings(index).tolist() for index in range(len(table.headers))]
        # A spreadsheet counts from 1, and the header takes a row.
        rows = enumerate(zip(table.frame.index, zip(*columns, strict=True), strict=True), len(table.above) + 2)
        filled = [(list(map(_as_typed, cells)), number, row) for row, (number, cells) in rows if "".join(cells).strip()]
        above = [list(map(_as_typed, cells)) for cells in table.above]
        return cls(table.name, above, list(map(from_cell, table.headers)), *zip(*filled, strict=True))

    @cached_property
    def table(self) -> Table:
        return Table(self.name, pd.DataFrame(list(self.lines), list(self.numbers), list(self.header), dtype=object))

    def require_whole_lines(self, column: str, pairs: Iterable[tuple[object, object]]) -> None:
        """Refuses a sheet in which only some columns were sorted.

        `pairs` are what each line shows in the `column`, and what its key says that it should.
        """
        differing = [(shown, keyed) for shown, keyed in pairs if shown != keyed]
        if {shown for shown, _ in differing} & {keyed for _, keyed in differing}:
            raise InputError(
                f"In {self.name}, {column!r} and the key are of different rows, as after sorting only some columns. "
                "No output was changed. Undo that. Sort all columns together."
            )

    def rewritten(self, header: Sequence[str], lines: Sequence[tuple[int | None, Sequence[object]]]) -> str:
        """Return the sheet as CSV with a new header and lines, under the lines that were above the old header.

        Each line comes with its index in `self.lines`, or None if it is new. A formula's references follow their rows
        and columns.
        """
        above = [line for line in self.above if not "".join(line).startswith("sep=")]
        places = {row: index for row, (index, _) in enumerate(lines, len(above) + 2)}
        moves = _Moves(
            len(self.above),
            {
                old: header.index(name)
                for old, name in enumerate(self.header)
                if self.header.count(name) == 1 and name in header
            },
            {self.rows[index]: row for row, index in places.items() if index is not None},
            {row for row, index in places.items() if index is None},
        )

        def written(cells: Sequence[object]) -> list[object]:
            return [moves.of(cell) if isinstance(cell, Formula) else cell for cell in cells]

        titles = [written([*cells, *[""] * (len(header) - len(cells))]) for cells in above]
        return as_csv(header, (written(cells) for _, cells in lines), titles)


@dataclass(frozen=True)
class _Moves:
    """Where each column and row of a sheet has gone, and which rows are `new`. The lines `above` its header stay."""

    above: int
    columns: Mapping[int, int]
    rows: Mapping[int, int]
    new: Set[int]

    def of(self, formula: Formula) -> Verbatim:
        return Verbatim(_QUOTED_OR_RANGE.sub(self._reference, formula))

    def _reference(self, match: re.Match[str]) -> str:
        if not (ends := [end for end in (match.groups()[:4], match.groups()[4:]) if end[1]]):
            return match[0]
        cells, rows = [], self._span(int(ends[0][3]), int(ends[-1][3]))
        for (mark, letters, fixed, number), row in zip(ends, rows, strict=False):
            place = _place(letters)
            place = place if int(number) <= self.above else self.columns.get(place, place)
            cells.append(f"{mark}{_letters(place)}{fixed}{row}")
        return ":".join(cells)

    def _span(self, first: int, last: int) -> tuple[int, int]:
        """Return the new first and last row of a range.

        A range that starts at the top grows to take in new rows. One whose rows were scattered stays, as in a sort.
        """
        if first == last:
            return (self.rows.get(first, first),) * 2
        spanned = {new for old, new in self.rows.items() if first <= old <= last}
        if spanned and first <= min(self.rows):
            spanned |= self.new
        if not spanned or max(spanned) - min(spanned) >= len(spanned):
            return first, last
        return first if first <= self.above + 1 else min(spanned), max(*spanned, last if last > max(self.rows) else 0)


def short_hash(text: str, size: int) -> str:
    return xxhash.xxh64_hexdigest(text.encode(errors="replace"))[:size]


def checks(cells: Iterable[str]) -> str:
    """Return a two-character checksum for each cell. They go in the row's key, to show later what was typed over."""
    # pandas saves 5 as 5.0.
    hashes = (xxhash.xxh32_intdigest(cell.strip().removesuffix(".0").encode(errors="replace")) for cell in cells)
    base = len(_DIGITS)
    return "".join(_DIGITS[code % base] + _DIGITS[code // base % base] for code in hashes)


def typed_over(cells: Sequence[str], written: str) -> list[int]:
    """Return the indices of the cells that are not blank and no longer match the `written` checksums."""
    pairs = zip(cells, re.findall("..", written), strict=False)
    return [index for index, (cell, check) in enumerate(pairs) if cell.strip() and checks([cell]) != check]


def _as_typed(cell: str) -> str:
    return Formula(cell) if _FORMULA.fullmatch(cell) else from_cell(cell)


def _place(letters: str) -> int:
    """
    >>> _place("A"), _place("AB"), _letters(27)
    (0, 27, 'AB')
    """
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters))) - 1


def _letters(place: int) -> str:
    return (_letters(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)
