"""A CSV file that people edit: the disagreements, the rows to label, the gradebook. All that they type is kept.

Its owner reads it, changes its own cells, and gives `Folder.write` a function that does so. The folder calls that under
its lock, and again if the file is saved meanwhile.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

import pandas as pd
import xxhash

from reportgen.dataset.files import read_file
from reportgen.tables.csv_text import Verbatim, as_csv, from_cell
from reportgen.tables.table import Table

_CELL = r"(\$?)([A-Z]{1,3})(\$?)([0-9]{1,7})"
_QUOTED_OR_RANGE = re.compile(rf'"[^"]*"|(?<![\w.!]){_CELL}(?::{_CELL})?(?![\w(])')
# After its `=`, a formula has only texts in quotes, functions, cells, numbers and signs.
_FORMULA = re.compile(r'=(?>"[^"]*"|[^\W\d][\w.]*\(|\$?[A-Z]{1,3}\$?\d*\b|TRUE|FALSE|[\d\s.,;:%&^*/+<>=()$-])+')
_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"


class Formula(str):
    """As it was typed, in this `row` of the spreadsheet."""

    row: int


@dataclass(frozen=True)
class Sheet:
    """`above` are the lines over the header. `numbers` are where the user finds each of `lines`."""

    name: str = ""
    above: Sequence[Sequence[str]] = ()
    header: Sequence[str] = ()
    lines: Sequence[Sequence[str]] = ()
    numbers: Sequence[int] = field(default_factory=list)

    @classmethod
    def read(cls, path: Path, wanted: Sequence[str], encoding: str = "utf-8-sig") -> Self:
        """However a spreadsheet saved it. Its header is known by the `wanted` columns."""
        table = read_file(path, sheet=None, encoding=encoding, wanted=wanted)
        columns = [table.strings(at).tolist() for at in range(len(table.headers))]
        rows = enumerate(zip(table.frame.index, zip(*columns, strict=True), strict=True), len(table.above) + 2)
        filled = {
            number: [_as_typed(cell, row) for cell in cells] for row, (number, cells) in rows if "".join(cells).strip()
        }
        above = [[_as_typed(cell, row) for cell in cells] for row, cells in enumerate(table.above, 1)]
        return cls(table.name, above, list(map(from_cell, table.headers)), list(filled.values()), list(filled))

    @cached_property
    def table(self) -> Table:
        return Table(self.name, pd.DataFrame(list(self.lines), list(self.numbers), list(self.header), dtype=object))

    def rewritten(self, header: Sequence[str], lines: Iterable[Sequence[object]]) -> str:
        """Under the lines that were above its header. A formula follows its row and the columns to their places."""
        moved = {
            old: header.index(name)
            for old, name in enumerate(self.header)
            if self.header.count(name) == 1 and name in header
        }
        above = [line for line in self.above if not "".join(line).startswith("sep=")]

        def written(cells: Sequence[object], row: int) -> list[object]:
            return [self._moved(cell, row, moved) if isinstance(cell, Formula) else cell for cell in cells]

        body = (written(cells, row) for row, cells in enumerate(lines, len(above) + 2))
        return as_csv(
            header,
            body,
            [written([*cells, *[""] * (len(header) - len(cells))], row) for row, cells in enumerate(above, 1)],
        )

    def _moved(self, formula: Formula, row: int, columns: dict[int, int]) -> Verbatim:
        def cell(mark: str, letters: str, fixed: str, number: str, *, is_own: bool) -> str:
            place = _place(letters)
            place = place if int(number) <= len(self.above) else columns.get(place, place)
            return f"{mark}{_letters(place)}{fixed}{row if is_own else number}"

        def reference(found: re.Match[str]) -> str:
            ends = [end for end in (found.groups()[:4], found.groups()[4:]) if end[1]]
            is_own = all(not fixed and int(number) == formula.row for _, _, fixed, number in ends)
            return ":".join(cell(*end, is_own=is_own) for end in ends) or found[0]

        return Verbatim(_QUOTED_OR_RANGE.sub(reference, formula))


def short_hash(text: str, size: int) -> str:
    return xxhash.xxh64_hexdigest(text.encode(errors="replace"))[:size]


def checks(cells: Iterable[str]) -> str:
    """Two characters for each cell that we write. They go in the row's key, where they show what was typed over."""
    # pandas saves 5 as 5.0.
    hashes = (xxhash.xxh32_intdigest(cell.strip().removesuffix(".0").encode(errors="replace")) for cell in cells)
    return "".join(_DIGITS[each % 36] + _DIGITS[each // 36 % 36] for each in hashes)


def typed_over(cells: Sequence[str], written: str) -> list[int]:
    """The places of the cells that hold something other than what gave the `written` checks."""
    pairs = zip(cells, re.findall("..", written), strict=False)
    return [at for at, (cell, check) in enumerate(pairs) if cell.strip() and checks([cell]) != check]


def _as_typed(cell: str, row: int) -> str:
    if not _FORMULA.fullmatch(cell):
        return from_cell(cell)
    formula = Formula(cell)
    formula.row = row
    return formula


def _place(letters: str) -> int:
    """
    >>> _place("A"), _place("AB"), _letters(27)
    (0, 27, 'AB')
    """
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters))) - 1


def _letters(place: int) -> str:
    return (_letters(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)
