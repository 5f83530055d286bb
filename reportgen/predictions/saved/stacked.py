"""Refuse a file that holds several models' predictions one under another, which would be scored as one model's."""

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
_MAX_COLUMNS = 30


def require_one_model(parts: Parts, axes: Collection[str]) -> None:
    """A column such as `model` stacks them if each of its values has the same rows. One of the `axes` does not."""
    table, sliced = parts.table, set(map(column_key, axes))
    for index in parts.spare:
        if not _NAMES_A_MODEL.intersection(words(table.headers[index])) or table.keys[index] in sliced:
            continue
        models = table.strings(index)
        if 1 < models.nunique() <= 5 * limits.MODELS and _repeats_rows(parts, models):
            raise InputError(
                f"{table.name} holds the same rows once for each {table.headers[index]!r} ({listed(models.unique(), 3)}), "
                "and they would be scored as one model's. Give each model its own table, or its own column. "
                f"If they are one model's: {parts.line(ignore=table.headers[index])}."
            )


def _repeats_rows(parts: Parts, models: pd.Series) -> bool:
    """By a column that tells rows apart, or else by the true labels, which every model lists in the same order."""
    table = parts.table
    columns = [table.strings(index) for index in parts.spare[:_MAX_COLUMNS] if table.headers[index] != models.name]
    identifying = [cells for cells in columns if cells.groupby(models).nunique().sum() > 0.9 * len(table)]
    if identifying:
        shared = [(cells.map(models.groupby(cells).nunique()) > 1).mean() > 0.9 for cells in identifying]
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
