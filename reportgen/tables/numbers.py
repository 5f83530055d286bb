"""Numbers, as spreadsheets in different countries write them."""

import math
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from reportgen.errors import InputError, listed
from reportgen.stats.arrays import Floats
from reportgen.tables.names import NARROW

MISSING = re.compile(r"|-+|\?|n/?a|nan|none|null|#[a-z/0]+[!?]?", re.I)
_UNITS_AND_SPACING = re.compile(r"[$€£¥%]|(?<=\d)[\s'’](?=\d{3})")
# Keyed by the decimal mark.
_IN_THOUSANDS = {
    decimal: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{thousands}]\d{{3}})+([{decimal}]\d*)?")
    for decimal, thousands in (".,", ",.")
}


def is_number(cell: str) -> bool:
    return not math.isnan(read_number(cell))


def read_number(cell: str) -> float:
    """Read one number, or return NaN. Its decimal mark is a point wherever that fits, and a % sign is ignored.

    >>> read_number("1,250"), read_number("0,125"), read_number("−0.5")
    (1250.0, 0.125, -0.5)
    """
    value = _value(bare := _bare(cell), ".")
    return _value(bare, ",") if math.isnan(value) else value


def read_numbers(cells: Sequence[str], where: str, *, whole: bool = False) -> Floats:
    """Read a column of numbers, with NaN where a cell has none.

    Cells that fit only one decimal mark decide it for those that fit both.

    Where the numbers are known to be `whole`, a mark before three digits separates thousands.

    >>> read_numbers(["1.234,5", "1,250", "€ 7", "5%", "n/a"], "price").tolist()
    [1234.5, 1.25, 7.0, 0.05, nan]
    >>> read_numbers(["12.000", "1,250", "7.0"], "count", whole=True).tolist()
    [12000.0, 1250.0, 7.0]
    """
    codes, distinct = pd.factorize(np.asarray(cells, dtype=object))
    bare = [_bare(cell) for cell in distinct]
    point, comma = (np.array([_value(cell, mark) for cell in bare], dtype=float) for mark in ".,")
    marks = {
        mark
        for mark, values_read, other in ((".", point, comma), (",", comma, point))
        if _reads_more(values_read, other)
    }
    either = ~np.isnan(point) & ~np.isnan(comma) & (point != comma)
    values = np.where(np.isnan(point), comma, point)
    if whole:
        values[either] = np.where(abs(point) > abs(comma), point, comma)[either]
    elif marks == {","}:
        values[either] = comma[either]
    elif marks != {"."} and (unclear := [cell for cell in distinct[either] if "," in cell]):
        raise InputError(
            f"In {where}, the comma in {listed(unclear, 2)} could mark thousands or decimals. "
            "Write the numbers without thousands separators, and with a decimal point."
        )
    return (values / [100 if "%" in cell else 1 for cell in distinct])[codes]


def _bare(cell: str) -> str:
    return _UNITS_AND_SPACING.sub("", cell if cell.isascii() else cell.translate(NARROW).replace("−", "-")).strip()


def _value(bare: str, mark: str) -> float:
    other = "," if mark == "." else "."
    if "_" in bare or (other in bare and not _IN_THOUSANDS[mark].fullmatch(bare)):
        return math.nan
    try:
        return float(bare.replace(other, "").replace(",", "."))
    except ValueError:
        return math.nan


def _reads_more(values: Floats, other: Floats) -> bool:
    """Whether one decimal mark reads a cell that the other cannot."""
    return bool((~np.isnan(values) & np.isnan(other)).any())
