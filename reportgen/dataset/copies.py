"""Find repeated rows in a table whose texts or groups the spec does not name. They are not independent."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from reportgen.dataset.headless import TEXT_COLUMNS, is_prose
from reportgen.dataset.rows import Rows
from reportgen.reader.headers import words
from reportgen.stats.arrays import Ints
from reportgen.stats.resampling import renumber

_MAX_COLUMNS, _MIN_ROWS = 100, 10
_ROW_WORDS = frozenset("row rows rowindex rownames rowid index idx id ids uid".split())
_OF_ROWS = frozenset("sample example instance doc item case original orig obs number no".split())


def find_copies(rows: Rows, predictions: Iterable[np.ndarray]) -> tuple[str, Ints] | None:
    """A column of prose that repeats, and its groups. It is the models' input if its name or their outputs say so."""
    table, candidates = rows.source.table, []
    for index, key in enumerate(table.keys[:_MAX_COLUMNS]):
        if is_prose(table.strings(index, 1000)):
            cells = table.strings(index).iloc[rows.kept].to_numpy(dtype=object)
            groups = renumber(np.where(cells == "", np.arange(len(cells)), cells))
            # Few values are the names of categories, however long.
            if groups.max() + 1 > max(len(np.unique(rows.truth)), len(groups) / 50):
                candidates.append((key in TEXT_COLUMNS, int(groups.max()), index, groups))
    if not candidates:
        return _by_row_number(rows)
    is_named, last, column, groups = max(candidates, key=lambda candidate: candidate[:2])
    if last + 1 == len(groups) or not (is_named or all(_repeat(values, groups) for values in predictions)):
        return _by_row_number(rows)
    return table.headers[column], groups


def _by_row_number(rows: Rows) -> tuple[str, Ints] | None:
    """Repeated cross-validation lists each row once in each repeat, with its number and the same label."""
    table = rows.source.table
    for index, header in enumerate(table.headers[:_MAX_COLUMNS]):
        if (header_words := set(words(header))) & _ROW_WORDS and header_words <= _ROW_WORDS | _OF_ROWS:
            cells = table.strings(index).iloc[rows.kept].to_numpy(dtype=object)
            groups = renumber(np.where(cells == "", np.arange(len(cells)), cells))
            first = np.unique(groups, return_index=True)[1]
            is_repeated = max(len(rows.classes), _MIN_ROWS) < len(first) <= 0.75 * len(groups)
            if is_repeated and np.array_equal(rows.truth, rows.truth[first][groups]):
                return header, groups
    return None


def _repeat(values: np.ndarray, groups: Ints) -> bool:
    first = np.unique(groups, return_index=True)[1][groups]
    later = first != np.arange(len(groups))
    if values.dtype.kind == "f":
        return bool(np.isclose(values, values[first], rtol=1e-2, atol=1e-6)[later].mean() >= 0.99)
    codes = pd.factorize(values)[0]
    return bool((codes == codes[first])[later].mean() >= 0.99)
