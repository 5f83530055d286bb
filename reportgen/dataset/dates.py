"""The period that a column of dates covers."""

import pandas as pd

from reportgen.errors import InputError, listed
from reportgen.tables.numbers import MISSING

Period = tuple[str, str]
_MONTH = r"(?i)(?<![a-z])(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"


def read_period(column: pd.Series, where: str) -> Period | None:
    """Return the first and the last date of a column, or None if it is blank.

    Dates are ISO, or name their month, or are day first or month first where only one of the two fits every row.
    """
    cells = pd.Series([cell for cell in column.str.strip().unique() if not MISSING.fullmatch(cell)], dtype=object)
    if not len(cells):
        return None

    def parsed(values: pd.Series, form: str) -> pd.Series:
        return pd.to_datetime(values, format=form, errors="coerce", utc=True)

    plain = parsed(cells.str.replace(r"^(\d{4})[./](\d\d?)[./]", r"\1-\2-", regex=True), "ISO8601")
    # With no year, the parser would supply this one.
    worded = cells.str.contains(_MONTH) & cells.str.contains(r"\d{4}|\d\D+\d\d")
    plain = plain.fillna(parsed(cells.where(worded), "mixed"))
    short = cells.str.replace(r"^(\d{1,2})[-./](\d{1,2})[-./](\d{4}|\d\d)\b.*", r"\1/\2/\3", regex=True)
    readings = [
        plain.fillna(parsed(short, f"{order}/%Y")).fillna(parsed(short, f"{order}/%y")) for order in ("%d/%m", "%m/%d")
    ]
    periods = {(str(dates.min()).split()[0], str(dates.max()).split()[0]) for dates in readings if dates.notna().all()}
    if len(periods) != 1:
        problem = "could be day first or month first" if periods else "are not all dates"
        examples = cells if periods else cells[max(readings, key=lambda dates: dates.notna().sum()).isna()]
        raise InputError(
            f"The values of {where} {problem} ({listed(examples, 3)}). Write them as YYYY-MM-DD, or remove `data.date`."
        )
    return periods.pop()
