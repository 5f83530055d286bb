"""Find the score of each class among a file's columns or arrays."""

from collections.abc import Mapping, Sequence

import numpy as np

from reportgen.errors import InputError, listed
from reportgen.reader.headers import ANY_MATRIX, CONFIDENCE, LOGITS, PROBABILITIES, SCORE, Headers, words
from reportgen.reader.parts import Matrix
from reportgen.tables.names import as_position, checked_labels, class_number, column_key
from reportgen.tables.numbers import MISSING, is_number
from reportgen.tables.table import Table

# A column is judged by this many of its first cells.
_SAMPLE = 100
_CLASS_ARRAYS = ("classes", "class names", "labels", "label names", "names", "id2label", "label2id", "target names")


def contains_numbers(table: Table, index: int) -> bool:
    column = table.frame.iloc[:, index]
    if column.dtype.kind in "iuf" and column.notna().any():
        return True
    # A cascade's later models score only some rows.
    start = int(np.argmax((column.notna() & (column != "")).to_numpy(bool))) if table.untyped and len(table) else 0
    cells = [cell.strip() for cell in table.strings(index, start + _SAMPLE).tolist()[start:]]
    given = [cell for cell in cells if not MISSING.fullmatch(cell)]
    return sum(map(is_number, given)) > len(given) / 2


def has_fractions(values: np.ndarray) -> bool:
    return bool(np.any(values[np.isfinite(values)] % 1))


def adds_up(values: np.ndarray) -> bool:
    """Whether every row sums to 1, or every row to 100, within 2% for rounding."""
    totals = values.sum(axis=1)
    return any(np.isclose(totals[np.isfinite(totals)], whole, rtol=0.02).all() for whole in (1, 100))


def by_name(columns: Sequence[str], values: np.ndarray, names: Sequence[str], headers: Headers, where: str) -> Matrix:
    """Make a matrix of named score columns. Columns that are only numbered are put in that order, and get no names."""
    numbers = [class_number(name) for name in names]
    named = [headers.class_named(name) or name for name in names]
    is_counted = any(set(numbers) == set(range(first, first + len(names))) for first in (0, 1))
    order = np.argsort(np.array(numbers)) if is_counted else np.arange(len(names))
    in_order = tuple(columns[index] for index in order) if columns[1:] else tuple(columns)
    # Classes may be numbers in an order of their own, such as 0, 1, 10, 2.
    if is_counted and not (set(named) == set(headers.classes.names) and numbers != list(range(len(names)))):
        return Matrix(in_order, values[:, order] if (np.diff(order) < 0).any() else values)
    if is_counted and tuple(named) != headers.classes.names:
        columns, values, named = in_order, values[:, order], [named[index] for index in order]
        if 0 in numbers and as_position(named[0]) == 0:
            return Matrix(tuple(columns), values)
    return Matrix(tuple(columns), values, checked_labels(named, where))


def in_array(table: Table, key: str, headers: Headers) -> Matrix:
    values = table.arrays[key]
    if values.ndim != 2 or not values.size or values.dtype.kind not in "fiub":
        raise InputError(
            f"{table.name} holds {values.dtype} in the shape {values.shape}. "
            "Give numbers with one row for each example and one column for each class."
        )
    return with_stored_names(table, key, values, headers)


def with_stored_names(table: Table, key: str, values: np.ndarray, headers: Headers) -> Matrix:
    """Make a matrix of the scores, with the class names that the file lists beside them, if any."""
    for name, array in table.arrays.items():
        if column_key(name) in _CLASS_ARRAYS and array.shape == values.shape[1:]:
            return by_name([key], values, array.astype(str).tolist(), headers, table.name)
    return Matrix((key,), values)


def in_columns(
    table: Table, free: Mapping[int, str], headers: Headers, *, has_predictions: bool, declared: bool = False
) -> Matrix | None:
    """Find score columns among the `free` ones: named after classes or numbered, with or without a word like `prob`.

    Scores of a `declared` kind need not look like scores, as those of a few rows may not.
    """
    numeric = {index: header for index, header in free.items() if contains_numbers(table, index)}
    candidates: list[tuple[tuple[int, ...], dict[int, str]]] = []
    for affix, names in headers.families(numeric).items():
        counted = {index: name for index, name in names.items() if class_number(name) is not None}
        numbers = sorted(class_number(name) or 0 for name in counted.values())
        matched = {index: name for index, name in names.items() if headers.class_named(name) is not None}
        if len(counted) > 1 and numbers == list(range(min(numbers[0], 1), len(numbers) + min(numbers[0], 1))):
            columns = counted
        elif len(matched) > 1:
            others = {index: name for index, name in names.items() if affix or not headers.role(name)}
            columns = _with_other_classes(table, matched, others, shown=bool(affix))
        else:
            continue
        values, marks = table.head(_SAMPLE).numbers(*columns), set(affix)
        # Whole numbers under `pred_1` and `pred_2` are a ranking of classes, and `x1` and `x2` may be features.
        says_scores = marks & SCORE or (
            (has_fractions(values) or not affix) and not (marks & ANY_MATRIX and has_predictions)
        )
        if declared or ((says_scores or adds_up(values)) and not (columns is counted and _rise_together(values))):
            candidates.append(
                ((len(matched), len(columns), bool(marks & LOGITS), bool(marks & PROBABILITIES)), columns)
            )
    if not candidates:
        return _under_other_names(table, numeric, headers) if has_predictions else None
    columns = dict(sorted(max(candidates, key=lambda candidate: candidate[0])[1].items()))
    return by_name(
        [table.headers[index] for index in columns], table.numbers(*columns), [*columns.values()], headers, table.name
    )


def _under_other_names(table: Table, numeric: Mapping[int, str], headers: Headers) -> Matrix | None:
    """Find one column of probabilities for each class, under headers that name none.

    The predictions will show their order.
    """
    size = len(headers.classes.names)
    columns = [index for index, header in numeric.items() if set(words(header)) & (SCORE - CONFIDENCE)]
    if len(columns) != size or size < 3 or not adds_up(table.head(_SAMPLE).numbers(*columns)):
        return None
    return Matrix(tuple(table.headers[index] for index in columns), table.numbers(*columns), unconfirmed=True)


def is_one_of_a_whole(table: Table, index: int, free: Mapping[int, str]) -> bool:
    """Whether the column adds up to 1 with others that start with the same word, and so is one class's probability."""
    family = [other for other, header in free.items() if words(header)[:1] == words(free[index])[:1]]
    return len(family) > 2 and adds_up(table.head(_SAMPLE).numbers(*family))


def _rise_together(values: np.ndarray) -> bool:
    """Whether two columns are positively correlated, as two models' scores of one class are and one model's of two are
    not.
    """
    known = values[np.isfinite(values).all(axis=1)]
    return values.shape[1] == 2 and len(known) > 2 and bool((known >= 0).all() and np.cov(known.T)[0, 1] > 0)


def best_of_ranks(table: Table, headers: Headers) -> tuple[int, int] | None:
    """Find the top prediction and its score among columns such as `label_1`, `score_1`, `label_2` and `score_2`."""
    places = {words(header): index for index, header in enumerate(table.headers)}
    ranked = [
        (headers.role(" ".join(word for word in header_words if word != "1")), index, places[second])
        for header_words, index in places.items()
        if "1" in header_words and (second := tuple("2" if word == "1" else word for word in header_words)) in places
    ]
    predictions = [
        index for role, index, _ in ranked if role in ("answer", "truth") and not has_fractions(table.numbers(index))
    ]
    scores = (
        index
        for role, index, second in ranked
        if role == "score" and not (np.diff(table.numbers(index, second)) > 0).any()
    )
    return next(((predictions[0], index) for index in scores), None) if predictions else None


def _with_other_classes(
    table: Table, matched: dict[int, str], family: dict[int, str], *, shown: bool
) -> dict[int, str]:
    """Add the columns of classes that the labels lack.

    They must complete the sum, unless a shared prefix has `shown` them.
    """
    if not (rest := {index: name for index, name in family.items() if index not in matched}) or adds_up(
        table.numbers(*matched)
    ):
        return matched
    if not (shown or adds_up(table.numbers(*matched, *rest))):
        raise InputError(
            f"{table.name} has columns of numbers that are not among the classes: {listed(rest.values())}. "
            "Add them to `labels` if they are classes, or else list them under `ignore`."
        )
    return matched | rest


def in_headless(table: Table, free: Sequence[int], size: int) -> list[int]:
    """Find the score columns of a table with no header. Whole numbers before or after them are ids or classes."""
    numeric = [index for index in free if contains_numbers(table, index)]
    values = table.numbers(*numeric) if numeric else np.empty((0, 0))
    fractional = [place for place in range(len(numeric)) if has_fractions(values[:, place])]
    for start in range(len(numeric) - size + 1) if size > 1 else ():
        if adds_up(values[:, start : start + size]) and set(fractional) <= set(range(start, start + size)):
            return numeric[start : start + size]
    return numeric[fractional[0] : fractional[-1] + 1] if fractional else numeric if len(numeric) == size > 2 else []
