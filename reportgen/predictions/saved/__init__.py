"""Saved predictions: open their file, and work out from the labelled rows what they mean."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reportgen.dataset.files import read_file
from reportgen.errors import InputError
from reportgen.predictions.saved.stacked import require_one_model
from reportgen.reader.alignment import line_up
from reportgen.reader.columns import Columns
from reportgen.reader.layout import LIST_COLUMNS, PREDICTION_COLUMNS, Layout, in_use
from reportgen.reader.parts import Hints, Parts
from reportgen.spec import InMemory, PredictionFile, Spec, TableSource
from reportgen.tables.names import Names, as_position
from reportgen.tables.numbers import is_number
from reportgen.tables.table import Table, unnamed

# Up to this many lines that a program printed before its predictions are skipped.
_MAX_LINES_ABOVE = 20


def read_output(
    file: PredictionFile, model: str, columns: Sequence[str | None], encoding: str, rows: int, classes: Sequence[str]
) -> Table:
    """Read a model's output, which should have this many `rows`.

    `columns` are more names by which to find its header.
    """
    if isinstance(path := file.path, InMemory):
        return without_blank_lines(path.value, rows)
    named = [column for column in (file.key, file.prediction, file.confidence, file.id, file.row) if column]
    usual = [f"{model}_{kind}" for kind in LIST_COLUMNS] + [*LIST_COLUMNS, *PREDICTION_COLUMNS, "confidence"]
    wanted = [*named, *filter(None, columns), *(() if file.key or file.prediction else usual), "true_label", "y_true"]

    def read(header: bool | None) -> Table:
        return read_file(path, sheet=file.sheet, encoding=file.encoding or encoding, wanted=wanted, header=header)

    table = read(file.header)
    if file.header is None and (header := _header_by_count(table, rows, classes)) is not None:
        table = read(header)
    return without_blank_lines(_without_lines_above(table, rows, classes), rows)


def hints_of(file: PredictionFile, model: str, spec: Spec) -> Hints:
    keys = file.model_dump(include={"key", "kind", "scored_class", "prediction", "confidence", "id", "row", "ignore"})
    aliases = {**(spec.models[model].aliases if model in spec.models else {}), **file.aliases}
    return Hints(file.path.name, **keys, aliases=aliases)


def find_parts(
    file: PredictionFile, model: str, spec: Spec, table: Table, evaluation: Table, classes: Sequence[str]
) -> Parts:
    """Find the roles of the output's columns and the order of its rows. `classes` are the names to look for."""
    data, hints = spec.data, hints_of(file, model, spec)
    rivals = [rival for name, rival in spec.models.items() if name != model]
    others: list[TableSource | PredictionFile] = [source for source in (data.eval, data.test) if source]
    others += [source for rival in rivals for source in (*rival.predictions, rival.test_predictions) if source]
    shared = any((source.path, source.sheet) == (file.path, file.sheet) for source in others)
    reserved = [name for name in (*data.text, data.id, data.group, data.date) if name]
    columns = Columns(in_use(table, hints), hints, model, classes, data.label, reserved, evaluation.keys, shared)
    parts = Layout(columns).read()
    require_one_model(parts, [axis.column for axis in spec.slices if axis.column])
    return lined_up(parts, spec, evaluation)


def lined_up(parts: Parts, spec: Spec, evaluation: Table) -> Parts:
    data, table = spec.data, parts.table
    if table.name == evaluation.name and table.frame.equals(evaluation.frame):
        return replace(parts, labels=None)
    subset = data.subset or any(source.rows for source in (data.eval, data.test) if source)
    return replace(parts, order=line_up(parts, evaluation, data.id, subset=subset))


def without_blank_lines(whole: Table, wanted: int) -> Table:
    """Drop empty rows, unless they are needed to make up the `wanted` number and so are blank predictions."""
    table = whole.without_empty_rows()
    # With no other column to fill its row, a blank prediction looks like an empty row.
    fits = len(whole) == wanted or (len(whole) > wanted and len(whole.headers) == 1)
    if len(table) < wanted and fits and table.frame.index.isin(whole.frame.index[:wanted]).all():
        return whole.head(wanted)
    if not len(table):
        raise InputError(f"{table.name} has no rows. Give one prediction for each row of the table.")
    return table


def _header_by_count(table: Table, rows: int, classes: Sequence[str]) -> bool | None:
    """Decide by the number of rows whether a first row of class names or small numbers is a header.

    None changes nothing.
    """
    size = len(table.without_empty_rows())
    if table.arrays or abs(size - rows) != 1:
        return None
    if table.headless:
        first = [cell for index in range(len(table.headers)) if (cell := table.strings(index, 1).iloc[0])]
        is_header = len(set(first)) == len(first) and all(as_position(cell) is not None for cell in first)
        # In a single column, any class but 0 is a row.
        return True if size > rows and is_header and (len(first) > 1 or first == ["0"]) else None
    is_row = len(table.headers) == 1 and Names(classes).index(table.headers[0]) is not None
    return False if size < rows and (is_row or all(map(is_number, table.headers))) else None


def _without_lines_above(table: Table, rows: int, classes: Sequence[str]) -> Table:
    """Drop the extra lines at the top of a plain list, if they alone are neither classes nor numbers."""
    if not table.untyped or len(table.headers) != 1 or len(table) <= rows:
        return table
    filled, known = table.without_empty_rows(), Names(classes)
    if not 0 < (extra := len(filled) - rows) <= _MAX_LINES_ABOVE:
        return table
    cells = filled.strings(0)
    is_value = cells.map({cell: known.index(cell) is not None or is_number(cell) for cell in cells.unique()})
    if not np.array_equal(is_value, np.arange(len(filled)) >= extra):
        return table
    return replace(table, frame=filled.frame.iloc[extra:].set_axis(unnamed(1), axis=1), headless=True)
