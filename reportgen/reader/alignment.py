"""Match a file's rows to the table's, and refuse if any column shows that they are in another order."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import InputError
from reportgen.reader.headers import Headers, words
from reportgen.reader.parts import Order, Parts
from reportgen.stats.arrays import Ints
from reportgen.tables.names import tidy
from reportgen.tables.numbers import is_number
from reportgen.tables.table import NO_TEXT, Table

# A column is judged by this many of its first cells, and only this many columns are looked at.
_SAMPLE = 500
_MAX_COLUMNS = 30
# `_COMPARED` cells are searched for among `_SEARCHED` of the table's, if they have at least `_MIN_LETTERS` letters.
_COMPARED, _SEARCHED, _MIN_LETTERS = 40, 3000, 7
# Rows that were dropped from a table by hand are a handful. More are a sign of a table that is cut off.
_FEW_EXTRA = 0.01
# Two columns have the same values if more than this share of one's are in the other.
_SAME_VALUES = 0.9


def line_up(saved: Parts, evaluation: Table, id_column: str | None, *, subset: bool) -> Order:
    """Find the file's row for each row of the table: by row number, by id, or by position.

    With `subset`, it may have more.
    """
    file, table = saved.file, saved.table.with_fields(saved.table.nested_paths(saved.spare[:_MAX_COLUMNS]))
    # The fields of a column such as Vertex AI's `instance` may show the order too.
    free = [*saved.spare[:_MAX_COLUMNS], *range(len(saved.table.headers), len(table.headers))[:_MAX_COLUMNS]]
    has_ids = id_column is not None and evaluation.find(id_column) is not None
    if file.row:
        order = Order(_by_position(table, table.require(file.row, "row"), evaluation), file.row)
    elif id_column and has_ids and (column := _id_column(saved, table, evaluation, id_column, free)):
        rows = table.ids(column).get_indexer(evaluation.ids(id_column))
        order = Order(rows, column, extra=len(table) - int((rows >= 0).sum()))
        if order.extra > _FEW_EXTRA * len(table) and not subset and (rows >= 0).all():
            raise InputError(
                f"{table.name} has predictions for {len(table):,} ids, and {evaluation.name} has only "
                f"{len(evaluation):,} of them, so it may be cut off. Give the whole table or, if it is meant to be a "
                "part of those rows, add `subset: true` under `data`."
            )
    elif file.id:
        raise InputError(f"The `id` of {table.name} is matched with `data.id`. Name that column of the table.")
    elif len(table) != len(evaluation):
        raise InputError(
            f"{table.name} has {len(table):,} rows, but {evaluation.name} has {len(evaluation):,}. "
            "Give one prediction for each row of that table, in its order, or add an id column to both (`data.id`)."
            + _header_hint(table, evaluation)
        )
    else:
        order = Order(np.arange(len(table)))
    others = [index for index in free if not order.joined_on or index != table.find(order.joined_on)]
    return _checked(order, saved, table, evaluation, others) if len(order.rows) and (order.rows >= 0).all() else order


def require_same_order(arguments: Mapping[str, Any]) -> None:
    """Refuse values in memory whose pandas indexes show different orders, because they are paired by position.

    The keys of `arguments` are what the message calls them.
    """
    indexes = {name: values.index for name, values in arguments.items() if isinstance(values, pd.Series | pd.DataFrame)}
    for (first, theirs), (name, ours) in combinations(indexes.items(), 2):
        if len(ours) != len(theirs) or ours.equals(theirs):
            continue
        shared = ours.isin(theirs)
        # An index that merely counts the rows shares some of its numbers with any other, by chance.
        if shared.all() or (shared.any() and not (counts_rows(ours) or counts_rows(theirs))):
            raise InputError(
                f"{name} and {first} have one index in another order, or other rows. To match rows by it, "
                "reorder with `.loc[index]`. To take them as they stand, use `.reset_index(drop=True)` on both."
            )


def counts_rows(index: pd.Index) -> bool:
    return any(index.equals(pd.RangeIndex(first, first + len(index))) for first in (0, 1))


def _header_hint(table: Table, evaluation: Table) -> str:
    """Return a sentence on the cause of one line too many, or "".

    A header is not suggested if the last line is the odd one, because skipping the first would then shift every row.
    """
    longer = max(table, evaluation, key=len)
    if abs(len(table) - len(evaluation)) == 1 and longer.headless and longer.untyped:
        cells = longer.strings(0)
        if cells.iloc[-1] in set(cells.iloc[:-1]) or is_number(cells.iloc[-1]) or _is_varied(cells):
            return f" If the first row of {longer.name} is a header, give that file `header: true`."
        return f" The last line of {longer.name} is unlike the others; remove it if it is no row."
    return ""


def _id_column(saved: Parts, table: Table, evaluation: Table, id_column: str, free: Sequence[int]) -> str | None:
    """Find the file's ids: the column of that name, or else one that contains the table's ids, such as `custom_id`."""
    if saved.file.id:
        return table.headers[table.require(saved.file.id, "id")]
    same_name = table.find(id_column)
    columns = [index for index in dict.fromkeys([same_name, *free]) if index is not None]
    ids = set(evaluation.ids(id_column)) if columns != [same_name] and columns else set()
    for index in columns:
        sample = _cells(table, index, _SAMPLE)
        share_known = sample.isin(ids).mean()
        # Small numbers may be row numbers that only look like ids.
        is_clear = _is_id(table.headers[index]) or not sample.str.fullmatch(rf"\d{{1,{len(str(len(table)))}}}").all()
        if (index == same_name and share_known) or (
            share_known > 0.5 and sample.is_unique and is_clear and not _is_counter(sample)
        ):
            return table.headers[index]
    return None if same_name is None else table.headers[same_name]


def _by_position(table: Table, column: int, evaluation: Table) -> Ints:
    if (positions := _positions(_cells(table, column))) is None or len(table) != len(evaluation):
        raise InputError(
            f"{table.headers[column]!r} in {table.name} does not number the {len(evaluation):,} rows of "
            f"{evaluation.name} once each, from 0 or from 1. Correct `row`, or join the two with `data.id`."
        )
    return np.argsort(positions)


def _checked(order: Order, saved: Parts, table: Table, evaluation: Table, columns: Sequence[int]) -> Order:
    """Check the order against the file's other columns, and note one that confirms it. Refuse if one contradicts it."""
    confirmed, doubts = None, []
    for index in columns:
        header, sample = table.headers[index], _cells(table, index, _SAMPLE)
        pairs = list(_counterparts(table, index, sample, evaluation))
        if not (pairs or _is_varied(sample)):
            continue
        ours = _cells(table, index).iloc[order.rows].reset_index(drop=True)
        is_matched = not _is_varied(sample)
        for there in pairs:
            theirs = _cells(evaluation, there)
            identifies = _is_varied(theirs)
            if ours.equals(theirs) or (_is_counter(ours) and _is_counter(theirs)):
                confirmed = confirmed or (header if identifies and not _is_counter(ours) else None)
                is_matched = True
                continue
            is_shared = ours.isin(set(theirs) - {"", NO_TEXT})
            moved = is_shared.mean() > _SAME_VALUES and (is_shared & (ours != theirs)).sum() > 1
            if moved if identifies else _is_shuffled(ours, theirs):
                fault = _other_order(saved, evaluation, header, there, unique=theirs.is_unique and ours.is_unique)
                # A column that was numbered afresh, or that few values fill, can differ in rows that do line up.
                if identifies and not (_is_counter(ours) or _is_counter(theirs)):
                    raise fault
                doubts.append(fault)
            elif (
                identifies
                and not (is_shared.any() or order.joined_on)
                and _are_both_ids(table, index, evaluation, there)
            ):
                doubts.append(_other_rows(saved, evaluation, header))
        if not is_matched and (alike := _resembled_elsewhere(ours, evaluation)) is not None:
            doubts.append(_other_order(saved, evaluation, header, alike, unique=False))
        may_count = not (pairs or order.joined_on or saved.labels) and _could_be_positions(sample, header)
        if may_count and (positions := _positions(ours)) is not None and (np.diff(positions) < 0).any():
            doubts.append(_shuffled(saved, evaluation, header))
    if doubts and not confirmed:
        raise doubts[0]
    return replace(order, confirmed_by=confirmed)


def _is_shuffled(ours: pd.Series, theirs: pd.Series) -> bool:
    """Whether two columns have the same values, but agree little more often than by chance (Cohen's kappa under a
    half).

    Equal counts alone are not enough: another model's predictions can have them too, and differ in a few rows.
    """
    if sorted(ours) != sorted(theirs):
        return False
    chance = (ours.value_counts(normalize=True) ** 2).sum()
    return bool((ours == theirs).mean() < (1 + chance) / 2 and (ours != theirs).sum() > 2)


def _could_be_positions(sample: pd.Series, header: str) -> bool:
    return sample.is_unique and (_is_id(header) or _is_index(header) or bool(sample.str.isdigit().all()))


def _resembled_elsewhere(ours: pd.Series, evaluation: Table) -> int | None:
    """Find a column of the table whose texts overlap these cells, as a prompt contains its text, but mostly in other
    rows.
    """

    def plain(cells: pd.Series) -> list[str]:
        return [re.sub(r"[\W_]", "", cell[:2000].casefold()) for cell in cells.tolist()]

    def alike(one: str, other: str) -> bool:
        return min(len(one), len(other)) >= _MIN_LETTERS and (one in other or other in one)

    our_cells = plain(ours[:_COMPARED])
    for there in range(min(len(evaluation.headers), _MAX_COLUMNS)) if max(map(len, our_cells)) >= _MIN_LETTERS else ():
        opening = evaluation.strings(there, _COMPARED)
        if _is_varied(opening) and sum(map(alike, our_cells, plain(opening), strict=False)) < len(our_cells) / 2:
            theirs = plain(evaluation.strings(there, _SEARCHED))
            matches = sum(any(alike(cell, other) for other in theirs) for cell in our_cells)
            if matches > max(2, len(our_cells) / 2 * len(theirs) / len(evaluation)):
                return there
    return None


def _are_both_ids(table: Table, index: int, evaluation: Table, there: int) -> bool:
    """Whether both columns are ids of rows. Beside `custom_id`, `id` is only a batch service's own name for a reply."""
    if not _is_id(table.headers[index]) or table.keys[index] != evaluation.keys[there] or "custom id" in table.keys:
        return False
    return not (_is_counter(_cells(table, index)) or _is_counter(_cells(evaluation, there)))


def _counterparts(table: Table, index: int, sample: pd.Series, evaluation: Table) -> Iterator[int]:
    """Yield the table's columns of the same name, or else those that contain the same ids or texts."""
    header = table.headers[index]
    named = [
        there
        for there, key in enumerate(evaluation.keys)
        if (key == table.keys[index] and not (table.headless or evaluation.headless))
        or (_is_index(header) and _is_index(evaluation.headers[there]))
    ]
    yield from named
    if not named and _is_varied(sample) and not _is_counter(sample):
        for there in range(min(len(evaluation.headers), _MAX_COLUMNS)):
            opening = evaluation.strings(there, _SAMPLE)
            if _is_varied(opening) and sample.isin(set(_cells(evaluation, there))).mean() > _SAME_VALUES:
                yield there


def _cells(table: Table, index: int, rows: int | None = None) -> pd.Series:
    return pd.Series([tidy(cell) for cell in table.strings(index, rows).tolist()], dtype=object)


def _is_varied(cells: pd.Series) -> bool:
    """Whether most cells differ, as ids and texts do and classes do not."""
    return cells.nunique() > len(cells) / 2


def _is_id(header: str) -> bool:
    return bool({"id", "ids", "uid", "uuid", "guid"} & set(words(header)))


def _is_index(header: str) -> bool:
    return Headers((), "").role(header) == "index"


def _is_counter(cells: pd.Series) -> bool:
    first = cells.iloc[0]
    return first in ("0", "1") and all(cell == str(number) for number, cell in enumerate(cells, int(first)))


def _positions(cells: pd.Series) -> Ints | None:
    """Return the numbers that end the cells if they count every row once, from 0 or 1; otherwise None."""
    digits = cells.str.extract(r"([0-9]{1,12})$")[0]
    if digits.isna().any():
        return None
    numbers = digits.to_numpy(dtype=object).astype(np.intp)
    is_count = numbers.min() <= 1 and np.array_equal(np.sort(numbers), numbers.min() + np.arange(len(numbers)))
    return numbers if is_count else None


def _other_order(saved: Parts, evaluation: Table, header: str, there: int, *, unique: bool) -> InputError:
    name = evaluation.headers[there]
    if unique and name.strip():
        fix = f"join them on it, with `id: {name}` under `data`" + (
            f" and {saved.line(id=header)}." * (name != header) or "."
        )
    elif unique and _is_counter(_cells(evaluation, there)):
        fix = f"put the rows in its order with {saved.line(row=header)}."
    else:
        fix = "put the predictions in the table's order, or join them on a column of ids (`data.id`)."
    return InputError(
        f"{saved.file.name} and {evaluation.name} list the same values of {header!r} in different orders. "
        f"If it says which row each prediction is for, {fix} If it does not, as when it was numbered afresh, and the "
        f"rows do line up: {saved.line(ignore=header)}."
    )


def _other_rows(saved: Parts, evaluation: Table, header: str) -> InputError:
    return InputError(
        f"No {header!r} of {saved.file.name} is in {evaluation.name}, so it may be for other rows. Give the right "
        f"predictions or, if these are other ids for the same rows in the same order: {saved.line(ignore=header)}."
    )


def _shuffled(saved: Parts, evaluation: Table, header: str) -> InputError:
    return InputError(
        f"The row numbers in {header!r} of {saved.file.name} are out of order. If they number the rows of "
        f"{evaluation.name}: {saved.line(row=header)}. If that table is in this same order: "
        f"{saved.line(ignore=header)}."
    )
