"""Find repeated rows in a table whose column of texts the spec does not name. They are not independent."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from reportgen.dataset.headless import TEXT_COLUMNS, is_prose
from reportgen.dataset.rows import Rows
from reportgen.stats.arrays import Ints
from reportgen.stats.resampling import renumber

_MOST_COLUMNS = 100


def find_copies(rows: Rows, predictions: Iterable[np.ndarray]) -> tuple[str, Ints] | None:
    """A column of prose that repeats, and its groups. It is the models' input if its name or their outputs say so."""
    table, found = rows.source.table, []
    for at, key in enumerate(table.keys[:_MOST_COLUMNS]):
        if is_prose(table.strings(at, 1000)):
            cells = table.strings(at).iloc[rows.kept].to_numpy(dtype=object)
            groups = renumber(np.where(cells == "", np.arange(len(cells)), cells))
            # Few values are the names of categories, however long.
            if groups.max() + 1 > max(len(np.unique(rows.truth)), len(groups) / 50):
                found.append((key in TEXT_COLUMNS, int(groups.max()), at, groups))
    if not found:
        return None
    is_named, last, at, groups = max(found, key=lambda each: each[:2])
    if last + 1 == len(groups) or not (is_named or all(_repeat(values, groups) for values in predictions)):
        return None
    return table.headers[at], groups


def _repeat(values: np.ndarray, groups: Ints) -> bool:
    first = np.unique(groups, return_index=True)[1][groups]
    later = first != np.arange(len(groups))
    if values.dtype.kind == "f":
        return bool(np.isclose(values, values[first], rtol=1e-2, atol=1e-6)[later].mean() >= 0.99)
    codes = pd.factorize(values)[0]
    return bool((codes == codes[first])[later].mean() >= 0.99)
