"""CSV in which a spreadsheet shows text as text."""

import csv
import io
import re
from collections import UserString
from collections.abc import Iterable, Sequence

_STARTS_A_FORMULA = ("=", "+", "-", "@", "\t", "\r")


def as_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """With a byte-order mark, without which Excel misreads UTF-8."""
    text = io.StringIO()
    csv.writer(text).writerows([_to_cell(value) for value in row] for row in (header, *rows))
    return "\ufeff" + text.getvalue()


def as_typed(cell: str) -> object:
    """A signed number is no formula, and stays a number."""
    return UserString(cell) if re.fullmatch(r"[+-]\d+([.,]\d+)?%?", cell) else cell


def from_cell(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _is_formula(cell[1:]) else cell


def _to_cell(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _is_formula(value) else value


def _is_formula(text: str) -> bool:
    return text.lstrip(" ").startswith(_STARTS_A_FORMULA)
