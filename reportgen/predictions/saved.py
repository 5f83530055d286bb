"""Read saved predictions, and line them up with the rows of the eval table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reportgen.dataset.labels import checked_labels
from reportgen.dataset.names import Names, as_position, column_key, tidy
from reportgen.dataset.rows import read_ids
from reportgen.dataset.tables import Table, numbered, read_file
from reportgen.errors import InputError, listed, nearest, reading
from reportgen.spec import Data, PredictionFile
from reportgen.stats.arrays import Floats, Ints

_ANSWER_COLUMNS = ("prediction", "pred", "pred_label", "predicted", "predicted_label", "y_pred", "answer")
_TRUTH_COLUMNS = ("true_label", "y_true")
_LIST_COLUMNS = ("logits", "probabilities", "probs", "scores")
_PREFIX = re.compile(r"^(logits?|scores?|probability|proba|probs?|p)[\s_.:-]+|^(logit|score|prob|p)(?=\d+$)", re.I)


@dataclass(frozen=True)
class Saved:
    """Either `scores` or `answers`. Row i of the eval table is row `order[i]` here, or -1 if it is missing."""

    file: PredictionFile
    order: Ints
    scores: np.ndarray | None = None
    names: tuple[str, ...] | None = None
    answers: pd.Series | None = None
    confidence: Floats | None = None
    labels: pd.Series | None = None

    @property
    def outputs(self) -> int | None:
        return None if self.scores is None else self.scores.shape[1]


def read_saved(file: PredictionFile, model: str, data: Data, evaluation: Table, classes: Sequence[str]) -> Saved:
    """`classes` are the names by which score columns are known."""
    if file.path.suffix.lower() in (".npy", ".npz"):
        saved = _read_arrays(file, model, data, evaluation)
    else:
        saved = _read_table(file, data, evaluation, classes)
    require_row_count(saved, evaluation)
    return saved


def require_row_count(saved: Saved, evaluation: Table) -> None:
    if len(saved.order) != len(evaluation):
        raise InputError(
            f"{saved.file.path.name} has {len(saved.order):,} rows, but {evaluation.name} has {len(evaluation):,}. "
            "Save one prediction for each row of that table, in its order, or give both an id column (`data.id`)."
        )


def _read_arrays(file: PredictionFile, model: str, data: Data, evaluation: Table) -> Saved:
    path = file.path
    with reading(path, "a NumPy array of numbers or text"):
        stored = np.load(path, mmap_mode="r")
        if isinstance(stored, np.ndarray):
            return from_array(file, stored)
        with stored:
            key = file.key or _only_key(stored.files, model, path.name)
            if key not in stored:
                raise InputError(f"{path.name} has no array {key!r}. {nearest(key, stored.files)}")
            saved = from_array(file, stored[key])
            stem = re.sub(r"(logits|probs|probabilities|scores|preds|predictions)$", "", key)
            truth = (f"{stem}labels", f"{stem}targets", "labels", "targets", data.label, *_TRUTH_COLUMNS)
            # An array of another length lists the classes, not the rows' labels.
            per_row = (name for name in truth if name != key and name in stored)
            labels = next((stored[name] for name in per_row if stored[name].shape == saved.order.shape), None)
            if labels is not None:
                saved = replace(saved, labels=pd.Series(labels).astype("str").fillna(""))
            if data.id and data.id in stored:
                if stored[data.id].shape != saved.order.shape:
                    raise InputError(f"{path.name} has different numbers of ids and predictions. Save it again.")
                ids = Table(path.name, numbered(pd.DataFrame({data.id: stored[data.id]})))
                saved = replace(saved, order=_join(ids, evaluation, data.id))
    return saved


def _join(table: Table, evaluation: Table, column: str) -> Ints:
    return read_ids(table, column).get_indexer(read_ids(evaluation, column))


def from_array(file: PredictionFile, values: np.ndarray) -> Saved:
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if (
        values.ndim not in (1, 2)
        or not values.size
        or values.dtype.kind not in ("fiub" if values.ndim == 2 else "fiubUSO")
    ):
        raise InputError(
            f"{file.path.name} holds {values.dtype} in the shape {values.shape}. "
            "Save numbers with one row for each example and one column for each class."
        )
    order = np.arange(len(values))
    if values.ndim == 2:
        return Saved(file, order, scores=values)
    if values.dtype.kind == "f" and (file.kind or np.any(values[np.isfinite(values)] % 1)):
        # One score for each row is the second class's, in a task with two.
        known = values[np.isfinite(values)]
        probability = file.kind == "probabilities" or (not file.kind and known.min() >= 0 and known.max() <= 1)
        other = 1 - values.astype(float) if probability else np.zeros(len(values))
        declared = file.model_copy(update={"kind": "probabilities" if probability else "logits"})
        return Saved(declared, order, scores=np.column_stack([other, values]))
    return Saved(file, order, answers=pd.Series(values).astype("str").fillna(""))


def _only_key(keys: Sequence[str], model: str, name: str) -> str:
    for key in (*(f"{model}_{kind}" for kind in _LIST_COLUMNS), model, *_LIST_COLUMNS):
        if key in keys:
            return key
    if len(keys) != 1:
        raise InputError(f"{name} holds the arrays {listed(keys, 12)}. Name one, as in {{path: {name}, key: ...}}.")
    return keys[0]


def _read_table(file: PredictionFile, data: Data, evaluation: Table, classes: Sequence[str]) -> Saved:
    named = [column for column in (file.prediction, file.confidence, file.key) if column]
    wanted = [*(named or (*_ANSWER_COLUMNS, *_LIST_COLUMNS, "confidence")), data.id or "id", *_TRUTH_COLUMNS]
    whole = read_file(file.path, sheet=file.sheet, encoding=file.encoding or data.encoding, wanted=wanted)
    return from_table(file, whole, data, evaluation, classes)


def from_table(file: PredictionFile, whole: Table, data: Data, evaluation: Table, classes: Sequence[str]) -> Saved:
    table = whole.without_empty_rows()
    if not len(table):
        raise InputError(f"{table.name} has no rows. Check that it is the right file, and that it has a header.")
    joined = data.id is not None and table.find(data.id) is not None
    if not joined and len(table) < len(evaluation) == len(whole):
        # With no other column to fill the row, a blank answer looks like an empty row.
        table = whole
    saved = _table_values(file, table, data, classes)
    answer = file.prediction and table.find(file.prediction)
    truth = next((at for name in (data.label, *_TRUTH_COLUMNS) if (at := table.find(name)) not in (None, answer)), None)
    if truth is not None:
        saved = replace(saved, labels=table.strings(truth))
    if data.id and joined:
        return replace(saved, order=_join(table, evaluation, data.id))
    for column in ("id", *data.text):
        _require_same_order(table, evaluation, column)
    return saved


def _table_values(file: PredictionFile, table: Table, data: Data, classes: Sequence[str]) -> Saved:
    def first_of(columns: Sequence[str]) -> str | None:
        return next((column for column in columns if table.find(column) is not None), None)

    order = np.arange(len(table))
    if not file.prediction:
        if key := file.key or first_of(_LIST_COLUMNS):
            return from_array(file, _list_column(table, table.require(key, "key")))
        if columns := _score_columns(table, data, classes):
            scores = np.column_stack([table.numbers(index) for index in columns])
            names = tuple(columns.values())
            unnamed = names == tuple(map(str, range(len(names))))
            return Saved(file, order, scores=scores, names=None if unnamed else checked_labels(names, table.name))
    if not (
        answer := file.prediction or first_of([each for each in _ANSWER_COLUMNS if each != column_key(data.label)])
    ):
        raise InputError(
            f"{table.name} has no column named after each class, so the meaning of its columns "
            f"({listed(table.headers)}) is unknown. Name score columns after their classes, "
            f"or name the column of answers: {{path: {table.name}, prediction: COLUMN}}."
        )
    confidence = file.confidence or (None if file.prediction else first_of(["confidence"]))
    return Saved(
        file,
        order,
        answers=table.column(answer, "prediction"),
        confidence=table.numbers(table.require(confidence, "confidence")) if confidence else None,
    )


def _score_columns(table: Table, data: Data, classes: Sequence[str]) -> dict[int, str]:
    """Columns named after classes or numbered from 0, with or without a prefix such as `prob_`."""
    known = Names(classes)
    others = {column_key(name) for name in (data.id or "id", data.label, "", "index", "confidence", "unnamed: 0")}
    others |= {column_key(name) for name in (*_ANSWER_COLUMNS, *_TRUTH_COLUMNS, *data.text, data.group or "")}
    names = {
        index: tidy(header if known.index(header) is not None else _PREFIX.sub("", header.strip()))
        for index, header in enumerate(table.headers)
        if column_key(header) not in others or known.index(header) is not None
    }
    counted = {index: name for index, name in names.items() if as_position(name) is not None}
    if len(counted) > 1 and sorted(map(int, counted.values())) == list(range(len(counted))):
        # Classes may be numbers in an order of their own, such as 0, 1, 10, 2.
        if list(counted.values()) == list(classes):
            return counted
        return dict(sorted(counted.items(), key=lambda column: int(column[1])))
    matched = {index: name for index, name in names.items() if known.index(name) is not None}
    if len(matched) < 2:
        return {}
    # The model may also know classes that the labels lack: their columns complete the probabilities.
    rest = {index: name for index, name in names.items() if index not in matched}
    numeric = {index: name for index, name in rest.items() if np.isfinite(table.numbers(index)).mean() > 0.5}
    if len(numeric := numeric | matched) > len(matched):
        totals = [sum(table.numbers(index) for index in columns) for columns in (matched, numeric)]
        if np.allclose(totals[0], 1, atol=0.02):
            return matched
        if not np.allclose(totals[1], 1, atol=0.02):
            raise InputError(
                f"{table.name} has columns of numbers that are not among the classes: "
                f"{listed(name for index, name in numeric.items() if index not in matched)}. "
                "Add them to `labels`, or remove them from the file."
            )
    return dict(sorted(numeric.items()))


def _list_column(table: Table, index: int) -> np.ndarray:
    """One column that holds a list of scores, or a single score, for each row."""
    cells = table.frame.iloc[:, index].tolist()
    lists = [re.findall(r"[^\s,;\[\]]+", cell) if isinstance(cell, str) and "[" in cell else cell for cell in cells]
    widths = {len(cell) for cell in lists if isinstance(cell, list | np.ndarray)}
    if not widths:
        return table.numbers(index)
    try:
        (width,) = widths
        return np.array([cell if isinstance(cell, list | np.ndarray) else [np.nan] * width for cell in lists], float)
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(
            f"{table.name}: every row of {table.headers[index]!r} must be a list of numbers of the same length."
        ) from error


def _require_same_order(table: Table, evaluation: Table, column: str) -> None:
    here, there = table.find(column), evaluation.find(column)
    if here is not None and there is not None:
        ours, theirs = ([tidy(cell) for cell in each.strings(at)] for each, at in ((table, here), (evaluation, there)))
        if ours != theirs and sorted(ours) == sorted(theirs):
            raise InputError(
                f"{table.name} and {evaluation.name} list the same values of {column!r} in different orders. "
                "Join them on a column of ids, as in `data.id: id`."
            )
