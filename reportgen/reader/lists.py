"""Cells that contain all of a row's scores: as a list of numbers, or each with the name of its class."""

import ast
import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from reportgen import limits
from reportgen.errors import InputError
from reportgen.reader.headers import PREDICTION, SCORE, words
from reportgen.stats.arrays import Floats
from reportgen.tables.table import LISTS

# A row's list counts as complete if its probabilities add up to within this of 1.
MISSING_PROBABILITY = 0.005
_NAME_WORDS = frozenset("label labels class classes name names category".split()) | PREDICTION
_WRAPPERS = re.compile(r"^\s*(?:tensor|array|DenseVector)\(|np\.float\d+|,\s*(?:dtype|device|grad_fn)=.*", re.S)
_OPENS_A_LIST = re.compile(r"\s*(?:tensor\(|array\(|DenseVector\()?[\[({]")


@dataclass(frozen=True)
class Named:
    """Scores by class name, with NaN where a row does not list a class."""

    names: tuple[str, ...]
    values: Floats

    @property
    def whole(self) -> bool:
        """Whether every row lists all classes, or all but a trace of the probability."""
        listed = self.values[~np.isnan(self.values).all(axis=1)]
        sizes, totals = (~np.isnan(listed)).sum(axis=1), np.nansum(listed, axis=1)
        return bool(sizes.max() > 1 and ((sizes == len(self.names)) | (abs(totals - 1) <= MISSING_PROBABILITY)).all())

    def without_strays(self, is_class: Callable[[str], object]) -> Named | None:
        """Drop the names that are no class and that few rows list. Return None if one of them is a row's top class."""
        rows = (~np.isnan(self.values)).sum(axis=0)
        least = min(limits.ROWS_TO_DISCLOSE, rows.max())
        kept = [index for index, name in enumerate(self.names) if rows[index] >= least or is_class(name)]
        cleaned = Named(tuple(self.names[index] for index in kept), self.values[:, kept])
        return cleaned if len(kept) == len(self.names) or cleaned.top()[0].equals(self.top()[0]) else None

    def matrix(self) -> Floats:
        return np.where(np.isnan(self.values).all(axis=1, keepdims=True), np.nan, np.nan_to_num(self.values))

    def top(self) -> tuple[pd.Series, Floats]:
        values = np.nan_to_num(self.values, nan=-np.inf)
        best = values.max(axis=1)
        names = np.where(np.isfinite(best), np.array(self.names, dtype=object)[values.argmax(axis=1)], "")
        return pd.Series(names, dtype=object), np.where(np.isfinite(best), best, np.nan)


def contains_lists(cells: pd.Series) -> bool:
    if cells.dtype.kind != "O":
        return False
    first = next((cell for cell in cells.dropna().iloc[:100] if not _is_blank(cell)), None)
    return isinstance(first, (*LISTS, dict)) or (isinstance(first, str) and bool(_OPENS_A_LIST.match(first)))


def read_named(cells: pd.Series, names: pd.Series | None = None) -> Named | None:
    """Read cells that pair class names with scores, by themselves or with the lists in `names`.

    Return None if any does not.
    """
    rows = []
    for cell, row_names in zip(cells, [None] * len(cells) if names is None else names, strict=True):
        value = None if _is_blank(cell) else _parsed(cell)
        pairs = (
            {} if value is None else _pairs(value if names is None else {"labels": _parsed(row_names), "scores": value})
        )
        if pairs is None:
            return None
        rows.append(pairs)
    frame = pd.DataFrame(rows, dtype=float)
    return Named(tuple(frame.columns), frame.to_numpy()) if frame.size else None


def read_vectors(cells: pd.Series, where: str) -> Floats | None:
    """Read a list of numbers from each cell into a matrix. Return None if the first cell is no such list."""
    rows = [None if _is_blank(cell) else _vector(cell) for cell in cells]
    first: Any = next((row for row in rows if row is not None), [])
    try:
        width = len(np.array(first, dtype=float))
    except ValueError, TypeError, OverflowError:
        return None
    with suppress(ValueError, TypeError, OverflowError):
        values = np.array([[np.nan] * width if row is None else row for row in rows], dtype=float)
        if values.ndim == 2:
            return values
    raise not_scores(where)


def not_scores(where: str) -> InputError:
    return InputError(
        f"Every row of {where} must be a list of the same length, with one number for each class and nothing else. "
        "Correct the rows that are not."
    )


def _is_blank(cell: Any) -> bool:
    return not cell.strip() if isinstance(cell, str) else not isinstance(cell, (*LISTS, dict)) and bool(pd.isna(cell))


def _parsed(cell: Any) -> Any:
    """Parse a cell that is JSON or a printed Python value, as lists are in a CSV file. Very long cells stay text."""
    if isinstance(cell, str) and len(cell) < 1_000_000:
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
                return parse(_WRAPPERS.sub("", cell).replace(", array([", ", (["))
    return cell


def _vector(cell: Any) -> Any:
    if isinstance(cell, str):
        return re.findall(r"[^\s,;\[\]()]+", _WRAPPERS.sub("", cell))
    if isinstance(cell, dict) and cell.get("indices") is None:
        # Spark's dense vector.
        return cell.get("values", cell)
    return cell[0] if isinstance(cell, LISTS) and len(cell) == 1 and isinstance(cell[0], LISTS) else cell


def _pairs(value: Any) -> dict[str, float] | None:
    if isinstance(value, LISTS):
        if len(value) == 2 and isinstance(value[0], str) and _is_score(value[1]):
            return {value[0]: value[1]}
        # What fastText's `predict` returns.
        if (
            len(value) == 2
            and all(isinstance(part, LISTS) and len(part) for part in value)
            and all(map(_is_score, value[1]))
        ):
            return _pairs({"labels": value[0], "scores": value[1]}) if isinstance(value[0][0], str) else None
        parts = [_pairs(part) for part in value]
        return None if None in parts else {name: score for part in parts for name, score in (part or {}).items()}
    if not isinstance(value, dict):
        return None
    keys = {key: set(words(str(key))) for key in value}
    score = next((key for key, key_words in keys.items() if key_words & SCORE), None)
    name = next((key for key, key_words in keys.items() if key_words & _NAME_WORDS and key != score), None)
    if score is not None and name is not None:
        names, scores = ([part] if not isinstance(part, LISTS) else part for part in (value[name], value[score]))
        value = dict(zip(names, scores, strict=True)) if len(names) == len(scores) and _are_names(names) else {"": ""}
    # Arrow gives every row all keys, with no value for those that it lacks.
    pairs = {str(name): score for name, score in value.items() if score is not None}
    return pairs if all(map(_is_score, pairs.values())) else None


def _are_names(names: Any) -> bool:
    return all(isinstance(name, str | Real) for name in names)


def _is_score(value: Any) -> bool:
    """Whether the value is a number, and small enough for a float."""
    return isinstance(value, Real) and not isinstance(value, bool) and not abs(float(str(value))) > 1e300
