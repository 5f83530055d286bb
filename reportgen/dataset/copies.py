"""Find repeated rows in a table whose texts or groups the spec does not name. They are not independent."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from reportgen.dataset.headless import PROSE_SAMPLE, TEXT_COLUMNS, is_prose
from reportgen.dataset.rows import Rows
from reportgen.reader.headers import words
from reportgen.stats.arrays import Ints
from reportgen.stats.resampling import renumber

# Only the first columns are searched, which bounds the time on a wide table.
_MAX_COLUMNS = 100
# A column of prose with more rows than this for each value names categories, however long its values are.
_MAX_ROWS_PER_TEXT = 50
# A column of row numbers has more than this many values, and at most this many for each row if rows are repeated.
_MIN_ROWS, _MAX_DISTINCT_SHARE = 10, 0.75
# Outputs repeat if this share of the copies agree with their first row.
_MIN_AGREEMENT = 0.99
_ROW_WORDS = frozenset("row rows rowindex rownames rowid index idx id ids uid".split())
_OF_ROWS = frozenset("sample example instance doc item case original orig obs number no".split())


def find_copies(rows: Rows, predictions: Iterable[np.ndarray]) -> tuple[str, Ints] | None:
    """Return the column that shows which rows are copies, and the groups that it gives; or None.

    A column of prose counts if it is the models' input: its name says so, or their outputs repeat where it does.
    """
    table, candidates = rows.source.table, []
    for index, key in enumerate(table.keys[:_MAX_COLUMNS]):
        if is_prose(table.strings(index, PROSE_SAMPLE)):
            groups = _groups_by(rows, index)
            if groups.max() + 1 > max(len(np.unique(rows.truth)), len(groups) / _MAX_ROWS_PER_TEXT):
                candidates.append((key in TEXT_COLUMNS, int(groups.max()), index, groups))
    if not candidates:
        return _by_row_number(rows)
    is_named, last, column, groups = max(candidates, key=lambda candidate: candidate[:2])
    if last + 1 == len(groups) or not (is_named or all(_repeat(values, groups) for values in predictions)):
        return _by_row_number(rows)
    return table.headers[column], groups


def _by_row_number(rows: Rows) -> tuple[str, Ints] | None:
    """Find copies by a column of row numbers: repeated cross-validation lists each row once in each repeat."""
    table = rows.source.table
    for index, header in enumerate(table.headers[:_MAX_COLUMNS]):
        if (header_words := set(words(header))) & _ROW_WORDS and header_words <= _ROW_WORDS | _OF_ROWS:
            groups = _groups_by(rows, index)
            first = np.unique(groups, return_index=True)[1]
            is_repeated = max(len(rows.classes), _MIN_ROWS) < len(first) <= _MAX_DISTINCT_SHARE * len(groups)
            if is_repeated and np.array_equal(rows.truth, rows.truth[first][groups]):
                return header, groups
    return None


def _groups_by(rows: Rows, column: int) -> Ints:
    """Group the rows by their value in a column. A row with a blank stands alone."""
    cells = rows.source.table.strings(column).iloc[rows.kept].to_numpy(dtype=object)
    return renumber(np.where(cells == "", np.arange(len(cells)), cells))


def _repeat(values: np.ndarray, groups: Ints) -> bool:
    """Whether the rows of each group have the same value, up to rounding."""
    first = np.unique(groups, return_index=True)[1][groups]
    later = first != np.arange(len(groups))
    if values.dtype.kind == "f":
        return bool(np.isclose(values, values[first], rtol=1e-2, atol=1e-6)[later].mean() >= _MIN_AGREEMENT)
    codes = pd.factorize(values)[0]
    return bool((codes == codes[first])[later].mean() >= _MIN_AGREEMENT)
