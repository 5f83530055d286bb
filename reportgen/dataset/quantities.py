"""Columns of amounts and counts, as spreadsheets in different countries write them."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from reportgen.dataset.names import as_position
from reportgen.errors import InputError, listed
from reportgen.stats.arrays import Floats

_MISSING = re.compile(r"|-+|\?|n/?a|nan|none|null|#[a-z/0]+[!?]?", re.I)
_DRESSING = re.compile(r"[$€£¥%]|(?<=\d)[\s'’](?=\d{3})")
_WITH_MARK = {
    decimal: re.compile(rf"[-+]?(\d*|[1-9]\d{{0,2}}([{thousands}]\d{{3}})+)([{decimal}]\d+)?(e[-+]?\d+)?", re.I)
    for decimal, thousands in (".,", ",.")
}
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([,.\s'’]\d{3})+")


def read_amounts(cells: Sequence[str], where: str) -> Floats | None:
    """NaN where a value is missing; None unless all others are numbers. The whole column shows its decimal mark.

    >>> read_amounts(["1.234,5", "€ 7", "n/a"], "price").tolist()
    [1234.5, 7.0, nan]
    """
    bare = ["" if _MISSING.fullmatch(cell) else _DRESSING.sub("", cell).strip().replace("−", "-") for cell in cells]
    marks = [mark for mark, form in _WITH_MARK.items() if all(map(form.fullmatch, bare))]
    if not marks or not any(bare):
        return None
    if len(marks) > 1 and (unclear := [cell for cell in bare if "," in cell]):
        raise InputError(
            f"In {where}, the comma in {listed(unclear, 2)} could mark thousands or decimals. "
            "Save the column without thousands separators, and with a decimal point."
        )
    plain = str.maketrans({",": None} if marks[0] == "." else {".": None, ",": "."})
    return np.asarray(pd.to_numeric([cell.translate(plain) for cell in bare], errors="coerce"), dtype=float)


def as_count(cell: str) -> int | None:
    """A count has no decimals, so a mark before three digits separates thousands.

    >>> [as_count(cell) for cell in ("12.000", "1,500", "7.0", "2.5")]
    [12000, 1500, 7, None]
    """
    count = as_position(re.sub(r"\D", "", cell) if _THOUSANDS.fullmatch(cell.strip()) else cell)
    return count if count is not None and 0 <= count < 10**12 else None
