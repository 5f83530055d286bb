"""CSV in which a spreadsheet shows text as text, and numbers as numbers."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from itertools import chain

_STARTS_A_FORMULA = ("=", "+", "-", "@", "\t", "\r")
_SIGNED_NUMBER = re.compile(r"[+-](\d+([.,]\d+)?|[.,]\d+)([eE][+-]?\d+)?%?")


class Verbatim(str):
    """A formula that the file's owner typed, and means as one."""


def as_csv(header: Sequence[str], rows: Iterable[Sequence[object]], above: Iterable[Sequence[object]] = ()) -> str:
    """Write the rows as CSV with a byte-order mark, without which Excel misreads UTF-8."""
    text = io.StringIO()
    csv.writer(text).writerows([_to_cell(value) for value in row] for row in chain(above, [header], rows))
    return "\ufeff" + text.getvalue()


def from_cell(cell: str) -> str:
    """Remove the apostrophe with which `as_csv` keeps a text from being run as a formula."""
    return cell[1:] if cell.startswith("'") and _starts_like_a_formula(cell[1:]) else cell


def _to_cell(value: object) -> object:
    if not isinstance(value, str) or not _starts_like_a_formula(value):
        return value
    return value if isinstance(value, Verbatim) or _SIGNED_NUMBER.fullmatch(value) else f"'{value}"


def _starts_like_a_formula(text: str) -> bool:
    return text.lstrip(" ").startswith(_STARTS_A_FORMULA)
