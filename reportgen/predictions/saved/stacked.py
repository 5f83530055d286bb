"""Refuse a file with several models' predictions one under another, which would be scored as one model's."""

from collections.abc import Collection

import pandas as pd

from reportgen import limits
from reportgen.errors import InputError, listed
from reportgen.reader.headers import words
from reportgen.reader.parts import Parts
from reportgen.tables.names import column_key

_NAMES_A_MODEL = frozenset(
    """model models system classifier learner algorithm algo estimator checkpoint method run variant version experiment
    wflow config engine provider llm seed""".split()
)
# Only this many spare columns are looked at, and a column with more values than this names no models.
_MAX_COLUMNS, _MAX_MODELS = 30, 5 * limits.MODELS
# The share of rows that a column must tell apart, and that the models must have in common.
_NEARLY_ALL = 0.9


def require_one_model(parts: Parts, axes: Collection[str]) -> None:
    """Refuse if a column such as `model` has the same rows for each of its values, unless it is one of the `axes`."""
    table, sliced = parts.table, set(map(column_key, axes))
    for index in parts.spare:
        if not _NAMES_A_MODEL.intersection(words(table.headers[index])) or table.keys[index] in sliced:
            continue
        header, models = table.headers[index], table.strings(index)
        if 1 < models.nunique() <= _MAX_MODELS and _repeats_rows(parts, models):
            raise InputError(
                f"{table.name} holds the same rows once for each {header!r} ({listed(models.unique(), 3)}), "
                "and they would be scored as one model's. Give each model its own table, or its own column. "
                f"If they are one model's: {parts.line(ignore=header)}."
            )


def _repeats_rows(parts: Parts, models: pd.Series) -> bool:
    """Whether the models have the same rows: by a column that identifies rows, or else by their true labels."""
    table = parts.table
    columns = [table.strings(index) for index in parts.spare[:_MAX_COLUMNS] if table.headers[index] != models.name]
    identifying = [cells for cells in columns if cells.groupby(models).nunique().sum() > _NEARLY_ALL * len(table)]
    if identifying:
        shared = [(cells.map(models.groupby(cells).nunique()) > 1).mean() > _NEARLY_ALL for cells in identifying]
        # Texts that differ are other rows, whatever their ids.
        texts = [
            is_shared
            for is_shared, cells in zip(shared, identifying, strict=True)
            if cells.str.contains(" ").mean() > 0.5
        ]
        if any(shared) or texts:
            return any(texts or shared)
    labels = parts.labels.values if parts.labels else None
    return labels is not None and len({tuple(group) for _, group in labels.groupby(models)}) == 1
